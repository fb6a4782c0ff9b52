package ompt

import (
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/trace"
)

// handler turns the events of one source into calls and edges.
type handler struct {
	gpu       gpu.Writer
	memory    gpu.Memory
	launches  uint64 // of operations that the host timed
	b         *trace.Builder
	now       int64
	offset    int64 // of the source
	threads   []*thread
	processes []*process
	spare     []*task // finished, for reuse
	args      [6]callstack.Arg

	locks   recent.Map[scoped, *lock]
	targets recent.Map[scoped, target]

	lastLock    *lock // in front of locks
	lastLockKey scoped
}

type process struct {
	*recording.Process
	tasks   map[ID]*task // explicit tasks that have not finished
	regions map[ID]*region
	devices recent.Memo[int, device]
	ops     map[ID]*callstack.OpenCall
	// hostIsDevice says that the runtime has given the host the number of a device, as AMD's once did.
	hostIsDevice bool
}

// scoped is an id or an address within a process.
type scoped struct {
	process int
	id      uint64
}

func newHandler() recording.Handler {
	h := new(handler)
	h.locks.Limit, h.targets.Limit = maxLocks, maxTargets
	return h
}

// unique makes an id unique among the processes of the source.
func (p *process) unique(id ID) uint64 { return uint64(p.Index)<<40 + uint64(id) }

func (h *handler) thread(r *recording.Thread) *thread {
	if r.Index < len(h.threads) && h.threads[r.Index] != nil {
		return h.threads[r.Index]
	}
	return h.newThread(r)
}

func (h *handler) newThread(r *recording.Thread) *thread {
	p := recording.Slot(&h.processes, r.Process.Index)
	if *p == nil {
		*p = &process{Process: r.Process, tasks: map[ID]*task{}, regions: map[ID]*region{}, ops: map[ID]*callstack.OpenCall{}}
	}
	t := &thread{Thread: r, h: h, process: *p, levels: []level{{implicit: new(task)}}}
	t.current = t.levels[0].implicit
	*recording.Slot(&h.threads, r.Index) = t
	return t
}

func (h *handler) Handle(b *trace.Builder, candidate trace.Event) error {
	if wait, ok := candidate.(*SyncRegionWait); ok && wait.Kind != SyncTaskgroup {
		return nil // such a region does nothing but wait, and is one call with it
	}
	e, ok := candidate.(event)
	if !ok {
		return nil
	}
	header := e.header()
	t := h.thread(header.thread)
	h.b, h.now, h.offset = b, header.Start, header.Start-t.Time
	switch e := e.(type) {
	case *ParallelBegin:
		t.beginRegion(e)
	case *ParallelEnd:
		t.endRegion(e)
	case *ImplicitTask:
		t.implicitTask(e)
	case *TaskCreate:
		t.createTask(e)
	case *TaskSchedule:
		t.schedule(e)
	case *Dependences:
		t.dependences(e)
	case *TaskDependence:
		t.taskDependence(e)
	case *Work:
		t.work(e)
	case *Dispatch:
		t.dispatch(e)
	case *Masked:
		t.scope(e.Endpoint, cMasked, e.Code)
	case *Reduction:
		t.scope(e.Endpoint, cReduction, e.Code)
	case *SyncRegion:
		t.syncRegion(e)
	case *SyncRegionWait:
		t.scope(e.Endpoint, cTaskgroupWait, e.Code)
	case *MutexAcquire:
		t.acquire(e)
	case *MutexAcquired:
		t.acquired(e)
	case *MutexReleased:
		t.released(e)
	case *Flush:
		t.instant(cFlush, e.Code)
	case *Cancel:
		t.instant(cCancel, e.Code, text("flags", e.Flags.String()))
	case *ControlTool:
		t.instant(cControlTool, e.Code, number("command", e.Command), number("modifier", e.Modifier))
	default:
		t.offload(e)
	}
	return nil
}

// End lets the calls that a crash or an exit left open last as long as their process.
//
// An exit is the proper end of an idle thread's initial task. The runtime reports
// that end only for a thread that ends first, and does not wait for its own helper.
func (h *handler) End(b *trace.Builder) error {
	h.b = b
	for _, t := range h.threads {
		if t == nil || t.track == nil || t.track.Depth() == 0 {
			continue
		}
		h.now = t.process.Last + h.offset
		t.track.Touch(h.now)
		b.Reach(h.now)
		if f := t.top(); t.process.Exited && t.track.Depth() == 1 && f != nil && f.construct == cInitialTask {
			t.endLevel(false)
		}
	}
	return nil
}

func (t *thread) report(name, what string) {
	t.h.b.Diagnostics.Count(name, "process %d, thread %d, at %d: %s", t.process.PID, t.TID, t.h.now, what)
}
