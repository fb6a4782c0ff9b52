package rocprof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/rocm"
)

// untouchedName matches the end of a name as rocprofv3 gives it.
var untouchedName = lazy.Regexp(`_(trace|collection)\.csv(\.[gx]z|\.zstd?)?$`)

// markRepeats finds the files that were saved again beside the profiler's own: with another
// separator, other columns, or rows that were sorted, filtered or joined. It sets repeatOf in a
// file whose rows are all in others, and err in one that also has rows of its own.
//
//  1. Stop if the groups are plainly rocprofv3's own, of different processes.
//  2. Compare the files of each kind, the smallest first, to count their rows and see which share any.
//  3. If some do, order the files with the likeliest to be the profiler's own last, and compare them
//     again. A file is then judged by how many of its rows the later ones have.
func markRepeats(ctx context.Context, groups []*group) {
	if areUntouched(groups) {
		return
	}
	kinds := map[table][]*comparedFile{}
	for _, g := range groups {
		for _, h := range g.headers {
			kind := h.table
			if kind == v1KernelTable || kind == v2KernelTable { // which look like rocprofv3's once columns are dropped
				kind = kernelTable
			}
			if !h.isSideFile() {
				kinds[kind] = append(kinds[kind], &comparedFile{header: h, group: g})
			}
		}
	}
	sharing, groupRows := map[table]map[*comparedFile]bool{}, map[*group]int{}
	for kind, files := range kinds {
		sharing[kind] = sharingRows(ctx, files)
		for _, f := range files {
			groupRows[f.group] += f.rows
		}
	}
	for kind, files := range kinds {
		if len(sharing[kind]) == 0 {
			continue
		}
		standings := map[*comparedFile][]int{}
		for _, f := range files {
			standings[f] = f.standing(groupRows[f.group])
		}
		slices.SortFunc(files, func(a, b *comparedFile) int {
			return cmp.Or(slices.Compare(standings[a], standings[b]), cmp.Compare(b.file.Path, a.file.Path))
		})
		compareRows(ctx, files, sharing[kind])
		for _, f := range files {
			f.judge()
		}
	}
}

// areUntouched reports whether all files have the names that rocprofv3 gives and, if there are
// several groups, whether each has a list of agents, and a pid or first threads of its own.
func areUntouched(groups []*group) bool {
	pids := map[rocm.Optional]bool{}
	for _, g := range groups {
		pids[g.pid()] = true
	}
	apart := len(groups) == 1 || len(pids) == len(groups) && !pids[rocm.Optional{}]
	owners := map[uint32]*group{}
	for _, g := range groups {
		seen, hasThread := map[string]bool{}, false
		for _, h := range g.headers {
			if h.isSideFile() {
				continue
			}
			name := strings.ToLower(stemOf(h))
			if seen[name] || !untouchedName().MatchString(h.file.Path) {
				return false
			}
			if seen[name] = true; apart {
				continue
			}
			for _, thread := range h.firstThreads() {
				if owner := owners[thread]; owner != nil && owner != g {
					return false
				}
				owners[thread], hasThread = g, true
			}
		}
		if len(groups) > 1 && len(seen) > 0 && (!apart && !hasThread || !g.hasAgents()) {
			return false
		}
	}
	return true
}

// sharingRows returns those of the files that have a row in common with another.
func sharingRows(ctx context.Context, files []*comparedFile) map[*comparedFile]bool {
	if len(files) < 2 {
		return nil
	}
	all, sharing := map[*comparedFile]bool{}, map[*comparedFile]bool{}
	for _, f := range files {
		all[f] = true
	}
	slices.SortStableFunc(files, func(a, b *comparedFile) int { return cmp.Compare(a.file.Size, b.file.Size) })
	compareRows(ctx, files, all)
	for _, f := range files {
		for _, row := range f.sample {
			if row.holder != nil {
				sharing[f], sharing[row.holder] = true, true
			}
		}
		f.sample = nil
	}
	return sharing
}

// standing is greater, item by item, for a file that is likelier to be the profiler's own.
func (f *comparedFile) standing(groupRows int) []int {
	count := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	_, known := prefixOf(f.header)
	_, hasPID := f.group.pid().Get()
	fields := 0
	for name := range csvFields {
		fields += count(f.column(name) >= 0)
	}
	return []int{
		count(known && len(f.group.headers) > 1), count(known && hasPID), groupRows,
		f.rows, fields, count(untouchedName().MatchString(f.file.Path)), -len(f.file.Path),
	}
}

// judge says what a file is, by which of its sampled rows others have.
func (f *comparedFile) judge() {
	all := len(f.sample)
	shared := slices.DeleteFunc(f.sample, func(row sampledRow) bool { return row.holder == nil })
	if f.sample = nil; len(shared) == 0 {
		return
	}
	holder := shared[0].holder
	joined := slices.ContainsFunc(shared, func(row sampledRow) bool { return row.holder != holder })
	if len(shared) == all && (joined || f.rows <= holder.rows) {
		f.repeatOf = holder.header
	} else {
		f.err = fmt.Errorf("%s: some of its rows are also in %s, and would count twice; move one of the two away", f.file.Path, holder.file.Path)
	}
}
