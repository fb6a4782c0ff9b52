package analysis

import (
	"context"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/callstack"
)

// DiffOperators compares the device time of each [Operator]. The sides' filters take the place of the one in o.
func DiffOperators(ctx context.Context, before, after Side, o Options) (*Difference, error) {
	return diffStats(before, after, func(side Side) (iter.Seq[callstack.Stat], error) {
		var stats []callstack.Stat
		o.Filter = side.Filter
		operators, err := Operators(ctx, side.Run, o, false)
		for _, p := range operators {
			p.stat.Name, p.stat.Category = p.Name, p.Category
			stats = append(stats, p.stat)
		}
		return slices.Values(stats), err
	})
}

// DiffSteps compares the mean [Step] of two sides, which need not have as many: its cost, named
// "step", and each of the four parts of that. A change's Calls count steps, and its times are means.
func DiffSteps(ctx context.Context, before, after Side, o Options) (*Difference, error) {
	names := [...]string{"step", "compute", "exposed communication", "copy", "idle"}
	var stats [2][len(names)]callstack.Stat
	for i, side := range []Side{before, after} {
		o.Filter = side.Filter
		steps, err := Steps(ctx, side.Run, o)
		if err != nil {
			return nil, err
		}
		for _, s := range complete(steps) {
			for part, time := range [...]int64{s.Cost(), s.Compute, s.Communication, s.Copy, s.Idle} {
				pool(&stats[i][part], once(time))
			}
		}
	}
	var changes []Change
	for part, name := range names {
		a, b := stats[0][part], stats[1][part]
		c := Change{Path: []string{name}, Before: Totals{a.Calls, a.Total / a.Calls, a.Total / a.Calls}, After: Totals{b.Calls, b.Total / b.Calls, b.Total / b.Calls}}
		if c.Before.Total != c.After.Total {
			c.Noise = isNoise(a, b)
			changes = append(changes, c)
		}
	}
	return difference(before, after, changes, 0), nil
}

// complete leaves out the steps that launched nothing, if others did: the recording has cut them short.
func complete(steps []Step) []Step {
	if !slices.ContainsFunc(steps, launched) {
		return steps
	}
	return slices.DeleteFunc(steps, func(s Step) bool { return !launched(s) })
}

func launched(s Step) bool { return s.Operations > 0 }
