package query

import (
	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
)

// rankOf returns a column of the ranks of tracks, which is null for one without.
func rankOf[T any](key, title string, get func(*T) *callstack.Track) table.Field[T] {
	return table.Col(key, title, table.Small, func(row *T) int { return get(row).Rank }).If(func(row *T) bool { return get(row).HasRank })
}

type collective = analysis.Collective

var _ = declare(Question{
	Name:  "collectives",
	Short: "List the collectives of MPI and of GPUs, with who came last",
	Long: `List each collective of MPI, NCCL or RCCL, in time order.

A member waits from its start to the latest start, and WAIT is the members' sum.
TRANSFER is the shortest duration. The bus bandwidth is BYTES over that, times
the factor of nccl-tests: 2(n-1)/n for an allreduce of n members.`,
	Example: "  stateline collectives traces/\n  stateline collectives traces.otf2 --from +2s --to +3s",
	Params:  Window(ranking),
	Table: TableOf(table.Fields[collective]{
		table.Col("op", "OP", table.Name, func(c *collective) string { return c.Op }),
		table.Col("members", "MEMBERS", table.Count, func(c *collective) int { return len(c.Members) }),
		table.Col("bytes", "BYTES", table.Bytes|table.OrNull, func(c *collective) int64 { return c.Bytes }),
		table.Col("start_ns", "START", table.Time, func(c *collective) int64 { return c.Start }),
		table.Col("end_ns", "", table.Time, func(c *collective) int64 { return c.End }),
		table.Col("wait_ns", "WAIT", table.Duration, func(c *collective) int64 { return c.Wait }),
		table.Col("transfer_ns", "TRANSFER", table.Duration, func(c *collective) int64 { return c.Transfer }),
		rankOf("last_rank", "", func(c *collective) *callstack.Track { return c.Last }),
		table.Col("bus_bytes_per_second", "BUS", table.Rate|table.OrNull, func(c *collective) float64 { return c.BusBandwidth }),
		table.Col("last_track", "LAST", table.Path, func(c *collective) *callstack.Track { return c.Last }).Shown(func(c *collective) string { return analysis.Label(c.Last) }),
	}, func(r *Request, out *Rows[collective]) error {
		for c, err := range analysis.Collectives(r.Ctx, r.Run, r.Options) {
			// People are told how many more there are.
			if err != nil || !out.Add(c) && !r.ForPeople() {
				return err
			}
		}
		return nil
	}),
})

type cause struct {
	*analysis.Cause
	of *analysis.CauseReport
}

var _ = declare(Question{
	Name:  "causes",
	Short: "Charge each wait to the rank and the call that began it",
	Long: `Charge each wait to what the awaited rank, thread or device did, since the two
last met, for longer than the waiting one. Where that was itself waiting, the
charge is passed on. The costs add up to those of 'stateline waits'.

With --track, only the waits of those tracks are charged, to any track.`,
	Example: "  stateline causes traces/",
	Params:  Window(ranking),
	Table: TableOf(append(table.Fields[cause]{
		shortTrack("track", "TRACK", table.Path|table.Last, func(c *cause) *callstack.Track { return c.Track }),
		rankOf("rank", "RANK", func(c *cause) *callstack.Track { return c.Track }),
		table.Col("path", "CALL PATH", table.Path|table.Last, func(c *cause) []string { return c.Path }),
		table.Col("cost_ns", "COST", table.Duration, func(c *cause) int64 { return c.Cost }),
	}, shareBar("", "SHARE", func(c *cause) float64 { return share(c.Cost, c.of.Total) })...), analysed(analysis.Causes, func(r *Request, out *Rows[cause], report *analysis.CauseReport) error {
		out.Empty = nothingWaits
		if r.noteSkew(report.Skew); report.Estimated {
			r.Note("A sample of the waits divided each track's cost among its call paths; choose a window to have all of them examined.")
		}
		for i := range report.Causes {
			c := &report.Causes[i]
			if len(c.Path) == 0 && r.ForPeople() {
				c.Path = []string{"(not in any call)"}
			}
			out.Add(cause{c, report})
		}
		return nil
	})),
})

type ratios = analysis.Ratios

var _ = declare(Question{
	Name:  "efficiency",
	Short: "Give the load balance and the parallel efficiency of the ranks",
	Long: `Give the efficiencies of the POP project.

  load balance   the mean useful time over the greatest
  communication  the greatest useful time over the longest span
  parallel       their product

A rank's span is from the end of MPI_Init to the start of MPI_Finalize, and its
useful time is what it spends outside MPI. Where GPUs lose more to communication
than that, each is a rank, and all but its exposed communication is useful.`,
	Example: "  stateline efficiency traces.otf2",
	Params:  Window(communication),
	Table: TableOf(table.Fields[ratios]{
		table.Col("load_balance", "LOAD BALANCE", table.Percent, func(e *ratios) float64 { return e.LoadBalance }),
		table.Col("communication", "COMMUNICATION", table.Percent, func(e *ratios) float64 { return e.Communication }),
		table.Col("parallel", "PARALLEL", table.Percent, func(e *ratios) float64 { return e.Parallel }),
		table.Col("ranks", "RANKS", table.Count, func(e *ratios) int { return len(e.Ranks) }),
	}, analysed(analysis.Efficiency, func(r *Request, out *Rows[ratios], e *ratios) error {
		out.Add(*e)
		return nil
	})),
})
