package chrome

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// handler turns the events of one file into calls, counters and edges.
type handler struct {
	writer slicelog.Writer
	made   slicelog.Tracks
	tracks [][sites]*callstack.TrackBuilder // by lane
	call   gpu.Call
	args   []callstack.Arg

	memory       gpu.Memory
	memoryTracks map[memoryPlace]*callstack.TrackBuilder

	category  string
	plainRole role // of that
}

func handlers() []trace.Handler {
	h := &handler{made: slicelog.Tracks{}, memoryTracks: map[memoryPlace]*callstack.TrackBuilder{}}
	all := trace.On(h.handle).Named("chrome", 2)
	all.End = h.writer.Finish
	return []trace.Handler{all}
}

func (h *handler) handle(b *trace.Builder, event trace.Event) error {
	switch e := event.(type) {
	case *Slice:
		h.slice(b, e)
	case *Instant:
		category := cmp.Or(slicelog.OwnCategory(e.Category), callstack.Marker)
		h.call = gpu.Call{
			Timing: e.Timing, Track: h.track(b, e.origin, role{category: category, seat: seat{derived: e.file.marksWindow(e)}}), Name: e.Name, Category: category,
			Args: slicelog.WithCategory(e.Args, e.Category, category),
		}
		if h.writer.Call(b, e.entry, &h.call); e.Name == "[memory]" {
			h.countMemory(b, e)
		}
	case *Counter:
		name := e.Name
		if e.Series != "" && e.Series != "value" {
			name = strings.TrimPrefix(name+" "+e.Series, " ")
		}
		value := statesystem.Float64(e.Value)
		if e.Category == mark.Gap {
			value = statesystem.Null()
		}
		h.track(b, e.origin, role{}).Counter(name, "").Set(e.Start, value)
	case *Flow:
		h.writer.Flow(b, e.entry, e.Start, func() *callstack.TrackBuilder { return h.track(b, e.origin, role{}) })
	}
	return nil
}

func (h *handler) slice(b *trace.Builder, e *Slice) {
	l := e.file.lanes[e.entry.Track]
	r, call := h.roleOf(l, e), &h.call
	*call = gpu.Call{Timing: e.Timing, Track: h.track(b, e.origin, r), Name: e.Name, Category: r.category, Roles: r.roles}
	if e.Async || r.site == gpuSync {
		call.Form = gpu.Concurrent
	}
	if r.site == gpuSync {
		if id, stream, ok := awaited(e); ok {
			path := slices.Clone(call.Track.Path()[:len(call.Track.Path())-1])
			if stream != "" {
				path = append(path, "Stream "+stream)
			}
			id.Space *= l.number
			h.writer.Await(id, path)
		}
	}
	if r.correlation == "" {
		call.Args = slicelog.WithCategory(e.Args, e.Category, r.category)
	} else {
		call.Args = h.args[:0]
		translate(call, e.Args, r)
		call.Args = slicelog.WithCategory(call.Args, e.Category, 0)
		h.args, call.ID.Space = call.Args, call.ID.Space*l.number
	}
	h.writer.Call(b, e.entry, call)
}

func (h *handler) track(b *trace.Builder, o origin, r role) *callstack.TrackBuilder {
	if h.tracks == nil {
		h.tracks = make([][sites]*callstack.TrackBuilder, len(o.file.lanes))
	}
	l := o.file.lanes[o.entry.Track]
	l = cmp.Or(l.rowOf, l)
	t := &h.tracks[l.index][r.site]
	if *t == nil {
		info, path := placeOf(b, o.file, l, r)
		*t = h.made.New(b, info, path)
	}
	return *t
}

// placeOf describes a lane's track, for the first event that needs it.
func placeOf(b *trace.Builder, f *file, l *lane, r role) (callstack.TrackInfo, []string) {
	info := callstack.TrackInfo{Kind: callstack.KindOther, Derived: r.derived, Host: f.host, Rank: max(l.rank, 0), HasRank: l.rank >= 0}
	info.Clock = l.clock
	pid, processName := l.PID, l.ProcessName
	var path []string
	switch {
	case r.site != ownTrack:
		// Kineto gives a GPU's number as pid. The GPU goes under the process
		// that launched work, if there is just one.
		info.Kind, info.Device = callstack.KindStream, slicelog.Label("GPU", l.deviceNumber(), "")
		if !info.HasRank {
			info.Device = l.tag + info.Device
		}
		if strings.HasPrefix(l.ProcessName, "MTIA ") {
			info.Device = l.ProcessName
		}
		stream := slicelog.Label("Stream", kinetoStream(l.TID, r.site), "")
		path = []string{info.Device, stream + [sites]string{gpuAnnotations: " annotations", gpuSync: " waits"}[r.site]}
		pid, processName = l.launcher.PID, l.launcher.ProcessName
	case l.scope == threadScope:
		info.Kind, path = callstack.KindThread, []string{slicelog.Label("Thread", l.TID, threadName(l))}
		if r.category == callstack.Kernel || r.category == callstack.Copy {
			info.Kind, info.Device = callstack.KindStream, f.deviceOf(l)
		}
	case l.scope == asyncScope:
		path = []string{"Async"}
	case l.scope == globalScope:
		path = []string{"Global"}
	}
	if pid != "" || processName != "" || l.scope != globalScope && r.site == ownTrack {
		info.Process = slicelog.Label("Process", pid, processName)
		path = append([]string{info.Process}, path...)
	}
	if info.Device != "" && len(f.hosts) == 1 { // XProf shows each device as a process
		info.Process = slicelog.Label("Process", f.hosts[0].PID, f.hosts[0].ProcessName)
	}

	// Other files may have the same pids and devices.
	var rank string
	if info.HasRank {
		path = append([]string{"Rank " + strconv.Itoa(l.rank)}, path...)
		rank = " (rank " + strconv.Itoa(l.rank) + ")"
	}
	var suffix string
	path[0], suffix = b.Root(path[0])
	if info.Process != "" {
		info.Process += rank + suffix
	}
	switch {
	case info.Device == "":
	case info.HasRank:
		info.Device += rank + suffix
	default:
		info.Device = slicelog.Device(b, info.Device)
	}
	slicelog.HeedTrackNote(l.note, &info)
	return info, path
}

// roots returns all that placeOf may begin a path with.
func (f *file) roots() (roots []string) {
	for i, l := range f.lanes {
		if before := f.lanes[max(i-1, 0)]; i > 0 && before.rank == l.rank && before.PID == l.PID && before.ProcessName == l.ProcessName &&
			before.scope == l.scope && before.launcher == l.launcher {
			continue // as for most of a process's threads
		}
		if l.rank >= 0 {
			roots = append(roots, "Rank "+strconv.Itoa(l.rank))
			continue
		}
		if roots = append(roots, slicelog.Label("Process", l.PID, l.ProcessName)); l.scope == globalScope {
			roots = append(roots, "Global")
		}
		if l.launcher == (Thread{}) {
			roots = append(roots, slicelog.Label("GPU", l.PID, ""), l.ProcessName)
		}
	}
	return roots
}
