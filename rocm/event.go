package rocm

import "github.com/stateline-go/stateline/trace"

// Process is one profiled process. All its events point to the same Process,
// which stays valid and does not change.
type Process struct {
	PID Optional
	// Host is the name of the machine.
	Host string
	// Prefix is how the names of the process's files begin.
	Prefix string
	// Clock names its clock for [trace.Offsets]. That of an agent has "/" and the agent's label after it.
	Clock string

	// NoLaunches tells that no host call in its source has a correlation id, as when only kernels were traced.
	NoLaunches bool
}

// String returns the process id or, failing that, the prefix.
func (p *Process) String() string {
	switch {
	case p == nil:
		return ""
	case p.PID.present:
		return p.PID.String()
	}
	return p.Prefix
}

// Agent is a GPU or a CPU. It stays valid and does not change.
type Agent struct {
	// Label is what the profiler calls it. rocprofv3 counts CPUs too and says
	// "Agent 2"; the older tools say "GPU 2".
	Label string
	// Index is the number in Label.
	Index int
	// ID is the same for all processes of the machine, such as "node 4", where Index counts only
	// the agents that the process may use. It is empty if the trace does not tell.
	ID string
	// Type is "GPU" or "CPU".
	Type string
	// Architecture is such as "gfx942", and Product such as "AMD Instinct MI300X".
	Architecture, Product string
}

// String returns the label, followed by the product in parentheses if known.
func (a *Agent) String() string {
	switch {
	case a == nil:
		return "absent"
	case a.Product != "":
		return a.Label + " (" + a.Product + ")"
	case a.Architecture != "":
		return a.Label + " (" + a.Architecture + ")"
	}
	return a.Label
}

// Record is what every event has besides its times.
type Record struct {
	// Name is the function, marker text, kernel, operation or counter. A
	// kernel's name is demangled and has lost its ".kd" suffix.
	Name string
	// Domain is the profiler's own category, such as "HIP_RUNTIME_API".
	Domain string
	// Process is never nil.
	Process *Process
	// Thread is the host thread that made the call or submitted the work.
	Thread Optional
	// Correlation is shared, within a process, by a host call and the GPU work
	// that it launched.
	Correlation Optional
	// RecordedEnd is present if the file had the end before the start. It is
	// that end, and the event's End is its Start.
	RecordedEnd Optional
}

// APICall is a call on the host to HIP, HSA, RCCL or another traced library.
type APICall struct {
	trace.Timing
	Record
	// Args is the call's arguments, as text.
	Args string
}

// Marker is a ROCTx range, or a mark if it has no length.
type Marker struct {
	trace.Timing
	Record
	// Async tells that the range is known to come from roctxRangeStart, so that
	// it belongs to the process and need not nest.
	Async bool
}

// Overhead is work that the tracer recorded about itself. Its Args is the tracer's own description of the work.
type Overhead APICall

// Kernel is the execution of one kernel dispatch.
type Kernel struct {
	trace.Timing
	Record
	Agent *Agent
	// Queue is the HSA queue and Stream the HIP stream: separate id spaces.
	Queue, Stream Optional
	// Dispatch numbers the process's dispatches. Counters refer to it.
	Dispatch Optional
	// Grid and Workgroup are the launch sizes in work-items, along x, y and z.
	Grid, Workgroup [3]Optional
	// GridSize and WorkgroupSize are their products, which is all that rocprof
	// v1 and v2 record.
	GridSize, WorkgroupSize Optional
	// LDS is the bytes of shared memory per workgroup, and Scratch the bytes
	// of private memory per work-item.
	LDS, Scratch Optional
	// VGPRs, AccumVGPRs and SGPRs count registers.
	VGPRs, AccumVGPRs, SGPRs Optional
}

// The values of [Copy.Direction].
const (
	HostToDevice     = "HOST_TO_DEVICE"
	DeviceToHost     = "DEVICE_TO_HOST"
	DeviceToDevice   = "DEVICE_TO_DEVICE"
	HostToHost       = "HOST_TO_HOST"
	Fill             = "FILL"
	UnknownDirection = "UNKNOWN"
)

// Copy is a memory copy or fill, made through HIP or HSA.
type Copy struct {
	trace.Timing
	Record
	// Direction is [HostToDevice] or one of the constants beside it.
	Direction string
	Bytes     Optional
	// Agent is the GPU that takes part: the source of a copy to the host, and
	// otherwise the destination.
	Agent               *Agent
	Source, Destination *Agent
	Queue, Stream       Optional
}

// Barrier is a packet that makes a queue wait, and runs no code.
type Barrier struct {
	trace.Timing
	Record
	Agent         *Agent
	Queue, Stream Optional
}

// Allocation allocates or frees device, host or scratch memory.
type Allocation struct {
	trace.Timing
	Record
	// Free tells that memory is given back.
	Free           bool
	Agent          *Agent
	Bytes, Address Optional
}

// Counter is the value of a hardware counter over one dispatch, summed over
// the counter's instances, or a sampled metric such as a clock rate.
type Counter struct {
	trace.Timing
	Record
	Value float64
	Agent *Agent
	// Kernel, Queue and Dispatch identify the dispatch, if there is one.
	Kernel          string
	Queue, Dispatch Optional
}
