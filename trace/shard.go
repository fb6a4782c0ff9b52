package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxShards is the most parts that a run may be built in.
const maxShards = 1 << 16

// A Shard is one of Count parts of a run, which can be built on different
// machines. Each process of the run lies in exactly one, provided that all are
// built from the same inputs in the same order. The zero Shard is the whole run.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
}

// ParseShard reads a shard that is written as "i/n", with i from 0 to n-1.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, errIndex := strconv.Atoi(index)
	n, errCount := strconv.Atoi(count)
	if errIndex != nil || errCount != nil || n == 0 {
		return Shard{}, fmt.Errorf("shard %q: want i/n, such as 0/4", text)
	}
	s := Shard{i, n}
	return s, s.check()
}

func (s Shard) check() error {
	if s != (Shard{}) && (s.Index < 0 || s.Index >= s.Count || s.Count > maxShards) {
		return fmt.Errorf("shard %d/%d: want i/n with i from 0 to n-1, and n at most %d", s.Index, s.Count, maxShards)
	}
	return nil
}

// String returns the form that [ParseShard] reads.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, max(s.Count, 1)) }

// Whole reports whether the shard is all of the run.
func (s Shard) Whole() bool { return s.Count <= 1 }

// ID turns the id of a call or track of this shard into one that no other shard
// has: id*Count + Index.
func (s Shard) ID(id int64) int64 { return id*int64(max(s.Count, 1)) + int64(s.Index) }

// Holds reports whether the shard has the ith of n things, counted from 0.
// Neighbours stay together, and the first is in shard 0.
func (s Shard) Holds(i, n int) bool { return int64(i)*int64(s.Count)/int64(n) == int64(s.Index) }

// of returns the shard's part of the sources. Each keeps its position, which the
// keys of its edges hold, so one that lies in another shard stays without events.
func (s Shard) of(sources []Source, diagnostics *Diagnostics) []Source {
	if s.Whole() {
		return sources
	}
	parts, empty := slices.Clone(sources), true
	for i, source := range sources {
		// Each source begins at another shard, so that small ones are spread.
		turned := Shard{(s.Index + s.Count - i%s.Count) % s.Count, s.Count}
		switch {
		case source.isParallel() && source.Parallel.Split != nil:
			parts[i] = source.Parallel.Split(turned)
			parts[i].Offset, parts[i].Folder, parts[i].Skip = source.Offset, source.Folder, source.Skip
		case turned.Index != 0:
			parts[i] = Source{Name: source.Name, Format: source.Format, Clockless: source.Clockless, Events: SourceOf().Events}
			continue
		}
		empty = false
	}
	if empty && len(sources) > 0 {
		diagnostics.Count(emptyShard, "shard %v has no events: inputs such as %s cannot be split, and only the shards below %d get one", s, sources[0].Name, len(sources))
	}
	return parts
}
