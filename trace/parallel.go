package trace

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/parallel"
)

// canBeParallel reports whether no source or handler needs all events in one stream. Handlers
// run ahead only of sources that build themselves, since any other would be read twice. And
// such another that is alone is faster in step, where the pages are written on other cores.
func (d *dispatcher) canBeParallel() bool {
	for _, s := range d.streams {
		if !s.isParallel() || s.Parallel.Build == nil && (len(d.users) > 0 || len(d.streams) == 1) {
			return false
		}
	}
	return !slices.ContainsFunc(d.users, func(h Handler) bool { return !h.independent || h.isNeutral() })
}

// inParallel builds the history without merging all events.
//
//  1. Open the sources on all cores, as far as their first events. That gives their origins,
//     and so their offsets, their names under Processes and the history's start.
//  2. Run the users' handlers ahead, on a merge of only the events that they take.
//  3. Let each source that builds itself do so, on all cores.
//  4. Give each worker a fork, on which it runs the handlers of one other source after another.
//
// Each source counts its diagnostics apart, so that the first of a name does not depend on the workers.
func (d *dispatcher) inParallel(ctx context.Context, env *Env) error {
	defer d.closeAll()
	if err := d.openAll(ctx, env); err != nil {
		return err
	}
	var start int64
	if begun := slices.DeleteFunc(slices.Clone(d.streams), func(s *stream) bool { return s.events == 0 }); len(begun) > 0 {
		start = slices.MinFunc(begun, func(a, b *stream) int { return cmp.Compare(a.first, b.first) }).first
	}
	if err := d.begin(start); err != nil {
		return err
	}
	if err := d.runAhead(ctx, env); err != nil {
		return err
	}
	d.current = nil
	jobs := make([][]*stream, len(d.streams)) // the periods of each process
	for _, s := range d.streams {
		if s.Parallel.Build == nil {
			jobs[s.owner.index] = append(jobs[s.owner.index], s)
		} else if !s.skipped {
			own := s.ownEnv(env)
			own.shift, own.Diagnostics = s.offset, s.b.Diagnostics
			if err := s.Parallel.Build(ctx, own, &s.b); err != nil {
				return err
			}
			s.now.Start, s.last = s.b.end, s.b.end
		}
	}
	if err := d.runJobs(ctx, env, slices.DeleteFunc(jobs, func(job []*stream) bool { return job == nil })); err != nil {
		return err
	}
	return refuseSeveralRuns(d.streams, true)
}

// openAll reads each stream as far as its first event, and places them.
func (d *dispatcher) openAll(ctx context.Context, env *Env) error {
	share, errs := env.share(len(d.streams), env.Workers), make([]error, len(d.streams))
	err := parallel.Each(ctx, env.Workers, len(d.streams), func(_ context.Context, _, i int) error {
		s, own := d.streams[i], *share
		own.Diagnostics = new(Diagnostics)
		if s.ctx, s.b.Diagnostics = ctx, own.Diagnostics; s.Parallel.Build == nil {
			errs[i] = s.pull(ctx, &own)
		} else if first, some, err := s.Parallel.First(ctx, s.ownEnv(&own)); some && err == nil {
			s.events, s.first = 1, first // it has some, and that is all that is known
		} else {
			errs[i] = err
		}
		if s.Skip == nil {
			return errs[i]
		}
		return nil
	})
	for i, s := range d.streams {
		if errs[i] != nil && !s.skips(errs[i]) {
			return errs[i]
		}
	}
	return cmp.Or(err, placeHeads(d.streams))
}

// closeAll ends the reading, and gathers the diagnostics. It does so on a goroutine of its own, as
// the workers are: one that is locked to its thread may not touch their iterators.
func (d *dispatcher) closeAll() {
	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(func() {
		for _, s := range d.streams {
			if s.head.close != nil {
				s.head.close()
			}
			if s.b.Diagnostics != d.b.Diagnostics {
				d.b.Diagnostics.merge(s.b.Diagnostics.List())
			}
		}
	})
}

// runJobs runs the sources' own handlers. The streams of a job are merged, and share a worker.
func (d *dispatcher) runJobs(ctx context.Context, env *Env, jobs [][]*stream) error {
	forks := make([]*callstack.Builder, min(env.Workers, len(jobs)))
	for i := range forks {
		forks[i] = d.b.Calls.Fork()
	}
	err := parallel.Each(ctx, len(forks), len(jobs), func(ctx context.Context, worker, i int) error {
		own := &dispatcher{b: d.b, streams: jobs[i], claimed: d.claimed, begun: true, maker: newMaker()}
		own.b.Calls, own.b.State = forks[worker], forks[worker].State()
		for _, s := range own.streams {
			s.b.Calls, s.b.State, s.b.d = own.b.Calls, own.b.State, own
			s.makeHandlers()
			defer func() { s.handlers, s.routes, s.head = nil, routes{}, head{close: s.head.close} }()
		}
		err := own.hooks(false, d.b.end)
		if err == nil {
			err = mergeHeads(ctx, own.streams, own)
		}
		if err == nil {
			err = own.finish()
		}
		return cmp.Or(err, own.b.State.Advance(math.MaxInt64))
	})
	for _, fork := range forks {
		err = cmp.Or(err, d.b.Calls.Join(fork))
	}
	return err
}

// runAhead gives the users' handlers their events.
func (d *dispatcher) runAhead(ctx context.Context, env *Env) error {
	if len(d.users) == 0 {
		return nil
	}
	few := *env
	few.Diagnostics = nil // the full reading counts what is skipped
	few.OnProgress = func(_ string, done, total int64) { env.Progress("running handlers", done, total) }
	few.Wants = func(t reflect.Type) bool {
		return slices.ContainsFunc(d.users, func(h Handler) bool { return h.accepts(t) })
	}
	var streams []*stream
	for _, s := range d.streams {
		if !s.skipped {
			streams = append(streams, newStream(Source{Name: s.Name, Events: s.Events, Offset: s.Offset}, s.index))
		}
	}
	d.attach(streams)
	d.ahead = true
	if err := merge(ctx, &few, streams, d); err != nil {
		return err
	}
	for _, s := range streams {
		d.b.Reach(s.b.end)
	}
	if _, ok := d.b.State.Find(tracksName); ok {
		return errors.New("a handler that is declared independent has written under " + tracksName)
	}
	return nil
}
