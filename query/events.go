package query

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/trace"
)

var _ = declare(Question{
	Name:  "events",
	Short: "List the raw events with their Go types, as a handler sees them",
	Long: `List the raw events with their Go types and fields, as a handler sees them.

A field that the format lacks is null in JSON, and left out of the table. A
saved history holds no events.`,
	Example: `  stateline events profile/ --count
  stateline events profile/ --type rocm.Copy --limit 3 --json`,
	Lists: true,
	Input: RawEvents,
	Params: append(slices.Clip(period),
		Text("type", "only events of this `TYPE`, such as rocm.Copy or Copy (repeatable)"),
		Switch("count", "count the events of each type instead"),
		Limit(0)),
	Table: If("count", TableOf(eventCountColumns, countEvents), TableOf(eventColumns, listEvents)),
})

// An event is what stays of one when the next is read.
type event struct {
	trace.Timing
	name, fields string
}

var eventColumns = table.Fields[event]{
	table.Col("start_ns", "START", table.Time, func(e *event) int64 { return e.Start }),
	table.Col("end_ns", "", table.Time, func(e *event) int64 { return e.End }),
	table.Col("", "DURATION", table.Duration|table.OrNull, func(e *event) int64 { return max(e.End-e.Start, 0) }),
	table.Col("type", "TYPE", table.Word, func(e *event) string { return e.name }),
	table.Col("fields", "", table.JSON, func(e *event) string { return e.fields }),
	table.Col("", "FIELDS", table.Name, func(e *event) string { return e.fields }),
}

func listEvents(r *Request, out *Rows[event]) error {
	out.Empty = "No events."
	write := jsonText
	if r.ForPeople() {
		write = inWords
	}
	err := eachEvent(r, func(e trace.Event) bool {
		fields := slices.DeleteFunc(fieldsOf(e, r.ForPeople()), func(f output.Field) bool { return f.Name == "Start" || f.Name == "End" })
		return out.Add(event{trace.Timing{Start: e.Times().Start, End: e.Times().End}, typeOf(e), write(fields)})
	})
	if err == nil && out.rows == 0 && r.Given("type") {
		out.Empty = ""
		r.Note("No such events; 'stateline events TRACE --count' lists the types.")
	}
	return err
}

func typeOf(e trace.Event) string { return reflect.TypeOf(e).String() }

func jsonText(v any) string { return string(output.AppendJSON(make([]byte, 0, 256), v)) }

// eachEvent visits those that were asked for, until visit returns false. The first of all events sets the start that offsets count from.
func eachEvent(r *Request, visit func(trace.Event) bool) error {
	r.Clockless = slices.ContainsFunc(r.Sources, func(s trace.Source) bool { return s.Clockless })
	types := All[string](r, "type")
	wanted := func(name string) bool {
		return types == nil || slices.ContainsFunc(types, func(want string) bool {
			return strings.EqualFold(want, name) || strings.EqualFold(want, name[1:]) || strings.EqualFold(want, name[strings.LastIndex(name, ".")+1:])
		})
	}
	var from, to int64
	for event, err := range trace.Merge(r.Ctx, r.Env, r.Sources...) {
		if err == nil && from == to {
			r.Start, r.End = event.Times().Start, event.Times().Start
			from, to, err = r.window(r.Start, "")
		}
		if err != nil {
			return err
		}
		times := event.Times()
		if times.Start >= to || (times.Start >= from || times.End > from) && wanted(typeOf(event)) && !visit(event) {
			break
		}
	}
	return nil
}

type eventCount struct {
	name   string
	events int64
}

var eventCountColumns = table.Fields[eventCount]{
	table.Col("type", "TYPE", table.Word, func(c *eventCount) string { return c.name }),
	table.Col("events", "EVENTS", table.Count, func(c *eventCount) int64 { return c.events }),
}

func countEvents(r *Request, out *Rows[eventCount]) error {
	counts := map[string]int64{}
	err := eachEvent(r, func(e trace.Event) bool {
		counts[typeOf(e)]++
		return true
	})
	if err != nil {
		return err
	}
	out.Empty = "No events."
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		out.Add(eventCount{name, counts[name]})
	}
	return nil
}
