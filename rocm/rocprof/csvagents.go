package rocprof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
)

// An agentList is a process's agent_info file, and the numbers by which its other files name agents.
type agentList struct {
	listed []listedAgent
	used   map[int64]bool
	last   int64 // the latest of those
}

type listedAgent struct {
	*rocm.Agent
	node int64
}

func (l *agentList) use(key int64) {
	if len(l.used) == 0 || key != l.last {
		l.used[key], l.last = true, key
	}
}

// agent reads a row of agent_info.
func (r *csvReader) agent(scope *csvScope) {
	text := func(name string) string { return strings.TrimSpace(string(r.field(r.column(name)))) }
	node, err := integer(r.field(r.column("nodeid")))
	if err != nil {
		if !r.blank() {
			r.w.Count(row.MalformedRow, "skipped an agent without a number")
		}
		return
	}
	logical, err := integer(r.field(r.column("logicalnodeid")))
	if err != nil {
		logical = node
	}
	agent := row.NewAgent(logical, strings.ToUpper(text("agenttype")), text("name"), text("productname"))
	agent.ID = row.NodeID(node)
	// The files name no machine, but GPUs that are linked to each other are on one.
	if hive, err := integer(r.field(r.column("hiveid"))); err == nil && hive != 0 {
		agent.ID += fmt.Sprintf(" of hive %x", uint64(hive))
	}
	scope.agents.listed = append(scope.agents.listed, listedAgent{agent, node})
}

// register enters the agents under the numbers that the files use. Those are logical nodes,
// unless one of them is only an absolute node, as after --agent-index absolute and in ROCm 6.2.
func (l *agentList) register(into map[int64]*rocm.Agent) {
	slices.SortStableFunc(l.listed, func(a, b listedAgent) int { return a.Index - b.Index })
	var gpus, cpus int64
	for _, a := range l.listed {
		switch into[int64(a.Index)] = a.Agent; a.Type {
		case "GPU":
			into[row.GPU(gpus)] = a.Agent
			gpus++
		case "CPU":
			into[row.CPU(cpus)] = a.Agent
			cpus++
		}
	}
	if slices.ContainsFunc(l.listed, func(a listedAgent) bool { return l.used[a.node] && into[a.node] == nil }) {
		for _, a := range l.listed {
			into[a.node] = a.Agent
		}
	}
}
