package rocprof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/rocm/internal/csvscan"
	"github.com/stateline-go/stateline/trace"
)

const (
	// sampleRows bounds how many rows, spread evenly, stand for a file.
	sampleRows = 1024
	// maxAlike bounds how many sampled rows share their times, and so the work for a row.
	maxAlike = 64
	// earliestTime is below any reading of a profiler's clock, which counts from the machine's start.
	// Earlier times are made up or missing, so two rows can share them by chance.
	earliestTime = 1e9
)

var (
	// idColumns tell apart two rows of a table that have the same times.
	idColumns = [...]string{"guid", "processid", "threadid", "agentid", "queueid", "correlationid", "dispatchid", "countername"}
	// untouchedName matches the end of a name as rocprofv3 gives it.
	untouchedName = lazy.Regexp(`_(trace|collection)\.csv(\.[gx]z|\.zstd?)?$`)
)

// rowIDs are a row's values in idColumns. One that the file lacks is empty.
type rowIDs [len(idColumns)]string

// A sampledRow is one row of a file that may repeat another.
type sampledRow struct {
	times  trace.Timing
	ids    rowIDs
	holder *header // a better file that has the row too
}

// markRepeats finds the files that were saved again beside the profiler's own: with another
// separator, fewer columns, or rows that were sorted, filtered or joined. It sets repeatOf in a
// file whose rows are all in others, and err in one that also has rows of its own.
//
//  1. Take each table for which some file does not look as the profiler left it. A folder
//     that nobody touched is thus not read here.
//  2. Order its files, those that are likeliest to be the profiler's own last.
//  3. Read them in turn. Look for the rows sampled so far in each, and sample its own.
func markRepeats(ctx context.Context, groups []*group) {
	files, doubted := map[table][]*header{}, map[table]bool{}
	owner, most := map[*header]*group{}, map[string]int{}
	for _, g := range groups {
		most[g.prefix] = max(most[g.prefix], len(g.headers))
	}
	for _, g := range groups {
		whole := len(g.headers) == most[g.prefix] && (len(groups) == 1 || g.hasAgents())
		seen := map[string]bool{}
		for _, h := range g.headers {
			if !h.isSideFile() {
				name := strings.ToLower(stemOf(h))
				doubted[h.table] = doubted[h.table] || !whole || seen[name] || !untouchedName().MatchString(h.file.Path)
				files[h.table], owner[h], seen[name] = append(files[h.table], h), g, true
			}
		}
	}
	standing := func(h *header) int {
		if _, known := prefixOf(h); !known {
			return 0
		} else if !untouchedName().MatchString(h.file.Path) {
			return 2*len(owner[h].headers) - 1
		}
		return 2 * len(owner[h].headers)
	}
	for t, list := range files {
		if doubted[t] && len(list) > 1 {
			slices.SortFunc(list, func(a, b *header) int {
				return cmp.Or(standing(a)-standing(b), cmp.Compare(a.file.Size, b.file.Size), cmp.Compare(b.file.Path, a.file.Path))
			})
			compareRows(ctx, list)
		}
	}
}

// compareRows looks for the rows of each file in those after it.
func compareRows(ctx context.Context, files []*header) {
	wanted, samples := map[trace.Timing][]*sampledRow{}, make([][]*sampledRow, len(files))
	for i, h := range files {
		for _, row := range h.sample(ctx, wanted) {
			if key := inSpreadsheet(row.times, 0); len(wanted[key]) < maxAlike {
				wanted[key], samples[i] = append(wanted[key], row), append(samples[i], row)
			}
		}
	}
	for i, h := range files {
		all := len(samples[i])
		switch shared := slices.DeleteFunc(samples[i], func(row *sampledRow) bool { return row.holder == nil }); len(shared) {
		case 0:
		case all:
			h.repeatOf = shared[0].holder
		default:
			h.err = fmt.Errorf("%s: some of its rows are also in %s, and would count twice; move one of the two away", h.file.Path, shared[0].holder.file.Path)
		}
	}
}

// sample returns some of the file's rows, and makes it the holder of the wanted ones that it has.
// It leaves a fault of the file to the reading that follows.
func (h *header) sample(ctx context.Context, wanted map[trace.Timing][]*sampledRow) (sample []*sampledRow) {
	if h.start < 0 || h.end < 0 {
		return nil
	}
	in, done, err := h.open(ctx, trace.NewEnv())
	if err != nil {
		return nil
	}
	defer done()
	for rows, step := 0, 1; in.Scan(); {
		times, ok := h.timesIn(in)
		if !ok {
			continue
		}
		for _, key := range slices.Compact([]trace.Timing{inSpreadsheet(times, 0), inSpreadsheet(times, 5)}) {
			if alike := wanted[key]; alike != nil {
				ids := h.idsIn(in)
				for _, row := range alike {
					if row.ids.agree(&ids) {
						row.holder = h
					}
				}
			}
		}
		if rows%step == 0 {
			sample = append(sample, &sampledRow{times: times, ids: h.idsIn(in)})
		}
		if rows++; len(sample) == sampleRows {
			for i := range sampleRows / 2 {
				sample[i] = sample[2*i]
			}
			sample, step = sample[:sampleRows/2], 2*step
		}
	}
	return sample
}

// timesIn returns the times of the scanner's row, if it is whole and has them.
func (h *header) timesIn(in *csvscan.Scanner) (times trace.Timing, ok bool) {
	if in.Len() != len(h.titles) && !in.Resplit(len(h.titles), h.textColumn()) || in.CutOff() {
		return times, false
	}
	start, err := integer(in.Field(h.start))
	end, endErr := integer(in.Field(h.end))
	return trace.Timing{Start: start + h.file.Offset, End: end + h.file.Offset}, err == nil && endErr == nil && earliestTime <= start && start <= end
}

func (h *header) idsIn(in *csvscan.Scanner) (ids rowIDs) {
	for i, name := range idColumns {
		if column := h.column(name); column >= 0 && !in.OpenEnded(column) {
			ids[i] = fold(string(in.Field(column)))
			if n, ok := agentKey(in.Field(column)); ok {
				ids[i] = strconv.FormatInt(n, 10)
			}
		}
	}
	return ids
}

func (ids *rowIDs) agree(others *rowIDs) bool {
	for i, id := range ids {
		if id != others[i] && id != "" && others[i] != "" {
			return false
		}
	}
	return true
}

// inSpreadsheet returns times without their 16th digit, after adding 0 to cut it off or 5 to round it.
func inSpreadsheet(times trace.Timing, add int64) trace.Timing {
	if times.Start < 1e15 {
		return times
	}
	return trace.Timing{Start: (times.Start + add) / 10 * 10, End: (times.End + add) / 10 * 10}
}
