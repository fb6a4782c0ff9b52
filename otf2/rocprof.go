package otf2

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/trace"
)

// rocprofv3 writes an archive for each process, where others write one for a run, and `rocpd
// convert` one with a tree for each. They name no creator, and are known by their locations'
// names: "Thread 7", and for what it asks of an agent, such as "Thread 7, Compute on GPU
// Agent-2, Queue 0" or "Thread 7, Copy to CPU Agent-0". Every agent is called an accelerator.
var rocprofLocation = lazy.Regexp(`^Thread (\d+)(?:, (?:(Compute on|Copy to) (\S+) (.*?)(?:, (Queue \d+))?|.*))?$`)

func (a *Archive) isRocprof() bool {
	return a.Creator == "" && a.Clock.TicksPerSecond == 1e9 && max(a.Clock.Offset, a.Clock.Length) <= math.MaxInt64 && len(a.SystemTree) > 0 &&
		!slices.ContainsFunc(a.SystemTree, func(n *SystemTreeNode) bool { return n.Parent != nil }) &&
		!slices.ContainsFunc(a.Locations, func(l *Location) bool { return !rocprofLocation().MatchString(l.Name) })
}

func (a *Archive) origin() trace.Origin {
	if a.isRocprof() { // whose nodes have the machine's name as their class
		return trace.Origin{Epoch: int64(a.Clock.Offset), HasEpoch: true, Clock: a.SystemTree[0].Class, Life: trace.Timing{End: int64(a.Clock.Length)}}
	}
	return trace.Origin{Whole: true}
}

// rocprofPlanner gives such an archive the tracks that the profiler's other formats have.
type rocprofPlanner struct {
	b      *trace.Builder
	owners map[string]*LocationGroup // by thread
	pids   map[*LocationGroup]int64  // the lowest of its threads' ids, which is the main thread's
	roots  map[*LocationGroup]string
	places map[rocprofPlace]*place
}

type rocprofPlace struct {
	process *LocationGroup
	agent   string
}

func newRocprofPlanner(a *Archive, b *trace.Builder) *rocprofPlanner {
	p := &rocprofPlanner{b, map[string]*LocationGroup{}, map[*LocationGroup]int64{}, map[*LocationGroup]string{}, map[rocprofPlace]*place{}}
	for _, l := range a.Locations {
		if l.Type == LocationThread {
			tid := rocprofLocation().FindStringSubmatch(l.Name)[1]
			n, _ := strconv.ParseInt(tid, 10, 64) // one that is too large is as good as the largest
			p.owners[tid], p.pids[l.Group] = l.Group, min(cmp.Or(p.pids[l.Group], n), n)
		}
	}
	for _, l := range a.Locations { // a thread may have asked for work and made no traced call
		if tid := rocprofLocation().FindStringSubmatch(l.Name)[1]; p.owners[tid] == nil {
			process := l.Group
			if i := slices.IndexFunc(a.LocationGroups, func(g *LocationGroup) bool { return g.Node == l.Group.Node && g.Type == GroupOfProcess }); i >= 0 {
				process = a.LocationGroups[i]
			}
			n, _ := strconv.ParseInt(tid, 10, 64)
			p.owners[tid], p.pids[process] = process, cmp.Or(p.pids[process], n)
		}
	}
	return p
}

// place returns where a location goes, and its name there.
func (p *rocprofPlanner) place(l *Location, names namer) (*place, string) {
	m := rocprofLocation().FindStringSubmatch(l.Name)
	key, name, kind := rocprofPlace{process: p.owners[m[1]]}, "Memory", callstack.KindOther
	switch {
	case l.Type == LocationThread:
		key.process, name, kind = l.Group, l.Name, callstack.KindThread
	case m[2] == "Copy to":
		name, kind = "Copies", callstack.KindQueue
	case m[2] != "":
		name, kind = cmp.Or(m[5], "Queue"), callstack.KindQueue
	}
	if kind == callstack.KindQueue && m[3] != "CPU" { // a copy to the host does not say from where
		key.agent = strings.Replace(m[4], "-", " ", 1) + " (" + l.Group.Name + ")"
	}
	at := p.places[key]
	if at == nil {
		at = p.newPlace(key, names)
		p.places[key] = at
	}
	at.info.Kind = kind
	return at, names.name(at, l, name)
}

func (p *rocprofPlanner) newPlace(key rocprofPlace, names namer) *place {
	root, ok := p.roots[key.process]
	if !ok {
		root, _ = p.b.Root(names.name(nil, key.process, "Process "+strconv.FormatInt(p.pids[key.process], 10)))
		p.roots[key.process] = root
	}
	at := &place{path: []string{root}, classes: []string{"process"}, info: callstack.TrackInfo{Process: root}}
	if key.process.Node != nil {
		at.info.Host = key.process.Node.Class
	}
	if key.agent != "" {
		// An agent's number counts only those that the process may use, so equal ones need not be one GPU.
		at.path, at.classes = append(at.path, key.agent), append(at.classes, "accelerator")
		at.info.Device, at.info.DeviceID = key.agent, root+"/"+key.agent
	}
	return at
}

// An earlyLeave comes before its Enter: at one time, rocprofv3 writes all leaves first, even
// that of a call of no length.
type earlyLeave struct {
	region *Region
	time   int64
}

// holdEarly keeps a leave that ends no open call, and reports whether it is one.
func (t *thread) holdEarly(r *Region) bool {
	for depth := min(t.track.Depth(), len(t.open)-1); depth > 0; depth-- {
		if t.open[depth].region == r {
			return false
		}
	}
	t.dropEarly(t.last)
	t.early = append(t.early, earlyLeave{r, t.last})
	return true
}

// takeEarly reports whether the call that has just been entered has been left already.
func (t *thread) takeEarly(r *Region) bool {
	t.dropEarly(t.last)
	i := slices.Index(t.early, earlyLeave{r, t.last})
	if i >= 0 {
		t.early = slices.Delete(t.early, i, i+1)
	}
	return i >= 0
}

// dropEarly gives up on the leaves from before a time.
func (t *thread) dropEarly(time int64) {
	for ; len(t.early) > 0 && (t.early[0].time < time || len(t.early) > maxWork); t.early = t.early[1:] {
		t.note(leaveWithoutEnter, "a leave found no open call, and was skipped")
	}
}
