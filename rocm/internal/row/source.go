package row

import (
	"context"
	"fmt"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/trace"
)

// Reader gives w all the rows of an input, in any order.
type Reader func(ctx context.Context, w *Writer) error

// NewSource returns the source that yields read's rows as events.
func NewSource(name, format string, read Reader) trace.Source {
	events := producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		w := newWriter(env)
		defer w.sorter.Close()
		w.Place = Path(name)
		if w.Fail(read(ctx, w)); w.err != nil {
			return w.err
		}
		if err := w.sorter.Shift(ctx, w.offsets()); err != nil {
			return err
		}
		env.Announce(w.origin())
		w.names.Seal()
		w.kernels.Seal()
		w.Place = nil // which frees the reader's buffers while other sources are read
		if err := w.events(ctx, yield); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	return trace.Source{Name: name, Format: format, Events: events, Handlers: rocm.Handlers}.InParallel(trace.Parallel{})
}

// offsets returns what gives each row the offset of its process's clock, or its agent's.
func (w *Writer) offsets() func(trace.Record) int64 {
	type clock struct {
		process *rocm.Process
		agent   *rocm.Agent
	}
	d, events, known := w.newDecoder(), new(batch), map[clock]int64{}
	return func(r trace.Record) int64 {
		var c clock
		events.reset()
		switch e := d.decode(events, r.Timing, r.Payload).(type) {
		case *rocm.Kernel, *rocm.Barrier, *rocm.Counter:
			c.agent = d.row.agent(Agent)
		case *rocm.Copy:
			c.agent = e.Agent
		}
		c.process = d.row.Scope.process(&d.row)
		if _, ok := known[c]; !ok {
			info := callstack.TrackInfo{Clock: c.process.Clock}
			if known[c] = w.Env.Offset(info); c.agent != nil { // the process has a track, even if it has no events
				info.Clock += "/" + c.agent.Label
				known[c] = w.Env.Offset(info)
			}
		}
		return known[c]
	}
}

// Path is a place that is a whole file.
type Path string

func (p Path) String() string { return string(p) }
