package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
)

type wait = analysis.Wait

var _ = declare(Question{
	Name:  "waits",
	Short: "Find who waited for whom in MPI, OpenMP and GPU collectives",
	Long: `Find the time that ranks and threads lost waiting, by kind, track and call path,
with the track that they waited for.

  late_sender             a receive, for its send to begin
  late_receiver           a blocking send, for its receive to be posted
  wait_at_barrier         a member of an MPI barrier, for the last to enter
  wait_at_collective      the same in an allreduce, an allgather and the like
  late_broadcast          a member of a broadcast or scatter, for its root
  early_reduce            the root of a reduce or gather, for the last member
  wait_at_openmp_barrier  a thread with no task to run, for its team
  lock_wait               a thread, for the holder of a lock or critical section
  wait_at_init            a rank in MPI_Init, for the last to enter
  wait_at_finalize        the same in MPI_Finalize

The kernels of NCCL and RCCL wait as the calls of MPI do. 'stateline causes'
follows the waits back to what began them.`,
	Example: "  stateline waits traces.otf2",
	Params:  Window(ranking),
	Table: TableOf(waitColumns, analysed(analysis.Waits, func(r *Request, out *Rows[wait], report *analysis.WaitReport) error {
		out.Empty = nothingWaits
		if r.ForPeople() && len(report.Waits) > 0 {
			showWaitKinds(r, report.Waits)
			r.Heading("By track and call path")
		}
		r.noteSkew(report.Skew)
		return out.All(report.Waits, nil)
	})),
})

const nothingWaits = "Nothing had to wait: no message, collective or lock came late."

var waitColumns = table.Fields[wait]{
	table.Col("kind", "KIND", table.Word, func(w *wait) string { return w.Kind.String() }),
	table.Col("wait_ns", "WAIT", table.Duration, func(w *wait) int64 { return w.Time }),
	table.Col("calls", "CALLS", table.Count, func(w *wait) int64 { return w.Count }),
	table.Col("max_ns", "MAX", table.Duration|table.Spare, func(w *wait) int64 { return w.Max }),
	table.Col("slowest_call", "", table.ID, func(w *wait) callstack.CallID { return w.Longest }),
	shortTrack("track", "TRACK", table.Path, func(w *wait) *callstack.Track { return w.Track }),
	shortTrack("waited_for", "WAITED FOR", table.Path, func(w *wait) *callstack.Track { return w.For }),
	table.Col("path", "CALL PATH", table.Path, func(w *wait) []string { return w.Path }),
	rankOf("rank", "", func(w *wait) *callstack.Track { return w.Track }),
}

// showWaitKinds sums up each kind of wait, with the track that was waited for most.
func showWaitKinds(r *Request, waits []wait) {
	type awaited struct {
		kind  analysis.WaitKind
		track *callstack.Track
	}
	var kinds []wait
	times := map[awaited]int64{}
	for _, w := range waits {
		i := slices.IndexFunc(kinds, func(s wait) bool { return s.Kind == w.Kind })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, wait{Kind: w.Kind})
		}
		s := &kinds[i]
		s.Time, s.Count = s.Time+w.Time, s.Count+w.Count
		if times[awaited{w.Kind, w.For}] += w.Time; times[awaited{w.Kind, w.For}] > times[awaited{w.Kind, s.For}] {
			s.For = w.For
		}
	}
	slices.SortStableFunc(kinds, func(a, b wait) int { return cmp.Compare(b.Time, a.Time) })
	Show(r, append(waitColumns.Pick("kind wait_ns calls"),
		shortTrack("", "WAITED FOR MOST", table.Path, func(w *wait) *callstack.Track { return w.For }),
		table.Col("", "SHARE", table.Percent, func(w *wait) float64 { return share(times[awaited{w.Kind, w.For}], w.Time) })), kinds)
}

var _ = declare(Question{
	Name:  "messages",
	Short: "Show who sent how much to whom",
	Long: `Show the point-to-point messages for each sender and receiver, most bytes first.
A message counts if it was sent in the window, from or to a selected track.`,
	Example: "  stateline messages traces.otf2 --by node\n  stateline messages traces.otf2 --sizes",
	Params:  Window(Switch("sizes", "count the messages by powers of two of their size"), grouping("take the tracks of each `GROUP` together"), ranking),
	Table:   If("sizes", TableOf(sizeColumns, analysed(analysis.Messages, addSizes)), TableOf(pairColumns, analysed(analysis.Messages, addPairs))),
})

// traffic is all the messages of a matrix.
type traffic struct {
	*analysis.Matrix
	all analysis.Cell
}

func trafficOf(m *analysis.Matrix) traffic {
	t := traffic{Matrix: m}
	for _, c := range m.Cells {
		t.all.Messages, t.all.Bytes = t.all.Messages+c.Messages, t.all.Bytes+c.Bytes
	}
	return t
}

type pair struct {
	analysis.Cell
	of *traffic
}

var pairColumns = table.Fields[pair]{
	table.Col("from_group", "FROM", table.Path, func(p *pair) string { return p.of.Groups[p.From].Name }),
	table.Col("to_group", "TO", table.Path, func(p *pair) string { return p.of.Groups[p.To].Name }),
	table.Col("messages", "MESSAGES", table.Count, func(p *pair) int64 { return p.Messages }),
	table.Col("bytes", "BYTES", table.Bytes, func(p *pair) int64 { return p.Bytes }).If(func(p *pair) bool { return len(p.of.Sizes) > 0 }),
	table.Col("", "BYTES%", table.Percent, func(p *pair) float64 { return share(p.Bytes, p.of.all.Bytes) }),
}

func addPairs(r *Request, out *Rows[pair], m *analysis.Matrix) error {
	const largestGrid = 8 // ranks
	t := trafficOf(m)
	r.noteSkew(m.Skew)
	r.Say("%s between %s", output.Counted(t.all.Messages, "message"), output.Counted(len(t.Cells), "pair"))
	if len(t.Sizes) > 0 && len(t.Groups) <= largestGrid {
		showGrid(r, t.Matrix)
	}
	slices.SortStableFunc(t.Cells, func(a, b analysis.Cell) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Messages, a.Messages))
	})
	for _, c := range t.Cells {
		out.Add(pair{c, &t})
	}
	return nil
}

func showGrid(r *Request, m *analysis.Matrix) {
	var senders []int
	columns := table.Fields[int]{table.Col("", `FROM \ TO`, table.Path, func(from *int) string { return m.Groups[*from].Name })}
	for to, g := range m.Groups {
		cell := func(from *int) int {
			return slices.IndexFunc(m.Cells, func(c analysis.Cell) bool { return c.From == *from && c.To == to })
		}
		column := table.Col("", g.Name, table.Bytes, func(from *int) int64 { return m.Cells[cell(from)].Bytes })
		senders, columns = append(senders, to), append(columns, column.If(func(from *int) bool { return cell(from) >= 0 }))
	}
	Show(r, columns, senders)
	r.Say("")
}

type size struct {
	analysis.Bucket
	of *traffic
}

var sizeColumns = append(table.Fields[size]{
	table.Col("low_bytes", "FROM", table.Bytes, func(s *size) int64 { return s.Low }),
	table.Col("high_bytes", "BELOW", table.Bytes, func(s *size) int64 { return s.High }),
	table.Col("messages", "MESSAGES", table.Count, func(s *size) int64 { return s.Count }),
	table.Col("bytes", "BYTES", table.Bytes, func(s *size) int64 { return s.Sum }),
}, shareBar("", "MESSAGES%", func(s *size) float64 { return share(s.Count, s.of.all.Messages) })...)

func addSizes(r *Request, out *Rows[size], m *analysis.Matrix) error {
	t := trafficOf(m)
	if r.noteSkew(m.Skew); len(t.Sizes) == 0 {
		return &analysis.MissingError{What: "sizes for its messages", Remedy: "record MPI as OTF2, with Score-P or EZTrace"}
	}
	out.Limit = math.MaxInt
	for _, b := range t.Sizes {
		out.Add(size{b, &t})
	}
	return nil
}
