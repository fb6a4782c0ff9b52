package callstack

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/statesystem"
)

// EdgeKind says what an edge means, and how its ends find each other.
type EdgeKind uint8

// The kinds of edge. The zero EdgeKind is none: an EdgeFilter takes it as any.
const (
	// Launch leads from a host call to each kernel or copy with its key. A
	// From that nothing answers is dropped, since most calls launch nothing.
	Launch EdgeKind = iota + 1
	// Message leads from a send to a receive. For one key, the nth posted
	// send goes to the nth posted receive.
	Message
	// Dependence leads from a task to each one with its key that waits for it.
	Dependence
	// Flow is any other arrow. Its ends pair up as those of a Message do.
	Flow
)

var edgeKindNames = [...]string{"", "launch", "message", "dependence", "flow"}

// String returns the name in lower case, such as "launch".
func (k EdgeKind) String() string {
	if k > Flow {
		return "kind(" + strconv.Itoa(int(k)) + ")"
	}
	return edgeKindNames[k]
}

// MarshalText returns the name.
func (k EdgeKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// ParseEdgeKind returns the kind of edge with a name, in any letter case.
func ParseEdgeKind(name string) (EdgeKind, error) {
	if i := slices.Index(edgeKindNames[:], strings.ToLower(name)); i > 0 {
		return EdgeKind(i), nil
	}
	return 0, fmt.Errorf("unknown kind of edge %q: the kinds are %s", name, strings.Join(edgeKindNames[1:], ", "))
}

// A Key brings together the ends of an edge, or the members of a collective.
// Keep the first word for a scope, so that two files' ids stay apart.
type Key [3]uint64

// An End is one end of an edge that is being built.
type End struct {
	Ref  Ref
	Time int64
	// Posted is when a nonblocking operation was asked for. Ends with one key
	// are taken in this order. It counts if it is not 0 or HasPosted is set,
	// and is otherwise Time.
	Posted int64
	// Bytes counts if it is not 0 or HasBytes is set. An edge has the size of
	// its first end that has one.
	Bytes     int64
	Tag, Comm int64
	// Order decides between ends that were posted at the same time.
	Order               uint32
	HasPosted, HasBytes bool
	// These are for the From of a launch. Sole says that no other should have its key, and
	// Expects that it should have work. What goes against them is counted.
	Sole, Expects bool
}

// A Member is one participant's share in a collective that is being built.
type Member struct {
	Ref            Ref
	Enter, Exit    int64
	Op             string // in lower case, such as "barrier"
	Comm           int64
	Root           bool // this member is the operation's root
	Sent, Received int64
	// Bytes is the size of the operation as nccl-tests count it: the whole buffer of one member.
	// Size is how many members the group has, recorded or not. Each is 0 if unknown.
	Bytes int64
	Size  int
}

// MaxGroupSize is the greatest Size of a [Member].
const MaxGroupSize = 1<<(bytesShift-1) - 1

// maxOps is the most names of collective operations in a history.
const maxOps = 1 << 16

// joiner holds the ends of edges until Close.
type joiner struct {
	mu                         sync.Mutex
	froms, tos, members, edges *extsort.Sorter
	turns, pairs               *extsort.Sorter // see matchTurns
	anyLaunch, backwards       bool
	ops                        map[string]int64
}

// The words of a sort key. Ties go by track, and within one by arrival, so the
// result does not depend on how tracks were shared out among workers.
const (
	endKeyWords    = 6 // kind, Key, posted, order and track
	memberKeyWords = 5 // Key, enter, track
	edgeKeyWords   = 4 // series, time, other time, tracks
)

func (j *joiner) init(memory int64, dir string) {
	j.froms, j.tos = extsort.New(endKeyWords, memory/4, dir), extsort.New(endKeyWords, memory/4, dir)
	j.members, j.edges = extsort.New(memberKeyWords, memory/4, dir), extsort.New(edgeKeyWords, memory/4, dir)
	j.turns, j.pairs = extsort.New(turnKeyWords, memory/8, dir), extsort.New(pairKeyWords, memory/8, dir)
	j.ops = map[string]int64{}
}

func (j *joiner) close() error {
	return errors.Join(j.froms.Close(), j.tos.Close(), j.members.Close(), j.edges.Close(), j.turns.Close(), j.pairs.Close())
}

// heldRecords are on their way to the sorters. A fork hands over many at a time, since
// taking turns for each would keep moving the sorters between the cores' caches.
type heldRecords struct {
	records []heldRecord
	keys    []int64
	bytes   []byte
}

type heldRecord struct {
	sorter     *extsort.Sorter
	key, bytes int // where they end
}

const mostHeld = 512

func (b *Builder) add(sorter *extsort.Sorter, key []int64, payload []byte) {
	h := b.held
	if b.payload = payload; h == nil {
		b.shared.joiner.mu.Lock()
		defer b.shared.joiner.mu.Unlock()
		b.check(sorter.Add(key, payload))
		return
	}
	h.keys, h.bytes = append(h.keys, key...), append(h.bytes, payload...)
	if h.records = append(h.records, heldRecord{sorter, len(h.keys), len(h.bytes)}); len(h.records) == mostHeld {
		b.handOver()
	}
}

func (b *Builder) handOver() {
	b.shared.joiner.mu.Lock()
	defer b.shared.joiner.mu.Unlock()
	h, before := b.held, heldRecord{}
	for _, r := range h.records {
		b.check(r.sorter.Add(h.keys[before.key:r.key], h.bytes[before.bytes:r.bytes]))
		before = r
	}
	*h = heldRecords{h.records[:0], h.keys[:0], h.bytes[:0]}
}

// From adds the beginning of an edge. Close joins it with the ends that To was
// given for the same kind and key, before or after, in bounded memory. Ends that
// find no partner are kept and counted.
func (b *Builder) From(kind EdgeKind, key Key, from End) { b.addEnd(b.shared.froms, kind, key, &from) }

// To adds the far end of an edge; see From.
func (b *Builder) To(kind EdgeKind, key Key, to End) { b.addEnd(b.shared.tos, kind, key, &to) }

func (b *Builder) addEnd(sorter *extsort.Sorter, kind EdgeKind, key Key, end *End) {
	if !b.validKind(kind) || !b.validEnd(end.Ref, end.Time) {
		return
	}
	var e storedEnd
	e.set(end)
	var sortKey [endKeyWords]int64 // set in place, which is faster than copying a literal
	sortKey[0], sortKey[1], sortKey[2], sortKey[3] = int64(kind), int64(key[0]), int64(key[1]), int64(key[2])
	sortKey[4], sortKey[5] = e[endTime]-e[endLead], int64(end.Order)<<31|e[endTrack]
	b.add(sorter, sortKey[:], varint.AppendInts(b.payload[:0], e[:]...))
}

// Link adds an edge whose ends are both at hand.
func (b *Builder) Link(kind EdgeKind, from, to End) {
	if b.validKind(kind) && b.validEnd(from.Ref, from.Time) && b.validEnd(to.Ref, to.Time) {
		var first, second storedEnd
		first.set(&from)
		second.set(&to)
		if b.addEdge(kind, &first, &second); kind == Launch {
			to.Ref.track.noteLaunch(from.Time)
		}
	}
}

// Member adds a member to the collective with a key. A collective is stored as
// one group, not as an edge for each pair.
func (b *Builder) Member(key Key, m Member) {
	if b.validEnd(m.Ref, m.Enter) {
		b.member(key, &m, b.opNumber(m.Op))
	}
}

func (b *Builder) opNumber(name string) int64 {
	if name == b.lastOp && name != "" {
		return b.lastOpNumber
	}
	j := &b.shared.joiner
	j.mu.Lock()
	op, known := j.ops[name]
	if !known {
		op = int64(len(j.ops))
		j.ops[name] = op
	}
	j.mu.Unlock()
	if op >= maxOps {
		b.check(fmt.Errorf("%w: more than %d kinds of collective", statesystem.ErrLimit, maxOps))
	}
	b.lastOp, b.lastOpNumber = name, op
	return op
}

func (b *Builder) member(key Key, m *Member, op int64) {
	// Until the group is known, the position holds the member's duration.
	columns := [memberKey]int64{
		memberPosition: m.Exit - m.Enter, memberQuark: int64(m.Ref.quark()), memberIndex: m.Ref.index(),
		memberOp: op, memberComm: m.Comm, memberSent: m.Sent, memberReceived: m.Received,
	}
	if columns[memberRoot] = bit(m.Root) | int64(min(max(m.Size, 0), MaxGroupSize))<<1; m.Bytes > 0 && m.Bytes < 1<<(63-bytesShift) {
		columns[memberRoot] |= m.Bytes << bytesShift
	}
	sortKey := [memberKeyWords]int64{int64(key[0]), int64(key[1]), int64(key[2]), m.Enter, int64(m.Ref.track.number)}
	b.add(b.shared.members, sortKey[:], varint.AppendInts(b.payload[:0], columns[:]...))
}

func (b *Builder) validKind(kind EdgeKind) bool {
	if kind-1 >= Flow {
		b.check(fmt.Errorf("an edge has the unknown kind %d", kind))
	}
	return b.err == nil
}

func (b *Builder) validEnd(ref Ref, time int64) bool {
	switch {
	case ref.track == nil:
		b.check(errors.New("an end of an edge has no Ref: give it a call, or a track's Current"))
	case ref.track.shared != b.shared:
		b.check(errors.New("an end of an edge has a Ref from another build"))
	case time < b.state.Start():
		b.check(fmt.Errorf("%w: an end of an edge is at %d, before the history starts at %d", statesystem.ErrOrder, time, b.state.Start()))
	}
	return b.err == nil
}

// storedEnd is an End as it passes through the sorts.
type storedEnd [endFields]int64

const (
	endQuark = iota
	endIndex
	endLead
	endBytes
	endTag
	endComm
	endTrack
	endFlags
	endTime
	endFields
)

const (
	inDoubt = 1 << iota // the time may lie outside the call
	isSole
	expectsWork
)

// set fills a zero storedEnd.
func (e *storedEnd) set(end *End) {
	ref := &end.Ref
	e[endQuark], e[endIndex], e[endTrack] = int64(ref.quark()), ref.index(), int64(ref.track.number)
	e[endTime], e[endBytes], e[endTag], e[endComm] = end.Time, -1, end.Tag, end.Comm
	if end.Posted != 0 || end.HasPosted {
		e[endLead] = end.Time - end.Posted
	}
	if end.Bytes > 0 || end.Bytes == 0 && end.HasBytes {
		e[endBytes] = end.Bytes
	}
	if ref.IsCall() && (end.Time < ref.start || end.Time > ref.until) {
		e[endFlags] = inDoubt
	}
	if end.Sole {
		e[endFlags] |= isSole
	}
	if end.Expects {
		e[endFlags] |= expectsWork
	}
}
