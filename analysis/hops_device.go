package analysis

import (
	"math"

	"github.com/tidwall/btree"

	"github.com/stateline-go/stateline/callstack"
)

// backToBack is the longest pause between two operations or tasks that a device
// or a runtime needs for itself, in nanoseconds. A longer one has some other cause.
const backToBack = 30_000

// deviceState follows a device through its operations, in order of their starts.
type deviceState struct {
	running *btree.BTreeG[runningOperation]
	begun   int
	ended   [256]*operation                 // the last ones, as a ring
	count   int                             // of all that have ended
	latest  map[*callstack.Track]*operation // the one that ends last, of those that have begun
}

type runningOperation struct {
	end    int64
	number int // in order of their starts
	*operation
}

func endsBefore(a, b runningOperation) bool {
	return a.end < b.end || a.end == b.end && a.number < b.number
}

// addOperations gives each kernel and copy one hop, to what it waited for last.
func (g *hopGraph) addOperations(ends *completions) {
	var d deviceState
	device := -1
	g.fail(g.operations(g.ctx, g.o, g.o.devices(g.run), g.reach, func(op *operation) bool {
		if op.device != device {
			device, d = op.device, deviceState{latest: map[*callstack.Track]*operation{}}
			d.running = btree.NewBTreeGOptions(endsBefore, btree.Options{NoLocks: true})
		}
		if op.host != nil && !g.selected[op.host.ID] {
			op.host = nil
		}
		if g.linked[op.track.ID] = true; op.host != nil {
			g.linked[op.host.ID] = true
		}
		if op.Length() == 0 {
			return true
		}
		d.advance(op.Start)
		h := g.heldBy(op, &d)
		d.remember(op)
		return g.add(h) && ends.addOperation(op)
	}))
}

func (d *deviceState) remember(op *operation) {
	kept := new(*op)
	d.begun++
	d.running.Load(runningOperation{op.End, d.begun, kept})
	if latest := d.latest[op.track]; latest == nil || op.End >= latest.End {
		d.latest[op.track] = kept
	}
}

// advance moves to a time.
func (d *deviceState) advance(time int64) {
	for first, ok := d.running.Min(); ok && first.end <= time; first, ok = d.running.Min() {
		d.running.PopMin()
		d.ended[d.count%len(d.ended)], d.count = first.operation, d.count+1
	}
}

// lastBefore returns the last operation to end that was launched before op, or nil.
func (d *deviceState) lastBefore(op *operation) *operation {
	for i := d.count - 1; i >= max(0, d.count-len(d.ended)); i-- {
		if other := d.ended[i%len(d.ended)]; other.host == nil || op.host == nil || other.launch.Start <= op.launch.Start {
			return other
		}
	}
	return nil
}

// heldBy returns the hop from an operation to the later of its launch and the
// operation before it on its track. If neither explains its start, it has waited
// for the last operation to end on another track of the device.
func (g *hopGraph) heldBy(op *operation, d *deviceState) hop {
	h := hop{from: position{op.track.ID, op.id}, since: op.Start, at: op.Start, time: op.Start, gap: Untraced}
	h.to = position{track: op.track.ID}
	before := d.latest[op.track]
	if before != nil && (before.Start == op.Start || before.End > op.Start && before.End-op.Start > min(before.Length(), op.Length())/2) {
		before = nil // the two run side by side
	}
	ready := int64(math.MinInt64)
	if op.host != nil {
		// A call that outlasts the start, or that launches a whole graph, may have
		// handed the operation over at any time since it began.
		if ready = op.launch.End; ready > op.Start || before != nil && before.launcher == op.launcher && op.launcher != 0 {
			ready = op.launch.Start
		}
		h.to, h.time, h.gap = position{track: op.host.ID}, min(op.launch.End, op.Start), LaunchDelay
	} else if main := g.mains[processOf(op.track)]; main != nil && !op.queuedEarlier {
		h.to.track = main.ID
	}
	if before != nil && before.End >= ready {
		ready = before.End
	} else {
		before = nil
	}
	if ready == math.MinInt64 || op.Start-ready > backToBack {
		if other := d.lastBefore(op); other != nil && other.End > ready {
			before = other
		}
	}
	switch {
	case before == nil:
	case op.host != nil || op.queuedEarlier || op.Start-before.End <= backToBack:
		h.to, h.time, h.gap = position{before.track.ID, before.id}, min(before.End, op.Start), QueueDelay
	case h.to.track == op.track.ID: // there is no host to blame
		h.to, h.time = position{before.track.ID, before.id}, before.End
	}
	return h
}
