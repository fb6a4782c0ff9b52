package otf2

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// maxTreeDepth is how many levels of the system tree a track's path has at most.
const maxTreeDepth = 255

// layout is the tracks of an archive, and what the handlers remember of each.
type layout struct {
	threads []*thread // by the index of their location; nil where it is not read, or has ended
	endings []*ending // likewise, of those that have ended
	ranks   []*rank   // that share no state, so each can go to another worker
	number  []uint32  // by location: a number for its process, whichever locations are read
	rocprof bool      // see [Archive.isRocprof]
}

// ending is what remains of a thread.
type ending struct {
	last  int64
	notes notes
}

// thread is the state of one location, which may also be a stream or a recorder of metrics.
type thread struct {
	track    *callstack.TrackBuilder
	last     int64      // the time of its latest event
	open     []openCall // by depth, from 1; entries past the track's depth are stale
	members  []member   // of collectives, which wait for the end of their calls
	carried  []carried  // by the open calls, outermost first
	device   bool
	unusual  bool // some of its enters and leaves do more than push and pop
	location *Location
	rank     *rank

	requests
	work         []work // in the order of their starts
	aside        *callstack.TrackBuilder
	early        []earlyLeave
	awaited      heldLock // what it has on leaving the open call
	teams        teams
	collective   int64 // when it began, if inCollective
	inCollective bool
	sampled      []*CallingContext
	counters     counters
	quarks       map[attributeKey]statesystem.Quark
	notes        notes
}

// openCall is what the handlers need to know of a call that is under way.
type openCall struct {
	region      *Region
	start       int64
	annotations int
}

// namer gives different things different names.
type namer struct {
	given map[nameKey]string // by thing
	taken map[nameKey]int    // by name: the last suffix tried
}

type nameKey struct{ scope, of any }

// name returns want, with a suffix if something else in the scope has that name.
func (n namer) name(scope, thing any, want string) string {
	name, ok := n.given[nameKey{scope, thing}]
	if ok {
		return name
	}
	first := nameKey{scope, want}
	for name = want; n.taken[nameKey{scope, name}] > 0; name = fmt.Sprintf("%s (%d)", want, n.taken[first]) {
		n.taken[first]++
	}
	n.taken[nameKey{scope, name}], n.given[nameKey{scope, thing}] = 1, name
	return name
}

func newNamer() namer { return namer{map[nameKey]string{}, map[nameKey]int{}} }

// place is where the locations of one group go.
type place struct {
	path, classes []string
	info          callstack.TrackInfo
}

// planner names the levels of the tree. It sees every location, so that names do not depend on which are read.
type planner struct {
	namer
	archive     *Archive
	diagnostics *trace.Diagnostics
	places      map[*LocationGroup]*place
	rocprof     *rocprofPlanner
}

// newLayout makes the tracks of the locations to keep, in the order of their ids.
func newLayout(a *Archive, keep func(*Location) bool, b *trace.Builder) (*layout, error) {
	l := &layout{threads: make([]*thread, len(a.Locations)), endings: make([]*ending, len(a.Locations)), number: make([]uint32, len(a.Locations))}
	p := planner{namer: newNamer(), archive: a, diagnostics: b.Diagnostics, places: map[*LocationGroup]*place{}}
	if l.rocprof = a.isRocprof(); l.rocprof {
		p.rocprof = newRocprofPlanner(a, b)
	}
	locks := slices.ContainsFunc(a.Regions, (*Region).waitsForLock)
	callsites := slices.ContainsFunc(a.Parameters, func(p *Parameter) bool { return p.Name == callsiteName })
	numbers, ranks := map[*LocationGroup]uint32{}, map[*LocationGroup]*rank{}
	for i, location := range a.Locations {
		process := location.Group.Process()
		if _, ok := numbers[process]; !ok {
			numbers[process] = uint32(i)
		}
		l.number[i] = numbers[process]
		at, name := p.locate(location)
		if keep != nil && !keep(location) {
			continue
		}
		t, err := p.newThread(b, location, at, name)
		if err != nil {
			return nil, err
		}
		// The threads of an MPI process complete each other's requests and share its collectives,
		// and those of any process hand locks to each other. Its launches are counted with its kernels.
		t.unusual = t.device || l.rocprof
		shared := ((process.Rank >= 0 || locks) && !t.device || callsites) && location.Type != LocationMetrics
		if t.rank = ranks[process]; t.rank == nil || !shared {
			t.rank = &rank{number: l.number[i]}
			t.rank.releases.Limit = maxReleases
			l.ranks = append(l.ranks, t.rank)
		}
		if shared {
			ranks[process] = t.rank
		}
		l.threads[i], t.rank.threads = t, append(t.rank.threads, t)
	}
	return l, nil
}

// locate returns where a location goes, and its name there.
func (p *planner) locate(l *Location) (*place, string) {
	if p.rocprof != nil {
		return p.rocprof.place(l, p.namer)
	}
	if p.places[l.Group] == nil {
		p.places[l.Group] = p.place(l.Group)
	}
	return p.places[l.Group], p.name(l.Group, l, cmp.Or(l.Name, fmt.Sprint("location ", l.ID)))
}

// newThread makes a location's track. Its attribute holds the location's id, and those above it their levels' classes.
func (p *planner) newThread(b *trace.Builder, l *Location, at *place, name string) (*thread, error) {
	info := at.info
	info.Clock = b.Clock(l.clock())
	switch {
	case info.Kind != "":
	case l.Type == LocationStream:
		info.Kind = callstack.KindStream
		if info.Device == "" {
			info.Device = streamDevice(l, info)
		}
	case l.Type == LocationMetrics:
		info.Kind = callstack.KindOther
	default:
		info.Kind = callstack.KindThread
	}
	track := b.Calls.NewTrack(info, append(slices.Clip(at.path), name)...)
	q, start := track.Quark(), b.State.Start()
	err := b.State.Modify(start, q, statesystem.Int64(int64(l.ID)))
	for _, class := range slices.Backward(at.classes) {
		q = b.State.Parent(q)
		err = cmp.Or(err, b.State.Modify(start, q, statesystem.String(class)))
	}
	at.classes = nil
	return &thread{location: l, track: track, device: l.Type == LocationStream, last: start}, err
}

// streamDevice names the device of a stream that hangs under its process, as "CUDA[0:7]" does in
// older Score-P archives. The number counts within the process, so the name has both.
func streamDevice(l *Location, info callstack.TrackInfo) string {
	var device, stream int
	for _, format := range []string{"CUDA[%d:%d]", "HIP[%d:%d]"} {
		if _, err := fmt.Sscanf(l.Name, format, &device, &stream); err == nil {
			return fmt.Sprintf("GPU %d of %s", device, info.Process)
		}
	}
	return "GPU of " + info.Process
}

// clock names what timed a location's events: its process, or its device.
func (l *Location) clock() string {
	name := "group " + strconv.FormatUint(l.Group.ID, 10)
	if l.Type == LocationStream && l.Group.Type != GroupOfAccelerator {
		return streamDevice(l, callstack.TrackInfo{Process: name})
	}
	return name
}

// processOf is [LocationGroup.Process], but knows that a device belongs to the archive's only
// process, if it has no other and names no creator.
func (a *Archive) processOf(g *LocationGroup) *LocationGroup {
	if g.Type == GroupOfAccelerator && g.Creator == nil && a.only != nil {
		return a.only
	}
	return g.Process()
}

func (p *planner) place(g *LocationGroup) *place {
	at := new(place)
	nodes := ancestors(g.Node)
	if len(nodes) > 0 && nodes[0].Parent != nil {
		p.diagnostics.Count(deepSystemTree, "%s: %q is more than %d levels down; the top ones are left out", p.archive.Path, g.Name, maxTreeDepth)
	}
	for _, n := range nodes {
		at.path, at.classes = append(at.path, p.name(n.Parent, n, nodeName(n))), append(at.classes, n.Class)
	}
	class, process := "process", p.archive.processOf(g)
	if g.Type == GroupOfAccelerator {
		class = "accelerator"
	}
	at.path, at.classes = append(at.path, p.name(g.Node, g, groupName(g))), append(at.classes, class)

	type hosts struct{}
	type processesOn string
	type devicesOn string
	info := &at.info
	if host := hostOf(cmp.Or(process.Node, g.Node)); host != nil {
		info.Host = p.name(hosts{}, host, nodeName(host))
	}
	info.Process = p.name(processesOn(info.Host), process, groupName(process))
	info.Rank, info.HasRank = max(process.Rank, 0), process.Rank >= 0
	if i := slices.IndexFunc(nodes, func(n *SystemTreeNode) bool { return slices.Contains(n.Domains, DomainAccelerator) }); i >= 0 {
		info.Device = p.name(devicesOn(info.Host), nodes[i], nodeName(nodes[i]))
		if severalDevices(nodes[i]) {
			info.Device += " of " + info.Process
		}
	} else if g.Type == GroupOfAccelerator {
		info.Device = p.name(devicesOn(info.Host), g, groupName(g))
	}
	return at
}

// ancestors returns a node and those above it, from the top.
func ancestors(n *SystemTreeNode) []*SystemTreeNode {
	var nodes []*SystemTreeNode
	for ; n != nil && len(nodes) < maxTreeDepth; n = n.Parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

// hostOf returns the computer that a node is, or is in: the largest with one memory.
func hostOf(n *SystemTreeNode) *SystemTreeNode {
	for _, above := range ancestors(n) {
		if slices.Contains(above.Domains, DomainSharedMemory) || above.Class == "node" {
			return above
		}
	}
	return n
}

// nodeName puts the class before a name that is only a number, as in "ROCm Device 0".
func nodeName(n *SystemTreeNode) string {
	if slices.ContainsFunc([]byte(n.Name), func(c byte) bool { return c < '0' || c > '9' }) {
		return n.Name
	}
	return cmp.Or(n.Class, "node") + " " + cmp.Or(n.Name, fmt.Sprint(n.ID))
}

func groupName(g *LocationGroup) string { return cmp.Or(g.Name, fmt.Sprint("process ", g.ID)) }
