package analysis

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// Options say what an analysis looks at. The zero value is the whole run.
type Options struct {
	// Filter selects a window and tracks. The rest of it counts for trees,
	// profiles and differences; the analyses of devices, waits and the critical
	// path ignore it, since they need every call to be right.
	Filter callstack.Filter
	// GroupBy says which tracks are taken together, by the analyses that group.
	GroupBy Grouping
	// MinShare leaves out of trees and of [DiffPaths] the paths that take less than
	// this fraction of all time.
	MinShare float64
	// Communication matches the names of kernels that communicate. If it is nil,
	// they are those with the role [callstack.Communicates].
	Communication *regexp.Regexp
	// Step, if set, matches the names of the calls that are [Steps].
	Step *regexp.Regexp
	// Memory is about how many bytes an analysis may work in. The default is
	// [trace.DefaultMemory].
	Memory int64
	// TempDir holds what does not fit. Empty means the system's folder.
	TempDir string

	unresolved error // why the filter selects nothing
}

// resolve puts tracks in the place of the filter's patterns. If that fails it selects
// nothing, and the cause is what the analysis then reports as missing.
func (o *Options) resolve(run *trace.Run) {
	f, err := run.Resolve(o.Filter)
	if o.Filter = f; err != nil {
		o.Filter, o.unresolved = callstack.Filter{Tracks: []*callstack.Track{}}, err
	}
}

func (o *Options) memory() int64 { return cmp.Or(max(o.Memory, 0), trace.DefaultMemory) }

// bounds returns the filter's window, which may be endless.
func (o *Options) bounds() interval.Interval {
	from, to := o.Filter.Window()
	return interval.Interval{Start: from, End: to}
}

// window returns the part of the run that the filter selects. Derived tracks, such as a
// profiler's own span, make it no longer unless they are asked for.
func (o *Options) window(run *trace.Run) interval.Interval {
	whole, tracks, counts := interval.Interval{Start: run.Start(), End: run.End()}, run.Tracks(), o.Filter.Counts()
	if counted := slices.DeleteFunc(run.Tracks(), func(t *callstack.Track) bool { return !counts(t) }); len(counted) < len(tracks) {
		if calls := extentOf(run, counted); calls.Length() > 0 {
			whole = calls
		}
	}
	return whole.Clip(o.bounds())
}

// extentOf returns the stretch from the first call on some tracks to the end of the last.
func extentOf(run *trace.Run, tracks []*callstack.Track) interval.Interval {
	all := interval.Interval{Start: math.MaxInt64, End: math.MinInt64}
	for _, t := range tracks {
		start, end, _ := run.Extent(t) // an analysis meets the error when it reads the calls
		all.Start, all.End = min(all.Start, start), max(all.End, end)
	}
	return all
}

// selected reports, by track id, which tracks the filter selects. Derived ones count only if it asks for them.
func (o *Options) selected(run *trace.Run) []bool {
	chosen := make([]bool, len(run.Tracks()))
	for _, t := range o.tracks(run) {
		chosen[t.ID] = true
	}
	return chosen
}

// tracks returns the selected tracks, in order and once each.
func (o *Options) tracks(run *trace.Run) []*callstack.Track {
	o.resolve(run)
	tracks, counts := extract.Tracks(run, o.Filter), o.Filter.Counts()
	// The list is never nil, which would select all.
	return slices.DeleteFunc(append([]*callstack.Track{}, tracks...), func(t *callstack.Track) bool { return !counts(t) })
}

// communicates returns a test for whether a kernel with a name and roles does.
func (o *Options) communicates() func(name string, is func(callstack.Role) bool) bool {
	matches := recent.Matcher(o.Communication)
	return func(name string, is func(callstack.Role) bool) bool {
		if o.Communication != nil {
			return matches(name)
		}
		return is(callstack.Communicates)
	}
}

// A MissingError says that a run, or the selected part of it, lacks what an
// analysis needs.
type MissingError struct {
	What string // such as "kernels or copies"
	// Selection is set if only a window or some tracks were looked at.
	Selection bool
	Remedy    string // how to record it
}

func (e *MissingError) Error() string {
	if e.Selection {
		return strings.TrimSuffix("the selected part of the trace has no "+e.What+": select more of it, or "+e.Remedy, ", or ")
	}
	return strings.TrimSuffix("the trace has no "+e.What+": "+e.Remedy, ": ")
}

func (o *Options) missing(run *trace.Run, what string, how remedy.Remedy) error {
	if o.unresolved != nil {
		return o.unresolved
	}
	whole := o.bounds() == interval.Interval{Start: math.MinInt64, End: math.MaxInt64}
	return &MissingError{What: what, Remedy: how.For(run), Selection: !whole || o.Filter.Tracks != nil || o.Filter.Narrow()}
}

// checkEvery is how many items a loop handles between looks at its context.
const checkEvery = 1 << 12

func extent(c *callstack.Call) interval.Interval {
	return interval.Interval{Start: c.Start, End: c.End}
}

// share returns part/whole, or 0 of nothing.
func share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
