package statesystem

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/page"
)

// Options configure a Builder. The zero value gives the defaults.
type Options struct {
	// Start is the first time of the history.
	Start int64
	// Producers are the handlers that build the history. They are stored in it.
	Producers []Producer
	// Memory is about how many bytes of changes are held before they are
	// written. The dictionary of strings may take half as much again, and each
	// attribute some 200 bytes. The default is 64 MiB.
	Memory int64
	// PageSize is the most intervals that are stored, and read, together. The
	// default is 128; it is kept within 2 and 1024.
	PageSize int
	// NoSync skips the wait for the disk in Close. A power cut may then leave a
	// damaged file.
	NoSync bool
	// Author, if set, names who is queuing a future event, for its error should it fail.
	Author func() string
}

// A Producer names a handler that helped to build a history.
type Producer struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// A Builder writes a history. Each attribute has one open interval, which a
// change ends. Changes must come in time order for each attribute, but not
// across attributes. An operation that fails changes nothing.
//
// It has the methods of [Tree], to find and list the attributes made so far.
//
// A Builder belongs to one goroutine. Others can query it through History, and
// write beside it through Fork.
type Builder struct {
	*tree
	build *build

	live        bool  // a History is out, so writes take build.mu
	err         error // what ended this builder: a failed write, a limit, or ErrClosed
	start       int64
	floor, ceil int64 // the times that may be written
	latest      int64 // of the last change
	touched     bool  // something has been written

	feeds   []feed
	feedAt  [rootFeeds]*feed // see feedOf
	text    textWriter
	futures futureQueue
	scratch []Quark
}

// build is what a Builder shares with its forks and its History.
type build struct {
	options    Options
	id         uuid.UUID
	file       *blockfile.File
	root       *Builder
	history    *History
	attributes [MaxAttributes / attributesPerBlock]*attributeBlock
	dictionary dictionary
	heap       heap
	totals     totalsWriter
	forks      atomic.Int32
	indexed    atomic.Int64 // attributes that hold index entries in memory

	mu        sync.Mutex // orders the root builder's writes and live queries
	meta      map[string]blockfile.Ref
	queues    uint64 // of future events, given to forks
	safe      int64
	published chan struct{} // if someone waits: closed when safe moves or the build ends
	aborted   bool
}

const attributesPerBlock = 1024

// attributeBlock keeps apart what builders write and what pagers write, since
// they do so on different cores.
type attributeBlock struct {
	attributes [attributesPerBlock]attribute
	backlogs   [attributesPerBlock]backlog
}

// attribute is the writer's state for one quark. Its zero value is an
// attribute that has been null since the start.
type attribute struct {
	since   int64 // start of the open interval, or end of the last span, less the history's start
	bits    int64 // of the open value: a number, or the code of a text
	more    *attributeMore
	kind    Kind // of the open value
	fixed   Kind // that values must have, or null if there has been none
	mode    mode
	columns uint8
	parent  bool // has children
}

// attributeMore is what most attributes of a wide tree never need.
type attributeMore struct {
	levels []Quark // of a stack, as far as they are known
	text   string  // the open value, if it is not in the dictionary
}

func (a *attribute) extra() *attributeMore {
	if a.more == nil {
		a.more = &attributeMore{}
	}
	return a.more
}

// mode says how an attribute is stored. Its numbers are those in the file.
type mode uint8

const (
	modeState mode = iota // intervals, each ending where the next starts
	modeSpans             // rows with their own ends and columns, null in between
	modeDepth             // not stored: derived from its children

	modeKept mode = 4 // while building, a flag: the attribute is from another history, and cannot change
)

// New starts a history in memory.
func New(options Options) *Builder { return newBuilder("memory", blockfile.InMemory(), options) }

// Create starts a history file. Until Close succeeds, whatever is at path stays
// as it was. Only a history or an empty file is replaced, and keeps its permissions.
func Create(path string, options Options) (*Builder, error) {
	sink, err := blockfile.AtPath(path, blockfile.History, !options.NoSync)
	if err != nil {
		return nil, err
	}
	return newBuilder(path, sink, options), nil
}

// CreateTemp starts a history in a file that vanishes when the History is
// closed. An empty dir means the system's folder for temporary files.
func CreateTemp(dir string, options Options) (*Builder, error) {
	sink, err := blockfile.CreateTemp(dir, "stateline-*.tmp")
	if err != nil {
		return nil, err
	}
	return newBuilder("the temporary history", sink, options), nil
}

func newBuilder(name string, sink blockfile.Sink, options Options) *Builder {
	options.Memory = cmp.Or(max(options.Memory, 0), 64<<20)
	options.PageSize = min(max(cmp.Or(options.PageSize, 128), 2), page.MaxRows/4)
	options.Producers = slices.Clone(options.Producers)
	s := &build{
		options: options,
		id:      uuid.New(),
		file:    blockfile.New(name, sink),
		meta:    map[string]blockfile.Ref{},
	}
	s.totals.written = map[Quark][]blockfile.Ref{}
	s.dictionary.room = options.Memory / 2
	s.root = &Builder{tree: newTree(), build: s}
	s.root.setFeeds(rootFeeds, sharedBatchSize)
	s.history = &History{Tree: s.root.tree, file: s.file}
	s.history.build.Store(s)
	s.root.setStart(options.Start)
	return s.root
}

// SetStart moves the start of a history in which nothing has been written yet.
func (b *Builder) SetStart(t int64) error {
	defer b.unlock(b.lock())
	if b.err != nil || t == b.start {
		return b.err
	}
	if b.touched || b.build.forks.Load() > 0 {
		return fmt.Errorf("%w: the start cannot move once the history has been written to", ErrOrder)
	}
	b.setStart(t)
	b.build.wake()
	return nil
}

func (b *Builder) setStart(t int64) {
	t = min(t, math.MaxInt64-1)
	b.start, b.floor, b.latest, b.build.safe = t, t, t, t
	// The end, one tick after the last change, and every duration must fit in an int64.
	b.ceil = math.MaxInt64 - 1 + min(t, 0)
}

// Start returns the first time of the history.
func (b *Builder) Start() int64 { return b.start }

// Err returns what has ended this builder, if anything has: a write that failed,
// a limit passed in a call without an error result, or Close.
func (b *Builder) Err() error { return b.err }

func (b *Builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *Builder) lock() bool {
	if b.live {
		b.build.mu.Lock()
	}
	return b.live
}

func (b *Builder) unlock(locked bool) {
	if locked {
		b.build.mu.Unlock()
	}
}

func (s *build) attribute(q Quark) *attribute {
	return &s.attributes[uint32(q)/attributesPerBlock].attributes[uint32(q)%attributesPerBlock]
}

func (s *build) backlog(q Quark) *backlog {
	return &s.attributes[uint32(q)/attributesPerBlock].backlogs[uint32(q)%attributesPerBlock]
}

func (b *Builder) write(block []byte) blockfile.Ref {
	ref, err := b.build.file.Append(block)
	b.fail(err)
	return ref
}

// Add returns the attribute at a path, and makes it and its ancestors if they
// are missing. A new attribute has been null since the start. Past a limit Add
// returns None and ends the builder, whose next operation returns the cause.
func (b *Builder) Add(path ...string) Quark { return b.AddUnder(Root, path...) }

// AddUnder is Add for a path that starts at q.
func (b *Builder) AddUnder(q Quark, path ...string) Quark {
	if !b.hasOrRoot(q) {
		return None
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range path {
		child, ok := b.child(q, name)
		if !ok {
			if child = b.create(q, name); child == None {
				return None
			}
		}
		q = child
	}
	return q
}

func (b *Builder) create(parent Quark, name string) Quark {
	if len(name) > MaxNameLength {
		b.fail(fmt.Errorf("%w: an attribute's name has %d bytes; the most is %d", ErrLimit, len(name), MaxNameLength))
	}
	if b.count.Load() == MaxAttributes {
		b.fail(fmt.Errorf("%w: more than %d attributes", ErrLimit, MaxAttributes))
	}
	if b.err != nil {
		return None
	}
	name = strings.Clone(name)
	q := b.link(parent, name)
	b.index.Add(hashName(parent, name), int(q))
	if q%attributesPerBlock == 0 {
		b.build.attributes[q/attributesPerBlock] = new(attributeBlock)
	}
	if parent != Root {
		b.build.attribute(parent).parent = true
	}
	b.count.Store(int32(q) + 1)
	return q
}
