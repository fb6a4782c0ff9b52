package callstack

import (
	"maps"
	"slices"

	"github.com/stateline-go/stateline/statesystem"
)

// What can be seen of calls while they are being built.

// A Frame is a call that is open on a track's stack.
type Frame struct {
	Name     string
	Category Category
	Start    int64
}

// Stack returns the open calls that nest, outermost first, as of the track's last event.
func (t *TrackBuilder) Stack() []Frame {
	var stack []Frame
	for i := range t.frames {
		if f := &t.frames[i]; f.state != hole {
			stack = append(stack, Frame{f.name, f.category & allCategories, f.start})
		}
	}
	return stack
}

// Latest returns the track of b's latest call or [TrackBuilder.Touch] since it was last asked, or nil.
func (b *Builder) Latest() (t *TrackBuilder) {
	t, b.latest, b.asked = b.latest, nil, true
	return t
}

func (t *TrackBuilder) noteLatest() {
	if t.b.asked {
		t.b.latest = t
	}
}

// Touch is [TrackBuilder.Touch] for every track.
func (b *Builder) Touch(time int64) {
	for _, t := range b.shared.tracks {
		t.Touch(time)
	}
}

// Snapshot returns a reader of the calls so far, without edges, as Close would leave them if every track
// lasted until now. So one that waits for its leave is [Unfinished]. Ids hold only within the snapshot.
// It can be read from any goroutine while the build goes on, and until the history is closed.
func (b *Builder) Snapshot(now int64) (*Reader, error) {
	// Each track's open calls are ended on a copy of it, whose builder collects them.
	ender := &Builder{state: b.state, shared: b.shared, pending: []statesystem.Pending{}}
	for _, t := range b.shared.tracks {
		ended := *t
		ended.b, ended.lanes, ended.deep = ender, nil, maps.Clone(t.deep)
		ended.frames, ended.spans, ended.free = slices.Clone(t.frames), slices.Clone(t.spans), slices.Clone(t.free)
		for _, l := range t.lanes {
			if l.open != nil {
				call, own := *l.open, *l
				call.ref.track, call.lane, own.open = &ended, &own, &call
				ended.lanes = append(ended.lanes, &own)
			}
		}
		ended.Touch(now)
		ended.finish()
	}
	c := b.newCatalog()
	b.listTracks(&c)
	note, err := c.encode()
	if err != nil {
		return nil, err
	}
	history, err := b.state.Rows().Snapshot(ender.pending, map[string][]byte{catalogKey: note})
	if err != nil {
		return nil, err
	}
	return Open(history)
}
