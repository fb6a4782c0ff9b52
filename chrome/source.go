package chrome

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/internal/traceevent"
	"github.com/stateline-go/stateline/trace"
)

const (
	formatName = "Chrome JSON"
	exactness  = 30
)

// Format recognises Trace Event files by their content. Each is a source of its own.
func Format() trace.Format {
	return trace.Format{Name: formatName, Handlers: handlers, Find: func(ctx context.Context, _ *trace.Env, files []*trace.File) []trace.Candidate {
		var inputs []trace.Candidate
		for _, f := range files {
			if err := probe(ctx, f); !errors.Is(err, traceevent.ErrNotTrace) {
				inputs = append(inputs, trace.Candidate{
					Files: []*trace.File{f}, Source: newSource(f), Exactness: exactness, Err: err,
				})
			}
		}
		return inputs
	}}
}

// Open returns the source for a Trace Event file, which may be compressed.
func Open(ctx context.Context, path string) (trace.Source, error) {
	f, err := trace.NewFile(path)
	if err == nil {
		err = probe(ctx, f)
	}
	if err != nil {
		return trace.Source{}, err
	}
	return newSource(f), nil
}

// probe reads up to the first event, which other members may put far into the file.
func probe(ctx context.Context, f *trace.File) error {
	if text := bytes.TrimLeft(f.Head(), " \t\r\n\x00\xef\xbb\xbf\xfe\xff"); len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return fmt.Errorf("%s: %w: it is not JSON", f.Path, traceevent.ErrNotTrace)
	}
	src, err := f.Open(ctx, nil)
	if err != nil {
		return err
	}
	defer src.Close()
	reader := traceevent.NewReader(src, f.Path, nil)
	switch _, err = reader.Next(); {
	case reader.Recognized():
		return nil // reading it will meet any error again
	case errors.Is(err, traceevent.ErrLimit), errors.Is(err, traceevent.ErrNotTrace), bytes.Contains(f.Head(), []byte(`"ph"`)):
		return err
	}
	return fmt.Errorf("%w: %w", traceevent.ErrNotTrace, err)
}

func newSource(f *trace.File) trace.Source {
	return trace.Source{Name: f.Path, Format: formatName, Handlers: handlers, Events: slicelog.Events(f, decode)}.InParallel(trace.Parallel{})
}

// shift gives each pid a clock, and that clock's offset. A GPU has a pid of its own.
func (f *file) shift(env *trace.Env, log *slicelog.Log) {
	clockOf := func(rank int, pid string) callstack.TrackInfo {
		info := callstack.TrackInfo{Rank: rank, HasRank: rank >= 0, Clock: env.Clock("pid " + pid)}
		if f.origin.Process != "" { // whose other periods are other sources
			info.Clock = fmt.Sprintf("%s, rank %d/pid %s", f.origin.Process, rank, pid)
		}
		return info
	}
	var info callstack.TrackInfo
	for i, l := range f.lanes {
		if i == 0 || l.rank != info.Rank || l.PID != f.lanes[i-1].PID {
			info = clockOf(l.rank, l.PID)
		}
		l.clock = info.Clock
		log.Shift(l.index, env.Offset(info))
	}
	if o := &f.origin; o.Process != "" {
		by := env.Offset(clockOf(f.whole.rank, path.Base(o.Process)))
		o.Period.Start, o.Period.End = o.Period.Start+by, o.Period.End+by
	}
}

// converter makes events of entries. It has one of each type, and reuses it.
type converter struct {
	file    *file
	slice   Slice
	instant Instant
	counter Counter
	flow    Flow
}

func (c *converter) convert(e *slicelog.Entry) trace.Event {
	l, from := c.file.lanes[e.Track], origin{c.file, e}
	switch e.Kind {
	case slicelog.Slice:
		s := &c.slice // filled in place, which is much faster than from a literal
		s.Timing, s.Thread, s.Name, s.Category, s.Args = e.Timing, &l.Thread, e.Name, e.Category, e.Args
		s.Async, s.Unfinished, s.file, s.entry = l.scope == asyncScope, e.Unfinished, c.file, e
		return s
	case slicelog.Instant:
		c.instant = Instant{e.Timing, &l.Thread, e.Name, e.Category, e.Args, from}
		return &c.instant
	case slicelog.Counter:
		c.counter = Counter{e.Timing, &l.Thread, e.Name, e.Category, e.Args[0].Name, e.Args[0].Value.Float64(), from}
		return &c.counter
	}
	c.flow = Flow{e.Timing, &l.Thread, e.Name, e.Category, e.Edge, e.Outgoing, from}
	return &c.flow
}
