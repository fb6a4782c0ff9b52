package nvbit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/trace"
)

// Options choose what [Patterns] looks at. The zero value takes everything.
type Options struct {
	Kernel   string   // only kernels whose name contains this; a binary trace has no names
	Launches []uint64 // only launches with these IDs
	OneWarp  bool     // only accesses whose Warp is 0
	// MaxRecords stops the reading after this many warp accesses have passed the filters above.
	MaxRecords int64
	Top        int // report only the first Top patterns

	// Indices keeps every address, in a temporary file when they are many, for
	// Report.Indices and Report.WriteSpatter.
	Indices bool
	// GSPatterns reports what gs_patterns would, for comparison with its
	// results: its selection and order, launches merged, indices in bytes.
	GSPatterns bool

	// Env gives the memory budget and the temporary folder, and receives
	// progress and diagnostics. Nil means trace.NewEnv().
	Env *trace.Env
}

// A Pattern describes how one instruction touched memory during one launch.
type Pattern struct {
	Launch    uint64 // with Options.GSPatterns, the first of the merged launches
	Kernel    string
	PC        uint64
	Opcode    string
	Line      string
	Direction Direction
	Size      int   // bytes per lane
	Start     int64 // the position of its first record
	End       int64 // one past the position of its last

	// Class is Irregular unless every warp with two or more active lanes has one and the same stride.
	Class  Class
	Stride int64 // in bytes; 0 if Irregular
	// Strides is the histogram of distances between neighbouring active lanes, in
	// rising order. Up to 32 distinct strides have a bin each; more are binned by powers of two.
	Strides []Bin

	Warps int64 // warp accesses
	// IrregularWarps have no stride, or another than the instruction's previous regular warp.
	IrregularWarps int64
	Accesses       int64 // active lanes, over all warps
	// Share is its part of Report.Accesses, from 0 to 1. With Options.GSPatterns
	// it is that tool's figure: its part of the points scored in its direction.
	Share   float64
	Sectors int64 // each warp's distinct sectors, summed
	// Efficiency is the part of those sectors' bytes that the warps asked for, from 0 to 1.
	Efficiency float64
	Base       uint64 // the lowest address

	irregularSectors int64
	addresses        *addressList
}

// A Report is the result of [Patterns]. Close it when [Options.Indices] was set.
type Report struct {
	// Patterns lists the irregular ones first, by the sectors that their
	// irregular warps touch, and then the others by their accesses.
	Patterns []Pattern
	Omitted  int   // patterns left out by Options.Top
	Warps    int64 // warp accesses that passed the filters
	Accesses int64 // their active lanes
	// Diagnostics counts what was skipped or repaired, such as a truncated file.
	Diagnostics *trace.Diagnostics

	spool       *spool
	byteOffsets bool
}

// Close removes the report's temporary file. Its fields stay valid.
func (r *Report) Close() error {
	s := r.spool
	if r.spool = nil; s == nil || s.file == nil {
		return nil
	}
	return s.file.Close()
}

// A selector groups accesses into patterns and picks those to report.
type selector interface {
	begin(*Launch)
	add(*Access) error
	// finish sets the report's Patterns, in order, and may count some as Omitted.
	finish()
}

// Patterns reads a source of [Launch] and [Access] events once, and reports
// each instruction of each launch.
func Patterns(ctx context.Context, source trace.Source, options Options) (*Report, error) {
	if options.Top < 0 || options.MaxRecords < 0 {
		return nil, errors.New("nvbit: Top and MaxRecords cannot be negative")
	}
	env := cmp.Or(options.Env, trace.NewEnv())
	memory := cmp.Or(max(env.Memory, 0), trace.DefaultMemory)
	report := &Report{Diagnostics: env.Diagnostics, byteOffsets: options.GSPatterns}
	if options.Indices {
		report.spool = &spool{dir: env.TempDir, budget: int(min(memory/8, 4<<20))}
	}
	var s selector
	if options.GSPatterns {
		s = newGSSelector(report, source.Name)
	} else {
		s = newRanker(report, options.Top, memory/4)
	}
	if err := options.scan(source, source.Events(ctx, env), report, s); err != nil {
		return nil, errors.Join(err, report.Close())
	}
	s.finish()
	report.keepTop(options.Top)
	return report, nil
}

func (r *Report) keepTop(top int) {
	if top > 0 && len(r.Patterns) > top {
		r.Omitted += len(r.Patterns) - top
		r.Patterns = slices.Delete(r.Patterns, top, len(r.Patterns))
	}
}

// scan hands s the accesses that pass the filters.
func (o *Options) scan(source trace.Source, events iter.Seq2[trace.Event, error], report *Report, s selector) error {
	var seen, wanted bool
	for event, err := range events {
		if err != nil {
			return err
		}
		switch e := event.(type) {
		case *Launch:
			if o.Kernel != "" && e.Kernel == "" {
				return fmt.Errorf("%s: the trace has no kernel names; choose by launch instead", source.Name)
			}
			seen = true
			wanted = strings.Contains(e.Kernel, o.Kernel) && (len(o.Launches) == 0 || slices.Contains(o.Launches, e.ID))
			if wanted {
				s.begin(e)
			}
		case *Access:
			if !seen {
				return fmt.Errorf("%s: an access comes before the first launch", source.Name)
			}
			if !wanted || o.OneWarp && e.Warp != 0 || e.Mask == 0 || e.Size < 1 {
				continue
			}
			report.Warps++
			report.Accesses += int64(e.Lanes())
			if err := s.add(e); err != nil || report.Warps == o.MaxRecords {
				return err
			}
		case *LaunchEnd:
		default:
			return fmt.Errorf("%s: not an NVBit memory trace: its format is %s", source.Name, source.Format)
		}
	}
	return nil
}
