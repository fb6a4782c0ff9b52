package otf2

import (
	"context"
	"fmt"
	"iter"
	"math"
	"sync/atomic"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// How events are read:
//
//  1. Each location's file has a cursor, which reads it through a small window. The cursor scans
//     records: it finds where each event lies and when it was, and decodes nothing else (scan.go).
//     It passes over the types that nobody wants. If that is most, several cores scan (ahead.go).
//  2. A merger takes the cursors' records in time order, and gathers them in batches (merge.go).
//  3. A decoder turns each record into an event, with the location's ids made global (decode.go).
//
// A location that is read alone needs no merge, so most of its events are decoded
// straight from the window (direct.go).

// Selection picks part of an archive. The zero value picks all of it.
type Selection struct {
	// Locations, if not nil, tells which locations to read. The others' files are not opened.
	Locations func(*Location) bool
	// From and To pick the events with From <= Start < To, in nanoseconds. Zero leaves that side open.
	// At most one chunk of each file before From is scanned, and a few events after To.
	From, To int64
}

// Events yields the selected events in time order, and at equal ticks by location id.
// If env allows a second worker, the files are read and merged on another goroutine.
//
// Damage is skipped and reported to env's diagnostics when the sequence ends. A failed read, or
// the end of ctx, is an error and the last thing yielded. env may be nil.
func (a *Archive) Events(ctx context.Context, env *trace.Env, s Selection) iter.Seq2[Event, error] {
	return merged[Event](ctx, a, env, s)
}

// merged yields the selected events in time order, less those that env does not want.
func merged[E trace.Event](ctx context.Context, a *Archive, env *trace.Env, s Selection) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		p, err := a.newPass(env, s)
		if err == nil {
			defer p.close()
			if len(p.cursors) > 1 { // a lone cursor is read fast enough
				p.sieve = newSieve(p.env.Wants)
			}
			_, err = read(ctx, p, newDecoder(a), p.cursors, p.env.Workers, yield)
		}
		if err != nil {
			var none E
			yield(none, err)
		}
	}
}

// EventsByLocation is like [Archive.Events], but yields one location after another, by id. It is
// the faster of the two, and works on the caller's goroutine only.
func (a *Archive) EventsByLocation(ctx context.Context, env *trace.Env, s Selection) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		p, err := a.newPass(env, s)
		if err == nil {
			defer p.close()
			d := newDecoder(a)
			for i, more := 0, true; i < len(p.cursors) && more; i++ {
				more, err = read(ctx, p, d, p.cursors[i:i+1], 1, yield)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Sizes of what a pass holds for each location that it is reading.
const (
	minWindow    = 256
	maxWindow    = 64 << 10
	maxOpenFiles = 128 // the others are opened for each read
	mostScanners = 8
	mostScanned  = 1 << 14 // locations, past which second batches would take too much memory
)

// pass is one reading of an archive's events.
type pass struct {
	archive *Archive
	env     *trace.Env
	cursors []*cursor // of the selected locations; nil once retired
	notes   []notes   // of each cursor that is retired
	pool    mappingPool
	sieve   sieve
	skewed  bool // the locations are not all shifted alike

	size     int64
	consumed atomic.Int64
}

func (a *Archive) newPass(env *trace.Env, s Selection) (*pass, error) {
	if env == nil {
		env = trace.NewEnv()
	}
	from, to := int64(math.MinInt64), int64(math.MaxInt64)
	if s.From != 0 {
		from = s.From
	}
	if s.To != 0 {
		to = max(s.To, -maxTime) - 1
	}
	kinds := uint8(len(eventTypes))
	if a.hasOldSamples() {
		kinds = kindCallingContextEnter
	}
	p := &pass{archive: a, env: env}
	for _, l := range a.Locations {
		if s.Locations != nil && !s.Locations(l) {
			continue
		}
		path := a.locationFile(l, ".evt")
		c := &cursor{
			chunks: chunks{path: path, chunkSize: a.eventChunk, notes: new(notes)},
			origin: origin{location: l, path: path},
			index:  len(p.cursors), scale: a.scale, kinds: kinds, from: from, to: to,
		}
		if err := c.find(); err != nil {
			return nil, err
		}
		process := a.processOf(l.Group)
		c.origin.shift = env.Offset(callstack.TrackInfo{Rank: process.Rank, HasRank: process.Rank >= 0, Clock: env.Clock(l.clock())})
		if c.origin.shift < -maxTime || c.origin.shift > maxTime {
			return nil, fmt.Errorf("%s: the offset %d takes its events past the limits of time", a.Path, c.origin.shift)
		}
		p.skewed = p.skewed || c.index > 0 && c.origin.shift != p.cursors[0].origin.shift
		p.cursors, p.size = append(p.cursors, c), p.size+c.size
	}
	p.notes = make([]notes, len(p.cursors))
	return p, nil
}

// retire lets go of a cursor that will not be read again, and keeps its diagnostics.
func (p *pass) retire(c *cursor) {
	c.checkCount()
	p.cursors[c.index], p.notes[c.index] = nil, append(*c.notes, c.origin.notes...)
}

// close reports the diagnostics.
func (p *pass) close() {
	p.archive.notes.report(p.env.Diagnostics)
	for i, c := range p.cursors {
		if c != nil {
			p.retire(c)
		}
		p.notes[i].report(p.env.Diagnostics)
	}
}

// read yields the events of some cursors in time order, and tells whether it came to their end.
// Different cursors may be read at the same time. With several workers, a second goroutine finds and
// merges the records while this one decodes them.
//
// E is Event or trace.Event. Converting each event from one to the other would cost as much as decoding it.
func read[E trace.Event](ctx context.Context, p *pass, d *decoder, cursors []*cursor, workers int, yield func(E, error) bool) (bool, error) {
	defer func() {
		for _, c := range cursors {
			c.close()
			c.buf, c.origin.regions, c.origin.mappings = nil, nil, nil
		}
	}()
	m, err := p.newMerger(ctx, cursors)
	if err != nil {
		return false, err
	}
	batches, alone := m.batches(workers), len(cursors) == 1
	if alone {
		batches = m.ownBatches
	} else if workers > 1 && len(cursors) <= mostScanned && p.sieve[kindEnter] && p.sieve[kindLeave] {
		m.scanners = startScanners(m.queues, min(workers, len(cursors), mostScanners))
		defer m.scanners.stop()
	}
	for b := range batches {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if !emit(d, b, m.origins, yield) || alone && !emitDirect(d, cursors[0], yield) {
			return false, nil
		}
	}
	return m.err == nil, m.err
}
