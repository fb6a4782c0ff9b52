package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/symbol"
	"github.com/stateline-go/stateline/trace"
)

// A Finding is something about a run's time that is worth saying.
type Finding struct {
	// Kind is cause, slow_step, gpu_idle, gpu_unused, launch_bound, exposed_communication, exposed_copy,
	// hot_kernel, hot_function, outlier, imbalance, or the name of a [WaitKind].
	Kind string
	Text string // plain sentences, with their figures
	// Time is what is at stake, for one device, rank or thread.
	Time int64
	// Command is the stateline command that shows more, without its trace.
	Command string
	// Window and Call are the place to look at, or the clearest of several. One of the two is set, or both.
	Window interval.Interval
	Call   callstack.CallID
}

const (
	mostFindings = 5
	// mostNames is how many names, of those with most time, a finding may be about.
	mostNames = 1 << 14
	// worthSaying is the share of the time in question that a finding must concern.
	worthSaying = 0.05
)

// Findings returns the few findings that matter most: the cause of the waits, and then by their Time. There are
// none if nothing stands out, or if there are no calls or no clock. The filter's
// category and names are ignored.
func Findings(ctx context.Context, run *trace.Run, o Options) ([]Finding, error) {
	if o.resolve(run); run.Clockless || o.unresolved != nil {
		return nil, o.unresolved
	}
	o.Filter, o.GroupBy = o.Filter.On(o.Filter.Tracks...), ByAll
	f := &finder{ctx: ctx, run: run, o: o, length: o.recorded(run), waited: map[*callstack.Track]int64{}}
	f.processes = int64(max(1, len(ByProcess.split(threadsOf(o.tracks(run))))))
	var err error
	if f.stats, err = profile(ctx, run, o.Filter, mostNames); err != nil {
		return nil, err
	}
	for _, s := range f.stats {
		if s.Is(callstack.Profiles) {
			f.length = max(1, f.length-s.Total/f.processes) // such calls may overlap
		}
	}
	for _, look := range []func() error{f.findServed, f.findDevices, f.atWaits, f.atDevices, f.atSteps, f.atImbalance, f.atHost} {
		if err := cmp.Or(look(), f.err); err != nil && !errors.As(err, new(*MissingError)) {
			return nil, err
		}
	}
	f.found = slices.DeleteFunc(f.found, func(x Finding) bool { return share(x.Time, f.length) < 0.01 })
	if len(f.found) > mostFindings && f.repeatsCause {
		f.found = slices.DeleteFunc(f.found, func(x Finding) bool { return x.Kind == "imbalance" })
	}
	slices.SortStableFunc(f.found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(flag(b.Kind == "cause"), flag(a.Kind == "cause")), cmp.Compare(b.Time, a.Time))
	})
	return f.found[:min(len(f.found), mostFindings)], nil
}

type finder struct {
	ctx     context.Context
	run     *trace.Run
	o       Options
	length  int64 // of the window
	stats   []callstack.Stat
	devices []Breakdown
	busy    int64 // the time for which devices work or have work queued, added up
	// slack is the most time that a device has nothing to do, and so all that the host can cost.
	slack int64
	// served holds, by name, the time that main threads stand still for their helpers.
	served    map[string]int64
	waited    map[*callstack.Track]int64 // for other tracks
	processes int64                      // that have threads
	found     []Finding
	err       error // of a search for an example
	// mentioned holds the names that a finding has blamed already.
	mentioned    []string
	repeatsCause bool // the finding of imbalance blames one of those
}

// say adds a finding, and returns it for a place to be added.
func (f *finder) say(kind string, time int64, command, format string, args ...any) *Finding {
	f.found = append(f.found, Finding{Kind: kind, Time: time, Command: command, Text: fmt.Sprintf(format, args...)})
	return &f.found[len(f.found)-1]
}

var duration = output.FormatDuration

// percent rounds a share, but not to all or nothing.
func percent(part, whole int64) string {
	s := share(part, whole)
	switch {
	case part == whole:
		return "all"
	case part == 0:
		return "none"
	case part < whole && s >= 0.9995:
		return "over 99.9%"
	case part < whole && s >= 0.99, s < 0.01:
		return fmt.Sprintf("%.1f%%", 100*s)
	}
	return fmt.Sprintf("%.0f%%", 100*s)
}

// brief quotes a name, cut to fit in a sentence.
func brief(name string) string { return `"` + symbol.Short(name, 60) + `"` }

// briefPath names the end of a call path.
func briefPath(path []string) string {
	if len(path) == 1 {
		return brief(path[0])
	}
	return brief(path[len(path)-1]) + " under " + brief(path[len(path)-2])
}

// heaviest returns the key of the items with most time, the first of equals, and that time.
func heaviest[T any, K comparable](items []T, weigh func(*T) (K, int64)) (most K, time int64) {
	times := map[K]int64{}
	for i := range items {
		key, t := weigh(&items[i])
		if times[key] += t; times[key] > time {
			most, time = key, times[key]
		}
	}
	return most, time
}

// waiting reports whether calls with a name mostly wait, so that their time is an
// effect and not a cause.
// A call that takes far longer than all the devices' work is not waiting for that.
func (f *finder) waiting(s *callstack.Stat) bool {
	if 2*f.served[s.Name] > s.Self {
		return true
	}
	if s.Is(callstack.Blocks | callstack.WaitsForOwn) {
		return f.busy == 0 || s.Self/4 < f.busy
	}
	// A step's own time is mostly that of its other threads.
	return s.Category&(callstack.MPI|callstack.Sync) != 0 || s.Is(callstack.Waits|callstack.IsStep|callstack.Profiles)
}

func (f *finder) findServed() error {
	l, threads := newLookup(f.run), threadsOf(f.o.tracks(f.run))
	f.served, f.slack = map[string]int64{}, f.length
	if !slices.ContainsFunc(threads, func(t *callstack.Track) bool { return t.MayHave(callstack.Serves) }) {
		return nil
	}
	mains := l.firstThreads(threads)
	for _, t := range threads {
		main, last := mains[processOf(t)], int64(0)
		if main == t {
			continue
		}
		l.served(f.ctx, t, main, f.o.bounds(), func(c *callstack.Call, before, during bool) bool {
			stretch := extent(c)
			if before && last != 0 {
				stretch.Start = last
			}
			if last = c.End; during {
				l.over(main, stretch, func(part interval.Interval, waiting *callstack.Call) {
					if waiting != nil {
						f.served[waiting.Name] += part.Length()
					}
				})
			}
			return true
		})
	}
	return l.err
}

// atImbalance looks only at ranks and OpenMP threads, since other threads need
// not be meant to do the same.
func (f *finder) atImbalance() error {
	tracks := f.o.tracks(f.run)
	ranks := slices.DeleteFunc(slices.Clone(tracks), func(t *callstack.Track) bool { return !t.HasRank })
	o, noun := f.o, "ranks"
	if o.Filter.Tracks, o.GroupBy = ranks, ByProcess; len(ByProcess.split(ranks)) < 2 {
		o.Filter.Tracks = slices.DeleteFunc(tracks, func(t *callstack.Track) bool { return !t.Has(callstack.OpenMP) })
		o.GroupBy, noun = ByThread, "threads"
	}
	if len(o.Filter.Tracks) < 2 {
		return nil
	}
	all, err := Imbalances(f.ctx, f.run, o)
	communicates := o.communicates()
	for _, b := range all {
		if share(b.Excess(), f.length) >= worthSaying && b.Ratio() >= 1.2 && !f.waiting(&b.stat) && !b.stat.Is(callstack.Communicates) && !communicates(b.Name, b.stat.Is) {
			slowest := b.Slowest.Name
			if o.GroupBy == ByThread {
				slowest = threadLabel(b.Slowest.Tracks[0])
			}
			f.say("imbalance", b.Excess(), "imbalance", "The work is uneven: %s spends %s in %s itself, %.1f times the mean of %d %s (%s).",
				slowest, duration(b.Max), brief(b.Name), b.Ratio(), b.Groups, noun, duration(b.Mean)).Call = b.stat.Slowest
			f.repeatsCause, f.mentioned = slices.Contains(f.mentioned, b.Name), append(f.mentioned, b.Name)
			break
		}
	}
	return err
}

// atHost looks for a name that takes much of the threads' time, and for one call
// that is far slower than its like.
func (f *finder) atHost() error {
	o := f.o
	o.Filter.Tracks = threadsOf(o.tracks(f.run))
	if len(o.Filter.Tracks) == 0 {
		return nil
	}
	if len(o.Filter.Tracks) < len(withCalls(f.o.tracks(f.run))) {
		var err error
		if f.stats, err = profile(f.ctx, f.run, o.Filter, mostNames); err != nil {
			return err
		}
	}
	var all, excess int64
	whole := new(Options).recorded(f.run)
	var hot, odd callstack.Stat
	for _, s := range f.stats {
		if s.Is(callstack.Profiles) || f.busy > 0 && dormant(s.Self/s.Calls, whole) {
			continue
		}
		if all += s.Self; s.Name == Rest || slices.Contains(f.mentioned, s.Name) {
			continue
		}
		if s.Self > hot.Self && (!f.waiting(&s) || s.Is(callstack.SetsUp)) {
			hot = s
		}
		// A call that is slow in its children is not the one to name.
		if others := (s.Total - s.Max) / max(s.Calls-1, 1); s.Calls >= leastSample && s.Max/5 > others && s.Self >= s.Total/2 &&
			s.Max-others > excess && !f.waiting(&s) {
			odd, excess = s, s.Max-others
		}
	}
	// What is at stake is the time of one process, or of one thread of a team.
	team := len(slices.DeleteFunc(slices.Clone(o.Filter.Tracks), func(t *callstack.Track) bool { return !t.Has(callstack.OpenMP) }))
	if stake := min(hot.Self/int64(max(team, len(ByProcess.split(o.Filter.Tracks)))), f.slack); share(hot.Self, all) >= 0.2 && share(stake, f.length) >= worthSaying && hot.Name != odd.Name {
		f.say("hot_function", stake, "tree --bottom-up", "%s itself takes %s in %s, %s of the time in host calls.",
			brief(hot.Name), duration(hot.Self), counted(hot.Calls, "call", "calls"), percent(hot.Self, all)).Call = hot.Slowest
	}
	if share(min(excess, f.slack), f.length) < worthSaying {
		return nil
	}
	c, err := f.run.Call(odd.Slowest)
	if err != nil {
		return err
	}
	found := f.say("outlier", min(excess, f.slack), "durations", "One call of %s takes %s, at %s on %s; the other %s take %s on average.",
		brief(odd.Name), duration(odd.Max), f.offset(c.Start), Label(c.Track), output.FormatCount(odd.Calls-1), duration(odd.Max-excess))
	found.Call, found.Window = c.ID, extent(&c)
	return nil
}

func (f *finder) offset(time int64) string { return "+" + duration(time-f.run.Start()) }
