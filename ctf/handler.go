package ctf

import (
	"cmp"
	"strings"

	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/trace"
)

// handlerVersion changes whenever the same events would give another history.
const handlerVersion = 1

// An action is what is done with the events of one class.
type action func(*trace.Builder, *Event) error

func ignore(*trace.Builder, *Event) error { return nil }

// handler is the built-in handler. It chooses an action at each class's first event.
type handler struct {
	*Trace
	actions   []action  // by the class's number
	recent    []*thread // by the stream's number
	kernels   map[*metadata]*kernel
	kernelOf  map[string]*kernel // the first of each host
	hosts     map[string]bool
	byName    map[string]*eventClass
	processes recent.Memo[threadID, process]
	threads   recent.Memo[threadID, thread]
	binaries  binaries
	extended  bool
}

// handlers returns the built-in handler, which ignores the classes that are taken.
func (t *Trace) handlers(taken map[*eventClass]bool) []trace.Handler {
	h := &handler{
		Trace: t, actions: make([]action, t.classes), recent: make([]*thread, len(t.Streams)),
		kernels: map[*metadata]*kernel{}, kernelOf: map[string]*kernel{}, hosts: map[string]bool{}, byName: map[string]*eventClass{},
		binaries: binaries{}, extended: len(taken) > 0,
	}
	for class := range taken {
		h.actions[class.number] = ignore
	}
	on := trace.On(h.handle).Named("ctf", handlerVersion)
	on.Begin, on.End = h.begin, h.end
	return []trace.Handler{on}
}

func (h *handler) begin(b *trace.Builder) error {
	kernels := map[string]*kernel{} // the chunks of a trace have one UUID
	for _, f := range h.folders {
		h.hosts[f.host()] = true
		for _, class := range f.events {
			h.byName[class.name] = class
		}
		if f.env["domain"] == "kernel" {
			id := cmp.Or(string(f.uuid), f.path)
			kernels[id] = cmp.Or(kernels[id], &kernel{handler: h, host: f.host()})
			h.kernels[f.metadata], h.kernelOf[f.host()] = kernels[id], cmp.Or(h.kernelOf[f.host()], kernels[id])
		}
		if f.env["tracer_name"] == "otf2" {
			b.Diagnostics.Count(convertedOTF2, "%s was converted from OTF2, and gives plain events only: open the original archive for calls and messages", f.path)
		}
	}
	for _, k := range kernels {
		k.alone = len(kernels) == 1
	}
	return nil
}

// end has the system calls that are still open last as long as their kernel was traced.
func (h *handler) end(*trace.Builder) error {
	for _, k := range h.kernels {
		for _, t := range k.tasks {
			if t.call != "" {
				t.track.Touch(k.now)
			}
		}
	}
	return nil
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	e, ok := event.(*Event)
	if !ok {
		return nil
	}
	act := &h.actions[e.c.class.number]
	if *act == nil {
		*act = h.choose(e)
	}
	return (*act)(b, e)
}

func (h *handler) choose(e *Event) action {
	m := e.c.file.meta
	provider, name, _ := strings.Cut(e.Name, ":")
	switch provider {
	case "lttng_ust_cyg_profile", "lttng_ust_cyg_profile_fast":
		return h.function(e, name)
	case "lttng_ust_statedump", "lttng_ust_lib", "lttng_ust_dl":
		return h.mapping(e, name)
	}
	if k := h.kernels[m]; k != nil {
		if act := k.action(e); act != nil {
			return act
		}
	}
	if m.env["tracer_name"] == "otf2" {
		return ignore
	}
	return h.pair(e)
}
