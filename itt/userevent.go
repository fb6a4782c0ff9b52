package itt

import (
	"maps"
	"slices"

	"github.com/stateline-go/stateline/callstack"
)

// startedEvent waits for an end, which is optional. It turns out to have taken no time
// if its thread starts it again first, or never ends it.
type startedEvent struct {
	call  *callstack.OpenCall
	start int64
}

func (t *thread) startEvent(name string) {
	if earlier, ok := t.events[name]; ok {
		earlier.call.End(earlier.start)
	}
	t.events[name] = startedEvent{t.shared(eventsTrack).Begin(t.h.now, name, callstack.Marker, text("construct", "event")), t.h.now}
}

func (t *thread) endEvent(name string) {
	e, ok := t.events[name]
	if !ok {
		t.report(endWithoutBegin, "skipped the end of an event that was not open")
		return
	}
	delete(t.events, name)
	e.call.End(t.h.now)
}

func (t *thread) finishEvents() {
	for _, name := range slices.Sorted(maps.Keys(t.events)) {
		t.events[name].call.End(t.events[name].start)
	}
}
