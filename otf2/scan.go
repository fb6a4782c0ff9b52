package otf2

import (
	"encoding/binary"
	"fmt"
	"reflect"
)

// A cursor finds its records in one of two ways, which must agree. scanShort takes the common
// case in a tight loop, and stops at anything else. scanOne then takes that one thing.

// A sieve marks, by their kinds, the events that nobody wants. A cursor passes over those, so that they are
// neither merged nor decoded. It serves handlers that run ahead, which mostly want a few events in a hundred.
type sieve [256]bool

func newSieve(wanted func(reflect.Type) bool) (unwanted sieve) {
	for kind, t := range eventTypes {
		unwanted[kind] = t != nil && wanted != nil && !wanted(reflect.PointerTo(t))
	}
	return unwanted
}

// fill replaces the batch's events with the next ones. It leaves none only at the end. With
// an event in hand it scans only so far, so that a cancellation is seen even if few are wanted.
func (c *cursor) fill(b *batch) {
	b.marks, b.records, b.data = b.marks[:0], b.records[:0], b.data[:0]
	end := c.offset() + int64(c.window/4)
	for !c.done && len(b.marks) < cap(b.marks) && (len(b.marks) == 0 || c.attrs > 0 || c.offset() < end) {
		if c.attrs == 0 && c.timed && !c.big {
			c.scanShort(b)
		}
		if len(b.marks) < cap(b.marks) {
			c.scanOne(b)
		}
	}
}

// shortLength is the most bytes that a short event has, with its timestamp.
const shortLength = 64

// scanShort takes short events without attributes, for as long as their ticks go forward.
func (c *cursor) scanShort(b *batch) {
	out, keys, n := b.marks[:cap(b.marks)], b.keys, len(b.marks)
	for n < len(out) && c.pos+shortLength <= len(c.buf) {
		pos, raw, word := c.peekEvent()
		kind, size := uint8(word), int(uint8(word>>8)) // its length, or the width of its only integer
		plain := kind&^1 == kindEnter && size <= 4
		if !plain && !c.isShort(kind, size) {
			break
		}
		ticks := raw
		if len(c.correction) > 0 {
			ticks = c.correction.apply(raw)
		}
		key := int64(ticks - c.scale.offset)
		t := key
		if c.scale.resolution != 1e9 {
			t = c.scale.elapsed(uint64(key))
		}
		if uint64(key) >= c.scale.limit || key < c.key || t > c.to {
			break
		}
		if c.pass(pos+2+size, raw, key, t); c.unwanted[kind] || t < c.from {
			continue
		}
		keys[n], out[n] = c.place(), mark{ticks, uint32(word >> 16 & masks[size&15]), c.whose | uint32(kind&1)}
		if !plain {
			fields := c.shortFields(pos, kind, size)
			out[n].whose = c.whose | hasRecord
			b.records = append(b.records, record{ticks: ticks, time: t, at: uint32(len(b.data)), size: uint32(len(fields)), kind: kind})
			b.data = append(b.data, fields...)
		}
		n++
	}
	b.marks = out[:n]
}

// peekEvent returns the position, the timestamp and the first eight bytes of the next event.
func (c *cursor) peekEvent() (pos int, raw, word uint64) {
	p := (*[shortLength]byte)(c.buf[c.pos : c.pos+shortLength : c.pos+shortLength])
	if p[0] == timestamp {
		return c.pos + 9, binary.LittleEndian.Uint64(p[1:]), binary.LittleEndian.Uint64(p[9:])
	}
	return c.pos, c.raw, binary.LittleEndian.Uint64(p[:])
}

// pass moves on to the end of an event.
func (c *cursor) pass(end int, raw uint64, key, time int64) {
	c.pos, c.raw, c.key, c.time = end, raw, key, time
	c.inChunk++
}

// isShort tells from an event's first two bytes whether it is short, and of an ordinary kind.
func (c *cursor) isShort(kind uint8, size int) bool {
	return kind > kindBufferFlush && kind < c.kinds && size <= shortLength-11 && (size <= 8 || isSized(kind))
}

// shortFields returns the fields of the short event at pos.
func (c *cursor) shortFields(pos int, kind uint8, size int) []byte {
	if isSized(kind) {
		return c.buf[pos+2 : pos+2+size]
	}
	return c.buf[pos+1 : pos+2+size]
}

// scanOne consumes whatever comes next.
func (c *cursor) scanOne(b *batch) {
	var sound bool
	switch kind := c.peek(); {
	case kind == chunkPadding || kind == endOfData:
		c.endChunk(kind)
	case kind == timestamp:
		var payload []byte
		if payload, sound = c.take(8); sound {
			f := fields{data: payload, big: c.big}
			c.raw, c.timed = f.plain(8), true
		}
	case kind == attributeList:
		var payload []byte
		if payload, sound = c.takeSized(); sound {
			b.data = append(b.data[:len(b.data)-int(c.attrs)], payload...)
			c.attrs = uint32(len(payload))
		}
	case kind < kindBufferFlush || !c.timed:
		c.skipDamage("not an event with a time")
	default:
		sound = c.scanEvent(b, kind)
	}
	if !sound { // in another chunk now
		c.total += c.inChunk
		c.attrs, c.inChunk, c.timed = 0, 0, false
	}
}

// endChunk checks the chunk against its header, since damage can look like padding.
func (c *cursor) endChunk(mark byte) {
	whole := c.inChunk == c.stated
	if cutOff := mark == chunkPadding && c.chunkEnd > c.size; !whole && !cutOff && !c.done {
		c.note(damagedChunk, fmt.Sprintf("the chunk ends after %d events, and its header says %d", c.inChunk, c.stated))
	}
	if mark == endOfData && (whole || c.chunkEnd >= c.size) {
		c.finish()
	}
	c.nextChunk()
}

// scanEvent adds the next event to the batch, and tells whether the chunk is still sound.
func (c *cursor) scanEvent(b *batch, kind uint8) bool {
	payload, ok := c.takeEvent(kind)
	if !ok {
		return false
	}
	r := record{at: uint32(len(b.data)), size: uint32(len(payload)), attrs: c.attrs, kind: kind, big: c.big}
	c.inChunk, c.attrs = c.inChunk+1, 0
	if kind >= c.kinds {
		c.note(unknownRecord, fmt.Sprintf("the event of type %d that ends here is skipped", kind))
		return true
	}
	switch c.setTime(&r); {
	case r.time > c.to:
		c.partial = true
		c.finish()
	case r.time < c.from || c.unwanted[kind] && len(b.marks) > 0:
		b.data = b.data[:r.at-r.attrs]
	default:
		b.keys[len(b.marks)] = c.place()
		b.marks = append(b.marks, mark{whose: c.whose | hasRecord})
		b.records, b.data = append(b.records, r), append(b.data, payload...)
		if kind == kindBufferFlush {
			c.correctFlush(&r, b.data)
		}
	}
	return true
}

// setTime gives a record the timestamp in force. If that is out of range or goes
// back, it gets the time of the event before, and is marked as moved.
func (c *cursor) setTime(r *record) {
	r.ticks = c.correction.apply(c.raw)
	t, ok := c.scale.nanoseconds(r.ticks)
	if r.moved = !ok || t < c.time; !r.moved {
		c.time, c.key = t, max(c.key, int64(r.ticks-c.scale.offset))
	} else {
		c.notes.add(badTimestamp, "%s: tick %d is out of range or before the last event, whose time it gets", c.path, r.ticks)
		if c.time == -maxTime { // the first event
			c.time, c.key = 0, 0
		}
	}
	r.time = c.time
}

// correctFlush corrects a BufferFlush's field, which is a time on the location's clock too.
func (c *cursor) correctFlush(r *record, data []byte) {
	var order binary.ByteOrder = binary.LittleEndian
	if r.big {
		order = binary.BigEndian
	}
	if r.size >= 8 {
		order.PutUint64(data[r.at:], c.correction.apply(order.Uint64(data[r.at:])))
	}
}

// isSized tells whether events of a kind state their length. The oldest of one field do not, and
// have just that compressed integer.
func isSized(kind uint8) bool {
	const unsized = 1<<12 | 1<<13 | 1<<16 | 1<<17 | 1<<20 | 1<<21 | 1<<24 | 1<<28 | 1<<29 | 1<<30
	return uint32(unsized)>>kind&1 == 0
}

// takeEvent consumes an event and returns its fields.
func (c *cursor) takeEvent(kind uint8) ([]byte, bool) {
	if isSized(kind) {
		return c.takeSized()
	}
	var width uint8
	if c.need(2) {
		width = c.buf[c.pos+1]
	}
	switch {
	case width == 0xFF:
		width = 0
	case width > 8:
		c.skipDamage("an integer is too long")
		return nil, false
	}
	return c.take(1 + uint64(width))
}
