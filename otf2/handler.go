package otf2

import (
	"cmp"
	"math"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// maxAnnotations is how many events may add arguments to one call.
const maxAnnotations = 256

// handler turns events into calls, edges and attributes. One serves a whole ordered pass, or
// each worker has its own and takes whole ranks.
type handler struct {
	*layout
	b          *trace.Builder // for gpu, with these calls and this state
	gpu        gpu.Writer
	calls      *callstack.Builder
	state      *statesystem.Builder
	scope      uint64
	scale      *scale
	args       []callstack.Arg   // scratch
	frames     []*CallingContext // scratch
	oneMessage [3]callstack.Arg  // scratch
	err        error
	isScoreP   bool
}

func (a *Archive) newHandler(l *layout, b trace.Builder, calls *callstack.Builder) *handler {
	b.Calls, b.State = calls, calls.State()
	return &handler{layout: l, scale: &a.scale, b: &b, calls: calls, state: b.State, scope: b.Scope(), isScoreP: strings.HasPrefix(a.Creator, "Score-P")}
}

func (h *handler) failed() error { return cmp.Or(h.err, h.calls.Err()) }

func (h *handler) enter(e *Header, r *Region) {
	t := h.threads[e.Location.index]
	t.last = e.Start
	if len(e.Attributes) > 0 || r.class.construct != "" || t.unusual || e.moved != 0 {
		h.enterWithArgs(t, e, r)
		if len(t.early) > 0 && t.takeEarly(r) {
			h.leave(&Header{Timing: e.Timing, Location: e.Location}, r)
		}
		return
	}
	t.track.Enter(e.Start, r.class.name, r.class.onHost)
	t.opened(r)
}

func (t *thread) opened(r *Region) {
	depth := t.track.Depth()
	for depth >= len(t.open) {
		t.open = append(t.open, openCall{})
	}
	t.open[depth] = openCall{region: r, start: t.last}
}

func (h *handler) enterWithArgs(t *thread, e *Header, r *Region) {
	category, args := r.class.onHost, h.argsOf(e, "original_start_ticks")
	if t.device {
		category = r.class.onDevice
	}
	var domain string
	for _, a := range e.Attributes {
		if a.Attribute.Name == "category" && a.Value.Type == TypeString {
			domain, category = a.Value.text, statedCategory(a.Value.text, category)
		}
	}
	if track := h.trackOfWork(t, r, category, domain); track != nil {
		if e.moved > 0 {
			args = append(args, movedArg("original_start_ns", e))
		}
		h.beginWork(t, work{region: r}, &gpu.Call{Track: track, Name: r.class.name, Category: category, Args: args})
		return
	}
	if r.class.construct != "" {
		args = append(args, textArg("construct", r.class.construct))
	}
	if r.class.construct == taskConstruct && t.teams.inTask {
		args = append(args, intArg("task", t.teams.task))
	}
	h.args = args
	call := t.track.Enter(t.recorded(e), r.class.name, category, args...)
	t.opened(r)
	switch r.class.construct {
	case barrierConstruct:
		h.teamBarrier(t, call, e.Start)
	case taskConstruct:
		if r.isEZTraceTask() && t.teams.inTask && uint32(t.teams.task) == 0 {
			t.track.Leave(e.Start, r.class.name)
		}
	case implicitConstruct:
		t.beginImplicitTask()
	}
}

func (h *handler) leave(e *Header, r *Region) {
	t := h.threads[e.Location.index]
	if t.last = e.Start; len(t.carried) > 0 {
		h.deliver(t)
	}
	if len(e.Attributes) == 0 && e.moved == 0 && !t.unusual && r.class.construct == "" {
		t.track.Leave(e.Start, r.class.name)
	} else {
		h.leaveWithArgs(t, e, r)
	}
	if len(t.members) > 0 {
		h.endMembers(t, t.track.Depth())
	}
}

func (h *handler) leaveWithArgs(t *thread, e *Header, r *Region) {
	i := t.findWork(r, 0)
	switch {
	case i >= 0:
	case h.rocprof && t.holdEarly(r):
		return
	case t.track.Depth() == 0 && t.latestWork() != nil && t.latestWork().region != nil:
		i = len(t.work) - 1
		t.note(mismatchedLeave, "a leave named no open call, and ended the latest")
	}
	if i >= 0 {
		args := h.argsOf(e, "original_end_ticks")
		if e.moved > 0 {
			args = append(args, movedArg("original_end_ns", e))
		}
		t.endWork(i, args...)
		return
	}
	if call := t.current(); r.isEZTraceTask() && (call == nil || !call.region.isEZTraceTask()) {
		t.note(implicitTaskSwitch, "skipped the leave of a task that stands for the implicit one")
		return
	}
	if t.awaited.held && r.waitsForLock() {
		h.acquire(t, t.awaited)
		t.awaited, t.unusual = heldLock{}, t.device || h.rocprof
	}
	if len(e.Attributes) > 0 || e.moved < 0 {
		if call := t.current(); call != nil && call.region.class.name == r.class.name {
			h.annotate(t, h.argsOf(e, "original_end_ticks")...)
		} else {
			t.note(droppedArguments, "the attributes of a Leave that does not end the innermost call are skipped")
		}
	}
	t.track.Leave(t.recorded(e), r.class.name)
}

func (h *handler) other(event Event) {
	header := event.Common()
	t := h.threads[header.Location.index]
	t.last = header.Start
	t.track.Touch(t.last)
	if h.message(t, event) || h.collective(t, event) || h.threading(t, event) || h.transfer(t, event) {
		return
	}
	switch e := event.(type) {
	case *Metric:
		h.metric(t, e)
	case *CallingContextEnter:
		h.enter(header, e.Context.Region)
	case *CallingContextLeave:
		h.leave(header, e.Context.Region)
	case *CallingContextSample:
		h.sample(t, e.Context)
	case *ParameterString:
		h.annotate(t, textArg(e.Parameter.Name, e.Value))
	case *ParameterInt:
		h.annotate(t, callstack.Arg{Name: e.Parameter.Name, Value: statesystem.Int64(e.Value)})
	case *ParameterUnsignedInt:
		if h.annotate(t, intArg(e.Parameter.Name, e.Value)); e.Parameter.Name == callsiteName {
			h.callsite(t, e.Value)
		}
	case *BufferFlush:
		h.flush(t, e)
	case *MeasurementOnOff:
		if e.Mode == 2 {
			h.set(t, attributeKey{name: "Measurement"}, statesystem.String("off"))
		} else {
			h.set(t, attributeKey{name: "Measurement"}, statesystem.Null())
		}
	case *ProgramBegin:
		h.set(t, attributeKey{name: "Program"}, statesystem.String(e.Name))
	case *ProgramEnd:
		h.set(t, attributeKey{name: "Program"}, statesystem.Null())
	}
}

// finish reports what a rank still holds back when its events end, and lets go of its threads.
func (h *handler) finish(r *rank) {
	for _, t := range r.threads {
		t.dropEarly(math.MaxInt64)
		h.endMembers(t, 0)
		h.flushSends(t)
		t.dropReceives()
	}
	h.drainNonblocking(r, 0)
	for _, t := range r.threads {
		h.threads[t.location.index], h.endings[t.location.index] = nil, &ending{t.last, t.notes}
	}
}

// recorded returns an event's time before it was moved, so that the track flags the call as it moves it again.
func (t *thread) recorded(e *Header) int64 {
	if e.moved > 0 {
		t.track.Touch(e.Start)
		return e.Start - e.moved
	}
	return e.Start
}

// current returns the innermost open call, or nil.
func (t *thread) current() *openCall {
	if depth := t.track.Depth(); depth > 0 && depth < len(t.open) && t.open[depth].region != nil {
		return &t.open[depth]
	}
	return nil
}

func (t *thread) note(name, what string) {
	if !t.notes.again(name) {
		t.notes.add(name, "%s at %d ns: %s", statesystem.JoinPath(t.track.Path()), t.last, what)
	}
}

// annotate adds arguments to the open call.
func (h *handler) annotate(t *thread, args ...callstack.Arg) {
	switch call, w := t.current(), t.latestWork(); {
	case w != nil && w.annotations < maxAnnotations:
		w.args, w.annotations = append(w.args, args...), w.annotations+1
	case call == nil && w == nil:
		t.note(droppedArguments, "an event's values are skipped, since no call is open")
	case w != nil || call.annotations == maxAnnotations:
		t.note(droppedArguments, "an event's values are skipped, since the open call has many already")
	default:
		call.annotations++
		t.track.Annotate(args...)
	}
}

// argsOf returns an event's attributes as arguments, which last until the next use of h.args. If
// the event's ticks are out of range, they are added under the name given.
func (h *handler) argsOf(e *Header, original string) []callstack.Arg {
	h.args = h.args[:0]
	for _, a := range e.Attributes {
		arg := callstack.Arg{Name: a.Attribute.Name}
		switch v := a.Value; {
		case v.Type.isReference():
			arg.Value = statesystem.String(v.text)
		case v.Type.isFloat():
			arg.Value = statesystem.Float64(v.Float64())
		case v.Type.isSigned():
			arg.Value = statesystem.Int64(v.Int64())
		default:
			arg = intArg(arg.Name, v.bits)
		}
		h.args = append(h.args, arg)
	}
	if e.moved < 0 && original != "" {
		h.args = append(h.args, intArg(original, e.Ticks))
	}
	return h.args
}

func textArg(name, text string) callstack.Arg {
	return callstack.Arg{Name: name, Value: statesystem.String(text)}
}

// intArg keeps a number past the range of an int64 exact, as text.
func intArg(name string, n uint64) callstack.Arg {
	if n > math.MaxInt64 {
		return textArg(name, Value{Type: TypeUint64, bits: n}.String())
	}
	return callstack.Arg{Name: name, Value: statesystem.Int64(int64(n))}
}
