package query

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/parallel"
)

type call = callstack.Call

var showArgs = Switch("args", "show each call's arguments in the table; JSON and CSV always have them")

var _ = declare(Question{
	Name:  "calls",
	Short: "List calls in time order",
	Long:  "List the calls that overlap a window, whole, in order of their starts.",
	Example: `  stateline calls profile/ --from +1.5ms --to +2ms
  stateline calls profile/ --category copy --args`,
	Lists:  true,
	Params: Where(Limit(0), showArgs),
	Table: Depending(func(r *Request) Table {
		return TableOf(callColumns(r, (*callstack.Track).String), findCalls)
	}),
})

// findCalls has another goroutine read the calls, which takes nearly as long as making their cells.
func findCalls(r *Request, out *Rows[call]) (err error) {
	out.Empty = r.noCalls()
	left := out.Limit
	for batch := range parallel.Batched(runtime.GOMAXPROCS(0), func(next func() *call) {
		for c, failed := range r.Run.Calls(r.Options.Filter) {
			if err = failed; err != nil {
				return
			}
			row := next()
			if row == nil {
				return
			}
			if *row, left = c, left-1; left == 0 {
				return
			}
		}
	}) {
		if _ = out.All(*batch, nil); out.err != nil {
			break
		}
	}
	return err
}

var _ = declare(Question{
	Name:  "at",
	Short: "Show what every track was doing at one moment",
	Long: `Show the call stack of every track at one moment.

TIME is nanoseconds on the trace's clock, or an offset from its start such as
+1.5ms. With several, joined by commas, each row also has its time.`,
	Example: "  stateline at profile/ +1.5ms",
	Lists:   true,
	Params:  []Param{onTracks, showArgs},
	Operand: Param{Name: "TIME", Parse: parseMoments},
	Table: Depending(func(r *Request) Table {
		var last *callstack.Track
		columns := table.Via(callColumns(r, func(t *callstack.Track) string {
			if t == last {
				return ""
			}
			last = t
			return t.String()
		}), func(s *running) *call { return &s.call })
		if Get[moments](r, "TIME").list {
			columns = slices.Insert(columns, 0, table.Col("time_ns", "TIME", table.Time, func(s *running) int64 { return s.time }))
		}
		return TableOf(columns, findStacks)
	}),
})

// moments are one time, or a list of any length.
type moments struct {
	all  []Moment
	list bool
}

func parseMoments(text string) (any, error) {
	m, parse := moments{list: strings.Contains(text, ",")}, Time("", "").Parse
	for item := range strings.SplitSeq(text, ",") {
		if one, err := parse(item); err == nil {
			m.all = append(m.all, one.(Moment))
		} else if item != "" || !m.list {
			return nil, err
		}
	}
	return m, nil
}

type running struct {
	call call
	time int64
}

func findStacks(r *Request, out *Rows[running]) error {
	warn := r.Warn
	r.Warn = func(text string) { warn(text); warn = func(string) {} } // of many times outside the trace, the first
	for i, m := range Get[moments](r, "TIME").all {
		t, err := r.moment(m)
		if err = cmp.Or(err, r.Ctx.Err()); err != nil {
			return err
		}
		if out.Empty = "Nothing was running at those times."; i == 0 {
			out.Empty = "Nothing was running at " + r.FormatTime(t) + "."
		}
		calls, err := r.Run.StackAt(t, r.Options.Filter.Tracks...)
		if err != nil {
			return err
		}
		for _, c := range calls {
			out.Add(running{c, t})
		}
	}
	return nil
}

// callColumns are the stored ones, and some for people, who see a call's track as label puts it.
func callColumns(r *Request, label func(*callstack.Track) string) table.Fields[call] {
	const maxIndent = 16
	stored := table.Calls(r.Run)
	columns := append(stored.Pick("id track lane depth name category start_ns end_ns self_ns parent"),
		table.Col("flags", "", table.Word|table.OrNull, func(c *call) string { return c.Flags.String() }),
		table.Col("", "TRACK", table.Path, func(c *call) string { return label(c.Track) }),
		table.Col("", "START", table.Time, func(c *call) int64 { return c.Start }),
		table.Col("", "DURATION", table.Duration, (*call).Duration),
		table.Col("", "CATEGORY", table.Word|table.Spare, func(c *call) callstack.Category { return c.Category }),
		table.Col("", "ID", table.ID|table.Spare, func(c *call) callstack.CallID { return c.ID }),
		table.Col("", "NAME", table.Name, func(c *call) string {
			indent := strings.Repeat(" ", min(c.Depth-1, maxIndent))
			if c.Flags != 0 {
				return indent + "[" + c.Flags.String() + "] " + c.Name
			}
			return indent + c.Name
		}))
	if Get[bool](r, "args") {
		columns = append(columns, table.Read("", "ARGUMENTS", table.Name, func(c *call) (string, error) {
			args, err := r.Run.Args(*c)
			return inWords(args), err
		}))
	}
	if Get[bool](r, "args") || !r.Given("args") { // they are most of the cost, so Python turns them off
		columns = append(columns, stored.Pick("args")...)
	}
	return append(columns, table.Col("roles", "", table.Word|table.OrNull, func(c *call) string { return c.Roles().String() }))
}

type edge = callstack.Edge

var _ = declare(Question{
	Name:  "edges",
	Short: "List launches, messages, dependences and flows",
	Long: `List the arrows between calls, kind by kind and in time order.

DELAY is the time from one end to the other. It is negative where clocks
disagree.`,
	Example: "  stateline edges profile/ --kind launch",
	Lists:   true,
	Params: Window(
		Choice("kind", "only edges of this `KIND`", "launch", "message", "dependence", "flow"),
		Switch("unmatched", "list the ends that found no partner instead"),
		Limit(0)),
	Table: Depending(func(r *Request) Table { return TableOf(edgeColumns(r), listEdges) }),
})

func edgeColumns(r *Request) table.Fields[edge] {
	isMessage := func(e *edge) bool { return e.Kind == callstack.Message }
	end := func(key, title string, of func(*edge) callstack.Endpoint) table.Fields[edge] {
		return table.Fields[edge]{
			table.Read("", title, table.Name, func(e *edge) (string, error) {
				c, err := r.Run.Call(of(e).Call)
				return c.Name, err
			}).If(func(e *edge) bool { return of(e).Call != 0 }),
			table.Col(key, title+" TRACK", table.Path|table.Spare, func(e *edge) *callstack.Track { return of(e).Track }),
		}
	}
	return slices.Concat(table.Edges.Pick("kind from_call to_call start_ns end_ns"), table.Fields[edge]{
		table.Col("", "DELAY", table.Duration, func(e *edge) int64 { return e.To.Time - e.From.Time }).If(func(e *edge) bool { return e.From.Track != nil && e.To.Track != nil }),
		table.Edges.Pick("bytes")[0], table.Edges.Pick("tag")[0].If(isMessage), table.Edges.Pick("comm")[0].If(isMessage),
	}, end("from_track", "FROM", func(e *edge) callstack.Endpoint { return e.From }), end("to_track", "TO", func(e *edge) callstack.Endpoint { return e.To }))
}

func listEdges(r *Request, out *Rows[edge]) error {
	f := r.Options.Filter
	kind, _ := callstack.ParseEdgeKind(Get[string](r, "kind")) // none is all
	out.Empty = "No edges."
	return out.Each(r.Run.Edges(callstack.EdgeFilter{From: f.From, To: f.To, Tracks: f.Tracks, Kind: kind, Unmatched: Get[bool](r, "unmatched")}))
}
