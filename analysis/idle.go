package analysis

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// An IdleKind says why a device had nothing to run. It goes by the launch of the
// operation that ended the gap.
type IdleKind string

// The kinds of idle time.
const (
	IdleHost     IdleKind = "host"     // the launch call had not returned yet, or not begun
	IdleLaunch   IdleKind = "launch"   // it had returned during the gap, and the operation was on its way
	IdleQueued   IdleKind = "queued"   // it had returned before the gap began, or long before it ended
	IdleUnlinked IdleKind = "unlinked" // the trace does not say what launched the operation
)

// An IdleReport explains the idle time of one device's [Breakdown].
type IdleReport struct {
	Device Group
	Time   int64
	Gaps   int64 // how many
	// Causes add up to Time, and come largest first.
	Causes []IdleCause
	// Longest has the 100 longest gaps, longest first.
	Longest []Gap
}

// An IdleCause is a part of a device's idle time.
type IdleCause struct {
	Kind IdleKind
	// Track and Path are the host's call stack in that time. For IdleHost that is
	// the launching thread's, and for IdleUnlinked that of the process's first
	// thread, if it has one. Path is empty outside any call.
	Track *callstack.Track
	Path  []string
	Time  int64
}

// A Gap is a stretch in which a device ran nothing.
type Gap struct {
	interval.Interval
	Next  callstack.CallID // the operation that ended it
	Cause IdleCause        // its largest part
}

const longestGaps = 100

// longestLaunch is the longest that an operation takes to reach a free device, in nanoseconds.
// One that starts later was held up there.
const longestLaunch = 1_000_000

// Idle charges the gaps between each device's kernels and copies to what the host
// was doing. The filter's tracks select devices; the host is always looked at.
func Idle(ctx context.Context, run *trace.Run, o Options) ([]IdleReport, error) {
	l, groups := o.lookup(ctx, run, nil), o.devices(run)
	threads, tracks := l.firstThreads(run.Tracks()), run.Tracks()
	charges := newSorter(ctx, &o, 3)
	defer charges.close()
	all := make([]*idleDevice, len(groups))
	bounds := o.bounds()
	wide, err := o.widened(run, groups...)
	if err != nil {
		return nil, err
	}
	err = l.operations(ctx, &o, groups, wide, func(op *operation) bool {
		d := all[op.device]
		if d == nil {
			d = &idleDevice{IdleReport: IdleReport{Device: groups[op.device]}, busyUntil: op.Start, times: idleTimes{}}
			all[op.device] = d
		}
		gap := idleGap{Gap: Gap{Interval: interval.Interval{Start: d.busyUntil, End: op.Start}, Next: op.id}}
		d.busyUntil, d.works = max(d.busyUntil, op.End), d.works || touches(op.Interval, bounds)
		if gap.Clip(bounds).Length() == 0 || paused(op.track, gap.Interval) {
			return true
		}
		gap.divide(op, threads)
		gap.Interval, gap.onHost = gap.Clip(bounds), gap.onHost.Clip(bounds)
		d.add(gap)
		return gap.onHost.Length() == 0 || charges.add(int64(gap.host.ID), int64(op.device), gap.Start, gap.onHost.Length(), flag(op.host != nil))
	})
	if err = cmp.Or(err, charges.err); err != nil {
		return nil, err
	}
	for r := range charges.all() {
		all[r[1]].times.charge(l, r[4] == 1, tracks[r[0]], interval.Interval{Start: r[2], End: r[2] + r[3]})
	}
	var reports []IdleReport
	for _, d := range all {
		if d != nil && (d.works || d.Time > 0) {
			reports = append(reports, d.report(l))
		}
	}
	if err := cmp.Or(charges.err, l.err); reports == nil || err != nil {
		return nil, cmp.Or(err, o.missing(run, "kernels or copies", remedy.Kernels))
	}
	return reports, nil
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// idleGap is a gap in two parts: the first on the host, and the rest.
type idleGap struct {
	Gap
	host   *callstack.Track
	onHost interval.Interval
	rest   IdleKind
}

func (g *idleGap) divide(op *operation, threads map[place]*callstack.Track) {
	switch {
	case op.queuedEarlier:
		g.rest = IdleQueued
	case op.host == nil:
		if g.host, g.rest = threads[processOf(op.track)], IdleUnlinked; g.host != nil {
			g.onHost = g.Interval
		}
	case op.launch.End <= g.Start:
		g.rest = IdleQueued
	default:
		g.host, g.onHost, g.rest = op.host, interval.Interval{Start: g.Start, End: min(g.End, op.launch.End)}, IdleLaunch
		if g.End-op.launch.End > longestLaunch {
			g.rest = IdleQueued
		}
	}
}

type idleKey struct {
	kind  IdleKind
	track *callstack.Track
	path  int32
}

type idleTimes map[idleKey]int64

func (times idleTimes) charge(l *lookup, linked bool, host *callstack.Track, stretch interval.Interval) {
	key := idleKey{kind: IdleUnlinked, track: host}
	if linked {
		key.kind = IdleHost
	}
	l.over(host, stretch, func(part interval.Interval, c *callstack.Call) {
		if key.path = 0; c != nil {
			key.path = l.pathOf(c)
		}
		times[key] += part.Length()
	})
}

// causes lists the times, largest first.
func (times idleTimes) causes(paths *trie) []IdleCause {
	var causes []IdleCause
	for key, time := range times {
		if time > 0 {
			causes = append(causes, IdleCause{key.kind, key.track, paths.names(key.path), time})
		}
	}
	slices.SortFunc(causes, func(a, b IdleCause) int {
		if c := cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Path, b.Path)); c != 0 || a.Track == nil || b.Track == nil {
			return c
		}
		return a.Track.ID - b.Track.ID
	})
	return causes
}

type idleDevice struct {
	IdleReport
	busyUntil int64
	works     bool // in the window
	times     idleTimes
	longest   []idleGap
}

func (d *idleDevice) add(gap idleGap) {
	d.Time, d.Gaps = d.Time+gap.Length(), d.Gaps+1
	d.times[idleKey{kind: gap.rest}] += gap.Length() - gap.onHost.Length()
	i := sort.Search(len(d.longest), func(i int) bool { return d.longest[i].Length() < gap.Length() })
	if i < longestGaps {
		d.longest = slices.Insert(d.longest[:min(len(d.longest), longestGaps-1)], i, gap)
	}
}

func (d *idleDevice) report(l *lookup) IdleReport {
	d.Causes = d.times.causes(l.paths)
	for _, gap := range d.longest {
		times := idleTimes{{kind: gap.rest}: gap.Length() - gap.onHost.Length()}
		if gap.onHost.Length() > 0 {
			times.charge(l, gap.rest != IdleUnlinked, gap.host, gap.onHost)
		}
		gap.Cause = times.causes(l.paths)[0]
		d.Longest = append(d.Longest, gap.Gap)
	}
	return d.IdleReport
}
