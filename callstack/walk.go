package callstack

import (
	"context"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/internal/tournament"
)

// Calls yields the calls that f selects, whole, in order of their starts. Ties go
// by track and lane, and within a lane a call comes before those inside it. An
// error is the last thing yielded.
func (r *Reader) Calls(f Filter) iter.Seq2[Call, error] {
	f, err := r.Resolve(f)
	if err != nil {
		return failed[Call](err)
	}
	return func(yield func(Call, error) bool) {
		var lanes [][]*row
		for _, t := range r.selectTracks(&f) {
			lanes = append(lanes, t.lanes...)
		}
		r.merge(r.newMatcher(&f), lanes, yield)
	}
}

// CallsByLane yields the same calls as Calls, but track by track and lane by
// lane, each call followed by those inside it. It is faster, and holds only one
// lane in memory.
func (r *Reader) CallsByLane(f Filter) iter.Seq2[Call, error] {
	f, err := r.Resolve(f)
	if err != nil {
		return failed[Call](err)
	}
	return func(yield func(Call, error) bool) {
		m := r.newMatcher(&f)
		for _, t := range r.selectTracks(&f) {
			for i := range t.lanes {
				if !r.merge(m, t.lanes[i:i+1], yield) {
					return
				}
			}
		}
	}
}

// merge yields the calls of some lanes in time order, and reports whether to go on.
func (r *Reader) merge(m *matcher, lanes [][]*row, yield func(Call, error) bool) bool {
	from, to := m.Window()
	var walkers []*walker
	for _, lane := range lanes {
		// A bare stack stores no parents. It has no empty calls either, so time
		// and depth alone put its levels in order.
		size := max(1, len(lane))
		if slices.ContainsFunc(lane, func(level *row) bool { return level.bare }) {
			size = 1
		}
		for rows := range slices.Chunk(lane, size) {
			w := r.newWalker(rows, from, to)
			if w.advance(m) {
				walkers = append(walkers, w)
			} else if w.err != nil {
				yield(Call{}, w.err)
				return false
			}
		}
	}
	if len(walkers) == 1 {
		return walkers[0].rest(m, yield)
	}
	order := tournament.New(len(walkers))
	for i, w := range walkers {
		order.Set(i, w.call.Start, 0)
	}
	order.Init()
	for i, ok := order.Min(); ok; i, ok = order.Min() {
		w := walkers[i]
		switch {
		case !yield(w.call, nil):
			return false
		case w.advance(m):
			order.Replace(w.call.Start, 0)
		case w.err != nil:
			yield(Call{}, w.err)
			return false
		default:
			order.Remove()
			walkers[i] = nil
		}
	}
	return true
}

// walker goes through a lane depth first, with one cursor a level. First come the
// calls that began before the window, at most one a level. After that, a level's
// next call is due once its parent has been passed, and the deepest goes first.
type walker struct {
	levels   []walkLevel
	from, to int64
	opening  int // the next level to look at for a call from before the window
	depth    int
	call     Call
	err      error
	ctx      context.Context
	steps    int
}

type walkLevel struct {
	rowCursor
	ok     bool  // the cursor is on a call in the window
	index  int64 // of that call, or of the first one past the window
	parent int64
}

func (r *Reader) newWalker(rows []*row, from, to int64) *walker {
	w := &walker{levels: make([]walkLevel, len(rows)), from: from, to: to, depth: len(rows) - 1, ctx: r.ctx}
	for i, level := range rows {
		l := &w.levels[i]
		l.rowCursor = r.cursor(level)
		w.moved(l, l.seek(from))
	}
	return w
}

func (w *walker) moved(l *walkLevel, ok bool) {
	l.ok, l.index = ok && l.Start() < w.to, l.Index()
	switch {
	case l.ok && !l.row.bare:
		l.parent = l.Column(callParent)
	case !ok && w.err == nil:
		w.err = l.Err()
	}
	if !l.ok {
		l.rowCursor = rowCursor{} // its page is no longer needed
	}
}

// rest yields the call at hand and all after it, and reports whether to go on.
func (w *walker) rest(m *matcher, yield func(Call, error) bool) bool {
	for yield(w.call, nil) {
		if !w.advance(m) {
			if w.err != nil {
				yield(Call{}, w.err)
			}
			return w.err == nil
		}
	}
	return false
}

// advance moves to the next call that m matches.
func (w *walker) advance(m *matcher) bool {
	for w.err == nil {
		l := w.due()
		if l == nil {
			return false
		}
		if w.err = l.read(&w.call); w.err == nil && w.steps%256 == 0 {
			w.err = w.ctx.Err()
		}
		if w.steps++; w.err != nil {
			return false
		}
		// An error in moving on is met by the next advance.
		if w.moved(l, l.next()); m.matches(&w.call) {
			return true
		} else if m.err != nil {
			w.err = m.err
		}
	}
	return false
}

func (w *walker) due() *walkLevel {
	for w.opening < len(w.levels) {
		l := &w.levels[w.opening]
		if w.opening++; l.ok && l.Start() < w.from {
			return l
		}
	}
	for ; w.depth >= 0; w.depth-- {
		if l := &w.levels[w.depth]; l.ok && (w.depth == 0 || l.parent < w.levels[w.depth-1].index) {
			w.depth = min(w.depth+1, len(w.levels)-1)
			return l
		}
	}
	return nil
}
