package callstack

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"

	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/statesystem"
)

// How Close makes edges, in bounded memory:
//
//  1. Sort the beginnings and the far ends, each by kind, key and time of posting.
//  2. Walk the two side by side, and join the ends that have one key.
//  3. Sort the members of collectives by key, which groups them.
//  4. Sort all that results by series and time, and write it.

// A series is an attribute under Edges: twice a kind for its edges, one more for
// its unmatched ends, and collectiveSeries for the members of collectives.
const collectiveSeries = 0

// checkEvery is how many records pass between looks at the context.
const checkEvery = 1 << 14

// placeOf returns what decides ties between the edges of tracks, given a track's number.
func (s *shared) placeOf(track int64) int64 {
	if s.places == nil { // for a Link, which comes before all tracks are known
		return track
	}
	return s.places[track]
}

func (b *Builder) writeEdges(ctx context.Context, c *catalog) error {
	b.shared.places = make([]int64, len(b.shared.tracks))
	for i, t := range slices.SortedFunc(slices.Values(b.shared.tracks), (*TrackBuilder).compare) {
		b.shared.places[t.number] = int64(i)
	}
	j := &b.shared.joiner
	c.Ops = make([]string, len(j.ops))
	for op, i := range j.ops {
		c.Ops[i] = op
	}
	j.anyLaunch = b.shared.froms.Len() > 0
	if err := b.joinEnds(ctx); err != nil {
		return err
	}
	if err := b.matchTurns(ctx); err != nil {
		return err
	}
	if err := b.joinMembers(ctx, c); err != nil {
		return err
	}
	if err := errors.Join(j.froms.Close(), j.tos.Close(), j.members.Close()); err != nil {
		return err
	}
	return b.storeEdges(ctx, c)
}

// A keyedEnd is an end as it leaves the sort.
type keyedEnd struct {
	key [4]int64 // kind and Key
	end storedEnd
}

// endStream reads sorted ends, one ahead. Another goroutine merges and decodes them.
type endStream struct {
	ok bool
	*keyedEnd
	// before is the key of the end before, or zero.
	before [4]int64
	rest   []keyedEnd
	pull   func() (*[]keyedEnd, bool)
	stop   func()
	err    error // is known after stop
}

func readEnds(ctx context.Context, sorter *extsort.Sorter) *endStream {
	s := &endStream{keyedEnd: new(keyedEnd)}
	s.pull, s.stop = iter.Pull(parallel.Batched(runtime.GOMAXPROCS(0), func(next func() *keyedEnd) {
		for key, payload := range sorter.All(ctx, &s.err) {
			e := next()
			if e == nil {
				return
			}
			e.key = [4]int64(key)
			varint.Ints(payload, e.end[:])
		}
	}))
	s.advance()
	return s
}

func (s *endStream) advance() {
	if s.before = s.key; len(s.rest) == 0 {
		last := *s.keyedEnd
		s.keyedEnd = &last // its batch is about to be filled again
		if batch, ok := s.pull(); ok {
			s.rest = *batch
		}
	}
	if s.ok = len(s.rest) > 0; s.ok {
		s.keyedEnd, s.rest = &s.rest[0], s.rest[1:]
	}
}

func (s *endStream) at(key [4]int64) bool { return s.ok && s.key == key }

func (b *Builder) joinEnds(ctx context.Context) error {
	froms, tos := readEnds(ctx, b.shared.froms), readEnds(ctx, b.shared.tos)
	for (froms.ok || tos.ok) && b.err == nil {
		key := froms.key
		if !froms.ok || tos.ok && slices.Compare(tos.key[:], key[:]) < 0 {
			key = tos.key
		}
		if kind := EdgeKind(key[0]); kind == Launch || kind == Dependence {
			b.fanOut(key, froms, tos)
		} else {
			b.pairUp(key, froms, tos)
		}
	}
	froms.stop()
	tos.stop()
	return cmp.Or(b.err, froms.err, tos.err)
}

// pairUp joins the ends with one key first in, first out.
func (b *Builder) pairUp(key [4]int64, froms, tos *endStream) {
	for ordinal := int64(0); ; ordinal++ {
		switch from, to := froms.at(key), tos.at(key); {
		case from && to:
			b.addEdge(EdgeKind(key[0]), &froms.end, &tos.end)
			froms.advance()
			tos.advance()
		case from:
			b.addUnmatched(key, ordinal, &froms.end, true)
			froms.advance()
		case to:
			b.addUnmatched(key, ordinal, &tos.end, false)
			tos.advance()
		default:
			return
		}
	}
}

// fanOut joins each far end with one key to the latest beginning before it or,
// since clocks disagree, to the first if all are later.
func (b *Builder) fanOut(key [4]int64, froms, tos *endStream) {
	kind := EdgeKind(key[0])
	var from storedEnd
	have, used, wanted := false, false, tos.at(key)
	next := func() {
		if have && !used && (kind != Launch || !wanted && from[endFlags]&expectsWork != 0) {
			b.addUnmatched(key, 0, &from, true)
		}
		if have && wanted && froms.at(key) && from[endFlags]&froms.end[endFlags]&isSole != 0 {
			b.fault("shared_launch_id", "two host calls have one id, so its work may be given to the wrong one", from[endTime], from[endTrack])
		}
		if from, have, used = froms.end, froms.at(key), false; have {
			froms.advance()
		}
	}
	for next(); tos.at(key); tos.advance() {
		for froms.at(key) && froms.end[endTime] <= tos.end[endTime] {
			next()
		}
		if used = true; have {
			if b.addEdge(kind, &from, &tos.end); kind == Launch {
				b.shared.tracks[tos.end[endTrack]].noteLaunch(from[endTime])
			}
		} else {
			if kind == Launch && b.precedesRecording(key, froms, &tos.end) {
				tos.end[endTag] = BeforeRecording
			}
			b.addUnmatched(key, 0, &tos.end, false)
		}
	}
	for have {
		next()
	}
}

// edgeRecord is the columns of an edge, then whether each end is in doubt.
type edgeRecord [edgeColumns + 2]int64

// set takes the size, tag and communicator from the first end that has one.
func (r *edgeRecord) set(from, to *storedEnd) {
	*r = edgeRecord{
		from[endQuark], from[endIndex], from[endLead], to[endQuark], to[endIndex], to[endLead],
		from[endBytes], from[endTag], from[endComm], from[endFlags] & inDoubt, to[endFlags] & inDoubt,
	}
	if r[edgeBytes] == -1 {
		r[edgeBytes] = to[endBytes]
	}
	if r[edgeTag] == 0 {
		r[edgeTag] = to[endTag]
	}
	if r[edgeComm] == 0 {
		r[edgeComm] = to[endComm]
	}
}

func (b *Builder) addEdge(kind EdgeKind, from, to *storedEnd) {
	var r edgeRecord
	r.set(from, to)
	sortKey := [edgeKeyWords]int64{2 * int64(kind), from[endTime], to[endTime], b.shared.placeOf(from[endTrack])<<32 | b.shared.placeOf(to[endTrack])}
	b.add(b.shared.edges, sortKey[:], varint.AppendInts(b.payload[:0], r[:]...))
}

// unmatchedFaults holds, by kind, the repair for a lone To and for a lone From.
var unmatchedFaults = [...][2]struct{ name, what string }{
	Launch:     {{"kernel_without_launch", "the host call that launched a kernel or copy is not in the trace"}},
	Message:    {{"receive_without_send", "a receive has no send"}, {"send_without_receive", "a send has no receive"}},
	Dependence: {{"unmatched_dependence", "a dependence has no source"}, {"unmatched_dependence", "a dependence has no target"}},
	Flow:       {{"unmatched_flow", "a flow has no beginning"}, {"unmatched_flow", "a flow has no end"}},
}

func (b *Builder) fault(name, what string, time, track int64) {
	if first := b.repair(name, 1, time, b.shared.tracks[track]); first != nil {
		first.what = what
	}
}

func (b *Builder) addUnmatched(key [4]int64, ordinal int64, end *storedEnd, isFrom bool) {
	missing := storedEnd{endQuark: int64(statesystem.None), endBytes: -1}
	from, to, fault := &missing, end, unmatchedFaults[key[0]][0]
	if isFrom {
		from, to, fault = end, &missing, unmatchedFaults[key[0]][1]
	}
	if EdgeKind(key[0]) == Launch && end[endTag] == BeforeRecording {
		fault.name, fault.what = "launched_before_recording", "a kernel or copy was queued already when the recording began"
	}
	var r edgeRecord
	r.set(from, to)
	if fault.name != "" { // a launch is counted once the edges of the run are known
		b.fault(fault.name, fault.what, end[endTime], end[endTrack])
	}
	sortKey := [edgeKeyWords]int64{2*key[0] + 1, end[endTime], end[endTime], b.shared.placeOf(end[endTrack])<<32 | end[endTrack]}
	payload := varint.AppendInts(b.payload[:0], r[:]...)
	b.add(b.shared.edges, sortKey[:], varint.AppendInts(payload, key[1], key[2], key[3], ordinal))
}

// collectivesAreOrdered reports whether none starts before one with a lower key, and none has been kept.
func (b *Builder) collectivesAreOrdered(ctx context.Context) bool {
	var group [3]int64
	start := int64(math.MinInt64)
	for key := range b.shared.members.All(ctx, &b.err) {
		if start == math.MinInt64 || [3]int64(key) != group {
			if key[3] < start {
				return false
			}
			group, start = [3]int64(key), key[3]
		}
	}
	return b.shared.kept.r == nil
}

// joinMembers groups the members of each collective. They then pass through the sort of edges, unless
// they are in order already, as one team's barriers are. That spares a twentieth of a recording's build.
func (b *Builder) joinMembers(ctx context.Context, c *catalog) error {
	var group [3]int64
	var start, position, firstExit, bytes int64
	var op string
	var overtaken bool // a member has left before another entered
	ordered, q := b.collectivesAreOrdered(ctx), statesystem.None
	if ordered && b.shared.members.Len() > 0 {
		q, _ = b.declareSeries(collectiveSeries)
	}
	for key, payload := range b.shared.members.All(ctx, &b.err) {
		enter := key[3]
		if position++; c.Collectives == 0 || [3]int64(key) != group {
			group, start, position, firstExit = [3]int64(key), enter, 0, math.MaxInt64
			c.Collectives++
		}
		var record [memberColumns + 1]int64
		varint.Ints(payload, record[:memberKey])
		copy(record[memberKey:], group[:])
		record[memberColumns] = enter + record[memberPosition] // its exit
		if position == 0 {
			op, bytes, overtaken = c.Ops[record[memberOp]], 0, false
		}
		if bytes, overtaken = max(bytes, record[memberRoot]>>bytesShift), overtaken || enter > firstExit; overtaken && c.Forwards {
			c.Forwards = !(&Collective{Op: op, Key: Key{uint64(key[0])}, Bytes: bytes}).Synchronizes()
		}
		firstExit = min(firstExit, record[memberColumns])
		record[memberPosition], record[memberEnter] = position, enter-start
		if ordered {
			b.check(b.state.Rows().AppendSpan(q, start, start, statesystem.Int64(record[memberColumns]), record[:memberColumns]...))
			continue
		}
		sortKey := [edgeKeyWords]int64{collectiveSeries, start, c.Collectives, position}
		b.add(b.shared.edges, sortKey[:], varint.AppendInts(b.payload[:0], record[:]...))
	}
	return b.err
}

func (b *Builder) storeEdges(ctx context.Context, c *catalog) error {
	calls := callFinder{state: b.state}
	series, q, width := int64(-1), statesystem.None, 0
	var columns [unmatchedColumns]int64
	first, last := b.betweenEdges()
	for key, payload := range b.shared.edges.All(ctx, &b.err) {
		if key[0] == 2*int64(Launch)+1 {
			if varint.Ints(payload, columns[:edgeToQuark+1]); columns[edgeToQuark] == int64(statesystem.None) {
				if key[1] < first || key[1] >= last {
					continue
				}
				b.fault("launch_without_work", "a kernel or graph was launched, and the trace has none of its work", key[1], key[3]&math.MaxInt32)
			}
		}
		if b.copyEdges(ctx, key[0], key[1]); key[0] != series {
			series = key[0]
			q, width = b.declareSeries(series)
		}
		time, other := key[1], key[2]
		if series == collectiveSeries {
			varint.Ints(payload, columns[:memberColumns+1])
			other = columns[memberColumns]
		} else {
			var r edgeRecord
			varint.Ints(varint.Ints(payload, r[:]), columns[edgeColumns:width])
			copy(columns[:edgeColumns], r[:])
			if other < time && (series == 2*int64(Launch) || series == 2*int64(Message)) {
				c.Forwards = false
			}
			for side, at := range [...]int64{time, other} {
				if r[edgeColumns+side] != 0 {
					kind, ref := EdgeKind(series/2).String(), r[side*edgeToQuark:]
					distance, err := calls.distance(ref[edgeFromQuark], ref[edgeFromIndex], at)
					b.check(err)
					c.Slack[kind] = max(c.Slack[kind], distance)
				}
			}
		}
		b.check(b.state.Rows().AppendSpan(q, time, time, statesystem.Int64(other), columns[:width]...))
	}
	b.copyEdges(ctx, 2*int64(Flow)+1, math.MaxInt64)
	return b.err
}

// declareSeries returns the attribute of a series, and makes it if it is new.
func (b *Builder) declareSeries(series int64) (q statesystem.Quark, columns int) {
	switch kind := EdgeKind(series / 2).String(); {
	case series == collectiveSeries:
		q = b.state.Add(edgesName, collectivesName)
	case series%2 == 0:
		q = b.state.Add(edgesName, kind)
	default:
		q = b.state.Add(edgesName, unmatchedName, kind)
	}
	if s := b.shared; s.declared>>series&1 == 0 {
		s.declared |= 1 << series
		b.check(b.state.Rows().DeclareSpans(q, seriesColumns(series)))
	}
	return q, seriesColumns(series)
}

func seriesColumns(series int64) int {
	if series == collectiveSeries {
		return memberColumns
	}
	return [...]int{edgeColumns, unmatchedColumns}[series%2]
}

// callFinder looks calls up in the history that is being built.
type callFinder struct {
	state   *statesystem.Builder
	cursors map[int64]*statesystem.Cursor
}

// distance returns how far a time lies outside a call. A call's edges are looked
// for around its own time, so the reader must know how far to look.
func (f *callFinder) distance(level, index, time int64) (int64, error) {
	const most = 4096
	c := f.cursors[level]
	if c == nil {
		if f.cursors == nil || len(f.cursors) == most {
			f.cursors = map[int64]*statesystem.Cursor{}
		}
		c = f.state.History().Rows().Cursor(statesystem.Quark(level))
		f.cursors[level] = c
	}
	if !c.SeekIndex(index - 1) {
		return 0, c.Err()
	}
	return max(0, c.Start()-time, time-c.End()), nil
}
