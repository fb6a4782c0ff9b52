package callstack

import (
	"cmp"
	"iter"
	"math"

	"github.com/stateline-go/stateline/statesystem"
)

// An Edge is an arrow from one call or track to another. It may point backwards
// in time, where clocks disagree.
type Edge struct {
	Kind      EdgeKind
	From, To  Endpoint
	Bytes     int64 // if HasBytes
	HasBytes  bool
	Tag, Comm int64
	// Key and Ordinal are set for an unmatched end only: what it was to be
	// joined by, and its position among the ends with that key. They join the
	// histories of a run that was built in shards.
	Key     Key
	Ordinal int64
}

// An Endpoint is one end of an Edge. The missing end of an unmatched edge has no
// Track, and the times of the other.
type Endpoint struct {
	Call   CallID // 0 if the end lies outside any call
	Track  *Track
	Time   int64
	Posted int64 // Time, unless the operation was posted earlier
}

// An EdgeFilter selects edges. The zero EdgeFilter selects all that are matched.
type EdgeFilter struct {
	// From and To select the edges that have an end in [From, To) or pass over
	// it. Zeros mean what they do in a Filter.
	From, To int64
	// Tracks selects edges with an end on one of them, unless it is nil.
	Tracks []*Track
	// Kind selects a kind, unless it is 0.
	Kind EdgeKind
	// Unmatched selects the ends that found no partner instead.
	Unmatched bool
}

// Edges yields the edges that f selects: kind by kind, and within each by the
// time of their From. An error is the last thing yielded.
func (r *Reader) Edges(f EdgeFilter) iter.Seq2[Edge, error] {
	if err := r.owns(f.Tracks...); err != nil {
		return failed[Edge](err)
	}
	from, to := Filter{From: f.From, To: f.To}.Window()
	wanted := trackSet(f.Tracks)
	return r.scanEdges(f.Kind, f.Unmatched, func(EdgeKind) edgeSearch {
		return edgeSearch{
			from: math.MinInt64, to: math.MaxInt64,
			may: func(start, end, least, greatest int64) bool {
				return from < to && min(start, least) < to && max(end, greatest) >= from
			},
			is: func(e *Edge) bool { return wanted == nil || wanted[e.From.Track] || wanted[e.To.Track] },
		}
	})
}

func trackSet(tracks []*Track) map[*Track]bool {
	if tracks == nil {
		return nil
	}
	set := make(map[*Track]bool, len(tracks))
	for _, t := range tracks {
		set[t] = true
	}
	return set
}

// EdgesFrom yields the matched edges that begin in c itself, in Edges's order.
func (r *Reader) EdgesFrom(c Call) iter.Seq2[Edge, error] {
	return r.edgesOf(c, func(first, last int64) edgeSearch {
		return edgeSearch{
			from: first, to: last + 1,
			may: func(_, _, _, _ int64) bool { return true },
			is:  func(e *Edge) bool { return e.From.Call == c.ID },
		}
	})
}

// EdgesTo yields the matched edges that end in c itself, in Edges's order.
func (r *Reader) EdgesTo(c Call) iter.Seq2[Edge, error] {
	return r.edgesOf(c, func(first, last int64) edgeSearch {
		return edgeSearch{
			from: math.MinInt64, to: math.MaxInt64,
			may: func(_, _, least, greatest int64) bool { return least <= last && greatest >= first },
			is:  func(e *Edge) bool { return e.To.Call == c.ID },
		}
	})
}

// edgesOf gives search the first and the last time that an end in c can have.
func (r *Reader) edgesOf(c Call, search func(first, last int64) edgeSearch) iter.Seq2[Edge, error] {
	if err := r.ownsCall(&c); err != nil {
		return failed[Edge](err)
	}
	return r.scanEdges(0, false, func(kind EdgeKind) edgeSearch {
		slack := r.catalog.Slack[kind.String()]
		return search(c.Start-min(slack, c.Start-r.Start()), c.End+min(slack, math.MaxInt64-1-max(c.End, 0)))
	})
}

// edgeSearch finds edges through the summaries of their series.
type edgeSearch struct {
	from, to int64 // bounds on the time of From
	// may reports whether edges that begin in [start, end] and end in
	// [least, greatest] can hold a wanted one.
	may func(start, end, least, greatest int64) bool
	is  func(*Edge) bool
}

func (r *Reader) scanEdges(only EdgeKind, unmatched bool, search func(EdgeKind) edgeSearch) iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) {
		for kind := Launch; kind <= Flow; kind++ {
			q := r.edgeSeries(kind, unmatched)
			if q != statesystem.None && (only == 0 || only == kind) && !r.scanSeries(q, kind, unmatched, search(kind), yield) {
				return
			}
		}
	}
}

func (r *Reader) scanSeries(q statesystem.Quark, kind EdgeKind, unmatched bool, search edgeSearch, yield func(Edge, error) bool) bool {
	more := true
	var fault error
	var e Edge // one for all rows, since search.is puts it on the heap
	err := r.history.Rows().Summarize(search.from, search.to, q, func(s *statesystem.Summary) statesystem.Step {
		least, greatest := s.Bounds()
		if !search.may(s.Start(), s.End(), least.Int64(), greatest.Int64()) {
			return statesystem.Skip
		}
		if s.Rows() > 1 {
			return statesystem.Descend
		}
		e = Edge{Kind: kind, Tag: s.Column(edgeTag), Comm: s.Column(edgeComm)}
		e.From = r.endpoint(s.Column(edgeFromQuark), s.Column(edgeFromIndex), s.Start(), s.Column(edgeFromLead))
		e.To = r.endpoint(s.Column(edgeToQuark), s.Column(edgeToIndex), least.Int64(), s.Column(edgeToLead))
		if bytes := s.Column(edgeBytes); bytes >= 0 {
			e.Bytes, e.HasBytes = bytes, true
		}
		if unmatched {
			for i := range e.Key {
				e.Key[i] = uint64(s.Column(edgeKey + i))
			}
			e.Ordinal = s.Column(edgeOrdinal)
		}
		fault = r.ctx.Err()
		if lacking := e.From.Track == nil; lacking && e.To.Track == nil || !unmatched && (lacking || e.To.Track == nil) {
			fault = malformed("an edge")
		}
		if more = fault == nil && (!search.is(&e) || yield(e, nil)); !more {
			return statesystem.Stop
		}
		return statesystem.Skip
	})
	if err = cmp.Or(err, fault); err != nil && (more || fault != nil) {
		yield(Edge{}, err)
	}
	return more && err == nil
}

func (r *Reader) endpoint(quark, index, time, lead int64) Endpoint {
	e := Endpoint{Time: time, Posted: time - lead}
	if index == 0 {
		e.Track = r.byQuark.of(statesystem.Quark(quark))
	} else if level := r.byLevel.of(statesystem.Quark(quark)); level != nil && index > 0 && index <= level.stored {
		e.Track, e.Call = level.track, level.first+CallID(index-1)
	}
	return e
}

func (r *Reader) edgeSeries(kind EdgeKind, unmatched bool) statesystem.Quark {
	if unmatched {
		return r.series[2*kind+1]
	}
	return r.series[2*kind]
}

// findSeries fills in the attributes under Edges.
func (r *Reader) findSeries() {
	edges := r.child(statesystem.Root, edgesName)
	unmatched := r.child(edges, unmatchedName)
	find := func(parent statesystem.Quark, name string, columns int) statesystem.Quark {
		q := r.child(parent, name)
		if a, err := r.history.Describe(q); err != nil || !a.Spans || a.Columns != columns {
			return statesystem.None
		}
		return q
	}
	r.series[collectiveSeries+1] = statesystem.None
	r.series[collectiveSeries] = find(edges, collectivesName, memberColumns)
	for kind := Launch; kind <= Flow; kind++ {
		r.series[2*kind] = find(edges, kind.String(), edgeColumns)
		r.series[2*kind+1] = find(unmatched, kind.String(), unmatchedColumns)
	}
}

// Backwards reports whether an effect may precede its cause, in a launch, a message or a collective:
// the build saw one, or the history is from a release that did not look.
func (r *Reader) Backwards() bool { return !r.catalog.Forwards }

// EdgeCounts returns the number of matched edges of each kind that has any.
func (r *Reader) EdgeCounts() map[EdgeKind]int64 {
	counts := map[EdgeKind]int64{}
	for kind := Launch; kind <= Flow; kind++ {
		if a, err := r.history.Describe(r.edgeSeries(kind, false)); err == nil {
			counts[kind] = a.Rows
		}
	}
	return counts
}
