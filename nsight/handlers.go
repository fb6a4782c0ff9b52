package nsight

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

func handlers() []trace.Handler {
	h := &handler{osCalls: recent.Map[string, callstack.Category]{Limit: 1 << 10}}
	all := trace.On(h.handle).Named("nsight", 1)
	all.End = h.writer.Finish
	return []trace.Handler{all}
}

type handler struct {
	tracks
	writer    gpu.Writer
	memory    gpu.Memory
	call      gpu.Call
	args      gpu.Args
	copyNames recent.Memo[[3]string, string]
	osCalls   recent.Map[string, callstack.Category]
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	h.args.Reset()
	c := &h.call
	switch e := event.(type) {
	case *Kernel:
		h.kernel(b, e)
	case *Copy:
		h.copy(b, e)
	case *Fill:
		h.work(b, &e.Work, "Memset", callstack.Copy)
		h.size(e.Bytes)
		h.number("value", e.Value)
	case *Graph:
		h.work(b, &e.Work, "Graph "+strconv.FormatInt(e.ID, 10), callstack.Kernel)
	case *Synchronization:
		h.await(b, e)
		return nil
	case *APICall:
		h.host(b, &e.Host, callstack.API)
		h.args.Text("category", e.Library)
		if h.correlate(e.Thread.Process, e.Correlation); e.Result > 0 { // a call that fails launches nothing
			h.args.Number("result", e.Result)
			c.ID = gpu.ID{}
		}
	case *MPICall:
		h.host(b, &e.Host, callstack.MPI)
		h.number("peer", e.Peer)
		h.number("root", e.Root)
		h.number("tag", e.Tag)
		h.number("bytes", e.Bytes)
	case *OSCall:
		h.osCall(b, e)
	case *Overhead:
		h.host(b, &e.Host, callstack.Other)
		if h.args.Text("category", "overhead"); e.Profiler {
			c.Roles = callstack.Profiles
		}
	case *Range:
		h.nvtxRange(b, e)
	case *Mark:
		h.host(b, &e.Host, callstack.Marker)
		h.args.Text("category", e.Domain)
	case *Allocation:
		h.allocation(b, e)
	case *Metric:
		h.metrics(b, e).Counter(e.Name, "").Set(e.Start, statesystem.Int64(e.Value))
		return nil
	default:
		return nil
	}
	c.Timing, c.Args = *event.Times(), h.args.List()
	h.writer.Write(b, c)
	return nil
}

func (h *handler) number(name string, n int64) {
	if n != Absent {
		h.args.Number(name, n)
	}
}

func (h *handler) size(bytes int64) {
	h.number("bytes", bytes)
	h.call.Bytes, h.call.HasBytes = max(bytes, 0), bytes >= 0
}

func (h *handler) correlate(p *Process, correlation int64) {
	if h.call.ID.Space = p.number; correlation > 0 {
		h.args.Number("correlation_id", correlation)
		h.call.ID.Number = uint64(correlation)
	}
}

// host begins a call of a thread.
func (h *handler) host(b *trace.Builder, e *Host, category callstack.Category) {
	h.call = gpu.Call{Track: h.track(b, place{process: e.Thread.Process, thread: e.Thread}), Name: e.Name, Category: category, Form: gpu.Straddling}
}

// work begins a call of a stream.
func (h *handler) work(b *trace.Builder, e *Work, name string, category callstack.Category) {
	h.call = gpu.Call{Track: h.track(b, place{process: e.Process, device: e.Device, stream: e.Stream}), Name: name, Category: category}
	h.correlate(e.Process, e.Correlation)
	h.number("stream", e.Stream)
}

func (h *handler) kernel(b *trace.Builder, e *Kernel) {
	h.work(b, &e.Work, e.Name, callstack.Kernel)
	for i, name := range [...]string{"grid_x", "grid_y", "grid_z"} {
		h.number(name, e.Grid[i])
	}
	for i, name := range [...]string{"block_x", "block_y", "block_z"} {
		h.number(name, e.Block[i])
	}
	h.number("registers", e.Registers)
	h.number("shared_bytes", e.SharedBytes)
	h.number("graph_node", e.GraphNode)
}

// copy names a copy as PyTorch's profiler does.
func (h *handler) copy(b *trace.Builder, e *Copy) {
	if e.Unified {
		h.call = gpu.Call{Track: h.track(b, place{process: e.Process, device: e.Device, name: unifiedTrack}), Name: "Unified memory " + e.Direction, Category: callstack.Copy}
	} else {
		name := h.copyNames.Get([3]string{e.Direction, e.From, e.To}, func() *string {
			name := strings.TrimSpace("Memcpy " + e.Direction)
			if e.From != "" && e.To != "" {
				name += " (" + e.From + " -> " + e.To + ")"
			}
			return &name
		})
		h.work(b, &e.Work, *name, callstack.Copy)
	}
	h.size(e.Bytes)
}

func (h *handler) await(b *trace.Builder, e *Synchronization) {
	if e.Kind != SyncStream && e.Kind != SyncContext {
		return
	}
	path := append(slices.Clone(h.process(b, e.Process).Path), e.Device.label())
	if e.Kind == SyncStream {
		path = append(path, streamName(e.Stream))
	}
	h.writer.Await(gpu.ID{Space: e.Process.number, Number: uint64(e.Correlation)}, path)
}

func (h *handler) nvtxRange(b *trace.Builder, e *Range) {
	c := &h.call
	if e.Async {
		*c = gpu.Call{Track: h.track(b, place{process: e.Thread.Process, name: rangeTrack}), Name: e.Name, Category: callstack.Marker, Form: gpu.Concurrent}
		if h.args.Number("thread", e.Thread.TID); e.Unfinished {
			c.Form = gpu.Unfinished
		}
	} else if h.host(b, &e.Host, callstack.Marker); e.Unfinished {
		c.Form = gpu.Entered
	}
	h.args.Text("category", e.Domain)
	if h.args.Text("args", e.Detail); e.Detail != "" { // one of PyTorch's operators
		c.Roles = callstack.RolesOf(e.Name, callstack.Function)
	}
}

var (
	osWaits = lazy.Regexp(`wait|sleep|poll|select|futex|accept|pause|suspend|_join|lock`)
	osIO    = lazy.Regexp(`^(f|p|__)?(open|creat|close|read|write|get[cs]|put[cs]|flush|sync|datasync|send|recv|connect)`)
)

func (h *handler) osCall(b *trace.Builder, e *OSCall) {
	category := h.osCalls.Get(e.Name)
	if category == 0 {
		switch category = callstack.Other; {
		case osWaits().MatchString(e.Name):
			category = callstack.Sync
		case osIO().MatchString(e.Name):
			category = callstack.IO
		}
		h.osCalls.Set(e.Name, category)
	}
	if h.host(b, &e.Host, category); category == callstack.Sync {
		h.call.Roles = callstack.Waits
	}
	h.args.Text("category", "OS runtime")
}

func (h *handler) allocation(b *trace.Builder, e *Allocation) {
	h.call = gpu.Call{Track: h.track(b, place{process: e.Process, name: memoryTrack}), Name: "Allocate", Category: callstack.Memory}
	if e.Free {
		h.call.Name = "Free"
	}
	h.number("bytes", e.Bytes)
	h.number("address", e.Address)
	h.args.Text("memory", e.Memory)
	h.args.Text("device", e.Device.label())
	block, at := gpu.Block{Space: uint64(e.Process.PID), Address: uint64(e.Address)}, place{process: e.Process, name: memoryTrack}
	if e.Free {
		h.memory.Free(e.Start, block)
		return
	}
	if kind := strings.ToLower(e.Memory); kind != "pinned" && kind != "pageable" {
		at.device = e.Device
	}
	h.memory.Allocate(gpu.Allocated(h.track(b, at)), e.Start, block, e.Bytes)
}
