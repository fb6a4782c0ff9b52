package nvbit

// A tally is a Pattern in the making. Its size does not depend on the pattern's length.
type tally struct {
	Pattern
	file      string // of its launch, for messages
	strides   histogram
	hasStride bool // Stride is that of the latest regular warp
	bytes     int64
	unaligned bool // some addresses are not a whole number of elements apart
}

func newTally(a *Access, direction Direction) *tally {
	return &tally{Pattern: Pattern{
		Launch: a.Launch, Kernel: a.Kernel, PC: a.PC, Opcode: a.Opcode, Line: a.Line,
		Direction: direction, Size: a.Size, Start: a.Start,
	}}
}

// add counts a warp access, and keeps its addresses if there is a spool.
func (t *tally) add(a *Access, s *spool) error {
	var buf [WarpSize]uint64
	addresses := a.active(&buf)
	sectors, bytes := a.Footprint()
	if t.Warps == 0 {
		t.Base = addresses[0]
	}
	t.Warps++
	t.Accesses += int64(len(addresses))
	t.Sectors += int64(sectors)
	t.bytes += int64(bytes)
	t.End = a.Start + 1
	t.strides.addWarp(addresses)

	if len(addresses) > 1 {
		class, stride := a.Class()
		if class == Irregular || t.hasStride && stride != t.Stride {
			t.IrregularWarps++
			t.irregularSectors += int64(sectors)
		}
		if class != Irregular {
			t.Stride, t.hasStride = stride, true
		}
	}

	lowest, differing := t.Base, uint64(0)
	for _, address := range addresses {
		differing |= address ^ t.Base
		lowest = min(lowest, address)
	}
	if size := uint64(t.Size); size&(size-1) == 0 {
		t.unaligned = t.unaligned || differing&(size-1) != 0
	} else {
		for _, address := range addresses {
			t.unaligned = t.unaligned || address%size != t.Base%size
		}
	}
	t.Base = lowest

	if s == nil {
		return nil
	}
	if t.addresses == nil {
		t.addresses = new(addressList)
	}
	return s.add(t.addresses, addresses)
}

// pattern returns the finished Pattern, but for its Share.
func (t *tally) pattern() Pattern {
	p := t.Pattern
	p.Class = classOf(p.Stride, p.Size)
	if p.IrregularWarps > 0 {
		p.Class, p.Stride = Irregular, 0
	}
	p.Strides = t.strides.bins()
	p.Efficiency = float64(t.bytes) / float64(p.Sectors*SectorSize)
	return p
}
