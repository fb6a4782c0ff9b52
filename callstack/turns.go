package callstack

import (
	"context"
	"errors"
	"hash/fnv"
	"math"
	"slices"

	"github.com/stateline-go/stateline/internal/varint"
)

// A Turn is a device's part in a collective whose other members the source cannot name.
// All devices of a group go through its collectives in one order, and Close matches them by that.
type Turn struct {
	// Member's Comm is set by Close. Its Size may be 0 for unknown.
	Member
	// Group is the same for all members. If Named is not set, it is only a guess that the devices
	// which give it are one group, and their times must bear that out.
	Group string
	Named bool
	// Order puts the device's turns in order. Ties go by entry.
	Order uint64
	// Name is the same for all members of one collective, such as the kernel's.
	Name string
	// Each says that Bytes is for each member, and is to be multiplied by their number.
	Each bool
	// Early says that no launch of its process is known to precede the turn's own, so that the
	// recording may have begun after it, and what its launch says is lost.
	Early bool
}

// The words of a turn, as it passes through the sorts.
const (
	turnPosition = iota
	turnTrack
	turnEnter
	turnExit
	turnOp
	turnName
	turnSize
	turnBytes
	turnFlags
	turnFields
)

const (
	turnRoot = 1 << iota
	turnNamed
	turnEach
	turnEarly
	turnRooted // or for another reason its members need not meet
	turnUnsure // they are expected to, but it would be no fault of the clocks if they did not
)

type turn [turnFields]int64

const (
	turnKeyWords  = 5 // group, whether early, device, order, entry
	pairKeyWords  = 2 // group, the number of the collective
	deviceKeyWord = math.MaxUint64
)

// Turn adds a turn. Those that Close cannot match are counted.
func (b *Builder) Turn(t Turn) {
	if !b.validEnd(t.Ref, t.Enter) {
		return
	}
	info := &t.Ref.track.info
	flags := bit(t.Root)*turnRoot | bit(t.Named)*turnNamed | bit(t.Each)*turnEach | bit(t.Early)*turnEarly | bit(!meets(t.Op))*turnRooted | bit(meets(t.Op) && !tellsClocks(t.Op))*turnUnsure
	record := turn{int64(t.Ref.position), int64(t.Ref.track.number), t.Enter, t.Exit, b.opNumber(t.Op), hash(t.Name), int64(t.Size), t.Bytes, flags}
	key := [turnKeyWords]int64{hash(t.Group), bit(t.Early), hash(info.Host, info.Process, info.Device), int64(t.Order), t.Enter}
	b.add(b.shared.turns, key[:], varint.AppendInts(b.payload[:0], record[:]...))
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func hash(texts ...string) int64 {
	h := fnv.New64a()
	for _, text := range texts {
		_, _ = h.Write([]byte(text)) // it cannot fail
		_, _ = h.Write([]byte{0})
	}
	return int64(h.Sum64())
}

// A turnGroup is the devices that take turns together.
type turnGroup struct {
	devices int
	first   turn // of the device that the others are matched with
	failed  bool
}

// matchTurns makes members of the turns.
//
//  1. Go through them group by group and device by device. The first device numbers the
//     group's collectives, and each other one is paired with it: see [pairTurns].
//  2. Sort them by those numbers. A collective that has a turn of every device is kept.
//
// It holds the turns of two devices in one group at a time.
func (b *Builder) matchTurns(ctx context.Context) error {
	s := b.shared
	var groups []turnGroup
	var first, own []turn
	var at [3]int64
	pair := func() {
		g := &groups[len(groups)-1]
		if g.devices++; g.devices == 1 {
			first, g.first = slices.Clone(own), own[0]
		}
		numbers := pairTurns(first, own)
		g.failed = g.failed || numbers == nil
		for i, n := range numbers {
			if n < 0 {
				b.lacksMember(&own[i])
			} else {
				b.add(s.pairs, []int64{int64(len(groups) - 1), int64(n)}, varint.AppendInts(b.payload[:0], own[i][:]...))
			}
		}
		own = own[:0]
	}
	err := s.turns.Each(ctx, func(key []int64, payload []byte) error {
		if own != nil && [3]int64(key) != at {
			pair()
		}
		if own == nil || [2]int64(key) != [2]int64(at[:]) {
			groups = append(groups, turnGroup{})
		}
		at, own = [3]int64(key), append(own, turn{})
		varint.Ints(payload, own[len(own)-1][:])
		return b.err
	})
	if err != nil || own == nil {
		return err
	}
	pair()
	return errors.Join(s.turns.Close(), b.keepWhole(ctx, groups), s.pairs.Close())
}

func (b *Builder) lacksMember(t *turn) {
	b.fault("collective_lacks_member", "a collective is not in every member's recording, and was left out", t[turnEnter], t[turnTrack])
}

// keepWhole adds the collectives that all devices of their group have a turn in.
func (b *Builder) keepWhole(ctx context.Context, groups []turnGroup) error {
	for i := range groups {
		g := &groups[i]
		if size := int(g.first[turnSize]); size > 0 && g.devices > size {
			g.failed = true
		}
		if g.failed && (g.first[turnFlags]&turnEarly == 0 || !b.shared.anyLaunch) {
			b.fault("unmatched_collectives", "the communication kernels of a group differ between its devices, in order or in time, so none of them were matched",
				g.first[turnEnter], g.first[turnTrack])
		}
	}
	var members []turn
	var at [pairKeyWords]int64
	keep := func() {
		switch g := &groups[at[0]]; {
		case g.failed || g.devices < 2:
		case len(members) < g.devices:
			b.lacksMember(&members[0])
		default:
			for i := range members {
				t := &members[i]
				m := Member{
					Ref:   Ref{track: b.shared.tracks[t[turnTrack]], position: position(t[turnPosition])},
					Enter: t[turnEnter], Exit: t[turnExit], Comm: at[0], Root: t[turnFlags]&turnRoot != 0, Size: int(t[turnSize]), Bytes: t[turnBytes],
				}
				if t[turnFlags]&turnEach != 0 {
					m.Bytes *= int64(max(m.Size, g.devices))
				}
				b.member(Key{deviceKeyWord, uint64(at[0]), uint64(at[1])}, &m, t[turnOp])
			}
		}
		members = members[:0]
	}
	err := b.shared.pairs.Each(ctx, func(key []int64, payload []byte) error {
		if members != nil && [pairKeyWords]int64(key) != at {
			keep()
		}
		at, members = [pairKeyWords]int64(key), append(members, turn{})
		varint.Ints(payload, members[len(members)-1][:])
		return b.err
	})
	if err == nil && members != nil {
		keep()
	}
	return err
}
