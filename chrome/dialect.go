package chrome

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/internal/traceevent"
	"github.com/stateline-go/stateline/statesystem"
)

// This file knows the GPU profilers: Kineto (PyTorch), rocprofv2 and XProf (JAX
// and TensorFlow). Their categories have common names, so most of them count
// only in a file that shows who wrote it.

// site is one of the tracks that the events of a lane are shared out among.
type site uint8

const (
	ownTrack       site = iota // named after the lane's process and thread
	gpuWork                    // a Kineto stream
	gpuAnnotations             // beside that stream
	gpuSync
	sites
)

// role is what a slice means. Go keeps a struct of four fields in registers.
type role struct {
	category callstack.Category
	roles    callstack.Role
	// correlation names the argument that joins launches to their work, or is empty.
	correlation string
	seat
}

// seat is the track that a slice goes to.
type seat struct {
	site    site
	derived bool // if the slice is the first on it
}

func launch(correlation string) role {
	return role{category: callstack.API, correlation: correlation}
}

func work(category callstack.Category, at site, correlation string) role {
	return role{category: category, seat: seat{site: at}, correlation: correlation}
}

var (
	worldMember  = lazy.Regexp(`"world_size":"?(\d+)`)
	rankMember   = lazy.Regexp(`"rank":"?(\d+)`)
	xprofProcess = lazy.Regexp(`^(\S+ )?/(device|host):[A-Z]+(:\d+)?( \(pid \d+\))?$`)
	xprofSize    = lazy.Regexp(`\b(?:size|num_bytes):(\d+)`)
	xprofGPU     = lazy.Regexp(`/device:GPU:(\d+)`)
)

// describe learns from the members of the file's object whose recording it is.
func (d *decoder) describe(members map[string][]byte) {
	// "distributedInfo" need not be valid JSON.
	number := func(member *regexp.Regexp) int {
		if m := member.FindSubmatch(members["distributedInfo"]); m != nil {
			if n, err := strconv.Atoi(string(m[1])); err == nil {
				return n
			}
		}
		return -1
	}
	d.host, d.kineto = string(members["host_name"]), d.kineto || members["schemaVersion"] != nil
	o := &d.origin
	if p := d.whole; p != nil {
		if p.rank = number(rankMember()); p.rank >= 0 {
			o.HasRank, o.Rank, o.Ranks = true, p.rank, number(worldMember())
		}
		if pid := cmp.Or(p.launcher.PID, d.program); pid != "" {
			o.Process = d.host + "/" + pid
		}
	}
	// PyTorch's times count from this base, or else from 1970.
	o.Epoch, o.HasEpoch = traceevent.Int(members["baseTimeNanoseconds"])
	const year2001 = 1e18
	o.HasEpoch = o.HasEpoch && o.Epoch >= 0 || d.kineto && o.Epoch == 0 && o.Period.End > year2001
}

// threadName returns a thread's name without the id that Kineto wraps it in: "thread 12 (python)".
func threadName(l *lane) string {
	if name, ok := strings.CutPrefix(l.Name, "thread "+l.TID+" ("); ok {
		return strings.TrimSuffix(name, ")")
	}
	return l.Name
}

// kinetoStream returns the stream behind a tid. Kineto draws a stream's
// synchronisations in a row of their own, a million further on.
func kinetoStream(tid string, at site) string {
	const syncOffset = 1_000_000
	if n, err := strconv.Atoi(tid); err == nil && at == gpuSync && n >= syncOffset {
		return strconv.Itoa(n - syncOffset)
	}
	return strings.TrimPrefix(tid, "stream ")
}

// recognize learns from a complete event who wrote the file.
func (d *decoder) recognize(e *traceevent.Event) {
	category := string(e.Category)
	d.zeroed = d.zeroed || e.Time == 0
	if category != "Trace" && e.Time != 0 { // the profiler's own span may reach into the next period
		period := &d.origin.Period
		period.Start, period.End = min(period.Start, e.Time), max(period.End, e.Time+e.Duration)
	}
	switch category {
	case "cpu_op", "user_annotation", "python_function", "Operator":
		d.program = cmp.Or(d.program, d.recent.PID)
	case "cuda_runtime", "cuda_driver", "Runtime", "xpu_runtime", "mtia_runtime":
		if pid := d.recent.PID; !d.launchers[pid] && e.Arg("correlation") != nil {
			d.launchers[pid], d.kineto = true, true
		}
	case "kernel", "Kernel", "Memcpy", "Memset":
		d.kineto = d.kineto || e.Arg("correlation") != nil
	case "CPU", "GPU", "gpu", "COPY":
		d.rocprofv2 = d.rocprofv2 || len(e.Args) == 1 && string(e.Args[0].Key) == "cid"
	}
}

// lesson is what a first pass over a file finds out too late.
type lesson struct {
	isKineto bool
	// placeholders says that a time of 0 stands for none, as all others lie far from it.
	placeholders bool
}

// learn reports whether the file must be read again with what is now known of it.
func (d *decoder) learn() bool {
	before, p := *d.lesson, d.origin.Period
	d.isKineto = d.isKineto || d.doubted && d.kineto
	d.placeholders = d.placeholders || d.zeroed && d.kineto && p.Start > 1e9 && p.Start/10 > p.End-p.Start && p.End >= p.Start
	return *d.lesson != before
}

// awaited returns the site of the work that one of Kineto's records of a synchronisation
// says that its host call waited for: the stream, or "" for the whole device.
func awaited(s *Slice) (id gpu.ID, stream string, ok bool) {
	var kind string
	streams := map[bool]int64{}
	for _, arg := range s.Args {
		switch arg.Name {
		case "correlation":
			id = slicelog.Correlation(uint64(integer(arg.Value)))
		case "cuda_sync_kind":
			kind = arg.Value.String()
		case "stream", "wait_on_stream":
			streams[arg.Name != "stream"] = arg.Value.Int64()
		}
	}
	if kind = cmp.Or(kind, s.Name); kind == "Context Sync" {
		return id, "", true
	}
	n, ok := streams[kind == "Event Sync"]
	return id, strconv.FormatInt(n, 10), ok && n >= 0 && n < math.MaxUint32 && kind != "Stream Wait Event"
}

// repeatsCorrelation reports whether a flow event only draws what correlation ids say.
func (d *decoder) repeatsCorrelation(e *traceevent.Event) bool {
	switch string(e.Category) {
	case "ac2g", "async_cpu_to_gpu", "async_gpu":
		return true
	case "async":
		d.doubted = d.doubted || !d.kineto
		return d.kineto
	case "DataFlow":
		return d.rocprofv2
	}
	return false
}

// The roles that several of Kineto's categories have.
var (
	operatorRole = role{category: callstack.Function, roles: callstack.Operator}
	launchRole   = launch("correlation")
	kernelRole   = work(callstack.Kernel, gpuWork, "correlation")
	copyRole     = work(callstack.Copy, gpuWork, "correlation")
	syncRole     = role{category: callstack.Sync, seat: seat{site: gpuSync, derived: true}}
)

// plainRoles has the categories that only Kineto writes, and kinetoRoles those that count only in its files.
var (
	plainRoles = map[string]role{
		"cpu_op": operatorRole, "python_function": {category: callstack.Function}, "user_annotation": {category: callstack.Marker},
		"cuda_runtime": launchRole, "cuda_driver": launchRole, "xpu_runtime": launchRole, "xpu_driver": launchRole,
		"mtia_runtime": launchRole, "privateuse1_runtime": launchRole, "privateuse1_driver": launchRole,
		"gpu_memcpy": copyRole, "gpu_memset": copyRole, "mtia_ccp_events": kernelRole,
		"cuda_sync": syncRole, "cuda_event": syncRole, "xpu_sync": syncRole,
		"gpu_user_annotation": {category: callstack.Marker, seat: seat{site: gpuAnnotations, derived: true}},
	}
	kinetoRoles = map[string]role{
		"kernel": kernelRole, "Kernel": kernelRole, "Memcpy": copyRole, "Memset": copyRole, "Runtime": launchRole, "Operator": operatorRole,
		"Trace": {category: callstack.Other, seat: seat{derived: true}}, "cuda_profiler_range": {category: callstack.Other, seat: seat{derived: true}},
		"overhead": {category: callstack.Other},
	}
)

func (h *handler) roleOf(l *lane, s *Slice) role {
	if s.Category != h.category { // mostly it is the last slice's
		h.category, h.plainRole = s.Category, plainRoles[s.Category]
	}
	r, f := h.plainRole, s.file
	switch mtia := s.Category == "mtia_ccp_events"; {
	case s.Category == "cpu_op" && strings.HasPrefix(s.Name, "ProfilerStep#"): // before annotations had a category
		r.roles = 0
	case mtia && (s.Name == "event_wait" || s.Name == "event_record"):
		r = syncRole
	case mtia && (strings.HasPrefix(s.Name, "dma") || has(s, "direction")):
		r = copyRole
	case r.category != 0:
	case f.kineto:
		r = kinetoRoles[s.Category]
	case f.rocprofv2:
		r = rocprofv2Role(s)
	case f.xprof:
		r = xprofRole(l, s)
	case strings.HasPrefix(s.Name, "Total ") && len(s.Args) == 2 && s.Args[1].Name == "avg ms": // clang gives each sum a thread
		r.derived = true
	}
	if r.category == 0 {
		r.category = cmp.Or(slicelog.OwnCategory(s.Category), callstack.Function)
	}
	return r
}

func rocprofv2Role(s *Slice) role {
	switch s.Category {
	case "GPU", "gpu", "HIPBLITKERNELS":
		if s.Category == "HIPBLITKERNELS" && strings.HasPrefix(s.Name, "Fill") {
			return work(callstack.Copy, ownTrack, "cid")
		}
		return work(callstack.Kernel, ownTrack, "cid")
	case "COPY":
		return work(callstack.Copy, ownTrack, "cid")
	case "CPU":
		if rocmFunction(s.Name) {
			return launch("cid")
		}
		return role{category: callstack.Marker}
	}
	return role{}
}

// rocmFunction tells a HIP or HSA function from the text of a ROCTx range.
func rocmFunction(name string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(name, "_"), "hip")
	return (ok && rest != "" && rest[0]-'A' < 26 || strings.HasPrefix(name, "hsa_")) && !strings.Contains(name, " ")
}

func xprofRole(l *lane, s *Slice) role {
	const id = "correlation_id"
	switch {
	case l.Name == "Steps":
		return role{category: callstack.Marker, seat: seat{derived: true}}
	case !strings.Contains(l.ProcessName, "/device:"):
		if has(s, id) {
			return launch(id)
		} else if has(s, "step_num") {
			return role{category: callstack.Marker, roles: callstack.IsStep}
		}
		return role{}
	case l.Name == "XLA Ops" && strings.Contains(l.ProcessName, "/device:TPU"): // which has no streams
		return role{}
	case !strings.HasPrefix(l.Name, "Stream #"): // rows such as "XLA Ops" sum up the streams
		return role{category: callstack.Marker, seat: seat{derived: true}}
	case strings.HasPrefix(s.Name, "Memcpy") || strings.HasPrefix(s.Name, "Memset") || has(s, "memcpy_details") || has(s, "memset_details"):
		return work(callstack.Copy, ownTrack, id)
	}
	return work(callstack.Kernel, ownTrack, id)
}

// argOf returns the last argument with a name, or null.
func argOf(args []statesystem.Field, name string) statesystem.Value {
	for _, arg := range slices.Backward(args) {
		if arg.Name == name {
			return arg.Value
		}
	}
	return statesystem.Null()
}

func has(s *Slice, arg string) bool { return !argOf(s.Args, arg).IsNull() }

// marksWindow reports whether an instant is one with which Kineto marks the time that it recorded.
func (f *file) marksWindow(e *Instant) bool {
	return f.kineto && (e.Name == "Record Window End" || strings.HasPrefix(e.Name, "Iteration Start: "))
}

// deviceOf names the device of a lane that holds kernels or copies on its own
// track, or returns "" if the file does not tell.
func (f *file) deviceOf(l *lane) string {
	if f.rocprofv2 { // pid is a row of the viewer, and tid counts devices
		n, err := strconv.Atoi(l.TID)
		switch {
		case err == nil && l.PID == "2":
			return "GPU " + strconv.Itoa(n-1)
		case err == nil && l.PID == "4":
			return "GPU " + l.TID
		}
		return ""
	}
	if m := xprofGPU().FindStringSubmatch(l.ProcessName); m != nil {
		return "GPU " + m[1]
	}
	return slicelog.Label("Process", l.PID, l.ProcessName)
}

// translate gives a profiler's arguments the names that all formats share.
func translate(call *gpu.Call, args []statesystem.Field, r role) {
	for i := range args {
		name, value := args[i].Name, args[i].Value
		switch name {
		case r.correlation:
			if name, call.ID = "correlation_id", slicelog.Correlation(uint64(integer(value))); call.ID.Number != 0 {
				value = statesystem.Int64(int64(call.ID.Number))
			}
		case "memcpy_details", "memset_details":
			if m := xprofSize().FindStringSubmatch(value.String()); m != nil {
				call.Bytes = integer(statesystem.String(m[1]))
				call.Args = slicelog.AppendArg(call.Args, "bytes", statesystem.Int64(call.Bytes))
			}
		case "bytes", "size":
			if r.category == callstack.Copy {
				name, call.Bytes = "bytes", integer(value)
			}
		}
		call.Args = slicelog.AppendArg(call.Args, name, value)
	}
	call.HasBytes = call.Bytes > 0
}

// integer returns a positive whole number, however it is written, or 0.
func integer(v statesystem.Value) int64 {
	n := v.Int64()
	if v.Kind() != statesystem.KindInt64 {
		text := v.String()
		if v.Kind() == statesystem.KindFloat64 {
			text = strconv.FormatFloat(v.Float64(), 'f', -1, 64)
		}
		n, _ = traceevent.Int([]byte(text))
	}
	return max(n, 0)
}
