package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis/interval"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A position is where a critical path can be: on a thread, or in one operation.
type position struct {
	track int
	op    callstack.CallID
}

func (p position) compare(q position) int { return cmp.Or(p.track-q.track, cmp.Compare(p.op, q.op)) }

// A hop says that what a position did from a time on had to wait for another.
type hop struct {
	from, to position
	since    int64       // when the wait began
	at       int64       // when it ended
	time     int64       // of its cause: at, or earlier
	gap      SegmentKind // what lies between the two
	guessed  bool        // any other hop at the same time goes before it
	taken    bool
}

// hopGraph gathers the hops that a critical path may take.
type hopGraph struct {
	*lookup
	ctx      context.Context
	o        *Options
	tracks   []*callstack.Track
	selected []bool
	linked   []bool // by track: it takes part in a message, a launch or the like
	mains    map[place]*callstack.Track
	// reach is the window and all that follows, since the window may end in a wait.
	reach interval.Interval
	hops  *sorter
	skew  Skew
}

func newHopGraph(ctx context.Context, run *trace.Run, o *Options) *hopGraph {
	g := &hopGraph{lookup: o.lookup(ctx, run, nil), ctx: ctx, o: o, tracks: run.Tracks(), selected: o.selected(run), hops: newSorter(ctx, o, 5)}
	// A name on the path takes little memory, so more are kept if a profile of all calls would fit beside them.
	if run.CallCount() <= o.memory()>>8 {
		g.paths.frames.room = max(g.paths.frames.room, int(o.memory()>>10))
	}
	g.linked, g.mains = make([]bool, len(g.tracks)), g.firstThreads(o.tracks(run))
	g.reach = interval.Interval{Start: o.bounds().Start, End: math.MaxInt64}
	return g
}

// add adds a hop between selected tracks, and reports whether to go on.
func (g *hopGraph) add(h hop) bool {
	if !g.selected[h.from.track] || !g.selected[h.to.track] || h.at < g.reach.Start {
		return true
	}
	gap := int64(max(0, slices.Index(segmentKinds, h.gap)))
	return g.hops.add(^h.at, int64(h.from.track), int64(h.from.op), flag(h.guessed), h.at-h.time, h.at-h.since, int64(h.to.track), int64(h.to.op), gap)
}

func decodeHop(r []int64) hop {
	at := ^r[0]
	return hop{
		from: position{int(r[1]), callstack.CallID(r[2])}, to: position{int(r[6]), callstack.CallID(r[7])},
		at: at, time: at - r[4], since: at - r[5], gap: segmentKinds[r[8]],
	}
}

func (g *hopGraph) build() error {
	waits := waitFinder{lookup: g.lookup, ctx: g.ctx, emit: func(w waitState) bool {
		g.linked[w.track.ID], g.linked[w.cause.ID] = true, true
		if w.forTask {
			if w.cause = w.creator; w.cause == nil || w.Length() < backToBack {
				return true
			}
		}
		from := position{track: w.track.ID}
		if w.causeOp != 0 {
			from.op = w.call
		}
		return g.add(hop{from: from, to: position{w.cause.ID, w.causeOp}, since: w.Start, at: w.End, time: w.End, guessed: w.forTask})
	}}
	g.fail(waits.find(g.o))
	g.skew = waits.skew
	g.addStarts()
	g.addForks()
	g.addCompletions()
	return cmp.Or(g.hops.err, g.err)
}

// addCompletions adds the hops of operations, and of the calls that wait for them or for tasks.
func (g *hopGraph) addCompletions() {
	ends := &completions{hopGraph: g, records: newSorter(g.ctx, g.o, 3), processes: map[place]int64{}}
	defer ends.records.close()
	g.addOperations(ends)
	ends.addTasks()
	ends.match()
	g.fail(ends.records.err)
}

// addStarts adds the dependences and flows that held back the start of a call:
// those that came after the thread had finished what it did before.
func (g *hopGraph) addStarts() {
	for _, kind := range []callstack.EdgeKind{callstack.Dependence, callstack.Flow} {
		for e := range g.edges(g.ctx, callstack.EdgeFilter{From: g.reach.Start, To: g.reach.End, Tracks: g.o.Filter.Tracks, Kind: kind}) {
			if e.To.Call == 0 || e.From.Track == e.To.Track || hasOperations(e.From.Track) || hasOperations(e.To.Track) {
				continue
			}
			c := g.call(e.To.Call)
			h := hop{from: position{track: e.To.Track.ID}, to: position{track: e.From.Track.ID}, since: c.Start, at: c.Start, time: e.From.Time, gap: Handoff}
			switch {
			case c.Lane != 0, c.Category == callstack.Sync:
				continue
			case e.From.Time <= c.Start:
				if h.since = g.freeSince(&c); h.since >= h.time {
					continue
				}
			case kind == callstack.Dependence && e.To.Time > c.Start: // the call itself waits
				h.at = min(e.From.Time, c.End)
				h.time = h.at
			default:
				continue
			}
			g.linked[h.from.track], g.linked[h.to.track] = true, true
			if !g.add(h) {
				return
			}
		}
	}
}

// freeSince returns when a thread was done with what it did before a call.
func (g *hopGraph) freeSince(c *callstack.Call) int64 {
	since := g.run.Start() - 1
	if c.Parent != 0 {
		since = g.call(c.Parent).Start
	}
	before, ok, err := g.run.Previous(*c)
	if g.fail(err); ok {
		since = max(since, before.End)
	}
	return since
}

// addForks leads from the start of a thread, and from each time that an OpenMP
// worker joins a team, to the first thread of its process.
func (g *hopGraph) addForks() {
	for _, t := range g.o.tracks(g.run) {
		main := g.mains[processOf(t)]
		if !isThread(t) || main == nil || main == t {
			continue
		}
		join := func(since, at int64) bool {
			return g.add(hop{from: position{track: t.ID}, to: position{track: main.ID}, since: since, at: at, time: at, guessed: true})
		}
		fork := func(c *callstack.Call) bool { return join(g.freeSince(c), c.Start) }
		if t.Calls > 0 {
			join(g.run.Start()-1, g.began(t))
		}
		// The main thread hands over to a helper, and waits for it while it stands still.
		g.served(g.ctx, t, main, g.reach, func(c *callstack.Call, before, during bool) bool {
			return (before || fork(c)) &&
				(!during || g.add(hop{from: position{track: main.ID}, to: position{track: t.ID}, since: c.Start, at: c.End, time: c.End, guessed: true}))
		})
		if !t.Has(callstack.OpenMP) {
			continue
		}
		f := callstack.Filter{From: g.reach.Start, To: g.reach.End, Tracks: []*callstack.Track{t}, Category: callstack.OpenMP}
		for c := range checked(g.ctx, g.lookup, g.run.CallsByLane(f)) {
			if c.Lane == 0 && c.Depth <= 2 && c.Is(callstack.Forks) && (c.Depth == 1 || g.call(c.Parent).Category != callstack.OpenMP) && !fork(c) {
				return
			}
		}
	}
}

// lastWork returns the call that ends last in the window. It prefers the tracks
// that have to do with others, then threads, and among equals an operation, since a host runs ahead of its device.
func (g *hopGraph) lastWork() (last callstack.Call, ok bool) {
	all, window := g.o.tracks(g.run), g.o.window(g.run)
	linked := slices.DeleteFunc(slices.Clone(all), func(t *callstack.Track) bool { return !g.linked[t.ID] })
	for _, tracks := range [][]*callstack.Track{linked, threadsOf(all), all} {
		for back := int64(1); len(tracks) > 0; back = min(back, math.MaxInt64/16) * 16 {
			f := callstack.Filter{From: window.End - min(back, window.Length()), To: window.End, Tracks: tracks}
			for c := range checked(g.ctx, g.lookup, g.run.CallsByLane(f)) {
				if extent(c).Clip(window).Length() == 0 || !isOperation(c) && (c.Lane != 0 && !c.Is(callstack.Blocks) || hasOperations(c.Track)) {
					continue
				}
				if !ok || cmp.Or(cmp.Compare(min(c.End, window.End), min(last.End, window.End)), int(flag(isOperation(c))-flag(isOperation(&last)))) > 0 {
					last, ok = *c, true
				}
			}
			if ok {
				return last, true
			}
			if back >= window.Length() {
				break
			}
		}
	}
	return last, false
}
