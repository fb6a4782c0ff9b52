package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/trace"
)

// stacks sums up self time by call path. When its memory is full it hands on what
// it has and starts afresh, since readers of profiles add up repeated stacks.
type stacks struct {
	emit   func(path []string, calls, self int64) error
	nodes  []stackNode // the first is the root
	byKey  map[stackKey]int
	bytes  int64
	open   []stackFrame
	latest callstack.Call
}

type stackKey struct {
	parent int
	name   string
}

type stackNode struct {
	stackKey
	calls, self int64
}

type stackFrame struct {
	node, depth int
	end         int64
}

// sumStacks passes to emit the paths of the selected calls, outermost name first,
// with the self time that lies in the window. As in any profile, derived tracks count only if asked for.
func sumStacks(ctx context.Context, run *trace.Run, o *Options, emit func(path []string, calls, self int64) error) error {
	s := &stacks{emit: emit, nodes: make([]stackNode, 1), byKey: map[stackKey]int{}}
	f, err := run.Resolve(o.Filter)
	if err != nil {
		return err
	}
	from, to := f.Window()
	budget := o.memory() / 4
	counts := f.Counts()
	err = extract.Calls(ctx, run, f, o.Progress, func(c *callstack.Call) error {
		if !counts(c.Track) {
			return nil
		}
		part, err := run.Clip(*c, from, to)
		if err == nil && s.bytes > budget {
			err = s.flush(ctx)
		}
		return cmp.Or(err, s.add(c, part.Self))
	})
	if err != nil {
		return err
	}
	return s.flush(ctx)
}

func (s *stacks) add(c *callstack.Call, self int64) error {
	if c.Track != s.latest.Track || c.Lane != s.latest.Lane {
		s.open, s.latest = s.open[:0], *c
	}
	parent := 0
	for n := len(s.open); n > 0; n-- {
		if top := s.open[n-1]; top.depth < c.Depth && (top.end > c.Start || top.end == c.End) {
			parent = top.node
			break
		}
		s.open = s.open[:n-1]
	}
	i := s.child(parent, c.Name)
	s.open = append(s.open, stackFrame{i, c.Depth, c.End})
	node := &s.nodes[i]
	if node.calls, node.self = node.calls+1, node.self+self; node.self < 0 {
		return fmt.Errorf("the self time of %q is past 2^63 ns", c.Name)
	}
	return nil
}

func (s *stacks) child(parent int, name string) int {
	const overhead = 128
	key := stackKey{parent, name}
	i, known := s.byKey[key]
	if !known {
		i = len(s.nodes)
		s.byKey[key], s.nodes = i, append(s.nodes, stackNode{stackKey: key})
		s.bytes += int64(len(name)) + overhead
	}
	return i
}

// flush emits every path, and keeps only those of the open calls.
func (s *stacks) flush(ctx context.Context) error {
	var path []string
	for i, node := range s.nodes {
		if node.calls == 0 {
			continue
		}
		for path = path[:0]; i > 0; i = s.nodes[i].parent {
			path = append(path, cmp.Or(s.nodes[i].name, "(unnamed)"))
		}
		slices.Reverse(path)
		if err := cmp.Or(s.emit(path, node.calls, node.self), ctx.Err()); err != nil {
			return err
		}
	}
	// An open call's node never lies before its depth, so none is overwritten unread.
	all, parent := s.nodes, 0
	s.nodes = s.nodes[:1]
	clear(s.byKey)
	for i := range s.open {
		parent = s.child(parent, all[s.open[i].node].name)
		s.open[i].node = parent
	}
	s.bytes = 0
	return nil
}
