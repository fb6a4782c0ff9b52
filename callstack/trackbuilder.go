package callstack

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/statesystem"
)

// TrackKind says what runs the calls of a track.
type TrackKind string

// The kinds of track.
const (
	KindThread TrackKind = "thread"
	KindQueue  TrackKind = "queue"  // a device's hardware queue or copy engine
	KindStream TrackKind = "stream" // a device's stream, as the program sees it
	KindOther  TrackKind = "other"
)

// TrackInfo is what a source knows of a track. Analyses group by it.
type TrackInfo struct {
	Kind    TrackKind // empty means KindOther
	Host    string    // the machine or node
	Process string    // equal for the tracks of one process, and unique on its host
	Rank    int       // the MPI or distributed rank, if HasRank
	HasRank bool
	Device  string // equal for the tracks of one device, and unique on its host unless it has a DeviceID
	// DeviceID is what all processes of the host know the device by, where each has its own
	// name for it: a UUID, a PCI address or an absolute node.
	DeviceID string
	// Derived marks a track that repeats or sums up other work, such as a profiler's totals.
	// Its calls are listed and drawn, but stay out of profiles and analyses.
	Derived bool
	// Clock is equal for the tracks that can only be shifted in time together, as a process's
	// threads can. It is empty if only the track's whole source can be. See trace.Offsets.
	Clock string
}

// Calls are numbered by the layers of their tracks first.
const (
	keptLayer  = iota // see [Builder.Keep]
	ownLayer          // the trace's
	addedLayer        // see Options.Adding
)

// A TrackBuilder writes the calls of one thread, queue or stream. They must come
// in order of their starts and, at one start, longest first.
type TrackBuilder struct {
	// What every enter and leave needs comes first, to share few cache lines.
	b          *Builder
	now        int64    // of the latest event
	due        int64    // the earliest end of the spans
	last       int64    // the latest end of a call
	frames     []frame  // the calls that nest, outermost first
	levels     []level  // the host's
	categories Category // and roles, of all calls; rolesGiven is set if one had none given

	spans []int32 // positions of the frames whose ends are known
	host  *lane   // that the frames are in
	deep  map[string]int32
	lanes []*lane
	free  freeTimes

	launched                bool // some of its work has a launch
	firstLaunch, lastLaunch int64

	shared   *shared // unlike b, it never changes
	number   int32
	layer    int
	quark    statesystem.Quark
	path     []string
	info     TrackInfo
	counters map[string]*CounterBuilder
}

// Track returns the track at a path under Processes, and makes it, with info, if
// it is new. A name that the layout needs (CallStack, Lanes, Counters) gets a
// suffix. The path may begin with Processes, as a [Track]'s does.
func (b *Builder) Track(info TrackInfo, path ...string) *TrackBuilder {
	return b.track(info, path, false)
}

// NewTrack is Track, except that it always makes a track: if the path is taken,
// its last name gets a suffix such as " (2)".
func (b *Builder) NewTrack(info TrackInfo, path ...string) *TrackBuilder {
	return b.track(info, path, true)
}

func reserved(name string) bool {
	return name == stackName || name == lanesName || name == countersName
}

func (b *Builder) track(info TrackInfo, path []string, fresh bool) *TrackBuilder {
	for len(path) > 1 && path[0] == processesName {
		path = path[1:]
	}
	if len(path) == 0 {
		path = []string{"Track"}
	}
	if slices.ContainsFunc(path, reserved) {
		path = slices.Clone(path)
		for i, name := range path {
			if reserved(name) {
				path[i] += " (track)"
			}
		}
	}
	s, top, layer := b.shared, b.state.Add(processesName), ownLayer
	if s.adding != nil && s.adding() {
		layer = addedLayer
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q := b.state.AddUnder(top, path...)
	if first := q; fresh {
		for s.byQuark[q] != nil && q != statesystem.None {
			s.suffixes[first] = max(s.suffixes[first], 1) + 1
			q = b.state.AddUnder(b.state.Parent(first), path[len(path)-1]+" ("+strconv.Itoa(s.suffixes[first])+")")
		}
	}
	t := s.byQuark[q]
	if t == nil {
		path := b.state.Path(q)
		t = s.addTrack(q, path[min(1, len(path)):], info, layer)
	}
	if b.adopt(t); layer < t.layer {
		t.layer, t.info = layer, info
	}
	return t
}

func (s *shared) addTrack(q statesystem.Quark, path []string, info TrackInfo, layer int) *TrackBuilder {
	t := &TrackBuilder{now: math.MinInt64, due: math.MaxInt64, last: math.MinInt64, shared: s, number: int32(len(s.tracks)), layer: layer, quark: q, path: path, info: info}
	s.byQuark[q], s.tracks = t, append(s.tracks, t)
	return t
}

// compare orders tracks whichever worker came first: by their roots, and under one root, which
// one source has made, in order of creation.
func (t *TrackBuilder) compare(other *TrackBuilder) int {
	return cmp.Or(slices.CompareFunc(t.path[:min(1, len(t.path))], other.path[:min(1, len(other.path))], compareNames), cmp.Compare(t.number, other.number))
}

// Quark returns the track's attribute, under which a handler may keep its own.
func (t *TrackBuilder) Quark() statesystem.Quark { return t.quark }

// Path returns the names under Processes. The caller must not change them.
func (t *TrackBuilder) Path() []string { return t.path }

// Info returns what the track was made with.
func (t *TrackBuilder) Info() TrackInfo { return t.info }

// A CounterBuilder writes a numeric attribute of a track.
type CounterBuilder struct {
	track      *TrackBuilder
	quark      statesystem.Quark
	name, unit string
}

// Counter returns the track's counter with a name, and makes it if it is new.
// Its attribute is Counters/<name> under the track.
func (t *TrackBuilder) Counter(name, unit string) *CounterBuilder {
	c := t.counters[name]
	if c == nil {
		if t.counters == nil {
			t.counters = map[string]*CounterBuilder{}
		}
		c = &CounterBuilder{t, t.b.state.AddUnder(t.quark, countersName, name), name, unit}
		t.counters[name] = c
	}
	return c
}

// Quark returns the counter's attribute.
func (c *CounterBuilder) Quark() statesystem.Quark { return c.quark }

// Set gives the counter a value from a time on: a number, always of one kind, or
// null. A value earlier than the counter's last is skipped and counted.
func (c *CounterBuilder) Set(time int64, v statesystem.Value) {
	b := c.track.b
	if !v.IsNull() && !v.Kind().Numeric() {
		b.check(fmt.Errorf("%w: the counter %.80q takes numbers, not a %s", statesystem.ErrType, c.name, v.Kind()))
	} else if err := b.state.Modify(time, c.quark, v); errors.Is(err, statesystem.ErrOrder) {
		c.track.report("counter_out_of_order", time, "a value of %.80q came after a later one, and was skipped", c.name)
	} else {
		b.check(err)
	}
}

// compareNames orders names as people do: "Thread 9" before "Thread 10".
func compareNames(a, b string) int {
	if a == b {
		return 0
	}
	same := 0 // up to the number, if any, in which they differ
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i]-'0' >= 10 {
			same = i + 1
		}
	}
	x, y := a[same:], b[same:]
	for x != "" && y != "" {
		i, j := digits(x), digits(y)
		order := cmp.Compare(x[0], y[0])
		if i > 0 && j > 0 {
			m, n := strings.TrimLeft(x[:i], "0"), strings.TrimLeft(y[:j], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n))
		} else {
			i, j = 1, 1
		}
		if order != 0 {
			return order
		}
		x, y = x[i:], y[j:]
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

func digits(s string) int {
	n := 0
	for n < len(s) && s[n]-'0' < 10 {
		n++
	}
	return n
}
