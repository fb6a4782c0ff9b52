package recording

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"syscall"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/debuginfo"
)

// Process is one recorded process.
type Process struct {
	Index   int // from 0, in the reader's order
	Host    string
	PID     int
	Rank    int // -1 if it has none
	Program string
	// Path is the process's place in the tree of tracks.
	Path []string
	// Last is the time of the latest record read so far.
	Last int64
	// Exited says that the process has been seen to exit, as a crashed one never is.
	Exited bool

	file                *file
	monotonic, realtime int64
	offset              int64 // from its clock to the recording's
	clock               string
	streams             map[uint32][]extent // the blocks that hold the records of each thread
	threads             map[uint64]*Thread
	strings             map[uint64]string
	recent              [32]definition // in front of strings
	modules             []module
	symbols             map[uint64]Symbol
	binaries            *binaries

	stopped     syscall.Errno // why the collector could write no more
	truncated   bool
	openRegions int
}

// Thread is one recorded thread. Records that belong to none, such as a
// device's, have their process's thread with TID 0.
type Thread struct {
	Process *Process
	Index   int // from 0, over all processes, in order of appearance
	TID     int
	// Name becomes part of the track's name, if it is set before that is made.
	Name string
	// Time is that of the thread's latest record, before any offset of its
	// source. Next and NextTime look ahead to the one after; Next is 0 if there is none.
	Time, NextTime int64
	Next           Kind

	track *callstack.TrackBuilder
}

// Text returns the string that a field refers to. That of 0 is empty.
func (p *Process) Text(id uint64) string {
	if id == 0 {
		return ""
	}
	recent := p.recently(id)
	if recent.id != id {
		recent.id, recent.text = id, p.strings[id]
	}
	return recent.text
}

func (p *Process) recently(id uint64) *definition { return &p.recent[id*0x9E3779B97F4A7C15>>59] }

func (p *Process) define(id uint64, text string) {
	p.strings[id], *p.recently(id) = text, definition{p, id, text}
}

// Incomplete says why the process's records stop early, or returns "". It is
// known once they have all been read.
func (p *Process) Incomplete() string {
	var reason string
	switch {
	case p.stopped != 0:
		reason = "could not write all of its events: " + p.stopped.Error()
	case p.truncated:
		reason = "has lost the end of its file"
	case !p.Exited:
		reason = "did not reach exit(): it crashed, was killed, called _exit() or exec(), or is still running"
	case p.openRegions > 0:
		reason = "exited inside a parallel region"
	default:
		return ""
	}
	return fmt.Sprintf("process %d (%s) %s", p.PID, p.Program, reason)
}

// module is the executable part of a program or library, as it was loaded.
type module struct {
	start, size, bias uint64
	build, path       string
}

// Symbol is what is known of a code address.
type Symbol struct {
	debuginfo.Place
	Module string // the file name of the program or library
	Offset uint64 // the address as that file has it
}

// Symbol describes a return address. A packed recording holds the answer. For
// a part it is looked up in the binary, if that is still the same build.
func (p *Process) Symbol(address uint64) Symbol {
	s, ok := p.symbols[address]
	if ok {
		return s
	}
	if i := slices.IndexFunc(p.modules, func(m module) bool { return address-m.start < m.size }); i >= 0 {
		m := p.modules[i]
		s = Symbol{Module: path.Base(m.path), Offset: address - m.bias}
		if binary := p.binaries.open(m); binary != nil {
			s.Place = binary.Lookup(s.Offset - 1) // the call is before its return address
		}
	}
	p.symbols[address] = s
	return s
}

// binaries are the programs and libraries opened so far, for all processes.
type binaries struct {
	// trusting takes a binary without a build id for the one that ran.
	trusting bool
	files    map[[2]string]*debuginfo.Binary
	missing  []error
}

func (b *binaries) open(m module) *debuginfo.Binary {
	key := [2]string{m.path, m.build}
	binary, ok := b.files[key]
	if ok {
		return binary
	}
	binary, err := debuginfo.Open(m.path)
	if err == nil && (binary.BuildID != m.build || m.build == "" && !b.trusting) {
		binary, err = nil, fmt.Errorf("%s is not known to be the build that was recorded", m.path)
	}
	if err != nil {
		b.missing = append(b.missing, err)
	}
	b.files[key] = binary
	return binary
}

// arrange orders the processes, names their tracks and puts them on one clock:
// the first host's, with other hosts aligned by their wall clocks.
func arrange(processes []*Process) {
	slices.SortStableFunc(processes, func(a, b *Process) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Host, b.Host), cmp.Compare(a.monotonic, b.monotonic))
	})
	boots := map[string]int64{}
	for _, p := range slices.Backward(processes) { // so that the first of each host counts
		boots[p.Host] = p.realtime - p.monotonic
	}
	seen := map[[2]string]int{} // by host and name
	for i, p := range processes {
		p.Index = i
		p.offset = boots[p.Host] - boots[processes[0].Host]
		name := "Process " + strconv.Itoa(p.PID)
		id := [2]string{p.Host, name}
		if seen[id]++; seen[id] > 1 {
			name += fmt.Sprintf(" (%d)", seen[id])
		}
		p.Path = []string{name}
		if len(boots) > 1 {
			p.Path = []string{p.Host, name}
		}
	}
}
