package nvbit

import (
	"cmp"
	"fmt"
	"slices"
)

// A ranker is the default selector: a pattern per launch and instruction, irregular ones first.
//
// A launch's tallies stay open after it ends, in case its records resume. Once
// the open ones fill the budget, they are retired into the report, which keeps
// only the top ones.
type ranker struct {
	report   *Report
	top      int
	launches map[launchKey]map[instruction]*tally
	current  map[instruction]*tally
	file     string // of the current launch
	open     []*tally
	maxOpen  int
}

// launchKey has the file because each CUDA context numbers its launches by itself.
type launchKey struct {
	id   uint64
	file string
}

// An instruction is more than its PC: Accel-Sim's starts from 0 in each device
// function, and LDGSTS goes both ways.
type instruction struct {
	pc           uint64
	size         int
	scatter      bool
	opcode, line string
}

const (
	// tallySize is about the most memory that a tally takes, with its histogram and map entry.
	tallySize = 2 << 10
	// maxInstructions bounds the memory instructions of one launch, and so the memory they take.
	maxInstructions = 1 << 18
)

var errTooManyInstructions = fmt.Errorf("more than the limit of %d distinct memory instructions", maxInstructions)

func newRanker(report *Report, top int, budget int64) *ranker {
	return &ranker{report: report, top: top, maxOpen: int(budget / tallySize), launches: map[launchKey]map[instruction]*tally{}}
}

func (r *ranker) begin(l *Launch) {
	key := launchKey{l.ID, l.File}
	if r.launches[key] == nil {
		if len(r.open)+len(r.launches) > r.maxOpen {
			r.retire()
		}
		r.launches[key] = map[instruction]*tally{}
	}
	r.current, r.file = r.launches[key], l.File
}

func (r *ranker) add(a *Access) error {
	direction := a.Direction()
	key := instruction{a.PC, a.Size, direction == Scatter, a.Opcode, a.Line}
	t := r.current[key]
	if t == nil {
		if len(r.current) == maxInstructions {
			return fmt.Errorf("%s: launch %d: %w", r.file, a.Launch, errTooManyInstructions)
		}
		t = newTally(a, direction)
		t.file, r.current[key] = r.file, t
		r.open = append(r.open, t)
	}
	return t.add(a, r.report.spool)
}

func (r *ranker) retire() {
	report := r.report
	for _, t := range r.open {
		if t.unaligned && report.spool != nil {
			report.Diagnostics.Count(unalignedIndex, "%s: launch %d, instruction %#x: addresses are not whole %d-byte elements apart; indices are rounded down",
				t.file, t.Launch, t.PC, t.Size)
		}
		report.Patterns = append(report.Patterns, t.pattern())
	}
	r.open = nil
	clear(r.launches)
	if r.top > 0 && len(report.Patterns) > 2*r.top {
		slices.SortFunc(report.Patterns, byRank)
		report.keepTop(r.top)
	}
}

func byRank(a, b Pattern) int {
	return cmp.Or(cmp.Compare(b.irregularSectors, a.irregularSectors), cmp.Compare(b.Accesses, a.Accesses), cmp.Compare(a.Start, b.Start))
}

func (r *ranker) finish() {
	r.retire()
	patterns := r.report.Patterns
	slices.SortFunc(patterns, byRank)
	for i := range patterns {
		patterns[i].Share = float64(patterns[i].Accesses) / float64(r.report.Accesses)
	}
}
