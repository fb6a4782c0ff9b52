package trace

import (
	"cmp"
	"context"
	"iter"

	"github.com/stateline-go/stateline/internal/extsort"
)

// Record is an entry of a [Sorter]. Payload is valid until the next is yielded.
type Record struct {
	Timing
	Payload []byte
}

// Sorter puts encoded events in the order that a [Source] must yield them: by
// start, longest first, then in the order they were added. What does not fit
// in its memory goes to a temporary file. It is not safe for concurrent use.
type Sorter struct {
	env    *Env
	sorter *extsort.Sorter
}

// NewSorter returns a Sorter that stays within env.Memory, or env.Scratch while it is filled. Close it when done.
func NewSorter(env *Env) *Sorter {
	env = cmp.Or(env, NewEnv())
	memory := cmp.Or(max(env.Memory, 0), DefaultMemory)
	return &Sorter{env: env, sorter: extsort.New(2, memory, env.TempDir).Borrowing(env.Scratch)}
}

// Add adds a record. It copies payload.
func (s *Sorter) Add(start, end int64, payload []byte) error {
	key := [2]int64{start, ^end} // the complement reverses the order and cannot overflow
	return s.sorter.Add(key[:], payload)
}

// Shift moves each record by what offset returns for it, such as [Env.Offset] of its track.
// It sorts them again, and so does nothing if the build has no [Offsets].
func (s *Sorter) Shift(ctx context.Context, offset func(Record) int64) error {
	if s.env.offsets == nil {
		return nil
	}
	return s.sorter.Shift(ctx, func(key []int64, payload []byte) int64 { return offset(Record{Timing{key[0], ^key[1]}, payload}) })
}

// All yields the records in order. Nothing can be added afterwards.
func (s *Sorter) All(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var err error
		var done int64
		for key, payload := range s.sorter.All(ctx, &err) {
			if done++; done%(1<<14) == 1 {
				s.env.Progress("indexing", done-1, s.sorter.Len())
			}
			if !yield(Record{Timing{key[0], ^key[1]}, payload}, nil) {
				return
			}
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// Close frees the memory and the temporary file.
func (s *Sorter) Close() error { return s.sorter.Close() }
