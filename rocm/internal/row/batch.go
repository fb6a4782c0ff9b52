package row

import (
	"context"
	"slices"

	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/trace"
)

const (
	// batches is how many are in use at once: one on each side, and one waiting.
	batches = 3
	// A batch has one event for each bytesPerSlot of the reader's memory, within limits.
	bytesPerSlot       = 16 << 10
	minBatch, maxBatch = 8, 1024
)

// batch is a run of events, with the storage that the common kinds point into.
type batch struct {
	events []trace.Event
	err    error // what follows them

	calls    slots[rocm.APICall]
	markers  slots[rocm.Marker]
	kernels  slots[rocm.Kernel]
	copies   slots[rocm.Copy]
	counters slots[rocm.Counter]
}

func (b *batch) reset() {
	b.events, b.calls, b.markers = b.events[:0], b.calls[:0], b.markers[:0]
	b.kernels, b.copies, b.counters = b.kernels[:0], b.copies[:0], b.counters[:0]
}

type slots[T any] []T

// next returns an event to overwrite, which is faster than copying one there. Growing leaves earlier ones where they are.
func (s *slots[T]) next() *T {
	*s = slices.Grow(*s, 1)[:len(*s)+1]
	return &(*s)[len(*s)-1]
}

// events yields the rows as events in time order. Another goroutine merges and
// decodes them, so that the caller's is left to the handlers.
func (w *Writer) events(ctx context.Context, yield func(trace.Event, error) bool) error {
	for b := range parallel.Ahead(w.Env.Workers, batches, func(b *batch, send func(*batch) *batch) { w.fill(ctx, b, send) }) {
		for _, event := range b.events {
			if !yield(event, nil) {
				return nil
			}
		}
		if b.err != nil {
			return b.err
		}
	}
	return ctx.Err()
}

func (w *Writer) fill(ctx context.Context, b *batch, send func(*batch) *batch) {
	size := 1 // since most of many sources wait with their first batch
	d, text := w.newDecoder(), 0
	for record, err := range w.sorter.All(ctx) {
		if b.err = err; err != nil {
			break
		}
		b.events = append(b.events, d.decode(b, record.Timing, record.Payload))
		if text += len(record.Payload); len(b.events) < size && text < size<<10 {
			continue
		}
		if b, text = send(b), 0; b == nil {
			return
		}
		b.reset()
		size = int(min(max(w.kept/bytesPerSlot, minBatch), maxBatch))
	}
	send(b)
}
