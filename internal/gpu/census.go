package gpu

import (
	"math"
	"math/bits"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A Census spares most launch edges the builder's join, which sorts both their ends. That is a
// fifth of the time of a trace that is quick to parse. The edges are the same with it and without.
//
//  1. While decoding, the reader counts the host calls and the work of every id. Ids share slots, so a count may be too high.
//  2. The [Writer] holds a recent call that is alone in its slot, and links its work as that comes.
//  3. A call that is pushed out goes to the join after all, unless all the work of its slot has been linked.
type Census struct {
	counts []struct{ hosts, work uint8 } // each stays at its maximum once it is there
	lowest uint64                        // of the hosts' ids, by which the join tells what was launched before the recording
	recent []heldLaunch
}

type heldLaunch struct {
	id ID
	callstack.End
}

// NewCensus returns one that takes a small share of a memory budget.
func NewCensus(memory int64) *Census {
	slots := 1 << min(bits.Len64(uint64(max(memory, 0)/64)), 22)
	return &Census{make([]struct{ hosts, work uint8 }, slots), math.MaxInt64, make([]heldLaunch, max(slots/512, 1))}
}

// Count notes a host call or some work with the number of an id. All work that will have an id must be noted.
func (c *Census) Count(number uint64, isWork bool) {
	n := &c.counts[number&uint64(len(c.counts)-1)] // ids mostly count up, so their low bits are the best hash
	switch {
	case isWork && n.work < math.MaxUint8:
		n.work++
	case !isWork:
		n.hosts, c.lowest = min(n.hosts+1, 2), uint64(min(int64(c.lowest), int64(number)))
	}
}

func (c *Census) slots(id ID) (hosts uint8, work *uint8, held *heldLaunch) {
	n := &c.counts[id.Number&uint64(len(c.counts)-1)]
	return n.hosts, &n.work, &c.recent[id.Number&uint64(len(c.recent)-1)]
}

// hold reports whether it has taken a host's end over.
func (c *Census) hold(b *trace.Builder, id ID, from *callstack.End) bool {
	if c == nil {
		return false
	}
	hosts, work, held := c.slots(id)
	if hosts != 1 || id.Number == c.lowest || *work == 0 {
		return false
	}
	c.release(b, held)
	held.id, held.End = id, *from
	return true
}

// link reports whether it has linked some work to its launch.
func (c *Census) link(b *trace.Builder, id ID, to callstack.End) bool {
	if c == nil {
		return false
	}
	_, work, held := c.slots(id)
	if held.id != id || id.Number == 0 {
		return false
	}
	b.Calls.Link(callstack.Launch, held.End, to)
	if held.Expects = false; *work < math.MaxUint8 {
		*work--
	}
	return true
}

func (c *Census) release(b *trace.Builder, held *heldLaunch) {
	if _, work, _ := c.slots(held.id); held.id.Number != 0 && *work > 0 {
		held.id.Launch(b, held.End)
	}
}
