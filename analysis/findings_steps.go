package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
)

// atSteps looks for a step that costs far more than its process's median one, and says what differs
// in it. Communication is left out of that choice, since one rank's slow step is the others' wait.
func (f *finder) atSteps() error {
	steps, err := Steps(f.ctx, f.run, f.o)
	if err != nil {
		return err
	}
	if f.busy > 0 && !slices.ContainsFunc(steps, launched) {
		return nil // the marker that repeats is no round of the devices' work
	}
	own := func(s *Step) int64 { return s.Cost() - s.Communication }
	var slow, usual Step
	for steps = complete(steps); len(steps) > 0; {
		n := slices.IndexFunc(steps, func(s Step) bool { return processOf(s.Track) != processOf(steps[0].Track) })
		if n < 0 {
			n = len(steps)
		}
		slices.SortStableFunc(steps[:n], func(a, b Step) int { return cmp.Compare(own(&a), own(&b)) })
		// The runner-up must be nearer to the median, or steps of two sorts take turns.
		median, worst := &steps[n/2], &steps[n-1]
		if excess := own(worst) - own(median); n >= 3 && excess > own(&slow)-own(&usual) && share(excess, median.Cost()) >= 0.3 && own(&steps[n-1-max(1, n/4)])-own(median) < excess/2 {
			slow, usual = *worst, *median
		}
		steps = steps[n:]
	}
	excess := min(own(&slow)-own(&usual), f.length)
	if share(excess, f.length) < 0.02 {
		return nil
	}
	text := fmt.Sprintf("The step %s of %s, at %s, takes %s; its median step takes %s.", brief(slow.Name), slow.Process, f.offset(slow.Start), duration(slow.Cost()), duration(usual.Cost()))
	windows, onDevice := [2]interval.Interval{extent(&usual.Call), extent(&slow.Call)}, false
	if idle := slow.Idle - usual.Idle; slow.Operations > 0 && 2*idle < excess {
		windows, onDevice = [2]interval.Interval{usual.Work, slow.Work}, true
	} else if slow.Operations > 0 {
		text += fmt.Sprintf(" Its device is idle for %s more.", duration(idle))
	}
	var sides [2]Side
	for i, w := range windows {
		sides[i] = Side{f.run, callstack.Filter{From: w.Start, To: w.End, Tracks: slices.DeleteFunc(f.run.Tracks(), func(t *callstack.Track) bool {
			return t.Derived || processOf(t) != processOf(slow.Track) || hasOperations(t) != onDevice
		})}}
	}
	difference, err := DiffNames(f.ctx, sides[0], sides[1])
	if err != nil {
		return err
	}
	for _, c := range difference.Changes {
		name, growth := c.Path[0], c.After.Self-c.Before.Self
		if roles := callstack.RolesOf(name, c.Category); share(growth, excess) >= 0.25 && roles&(callstack.Communicates|callstack.Blocks) == 0 && f.served[name] == 0 {
			text += fmt.Sprintf(" %s itself takes %s more in it.", brief(name), duration(growth))
			f.mentioned = append(f.mentioned, name)
			break
		}
	}
	found := f.say("slow_step", excess, "steps", "%s", text)
	found.Call, found.Window = slow.ID, extent(&slow.Call)
	return nil
}
