package analysis

import (
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
)

// A visitor takes a stretch of time and the innermost call in it, which is nil
// outside any call and otherwise valid only until it returns.
type visitor func(interval.Interval, *callstack.Call)

// over visits every part of a stretch of a thread's time.
func (l *lookup) over(track *callstack.Track, stretch interval.Interval, visit visitor) {
	l.overLane(track, 0, stretch, visit)
}

func (l *lookup) overLane(track *callstack.Track, lane int, stretch interval.Interval, visit visitor) {
	l.fail(l.finder.Over(track, lane, stretch.Start, stretch.End, func(from, to int64, c *callstack.Call) {
		visit(interval.Interval{Start: from, End: to}, c)
	}))
}

// firstThreads returns the main thread of each process: that whose first call is earliest,
// unless it only serves another.
func (l *lookup) firstThreads(tracks []*callstack.Track) map[place]*callstack.Track {
	threads, starts := map[place]*callstack.Track{}, map[place]int64{}
	for _, t := range threadsOf(tracks) {
		start := l.began(t)
		if l.beginsByServing(t) {
			start = math.MaxInt64
		}
		if p := processOf(t); threads[p] == nil || start < starts[p] {
			threads[p], starts[p] = t, start
		}
	}
	return threads
}

func (l *lookup) beginsByServing(t *callstack.Track) bool {
	if !t.MayHave(callstack.Serves) {
		return false
	}
	calls := 0
	for c, err := range l.run.CallsByLane(callstack.Filter{Tracks: []*callstack.Track{t}}) {
		if l.fail(err); c.Depth == 1 && c.Is(callstack.Serves) {
			return true
		} else if calls++; calls == 16 {
			break
		}
	}
	return false
}

func isThread(t *callstack.Track) bool {
	return t.Kind == callstack.KindThread && t.Device == "" && !t.Derived
}

// threadsOf returns the threads that have calls.
func threadsOf(tracks []*callstack.Track) []*callstack.Track {
	return slices.DeleteFunc(slices.Clone(tracks), func(t *callstack.Track) bool { return !isThread(t) || t.Calls == 0 })
}
