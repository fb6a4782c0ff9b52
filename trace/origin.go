package trace

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/internal/recent"
)

// An Origin is what a source knows of the recording that it reads. A build uses it to
// put sources on one clock, to join the periods of a process, and to tell runs apart.
// Every field may be left out.
type Origin struct {
	// Epoch is what to add to the source's times to get those of a clock that other
	// sources share, if HasEpoch. Such sources are placed on the clock of the earliest.
	Epoch    int64
	HasEpoch bool
	// Clock names the machine, if times count from when that was started.
	Clock string
	// Process identifies the one process that was recorded, and Period is when. Sources of
	// one process and rank whose periods do not overlap share their tracks.
	Process string
	Period  Timing
	// Life is from when the recorded processes began to when they ended, on the source's clock.
	// They ran together with those whose lives overlap it, even if their events do not.
	Life Timing
	// Rank is that process's, if HasRank, and Ranks how many the run had.
	Rank, Ranks int
	HasRank     bool
	// Roots lists all that the source's handlers may ask [Builder.Root] for. Those names are
	// then given out in the order of the sources, and not to whichever asks first.
	Roots []string
	// Whole says that the source has every process of its run.
	Whole bool
	// Repeat says that the program was run again for it, to measure something other than time.
	Repeat bool
}

// Announce tells the build a source's origin. Call it before the first event.
func (e *Env) Announce(o Origin) {
	if e != nil && e.OnOrigin != nil {
		e.OnOrigin(o)
	}
}

// A period is what a stream shares with the other recordings of its process.
type period struct {
	// owner is the process's first period: mostly the stream itself. The rest is set only there.
	owner  *stream
	pauses []Timing                  // between the periods
	roots  recent.Memo[string, root] // by the name that was wanted
}

// A root is a name under Processes that a process has been given.
type root struct {
	suffix string
	used   bool // by a track
}

// hasLife reports whether the origin gives a life that holds all the stream's events.
func (s *stream) hasLife() bool {
	life := s.origin.Life
	return life.Start < life.End && life.Start+s.offset <= s.first && s.last <= life.End+s.offset
}

// life returns that on the run's clock, or else the stream's first and last time.
func (s *stream) life() Timing {
	if !s.hasLife() {
		return Timing{s.first, s.last}
	}
	return Timing{s.origin.Life.Start + s.offset, s.origin.Life.End + s.offset}
}

// place goes by the streams' origins. It puts those that have an epoch on the clock of the
// earliest, and then makes the first period of each process the owner of the later ones.
func place(streams []*stream) {
	earliest := int64(math.MaxInt64)
	for _, s := range streams {
		if s.origin.HasEpoch {
			earliest = min(earliest, s.origin.Epoch)
		}
	}
	for _, s := range streams {
		if s.origin.HasEpoch {
			s.offset += s.origin.Epoch - earliest
		}
		s.origin.Period.shift(s.offset)
	}
	type process struct {
		format, name string
		rank         int
	}
	latest := map[process]*stream{}
	byStart := func(a, b *stream) int { return cmp.Compare(a.origin.Period.Start, b.origin.Period.Start) }
	for _, s := range slices.SortedStableFunc(slices.Values(streams), byStart) {
		key := process{s.Format, s.origin.Process, s.origin.Rank}
		switch before := latest[key]; {
		case key.name == "":
		case before == nil:
			latest[key] = s
		case before.origin.Period.End < s.origin.Period.Start:
			s.owner, latest[key] = before.owner, s
			s.owner.pauses = append(s.owner.pauses, Timing{before.origin.Period.End, s.origin.Period.Start})
		}
	}
}

// tracksName is the attribute that all tracks are under.
const tracksName = "Processes"

// Root returns the name under Processes at which the event's source is to make tracks
// that it would call wanted. If another process has that name, it gets a suffix such as " (2)".
func (b *Builder) Root(wanted string) (name, suffix string) {
	r := b.d.claim(b.source, wanted)
	if !r.used {
		r.used = true
		for _, pause := range b.source.owner.pauses {
			b.Calls.Pause(wanted+r.suffix, pause.Start, pause.End)
		}
	}
	return wanted + r.suffix, r.suffix
}

// claim finds a free name for a stream's process, unless it has one.
func (d *dispatcher) claim(s *stream, wanted string) *root {
	return s.owner.roots.Get(wanted, func() *root {
		for n, suffix := s.owner.index+1, ""; ; n++ {
			if _, made := d.b.State.Find(tracksName, wanted+suffix); !made {
				if _, taken := d.claimed.LoadOrStore(wanted+suffix, true); !taken {
					return &root{suffix: suffix}
				}
			}
			suffix = " (" + strconv.Itoa(n) + ")"
		}
	})
}

// HasPeriods reports whether the event's source shares its tracks with other periods of its process.
func (b *Builder) HasPeriods() bool { return len(b.source.owner.pauses) > 0 }

// Owner is [Builder.Scope], except that all periods of one process have that of the first.
func (b *Builder) Owner() uint64 { return uint64(b.source.owner.index + 1) }
