package statesystem

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// A History answers queries about the attributes of its Tree. It is safe for
// concurrent use, also while it is being built.
type History struct {
	*Tree
	file    *blockfile.File
	build   atomic.Pointer[build] // nil once the history is complete
	archive *archive              // set before build is nil
	closed  atomic.Bool

	// Of a snapshot.
	of    *History
	shots []series
	notes map[string][]byte
}

// lockBuild returns the running build with its lock held, or nil if the history
// is complete.
func (h *History) lockBuild() *build {
	s := h.build.Load()
	if s == nil {
		return nil
	}
	s.mu.Lock()
	if h.build.Load() == nil {
		s.mu.Unlock()
		return nil
	}
	return s
}

// Start returns the first time of the history.
func (h *History) Start() int64 {
	if s := h.lockBuild(); s != nil {
		defer s.mu.Unlock()
		return s.root.start
	}
	return h.archive.Start
}

// End returns the first time after the history. It grows while the build runs.
func (h *History) End() int64 {
	if s := h.lockBuild(); s != nil {
		defer s.mu.Unlock()
		return s.root.end()
	}
	return h.archive.End
}

// Complete reports whether the build has been closed.
func (h *History) Complete() bool { return h.build.Load() == nil }

// ID returns the identity that the history got when its build began.
func (h *History) ID() uuid.UUID {
	if s := h.build.Load(); s != nil {
		return s.id
	}
	return h.archive.ID
}

// Producers returns the handlers that built the history.
func (h *History) Producers() []Producer {
	if s := h.build.Load(); s != nil {
		return slices.Clone(s.options.Producers)
	}
	return slices.Clone(h.archive.Producers)
}

// A Description says what is stored for a quark.
type Description struct {
	Kind    Kind  // of its values; null if it never had one
	Rows    int64 // that a Cursor sees
	Spans   bool  // it holds spans, such as calls
	Columns int   // of each span
}

// Describe says what is stored for q, without reading it.
func (h *History) Describe(q Quark) (Description, error) {
	var s series
	err := h.series(q, &s)
	return Description{Kind: s.kind, Rows: s.rows, Spans: s.mode == modeSpans, Columns: int(s.columns)}, err
}

// Close releases the history. Later queries fail with ErrClosed. Closing one
// that is still being built makes its build fail.
func (h *History) Close() error {
	if h.closed.Store(true); h.of != nil {
		return nil
	}
	return h.file.Close()
}

// usable reports why q cannot be queried.
func (h *History) usable(q Quark) error {
	if h.closed.Load() {
		return ErrClosed
	}
	if !h.has(q) {
		return fmt.Errorf("%w: quark %d", ErrQuark, q)
	}
	return nil
}

// decode turns what a page holds back into a value.
func (h *History) decode(kind Kind, bits int64) (Value, error) {
	switch kind {
	case KindNull:
		return Value{}, nil
	case KindInt32, KindInt64, KindFloat64:
		return Value{bits: bits, kind: kind}, nil
	case KindString, KindBytes:
		text, err := h.text(bits)
		return Value{text: text, kind: kind}, err
	}
	return Value{}, h.file.Corrupt(0, "a value has an unknown kind")
}

// A running build has no damage, so only a made-up handle leads to a missing text.
var errNoAttachment = fmt.Errorf("%w: no such attachment", ErrRange)

func (h *History) text(code int64) (string, error) {
	if h.of != nil {
		return h.of.text(code)
	}
	if code >= heapBase {
		return h.record(code - heapBase)
	}
	if s := h.build.Load(); s != nil {
		s.dictionary.mu.Lock()
		defer s.dictionary.mu.Unlock()
		if code >= int64(s.dictionary.codes.Len()) {
			return "", errNoAttachment
		}
		return s.dictionary.block(code).Load()[code%wordsPerBlock], nil
	}
	return h.archive.dictionary.word(h.file, code)
}

// record reads from the heap.
func (h *History) record(address int64) (string, error) {
	if h.of != nil {
		return h.of.record(address)
	}
	number := uint64(address >> segmentBits)
	if s := h.lockBuild(); s != nil {
		defer s.mu.Unlock()
		if err := s.readable(); err != nil {
			return "", err
		}
		if w := &s.root.text; len(w.segment) > 0 && uint64(w.number) == number {
			record, ok := recordAt(string(w.segment), address)
			if !ok {
				return "", errNoAttachment
			}
			return strings.Clone(record), nil
		}
		if number >= uint64(len(s.heap.segments)) {
			return "", errNoAttachment
		}
		return s.heap.read(h.file, s.heap.segments[number], address)
	}
	segments, err := h.archive.segments()
	if err != nil {
		return "", err
	}
	if number >= uint64(len(segments)) {
		return "", h.file.Corrupt(h.archive.Heap.Offset, "a record is not in the heap")
	}
	return h.archive.heap.read(h.file, segments[number], address)
}
