package stateline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/discover"
	"github.com/stateline-go/stateline/internal/replace"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A Run is an indexed trace. Close it when done.
type Run = trace.Run

// Options configure how a trace is indexed. The zero value gives the defaults.
type Options = trace.Options

// A Shard is a part of a run, for [Options].
type Shard = trace.Shard

// An Input is a file or a folder.
type Input struct {
	Path string
	// Offset is added to all its times, in nanoseconds, to bring it onto the
	// clock of the other inputs.
	Offset int64
}

// ErrUnknownFormat is wrapped by the error for a file or folder that holds no trace.
var ErrUnknownFormat = discover.ErrUnknownFormat

// Open indexes a trace, or opens a saved history.
//
// Formats are told apart by content, and gzip, zstd and xz are undone. A folder is
// read with all that is under it, except hidden entries. Copies, Stateline's own
// exports and the less exact forms of the run are passed over, and files that cannot
// be read are skipped; the Run's diagnostics name them. A folder that holds several
// runs is refused with [trace.ErrSeveralRuns].
//
// Handlers run on a saved history too, and see its calls: see [trace.Derive].
//
// If effects precede their causes, processes and devices are shifted so that they no
// longer do; see [trace.Clocks].
//
// A history from a newer format is refused with [statesystem.ErrVersion]. One from
// other versions of the built-in handlers opens, with a diagnostic that says so.
//
// No input is written to. If Open fails, or ctx ends, it leaves no file behind.
func Open(ctx context.Context, path string, options Options) (*Run, error) {
	return OpenAll(ctx, []Input{{Path: path}}, options)
}

// OpenAll is [Open] for several inputs that make one run, such as a file for each
// rank. Ids that link events are scoped to the files that belong together.
func OpenAll(ctx context.Context, inputs []Input, options Options) (*Run, error) {
	env := options.Env()
	options.Diagnostics = env.Diagnostics
	if len(inputs) == 1 {
		if f, err := trace.NewFile(inputs[0].Path); err == nil && statesystem.IsHistory(f.Head()) {
			return openHistory(ctx, f, inputs[0], options)
		}
	}
	sources, err := Sources(ctx, env, inputs...)
	if errors.Is(err, ErrUnknownFormat) && len(inputs) == 1 && filepath.Ext(inputs[0].Path) == ".stateline" {
		return trace.OpenRun(inputs[0].Path) // says how the start of the file is damaged
	}
	if err != nil {
		return nil, err
	}
	return buildAligned(ctx, sources, options)
}

func openHistory(ctx context.Context, f *trace.File, input Input, options Options) (*Run, error) {
	switch {
	case options.Output != "" && (len(options.Handlers) == 0 || replace.SameFile(options.Output, f.Path)):
		return nil, fmt.Errorf("%s: it is a saved history already", f.Path)
	case input.Offset != 0 || !options.Offsets.IsZero():
		return nil, fmt.Errorf("%s: a saved history cannot be shifted; give the offset when indexing", f.Path)
	}
	path, remove, err := f.Unpack(ctx, options.Env())
	if err != nil {
		return nil, err
	}
	defer remove() // the open file outlives its name
	run, err := trace.OpenRun(path)
	if err != nil && path != f.Path {
		err = fmt.Errorf("%s: %w", f.Path, err)
	}
	if s := options.Shard; err == nil && s != (Shard{}) && s.String() != run.Shard.String() {
		return nil, errors.Join(fmt.Errorf("%s: a saved history cannot be split, and this one is shard %v; give the shard when indexing", f.Path, run.Shard), run.Close())
	}
	if saved := run; err == nil && len(options.Handlers) > 0 {
		defer saved.Close()
		if run, err = trace.Derive(ctx, saved, options); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	if err == nil {
		noteOtherVersions(run, f.Path)
	}
	return run, err
}

var otherVersion = trace.Declare("other_handler_version", trace.Undeclared)

// noteOtherVersions adds a diagnostic if the trace, indexed again, would go through
// other versions of the built-in handlers, whose answers may differ.
func noteOtherVersions(run *Run, path string) {
	current := map[string]int{}
	for _, format := range formats() {
		if format.Handlers != nil {
			for _, h := range format.Handlers() {
				current[h.Name] = h.Version
			}
		}
	}
	var all trace.Diagnostics
	for _, p := range run.State.Producers() {
		if version, builtIn := current[p.Name]; builtIn && version != p.Version {
			all.Count(otherVersion, "%s: built by version %d of the %s handler, and this release has version %d; index the trace again to get this release's answers",
				path, p.Version, p.Name, version)
		}
	}
	addDiagnostics(run, &all)
}

func addDiagnostics(run *Run, more *trace.Diagnostics) {
	run.Diagnostics = append(run.Diagnostics, more.List()...)
	slices.SortFunc(run.Diagnostics, func(a, b trace.Diagnostic) int { return strings.Compare(a.Name, b.Name) })
}

// Sources returns the sources that [OpenAll] would read, without reading them.
// Pass them to [trace.Build] beside your own, or to [trace.Merge]. Skipped files
// are counted in env's diagnostics; env may be nil.
func Sources(ctx context.Context, env *trace.Env, inputs ...Input) ([]trace.Source, error) {
	env = cmp.Or(env, trace.NewEnv())
	paths := make([]discover.Path, len(inputs))
	for i, input := range inputs {
		paths[i] = discover.Path{Name: input.Path, Offset: input.Offset}
	}
	return discover.Find(ctx, env, slices.Concat(env.Formats, formats()), paths)
}

// Events yields a trace's raw events in time order, as handlers see them, and
// builds no history. Each is valid until the next, and an error is the last thing
// yielded. The options' Handlers and Output are not used; set Diagnostics to learn
// what was skipped.
func Events(ctx context.Context, path string, options Options) iter.Seq2[trace.Event, error] {
	return func(yield func(trace.Event, error) bool) {
		env := options.Env()
		sources, err := Sources(ctx, env, Input{Path: path})
		if err != nil {
			yield(nil, err)
			return
		}
		trace.Merge(ctx, env, sources...)(yield)
	}
}
