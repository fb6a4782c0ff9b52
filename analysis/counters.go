package analysis

import (
	"cmp"
	"context"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A CounterStat describes a counter during a window.
type CounterStat struct {
	callstack.Counter
	Min, Max statesystem.Value
	// Mean is weighted by time, over the time in which it had a value.
	Mean float64
	// MaxAt is the first time in the window at which it was Max.
	MaxAt int64
}

// Counters describes each counter of the selected tracks that has a value in the window. If
// the filter names no tracks, those that lie on none come too.
func Counters(ctx context.Context, run *trace.Run, o Options) ([]CounterStat, error) {
	counters, err := run.Counters()
	o.resolve(run)
	window := interval.Interval{Start: run.Start(), End: run.End() + 1}.Clip(o.bounds())
	wanted := extract.Wanted(o.Filter)
	var all []CounterStat
	for i := 0; i < len(counters) && err == nil && window.Length() > 0; i++ {
		s := CounterStat{Counter: counters[i]}
		if wanted(s.Track) {
			if err = cmp.Or(s.measure(run, window), ctx.Err()); !s.Max.IsNull() {
				all = append(all, s)
			}
		}
	}
	return all, cmp.Or(o.unresolved, err)
}

func (s *CounterStat) measure(run *trace.Run, window interval.Interval) error {
	stats, err := run.State.Stats(window.Start, window.End, s.Quark)
	if s.Min, s.Max = stats.Min, stats.Max; err != nil || s.Max.IsNull() {
		return err
	}
	// The tick after the run's end counts for the mean only if there is no other value.
	if end := min(window.End, run.End()); stats.Busy > 1 && end > window.Start {
		if stats, err = run.State.Stats(window.Start, end, s.Quark); err != nil {
			return err
		}
	}
	s.Mean = stats.Mean * (float64(stats.Duration) / float64(stats.Busy))
	return run.State.Rows().Summarize(window.Start, window.End, s.Quark, func(part *statesystem.Summary) statesystem.Step {
		if _, greatest := part.Bounds(); part.Rows() > 1 && (greatest.IsNull() || greatest.Float64() >= s.Max.Float64()) && part.Count() > 0 {
			return statesystem.Descend
		} else if part.Rows() > 1 || part.Value() != s.Max || part.End() <= window.Start {
			return statesystem.Skip
		}
		s.MaxAt = max(part.Start(), window.Start)
		return statesystem.Stop
	})
}
