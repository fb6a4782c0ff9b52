package analysis

import (
	"context"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A Peak is the most memory that a device or a process had in use.
type Peak struct {
	Counter callstack.Counter
	Bytes   int64
	Time    int64 // when it was first reached
	// Thread and Path are the call stack at that moment, of the process's thread whose
	// innermost call began last. Thread is nil if none was in a call.
	Thread *callstack.Track
	Path   []string
}

// MemoryPeaks returns the peak in the window of each counter of memory on a selected track.
func MemoryPeaks(ctx context.Context, run *trace.Run, o Options) ([]Peak, error) {
	var peaks []Peak
	l, selected, bounds, threads := newLookup(run), o.selected(run), o.bounds(), threadsOf(run.Tracks())
	counters, err := run.Counters()
	l.fail(err)
	for _, counter := range counters {
		names := []string{callstack.DeviceMemoryAllocated, callstack.DeviceMemoryReserved, callstack.HostMemoryAllocated}
		if counter.Track == nil || !selected[counter.Track.ID] || !slices.Contains(names, counter.Path[len(counter.Path)-1]) {
			continue
		}
		p, c := Peak{Counter: counter}, run.State.Rows().Cursor(counter.Quark)
		for ok := c.SeekTime(bounds.Start); ok && c.Start() < bounds.End; ok = c.Next() {
			if bytes, ok := integer(c.Value()); ok && bytes > p.Bytes {
				p.Bytes, p.Time = bytes, max(c.Start(), bounds.Start)
			}
		}
		l.fail(c.Err())
		if l.fail(ctx.Err()); p.Bytes == 0 {
			continue
		}
		var innermost callstack.Call
		for _, t := range threads {
			if processOf(t) == processOf(counter.Track) {
				l.over(t, interval.Interval{Start: p.Time, End: p.Time + 1}, func(_ interval.Interval, c *callstack.Call) {
					if c != nil && (innermost.ID == 0 || c.Start > innermost.Start) {
						innermost = *c
					}
				})
			}
		}
		p.Thread, p.Path = innermost.Track, l.paths.names(l.path(innermost.ID))
		peaks = append(peaks, p)
	}
	if l.err == nil && peaks == nil {
		return nil, o.missing(run, "allocations with sizes", remedy.Memory)
	}
	return peaks, l.err
}
