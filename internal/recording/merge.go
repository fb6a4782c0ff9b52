package recording

import (
	"context"
	"encoding/binary"
	"iter"

	"github.com/stateline-go/stateline/internal/tournament"
	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/trace"
)

// spanStream holds records that were written after the fact, in no order.
const spanStream = 0

// batch is a run of merged records, and the strings that they are the first to use.
type batch struct {
	records [1024]Record
	count   int
	strings []definition
	err     error // that follows the records
}

type definition struct {
	process *Process
	id      uint64
	text    string
}

// merger puts records in time order. Each thread's stream is in order already,
// so they are merged. Spans are sorted first, and are taken in between.
//
// It may run beside the reader's caller, so it changes no Process or Thread
// that a batch refers to.
type merger struct {
	ctx     context.Context
	reader  *Reader
	tree    *tournament.Packed // of the threads' streams
	starts  []start
	cursors []*cursor
	left    int // streams in the tree that have not ended

	sorter    *trace.Sorter
	span      trace.Record
	hasSpan   bool
	nextSpan  func() (trace.Record, error, bool)
	stopSpans func()
}

func (r *Reader) newMerger(ctx context.Context) (*merger, error) {
	m := &merger{ctx: ctx, reader: r, sorter: trace.NewSorter(r.env)}
	m.nextSpan, m.stopSpans = iter.Pull2(m.sorter.All(ctx))
	var err error
	if m.starts, err = r.survey(m.sorter); err == nil {
		m.span, err, m.hasSpan = m.nextSpan()
	}
	if err != nil {
		m.close()
		return nil, err
	}
	m.tree, m.cursors, m.left = tournament.NewPacked(len(m.starts)), make([]*cursor, len(m.starts)), len(m.starts)
	for i, s := range m.starts {
		m.tree.Set(i, s.time)
	}
	m.tree.Init()
	return m, nil
}

func (m *merger) close() {
	m.stopSpans()
	_ = m.sorter.Close() // nothing more is read from it
}

// fill takes the next records, and says whether more may follow.
func (m *merger) fill(b *batch) bool {
	r := m.reader
	r.env.Progress("indexing", r.done, r.total)
	b.count, b.err = 0, m.ctx.Err()
	for b.err == nil && b.count < len(b.records) && (m.left > 0 || m.hasSpan) {
		if m.hasSpan && m.spanIsNext() {
			b.err = m.takeSpan(b)
		} else {
			b.err = m.takeRecords(b)
		}
	}
	b.strings, r.defined = r.defined, b.strings[:0]
	return b.count > 0 && b.err == nil
}

// spanIsNext orders by start, longest first, and an empty span after the threads' records.
func (m *merger) spanIsNext() bool {
	i, ok := m.tree.Min()
	if !ok {
		return true
	}
	time := m.starts[i].time
	if c := m.cursors[i]; c != nil {
		time = c.time + c.process.offset
	}
	return m.span.Start < time || m.span.Start == time && m.span.End > time
}

func (m *merger) takeSpan(b *batch) (err error) {
	m.reader.decodeSpan(m.span, &b.records[b.count])
	if m.span, err, m.hasSpan = m.nextSpan(); err == nil {
		b.count++
	}
	return err
}

// takeRecords decodes the threads' records: at least one, and more until a
// stream ends, the batch is full or a span may be next.
func (m *merger) takeRecords(b *batch) error {
	for i, _ := m.tree.Min(); ; {
		c := m.cursors[i]
		if c == nil {
			c = m.reader.newCursor(m.starts[i].process, m.starts[i].stream)
			m.cursors[i] = c
			if err := c.peek(); err != nil {
				return err
			}
		}
		record := &b.records[b.count]
		if err := c.next(record); err != nil {
			return err
		}
		if b.count++; record.next == 0 {
			m.tree.Remove()
			m.left--
			return nil
		}
		if m.left > 1 {
			i = m.tree.Replace(i, record.nextTime)
		}
		if m.hasSpan || b.count == len(b.records) {
			return nil
		}
	}
}

// start is a thread's stream and the time of its first record. Its cursor is
// made only then, so that memory follows the threads alive at once.
type start struct {
	process *Process
	stream  uint32
	time    int64
}

// survey finds where each thread starts, and gives the spans to the sorter.
func (r *Reader) survey(sorter *trace.Sorter) ([]start, error) {
	var starts []start
	for _, p := range r.Processes {
		for _, s := range p.streamNumbers() {
			c, done := r.newCursor(p, s), r.done
			err := c.peek()
			if err == nil && s == spanStream {
				err = sortSpans(c, sorter)
			} else if c.kind != 0 {
				starts, r.done = append(starts, start{p, s, c.time + p.offset}), done
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return starts, nil
}

func sortSpans(c *cursor, sorter *trace.Sorter) error {
	var record Record
	var payload []byte
	for c.kind != 0 {
		if err := c.next(&record); err != nil {
			return err
		}
		start, end := record.Fields[1], record.Fields[2]
		if start > end || end > maxTime {
			c.reader.env.Diagnostics.Count(impossibleTime, "%s: skipped a span from %d to %d", c.process.file.name, start, end)
			continue
		}
		payload = binary.AppendUvarint(append(payload[:0], byte(record.Kind)), uint64(record.Thread.Index))
		for _, f := range record.Fields {
			payload = binary.AppendUvarint(payload, f)
		}
		payload = append(payload, record.Text...)
		if err := sorter.Add(int64(start)+c.process.offset, int64(end)+c.process.offset, payload); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) decodeSpan(span trace.Record, record *Record) {
	record.Timing, record.Kind, record.next = span.Timing, Kind(span.Payload[0]), 0
	thread, at := varint.At(span.Payload, 1)
	record.Thread = r.threads[thread]
	for i := range record.Fields {
		record.Fields[i], at = varint.At(span.Payload, at)
	}
	record.Text = append(record.Text[:0], span.Payload[at:]...)
}
