package align

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A link is the fastest message from one process to another. Its latency is negative if it arrives before it is sent.
type link struct {
	from, to int
	latency  int64
}

// A wish says by how much more one process is best shifted than another.
type wish struct {
	from, to int
	by       int64
	doubt    int64 // lower wishes are granted first
}

func (s *solver) processes() []Shift {
	links, by := s.fastestMessages(), make([]int64, len(s.units))
	fault := s.worstFault(links, by, false)
	if fault == 0 {
		return nil
	}
	connected := newSets(len(by))
	wishes := s.endingTogether(connected)
	for _, l := range links {
		connected.join(l.from, l.to)
		if i, ok := slices.BinarySearchFunc(links, link{from: l.to, to: l.from}, compareLinks); ok && l.from < l.to {
			back := links[i].latency
			wishes = append(wishes, wish{l.from, l.to, (back - l.latency) / 2, max(back+l.latency, 0)})
		}
	}
	grant(wishes, by)
	if by = s.putInOrder(links, by, fault); by == nil {
		return nil
	}
	for i := range s.units {
		u := &s.units[i]
		if u.By = by[i] - by[connected.find(i)]; u.By != 0 && !slices.ContainsFunc(u.Tracks, func(t *callstack.Track) bool { return t.Clock != "" }) {
			return nil // its source cannot shift it
		}
		u.Tracks = slices.DeleteFunc(u.Tracks, func(t *callstack.Track) bool { return t.Clock == "" })
	}
	return s.units
}

func compareLinks(a, b link) int { return cmp.Or(a.from-b.from, a.to-b.to) }

// at returns the process of a track, and a time on it once its device is moved.
func (s *solver) at(t *callstack.Track, time int64) (unit int, moved int64) {
	if t.Device != "" {
		time += s.moved[t.Clock]
	}
	return s.unitOf[t.ID], time
}

func (s *solver) fastestMessages() []link {
	// After a send that was lost, each receive is paired with a later send than its own.
	if slices.ContainsFunc(s.run.Diagnostics, func(d trace.Diagnostic) bool { return d.Name == "receive_without_send" }) {
		return nil
	}
	fastest := map[[2]int]link{}
	for e := range each(s, s.run.Edges(callstack.EdgeFilter{Kind: callstack.Message})) {
		from, sent := s.at(e.From.Track, e.From.Time)
		to, received := s.at(e.To.Track, e.To.Time)
		if known, ok := fastest[[2]int{from, to}]; from != to && (!ok || received-sent < known.latency) {
			fastest[[2]int{from, to}] = link{from, to, received - sent}
		}
	}
	return slices.SortedFunc(maps.Values(fastest), compareLinks)
}

// eachCollective visits those that hold all their members.
func (s *solver) eachCollective(visit func(*callstack.Collective)) {
	for c := range each(s, s.run.Collectives(callstack.Filter{})) {
		if c.Synchronizes() {
			visit(&c)
		}
	}
}

// endingTogether wishes each process to leave its collectives when their lowest member does, in the median.
func (s *solver) endingTogether(connected sets) []wish {
	// Each keeps some that are spread evenly over the run.
	type samples struct {
		kept         []int64
		seen, stride int
	}
	const most = 64
	all := map[[2]int]*samples{}
	s.eachCollective(func(c *callstack.Collective) {
		lowest := slices.MinFunc(c.Members, func(a, b callstack.Participant) int { return s.unitOf[a.Track.ID] - s.unitOf[b.Track.ID] })
		from, left := s.at(lowest.Track, lowest.Exit)
		for _, m := range c.Members {
			to, exit := s.at(m.Track, m.Exit)
			if connected.join(from, to); to == from || strings.HasPrefix(c.Op, "i") { // a nonblocking one ends when it is asked for
				continue
			}
			p := all[[2]int{from, to}]
			if p == nil {
				p = &samples{stride: 1}
				all[[2]int{from, to}] = p
			}
			if p.seen%p.stride == 0 {
				p.kept = append(p.kept, left-exit)
			}
			if p.seen++; len(p.kept) == most {
				for i := range most / 2 {
					p.kept[i] = p.kept[2*i]
				}
				p.kept, p.stride = p.kept[:most/2], 2*p.stride
			}
		}
	})
	var wishes []wish
	for pair, p := range all {
		slices.Sort(p.kept)
		wishes = append(wishes, wish{pair[0], pair[1], p.kept[len(p.kept)/2], -int64(p.seen)})
	}
	return wishes
}

// grant sets shifts by the surest wishes that do not contradict each other.
func grant(wishes []wish, by []int64) {
	slices.SortFunc(wishes, func(a, b wish) int { return cmp.Or(cmp.Compare(a.doubt, b.doubt), a.from-b.from, a.to-b.to) })
	placed, members := newSets(len(by)), make([][]int, len(by))
	for i := range members {
		members[i] = []int{i}
	}
	for _, w := range wishes {
		stays, moves, change := placed.find(w.from), placed.find(w.to), by[w.from]+w.by-by[w.to]
		if !placed.join(stays, moves) {
			continue
		}
		if moves < stays {
			stays, moves, change = moves, stays, -change
		}
		for _, unit := range members[moves] {
			by[unit] += change
		}
		members[stays], members[moves] = append(members[stays], members[moves]...), nil
	}
}

// putInOrder moves processes forwards from where they are wished until no fault is left. Failing
// that it returns the wished shifts if they at least halve the worst fault, and otherwise nil.
func (s *solver) putInOrder(links []link, wished []int64, before int64) []int64 {
	const mostPasses = 16
	by := slices.Clone(wished)
	for range mostPasses {
		if s.worstFault(links, by, true) == 0 {
			return by
		}
	}
	if s.worstFault(links, wished, false) > before/2 {
		return nil
	}
	return wished
}

// worstFault returns by how much an effect precedes its cause in another process at most, under some
// shifts. With mend, it moves the process of each such effect forwards as it goes.
func (s *solver) worstFault(links []link, by []int64, mend bool) (worst int64) {
	note := func(unit int, fault int64) bool {
		if worst = max(worst, fault); mend && fault > 0 {
			by[unit] += fault
		}
		return mend && fault > 0
	}
	// A chain of messages may be as long as there are processes.
	for again, passes := true, min(len(by), 1<<24/(len(links)+1))+1; again && passes > 0; passes-- {
		again = false
		for _, l := range links {
			again = note(l.to, by[l.from]-by[l.to]-l.latency) || again
		}
	}
	s.eachCollective(func(c *callstack.Collective) {
		last, latest := -1, int64(math.MinInt64)
		for _, m := range c.Members {
			if unit, enter := s.at(m.Track, m.Enter); enter+by[unit] > latest {
				last, latest = unit, enter+by[unit]
			}
		}
		for _, m := range c.Members {
			if unit, exit := s.at(m.Track, m.Exit); unit != last {
				note(unit, latest-exit-by[unit])
			}
		}
	})
	return worst
}
