package analysis

import (
	"context"
	"math"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
)

// mostPeers is how many other threads are looked at.
const mostPeers = 256

// busyMeanwhile returns the other thread of a track's process that was at work for most of a
// stretch, or nil. A thread that is outside any call is often waiting for that one.
func (l *lookup) busyMeanwhile(track *callstack.Track, stretch interval.Interval) (busiest *callstack.Track) {
	if l.threads == nil {
		l.threads, l.length = map[place][]*callstack.Track{}, new(Options).recorded(l.run)
		for _, t := range l.run.Tracks() {
			if peers := l.threads[processOf(t)]; isThread(t) && t.Calls > 0 && len(peers) < mostPeers {
				l.threads[processOf(t)] = append(peers, t)
			}
		}
	}
	most := stretch.Length() / 2
	for _, t := range l.threads[processOf(track)] {
		if t == track {
			continue
		}
		var busy int64
		l.over(t, stretch, func(part interval.Interval, c *callstack.Call) {
			if c != nil && !c.Is(callstack.Waits) && !dormant(c.Self, l.length) {
				busy += part.Length()
			}
		})
		if busy > most {
			busiest, most = t, busy
		}
	}
	return busiest
}

// dormant reports whether a call's own time fills the run's. Nothing shows that such a call
// does anything, and a background thread that sleeps looks just so.
func dormant(self, run int64) bool { return share(self, run) >= 0.95 }

// served visits the outermost calls with which a helper thread serves the main one, as a backward
// pass does. It says whether the main thread stood still since the call before, and during this one.
func (l *lookup) served(ctx context.Context, helper, main *callstack.Track, window interval.Interval, visit func(c *callstack.Call, before, during bool) bool) {
	if !helper.MayHave(callstack.Serves) {
		return
	}
	still := func(from, to int64) bool {
		parts := 0
		l.over(main, interval.Interval{Start: from, End: to}, func(interval.Interval, *callstack.Call) { parts++ })
		return parts <= 1
	}
	const patience = 256 // calls, within which a helper shows itself as one
	last, others := max(window.Start, l.run.Start()), 0
	for c := range checked(ctx, l, l.run.CallsByLane(callstack.Filter{From: window.Start, To: window.End, Tracks: []*callstack.Track{helper}})) {
		if c.Depth == 1 && c.Lane == 0 && c.Is(callstack.Serves) {
			if !visit(c, still(last, c.Start), still(c.Start, c.End)) {
				return
			}
			last, others = c.End, math.MinInt
		} else if others++; others == patience {
			return
		}
	}
}

func lastName(t *callstack.Track) string { return t.Path[len(t.Path)-1] }
