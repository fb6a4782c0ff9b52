// Package rocctf reads ROCm activity that arrives as CTF: the output of
// "rocprofv2 --plugin ctf", and LTTng's tracepoints of HIP and HSA. Beside each
// record's [ctf.Event], its sources yield the events of package rocm, and so give the
// same calls and edges as the other ROCm formats.
package rocctf

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/stateline-go/stateline/ctf"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// Extension returns what [ctf.Format] and [ctf.Trace.Source] need to read ROCm's events.
func Extension() ctf.Extension { return ctf.Extension{Takes: takes, Extend: extend} }

// Each matches the events at the two ends of a call, and gives its name, its library and which end it is.
var (
	pluginCall = lazy.Regexp(`^(_*(hip|hsa)\w*?)(Begin|End|_begin|_end)$`)
	lttngCall  = lazy.Regexp(`^(?:lttng_ust_)?(hip|hsa):(\w+)_(entry|exit)$`)
)

func isPlugin(env map[string]string) bool { return env["rocprofiler_version"] != "" }

func takes(env map[string]string, event string) bool {
	return isPlugin(env) || lttngCall().MatchString(event)
}

// extend reads the trace twice: once to pair beginnings with ends and sort the calls
// that they make, and again to merge the records themselves with those.
func extend(t *ctf.Trace, records trace.Source) trace.Source {
	source := records
	source.Handlers = func() []trace.Handler { return slices.Concat(records.Handlers(), rocm.Handlers()) }
	source.Events = func(ctx context.Context, env *trace.Env) iter.Seq2[trace.Event, error] {
		first := int64(math.MinInt64)
		calls := row.NewSource(records.Name, records.Format, func(ctx context.Context, w *row.Writer) (err error) {
			first, err = pair(ctx, t, w)
			return err
		})
		// The records before the first real one are moved up to it. Those are the plugin's list of
		// agents, whose clock value of 0 would have the run begin when the machine started.
		moved := records
		moved.Events = producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
			for event, err := range records.Events(ctx, env) {
				if e, ok := event.(*ctf.Event); ok && e.Start < first {
					later := *e
					later.Start, later.End, event = first, first, &later
				}
				if err != nil || !yield(event, nil) {
					return err
				}
			}
			return nil
		})
		return trace.Merge(ctx, env, calls, moved) // which starts them in this order
	}
	return source
}
