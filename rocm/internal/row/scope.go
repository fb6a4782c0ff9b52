package row

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/trace"
)

// Agent keys below these are rocprofv3's node numbers. GPU(n) and CPU(n) count
// the agents of one type.
const (
	gpuKeys = 1 << 60
	cpuKeys = 2 << 60
)

// GPU returns the key of the agent that a file calls "GPU n".
func GPU(n int64) int64 { return gpuKeys | n&(gpuKeys-1) }

// CPU returns the key of the agent that a file calls "CPU n".
func CPU(n int64) int64 { return cpuKeys | n&(gpuKeys-1) }

// Scope is a part of the input within which ids have one meaning: the files
// with one prefix, or one recording in a merged database.
type Scope struct {
	// Prefix and Host describe the scope's processes.
	Prefix, Host string
	// PID is the process of rows that give no other clue.
	PID rocm.Optional
	// Life is when the process began and ended, if the input says.
	Life trace.Timing
	// Agents holds the agents that the input describes. Others are named by key.
	Agents map[int64]*rocm.Agent

	w         *Writer
	index     int
	clock     string                                   // how the names of its clocks begin
	processes recent.Memo[rocm.Optional, rocm.Process] // by pid
	owners    map[int64]int64                          // the process of each thread
	pids      map[int64]bool                           // of the rows that are calls
	counted   map[int64]bool                           // and of those that are counters

	// Neighbouring rows mostly agree, which saves the map lookups.
	lastNoted origin
	byOrigin  recent.Memo[origin, rocm.Process]
	byKey     recent.Memo[int64, rocm.Agent]
}

type origin struct{ pid, thread rocm.Optional }

// NewAgent describes one of rocprofv3's agents, which it numbers by logical node.
func NewAgent(node int64, kind, architecture, product string) *rocm.Agent {
	if kind == "CPU" {
		architecture = "" // the profiler repeats the product there
	}
	return &rocm.Agent{
		Label: "Agent " + strconv.FormatInt(node, 10), Index: int(node),
		Type: kind, Architecture: validText(architecture), Product: validText(product),
	}
}

// NodeID returns the [rocm.Agent.ID] of the agent with an absolute node.
func NodeID(node int64) string { return "node " + strconv.FormatInt(node, 10) }

func (r *Row) origin() origin { return origin{r.optional(PID), r.optional(Thread)} }

func (r *Row) optional(f Field) rocm.Optional {
	if r.present&(1<<f) == 0 {
		return rocm.Optional{}
	}
	return rocm.Some(r.values[f])
}

// note learns which process a row's thread belongs to.
func (s *Scope) note(r *Row) {
	pid, ok := r.Get(PID)
	if !ok || r.origin() == s.lastNoted {
		return
	}
	if r.Kind != Counter { // which may come from another pass
		s.lastNoted, s.pids[pid] = r.origin(), true
	} else {
		s.counted[pid] = true
	}
	if thread, ok := r.Get(Thread); ok {
		s.owners[thread] = pid
	}
}

// process returns the process of a row. GPU work often names none: it then
// belongs to the process that has its thread, or to the only one there is.
func (s *Scope) process(r *Row) *rocm.Process {
	return s.byOrigin.Get(r.origin(), func() *rocm.Process {
		pid := s.pidOf(r.origin())
		return s.processes.Get(pid, func() *rocm.Process {
			return &rocm.Process{PID: pid, Host: validText(s.Host), Prefix: validText(s.Prefix), Clock: s.clock + "pid " + pid.String(), NoLaunches: !s.w.launches}
		})
	})
}

// allPIDs returns all that pidOf can.
func (s *Scope) allPIDs() (all []rocm.Optional) {
	pids := maps.Clone(s.pids)
	maps.Copy(pids, s.counted)
	for _, pid := range slices.Sorted(maps.Keys(pids)) {
		all = append(all, rocm.Some(pid))
	}
	if len(s.pids) != 1 && !slices.Contains(all, s.PID) {
		all = append(all, s.PID)
	}
	return all
}

func (s *Scope) pidOf(o origin) rocm.Optional {
	if _, ok := o.pid.Get(); ok {
		return o.pid
	}
	if thread, ok := o.thread.Get(); ok {
		if pid, ok := s.owners[thread]; ok {
			return rocm.Some(pid)
		}
	}
	if len(s.pids) == 1 {
		for pid := range s.pids {
			return rocm.Some(pid)
		}
	}
	return s.PID
}

// agent returns the agent in a row's field, or nil.
func (r *Row) agent(f Field) *rocm.Agent {
	key, ok := r.Get(f)
	if !ok {
		return nil
	}
	return r.Scope.byKey.Get(key, func() *rocm.Agent { return cmp.Or(r.Scope.Agents[key], undescribedAgent(key)) })
}

func undescribedAgent(key int64) *rocm.Agent {
	n := key & (gpuKeys - 1)
	agent := NewAgent(n, "", "", "")
	switch key - n {
	case gpuKeys:
		agent.Type, agent.Label = "GPU", "GPU "+strconv.FormatInt(n, 10)
	case cpuKeys:
		agent.Type, agent.Label = "CPU", "CPU "+strconv.FormatInt(n, 10)
	}
	return agent
}
