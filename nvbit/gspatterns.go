package nvbit

import (
	"cmp"
	"fmt"
	"slices"
)

// This file reproduces the selection of gs_patterns, faults included, for
// Options.GSPatterns. Nothing else in the package follows these rules.
//
//  1. Filter: keep full warps of plain loads and stores whose neighbouring lanes
//     are all more than an element apart.
//  2. Score: lanes fill a window, one slot per instruction. When a slot or the
//     window is full, each instruction in it gets a point. The last window gets none.
//  3. Rank: take the ten best instructions with a source line in each direction.
//  4. Select: of those, report the ones with many strides or mostly long ones.
const (
	gsSlots      = 1024 // per direction
	gsSlotBytes  = 256
	gsMaxScored  = 8096 // per direction
	gsTop        = 10
	gsMaxStride  = 512 // bytes; longer ones share a bin per sign
	gsManyBins   = 15
	gsLongEnough = 1024 // accesses
)

type gsSelector struct {
	report *Report
	name   string
	sides  [2]gsSide // gathers, scatters
}

type gsSide struct {
	instructions map[gsKey]*gsInstruction
	window       []*gsInstruction
	scored       []*gsInstruction // in the order of their first points
}

// gsKey has the kernel for Accel-Sim's sake, whose PCs repeat from kernel to kernel.
type gsKey struct {
	kernel string
	pc     uint64
}

type gsInstruction struct {
	*tally
	points int64

	slotBytes int  // 0 while it has no slot in the window
	jumped    bool // two consecutive addresses in its slot are more than a byte apart

	lanes    int64
	previous uint64
	bins     []int32 // in use, until they are more than gsManyBins
	long     int64
}

func newGSSelector(report *Report, name string) *gsSelector {
	s := &gsSelector{report: report, name: name}
	for i := range s.sides {
		s.sides[i].instructions = map[gsKey]*gsInstruction{}
	}
	return s
}

func (*gsSelector) begin(*Launch) {}

func distance(a, b uint64) uint64 { return min(a-b, b-a) }

func gsKeeps(a *Access) bool {
	switch a.mnemonic {
	case "LD", "ST", "LDS", "STS", "LDG", "STG":
	default:
		return false
	}
	for lane, address := range a.Addresses {
		if address == 0 || lane > 0 && distance(address, a.Addresses[lane-1]) <= uint64(a.Size) {
			return false
		}
	}
	return true
}

func (s *gsSelector) add(a *Access) error {
	if !gsKeeps(a) {
		return nil
	}
	side, direction := &s.sides[0], Gather
	if !a.Load {
		side, direction = &s.sides[1], Scatter
	}
	key := gsKey{a.Kernel, a.PC}
	in := side.instructions[key]
	if in == nil {
		if len(side.instructions) == maxInstructions {
			return fmt.Errorf("%s: %w", s.name, errTooManyInstructions)
		}
		in = &gsInstruction{tally: newTally(a, direction)}
		side.instructions[key] = in
	}
	for _, address := range a.Addresses {
		if in.slotBytes >= gsSlotBytes || in.slotBytes == 0 && len(side.window) == gsSlots {
			s.sides[0].score()
			s.sides[1].score()
		}
		if in.slotBytes == 0 {
			side.window = append(side.window, in)
		} else if !in.jumped {
			in.jumped = distance(address, in.previous) > 1
		}
		in.slotBytes += a.Size
		in.bin(address)
	}
	return in.add(a, s.report.spool)
}

// bin counts the stride to address, across warps and launches and cut to 32 bits.
func (in *gsInstruction) bin(address uint64) {
	if in.lanes > 0 {
		const last = 2*gsMaxStride + 2
		bin := min(max(int32(address-in.previous+gsMaxStride+1), 0), last)
		if len(in.bins) <= gsManyBins && !slices.Contains(in.bins, bin) {
			in.bins = append(in.bins, bin)
		}
		if bin%last == 0 {
			in.long++
		}
	}
	in.lanes++
	in.previous = address
}

func (side *gsSide) score() {
	for _, in := range side.window {
		if in.points > 0 {
			in.points++
		} else if in.jumped && len(side.scored) < gsMaxScored {
			in.points = 1
			side.scored = append(side.scored, in)
		}
		in.slotBytes, in.jumped = 0, false
	}
	side.window = side.window[:0]
}

func (in *gsInstruction) selected() bool {
	return len(in.bins) > gsManyBins || 2*in.long > in.lanes && in.lanes > gsLongEnough
}

func (s *gsSelector) finish() {
	for _, side := range s.sides {
		var (
			ranked []*gsInstruction
			points int64
		)
		for _, in := range side.scored {
			if in.Line == "" {
				s.report.Diagnostics.Count(noSourceLine, "%s: gs_patterns drops instruction %#x, which has no source line", s.name, in.PC)
				continue
			}
			ranked, points = append(ranked, in), points+in.points
		}
		slices.SortStableFunc(ranked, func(a, b *gsInstruction) int { return cmp.Compare(b.points, a.points) })
		for _, in := range ranked[:min(len(ranked), gsTop)] {
			if in.selected() {
				p := in.pattern()
				p.Share = float64(in.points) / float64(points)
				s.report.Patterns = append(s.report.Patterns, p)
			}
		}
	}
}
