package sqlitefile

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// This file reads the rows of a table from its pages, as https://sqlite.org/fileformat2.html
// specifies them. It gives up at anything unexpected, and SQLite then says what is wrong.

const (
	interiorPage, leafPage = 5, 13
	maxDepth               = 20
	windowSize             = 64 << 10
	// slack follows a page or a record in its buffer, so that a number can be read before its place is checked.
	slack = 32
)

// pages is a database's file.
type pages struct {
	file         io.ReaderAt
	size, usable int
	count        uint32
}

// A node is a page on the way from a table's root to a row.
type node struct {
	data      []byte
	leaf      bool
	cells     int
	next      int   // the cell to visit next
	low, high int64 // its rows' ids are above low, and at most high
}

// A cursor reads the rows of one table.
type cursor struct {
	*pages
	root   uint32
	path   [maxDepth]node
	depth  int // of path that is in use
	failed bool

	id     int64
	record []byte // of the row, valid until the next
	whole  []byte // holds a record that overflows its page

	last, windowStart uint32 // pages
	window            []byte
}

// read fills a buffer with a page. The first is never one of a table's. Where the table's
// pages lie close together, it reads many at once.
func (c *cursor) read(page uint32, buffer []byte) bool {
	if page < 2 || page > c.count {
		return false
	}
	step, at := page-c.last, (int64(page)-int64(c.windowStart))*int64(c.size)
	if c.last = page; at < 0 || at >= int64(len(c.window)) {
		size := int64(c.size)
		if step <= 3 {
			size = min(windowSize, int64(c.count-page+1)*size)
		}
		c.window, c.windowStart, at = slices.Grow(c.window[:0], int(size))[:size], page, 0
		if _, err := c.file.ReadAt(c.window, int64(page-1)*int64(c.size)); err != nil {
			return false
		}
	}
	copy(buffer[:c.size], c.window[at:])
	return true
}

// number reads a number in SQLite's form, which has its highest bits first.
func number(data []byte, at int) (v uint64, end int) {
	for end = at; end < at+8; end++ {
		if v = v<<7 | uint64(data[end]&0x7f); data[end] < 0x80 {
			return v, end + 1
		}
	}
	return v<<8 | uint64(data[end]), end + 1
}

// push goes down to a page. Only a root may be empty, and the ranges of ids do not overlap, so
// that even in a damaged file no page is visited twice.
func (c *cursor) push(page uint32, low, high int64) {
	if c.failed = c.failed || c.depth == maxDepth || low >= high; c.failed {
		return
	}
	n := &c.path[c.depth]
	if n.data == nil {
		n.data = make([]byte, c.size+slack)
	}
	ok := c.read(page, n.data)
	n.leaf, n.cells, n.next, n.low, n.high = n.data[0] == leafPage, int(binary.BigEndian.Uint16(n.data[3:])), 0, low, high
	c.failed = !ok || !n.leaf && n.data[0] != interiorPage || 12+2*n.cells > c.usable || n.cells == 0 && c.depth > 0
	c.depth++
}

// cell returns the id in a node's cell, and the size of its record and where that starts or,
// in an interior node, the page of the rows up to that id.
func (c *cursor) cell(n *node, i int) (id int64, sizeOrPage uint64, at int) {
	if n.leaf {
		at = int(binary.BigEndian.Uint16(n.data[8+2*i:]))
	} else {
		at = int(binary.BigEndian.Uint16(n.data[12+2*i:]))
	}
	switch {
	case at >= c.usable || at < 8+2*n.cells:
		c.failed = true
		return 0, 0, 0
	case n.leaf:
		sizeOrPage, at = number(n.data, at)
	default:
		sizeOrPage, at = uint64(binary.BigEndian.Uint32(n.data[at:])), at+4
	}
	key, at := number(n.data, at)
	return int64(key), sizeOrPage, at
}

// descend goes down to an interior node's ith child.
func (c *cursor) descend(n *node, i int) {
	low, high, page := n.low, n.high, uint64(binary.BigEndian.Uint32(n.data[8:]))
	if i > 0 {
		low, _, _ = c.cell(n, i-1)
	}
	if i < n.cells {
		high, page, _ = c.cell(n, i)
	}
	c.failed = c.failed || low < n.low || high > n.high
	c.push(uint32(page), low, high)
}

// next moves to the next row, and reports whether there is one.
func (c *cursor) next() bool {
	if c.depth == 0 {
		c.push(c.root, math.MinInt64, math.MaxInt64)
	}
	for !c.failed {
		switch n := &c.path[c.depth-1]; {
		case n.leaf && n.next < n.cells:
			id, size, at := c.cell(n, n.next)
			n.next++
			c.failed = c.failed || id <= n.low || id > n.high
			return c.load(n, id, size, at)
		case !n.leaf && n.next <= n.cells:
			n.next++
			c.descend(n, n.next-1)
		case c.depth == 1:
			return false
		default:
			c.depth--
		}
	}
	return false
}

// seek moves to the row with an id, and reports whether there is one. It is fastest for ids that rise.
func (c *cursor) seek(id int64) bool {
	if c.depth == 0 {
		c.push(c.root, math.MinInt64, math.MaxInt64)
	}
	for c.depth > 1 && (id <= c.path[c.depth-1].low || id > c.path[c.depth-1].high) {
		c.depth--
	}
	for !c.failed {
		n := &c.path[c.depth-1]
		// Ids mostly have no gaps, which tells the cell.
		if i := int64(n.cells) - 1 - (n.high - id); n.leaf && i >= 0 && i < int64(n.cells) {
			if found, size, at := c.cell(n, int(i)); found == id {
				return c.load(n, id, size, at)
			}
		}
		first, last := 0, n.cells
		for first < last {
			middle := (first + last) / 2
			if found, size, at := c.cell(n, middle); found == id && n.leaf {
				return c.load(n, id, size, at)
			} else if found < id {
				first = middle + 1
			} else {
				last = middle
			}
		}
		if n.leaf {
			break
		}
		c.descend(n, first)
	}
	return false
}

// load sets the row. The end of a large record lies in a chain of further pages.
func (c *cursor) load(n *node, id int64, size uint64, at int) bool {
	if c.failed = c.failed || size > maxText; c.failed {
		return false
	}
	local := int(size)
	if most := c.usable - 35; local > most {
		least := (c.usable-12)*32/255 - 23
		if local = least + (local-least)%(c.usable-4); local > most {
			local = least
		}
	}
	if c.failed = at+local > c.usable; c.failed {
		return false
	}
	if c.id, c.record = id, n.data[at:at+local]; local == int(size) {
		return true
	}
	c.whole = slices.Grow(c.whole[:0], int(size)+c.size+slack)
	c.record = append(c.whole[:0], c.record...)
	for page := binary.BigEndian.Uint32(n.data[at+local:]); len(c.record) < int(size) && !c.failed; {
		end := len(c.record)
		more := c.whole[end : end+c.size]
		c.failed = !c.read(page, more)
		page = binary.BigEndian.Uint32(more)
		c.record = c.whole[:min(end+copy(more, more[4:c.usable]), int(size))]
	}
	return !c.failed
}
