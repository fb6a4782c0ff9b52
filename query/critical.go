package query

import (
	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
)

var _ = declare(Question{
	Name:  "critical",
	Short: "Follow the chain of work that the end of the run waited for",
	Long: `Follow the critical path backwards from the work that ends last, through host
calls, launches, device queues, synchronisation, messages, collectives and
tasks.

Speeding up a name gains at most its time on the path, and speeding up anything
else gains nothing. The path explains the time that it spends in a call or in a
known delay.`,
	Example: "  stateline critical profile/\n  stateline critical traces.otf2 --segments --from +2s --to +3s",
	Params: Window(
		Switch("segments", "list the path's segments in time order").Not("by"),
		Choice("by", "sum up the path by `WHAT` (default name)", "name", "track"),
		ranking),
	Table: If("segments", TableOf(segmentColumns, analysed(analysis.CriticalPath, addSegments)), Depending(func(r *Request) Table {
		if Get[string](r, "by") == "track" {
			return TableOf(append(onPath(), table.Col("track", "TRACK", table.Path, func(s *stretch) *callstack.Track { return s.track })), analysed(analysis.CriticalPath, addStretches))
		}
		return TableOf(append(onPath(),
			table.Col("kind", "KIND", table.Word, func(s *stretch) string { return string(s.Kind) }),
			table.Col("category", "", table.Word|table.OrNull, func(s *stretch) callstack.Category { return s.Category }),
			table.Col("name", "NAME", table.Name, func(s *stretch) string { return s.Name })), analysed(analysis.CriticalPath, addStretches))
	})),
})

// A stretch is the time that the path spends in one name, or on one track.
type stretch struct {
	analysis.NameTime
	track  *callstack.Track
	window int64
}

func onPath() table.Fields[stretch] {
	return append(table.Fields[stretch]{table.Col("critical_ns", "TIME", table.Duration, func(s *stretch) int64 { return s.Time })},
		shareBar("share", "SHARE", func(s *stretch) float64 { return share(s.Time, s.window) })...)
}

func addStretches(r *Request, out *Rows[stretch], path *analysis.Path) error {
	describePath(r, path)
	r.noteSkew(path.Skew)
	if Get[string](r, "by") == "track" {
		for _, t := range path.Tracks {
			out.Add(stretch{analysis.NameTime{Time: t.Time}, t.Track, path.Window.Length()})
		}
		return nil
	}
	for _, n := range path.Names {
		out.Add(stretch{n, nil, path.Window.Length()})
	}
	return nil
}

type segment = analysis.Segment

var segmentColumns = table.Fields[segment]{
	table.Col("start_ns", "START", table.Time, func(s *segment) int64 { return s.Start }),
	table.Col("end_ns", "", table.Time, func(s *segment) int64 { return s.End }),
	table.Col("", "DURATION", table.Duration, (*segment).Length),
	table.Col("kind", "KIND", table.Word, func(s *segment) string { return string(s.Kind) }),
	shortTrack("track", "TRACK", table.Path, func(s *segment) *callstack.Track { return s.Track }),
	table.Col("call", "", table.ID|table.OrNull, func(s *segment) callstack.CallID { return s.Call }),
	table.Col("name", "MOSTLY IN", table.Name, func(s *segment) string { return s.Name }),
}

func addSegments(r *Request, out *Rows[segment], path *analysis.Path) error {
	if describePath(r, path); path.Truncated {
		r.Note("Only the last %s fit in memory; raise --memory or choose a window.", output.Counted(len(path.Segments), "segment"))
	}
	r.noteSkew(path.Skew)
	return out.All(path.Segments, nil)
}

func describePath(r *Request, path *analysis.Path) {
	times, window := map[analysis.SegmentKind]int64{}, max(path.Window.Length(), 1)
	var early int64
	for _, n := range path.Names {
		if times[n.Kind] += n.Time; n.Name == analysis.BeforeFirstCall {
			early = n.Time
		}
	}
	percent := func(time int64) float64 { return 100 * share(time, window) }
	r.Say("The critical path explains %.1f%% of the window (%s of %s), on %s.", percent(path.Explained),
		r.FormatDuration(path.Explained), r.FormatDuration(path.Window.Length()), output.Counted(len(path.Tracks), "track"))
	if times[analysis.OnDevice] > 0 {
		r.Say("%.1f%% is on the host, %.1f%% on a device, and %.1f%% in delays before or between.", percent(times[analysis.OnHost]),
			percent(times[analysis.OnDevice]), percent(path.Explained-times[analysis.OnHost]-times[analysis.OnDevice]))
	}
	if early > window/4 {
		r.Say("For %.1f%% it is before its thread's first call: that began later than others, or its recording did.", percent(early))
	}
	if untraced := times[analysis.Untraced] - early; untraced > window/4 {
		r.Say("For %.1f%% it is outside any traced call. Record more of the host: its API calls, or markers around its own work.", percent(untraced))
	}
	if rest := window - path.Length; rest > window/20 && len(path.Segments) > 0 {
		r.Say("It ends at %s. The last %.1f%% of the window has no calls that it leads to.", r.FormatTime(path.Segments[len(path.Segments)-1].End), percent(rest))
	}
	r.Say("")
}
