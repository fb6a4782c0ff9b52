// Package csvscan splits CSV into fields without allocating, on a goroutine of
// its own. encoding/csv takes several times as long, and gives up on the quotes
// that rocprofv3 leaves unescaped in marker text.
//
// Lines end in LF, CRLF or CR. Spaces around a quoted field are ignored.
package csvscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/internal/parallel"
)

const (
	blockSize = 128 << 10
	// MaxRecord is the length in bytes of the longest record.
	MaxRecord = 4 << 20
	// blocks is how many are in use at once: one on each side, two waiting.
	blocks = 4
)

// ErrTooLong reports a record longer than [MaxRecord].
var ErrTooLong = fmt.Errorf("a row is longer than the limit of %d MiB", MaxRecord>>20)

// Scanner yields the records of one input.
type Scanner struct {
	separator byte
	nextBlock func() (*block, bool)
	// Close stops the reading.
	Close func()

	block  *block
	next   int
	record record
	fields []span
	spare  []span
	err    error
}

// New starts reading r. Close the Scanner before r.
func New(r io.Reader, separator byte) *Scanner {
	s := &Scanner{separator: separator, block: &block{line: 1}}
	s.nextBlock, s.Close = iter.Pull(parallel.FillAhead(2, blocks, filler(r, separator)))
	return s
}

// filler returns what fills a block with the next whole records, and reports whether more may follow.
func filler(r io.Reader, separator byte) func(*block) bool {
	var rest []byte
	line := 1
	return func(b *block) bool {
		// Doubling keeps a long record from being scanned over and over.
		size := max(blockSize, min(2*len(rest), MaxRecord+1))
		data := bytes.NewBuffer(append(slices.Grow(b.data[:0], size+bytes.MinRead), rest...))
		_, b.err = io.CopyN(data, r, int64(size-len(rest)))
		b.data, b.line = data.Bytes(), line
		used := b.split(separator, b.err == io.EOF || b.err == io.ErrUnexpectedEOF)
		line += bytes.Count(b.data[:used], []byte{'\n'})
		if rest = append(rest[:0], b.data[used:]...); len(rest) > MaxRecord {
			b.err = ErrTooLong
		}
		b.used = used
		return b.err == nil
	}
}

// Scan advances to the next record that is not an empty line.
func (s *Scanner) Scan() bool {
	for s.next == len(s.block.records) {
		if s.err = s.block.err; s.err != nil {
			s.record.start = int32(s.block.used)
			return false
		}
		s.block, _ = s.nextBlock()
		s.next = 0
	}
	s.record = s.block.records[s.next]
	s.fields = s.block.fields[s.record.first:s.record.last]
	s.next++
	return true
}

// Err returns what ended the scan, or nil at the end of the input.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Line returns the line on which the record starts.
func (s *Scanner) Line() int {
	return s.block.line + bytes.Count(s.block.data[:s.record.start], []byte{'\n'})
}

// Len returns the number of fields. A record whose quotes break the rules has none.
func (s *Scanner) Len() int { return len(s.fields) }

// Field returns a field without its outer quotes, valid until the next Scan.
func (s *Scanner) Field(i int) []byte {
	f := s.fields[i]
	return s.block.data[f.start:f.end]
}

// Number returns a field's value if it was found to be bare digits. One that was not may still be a number.
func (s *Scanner) Number(i int) (n int64, ok bool) {
	n = s.fields[i].number
	return n - 1, n != 0
}

// Text is like Field, and also undoes doubled quotes.
func (s *Scanner) Text(i int) []byte {
	if !s.record.escaped {
		return s.Field(i)
	}
	return bytes.ReplaceAll(s.Field(i), []byte(`""`), []byte(`"`))
}

// Unterminated reports whether the input ended inside the record's line.
func (s *Scanner) Unterminated() bool { return s.record.unterminated }

// OpenEnded reports whether the input ended in the bare text of a field, which
// may therefore have been longer.
func (s *Scanner) OpenEnded(i int) bool {
	f := s.fields[i]
	return s.record.unterminated && f.end == s.record.end && f.start < f.end
}

// CutOff reports whether that is known to be because the input was cut off.
func (s *Scanner) CutOff() bool {
	return s.record.unterminated && s.block.err == io.ErrUnexpectedEOF
}

// Resplit splits the record again into n fields, of which only the one at text
// may hold separators or quotes. It reports whether there are that many.
func (s *Scanner) Resplit(n, text int) bool {
	data, rest := s.block.data, span{start: s.record.start, end: s.record.end}
	fields := append(s.spare[:0], make([]span, n)...)
	s.spare = fields
	for i := range text {
		at := bytes.IndexByte(data[rest.start:rest.end], s.separator)
		if at < 0 {
			return false
		}
		fields[i] = span{start: rest.start, end: rest.start + int32(at)}
		rest.start += int32(at) + 1
	}
	for i := n - 1; i > text; i-- {
		at := bytes.LastIndexByte(data[rest.start:rest.end], s.separator)
		if at < 0 {
			return false
		}
		fields[i] = span{start: rest.start + int32(at) + 1, end: rest.end}
		rest.end = rest.start + int32(at)
	}
	fields[text] = rest
	for i, f := range fields {
		if f.end-f.start >= 2 && data[f.start] == '"' && data[f.end-1] == '"' {
			fields[i] = span{start: f.start + 1, end: f.end - 1}
		}
	}
	s.fields, s.record.escaped = fields, false
	return true
}

// Pad adds empty fields until the record has n.
func (s *Scanner) Pad(n int) {
	s.spare = append(append(s.spare[:0], s.fields...), make([]span, n-len(s.fields))...)
	s.fields = s.spare
}
