package perfetto

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/trace"
)

// handler turns the events of one file into calls, counters and edges.
type handler struct {
	writer slicelog.Writer
	tracks slicelog.Tracks
	made   []made // by track
	queues map[gpuPlace]*callstack.TrackBuilder
	// counters counts the uses of a name on a track, to tell equal ones apart.
	counters map[counterName]int
	// users holds the first process of a ROCm file that has a device's name.
	users  map[string]*process
	domain domain
	asides map[aside]*callstack.TrackBuilder
	call   gpu.Call
	args   []callstack.Arg
}

// made is what has been built for a track of the file.
type made struct {
	track   *callstack.TrackBuilder
	counter *callstack.CounterBuilder
	place   gpuPlace // of its last kernel or copy
	queue   *callstack.TrackBuilder
}

type counterName struct {
	track *callstack.TrackBuilder
	name  string
}

func handlers() []trace.Handler {
	h := &handler{
		tracks: slicelog.Tracks{}, queues: map[gpuPlace]*callstack.TrackBuilder{}, counters: map[counterName]int{},
		users: map[string]*process{}, asides: map[aside]*callstack.TrackBuilder{},
	}
	all := trace.On(h.handle).Named("perfetto", 3)
	all.End = h.writer.Finish
	return []trace.Handler{all}
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	switch e := event.(type) {
	case *Slice:
		h.write(b, e.origin, e.Timing, callstack.Function)
	case *Instant:
		h.write(b, e.origin, e.Timing, callstack.Marker)
	case *Counter:
		h.counter(b, e.file, e.track).Set(e.Start, e.Value)
	case *Flow:
		h.writer.Flow(b, e.entry, e.Start, func() *callstack.TrackBuilder { return h.track(b, e.file, e.track, 0) })
	}
	return nil
}

// write makes a call, of the given category unless the event's own says more.
func (h *handler) write(b *trace.Builder, o origin, when trace.Timing, fallback callstack.Category) {
	e, call := o.entry, &h.call
	category, rocm := o.file.categoryOf(e.Name, e.Category)
	if *call = (gpu.Call{Timing: when, Name: e.Name, Category: cmp.Or(category, fallback)}); o.track.isAsync {
		call.Form = gpu.Concurrent
	} else if o.file.rocm {
		call.Form = gpu.Straddling
	}
	if call.Args = e.Args; rocm {
		call.Args, h.writer.Census = h.args[:0], o.file.census
		if place := new(gpuPlace); o.file.translate(call, o.track, e.Args, place) {
			call.Track = h.queue(b, o, place)
		} else {
			h.setAside(b, o, call)
		}
	}
	if call.Args = slicelog.WithCategory(call.Args, e.Category, call.Category); rocm {
		h.args = call.Args
	}
	if call.Track == nil {
		call.Track = h.track(b, o.file, o.track, call.Category)
	}
	h.writer.Call(b, e, call)
}

func (h *handler) madeFor(file *tracks, t *track) *made {
	if h.made == nil {
		h.made = make([]made, len(file.all))
	}
	return &h.made[t.index]
}

func (h *handler) queue(b *trace.Builder, o origin, place *gpuPlace) *callstack.TrackBuilder {
	m := h.madeFor(o.file, o.track)
	if m.place != *place {
		if m.place, m.queue = *place, h.queues[*place]; m.queue == nil {
			path := place.path()
			info := callstack.TrackInfo{Kind: callstack.KindQueue}
			if !place.noDevice {
				info.Device = path[0]
			}
			m.queue = h.newTrack(b, o.file, o.track, info, path)
			h.queues[*place] = m.queue
		}
	}
	return m.queue
}

// track returns what t is in the history, made for a first call of the given category.
func (h *handler) track(b *trace.Builder, file *tracks, t *track, first callstack.Category) *callstack.TrackBuilder {
	t = cmp.Or(t.rowOf, t)
	m := h.madeFor(file, t)
	if m.track != nil {
		return m.track
	}
	var path []string
	for up := t; up != nil && !up.isProcess; up = up.parent {
		path = append(path, file.label(up))
	}
	info := callstack.TrackInfo{Kind: callstack.KindOther}
	switch {
	case first == callstack.Kernel || first == callstack.Copy:
		// Without more to go by, a stream's device is what it lies under.
		info.Kind, info.Device = callstack.KindStream, "GPU"
		if found := trackDevice().FindStringSubmatch(t.Name); found != nil {
			info.Device += " " + found[1]
		} else if len(path) > 1 {
			info.Device = path[1]
		}
	case t.IsThread || file.rocm && rocprofThread().MatchString(t.Name):
		info.Kind = callstack.KindThread
	case samplerTrack().MatchString(t.Name):
		info.Derived = true
	}
	slicelog.HeedTrackNote(t.note, &info)
	slices.Reverse(path)
	m.track = h.newTrack(b, file, t, info, path)
	return m.track
}

// newTrack makes a track at a path under the process or machine that t has.
func (h *handler) newTrack(b *trace.Builder, file *tracks, t *track, info callstack.TrackInfo, path []string) *callstack.TrackBuilder {
	p := t.process
	if p != nil {
		name := p.name
		if file.rocm {
			name = ""
		}
		info.Process = slicelog.Label("Process", strconv.FormatInt(p.pid, 10), name)
		path = append([]string{info.Process}, path...)
	}
	if info.Host = t.machine.name(); info.Host != "" {
		path = append([]string{info.Host}, path...)
	}
	info.Clock = b.Clock(t.clock())
	root, suffix := b.Root(path[0])
	if path[0] = root; p != nil {
		info.Process += suffix
	}
	if info.Device != "" {
		// ROCm numbers only the GPUs that a process may use, and the file does not say which those are.
		if first := cmp.Or(h.users[info.Device], p); first == p {
			h.users[info.Device] = p
		} else if file.rocm && p != nil {
			info.Device += " (process " + strconv.FormatInt(p.pid, 10) + ")"
		}
		info.Device = slicelog.Device(b, info.Device)
	}
	return h.tracks.New(b, info, path)
}

func (ts *tracks) label(t *track) string {
	switch {
	case t.isAsync:
		return "Async"
	case t.IsThread && ts.rocm:
		return "Thread " + strconv.FormatInt(t.TID, 10)
	case t.IsThread:
		return slicelog.Label("Thread", strconv.FormatInt(t.TID, 10), t.Name)
	case t.Name == "" && t.UUID == 0:
		return "Global"
	case t.Name == "":
		return "Track " + strconv.FormatUint(t.UUID, 10)
	}
	if found := rocprofThread().FindStringSubmatch(t.Name); ts.rocm && found != nil {
		return "Thread " + found[1]
	}
	return t.Name
}

// counter returns the counter for a counter track: an attribute of its parent.
func (h *handler) counter(b *trace.Builder, file *tracks, t *track) *callstack.CounterBuilder {
	m := h.madeFor(file, t)
	if m.counter == nil {
		key := counterName{h.track(b, file, cmp.Or(t.parent, t.machine.byUUID[0]), 0), file.label(t)}
		name := key.name
		if h.counters[key]++; h.counters[key] > 1 {
			name += " (track " + strconv.FormatUint(t.UUID, 10) + ")"
		}
		m.counter = key.track.Counter(name, t.Unit)
	}
	return m.counter
}
