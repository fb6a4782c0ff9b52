package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A CauseReport charges the waits of a run to the work that began them.
type CauseReport struct {
	// Causes come largest first, and add up to Total, which is that of [Waits].
	Causes []Cause
	Total  int64
	// Estimated is set if there were so many waits that a sample of them divided the costs among
	// call paths. The cost of each thread and device is exact all the same.
	Estimated bool
	Skew      Skew
}

// A Cause is a call path that made others wait.
type Cause struct {
	Track *callstack.Track
	// Path is empty for time outside any call. That of a kernel or a copy is its name.
	Path []string
	Cost int64
}

// BeforeFirstCall names, in a [Cause] and a [Path], the time before a thread, or the recording of that, began.
const BeforeFirstCall = "(before its first call)"

// Causes charges each wait of the selected tracks to what the awaited thread or device did, since
// the two last met, for longer than the waiting one. Where that was itself waiting, the charge is
// passed on.
//
//  1. Sort the waits by their ends, together with the collectives, in which tracks meet.
//  2. Forwards, split each wait among the earlier waits and the call paths of the awaited one.
//  3. Backwards, add to each wait what later ones have passed on to it, and hand that out.
func Causes(ctx context.Context, run *trace.Run, o Options) (*CauseReport, error) {
	s := newSplitter(ctx, run, &o)
	defer s.close()
	if err := s.gather(ctx, &o, func(waitState) {}); err != nil {
		return nil, err
	}
	return s.causes()
}

// gather is the first step of [Causes]. It shows each wait of the selected tracks to visit.
func (s *splitter) gather(ctx context.Context, o *Options, visit func(waitState)) error {
	// The waits of other tracks pass costs on, and so are needed too.
	selected, all := o.selected(s.run), *o
	if all.Filter = (callstack.Filter{From: o.Filter.From, To: o.Filter.To}); o.unresolved != nil {
		return o.unresolved
	}
	finder := waitFinder{lookup: s.lookup, ctx: ctx, met: func(c *callstack.Collective, time int64) { s.events.add(time, 1, s.teamOf(c)) }}
	err := finder.each(&all, func(w waitState) {
		var cost int64
		if selected[w.track.ID] {
			cost = w.Length()
			visit(w)
		}
		s.total += cost
		s.events.add(w.End, 0, w.Length(), cost, int64(w.track.ID), int64(w.cause.ID), int64(w.call), int64(w.kind))
	})
	s.skew = finder.skew
	return cmp.Or(err, s.events.err)
}

// causes is the other two steps.
func (s *splitter) causes() (*CauseReport, error) {
	var ties []charged
	for r := range s.events.all() {
		if len(ties) > 0 && (r[0] != ties[0].End || r[1] == 1) {
			s.splitAll(ties)
			ties = ties[:0]
		}
		if r[1] == 1 {
			s.teams[r[2]] = r[0]
			continue
		}
		ties = append(ties, charged{waitState{
			Interval: interval.Interval{Start: r[0] - r[2], End: r[0]}, track: s.tracks[r[4]], cause: s.tracks[r[5]], call: callstack.CallID(r[6]), kind: WaitKind(r[7]),
		}, r[3]})
	}
	s.splitAll(ties)
	report := &CauseReport{Causes: s.handOut(), Total: s.total, Estimated: s.sampled, Skew: s.skew}
	if err := cmp.Or(s.events.err, s.splits.err, s.err); err != nil {
		return nil, err
	}
	return report, nil
}

// charged is a wait with its own cost, which is 0 unless its track is selected.
type charged struct {
	waitState
	cost int64
}

// A split, as it is sorted, begins with these words. Pairs of a target and its weight follow:
// first those that share the waiting, then those that share the work.
const (
	splitNumber = iota // inverted, so that the last comes first
	splitActor         // the awaited one
	splitCost
	splitWaiting // how much of the wait is passed on to the awaited one's own waits
	splitWork    // and how much is not
	splitSample  // one of the three below
	splitWaits   // how many pairs share the waiting
	splitWords
)

const (
	examined   = iota
	passedOver // its work is shared as that of the actor's last sample is
	isSample
)

// handOut goes through the splits backwards. A target is a wait's number or, inverted, a culprit's.
func (s *splitter) handOut() []Cause {
	costs, passed, held := make([]float64, len(s.culprits)), map[int64]float64{}, make([]float64, len(s.actors))
	give := func(amount float64, pairs []int64) {
		var sum float64
		for i := 1; i < len(pairs); i += 2 {
			sum += float64(pairs[i])
		}
		for i := 0; i < len(pairs) && amount > 0; i += 2 {
			if part := amount * float64(pairs[i+1]) / sum; pairs[i] < 0 {
				costs[^pairs[i]] += part
			} else {
				passed[pairs[i]] += part
			}
		}
	}
	for r := range s.splits.all() {
		amount := float64(r[splitCost]) + passed[^r[splitNumber]]
		delete(passed, ^r[splitNumber])
		work, pairs := amount*share(r[splitWork], r[splitWork]+r[splitWaiting]), r[splitWords:]
		give(amount-work, pairs[:2*r[splitWaits]])
		switch actor := r[splitActor]; r[splitSample] {
		case passedOver:
			held[actor] += work
			continue
		case isSample:
			work, held[actor] = work+held[actor], 0
		}
		give(work, pairs[2*r[splitWaits]:])
	}
	type charge struct{ culprit, cost int64 }
	var charges []charge
	var sum float64
	var given int64
	for i, cost := range costs {
		// Rounding the running sum keeps the total.
		sum += cost
		if whole := min(int64(math.Round(sum)), s.total) - given; whole > 0 {
			charges, given = append(charges, charge{int64(i), whole}), given+whole
		}
	}
	slices.SortFunc(charges, func(a, b charge) int { return cmp.Or(cmp.Compare(b.cost, a.cost), int(a.culprit-b.culprit)) })
	causes := slices.Grow([]Cause(nil), len(charges))
	for _, c := range charges {
		causes = append(causes, Cause{s.tracks[s.culprits[c.culprit].track], s.paths.names(s.culprits[c.culprit].path), c.cost})
	}
	if len(causes) > 0 {
		causes[0].Cost += s.total - given
	}
	return causes
}
