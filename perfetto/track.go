package perfetto

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/slicelog"
)

// track is a Track with what the decoder and the handlers need of it.
type track struct {
	Track
	index      int // in the log
	machine    *machine
	parent     *track
	process    *process // its own, or after resolve its nearest ancestor's
	isProcess  bool
	isAsync    bool // holds a process's legacy asynchronous events
	multiplier int64
	adds       bool   // its counter values are increments
	note       string // in one of our exports
	rowOf      *track // of which it is a further row
	floats     bool   // some of them are not integers
}

type process struct {
	pid  int64
	uuid uint64
	name string
}

// clock names what timed the events of a track's process, those of its devices too.
func (t *track) clock() string {
	if t.process == nil {
		return t.machine.name() + "no process"
	}
	return t.machine.name() + "pid " + strconv.FormatInt(t.process.pid, 10)
}

// tracks holds the tracks of a file. A descriptor may come after its track's
// events, so a track is made when first named and filled in later.
type tracks struct {
	log      *slicelog.Log
	all      []*track // by index
	*machine          // at hand
	rocm     bool     // one of ROCm's tools wrote the file
	// rocprofSys says that it was rocprof-sys, and namesNodes that it gave kernels their agents.
	rocprofSys, namesNodes bool
	census                 *gpu.Census
}

// asyncTid stands for the thread of a process's legacy asynchronous events.
const asyncTid = -1 << 63

func (ts *tracks) add() *track {
	t := &track{index: ts.log.NewTrack(), machine: ts.machine, multiplier: 1}
	ts.all = append(ts.all, t)
	return t
}

func (ts *tracks) track(uuid uint64) *track {
	recent := &ts.recent[uuid%uint64(len(ts.recent))]
	if *recent != nil && (*recent).UUID == uuid {
		return *recent
	}
	t := ts.byUUID[uuid]
	if t == nil {
		t = ts.add()
		t.UUID, ts.byUUID[uuid] = uuid, t
	}
	*recent = t
	return t
}

// thread returns the track of a thread that is named by its ids.
func (ts *tracks) thread(pid, tid int64) *track {
	t := ts.legacy[[2]int64{pid, tid}]
	if t == nil {
		t = ts.add()
		t.process, ts.legacy[[2]int64{pid, tid}] = ts.process(pid), t
		if t.isAsync = tid == asyncTid; !t.isAsync {
			t.TID, t.IsThread = tid, true
		}
	}
	return t
}

func (ts *tracks) process(pid int64) *process {
	return ts.processes.Get(pid, func() *process { return &process{pid: pid} })
}

// resolve gives each track its parent and process. It cuts a chain of parents
// that is longer than maxDepth, or a circle.
func (ts *tracks) resolve() {
	for _, t := range ts.all {
		depth := 0
		for up := t.parent; up != nil && t.parent != nil; up = up.parent {
			if depth++; depth > maxDepth {
				t.parent = nil
			}
		}
	}
	for _, t := range ts.all {
		for up := t.parent; up != nil && t.process == nil; up = up.parent {
			t.process = up.process
		}
		if t.parent != nil {
			t.Parent = &t.parent.Track
		}
		if t.process != nil {
			t.PID, t.ProcessName = t.process.pid, t.process.name
		}
	}
}

// trackDescriptor reads a TrackDescriptor. Writers repeat them, at times with
// fields left out, so it only adds to what is known.
func (d *decoder) trackDescriptor(m message) {
	uuid := m.get(trackUUID).value
	if d.broken {
		return
	}
	t := d.track(uuid)
	for m.next() {
		switch m.number {
		case trackName, trackStaticName, trackAtraceName:
			d.rename(&t.Name, m.bytes)
		case trackParent:
			if m.value != 0 && m.value != uuid {
				t.parent = d.track(m.value)
			}
		case trackProcess:
			t.process, t.isProcess = d.processDescriptor(m.nested()), true
			t.process.uuid = uuid
		case trackThread:
			pid, tid := threadIDs(m.nested())
			d.rename(&t.Name, m.nested().get(threadName).bytes)
			t.process, t.TID, t.IsThread = d.process(pid), tid, true
			if ids := [2]int64{pid, tid}; d.legacy[ids] == nil {
				d.legacy[ids] = t
			}
		case mark.NoteField:
			t.note = string(m.bytes)
			if of, ok := strings.CutPrefix(t.note, mark.RowOf); ok {
				uuid, _ := strconv.ParseUint(of, 10, 64) // 0 is a track too
				t.rowOf = d.track(uuid)
			}
		case trackCounter:
			d.counterDescriptor(t, m.nested())
		}
	}
}

func (d *decoder) rename(name *string, to []byte) {
	if len(to) > 0 && *name != string(to) {
		*name = string(d.valid(to))
	}
}

func (d *decoder) processDescriptor(m message) *process {
	p := d.process(int64(int32(m.get(processPid).value)))
	for word := range m.all(processCommand) {
		if p.name == "" {
			d.rename(&p.name, word.rest)
		}
		break // the first is the program
	}
	d.rename(&p.name, m.get(processName).bytes)
	return p
}

func (d *decoder) threadDescriptor(s *sequence, m message) {
	s.thread, s.micros = d.thread(threadIDs(m)), int64(m.get(threadReferenceMicros).value)
	d.rename(&s.thread.Name, m.get(threadName).bytes)
}

func threadIDs(m message) (pid, tid int64) {
	return int64(int32(m.get(threadPid).value)), int64(m.get(threadTid).value)
}

var (
	unitNames       = map[uint64]string{1: "ns", 2: "count", 3: "bytes"}
	builtinCounters = map[uint64][2]string{1: {"thread_time", "ns"}, 2: {"thread_instruction_count", "count"}}
)

func (d *decoder) counterDescriptor(t *track, m message) {
	for m.next() {
		switch m.number {
		case counterType:
			builtin := builtinCounters[m.value]
			t.Name, t.Unit = cmp.Or(t.Name, builtin[0]), cmp.Or(t.Unit, builtin[1])
		case counterUnit:
			t.Unit = cmp.Or(t.Unit, unitNames[m.value])
		case counterUnitName:
			d.rename(&t.Unit, m.bytes)
		case counterMultiplier:
			t.multiplier = cmp.Or(int64(m.value), 1)
		case counterIncremental:
			t.adds = m.value != 0
		}
	}
}
