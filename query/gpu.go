package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

type breakdown = analysis.Breakdown

var _ = declare(Question{
	Name:  "gpu",
	Short: "Divide device time into compute, communication, copy and idle",
	Long: `Divide each device's time, from its first kernel or copy to its last, into
compute, exposed communication, exposed copy and idle. The four add up exactly.

'stateline idle' says why it was idle, 'stateline launches' which host calls
gave it its work, and 'stateline copies' how fast it copied.`,
	Example: "  stateline gpu profile/ --from +2s --to +3s",
	Params:  Window(communication),
	Table: TableOf(table.Fields[breakdown]{
		table.Col("device", "", table.Name, func(b *breakdown) string { return b.Device.Name }),
		table.Col("span_ns", "", table.Duration, (*breakdown).Length),
		table.Col("compute_ns", "", table.Duration, func(b *breakdown) int64 { return b.Compute }),
		table.Col("communication_ns", "", table.Duration, func(b *breakdown) int64 { return b.Communication }),
		table.Col("copy_ns", "", table.Duration, func(b *breakdown) int64 { return b.Copy }),
		table.Col("idle_ns", "", table.Duration, func(b *breakdown) int64 { return b.Idle }),
		table.Col("hidden_communication_ns", "", table.Duration, func(b *breakdown) int64 { return b.HiddenCommunication }),
		table.Col("hidden_copy_ns", "", table.Duration, func(b *breakdown) int64 { return b.HiddenCopy }),
		table.Col("start_ns", "", table.Time, func(b *breakdown) int64 { return b.Span.Start }),
		table.Col("end_ns", "", table.Time, func(b *breakdown) int64 { return b.Span.End }),
		table.Col("kernels", "", table.Count, func(b *breakdown) int64 { return b.Kernels }),
		table.Col("copies", "", table.Count, func(b *breakdown) int64 { return b.Copies }),
	}, analysed(analysis.GPU, func(r *Request, out *Rows[breakdown], all []breakdown) error {
		for _, b := range all {
			showBreakdown(r, out, &b)
			out.Add(b)
		}
		return nil
	})),
})

// showBreakdown gives people a row for each part of a device's time.
func showBreakdown(r *Request, out *Rows[breakdown], b *breakdown) {
	type part struct {
		name         string
		time, hidden int64
	}
	parts, copies := []part{{"compute", b.Compute, 0}}, "no copy calls"
	if b.Communication+b.HiddenCommunication > 0 {
		parts = append(parts, part{"exposed communication", b.Communication, b.HiddenCommunication})
	}
	if b.Copies > 0 {
		parts, copies = append(parts, part{"exposed copy", b.Copy, b.HiddenCopy}), strings.Replace(output.Counted(b.Copies, "copy"), "ys", "ies", 1)
	}
	out.Section("%s: %s and %s in %s, from %s", b.Device.Name, output.Counted(b.Kernels, "kernel"), copies, r.FormatDuration(b.Length()), r.FormatTime(b.Span.Start))
	Show(r, append(table.Fields[part]{
		table.Col("", "STATE", table.Word, func(p *part) string { return p.name }),
		table.Col("", "TIME", table.Duration, func(p *part) int64 { return p.time }),
		table.Col("", "HIDDEN BY COMPUTE", table.Duration|table.OrNull|table.Last, func(p *part) int64 { return p.hidden }),
	}, shareBar("", "SHARE", func(p *part) float64 { return share(p.time, b.Length()) })...), append(parts, part{"idle", b.Idle, 0}))
}

var _ = declare(Question{
	Name:  "idle",
	Short: "Say what the host was doing while a device was idle",
	Long: `Charge the gaps between each device's kernels and copies to their causes:

  host      the next operation was not launched yet; with its thread's stack
  launch    it had been launched during the gap, and was on its way
  queued    it had been launched before the gap, and did not start
  unlinked  its launch is unknown; with the stack of the process's first thread`,
	Example: "  stateline idle profile/\n  stateline idle profile/ --gaps",
	Params:  Window(Switch("gaps", "list the longest gaps, up to 100 a device, each with its largest cause"), ranking),
	Table: If("gaps", TableOf(gapColumns, analysed(analysis.Idle, addIdle)), TableOf(slices.Concat(gapColumns.Pick("device"), table.Fields[gap]{
		table.Col("idle_ns", "IDLE", table.Duration, func(g *gap) int64 { return g.Cause.Time }),
		table.Col("", "SHARE", table.Percent, func(g *gap) float64 { return share(g.Cause.Time, g.of.Time) }),
	}, gapColumns.Pick("cause track path")), analysed(analysis.Idle, addIdle))),
})

// A gap is one of a device's gaps, or only one of the causes of all of them.
type gap struct {
	analysis.Gap
	of *analysis.IdleReport
}

var gapColumns = table.Fields[gap]{
	table.Col("device", "", table.Name, func(g *gap) string { return g.of.Device.Name }),
	table.Col("start_ns", "START", table.Time, func(g *gap) int64 { return g.Start }),
	table.Col("end_ns", "", table.Time, func(g *gap) int64 { return g.End }),
	table.Col("idle_ns", "IDLE", table.Duration, (*gap).Length),
	table.Col("next_call", "", table.ID, func(g *gap) callstack.CallID { return g.Next }),
	table.Col("cause_ns", "OF IT", table.Duration, func(g *gap) int64 { return g.Cause.Time }),
	table.Col("cause", "CAUSE", table.Word, func(g *gap) string { return string(g.Cause.Kind) }),
	shortTrack("track", "THREAD", table.Path|table.Spare, func(g *gap) *callstack.Track { return g.Cause.Track }),
	table.Col("path", "HOST CALL STACK", table.Path, func(g *gap) []string { return g.Cause.Path }).
		If(func(g *gap) bool { return g.Cause.Track != nil }).
		Shown(func(g *gap) string { return cmp.Or(strings.Join(g.Cause.Path, " > "), "(not in any call)") }),
}

func addIdle(r *Request, out *Rows[gap], reports []analysis.IdleReport) error {
	for _, report := range reports {
		if report.Gaps == 0 {
			out.Section("%s: never idle between its first operation and its last", report.Device.Name)
			continue
		}
		out.Section("%s: idle for %s in %s", report.Device.Name, r.FormatDuration(report.Time), output.Counted(report.Gaps, "gap"))
		if Get[bool](r, "gaps") {
			for _, g := range report.Longest {
				out.Add(gap{g, &report})
			}
			continue
		}
		for _, cause := range report.Causes {
			out.Add(gap{analysis.Gap{Cause: cause}, &report})
		}
	}
	if slices.ContainsFunc(reports, func(r analysis.IdleReport) bool { return r.Gaps > 0 && r.Causes[0].Kind == analysis.IdleUnlinked }) {
		r.Note("The trace does not say what launched this work: %s.", remedy.Launches.For(r.Run))
	}
	return nil
}

var _ = declare(Question{
	Name:  "launches",
	Short: "Show launch delay and queue depth, or GPU time by what launched it",
	Long: `Show how well the host kept each device supplied.

DELAY is the mean time from the return of a launch call to the start of its
kernel or copy. LATENCY leaves out the time behind earlier work on the same
queue. EARLY operations began before the call returned, and count in neither.
DEPTH is how many were launched and had not begun, averaged over time.

With --paths or --markers, sum up the devices' time under the host calls that
launched it.`,
	Example: "  stateline launches profile/\n  stateline launches profile/ --markers --depth 2",
	Params: Window(
		Switch("paths", "sum up device time by launching call path").Not("markers"),
		Switch("markers", "the same, keeping only the markers in each path"),
		Number("depth", "print only the first `N` levels of paths", 0, math.MaxInt32),
		minShare("0.5%")),
	Check: func(r *Request) error {
		if !r.Given("paths") && !r.Given("markers") && (r.Given("depth") || r.Given("min")) {
			return Usagef("--depth and --min need --paths or --markers")
		}
		return nil
	},
	Table: If("paths", launchTree(0), If("markers", launchTree(callstack.Marker), TableOf(launchColumns, analysed(analysis.Launches, asTheyAre)))),
})

func launchTree(only callstack.Category) Table {
	return treeTable("device", false, func(ctx context.Context, run *trace.Run, o analysis.Options) ([]analysis.Tree, error) {
		return analysis.LaunchTree(ctx, run, o, only)
	})
}

type supply = analysis.LaunchReport

func delayed(s *supply) bool { return s.Delay.Count > 0 }

var launchColumns = table.Fields[supply]{
	table.Col("device", "DEVICE", table.Name, func(s *supply) string { return s.Device.Name }),
	table.Col("operations", "OPERATIONS", table.Count, func(s *supply) int64 { return s.Operations }),
	table.Col("linked", "LINKED", table.Count, func(s *supply) int64 { return s.Linked }),
	table.Col("early", "EARLY", table.Count, func(s *supply) int64 { return s.Early }),
	table.Col("short_kernels", "<10 µs", table.Count|table.Spare, func(s *supply) int64 { return s.Short }),
	table.Col("mean_delay_ns", "DELAY", table.Duration, func(s *supply) int64 { return s.Delay.Mean() }).If(delayed),
	table.Col("max_delay_ns", "MAX", table.Duration|table.Spare, func(s *supply) int64 { return s.Delay.Max }).If(delayed),
	table.Col("mean_latency_ns", "LATENCY", table.Duration, func(s *supply) int64 { return s.Latency.Mean() }).If(delayed),
	table.Col("max_latency_ns", "MAX", table.Duration|table.Spare, func(s *supply) int64 { return s.Latency.Max }).If(delayed),
	table.Col("mean_depth", "DEPTH", table.Number, func(s *supply) float64 { return s.MeanDepth }),
	table.Col("max_depth", "MAX", table.Count, func(s *supply) int64 { return s.MaxDepth }),
}

type transfer = analysis.Transfer

var _ = declare(Question{
	Name:  "copies",
	Short: "Show each device's copies and their bandwidth, by direction",
	Long: `Show each device's copies and fills by direction. BANDWIDTH is the bytes of the
copies whose size was recorded, over the sum of their durations.`,
	Params: Window(),
	Table: TableOf(table.Fields[transfer]{
		table.Col("device", "DEVICE", table.Name, func(t *transfer) string { return t.Device.Name }),
		table.Col("direction", "DIRECTION", table.Name, func(t *transfer) string { return t.Direction }),
		table.Col("copies", "COPIES", table.Count, func(t *transfer) int64 { return t.Copies }),
		table.Col("total_ns", "TOTAL", table.Duration, func(t *transfer) int64 { return t.Time }),
		table.Col("sized_copies", "", table.Count, func(t *transfer) int64 { return t.Sized }),
		table.Col("bytes", "BYTES", table.Bytes, func(t *transfer) int64 { return t.Bytes }).If(func(t *transfer) bool { return t.Sized > 0 }),
		table.Col("bytes_per_second", "BANDWIDTH", table.Rate, func(t *transfer) float64 { rate, _ := t.Bandwidth(); return rate }).
			If(func(t *transfer) bool { _, known := t.Bandwidth(); return known }),
	}, analysed(analysis.Copies, func(r *Request, out *Rows[transfer], all []transfer) error {
		if !slices.ContainsFunc(all, func(t transfer) bool { return t.Sized > 0 }) {
			r.Note("The trace has no sizes, so there is no bandwidth. %s.", remedy.Sizes.For(r.Run))
		}
		return out.All(all, nil)
	})),
})
