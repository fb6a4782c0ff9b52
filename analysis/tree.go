package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A Tree sums up the calls of a group of tracks by their paths.
type Tree struct {
	Group
	// Total is the time of all calls in the tree, counting none twice.
	Total int64
	// Nodes lists the tree depth first: each node is followed by those below it,
	// and siblings come largest first.
	Nodes []Node
	// CutAt is the depth below which paths were left out because they were too much
	// for Options.Memory, or 0. What remains is exact.
	CutAt int
}

// A Node sums up the calls with one path.
type Node struct {
	Name string
	Totals
	Parent   int32 // its position in Tree.Nodes, or -1
	Depth    int32 // from 1
	Category callstack.Category
}

// Rest names the node of a top-down tree that stands for the siblings that were
// left out, by Options.MinShare or Tree.CutAt. It has no category, and all its
// time is self time, so that self times still add up.
//
// With a category, in any analysis, it stands for the names with least time in a run
// that has more of them than Options.Memory can tell apart.
const Rest = "(the rest)"

// Path returns the names from the top of the tree down to the node at position i.
func (t *Tree) Path(i int) []string {
	names := make([]string, t.Nodes[i].Depth)
	for ; i >= 0; i = int(t.Nodes[i].Parent) {
		names[t.Nodes[i].Depth-1] = t.Nodes[i].Name
	}
	return names
}

// CallTree returns the top-down tree of each group that has calls.
//
// A filter's category and names focus the tree: it has the calls that they select
// with everything inside those, under callers that count with that time alone.
func CallTree(ctx context.Context, run *trace.Run, o Options) ([]Tree, error) {
	return trees(ctx, run, &o, func(t *trie, tree *Tree) error {
		tree.Nodes = t.topDown(o.least(tree.Total), tree.CutAt)
		return nil
	})
}

// least returns the smallest time that MinShare lets through.
func (o *Options) least(total int64) int64 {
	if !(o.MinShare > 0) {
		return 0
	}
	return int64(math.Ceil(min(o.MinShare, 1) * float64(min(total, 1<<62))))
}

func trees(ctx context.Context, run *trace.Run, o *Options, finish func(*trie, *Tree) error) ([]Tree, error) {
	var trees []Tree
	groups := o.GroupBy.split(withCalls(o.tracks(run)))
	for _, group := range groups {
		memory := o.memory()
		if o.MinShare == 0 {
			memory /= int64(len(groups)) // all of each trie is kept
		}
		t, cut, err := fitting(memory, o.frames(ctx, run, group.Tracks, nil), func(t *trie, limit int32, depth int) error {
			return t.addCalls(ctx, run, o, group.Tracks, limit, depth)
		})
		if err != nil {
			return nil, err
		}
		if t.size == 1 {
			continue
		}
		tree := Tree{Group: group, Total: t.at(0).Total, CutAt: cut}
		if err := finish(t, &tree); err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	if trees == nil {
		return nil, o.missing(run, "calls", remedy.Calls)
	}
	return trees, nil
}

// topDown lists the paths that take at least some time.
func (t *trie) topDown(least int64, cutAt int) []Node {
	var kept []int32
	keeps, rests := make([]bool, t.size), map[int32]Totals{} // for each path, the sum of its children that take less
	keeps[0] = true
	for id := int32(1); id < t.size; id++ {
		switch p := t.at(id); {
		case !keeps[p.parent]:
		case p.Total >= least:
			keeps[id], kept = true, append(kept, id)
		default:
			rest := rests[p.parent]
			rest.add(p.Totals)
			rests[p.parent] = rest
		}
	}
	return t.list(kept, func(a, b *path) int { return cmp.Compare(b.Total, a.Total) }, func(id, depth int32) Totals {
		rest := rests[id]
		if cutAt > 0 && int(depth) > cutAt {
			rest.Total = t.at(id).Total - t.at(id).Self
		}
		return Totals{rest.Calls, rest.Total, rest.Total}
	})
}

// list lists some paths depth first, siblings in an order whose ties go by name.
// The children of each are followed by its rest, if that takes time.
func (t *trie) list(ids []int32, order func(a, b *path) int, restOf func(id, depth int32) Totals) []Node {
	// Sort them by parent, so that the children of id lie from starts[id] to starts[id+1].
	starts := make([]int32, t.size+2)
	for _, id := range ids {
		starts[t.at(id).parent+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	sorted, nodes := make([]int32, len(ids)), make([]Node, 0, len(ids))
	for _, id := range ids {
		next := &starts[t.at(id).parent+1]
		sorted[*next] = id
		*next++
	}
	var list func(id, parent, depth int32)
	list = func(id, parent, depth int32) {
		children := sorted[starts[id]:starts[id+1]]
		slices.SortFunc(children, func(a, b int32) int {
			if c := order(t.at(a), t.at(b)); c != 0 {
				return c
			}
			return t.frameOf(a).compare(t.frameOf(b))
		})
		for _, child := range children {
			f := t.frameOf(child)
			nodes = append(nodes, Node{f.name, t.at(child).Totals, parent, depth, f.category})
			list(child, int32(len(nodes)-1), depth+1)
		}
		if rest := restOf(id, depth); rest.Total > 0 {
			nodes = append(nodes, Node{Name: Rest, Totals: rest, Parent: parent, Depth: depth})
		}
	}
	list(0, -1, 1)
	return nodes
}
