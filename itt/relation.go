package itt

import "github.com/stateline-go/stateline/callstack"

// maxPendingLinks is how many relations may wait for one task.
const maxPendingLinks = 1 << 16

// object is what an id stands for: a task, a region or a group.
type object struct {
	latest  *run
	pending []link // waiting for it to start or end
	args    []callstack.Arg

	typ, name string // of a group
	graphPart
}

// link is a relation that becomes an edge once both its ends have happened: a
// dependence from the end of from, or a flow from its start, to the start of to.
type link struct {
	kind     callstack.EdgeKind
	from, to *object
}

// object returns nil for the zero id.
func (t *thread) object(id ID) *object {
	if id == (ID{}) {
		return nil
	}
	o := t.h.objects.Get(t.scoped(id))
	if o == nil {
		o = new(object)
		t.h.objects.Set(t.scoped(id), o)
	}
	return o
}

// current returns the object of the thread's innermost task, which may have no id.
func (t *thread) current() *object {
	if len(t.tasks) == 0 {
		return nil
	}
	k := &t.tasks[len(t.tasks)-1]
	if k.object == nil {
		k.run = &run{ref: t.here(), start: k.start}
		k.object = &object{latest: k.run}
	}
	return k.object
}

func (t *thread) relate(e *Relation) {
	head, tail := t.object(e.Head), t.object(e.Tail)
	if head == nil {
		head = t.current()
	}
	if head == nil || tail == nil {
		t.report(relationWithoutTask, "skipped a relation with no id and no open task")
		return
	}
	if head.typ != "" || tail.typ != "" { // groups have no calls
		relateInGraph(head, e.Kind, tail, e.Domain)
		return
	}
	switch e.Kind {
	case PredecessorTo, ContinuedBy:
		t.h.link(link{callstack.Dependence, head, tail})
	case DependentOn, ContinuationOf:
		t.h.link(link{callstack.Dependence, tail, head})
	case ParentOf, SiblingOf:
		t.h.link(link{callstack.Flow, head, tail})
	case ChildOf:
		t.h.link(link{callstack.Flow, tail, head})
	}
}

func (h *handler) link(l link) {
	from, to := l.from.latest, l.to.latest
	var awaited *object
	switch {
	case to == nil:
		awaited = l.to
	case from == nil || l.kind == callstack.Dependence && !from.ended:
		awaited = l.from
	case l.kind == callstack.Dependence:
		h.edge(l.kind, from, from.end, to)
		return
	default:
		h.edge(l.kind, from, from.start, to)
		return
	}
	if len(awaited.pending) < maxPendingLinks {
		awaited.pending = append(awaited.pending, l)
	} else {
		h.b.Diagnostics.Count(tooManyRelations, "at %d: skipped a relation of a task that has over %d waiting", h.now, maxPendingLinks)
	}
}

func (h *handler) edge(kind callstack.EdgeKind, from *run, time int64, to *run) {
	h.b.Calls.Link(kind, callstack.End{Ref: from.ref, Time: time}, callstack.End{Ref: to.ref, Time: to.start})
}

func (h *handler) retry(o *object) {
	pending := o.pending
	o.pending = nil
	for _, l := range pending {
		h.link(l)
	}
}

// started notes that the task or region of an object, which may be nil, starts now.
func (h *handler) started(o *object, ref callstack.Ref) *run {
	if o == nil {
		return nil
	}
	o.latest = &run{ref: ref, start: h.now}
	h.retry(o)
	if o.node != nil {
		h.bodyStarted(o.node, o.latest)
	}
	return o.latest
}

func (h *handler) ended(o *object, r *run) {
	if o == nil {
		return
	}
	r.end, r.ended = h.now, true
	h.retry(o)
	if o.node != nil {
		o.node.bodyEnded(r)
	}
}
