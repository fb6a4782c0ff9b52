package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A Distribution says how the durations of the calls with one name are spread.
type Distribution struct {
	callstack.Stat
	// The percentiles are exact, by nearest rank: P90 is the shortest duration
	// that at least 90% of the calls do not exceed.
	P50, P90, P99 int64
	// Histogram counts the calls by powers of two of nanoseconds.
	Histogram []Bucket
}

// Durations returns the distribution of each name, largest total first.
func Durations(ctx context.Context, run *trace.Run, o Options) ([]Distribution, error) {
	stats, err := o.profile(ctx, run)
	if err != nil {
		return nil, err
	}
	var names frames
	all := make([]Distribution, len(stats))
	for _, s := range stats {
		all[names.number(s.Name, s.Category)].Stat = s
	}
	names.close()
	l, bounds, durations := &lookup{}, o.bounds(), newSorter(ctx, &o, 2)
	defer durations.close()
	o.Filter.Tracks = o.tracks(run)
	for c := range checked(ctx, l, run.CallsByLane(o.Filter)) {
		if !durations.add(int64(names.number(c.Name, c.Category)), extent(c).Clip(bounds).Length()) {
			break
		}
	}
	var h histogram
	var rank int64
	for r := range durations.all() {
		d := &all[r[0]]
		h.add(r[1])
		for i, p := range [...]*int64{&d.P50, &d.P90, &d.P99} {
			if rank*100 < d.Calls*[...]int64{50, 90, 99}[i] {
				*p = r[1]
			}
		}
		if rank++; rank == d.Calls {
			d.Histogram, h, rank = h.buckets(), histogram{}, 0
		}
	}
	if err := cmp.Or(l.err, durations.err); err != nil {
		return nil, err
	}
	return all, nil
}

// A TimeProfile is a profile over time: self time by name, in bins of equal length.
type TimeProfile struct {
	Bins []interval.Interval
	// Series has the names with most self time, largest first, and then one named
	// [Rest] for all others, if there are any.
	Series []Series
}

// A Series is one name's self time in each bin, summed over tracks.
type Series struct {
	Name     string
	Category callstack.Category
	Self     []int64
}

const mostCells = 1 << 24

// Phases divides the window into some bins, fewer if it is too short, and
// follows some names through them.
func Phases(ctx context.Context, run *trace.Run, o Options, bins, names int) (*TimeProfile, error) {
	stats, err := o.profile(ctx, run)
	if err != nil {
		return nil, err
	}
	window := o.window(run)
	if names = min(names, len(stats)); bins < 1 || names < 0 || bins > mostCells/(names+1) {
		return nil, fmt.Errorf("a time profile needs at least one bin, and has at most %d bins × names", mostCells)
	}
	p := &TimeProfile{Bins: divide(window, bins)}
	slices.SortStableFunc(stats, func(a, b callstack.Stat) int {
		return cmp.Or(cmp.Compare(flag(a.Name == Rest), flag(b.Name == Rest)), cmp.Compare(b.Self, a.Self))
	})
	var followed frames // each has the number of its series
	for i, s := range stats[:min(names+1, len(stats))] {
		if i == names || s.Name == Rest {
			p.Series = append(p.Series, Series{Rest, 0, make([]int64, len(p.Bins))})
			break
		}
		followed.number(s.Name, s.Category)
		p.Series = append(p.Series, Series{s.Name, s.Category, make([]int64, len(p.Bins))})
	}
	followed.close()
	selects, err := run.Selects(o.Filter)
	if err != nil {
		return nil, err
	}
	l, bin := newLookup(run), 0
	visit := func(part interval.Interval, c *callstack.Call) {
		if c == nil || c.Self == 0 {
			return
		} else if selected, err := selects(c); !selected {
			l.fail(err)
			return
		}
		p.Series[min(int(followed.number(c.Name, c.Category)), len(p.Series)-1)].Self[bin] += part.Length()
	}
	for _, t := range withCalls(o.tracks(run)) {
		for lane := range t.Lanes() {
			for bin = 0; bin < len(p.Bins) && l.err == nil; bin++ {
				l.overLane(t, lane, p.Bins[bin], visit)
				l.fail(ctx.Err())
			}
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	return p, nil
}

// divide cuts a window into n parts whose lengths differ by 1 at most.
func divide(window interval.Interval, n int) []interval.Interval {
	parts := make([]interval.Interval, max(1, min(int64(n), window.Length())))
	start := window.Start
	for i := range parts {
		high, low := bits.Mul64(uint64(window.Length()), uint64(i+1))
		offset, _ := bits.Div64(high, low, uint64(len(parts)))
		parts[i] = interval.Interval{Start: start, End: window.Start + int64(offset)}
		start = parts[i].End
	}
	return parts
}
