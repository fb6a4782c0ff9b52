package otf2

import (
	"context"
	"iter"

	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/tournament"
)

// Numbers of events in a batch.
const (
	soloBatch   = 4       // of a cursor that is read alone, between stretches of emitDirect
	mergedBatch = 1 << 10 // of a merge that is decoded on the same goroutine
	handedBatch = 8 << 10 // of one that is handed to another

	maxMergedData = 256 << 10
	progressStep  = 1 << 20 // bytes
	maxRefills    = 1 << 9  // for one batch: if a sieve leaves little, it must still end soon, so that a cancellation is seen
)

// merger puts the records of several cursors in time order.
//
// Each cursor scans a few dozen records at a time into a queue, in a tight loop, and a tournament
// tree picks the queue with the earliest. Only times are compared: records are decoded afterwards.
type merger struct {
	pass     *pass
	queues   []queue
	scanners *scanners // or nil
	tree     *tournament.Packed
	origins  []*origin // of each queue
	most     int64     // records that the files can hold
	refills  int       // for the batch at hand
	err      error
}

type queue struct {
	batch
	next, nextRecord int
	after            int64 // the key that follows the next, loaded early since the whole merge would wait for it
	cursor           *cursor
	second           *secondBatch
	reported         int64 // bytes of the file that count as progress already
}

func (p *pass) newMerger(ctx context.Context, cursors []*cursor) (*merger, error) {
	m := &merger{pass: p, queues: make([]queue, len(cursors)), origins: make([]*origin, len(cursors))}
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
		c.whose, c.skewed = uint32(i)<<sortBits, p.skewed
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
		m.queues[i], m.origins[i] = queue{cursor: c, batch: newQueueBatch(int(n))}, &c.origin
	}
	return m, nil
}

func newQueueBatch(n int) batch { return batch{marks: make([]mark, 0, n), keys: make([]int64, n+1)} }

// refill gives the queue its cursor's next records, and tells whether there were any.
func (m *merger) refill(q *queue) bool {
	c := q.cursor
	if m.scanners == nil {
		c.fill(&q.batch)
	} else {
		q.swap()
	}
	q.next, q.nextRecord, q.after, m.refills = 0, 0, q.keys[1], m.refills+1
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
	more := len(q.marks) > 0 && c.err == nil
	if more && m.scanners != nil {
		m.scanners.request(q)
	}
	return more
}

// fill replaces b's records with the next ones, and tells whether there were any.
func (m *merger) fill(b *batch) bool {
	if m.tree == nil {
		m.tree = tournament.NewPacked(len(m.queues))
		for i := range m.queues {
			if q := &m.queues[i]; m.refill(q) {
				m.tree.Set(i, q.keys[q.next])
			}
		}
		m.tree.Init()
	}
	marks, n := b.marks[:cap(b.marks)], 0
	b.records, b.data, m.refills = b.records[:0], b.data[:0], 0
	for i, ok := m.tree.Min(); ok && m.err == nil && n < len(marks) && len(b.data) < maxMergedData && m.refills < maxRefills; n++ {
		q := &m.queues[i]
		if marks[n] = q.marks[q.next]; q.marks[q.next].whose&hasRecord != 0 {
			r := q.records[q.nextRecord]
			b.data = append(b.data, q.data[r.at-r.attrs:r.at+r.size]...)
			r.at = uint32(len(b.data)) - r.size
			b.records, q.nextRecord = append(b.records, r), q.nextRecord+1
		}
		if q.next++; q.next < len(q.marks) {
			i = m.tree.Replace(i, q.after)
			q.after = q.keys[q.next+1]
		} else if m.refill(q) {
			i = m.tree.Replace(i, q.keys[0])
		} else {
			m.tree.Remove()
			i, ok = m.tree.Min()
		}
	}
	b.marks = marks[:n]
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
		if b.marks == nil {
			b.marks = make([]mark, size)
		}
		return m.fill(b)
	})
}
