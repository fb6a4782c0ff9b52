package export

import (
	"bufio"
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/extsort"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A slice is a call with the ends of its edges.
type slice struct {
	callstack.Call
	ends []flowEnd
}

// A timelineWriter writes a format in which slices lie on rows, and those of one
// row nest. Its rows and counters go by the numbers that it returns for them. It writes to a
// buffer, which keeps the first failure.
type timelineWriter interface {
	// place moves the ends of an edge to times at which the format ties them to their
	// calls, with from before to if it can. Otherwise it leaves to before from.
	place(from, to *spot) error
	// row adds the nth row of a track, from 0. Those of one track are added one after the other.
	row(t *callstack.Track, n int) uint64
	begin(row uint64, s *slice, args []callstack.Arg)
	end(row uint64, s *slice)
	counter(c callstack.Counter) uint64
	// sample gives a counter a finite number, or null for a gap.
	sample(counter uint64, time int64, v statesystem.Value)
}

// writeTimeline gives w the calls, edges and counters that o selects. It stops if out, which w writes to, fails.
func writeTimeline(ctx context.Context, w timelineWriter, out *bufio.Writer, run *trace.Run, o *Options) (err error) {
	if o.Filter, err = run.Resolve(o.Filter); err != nil {
		return err
	}
	sorter := extsort.New(flowKeyWords, o.memory()/2, o.TempDir)
	defer sorter.Close()
	flows, err := sortFlows(ctx, run, o.Filter, w, sorter)
	if err != nil {
		return err
	}
	n := nester{w: w}
	err = extract.Calls(ctx, run, o.Filter, o.Progress, func(c *callstack.Call) error {
		ends, errEnds := flows.of(c)
		args, errArgs := extract.Args(run, c)
		if note := noteOf(run, c); note != "" {
			args = append(slices.Clip(args), callstack.Arg{Name: mark.Note, Value: statesystem.String(note)})
		}
		n.add(slice{*c, ends}, args)
		return cmp.Or(errEnds, errArgs, failure(out))
	})
	if err != nil {
		return err
	}
	n.endLane()
	return writeCounters(ctx, w, out, run, o.Filter)
}

// failure returns the error of an earlier write, which a buffer repeats.
func failure(out *bufio.Writer) error {
	_, err := out.Write(nil)
	return err
}

func writeCounters(ctx context.Context, w timelineWriter, out *bufio.Writer, run *trace.Run, f callstack.Filter) error {
	var last *callstack.Counter
	var id uint64
	var held bool // the counter has a value
	from, _ := f.Window()
	return extract.Samples(ctx, run, f, func(c *callstack.Counter, v *statesystem.Interval) error {
		switch x := v.Value.Float64(); {
		case v.Value.Kind().Numeric() && !math.IsNaN(x) && !math.IsInf(x, 0): // which JSON can hold
			if held = true; c != last {
				last, id = c, w.counter(*c)
			}
			w.sample(id, max(v.Start, from), v.Value)
		case held && c == last:
			held = false
			w.sample(id, v.Start, statesystem.Null())
		}
		return failure(out)
	})
}

// noteOf says what a reader could not tell from a call's name and times: further roles, and
// how it lies on its track, without which self times would change.
func noteOf(run *trace.Run, c *callstack.Call) string {
	note, alone := (c.Roles() &^ callstack.RolesOf(c.Name, c.Category)).String(), c.Depth == 1 && c.Track.Lanes() > 1
	switch {
	case c.Category&(callstack.Kernel|callstack.Copy) != 0: // these never nest
	case c.Flags&callstack.Crossed != 0 && alone && c.Self == 0 && !hasChildren(run, c):
		note += "," + mark.Overlay
	case c.Flags&callstack.Crossed != 0:
		note += "," + mark.Crossed
	case alone && c.Self == c.Duration():
		note += "," + mark.Concurrent
	}
	return strings.TrimPrefix(note, ",")
}

func hasChildren(run *trace.Run, c *callstack.Call) bool {
	for range run.Children(*c) { // an error is met again when they are listed
		return true
	}
	return false
}

// trackNote is for a track's first row.
func trackNote(t *callstack.Track) string {
	if t.Derived {
		return string(t.Kind) + "," + mark.Derived
	}
	return string(t.Kind)
}

// nester shares out the calls of each lane among rows. A lane takes one, and more
// only if a call outlasts the one it began in.
type nester struct {
	w     timelineWriter
	track *callstack.Track
	lane  int
	made  int // rows of the track
	rows  []row
	rowAt []int // by depth: the position in rows of the latest call
}

type row struct {
	id   uint64
	open []slice
}

func (n *nester) add(s slice, args []callstack.Arg) {
	if s.Track != n.track || s.Lane != n.lane {
		if n.endLane(); s.Track != n.track {
			n.made = 0
		}
		n.track, n.lane = s.Track, s.Lane
	}
	for len(n.rowAt) <= s.Depth {
		n.rowAt = append(n.rowAt, 0)
	}
	for i := n.rowAt[s.Depth-1]; ; i++ { // beside its parent, if it can
		if i == len(n.rows) {
			n.rows = append(n.rows, row{id: n.w.row(s.Track, n.made)})
			n.made++
		}
		r := &n.rows[i]
		n.endWhile(r, func(top *slice) bool { return top.End <= s.Start && (top.End < s.End || top.Depth >= s.Depth) })
		if depth := len(r.open); depth == 0 || r.open[depth-1].End >= s.End {
			r.open, n.rowAt[s.Depth] = append(r.open, s), i
			n.w.begin(r.id, &r.open[depth], args)
			return
		}
	}
}

func (n *nester) endWhile(r *row, over func(top *slice) bool) {
	for top := len(r.open) - 1; top >= 0 && over(&r.open[top]); top-- {
		n.w.end(r.id, &r.open[top])
		r.open = r.open[:top]
	}
}

func (n *nester) endLane() {
	for i := range n.rows {
		n.endWhile(&n.rows[i], func(*slice) bool { return true })
	}
	n.rows, n.rowAt = n.rows[:0], n.rowAt[:0]
}

// split returns a path's last name and what comes before it.
func split(path []string) (above []string, name string) {
	if len(path) == 0 {
		return nil, ""
	}
	return path[:len(path)-1], path[len(path)-1]
}
