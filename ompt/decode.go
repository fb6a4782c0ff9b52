package ompt

import (
	"encoding/binary"

	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/trace"
)

// The kinds of record that other files look for.
const (
	kindTarget        = 8
	kindMutexAcquired = 27
	kindTargetEMI     = 33
	kindSubmitEMI     = 35
)

// decoder makes events of records. It reuses those of the kinds that come often.
type decoder struct {
	locations [256]recent.Memo[codeKey, Location] // by the lowest byte of the address

	parallelBegin  ParallelBegin
	parallelEnd    ParallelEnd
	taskCreate     TaskCreate
	taskSchedule   TaskSchedule
	implicitTask   ImplicitTask
	syncRegionWait SyncRegionWait
	mutexReleased  MutexReleased
	dependences    Dependences
	taskDependence TaskDependence
	work           Work
	masked         Masked
	syncRegion     SyncRegion
	mutexAcquire   MutexAcquire
	mutexAcquired  MutexAcquired
	nestLock       NestLock
	flush          Flush
	reduction      Reduction
	dispatch       Dispatch
}

type codeKey struct {
	process *recording.Process
	address uint64
}

func newDecoder() func(*recording.Record) trace.Event { return new(decoder).decode }

func (d *decoder) code(r *recording.Record) *Location {
	return d.at(codeKey{r.Thread.Process, r.Fields[0]})
}

func (d *decoder) at(key codeKey) *Location {
	if key.address == 0 {
		return nil
	}
	return d.locations[uint8(key.address)].Get(key, func() *Location {
		s := key.process.Symbol(key.address)
		return &Location{Address(key.address), s.Function, s.File, s.Line, s.Module, Address(s.Offset), nil}
	})
}

func (h *Header) set(r *recording.Record) {
	h.Start, h.End, h.PID, h.TID, h.thread = r.Start, r.End, r.Thread.Process.PID, r.Thread.TID, r.Thread
}

// decode knows the kinds by their numbers, which docs/recording-format.md lists with their fields.
// It sets those one by one: a composite literal would be built aside and
// copied, which takes several times as long.
func (d *decoder) decode(r *recording.Record) trace.Event {
	switch f := &r.Fields; r.Kind {
	case 3:
		e := &d.parallelBegin
		e.set(r)
		e.Parallel, e.Task, e.Requested, e.Flags, e.Code = ID(f[1]), ID(f[2]), int(f[3]), ParallelFlags(f[4]), d.code(r)
		e.Body = d.at(codeKey{r.Thread.Process, r.Body})
		return e
	case 4:
		e := &d.parallelEnd
		e.set(r)
		e.Parallel, e.Task, e.Flags, e.Code = ID(f[1]), ID(f[2]), ParallelFlags(f[3]), d.code(r)
		return e
	case 5:
		e := &d.taskCreate
		e.set(r)
		e.Task, e.Parent, e.Flags, e.HasDependences, e.Code = ID(f[1]), ID(f[2]), TaskFlags(f[3]), f[4] != 0, d.code(r)
		return e
	case 6:
		e := &d.taskSchedule
		e.set(r)
		e.Prior, e.Status, e.Next = ID(f[1]), TaskStatus(f[2]), ID(f[3])
		return e
	case 7:
		e := &d.implicitTask
		e.set(r)
		e.Endpoint, e.Parallel, e.Task, e.TeamSize, e.Index, e.Flags = Endpoint(f[1]), ID(f[2]), ID(f[3]), int(f[4]), int(f[5]), TaskFlags(f[6])
		return e
	case 16:
		e := &d.syncRegionWait
		e.set(r)
		e.Endpoint, e.Kind, e.Parallel, e.Task, e.Code = Endpoint(f[1]), SyncKind(f[4]), ID(f[2]), ID(f[3]), d.code(r)
		return e
	case 17:
		e := &d.mutexReleased
		e.set(r)
		e.Kind, e.Lock, e.Code = MutexKind(f[2]), Address(f[1]), d.code(r)
		return e
	case 18:
		e := &d.dependences
		e.set(r)
		e.Task, e.List = ID(f[1]), appendDependences(e.List[:0], r.Text)
		return e
	case 19:
		e := &d.taskDependence
		e.set(r)
		e.Source, e.Sink = ID(f[1]), ID(f[2])
		return e
	case 20:
		e := &d.work
		e.set(r)
		e.Endpoint, e.Kind, e.Parallel, e.Task, e.Count, e.Code = Endpoint(f[1]), WorkKind(f[4]), ID(f[2]), ID(f[3]), f[5], d.code(r)
		return e
	case 21:
		e := &d.masked
		e.set(r)
		e.Endpoint, e.Parallel, e.Task, e.Code = Endpoint(f[1]), ID(f[2]), ID(f[3]), d.code(r)
		return e
	case 23:
		e := &d.syncRegion
		e.set(r)
		e.Endpoint, e.Kind, e.Parallel, e.Task, e.Code = Endpoint(f[1]), SyncKind(f[4]), ID(f[2]), ID(f[3]), d.code(r)
		return e
	case 26:
		e := &d.mutexAcquire
		e.set(r)
		e.Kind, e.Lock, e.Hint, e.Impl, e.Code = MutexKind(f[2]), Address(f[1]), uint32(f[3]), uint32(f[4]), d.code(r)
		return e
	case 27:
		e := &d.mutexAcquired
		e.set(r)
		e.Kind, e.Lock, e.Code = MutexKind(f[2]), Address(f[1]), d.code(r)
		return e
	case 28:
		e := &d.nestLock
		e.set(r)
		e.Endpoint, e.Lock, e.Code = Endpoint(f[2]), Address(f[1]), d.code(r)
		return e
	case 29:
		e := &d.flush
		e.set(r)
		e.Code = d.code(r)
		return e
	case 31:
		e := &d.reduction
		e.set(r)
		e.Endpoint, e.Kind, e.Parallel, e.Task, e.Code = Endpoint(f[1]), SyncKind(f[4]), ID(f[2]), ID(f[3]), d.code(r)
		return e
	case 32:
		e := &d.dispatch
		e.set(r)
		e.Kind, e.Parallel, e.Task, e.First, e.Iterations, e.Code = DispatchKind(f[3]), ID(f[1]), ID(f[2]), f[4], f[5], d.code(r)
		return e
	}
	return d.decodeRare(r)
}

func (d *decoder) decodeRare(r *recording.Record) trace.Event {
	var h Header
	h.set(r)
	switch f := &r.Fields; r.Kind {
	case 1:
		return &ThreadBegin{h, ThreadType(f[1])}
	case 2:
		return &ThreadEnd{h}
	case 8:
		return &Target{h, Endpoint(f[1]), TargetKind(f[3]), int(f[4]), ID(f[2]), ID(f[5]), d.code(r)}
	case 9:
		return &DataOp{h, DataOpType(f[3]), ID(f[1]), ID(f[2]),
			Address(f[4]), int(f[5]), Address(f[6]), int(f[7]), f[8], d.code(r)}
	case 10:
		return &Submit{h, ID(f[1]), ID(f[2]), int(f[3])}
	case 11:
		return &ControlTool{h, f[1], f[2], d.code(r)}
	case 12:
		return &DeviceInitialize{h, int(f[1]), string(r.Text), f[2] != 0}
	case 13:
		return &DeviceFinalize{h, int(f[1])}
	case 14:
		return &DeviceLoad{h, int(f[1]), ID(f[2]), string(r.Text), int64(f[3]), f[4], Address(f[5]), Address(f[6])}
	case 15:
		return &DeviceUnload{h, int(f[1]), ID(f[2])}
	case 24:
		return &LockInit{h, MutexKind(f[2]), Address(f[1]), uint32(f[3]), uint32(f[4]), d.code(r)}
	case 25:
		return &LockDestroy{h, MutexKind(f[2]), Address(f[1]), d.code(r)}
	case 30:
		return &Cancel{h, ID(f[1]), CancelFlags(f[2]), d.code(r)}
	case 33:
		return &TargetEMI{h, Endpoint(f[1]), TargetKind(f[3]), int(f[4]), ID(f[2]), ID(f[5]), ID(f[6]), d.code(r)}
	case 34:
		return &DataOpEMI{h, Endpoint(f[9]), DataOpType(f[3]), ID(f[1]), ID(f[2]),
			Address(f[4]), int(f[5]), Address(f[6]), int(f[7]), f[8], ID(f[10]), d.code(r)}
	case 35:
		return &SubmitEMI{h, Endpoint(f[4]), ID(f[1]), ID(f[2]), int(f[3])}
	case 56:
		return &BufferRequest{h, int(f[1]), Address(f[2]), f[3]}
	case 57:
		return &BufferComplete{h, int(f[1]), Address(f[2]), f[3], f[4] != 0}
	case 58:
		return &BufferDeallocation{h, int(f[1]), Address(f[2])}
	case 59:
		return &BufferRecord{Header: h, Type: RecordDataOp, Device: int(f[3]), Target: ID(f[4]), Op: ID(f[5]), DataOp: DataOpType(f[6]),
			Source: Address(f[7]), SourceDevice: int(f[8]), Dest: Address(f[9]), DestDevice: int(f[10]), Bytes: f[11]}
	case 60:
		return &BufferRecord{Header: h, Type: RecordKernel, Device: int(f[3]), Target: ID(f[4]), Op: ID(f[5]),
			RequestedTeams: int(f[6]), GrantedTeams: int(f[7])}
	}
	return nil
}

func appendDependences(list []Dependence, text []byte) []Dependence {
	for ; len(text) >= 9; text = text[9:] {
		list = append(list, Dependence{Address(binary.LittleEndian.Uint64(text)), DependenceType(text[8])})
	}
	return list
}
