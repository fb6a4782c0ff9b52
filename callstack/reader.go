package callstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/stateline-go/stateline/statesystem"
)

// A Reader answers questions about the calls and edges in a complete history. It
// is safe for concurrent use.
type Reader struct {
	history *statesystem.History
	catalog catalog
	tracks  []*Track
	rows    []*row // in order of their ids
	byQuark quarkTable[Track]
	byLevel quarkTable[row]
	series  [2*Flow + 2]statesystem.Quark // under Edges, or None
	calls   int64
	deepest int // the most levels of a lane

	ctx      context.Context
	pages    *sync.Pool // of *paintedPage
	samplers *sync.Pool // of *arrowSampler, which may gather a megabyte of edges for a viewport
}

// A quarkTable holds something for some attributes, at their quarks plus 1, since the root's is -1.
type quarkTable[T any] []*T

// of returns nil for a quark that has nothing, or is none.
func (t quarkTable[T]) of(q statesystem.Quark) *T {
	if uint(q+1) >= uint(len(t)) {
		return nil
	}
	return t[q+1]
}

// WithContext returns a reader of the same history and tracks, whose listings of calls,
// edges and collectives end with ctx's error soon after ctx does.
func (r *Reader) WithContext(ctx context.Context) *Reader {
	bound := *r
	bound.ctx = ctx
	return &bound
}

// A Track is a thread, queue or stream. The caller must not change it.
type Track struct {
	ID   int      // its position in Reader.Tracks
	Path []string // of its attribute, which begins with Processes if a Builder made it
	TrackInfo
	Quark statesystem.Quark
	Calls int64
	// Pauses are the times between the periods in which its process was recorded, in order.
	Pauses []Pause

	lanes      [][]*row // by lane, then by depth less one
	categories Category
	roles      storedRoles            // of all its calls, if each was given its own
	pattern    atomic.Pointer[string] // made when first asked for
}

// row is one level of one lane.
type row struct {
	track       *Track
	lane, depth int
	quark       statesystem.Quark
	number      int32  // its position in Reader.rows
	first       CallID // of its first stored row
	stored      int64
	bare        bool // it was pushed and popped on the state system, so some stored rows are null
}

// String returns the path as a pattern for Reader.MatchTracks, without Processes.
func (t *Track) String() string {
	if known := t.pattern.Load(); known != nil {
		return *known
	}
	path := t.Path
	if len(path) > 1 && path[0] == processesName {
		path = path[1:]
	}
	t.pattern.Store(new(statesystem.JoinPath(path)))
	return *t.pattern.Load()
}

// Has reports whether any of the track's calls is of a category, or of one of several.
func (t *Track) Has(category Category) bool { return t.categories&category != 0 }

// MayHave reports whether any of the track's calls can have any of some roles. It reads no call.
func (t *Track) MayHave(roles Role) bool { return t.roles&1 == 0 || Role(t.roles>>1)&roles != 0 }

// Lanes returns the number of lanes.
func (t *Track) Lanes() int { return len(t.lanes) }

// Depth returns the greatest depth that a lane reaches.
func (t *Track) Depth(lane int) int {
	if lane < 0 || lane >= len(t.lanes) {
		return 0
	}
	return len(t.lanes[lane])
}

func (t *Track) row(lane, depth int) *row {
	if depth < 1 || depth > t.Depth(lane) {
		return nil
	}
	return t.lanes[lane][depth-1]
}

// Open reads the list of tracks. Any attribute named CallStack that was pushed
// and popped on the bare state system is a track too, whose calls are Functions.
// Open does not take over the history: the caller still closes it.
func Open(history *statesystem.History) (*Reader, error) {
	if !history.Complete() {
		return nil, fmt.Errorf("calls can be queried only once the history is closed: %w", statesystem.ErrBuilding)
	}
	r := &Reader{history: history, byQuark: make(quarkTable[Track], history.Len()+1), byLevel: make(quarkTable[row], history.Len()+1)}
	r.ctx, r.samplers = context.Background(), &sync.Pool{New: func() any { return &arrowSampler{r: r} }}
	r.pages = &sync.Pool{New: func() any { return &paintedPage{history: history} }}
	data, err := history.Rows().Meta(catalogKey)
	if err != nil {
		return nil, err
	}
	if data != nil && json.Unmarshal(data, &r.catalog, catalogJSON) != nil {
		return nil, malformed("the list of tracks")
	}
	for _, record := range r.catalog.Tracks {
		info := TrackInfo{Kind: record.Kind, Host: record.Host, Process: record.Process, Device: record.Device, DeviceID: record.DeviceID, Derived: record.Derived, Clock: record.Clock}
		if record.Rank != nil {
			info.Rank, info.HasRank = *record.Rank, true
		}
		if record.Quark < 0 || int(record.Quark) >= history.Len() || r.byQuark.of(record.Quark) != nil {
			return nil, malformed("the list of tracks")
		}
		t := r.addTrack(record.Quark, info)
		t.categories, t.roles = Category(record.Categories>>1), record.Roles
	}
	r.catalog.Tracks = nil
	r.addBareTracks()
	r.findSeries()
	next := CallID(1)
	for _, t := range r.tracks {
		if next, err = r.findRows(t, next); err != nil {
			return nil, err
		}
		r.calls += t.Calls
	}
	if !r.catalog.SaysDerived {
		return r, r.guessDerived()
	}
	return r, nil
}

func malformed(what string) error {
	return fmt.Errorf("%w: %s is malformed", statesystem.ErrCorrupt, what)
}

func (r *Reader) addTrack(q statesystem.Quark, info TrackInfo) *Track {
	info.Kind = cmp.Or(info.Kind, KindOther)
	t := &Track{ID: len(r.tracks), Path: r.history.Path(q), TrackInfo: info, Quark: q}
	if len(t.Path) > 1 {
		t.Pauses = r.catalog.Pauses[t.Path[1]]
	}
	r.tracks, r.byQuark[q+1] = append(r.tracks, t), t
	return t
}

func (r *Reader) addBareTracks() {
	h, listed := r.history, len(r.tracks)
	var owners []statesystem.Quark
	for q := range statesystem.Quark(h.Len()) {
		if h.Name(q) == stackName && r.byQuark.of(h.Parent(q)) == nil && len(h.Children(q)) > 0 {
			owners = append(owners, h.Parent(q))
		}
	}
	slices.Sort(owners) // a track before its lanes
	searched, isLane := map[statesystem.Quark]bool{}, map[statesystem.Quark]bool{}
	for _, owner := range slices.Compact(owners) {
		if lanes := h.Parent(owner); h.Name(lanes) == lanesName && r.byQuark.of(h.Parent(lanes)) != nil && !searched[lanes] {
			searched[lanes] = true
			for _, lane := range r.history.Rows().Numbered(lanes) {
				isLane[lane] = true
			}
		}
		if !isLane[owner] {
			r.addTrack(owner, TrackInfo{})
		}
	}
	bare := r.tracks[listed:]
	slices.SortFunc(bare, func(a, b *Track) int { return slices.CompareFunc(a.Path, b.Path, compareNames) })
	for i, t := range bare {
		t.ID = listed + i
	}
}

func (r *Reader) child(q statesystem.Quark, name string) statesystem.Quark {
	for _, child := range r.history.Children(q) {
		if r.history.Name(child) == name {
			return child
		}
	}
	return statesystem.None
}

// findRows lists a track's levels and numbers their calls from next on.
func (r *Reader) findRows(t *Track, next CallID) (CallID, error) {
	for lane, owner := range append([]statesystem.Quark{t.Quark}, r.history.Rows().Numbered(r.child(t.Quark, lanesName))...) {
		var rows []*row
		for i, q := range r.history.Rows().Numbered(r.child(owner, stackName)) {
			a, err := r.history.Describe(q)
			if err != nil {
				return 0, err
			}
			if a.Rows > maxCallID-int64(next) {
				return 0, malformed("a level of " + t.String())
			}
			level := &row{t, lane, i + 1, q, int32(len(r.rows)), next, a.Rows, !a.Spans || a.Columns != callColumns}
			calls, err := r.countCalls(level)
			if err != nil {
				return 0, err
			}
			rows, r.rows, r.byLevel[q+1] = append(rows, level), append(r.rows, level), level
			t.Calls, next = t.Calls+calls, next+CallID(a.Rows)
		}
		if r.deepest = max(r.deepest, len(rows)); len(rows) > 0 {
			t.lanes = append(append(t.lanes, make([][]*row, lane-len(t.lanes))...), rows)
		}
	}
	return next, nil
}

func (r *Reader) countCalls(level *row) (calls int64, err error) {
	if !level.bare {
		return level.stored, nil
	}
	err = r.history.Rows().Summarize(math.MinInt64, math.MaxInt64, level.quark, func(s *statesystem.Summary) statesystem.Step {
		calls += s.Count()
		return statesystem.Skip
	})
	if calls > 0 {
		level.track.categories, level.track.roles = level.track.categories|Function, 0
	}
	return calls, err
}

// History returns the history that the reader reads.
func (r *Reader) History() *statesystem.History { return r.history }

// Start returns the time of the first event.
func (r *Reader) Start() int64 { return r.history.Start() }

// End returns the time at which the last event ends. The history lasts one tick
// more, so that this time can be asked about.
func (r *Reader) End() int64 { return r.history.End() - 1 }

// CallCount returns the number of calls.
func (r *Reader) CallCount() int64 { return r.calls }

// Tracks returns the tracks, in the order of their paths with numbers in
// numeric order. Those of users' handlers come after those of sources.
func (r *Reader) Tracks() []*Track { return slices.Clone(r.tracks) }

// ErrNotFound reports a call or a track that the history does not have, such as
// one that came from another Reader.
var ErrNotFound = errors.New("not found")

// owns refuses the tracks of another run, whose quarks mean other things here.
func (r *Reader) owns(tracks ...*Track) error {
	for _, t := range tracks {
		if t == nil {
			return fmt.Errorf("a nil track: %w", ErrNotFound)
		}
		if uint(t.ID) >= uint(len(r.tracks)) || r.tracks[t.ID] != t {
			return fmt.Errorf("track %q is of another run: %w", t, ErrNotFound)
		}
	}
	return nil
}

// ownsCall is owns for a call. The zero Call passes.
func (r *Reader) ownsCall(c *Call) error {
	if c.Track == nil {
		return nil
	}
	return r.owns(c.Track)
}

// failed returns a sequence of one error.
func failed[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { yield(*new(T), err) }
}

// MatchTracks returns the tracks at or under the attributes that a pattern
// reaches, such as `Process 12/*`; statesystem.SplitPattern gives the syntax. The
// pattern may start at the root or under Processes. If nothing matches, the error
// is an ErrNotFound, and the list is empty, so that a Filter with it selects nothing.
func (r *Reader) MatchTracks(pattern string) ([]*Track, error) {
	h, elements := r.history, statesystem.SplitPattern(pattern)
	matches := h.Match(append([]string{processesName}, elements...)...)
	if len(matches) == 0 {
		matches = h.Match(elements...)
	}
	matched := map[statesystem.Quark]bool{}
	for _, q := range matches {
		matched[q] = true
	}
	var tracks []*Track
	for _, t := range r.tracks {
		q := t.Quark
		for !matched[q] && q >= 0 {
			q = h.Parent(q)
		}
		if matched[q] {
			tracks = append(tracks, t)
		}
	}
	if tracks == nil {
		return []*Track{}, fmt.Errorf("track %q: %w%s", pattern, ErrNotFound, r.suggest(pattern))
	}
	return tracks, nil
}

// suggest helps with a pattern that is the end of a track's path, which is all that a narrow table shows.
func (r *Reader) suggest(pattern string) string {
	end := strings.TrimPrefix(pattern, "…")
	if i := slices.IndexFunc(r.tracks, func(t *Track) bool { return strings.HasSuffix(t.String(), end) }); i >= 0 && end != "" {
		return "; a pattern begins at the top, such as '" + r.tracks[i].String() + "'"
	}
	return "; 'stateline tracks' lists them"
}
