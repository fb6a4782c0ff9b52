package strtab

import "hash/maphash"

// An Index finds strings by their positions in a list that its owner keeps. Unlike a map it holds no pointers,
// takes eight bytes a slot, and grows without reading the strings again. With a million
// of them that spares most of the cache misses. The zero Index is empty.
type Index struct {
	slots []uint64 // hash<<32 | position plus 1, or 0; at most half are taken
	taken int
}

var seed = maphash.MakeSeed()

// Hash returns what an [Index] knows a string by.
func Hash(s string) uint32 { return uint32(maphash.String(seed, s)) }

// Len returns how many positions have been added.
func (x *Index) Len() int { return x.taken }

// Find returns the position with a hash that passes a test, if there is one.
func (x *Index) Find(hash uint32, is func(position int) bool) (int, bool) {
	for i := int(hash); x.slots != nil; i++ {
		slot := x.slots[i&(len(x.slots)-1)]
		if slot == 0 {
			break
		}
		if position := int(uint32(slot)) - 1; uint32(slot>>32) == hash && is(position) {
			return position, true
		}
	}
	return 0, false
}

// Add adds a position that Find did not find.
func (x *Index) Add(hash uint32, position int) {
	if x.taken++; 2*x.taken > len(x.slots) {
		old := x.slots
		x.slots = make([]uint64, max(16, 2*len(old)))
		for _, slot := range old {
			if slot != 0 {
				x.put(slot)
			}
		}
	}
	x.put(uint64(hash)<<32 | uint64(position+1))
}

func (x *Index) put(slot uint64) {
	mask := uint32(len(x.slots) - 1)
	i := uint32(slot>>32) & mask
	for x.slots[i] != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = slot
}
