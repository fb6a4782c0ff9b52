package recording

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/trace"
)

// Family gives a meaning to a range of kinds.
type Family struct {
	Name        string
	Version     int // of its handler
	First, Last Kind
	// NewDecoder returns a function that makes the event of a record, or nil
	// for a kind that it does not know.
	NewDecoder func() func(*Record) trace.Event
	NewHandler func() Handler
}

// Handler builds a history from a family's events, and passes over any other.
type Handler interface {
	Handle(*trace.Builder, trace.Event) error
	End(*trace.Builder) error
}

// Handlers returns a fresh handler for each family.
func Handlers(families ...Family) (handlers []trace.Handler) {
	for _, f := range families {
		h := f.NewHandler()
		handler := trace.On(h.Handle).Named(f.Name, f.Version)
		handler.End = h.End
		handlers = append(handlers, handler)
	}
	return handlers
}

// source is the files of one run, and the families to read from them.
type source struct {
	paths    []string
	families []Family
}

func newSource(paths []string, families ...Family) trace.Source {
	name := paths[0]
	if len(paths) > 1 {
		name = filepath.Dir(name)
	}
	s := source{paths, families}
	return trace.Source{
		Name: name, Format: formatName, Events: producer.Events(s.events),
		Handlers: func() []trace.Handler { return Handlers(families...) },
	}.InParallel(trace.Parallel{First: s.first, Build: s.build})
}

func (s source) events(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
	return s.read(ctx, env, func(_ *Record, event trace.Event) bool { return yield(event, nil) })
}

func (s source) first(ctx context.Context, env *trace.Env) (time int64, some bool, err error) {
	glance := *env
	glance.Workers, glance.OnProgress, glance.Diagnostics = 1, nil, nil // the whole reading counts what is skipped
	err = s.read(ctx, &glance, func(record *Record, _ trace.Event) bool {
		time, some = record.Start, true
		return false
	})
	return time, some, err
}

// build gives each event straight to its own family's handler. Events are so small that this
// takes a fifth less time than passing them through the build's list of handlers.
func (s source) build(ctx context.Context, env *trace.Env, b *trace.Builder) (err error) {
	var handlers []Handler
	var byKind [Kinds]Handler
	for _, f := range s.families {
		handlers = append(handlers, f.NewHandler())
		for k := f.First; k <= f.Last; k++ {
			byKind[k] = handlers[len(handlers)-1]
		}
	}
	errRead := s.read(ctx, env, func(record *Record, event trace.Event) bool {
		b.Reach(record.End)
		if err = byKind[record.Kind].Handle(b, event); err == nil {
			err = b.Calls.Err()
		}
		return err == nil
	})
	for _, h := range handlers {
		if err = cmp.Or(errRead, err); err == nil {
			err = h.End(b)
		}
	}
	return err
}

// read decodes each record by its family.
func (s source) read(ctx context.Context, env *trace.Env, visit func(*Record, trace.Event) bool) error {
	var decoders [Kinds]func(*Record) trace.Event
	for _, f := range s.families {
		for k, decode := f.First, f.NewDecoder(); k <= f.Last; k++ {
			decoders[k] = decode
		}
	}
	r, err := Open(ctx, env, s.paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Read(ctx, func(record *Record) bool {
		if decode := decoders[record.Kind]; decode != nil {
			if event := decode(record); event != nil {
				return visit(record, event)
			}
		}
		r.env.Diagnostics.Count(unreadEvent, "%s: skipped an event of kind %d, which this reader does not take", record.Thread.Process.file.name, record.Kind)
		return true
	})
}
