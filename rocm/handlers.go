package rocm

import (
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// handlerVersion changes whenever the same events would give another history.
const handlerVersion = 3

// Handlers returns the handlers that turn this package's events into calls,
// counters and launch edges; docs/rocm.md lists the tracks and arguments. The
// readers' sources have them already. For a source of your own that yields
// these events, set [trace.Source.Handlers] to this function.
func Handlers() []trace.Handler {
	h := &handler{
		tracks:  tracks{names: map[string]int{}},
		endings: map[*callstack.CounterBuilder]statesystem.Future{},
	}
	all := trace.On(h.handle).Named("rocm", handlerVersion)
	all.End = h.writer.Finish
	return []trace.Handler{all}
}

type handler struct {
	tracks
	writer  gpu.Writer
	memory  gpu.Memory
	call    gpu.Call
	args    args
	domains recent.Memo[string, domain]
	// endings holds the change that ends each counter's latest value.
	endings map[*callstack.CounterBuilder]statesystem.Future
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	switch e := event.(type) {
	case *APICall:
		h.apiCall(b, e)
	case *Marker:
		h.marker(b, e)
	case *Overhead:
		h.hostCall(b, e.Timing, &e.Record, callstack.Other, e.Args)
	case *Kernel:
		h.kernel(b, e)
	case *Copy:
		h.copy(b, e)
	case *Barrier:
		h.barrier(b, e)
	case *Allocation:
		h.allocation(b, e)
	case *Counter:
		h.counter(b, e)
	}
	return nil
}

// begin starts the call of a record, with the arguments that have been gathered.
func (h *handler) begin(b *trace.Builder, t trace.Timing, r *Record, category callstack.Category, at place) *gpu.Call {
	c := &h.call
	*c = gpu.Call{} // and then its fields, which is faster than copying a literal
	c.Name, c.Category, c.Track, c.Args = r.Name, category, h.track(b, at), h.args.List()
	if c.Timing = t; r.RecordedEnd.present { // so that the call builder flags its repair
		c.End = min(r.RecordedEnd.value, t.Start-1) // a clock offset may have moved the start
	}
	if category&(callstack.Sync|callstack.Memory) == 0 && at.role != driverTrack { // those have the id of the call that made them
		c.ID = gpu.ID{Space: h.process(b, r.Process).number, Number: uint64(r.Correlation.value)}
		c.NoLaunches = r.Process != nil && r.Process.NoLaunches
	}
	switch c.Form = gpu.Concurrent; at.role {
	case threadTrack:
		c.Form = gpu.Straddling
	case sampleTrack:
		c.Form = gpu.Nested
	}
	return c
}

func (h *handler) apiCall(b *trace.Builder, e *APICall) {
	d := h.domain(e.Domain)
	at := place{process: e.Process, role: d.role, id: e.Thread}
	switch d.role {
	case sampleTrack:
		at.sampler = d
	case driverTrack:
		at.id = Optional{}
	}
	h.args.begin(&e.Record)
	h.args.Text("args", e.Args)
	h.writer.Write(b, h.begin(b, e.Timing, &e.Record, d.category, at))
}

func (h *handler) hostCall(b *trace.Builder, t trace.Timing, r *Record, category callstack.Category, text string) {
	h.args.begin(r)
	h.args.Text("args", text)
	h.writer.Write(b, h.begin(b, t, r, category, place{process: r.Process, role: threadTrack, id: r.Thread}))
}

func (h *handler) marker(b *trace.Builder, e *Marker) {
	if !e.Async {
		h.hostCall(b, e.Timing, &e.Record, callstack.Marker, "")
		return
	}
	h.args.begin(&e.Record)
	h.args.number("thread", e.Thread)
	h.writer.Write(b, h.begin(b, e.Timing, &e.Record, callstack.Marker, place{process: e.Process, role: rangeTrack}))
}

func (h *handler) kernel(b *trace.Builder, e *Kernel) {
	a := &h.args
	a.begin(&e.Record)
	a.number("queue", e.Queue)
	a.number("stream", e.Stream)
	a.number("dispatch_id", e.Dispatch)
	a.sizes(&gridNames, &e.Grid, e.GridSize)
	a.sizes(&workgroupNames, &e.Workgroup, e.WorkgroupSize)
	a.number("lds_bytes", e.LDS)
	a.number("scratch_bytes", e.Scratch)
	a.number("vgprs", e.VGPRs)
	a.number("accum_vgprs", e.AccumVGPRs)
	a.number("sgprs", e.SGPRs)
	c := h.begin(b, e.Timing, &e.Record, callstack.Kernel, queue(e.Process, e.Agent, e.Queue))
	if e.Stream.present {
		c.Stream = e.Stream.value + 1 // the default stream is 0
	}
	h.writer.Write(b, c)
}

func (h *handler) copy(b *trace.Builder, e *Copy) {
	a := &h.args
	a.begin(&e.Record)
	if e.Direction != UnknownDirection {
		a.Text("direction", e.Direction)
	}
	a.number("bytes", e.Bytes)
	a.number("queue", e.Queue)
	a.number("stream", e.Stream)
	a.agent("source", e.Source)
	a.agent("destination", e.Destination)
	c := h.begin(b, e.Timing, &e.Record, callstack.Copy, place{process: e.Process, agent: e.Agent, role: copyTrack})
	c.Bytes, c.HasBytes = e.Bytes.Get()
	h.writer.Write(b, c)
}

func (h *handler) barrier(b *trace.Builder, e *Barrier) {
	h.args.begin(&e.Record)
	h.args.number("queue", e.Queue)
	h.args.number("stream", e.Stream)
	h.writer.Write(b, h.begin(b, e.Timing, &e.Record, callstack.Sync, queue(e.Process, e.Agent, e.Queue)))
}

func (h *handler) allocation(b *trace.Builder, e *Allocation) {
	h.args.begin(&e.Record)
	h.args.number("bytes", e.Bytes)
	h.args.number("address", e.Address)
	h.args.agent("agent", e.Agent)
	h.writer.Write(b, h.begin(b, e.Timing, &e.Record, callstack.Memory, place{process: e.Process, role: memoryTrack}))
	block := gpu.Block{Space: h.process(b, e.Process).number, Address: uint64(e.Address.value)}
	if e.Free {
		h.memory.Free(e.Start, block)
	} else if e.Agent != nil && e.Bytes.value > 0 && block.Address != 0 {
		h.memory.Allocate(gpu.Allocated(h.track(b, place{process: e.Process, agent: e.Agent, role: agentTrack})), e.Start, block, e.Bytes.value)
	}
}

// counter gives a counter its value for as long as the dispatch ran. A sample
// of no length holds until the next.
func (h *handler) counter(b *trace.Builder, e *Counter) {
	at := queue(e.Process, e.Agent, e.Queue)
	if !e.Queue.present {
		at.role = agentTrack
	}
	c := h.track(b, at).Counter(e.Name, "")
	if ending, ok := h.endings[c]; ok {
		b.State.Cancel(ending)
	}
	c.Set(e.Start, statesystem.Float64(e.Value))
	if e.End > e.Start {
		h.endings[c] = b.State.At(e.End).Modify(c.Quark(), statesystem.Null())
	}
}
