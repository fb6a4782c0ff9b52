package viewer

import (
	"context"
	"slices"

	"github.com/stateline-go/stateline/callstack"
)

// Bounds on what is told of one call.
const (
	maxFrames    = 200
	maxArguments = 500
	maxText      = 16 << 10
	maxName      = 1000 // in lists
)

// A place is a call, or with ID 0 a moment on a track, that the page can go to.
type place struct {
	style
	spot                  // of its start
	ID   callstack.CallID `json:"id"`
	End  int64            `json:"end"`
}

func (s *server) place(c callstack.Call, limit int) place {
	one := []place{{style{Name: c.Name, Category: c.Category}, s.start(c), c.ID, s.offset(c.End)}}
	dress(one, func(p *place) *style { return &p.style }, limit)
	return one[0]
}

// placeOf returns the call that an end lies in, or else its moment.
func (s *server) placeOf(e callstack.Endpoint) (place, error) {
	if e.Call == 0 {
		return s.place(callstack.Call{Track: e.Track, Category: callstack.Other, Start: e.Time, End: e.Time}, maxName), nil
	}
	c, err := s.run.Call(e.Call)
	if err != nil {
		return place{}, err
	}
	return s.place(c, maxName), nil
}

func (s *server) start(c callstack.Call) spot {
	return s.spot(callstack.Level{Track: c.Track, Lane: c.Lane, Depth: c.Depth}, c.Start)
}

type callQuery struct {
	ID callstack.CallID `json:"id"`
}

// aboutCall turns what answers a question about a call into what answers it for the call's id.
func aboutCall[Answer any](s *server, answer func(context.Context, callstack.Call) (Answer, error)) func(context.Context, callQuery) (Answer, error) {
	return func(ctx context.Context, q callQuery) (none Answer, _ error) {
		c, err := s.run.Call(q.ID)
		if err != nil {
			return none, err
		}
		return answer(ctx, c)
	}
}

type callAnswer struct {
	place
	Self      int64       `json:"self"`
	Moved     int64       `json:"moved"` // from where its track's clock recorded it
	Flags     string      `json:"flags"`
	Arguments [][2]string `json:"arguments"` // values as text, which keeps all 64 bits
	Omitted   int         `json:"omitted"`   // arguments past those
	Stack     []place     `json:"stack"`     // the calls around it, outermost first
}

func (s *server) describeCall(_ context.Context, c callstack.Call) (*callAnswer, error) {
	a := &callAnswer{place: s.place(c, maxText), Self: c.Self, Moved: s.run.Offsets.Of(c.Track.TrackInfo), Flags: c.Flags.String(), Arguments: [][2]string{}, Stack: []place{}}
	args, err := s.run.Args(c)
	if err != nil {
		return nil, err
	}
	a.Omitted = max(len(args)-maxArguments, 0)
	for _, arg := range args[:min(len(args), maxArguments)] {
		a.Arguments = append(a.Arguments, [2]string{shorten(arg.Name, maxName), shorten(arg.Value.String(), maxText)})
	}
	for frame := c; frame.Parent != 0 && len(a.Stack) < maxFrames; {
		if frame, err = s.run.Call(frame.Parent); err != nil {
			return nil, err
		}
		a.Stack = append(a.Stack, s.place(frame, maxName))
	}
	slices.Reverse(a.Stack)
	return a, nil
}
