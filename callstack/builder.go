package callstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stateline-go/stateline/statesystem"
)

// An Arg is a typed argument of a call.
type Arg = statesystem.Field

// Options configure a Builder. The zero value gives the defaults.
type Options struct {
	// Memory is about how many bytes may be used to join the ends of edges.
	// The default is 64 MiB.
	Memory int64
	// TempDir holds what does not fit. Empty means the system's folder.
	TempDir string
	// Observe, if set, is told of each enter, leave and span as it is made,
	// except through a fork. The Step is valid only during the call.
	Observe func(*Step)
	// Adding, if set, reports whether a track that is asked for now is an addition to the
	// trace's own. Those are numbered last, so that they change no other call's id.
	Adding func() bool
}

// A Step is an enter, a leave or a span, as Options.Observe sees it.
type Step struct {
	Kind       StepKind
	Track      *TrackBuilder
	Start, End int64 // equal unless it is a span
	Name       string
	Category   Category
	roles      storedRoles
	Concurrent bool  // it takes a lane and does not nest
	Args       []Arg // those that this step adds
}

// Roles returns the call's roles.
func (s *Step) Roles() Role { return s.roles.of(s.Name, s.Category) }

// StepKind tells the steps apart.
type StepKind uint8

// The kinds of Step.
const (
	StepEnter StepKind = iota
	StepLeave
	StepSpan
)

// A Builder writes tracks, calls, counters and edges into a state system.
//
// Its methods and those of its tracks return no errors. A fault in the data is
// repaired, flagged and counted in Repairs. A fault that cannot be repaired,
// such as a full disk or a stack past the limit, ends the builder: Err and Close
// return it.
//
// A Builder belongs to one goroutine; Fork gives another its own.
type Builder struct {
	state   *statesystem.Builder
	shared  *shared
	err     error
	observe func(*Step)
	step    Step
	repairs map[string]*repair
	adopted []*TrackBuilder
	payload []byte
	held    *heldRecords  // of a fork
	latest  *TrackBuilder // kept only once it has been asked for
	asked   bool
	pending []statesystem.Pending // unless it is nil, calls go here and not to the history

	lastOp       string // of a collective
	lastOpNumber int64
}

// shared is what a Builder has in common with its forks.
type shared struct {
	mu       sync.Mutex
	tracks   []*TrackBuilder // in order of creation
	byQuark  map[statesystem.Quark]*TrackBuilder
	suffixes map[statesystem.Quark]int // the last one that NewTrack gave a name
	pauses   map[string][]Pause
	adding   func() bool
	kept     keptEdges
	declared uint16  // a bit for each series under Edges
	places   []int64 // see placeOf
	joiner
}

// NewBuilder returns a builder that writes to state. Close it before state.
func NewBuilder(state *statesystem.Builder, options Options) *Builder {
	s := &shared{byQuark: map[statesystem.Quark]*TrackBuilder{}, suffixes: map[statesystem.Quark]int{}, pauses: map[string][]Pause{}, adding: options.Adding}
	s.init(cmp.Or(max(options.Memory, 0), 64<<20), options.TempDir)
	return &Builder{state: state, shared: s, observe: options.Observe}
}

// State returns the state builder that this builder writes to.
func (b *Builder) State() *statesystem.Builder { return b.state }

// Err returns what has ended the builder or its state builder, if anything has.
func (b *Builder) Err() error {
	if b.err != nil {
		return b.err
	}
	return b.state.Err()
}

func (b *Builder) check(err error) {
	if err != nil && b.err == nil {
		b.err = err
	}
}

// A Pause is a stretch [Start, End) in which a process was not recorded.
type Pause struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// Pause notes that the tracks under a child of Processes were not recorded for a while, so
// that analyses do not take that time for idle. Give a root's pauses in time order.
func (b *Builder) Pause(root string, start, end int64) {
	s := b.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pauses[root] = append(s.pauses[root], Pause{start, end})
}

// Fork returns a builder for another goroutine, on a fork of the state builder.
// Until it is joined, it writes the tracks that it is asked for, and no other builder
// may be asked for those.
func (b *Builder) Fork() *Builder {
	return &Builder{state: b.state.Fork(), shared: b.shared, err: b.err, held: new(heldRecords)}
}

// adopt makes b the builder that writes t.
func (b *Builder) adopt(t *TrackBuilder) {
	if t.b != b {
		t.b, b.adopted = b, append(b.adopted, t)
	}
}

// Join takes back a fork whose goroutine is done with it, and returns the error
// that ended it, if one did.
func (b *Builder) Join(fork *Builder) error {
	if fork.held != nil {
		fork.handOver()
	}
	b.check(fork.err)
	b.check(b.state.Join(fork.state))
	for _, t := range fork.adopted {
		b.adopt(t)
	}
	for name, theirs := range fork.repairs {
		if ours := b.repair(name, theirs.count, theirs.time, theirs.track); ours != nil {
			ours.what = theirs.what
		}
	}
	fork.adopted, fork.repairs = nil, nil
	return b.err
}

// Close ends the calls that are still open, joins the ends of edges, and stores
// the list of tracks. The state builder stays open.
func (b *Builder) Close(ctx context.Context) error {
	s := b.shared
	for _, t := range s.tracks {
		t.finish()
	}
	c := b.newCatalog()
	if b.Err() == nil {
		b.check(b.writeEdges(ctx, &c))
	}
	if b.Err() == nil {
		b.check(b.writeCatalog(&c))
	}
	s.backwards = !c.Forwards
	err := errors.Join(b.Err(), b.Abort())
	b.check(statesystem.ErrClosed)
	return err
}

// Backwards is [Reader.Backwards], after Close.
func (b *Builder) Backwards() bool { return b.shared.backwards }

// Abort removes the builder's temporary files. It does nothing after Close, so
// it can be deferred.
func (b *Builder) Abort() error { return b.shared.close() }

func (b *Builder) newCatalog() catalog {
	return catalog{SaysDerived: true, Forwards: true, Pauses: b.shared.pauses, Tracks: []trackRecord{}, Counters: []counterRecord{}, Slack: map[string]int64{}}
}

func (b *Builder) listTracks(c *catalog) {
	tracks := slices.SortedFunc(slices.Values(b.shared.tracks), func(x, y *TrackBuilder) int {
		if x.layer == keptLayer && y.layer == keptLayer {
			return cmp.Compare(x.number, y.number)
		}
		return cmp.Or(cmp.Compare(x.layer, y.layer), slices.CompareFunc(x.path, y.path, compareNames))
	})
	for _, t := range tracks {
		record := trackRecord{t.quark, t.info.Kind, t.info.Host, t.info.Process, nil, t.info.Device, t.info.DeviceID, t.info.Derived, t.info.Clock, uint16(t.categories&allCategories) << 1, 0}
		if t.categories&rolesGiven == 0 {
			record.Roles = storedRoles((t.categories ^ rolesGiven) >> MaxCategory)
		}
		if t.info.HasRank {
			record.Rank = &t.info.Rank
		}
		c.Tracks = append(c.Tracks, record)
		for _, name := range slices.Sorted(maps.Keys(t.counters)) {
			c.Counters = append(c.Counters, counterRecord{t.counters[name].quark, t.counters[name].unit})
		}
	}
}

func (b *Builder) writeCatalog(c *catalog) error {
	b.shared.kept.addTo(c)
	b.listTracks(c)
	data, err := c.encode()
	if err != nil {
		return fmt.Errorf("listing tracks: %w", err)
	}
	return b.state.Rows().SetMeta(catalogKey, data)
}

func (b *Builder) notify(kind StepKind, t *TrackBuilder, start, end int64, name string, category Category, concurrent bool, args []Arg) {
	// Handing args on would move every caller's list to the heap.
	b.step = Step{kind, t, start, end, name, category & allCategories, storedRoles(category >> MaxCategory), concurrent, append(b.step.Args[:0], args...)}
	b.observe(&b.step)
}
