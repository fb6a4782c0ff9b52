package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A Stored table lists one sort of thing that a history holds. docs/export.md describes them.
type Stored struct {
	Name    string
	Columns []Column
	// Write gives a sink the rows that a resolved filter selects, without some columns. Only
	// calls go by more than its window and tracks.
	Write func(ctx context.Context, f callstack.Filter, sink Sink, without ...string) error
}

func stored[T any](name string, fields Fields[T], rows func(context.Context, callstack.Filter, func(*T) error) error) Stored {
	return Stored{name, fields.Columns(), func(ctx context.Context, f callstack.Filter, sink Sink, without ...string) error {
		w := NewWriter(sink, fields.Without(without...))
		if err := rows(ctx, f, w.Add); err != nil {
			return err
		}
		return w.End()
	}}
}

// Of returns the tables of a run. Their names and columns are the same for any run, and for nil.
func Of(run *trace.Run) []Stored {
	edges := func(unmatched bool) func(context.Context, callstack.Filter, func(*edge) error) error {
		return func(ctx context.Context, f callstack.Filter, add func(*edge) error) error {
			return extract.Each(ctx, run.WithContext(ctx).Edges(callstack.EdgeFilter{From: f.From, To: f.To, Tracks: f.Tracks, Unmatched: unmatched}), add)
		}
	}
	return []Stored{
		stored("calls", Calls(run), func(ctx context.Context, f callstack.Filter, add func(*call) error) error {
			return extract.Each(ctx, run.WithContext(ctx).CallsByLane(f), add)
		}),
		stored("edges", Edges, edges(false)),
		stored("tracks", Tracks, func(_ context.Context, f callstack.Filter, add func(*Track) error) error {
			for _, t := range extract.Tracks(run, f) {
				if err := add(&Track{t}); err != nil {
					return err
				}
			}
			return nil
		}),
		stored("counters", counters, func(ctx context.Context, f callstack.Filter, add func(*sample) error) error {
			var row sample
			return extract.Samples(ctx, run, f, func(c *callstack.Counter, i *statesystem.Interval) error {
				if row = (sample{c, *i}); i.Value.IsNull() {
					return nil
				}
				return add(&row)
			})
		}),
		stored("collectives", members, func(ctx context.Context, f callstack.Filter, add func(*member) error) error {
			return extract.Each(ctx, run.Collectives(f), func(c *callstack.Collective) (err error) {
				row := member{op: c.Op, comm: c.Comm, key: keyText(c.Key)}
				for i := 0; i < len(c.Members) && err == nil; i++ {
					row.Participant = &c.Members[i]
					err = add(&row)
				}
				return err
			})
		}),
		stored("unmatched", unmatched, edges(true)),
	}
}

type (
	call  = callstack.Call
	edge  = callstack.Edge
	track = callstack.Track
)

// Calls returns the columns of a run's calls.
func Calls(run *trace.Run) Fields[callstack.Call] {
	return Fields[call]{
		Col("id", "", ID, func(c *call) callstack.CallID { return c.ID }),
		Col("parent", "", ID|OrNull, func(c *call) callstack.CallID { return c.Parent }),
		Col("track_id", "", ID, func(c *call) int { return c.Track.ID }),
		Col("track", "", Path, func(c *call) *track { return c.Track }),
		Col("lane", "", Small, func(c *call) int { return c.Lane }),
		Col("depth", "", Small, func(c *call) int { return c.Depth }),
		Col("name", "", Name, func(c *call) string { return c.Name }),
		Col("category", "", Word, func(c *call) string { return c.Category.String() }),
		Col("start_ns", "", Time, func(c *call) int64 { return c.Start }),
		Col("end_ns", "", Time, func(c *call) int64 { return c.End }),
		Col("self_ns", "", Duration, func(c *call) int64 { return c.Self }),
		Col("flags", "", Word, func(c *call) string { return c.Flags.String() }),
		Read("args", "", JSON, func(c *call) (string, error) {
			args, err := extract.Args(run, c)
			if len(args) == 0 {
				return "{}", err
			}
			return string(output.AppendArgs(make([]byte, 0, 1024), args)), err
		}),
		Col("roles", "", Word, func(c *call) string { return c.Roles().String() }),
	}
}

// Edges are the columns of matched edges.
var Edges = Fields[edge]{
	Col("kind", "KIND", Word, func(e *edge) string { return e.Kind.String() }),
	Col("from_call", "", ID|OrNull, func(e *edge) callstack.CallID { return e.From.Call }),
	Col("to_call", "", ID|OrNull, func(e *edge) callstack.CallID { return e.To.Call }),
	Col("from_track_id", "", ID, func(e *edge) int { return e.From.Track.ID }),
	Col("to_track_id", "", ID, func(e *edge) int { return e.To.Track.ID }),
	Col("start_ns", "START", Time, func(e *edge) int64 { return e.From.Time }),
	Col("end_ns", "", Time, func(e *edge) int64 { return e.To.Time }),
	Col("from_posted_ns", "", Time, func(e *edge) int64 { return e.From.Posted }),
	Col("to_posted_ns", "", Time, func(e *edge) int64 { return e.To.Posted }),
	Col("bytes", "BYTES", Bytes|Spare, func(e *edge) int64 { return e.Bytes }).If(func(e *edge) bool { return e.HasBytes }),
	Col("tag", "", Number, func(e *edge) int64 { return e.Tag }),
	Col("comm", "", Number, func(e *edge) int64 { return e.Comm }),
}

// keyText writes a key, which is the same in every shard.
func keyText(k callstack.Key) string { return fmt.Sprintf("%x.%x.%x", k[0], k[1], k[2]) }

// lone returns the one end that an unmatched edge has.
func lone(e *edge) *callstack.Endpoint {
	if e.From.Track == nil {
		return &e.To
	}
	return &e.From
}

var unmatched = slices.Concat(Edges.Pick("kind"), Fields[edge]{
	Col("join_key", "", Unique, func(e *edge) string { return fmt.Sprintf("%s.%d", keyText(e.Key), e.Ordinal) }),
	Col("side", "", Word, func(e *edge) string { return map[bool]string{true: "from", false: "to"}[e.From.Track != nil] }),
	Col("call", "", ID|OrNull, func(e *edge) callstack.CallID { return lone(e).Call }),
	Col("track_id", "", ID, func(e *edge) int { return lone(e).Track.ID }),
	Col("time_ns", "", Time, func(e *edge) int64 { return lone(e).Time }),
	Col("posted_ns", "", Time, func(e *edge) int64 { return lone(e).Posted }),
}, Edges.Pick("bytes tag comm"))

// A Track is a row of tracks.
type Track struct{ *callstack.Track }

// Tracks are the columns of tracks.
var Tracks = Fields[Track]{
	Col("id", "", ID, func(t *Track) int { return t.ID }),
	Col("track", "", Path, func(t *Track) *track { return t.Track }),
	Col("name", "", Unique, (*Track).String),
	Col("kind", "KIND", Word, func(t *Track) string { return string(t.Kind) }),
	Col("host", "", Word|OrNull, func(t *Track) string { return t.Host }),
	Col("process", "", Word|OrNull, func(t *Track) string { return t.Process }),
	Col("rank", "RANK", Number, func(t *Track) int { return t.Rank }).If(func(t *Track) bool { return t.HasRank }),
	Col("device", "", Word|OrNull, func(t *Track) string { return t.Device }),
	Col("lanes", "LANES", Small, (*Track).Lanes),
	Col("calls", "CALLS", Count, func(t *Track) int64 { return t.Calls }),
	Col("device_id", "", Word|OrNull, func(t *Track) string { return t.DeviceID }),
	Col("derived", "", Word, func(t *Track) bool { return t.Derived }),
}

// A sample is a value that a counter held.
type sample struct {
	*callstack.Counter
	held statesystem.Interval
}

var counters = Fields[sample]{
	Col("track_id", "", ID, func(s *sample) int { return s.Track.ID }).If(func(s *sample) bool { return s.Track != nil }),
	Names("path", "", Path, func(s *sample) []string { return s.Path }, statesystem.JoinPath),
	Col("name", "", Name, func(s *sample) string { return s.Path[len(s.Path)-1] }),
	Col("unit", "", Word|OrNull, func(s *sample) string { return s.Unit }),
	Col("start_ns", "", Time, func(s *sample) int64 { return s.held.Start }),
	Col("end_ns", "", Time, func(s *sample) int64 { return s.held.End }),
	Col("value", "", Number, func(s *sample) float64 { return s.held.Value.Float64() }),
	Col("int_value", "", Number, func(s *sample) int64 { return s.held.Value.Int64() }).If(func(s *sample) bool { return s.held.Value.Kind() != statesystem.KindFloat64 }),
}

type member struct {
	*callstack.Participant
	key, op string
	comm    int64
}

var members = Fields[member]{
	Col("join_key", "", Unique, func(m *member) string { return m.key }),
	Col("op", "", Word, func(m *member) string { return m.op }),
	Col("comm", "", Number, func(m *member) int64 { return m.comm }),
	Col("call", "", ID|OrNull, func(m *member) callstack.CallID { return m.Call }),
	Col("track_id", "", ID, func(m *member) int { return m.Track.ID }),
	Col("start_ns", "", Time, func(m *member) int64 { return m.Enter }),
	Col("end_ns", "", Time, func(m *member) int64 { return m.Exit }),
	Col("root", "", Word, func(m *member) bool { return m.Root }),
	Col("sent", "", Bytes, func(m *member) int64 { return m.Sent }),
	Col("received", "", Bytes, func(m *member) int64 { return m.Received }),
}
