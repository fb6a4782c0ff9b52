package chrome

import (
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

type memoryPlace struct {
	pid    string
	device int64 // or -1 for the host
}

// countMemory makes counters of PyTorch's [memory] events.
func (h *handler) countMemory(b *trace.Builder, e *Instant) {
	whole := func(name string) statesystem.Value {
		if v := argOf(e.Args, name); v.Kind() == statesystem.KindInt64 {
			return v
		}
		return statesystem.Null()
	}
	kind, device, change := whole("Device Type"), whole("Device Id"), whole("Bytes")
	allocated, reserved := whole("Total Allocated"), whole("Total Reserved")
	if kind.IsNull() || change.IsNull() && allocated.IsNull() {
		return
	}
	at := memoryPlace{e.Thread.PID, -1}
	if kind.Int64() != 0 { // which is the CPU
		at.device = max(device.Int64(), 0)
	}
	track := h.memoryTrack(b, e.file, e.file.lanes[e.entry.Track], at)
	if allocated.IsNull() { // older versions give no totals
		h.memory.Add(gpu.Allocated(track), e.Start, change.Int64())
	} else {
		gpu.Allocated(track).Set(e.Start, allocated)
	}
	if at.device >= 0 && !reserved.IsNull() {
		track.Counter(callstack.DeviceMemoryReserved, "bytes").Set(e.Start, reserved)
	}
}

// memoryTrack returns the track of a process, or of one of its devices. Both are on the host's clock.
func (h *handler) memoryTrack(b *trace.Builder, f *file, l *lane, at memoryPlace) *callstack.TrackBuilder {
	if h.memoryTracks[at] == nil {
		owner, r := *l, role{}
		if owner.scope = processScope; at.device >= 0 {
			owner.PID, r.site = strconv.FormatInt(at.device, 10), gpuWork
		}
		owner.part = new(*l.part)
		owner.launcher = l.Thread // whose memory it is, whoever else uses the device
		info, path := placeOf(b, f, &owner, r)
		if info.Kind = callstack.KindOther; at.device >= 0 {
			path = path[:len(path)-1] // without a stream
		}
		h.memoryTracks[at] = b.Calls.Track(info, path...)
	}
	return h.memoryTracks[at]
}
