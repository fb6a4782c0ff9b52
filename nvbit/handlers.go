package nvbit

import (
	"cmp"
	"fmt"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

const (
	handlerVersion = 1
	// maxPlaces bounds the tracks of counters. Further places share one.
	maxPlaces = 1 << 15
)

// handlers returns the built-in handlers of one source.
func handlers() []trace.Handler {
	h := &handler{places: map[place]*placeCounters{}}
	return []trace.Handler{trace.On(h.handle).Named("nvbit", handlerVersion)}
}

type handler struct {
	streams recent.Memo[string, callstack.TrackBuilder]
	places  map[place]*placeCounters
	others  *placeCounters
	stream  *callstack.TrackBuilder // of the open launch
	launch  totals
}

type totals struct{ accesses, bytes, sectors int64 }

func (t *totals) add(accesses, bytes, sectors int) {
	t.accesses += int64(accesses)
	t.bytes += int64(bytes)
	t.sectors += int64(sectors)
}

// A place is a source line or, without line information, an instruction.
type place struct {
	kernel, line string
	pc           uint64
}

type placeCounters struct {
	totals                   totals
	accesses, bytes, sectors *callstack.CounterBuilder
	class                    statesystem.Quark
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	switch e := event.(type) {
	case *Access:
		return h.count(b, e)
	case *Launch:
		h.enter(b, e)
	case *LaunchEnd:
		h.stream.Annotate(integer("accesses", h.launch.accesses), integer("bytes", h.launch.bytes), integer("sectors", h.launch.sectors))
		h.stream.Leave(e.Start, "")
	}
	return nil
}

func integer(name string, n int64) callstack.Arg {
	return callstack.Arg{Name: name, Value: statesystem.Int64(n)}
}

func (h *handler) enter(b *trace.Builder, l *Launch) {
	h.launch = totals{}
	h.stream = h.streams.Get(l.Stream, func() *callstack.TrackBuilder {
		name := "Kernels"
		if l.Stream != "" {
			name = "Stream " + l.Stream
		}
		return b.Calls.NewTrack(callstack.TrackInfo{Kind: callstack.KindStream, Device: "GPU"}, "GPU", name)
	})
	args := []callstack.Arg{integer("launch", int64(l.ID))}
	if l.Grid != [3]int32{} {
		for i, axis := range []string{"x", "y", "z"} {
			args = append(args, integer("grid_"+axis, int64(l.Grid[i])), integer("block_"+axis, int64(l.Block[i])))
		}
	}
	h.stream.Enter(l.Start, cmp.Or(l.Kernel, fmt.Sprintf("launch %d", l.ID)), callstack.Kernel, args...)
}

func (h *handler) count(b *trace.Builder, a *Access) error {
	sectors, bytes := a.Footprint()
	c := h.countersOf(b, a)
	h.launch.add(a.Lanes(), bytes, sectors)
	c.totals.add(a.Lanes(), bytes, sectors)
	c.accesses.Set(a.Start, statesystem.Int64(c.totals.accesses))
	c.bytes.Set(a.Start, statesystem.Int64(c.totals.bytes))
	c.sectors.Set(a.Start, statesystem.Int64(c.totals.sectors))
	class, _ := a.Class()
	return b.State.Modify(a.Start, c.class, statesystem.String(string(class)))
}

func (h *handler) countersOf(b *trace.Builder, a *Access) *placeCounters {
	key := place{kernel: a.Kernel, line: a.Line}
	if a.Line == "" {
		key.pc = a.PC
	}
	if c := h.places[key]; c != nil {
		return c
	}
	if len(h.places) == maxPlaces {
		b.Diagnostics.Count(tooManyPlaces, "record %d: past %d source lines or instructions, the rest are counted together as \"other\"", a.Start, maxPlaces)
		if h.others == nil {
			h.others = newPlaceCounters(b, "", "other")
		}
		return h.others
	}
	h.places[key] = newPlaceCounters(b, a.Kernel, cmp.Or(a.Line, fmt.Sprintf("%#04x %s", a.PC, a.Opcode)))
	return h.places[key]
}

func newPlaceCounters(b *trace.Builder, kernel, name string) *placeCounters {
	t := b.Calls.NewTrack(callstack.TrackInfo{}, "GPU", "Memory", cmp.Or(kernel, "all kernels"), name)
	return &placeCounters{
		accesses: t.Counter("accesses", "accesses"), bytes: t.Counter("bytes", "bytes"), sectors: t.Counter("sectors", "sectors"),
		class: b.State.AddUnder(t.Quark(), "class"),
	}
}
