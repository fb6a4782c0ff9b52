// Package slicelog is what the Chrome JSON and Perfetto readers share: their
// files describe the same things in two encodings.
//
// A decoder writes records to a [Log] in the file's order. The log pairs begins
// with ends, joins the points of each flow into edges, and gives everything
// back as entries in time order, all in bounded memory. A [Writer] then turns
// the entries into calls and edges.
package slicelog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/trace"
)

// Log collects the records of one file. A decoder starts a record with
// [Log.Start], adds its arguments, and ends it with the method for its kind.
// The first error sticks: see [Log.Err].
type Log struct {
	// Diagnostics is where the decoder counts what it skips or repairs.
	Diagnostics *trace.Diagnostics

	name string
	err  error

	*strtab.Table
	record                  []byte // being written
	nameAt, nameEnd, argsAt int    // in record
	track                   *track // of record
	seq                     int64  // of record: its position in the file, from 1
	owner                   int64  // the position of the slice that record begins or ends
	tracks                  []*track
	pairing
	isFrame, hasFrames bool    // record is; any was
	overlays           []int64 // the positions of frames that cross other slices, in order

	sorted *extsort.Sorter // by start, longest first, then position
	points *extsort.Sorter // of flows: by flow, time and position
}

// track is what the log knows of one of the decoder's tracks.
type track struct {
	index    int
	last     int64 // the latest time on it
	hasFlows bool
	offset   int64 // what is added to its times

	stack stack
	order order
	early []bracket // ends at one time that name no open slice: see pairOnTrack

	// The last slice given with its duration, and how many more of those
	// came after a child of theirs than before one.
	previous    trace.Timing
	previousSeq int64
	childFirst  int
}

// read calls decode to fill a log with the named file. It does so a second
// time, from the start of the file, if the first showed that to be necessary;
// tracks must then be made in the same order. Close the log when done.
func read(ctx context.Context, env *trace.Env, name string, decode func(*Log) error) (*Log, error) {
	l := newLog(env, name, nil)
	err := cmp.Or(decode(l), l.err)
	if byTime := l.disordered(); err == nil && (len(byTime) > 0 || l.again) {
		_ = l.Close() // its records are thrown away
		l = newLog(env, name, byTime)
		err = cmp.Or(decode(l), l.err)
	}
	for _, step := range []func(context.Context) error{l.finishPairs, l.joinFlows, l.findOverlays} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err == nil && slices.ContainsFunc(l.tracks, func(t *track) bool { return t.offset != 0 }) {
		err = l.sorted.Shift(ctx, func(_ []int64, record []byte) int64 { return l.trackOf(record).offset })
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.Seal() // a run may hold many logs at once
	for _, d := range l.Diagnostics.List() {
		env.Diagnostics.Add(d.Name, d.Count, "%s", d.First)
	}
	return l, nil
}

func newLog(env *trace.Env, name string, byTime map[int]bool) *Log {
	memory := cmp.Or(max(env.Memory, 0), trace.DefaultMemory)
	return &Log{
		Diagnostics: new(trace.Diagnostics),
		name:        name,
		Table:       strtab.New(min(memory/8, 16<<20)),
		pairing: pairing{
			byTime:     byTime,
			asyncOrder: order{byTime: byTime[allAsync], last: math.MinInt64},
			async:      map[string]*stack{},
			brackets:   extsort.New(3, max(memory, env.Scratch)/16, env.TempDir),
		},
		sorted: extsort.New(3, memory/4*3, env.TempDir).Borrowing(env.Scratch / 4 * 3),
		points: extsort.New(4, max(memory, env.Scratch)/16, env.TempDir),
	}
}

// Close frees the log's memory and temporary files.
func (l *Log) Close() error {
	return errors.Join(l.sorted.Close(), l.points.Close(), l.brackets.Close())
}

// Err returns the first error in writing to the log. A decoder stops on it.
func (l *Log) Err() error { return l.err }

func (l *Log) fail(err error) {
	if err != nil && l.err == nil {
		l.err = err
	}
}

// Again asks for the file to be decoded a second time, because something came
// after the records that needed it.
func (l *Log) Again() { l.again = true }

// NewTrack adds a track and returns its index. Indexes count up from 0.
func (l *Log) NewTrack() int {
	t := &track{index: len(l.tracks), last: math.MinInt64}
	t.order = order{byTime: l.byTime[t.index], last: math.MinInt64}
	l.tracks = append(l.tracks, t)
	return t.index
}

// Shift has a track's entries come back later by an offset.
func (l *Log) Shift(track int, offset int64) { l.tracks[track].offset = offset }

// Complete ends the record as a slice whose end is known.
//
// Of two slices with the same times, the outer is the earlier in the file,
// unless the track's slices are written as they end, as clang and VizTracer do.
func (l *Log) Complete(start, end int64) {
	t, p := l.track, l.track.previous
	switch {
	case t.previousSeq == 0 || p.Start == start && p.End == end:
	case start <= p.Start && p.Start < end && p.End <= end && p.End > start:
		t.childFirst++
	case p.Start <= start && start < p.End && end <= p.End && end > p.Start:
		t.childFirst--
	}
	t.previous, t.previousSeq = trace.Timing{Start: start, End: end}, l.seq
	rank := l.seq
	if t.childFirst > 0 {
		rank = -rank
	}
	t.touch(max(start, end))
	l.add(l.record, byte(Slice)|byte(number(l.isFrame))*frameFlag, start, end, rank)
}

// Unfinished ends the record as a slice that has no end.
func (l *Log) Unfinished(start int64) {
	l.hold(l.record, start)
	l.track.touch(start)
	l.add(l.record, byte(Slice)|unfinished, start, math.MaxInt64, l.seq)
}

// Instant ends the record as a point in time.
func (l *Log) Instant(time int64) {
	l.track.touch(time)
	l.add(l.record, byte(Instant), time, time, l.seq)
}

// Counter ends the record as a counter's sample. Its one argument is the value.
func (l *Log) Counter(time int64) { l.add(l.record, byte(Counter), time, time, l.seq) }

func (t *track) touch(time int64) { t.last = max(t.last, time) }

func (l *Log) add(record []byte, kind byte, start, end, rank int64) {
	record[0] = kind
	key := [3]int64{start, ^end, rank}
	l.fail(l.sorted.Add(key[:], record))
}
