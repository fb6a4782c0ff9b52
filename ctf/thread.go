package ctf

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A threadID names a thread, or with a tid of 0 a process. A pid of 0 is unknown.
type threadID struct {
	host     string
	pid, tid int64
}

type thread struct {
	threadID
	*process
	track     *callstack.TrackBuilder
	functions []function     // that are open, outermost first
	open      map[string]int // calls that pairs have begun, by name
}

// A threadFinder finds the process and thread of the events of one class.
type threadFinder struct {
	*handler
	threadID     // as far as the metadata says
	pidAt, tidAt probe
	perStream    bool    // each thread has a stream
	quick        bool    // both ids lie at fixed bytes, so [probe.peek] reads them
	kernel       *kernel // to ask what runs on the event's CPU, if the event does not say
}

func (h *handler) threadFinder(e *Event) *threadFinder {
	m := e.c.file.meta
	f := &threadFinder{handler: h, threadID: threadID{host: m.host()}, perStream: m.env["tracer_name"] == "dpdk"}
	f.pidAt = e.Context.probe("vpid", "pid")
	f.tidAt = e.Context.probe("vtid", "tid", "thread_id", "pthread_id")
	f.pidAt, f.tidAt = cmp.Or(f.pidAt, e.Payload.probe("perf_pid")), cmp.Or(f.tidAt, e.Payload.probe("perf_tid", "lttng_thread_id"))
	if f.pidAt.field == nil {
		f.pid, _ = strconv.ParseInt(m.env["vpid"], 10, 64)
	}
	f.quick = f.tidAt.mask != 0 && (f.pidAt.mask != 0 || f.pidAt.field == nil)
	if h.kernels[m] == nil {
		f.kernel = h.kernelOf[f.host]
	}
	return f
}

// pidOf returns the event's pid or, if its class has none, the metadata's. The other is 0, so | picks it.
func (f *threadFinder) pidOf(e *Event) int64 { return f.pid | f.pidAt.read(e.c) }

func (f *threadFinder) process(e *Event) *process {
	id := threadID{f.host, f.pidOf(e), 0}
	return f.processes.Get(id, func() *process { return &process{shared: id.pid == 0, names: map[uint64]string{}} })
}

// thread returns the thread of an event. If that is not known, it counts the event and returns nil.
func (f *threadFinder) thread(b *trace.Builder, e *Event) *thread {
	// Mostly it is that of the stream's last event.
	if t := f.recent[e.Stream.number]; t != nil && f.quick && t.tid == f.tidAt.peek(e.c) && t.pid == f.pid|f.pidAt.peek(e.c) {
		return t
	}
	return f.find(b, e)
}

func (f *threadFinder) find(b *trace.Builder, e *Event) *thread {
	pid, tid := f.pidOf(e), f.tidAt.read(e.c)
	if f.perStream {
		tid = int64(e.Stream.number)
	} else if f.tidAt.field == nil {
		if tid = f.kernel.running(e.CPU); tid == 0 {
			b.Diagnostics.Count(unknownThread, "%s: %.80q makes no call, since its thread is not known; with LTTng, add the contexts vpid and vtid", e.Stream.Path, e.Name)
			return nil
		}
	}
	id := threadID{f.host, pid, tid}
	f.recent[e.Stream.number] = f.threads.Get(id, func() *thread {
		name := cmp.Or(e.Context.Get("procname").String(), e.Stream.Env["procname"], e.Context.Get("name").String())
		return &thread{threadID: id, process: f.process(e), track: f.newTrack(b, id, name, ""), open: map[string]int{}}
	})
	return f.recent[e.Stream.number]
}

// newTrack makes the track of a thread, under a group or else its process.
func (h *handler) newTrack(b *trace.Builder, id threadID, name, group string) *callstack.TrackBuilder {
	info := callstack.TrackInfo{Kind: callstack.KindThread, Host: id.host, Process: "Process"}
	if id.pid != 0 {
		info.Process = fmt.Sprint("Process ", id.pid)
	}
	shared := h.extended && group == "" // with the extension, whose calls then nest with these
	path := []string{id.host, cmp.Or(group, info.Process), fmt.Sprint("Thread ", id.tid)}
	if name != "" && !shared {
		path[2] += " (" + name + ")"
	}
	if len(h.hosts) == 1 || id.host == "" {
		path = path[1:]
	}
	if shared {
		return b.Calls.Track(info, path...)
	}
	return b.Calls.NewTrack(info, path...)
}
