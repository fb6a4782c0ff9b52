// Package extsort is a stable external sort of records with a key of int64
// words and a payload of bytes.
//
// Records collect in a batch of at most half the memory budget. A full batch is
// sorted and written as a run to one temporary file by a second goroutine, while
// another fills. Sort merges the runs. If one batch holds all, no file is made.
package extsort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
)

const (
	minBatch   = 4 << 20
	maxBatch   = 1 << 30
	maxPayload = 1 << 30
	checkEvery = 1 << 12 // records, between looks at a context
)

var errFinished = errors.New("extsort: the sorter is already sorted or closed")

// Sorter sorts records by key, in signed lexicographic order. Records with
// equal keys keep the order in which they were added. A Sorter is not safe for
// concurrent use.
type Sorter struct {
	words  int
	memory int64
	kept   int64 // of that, once it is sorted
	dir    string
	count  int64

	filling *batch
	spare   *batch     // belongs to the spilling goroutine while spilled is set
	spilled chan error // the outcome of the spill under way, if any
	file    *runFile

	sorted bool
	err    error
}

// New returns a Sorter for keys of keyWords words, at least one. It uses about
// memory bytes at most, or a few records' worth if that is more, and keeps its
// temporary file in dir ([os.TempDir] if empty).
func New(keyWords int, memory int64, dir string) *Sorter {
	s := &Sorter{words: keyWords, kept: max(memory, 0), dir: dir}
	return s.Borrowing(memory)
}

// Borrowing lets an empty Sorter use up to so many bytes until it is sorted, if that is more than its own.
func (s *Sorter) Borrowing(memory int64) *Sorter {
	s.memory = max(s.memory, memory)
	s.filling = s.newBatch()
	return s
}

func (s *Sorter) newBatch() *batch {
	return &batch{words: s.words, limit: s.batchLimit(0)}
}

// batchLimit returns the size of a batch once there are so many runs. Small
// batches sort faster, as they stay in the cache, so they grow only as the
// merge gets wide.
func (s *Sorter) batchLimit(runs int) int {
	first := max(s.memory/32, minBatch)
	half := (s.memory - int64(s.writeBuffer())) / 2
	return int(min(min(first, maxBatch)*int64(1+runs/32), half, maxBatch))
}

func (s *Sorter) writeBuffer() int { return int(min(s.memory/16, maxBuffer)) }

// Len returns the number of records added.
func (s *Sorter) Len() int64 { return s.count }

// Add adds a record. It copies key and payload.
func (s *Sorter) Add(key []int64, payload []byte) error {
	switch {
	case s.err != nil:
		return s.err
	case s.sorted:
		return errFinished
	case len(key) != s.words:
		return fmt.Errorf("extsort: a key of %d words, want %d", len(key), s.words)
	case len(payload) > maxPayload:
		return fmt.Errorf("extsort: a record of %d bytes exceeds the limit of %d", len(payload), maxPayload)
	}
	for !s.filling.add(key, payload) {
		if err := s.spill(); err != nil {
			return err
		}
	}
	s.count++
	return nil
}

// spill starts writing the filling batch, and puts an empty one in its place.
func (s *Sorter) spill() error {
	if err := s.readyFile(); err != nil {
		return err
	}
	s.spare.limit = s.batchLimit(len(s.file.runs))
	full, file, done := s.filling, s.file, make(chan error, 1)
	s.filling, s.spare, s.spilled = s.spare, full, done
	go func() {
		full.sort()
		err := file.writeSorted(full)
		full.reset()
		done <- err
	}()
	return nil
}

// readyFile waits for the spill under way, or makes the file for the first.
func (s *Sorter) readyFile() error {
	err := s.wait()
	if s.file == nil {
		s.file, err = createRunFile(s.dir, s.words, s.writeBuffer())
		s.spare = s.newBatch()
	}
	return s.fail(err)
}

// wait waits for the spill under way.
func (s *Sorter) wait() (err error) {
	if s.spilled != nil {
		err, s.spilled = <-s.spilled, nil
	}
	return err
}

func (s *Sorter) fail(err error) error {
	if err != nil {
		s.err = fmt.Errorf("sorting in a temporary file: %w", err)
	}
	return s.err
}

// Sort returns the records in order. Nothing can be added afterwards. Each call
// returns a new Iterator from the start, valid until Close.
func (s *Sorter) Sort() (*Iterator, error) {
	if s.err == nil && !s.sorted {
		s.sorted, s.err = true, s.finish()
	}
	if s.err != nil {
		return nil, s.err
	}
	if s.file == nil {
		return &Iterator{batch: s.filling, key: make([]int64, s.words)}, nil
	}
	return s.file.merge(s.file.runs, s.kept), nil
}

func (s *Sorter) finish() error {
	s.filling.sort()
	if b := s.filling; s.file == nil && (s.kept == s.memory || b.count == 0 || int64(b.held+8*b.count) <= s.kept) {
		b.scratch = nil
		return nil
	}
	if err := s.readyFile(); err != nil {
		return err
	}
	err := s.file.writeSorted(s.filling)
	s.filling, s.spare = nil, nil
	if err == nil {
		err = s.file.reduce(s.memory, s.kept)
	}
	return s.fail(err)
}

// All yields each record's key and payload, in order. It ends as soon as *err is set: by the
// loop, or to its own error or that of ctx.
func (s *Sorter) All(ctx context.Context, err *error) iter.Seq2[[]int64, []byte] {
	return func(yield func([]int64, []byte) bool) {
		it, failed := s.Sort()
		for n := 0; failed == nil && *err == nil; n++ {
			switch {
			case n%checkEvery == 0 && ctx.Err() != nil:
				failed = ctx.Err()
			case !it.Next():
				*err = it.Err()
				return
			case !yield(it.key, it.payload):
				return
			}
		}
		*err = cmp.Or(*err, failed)
	}
}

// Each visits the records in order, until visit fails or ctx ends.
func (s *Sorter) Each(ctx context.Context, visit func(key []int64, payload []byte) error) (err error) {
	for key, payload := range s.All(ctx, &err) {
		err = visit(key, payload)
	}
	return err
}

// Shift is for keys that begin with a start and the complement of an end. It moves each
// record in time by what offset returns for it. An end that has no limit keeps none.
func (s *Sorter) Shift(ctx context.Context, offset func(key []int64, payload []byte) int64) error {
	old, moved := *s, make([]int64, s.words)
	*s = *New(s.words, s.kept, s.dir).Borrowing(s.memory)
	err := old.Each(ctx, func(key []int64, payload []byte) error {
		by := offset(key, payload)
		copy(moved, key)
		if moved[0] += by; ^key[1] != math.MaxInt64 {
			moved[1] -= by
		}
		if (moved[0] > key[0]) != (by > 0) || moved[1] != key[1] && (moved[1] < key[1]) != (by > 0) {
			return fmt.Errorf("an offset of %d ns takes an event past the limits of time", by)
		}
		return s.Add(moved, payload)
	})
	return errors.Join(err, old.Close())
}

// Close frees the memory and the temporary file. It may be called again.
func (s *Sorter) Close() error {
	_ = s.wait() // the records are being thrown away
	file := s.file
	s.filling, s.spare, s.file, s.err = nil, nil, nil, errFinished
	if file == nil {
		return nil
	}
	return file.close()
}
