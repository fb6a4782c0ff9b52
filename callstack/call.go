package callstack

import (
	"fmt"
	"iter"
	"sort"

	"github.com/stateline-go/stateline/statesystem"
)

// A CallID names a call in its history. Ids are above 0 and below 2^53. They do
// not depend on the number of workers, nor on handlers that keep to their own
// tracks.
type CallID int64

const maxCallID = 1 << 53

// A Call is a stretch of work on a track, during [Start, End).
type Call struct {
	ID     CallID
	Parent CallID // 0 at depth 1
	Track  *Track
	Lane   int // from 0
	Depth  int // from 1
	Name   string
	Start  int64
	End    int64
	// Self is the duration less the part that the call's children cover.
	Self     int64
	Category Category
	Flags    Flags

	roles storedRoles
	args  statesystem.Attachment
}

// Duration returns End - Start.
func (c Call) Duration() int64 { return c.End - c.Start }

// rowCursor moves over the calls of one level.
type rowCursor struct {
	*statesystem.Cursor
	r            *Reader
	row          *row
	firstAbove   CallID
	storedAbove  int64
	above, below *statesystem.Cursor // the neighbouring levels of a bare one
}

func (r *Reader) cursor(level *row) (c rowCursor) {
	c.open(r, level)
	return c
}

// open makes c a new cursor on a level. It keeps the buffers that it has.
func (c *rowCursor) open(r *Reader, level *row) {
	if *c = (rowCursor{Cursor: c.Cursor, r: r, row: level}); c.Cursor == nil {
		c.Cursor = r.history.Rows().Cursor(level.quark)
	} else {
		c.Reset(level.quark)
	}
	above, below := level.track.row(level.lane, level.depth-1), level.track.row(level.lane, level.depth+1)
	if above != nil {
		c.firstAbove, c.storedAbove = above.first, above.stored
	}
	if level.bare && above != nil {
		c.above = r.history.Rows().Cursor(above.quark)
	}
	if level.bare && below != nil {
		c.below = r.history.Rows().Cursor(below.quark)
	}
}

// settle moves on from a bare level's null, if ok says that the cursor is on a row.
func (c *rowCursor) settle(ok bool) bool {
	for ok && c.row.bare && c.Value().IsNull() {
		ok = c.Next()
	}
	return ok
}

func (c *rowCursor) next() bool { return c.settle(c.Next()) }

// seek moves to the first call that ends after t, or is empty and lies at t.
func (c *rowCursor) seek(t int64) bool {
	ok := c.settle(c.SeekTime(t))
	if ok && c.row.bare && c.Start() < t && c.r.End() <= t {
		return false // only the history's closing tick reaches t
	}
	return ok
}

// read fills in the call that the cursor is on.
func (c *rowCursor) read(call *Call) error {
	level := c.row
	call.ID, call.Parent = level.first+CallID(c.Index()), 0
	call.Track, call.Lane, call.Depth = level.track, level.lane, level.depth
	call.Name, call.Start, call.End = c.Value().String(), c.Start(), c.End()
	if level.bare {
		return c.readBare(call)
	}
	tag := c.Column(callTag)
	call.Category, call.Flags = categoryOf(tag), Flags(tag>>flagShift&15)
	call.roles = storedRoles(tag >> roleShift)
	covered := c.Column(callCovered)
	call.Self = call.End - call.Start - covered
	sound := call.Category-1 < Other && covered|call.Self >= 0
	call.args = statesystem.Attachment(c.Column(callArgs))
	if level.depth > 1 {
		parent := c.Column(callParent)
		call.Parent, sound = c.firstAbove+CallID(parent), sound && uint64(parent) < uint64(c.storedAbove)
	}
	if !sound && c.Err() == nil {
		return c.malformed()
	}
	return c.Err()
}

func (c *rowCursor) malformed() error { return malformed("a call on " + c.row.track.String()) }

func (c *rowCursor) readBare(call *Call) error {
	call.Category, call.Flags, call.roles, call.args = Function, 0, 0, 0
	if end := c.r.End(); call.End > end {
		call.End, call.Flags = end, Unfinished
	}
	call.Self = call.Duration()
	if above := c.above; above != nil {
		if above.SeekTime(call.Start) && !above.Value().IsNull() {
			call.Parent = c.firstAbove + CallID(above.Index())
		}
		if above.Err() != nil {
			return above.Err()
		}
	}
	if below := c.below; below != nil {
		for ok := below.SeekTime(call.Start); ok && below.Start() < call.End; ok = below.Next() {
			if below.Start() >= call.Start && !below.Value().IsNull() {
				call.Self -= min(below.End(), call.End) - below.Start()
			}
		}
		if below.Err() != nil {
			return below.Err()
		}
	}
	return c.Err()
}

// rowOf returns the level that holds an id, or nil.
func (r *Reader) rowOf(id CallID) *row {
	i := sort.Search(len(r.rows), func(i int) bool { return r.rows[i].first+CallID(r.rows[i].stored) > id })
	if id < 1 || i == len(r.rows) {
		return nil
	}
	return r.rows[i]
}

// Call returns the call with an id.
func (r *Reader) Call(id CallID) (Call, error) {
	return (&Finder{r: r, cursors: make([]*rowCursor, 1)}).Call(id)
}

// A Finder looks up many calls by id. It keeps the page that it last read of each
// level, so it is much faster than Reader.Call for calls that come roughly in time
// order. It belongs to one goroutine.
type Finder struct {
	r       *Reader
	cursors []*rowCursor
	calls   []*Call // for Over, of which the first nested are in use
	nested  int
}

// Finder returns a new Finder.
func (r *Reader) Finder() *Finder {
	const most = 1 << 13 // pages of about 2 KB; but one stack must fit
	return &Finder{r: r, cursors: make([]*rowCursor, max(1, min(len(r.rows), most), r.deepest))}
}

// Call returns the call with an id.
func (f *Finder) Call(id CallID) (Call, error) {
	var call Call
	if level := f.r.rowOf(id); level != nil {
		if ok, err := f.cursor(level).readAt(int64(id-level.first), &call); ok || err != nil {
			return call, err
		}
	}
	return call, fmt.Errorf("call %d: %w", id, ErrNotFound)
}

func (f *Finder) cursor(level *row) *rowCursor {
	slot := &f.cursors[uint32(level.number)%uint32(len(f.cursors))]
	if *slot == nil || (*slot).row != level {
		*slot = new(f.r.cursor(level))
	}
	return *slot
}

// readAt reads the call at a position, and reports whether there is one.
func (c *rowCursor) readAt(index int64, call *Call) (bool, error) {
	if !c.SeekIndex(index) || c.row.bare && c.Value().IsNull() {
		return false, c.Err()
	}
	if err := c.read(call); err != nil {
		*call = Call{}
		return false, err
	}
	return true, nil
}

// Parent returns the call that c began in, and false if there is none.
func (r *Reader) Parent(c Call) (Call, bool, error) {
	if err := r.ownsCall(&c); err != nil || c.Parent == 0 {
		return Call{}, false, err
	}
	parent, err := r.Call(c.Parent)
	return parent, err == nil, err
}

// Children yields, in time order, the calls that began directly inside c.
func (r *Reader) Children(c Call) iter.Seq2[Call, error] { return r.children(c, c.Start, c.End) }

// children yields those of c's children that touch [from, to].
func (r *Reader) children(c Call, from, to int64) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		if c.Track == nil || c.Track.row(c.Lane, c.Depth+1) == nil {
			return
		}
		if err := r.owns(c.Track); err != nil {
			yield(Call{}, err)
			return
		}
		below := r.cursor(c.Track.row(c.Lane, c.Depth+1))
		var child Call
		for ok := below.seek(from); ok && below.Start() <= to; ok = below.next() {
			if err := below.read(&child); err != nil {
				yield(Call{}, err)
				return
			}
			if child.Parent > c.ID || child.Parent == c.ID && !yield(child, nil) {
				return
			}
		}
		if err := below.Err(); err != nil {
			yield(Call{}, err)
		}
	}
}

// Next returns the call after c at its depth in its lane, and false if c is the
// last. The two are siblings if their Parents are equal.
func (r *Reader) Next(c Call) (Call, bool, error) { return r.neighbour(c, 1) }

// Previous is Next for the call before c.
func (r *Reader) Previous(c Call) (Call, bool, error) { return r.neighbour(c, -1) }

func (r *Reader) neighbour(c Call, step int64) (Call, bool, error) {
	if err := r.ownsCall(&c); err != nil {
		return Call{}, false, err
	}
	level := r.rowOf(c.ID)
	if level == nil {
		return Call{}, false, fmt.Errorf("call %d: %w", c.ID, ErrNotFound)
	}
	cursor := r.cursor(level)
	var call Call
	for i := int64(c.ID-level.first) + step; i >= 0 && i < level.stored; i += step {
		if ok, err := cursor.readAt(i, &call); ok || err != nil {
			return call, ok, err
		}
	}
	return Call{}, false, nil
}

// Args returns a call's arguments, in the order they were given.
func (r *Reader) Args(c Call) ([]Arg, error) {
	if err := r.ownsCall(&c); err != nil {
		return nil, err
	}
	return r.history.Rows().Attached(c.args)
}

// Arg returns the last of a call's arguments with a name, or null.
func (r *Reader) Arg(c Call, name string) (statesystem.Value, error) {
	args, err := r.Args(c)
	return lastArg(args, name), err
}

func lastArg(args []Arg, name string) statesystem.Value {
	for i := len(args) - 1; i >= 0; i-- {
		if args[i].Name == name {
			return args[i].Value
		}
	}
	return statesystem.Null()
}

// Clip returns the part of c that lies in [from, to), with the self time of that
// part.
func (r *Reader) Clip(c Call, from, to int64) (Call, error) {
	if c.Start >= from && c.End <= to {
		return c, nil
	}
	whole := c
	c.Start = min(max(c.Start, from), c.End)
	c.End = max(min(c.End, to), c.Start)
	c.Self = c.Duration()
	if whole.Self == whole.Duration() {
		return c, nil
	} else if whole.Self == 0 { // as an overlay has, without any children
		c.Self = 0
		return c, nil
	}
	for child, err := range r.children(whole, c.Start, c.End) {
		if err != nil {
			return Call{}, err
		}
		c.Self -= max(0, min(child.End, c.End)-max(child.Start, c.Start))
	}
	return c, nil
}

// StackAt returns the calls that are running at time t, by track, lane and
// depth. Nil tracks mean all, as in a Filter. An empty call is never running.
func (r *Reader) StackAt(t int64, tracks ...*Track) ([]Call, error) {
	if err := r.owns(tracks...); err != nil {
		return nil, err
	}
	if tracks == nil {
		tracks = r.tracks
	}
	var calls []Call
	var c rowCursor
	for _, track := range tracks {
		for _, lane := range track.lanes {
			for _, level := range lane {
				c.open(r, level)
				ok := c.seek(t)
				for ok && c.End() == t {
					ok = c.next()
				}
				err := c.Err()
				var call Call
				if ok && c.Start() <= t {
					err = c.read(&call)
				}
				if err != nil {
					return nil, err
				}
				if call.ID != 0 && call.End > t {
					calls = append(calls, call)
				}
			}
		}
	}
	return calls, nil
}
