package analysis

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// Regressions returns the changes whose total time grew by more than a fraction of
// what it was, and by at least some nanoseconds, unless that is noise. What was
// added has grown by more than any fraction. Finding none means little if
// [Difference.Doubt] is set.
func (d *Difference) Regressions(fraction float64, least int64) []Change {
	return slices.DeleteFunc(slices.Clone(d.Changes), func(c Change) bool {
		growth := c.After.Total - c.Before.Total
		return c.Noise || growth < least || float64(growth) <= fraction*float64(c.Before.Total)
	})
}

// leastSample is how many calls it takes to tell noise from a change.
const leastSample = 5

// isNoise reports whether the mean duration moved by less than two standard errors. Those
// come from the spread before the change, since stalls would otherwise excuse themselves.
// It must also hold without each side's slowest call, which is often a warm-up.
func isNoise(before, after callstack.Stat) bool {
	within := func(a, b callstack.Stat) bool {
		return math.Abs(b.Mean-a.Mean) <= 2*a.StdDev*math.Sqrt(1/float64(a.Calls)+1/float64(b.Calls))+0.5 // of a nanosecond
	}
	return min(before.Calls, after.Calls) >= leastSample && within(before, after) && within(withoutSlowest(before), withoutSlowest(after))
}

func withoutSlowest(s callstack.Stat) callstack.Stat {
	n, mean := float64(s.Calls), float64(s.Total-s.Max)/float64(s.Calls-1)
	squares := s.StdDev*s.StdDev*(n-1) - (float64(s.Max)-s.Mean)*(float64(s.Max)-mean)
	return callstack.Stat{Calls: s.Calls - 1, Mean: mean, StdDev: math.Sqrt(max(squares, 0) / (n - 2))}
}

// pool adds the figures of some calls to those of others, which may be none.
func pool(sum, s *callstack.Stat) {
	m, n := float64(sum.Calls), float64(s.Calls)
	squares := s.StdDev * s.StdDev * (n - 1) // of the durations' distances from their mean
	if sum.Calls == 0 {
		sum.Min, sum.Max = s.Min, -1
	} else {
		apart := float64(s.Total)/n - sum.Mean
		squares += sum.StdDev*sum.StdDev*(m-1) + apart*apart*m*n/(m+n)
	}
	sum.Calls, sum.Total, sum.Self, sum.Min = sum.Calls+s.Calls, sum.Total+s.Total, sum.Self+s.Self, min(sum.Min, s.Min)
	sum.Mean, sum.StdDev = float64(sum.Total)/(m+n), math.Sqrt(squares/max(m+n-1, 1))
	if s.Max > sum.Max || s.Max == sum.Max && s.Slowest < sum.Slowest {
		sum.Max, sum.Slowest = s.Max, s.Slowest
	}
}

// once returns the figures of one duration.
func once(time int64) *callstack.Stat {
	return &callstack.Stat{Calls: 1, Total: time, Self: time, Min: time, Max: time}
}

// varying matches what differs between two runs of one program: the number of a step,
// and an address. Its groups are what comes before.
var varying = regexp.MustCompile(`(#|(?i:step|iter|iteration|epoch|batch)[ _:=#\[(-]*)\d+|((?:^|[^0-9A-Za-z])0x)[0-9A-Fa-f]+`)

var beforeVarying = []string{"#", "step", "iter", "epoch", "batch", "0x"}

// steady returns a name with a star for each of those. A kernel's numbers say which it is.
func steady(name string, category callstack.Category) string {
	if category == callstack.Kernel {
		return name
	}
	// Looking for the words first is ten times as fast.
	lower := strings.ToLower(name)
	if !slices.ContainsFunc(beforeVarying, func(word string) bool { return strings.Contains(lower, word) }) {
		return name
	}
	return varying.ReplaceAllString(name, "$1$2*")
}

// doubt says why the second side may look faster than it was, or returns "".
func (d *Difference) doubt(before, after Side) string {
	fewer := slices.ContainsFunc(d.Changes, func(c Change) bool { return c.After.Calls < c.Before.Calls })
	for _, lost := range after.Run.Diagnostics {
		had := diagnostic(before.Run, lost.Name)
		// It is usual to compare one rank of each run.
		if lost.Effect == trace.EventsLost && (had == nil || fewer && before.Run != after.Run && (lost.Name != missingRanks || lost.Count > had.Count)) {
			return fmt.Sprintf("the second side has lost events (%s: %s)", lost.Name, lost.First)
		}
	}
	count := func(side Side) [2]int {
		o := &Options{Filter: side.Filter}
		workers := slices.DeleteFunc(o.tracks(side.Run), func(t *callstack.Track) bool { return !t.HasRank && !hasOperations(t) })
		return [2]int{len(o.devices(side.Run)), len(ByProcess.split(workers))}
	}
	first, second := count(before), count(after)
	for i, noun := range []string{"devices", "processes"} {
		if second[i] < first[i] {
			return fmt.Sprintf("the second side has %d of the first side's %d %s", second[i], first[i], noun)
		}
	}
	return ""
}
