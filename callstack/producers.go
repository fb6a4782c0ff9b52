package callstack

import (
	"encoding/json"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/internal/symbol"
)

// This file is the one place that knows what the names of libraries and profilers mean.

const (
	hostCode    = API | Function | Sync | Other
	threadCode  = OpenMP | Sync
	messageCode = MPI | API | Function
)

// producers gives the roles. A line is tried only for a name that may contain one of its hints, in any letter
// case, or if it has none. That is ten times as fast, which tells in a trace whose names are all new.
var producers = [...]struct {
	categories Category
	roles      Role
	hints      string // of three letters or more, between spaces
	matches    func(name string) bool
}{
	// HIP, CUDA, HSA, OpenCL, Level Zero, SYCL and MTIA. For waits, the first line that matches counts.
	{hostCode, WaitsForOwn, "mem enqueue", pattern(`^((hip|cuda|cu|ze|roc)\w*(Memcpy\w*Async|Memset)|clEnqueue(Read|Write|Map)|urEnqueueUSMMem)`)},
	{hostCode, WaitsForStream, "synchronize finish", pattern(`^((hip|cuda|cu|ze)\w*(Stream|Queue|List\w*)Synchronize|(cl|urQueue)Finish|synchronizeStream$)`)},
	{hostCode, WaitsForEvent, "synchronize wait", pattern(`^((hip|cuda|cu|ze)\w*(Event|Fence)\w*Synchronize|hsa_(amd_)?signal_wait|clWaitForEvents|urEventWait)`)},
	{hostCode, WaitsForDevice, "synchronize memcpy free", pattern(`^((hip|cuda|cu|ze|roc)\w*(Synchronize|Memcpy)|(hip|cuda|cu)(Free|HostFree|FreeHost|MemFree)(_v\d+)?\b)`)},
	{hostCode, WaitsForDevice, "sycl", func(name string) bool { return strings.Contains(name, "sycl") && strings.Contains(name, "::wait") }},
	{API, Launches, "", pattern(`^(hip|cuda|cu)\w*(Launch(Cooperative)?Kernel|GraphLaunch)`)},
	{API, BeginsCapture, "", pattern(`^(hip|cuda|cu)StreamBeginCapture`)},
	{API, EndsCapture, "", pattern(`^(hip|cuda|cu)StreamEndCapture`)},

	// Collective libraries.
	{API | Marker, Communicates, "nccl", pattern(`^nccl(AllReduce|AllGather|AllToAll|AlltoAll|Broadcast|Bcast|Reduce|Gather|Scatter|Send|Recv|GroupEnd)`)},
	{Marker | Function, Communicates, "ccl: gloo comms", pattern(`^((nccl|hccl|xccl|gloo):[_a-z]|record_param_comms$)`)},
	{Kernel, Communicates, "", communicates},

	// MPI and OpenMP.
	{messageCode, Immediate, "send start pready", pattern(`(?i)^\w*_(i[bsr]?send|bsend|start|pready)`)},
	{MPI, SetsUp, "", pattern(`(?i)^mpi_(init|file_)`)},
	{MPI, Initializes, "", pattern(`(?i)^mpi_init(_thread)?_*$`)},
	{MPI, Finalizes, "", pattern(`(?i)^mpi_finalize_*$`)},
	{OpenMP, Forks, "", pattern(`(?i)parallel|implicit.task`)},
	{threadCode, WaitsForTasks, "", pattern(`(?i)task.?(wait|group)`)},
	{hostCode | threadCode | Marker | Task, Waits, "barrier wait backward block acquire",
		words("barrier", "wait", "run_backward", "block_until_ready", "try_to_block", "acquire of _thread.lock")},

	// PyTorch. Its older versions record only the node of the backward pass, such as AddBackward0.
	{Function | Marker, IsStep, "profilerstep", prefix("ProfilerStep#")},
	{Function, Serves, "autograd backward", pattern(`^(?:(torch::)?autograd::|\w+Backward\d*$)`)},
	{Function | Marker, Operator, "aten::", prefix("aten::")},

	// JAX.
	{Function, Profiles, "$profiler", pattern(`^\$profiler\.py:\d+ (start|stop)_trace$`)},
}

// These have a bit for each line of producers.
var (
	linesOf  [MaxCategory + 1]uint32 // by the number of a category
	hinted   [1 << 12]uint32         // by the first three letters of its hints
	unhinted uint32
)

const _ uint32 = 1<<len(producers) - 1 // does not compile if they have too few

func init() {
	for i, p := range producers {
		for n := range MaxCategory {
			linesOf[n+1] |= uint32(p.categories>>n&1) << i
		}
		for hint := range strings.FieldsSeq(p.hints) {
			hinted[threeLetters(hint)] |= 1 << i
		}
		if p.hints == "" {
			unhinted |= 1 << i
		}
	}
}

// linesFor returns the lines of producers that a name and category may match.
func linesFor(name string, category Category) uint32 {
	lines := unhinted
	for ; len(name) >= 3; name = name[1:] {
		lines |= hinted[threeLetters(name)]
	}
	var possible uint32
	for category &= allCategories; category != 0; category &= category - 1 {
		possible |= linesOf[(category & -category).Number()]
	}
	return lines & possible
}

// rolesIn returns the roles that some lines give a name.
func rolesIn(lines uint32, name string) (roles Role) {
	const ways = Blocks | WaitsForOwn
	for ; lines != 0; lines &= lines - 1 {
		if p := &producers[bits.TrailingZeros32(lines)]; (p.roles&ways == 0 || roles&ways == 0) && p.matches(name) {
			roles |= p.roles
		}
	}
	return roles
}

// threeLetters hashes the beginning of a text, whatever its letter case.
func threeLetters(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | 0x202020) * 0x9e3779b1 >> 20
}

var (
	libraries = pattern(`(?i)(^|[^a-z])(nccl|rccl|msccl|oneccl|nvshmem|rocshmem)`)
	exchanges = words(
		"allreduce", "all_reduce", "all-reduce", "allgather", "all_gather", "all-gather", "alltoall", "all_to_all", "all-to-all",
		"reducescatter", "reduce_scatter", "reduce-scatter",
		"cross_device_reduce",                                                      // vLLM and SGLang
		"::intranode::", "::internode::", "::internode_ll::", "deep_ep::elastic::", // DeepEP
		"_on_stream_kernel",                                                 // NVSHMEM
		"symmetric_memory::", "multimem_one_shot", "exchangesplitandoffset", // PyTorch's symmetric memory
		"_monolithic_kernel", "reduce_read_write_kernel", "_to_remote_ranks", "_from_remote_and_dist", // oneCCL
	)
	// These only work on their own device. Inductor names a kernel after the operators that it
	// fuses, also one that merely fills a collective's buffer.
	local = pattern(`^triton_(poi|red|per|tem|for)_|_mask_buffer|_epilogue_impl|nvshmemi_(init_array|team)_`)
)

// communicates goes by a kernel's own name, since its template arguments may name anything.
func communicates(name string) bool {
	name = symbol.Function(name)
	return (exchanges(name) || words("ccl", "shmem")(name) && libraries(name)) && !local(name)
}

// pattern matches by a regular expression, which is compiled when it is first needed.
func pattern(expression string) func(string) bool {
	compiled := lazy.Regexp(expression)
	return func(name string) bool { return compiled().MatchString(name) }
}

func prefix(start string) func(string) bool {
	return func(name string) bool { return strings.HasPrefix(name, start) }
}

// words matches the names that contain any of some, in any letter case.
func words(some ...string) func(string) bool {
	return func(name string) bool {
		name = strings.ToLower(name)
		return slices.ContainsFunc(some, func(word string) bool { return strings.Contains(name, word) })
	}
}

type namedRoles struct {
	hash     uint32
	name     string
	category Category
	roles    Role
}

var knownRoles [1 << 13]atomic.Pointer[namedRoles]

// RolesOf returns the roles that calls of a name and category have in the libraries that
// Stateline knows. A source adds to them what only it can tell; see [Category.With].
func RolesOf(name string, category Category) Role {
	if len(name) <= 64 && linesFor(name, category) == 0 { // which is quicker than asking the table
		return 0
	}
	const tries = 4 // so that two names with one hash do not keep driving each other out
	var slot *atomic.Pointer[namedRoles]
	hash := strtab.Hash(name)
	for i := range uint32(tries) {
		slot = &knownRoles[(hash+i)%uint32(len(knownRoles))]
		if known := slot.Load(); known == nil {
			break
		} else if known.hash == hash && known.category == category && known.name == name {
			return known.roles
		}
	}
	roles := rolesIn(linesFor(name, category), name)
	if len(name) <= 4<<10 {
		slot.Store(&namedRoles{hash, strings.Clone(name), category, roles})
	}
	return roles
}

// LaunchesGraph reports whether an API call with a name launches a whole graph.
func LaunchesGraph(name string) bool {
	return strings.Contains(name, "GraphLaunch") && RolesOf(name, API)&Launches != 0
}

// InputShapes names the argument in which an [Operator] has the shapes of its inputs, as JSON: [[2,3],[3,4]].
const InputShapes = "Input Dims"

// products gives, for each operator that multiplies matrices, the position of the first among its inputs.
var products = map[string]int{
	"aten::mm": 0, "aten::bmm": 0, "aten::_scaled_mm": 0, "aten::_int_mm": 0,
	"aten::addmm": 1, "aten::addmm_": 1, "aten::baddbmm": 1, "aten::baddbmm_": 1, "aten::_addmm_activation": 1,
}

// Flops returns 2MNK for a call of a matrix product with some [InputShapes], times the size of
// its batch. It returns 0 for any other.
func Flops(name, shapes string) float64 {
	var inputs [][]float64
	first, ok := products[name]
	if !ok || json.Unmarshal([]byte(shapes), &inputs) != nil || len(inputs) < first+2 {
		return 0
	}
	a, b := inputs[first], inputs[first+1]
	if len(a) < 2 || len(a) != len(b) || a[len(a)-1] != b[len(b)-2] {
		return 0
	}
	flops := 2 * b[len(b)-1]
	for _, n := range a {
		flops *= n
	}
	return flops
}

// summaryRow matches the calls of the threads that profilers make up, to show a total
// or the time that was recorded.
var summaryRow = pattern(`^(Total |PyTorch Profiler|Iteration Start: |Record Window End$)`)

// guessDerived marks the derived tracks of a history that does not say which they are.
func (r *Reader) guessDerived() error {
	for _, t := range r.tracks {
		if t.Calls == 0 || t.Has(Kernel|Copy) || t.Kind == KindQueue {
			continue
		}
		name := t.Path[len(t.Path)-1]
		t.Derived = t.Device != "" && (strings.HasSuffix(name, " annotations") || strings.HasSuffix(name, " waits")) || strings.Contains(t.Process, "/device:GPU")
		if t.Derived = t.Derived || strings.HasPrefix(t.Process, "Spans"); t.Derived || t.Calls > 8 {
			continue
		}
		t.Derived = true
		for c, err := range r.CallsByLane(Filter{Tracks: []*Track{t}}) {
			if t.Derived = t.Derived && summaryRow(c.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
