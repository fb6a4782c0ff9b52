// Package align finds the constant shifts of a run's clocks under which no effect precedes its cause.
//
//  1. A device whose work starts before its launches is moved forwards, until none does.
//  2. Each process is placed so that synchronising collectives end together, or else so that the
//     fastest messages each way take equally long.
//  3. Any that still receives before the send, or leaves a collective before another has entered, is
//     moved forwards, until all is in order. If that never ends, the clocks drift, and step 2 stands.
//  4. All is moved so that the lowest rank stays put.
package align

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A Shift moves a process with its devices, or a device against its host.
type Shift struct {
	Name   string
	Tracks []*callstack.Track
	By     int64
}

// Shifts returns what to move, largest first. That is nothing if all is in order, or if no shifts would help.
func Shifts(ctx context.Context, run *trace.Run) ([]Shift, error) {
	s := newSolver(run.WithContext(ctx))
	shifts := slices.Concat(s.devices(), s.processes())
	shifts = slices.DeleteFunc(shifts, func(s Shift) bool { return s.By == 0 })
	slices.SortStableFunc(shifts, func(a, b Shift) int { return cmp.Compare(max(b.By, -b.By), max(a.By, -a.By)) })
	if s.err != nil || len(shifts) > 0 && max(shifts[0].By, -shifts[0].By) > math.MaxInt64/8 { // no clock is decades off
		return nil, s.err
	}
	return shifts, nil
}

type solver struct {
	run    *trace.Run
	units  []Shift          // the processes, lowest rank first
	unitOf []int            // by track
	moved  map[string]int64 // the devices' shifts, by clock
	err    error            // the first in reading the run, which makes all results void
}

// each yields some of the run's items, until the solver has an error.
func each[T any](s *solver, items iter.Seq2[T, error]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item, err := range items {
			if s.err = cmp.Or(s.err, err); s.err != nil || !yield(item) {
				return
			}
		}
	}
}

// newSolver divides the tracks into what moves together: a rank or a process, with any that shares a clock with it.
func newSolver(run *trace.Run) *solver {
	tracks := run.Tracks()
	s := &solver{run: run, unitOf: make([]int, len(tracks)), moved: map[string]int64{}}
	sets, first := newSets(len(tracks)), map[[2]string]int{}
	for _, t := range tracks {
		for _, key := range [][2]string{{"process", t.Host + " " + nameOf(t)}, {"clock", t.Clock}} {
			if other, ok := first[key]; ok && key[1] != "" {
				sets.join(other, t.ID)
			} else {
				first[key] = t.ID
			}
		}
	}
	slices.SortStableFunc(tracks, func(a, b *callstack.Track) int { return cmp.Compare(rankOf(a), rankOf(b)) })
	numbers := map[int]int{}
	for _, t := range tracks {
		n, ok := numbers[sets.find(t.ID)]
		if !ok {
			n, numbers[sets.find(t.ID)], s.units = len(s.units), len(s.units), append(s.units, Shift{Name: nameOf(t)})
		}
		s.unitOf[t.ID], s.units[n].Tracks = n, append(s.units[n].Tracks, t)
	}
	return s
}

func rankOf(t *callstack.Track) int {
	if t.HasRank {
		return t.Rank
	}
	return math.MaxInt
}

func nameOf(t *callstack.Track) string {
	if t.HasRank {
		return "rank " + strconv.Itoa(t.Rank)
	}
	return cmp.Or(t.Process, t.Device, t.String())
}

// devices moves each device that has a clock of its own by the least that puts its work after its
// launches. One early start among many in order is rather a wrong link than a wrong clock. And if the
// work of one queue starts promptly, that clock is right, and the device has two.
func (s *solver) devices() (shifts []Shift) {
	type lag struct {
		track                *callstack.Track
		launches             int
		greatest, runnerUp   int64
		sharesClockWithHosts bool
		promptest            map[*callstack.Track]int64 // the least latency of each queue
	}
	var lags []*lag
	byClock := map[string]*lag{}
	for e := range each(s, s.run.Edges(callstack.EdgeFilter{Kind: callstack.Launch})) {
		l := byClock[e.To.Track.Clock]
		if l == nil {
			l = &lag{track: e.To.Track, promptest: map[*callstack.Track]int64{}}
			byClock[l.track.Clock], lags = l, append(lags, l)
		}
		l.launches, l.sharesClockWithHosts = l.launches+1, l.sharesClockWithHosts || e.From.Track.Clock == l.track.Clock
		early := e.From.Time - e.To.Time
		if least, ok := l.promptest[e.To.Track]; !ok || -early < least {
			l.promptest[e.To.Track] = -early
		}
		l.greatest, l.runnerUp = max(l.greatest, early), max(l.runnerUp, min(l.greatest, early))
	}
	const few, usualLatency = 16, 20_000
	for _, l := range lags {
		twoClocks := slices.ContainsFunc(slices.Collect(maps.Values(l.promptest)), func(least int64) bool {
			return least >= 0 && least < 5*usualLatency && l.greatest > 10*usualLatency
		})
		if l.track.Clock != "" && !twoClocks && !l.sharesClockWithHosts && (l.launches < few || l.greatest <= 2*l.runnerUp+usualLatency) {
			s.moved[l.track.Clock] = l.greatest
			shifts = append(shifts, Shift{cmp.Or(l.track.Device, l.track.String()) + ", against its host,", []*callstack.Track{l.track}, l.greatest})
		}
	}
	return shifts
}

// sets are disjoint sets of numbers.
type sets []int

func newSets(n int) sets { return slices.Repeat(sets{-1}, n) }

func (s sets) find(n int) int {
	if s[n] < 0 {
		return n
	}
	s[n] = s.find(s[n])
	return s[n]
}

// join makes one set of two, whose lowest number stands for it, and reports whether they were two.
func (s sets) join(a, b int) bool {
	a, b = s.find(a), s.find(b)
	if a != b {
		s[max(a, b)] = min(a, b)
	}
	return a != b
}
