package statesystem

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/internal/strtab"
)

// Keep gives a new builder all that a complete history has but its notes, so that more can be added.
// The attributes keep their quarks, and can no longer change. Those in except are left empty.
//
// Strings keep their codes and records their addresses, so most pages are copied as they are.
// Only each attribute's last page is taken apart, since its last state may come to last longer.
func (rows rowWriter) Keep(ctx context.Context, h *History, except ...Quark) error {
	b := rows.b
	if h.build.Load() != nil || h.of != nil {
		return fmt.Errorf("only a complete history can be added to: %w", ErrBuilding)
	}
	b.setStart(h.Start())
	b.latest, b.touched = h.End()-1, true
	if err := cmp.Or(b.keepTexts(ctx, h), b.keepTotals(h)); err != nil {
		return err
	}
	var c Cursor
	for q := Quark(0); int(q) < h.Len() && b.err == nil; q++ {
		if b.AddUnder(h.Parent(q), h.Name(q)) != q {
			b.fail(h.file.Corrupt(0, "two attributes have one path"))
		} else if !slices.Contains(except, q) {
			c.reset(h, q)
			b.fail(b.keepRows(ctx, &c))
		}
	}
	return b.err
}

// keepTexts copies the dictionary and the heap.
func (b *Builder) keepTexts(ctx context.Context, h *History) error {
	d := &b.build.dictionary
	for code := range h.archive.Words {
		word, err := h.text(code)
		if err != nil {
			return err
		}
		hash := strtab.Hash(word)
		if _, known := d.find(word, hash); known {
			return h.file.Corrupt(0, "the dictionary has a word twice")
		}
		d.add(word, hash)
	}
	segments, err := h.archive.segments()
	var block []byte
	for i := 0; i < len(segments) && err == nil; i++ {
		if block, err = h.file.Read(segments[i], block); err == nil {
			b.build.heap.segments, err = append(b.build.heap.segments, b.write(block)), ctx.Err()
		}
	}
	return err
}

// keepRows copies the attribute that c is on.
func (b *Builder) keepRows(ctx context.Context, c *Cursor) error {
	q := c.quark
	a, l, p := b.build.attribute(q), b.build.backlog(q), b.feedOf(q).pager
	a.mode, a.fixed, a.columns = c.mode|modeKept, c.kind, c.columns
	summed, _ := c.h.Rows().Summed(q) // keepTotals has met any error
	if l.summed = ^summed; c.err != nil || !c.SeekIndex(c.rows-1) {
		return c.err
	}
	if c.height > 0 {
		top, err := c.h.topNode(&c.series)
		if err == nil {
			err = p.keepPages(ctx, c, l, top, c.first)
		}
		if err != nil {
			return err
		}
	}
	columns := make([]int64, c.columns)
	for c.row = 0; c.row < c.page.Rows; c.row++ {
		kind, bits := Kind(c.page.Columns[colKind].At(c.row)), c.values.At(c.row)
		if kind == KindNull {
			bits = 0
		}
		for i := range columns {
			columns[i] = c.Column(i)
		}
		switch {
		case kind > KindBytes:
			return c.h.file.Corrupt(c.ref.Offset, "a value has an unknown kind")
		case c.mode == modeSpans:
			p.add(l, rowHead(q, kind, spanFlag, 0), c.Start(), c.End(), bits, columns)
		case c.row < c.page.Rows-1:
			p.add(l, rowHead(q, kind, 0, 0), c.Start(), c.End(), bits, nil)
		default:
			a.since, a.kind, a.bits = c.Start()-b.start, kind, bits
		}
	}
	return p.err
}

// keepPages copies the pages under a node that hold its first rows, and indexes them anew.
func (p *pager) keepPages(ctx context.Context, c *Cursor, l *backlog, node *indexNode, rows int64) (err error) {
	for i := 0; i < len(node.entries) && node.before(i) < rows && err == nil; i++ {
		e := node.entries[i]
		if e[entryHeight] > 0 {
			var child *indexNode
			if child, err = c.h.childNode(&c.series, node, i); err == nil {
				err = p.keepPages(ctx, c, l, child, rows-node.before(i))
			}
		} else if p.buf, err = c.h.file.Read(e.ref(), p.buf); err == nil {
			e.setRef(p.write(p.buf))
			p.addEntry(l, &e)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (b *Builder) keptError(q Quark) error {
	return fmt.Errorf("%w: %s belongs to the saved history, and cannot change; add an attribute of your own", ErrType, b.describe(q))
}
