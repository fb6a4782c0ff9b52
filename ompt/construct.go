package ompt

import (
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
)

// construct is what a call stands for: its args.construct, and the start of its name.
type construct struct {
	name       string
	category   callstack.Category
	arg        callstack.Arg
	index      int
	sharesWork bool // among the threads of a team
}

var (
	cInitialTask        = newConstruct("initial_task", callstack.OpenMP)
	cParallel           = newConstruct("parallel", callstack.OpenMP)
	cTeams              = newConstruct("teams", callstack.OpenMP)
	cImplicitTask       = newConstruct("implicit_task", callstack.OpenMP)
	cTask               = newConstruct("task", callstack.Task)
	cLoop               = newWork("loop")
	cSections           = newWork("sections")
	cSingle             = newWork("single")
	cWorkshare          = newWork("workshare")
	cDistribute         = newWork("distribute")
	cScope              = newWork("scope")
	cSection            = newWork("section")
	cChunk              = newWork("chunk")
	cTaskloop           = newConstruct("taskloop", callstack.OpenMP)
	cMasked             = newConstruct("masked", callstack.OpenMP)
	cTaskgroup          = newConstruct("taskgroup", callstack.OpenMP)
	cReduction          = newConstruct("reduction", callstack.OpenMP)
	cBarrier            = newConstruct("barrier", callstack.Sync)
	cTaskwait           = newConstruct("taskwait", callstack.Sync)
	cTaskgroupWait      = newConstruct("taskgroup_wait", callstack.Sync)
	cLock               = newConstruct("lock", callstack.Sync)
	cCritical           = newConstruct("critical", callstack.Sync)
	cAtomic             = newConstruct("atomic", callstack.Sync)
	cOrdered            = newConstruct("ordered", callstack.Sync)
	cFlush              = newConstruct("flush", callstack.Marker)
	cCancel             = newConstruct("cancel", callstack.Marker)
	cControlTool        = newConstruct("control_tool", callstack.Marker)
	cTarget             = newConstruct("target", callstack.OpenMP)
	cTargetEnterData    = newConstruct("target_enter_data", callstack.OpenMP)
	cTargetExitData     = newConstruct("target_exit_data", callstack.OpenMP)
	cTargetUpdate       = newConstruct("target_update", callstack.OpenMP)
	cKernel             = newConstruct("kernel", callstack.Kernel)
	cCopyToDevice       = newConstruct("copy_to_device", callstack.Copy)
	cCopyFromDevice     = newConstruct("copy_from_device", callstack.Copy)
	cCopyBetweenDevices = newConstruct("copy_between_devices", callstack.Copy)
	cMemset             = newConstruct("memset", callstack.Copy)
	cAlloc              = newConstruct("alloc", callstack.Memory)
	cDelete             = newConstruct("delete", callstack.Memory)
	cDataOp             = newConstruct("data_op", callstack.Other)
)

var constructCount int

func newConstruct(name string, category callstack.Category) *construct {
	constructCount++
	return &construct{name: name, category: category, arg: text("construct", name), index: constructCount - 1}
}

func newWork(name string) *construct {
	c := newConstruct(name, callstack.OpenMP)
	c.sharesWork = true
	return c
}

// callNames are the names of the calls at one location, made once each.
type callNames struct {
	byConstruct []string
	inRuntime   bool
	guessed     *Location // for a region's body that has no function's name
}

func (l *Location) callNames() *callNames {
	if l.names == nil {
		l.names = &callNames{byConstruct: make([]string, constructCount)}
		for _, prefix := range []string{"libomp", "libiomp", "libgomp"} {
			l.names.inRuntime = l.names.inRuntime || strings.HasPrefix(l.Module, prefix)
		}
	}
	return l.names
}

// or returns l, unless it is nil or inside the runtime and so says nothing of the program.
func (l *Location) or(enclosing *Location) *Location {
	if l == nil || l.callNames().inRuntime {
		return enclosing
	}
	return l
}

// at returns the name of a call, such as "barrier solve (cg.c:42)".
func (c *construct) at(l *Location) string {
	if l == nil {
		return c.name
	}
	name := &l.callNames().byConstruct[c.index]
	if *name == "" {
		*name = c.name + " " + l.String()
	}
	return *name
}

// The constructs of each kind that has one of its own.
var (
	workConstructs = []*construct{
		WorkSections: cSections, WorkSingleExecutor: cSingle, WorkSingleOther: cSingle, WorkWorkshare: cWorkshare,
		WorkDistribute: cDistribute, WorkTaskloop: cTaskloop, WorkScope: cScope,
	}
	syncConstructs   = []*construct{SyncTaskwait: cTaskwait, SyncTaskgroup: cTaskgroup, SyncReduction: cReduction}
	mutexConstructs  = []*construct{MutexCritical: cCritical, MutexAtomic: cAtomic, MutexOrdered: cOrdered}
	targetConstructs = []*construct{
		TargetEnterData: cTargetEnterData, TargetExitData: cTargetExitData, TargetUpdate: cTargetUpdate,
		TargetEnterDataNowait: cTargetEnterData, TargetExitDataNowait: cTargetExitData, TargetUpdateNowait: cTargetUpdate,
	}
)

func (k WorkKind) construct() *construct   { return constructOf(int(k), workConstructs, cLoop) }
func (k SyncKind) construct() *construct   { return constructOf(int(k), syncConstructs, cBarrier) }
func (k MutexKind) construct() *construct  { return constructOf(int(k), mutexConstructs, cLock) }
func (k TargetKind) construct() *construct { return constructOf(int(k), targetConstructs, cTarget) }

func constructOf(kind int, table []*construct, otherwise *construct) *construct {
	if kind >= 0 && kind < len(table) && table[kind] != nil {
		return table[kind]
	}
	return otherwise
}

func text(name, value string) callstack.Arg {
	return callstack.Arg{Name: name, Value: statesystem.String(value)}
}

func number[T ~int | ~int64 | ~uint64](name string, value T) callstack.Arg {
	return callstack.Arg{Name: name, Value: statesystem.Int64(int64(value))}
}
