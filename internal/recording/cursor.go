package recording

import (
	"math/bits"

	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/trace"
)

// maxTime keeps sums and differences of times and clock offsets within an int64.
const maxTime = 1 << 61

// Record is one event as the file has it. It is valid until the next is read.
type Record struct {
	trace.Timing
	Kind   Kind
	Thread *Thread
	// Fields mean what the kind says. The first is a code address, or 0.
	Fields [MaxFields]uint64
	Text   []byte
	// Body is set for the beginning of a parallel region only. It is the code address of
	// the region's body, which the implicit task that follows tells, or 0.
	Body uint64

	next     Kind
	nextTime int64
}

// cursor decodes one stream. It stays one record ahead: kind and time belong
// to the record whose fields start at data[at].
type cursor struct {
	reader  *Reader
	process *Process
	thread  *Thread
	blocks  []extent // not yet loaded
	offset  int64    // of data
	data    []byte
	at      int
	kind    Kind // 0 at the end
	time    int64
	last    *[Kinds]*[MaxFields]uint64
}

func (r *Reader) newCursor(p *Process, stream uint32) *cursor {
	return &cursor{reader: r, process: p, blocks: p.streams[stream], last: new([Kinds]*[MaxFields]uint64)}
}

// damaged returns an error for a place in data, which may be as varint.At gave it.
func (c *cursor) damaged(at int, format string, args ...any) error {
	return damaged(c.process.file.name, c.offset+int64(max(at, ^at)), format, args...)
}

// peek moves to the next record that is not a definition.
func (c *cursor) peek() error {
	for {
		before := c.time
		for c.at == len(c.data) {
			if len(c.blocks) == 0 {
				c.kind, c.data, c.at, c.last = 0, nil, 0, nil
				return nil
			}
			if err := c.load(); err != nil {
				return err
			}
		}
		kind := Kind(c.data[c.at])
		step, at := varint.At(c.data, c.at+1)
		c.kind, c.time, c.at = kind, c.time+int64(step), at
		if at < 0 || kind == 0 || kind >= Kinds || step > maxTime || c.time > maxTime || c.time < before {
			return c.damaged(at, "a record has an impossible kind or time")
		}
		if kind != kindThread && kind != kindString {
			return nil
		}
		if err := c.define(); err != nil {
			return err
		}
	}
}

func (c *cursor) load() (err error) {
	e := c.blocks[0]
	c.blocks, c.offset, c.at, c.time = c.blocks[1:], e.offset, 0, 0
	for _, fields := range c.last {
		if fields != nil {
			clear(fields[:])
		}
	}
	c.reader.done += int64(e.size)
	c.data, err = c.process.file.read(e, c.data)
	return err
}

func (c *cursor) define() error {
	var r Record
	if err := c.fields(&r); err != nil {
		return err
	}
	if c.kind == kindThread {
		c.thread = c.reader.thread(c.process, r.Fields[1])
	} else {
		c.reader.defined = append(c.reader.defined, definition{c.process, r.Fields[1], string(r.Text)})
	}
	return nil
}

func (c *cursor) fields(r *Record) error {
	last := c.last[c.kind]
	if last == nil {
		last = new([MaxFields]uint64)
		c.last[c.kind] = last
	}
	data := c.data
	mask, at := varint.At(data, c.at)
	if mask>>(MaxFields+1) != 0 {
		return c.damaged(at, "a record has more than %d fields", MaxFields)
	}
	r.Fields, r.Text = *last, r.Text[:0] // copying after the changes would wait for their stores
	for changed := mask >> 1; changed != 0 && at >= 0; changed &= changed - 1 {
		var zigzag uint64
		zigzag, at = varint.At(data, at)
		i := bits.TrailingZeros64(changed)
		last[i] += uint64(varint.Signed(zigzag))
		r.Fields[i] = last[i]
	}
	if mask&1 != 0 && at >= 0 {
		var size uint64
		if size, at = varint.At(data, at); at >= 0 {
			if size > maxText || size > uint64(len(data)-at) {
				return c.damaged(at, "a record's text is too long")
			}
			r.Text = append(r.Text, data[at:at+int(size)]...)
			at += int(size)
		}
	}
	if at < 0 {
		return c.damaged(at, "a record is cut off")
	}
	c.at = at
	return nil
}

// next decodes the record that peek found, and peeks again.
func (c *cursor) next(r *Record) error {
	if c.thread == nil {
		c.thread = c.reader.thread(c.process, 0)
	}
	t := c.time + c.process.offset
	r.Start, r.End, r.Kind, r.Thread = t, t, c.kind, c.thread
	if err := c.fields(r); err != nil {
		return err
	}
	err := c.peek()
	r.next, r.nextTime = c.kind, c.time+c.process.offset
	if r.Kind == kindParallelBegin {
		r.Body = 0
		if err == nil && c.kind == kindImplicitTask {
			r.Body = c.nextCode()
		}
	}
	return err
}

// nextCode returns field 0 of the record that peek found. If that is damaged, next reports it.
func (c *cursor) nextCode() (code uint64) {
	if last := c.last[c.kind]; last != nil {
		code = last[0]
	}
	if mask, at := varint.At(c.data, c.at); mask&2 != 0 {
		zigzag, _ := varint.At(c.data, at)
		code += uint64(varint.Signed(zigzag))
	}
	return code
}
