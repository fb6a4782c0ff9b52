package otf2

import (
	"math"
	"sort"
)

// A mark is an event that has been found and timed, which is all that merging needs. It is
// small because a merge hands every one to another core.
type mark struct {
	ticks  uint64
	region uint32 // the local id, for a plain Enter or Leave
	whose  uint32 // its cursor's number in the merge, above the two bits of its sort
}

// The sorts of mark.
const (
	plainEnter = iota
	plainLeave
	hasRecord
	sortBits = 2
)

// record is the rest of an event that is no plain Enter or Leave.
type record struct {
	ticks uint64
	time  int64
	// The fields are data[at:at+size] of the record's batch, after attrs bytes of attributes.
	at, size, attrs uint32
	kind            uint8
	big             bool
	moved           bool // time is that of the event before, because ticks went back or out of range
}

// batch is a run of events.
type batch struct {
	marks   []mark
	records []record // of the marks that have one, in order
	data    []byte
	keys    []int64 // of each mark, in a cursor's batch; see [cursor.place]
}

// cursor walks through one location's event file.
type cursor struct {
	chunks
	origin     origin // the decoder's, once the cursor is open
	index      int    // among those of its pass
	whose      uint32 // what its marks have
	skewed     bool   // as its pass is
	scale      scale
	correction correction
	kinds      uint8 // events of this type and above are unknown
	unwanted   *sieve

	from, to  int64  // the times wanted, both included
	raw       uint64 // the timestamp in force, on the location's clock
	timed     bool   // the chunk has had its first timestamp
	key, time int64  // of the last event

	attrs   uint32 // how many bytes at the end of the batch's data are attributes awaiting their event
	inChunk uint64 // events seen
	total   uint64
	partial bool // some were passed over, so the total says nothing
}

// place returns where the latest event comes in a merge. The greatest ticks so far, from the clock's offset, order
// events within a nanosecond too, but say nothing of locations that are shifted apart.
func (c *cursor) place() int64 {
	if c.skewed {
		return c.time + c.origin.shift
	}
	return c.key
}

// find looks for the event file. A writer need not make one for a location that it never uses.
func (c *cursor) find() error {
	if l := c.origin.location; !c.open() && c.err == nil && l.Events > 0 {
		c.notes.add(missingFile, "%s: missing, so location %d (%s) has no events", c.path, l.ID, l.Name)
	}
	c.partial = c.done
	return c.err
}

// start reads the location's definitions and moves to the first chunk that can matter.
func (c *cursor) start(a *Archive, pool *mappingPool) error {
	if c.done {
		return nil
	}
	if err := c.readLocal(a, pool); err != nil {
		return err
	}
	c.key, c.time = math.MinInt64, -maxTime
	if c.from > math.MinInt64 {
		c.seek()
	}
	c.nextChunk()
	return c.err
}

// seek bisects the chunks, each of which opens with a timestamp, for the last that starts before c.from.
func (c *cursor) seek() {
	var head [chunkHeaderSize + 9]byte
	later := int((c.size - int64(len(head))) / c.chunkSize)
	skip := sort.Search(later, func(i int) bool {
		if !c.readAt(head[:], int64(i+1)*c.chunkSize) {
			return true
		}
		f, ok := parseChunkHeader(head[:])
		f.data = head[chunkHeaderSize:]
		if !ok || f.u8() != timestamp {
			return true
		}
		correction := c.correction
		t, ok := c.scale.nanoseconds(correction.apply(f.plain(8)))
		return !ok || t >= c.from
	})
	c.chunkEnd, c.partial = int64(skip)*c.chunkSize, skip > 0
}

// checkCount compares the events read with the number in the location's definition.
func (c *cursor) checkCount() {
	if l := c.origin.location; c.done && !c.partial && !l.Missing && c.total != l.Events {
		name := wrongCount
		if c.total < l.Events {
			name = missingEvents
		}
		c.notes.add(name, "%s: %d events were read, and its definition says %d", c.path, c.total, l.Events)
	}
}
