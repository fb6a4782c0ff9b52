// Package traceevent reads the Trace Event format (Chrome JSON) as a stream.
//
// It knows the container and the members of an event, not what they mean. The
// scanner is written by hand because producers do not keep to JSON: arrays are
// left open, commas are missing or spare, strings hold raw control characters
// or invalid UTF-8, and numbers are spelled nan or inf.
package traceevent

import "errors"

// Limits on the input. A file that passes one is refused with [ErrLimit].
const (
	// MaxDepth is how deeply arrays and objects may nest.
	MaxDepth = 256
	// MaxSize is the size in bytes of the largest event, and of the largest
	// string outside the events.
	MaxSize = 32 << 20
	// MaxArgs is how many arguments one event may have.
	MaxArgs = 1 << 16
)

var (
	// ErrNotTrace reports input that is not in the Trace Event format.
	ErrNotTrace = errors.New("not a Trace Event file")
	// ErrLimit reports input past [MaxDepth], [MaxSize] or [MaxArgs].
	ErrLimit = errors.New("limit exceeded")
)

// Event is one element of the event array. Its slices are valid until the next
// call to [Reader.Next]. A member that may be a number or a string is given as
// its text, so that 7 and "7" are equal; an absent or null member is empty.
type Event struct {
	// Phase is "ph", or 0 if that is absent or not one character.
	Phase byte
	// Time and Duration are "ts" and "dur" in nanoseconds.
	Time, Duration int64
	// HasTime and HasDuration tell whether those members held a number that fits.
	HasTime, HasDuration bool
	// BadDuration tells that "dur" held something else.
	BadDuration bool

	Name, Category []byte
	PID, TID       []byte
	// ID is "id", or the member of "id2". Local says that that was "local".
	ID    []byte
	Local bool
	// Scope is "scope", which qualifies ID.
	Scope []byte
	// InstantScope is "s": 't' for thread, 'p' for process, 'g' for global, or 0.
	InstantScope byte
	// BindEnclosing tells whether "bp" is "e".
	BindEnclosing bool
	// BindID, FlowIn and FlowOut are "bind_id", "flow_in" and "flow_out".
	BindID          []byte
	FlowIn, FlowOut bool
	// Args holds the members of "args", in the file's order.
	Args []Arg

	line, offset int64 // where it starts; set in a Batch only
}

// Arg returns the first argument with the given key, or nil.
func (e *Event) Arg(key string) *Arg {
	for i := range e.Args {
		if string(e.Args[i].Key) == key {
			return &e.Args[i]
		}
	}
	return nil
}

// Kind is the JSON type of a value.
type Kind uint8

// The kinds of value.
const (
	Null   Kind = iota
	Bool        // Text is true or false
	Number      // Text is as written, and may be a spelling of NaN or infinity
	String      // Text is unescaped and valid UTF-8
	Nested      // Text is an array or object as JSON, without white space
)

// Arg is one member of an event's "args".
type Arg struct {
	Key, Text []byte
	Kind      Kind
}
