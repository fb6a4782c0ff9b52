package otf2

import (
	"context"
	"iter"

	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/tournament"
)

// Numbers of records in a batch.
const (
	soloBatch   = 4        // of a cursor that is read alone, between stretches of emitDirect
	mergedBatch = 1 << 10  // of a merge that is decoded on the same goroutine
	handedBatch = 32 << 10 // of one that is handed to another: smaller ones are slower, as cores then fight over their cache lines

	maxMergedData = 256 << 10
	progressStep  = 1 << 20 // bytes
	maxRefills    = 1 << 9  // for one batch: if a sieve leaves little, it must still end soon, so that a cancellation is seen
)

// merger puts the records of several cursors in time order.
//
// Each cursor scans a few dozen records at a time into a queue, in a tight loop, and a tournament
// tree picks the queue with the earliest. Only times are compared: records are decoded afterwards.
type merger struct {
	pass    *pass
	queues  []queue
	tree    *tournament.Packed
	skewed  bool  // as the pass is
	most    int64 // records that the files can hold
	refills int   // for the batch at hand
	err     error
}

type queue struct {
	batch
	next     int
	origin   *origin
	cursor   *cursor
	reported int64 // bytes of the file that count as progress already
}

func (p *pass) newMerger(ctx context.Context, cursors []*cursor) (*merger, error) {
	m := &merger{pass: p, skewed: p.skewed, queues: make([]queue, len(cursors))}
	workers := int64(max(p.env.Workers, 1))
	window := int(min(max(p.env.Memory/4/workers/int64(len(cursors)+1), minWindow), maxWindow))
	records := min(window/128, 64)
	if len(cursors) == 1 {
		records = soloBatch
	}
	caches := map[*mapping]regionCache{}
	for i, c := range cursors {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.window, c.keepOpen, c.unwanted = window, int64(i)*workers < maxOpenFiles, &p.sieve
		if err := c.start(p.archive, &p.pool); err != nil {
			return nil, err
		}
		of := c.origin.mappings.of(TypeRegion)
		if caches[of] == nil {
			caches[of] = newRegionCache(len(p.archive.Regions), int(min(int64(window), c.size)))
		}
		c.origin.regions = caches[of]
		most := c.size/2 + 1 // an event takes at least two bytes
		m.most += most
		n := min(int64(records), most)
		m.queues[i] = queue{cursor: c, origin: &c.origin, batch: batch{records: make([]record, 0, n), keys: make([]int64, n)}}
	}
	return m, nil
}

// refill gives the queue its cursor's next records, and tells whether there were any.
func (m *merger) refill(q *queue) bool {
	c := q.cursor
	c.fill(&q.batch)
	q.next, m.refills = 0, m.refills+1
	if at := c.offset(); at-q.reported >= progressStep || c.done {
		before := m.pass.consumed.Add(at-q.reported) - (at - q.reported)
		if now := before + at - q.reported; now/progressStep != before/progressStep {
			m.pass.env.Progress("reading", now, m.pass.size)
		}
		q.reported = at
	}
	if c.err != nil {
		m.err = c.err
	}
	return len(q.records) > 0 && c.err == nil
}

// key returns the place of a queue's next record in the merge. Ticks order events within a
// nanosecond too, but say nothing of locations that are shifted apart.
func (m *merger) key(q *queue) int64 {
	if m.skewed {
		return q.records[q.next].time + q.origin.shift
	}
	return q.keys[q.next]
}

// fill replaces b's records with the next ones, and tells whether there were any.
func (m *merger) fill(b *batch) bool {
	if m.tree == nil {
		m.tree = tournament.NewPacked(len(m.queues))
		for i := range m.queues {
			if q := &m.queues[i]; m.refill(q) {
				m.tree.Set(i, m.key(q))
			}
		}
		m.tree.Init()
	}
	b.records, b.data = b.records[:cap(b.records)], b.data[:0]
	n := 0
	m.refills = 0
	for i, ok := m.tree.Min(); ok && m.err == nil && n < len(b.records) && len(b.data) < maxMergedData && m.refills < maxRefills; n++ {
		q, r := &m.queues[i], &b.records[n]
		*r, b.from[n] = q.records[q.next], q.origin
		if !r.plain {
			b.data = append(b.data, q.data[r.at-r.attrs:r.at+r.size]...)
			r.at = uint32(len(b.data)) - r.size
		}
		if q.next++; q.next < len(q.records) || m.refill(q) {
			i = m.tree.Replace(i, m.key(q))
		} else {
			m.tree.Remove()
			i, ok = m.tree.Min()
		}
	}
	b.records = b.records[:n]
	return n > 0
}

// ownBatches yields the batches of a lone cursor. Each is valid until the next.
func (m *merger) ownBatches(yield func(*batch) bool) {
	for q := &m.queues[0]; m.refill(q) && yield(&q.batch); {
	}
}

// batches yields the merged records, from another goroutine if there are several workers.
func (m *merger) batches(workers int) iter.Seq[*batch] {
	size := min(mergedBatch, m.most)
	if workers > 1 {
		size = min(handedBatch, m.most)
	}
	return parallel.FillAhead(workers, 4, func(b *batch) bool {
		if b.from == nil {
			b.records, b.from = make([]record, size), make([]*origin, size)
		}
		return m.fill(b)
	})
}
