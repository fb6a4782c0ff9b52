package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/trace"
)

// flowEnd is one end of an edge, as its call carries it.
type flowEnd struct {
	flow     int64 // numbers the edge, from 1
	kind     callstack.EdgeKind
	time     int64
	bytes    int64 // or -1
	incoming bool
	// reversed says that the flow runs against its edge.
	reversed bool
}

// A spot is where a flow is written: with a call, at a time.
type spot struct {
	call *callstack.Call
	time int64
}

// before reports whether a viewer meets s before other. It sorts by time, leaves ties
// in the order of the file, and drops a flow whose end it meets before its start.
func (s spot) before(other spot) bool {
	a, b := flowKey(s.call), flowKey(other.call)
	return cmp.Or(cmp.Compare(s.time, other.time), slices.Compare(a[:], b[:]), cmp.Compare(s.call.ID, other.call.ID)) <= 0
}

// flows hands out the ends of edges call by call. Viewers want them written with
// their calls, so they are sorted as the calls come: by track, lane and start.
type flows struct {
	sorted *extsort.Iterator
	more   bool
	due    map[callstack.CallID][]flowEnd // of the calls with the current start
}

const flowKeyWords = 3

func flowKey(c *callstack.Call) [flowKeyWords]int64 {
	return [...]int64{int64(c.Track.ID), int64(c.Lane), c.Start}
}

// sortFlows gathers the edges that join two calls that f selects.
func sortFlows(ctx context.Context, run *trace.Run, f callstack.Filter, w timelineWriter, sorter *extsort.Sorter) (*flows, error) {
	finder, wanted := run.Finder(), extract.Wanted(f)
	selects, err := run.Selects(f)
	if err != nil {
		return nil, err
	}
	var flow int64
	var payload []byte
	err = extract.Each(ctx, run.Edges(callstack.EdgeFilter{From: f.From, To: f.To, Tracks: f.Tracks}), func(e *callstack.Edge) error {
		if e.From.Call == 0 || e.To.Call == 0 || !wanted(e.From.Track) || !wanted(e.To.Track) {
			return nil
		}
		from, errFrom := finder.Call(e.From.Call)
		to, errTo := finder.Call(e.To.Call)
		if err := cmp.Or(errFrom, errTo); err != nil {
			return err
		}
		for _, c := range []*callstack.Call{&from, &to} {
			if selected, err := selects(c); !selected {
				return err
			}
		}
		start, end := spot{&from, e.From.Time}, spot{&to, e.To.Time}
		if err := w.place(&start, &end); err != nil {
			return err
		}
		flow++
		bytes, reversed := int64(-1), int64(0)
		if e.HasBytes {
			bytes = e.Bytes
		}
		if !start.before(end) {
			start, end, reversed = end, start, 1
		}
		for incoming, at := range []spot{start, end} {
			key := flowKey(at.call)
			payload = varint.AppendInts(payload[:0], int64(at.call.ID), flow, int64(e.Kind), at.time, bytes, int64(incoming), reversed)
			if err := sorter.Add(key[:], payload); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sorted, err := sorter.Sort()
	if err != nil {
		return nil, err
	}
	return &flows{sorted, sorted.Next(), map[callstack.CallID][]flowEnd{}}, nil
}

// of returns the ends in c. Calls must be asked about in order.
func (fs *flows) of(c *callstack.Call) ([]flowEnd, error) {
	for key := flowKey(c); fs.more && slices.Compare(fs.sorted.Key(), key[:]) <= 0; fs.more = fs.sorted.Next() {
		var n [7]int64
		varint.Ints(fs.sorted.Payload(), n[:])
		id := callstack.CallID(n[0])
		fs.due[id] = append(fs.due[id], flowEnd{n[1], callstack.EdgeKind(n[2]), n[3], n[4], n[5] != 0, n[6] != 0})
	}
	ends := fs.due[c.ID]
	delete(fs.due, c.ID)
	return ends, fs.sorted.Err()
}
