package rocprof

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/discover"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// A file's name never decides what it is, only which others it belongs with.
var (
	extension = lazy.Regexp(`(?i)(\.(csv|tsv|txt))?(\.[gx]z|\.zstd?)?$`)
	// fileWords match the profilers' own part of a name, between the user's parts.
	fileWords = []func() *regexp.Regexp{
		lazy.Regexp(`(?i)^(?:(.*)_)?(?:agent_info|counter_collection(?:_trace)?|(?:` +
			`(?:hip|hsa|hsa_core|marker|rccl|rocdecode|rocjpeg|rocshmem|hipfile)_api|hip|hip_runtime|hip_compiler?|rccl|ompt|` +
			`regions|kernel|memory_copy|memory_allocation|scratch_memory|hcc_ops|async_copy|roctx|domain)_(?:trace|stats))_?(.*)$`),
		lazy.Regexp(`^(.*)\.(?:[a-z]+_)?stats()$`),
		lazy.Regexp(`^(?:(.*)_)?results_(.+)$`),
	}
)

// group is the CSV files of one process, or of one export.
type group struct {
	dir, prefix, host string
	headers           []*header
}

// stemOf returns a file's name without its extensions.
func stemOf(h *header) string {
	name := filepath.Base(h.file.Path)
	return name[:extension().FindStringIndex(name)[0]]
}

// prefixOf returns the part of a file's name that its run's other files share,
// and whether the name is one that a profiler gives.
func prefixOf(h *header) (prefix string, known bool) {
	stem := stemOf(h)
	if h.table != v1KernelTable {
		for _, words := range fileWords {
			if m := words().FindStringSubmatch(stem); m != nil {
				return strings.TrimSuffix(m[1], "_spm") + m[2], true
			}
		}
	}
	return stem, h.table == v1KernelTable || h.table == v2KernelTable
}

// groupHeaders groups files by folder and prefix. The renamed files of a folder
// are one group, unless two hold the same kind of GPU work.
func groupHeaders(headers []*header) []*group {
	type key struct{ dir, prefix string }
	type content struct {
		dir string
		table
	}
	seen, several := map[content]bool{}, map[string]bool{}
	for _, h := range headers {
		if _, known := prefixOf(h); !known && h.table > hostTable {
			c := content{filepath.Dir(h.file.Path), h.table}
			several[c.dir], seen[c] = several[c.dir] || seen[c], true
		}
	}
	var groups []*group
	byKey := map[key]*group{}
	for _, h := range headers {
		prefix, known := prefixOf(h)
		k := key{filepath.Dir(h.file.Path), prefix}
		if !known && !several[k.dir] {
			k.prefix = ""
		}
		g := byKey[k]
		if g == nil {
			g = &group{dir: k.dir, prefix: k.prefix}
			byKey[k], groups = g, append(groups, g)
		}
		g.headers = append(g.headers, h)
	}
	nameHosts(groups)
	return groups
}

// nameHosts keeps the GPUs of different machines apart. The files name no
// machine, but by default rocprofv3 writes them as <host>/<pid>_….csv.
func nameHosts(groups []*group) {
	hosts := map[string]bool{}
	for _, g := range groups {
		if _, ok := g.pid().Get(); ok && slices.ContainsFunc(g.headers, func(h *header) bool { return !h.isSideFile() }) {
			g.host = filepath.Base(g.dir)
			hosts[g.host] = true
		}
	}
	if len(hosts) < 2 {
		for _, g := range groups {
			g.host = ""
		}
	}
}

// pid returns the prefix if it is a number, as it is by default.
func (g *group) pid() rocm.Optional {
	if pid, err := strconv.ParseInt(g.prefix, 10, 32); err == nil {
		return rocm.Some(pid)
	}
	return rocm.Optional{}
}

func findCSV(ctx context.Context, env *trace.Env, files []*trace.File) []trace.Candidate {
	var headers []*header
	for _, f := range files {
		if h := readHeader(f); h != nil {
			headers = append(headers, h)
		}
	}
	isUnread := func(h *header) bool { return h.err != nil || h.repeatOf != nil }
	markRepeats(ctx, groupHeaders(slices.DeleteFunc(slices.Clone(headers), isUnread)))
	var inputs []trace.Candidate
	repeats := map[*header][]*trace.File{}
	for _, h := range headers {
		switch f := []*trace.File{h.file}; {
		case h.repeatOf != nil:
			original := h.repeatOf
			for original.repeatOf != nil {
				original = original.repeatOf
			}
			repeats[original] = append(repeats[original], h.file)
			env.Diagnostics.Keep(discover.DuplicateFile, "%s: passed over, as it is a copy of %s, whole or in part", h.file.Path, original.file.Path)
		case h.isUntimedPass(): // which takes nothing from a trace beside it
			inputs = append(inputs, trace.Candidate{Side: f, Err: h.err})
		case h.err != nil:
			inputs = append(inputs, trace.Candidate{Files: f, Err: h.err})
		}
	}
	for _, g := range groupHeaders(slices.DeleteFunc(headers, isUnread)) {
		input := g.input()
		for _, h := range g.headers {
			input.Side = append(input.Side, repeats[h]...)
		}
		inputs = append(inputs, input)
	}
	return inputs
}

func (g *group) input() trace.Candidate {
	var input trace.Candidate
	var format string
	var paths []string
	for _, h := range g.headers {
		if h.isSideFile() {
			input.Side = append(input.Side, h.file)
			continue
		}
		input.Files, paths = append(input.Files, h.file), append(paths, h.file.Path)
		name, exactness := "rocprofv3 CSV", 70
		switch {
		case h.table == v1KernelTable:
			name, exactness = "rocprof v1 CSV", 20
		case h.v2:
			name, exactness = "rocprofv2 CSV", 20
		case h.table == counterTable: // must not displace a timeline that has the calls
			exactness = 45
		}
		if exactness > input.Exactness {
			format, input.Exactness = name, exactness
		}
	}
	switch len(paths) {
	case 0:
		input.Err = fmt.Errorf("%s: holds totals or a list of agents, not events; open its folder, or the trace written beside it", input.Side[0].Path)
	case 1:
		input.Source = row.NewSource(paths[0], format, g.read)
	default:
		input.Source = row.NewSource(filepath.Join(g.dir, g.prefix+"*.csv"), format, g.read)
	}
	return input
}

func (g *group) read(ctx context.Context, w *row.Writer) error {
	scopes := &scopes{w: w, group: g, byGUID: map[string]*csvScope{}, byThread: map[int64]*csvScope{}}
	withGUIDFirst := func(a, b *header) int { return min(b.guid, 0) - min(a.guid, 0) }
	for _, h := range slices.SortedStableFunc(slices.Values(g.withAgents()), withGUIDFirst) {
		if h.table == statsTable {
			continue
		}
		if err := readCSV(ctx, w, h, scopes); err != nil {
			return err
		}
	}
	for _, scope := range scopes.byGUID {
		scope.agents.register(scope.Agents)
	}
	return nil
}

func (g *group) hasAgents() bool {
	return slices.ContainsFunc(g.headers, func(h *header) bool { return h.table == agentTable })
}

// withAgents returns the group's files, and the list of agents that lies
// beside them if the user did not name it.
func (g *group) withAgents() []*header {
	if g.hasAgents() {
		return g.headers
	}
	if f, err := trace.NewFile(filepath.Join(g.dir, strings.TrimPrefix(g.prefix+"_agent_info.csv", "_"))); err == nil {
		if h := readHeader(f); h != nil && h.table == agentTable {
			return append([]*header{h}, g.headers...)
		}
	}
	return g.headers
}
