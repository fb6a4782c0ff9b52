package statesystem

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/recent"
)

// The heap holds records that are read rarely: attachments, bytes, and strings
// that are not in the dictionary. Each builder fills one segment at a time. A
// record's address is its segment's number, then its offset in segmentBits bits.
const (
	segmentBits    = 15
	maxSegmentSize = 1<<segmentBits + MaxValueLength + binary.MaxVarintLen64
)

type heap struct {
	mu       sync.Mutex
	segments []blockfile.Ref // zero for one that is still being filled
	cache    [512]atomic.Pointer[segment]
}

type segment struct {
	number int64
	data   string
}

// textWriter is one builder's way into the dictionary and the heap.
type textWriter struct {
	// recent knows strings by address, which spares hashing a name that a
	// source passes again and again. Holding a string keeps its address unique.
	recent *[1 << recentBits]recentText
	// seen holds hashes of attached strings, which enter the dictionary only
	// when they come again.
	seen *[1 << recentBits]uint64
	// lists spares encoding a short attachment that comes again and again.
	lists *[1 << listBits]recentList
	// names has those of attached fields, by their places.
	names [16]recentText

	number           int64 // of the segment being filled, if it is not empty
	segment          []byte
	record, squeezed []byte
}

const recentBits = 14

type recentText struct {
	text string
	code int64
}

var hashSeed = maphash.MakeSeed()

func (w *textWriter) recall(s string) (slot *recentText, ok bool) {
	if w.recent == nil {
		w.recent = new([1 << recentBits]recentText)
	}
	slot = w.slot(s)
	return slot, slot.holds(s)
}

func (w *textWriter) slot(s string) *recentText {
	return &w.recent[uint64(uintptr(unsafe.Pointer(unsafe.StringData(s))))*0x9e3779b97f4a7c15>>(64-recentBits)]
}

func (r *recentText) holds(s string) bool {
	return recent.Same(r.text, s) && s != ""
}

// encode returns the integer that stands for v in a page.
func (b *Builder) encode(v Value) int64 {
	switch v.kind {
	case KindString:
		return b.stringCode(v.text)
	case KindBytes:
		return heapBase + addRecord(b, v.text)
	}
	return v.bits
}

func (b *Builder) stringCode(s string) int64 {
	slot, ok := b.text.recall(s)
	if ok {
		return slot.code
	}
	code, ok := b.build.dictionary.intern(s)
	if !ok {
		code = heapBase + addRecord(b, s)
	}
	if len(s) <= maxWordLength {
		*slot = recentText{s, code}
	}
	return code
}

// repeatedCode returns the code of a string that has been seen before.
func (b *Builder) repeatedCode(s string) (int64, bool) {
	w := &b.text
	if slot, ok := w.recall(s); ok {
		return slot.code, true
	}
	if w.seen == nil {
		w.seen = new([1 << recentBits]uint64)
	}
	hash := maphash.String(hashSeed, s)
	if slot := &w.seen[hash>>(64-recentBits)]; *slot != hash {
		*slot = hash
		return 0, false
	}
	return b.stringCode(s), true
}

// addRecord stores a record in the heap and returns its address.
func addRecord[T string | []byte](b *Builder, record T) int64 {
	w, h := &b.text, &b.build.heap
	if len(w.segment) == 0 {
		h.mu.Lock()
		w.number, h.segments = int64(len(h.segments)), append(h.segments, blockfile.Ref{})
		h.mu.Unlock()
	}
	address := w.number<<segmentBits | int64(len(w.segment))
	w.segment = appendRecord(w.segment, record)
	if len(w.segment) >= min(b.build.options.PageSize<<8, 1<<segmentBits) {
		b.sealSegment()
	}
	return address
}

func (b *Builder) sealSegment() {
	w, h := &b.text, &b.build.heap
	if len(w.segment) == 0 {
		return
	}
	w.squeezed = s2.EncodeSnappy(w.squeezed[:cap(w.squeezed)], w.segment)
	ref := b.write(w.squeezed)
	w.segment = w.segment[:0]
	h.mu.Lock()
	h.segments[w.number] = ref
	h.mu.Unlock()
}

func (b *Builder) writeSegmentTable() blockfile.Ref {
	var table []byte
	for _, ref := range b.build.heap.segments {
		table = appendRef(table, ref)
	}
	return b.write(table)
}

func readSegmentTable(file *blockfile.File, ref blockfile.Ref) (segments []blockfile.Ref, err error) {
	err = parseBlock(file, ref, "heap table", func(p *parser) { segments = append(segments, p.ref()) })
	return segments, err
}

// read returns the record at an address whose segment is stored at ref.
func (h *heap) read(file *blockfile.File, ref blockfile.Ref, address int64) (string, error) {
	number := address >> segmentBits
	slot := &h.cache[number%int64(len(h.cache))]
	s := slot.Load()
	if s == nil || s.number != number {
		data, err := readSegment(file, ref)
		if err != nil {
			return "", err
		}
		if s = (&segment{number, data}); len(data) <= 2<<segmentBits {
			slot.Store(s)
		}
	}
	record, ok := recordAt(s.data, address)
	if !ok {
		return "", file.Corrupt(ref.Offset, "a record lies outside its segment")
	}
	return record, nil
}

func readSegment(file *blockfile.File, ref blockfile.Ref) (string, error) {
	squeezed, err := file.Read(ref, nil)
	if err != nil {
		return "", err
	}
	if size, err := s2.DecodedLen(squeezed); err != nil || size > maxSegmentSize {
		return "", file.Corrupt(ref.Offset, "a heap segment has an impossible length")
	}
	data, err := s2.Decode(nil, squeezed)
	if err != nil {
		return "", file.Corrupt(ref.Offset, "malformed heap segment")
	}
	return unsafe.String(unsafe.SliceData(data), len(data)), nil
}

func recordAt(segment string, address int64) (string, bool) {
	p := parser{rest: segment}
	p.take(address & (1<<segmentBits - 1))
	record := p.record()
	return record, !p.bad
}
