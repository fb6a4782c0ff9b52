package analysis

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"sort"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A Step is one round of a process's main loop, with the device work that was launched during it.
type Step struct {
	callstack.Call
	Process    string
	Operations int64
	DeviceTime int64             // their durations, added up
	Work       interval.Interval // from the start of the first to the end of the last
	// These are as in a [Breakdown], summed over the process's devices. Idle has the gaps in which
	// a device waited for the host during the step, and those before operations of the step that were launched already.
	Compute, Communication, Copy, Idle int64
}

// Cost returns what the step takes: the time of its devices, which run behind the host, or else its duration.
func (s *Step) Cost() int64 {
	if s.Operations == 0 {
		return s.Duration()
	}
	return s.Compute + s.Communication + s.Copy + s.Idle
}

// Steps returns the steps that touch the window, whole, process by process and in time order.
//
// They are the calls whose names match Options.Step. Without that they are those with the role
// [callstack.IsStep], or else the outermost marker that repeats when numbers are ignored, or else graph launches.
// Those two are guesses, and are dropped if more work is launched between them than in them.
func Steps(ctx context.Context, run *trace.Run, o Options) ([]Step, error) {
	l, tracks := newLookup(run), o.tracks(run)
	finder := &stepFinder{lookup: l, ctx: ctx}
	guessed := finder.choose(&o)
	var all []Step
	own := map[place][2]int{} // where each process's steps lie in all
	for _, t := range tracks {
		if _, done := own[processOf(t)]; done {
			continue
		}
		steps := finder.steps[processOf(t)]
		own[processOf(t)], all = [2]int{len(all), len(all) + len(steps)}, append(all, steps...)
	}
	d := stepDevice{device: -1, meters: map[*Step]*busyMeter{}}
	everything, communicates := interval.Interval{Start: math.MinInt64, End: math.MaxInt64}, o.communicates()
	if len(all) > 0 {
		l.fail(l.operations(ctx, &o, o.devices(run), everything, func(op *operation) bool {
			if op.device != d.device {
				d.finish()
				d.device, d.busyUntil = op.device, math.MinInt64
			}
			at := own[processOf(cmp.Or(op.host, op.track))]
			c := l.call(op.id)
			d.add(op, all[at[0]:at[1]], c.Category == callstack.Kernel && communicates(c.Name, c.Is))
			return l.err == nil
		}))
	}
	if d.finish(); guessed && d.between > d.inside && l.err == nil {
		return nil, o.missing(run, "steps, as most work is launched between the calls of "+brief(all[0].Name), remedy.Steps)
	}
	bounds := o.bounds()
	all = slices.DeleteFunc(all, func(s Step) bool { return s.End <= bounds.Start || s.Start >= bounds.End })
	if l.err == nil && len(all) == 0 {
		return nil, o.missing(run, "steps", remedy.Steps)
	}
	return all, l.err
}

// stepDevice gives the operations of one device, in order of their starts, to their steps.
type stepDevice struct {
	device    int
	busyUntil int64
	steps     []Step // of the process that launched the last operation
	meters    map[*Step]*busyMeter
	// These count the operations of all devices that were launched in a step, and between two.
	inside, between int64
}

func (d *stepDevice) add(op *operation, steps []Step, communicates bool) {
	var step *Step
	gap := interval.Interval{Start: d.busyUntil, End: op.Start}
	onHost := gap
	if op.host != nil {
		step = stepAt(steps, op.launch.Start)
		onHost.End = min(gap.End, op.launch.End)
		d.inside += flag(step != nil)
		d.between += flag(step == nil && len(steps) > 0 && op.launch.Start > steps[0].Start && op.launch.Start < steps[len(steps)-1].Start)
	}
	if d.steps, d.busyUntil = steps, max(d.busyUntil, op.End); !op.queuedEarlier {
		d.idle(onHost)
	}
	if step == nil {
		return
	}
	if gap.Start = max(gap.Start, onHost.End); !paused(op.track, gap) {
		step.Idle += gap.Length()
	}
	if step.Operations == 0 {
		step.Work = op.Interval
	}
	step.Work = interval.Interval{Start: min(step.Work.Start, op.Start), End: max(step.Work.End, op.End)}
	step.Operations, step.DeviceTime = step.Operations+1, step.DeviceTime+op.Length()
	if d.meters[step] == nil {
		d.meters[step] = new(busyMeter)
	}
	d.meters[step].add(op.Interval, op.category, communicates)
}

// idle gives a gap to the steps that the host was in.
func (d *stepDevice) idle(gap interval.Interval) {
	for i := sort.Search(len(d.steps), func(i int) bool { return d.steps[i].End > gap.Start }); i < len(d.steps) && d.steps[i].Start < gap.End; i++ {
		d.steps[i].Idle += extent(&d.steps[i].Call).Clip(gap).Length()
	}
}

func (d *stepDevice) finish() {
	d.idle(interval.Interval{Start: d.busyUntil, End: math.MaxInt64})
	for step, m := range d.meters {
		var b Breakdown
		m.fill(&b)
		step.Compute, step.Communication, step.Copy = step.Compute+b.Compute, step.Communication+b.Communication, step.Copy+b.Copy
	}
	clear(d.meters)
}

// stepFinder says in which step something began. A step is a call on one thread, and what
// any thread of its process begins meanwhile belongs to it, as a backward pass does.
type stepFinder struct {
	*lookup
	ctx   context.Context
	steps map[place][]Step // by process, in time order
}

// gather finds the calls of some categories on the host that pass a test, and reports whether there are any.
func (f *stepFinder) gather(tracks []*callstack.Track, categories callstack.Category, isStep func(*callstack.Call) bool) bool {
	f.steps = map[place][]Step{}
	for c := range f.hostCalls(tracks, categories) {
		if c.End > c.Start && isStep(c) {
			f.steps[processOf(c.Track)] = append(f.steps[processOf(c.Track)], Step{Call: *c, Process: processName(c.Track)})
		}
	}
	for process, steps := range f.steps {
		slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
		end := int64(math.MinInt64)
		f.steps[process] = slices.DeleteFunc(steps, func(c Step) bool {
			inside := c.End <= end
			end = max(end, c.End)
			return inside
		})
	}
	return len(f.steps) > 0
}

func (f *stepFinder) hostCalls(tracks []*callstack.Track, categories callstack.Category) func(func(*callstack.Call) bool) {
	tracks = slices.DeleteFunc(tracks, func(t *callstack.Track) bool { return t.Derived || t.Device != "" })
	return checked(f.ctx, f.lookup, f.run.CallsByLane(callstack.Filter{Tracks: tracks, Category: categories}))
}

// byRole gathers the calls that their source calls steps.
func (f *stepFinder) byRole() bool {
	categories := callstack.Marker
	if slices.ContainsFunc(f.run.Tracks(), func(t *callstack.Track) bool {
		return hasOperations(t) || !t.Has(callstack.MPI|callstack.OpenMP) && t.Calls > 0
	}) {
		categories |= callstack.Function // which spares a large run of MPI the search
	}
	tracks := slices.DeleteFunc(f.run.Tracks(), func(t *callstack.Track) bool { return !t.MayHave(callstack.IsStep) })
	return f.gather(tracks, categories, func(c *callstack.Call) bool { return c.Is(callstack.IsStep) })
}

var digits = regexp.MustCompile(`\d+`)

// choose gathers the steps, and reports whether they are a guess.
func (f *stepFinder) choose(o *Options) (guessed bool) {
	if o.Step != nil {
		matches := recent.Matcher(o.Step)
		f.gather(f.run.Tracks(), 0, func(c *callstack.Call) bool { return matches(c.Name) })
		return false
	}
	if f.byRole() {
		return false
	}
	// The outermost marker that repeats is the one that covers most time.
	type marker struct {
		time    int64
		repeats bool
		track   *callstack.Track
		end     int64
	}
	names := frames{rename: func(name string, _ callstack.Category) string { return digits.ReplaceAllString(name, "*") }}
	var markers []marker
	for c := range f.hostCalls(f.run.Tracks(), callstack.Marker) {
		if c.End == c.Start || c.Is(callstack.Communicates|callstack.Operator) {
			continue
		}
		n := int(names.number(c.Name, c.Category))
		if n == len(markers) {
			markers = append(markers, marker{})
		}
		if m := &markers[n]; m.track != c.Track || c.Start >= m.end {
			*m = marker{m.time + c.Duration(), m.repeats || m.track == c.Track, c.Track, c.End}
		}
	}
	best := -1
	for n, m := range markers {
		if m.repeats && (best < 0 || m.time > markers[best].time) {
			best = n
		}
	}
	if best >= 0 {
		f.gather(f.run.Tracks(), callstack.Marker, func(c *callstack.Call) bool { return int(names.number(c.Name, c.Category)) == best })
	} else {
		f.gather(f.run.Tracks(), callstack.API, func(c *callstack.Call) bool { return callstack.LaunchesGraph(c.Name) })
	}
	return true
}

// stepAt returns the one of a process's steps that runs at a time, or nil.
func stepAt(steps []Step, time int64) *Step {
	if i := sort.Search(len(steps), func(i int) bool { return steps[i].Start > time }) - 1; i >= 0 && time < steps[i].End {
		return &steps[i]
	}
	return nil
}
