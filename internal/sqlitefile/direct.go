package sqlitefile

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/parallel"
)

// A selection of plain columns, joined by id, is read straight from the pages, several times as
// fast as SQLite steps through it. One goroutine decodes batches of rows while the caller's uses them.

// The kinds of value.
const (
	isNull uint8 = iota
	isInteger
	isFloat
	isText
	isBlob
)

// A value is one column of a row. n is an integer, a float's bits, or a text's place and length in its batch.
type value struct {
	n    int64
	kind uint8
}

const (
	batchValues, batchText = 1 << 14, 1 << 18
	maxRemembered          = 1 << 15
)

// A batch is some rows, one after another.
type batch struct {
	values []value
	text   []byte
}

// A part is the share that one table has in a selection. A row has its values from first to last.
type part struct {
	cursor
	alias    string
	columns  []string // the table's
	idColumn int      // the one that stands for the row's id, or -1
	by       int      // where a row has the id to seek
	first    int
	last     int
	wanted   []int // for each of the table's columns, its place after first, or -1
	defaults []bool

	// A small table is asked for the same rows again and again, and those are remembered.
	highest    int64
	remembered map[int64][]value
}

// A plan is how a selection is read from the pages. The first value of a row is always NULL.
type plan struct {
	parts  []*part
	places []int // of the selection's columns in a row
	width  int
}

var realType = lazy.Regexp(`(?i)REAL|FLOA|DOUB`) //nolint:misspell // as SQLite matches it

// plan returns nil for a selection that takes SQLite.
func (db *DB) plan(sel *Selection) *plan {
	if db.pages == nil || sel.From != "" || sel.Rest != "" {
		return nil
	}
	p, names := &plan{width: 1}, slices.Clone(sel.Columns)
	for _, join := range sel.Joins {
		names = append(names, join.By)
	}
	places := make([]int, len(names))
	for i, join := range append([]Join{{Alias: "x", Table: sel.Table}}, sel.Joins...) {
		t := db.part(join.Table, join.Alias, names)
		if t == nil || join.From != "" {
			return nil
		}
		if i > 0 {
			if t.by = places[len(sel.Columns)+i-1]; t.by == 0 || t.idColumn < 0 || t.columns[t.idColumn] != "id" {
				return nil
			}
		}
		t.first = p.width
		for j, name := range names {
			if column := t.column(name); column >= 0 {
				for len(t.wanted) <= column {
					t.wanted = append(t.wanted, -1)
				}
				if t.wanted[column] < 0 {
					t.wanted[column] = p.width - t.first
					p.width++
				}
				places[j] = t.first + t.wanted[column]
			}
		}
		t.last, p.parts = p.width, append(p.parts, t)
	}
	for i, name := range sel.Columns {
		if places[i] == 0 && name != "" {
			return nil
		}
	}
	p.places = places[:len(sel.Columns)]
	return p
}

// column returns the index of a column such as "x.start", or -1 if it is not this table's.
func (t *part) column(name string) int {
	if column, ok := strings.CutPrefix(name, t.alias+"."); ok {
		return slices.Index(t.columns, column)
	}
	return -1
}

// part returns nil if a table's pages do not hold the named columns just as SQLite gives them.
func (db *DB) part(table, alias string, names []string) *part {
	t, plain := &part{cursor: cursor{pages: db.pages}, alias: alias, idColumn: -1, highest: math.MinInt64}, db.Has(table)
	if !plain {
		return nil
	}
	// A key that has no index is the row's id.
	const sql = `SELECT c.name, c.type, c.hidden, c.dflt_value NOT NULL, c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(#) WHERE origin = 'pk'),
		(SELECT rootpage FROM sqlite_schema WHERE type = 'table' AND name = #) FROM pragma_table_xinfo(#) c ORDER BY c.cid`
	for r := range db.Query(strings.ReplaceAll(sql, "#", sqlite3.Quote(table))) {
		if r.Int(4) != 0 {
			t.idColumn = len(t.columns)
		}
		t.columns, t.defaults, t.root = append(t.columns, r.Text(0)), append(t.defaults, r.Int(3) != 0), uint32(r.Int(5))
		plain = plain && r.Int(2) == 0 && (!realType().Match(r.Bytes(1)) || !slices.Contains(names, alias+"."+r.Text(0)))
	}
	if db.err != nil || !plain {
		return nil
	}
	return t
}

// rows yields the rows from the first on. It reports false if SQLite must read the rest.
func (p *plan) rows(db *DB, yield func(*Row) bool) bool {
	r := &Row{places: p.places, db: db}
	for b := range parallel.FillAhead(db.env.Workers, 4, p.fill) {
		if db.Fail(db.ctx.Err()); db.err != nil {
			return true
		}
		r.text = b.text
		for rest := b.values; len(rest) > 0; rest = rest[p.width:] {
			if r.values = rest[:p.width]; !yield(r) {
				return true
			}
		}
	}
	return !p.parts[0].failed
}

// fill decodes the next rows, and reports whether more may follow.
func (p *plan) fill(b *batch) bool {
	b.values, b.text = slices.Grow(b.values[:0], batchValues+p.width), b.text[:0]
	x := p.parts[0]
	for at := 0; at < batchValues && len(b.text) < batchText; at += p.width {
		row := b.values[at : at+p.width]
		if !x.next() {
			return false
		}
		ok := x.decode(row[x.first:x.last], b)
		for _, t := range p.parts[1:] {
			ok = ok && t.join(row[t.by], row[t.first:t.last], b)
		}
		if !ok {
			x.failed = true
			return false
		}
		b.values = b.values[:at+p.width]
	}
	return true
}

// join sets values to those of the row with an id, or to NULL if there is none.
func (t *part) join(id value, values []value, b *batch) bool {
	if id.kind != isInteger {
		clear(values)
		return id.kind == isNull
	}
	again := id.n <= t.highest
	if !again {
		t.highest = id.n
	} else if known, ok := t.remembered[id.n]; ok {
		copy(values, known)
		return true
	}
	text := len(b.text)
	if !t.seek(id.n) {
		clear(values)
		return !t.failed
	}
	ok := t.decode(values, b)
	if again && text == len(b.text) && len(t.remembered) < maxRemembered {
		if t.remembered == nil {
			t.remembered = map[int64][]value{}
		}
		t.remembered[id.n] = slices.Clone(values)
	}
	return ok
}

// sizes has the bytes that a value takes, by its type in a record. The types from 12 on are texts.
var sizes = [12]uint8{0, 1, 2, 3, 4, 6, 8, 8}

// decode sets values from the row's record, which is a header with each column's type, and then their bytes.
func (t *part) decode(values []value, b *batch) bool {
	size := len(t.record)
	data := t.record[:size+slack/2]
	headerSize, at := number(data, 0)
	if headerSize > uint64(size) {
		return false
	}
	body := int(headerSize)
	for column, place := range t.wanted {
		var kind uint64
		if at >= int(headerSize) { // the column was added after the row
			if place >= 0 && t.defaults[column] {
				return false
			}
		} else if kind = uint64(data[at]); kind < 0x80 {
			at++
		} else if kind, at = number(data, at); kind > 2*maxText {
			return false
		}
		start := body
		if kind < 12 {
			body += int(sizes[kind])
		} else {
			body += int(kind-12) >> 1
		}
		if place < 0 {
			continue
		} else if body > size {
			return false
		}
		switch {
		case kind-1 < 6:
			values[place] = value{int64(binary.BigEndian.Uint64(data[start:])) >> ((64 - 8*uint(body-start)) & 63), isInteger}
		case kind|1 == 9:
			values[place] = value{int64(kind - 8), isInteger}
		case kind >= 12:
			values[place] = value{int64(len(b.text))<<32 | int64(body-start), isBlob - uint8(kind&1)}
			b.text = append(b.text, data[start:body]...)
		case kind == 7:
			values[place] = value{int64(binary.BigEndian.Uint64(data[start:])), isFloat}
		case kind != 0:
			return false
		case column == t.idColumn:
			values[place] = value{t.id, isInteger}
		default:
			values[place] = value{}
		}
	}
	return true
}
