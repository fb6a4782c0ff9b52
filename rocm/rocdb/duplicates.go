package rocdb

import (
	"cmp"
	"slices"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// found is an input, with the GUIDs of its recordings if it is rocpd.
type found struct {
	*trace.Candidate
	guids []string
	skip  []string // those that are read from another database
}

// exportStart matches a CSV file of `rocpd convert`, up to its first row's GUID.
var exportStart = lazy.Regexp(`^(?:\x{feff})?"?(?:Guid|Pid)"?,[^\n]*\n"?([^",\n]+)`)

// withoutDuplicates reads each recording once. `rocpd merge` and `rocpd convert`
// write under a new name, often beside their inputs, so only GUIDs can tell.
func withoutDuplicates(env *trace.Env, all []*found, files []*trace.File) (inputs []trace.Candidate) {
	owners := map[string]*found{}
	absorb := func(owner *found, files ...*trace.File) {
		env.Diagnostics.Keep(row.DuplicateFile, "%s: passed over, as %s holds the same recording", files[0].Path, owner.Source.Name)
		owner.Side = append(owner.Side, files...)
	}
	// Single databases come first, and of copies the fullest.
	slices.SortStableFunc(all, func(a, b *found) int {
		return cmp.Or(len(a.guids)-len(b.guids), len(b.Side)-len(a.Side), cmp.Compare(b.Files[0].Size, a.Files[0].Size), len(a.Files[0].Path)-len(b.Files[0].Path))
	})
	var kept []*found
	for _, f := range all {
		known := slices.DeleteFunc(slices.Clone(f.guids), func(guid string) bool { return owners[guid] == nil })
		if len(known) > 0 && len(known) == len(f.guids) {
			absorb(owners[known[0]], slices.Concat(f.Files, f.Side)...)
			continue
		}
		if f.skip = known; len(known) > 0 {
			env.Diagnostics.Keep(row.DuplicateFile, "%s: skipped the recordings that other databases hold", f.Source.Name)
		}
		for _, guid := range f.guids {
			owners[guid] = cmp.Or(owners[guid], f)
		}
		kept = append(kept, f)
	}
	for _, f := range files {
		if len(owners) == 0 {
			break
		}
		if m := exportStart().FindSubmatch(f.Head()); m != nil && owners[string(m[1])] != nil {
			absorb(owners[string(m[1])], f)
		}
	}
	for _, f := range kept {
		inputs = append(inputs, *f.Candidate)
	}
	return inputs
}
