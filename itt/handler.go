package itt

import (
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// maxObjects is how many of the most recently used ids, and how many sync
// objects, are remembered. Programs seldom destroy either.
const maxObjects = 1 << 17

// handler turns the events of one source into calls, counters and edges.
type handler struct {
	b         *trace.Builder
	now       int64
	offset    int64 // of the source
	threads   []*thread
	processes []*process
	objects   recent.Map[scoped, *object]
	syncs     recent.Map[scoped, *syncObject]
	args      []callstack.Arg
	taskArgs  [2]callstack.Arg // of a task without an id
}

// scoped is an id or an address within a process.
type scoped struct {
	process int
	id      ID
}

type process struct {
	*recording.Process
	tracks   recent.Memo[string, callstack.TrackBuilder]
	open     map[spanKey][]*span
	counters recent.Memo[[2]string, counter]
}

type thread struct {
	*recording.Thread
	h       *handler
	process *process
	tasks   []task
	waits   []wait
	events  map[string]startedEvent // by name
}

func newHandler() recording.Handler {
	h := &handler{taskArgs: [...]callstack.Arg{text("construct", "task"), text("domain", "")}}
	h.objects.Limit, h.syncs.Limit = maxObjects, maxObjects
	return h
}

func (h *handler) thread(r *recording.Thread) *thread {
	t := recording.Slot(&h.threads, r.Index)
	if *t == nil {
		p := recording.Slot(&h.processes, r.Process.Index)
		if *p == nil {
			*p = &process{Process: r.Process, open: map[spanKey][]*span{}}
		}
		*t = &thread{Thread: r, h: h, process: *p, events: map[string]startedEvent{}}
	}
	return *t
}

func (h *handler) Handle(b *trace.Builder, candidate trace.Event) error {
	e, ok := candidate.(event)
	if !ok {
		return nil
	}
	header := e.header()
	t := h.thread(header.thread)
	h.b, h.now, h.offset = b, header.Start, header.Start-t.Time
	switch e := e.(type) {
	case *TaskBegin:
		t.beginTask(e)
	case *TaskEnd:
		t.endTask(e)
	case *TaskGroup:
		t.group(e)
	case *IDDestroy:
		h.objects.Delete(t.scoped(e.ID))
	case *Relation:
		t.relate(e)
	case *Metadata:
		return t.metadata(e)
	case *RegionBegin:
		t.beginRegion(e)
	case *RegionEnd:
		t.endRegion(e)
	case *FrameBegin:
		t.beginSpan(spanKey{framesTrack, e.Domain, e.ID}, e.Domain, callstack.Marker, "frame")
	case *FrameEnd:
		t.endSpan(spanKey{framesTrack, e.Domain, e.ID})
	case *Frame:
		t.shared(framesTrack).Concurrent(e.Start, e.End, e.Domain, callstack.Marker, text("construct", "frame"), text("domain", e.Domain))
	case *EventStart:
		t.startEvent(e.Name)
	case *EventEnd:
		t.endEvent(e.Name)
	case *Marker:
		t.calls().Instant(h.now, e.Name, text("construct", "marker"), text("domain", e.Domain), text("scope", e.Scope.String()))
	case *Counter:
		t.counter(e.Domain, e.Name).update(h.now, e.Add, e.Value)
	case *ThreadName:
		t.Name = e.Name
		return b.State.Modify(h.now, b.State.AddUnder(t.calls().Quark(), "Name"), statesystem.String(e.Name))
	default:
		t.sync(e)
	}
	return nil
}

// End lets the tasks that a crash left open last as long as their process.
// After a clean exit they are those of TBB's idle workers, and stay as they are.
func (h *handler) End(b *trace.Builder) error {
	for _, t := range h.threads {
		if t != nil {
			t.finishEvents()
		}
		if t != nil && len(t.tasks)+len(t.waits) > 0 && t.process.Incomplete() != "" {
			t.calls().Touch(t.process.Last + h.offset)
		}
	}
	if n := h.objects.Forgotten; n > 0 {
		b.Diagnostics.Add(tooManyIDs, n, "forgot ids that had long gone unused; a later use of one has no name or edge")
	}
	return nil
}

func (t *thread) scoped(id ID) scoped { return scoped{t.process.Index, id} }

func (t *thread) calls() *callstack.TrackBuilder { return t.Track(t.h.b) }

// The tracks of a process, for what belongs to no one thread.
const (
	regionsTrack    = "Regions"
	eventsTrack     = "Events"
	framesTrack     = "Frames"
	overlappedTrack = "Overlapped tasks"
	holdsTrack      = "Sync objects"
	countersTrack   = "ITT"
)

func (t *thread) shared(name string) *callstack.TrackBuilder {
	return t.process.tracks.Get(name, func() *callstack.TrackBuilder { return t.process.NewTrack(t.h.b, callstack.KindOther, "", name) })
}

func (t *thread) report(name, what string) {
	t.h.b.Diagnostics.Count(name, "process %d, thread %d, at %d: %s", t.process.PID, t.TID, t.h.now, what)
}

func text(name, value string) callstack.Arg {
	return callstack.Arg{Name: name, Value: statesystem.String(value)}
}
