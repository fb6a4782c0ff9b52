package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A Breakdown divides a device's time. Compute, Communication, Copy and Idle add
// up to its Length exactly.
type Breakdown struct {
	Device Group
	// Span reaches from the first start of a kernel or copy to the last end, within the window. Unrecorded is
	// the part of it between two periods in which the device was profiled.
	Span          interval.Interval
	Unrecorded    int64
	Compute       int64 // a compute kernel ran
	Communication int64 // a communication kernel ran, and no compute kernel
	Copy          int64 // a copy or fill ran, and no kernel
	Idle          int64 // nothing ran
	// HiddenCommunication and HiddenCopy are the times for which communication
	// kernels, and copies, ran beside a compute kernel.
	HiddenCommunication, HiddenCopy int64
	Kernels, Copies                 int64 // how many
}

// Length returns the recorded part of the span.
func (b *Breakdown) Length() int64 { return b.Span.Length() - b.Unrecorded }

// GPU returns the breakdown of each device that did work.
func GPU(ctx context.Context, run *trace.Run, o Options) ([]Breakdown, error) {
	var all []Breakdown
	l, bounds, communicates := &lookup{}, o.bounds(), o.communicates()
	for _, device := range o.devices(run) {
		b := Breakdown{Device: device}
		var meter busyMeter
		wide, err := o.widened(run, device)
		l.fail(err)
		var whole *interval.Interval
		for c := range checked(ctx, l, run.Calls(callstack.Filter{From: wide.Start, To: wide.End, Tracks: device.Tracks})) {
			if !isOperation(c) {
				continue
			}
			if whole == nil {
				whole = &interval.Interval{Start: c.Start, End: c.End}
			}
			if gap := (interval.Interval{Start: whole.End, End: c.Start}); paused(c.Track, gap) {
				b.Unrecorded += gap.Clip(bounds).Length()
			}
			whole.End = max(whole.End, c.End)
			if b.Span = whole.Clip(bounds); !touches(extent(c), bounds) {
				continue
			}
			meter.add(extent(c).Clip(bounds), c.Category, c.Category == callstack.Kernel && communicates(c.Name, c.Is))
			b.Kernels, b.Copies = b.Kernels+flag(c.Category == callstack.Kernel), b.Copies+flag(c.Category == callstack.Copy)
		}
		if meter.fill(&b); b.Kernels+b.Copies+b.Idle > 0 {
			all = append(all, b)
		}
	}
	if all == nil || l.err != nil {
		return nil, cmp.Or(l.err, o.missing(run, "kernels or copies", remedy.Kernels))
	}
	return all, nil
}

// widened returns the window with the last operation of each device before it and the first after it,
// so that a gap which the window cuts is seen.
func (o *Options) widened(run *trace.Run, devices ...Group) (wide interval.Interval, failure error) {
	bounds := o.bounds()
	wide = bounds
	for _, device := range devices {
		first := func(from, to int64) (start int64, ok bool) {
			for c, err := range run.Calls(callstack.Filter{From: from, To: to, Tracks: device.Tracks}) {
				if failure = cmp.Or(failure, err); err != nil || isOperation(&c) {
					return c.Start, err == nil
				}
			}
			return 0, false
		}
		if bounds.End <= run.Start() || bounds.Start >= run.End() {
			break
		}
		for from, back := bounds.Start, int64(1e6); from > run.Start(); back = min(back, math.MaxInt64/4) * 4 {
			from -= min(back, from-run.Start())
			if _, ok := first(from, bounds.Start); ok {
				wide.Start = min(wide.Start, from)
				break
			}
		}
		if bounds.End < run.End() {
			if start, ok := first(bounds.End, math.MaxInt64); ok {
				wide.End = max(wide.End, start+1)
			}
		}
	}
	return wide, failure
}

// touches reports whether a call, which may have no length, counts in a window.
func touches(call, window interval.Interval) bool {
	return call.Start < window.End && (call.End > window.Start || call.Start >= window.Start)
}

// A busyMeter measures a device's operations, which it is given in order of their starts.
type busyMeter struct {
	compute, communication, copies, kernels, computeOrCopy, busy interval.Meter
}

func (m *busyMeter) add(part interval.Interval, category callstack.Category, communicates bool) {
	switch m.busy.Add(part); {
	case category == callstack.Copy:
		m.copies.Add(part)
		m.computeOrCopy.Add(part)
	case communicates:
		m.kernels.Add(part)
		m.communication.Add(part)
	default:
		m.kernels.Add(part)
		m.compute.Add(part)
		m.computeOrCopy.Add(part)
	}
}

// fill divides a breakdown's length.
func (m *busyMeter) fill(b *Breakdown) {
	b.Compute, b.Communication = m.compute.Covered(), m.kernels.Covered()-m.compute.Covered()
	b.Copy, b.Idle = m.busy.Covered()-m.kernels.Covered(), b.Length()-m.busy.Covered()
	b.HiddenCommunication = m.communication.Covered() - b.Communication
	b.HiddenCopy = m.copies.Covered() - (m.computeOrCopy.Covered() - b.Compute)
}

// isOperation reports whether c is work on a device.
func isOperation(c *callstack.Call) bool {
	return c.Category == callstack.Kernel || c.Category == callstack.Copy
}

func hasOperations(t *callstack.Track) bool { return t.Has(callstack.Kernel | callstack.Copy) }

// devices groups the selected tracks that have kernels or copies by their devices.
// A track that names none is on the only device that its process uses, and failing
// that the process stands for a device. One that does not even name a process, as a
// handler's own may not, is left out if there are real devices.
func (o *Options) devices(run *trace.Run) []Group {
	only := map[place]*callstack.Track{} // of each process's device; nil if there are several
	for _, t := range run.Tracks() {
		if t.Device == "" || !hasOperations(t) || t.Derived {
			continue
		}
		if other, ok := only[processOf(t)]; !ok {
			only[processOf(t)] = t
		} else if other != nil && deviceOf(other) != deviceOf(t) {
			only[processOf(t)] = nil
		}
	}
	tracks := slices.DeleteFunc(o.tracks(run), func(t *callstack.Track) bool { return !hasOperations(t) })
	if slices.ContainsFunc(tracks, func(t *callstack.Track) bool { return t.Device != "" }) {
		tracks = slices.DeleteFunc(tracks, func(t *callstack.Track) bool {
			return t.Device == "" && t.Process == "" && t.Kind == callstack.KindOther
		})
	}
	ids := map[place]string{} // by name: the identity, or "several"
	for _, t := range tracks {
		if name, id := (place{t.Host, t.Device}), deviceOf(t).name; ids[name] == "" {
			ids[name] = id
		} else if ids[name] != id {
			ids[name] = "several"
		}
	}
	return groupBy(tracks, func(t *callstack.Track) (place, string) {
		if t.Device == "" {
			if only[processOf(t)] == nil {
				return processOf(t), processName(t)
			}
			t = only[processOf(t)]
		}
		if t.DeviceID != "" && ids[place{t.Host, t.Device}] == "several" {
			return deviceOf(t), t.Device + " at " + t.DeviceID
		}
		return deviceOf(t), t.Device
	})
}

func deviceOf(t *callstack.Track) place { return place{t.Host, cmp.Or(t.DeviceID, t.Device)} }

// A Transfer sums up a device's copies in one direction.
type Transfer struct {
	Device    Group
	Direction string // as recorded, such as HOST_TO_DEVICE, or else the copies' name
	Copies    int64
	Time      int64 // their durations, added up
	// Sized is how many have a recorded size. Bytes and SizedTime are theirs.
	Sized, Bytes, SizedTime int64
}

// Bandwidth returns the bytes a second of the copies whose size is known, and
// false if there are none or they took no time.
func (t *Transfer) Bandwidth() (float64, bool) {
	return share(t.Bytes, t.SizedTime) * 1e9, t.SizedTime > 0
}

// Copies sums up the copies and fills by device and direction. One that reaches
// outside the window counts whole, since its bytes cannot be divided.
func Copies(ctx context.Context, run *trace.Run, o Options) ([]Transfer, error) {
	var all []Transfer
	l := &lookup{}
	for _, device := range o.devices(run) {
		f, first, index := o.Filter.On(device.Tracks...), len(all), map[string]int{}
		f.Category = callstack.Copy
		for c := range checked(ctx, l, run.CallsByLane(f)) {
			args, err := run.Args(*c)
			l.fail(err)
			direction, bytes := c.Name, int64(-1)
			for _, arg := range args {
				if arg.Name == "direction" && !arg.Value.IsNull() {
					direction = arg.Value.String()
				} else if n, ok := integer(arg.Value); ok && arg.Name == "bytes" {
					bytes = n
				}
			}
			i, ok := index[direction]
			if !ok {
				i, index[direction] = len(all), len(all)
				all = append(all, Transfer{Device: device, Direction: direction})
			}
			t := &all[i]
			t.Copies, t.Time = t.Copies+1, t.Time+c.Duration()
			if bytes >= 0 {
				t.Sized, t.Bytes, t.SizedTime = t.Sized+1, t.Bytes+bytes, t.SizedTime+c.Duration()
			}
		}
		slices.SortFunc(all[first:], func(a, b Transfer) int {
			return cmp.Or(cmp.Compare(b.Time, a.Time), strings.Compare(a.Direction, b.Direction))
		})
	}
	if all == nil || l.err != nil {
		return nil, cmp.Or(l.err, o.missing(run, "copies", remedy.Kernels))
	}
	return all, nil
}

func integer(v statesystem.Value) (int64, bool) {
	if k := v.Kind(); k == statesystem.KindInt32 || k == statesystem.KindInt64 {
		return v.Int64(), true
	}
	return 0, false
}
