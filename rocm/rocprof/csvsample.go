package rocprof

import (
	"bytes"
	"context"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/rocm/internal/csvscan"
	"github.com/stateline-go/stateline/trace"
)

const (
	// sampleRows is how many rows are kept of all the files that are compared, and leastSample of each.
	sampleRows, leastSample = 1 << 16, 16
	// maxAlike bounds how many sampled rows share their times, and so the work for a row.
	maxAlike = 64
	// earliestTime is below any reading of a profiler's clock, which counts from the machine's start.
	// Earlier times are made up or missing, so two rows can share them by chance.
	earliestTime = 1e9
)

// idColumns tell apart two rows that have the same times.
var idColumns = [...][]string{
	{"threadid", "tid"}, {"processid"}, {"guid"}, {"agentid"}, {"queueid"}, {"correlationid"}, {"dispatchid"}, {"countername"},
}

// rowIDs are hashes of a row's values in idColumns, or 0 where it has none.
type rowIDs [len(idColumns)]uint32

// A comparedFile is a file whose rows are looked for in others.
type comparedFile struct {
	*header
	group  *group
	rows   int
	sample []sampledRow
}

type sampledRow struct {
	times  trace.Timing
	ids    rowIDs
	holder *comparedFile // the last file that was found to have the row too
}

// compareRows reads the files in turn. It looks in each for the rows that it has sampled so
// far, and takes a sample of its own rows, spread evenly, if it is one of sampled.
func compareRows(ctx context.Context, files []*comparedFile, sampled map[*comparedFile]bool) {
	wanted := map[trace.Timing][]*sampledRow{}
	size := max(leastSample, sampleRows/len(sampled)&^1)
	for _, f := range files {
		f.rows, f.sample = 0, nil
		step := 1
		for times, in := range f.scan(ctx) {
			cut, rounded := inSpreadsheet(times, 0), inSpreadsheet(times, 5)
			f.claim(in, wanted[cut])
			if rounded != cut {
				f.claim(in, wanted[rounded])
			}
			if f.rows%step == 0 && sampled[f] {
				f.sample = append(f.sample, sampledRow{times: cut, ids: f.idsIn(in)})
			}
			if f.rows++; len(f.sample) == size {
				for i := range size / 2 {
					f.sample[i] = f.sample[2*i]
				}
				f.sample, step = f.sample[:size/2], 2*step
			}
		}
		all := f.sample
		f.sample = f.sample[:0]
		for _, row := range all {
			if len(wanted[row.times]) < maxAlike {
				f.sample = append(f.sample, row) // in place, so the addresses hold
				wanted[row.times] = append(wanted[row.times], &f.sample[len(f.sample)-1])
			}
		}
	}
}

// claim makes f the holder of those of some rows that have the ids of the scanner's.
func (f *comparedFile) claim(in *csvscan.Scanner, rows []*sampledRow) {
	if len(rows) == 0 {
		return
	}
	ids := f.idsIn(in)
	for _, row := range rows {
		if slices.EqualFunc(ids[:], row.ids[:], func(a, b uint32) bool { return a == b || a == 0 || b == 0 }) {
			row.holder = f
		}
	}
}

// scan yields the times of the file's whole rows, and the scanner that is at each.
// It leaves a fault of the file to the reading that follows.
func (h *header) scan(ctx context.Context) iter.Seq2[trace.Timing, *csvscan.Scanner] {
	return func(yield func(trace.Timing, *csvscan.Scanner) bool) {
		in, done, err := h.open(ctx, trace.NewEnv())
		if err != nil {
			return
		}
		defer done()
		for h.start >= 0 && h.end >= 0 && in.Scan() {
			if !h.isWhole(in) {
				continue
			}
			start, err := integerIn(in, h.start)
			end, endErr := integerIn(in, h.end)
			if err == nil && endErr == nil && earliestTime <= start && start <= end &&
				!yield(trace.Timing{Start: start + h.file.Offset, End: end + h.file.Offset}, in) {
				return
			}
		}
	}
}

// firstThreads returns the threads of the rows in the file's first few kilobytes.
func (h *header) firstThreads() (threads []uint32) {
	head := h.file.Head()
	in := csvscan.New(plaintext.Decode(bytes.NewReader(head[:min(len(head), 2*h.offset+8<<10)])), h.separator)
	defer in.Close()
	for in.Scan() {
		if in.Line() > h.line+1 && !in.Unterminated() && h.isWhole(in) {
			if thread := h.idsIn(in)[0]; thread != 0 && !slices.Contains(threads, thread) {
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

// isWhole reports whether the scanner's record has all columns, once it is mended as the reader would.
func (h *header) isWhole(in *csvscan.Scanner) bool {
	switch n, want := h.width(in), len(h.titles); {
	case in.CutOff():
		return false
	case n == 0 || n > want:
		return in.Resplit(want, h.textColumn())
	case n < want:
		in.Pad(want)
	}
	return true
}

func (h *header) idsIn(in *csvscan.Scanner) (ids rowIDs) {
	for i, names := range idColumns {
		column := h.column(names...)
		if column < 0 || in.OpenEnded(column) {
			continue
		}
		if n, ok := agentKey(in.Field(column)); ok {
			ids[i] = uint32(n^n>>32) + 1
		} else {
			ids[i] = crc32.ChecksumIEEE([]byte(fold(string(in.Field(column)))))
		}
	}
	return ids
}

// inSpreadsheet returns times without their 16th digit, after adding 0 to cut it off or 5 to round it.
func inSpreadsheet(times trace.Timing, add int64) trace.Timing {
	if times.Start < 1e15 {
		return times
	}
	return trace.Timing{Start: (times.Start + add) / 10 * 10, End: (times.End + add) / 10 * 10}
}
