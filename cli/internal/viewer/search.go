package viewer

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/recent"
)

// Names have no index, so a search reads calls, in windows of time that it fits to
// their density. One request reads a bounded number and says where to go on.
// Tests lower these.
var (
	windowCalls  = 20_000 // to aim for, plus a few for each lane, which each window must open
	requestCalls = 2_000_000
)

type searchQuery struct {
	Text  string   `json:"text"`
	Nodes [][2]int `json:"nodes"` // as in a rangeQuery
	// Time and ID are where the search starts. Calls are ordered by start, then id.
	Time     int64            `json:"time"`
	ID       callstack.CallID `json:"id"`
	Backward bool             `json:"backward"`
}

type searchAnswer struct {
	Found *place `json:"found,omitempty"`
	// Resume is the query to go on with, if nothing is found yet and the end of the
	// run has not been reached.
	Resume *searchQuery `json:"resume,omitempty"`
}

// pastAllIDs comes after every call's id, and a JavaScript number holds it.
const pastAllIDs = 1 << 53

func (s *server) search(ctx context.Context, q searchQuery) (searchAnswer, error) {
	tracks, err := s.tree.selected(q.Nodes)
	if err != nil {
		return searchAnswer{}, err
	}
	length, target := s.offset(s.run.End())+1, windowCalls
	for _, n := range s.tree.nodes {
		target += 4 * len(n.Lanes)
	}
	q.Time = min(max(q.Time, -1), length)
	matches := recent.Matcher(holding(q.Text))
	span := max(1, length/max(1, s.run.CallCount()/int64(target)))
	for read := 0; read < requestCalls; {
		w := window{q.Time, q.Time + min(span, length-q.Time)}
		if q.Backward {
			w = window{q.Time + 1 - min(span, q.Time+1), q.Time + 1}
		}
		if w.From >= w.To {
			return searchAnswer{}, nil
		}
		best, count, complete, err := s.searchWindow(ctx, matches, tracks, q, w, 16*target)
		read += count + target/4
		switch {
		case err != nil:
			return searchAnswer{}, err
		case !complete:
			span = max(1, (w.To-w.From)/16)
			read -= count // so that every request gets somewhere
			continue
		case best.ID != 0:
			return searchAnswer{Found: new(s.place(best, maxName))}, nil
		case count < target && span < length/2:
			span *= 2
		}
		if q.Time, q.ID = w.To, 0; q.Backward {
			q.Time, q.ID = w.From-1, pastAllIDs
		}
	}
	return searchAnswer{Resume: &q}, nil
}

// searchWindow returns the match nearest to q's start among the calls that begin in
// w. It gives up after limit calls, unless w cannot be divided.
func (s *server) searchWindow(ctx context.Context, matches func(string) bool, tracks []*callstack.Track, q searchQuery, w window, limit int) (best callstack.Call, count int, complete bool, err error) {
	direction, origin := 1, s.run.Start()
	if q.Backward {
		direction = -1
	}
	order := func(c *callstack.Call, start int64, id callstack.CallID) int {
		return direction * cmp.Or(cmp.Compare(c.Start, start), cmp.Compare(c.ID, id))
	}
	for c, err := range s.run.WithContext(ctx).CallsByLane(callstack.Filter{From: origin + w.From, To: origin + w.To, Tracks: tracks}) {
		if count++; err != nil || count > limit && w.To-w.From > 1 {
			return best, count, false, err
		}
		inside := c.Start >= origin+w.From && c.Start < origin+w.To
		if inside && matches(c.Name) && order(&c, origin+q.Time, q.ID) > 0 && (best.ID == 0 || order(&c, best.Start, best.ID) < 0) {
			best = c
		}
	}
	return best, count, true, ctx.Err()
}

type matchesAnswer struct {
	Count int64 `json:"count"`
	// Position is that of the match at the query's time and id, from 1. It is 0 without an id.
	Position int64 `json:"position"`
}

func (s *server) countMatches(ctx context.Context, q searchQuery) (a matchesAnswer, err error) {
	f := callstack.Filter{From: math.MinInt64, To: math.MaxInt64, NameMatch: holding(q.Text)}
	if f.Tracks, err = s.tree.selected(q.Nodes); err != nil {
		return a, err
	}
	if a.Count, err = s.countCalls(ctx, f); err != nil || q.ID == 0 {
		return a, err
	}
	f.To = s.run.Start() + min(max(q.Time, 0), s.offset(s.run.End()))
	if a.Position, err = s.countCalls(ctx, f); err != nil {
		return a, err
	}
	f.From, f.To = f.To, f.To+1
	for c, err := range s.run.WithContext(ctx).CallsByLane(f) {
		if err != nil {
			return a, err
		}
		if c.Start == f.From && c.ID <= q.ID {
			a.Position++
		}
	}
	return a, nil
}

// countCalls counts those of derived tracks too, which a profile takes only by themselves.
func (s *server) countCalls(ctx context.Context, f callstack.Filter) (calls int64, err error) {
	tracks := extract.Tracks(s.run, f)
	for _, derived := range []bool{false, true} {
		f.Tracks = slices.DeleteFunc(append([]*callstack.Track{}, tracks...), func(t *callstack.Track) bool { return t.Derived != derived })
		stats, err := s.run.Profile(ctx, f)
		if err != nil {
			return 0, err
		}
		for i := range stats {
			calls += stats[i].Calls
		}
	}
	return calls, nil
}

// holding returns a pattern for the names that hold a text, in any letter case.
func holding(text string) *regexp.Regexp {
	const longest = 64 << 10 // which keeps the pattern within what compiles
	return regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(text[:min(len(text), longest)], "")))
}
