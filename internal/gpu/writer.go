// Package gpu turns the work of any GPU profiler into tracks, calls and edges. A reader
// decodes its format's records into a [Call] each, and the [Writer] does the rest: it gives
// them their roles, links work to its launches, and notices what cannot be right.
package gpu

import (
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

var (
	kernelOverrun = trace.Declare("kernel_overrun", trace.TimesChanged)
	withoutLaunch = trace.Declare("kernel_without_launch", trace.LinksMissing)
	unmatched     = trace.Declare("unmatched_collectives", trace.LinksMissing)
)

// An ID is what a host call shares with the work that it launched.
type ID struct {
	// Space, from 1, sets the numbers of a process apart. Work in space 0 is not expected to have a launch.
	Space uint64
	// Number is the profiler's correlation id, or 0 for none.
	Number uint64
}

// A Form says how a call lies on its track.
type Form uint8

// The forms. Kernels and copies always take a lane.
const (
	Nested     Form = iota // inside the call that is open
	Concurrent             // in a lane
	Overlay                // see [callstack.TrackBuilder.Overlay]
	Entered                // as Nested, but it is left by the caller, or never
	Unfinished             // as Concurrent, but it is ended through [Call.Open], or never
	Straddling             // see [callstack.TrackBuilder.Straddle]
)

// A Call is a record of the host or of a device.
type Call struct {
	trace.Timing
	Track    *callstack.TrackBuilder
	Name     string
	Category callstack.Category
	// Roles are those that the format tells, beyond what the name does.
	Roles callstack.Role
	Form  Form
	// Args may be appended to. A copy without a "direction" gets that of its name.
	Args []callstack.Arg
	ID   ID
	// NoLaunches tells that the source has no host call with an id. Its work is then
	// counted as without a launch at once, which spares sorting the ends of edges.
	NoLaunches bool
	// Bytes is a copy's size, if HasBytes.
	Bytes    int64
	HasBytes bool
	// Stream, unless it is 0, sets apart the kernels that run one after another on a
	// queue that several streams share. All on a track of kind stream do.
	Stream int64
	// Open is set by Write if the form is Unfinished.
	Open *callstack.OpenCall
}

// A Writer writes the calls of one source, in time order. The zero value is ready to use.
type Writer struct {
	// Census is set before the first call by a reader that has taken one.
	Census *Census

	threads    map[*callstack.TrackBuilder]*thread
	order      []*thread
	lastThread *thread
	waiting    recent.Map[ID, *thread]
	capturing  map[uint64]int // by Space: how many graphs are being recorded
	streams    map[streamKey]*running
	kernels    kernelNames
	known      *recent.Strings[knownRoles]
	lookups    int // before known is made, since a run may have thousands of short sources
	collectives

	unlaunched      int64
	firstUnlaunched string
}

// A thread holds back the launch edge of its latest call, since one inside that may turn
// out to be the real launch.
type thread struct {
	track *callstack.TrackBuilder
	id    ID
	end   callstack.End
	until int64
	held  bool // by the census instead

	collective      *description // of the last call that announced one
	announcedUntil  int64
	collectiveBegan bool
}

// Write writes a call, and its end of a launch edge.
func (w *Writer) Write(b *trace.Builder, c *Call) callstack.Ref {
	onDevice := c.Category&(callstack.Kernel|callstack.Copy) != 0
	switch c.Category {
	case callstack.Kernel:
		c.Name = w.kernels.of(c.Name)
		w.checkOverrun(b, c)
	case callstack.Copy:
		if direction := Direction(c.Name); direction != "" && !slices.ContainsFunc(c.Args, func(a callstack.Arg) bool { return a.Name == "direction" }) {
			c.Args = append(c.Args, callstack.Arg{Name: "direction", Value: statesystem.String(direction)})
		}
	}
	// Most calls need no roles yet, and get those of their names when they are read.
	roles, category := c.Roles, c.Category
	if roles != 0 || c.ID.Number != 0 && !onDevice || c.Category&(callstack.Kernel|callstack.Marker) != 0 {
		roles |= w.rolesOf(c)
		category = category.With(roles)
	}
	var ref callstack.Ref
	switch {
	case c.Form == Unfinished, c.Form == Entered && onDevice:
		c.Open = c.Track.Begin(c.Start, c.Name, category, c.Args...)
		ref = c.Open.Ref()
	case c.Form == Concurrent, onDevice:
		ref = c.Track.Concurrent(c.Start, c.End, c.Name, category, c.Args...)
	case c.Form == Overlay:
		ref = c.Track.Overlay(c.Start, c.End, c.Name, category, c.Args...)
	case c.Form == Entered:
		ref = c.Track.Enter(c.Start, c.Name, category, c.Args...)
	case c.Form == Straddling:
		ref = c.Track.Straddle(c.Start, c.End, c.Name, category, c.Args...)
	default:
		ref = c.Track.Span(c.Start, c.End, c.Name, category, c.Args...)
	}
	switch {
	case roles&callstack.Communicates == 0:
	case !onDevice:
		w.announce(c)
	case c.Form != Unfinished && c.Form != Entered:
		w.turn(b, c, ref)
	}
	switch {
	case onDevice && c.ID.Space != 0 && c.NoLaunches:
		if w.unlaunched++; w.unlaunched == 1 {
			w.firstUnlaunched = fmt.Sprintf("%s at %d ns", statesystem.JoinPath(c.Track.Path()), c.Start)
		}
	case onDevice && c.ID.Space != 0:
		if to := (callstack.End{Ref: ref, Time: c.Start, Bytes: c.Bytes, HasBytes: c.HasBytes}); !w.Census.link(b, c.ID, to) {
			c.ID.Work(b, to)
		}
	case !onDevice && c.ID.Number != 0:
		w.launch(b, c, ref, roles)
	}
	return ref
}

// Launch writes the host's end of the edges with an id. Write does that for a call that has one.
func (id ID) Launch(b *trace.Builder, from callstack.End) {
	b.Calls.From(callstack.Launch, callstack.Key{b.Scope(), id.Space, id.Number}, from)
}

// Work writes the device's end of such an edge.
func (id ID) Work(b *trace.Builder, to callstack.End) {
	b.Calls.To(callstack.Launch, callstack.Key{b.Scope(), id.Space, id.Number}, to)
}

type knownRoles struct {
	category callstack.Category
	roles    callstack.Role
}

// rolesOf returns the roles of a call's name. It spares the names that come again their hashing.
func (w *Writer) rolesOf(c *Call) callstack.Role {
	if w.known == nil {
		if w.lookups++; w.lookups < 1<<16 {
			return callstack.RolesOf(c.Name, c.Category)
		}
		w.known = new(recent.Strings[knownRoles])
	}
	known := w.known.Get(c.Name)
	if known.category != c.Category {
		known = knownRoles{c.Category, callstack.RolesOf(c.Name, c.Category)}
		w.known.Set(c.Name, known)
	}
	return known.roles
}

func (w *Writer) launch(b *trace.Builder, c *Call, ref callstack.Ref, roles callstack.Role) {
	t := w.thread(c.Track)
	if t.collective != nil && roles&callstack.Launches != 0 {
		w.noteLaunch(t, c)
	}
	if t.id.Number == 0 && w.firstID[c.ID.Space] == 0 {
		w.firstID[c.ID.Space] = c.ID.Number
	}
	switch {
	case roles&callstack.BeginsCapture != 0:
		w.capturing[c.ID.Space]++
	case roles&callstack.EndsCapture != 0:
		w.capturing[c.ID.Space] = max(w.capturing[c.ID.Space]-1, 0)
	case roles&callstack.Blocks != 0:
		w.waiting.Set(c.ID, t)
	}
	expects, until := roles&callstack.Launches != 0 && w.capturing[c.ID.Space] == 0, c.End
	// A runtime passes a launch on to its driver, which has the same id or gives the work its own.
	if inside := c.Start < t.until || c.Start == t.end.Time; inside && c.ID == t.id {
		expects, until = expects || t.end.Expects, max(until, t.until)
	} else {
		t.end.Expects = t.end.Expects && !inside
		t.flush(b)
	}
	t.id, t.end.Ref, t.end.Time, t.end.Sole, t.end.Expects, t.until = c.ID, ref, c.Start, true, expects, until
	t.held = w.Census.hold(b, t.id, &t.end)
}

func (t *thread) flush(b *trace.Builder) {
	if t.id.Number != 0 && !t.held {
		t.id.Launch(b, t.end)
	}
}

func (w *Writer) thread(track *callstack.TrackBuilder) *thread {
	if w.lastThread != nil && w.lastThread.track == track {
		return w.lastThread
	}
	if w.threads == nil {
		w.firstID = map[uint64]uint64{}
		w.threads, w.capturing, w.waiting.Limit = map[*callstack.TrackBuilder]*thread{}, map[uint64]int{}, 1<<10
	}
	if w.lastThread = w.threads[track]; w.lastThread == nil {
		w.lastThread = &thread{track: track}
		w.threads[track], w.order = w.lastThread, append(w.order, w.lastThread)
	}
	return w.lastThread
}

// Await says that the host call with an id, if it is still open, waits for the work on a
// track, or on all under a path.
func (w *Writer) Await(id ID, path []string) {
	if t := w.waiting.Get(id); t != nil && t.id == id && t.track.Current() == t.end.Ref {
		t.track.Annotate(callstack.Arg{Name: callstack.WaitsFor, Value: statesystem.String(statesystem.JoinPath(path))})
	}
}

// Finish is called after the last call.
func (w *Writer) Finish(b *trace.Builder) error {
	for _, t := range w.order {
		t.flush(b)
	}
	for i := 0; w.Census != nil && i < len(w.Census.recent); i++ {
		w.Census.release(b, &w.Census.recent[i])
	}
	b.Diagnostics.Add(withoutLaunch, w.unlaunched, "%s: the host call that launched a kernel or copy is not in the trace", w.firstUnlaunched)
	return nil
}

type streamKey struct {
	track  *callstack.TrackBuilder
	stream int64
}

// running is the kernel of a stream that ends last, of those that have begun.
type running struct {
	trace.Timing
	name     string
	id       ID
	encloses int
}

// checkOverrun counts a kernel that outlasts two later ones of its stream. Its end was
// recorded too late. The kernels of one graph launch may well run side by side.
func (w *Writer) checkOverrun(b *trace.Builder, c *Call) {
	if c.Stream == 0 && c.Track.Info().Kind != callstack.KindStream || c.ID.Number == 0 || c.Form == Entered || c.Form == Unfinished {
		return
	}
	r := w.streams[streamKey{c.Track, c.Stream}]
	if r == nil {
		if w.streams == nil || len(w.streams) == 1<<16 {
			w.streams = map[streamKey]*running{}
		}
		r = &running{Timing: trace.Timing{End: c.Start}}
		w.streams[streamKey{c.Track, c.Stream}] = r
	}
	switch {
	case c.End >= r.End:
		*r = running{c.Timing, c.Name, c.ID, 0}
	case c.ID.Number > r.id.Number && c.End > c.Start:
		if r.encloses++; r.encloses == 2 {
			b.Diagnostics.Count(kernelOverrun, "%s at %d ns: %.80q ends after later kernels of its stream, so its end cannot be right",
				statesystem.JoinPath(c.Track.Path()), r.Start, r.name)
		}
	}
}
