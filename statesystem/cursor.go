package statesystem

import (
	"cmp"
	"math"
	"slices"

	"github.com/stateline-go/stateline/internal/page"
	"github.com/stateline-go/stateline/internal/varint"
)

// A Cursor moves over the stored rows of one attribute, in time order: its
// spans, empty ones included, or else its intervals. An attribute that has
// always been null has none. A Cursor belongs to one goroutine.
//
// A new Cursor is before the first row. The accessors may be called only after
// a move that returned true, and their results count only if Err is nil.
type Cursor struct {
	h *History
	series
	err error

	buf            []byte
	page           page.Page // has no rows until one is loaded
	first          int64     // index of the page's first row
	pageStart      int64
	pageEnd        int64
	row            int // in the page
	starts, values *page.Column
	durations      *page.Column // nil unless the rows are spans
}

// Cursor returns a cursor on q. While the build runs, it sees the attribute as
// it was at this call.
func (rows rowReader) Cursor(q Quark) *Cursor {
	c := &Cursor{}
	c.reset(rows.h, q)
	return c
}

// Reset makes c a new cursor on another attribute of its history, and keeps its buffers.
func (c *Cursor) Reset(q Quark) { c.reset(c.h, q) }

func (c *Cursor) reset(h *History, q Quark) {
	c.h, c.page.Rows, c.first, c.row = h, 0, 0, -1
	c.err = h.series(q, &c.series)
}

// Err returns the first error that the cursor met.
func (c *Cursor) Err() error { return c.err }

// Index returns the position of the row, from 0. It is their number once the cursor has
// moved past the last row.
func (c *Cursor) Index() int64 { return c.first + int64(c.row) }

// Start returns the row's start.
func (c *Cursor) Start() int64 { return c.starts.At(c.row) }

// End returns the row's end.
func (c *Cursor) End() int64 { return c.rowEnd(c.row) }

func (c *Cursor) rowEnd(row int) int64 {
	switch {
	case c.durations != nil:
		return c.starts.At(row) + c.durations.At(row)
	case row+1 < c.page.Rows:
		return c.starts.At(row + 1)
	}
	return c.pageEnd
}

// Column returns one of a span's extra integers.
func (c *Cursor) Column(i int) int64 { return c.page.Columns[colDuration+1+i].At(c.row) }

// Value returns the row's value.
func (c *Cursor) Value() Value {
	v, err := c.h.decode(Kind(c.page.Columns[colKind].At(c.row)), c.values.At(c.row))
	if err != nil {
		c.fail(err)
	}
	return v
}

func (c *Cursor) fail(err error) bool {
	c.err = cmp.Or(c.err, err)
	return false
}

// Next moves to the next row.
func (c *Cursor) Next() bool {
	if c.row+1 < c.page.Rows {
		c.row++
		return c.err == nil
	}
	return c.SeekIndex(c.Index() + 1)
}

// SeekIndex moves to the row at a position.
func (c *Cursor) SeekIndex(i int64) bool {
	if c.err != nil || i < 0 {
		return false
	}
	if i >= c.rows {
		return c.exhaust()
	}
	if (i < c.first || i >= c.first+int64(c.page.Rows)) && !c.load(i, true) {
		return false
	}
	c.row = int(i - c.first)
	return true
}

// SeekTime moves to the first row that ends after t, or is empty and lies at t.
func (c *Cursor) SeekTime(t int64) bool {
	if t == math.MinInt64 {
		return c.SeekIndex(0)
	}
	if !c.seekEnd(t - 1) {
		return false
	}
	if c.End() == t && c.Start() < t {
		return c.Next()
	}
	return true
}

// TakePage decodes the cursor's whole page into s, and moves to its last row. It does so only on
// the first row of a page of spans of strings that ends before to and does not start before from.
func (c *Cursor) TakePage(from, to int64, s *page.Spans) bool {
	if c.row != 0 || c.durations == nil || c.pageStart < from || c.pageEnd >= to || !c.page.Columns[colKind].Always(int64(KindString)) {
		return false
	}
	rows := c.page.Rows
	s.First, s.Codes, s.Extra = c.first, c.values, c.page.Columns[colDuration+1:]
	s.Starts, s.Durations = c.starts.Decode(s.Starts, rows), c.durations.Decode(s.Durations, rows)
	c.row = rows - 1
	return true
}

func (c *Cursor) exhaust() bool {
	if c.first+int64(c.page.Rows) == c.rows {
		c.row = c.page.Rows
	} else {
		c.page.Rows, c.first, c.row = 0, c.rows, 0
	}
	return false
}

// seekEnd moves to the first row that ends after t.
func (c *Cursor) seekEnd(t int64) bool {
	if c.err != nil || c.rows == 0 {
		return c.exhaust()
	}
	low, high := 0, c.page.Rows-1
	if high >= 0 && t >= c.pageStart && t < c.pageEnd {
		// Most queries stay on a row, or walk forwards.
		if row := c.row; row >= 0 && row <= high {
			if c.rowEnd(row) <= t {
				low = min(row+1, high)
			} else if row == 0 || c.rowEnd(row-1) <= t {
				return true
			}
			if low > row && c.rowEnd(low) > t {
				high = low
			}
		}
	} else {
		if !c.load(t, false) {
			return false
		}
		if t >= c.pageEnd {
			return c.exhaust()
		}
		high = c.page.Rows - 1
	}
	// Of the rows that start by t, only the last can end after it.
	c.row = c.starts.Above(low+1, high+1, t) - 1
	if c.durations != nil && c.row < high && c.rowEnd(c.row) <= t {
		c.row++
	}
	return true
}

// load reads the page that holds the row at position key, or else the first
// page that ends after time key, or the last page if none does.
func (c *Cursor) load(key int64, byIndex bool) bool {
	if c.height == 0 {
		return c.page.Rows > 0 || c.loadOnlyPage()
	}
	node, err := c.h.topNode(&c.series)
	for first := int64(0); err == nil; {
		var i int
		if byIndex {
			i = above(node.through, key-first)
		} else {
			i = min(above(node.ends, key), len(node.ends)-1)
		}
		first += node.before(i)
		if node.entries[i][entryHeight] == 0 {
			return c.page.Rows > 0 && c.first == first || c.loadPage(node, i, first)
		}
		node, err = c.h.childNode(&c.series, node, i)
	}
	return c.fail(err)
}

func (c *Cursor) loadOnlyPage() bool {
	e := entry{entryRows: c.rows, entryStart: c.start, entryEnd: c.end}
	e.setRef(c.ref)
	return c.read(&e, 0)
}

func (c *Cursor) loadPage(node *indexNode, i int, first int64) bool {
	e := &node.entries[i]
	if e[entrySize] == 0 {
		c.buf = append(c.buf[:0], node.unwritten...)
		return c.parse(c.buf, e, first)
	}
	return c.read(e, first)
}

func (c *Cursor) read(e *entry, first int64) bool {
	c.page.Rows = 0
	data, err := c.h.file.Read(e.ref(), c.buf)
	if err != nil {
		return c.fail(err)
	}
	c.buf = data
	return c.parse(data, e, first)
}

func (c *Cursor) parse(data []byte, e *entry, first int64) bool {
	columns := colDuration
	if c.mode == modeSpans {
		columns += 1 + int(c.columns)
	}
	p := &c.page
	if end, ok := parseRows(p, data, columns, e); ok {
		c.starts, c.values, c.durations = &p.Columns[colStart], &p.Columns[colValue], nil
		if c.mode == modeSpans {
			c.durations = &p.Columns[colDuration]
		}
		c.first, c.row, c.pageStart, c.pageEnd = first, 0, c.starts.At(0), end
		if c.pageStart >= e[entryStart] {
			return true
		}
	}
	p.Rows = 0
	return c.fail(c.h.file.Corrupt(e[entryOffset], "malformed page"))
}

// parseRows parses a page of rows, holds it to its entry, and returns the end of its last row.
func parseRows(p *page.Page, data []byte, columns int, e *entry) (end int64, ok bool) {
	zigzag, n := varint.Long(slices.Grow(data, page.Slack), 0)
	end = varint.Signed(zigzag)
	return end, n <= len(data) && p.Parse(data[n:]) == nil && len(p.Columns) == columns && int64(p.Rows) == e[entryRows] && end <= e[entryEnd]
}
