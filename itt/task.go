package itt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
)

// run is one execution of a task or region. Edges are tied to it.
type run struct {
	ref        callstack.Ref
	start, end int64
	ended      bool
}

// task is open on a thread's stack.
type task struct {
	domain, name string
	start        int64
	object       *object // nil without an id
	run          *run    // nil without an object
}

// spanKey finds an open region, frame or overlapped task.
type spanKey struct {
	track, domain string
	id            ID
}

type span struct {
	call   *callstack.OpenCall
	object *object
	run    *run
}

// search is how far down its stack a thread looks for the task of a domain.
const search = 64

func (t *thread) beginTask(e *TaskBegin) {
	if e.Overlapped {
		t.beginSpan(spanKey{overlappedTrack, e.Domain, e.ID}, cmp.Or(e.Name, "task"), callstack.Task, "task")
		return
	}
	t.tasks = append(t.tasks, task{})
	k, args := &t.tasks[len(t.tasks)-1], t.h.taskArgs[:]
	k.domain, k.name, k.start = e.Domain, cmp.Or(e.Name, "task"), t.h.now
	args[1].Value = statesystem.String(e.Domain)
	if e.ID == (ID{}) {
		t.calls().Enter(t.h.now, k.name, callstack.Task, args...)
		return
	}
	o, construct := t.object(e.ID), "task"
	args = t.h.args[:0]
	if o.node != nil {
		k.name, construct, args = o.node.name, "body", append(args, text("node", o.node.typ))
	}
	t.h.args, o.args = append(append(args, o.args...), text("construct", construct), text("domain", e.Domain)), nil
	k.object, k.run = o, t.h.started(o, t.calls().Enter(t.h.now, k.name, callstack.Task, t.h.args...))
}

func (t *thread) endTask(e *TaskEnd) {
	if e.Overlapped {
		t.endSpan(spanKey{overlappedTrack, e.Domain, e.ID})
		return
	}
	for i := len(t.tasks) - 1; i >= max(0, len(t.tasks)-search); i-- {
		if k := &t.tasks[i]; k.domain == e.Domain {
			t.calls().Leave(t.h.now, k.name)
			t.h.ended(k.object, k.run)
			if i < len(t.tasks)-1 {
				copy(t.tasks[i:], t.tasks[i+1:])
			}
			t.tasks = t.tasks[:len(t.tasks)-1]
			return
		}
	}
	t.report(endWithoutBegin, "skipped the end of a task that was not open")
}

func (t *thread) beginSpan(key spanKey, name string, category callstack.Category, construct string) {
	call := t.shared(key.track).Begin(t.h.now, name, category, text("construct", construct), text("domain", key.domain))
	s := &span{call: call, object: t.object(key.id)}
	s.run = t.h.started(s.object, call.Ref())
	t.process.open[key] = append(t.process.open[key], s)
}

func (t *thread) endSpan(key spanKey) {
	open := t.process.open[key]
	if len(open) == 0 {
		t.report(endWithoutBegin, "skipped the end of a region, frame or overlapped task that was not open")
		return
	}
	s := open[len(open)-1]
	if t.process.open[key] = open[:len(open)-1]; len(open) == 1 {
		delete(t.process.open, key)
	}
	var args []callstack.Arg
	if s.object != nil {
		args, s.object.args = s.object.args, nil
	}
	s.call.End(t.h.now, args...)
	t.h.ended(s.object, s.run)
}

// A region without a name is counted and not shown. TBB's mean "this graph has
// work in flight": they share one id, overlap, and end on any thread.
func (t *thread) unnamedRegions(domain string) *counter { return t.counter(domain, "open regions") }

func (t *thread) beginRegion(e *RegionBegin) {
	if e.Name == "" {
		t.unnamedRegions(e.Domain).update(t.h.now, true, int64(1))
	} else {
		t.beginSpan(spanKey{regionsTrack, e.Domain, e.ID}, e.Name, callstack.Marker, "region")
	}
}

func (t *thread) endRegion(e *RegionEnd) {
	key := spanKey{regionsTrack, e.Domain, e.ID}
	if t.process.open[key] == nil && t.process.counters.All[[2]string{e.Domain, "open regions"}] != nil {
		t.unnamedRegions(e.Domain).update(t.h.now, true, int64(-1))
	} else {
		t.endSpan(key)
	}
}

// maxPendingArgs is how much metadata an id keeps for its task or region.
const maxPendingArgs = 64

func (t *thread) metadata(e *Metadata) error {
	arg := callstack.Arg{Name: e.Key, Value: valueOf(e.Values)}
	o := t.object(e.ID)
	switch {
	case o != nil && o.typ != "":
		if e.Key == "object_name" {
			o.name = fmt.Sprint(arg.Value.Any())
		}
	case len(t.tasks) > 0 && (o == nil && (e.Scope == ScopeUnknown || e.Scope == ScopeTask) || o != nil && o == t.tasks[len(t.tasks)-1].object):
		t.calls().Annotate(arg)
	case o != nil && len(o.args) < maxPendingArgs:
		o.args = append(o.args, arg)
	case o != nil:
		t.report(tooMuchMetadata, "skipped metadata of an id that has plenty")
	default:
		track := t.calls()
		if e.Scope == ScopeGlobal || e.Scope == ScopeProcess {
			track = t.shared(countersTrack)
		}
		state := t.h.b.State
		return state.Modify(t.h.now, state.AddUnder(track.Quark(), "Metadata", e.Key), statesystem.String(fmt.Sprint(arg.Value.Any())))
	}
	return nil
}

// valueOf returns a lone value as it is, and several as text.
func valueOf(values []any) statesystem.Value {
	if len(values) == 1 {
		switch v := values[0].(type) {
		case int64:
			return statesystem.Int64(v)
		case float64:
			return statesystem.Float64(v)
		}
	}
	return statesystem.String(strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
}

// counter keeps the kind of number that it was first given.
type counter struct {
	builder *callstack.CounterBuilder
	value   statesystem.Value
}

func (t *thread) counter(domain, name string) *counter {
	return t.process.counters.Get([2]string{domain, name}, func() *counter {
		if domain != "" {
			name = domain + ": " + name
		}
		return &counter{builder: t.shared(countersTrack).Counter(name, "")}
	})
}

func (c *counter) update(time int64, add bool, value any) {
	v := valueOf([]any{value})
	whole, real := v.Int64(), v.Float64()
	if v.Kind() == statesystem.KindFloat64 {
		whole = int64(real)
	}
	if add && !c.value.IsNull() {
		whole, real = whole+c.value.Int64(), real+c.value.Float64()
	}
	if cmp.Or(c.value, v).Kind() == statesystem.KindFloat64 {
		c.value = statesystem.Float64(real)
	} else {
		c.value = statesystem.Int64(whole)
	}
	c.builder.Set(time, c.value)
}
