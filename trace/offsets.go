package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/stateline-go/stateline/callstack"
)

// Offsets shift parts of a run in time, in nanoseconds. An event moves by the sum of its
// rank's offset, its clock's and its source's. Handlers see the events shifted and in their
// new order. A build fails if no source has one of the ranks or clocks.
type Offsets struct {
	// Ranks moves all that belongs to a rank, its devices included.
	Ranks map[int]int64 `json:"ranks,omitempty"`
	// Clocks goes by [callstack.TrackInfo.Clock].
	Clocks map[string]int64 `json:"clocks,omitempty"`
}

// Clocks says what is done if effects precede their causes: a message its send, the end of a
// collective the entry of a member, or a kernel its launch.
type Clocks uint8

const (
	// ClocksAuto shifts each process and device by a constant, so that they no longer do. That takes one more build.
	// A user's handlers run only once, so with those it first looks at the start of the run, and trusts clocks that agree there.
	ClocksAuto Clocks = iota
	// ClocksAligned is the same, but looks at the whole run first.
	ClocksAligned
	// ClocksRecorded leaves the times as they are.
	ClocksRecorded
)

// ClockShifted names the diagnostic that says what was shifted, and how far.
var ClockShifted = Declare("clock_shifted", NoEffect)

// Move shifts tracks, such as those of one process or one device, with all others that
// have their clocks. The tracks are those of an earlier build from the same inputs.
func (o *Offsets) Move(by int64, tracks ...*callstack.Track) {
	if o.Clocks == nil {
		o.Clocks = map[string]int64{}
	}
	moved := map[string]bool{}
	for _, t := range tracks {
		if !moved[t.Clock] {
			moved[t.Clock] = true
			o.Clocks[t.Clock] += by
		}
	}
}

// Of returns how far a track is moved, apart from its source's offset.
func (o Offsets) Of(info callstack.TrackInfo) int64 {
	if info.HasRank {
		return o.Ranks[info.Rank] + o.Clocks[info.Clock]
	}
	return o.Clocks[info.Clock]
}

// IsZero reports whether no rank or clock is named.
func (o Offsets) IsZero() bool { return len(o.Ranks)+len(o.Clocks) == 0 }

// maxOffset is 73 years, so that a rank's and a clock's add up to half the range of time at most.
const maxOffset = 1 << 61

func (o Offsets) check() error {
	for _, by := range slices.AppendSeq(slices.Collect(maps.Values(o.Ranks)), maps.Values(o.Clocks)) {
		if by < -maxOffset || by > maxOffset {
			return fmt.Errorf("an offset of %d ns is more than 73 years", by)
		}
	}
	return nil
}

// askedOffsets notes which offsets the sources have asked for.
type askedOffsets struct {
	Offsets
	asked sync.Map // of ranks and clocks
}

// unused returns an error for the first offset that has moved nothing.
func (o *askedOffsets) unused() error {
	if o == nil {
		return nil
	}
	return cmp.Or(notAsked(o, o.Ranks, "rank %d"), notAsked(o, o.Clocks, "the clock %q"))
}

func notAsked[K cmp.Ordered](o *askedOffsets, offsets map[K]int64, what string) error {
	for _, key := range slices.Sorted(maps.Keys(offsets)) {
		if _, ok := o.asked.Load(key); !ok {
			return fmt.Errorf("there is an offset for "+what+", but no source has that, or can shift it", key)
		}
	}
	return nil
}

// Offset returns what a source is to add to the times of a track's events before it
// orders them. Only the rank and the clock count. See [Offsets].
func (e *Env) Offset(info callstack.TrackInfo) int64 {
	switch {
	case e == nil:
		return 0
	case e.offsets == nil:
		return e.shift
	case info.HasRank:
		e.offsets.asked.Store(info.Rank, true)
	}
	if info.Clock != "" {
		e.offsets.asked.Store(info.Clock, true)
	}
	return e.shift + e.offsets.Of(info)
}

// Clock makes the name that a source has for one of its clocks unique in the run.
func (e *Env) Clock(name string) string {
	if e == nil {
		return name
	}
	return strconv.Itoa(e.scope) + "/" + name
}

// Clock is [Env.Clock] for the event's source.
func (b *Builder) Clock(name string) string { return (&Env{scope: int(b.Scope())}).Clock(name) }
