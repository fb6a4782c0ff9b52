package ompt

import (
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/recent"
)

// maxTargets is how many of the latest target constructs a device's record can refer to.
const maxTargets = 1 << 16

type device struct {
	name string
	// traced says that its calls come from buffer records, not from the host's callbacks.
	traced bool
	// known says that its number is no mere name for the host: it was initialised, or given memory.
	known  bool
	tracks recent.Memo[string, callstack.TrackBuilder]
}

// target is what an operation takes from its target construct.
type target struct {
	known  bool
	device int
	code   *Location
}

// operation is a kernel or a data operation, however it was reported.
type operation struct {
	construct  *construct
	device     int // -1 for that of the target
	target, id ID
	code       *Location
	args       []callstack.Arg
}

func (p *process) device(number int) *device {
	return p.devices.Get(number, func() *device {
		if number < 0 {
			return &device{name: "Device"}
		}
		return &device{name: "Device " + strconv.Itoa(number)}
	})
}

func (t *thread) offload(e event) {
	switch e := e.(type) {
	case *DeviceInitialize:
		d := t.process.device(e.Device)
		if d.traced, d.known = e.Traced, true; e.Type != "" && len(d.tracks.All) == 0 {
			d.name = "Device " + strconv.Itoa(e.Device) + " (" + e.Type + ")"
		}
	case *Target:
		t.target(e.Endpoint, e.Kind, e.Device, e.Target, e.Code)
	case *TargetEMI:
		t.target(e.Endpoint, e.Kind, e.Device, e.Target, e.Code)
	case *DataOp:
		t.launch(BeginEnd, t.process.dataOperation(e.Type, e.SourceDevice, e.DestDevice, e.Target, e.Op, e.Bytes, e.Code))
		t.countMemory(e.Type, e.Source, e.Dest, e.DestDevice, e.Bytes)
	case *DataOpEMI:
		if e.Endpoint != Begin {
			t.countMemory(e.Type, e.Source, e.Dest, e.DestDevice, e.Bytes)
		}
		t.launch(e.Endpoint, t.process.dataOperation(e.Type, e.SourceDevice, e.DestDevice, e.Target, e.Op, e.Bytes, e.Code))
	case *Submit:
		t.launch(BeginEnd, kernel(-1, e.Target, e.Op, e.RequestedTeams))
	case *SubmitEMI:
		t.launch(e.Endpoint, kernel(-1, e.Target, e.Op, e.RequestedTeams))
	case *BufferRecord:
		t.record(e)
	}
}

// countMemory follows a device's allocations by their addresses.
func (t *thread) countMemory(typ DataOpType, source, dest Address, device int, bytes uint64) {
	switch space := uint64(t.process.Index); {
	case typ.synchronous() == DataDelete:
		t.h.memory.Free(t.h.now, gpu.Block{Space: space, Address: uint64(source)})
	case typ.synchronous() == DataAlloc && dest != 0 && device >= 0:
		t.h.memory.Allocate(gpu.Allocated(t.deviceTrack(t.process.device(device), cAlloc)), t.h.now, gpu.Block{Space: space, Address: uint64(dest)}, int64(bytes))
	}
}

func kernel(device int, target, id ID, teams int) operation {
	return operation{cKernel, device, target, id, nil, []callstack.Arg{cKernel.arg, number("requested_teams", teams)}}
}

// The ways in which work names its launch.
const (
	byTarget = 1 + iota
	byOperation
	byCount
)

func (t *thread) id(way, number uint64) gpu.ID {
	return gpu.ID{Space: uint64(t.process.Index)<<2 | way, Number: number}
}

// launchID joins a record to its target construct or, outside one, to its callback.
func (t *thread) launchID(target, op ID) gpu.ID {
	if target != 0 {
		return t.id(byTarget, uint64(target))
	}
	return t.id(byOperation, uint64(op))
}

func (t *thread) target(endpoint Endpoint, kind TargetKind, device int, id ID, code *Location) {
	if endpoint != End {
		f := t.enter(kind.construct(), code, number("device", device), number("target_id", id))
		t.h.targets.Set(scoped{t.process.Index, uint64(id)}, target{true, device, f.code})
		if id != 0 {
			t.launchID(id, 0).Launch(t.h.b, t.here())
		}
	}
	if endpoint != Begin {
		t.leave(kind.construct())
	}
}

// place returns an operation's device, and its name after its target construct.
func (t *thread) place(op operation) (*device, string) {
	key := scoped{t.process.Index, uint64(op.target)}
	within := t.h.targets.Get(key)
	switch {
	case op.device < 0 && within.known:
		op.device = within.device
	case op.device >= 0 && !within.known && op.target != 0:
		t.h.targets.Set(key, target{known: true, device: op.device})
	}
	if op.target == 0 {
		within.code = t.locate(op.code)
	}
	return t.process.device(op.device), op.construct.at(within.code)
}

func (t *thread) deviceTrack(d *device, c *construct) *callstack.TrackBuilder {
	name, kind := "Memory", callstack.KindOther
	switch c.category {
	case callstack.Kernel:
		name, kind = "Kernels", callstack.KindQueue
	case callstack.Copy:
		name, kind = "Copies", callstack.KindQueue
	}
	return d.tracks.Get(name, func() *callstack.TrackBuilder { return t.process.NewTrack(t.h.b, kind, d.name, d.name, name) })
}

func (c *construct) isLaunched() bool {
	return c.category == callstack.Kernel || c.category == callstack.Copy
}

// launch handles the host's callback for an operation. Unless the device is
// traced, the host's times are all there is.
func (t *thread) launch(endpoint Endpoint, op operation) {
	if endpoint == End {
		if call := t.process.ops[op.id]; call != nil {
			delete(t.process.ops, op.id)
			call.End(t.h.now)
		}
		return
	}
	d, name := t.place(op)
	if d.traced {
		if op.target == 0 {
			t.launchID(0, op.id).Launch(t.h.b, t.here())
		}
		return
	}
	t.h.launches++
	c := gpu.Call{Name: name, Form: gpu.Unfinished, ID: t.id(byCount, t.h.launches)}
	if c.Start, c.End = t.h.now, t.h.now; op.construct.isLaunched() {
		c.ID.Launch(t.h.b, t.here())
	}
	if t.write(d, op, "host", &c); endpoint == Begin {
		t.process.ops[op.id] = c.Open
	} else {
		c.Open.End(t.h.now)
	}
}

// write completes an operation's call, and writes it.
func (t *thread) write(d *device, op operation, clock string, c *gpu.Call) {
	c.Track, c.Category, c.Args = t.deviceTrack(d, op.construct), op.construct.category, append(op.args, text("clock", clock))
	if !op.construct.isLaunched() {
		c.ID = gpu.ID{}
	}
	if i := slices.IndexFunc(op.args, func(arg callstack.Arg) bool { return arg.Name == "bytes" }); i >= 0 {
		c.Bytes, c.HasBytes = op.args[i].Value.Int64(), true
	}
	t.h.gpu.Write(t.h.b, c)
}

func (t *thread) record(e *BufferRecord) {
	var op operation
	switch e.Type {
	case RecordTarget:
		t.target(e.Endpoint, e.Kind, e.Device, e.Target, e.Code)
		return
	case RecordKernel:
		op = kernel(e.Device, e.Target, e.Op, e.RequestedTeams)
		op.args = append(op.args, number("granted_teams", e.GrantedTeams))
	default:
		op = t.process.dataOperation(e.DataOp, e.SourceDevice, e.DestDevice, e.Target, e.Op, e.Bytes, nil)
		op.device = e.Device
	}
	d, name := t.place(op)
	t.write(d, op, "device", &gpu.Call{Timing: e.Timing, Name: name, Form: gpu.Concurrent, ID: t.launchID(e.Target, e.Op)})
}
