package perfetto

import (
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/statesystem"
)

// This file knows rocprofv3, rocprof-sys and its forerunner Omnitrace. It gives
// their calls the tracks and arguments that package rocm gives the same run.

// flowKey names the argument that holds the flow id of a ROCm event.
const flowKey = "flow_id"

var (
	rocprofThread = lazy.Regexp(`^THREAD \d+ \((\d+)\)`)
	samplerTrack  = lazy.Regexp(`^Thread \d+ (\w+ )?\(S\)`)
	trackDevice   = lazy.Regexp(`(?i)(?:agent|dispatch|gpu|device) \[?(\d+)`)
)

// rocmCategory returns the meaning of a category that only ROCm's tools use, or 0.
func rocmCategory(name string) callstack.Category {
	switch name {
	case "kernel_dispatch", "rocm_kernel_dispatch", "rocm_hip_stream", "device_hip", "device_hsa":
		return callstack.Kernel
	case "memory_copy", "rocm_memory_copy":
		return callstack.Copy
	case "hip_api", "hsa_api", "rccl_api", "rocdecode_api", "rocjpeg_api", "hipfile_api", "rocm_hip", "rocm_hsa", "rocm_rccl":
		return callstack.API
	case "marker_api", "rocm_marker_api", "rocm_roctx":
		return callstack.Marker
	case "memory_allocation", "scratch_memory", "rocm_memory_allocate", "rocm_scratch_memory":
		return callstack.Memory
	case "rocm_ompt_api":
		return callstack.OpenMP
	}
	if strings.HasPrefix(name, "rocm_") && strings.HasSuffix(name, "_api") {
		return callstack.API
	}
	return 0
}

// repeatsTheCall reports whether an integer annotation of a ROCm event says only
// what its times, category and name do.
func repeatsTheCall(name string) bool {
	return name == "begin_ns" || name == "end_ns" || name == "delta_ns" || name == "kind" || name == "operation"
}

// categoryOf returns the category of a slice, and whether it follows ROCm's conventions.
func (ts *tracks) categoryOf(name, source string) (callstack.Category, bool) {
	if !ts.rocm {
		return slicelog.OwnCategory(source), false
	}
	switch source {
	case "device_hip", "device_hsa": // Omnitrace has one category for all that a device does
		if strings.HasPrefix(name, "Copy") || strings.HasPrefix(name, "Fill") || name == "COPY" {
			return callstack.Copy, true
		} else if name == "Marker" || name == "BARRIER" {
			return callstack.Sync, true
		}
	case "rocm_hip_stream": // and rocprof-sys one for all that a stream does
		if strings.HasPrefix(name, "MEMORY_COPY_") {
			return callstack.Copy, true
		} else if strings.HasPrefix(name, "SCRATCH_MEMORY_") {
			return callstack.Memory, true
		}
	case "user", "kokkos":
		return callstack.Marker, true
	case "ompt":
		return callstack.OpenMP, true
	case "rccl":
		return callstack.API, true
	}
	if c := rocmCategory(source); c != 0 {
		return c, true
	}
	c := slicelog.OwnCategory(source)
	return c, c != callstack.Kernel && c != callstack.Copy
}

// domainOf returns the profiler's domain of a slice. rocpd's converter has no categories for
// some, and gives all as the annotation "kind".
func domainOf(e *slicelog.Entry) string {
	for i := range e.Args {
		if arg := &e.Args[i]; arg.Name == "kind" && arg.Value.Kind() == statesystem.KindString {
			return arg.Value.String()
		}
	}
	return e.Category
}

// countLaunch adds an event of ROCm's to the census, or gives that up for work whose id is not its flow's.
func (d *decoder) countLaunch(e *trackEvent) {
	switch isWork := e.rocm&(callstack.Kernel|callstack.Copy) != 0; {
	case e.rocm == 0 || e.rocm == callstack.Memory || e.kind == typeEnd || d.censusRoom == 0: // an allocation gets no id
	case len(e.flows) > 0:
		if d.census == nil {
			d.census = gpu.NewCensus(d.censusRoom)
		}
		d.census.Count(e.flows[0], isWork)
	case isWork:
		d.census, d.censusRoom = nil, 0
	}
}

// gpuPlace is the track of a kernel or copy.
type gpuPlace struct {
	process *process
	// agent is an agent's number or name. If it is null, the event's own track is used.
	agent, queue statesystem.Value
	// noDevice says that the track is not known to be on any one GPU.
	copies, noDevice bool
}

// translate gives call the arguments of a ROCm event, under the names that all
// formats share. It fills a zero place, and reports whether the call belongs there.
func (ts *tracks) translate(call *gpu.Call, t *track, args []statesystem.Field, place *gpuPlace) bool {
	place.process, place.copies = t.process, call.Category == callstack.Copy
	onDevice := place.copies || call.Category == callstack.Kernel
	var source, destination statesystem.Value
	var id, flow, uuid uint64
	if t.process != nil {
		uuid = t.process.uuid
	}
	for i := range args {
		name, value := args[i].Name, &args[i].Value
		switch name {
		case flowKey:
			flow = uint64(value.Int64())
			continue
		case "corr_id":
			id = uint64(value.Int64())
			continue
		case "tid":
			if !onDevice {
				continue
			}
		case "copy_bytes", "bytes":
			name, call.Bytes, call.HasBytes = "bytes", value.Int64(), value.Int64() > 0
		case "stream_ID", "stream_id":
			name = "stream"
		case "LDS_Block_Size", "group_segment_size":
			name = "lds_bytes"
		case "Scratch_Size", "private_segment_size":
			name = "scratch_bytes"
		case "VGPR_Count":
			name = "vgprs"
		case "Accum_VGPR_Count":
			name = "accum_vgprs"
		case "SGPR_Count":
			name = "sgprs"
		case "agent", "node_id", "device":
			place.agent = *value
		case "queue":
			place.queue = *value
		case "src_agent", "src_agent_id":
			name, source = "source", *value
		case "dst_agent", "dst_agent_id":
			name, destination = "destination", *value
		default:
			if repeatsTheCall(name) && value.Kind() == statesystem.KindInt64 {
				continue
			}
		}
		call.Args = slicelog.AppendArg(call.Args, name, *value)
	}
	// A flow id is the correlation id, exclusive-ored with the process's uuid.
	if id == 0 && flow != 0 {
		id = flow ^ uuid
	} else if flow == 0 && id != 0 {
		flow = id ^ uuid
	}
	if id != 0 {
		call.Args = slicelog.AppendArg(call.Args, "correlation_id", statesystem.Int64(int64(id)))
		if call.Category&(callstack.Memory|callstack.Sync) == 0 {
			call.ID = slicelog.Correlation(flow)
		}
	}
	if place.copies {
		direction := gpu.Direction(call.Name)
		if direction != "" {
			call.Args = slicelog.AppendArg(call.Args, "direction", statesystem.String(direction))
		}
		place.queue, place.noDevice = statesystem.Null(), direction == "HOST_TO_HOST"
		if direction == "DEVICE_TO_HOST" && !source.IsNull() {
			place.agent = source
		} else if !destination.IsNull() {
			place.agent = destination
		}
		if ts.rocprofSys && !ts.namesNodes { // its kernels count GPUs, and its copies all agents
			place.agent, place.noDevice = statesystem.Null(), true
			return true
		}
	}
	return onDevice && !place.agent.IsNull()
}

// path returns the names of the track under its process.
func (p gpuPlace) path() []string {
	agent := strings.Replace(p.agent.String(), "-", " ", 1) // newer versions write "Agent-2"
	if _, err := strconv.Atoi(agent); err == nil {
		agent = "Agent " + agent
	}
	switch {
	case p.agent.IsNull():
		return []string{"Copies"}
	case p.copies:
		return []string{agent, "Copies"}
	case p.queue.IsNull():
		return []string{agent, "Queue"}
	}
	return []string{agent, "Queue " + p.queue.String()}
}
