package statesystem

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stateline-go/stateline/internal/strtab"
)

// A Quark is the handle of an attribute in one history. Quarks count up from 0
// in order of creation, ancestors first.
type Quark int32

const (
	// Root is the parent of the top attributes. It has no value.
	Root Quark = -1
	// None names no attribute.
	None Quark = -2
)

// A Tree holds the names of attributes. A name is any string. Attributes are
// never deleted or renamed. A Tree is safe for concurrent use, and gives zero
// results for a quark that it does not hold.
type Tree struct {
	mu    sync.RWMutex
	nodes []node // the root, then one per quark
	count atomic.Int32

	indexOnce sync.Once    // an opened history indexes its names on first use
	index     strtab.Index // of quarks, by hashName
}

// tree gives a Builder the methods of its Tree, and no field to pass to another goroutine.
type tree = Tree

type node struct {
	name                      string
	parent, first, last, next Quark
}

func newTree() *Tree {
	return &Tree{nodes: []node{{parent: Root, first: None, last: None, next: None}}}
}

// link adds a node. The caller holds the lock and publishes the count.
func (t *Tree) link(parent Quark, name string) Quark {
	q := Quark(len(t.nodes) - 1)
	if len(t.nodes) == cap(t.nodes) {
		t.nodes = slices.Grow(t.nodes, len(t.nodes)) // append alone grows a long slice by only a quarter
	}
	t.nodes = append(t.nodes, node{name, parent, None, None, None})
	p := &t.nodes[parent+1]
	if p.last == None {
		p.first = q
	} else {
		t.nodes[p.last+1].next = q
	}
	p.last = q
	return q
}

// child looks a name up. The caller holds the lock.
func (t *Tree) child(parent Quark, name string) (Quark, bool) {
	t.indexOnce.Do(func() {
		for q, n := range t.nodes[1:] {
			t.index.Add(hashName(n.parent, n.name), q)
		}
	})
	if q, ok := t.index.Find(hashName(parent, name), func(q int) bool { return t.nodes[q+1].parent == parent && t.nodes[q+1].name == name }); ok {
		return Quark(q), true
	}
	return None, false
}

func hashName(parent Quark, name string) uint32 { return strtab.Hash(name) + uint32(parent)*0x9e3779b1 }

func (t *Tree) has(q Quark) bool { return uint32(q) < uint32(t.count.Load()) }

func (t *Tree) hasOrRoot(q Quark) bool { return q == Root || t.has(q) }

// Len returns the number of attributes.
func (t *Tree) Len() int { return int(t.count.Load()) }

// Find returns the attribute at a path, or None and false.
func (t *Tree) Find(path ...string) (Quark, bool) { return t.FindUnder(Root, path...) }

// FindUnder is Find for a path that starts at q.
func (t *Tree) FindUnder(q Quark, path ...string) (Quark, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	ok := t.hasOrRoot(q)
	for i := 0; ok && i < len(path); i++ {
		q, ok = t.child(q, path[i])
	}
	if !ok {
		return None, false
	}
	return q, true
}

// Name returns the last element of q's path.
func (t *Tree) Name(q Quark) string {
	if !t.has(q) {
		return ""
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.nodes[q+1].name
}

// Parent returns the attribute above q. Root is its own parent.
func (t *Tree) Parent(q Quark) Quark {
	if !t.hasOrRoot(q) {
		return None
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.nodes[q+1].parent
}

// Path returns the names from the top of the tree down to q.
func (t *Tree) Path(q Quark) []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var path []string
	for ; t.has(q); q = t.nodes[q+1].parent {
		path = append(path, t.nodes[q+1].name)
	}
	slices.Reverse(path)
	return path
}

// describe names q in a message.
func (t *Tree) describe(q Quark) string {
	text := JoinPath(t.Path(q))
	if len(text) > 200 {
		text = strings.ToValidUTF8(text[:200], "") + "…"
	}
	return text
}

// Children returns the attributes directly under q, in order of creation.
func (t *Tree) Children(q Quark) []Quark {
	if !t.hasOrRoot(q) {
		return nil
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.appendChildren(nil, q)
}

func (t *Tree) appendChildren(dst []Quark, q Quark) []Quark {
	for c := t.nodes[q+1].first; c != None; c = t.nodes[c+1].next {
		dst = append(dst, c)
	}
	return dst
}

// Descendants returns all attributes under q, depth first, each before its
// children.
func (t *Tree) Descendants(q Quark) []Quark { return t.appendDescendants(nil, q) }

func (t *Tree) appendDescendants(dst []Quark, q Quark) []Quark {
	if !t.hasOrRoot(q) {
		return dst
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for c := t.nodes[q+1].first; c != None; {
		dst = append(dst, c)
		next := t.nodes[c+1].first
		for ; next == None && c != q; c = t.nodes[c+1].parent {
			next = t.nodes[c+1].next
		}
		c = next
	}
	return dst
}
