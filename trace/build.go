package trace

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
)

// Options configure a build. The zero value gives the defaults.
type Options struct {
	// Handlers run beside the sources' own, in this order.
	Handlers []Handler
	// Formats are offered the files to open before the built-in ones are.
	Formats []Format
	// Output is the path of the history file to keep. Whatever is there stays
	// as it was unless the build succeeds, and is refused unless it is a history
	// or an empty file. Without a path, the history is a temporary file that
	// vanishes when the Run is closed.
	Output string
	// Memory is the budget in bytes for sorting and buffering: half for the
	// sources, a quarter for the history's rows, and an eighth each for its
	// strings and for edges. The default is [DefaultMemory].
	Memory int64
	// TempDir is the folder for temporary files. Empty means [os.TempDir].
	TempDir string
	// Workers is how many goroutines a source may keep busy. The default is one
	// per processor. Results do not depend on it.
	Workers int
	// Progress, if set, is told from any goroutine how far a stage has come. A
	// total of 0 is unknown.
	Progress func(stage string, done, total int64)
	// Diagnostics, if set, is what the build counts in, so that what it already
	// holds is stored in the history too.
	Diagnostics *Diagnostics
	// Shard selects a part of the run. The history remembers it.
	Shard Shard
	// Offsets shift ranks, processes and devices in time. The history remembers them.
	Offsets Offsets
	// Clocks says whether the root package's Open adds offsets of its own. Build never does.
	Clocks Clocks
	// Tentative leaves Output as it was if an effect precedes its cause, for a caller who then builds again.
	Tentative bool
}

// Env returns what a build with these options gives its sources.
func (o Options) Env() *Env {
	env := NewEnv()
	env.Memory = max(1, cmp.Or(max(o.Memory, 0), DefaultMemory)/2)
	env.Workers = cmp.Or(max(o.Workers, 0), env.Workers)
	env.Diagnostics = cmp.Or(o.Diagnostics, env.Diagnostics)
	env.TempDir, env.OnProgress, env.Formats = o.TempDir, o.Progress, o.Formats
	if !o.Offsets.IsZero() {
		env.offsets = &askedOffsets{Offsets: o.Offsets}
	}
	return env
}

// Build reads the sources as one run, passes their events through their own
// handlers and the options', and returns the history that results. If it fails, or
// ctx ends, it leaves no file behind. The caller closes the Run.
func Build(ctx context.Context, sources []Source, options Options) (*Run, error) {
	return buildFrom(ctx, sources, options, nil)
}

func buildFrom(ctx context.Context, sources []Source, options Options, live *Live) (*Run, error) {
	if err := cmp.Or(options.Shard.check(), options.Offsets.check()); err != nil {
		return nil, err
	}
	options.Diagnostics = cmp.Or(options.Diagnostics, new(Diagnostics))
	d := newDispatcher(options.Shard.of(sources, options.Diagnostics), options.Handlers, live)
	return d.build(ctx, options, noteOf(sources, options))
}

// build sets up the builders, runs the handlers, and completes the history.
func (d *dispatcher) build(ctx context.Context, options Options, note runNote) (run *Run, err error) {
	env := options.Env()
	create, place := statesystem.CreateTemp, options.TempDir
	if options.Output != "" {
		create, place = statesystem.Create, options.Output
	}
	// The start is set by the first event. Until then, no time is safe.
	state, err := create(place, statesystem.Options{Start: math.MinInt64, Producers: d.enlist(), Memory: max(1, env.Memory/2), Author: d.author})
	if err != nil {
		return nil, err
	}
	callOptions := callstack.Options{Memory: max(1, env.Memory/4), TempDir: env.TempDir, Adding: d.userRuns}
	if d.watching = slices.ContainsFunc(d.users, func(h Handler) bool { return h.isNeutral() }); d.watching || d.live != nil {
		callOptions.Observe = d.observe
	}
	calls := callstack.NewBuilder(state, callOptions)
	defer func() {
		// Deferred, so that a handler's panic leaves no file either.
		if cleanup := errors.Join(calls.Abort(), state.Abort()); cleanup != nil {
			err = errors.Join(err, cleanup)
		}
	}()
	d.b = Builder{State: state, Calls: calls, Diagnostics: env.Diagnostics, source: newStream(Source{}, -1), d: d}
	if d.replay != nil {
		env.Progress("copying the history", 0, 0)
		if err := calls.Keep(ctx, d.replay.run.Reader); err != nil {
			return nil, err
		}
	}
	if err := d.run(ctx, env); err != nil {
		return nil, err
	}
	if d.replay == nil {
		countGaps(d.streams, env.Diagnostics)
		if err := checkRepeats(d.streams, env.Diagnostics); err != nil {
			return nil, err
		}
	}
	if options.Shard.Whole() {
		countMissing(d.streams, env.Diagnostics)
		if err := env.offsets.unused(); err != nil {
			return nil, err
		}
	}
	if d.live != nil {
		calls.Touch(d.live.safe) // a call that is never left was seen to run until then
	}
	env.Progress("writing the history", 0, 0)
	if err := state.Advance(math.MaxInt64); err != nil {
		return nil, err
	}
	if err := calls.Close(ctx); err != nil {
		return nil, err
	}
	if options.Tentative && calls.Backwards() {
		state.Disown()
	}
	for _, r := range calls.Repairs() {
		if !options.Shard.Whole() && (r.Name == "send_without_receive" || r.Name == "receive_without_send") { // which sharding may have caused
			r.First += " in this shard; the exported shards join such ends"
		}
		env.Diagnostics.Add(r.Name, r.Count, "%s", r.First)
	}
	if err := cmp.Or(ctx.Err(), note.write(state, env.Diagnostics)); err != nil {
		return nil, err
	}
	history, err := state.Close(d.end())
	if err != nil {
		return nil, err
	}
	return newRun(history)
}

// enlist makes the sources' handlers, and lists all those of the build, each once.
func (d *dispatcher) enlist() []statesystem.Producer {
	var list []statesystem.Producer
	if d.replay != nil {
		list = d.replay.run.State.Producers()
	}
	add := func(handlers []Handler) {
		for _, h := range handlers {
			if p := (statesystem.Producer{Name: strings.ToValidUTF8(h.Name, "\uFFFD"), Version: h.Version}); !slices.Contains(list, p) {
				list = append(list, p)
			}
		}
	}
	for _, s := range d.streams {
		s.makeHandlers()
		add(s.handlers)
		if d.parallel { // they are made again when it is the stream's turn, since thousands would take much memory
			s.handlers = nil
		}
	}
	add(d.users)
	return list
}
