package ctf

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// This file is the classic state provider: it follows the scheduler, system calls
// and interrupts of a Linux kernel, with Trace Compass's attributes.
//
//	CPUs/<n>                  its status
//	    Current_thread        the id of the thread that runs there; 0 is the idle thread
//	    IRQs/<irq>            the handler's name, while it runs
//	    Soft_IRQs/<vector>    raised or running
//	Threads/<tid>             its status; the idle thread of a CPU is 0_<n>
//	    Exec_name, Prio, PID, PPID, Current_cpu_rq, System_call
//
// Each event changes what it tells of, and then settle works out the status of the
// CPU and of its thread. An attribute is null until the trace tells its value.

// The statuses, by the names of Trace Compass's constants.
var (
	null        = statesystem.Null()
	idle        = statesystem.String("IDLE")
	userMode    = statesystem.String("RUN_USERMODE")
	inSyscall   = statesystem.String("RUN_SYSCALL")
	inIRQ       = statesystem.String("IRQ")
	inSoftIRQ   = statesystem.String("SOFTIRQ")
	raised      = statesystem.String("SOFT_IRQ_RAISED")
	interrupted = statesystem.String("INTERRUPTED")
	waitForCPU  = statesystem.String("WAIT_FOR_CPU")
	waitBlocked = statesystem.String("WAIT_BLOCKED")
	waitUnknown = statesystem.String("WAIT_UNKNOWN")
)

type kernel struct {
	host  string
	alone bool // in its run

	*handler
	b       *trace.Builder
	root    []string
	cpus    map[int]*cpu
	tasks   map[[2]int64]*task // by tid and, for an idle thread, CPU
	now     int64
	failure error // the first that set has met
}

type cpu struct {
	number          int
	status, current statesystem.Quark
	task            *task // nil until the first switch
	irqs            map[int64]bool
	softIRQ         statesystem.Quark // that runs, or None
	raisedAgain     bool
}

// A task is a thread, as the kernel sees it.
type task struct {
	tid, pid                            int64
	status, name, prio, queue, callName statesystem.Quark
	comm, call                          string // its name, and that of the system call that it is in
	on                                  *cpu
	track                               *callstack.TrackBuilder
}

// Events have LTTng's names, of any version, or perf's.
var (
	subsystem    = lazy.Regexp(`^(sched:|irq:|syscalls:|raw_syscalls:|compat_)`)
	syscallEntry = lazy.Regexp(`^(syscall_entry_|sys_enter_?|sys_)`)
	syscallExit  = lazy.Regexp(`^(syscall_exit_|exit_syscall$|(raw_)?syscalls:sys_exit|compat_syscall_exit_)`)
	vector       = lazy.Regexp(`^(?:x86_irq_vectors_|irq_vectors:)(\w+)_(entry|exit)$`)
)

// change returns what is done for the events of a name, or nil.
func (k *kernel) change(event string, args arguments) func(*cpu, *Event) {
	name := subsystem().ReplaceAllString(event, "")
	switch strings.Replace(name, "irq_softirq", "softirq", 1) {
	case "sched_switch":
		return k.switchTo
	case "sched_waking", "sched_wakeup", "sched_wakeup_new":
		return k.wake
	case "sched_migrate_task":
		return func(c *cpu, e *Event) { k.set(k.taskIn(c, e, "tid", "pid").queue, number(e.Field("dest_cpu").Int())) }
	case "sched_process_fork":
		return k.fork
	case "sched_process_free":
		return k.free
	case "lttng_statedump_process_state":
		return k.dump
	case "irq_handler_entry":
		return func(c *cpu, e *Event) {
			k.interrupt(c, e.Field("irq").Int(), statesystem.String(e.Field("name").String()))
		}
	case "irq_handler_exit":
		return func(c *cpu, e *Event) { k.interrupt(c, e.Field("irq").Int(), null) }
	case "softirq_raise":
		return k.raise
	case "softirq_entry":
		return k.enterSoftIRQ
	case "softirq_exit":
		return k.exitSoftIRQ
	}
	switch parts := vector().FindStringSubmatch(event); {
	case parts != nil && parts[2] == "entry":
		return func(c *cpu, e *Event) { k.interrupt(c, e.Field("vector").Int(), statesystem.String(parts[1])) }
	case parts != nil:
		return func(c *cpu, e *Event) { k.interrupt(c, e.Field("vector").Int(), null) }
	case syscallExit().MatchString(event):
		return func(c *cpu, e *Event) { k.exitSyscall(k.caller(c, e), args.of(e)) }
	case syscallEntry().MatchString(name):
		call := syscallEntry().ReplaceAllString(name, "")
		return func(c *cpu, e *Event) { k.enterSyscall(k.caller(c, e), call, e, args) }
	}
	return nil
}

func (k *kernel) switchTo(c *cpu, e *Event) {
	prev, next := k.taskIn(c, e, "prev_tid", "prev_pid"), k.taskIn(c, e, "next_tid", "next_pid")
	k.describe(prev, e.Field("prev_comm"), e.Field("prev_prio"))
	k.describe(next, e.Field("next_comm"), e.Field("next_prio"))
	if lost := c.task; lost != nil && lost != prev && lost.on == c { // the switch that took it off is missing
		lost.on = nil
		k.set(lost.status, waitUnknown)
	}
	// The meaning of the higher bits varies with the kernel's version. One of them marks a preemption.
	const asleep, dead = 0x8f, 0x70
	switch state := e.Field("prev_state").Int(); {
	case state&dead != 0:
		k.exitSyscall(prev, nil)
		k.wait(prev, null, null)
	case state&asleep != 0:
		k.wait(prev, waitBlocked, null)
	default:
		k.wait(prev, waitForCPU, number(c.number))
	}
	prev.on, next.on, c.task = nil, c, next
	k.set(next.queue, number(c.number))
	k.set(c.current, number(next.tid))
}

func (k *kernel) wait(t *task, status, queue statesystem.Value) {
	k.set(t.status, status)
	k.set(t.queue, queue)
}

func (k *kernel) wake(c *cpu, e *Event) {
	t := k.taskIn(c, e, "tid", "pid")
	if k.describe(t, e.Field("comm"), e.Field("prio")); t.on == nil {
		k.wait(t, waitForCPU, number(e.Field("target_cpu").Int()))
	}
}

func (k *kernel) fork(c *cpu, e *Event) {
	parent, child := k.taskIn(c, e, "parent_tid", "parent_pid"), k.taskIn(c, e, "child_tid", "child_pid")
	k.describe(child, e.Field("child_comm"), Value{})
	k.set(k.b.State.AddUnder(child.status, "PPID"), number(parent.tid))
	if e.Field("child_tid").Kind() != Absent { // else child_pid is the thread's id
		k.setPID(child, e.Field("child_pid").Int())
	}
	k.set(child.status, waitForCPU)
}

func (k *kernel) free(c *cpu, e *Event) {
	t := k.taskIn(c, e, "tid", "pid")
	k.exitSyscall(t, nil)
	k.failure = cmp.Or(k.failure, k.b.State.Remove(k.now, t.status))
	delete(k.tasks, [2]int64{t.tid})
}

// dump takes from the state dump what no event has told yet.
func (k *kernel) dump(c *cpu, e *Event) {
	t := k.taskIn(c, e, "tid", "pid")
	k.setPID(t, e.Field("pid").Int())
	k.set(k.b.State.AddUnder(t.status, "PPID"), number(e.Field("ppid").Int()))
	if t.comm == "" {
		const waitsForFork, waitsForCPU, waits = 1, 2, 5
		k.describe(t, e.Field("name"), Value{})
		switch e.Field("status").Int() {
		case waitsForFork, waitsForCPU:
			k.set(t.status, waitForCPU)
		case waits:
			k.set(t.status, waitUnknown)
		}
	}
}

func (k *kernel) describe(t *task, comm, prio Value) {
	if string(comm.Bytes()) != t.comm && comm.Kind() == String {
		t.comm = comm.String()
		k.set(t.name, statesystem.String(t.comm))
	}
	if prio.Kind() != Absent {
		k.set(t.prio, number(prio.Int()))
	}
}

// setPID notes a thread's process. As in Trace Compass, a main thread has no PID.
func (k *kernel) setPID(t *task, pid int64) {
	if t.pid = pid; pid != t.tid && pid != 0 {
		k.set(k.b.State.AddUnder(t.status, "PID"), number(pid))
	}
}

// enterSyscall also begins a call, so that system calls show in profiles.
func (k *kernel) enterSyscall(t *task, name string, e *Event, args arguments) {
	if t == nil {
		return
	}
	if name == "" || name == "unknown" {
		name = fmt.Sprint("syscall ", e.Field("id").Int())
	}
	if t.call != "" {
		k.b.Diagnostics.Count(missingEnd, "%s: at %d: the system call %.80q has no exit, and ends at the next", e.Stream.Path, e.Start, t.call)
		k.exitSyscall(t, nil)
	}
	if t.track == nil {
		t.track = k.newTrack(k.b, threadID{k.host, t.pid, t.tid}, t.comm, "System calls")
	}
	t.call = name
	t.track.Enter(k.now, name, callstack.Other, args.of(e)...)
	k.set(t.callName, statesystem.String(name))
}

// exitSyscall does nothing for a call that began before the trace, or in the thread's parent.
func (k *kernel) exitSyscall(t *task, results []callstack.Arg) {
	if t != nil && t.call != "" {
		t.track.Leave(k.now, t.call, results...)
		t.call = ""
		k.set(t.callName, null)
	}
}

// interrupt begins an interrupt or, if handler is null, ends it.
func (k *kernel) interrupt(c *cpu, irq int64, handler statesystem.Value) {
	k.set(k.b.State.AddUnder(c.status, "IRQs", strconv.FormatInt(irq, 10)), handler)
	if c.irqs[irq] = true; handler.IsNull() {
		delete(c.irqs, irq)
	}
}

func (k *kernel) softIRQ(c *cpu, e *Event) statesystem.Quark {
	return k.b.State.AddUnder(c.status, "Soft_IRQs", strconv.FormatInt(e.Field("vec").Int(), 10))
}

func (k *kernel) raise(c *cpu, e *Event) {
	if q := k.softIRQ(c, e); q == c.softIRQ {
		c.raisedAgain = true
	} else {
		k.set(q, raised)
	}
}

func (k *kernel) enterSoftIRQ(c *cpu, e *Event) {
	c.softIRQ, c.raisedAgain = k.softIRQ(c, e), false
	k.set(c.softIRQ, inSoftIRQ)
}

func (k *kernel) exitSoftIRQ(c *cpu, e *Event) {
	status := null
	if c.raisedAgain {
		status = raised
	}
	c.softIRQ, c.raisedAgain = statesystem.None, false
	k.set(k.softIRQ(c, e), status)
}

// settle gives a CPU and its thread the status that follows from what runs there.
func (k *kernel) settle(c *cpu) {
	ofCPU, ofTask := userMode, userMode
	switch {
	case len(c.irqs) > 0:
		ofCPU, ofTask = inIRQ, interrupted
	case c.softIRQ != statesystem.None:
		ofCPU, ofTask = inSoftIRQ, interrupted
	case c.task == nil:
		ofCPU = null
	case c.task.tid == 0:
		ofCPU = idle
	case c.task.call != "":
		ofCPU, ofTask = inSyscall, inSyscall
	}
	if k.set(c.status, ofCPU); c.task != nil && c.task.on == c {
		k.set(c.task.status, ofTask)
	}
}

// set changes an attribute at the time of the current event.
func (k *kernel) set(q statesystem.Quark, v statesystem.Value) {
	k.failure = cmp.Or(k.failure, k.b.State.Modify(k.now, q, v))
}

func number[T int | int64](n T) statesystem.Value { return statesystem.Int64(int64(n)) }
