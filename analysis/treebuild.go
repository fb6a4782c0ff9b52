package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

var (
	errTooManyPaths = errors.New("too many call paths")
	errOverflow     = fmt.Errorf("%w: the calls add up to more than 292 years", statesystem.ErrLimit)
)

// fitting calls fill with a fresh trie and ever smaller depths, until the paths
// that it adds fit in memory. It returns the depth, or 0 if none had to be set.
func fitting(memory int64, names frames, fill func(t *trie, limit int32, depth int) error) (*trie, int, error) {
	limit := int32(min(max(memory/pathBytes, 1<<10), math.MaxInt32/2))
	for depth := math.MaxInt; ; {
		t := newTrie(names)
		if depth == 1 {
			limit = math.MaxInt32 / 2 // there are no more paths than names
		}
		err := fill(t, limit, depth)
		if !errors.Is(err, errTooManyPaths) || depth == 1 {
			return t, depth % math.MaxInt, err
		}
		depth = t.depthHolding(limit / 2)
	}
}

// A step is a call on its way into a trie.
type step struct {
	frame, depth int32
	total, self  int64
	selected     bool
	// context marks a caller that is outside the window, and only gives its name.
	context bool
}

// addCalls adds the calls of some tracks to a trie, down to a depth. One
// goroutine reads them while another finds their paths.
func (t *trie) addCalls(ctx context.Context, run *trace.Run, o *Options, tracks []*callstack.Track, limit int32, depth int) error {
	const batches, batchSize = 4, 1 << 12
	var err error
	read := func(batch *[]step, send func(*[]step) *[]step) {
		err = readSteps(run, o, tracks, &t.frames, depth, func(s step) error {
			if *batch = append(*batch, s); len(*batch) < batchSize {
				return nil
			}
			if batch = send(batch); batch == nil {
				return context.Canceled
			}
			return ctx.Err()
		})
		if err == nil {
			send(batch)
		}
	}
	var open []openStep
	for batch := range parallel.Ahead(2, batches, read) {
		for i := range *batch {
			open = t.addStep(open, &(*batch)[i])
		}
		if *batch = (*batch)[:0]; t.size > limit {
			return errTooManyPaths
		}
		if t.at(0).Total < 0 {
			return errOverflow
		}
	}
	return cmp.Or(err, ctx.Err())
}

// readSteps emits the calls depth first, clipped to the window, so that each
// one's parent is the last that was emitted at the depth above.
func readSteps(run *trace.Run, o *Options, tracks []*callstack.Track, names *frames, depth int, emit func(step) error) error {
	selects, err := run.Selects(o.Filter)
	if err != nil {
		return err
	}
	bounds, narrow := o.bounds(), o.Filter.Narrow()
	var open []callstack.CallID
	var enter func(c *callstack.Call, context, selected bool) error
	enter = func(c *callstack.Call, context, selected bool) error {
		if c.Parent != 0 && (len(open) < c.Depth-1 || open[c.Depth-2] != c.Parent) {
			// The call outlasts its parent, which ended before the window.
			parent, err := run.Call(c.Parent)
			if err == nil {
				err = enter(&parent, true, false)
			}
			if err != nil {
				return err
			}
		}
		if c.Parent == 0 {
			open = open[:0]
		} else {
			open = open[:min(c.Depth-1, len(open))]
		}
		open = append(open, c.ID)
		return emit(step{names.number(c.Name, c.Category), int32(len(open)), c.End - c.Start, c.Self, selected, context})
	}
	var call callstack.Call
	for c, err := range run.CallsByLane(o.Filter.On(tracks...)) {
		selected := true
		if call = c; err == nil && narrow {
			selected, err = selects(&call)
		}
		if err == nil && (c.Start < bounds.Start || c.End > bounds.End) {
			call, err = run.Clip(c, bounds.Start, bounds.End)
		}
		if err == nil && c.Depth <= depth {
			err = enter(&call, false, selected)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type openStep struct {
	frame   int32
	path    int32 // 0 until a selected call needs it
	counted bool  // it is selected, or lies in a call that is
	context bool
}

func (t *trie) addStep(open []openStep, s *step) []openStep {
	open = open[:s.depth-1]
	var above openStep
	if len(open) > 0 {
		above = open[len(open)-1]
	}
	if s.context || !above.counted && !s.selected {
		return append(open, openStep{frame: s.frame, context: s.context})
	}
	parent := above.path
	if !above.counted {
		// The callers of a selected call count with its time alone.
		parent = 0
		t.at(0).add(Totals{Calls: 1, Total: s.total})
		for i := range open {
			caller := &open[i]
			if caller.path == 0 {
				if caller.path = t.child(parent, caller.frame); !caller.context {
					t.at(caller.path).Calls++
				}
			}
			parent = caller.path
			t.at(parent).Total += s.total
		}
	}
	id := t.child(parent, s.frame)
	t.at(id).add(Totals{1, s.total, s.self})
	return append(open, openStep{frame: s.frame, path: id, counted: true})
}
