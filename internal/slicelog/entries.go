package slicelog

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// Entry is a record read back. It and its Args are valid until the next is yielded.
type Entry struct {
	trace.Timing
	Kind           Kind
	Track          int
	Name, Category string
	// Args has room for one more.
	Args []statesystem.Field
	// Unfinished marks a slice without an end. End is its track's last time.
	Unfinished bool
	// Edge and Outgoing are set for a Flow only: its edge's number, and whether that leaves here.
	Edge     uint64
	Outgoing bool

	paired, crossed, overlay, hasFlows bool
	binding                            Binding
	edgeKind                           callstack.EdgeKind
	seq                                int64 // a slice's position, or a flow's hint
}

const (
	// Batches is how many a reader has in use at once.
	Batches = 6

	batchEntries = 1024
	batchBytes   = 256 << 10
)

type batch struct {
	entries []Entry
	args    []statesystem.Field
}

// replay visits the records by start, longest first. Given a second worker, it
// merges and decodes them while the caller handles the ones before.
func (l *Log) replay(ctx context.Context, env *trace.Env, visit func(*Entry) bool) error {
	it, err := l.sorted.Sort()
	if err != nil {
		return err
	}
	var done int64
	// A run of many files gives each a small budget, and most of them wait with their first batch.
	size, next := int(min(max(env.Memory>>16, 16), batchEntries)), 1
	fill := func(b *batch) bool {
		more := l.fill(b, next, it)
		next = size
		return more
	}
	for b := range parallel.FillAhead(env.Workers, Batches, fill) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range b.entries {
			if !visit(&b.entries[i]) {
				return nil
			}
		}
		if done += int64(len(b.entries)); done%(16*batchEntries) < int64(size) {
			env.Progress("indexing", done, l.sorted.Len())
		}
	}
	return it.Err()
}

// fill decodes the next records into b, and reports whether more may follow.
func (l *Log) fill(b *batch, count int, it *extsort.Iterator) bool {
	b.entries, b.args = slices.Grow(b.entries[:0], count), b.args[:0]
	for size := 0; len(b.entries) < count && size < batchBytes; {
		if !it.Next() {
			return false
		}
		key, record := it.Key(), it.Payload()
		size += len(record)
		flags := record[0]
		// Setting the fields in place is much faster than appending a literal.
		b.entries = b.entries[:len(b.entries)+1]
		e := &b.entries[len(b.entries)-1]
		e.Start, e.End, e.seq, e.Kind = key[0], ^key[1], max(key[2], -key[2]), Kind(flags&kindMask)
		e.Unfinished, e.paired, e.crossed = flags&unfinished != 0, flags&paired != 0, flags&crossed != 0
		if e.overlay = flags&frameFlag != 0; e.overlay {
			_, e.overlay = slices.BinarySearch(l.overlays, e.seq)
		}
		var c strtab.Cursor
		c.Open(l.Table, record, 1)
		if e.Kind == Flow {
			e.Outgoing, e.binding, e.edgeKind = record[1] == 1, Binding(record[2]), callstack.EdgeKind(record[3])
			c.At = 4
			e.seq, e.Edge = int64(c.Number()), c.Number()
		}
		t := l.tracks[c.Number()]
		e.Track, e.hasFlows, e.Name, e.Category = t.index, t.hasFlows, c.Text(), c.Text()
		if e.Unfinished {
			e.End = t.last + t.offset
		}
		first := len(b.args)
		b.args = slices.Grow(readArgs(&c, b.args), 1)
		b.args = b.args[:len(b.args)+1]
		e.Args = b.args[first : len(b.args)-1 : len(b.args)]
		if flags&merged != 0 {
			e.Args = lastOfEach(e.Args)
		}
	}
	return true
}

// trackOf is as much of fill as finds a record's track.
func (l *Log) trackOf(record []byte) *track {
	var c strtab.Cursor
	c.Open(l.Table, record, 1)
	if Kind(record[0]&kindMask) == Flow {
		c.At = 4
		c.Number()
		c.Number()
	}
	return l.tracks[c.Number()]
}

// lastOfEach drops the arguments whose name comes again within searchDepth.
func lastOfEach(args []statesystem.Field) []statesystem.Field {
	kept := args[:0]
	for i, arg := range args {
		later := args[i+1 : min(i+1+searchDepth, len(args))]
		if !slices.ContainsFunc(later, func(f statesystem.Field) bool { return f.Name == arg.Name }) {
			kept = append(kept, arg)
		}
	}
	return kept
}

// Events returns a source's events: what convert makes of the entries that
// decode writes of f. Decode returns convert, once it knows the whole file.
// In known, which is zero at first, one pass over the file leaves what a second needs.
func Events[K any](f *trace.File, decode func(src io.Reader, f *trace.File, env *trace.Env, log *Log, known *K) (convert func(*Entry) trace.Event, err error)) func(context.Context, *trace.Env) iter.Seq2[trace.Event, error] {
	return producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		var known K
		var convert func(*Entry) trace.Event
		log, err := read(ctx, env, f.Path, func(log *Log) error {
			src, err := f.Open(ctx, env)
			if err != nil {
				return err
			}
			defer src.Close()
			convert, err = decode(src, f, env, log, &known)
			return err
		})
		if err != nil {
			return err
		}
		defer log.Close()
		return log.replay(ctx, env, func(e *Entry) bool { return yield(convert(e), nil) })
	})
}
