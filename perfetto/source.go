package perfetto

import (
	"context"
	"fmt"

	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

const (
	formatName = "Perfetto"
	exactness  = 50
)

// Format recognises Perfetto traces by their content. Each is a source of its own.
func Format() trace.Format {
	return trace.Format{Name: formatName, Handlers: handlers, Find: func(_ context.Context, _ *trace.Env, files []*trace.File) []trace.Candidate {
		var inputs []trace.Candidate
		for _, f := range files {
			if looksLikeTrace(f.Head()) {
				inputs = append(inputs, trace.Candidate{Files: []*trace.File{f}, Source: newSource(f), Exactness: exactness})
			}
		}
		return inputs
	}}
}

// Open returns the source for a Perfetto trace, which may be compressed.
func Open(_ context.Context, path string) (trace.Source, error) {
	f, err := trace.NewFile(path)
	if err != nil {
		return trace.Source{}, err
	}
	if !looksLikeTrace(f.Head()) {
		return trace.Source{}, fmt.Errorf("%s: not a Perfetto trace", path)
	}
	return newSource(f), nil
}

func newSource(f *trace.File) trace.Source {
	return trace.Source{Name: f.Path, Format: formatName, Handlers: handlers, Events: slicelog.Events(f, decode)}
}

// converter makes events of entries. It has one of each type, and reuses it.
type converter struct {
	file    *tracks
	slice   Slice
	instant Instant
	counter Counter
	flow    Flow
}

func (c *converter) convert(e *slicelog.Entry) trace.Event {
	t := c.file.all[e.Track]
	from := origin{c.file, t, e}
	switch e.Kind {
	case slicelog.Slice:
		s := &c.slice // filled in place, which is much faster than from a literal
		s.Timing, s.Track, s.Name, s.Category, s.Args, s.Unfinished = e.Timing, &t.Track, e.Name, e.Category, e.Args, e.Unfinished
		s.file, s.track, s.entry = c.file, t, e
		return s
	case slicelog.Instant:
		c.instant = Instant{e.Timing, &t.Track, e.Name, e.Category, e.Args, from}
		return &c.instant
	case slicelog.Counter:
		c.counter = Counter{e.Timing, &t.Track, statesystem.Int64(e.Args[0].Value.Int64() * t.multiplier), from}
		if t.floats {
			c.counter.Value = statesystem.Float64(e.Args[0].Value.Float64() * float64(t.multiplier))
		}
		if e.Category == mark.Gap {
			c.counter.Value = statesystem.Null()
		}
		return &c.counter
	}
	c.flow = Flow{e.Timing, &t.Track, e.Edge, e.Outgoing, from}
	return &c.flow
}
