package ompt

import (
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recording"
)

// thread is what one thread is doing.
//
// Open calls belong to tasks, not to threads. A thread has a level for each
// implicit task that it is in, and its track shows, level by level, the frames
// of the implicit task and then those of the explicit task that runs on top of
// it. A suspended explicit task takes its frames off the track, and puts them
// back on whichever thread resumes it.
type thread struct {
	*recording.Thread
	h       *handler
	process *process
	track   *callstack.TrackBuilder // made on first use
	levels  []level                 // the first stands for no task at all
	current *task
	begun   []*region // by this thread, and still open
	// late counts implicit tasks that were ended with their regions, and whose
	// own end the thread has still to report.
	late int
}

type level struct {
	implicit, explicit *task
	region             *region // nil if it was not seen to begin
}

// frame is an open construct.
type frame struct {
	construct *construct
	code      *Location
	args      [4]callstack.Arg // the first is the construct
	argCount  int
	ref       callstack.Ref // of the latest stretch
	start     int64
	waiting   *task // the stand-in of a taskwait with dependences
}

func (t *thread) calls() *callstack.TrackBuilder {
	if t.track == nil {
		t.track = t.Track(t.h.b)
	}
	return t.track
}

// top returns the innermost frame of the current task, or nil.
func (t *thread) top() *frame {
	if frames := t.current.frames; len(frames) > 0 {
		return &frames[len(frames)-1]
	}
	return nil
}

// locate falls back on the enclosing construct for one that has no place of its own.
func (t *thread) locate(code *Location) *Location {
	if code = code.or(nil); code == nil && t.top() != nil {
		return t.top().code
	}
	if r := t.levels[len(t.levels)-1].region; r != nil && code == r.returns { // as its last barrier has
		return r.code
	}
	return code
}

// add gives a task a frame, without showing it.
func (k *task) add(c *construct, code *Location, args ...callstack.Arg) *frame {
	k.frames = slices.Grow(k.frames, 1)[:len(k.frames)+1]
	f := &k.frames[len(k.frames)-1]
	f.construct, f.code, f.waiting = c, code, nil
	f.args[0], f.argCount = c.arg, 1+copy(f.args[1:], args)
	return f
}

// enter opens a construct in the current task.
func (t *thread) enter(c *construct, code *Location, args ...callstack.Arg) *frame {
	f := t.current.add(c, t.locate(code), args...)
	t.show(f, false)
	return f
}

func (t *thread) show(f *frame, resumed bool) {
	args := f.args[:f.argCount]
	if resumed {
		args = append(append(t.h.args[:0], args...), number("resumed", 1))
	}
	f.start, f.ref = t.h.now, t.calls().Enter(t.h.now, f.construct.at(f.code), f.construct.category, args...)
}

// hide leaves by name, because an ITT task may be open above the frame.
func (t *thread) hide(f *frame) { t.track.Leave(t.h.now, f.construct.at(f.code)) }

// pop ends the current task's innermost construct.
func (t *thread) pop() {
	k, f := t.current, t.top()
	t.hide(f)
	switch {
	case f.waiting != nil:
		delete(t.process.tasks, f.waiting.id)
		t.linkPredecessors(f.waiting, f.ref)
	case f.construct == cBarrier:
		t.joinBarrier(f)
		k.children = nil
	case f.construct == cTaskwait:
		k.children = nil
	}
	k.frames = k.frames[:len(k.frames)-1]
}

// search is how far down an end looks for its begin. No runtime omits so many ends.
const search = 16

// leave ends the innermost construct c of the current task, and all inside it.
func (t *thread) leave(c *construct) {
	frames := t.current.frames
	for i := len(frames) - 1; i >= max(0, len(frames)-search); i-- {
		if frames[i].construct == c {
			t.unwind(i + 1)
			t.pop()
			return
		}
	}
	t.report(endWithoutBegin, "skipped the end of a "+c.name+" that was not open")
}

// unwind ends the current task's frames above a depth, whose ends never came.
func (t *thread) unwind(depth int) {
	for len(t.current.frames) > depth {
		if c := t.top().construct; c != cChunk && c != cSection { // these have no end of their own
			t.report(missingEnd, "the runtime did not end a "+c.name+", so it ends here")
			t.track.Annotate(text("repair", "missing_end"))
		}
		t.pop()
	}
}

// scope handles one endpoint of a construct.
func (t *thread) scope(endpoint Endpoint, c *construct, code *Location, args ...callstack.Arg) {
	if endpoint != End {
		t.enter(c, code, args...)
	}
	if endpoint != Begin {
		t.leave(c)
	}
}

func (t *thread) instant(c *construct, code *Location, args ...callstack.Arg) {
	t.calls().Instant(t.h.now, c.at(t.locate(code)), append(append(t.h.args[:0], c.arg), args...)...)
}

// here is the end of an edge in the thread's innermost call, now.
func (t *thread) here() callstack.End {
	t.calls().Touch(t.h.now)
	return callstack.End{Ref: t.track.Current(), Time: t.h.now}
}
