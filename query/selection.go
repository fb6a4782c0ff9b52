package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/trace"
)

// The parameters that select, which a request turns into the filter of its Options.
var (
	period = []Param{
		Time("from", "begin at this time: nanoseconds on the trace's clock, or an offset such as +1.5ms"),
		Time("to", "end just before this time"),
	}
	onTracks = Text("track", "only tracks at or under `PATTERN`, such as 'Process 12' or '*/Thread 13' (repeatable)")
	names    = []Param{
		Choices("category", "only calls of these `CATEGORIES`", strings.Split((^callstack.Category(0)).String(), ",")...),
		Text("name", "only calls with exactly this `NAME`"),
		Regexp("match", "only calls whose name has a match of `REGEXP`"),
		{
			Name: "arg", Usage: "only calls with an argument that passes a `TEST` such as 'bytes>=4096', with = != < <= > >= or ~ (repeatable)",
			Parse: func(text string) (any, error) { return callstack.ParseCondition(text) },
		},
		{Name: "min-duration", Usage: "only calls that last at least `DURATION`, such as 20us", Parse: func(text string) (any, error) {
			if ns, ok := output.ParseDuration(text); ok && ns >= 0 {
				return ns, nil
			}
			return nil, errors.New("want nanoseconds, or a duration such as 20us")
		}},
		Regexp("within", "only host calls that start during a call of their process whose name has a match of `REGEXP`, and the work that they launch"),
	}
)

// Window returns the parameters that select a time and tracks, and then some more.
func Window(more ...Param) []Param { return slices.Concat(period, []Param{onTracks}, more) }

// Narrowed reports whether a parameter selects by more than a window and tracks.
func (r *Request) Narrowed() bool {
	return slices.ContainsFunc(names, func(p Param) bool { return r.Given(p.Name) })
}

// Where returns those of [Window], those that select calls, and then some more.
func Where(more ...Param) []Param { return Window(slices.Concat(names, more)...) }

// Limit returns the parameter that cuts a table short. Its default holds only for people, who are told of the rest.
func Limit(byDefault int) Param {
	p := Number("limit", "print at most `N` rows; 0 is all", byDefault, math.MaxInt).Short("n")
	if byDefault > 0 {
		p.Usage += ", which is the default for --json and --csv"
	}
	return p
}

// More parameters that a request's Options take up.
var (
	ranking       = Limit(20)
	communication = Regexp("communication", "kernels whose name has a match of `REGEXP` communicate (default: those of known libraries)")
)

func minShare(byDefault string) Param {
	return percent("min", "leave out paths below this share of all time; 0 keeps all", byDefault)
}

func grouping(usage string, choices ...string) Param {
	p := Choice("by", usage, append(choices, "node", "process", "thread", "rank", "track")...)
	choose := p.Parse
	p.Usage = strings.Replace(p.Usage, "process, thread, rank, track", "process (or rank), thread (or track)", 1)
	p.Parse = func(text string) (any, error) {
		if _, err := choose(text); err != nil {
			return nil, err
		}
		return analysis.ParseGrouping(text)
	}
	return p
}

// Filter returns what the request's parameters select in a run. Its patterns are not yet resolved.
func (r *Request) Filter(run *trace.Run) (callstack.Filter, error) { return r.filter(run, "") }

// filter takes the window from the parameters whose names have a prefix.
func (r *Request) filter(run *trace.Run, prefix string) (f callstack.Filter, err error) {
	for _, name := range []string{"name", "match", "within"} {
		if len(r.values[name]) > 1 {
			return f, Usagef("give --%s once; --match and --within take several names as 'a|b'", name)
		}
	}
	f.Tracks, f.Patterns = r.Tracks, All[string](r, "track")
	f.Category, _ = callstack.ParseCategory(strings.Join(List(r, "category"), ",")) // none is all
	f.Name, f.NameMatch = Get[string](r, "name"), Get[*regexp.Regexp](r, "match")
	f.Args, f.MinDuration, f.Within = All[callstack.Condition](r, "arg"), Get[int64](r, "min-duration"), Get[*regexp.Regexp](r, "within")
	f.From, f.To, err = r.window(run.Start(), prefix)
	// Another shard may well have something in the window.
	if err == nil && (f.From > run.End() || f.To <= run.Start()) && run.Shard.Whole() {
		r.warnOutside(run, "the window")
	}
	return f, err
}

// window returns [from, to) for a trace that begins at start. A side that was not given has no bound.
func (r *Request) window(start int64, prefix string) (from, to int64, err error) {
	from, errFrom := Get[Moment](r, prefix+"from").At(start, math.MinInt64)
	to, errTo := Get[Moment](r, prefix+"to").At(start, math.MaxInt64)
	if err = cmp.Or(errFrom, errTo); err == nil && from >= to {
		err = Usagef("the window is empty: --to (%d) must be after --from (%d)", to, from)
	}
	return from, to, err
}

// moment returns the time that m stands for.
func (r *Request) moment(m Moment) (int64, error) {
	t, err := m.At(r.Start, 0)
	if err == nil && (t < r.Start || t > r.End) {
		r.warnOutside(r.Run, m.Text)
	}
	return t, err
}

// warnOutside tells when the run is, to one who asked about another time.
func (r *Request) warnOutside(run *trace.Run, what string) {
	r.Warn(fmt.Sprintf("%s is outside the trace, which runs from %d to %d (+0 to %s)", what, run.Start(), run.End(), clockOf(run).FormatTime(run.End())))
}

// wholeName is for one who found nothing with --name: a kernel's name includes its signature.
const wholeName = "--name takes a whole name, and --match a part of one"

// noCalls is what people are told when the filter selects nothing.
func (r *Request) noCalls() string {
	if r.Options.Filter.Name != "" {
		return "No calls: " + wholeName + "."
	} else if r.Given("arg") {
		return "No calls: 'stateline calls --args' shows which arguments there are."
	}
	return "No calls."
}
