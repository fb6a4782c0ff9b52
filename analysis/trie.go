package analysis

import (
	"slices"

	"github.com/stateline-go/stateline/callstack"
)

// Totals sum up a set of calls.
type Totals struct {
	Calls int64
	Total int64 // their durations
	Self  int64 // less the part that their children cover
}

func (t *Totals) add(other Totals) {
	t.Calls, t.Total, t.Self = t.Calls+other.Calls, t.Total+other.Total, t.Self+other.Self
}

// A trie numbers call paths. Path 0 is the empty one, and a path's number is
// above its parent's. It holds no pointers, and grows without copying.
type trie struct {
	frames frames
	chunks [][]path
	size   int32
	// Only a path's first few children are in its list, and the rest are here.
	crowded map[[2]int32]int32
}

type path struct {
	frame, parent, child, sibling int32
	Totals
}

const (
	pathBytes      = 48 // with a share of the tables that are made from a trie
	chunkBits      = 12
	listedChildren = 8
)

func newTrie(names frames) *trie {
	return &trie{frames: names, chunks: [][]path{make([]path, 1<<chunkBits)}, size: 1, crowded: map[[2]int32]int32{}}
}

func (t *trie) at(id int32) *path { return &t.chunks[id>>chunkBits][id&(1<<chunkBits-1)] }

func (t *trie) frameOf(id int32) frame { return t.frames.list[t.at(id).frame] }

// extend returns the path that a call has if its parent has the given one.
func (t *trie) extend(parent int32, c *callstack.Call) int32 {
	return t.child(parent, t.frames.number(c.Name, c.Category))
}

// child returns the path of a frame under a parent, and makes it if it is new.
func (t *trie) child(parent, frame int32) int32 {
	link := &t.at(parent).child
	for range listedChildren {
		if *link == 0 {
			*link = t.grow(parent, frame)
			return *link
		}
		p := t.at(*link)
		if p.frame == frame {
			return *link
		}
		link = &p.sibling
	}
	id, ok := t.crowded[[2]int32{parent, frame}]
	if !ok {
		id = t.grow(parent, frame)
		t.crowded[[2]int32{parent, frame}] = id
	}
	return id
}

func (t *trie) grow(parent, frame int32) int32 {
	id := t.size
	if t.size++; int(id>>chunkBits) == len(t.chunks) {
		t.chunks = append(t.chunks, make([]path, 1<<chunkBits))
	}
	*t.at(id) = path{frame: frame, parent: parent}
	return id
}

// names returns a path's names, outermost first.
func (t *trie) names(id int32) []string {
	var room [32]string
	names := room[:0]
	for ; id != 0; id = t.at(id).parent {
		names = append(names, t.frameOf(id).name)
	}
	slices.Reverse(names)
	return append([]string{}, names...)
}

// depths returns the length of each path.
func (t *trie) depths() []int32 {
	depths := make([]int32, t.size)
	for id := int32(1); id < t.size; id++ {
		depths[id] = depths[t.at(id).parent] + 1
	}
	return depths
}

// depthHolding returns the greatest depth, at least 1, down to which the trie
// has at most n paths.
func (t *trie) depthHolding(n int32) int {
	var counts []int32
	for _, depth := range t.depths() {
		if int(depth) == len(counts) {
			counts = append(counts, 0)
		}
		counts[depth]++
	}
	depth := 0
	for ; depth+1 < len(counts) && counts[depth+1] <= n; depth++ {
		n -= counts[depth+1]
	}
	return max(depth, 1)
}
