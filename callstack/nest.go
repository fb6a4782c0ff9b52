package callstack

import (
	"fmt"
	"math"

	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
)

// A frame is a call that has begun and has not been written yet. A track keeps a stack of them:
//
//  1. Enter and Span push a frame. A span's end is known, and the earliest of those is due.
//  2. Before each event, the spans that are due by then are ended. Leave ends an entered frame.
//  3. An ended frame is written to the attribute of its depth, and adds its time to its caller's
//     covered time. If frames above it go on, it stays as a hole, so that they keep their depths.
type frame struct {
	name       string
	start, end int64 // end only for a span
	covered    int64
	index      int64 // in its level
	args       statesystem.Attachment
	below      int32 // for a deep frame, the next one down with its name, or 0
	category   Category
	flags      Flags
	state      frameState
}

type frameState uint8

const (
	entered  frameState = iota // waits for its leave
	spanning                   // waits for its end
	hole                       // has ended under a frame that goes on
)

// shallow is how many frames are searched for a name one by one. Those above are
// found through a map, so that no input makes leaves quadratic.
const shallow = 32

// Enter begins a call inside the track's open one. Leave ends it.
func (t *TrackBuilder) Enter(time int64, name string, category Category, args ...Arg) Ref {
	depth := len(t.frames)
	if !t.isPlain(depth, time, args) || depth >= cap(t.frames) || depth >= len(t.levels) || !category.isOne() {
		return t.enter(time, name, category, args)
	}
	t.noteLatest()
	t.now, t.frames = time, t.frames[:depth+1]
	t.categories |= category ^ rolesGiven
	f, level := &t.frames[depth], &t.levels[depth]
	f.name, f.start, f.covered, f.index, f.args = name, time, 0, level.calls, 0
	f.category, f.flags, f.state = category, 0, entered
	level.calls++
	return Ref{t, positionOf(level.quark, level.calls), time, time}
}

// isPlain reports whether the frame at a position can begin or end without the general code:
// it has a caller, is in time order, and nothing else happens. shortway_test.go compares the two.
func (t *TrackBuilder) isPlain(i int, time int64, args []Arg) bool {
	return uint(i-1) < shallow-1 && time >= t.now && time < t.due && len(args) == 0 && t.b.observe == nil
}

func (t *TrackBuilder) enter(time int64, name string, category Category, args []Arg) Ref {
	recorded := time
	if time = max(time, t.now); time >= t.due {
		t.expire(time)
	}
	t.noteLatest()
	t.now = time
	f := t.push(time, name, category, args)
	if f == nil {
		return t.trackRef()
	}
	if recorded < time {
		t.retime(f, "original_start_ns", recorded, "time_went_back", "%.80q was entered before the track's last event, and was moved up to it")
	}
	if top := int32(len(t.frames) - 1); top >= shallow {
		if t.deep == nil {
			t.deep = map[string]int32{}
		}
		f.below, t.deep[name] = t.deep[name], top
	}
	if t.b.observe != nil {
		t.b.notify(StepEnter, t, time, time, name, f.category, false, args)
	}
	return Ref{t, positionOf(t.levels[len(t.frames)-1].quark, f.index+1), time, time}
}

// Leave ends the innermost entered call with that name, and adds arguments to it.
// Calls inside it go on at their depth. If none has the name, or it is empty, Leave
// ends the innermost.
func (t *TrackBuilder) Leave(time int64, name string, args ...Arg) {
	if top := len(t.frames) - 1; t.isPlain(top, time, args) {
		f, caller := &t.frames[top], &t.frames[top-1]
		// A source passes the very string that it entered with.
		same := len(name) == 0 || recent.Same(name, f.name)
		if same && f.state == entered && caller.state != hole {
			t.noteLatest()
			t.now, t.last, t.frames = time, max(t.last, time), t.frames[:top]
			caller.covered += time - f.start
			err := t.b.state.Rows().AppendSpan(t.levels[top].quark, f.start, time, statesystem.String(f.name), tagOf(f.category, f.flags), f.covered, caller.index, int64(f.args))
			if err != nil {
				t.refused(f, err)
			}
			return
		}
	}
	t.leave(time, name, args)
}

func (t *TrackBuilder) leave(time int64, name string, args []Arg) {
	recorded := time
	if time = max(time, t.now); time >= t.due {
		t.expire(time)
	}
	t.noteLatest()
	t.now = time
	i := len(t.frames) - 1
	if i < 0 || t.frames[i].state != entered || name != t.frames[i].name && name != "" {
		if i = t.findLeft(time, name); i < 0 {
			return
		}
	}
	f := &t.frames[i]
	if len(args) > 0 {
		t.attach(f, args)
	}
	if recorded < time {
		t.retime(f, "original_end_ns", recorded, "time_went_back", "%.80q was left before the track's last event, and was moved up to it")
	}
	if t.b.observe != nil {
		t.b.notify(StepLeave, t, time, time, f.name, f.category, false, args)
	}
	t.end(i, time)
}

// findLeft returns the frame that an irregular leave ends, or -1.
func (t *TrackBuilder) findLeft(time int64, name string) int {
	i := t.findEntered(name)
	if i < 0 {
		if i = t.findEntered(""); i < 0 {
			t.report("leave_without_enter", time, "a leave of %.80q found no open call, and was skipped", name)
			return -1
		}
		t.frames[i].flags |= Mismatched
		t.report("mismatched_leave", time, "a leave of %.80q named no open call, and ended the innermost", name)
	}
	if i < len(t.frames)-1 {
		t.frames[i].flags |= Crossed
		t.report("crossed_leave", time, "%.80q was left before a call inside it", t.frames[i].name)
	}
	return i
}

func (t *TrackBuilder) findEntered(name string) int {
	i := len(t.frames) - 1
	if name != "" {
		if deep := t.deep[name]; deep > 0 {
			return int(deep)
		}
		i = min(i, shallow-1)
	}
	for i >= 0 && (t.frames[i].state != entered || name != "" && t.frames[i].name != name) {
		i--
	}
	return i
}

// Span adds a call whose end is known, inside the track's open one. If it would
// outlast a span that it starts in, or starts before the track's last event, it
// keeps its times and takes a lane instead.
func (t *TrackBuilder) Span(start, end int64, name string, category Category, args ...Arg) Ref {
	if start < t.now {
		t.report("span_out_of_order", start, "%.80q starts before the track's last event, and was given a lane", name)
		return t.Concurrent(start, end, name, category, args...)
	}
	t.Touch(start)
	if end > t.due {
		t.report("overlapping_span", start, "%.80q outlasts a span that it starts in, and was given a lane", name)
		return t.Concurrent(start, end, name, category, args...)
	}
	f := t.push(start, name, category, args)
	if f == nil {
		return t.trackRef()
	}
	end = t.orderEnd(f, end)
	if t.b.observe != nil {
		t.b.notify(StepSpan, t, start, end, name, f.category, false, args)
	}
	top := len(t.frames) - 1
	ref := Ref{t, positionOf(t.levels[top].quark, f.index+1), start, end}
	f.state, f.end = spanning, end
	if end == start {
		t.end(top, end)
	} else {
		t.spans, t.due = append(t.spans, int32(top)), end
	}
	return ref
}

// Instant adds a marker of no length.
func (t *TrackBuilder) Instant(time int64, name string, args ...Arg) Ref {
	return t.Span(time, time, name, Marker, args...)
}

// Touch notes an event that is no call. Spans that have ended by then are no
// longer open, and a call that is never left lasts at least until then.
func (t *TrackBuilder) Touch(time int64) {
	if t.noteLatest(); time > t.now {
		if t.now = time; time >= t.due {
			t.expire(time)
		}
	}
}

// Annotate adds arguments to the innermost open call, and reports whether there
// is one.
func (t *TrackBuilder) Annotate(args ...Arg) bool {
	if len(t.frames) == 0 {
		return false
	}
	t.attach(&t.frames[len(t.frames)-1], args)
	return true
}

// Current names the innermost open call, or the track if there is none. Touch
// the track first if time has passed.
func (t *TrackBuilder) Current() Ref {
	top := len(t.frames) - 1
	if top < 0 {
		return t.trackRef()
	}
	f := &t.frames[top]
	ref := Ref{t, positionOf(t.levels[top].quark, f.index+1), f.start, t.now}
	if f.state == spanning {
		ref.until = f.end
	}
	return ref
}

// Depth returns the depth of the innermost open call, or 0.
func (t *TrackBuilder) Depth() int { return len(t.frames) }

func (t *TrackBuilder) trackRef() Ref { return Ref{track: t, position: positionOf(t.quark, 0)} }

// push puts a frame on top. It returns nil if the builder has ended.
func (t *TrackBuilder) push(start int64, name string, category Category, args []Arg) *frame {
	depth := len(t.frames)
	if depth == 0 {
		t.host = t.takeLane(start, math.MaxInt64)
	}
	if depth >= len(t.host.levels) && !t.addLevel(t.host) {
		return nil
	}
	t.levels = t.host.levels
	level := &t.levels[depth]
	if depth < cap(t.frames) {
		t.frames = t.frames[:depth+1]
	} else {
		t.frames = append(t.frames, frame{})
	}
	f := &t.frames[depth]
	t.begin(f, start, name, category, args)
	f.index = level.calls
	level.calls++
	return f
}

func (t *TrackBuilder) begin(f *frame, start int64, name string, category Category, args []Arg) {
	if !category.isOne() {
		category = category&^allCategories | Other
	}
	t.categories |= category ^ rolesGiven
	f.name, f.start, f.covered, f.args = name, start, 0, 0
	f.category, f.flags, f.state = category, 0, entered
	if len(args) > 0 {
		t.attach(f, args)
	}
}

func (t *TrackBuilder) attach(f *frame, args []Arg) {
	var err error
	if f.args, err = t.b.state.Rows().Attach(f.args, args); err != nil {
		t.b.check(fmt.Errorf("the arguments of %.80q: %w", f.name, err))
	}
}

func (t *TrackBuilder) retime(f *frame, arg string, recorded int64, name, format string) {
	f.flags |= Retimed
	t.attach(f, []Arg{{Name: arg, Value: statesystem.Int64(recorded)}})
	t.report(name, recorded, format, f.name)
}

// orderEnd returns the end that a call gets, which is not before its start.
func (t *TrackBuilder) orderEnd(f *frame, end int64) int64 {
	if end < f.start {
		t.retime(f, "original_end_ns", end, "end_before_start", "%.80q ends before it starts, and was given no length")
		return f.start
	}
	return end
}

// expire ends the spans that are over at a time. Spans nest, so the innermost
// always ends first.
func (t *TrackBuilder) expire(time int64) {
	for t.due = math.MaxInt64; len(t.spans) > 0; {
		i := int(t.spans[len(t.spans)-1])
		end := t.frames[i].end
		if end > time {
			t.due = end
			return
		}
		t.spans = t.spans[:len(t.spans)-1]
		t.end(i, end)
	}
}

// end writes frame i, and leaves a hole if it is not on top.
func (t *TrackBuilder) end(i int, time int64) {
	frames := t.frames
	f := &frames[i]
	if i+1 < len(frames) && frames[i+1].state != hole {
		f.covered += time - frames[i+1].start
	}
	var parent int64
	if i > 0 {
		frames[i-1].covered += time - f.start // a hole has been written, and ignores this
		parent = frames[i-1].index
	}
	if i >= shallow && f.state == entered {
		if t.deep[f.name] = f.below; f.below == 0 {
			delete(t.deep, f.name)
		}
	}
	t.write(t.levels[i].quark, f, time, parent)
	f.state = hole
	for len(frames) > 0 && frames[len(frames)-1].state == hole {
		frames = frames[:len(frames)-1]
	}
	if t.frames = frames; len(frames) == 0 {
		t.free.set(t.host.number, time)
	}
}

func (t *TrackBuilder) write(level statesystem.Quark, f *frame, end, parent int64) {
	if t.last = max(t.last, end); t.b.pending != nil {
		columns := []int64{tagOf(f.category, f.flags), f.covered, parent, int64(f.args)}
		t.b.pending = append(t.b.pending, statesystem.Pending{Quark: level, Start: f.start, End: end, Name: f.name, Columns: columns})
		return
	}
	err := t.b.state.Rows().AppendSpan(level, f.start, end, statesystem.String(f.name), tagOf(f.category, f.flags), f.covered, parent, int64(f.args))
	if err != nil {
		t.refused(f, err)
	}
}

func (t *TrackBuilder) refused(f *frame, err error) {
	t.b.check(fmt.Errorf("the call %.80q: %w", f.name, err))
}

// finish ends what is still open at the track's last event.
func (t *TrackBuilder) finish() {
	last := max(t.now, t.last)
	if len(t.spans) > 0 {
		last = max(last, t.frames[t.spans[0]].end)
	}
	t.expire(last)
	const format = "%.80q was never left, and ends at its track's last event"
	for i := len(t.frames) - 1; i >= 0; i = len(t.frames) - 1 {
		t.frames[i].flags |= Unfinished
		t.report("never_left", t.frames[i].start, format, t.frames[i].name)
		t.end(i, last)
	}
	for _, l := range t.lanes {
		if c := l.open; c != nil {
			c.frame.flags |= Unfinished
			t.report("never_left", c.frame.start, format, c.frame.name)
			c.end(last)
		}
	}
}
