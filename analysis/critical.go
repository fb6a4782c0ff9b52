package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A Path is a critical path: the chain of work that the end of a window waited
// for. Speeding up anything else gains nothing, and speeding up a name gains at
// most its time on the path.
type Path struct {
	Window interval.Interval
	// Segments come in time order, each starting where the one before it ends, unless
	// the process was not recorded in between.
	Segments []Segment
	// Truncated is set if the earliest segments did not fit in Options.Memory.
	// The times below count them all the same.
	Truncated bool
	// Length is the time that the path spans. Explained is the part of it that is
	// in a call or a known delay.
	Length, Explained int64
	// Names and Tracks each divide Length, largest first.
	Names  []NameTime
	Tracks []TrackTime
	Skew   Skew
}

// A SegmentKind says what a stretch of a critical path consists of.
type SegmentKind string

// The kinds of segment.
const (
	OnHost      SegmentKind = "host"     // a thread's calls
	OnDevice    SegmentKind = "device"   // a kernel or a copy
	LaunchDelay SegmentKind = "launch"   // from a launch call to the start of its operation
	QueueDelay  SegmentKind = "queue"    // from one operation to the next, which was launched already
	Handoff     SegmentKind = "handoff"  // from an event on one thread to the start of what it allowed on another
	Untraced    SegmentKind = "untraced" // outside any call, or a gap on a device with no known cause
)

var segmentKinds = []SegmentKind{OnHost, OnDevice, LaunchDelay, QueueDelay, Handoff, Untraced}

// gapNames stand in where there is no call to give a name.
var gapNames = map[SegmentKind]string{
	LaunchDelay: "(launch delay)", QueueDelay: "(between operations)", Handoff: "(handoff between threads)", Untraced: "(not in any call)",
}

// A Segment is one stay of a critical path on a thread, one operation on a device,
// or one delay before either.
type Segment struct {
	interval.Interval
	Track *callstack.Track
	Kind  SegmentKind
	// Name is the operation's, or on a thread the name with most self time in the
	// segment. Call is the operation, or a call with that name; a delay has none.
	Name string
	Call callstack.CallID
}

// A NameTime is the time that a critical path spends in calls with one name, not
// counting their children, or in one kind of delay.
type NameTime struct {
	Name     string
	Category callstack.Category // 0 for a delay
	Kind     SegmentKind
	Time     int64
}

// A TrackTime is the time that a critical path spends on one track.
type TrackTime struct {
	Track *callstack.Track
	Time  int64
}

// CriticalPath returns the critical path through the selected tracks.
//
// It walks backwards from the work that ends last. Wherever that had to wait, for
// a message, a collective, a lock, a task, a launch or a device, it moves to what
// ended the wait. Few traces record what a synchronising call waited for, or
// dependences between streams, so these are inferred; docs/analyses.md says how.
func CriticalPath(ctx context.Context, run *trace.Run, o Options) (*Path, error) {
	g := newHopGraph(ctx, run, &o)
	defer g.hops.close()
	if err := g.build(); err != nil {
		return nil, err
	}
	last, ok := g.lastWork()
	if !ok || g.err != nil {
		return nil, cmp.Or(g.err, o.missing(run, "calls that take time", remedy.Calls))
	}
	w := &pathWriter{
		Path: Path{Window: o.window(run), Skew: g.skew}, lookup: g.lookup, stays: newSorter(ctx, &o, 2),
		room: int(o.memory() / 4 / segmentBytes), tracks: map[*callstack.Track]int64{},
	}
	defer w.stays.close()
	g.walk(&last, w)
	w.nameStays()
	if err := cmp.Or(g.hops.err, w.stays.err, g.err); err != nil {
		return nil, err
	}
	return w.finish(), nil
}

// walk follows the hops backwards from the end of a call. They are sorted latest
// first, and time only goes back, so one pass over them is enough.
func (g *hopGraph) walk(last *callstack.Call, w *pathWriter) {
	here, now := position{track: last.Track.ID}, min(last.End, w.Window.End)
	if isOperation(last) {
		here.op = last.ID
	}
	// Of hops at one time, one may lead to another in any order.
	var ties []hop
	fresh := true
	follow := func() {
		for len(ties) > 0 && now > w.Window.Start {
			i, found := slices.BinarySearchFunc(ties, here, func(h hop, p position) int { return h.from.compare(p) })
			if !found || ties[i].taken {
				break
			}
			h := &ties[i]
			// The window may end in the middle of a wait.
			if h.at > now && (!fresh || h.since >= now) {
				break
			}
			w.stay(g.tracks[here.track], here.op, interval.Interval{Start: h.at, End: now})
			w.add(Segment{Interval: interval.Interval{Start: h.time, End: h.at}, Track: g.tracks[here.track], Kind: h.gap})
			here, now, h.taken, fresh = h.to, h.time, true, false
		}
		ties = ties[:0]
	}
	for r := range g.hops.all() {
		h := decodeHop(r)
		if len(ties) > 0 && ties[0].at != h.at {
			follow()
		}
		if now <= w.Window.Start {
			return
		}
		if len(ties) == 0 || ties[len(ties)-1].from != h.from { // the first has the latest cause
			ties = append(ties, h)
		}
	}
	follow()
	w.stay(g.tracks[here.track], here.op, interval.Interval{Start: math.MinInt64, End: now})
}

const segmentBytes = 64

// pathWriter takes a path's segments, last first.
type pathWriter struct {
	Path
	*lookup
	stays  *sorter // on threads, to be named track by track
	room   int
	times  []NameTime // by the number of their frames
	tracks map[*callstack.Track]int64
}

func (w *pathWriter) stay(track *callstack.Track, op callstack.CallID, stretch interval.Interval) {
	if stretch = stretch.Clip(w.Window); stretch.Length() == 0 {
		return
	}
	if op == 0 {
		for _, part := range slices.Backward(recordedParts(track, stretch)) {
			w.stays.add(int64(track.ID), part.Start, part.Length(), int64(len(w.Segments)))
			w.keep(Segment{Interval: part, Track: track, Kind: OnHost})
		}
		return
	}
	c := w.call(op)
	w.charge(c.Name, c.Category, OnDevice, stretch.Length())
	w.keep(Segment{stretch, track, OnDevice, c.Name, op})
}

// add adds a delay.
func (w *pathWriter) add(s Segment) {
	if s.Name = gapNames[s.Kind]; (s.Kind == LaunchDelay || s.Kind == QueueDelay) && s.Length() > longestLaunch {
		s.Kind, s.Name = QueueDelay, "(queued behind something that the trace does not show)"
	}
	for _, s.Interval = range slices.Backward(recordedParts(s.Track, s.Clip(w.Window))) {
		w.charge(s.Name, 0, s.Kind, s.Length())
		w.keep(s)
	}
}

func (w *pathWriter) keep(s Segment) {
	w.Length += s.Length()
	w.tracks[s.Track] += s.Length()
	if w.Truncated = len(w.Segments) >= w.room; !w.Truncated {
		w.Segments = append(w.Segments, s)
	}
}

func (w *pathWriter) charge(name string, category callstack.Category, kind SegmentKind, time int64) int32 {
	n := w.paths.frames.number(name, category)
	if int(n) == len(w.times) {
		w.times = append(w.times, NameTime{Name: w.paths.frames.list[n].name, Category: category, Kind: kind})
	}
	if w.times[n].Time += time; kind != Untraced {
		w.Explained += time
	}
	return n
}

// nameStays divides the time on threads among the calls that ran in it.
func (w *pathWriter) nameStays() {
	tracks := w.run.Tracks()
	for r := range w.stays.all() {
		var most int32
		var example callstack.CallID
		times := map[int32]int64{}
		w.over(tracks[r[0]], interval.Interval{Start: r[1], End: r[1] + r[2]}, func(part interval.Interval, c *callstack.Call) {
			kind := OnHost
			if c == nil {
				c, kind = w.outside(tracks[r[0]], part), Untraced
			}
			n := w.charge(c.Name, c.Category, kind, part.Length())
			if times[n] += part.Length(); n == most || times[n] > times[most] {
				most, example = n, c.ID
			}
		})
		if i := int(r[3]); i < len(w.Segments) && w.err == nil {
			w.Segments[i].Name, w.Segments[i].Call = w.times[most].Name, example
		}
	}
}

// outside returns what stands for a thread's time outside any call. If that is long enough
// to matter, its name says which other thread was busy.
func (w *pathWriter) outside(track *callstack.Track, stretch interval.Interval) *callstack.Call {
	if stretch.End <= w.began(track) {
		return &callstack.Call{Name: BeforeFirstCall}
	}
	if stretch.Length() >= w.Window.Length()/2000 {
		if busy := w.busyMeanwhile(track, stretch); busy != nil {
			return &callstack.Call{Name: "(not in any call, while " + lastName(busy) + " is busy)"}
		}
	}
	return &outside
}

var outside = callstack.Call{Name: gapNames[Untraced]}

func (w *pathWriter) finish() *Path {
	p := w.Path
	slices.Reverse(p.Segments)
	p.Names = slices.SortedFunc(slices.Values(w.times), func(a, b NameTime) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), frame{a.Name, a.Category}.compare(frame{b.Name, b.Category}))
	})
	for track, time := range w.tracks {
		p.Tracks = append(p.Tracks, TrackTime{track, time})
	}
	slices.SortFunc(p.Tracks, func(a, b TrackTime) int { return cmp.Or(cmp.Compare(b.Time, a.Time), a.Track.ID-b.Track.ID) })
	return &p
}
