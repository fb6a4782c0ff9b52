package query

import (
	"cmp"
	"context"
	"iter"
	"math"
	"strings"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/trace"
)

// A Table is the columns of an answer, with the function that finds its rows.
type Table struct {
	columns func(*Request) []table.Column
	write   func(*Request) error
}

// Columns returns what a program would get, or nil if only the answer can tell.
func (r *Request) Columns() []table.Column { return r.Question.Table.columns(r) }

// TableOf returns a table whose rows are of type T.
func TableOf[T any](fields table.Fields[T], find func(*Request, *Rows[T]) error) Table {
	return Table{func(*Request) []table.Column { return fields.ForPrograms().Columns() }, func(r *Request) error {
		out := newRows(r, fields)
		err := find(r, out)
		if err == nil || out.w != nil {
			out.End()
		}
		return cmp.Or(err, out.err)
	}}
}

// analysed returns a function for [TableOf] that runs an analysis and, unless that fails, has add make rows of its result.
func analysed[A, T any](analyse func(context.Context, *trace.Run, analysis.Options) (A, error), add func(*Request, *Rows[T], A) error) func(*Request, *Rows[T]) error {
	return func(r *Request, out *Rows[T]) error {
		result, err := analyse(r.Ctx, r.Run, r.Options)
		if err != nil {
			return err
		}
		return add(r, out, result)
	}
}

// asTheyAre is for an analysis whose result is the rows.
func asTheyAre[T any](_ *Request, out *Rows[T], rows []T) error { return out.All(rows, nil) }

// Depending returns a table whose columns depend on the request.
func Depending(choose func(*Request) Table) Table {
	return Table{
		func(r *Request) []table.Column { return choose(r).columns(r) },
		func(r *Request) error { return choose(r).write(r) },
	}
}

// If returns the first table if a switch is on, and otherwise the second.
func If(name string, on, off Table) Table {
	return Depending(func(r *Request) Table { return map[bool]Table{true: on, false: off}[Get[bool](r, name)] })
}

// Rows takes the rows of a table. It remembers the first failure, which the request returns.
type Rows[T any] struct {
	// Empty, if set, is what people are told if there are no rows.
	Empty string
	// Omit says that no table is written if there are no rows, not even its header.
	Omit bool
	// Limit is the most rows that are passed on, for each section. It is at first what the request wants.
	Limit int

	r        *Request
	fields   table.Fields[T]
	w        *table.Writer[T] // nil until the table has begun
	rows     int              // of this section, with those past the limit
	sections int
	err      error
}

func newRows[T any](r *Request, fields table.Fields[T]) *Rows[T] {
	out := &Rows[T]{r: r, fields: fields.ForPrograms(), Limit: r.limit()}
	if r.ForPeople() {
		out.fields = fields.ForPeople()
	}
	return out
}

// Add adds a row, and reports whether more are wanted. People are told how many were added
// past the limit. What the row points to is read later, and must stay as it is.
func (o *Rows[T]) Add(row T) bool { return o.add(&row) }

func (o *Rows[T]) add(row *T) bool {
	if o.rows++; o.rows <= o.Limit && o.err == nil && len(o.fields) > 0 {
		if o.w == nil {
			o.begin()
		}
		if o.err = o.w.Add(row); o.err == nil && o.rows%64 == 0 {
			o.err = o.r.Ctx.Err()
		}
	}
	return o.err == nil && o.rows < o.Limit
}

// All adds all that an analysis returned, unless it failed, and returns its error.
func (o *Rows[T]) All(rows []T, err error) error {
	for i := 0; i < len(rows) && err == nil; i++ {
		o.add(&rows[i])
	}
	return err
}

// Each adds the rows of a listing, as far as they are wanted, and returns its error.
func (o *Rows[T]) Each(rows iter.Seq2[T, error]) error {
	for row, err := range rows {
		if err != nil || !o.add(&row) {
			return err
		}
	}
	return nil
}

// Section begins a part with a limit of its own. People get it as a table under a heading.
func (o *Rows[T]) Section(format string, args ...any) {
	if o.sections++; o.sections > 1 && o.r.ForPeople() {
		o.End()
		o.r.Say("")
	}
	o.rows, o.Omit = 0, false
	o.r.Say(format, args...)
}

func (o *Rows[T]) begin() {
	o.r.Writing()
	o.w = table.NewWriter(o.r.sink, o.fields)
}

// End ends the table, so that prose can follow. Otherwise it ends when its function returns.
func (o *Rows[T]) End() {
	if o.w == nil && o.Omit {
		return
	} else if o.w == nil {
		o.begin()
	}
	o.w, o.Omit, o.err = nil, true, cmp.Or(o.err, o.w.End())
	if o.rows == 0 && o.Empty != "" {
		o.r.Say("%s", o.Empty)
	} else if o.rows > o.Limit {
		o.r.sayMore(o.rows-o.Limit, "row", "")
	}
}

// Show gives people a whole table of their own, before the first row of the question's.
func Show[T any](r *Request, fields table.Fields[T], rows []T) {
	if r.ForPeople() {
		out := newRows(r, fields)
		out.Limit = math.MaxInt
		_ = out.All(rows, nil) // the page repeats its error
		out.End()
	}
}

// share returns part as a fraction of whole. The share of nothing is shown as absent.
func share(part, whole int64) float64 { return float64(part) / float64(whole) }

// shareBar returns a percentage with its bar.
func shareBar[T any](key, title string, get func(*T) float64) table.Fields[T] {
	return table.Fields[T]{table.Col(key, title, table.Percent, get), table.Col("", "", table.Bar, get)}
}

// shortTrack returns a column of tracks, of which people see only the last two names.
func shortTrack[T any](key, title string, kind table.Kind, get func(*T) *callstack.Track) table.Field[T] {
	return table.Col(key, title, kind, get).Shown(func(row *T) string {
		path := get(row).Path
		return strings.Join(path[max(min(1, len(path)-1), len(path)-2, 0):], "/")
	})
}

func (r *Request) noteSkew(skew analysis.Skew) {
	if skew.Max > 0 {
		r.Note("%s", skew)
	}
}

func (r *Request) noteCut(depth int) {
	if depth > 0 {
		r.Note("Paths deeper than %d calls are left out; raise --memory to see them.", depth)
	}
}
