package query

import (
	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
)

type step = analysis.Step

var stepMarker = Regexp("marker", "steps are the calls whose name has a match of `REGEXP`")

var _ = declare(Question{
	Name:  "steps",
	Short: "Divide each step of each rank into compute, communication and idle",
	Long: `List the steps of each process, with the GPU work that was launched in them, on
any thread. Steps are ProfilerStep#n, or else the outermost marker that repeats
when numbers are ignored, or else graph launches.

DURATION is the host's. A GPU runs behind that, and COMPUTE, COMM (exposed
communication), COPY and IDLE add up to what the step takes there.`,
	Example: "  stateline steps traces/\n  stateline steps profile/ --marker '^decode'",
	Params:  Window(stepMarker, communication, Limit(40)),
	Table: TableOf(table.Fields[step]{
		table.Col("name", "STEP", table.Name|table.Last, func(s *step) string { return s.Name }),
		rankOf("rank", "", func(s *step) *callstack.Track { return s.Track }),
		table.Col("process", "PROCESS", table.Path, func(s *step) string { return s.Process }),
		table.Col("start_ns", "START", table.Time|table.Spare, func(s *step) int64 { return s.Start }),
		table.Col("end_ns", "", table.Time, func(s *step) int64 { return s.End }),
		table.Col("", "DURATION", table.Duration, func(s *step) int64 { return s.Duration() }),
		table.Col("operations", "OPS", table.Count|table.Spare, func(s *step) int64 { return s.Operations }),
		table.Col("device_ns", "", table.Duration, func(s *step) int64 { return s.DeviceTime }),
		table.Col("compute_ns", "COMPUTE", table.Duration, func(s *step) int64 { return s.Compute }),
		table.Col("communication_ns", "COMM", table.Duration, func(s *step) int64 { return s.Communication }),
		table.Col("copy_ns", "COPY", table.Duration, func(s *step) int64 { return s.Copy }),
		table.Col("idle_ns", "IDLE", table.Duration, func(s *step) int64 { return s.Idle }),
		table.Col("call", "", table.ID, func(s *step) callstack.CallID { return s.ID }),
	}, analysed(analysis.Steps, asTheyAre)),
})

type operator = analysis.Operator

var operatorColumns = table.Fields[operator]{
	table.Col("name", "NAME", table.Name, func(p *operator) string { return p.Name }),
	table.Col("calls", "CALLS", table.Count, func(p *operator) int64 { return p.Calls }),
	table.Col("operations", "OPS", table.Count, func(p *operator) int64 { return p.Operations }),
	table.Col("device_ns", "DEVICE", table.Duration, func(p *operator) int64 { return p.DeviceTime }),
}

var _ = declare(Question{
	Name:  "operators",
	Short: "Rank operators by the GPU time that they launch",
	Long: `Give each kernel and copy to the innermost operator around its launch, or else
to the innermost marker. With --shapes, calls with other inputs are rows of
their own, and matrix products get their FLOP/s, by 2MNK.`,
	Example: "  stateline operators rank0.pt.trace.json.gz --shapes",
	Params:  Window(Switch("shapes", "tell calls apart by the shapes of their inputs"), ranking),
	Table: If("shapes", TableOf(append(operatorColumns.Pick("name calls operations device_ns"),
		table.Col("shapes", "SHAPES", table.Name|table.Last|table.OrNull, func(p *operator) string { return p.Shapes }),
		table.Col("flops_per_second", "", table.Number|table.OrNull, (*operator).FlopRate),
		table.Col("", "TFLOP/S", table.Number|table.OrNull, func(p *operator) float64 { return p.FlopRate() / 1e12 }),
	), findOperators), TableOf(operatorColumns, findOperators)),
})

func findOperators(r *Request, out *Rows[operator]) error {
	return out.All(analysis.Operators(r.Ctx, r.Run, r.Options, Get[bool](r, "shapes")))
}

type peak = analysis.Peak

var _ = declare(Question{
	Name:  "memory",
	Short: "Show the peak of each GPU's memory, and the call stack then",
	Long: `Show the most memory that each GPU and process had in use, and where the host
was at that moment.`,
	Example: "  stateline memory rank0.pt.trace.json.gz",
	Params:  Window(),
	Table: TableOf(table.Fields[peak]{
		shortTrack("track", "OF", table.Path, func(p *peak) *callstack.Track { return p.Counter.Track }),
		table.Col("counter", "COUNTER", table.Word, func(p *peak) string { return p.Counter.Path[len(p.Counter.Path)-1] }),
		table.Col("peak_bytes", "PEAK", table.Bytes, func(p *peak) int64 { return p.Bytes }),
		table.Col("time_ns", "AT", table.Time, func(p *peak) int64 { return p.Time }),
		table.Col("thread", "", table.Path, func(p *peak) *callstack.Track { return p.Thread }),
		table.Col("path", "CALL STACK", table.Path, func(p *peak) []string { return p.Path }),
	}, analysed(analysis.MemoryPeaks, asTheyAre)),
})
