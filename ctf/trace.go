package ctf

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/internal/tournament"
	"github.com/stateline-go/stateline/trace"
)

// The bytes of a stream that are held at a time.
const minWindow, maxWindow = 4 << 10, 128 << 10

// A Trace is one run: the kernel and user traces under a folder, with all their
// chunks. It holds no open file, and may be read by several goroutines at once.
type Trace struct {
	// Path is the folder that holds it all.
	Path    string
	Streams []*Stream

	folders  []*folder
	copies   []string          // messages about the folders that were left out
	classes  int               // of events
	programs map[string]string // the paths of binaries that lie with the trace, by name
}

// Open reads the metadata of all CTF traces in and under a folder.
func Open(ctx context.Context, path string) (*Trace, error) {
	var folders []*folder
	programs := map[string]string{}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && entry.Name()[0] == '.':
			return fs.SkipDir
		case entry.IsDir() && isFolder(file):
			f, err := readFolder(ctx, file)
			folders = append(folders, f)
			return err
		case !entry.IsDir():
			programs[entry.Name()] = file
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if folders == nil {
		return nil, fmt.Errorf("%s: no folder there has CTF metadata", path)
	}
	return newTrace(path, folders, programs), nil
}

func newTrace(path string, folders []*folder, programs map[string]string) *Trace {
	folders, copies := withoutCopies(folders)
	t := &Trace{Path: path, Streams: streamsOf(folders), folders: folders, copies: copies, programs: programs}
	for _, f := range folders {
		for _, class := range f.events {
			class.number, t.classes = t.classes, t.classes+1
		}
	}
	return t
}

func (s *Stream) clocked() bool {
	class := s.files[0].first.class
	return class != nil && class.clock != nil
}

// clockless reports whether there are packets, and none has a clock.
func (t *Trace) clockless() bool {
	return !slices.ContainsFunc(t.Streams, (*Stream).clocked) &&
		slices.ContainsFunc(t.Streams, func(s *Stream) bool { return s.files[0].first.class != nil })
}

// Events yields all events in time order; ties go by stream. Each is valid until the
// next. What is damaged or was lost is counted in env's diagnostics; env may be nil.
// An error, which is the last thing yielded, means that a file could not be read.
func (t *Trace) Events(ctx context.Context, env *trace.Env) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		if err := t.each(ctx, cmp.Or(env, trace.NewEnv()), func(e trace.Event, _ error) bool { return yield(e.(*Event), nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// An Extension gives meaning to the events of a producer that writes CTF.
type Extension struct {
	// Takes reports whether events of a name, in a trace with an environment, are the
	// producer's. The built-in handlers leave those alone.
	Takes func(env map[string]string, event string) bool
	// Extend adds to the source of a trace that declares such events.
	Extend func(*Trace, trace.Source) trace.Source
}

// Source returns the events with the built-in handlers.
func (t *Trace) Source(extensions ...Extension) trace.Source {
	taken := map[*eventClass]bool{}
	source := trace.Source{Name: t.Path, Format: formatName, Clockless: t.clockless(),
		Handlers: func() []trace.Handler { return t.handlers(taken) },
		Events:   producer.Events(t.each),
	}
	for _, x := range extensions {
		before := len(taken)
		for _, f := range t.folders {
			for _, class := range f.events {
				if x.Takes(f.env, class.name) {
					taken[class] = true
				}
			}
		}
		if len(taken) > before {
			source = x.Extend(t, source)
		}
	}
	return source
}

// each merges the streams: it gives each a cursor, and always takes the earliest of their events.
func (t *Trace) each(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
	for _, message := range t.copies {
		env.Diagnostics.Keep(duplicateFile, "%s", message)
	}
	for _, f := range t.folders {
		f.countShortFiles(env.Diagnostics)
	}
	var size int64
	cursors, order := make([]*cursor, len(t.Streams)), tournament.New(len(t.Streams))
	windowSize := int(min(max(env.Memory/int64(2*len(cursors)+1), minWindow), maxWindow))
	first, clockless := int64(math.MaxInt64), t.clockless()
	for i, s := range t.Streams {
		for _, file := range s.files {
			size += int64(file.size)
		}
		c := newCursor(ctx, s, env.Diagnostics, windowSize)
		if cursors[i] = c; c.advance() {
			order.Set(i, c.event.Start, 0)
			if c.clocked = s.clocked(); c.clocked {
				first = min(first, c.event.Start)
			} else if !clockless {
				env.Diagnostics.Count(missingClock, "%s has no clock, so its events were put at the start of the others", s.Path)
			}
		} else if c.err != nil {
			return c.err
		}
	}
	if first == math.MaxInt64 {
		first = 0
	}
	order.Init()
	for n := int64(0); ; n++ {
		i, more := order.Min()
		if !more {
			return nil
		}
		if n%(1<<16) == 0 {
			var done int64
			for _, c := range cursors {
				done += c.total
			}
			env.Progress("reading "+filepath.Base(t.Path), min(done, size), size)
		}
		c := cursors[i]
		e := &c.event
		if clockless {
			e.Start, e.End = n, n
		} else if !c.clocked {
			e.Start, e.End = first, first
		}
		switch {
		case !yield(e, nil):
			return nil
		case !c.advance():
			if order.Remove(); c.err != nil {
				return c.err
			}
		case c.clocked:
			order.Replace(e.Start, 0)
		}
	}
}
