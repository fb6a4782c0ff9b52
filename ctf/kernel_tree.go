package ctf

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// This file finds the CPU and the threads that a kernel's event is about, and makes their attributes.

// action returns the action for an event of the kernel's, or nil if it changes no state.
func (k *kernel) action(e *Event) action {
	change := k.change(e.Name, k.arguments(e))
	if change == nil {
		return nil
	}
	perfCPU := e.Payload.probe("perf_cpu")
	return func(b *trace.Builder, e *Event) error {
		if k.b == nil {
			k.begin(b)
		}
		n := e.CPU
		if perfCPU.field != nil {
			n = int(perfCPU.read(e.c))
		}
		if n < 0 {
			b.Diagnostics.Count(unknownThread, "%s: %.80q changes no state, since its CPU is not known", e.Stream.Path, e.Name)
			return nil
		}
		c := k.cpu(n)
		k.now = e.Start
		change(c, e)
		k.settle(c)
		return k.failure
	}
}

// begin chooses where the attributes go: at the top, or under Hosts if the run has other kernels.
func (k *kernel) begin(b *trace.Builder) {
	k.b, k.cpus, k.tasks = b, map[int]*cpu{}, map[[2]int64]*task{}
	taken := func() bool {
		_, found := b.State.Find(append(k.root, "CPUs")...)
		return found
	}
	if !k.alone || taken() {
		k.root = []string{"Hosts", k.host}
	}
	for n := 2; taken(); n++ {
		k.root[1] = fmt.Sprintf("%s (%d)", k.host, n)
	}
	k.add("CPUs")
}

func (k *kernel) add(path ...string) statesystem.Quark {
	return k.b.State.Add(append(k.root, path...)...)
}

func (k *kernel) cpu(n int) *cpu {
	if k.cpus[n] == nil {
		q := k.add("CPUs", strconv.Itoa(n))
		k.cpus[n] = &cpu{number: n, status: q, current: k.b.State.AddUnder(q, "Current_thread"), irqs: map[int64]bool{}, softIRQ: statesystem.None}
	}
	return k.cpus[n]
}

// taskIn returns the thread whose id is in a field, which LTTng and perf name differently.
func (k *kernel) taskIn(c *cpu, e *Event, lttng, perf string) *task {
	return k.task(c, cmp.Or(e.Payload.Get(lttng), e.Payload.Get(perf)).Int())
}

func (k *kernel) task(c *cpu, tid int64) *task {
	key := [2]int64{tid}
	if tid == 0 {
		key[1] = int64(c.number)
	}
	if k.tasks[key] == nil {
		name := strconv.FormatInt(tid, 10)
		if tid == 0 {
			name += "_" + strconv.Itoa(c.number)
		}
		q, under := k.add("Threads", name), k.b.State.AddUnder
		k.tasks[key] = &task{tid: tid, status: q,
			name: under(q, "Exec_name"), prio: under(q, "Prio"), queue: under(q, "Current_cpu_rq"), callName: under(q, "System_call")}
	}
	return k.tasks[key]
}

// caller returns the thread that makes a system call. If that is not known, it counts the event and returns nil.
func (k *kernel) caller(c *cpu, e *Event) *task {
	if tid := cmp.Or(e.Context.Get("tid"), e.Payload.Get("perf_tid")); tid.Kind() != Absent {
		return k.task(c, tid.Int())
	}
	if c.task == nil {
		k.b.Diagnostics.Count(unknownThread, "%s: %.80q makes no call, since no sched_switch has told its thread yet; with LTTng, add the context tid", e.Stream.Path, e.Name)
	}
	return c.task
}

// running returns the id of the thread that runs on a CPU, or 0. k may be nil.
func (k *kernel) running(n int) int64 {
	if k == nil || k.cpus[n] == nil || k.cpus[n].task == nil {
		return 0
	}
	return k.cpus[n].task.tid
}
