package query

import (
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
)

var _ = declare(Question{
	Name:  "durations",
	Short: "Show how the durations of each name are spread",
	Long: `Show how the durations of each name are spread, largest total first.

Percentiles are exact. SLOWEST is the id of the call that took longest.`,
	Example: `  stateline durations profile/ --category kernel
  stateline durations profile/ --name hipMemcpy --histogram`,
	Params: Where(Switch("histogram", "count each name's calls by powers of two of their duration"), ranking),
	Table:  If("histogram", TableOf(histogramColumns, analysed(analysis.Durations, addHistograms)), TableOf(durationColumns, analysed(analysis.Durations, asTheyAre))),
})

type spread = analysis.Distribution

var durationColumns = table.Fields[spread]{
	table.Col("name", "NAME", table.Name|table.Last, func(d *spread) string { return d.Name }),
	table.Col("category", "", table.Word, func(d *spread) callstack.Category { return d.Category }),
	table.Col("calls", "CALLS", table.Count, func(d *spread) int64 { return d.Calls }),
	table.Col("total_ns", "TOTAL", table.Duration, func(d *spread) int64 { return d.Total }),
	table.Col("min_ns", "MIN", table.Duration|table.Spare, func(d *spread) int64 { return d.Min }),
	table.Col("p50_ns", "MEDIAN", table.Duration, func(d *spread) int64 { return d.P50 }),
	table.Col("p90_ns", "P90", table.Duration|table.Spare, func(d *spread) int64 { return d.P90 }),
	table.Col("p99_ns", "P99", table.Duration, func(d *spread) int64 { return d.P99 }),
	table.Col("max_ns", "MAX", table.Duration, func(d *spread) int64 { return d.Max }),
	table.Col("slowest_call", "SLOWEST", table.ID, func(d *spread) callstack.CallID { return d.Slowest }),
}

type bucket struct {
	analysis.Bucket
	of *spread
}

var histogramColumns = append(table.Fields[bucket]{
	table.Col("name", "", table.Name, func(b *bucket) string { return b.of.Name }),
	table.Col("category", "", table.Word, func(b *bucket) callstack.Category { return b.of.Category }),
	table.Col("low_ns", "FROM", table.Duration, func(b *bucket) int64 { return b.Low }),
	table.Col("high_ns", "BELOW", table.Duration, func(b *bucket) int64 { return b.High }),
	table.Col("calls", "CALLS", table.Count, func(b *bucket) int64 { return b.Count }),
	table.Col("total_ns", "TOTAL", table.Duration, func(b *bucket) int64 { return b.Sum }),
}, shareBar("", "CALLS%", func(b *bucket) float64 { return share(b.Count, b.of.Calls) })...)

func addHistograms(r *Request, out *Rows[bucket], all []spread) error {
	shown := all[:min(len(all), r.limit())]
	out.Limit = math.MaxInt // it counts names
	for _, d := range shown {
		out.Section("%.200s: %s, median %s", d.Name, output.Counted(d.Calls, "call"), r.FormatDuration(d.P50))
		for _, b := range d.Histogram {
			out.Add(bucket{b, &d})
		}
	}
	if rest := len(all) - len(shown); rest > 0 {
		out.End()
		r.sayMore(rest, "name", "")
	}
	return nil
}

var _ = declare(Question{
	Name:  "phases",
	Short: "Show when the busiest names took their time",
	Long: `Show when the busiest names took their time: self time, summed over the selected
tracks, in bins of equal length. Each row is scaled to its own fullest bin.
--json and --csv give one row for each name and bin.`,
	Example: "  stateline phases profile/ --category kernel --bins 100",
	Params: Where(
		Number("bins", "divide the window into `N` bins", 40, math.MaxUint16),
		Number("names", "follow the `N` names with most self time", 10, math.MaxUint16)),
	Check: func(r *Request) error {
		if Get[int](r, "bins") == 0 {
			return Usagef("--bins must be at least 1")
		}
		return nil
	},
	Table: TableOf(phaseColumns, findPhases),
})

// A phase is one bin of a series. People get a row for each series.
type phase struct {
	*analysis.Series
	interval.Interval
	self int64
}

var phaseColumns = table.Fields[phase]{
	table.Col("name", "NAME", table.Name|table.Last, func(p *phase) string { return p.Name }),
	table.Col("category", "", table.Word|table.OrNull, func(p *phase) callstack.Category { return p.Category }),
	table.Col("start_ns", "", table.Time, func(p *phase) int64 { return p.Start }),
	table.Col("end_ns", "", table.Time, func(p *phase) int64 { return p.End }),
	table.Col("self_ns", "SELF", table.Duration, func(p *phase) int64 { return p.self }),
	table.Col("", "PEAK", table.Duration|table.Spare, func(p *phase) int64 { return slices.Max(p.Self) }),
	table.Col("", "OVER TIME", table.Word, func(p *phase) string {
		line, peak := slices.Repeat([]rune("·"), len(p.Self)), slices.Max(p.Self)
		for i, self := range p.Self {
			if self > 0 {
				line[i] = '▁' + rune(share(self, peak)*7+0.5)
			}
		}
		return string(line)
	}),
}

func findPhases(r *Request, out *Rows[phase]) error {
	phases, err := analysis.Phases(r.Ctx, r.Run, r.Options, Get[int](r, "bins"), Get[int](r, "names"))
	if err != nil {
		return err
	}
	bins := phases.Bins
	r.Say("Self time from %s to %s, in %s of %s", r.FormatTime(bins[0].Start), r.FormatTime(bins[len(bins)-1].End),
		output.Counted(len(bins), "bin"), r.FormatDuration(bins[0].Length()))
	for _, s := range phases.Series {
		var total int64
		for i, bin := range bins {
			if total += s.Self[i]; !r.ForPeople() {
				out.Add(phase{&s, bin, s.Self[i]})
			}
		}
		if r.ForPeople() {
			out.Add(phase{Series: &s, self: total})
		}
	}
	return nil
}

type imbalance = analysis.Imbalance

var _ = declare(Question{
	Name:  "imbalance",
	Short: "Find the work that is uneven across ranks or threads",
	Long: `Compare each name's self time across ranks, or across threads if there is one
process. EXCESS is the maximum less the mean: what an even division would save.`,
	Example: "  stateline imbalance traces.otf2 --category function",
	Params:  Where(grouping("compare each `GROUP` with the others"), ranking),
	Table: TableOf(table.Fields[imbalance]{
		table.Col("name", "NAME", table.Name|table.Last, func(b *imbalance) string { return b.Name }),
		table.Col("category", "", table.Word, func(b *imbalance) callstack.Category { return b.Category }),
		table.Col("groups", "", table.Count, func(b *imbalance) int { return b.Groups }),
		table.Col("excess_ns", "EXCESS", table.Duration, (*imbalance).Excess),
		table.Col("ratio", "MAX/MEAN", table.Number, (*imbalance).Ratio),
		table.Col("min_ns", "MIN", table.Duration|table.Spare, func(b *imbalance) int64 { return b.Min }),
		table.Col("mean_ns", "MEAN", table.Duration, func(b *imbalance) int64 { return b.Mean }),
		table.Col("max_ns", "MAX", table.Duration, func(b *imbalance) int64 { return b.Max }),
		table.Col("slowest_group", "MOST ON", table.Path, func(b *imbalance) string { return b.Slowest.Name }),
	}, analysed(analysis.Imbalances, asTheyAre)),
})
