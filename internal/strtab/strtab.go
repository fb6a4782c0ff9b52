// Package strtab numbers the strings of a file that repeat, so that the records which
// a reader sorts stay small.
package strtab

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/stateline-go/stateline/internal/varint"
)

// Text is a string as a record holds it: the varint of twice its number in the table, or of twice
// its length plus one and then its bytes. Equal strings give equal Texts.
type Text []byte

// Empty is the empty string.
var Empty = Text{0}

const (
	entryBytes   = 128 // what a string in the table costs beyond its text
	longestEntry = 64 << 10
	recentBits   = 11
)

// A Table takes strings until its room is spent. Later ones travel with their records,
// so that a file of unique names cannot make it grow without end.
type Table struct {
	// Clean, if set, turns a string into what is read back, once for each that the table takes.
	// It takes none that Clean does not say to keep.
	Clean func(string) (text string, keep bool)

	entries []entry
	index   Index // of entries
	texts   []string
	room    int64                   // in bytes
	recent  *[1 << recentBits]entry // by a hash that is cheaper than the index's
}

type entry struct {
	key  string
	code Text
}

// New returns a table with room for about so many bytes.
func New(room int64) *Table {
	return &Table{room: room, texts: []string{""}, recent: new([1 << recentBits]entry)}
}

// Text returns the form of s that records take. It stays valid.
func (t *Table) Text(s []byte) Text {
	const golden = 0x9E3779B97F4A7C15 // 2^64 over the golden ratio, which scatters what it multiplies
	n := len(s)
	if n == 0 {
		return Empty
	}
	var h uint64
	if n >= 8 {
		h = binary.LittleEndian.Uint64(s[n-8:])
		for i := 0; i < n-8; i += max(8, n/8) { // a long name differs from its like anywhere
			h = (bits.RotateLeft64(h, 29) ^ binary.LittleEndian.Uint64(s[i:])) * golden
		}
	} else {
		h = uint64(s[0])<<8 | uint64(s[n/2])<<16 | uint64(s[n-1])<<24
	}
	slot := &t.recent[(h+uint64(n))*golden>>(64-recentBits)]
	if slot.key == string(s) {
		return slot.code
	}
	hash := uint32(maphash.Bytes(seed, s))
	if i, ok := t.index.Find(hash, func(i int) bool { return t.entries[i].key == string(s) }); ok {
		*slot = t.entries[i]
		return slot.code
	}
	e, kept := t.add(string(s))
	if kept {
		t.index.Add(hash, len(t.entries))
		*slot, t.entries = e, append(t.entries, e)
	}
	return e.code
}

func (t *Table) add(key string) (e entry, kept bool) {
	text, keep := key, true
	if t.Clean != nil {
		text, keep = t.Clean(key)
	}
	if !keep || t.room <= 0 || len(key) > longestEntry {
		return entry{code: AppendInline(make(Text, 0, len(text)+binary.MaxVarintLen32), text)}, false
	}
	e = entry{key, binary.AppendUvarint(nil, uint64(len(t.texts))<<1)}
	t.texts = append(t.texts, text)
	if t.room -= int64(len(key) + entryBytes); text != key {
		t.room -= int64(len(text))
	}
	return e, true
}

// Seal frees what only [Table.Text] needs.
func (t *Table) Seal() { t.entries, t.index, t.recent = nil, Index{}, nil }

// AppendInline appends the Text of a string that is not expected to repeat.
func AppendInline[T string | []byte](to []byte, s T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(s))<<1|1), s...)
}

// Append appends a Text.
func Append(to []byte, text Text) []byte {
	switch len(text) { // the usual cases are much cheaper than a copy
	case 1:
		return append(to, text[0])
	case 2:
		return append(to, text[0], text[1])
	}
	return append(to, text...)
}

// Plain returns the string that a Text stands for.
func (t *Table) Plain(text Text) string {
	var c Cursor
	c.Open(t, text, 0)
	return c.Text()
}

// A Cursor reads a record back.
type Cursor struct {
	Data  []byte
	At    int
	table *Table
	// copied is Data as a string, made when first needed, so that a record's strings share one allocation.
	copied string
}

// Open moves to a place in a record of a table. Returning a new cursor would cost more than reading a short record.
func (c *Cursor) Open(t *Table, record []byte, at int) {
	c.Data, c.At, c.table, c.copied = record, at, t, ""
}

// Number reads a varint.
func (c *Cursor) Number() (n uint64) {
	n, c.At = varint.Own(c.Data, c.At)
	return n
}

// Text reads a string.
func (c *Cursor) Text() string { return c.TextOf(c.table) }

// TextOf reads a string of another table.
func (c *Cursor) TextOf(t *Table) string {
	n := c.Number()
	if n&1 == 0 {
		return t.texts[n>>1]
	}
	if c.copied == "" {
		c.copied = string(c.Data)
	}
	start := c.At
	c.At += int(n >> 1)
	return c.copied[start:c.At]
}
