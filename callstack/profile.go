package callstack

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"runtime"
	"slices"

	"github.com/stateline-go/stateline/internal/page"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/internal/tally"
)

// A Stat sums up the calls with one name and category. Times are nanoseconds.
type Stat struct {
	Name     string
	Category Category
	Calls    int64
	// Total adds up the durations, so a recursive call counts at each depth.
	Total    int64
	Self     int64
	Min, Max int64
	Mean     float64
	// StdDev is the sample standard deviation, and 0 for a single call.
	StdDev float64
	// Slowest is the call that lasted Max; of several, the one with the lowest id.
	Slowest CallID

	roles storedRoles
}

// Profile returns the flat profile of the calls that f selects, largest total
// first, without derived tracks. A call that reaches outside the window counts with its part inside.
// For the whole run it reads few calls, since a history keeps their totals.
func (r *Reader) Profile(ctx context.Context, f Filter) ([]Stat, error) {
	stats, err := r.Stats(ctx, f)
	return slices.Collect(stats), err
}

// Stats is Profile for runs with very many names: it takes about 150 bytes for each, which is half
// as much. The sequence can be read again, and is empty if there is an error.
func (r *Reader) Stats(ctx context.Context, f Filter) (iter.Seq[Stat], error) {
	order, err := r.rankNames(ctx, f)
	return func(yield func(Stat) bool) {
		for _, t := range order {
			if !yield(t.stat()) {
				return
			}
		}
	}, err
}

func (r *Reader) rankNames(ctx context.Context, f Filter) ([]ranked, error) {
	f, err := r.WithContext(ctx).Resolve(f)
	if err != nil {
		return nil, err
	}
	var rows []*row
	var calls int64
	counts := f.Counts()
	for _, t := range r.selectTracks(&f) {
		if !counts(t) {
			continue
		}
		for _, lane := range t.lanes {
			rows = append(rows, lane...)
		}
		calls += t.Calls
	}
	profilers := make([]*profiler, max(1, min(runtime.GOMAXPROCS(0), len(rows))))
	for i := range profilers {
		profilers[i] = &profiler{r: r, matcher: r.newMatcher(&f), tallies: &tallyTable{}}
		profilers[i].recent = make([]codedTally, 1<<min(bits.Len64(uint64(calls)), recentTallyBits))
	}
	err = parallel.Each(ctx, len(profilers), len(rows), func(ctx context.Context, worker, i int) error {
		return cmp.Or(profilers[worker].addRow(ctx, rows[i]), profilers[worker].err)
	})
	if err != nil {
		return nil, err
	}
	whole, rest := profilers[0].tallies, []*namedSum(nil)
	for _, other := range profilers[1:] {
		for _, t := range rest { // only now, so that the index never grows for the last table
			whole.put(t, strtab.Hash(t.name))
		}
		rest = whole.absorb(other.tallies)
	}
	clear(profilers)
	whole.index = strtab.Index{}
	return rank(whole.all, rest)
}

// A profiler tallies levels, on one goroutine.
type profiler struct {
	r *Reader
	*matcher
	tallies *tallyTable
	recent  []codedTally // by the low bits of the code, which spares reading and hashing the name

	cursor                        rowCursor
	spans                         page.Spans
	codes, tags, covered, parents []int64
}

const recentTallyBits = 12

type codedTally struct {
	code     int64
	category Category
	tally    *namedSum // nil if the filter leaves these calls out
}

func (p *profiler) addRow(ctx context.Context, level *row) error {
	from, to := p.Window()
	c := &p.cursor
	c.open(p.r, level)
	var call Call
	var ok bool
	if !level.bare && !p.byCall() && from <= p.r.Start() && to > p.r.End() {
		summed, err := p.addTotals(level)
		if err != nil {
			return err
		}
		ok = c.SeekIndex(summed)
	} else {
		ok = c.seek(from)
	}
	for n := 0; ok; n, ok = n+1, c.next() {
		if n%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if !level.bare && !p.byCall() && c.TakePage(from, to, &p.spans) {
			if err := p.addPage(c); err != nil {
				return err
			}
			n = -1 // a page is worth a look at ctx
			continue
		}
		err := c.read(&call)
		if err != nil || call.Start >= to {
			return err
		}
		if !p.matches(&call) {
			continue
		}
		if call, err = p.r.Clip(call, from, to); err != nil {
			return err
		}
		p.tallies.of(call.Name, call.Category).addCall(call.ID, call.Duration(), call.Self, call.roles)
	}
	return c.Err()
}

// addPage adds the calls in p.spans, which need no clipping. It holds them to
// what rowCursor.read does.
func (p *profiler) addPage(c *rowCursor) error {
	s, rows := &p.spans, len(p.spans.Starts)
	p.codes = s.Codes.Decode(p.codes, rows)
	p.tags, p.covered = s.Extra[callTag].Decode(p.tags, rows), s.Extra[callCovered].Decode(p.covered, rows)
	if c.row.depth > 1 {
		p.parents = s.Extra[callParent].Decode(p.parents, rows)
		for _, parent := range p.parents {
			if uint64(parent) >= uint64(c.storedAbove) {
				return c.malformed()
			}
		}
	}
	first := c.row.first + CallID(s.First)
	durations, tags, covered := s.Durations[:rows], p.tags[:rows], p.covered[:rows]
	for i, code := range p.codes[:rows] {
		category, self := categoryOf(tags[i]), durations[i]-covered[i]
		if category-1 >= Other || covered[i]|self < 0 {
			return c.malformed()
		}
		known := p.slot(code, category)
		if known.code != code || known.category != category {
			p.learn(known, code, category)
		}
		if known.tally != nil {
			known.tally.addCall(first+CallID(i), durations[i], self, storedRoles(tags[i]>>roleShift))
		}
	}
	return nil
}

func (p *profiler) slot(code int64, category Category) *codedTally {
	return &p.recent[(int(code)+category.Number()<<8)&(len(p.recent)-1)]
}

// learn leaves a failure in p.err, as the matcher does.
func (p *profiler) learn(known *codedTally, code int64, category Category) {
	name, err := p.r.history.Rows().Text(code)
	if *known, p.err = (codedTally{code: code, category: category}), cmp.Or(p.err, err); err == nil && p.matchesKind(name, category) {
		known.tally = p.tallies.of(name, category)
	}
}

// addTotals returns how many of a level's first calls are in its lane's totals. The top level adds those.
func (p *profiler) addTotals(level *row) (summed int64, err error) {
	h := p.r.history
	if summed, err = h.Rows().Summed(level.quark); err != nil || level.depth > 1 {
		return summed, err
	}
	return summed, h.Rows().Totals(h.Parent(level.quark), func(s *tally.Keyed) error {
		slowest := position(s.Slowest)
		category, of, index := categoryOf(s.Tag), p.r.byLevel.of(slowest.quark()), slowest.index()
		if category-1 >= Other || of == nil || index >= of.stored {
			return malformed("the totals of " + level.track.String())
		}
		known := p.slot(s.Code, category)
		if known.code != s.Code || known.category != category {
			p.learn(known, s.Code, category)
		}
		if s.Slowest = int64(of.first) + index; known.tally != nil {
			known.tally.Merge(&s.Sum)
			known.tally.roles |= storedRoles(s.Tag >> roleShift)
		}
		return nil
	})
}
