package rocm

import (
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/trace"
)

// role says what a track is for.
type role uint8

const (
	threadTrack role = iota // Process/Thread n
	sampleTrack             // Process/Thread n timer_sampling
	driverTrack             // Process/Driver
	rangeTrack              // Process/Ranges
	memoryTrack             // Process/Memory
	agentTrack              // Process/agent, which has only counters
	queueTrack              // Process/agent/Queue n
	copyTrack               // Process/agent/Copies
	roles
)

// place identifies a track.
type place struct {
	process *Process
	agent   *Agent
	role    role
	id      Optional // of the thread or queue
	sampler *domain
}

func queue(p *Process, agent *Agent, id Optional) place {
	return place{process: p, agent: agent, role: queueTrack, id: id}
}

type process struct {
	gpu.Process
	number uint64 // from 1
}

// tracks makes the tracks of one source as they are needed.
type tracks struct {
	processes recent.Memo[*Process, process]
	names     map[string]int // of processes: how many have each
	// byPlace is divided by role and id, so that events that take turns on a few tracks need no map lookup.
	byPlace [roles][8]recent.Memo[place, callstack.TrackBuilder]
}

// process gives each process a name of its own, even if another has its id.
func (t *tracks) process(b *trace.Builder, key *Process) *process {
	return t.processes.Get(key, func() *process {
		var info callstack.TrackInfo
		if key != nil {
			info.Host, info.Clock = key.Host, key.Clock
		}
		root, _ := b.Root(gpu.Numbered(t.names, strings.TrimSpace("Process "+key.String())))
		path := b.Calls.NewTrack(info, root).Path()
		info.Process = path[0]
		return &process{gpu.Process{Path: path, Info: info}, uint64(len(t.processes.All) + 1)}
	})
}

func (t *tracks) track(b *trace.Builder, at place) *callstack.TrackBuilder {
	return t.byPlace[at.role][at.id.value&7].Get(at, func() *callstack.TrackBuilder { return t.newTrack(b, at) })
}

func (t *tracks) newTrack(b *trace.Builder, at place) *callstack.TrackBuilder {
	p := t.process(b, at.process).Process
	device := gpu.Device{Name: "GPU"} // some that the trace does not name
	if at.agent != nil {
		device = gpu.Device{Name: at.agent.String(), ID: at.agent.ID, IsCPU: at.agent.Type == "CPU"}
		if p.Info.Clock != "" {
			p.Info.Clock += "/" + at.agent.Label
		}
	}
	switch {
	case at.role == threadTrack:
		return p.Track(b, callstack.KindThread, numbered("Thread", at.id))
	case at.role == sampleTrack:
		return p.DerivedTrack(b, numbered("Thread", at.id)+" "+at.sampler.name)
	case at.role <= memoryTrack:
		return p.Track(b, callstack.KindOther, [...]string{driverTrack: "Driver", rangeTrack: "Ranges", memoryTrack: "Memory"}[at.role])
	case at.role == queueTrack:
		return p.DeviceTrack(b, device, callstack.KindQueue, numbered("Queue", at.id))
	case at.role == copyTrack && at.agent == nil:
		return p.Track(b, callstack.KindQueue, "Copies")
	case at.role == copyTrack:
		return p.DeviceTrack(b, device, callstack.KindQueue, "Copies")
	case at.agent == nil:
		return b.Calls.Track(p.Info, p.Path...)
	}
	return p.DeviceTrack(b, device, callstack.KindOther)
}

func numbered(name string, id Optional) string {
	if !id.present {
		return name
	}
	return name + " " + id.String()
}
