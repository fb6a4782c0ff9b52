package analysis

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A Side is one of the two things that are compared: a run, or a part of one.
type Side struct {
	Run    *trace.Run
	Filter callstack.Filter
}

// A Difference lists what changed from one side to the other.
type Difference struct {
	// Before and After are the lengths of the two windows.
	Before, After int64
	// Changes has each name or path whose calls or times differ, by the size of
	// the change in self time. It is empty if the sides are alike.
	Changes []Change
	// CutAt is as in a [Tree].
	CutAt int
	// Doubt, unless it is empty, says why the second side may look faster than it was:
	// it has lost events, or has fewer devices or processes.
	Doubt string
}

// A Change compares the calls with one name, or with one path.
type Change struct {
	// Path is just the name, from [DiffNames]. The number of a step and an address are
	// no part of a name, and are shown as a star: "Step#*", "0x*".
	Path          []string
	Category      callstack.Category
	Before, After Totals
	// Noise is set if the number of calls is the same, and their mean duration
	// moved by less than two standard errors, by their spread before. [DiffPaths] cannot tell.
	Noise bool
}

// Status returns "added", "vanished", "slower", "faster" or "changed". The last
// is for an equal total time.
func (c *Change) Status() string {
	switch {
	case c.Before == Totals{}:
		return "added"
	case c.After == Totals{}:
		return "vanished"
	case c.After.Total > c.Before.Total:
		return "slower"
	case c.After.Total < c.Before.Total:
		return "faster"
	}
	return "changed"
}

// DiffNames compares the flat profiles of two sides.
func DiffNames(ctx context.Context, before, after Side) (*Difference, error) {
	return diffStats(before, after, func(side Side) (iter.Seq[callstack.Stat], error) {
		stats, err := side.Run.Stats(ctx, side.Filter)
		for range stats {
			return stats, nil
		}
		return nil, cmp.Or(err, (&Options{Filter: side.Filter}).missing(side.Run, "calls", remedy.Calls))
	})
}

// diffStats tells all names apart, however many, since changes could cancel out among any that were pooled.
func diffStats(before, after Side, statsOf func(Side) (iter.Seq[callstack.Stat], error)) (*Difference, error) {
	names := frames{rename: steady}
	var pairs [][2]callstack.Stat // by number in names
	for i, side := range []Side{before, after} {
		stats, err := statsOf(side)
		if err != nil {
			return nil, err
		}
		for s := range stats {
			n := int(names.number(s.Name, s.Category))
			if n == len(pairs) {
				pairs = append(pairs, [2]callstack.Stat{})
			}
			pool(&pairs[n][i], &s)
		}
	}
	var changes []Change
	for n, f := range names.list {
		a, b := pairs[n][0], pairs[n][1]
		if old, now := (Totals{a.Calls, a.Total, a.Self}), (Totals{b.Calls, b.Total, b.Self}); old != now {
			changes = append(changes, Change{[]string{f.name}, f.category, old, now, a.Calls == b.Calls && isNoise(a, b)})
		}
	}
	return difference(before, after, changes, 0), nil
}

// DiffPaths compares the top-down trees of two sides, each of all its tracks
// together. The sides' filters take the place of the one in o. A path is left out
// if it is below Options.MinShare on both sides.
func DiffPaths(ctx context.Context, before, after Side, o Options) (*Difference, error) {
	var old []Totals
	t, cut, err := fitting(o.memory()*2/3, frames{rename: steady}, func(t *trie, limit int32, depth int) error {
		for i, side := range []Side{before, after} {
			if i == 1 {
				old = make([]Totals, t.size)
				for id := range t.size {
					old[id], t.at(id).Totals = t.at(id).Totals, Totals{}
				}
			}
			o.Filter = side.Filter
			if tracks := o.tracks(side.Run); len(tracks) > 0 {
				if err := t.addCalls(ctx, side.Run, &o, tracks, limit, depth); err != nil {
					return err
				}
			}
			if t.at(0).Calls == 0 {
				return o.missing(side.Run, "calls", remedy.Calls)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	least := o.least(max(old[0].Total, t.at(0).Total))
	old = append(old, make([]Totals, int(t.size)-len(old))...)
	var changed []int32
	for id := int32(1); id < t.size; id++ {
		if now := t.at(id).Totals; old[id] != now && max(old[id].Total, now.Total) >= least {
			changed = append(changed, id)
		}
	}
	// Each change holds its whole path, so the shallow ones come first while they fit.
	depths := t.depths()
	slices.SortStableFunc(changed, func(a, b int32) int { return cmp.Compare(depths[a], depths[b]) })
	var changes []Change
	room := o.memory() / 3
	for i, id := range changed {
		if depth := int(depths[id]); room < 0 && depth > int(depths[changed[i-1]]) {
			cut = depth - 1
			break
		}
		room -= nameBytes * int64(depths[id])
		changes = append(changes, Change{Path: t.names(id), Category: t.frameOf(id).category, Before: old[id], After: t.at(id).Totals})
	}
	return difference(before, after, changes, cut), nil
}

// nameBytes is the size of a name in a path, which shares its text.
const nameBytes = 16

func difference(before, after Side, changes []Change, cut int) *Difference {
	distance := func(a, b int64) int64 { return max(a-b, b-a) }
	slices.SortFunc(changes, func(a, b Change) int {
		if c := cmp.Compare(distance(b.Before.Self, b.After.Self), distance(a.Before.Self, a.After.Self)); c != 0 {
			return c
		}
		if c := cmp.Compare(distance(b.Before.Total, b.After.Total), distance(a.Before.Total, a.After.Total)); c != 0 {
			return c
		}
		return cmp.Or(slices.Compare(a.Path, b.Path), cmp.Compare(a.Category, b.Category))
	})
	length := func(s Side) int64 { return (&Options{Filter: s.Filter}).recorded(s.Run) }
	d := &Difference{Before: length(before), After: length(after), Changes: changes, CutAt: cut}
	d.Doubt = d.doubt(before, after)
	return d
}
