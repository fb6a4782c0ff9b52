package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/spf13/pflag"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/trace"
)

// A Request is one asking of a question. Its maker sets the parameters through Params, calls
// Complete, fills in the input, and calls Answer.
type Request struct {
	Question *Question
	Params   *pflag.FlagSet

	// Run is the input, and Paths are what it was opened from. After is the second run of
	// [TwoRuns], or nil for the same. Sources and Env are the input of [RawEvents].
	Run, After *trace.Run
	Paths      []string
	Sources    []trace.Source
	Env        *trace.Env
	// Tracks, unless nil, narrows the selection to some of Run's.
	Tracks []*callstack.Track
	// Options may be given memory and a folder. Answer adds what the parameters say.
	Options analysis.Options
	// Warn is told what the asker must know besides the answer.
	Warn func(text string)
	// Writing is called before a table is begun, as a progress bar must then go.
	Writing func()
	// Catalog has the questions that SQL has as functions.
	Catalog []*Question
	// Nested says that the asker would rather have one row of JSON than a flat part of it.
	Nested bool

	// Ctx and Clock are set by Answer.
	Ctx context.Context
	Clock

	values map[string][]any
	sink   table.Sink
	page   Page     // the sink, if a person reads it
	notes  []string // for the page, after the table
}

// A Clock puts a run's times in words.
type Clock = output.Clock

func clockOf(run *trace.Run) Clock {
	return Clock{Start: run.Start(), End: run.End(), Clockless: run.Clockless}
}

// A Page is a sink that a person reads. It gets the columns that have titles, prose, and maybe several tables.
type Page interface {
	table.Sink
	Line(text string, heading bool)
}

// NewRequest returns a request whose parameters have their defaults.
func NewRequest(q *Question) *Request {
	r := &Request{Question: q, Catalog: catalog, Params: pflag.NewFlagSet(q.Name, pflag.ContinueOnError), values: map[string][]any{}}
	r.Warn, r.Writing = func(string) {}, func() {}
	r.Params.SortFlags = false
	r.Params.SetOutput(io.Discard)
	for _, p := range q.Params {
		value := binding{&p, r.values}
		flag := r.Params.VarPF(value, p.Name, p.Shorthand, p.Usage)
		if p.Type == "bool" {
			flag.NoOptDefVal = "true"
		}
		if p.Default != "" {
			_ = value.Set(p.Default) // a test checks the defaults
		}
	}
	return r
}

// Complete takes the question's operand from the end of some words, checks the parameters,
// and returns the other words.
func (r *Request) Complete(words []string) ([]string, error) {
	q, given := r.Question, r.Given
	if last := len(words) - 1; q.Operand.Name != "" {
		if last < 0 {
			return nil, Usagef("missing %s", q.Operand.Name)
		} else if err := (binding{&q.Operand, r.values}).Set(words[last]); err != nil {
			return nil, Usagef("%.80s: %w", words[last], err)
		}
		words = words[:last]
	}
	for _, p := range q.Params {
		if i := slices.IndexFunc(p.Excludes, given); i >= 0 && given(p.Name) {
			return nil, Usagef("give --%s or --%s, not both", p.Name, p.Excludes[i])
		}
	}
	if q.Check != nil {
		return words, q.Check(r)
	}
	return words, nil
}

// Given reports whether a parameter was set.
func (r *Request) Given(name string) bool { return r.Params.Changed(name) }

// Answer writes the answer to a sink.
func (r *Request) Answer(ctx context.Context, sink table.Sink) (err error) {
	r.Ctx, r.sink = ctx, sink
	r.page, _ = sink.(Page)
	o := &r.Options
	o.GroupBy, o.MinShare, o.Communication = Get[analysis.Grouping](r, "by"), Get[float64](r, "min"), Get[*regexp.Regexp](r, "communication")
	if o.Step = Get[*regexp.Regexp](r, "marker"); r.Run != nil {
		r.Run, r.Clock = r.Run.WithContext(ctx), clockOf(r.Run)
		if o.Filter, err = r.Filter(r.Run); err == nil {
			o.Filter, err = r.Run.Resolve(o.Filter)
		}
	}
	if err == nil {
		err = r.Question.Table.write(r)
	}
	if missing, ok := errors.AsType[*analysis.MissingError](err); ok && o.Filter.Name != "" {
		err = fmt.Errorf("the selected part of the trace has no %s: %s", missing.What, wholeName)
	}
	if r.ForPeople() {
		for _, note := range r.notes {
			r.Say("")
			r.Say("%s", note)
		}
		err = cmp.Or(err, sink.End())
	}
	return err
}

// ForPeople reports whether the sink is a [Page].
func (r *Request) ForPeople() bool { return r.page != nil }

// Say gives people a line of prose, before a table's first row.
func (r *Request) Say(format string, args ...any) {
	if r.ForPeople() {
		r.page.Line(fmt.Sprintf(format, args...), false)
	}
}

// Heading gives people an empty line and a title.
func (r *Request) Heading(title string) {
	if r.Say(""); r.ForPeople() {
		r.page.Line(title, true)
	}
}

// Note says what must be known of the answer: to people after the table, and to programs as a warning.
func (r *Request) Note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); r.ForPeople() {
		r.notes = append(r.notes, text)
	} else {
		r.Warn(text)
	}
}

// limit returns how many rows are wanted.
func (r *Request) limit() int {
	if n := Get[int](r, "limit"); n > 0 && (r.ForPeople() || r.Given("limit")) {
		return n
	}
	return math.MaxInt
}

func (r *Request) sayMore(n int, noun, detail string) {
	r.Say("… and %s%s; --limit 0 shows all.", output.Counted(n, "more "+noun), detail)
}
