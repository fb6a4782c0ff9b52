package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// An Imbalance compares one name's self time across groups of tracks.
type Imbalance struct {
	Name     string
	Category callstack.Category
	// Groups is how many were compared: those with any call of the category. One
	// that never calls the name counts as 0.
	Groups         int
	Min, Mean, Max int64
	Slowest        Group // the one with Max

	stat callstack.Stat // the slowest group's
}

// Excess returns Max - Mean: what an even division would save the slowest group.
func (b *Imbalance) Excess() int64 { return b.Max - b.Mean }

// Ratio returns Max / Mean, which is 1 for an even division.
func (b *Imbalance) Ratio() float64 { return share(b.Max, max(b.Mean, 1)) }

// Imbalances returns the names that take any self time, largest excess first.
// ByAll means ByProcess if there are several processes, and otherwise ByThread.
func Imbalances(ctx context.Context, run *trace.Run, o Options) ([]Imbalance, error) {
	tracks := workers(withCalls(o.tracks(run)))
	groups := cmp.Or(o.GroupBy, ByProcess).split(tracks)
	if o.GroupBy == ByAll && len(ByProcess.split(threadsOf(tracks))) < 2 {
		groups = ByThread.split(tracks)
	}
	missing := o.missing(run, "two ranks or threads with like work to compare", remedy.Peers)
	if len(groups) < 2 {
		return nil, missing
	}
	names := o.framesOfProfiles(ctx, run, tracks)
	var all []Imbalance
	var peers = map[callstack.Category]int{}
	for _, group := range groups {
		f := o.Filter
		f.Tracks = group.Tracks
		stats, err := run.Stats(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, category := range callstack.Categories() {
			peers[category] += int(flag(slices.ContainsFunc(group.Tracks, func(t *callstack.Track) bool { return t.Has(category) })))
		}
		for s := range stats {
			n := int(names.number(s.Name, s.Category))
			if n == len(all) {
				all = append(all, Imbalance{Name: names.list[n].name, Category: s.Category, Min: s.Self})
			}
			b := &all[n]
			if b.Name == Rest {
				continue // names with so little time have as little excess
			}
			// Until the end, Groups counts those that have the name and Mean is a sum.
			if b.Groups, b.Min, b.Mean = b.Groups+1, min(b.Min, s.Self), b.Mean+s.Self; s.Self > b.Max {
				b.Max, b.Slowest, b.stat = s.Self, group, s
			}
		}
	}
	all = slices.DeleteFunc(all, func(b Imbalance) bool { return b.Max == 0 || peers[b.Category] < 2 })
	if len(all) == 0 {
		return nil, missing
	}
	for i := range all {
		b := &all[i]
		if b.Groups < peers[b.Category] {
			b.Groups, b.Min = peers[b.Category], 0
		}
		b.Mean /= int64(b.Groups)
	}
	slices.SortStableFunc(all, func(a, b Imbalance) int { return cmp.Compare(b.Excess(), a.Excess()) })
	return all, nil
}

// workers returns the tracks that stand for something that did work. It drops a
// device's tracks without operations, and those of no kind beside others.
func workers(tracks []*callstack.Track) []*callstack.Track {
	kinds := slices.ContainsFunc(tracks, func(t *callstack.Track) bool { return t.Kind != callstack.KindOther })
	return slices.DeleteFunc(tracks, func(t *callstack.Track) bool {
		return kinds && t.Kind == callstack.KindOther || t.Device != "" && !hasOperations(t)
	})
}
