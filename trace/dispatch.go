package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/stateline-go/stateline/callstack"
)

// A dispatcher runs the handlers of a build over its events.
type dispatcher struct {
	b        Builder // for the hooks of the users' handlers; each stream has its own for events
	streams  []*stream
	users    []Handler
	current  *Handler  // that runs, or ran last
	maker    Handler   // of the calls that neutral events stand for
	steps    []step    // of calls, that the neutral handlers have yet to get
	claimed  *sync.Map // of the names under Processes that have been given out
	parallel bool      // the build does not go in step
	begun    bool
	ahead    bool // only the events that the users' handlers take are read
	watching bool // there are neutral handlers

	live   *Live                   // if the build is one
	replay *replay                 // if it adds to a finished run
	track  *callstack.TrackBuilder // of the current event, if that is known
}

func newDispatcher(sources []Source, handlers []Handler, live *Live) *dispatcher {
	d := &dispatcher{streams: newStreams(sources), claimed: new(sync.Map), live: live, maker: newMaker()}
	for i, h := range handlers {
		h.Name, h.user, h.seen = cmp.Or(h.Name, fmt.Sprint(i+1)), true, false
		d.users = append(d.users, h)
	}
	d.parallel = live == nil && d.canBeParallel()
	return d
}

func (s *stream) makeHandlers() {
	if s.Handlers != nil {
		s.handlers = s.Handlers()
	}
}

// attach gives streams their builders.
func (d *dispatcher) attach(streams []*stream) {
	for _, s := range streams {
		s.b = Builder{State: d.b.State, Calls: d.b.Calls, Diagnostics: d.b.Diagnostics, source: s, d: d, end: math.MinInt64}
	}
}

// author names the handler that runs.
func (d *dispatcher) author() string {
	if d.current == nil {
		return ""
	}
	return d.current.Name
}

func (d *dispatcher) userRuns() bool { return d.current != nil && d.current.user }

// run passes all events to the handlers.
func (d *dispatcher) run(ctx context.Context, env *Env) (err error) {
	switch d.attach(d.streams); {
	case d.live != nil:
		err = d.live.merge(ctx, env, d)
	case d.parallel:
		err = d.inParallel(ctx, env)
	default:
		err = merge(ctx, env, d.streams, d)
	}
	if err == nil && !d.begun {
		err = d.begin(0)
	}
	if err == nil {
		err = d.finish()
	}
	if err == nil {
		d.countIdleHandlers()
	}
	return err
}

// finish makes the future events that are due by the last event, and calls the handlers' End.
func (d *dispatcher) finish() error {
	due := d.b.State.Start()
	for _, s := range d.streams {
		due = max(due, s.now.Start)
	}
	if err := d.b.State.Advance(due); err != nil {
		return err
	}
	return d.hooks(true, d.end())
}

// end returns the time at which the run ends.
func (d *dispatcher) end() int64 {
	end := d.b.end
	for _, s := range d.streams {
		end = max(end, s.last, s.b.end)
	}
	return end
}

func (d *dispatcher) begin(start int64) error {
	if d.replay != nil {
		start = d.replay.run.Start()
	}
	d.begun, d.b.end = true, start
	if err := d.b.State.SetStart(start); err != nil {
		return err
	}
	for _, s := range d.streams {
		for _, wanted := range s.origin.Roots {
			d.claim(s, wanted)
		}
	}
	return d.hooks(false, start)
}

// hooks calls Begin or End of the sources' handlers, and then of the users'.
func (d *dispatcher) hooks(atEnd bool, time int64) error {
	for _, s := range d.streams {
		err := d.callHooks(s.handlers, &s.b, atEnd, time)
		// Calls made at the beginning wait for the first event, so that the users' handlers have begun too.
		if err == nil && atEnd {
			err = d.passOn(s)
		}
		if err != nil {
			return err
		}
	}
	return d.callHooks(d.users, &d.b, atEnd, time)
}

func (d *dispatcher) callHooks(handlers []Handler, b *Builder, atEnd bool, time int64) error {
	for i := range handlers {
		d.current, d.track = &handlers[i], nil
		hook, when := d.current.Begin, "the beginning of the trace"
		if atEnd {
			hook, when = d.current.End, "the end of the trace"
		}
		if hook == nil {
			continue
		}
		if err := cmp.Or(hook(b), b.Calls.Err()); err != nil {
			return d.failure(b.source, when, time, err)
		}
	}
	return nil
}

// take makes the future events that are due, and runs the handlers of an event.
func (d *dispatcher) take(s *stream, event Event) (err error) {
	r := s.recent[slotOf(event)]
	if r == nil || r.takes != typeOf(event) {
		if r, err = d.findRoute(s, event); err != nil {
			return err
		}
	}
	b := &s.b
	if err := b.State.Advance(s.now.Start); err != nil {
		return fmt.Errorf("%s: before %s (time %d): %w", s.Name, d.describe(s, event), s.now.Start, err)
	}
	if r.own == 1 && len(r.handlers) == 1 { // as for most events
		d.current = r.handlers[0]
		err = d.current.handle(b, event)
	} else {
		err = d.handle(r, b, event)
	}
	if err != nil || d.current != nil && b.Calls.Err() != nil {
		return d.failure(s, d.describe(s, event), s.now.Start, err)
	}
	if len(d.steps) == 0 {
		return nil
	}
	return d.passOn(s)
}

// handle runs the handlers of a route until one fails, or ends the builder.
func (d *dispatcher) handle(r *route, b *Builder, event Event) error {
	if r.own < len(r.handlers) {
		b.Calls.Latest() // is an earlier event's
	}
	for i, h := range r.handlers {
		if d.current = h; i == r.own {
			d.track = b.Calls.Latest()
		}
		if err := h.handle(b, event); err != nil || b.Calls.Err() != nil {
			return err
		}
	}
	return nil
}

func (d *dispatcher) describe(s *stream, event Event) string {
	if d.ahead { // and its position among all events is not known
		return fmt.Sprintf("a %T", event)
	}
	return fmt.Sprintf("event %d, a %T", s.events, event)
}

// failure names the handler that has failed or, if err is nil, has ended the builder.
// A file that cannot be written is no fault of the handler that met it.
func (d *dispatcher) failure(s *stream, event string, time int64, err error) error {
	ended := cmp.Or(d.b.State.Err(), d.b.Calls.Err())
	if _, ok := errors.AsType[*fs.PathError](ended); ok {
		return ended
	}
	return &HandlerError{d.current.Name, s.Name, event, time, cmp.Or(err, d.b.Calls.Err())}
}

// countIdleHandlers notes the handlers that saw nothing. Those that share a name count as one,
// and so do the neutral ones, since a format gives either spans or enters and leaves.
func (d *dispatcher) countIdleHandlers() {
	for _, h := range d.users {
		sawForIt := func(other Handler) bool {
			return other.seen && (other.Name == h.Name || other.isNeutral() && h.isNeutral())
		}
		if h.handle != nil && !slices.ContainsFunc(d.users, sawForIt) {
			d.b.Diagnostics.Count(handlerSawNoEvent, "handler %s takes %s, and the trace has none", h.Name, h.takes)
		}
	}
}

// A route lists the handlers that take one type of event: the source's, then the users'.
type route struct {
	takes    unsafe.Pointer // see typeOf
	handlers []*Handler
	own      int // how many are the source's
}

const routeSlotBits = 8

// routes holds the routes of one stream.
type routes struct {
	recent [1 << routeSlotBits]*route // by slotOf
	all    []*route
}

// typeOf returns the word of an interface value that stands for its type. Comparing
// those takes one instruction, where comparing reflect.Types takes a call.
func typeOf(event Event) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&event)) }

func slotOf(event Event) uint64 {
	return uint64(uintptr(typeOf(event))) * 0x9e3779b97f4a7c15 >> (64 - routeSlotBits)
}

// findRoute is for an event whose route is not at hand. The first of all begins the history.
func (d *dispatcher) findRoute(s *stream, event Event) (*route, error) {
	if !d.begun {
		if err := d.begin(s.now.Start); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(s.all, func(r *route) bool { return r.takes == typeOf(event) })
	if i < 0 {
		handlers, own := d.handlersOf(s, reflect.TypeOf(event))
		i, s.all = len(s.all), append(s.all, &route{typeOf(event), handlers, own})
	}
	s.recent[slotOf(event)] = s.all[i]
	return s.all[i], nil
}

func (d *dispatcher) handlersOf(s *stream, t reflect.Type) (handlers []*Handler, own int) {
	if t == reflect.TypeFor[*Tick]() {
		return nil, 0
	}
	if isNeutral(t) && d.replay == nil {
		handlers = append(handlers, &d.maker)
	}
	for i := range s.handlers {
		if h := &s.handlers[i]; h.accepts(t) {
			handlers = append(handlers, h)
		}
	}
	own = len(handlers)
	for i := range d.users {
		// A neutral handler gets the call that a neutral event makes, not the event.
		if h := &d.users[i]; h.accepts(t) && (!h.isNeutral() || d.replay != nil) {
			handlers, h.seen = append(handlers, h), true
		}
	}
	return handlers, own
}
