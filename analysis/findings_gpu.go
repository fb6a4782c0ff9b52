package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

func (f *finder) findDevices() (err error) {
	f.devices, err = GPU(f.ctx, f.run, f.o)
	return err
}

// atDevices speaks of the device that loses most in each way.
func (f *finder) atDevices() error {
	all := f.devices
	if len(all) == 0 {
		return nil
	}
	worst := func(part func(Breakdown) int64) (b Breakdown, matters bool, others string) {
		b = slices.MaxFunc(all, func(a, b Breakdown) int { return cmp.Compare(part(a), part(b)) })
		if len(all) > 1 {
			others = fmt.Sprintf(", the most of %d devices", len(all))
		}
		return b, share(part(b), b.Length()) >= worthSaying, others
	}
	communicates := f.o.communicates()
	if b, ok, others := worst(func(b Breakdown) int64 { return b.Communication }); ok {
		f.say("exposed_communication", b.Communication, "gpu", "%s communicates without computing for %s, %s of its span%s; %s of its communication is hidden by compute.",
			b.Device.Name, duration(b.Communication), percent(b.Communication, b.Length()), others, percent(b.HiddenCommunication, b.HiddenCommunication+b.Communication)).Call =
			f.example(&b, callstack.Kernel, func(s *callstack.Stat) int64 { return s.Max * flag(communicates(s.Name, s.Is)) })
		if waited, all := waitedOn(&b, f.waited), b.HiddenCommunication+b.Communication; share(waited, all) >= 0.25 {
			f.found[len(f.found)-1].Text += fmt.Sprintf(" %s of its communication is waiting for other ranks.", capital(percent(min(waited, all), all)))
		}
	}
	if b, ok, others := worst(func(b Breakdown) int64 { return b.Copy }); ok {
		f.say("exposed_copy", b.Copy, "copies", "%s copies without computing for %s, %s of its span%s.",
			b.Device.Name, duration(b.Copy), percent(b.Copy, b.Length()), others).Call = f.example(&b, callstack.Copy, func(s *callstack.Stat) int64 { return s.Max })
	}
	f.atKernels(all)
	f.atUnused(all)
	// A device that only copies, or stands for copies on no known device, is not meant to be busy.
	if slices.ContainsFunc(all, func(b Breakdown) bool { return b.Kernels > 0 }) {
		all = slices.DeleteFunc(all, func(b Breakdown) bool { return b.Kernels == 0 })
	}
	if b, _, others := worst(func(b Breakdown) int64 { return b.Idle }); share(b.Idle, b.Length()) >= 2*worthSaying {
		return f.atIdle(&b, others)
	}
	return nil
}

// example returns the longest call of the name that weighs most on a device.
func (f *finder) example(b *Breakdown, category callstack.Category, weigh func(*callstack.Stat) int64) callstack.CallID {
	filter := f.o.Filter.On(b.Device.Tracks...)
	filter.Category = category
	stats, err := f.run.Stats(f.ctx, filter)
	f.err = cmp.Or(f.err, err)
	var id callstack.CallID
	most := int64(-1)
	for s := range stats {
		if weight := weigh(&s); weight > most {
			id, most = s.Slowest, weight
		}
	}
	return id
}

// atUnused says so if most of the window passes before the first operation on any
// device, or after the last.
func (f *finder) atUnused(all []Breakdown) {
	span, least := all[0].Span, f.length
	for _, b := range all {
		span.Start, span.End = min(span.Start, b.Span.Start), max(span.End, b.Span.End)
		f.busy, least = f.busy+b.Length()-b.Idle, min(least, b.Length()-b.Idle)
	}
	f.slack = f.length - least
	if span.Length() < f.length/3 && f.o.Filter.Tracks == nil && all[0].Unrecorded == 0 {
		f.say("gpu_unused", f.length-span.Length(), "critical", "All kernels and copies lie within %s, from %s; %s of the time passes before or after them.%s",
			duration(span.Length()), f.offset(span.Start), percent(f.length-span.Length(), f.length), f.doubt()).Window = span
	}
}

// doubt returns a sentence for a finding that a device had nothing to do, if that may be untrue.
func (f *finder) doubt() string {
	for _, d := range f.run.Diagnostics {
		if d.Effect == trace.ClocksInDoubt {
			return " But the clocks are in doubt, so that time may never have passed."
		} else if d.Effect == trace.EventsLost && d.Name != missingRanks {
			return " But events were lost, so there may have been work that the trace lacks."
		}
	}
	return ""
}

// atKernels names the compute kernel that takes most, if computing matters.
func (f *finder) atKernels(all []Breakdown) {
	var compute, span, total int64
	for _, b := range all {
		compute, span = compute+b.Compute, span+b.Length()
	}
	var hot callstack.Stat
	communicates := f.o.communicates()
	for _, s := range f.stats {
		if s.Category == callstack.Kernel && !communicates(s.Name, s.Is) {
			if total += s.Self; s.Self > hot.Self && s.Name != Rest {
				hot = s
			}
		}
	}
	if share(hot.Self, total) >= 0.2 && share(hot.Self, total)*share(compute, span) >= worthSaying {
		f.say("hot_kernel", hot.Self/int64(len(all)), "top --category kernel", "The kernel %s takes %s in %s, %s of the time in compute kernels.",
			brief(hot.Name), duration(hot.Self), counted(hot.Calls, "call", "calls"), percent(hot.Self, total)).Call = hot.Slowest
	}
}

func (f *finder) atIdle(b *Breakdown, others string) error {
	o := f.o
	o.Filter.Tracks = b.Device.Tracks
	reports, err := Idle(f.ctx, f.run, o)
	if err != nil {
		return err
	}
	idle := &reports[0]
	text := fmt.Sprintf("%s is idle for %s, %s of the %s from its first operation to its last%s.",
		b.Device.Name, duration(b.Idle), percent(b.Idle, b.Length()), duration(b.Length()), others)
	// Paths are taken together by their last names, since steps are often numbered.
	why, time := heaviest(idle.Causes, func(c *IdleCause) (string, int64) { return c.phrase(), c.Time })
	kind, ofKind := heaviest(idle.Causes, func(c *IdleCause) (IdleKind, int64) { return c.Kind, c.Time })
	if kind == IdleQueued {
		f.busy += ofKind
	}
	cause := idle.Causes[slices.IndexFunc(idle.Causes, func(c IdleCause) bool { return c.phrase() == why })]
	if cause.Track != nil && len(cause.Path) == 0 {
		why += f.meanwhile(cause.Track, idle)
	}
	switch around, inside := f.deepest(len(idle.Causes), idle.Time, func(i int) ([]string, int64) { return idle.Causes[i].Path, idle.Causes[i].Time }); {
	case why == "":
		text += " The trace has no host calls of its process to say why; " + remedy.Launches.For(f.run) + "."
	case inside > time:
		text += fmt.Sprintf(" For %s of that, the host was in %s.", percent(inside, b.Idle), brief(around))
		f.mentioned = append(f.mentioned, around)
	case share(time, b.Idle) >= 0.3:
		text += fmt.Sprintf(" For %s of that, %s.", percent(time, b.Idle), why)
		f.mentioned = append(f.mentioned, cause.leaf()...)
	case kind == IdleHost:
		text += fmt.Sprintf(" For %s of that, the host had not launched the next operation yet; no one call is to blame.", percent(ofKind, b.Idle))
	}
	gap := idle.Longest[0]
	if idle.Gaps > 1 && share(gap.Length(), b.Idle) >= 0.2 {
		text += fmt.Sprintf(" The longest gap lasts %s, from %s", duration(gap.Length()), f.offset(gap.Start))
		if len(gap.Cause.Path) > 0 && share(gap.Cause.Time, gap.Length()) > 0.5 {
			text += ", mostly in " + briefPath(gap.Cause.Path)
		}
		text += "."
	}
	if gap.Cause.Kind == IdleQueued && gap.Length() > longestLaunch && kind == IdleQueued {
		text += " Something that the trace does not show held the device up, such as another process or work that was cut from the trace."
	}
	found := f.say("gpu_idle", b.Idle, "idle", "%s", text+f.doubt())
	found.Window, found.Call = gap.Interval, gap.Next
	return f.atLaunches(b, idle, o)
}

// deepest returns the deepest call in some paths that has most of their total time, and how much.
// A step, or a call that lasts the whole run, explains nothing.
func (f *finder) deepest(paths int, total int64, path func(int) ([]string, int64)) (name string, time int64) {
	type standing struct {
		time  int64
		depth float64 // weighted by time
		path  int     // the last that it was seen in, from 1
	}
	var names frames
	var places []standing
	for i := range paths {
		list, time := path(i)
		for depth, name := range list {
			n := int(names.number(name, callstack.Other))
			if n == len(places) {
				places = append(places, standing{})
			}
			if p := &places[n]; p.path != i+1 {
				*p = standing{p.time + time, p.depth + float64(depth+1)*float64(time), i + 1}
			}
		}
	}
	var deepest float64
	for i := range f.stats {
		s := &f.stats[i]
		if n := int(names.number(s.Name, callstack.Other)); n < len(places) {
			if p := places[n]; 2*p.time > total && p.depth/float64(p.time) > deepest && !s.Is(callstack.IsStep) && share(s.Total/f.processes, f.length) < 0.9 {
				name, time, deepest = s.Name, p.time, p.depth/float64(p.time)
			}
		}
	}
	return name, time
}

// meanwhile names the thread that was busy in most of the longest gaps in which another was outside any call.
func (f *finder) meanwhile(track *callstack.Track, idle *IdleReport) string {
	l, all := newLookup(f.run), int64(0)
	busy, time := heaviest(idle.Longest, func(gap *Gap) (*callstack.Track, int64) {
		if gap.Cause.Track != track || len(gap.Cause.Path) > 0 {
			return nil, 0
		}
		all += gap.Length()
		return l.busyMeanwhile(track, gap.Interval), gap.Length()
	})
	if busy == nil || 2*time < all {
		return ""
	}
	return ", while " + lastName(busy) + " was busy"
}

// leaf returns the last name of the path, if it has one.
func (c *IdleCause) leaf() []string { return c.Path[max(len(c.Path)-1, 0):] }

// phrase says in a clause what was going on, with the last name of the path, if that is known.
func (c *IdleCause) phrase() string {
	switch {
	case c.Kind == IdleLaunch:
		return "the next operation had been launched and was on its way"
	case c.Kind == IdleQueued:
		return "the next operation was queued already but did not start"
	case c.Track == nil:
		return ""
	case len(c.Path) == 0:
		return "the host was outside any traced call"
	}
	return "the host was in " + briefPath(c.leaf())
}

// atLaunches says that a device is launch-bound if it gets many short kernels,
// has nearly none waiting, and loses its time in many small gaps.
func (f *finder) atLaunches(b *Breakdown, idle *IdleReport, o Options) error {
	small := idle.Time
	// Time in a blocking copy or a synchronisation is not that of launching.
	blocks, _ := heaviest(idle.Causes, func(c *IdleCause) (bool, int64) {
		return len(c.Path) > 0 && callstack.RolesOf(c.leaf()[0], callstack.API)&callstack.Blocks != 0, c.Time
	})
	if blocks || f.doubt() != "" {
		return nil
	}
	for _, gap := range idle.Longest {
		if gap.Length() >= 100*shortKernel {
			small -= gap.Length()
		}
	}
	if last := idle.Longest[len(idle.Longest)-1]; b.Kernels < 50 || share(small, b.Length()) < 0.25 || last.Length() >= 100*shortKernel {
		return nil
	}
	reports, err := Launches(f.ctx, f.run, o)
	if err != nil || reports[0].MeanDepth >= 2 || 2*reports[0].Short < b.Kernels {
		return err
	}
	r := &reports[0]
	found := f.say("launch_bound", small, "launches", "%s is launch-bound: %s of its %s last under 10 µs, and on average %.1f are queued. Fewer, larger kernels or a graph launch would help.",
		b.Device.Name, percent(r.Short, b.Kernels), counted(b.Kernels, "kernel", "kernels"), r.MeanDepth)
	// About fifty kernels, around one of the commonest.
	found.Call = f.example(b, callstack.Kernel, func(s *callstack.Stat) int64 { return s.Calls })
	c, err := f.run.Call(found.Call)
	reach := b.Length() / b.Kernels * 25
	found.Window = interval.Interval{Start: c.Start - reach, End: c.End + reach}.Clip(b.Span)
	return err
}
