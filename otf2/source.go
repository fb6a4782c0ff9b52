package otf2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

const formatName = "OTF2"

// Source returns the archive as a source for [trace.Build], with the handlers that make its call
// stacks, messages, collectives, counters and attributes.
//
// keep, if not nil, picks the locations to read. Tracks and the keys of messages and collectives
// are the same whichever are picked, so the ends left unmatched in parts of an archive can be
// joined later, if each process goes whole into one part.
func (a *Archive) Source(keep func(*Location) bool) trace.Source {
	s := Selection{Locations: keep}
	return trace.Source{
		Name:   a.Path,
		Format: formatName,
		Events: func(ctx context.Context, env *trace.Env) iter.Seq2[trace.Event, error] {
			env.Announce(a.origin())
			return merged[trace.Event](ctx, a, env, s)
		},
		Handlers: func() []trace.Handler { return []trace.Handler{a.orderedHandler(keep)} },
	}.InParallel(trace.Parallel{
		First: func(ctx context.Context, env *trace.Env) (int64, bool, error) {
			env.Announce(a.origin())
			return a.firstTime(ctx, env, s)
		},
		Build: func(ctx context.Context, env *trace.Env, b *trace.Builder) error {
			return a.buildParallel(ctx, env, s, b)
		},
		Split: func(shard trace.Shard) trace.Source { return a.Source(a.shard(shard, keep)) },
	})
}

// orderedHandler handles all events in one pass, in time order.
func (a *Archive) orderedHandler(keep func(*Location) bool) trace.Handler {
	var h *handler
	on := trace.On(func(_ *trace.Builder, e trace.Event) error {
		if enter, ok := e.(*Enter); ok {
			h.enter(&enter.Header, enter.Region)
		} else if leave, ok := e.(*Leave); ok {
			h.leave(&leave.Header, leave.Region)
		} else {
			h.other(e.(Event))
		}
		return h.err
	}).Named("otf2", 2)
	on.Begin = func(b *trace.Builder) error {
		l, err := newLayout(a, keep, b)
		h = a.newHandler(l, *b, b.Calls)
		return err
	}
	on.End = func(b *trace.Builder) error {
		for _, r := range h.ranks {
			h.finish(r)
		}
		h.conclude(b)
		return h.err
	}
	return on
}

// conclude hands the threads' diagnostics and their end to the build.
func (l *layout) conclude(b *trace.Builder) {
	for _, end := range l.endings {
		if end != nil {
			end.notes.report(b.Diagnostics)
			b.Reach(end.last)
		}
	}
}

// buildParallel gives the same history as the ordered pass.
//
//  1. Make all tracks, and group the locations into ranks that share no state.
//  2. Give each worker a fork of the builder. It takes one rank at a time, the largest first,
//     and merges only that rank's threads.
//  3. Join the forks. Messages and collectives meet later, by their keys, when the builder closes.
func (a *Archive) buildParallel(ctx context.Context, env *trace.Env, s Selection, b *trace.Builder) error {
	l, err := newLayout(a, s.Locations, b)
	if err != nil {
		return err
	}
	p, err := a.newPass(env, s)
	if err != nil {
		return err
	}
	defer p.close()

	jobs := p.jobs(l)
	l.ranks = nil // so that each goes with its job
	workers := make([]*handler, min(max(env.Workers, 1), len(jobs)))
	decoders := make([]*decoder, len(workers))
	for i := range workers {
		workers[i], decoders[i] = a.newHandler(l, *b, b.Calls.Fork()), newDecoder(a)
	}
	err = parallel.Each(ctx, len(workers), len(jobs), func(ctx context.Context, w, i int) error { return workers[w].run(ctx, p, decoders[w], jobs[i]) })
	for _, h := range workers {
		err = cmp.Or(err, b.Calls.Join(h.calls))
	}
	l.conclude(b)
	if errors.Is(err, statesystem.ErrLimit) {
		return fmt.Errorf("%s: %w", a.Path, err)
	}
	return err
}

// job is a rank and its files.
type job struct {
	rank    *rank
	cursors []*cursor
	size    int64
}

func (p *pass) jobs(l *layout) []*job {
	jobs, byRank := make([]*job, len(l.ranks)), make(map[*rank]*job, len(l.ranks))
	for i, r := range l.ranks {
		jobs[i] = &job{rank: r}
		byRank[r] = jobs[i]
	}
	for _, c := range p.cursors {
		j := byRank[l.threads[c.origin.location.index].rank]
		j.cursors, j.size = append(j.cursors, c), j.size+c.size
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(b.size, a.size) })
	return jobs
}

func (h *handler) run(ctx context.Context, p *pass, d *decoder, j *job) error {
	for _, t := range j.rank.threads {
		h.calls.Track(t.track.Info(), t.track.Path()...) // which this worker now writes
	}
	_, err := read(ctx, p, d, j.cursors, 1, func(e Event, _ error) bool {
		if enter, ok := e.(*Enter); ok {
			h.enter(&enter.Header, enter.Region)
		} else if leave, ok := e.(*Leave); ok {
			h.leave(&leave.Header, leave.Region)
		} else if h.other(e); h.err != nil {
			return false
		}
		return h.calls.Err() == nil
	})
	h.finish(j.rank)
	// What a wide archive's history needs grows as the jobs are done, and this makes room for it.
	for _, c := range j.cursors {
		p.retire(c)
	}
	*j = job{}
	return cmp.Or(err, h.failed())
}

// firstTime returns the time of the first selected event, if there is one.
func (a *Archive) firstTime(ctx context.Context, env *trace.Env, s Selection) (first int64, some bool, err error) {
	glance := *env
	glance.Memory, glance.OnProgress = 0, nil // for small reads
	p, err := a.newPass(&glance, s)           // which is never closed, and so reports nothing
	if err != nil {
		return 0, false, err
	}
	workers := min(max(env.Workers, 1), len(p.cursors))
	decoders, firsts := make([]*decoder, workers), slices.Repeat([]int64{math.MaxInt64}, workers+1)
	for w := range decoders {
		decoders[w] = newDecoder(a)
	}
	err = parallel.Each(ctx, workers, len(p.cursors), func(ctx context.Context, w, i int) error {
		_, err := read(ctx, p, decoders[w], p.cursors[i:i+1], 1, func(e Event, _ error) bool {
			firsts[w] = min(firsts[w], e.Times().Start)
			return false
		})
		return err
	})
	first = slices.Min(firsts)
	return first, first != math.MaxInt64, err
}
