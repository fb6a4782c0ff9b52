package eventtest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/describe"
	"github.com/stateline-go/stateline/trace"
)

// shown is how many events, and how many steps, a failure lists.
const shown = 20

// TB is the part of [testing.TB] that an assertion reports to.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
}

// Asserter checks one stream of events. Configure it, then call
// [Asserter.Assert], or [Asserter.Notify] for each event and [Asserter.Err].
// It is not safe for concurrent use.
type Asserter struct {
	steps   []step
	ordered bool
	relaxed bool
	filters []func(trace.Event) bool

	// The steps from first up to last are in force. The step at last, if there
	// is one, ends the phase: the next sync point, or in a sequence the next
	// expected event.
	first, last int
	met         [][]int // by step: nil, or the steps that its event could be moved to
	bound       map[string]any
	seen        []string // the latest events
	count       int
	failure     string
}

// Sequence expects the steps in order.
func Sequence(steps ...Step) *Asserter { return newAsserter(true, steps) }

// Set expects each step once, in any order between sync points.
func Set(steps ...Step) *Asserter { return newAsserter(false, steps) }

func newAsserter(ordered bool, steps []Step) *Asserter {
	a := &Asserter{ordered: ordered, bound: map[string]any{}}
	for _, s := range steps {
		s, n := s.step(), 1
		if s.kind == required {
			n = s.times
		}
		a.steps = append(a.steps, slices.Repeat([]step{s}, n)...)
	}
	a.met = make([][]int, len(a.steps))
	a.begin(0)
	return a
}

// Relaxed makes a pass over events that nothing expects.
func (a *Asserter) Relaxed() *Asserter {
	a.relaxed = true
	return a
}

// Filter hides from a the events for which keep is false, such as those of other threads.
func (a *Asserter) Filter(keep func(trace.Event) bool) *Asserter {
	a.filters = append(a.filters, keep)
	return a
}

// Ignore hides from a the events that match any of the expectations.
func (a *Asserter) Ignore(expectations ...Step) *Asserter {
	return a.Filter(func(e trace.Event) bool {
		return !slices.ContainsFunc(expectations, func(x Step) bool { s := x.step(); return a.matches(&s, e) })
	})
}

// IgnoreOtherTypes hides from a the events of types that no step mentions. A
// strict asserter then still fails on one event too many.
func (a *Asserter) IgnoreOtherTypes() *Asserter {
	types := map[reflect.Type]bool{}
	for _, s := range a.steps {
		types[s.typ] = true
	}
	return a.Filter(func(e trace.Event) bool { return types[reflect.TypeOf(e)] })
}

// Assert reads a source, reports a failure to t, and says whether all was as expected.
func (a *Asserter) Assert(t TB, source trace.Source) bool {
	t.Helper()
	for e, err := range source.Events(context.Background(), trace.NewEnv()) {
		if err != nil {
			t.Errorf("reading events: %v", err)
			return false
		}
		a.Notify(e)
	}
	err := a.Err()
	if err != nil {
		t.Errorf("%s: %v", source.Name, err)
	}
	return err == nil
}

func (a *Asserter) begin(first int) {
	a.first, a.last = first, first
	for a.last < len(a.steps) && a.steps[a.last].kind != syncPoint && (!a.ordered || a.steps[a.last].kind != required) {
		a.last++
	}
}

func (a *Asserter) matches(s *step, e trace.Event) bool {
	if reflect.TypeOf(e) != s.typ {
		return false
	}
	for _, g := range s.groups {
		if key, ok := a.bound[g.name]; ok && key != g.key(e) {
			return false
		}
	}
	return !slices.ContainsFunc(s.filters, func(ok func(trace.Event) bool) bool { return !ok(e) })
}

// Notify checks the next event. It keeps no reference to it.
func (a *Asserter) Notify(e trace.Event) {
	if a.failure != "" || slices.ContainsFunc(a.filters, func(keep func(trace.Event) bool) bool { return !keep(e) }) {
		return
	}
	a.count++
	text := describe.Event(e)
	if s, ok := e.(fmt.Stringer); ok {
		text = s.String()
	}
	a.seen = append(a.seen[max(0, len(a.seen)-shown+1):], fmt.Sprintf("%d. at %d: %s", a.count, e.Times().Start, text))
	if problem := a.take(e); problem != "" {
		a.failure = fmt.Sprintf("event %d %s: %s", a.count, problem, text)
	}
}

// take returns what is wrong with an event, if anything.
func (a *Asserter) take(e trace.Event) string {
	// The end of a phase is not subject to what is forbidden before it.
	if a.last < len(a.steps) && a.matches(&a.steps[a.last], e) {
		if a.unmet(a.first, a.last) > 0 {
			return "is a sync point, and expected events are still missing"
		}
		a.meet(a.last, e, nil)
		a.begin(a.last + 1)
		return ""
	}
	var candidates []int
	tolerant := a.relaxed
	for i := a.first; i < a.last; i++ {
		switch s := &a.steps[i]; {
		case s.kind == suspend:
			tolerant = true
		case !a.matches(s, e):
		case s.kind == forbidden:
			return "is forbidden"
		default:
			candidates = append(candidates, i)
		}
	}
	if i, ok := a.vacate(candidates, map[int]bool{}); ok {
		a.meet(i, e, candidates)
		return ""
	}
	if i := slices.IndexFunc(a.steps[a.last:], func(s step) bool { return s.kind == syncPoint }); i > 0 && a.matches(&a.steps[a.last+i], e) {
		return "is a sync point, and expected events are still missing"
	}
	if !tolerant {
		return "was not expected"
	}
	return ""
}

// vacate finds a free step among the candidates, moving earlier events to
// other steps if need be, so that a wildcard never takes the only event that
// a stricter step could have had.
func (a *Asserter) vacate(candidates []int, visited map[int]bool) (int, bool) {
	if at := slices.IndexFunc(candidates, func(i int) bool { return a.met[i] == nil }); at >= 0 {
		return candidates[at], true
	}
	for _, i := range candidates {
		if !visited[i] {
			visited[i] = true
			if free, ok := a.vacate(a.met[i], visited); ok {
				a.met[free], a.met[i] = a.met[i], nil
				return i, true
			}
		}
	}
	return 0, false
}

// meet gives step i its event. An event never moves into or out of a group.
func (a *Asserter) meet(i int, e trace.Event, candidates []int) {
	for _, g := range a.steps[i].groups {
		a.bound[g.name], candidates = g.key(e), nil
	}
	a.met[i] = slices.DeleteFunc(append([]int{}, candidates...), func(j int) bool { return len(a.steps[j].groups) > 0 })
}

func (a *Asserter) missing(i int) bool {
	return a.met[i] == nil && (a.steps[i].kind == required || a.steps[i].kind == syncPoint)
}

func (a *Asserter) unmet(from, to int) (n int) {
	for i := from; i < to; i++ {
		if a.missing(i) {
			n++
		}
	}
	return n
}

// Err returns nil if the events so far are all that was expected. Otherwise
// it says what went wrong, and lists the steps and the latest events.
func (a *Asserter) Err() error {
	var b strings.Builder
	if n := a.unmet(0, len(a.steps)); a.failure != "" {
		b.WriteString(a.failure)
	} else if n > 0 {
		fmt.Fprintf(&b, "the events ended with %d still expected", n)
	} else {
		return nil
	}
	b.WriteString("\nexpected:")
	from := 0
	for from < len(a.steps) && !a.missing(from) {
		from++
	}
	from = max(0, from-shown/2)
	if from > 0 {
		fmt.Fprintf(&b, "\n  (%d earlier steps)", from)
	}
	for i := from; i < min(from+shown, len(a.steps)); i++ {
		state := ""
		if a.missing(i) {
			state = "missing"
		} else if a.met[i] != nil {
			state = "seen"
		}
		fmt.Fprintf(&b, "\n  %-7s  %s", state, &a.steps[i])
	}
	if rest := len(a.steps) - from - shown; rest > 0 {
		fmt.Fprintf(&b, "\n  (%d more steps)", rest)
	}
	fmt.Fprintf(&b, "\nseen (the last %d of %d):", len(a.seen), a.count)
	for _, line := range a.seen {
		b.WriteString("\n  " + line)
	}
	return errors.New(b.String())
}
