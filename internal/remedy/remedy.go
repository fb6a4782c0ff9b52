// Package remedy tells users how to record what a trace lacks. It has the profilers' names,
// so that the analyses need none.
package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A Remedy says how to record something: with any profiler, and with some in particular.
type Remedy struct{ Any, pytorch, jax, rocm, nsight, otf2 string }

// For returns what to do with the profiler that wrote a run. Several write JSON, Perfetto's
// format and OTF2, and their tracks tell them apart.
func (r Remedy) For(run *trace.Run) string {
	format, own := strings.ToLower(run.Format), ""
	hasName := func(holds func(name, part string) bool, part string) bool {
		return slices.ContainsFunc(run.Tracks(), func(t *callstack.Track) bool {
			return slices.ContainsFunc(t.Path, func(name string) bool { return holds(name, part) })
		})
	}
	hasTrack := func(prefix string) bool { return hasName(strings.HasPrefix, prefix) }
	switch {
	case strings.Contains(format, "rocp"), strings.Contains(format, "rpd"), hasTrack("Agent "):
		own = r.rocm
	case strings.Contains(format, "chrome") && hasName(strings.Contains, "/host:CPU"):
		own = r.jax
	case strings.Contains(format, "chrome") && (hasTrack("PyTorch Profiler") || hasTrack("Rank ") || hasTrack("Stream ")):
		own = r.pytorch
	case strings.Contains(format, "nsight"):
		own = r.nsight
	case strings.Contains(format, "otf2"):
		own = r.otf2
	}
	return cmp.Or(own, r.Any)
}

const mpi = "record MPI as OTF2, with Score-P (SCOREP_ENABLE_TRACING=true) or eztrace -t mpi"

const nsightMPI = "the MPI calls of Nsight Systems are not matched across ranks; " + mpi

// torchRanks is for a trace of PyTorch's without kernels.
const torchRanks = "PyTorch's ranks are matched by their NCCL or RCCL kernels; record all with ProfilerActivity.CPU and CUDA, and open the folder with their files"

// What to do, by what is missing.
var (
	Calls   = Remedy{Any: "record functions, API calls or kernels, and not only counters"}
	Kernels = Remedy{
		Any:     "record them with rocprofv3 --kernel-trace --memory-copy-trace, nsys profile --trace=cuda, or torch.profiler's ProfilerActivity.CUDA",
		pytorch: "record them with torch.profiler's ProfilerActivity.CUDA",
		jax:     "run on a GPU under jax.profiler.trace or tf.profiler",
		rocm:    "record them with rocprofv3 --kernel-trace --memory-copy-trace",
		nsight:  "record them with nsys profile --trace=cuda",
		otf2:    "record them with Score-P's SCOREP_CUDA_ENABLE or SCOREP_HIP_ENABLE set to kernel,memcpy",
	}
	Launches = Remedy{
		Any:     "record the host's calls too, with rocprofv3 --hip-trace --kernel-trace, or torch.profiler's ProfilerActivity.CPU",
		pytorch: "record the host's calls too, with torch.profiler's ProfilerActivity.CPU",
		jax:     "record the host's calls too, with host_tracer_level 2 or more",
		rocm:    "record the host's calls too, with rocprofv3 --hip-trace --kernel-trace",
		nsight:  "record the host's calls too, with nsys profile --trace=cuda",
		otf2:    "add kernel_callsite to Score-P's SCOREP_CUDA_ENABLE or SCOREP_HIP_ENABLE",
	}
	Markers = Remedy{
		Any:     "mark ranges with ROCTx and record with rocprofv3 --marker-trace --hip-trace, or with NVTX and nsys profile --trace=cuda,nvtx, or use torch.profiler.record_function",
		pytorch: "record with torch.profiler's ProfilerActivity.CPU, and mark ranges with record_function",
		jax:     "mark ranges with jax.profiler.TraceAnnotation",
		rocm:    "mark ranges with ROCTx and record with rocprofv3 --marker-trace --hip-trace",
		nsight:  "mark ranges with NVTX and record with nsys profile --trace=cuda,nvtx",
		otf2:    "mark ranges with Score-P's SCOREP_USER_REGION",
	}
	Steps = Remedy{
		Any:     "name the call that is a step with --marker, or put a marker around each",
		pytorch: "give torch.profiler a schedule and call its step(), or name the call that is a step with --marker",
		jax:     "put a jax.profiler.StepTraceAnnotation around each, or name the call that is a step with --marker",
		rocm:    "put a ROCTx range around each and record with rocprofv3 --marker-trace, or name the call that is a step with --marker",
		nsight:  "put an NVTX range around each and record with nsys profile --trace=cuda,nvtx, or name the call that is a step with --marker",
	}
	Shapes = Remedy{Any: "only torch.profiler records them, with record_shapes=True", pytorch: "record with torch.profiler's record_shapes=True"}
	Memory = Remedy{
		Any:     "record with torch.profiler's profile_memory=True, or rocprofv3 --memory-allocation-trace",
		pytorch: "record with torch.profiler's profile_memory=True",
		rocm:    "record with rocprofv3 --memory-allocation-trace",
		nsight:  "record with nsys profile --cuda-memory-usage=true",
		jax:     "its JSON has none; see XProf's memory profile",
		otf2:    "those of OTF2 are not read as memory in use; see stateline counters",
	}
	Sizes = Remedy{
		Any:  "A trace of torch.profiler or Nsight Systems has them, and one of rocprofv3 with --output-format rocpd or json",
		rocm: "rocprofv3 records them with --output-format rocpd or json",
	}
	Messages    = Remedy{Any: mpi, pytorch: "record all ranks with a PyTorch recent enough to name the peer of each send and receive", nsight: nsightMPI}
	Collectives = Remedy{Any: mpi, pytorch: torchRanks, nsight: nsightMPI}
	Waits       = Remedy{Any: mpi + ", or OpenMP with stateline record", pytorch: torchRanks, nsight: nsightMPI}
	Peers       = Remedy{Any: "record all ranks or threads of a parallel run, or give their traces together"}
	// Ranks is for a trace of one device, and Groups for one whose devices' kernels were not matched.
	Ranks = Remedy{
		Any:     "it has one device; record every rank, and give their traces together",
		pytorch: "it has one device; run torch.profiler on every rank, and open the folder with all their files",
		rocm:    "it has one device; run each rank under rocprofv3 --kernel-trace --hip-trace --rccl-trace, and open the folder with all their files",
		nsight:  "it has one device; run each rank under nsys profile --trace=cuda,nvtx, and open all their exports together",
	}
	Groups = Remedy{
		Any:     "record the same steps on all ranks, with the calls of the collective library",
		pytorch: "record the same steps on all ranks with ProfilerActivity.CPU and CUDA, in a PyTorch recent enough to name the process group of each kernel",
		rocm:    "record all ranks with rocprofv3 --kernel-trace --hip-trace --rccl-trace, as rocpd or JSON, which have each call's communicator",
		nsight:  "record the same steps on all ranks with nsys profile --trace=cuda,nvtx",
	}
)
