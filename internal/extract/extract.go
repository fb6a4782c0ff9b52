// Package extract holds what exports, analyses and questions share: the part of a run that a resolved filter selects.
package extract

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// Tracks returns the tracks that f selects.
func Tracks(run *trace.Run, f callstack.Filter) []*callstack.Track {
	if f.Tracks == nil {
		return run.Tracks()
	}
	return slices.Clone(f.Tracks)
}

// Wanted returns a test for whether f selects a track, which may be nil.
func Wanted(f callstack.Filter) func(*callstack.Track) bool {
	set := make(map[*callstack.Track]bool, len(f.Tracks))
	for _, t := range f.Tracks {
		set[t] = true
	}
	return func(t *callstack.Track) bool { return f.Tracks == nil || set[t] }
}

// Samples gives use each interval, null or not, in f's window, of the counters on the tracks
// that f selects. If it names no tracks, those that lie on none come too.
func Samples(ctx context.Context, run *trace.Run, f callstack.Filter, use func(*callstack.Counter, *statesystem.Interval) error) error {
	counters, err := run.Counters()
	wanted := Wanted(f)
	counters = slices.DeleteFunc(counters, func(c callstack.Counter) bool { return !wanted(c.Track) })
	from, to := f.Window()
	for i := 0; i < len(counters) && err == nil; i++ {
		err = Each(ctx, run.State.Range(from, to, counters[i].Quark), func(v *statesystem.Interval) error { return use(&counters[i], v) })
	}
	return err
}

// Short returns a path without the Processes at its start.
func Short(path []string) []string {
	if len(path) > 1 && path[0] == "Processes" {
		return path[1:]
	}
	return path
}

// CounterPath returns a counter's short path, without the Counters in it.
func CounterPath(c callstack.Counter) []string {
	path := Short(c.Path)
	if n := len(path); c.Declared && n > 1 {
		return append(slices.Clip(path[:n-2]), path[n-1])
	}
	return path
}

// checkEvery is how many items pass between looks at the context.
const checkEvery = 1 << 12

// Each passes items to use until either fails or ctx ends. The pointer is valid
// during the call.
func Each[T any](ctx context.Context, items iter.Seq2[T, error], use func(*T) error) error {
	var n int
	var held T
	for item, err := range items {
		if n++; err == nil && n%checkEvery == 0 {
			err = ctx.Err()
		}
		if held = item; err == nil {
			err = use(&held)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Calls is Each for the calls that f selects, lane by lane. It tells progress,
// unless that is nil.
func Calls(ctx context.Context, run *trace.Run, f callstack.Filter, progress func(string, int64, int64), use func(*callstack.Call) error) error {
	step := Progress(run, f, progress)
	return Each(ctx, run.WithContext(ctx).CallsByLane(f), func(c *callstack.Call) error {
		step(1)
		return use(c)
	})
}

// Progress returns a function to tell of calls that were exported. It tells report, unless that is nil.
func Progress(run *trace.Run, f callstack.Filter, report func(string, int64, int64)) (step func(calls int)) {
	var done, total int64
	if from, to := f.Window(); from <= run.Start() && to >= run.End() && !f.Narrow() {
		for _, t := range Tracks(run, f) {
			total += t.Calls
		}
	}
	return func(calls int) {
		if done += int64(calls); done%checkEvery == 0 && report != nil {
			report("exporting", done, total)
		}
	}
}

// Valid returns s as UTF-8, which Parquet and protobuf demand of text.
func Valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// Args returns a call's arguments. Of several with one name, the last counts.
func Args(run *trace.Run, c *callstack.Call) ([]callstack.Arg, error) {
	const few = 32 // up to which comparing all pairs beats a map
	args, err := run.Args(*c)
	if len(args) <= few && !repeats(args) {
		return args, err
	}
	var unique []callstack.Arg
	positions := map[string]int{}
	for _, arg := range args {
		if i, seen := positions[arg.Name]; seen {
			unique[i] = arg
		} else {
			positions[arg.Name], unique = len(unique), append(unique, arg)
		}
	}
	return unique, err
}

func repeats(args []callstack.Arg) bool {
	for i := range args {
		if slices.ContainsFunc(args[:i], func(a callstack.Arg) bool { return a.Name == args[i].Name }) {
			return true
		}
	}
	return false
}
