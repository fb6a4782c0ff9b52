package extsort

import (
	"errors"
	"slices"

	"github.com/stateline-go/stateline/internal/fault"
)

const (
	maxBuffer = 256 << 10
	// A merge gives each run a buffer of at least minBuffer, unless it would
	// then take fewer than minFanIn runs at once.
	minBuffer = 8 << 10
	minFanIn  = 4
)

// run is the range of the file that holds a sorted sequence of records.
type run struct{ start, end int64 }

// runFile is a sorter's part of a temporary file. A record is written as
//
//	each key word less the previous record's (zigzag) | payload length | payload
//
// and the first of a run follows the first key of all.
type runFile struct {
	file   *tempFile
	passed bool // on to the next sorter
	runs   []run

	buffer  []byte
	used    int
	written int64
	last    []int64 // the key written last

	first   []int64 // the first key of all
	varies  []bool  // for each word, whether some key differs from first
	largest int     // the longest payload
	touched byte    // keeps the reads that warm the cache from being optimised away
}

func createRunFile(dir string, words, bufferSize int) (*runFile, error) {
	if err := fault.Check(fault.SortCreate); err != nil {
		return nil, err
	}
	file, err := borrowFile(dir)
	if err != nil {
		return nil, err
	}
	return &runFile{
		file:    file,
		written: file.size,
		buffer:  make([]byte, bufferSize),
		last:    make([]int64, words),
		varies:  make([]bool, words),
	}, nil
}

func (f *runFile) close() error {
	if !f.passed {
		f.file.pass(f.file.size) // what this one wrote can be overwritten
	}
	return f.file.release()
}

// writeSorted writes a sorted batch. One that continues the last run's order
// extends that run, so sorted input needs no merge.
func (f *runFile) writeSorted(b *batch) error {
	if b.count == 0 {
		return nil
	}
	key := make([]int64, b.words)
	b.read(0, key)
	if f.first == nil {
		f.first = slices.Clone(key)
	}
	if len(f.runs) == 0 || slices.Compare(key, f.last) < 0 {
		f.runs = append(f.runs, run{start: f.written})
		copy(f.last, f.first)
	}
	for i := range b.items {
		if i%touchAhead == 0 {
			f.touched += b.touch(i)
		}
		if err := f.write(key, b.read(i, key)); err != nil {
			return err
		}
	}
	err := f.flush()
	f.runs[len(f.runs)-1].end = f.written
	return err
}

func headerSize(words int) int { return (words + 1) * maxNumber }

func (f *runFile) write(key []int64, payload []byte) error {
	if need := headerSize(len(key)) + len(payload); need > len(f.buffer)-f.used {
		if err := f.flush(); err != nil {
			return err
		}
		if need > len(f.buffer) {
			f.buffer = make([]byte, need)
		}
	}
	at := f.putKey(key)
	at = putNumber(f.buffer, at, uint64(len(payload)))
	f.used, f.largest = at+len(payload), max(f.largest, len(payload))
	copy(f.buffer[at:], payload)
	return nil
}

func (f *runFile) putKey(key []int64) (end int) {
	buffer, at, last, varies := f.buffer, f.used, f.last[:len(key)], f.varies[:len(key)]
	for w, word := range key {
		delta := word - last[w]
		if delta == 0 {
			buffer[at] = 0
			at++
			continue
		}
		last[w], varies[w] = word, true
		at = putNumber(buffer, at, uint64(delta<<1^delta>>63))
	}
	return at
}

func (f *runFile) flush() error {
	if err := fault.Check(fault.SortWrite); err != nil {
		return err
	}
	n, err := f.file.WriteAt(f.buffer[:f.used], f.written)
	f.written += int64(n)
	f.used = 0
	return err
}

// reduce merges neighbouring runs within memory, until one merge within last bytes can take them all.
func (f *runFile) reduce(memory, last int64) error {
	memory = max(memory-int64(len(f.buffer)), 0)
	runsIn := func(memory int64) int {
		return int(min(max(memory/int64(max(minBuffer, f.largest+headerSize(len(f.last)))), minFanIn), 1<<20))
	}
	fanIn := runsIn(min(memory, last))
	for len(f.runs) > fanIn {
		var merged []run
		rest := f.runs
		for len(rest) > 1 && len(merged)+len(rest) > fanIn {
			n := min(runsIn(memory), len(rest), len(merged)+len(rest)-fanIn+1)
			r, err := f.rewrite(f.merge(rest[:n], memory))
			if err != nil {
				return err
			}
			merged, rest = append(merged, r), rest[n:]
		}
		f.runs = append(merged, rest...)
	}
	f.buffer, f.passed = nil, true
	f.file.pass(f.written)
	return nil
}

// rewrite appends an iterator's records to the file as one run.
func (f *runFile) rewrite(it *Iterator) (run, error) {
	start := f.written
	copy(f.last, f.first)
	for it.Next() {
		if err := f.write(it.Key(), it.Payload()); err != nil {
			return run{}, err
		}
	}
	err := errors.Join(it.Err(), f.flush())
	return run{start, f.written}, err
}
