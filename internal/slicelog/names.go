package slicelog

import (
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// OwnCategory returns the category that is spelled exactly as name, or 0.
func OwnCategory(name string) callstack.Category {
	if len(name) < len(categoriesByLength) {
		for _, c := range categoriesByLength[len(name)] {
			if name == c.String() {
				return c
			}
		}
	}
	return 0
}

var categoriesByLength = func() (table [16][]callstack.Category) {
	for _, c := range callstack.Categories() {
		table[len(c.String())] = append(table[len(c.String())], c)
	}
	return table
}()

// EdgeKind returns the kind of edge that is spelled exactly as name, or Flow.
func EdgeKind(name string) callstack.EdgeKind {
	for k := callstack.Launch; k < callstack.Flow; k++ {
		if name == k.String() {
			return k
		}
	}
	return callstack.Flow
}

// WithCategory appends the source's category to args, unless it says nothing new.
func WithCategory(args []callstack.Arg, source string, made callstack.Category) []callstack.Arg {
	if source == "" || source == made.String() {
		return args
	}
	for i := range args {
		if args[i].Name == "category" {
			return args
		}
	}
	return AppendArg(args, "category", statesystem.String(source))
}

// AppendArg appends an argument in place, several times faster than append does a literal.
func AppendArg(args []callstack.Arg, name string, value statesystem.Value) []callstack.Arg {
	n := len(args)
	if n == cap(args) {
		args = slices.Grow(args, 1)
	}
	args = args[:n+1]
	args[n].Name, args[n].Value = name, value
	return args
}

// Label names a process or thread: "Thread 12 (main)". One whose id is no
// number goes by that id.
func Label(noun, id, name string) string {
	if _, err := strconv.ParseInt(id, 0, 64); err == nil {
		id = noun + " " + id
	}
	switch {
	case id == "" && name == "":
		return noun
	case id == "" || name == id:
		return name
	case name == "":
		return id
	}
	return id + " (" + name + ")"
}

// Tracks makes the tracks of one file. It holds those that other periods may have.
type Tracks map[*callstack.TrackBuilder]bool

// New returns a track that nothing else in the file has: if it has the path, another is
// made beside it. Other periods of the process may have the track too.
func (t Tracks) New(b *trace.Builder, info callstack.TrackInfo, path []string) *callstack.TrackBuilder {
	if !b.HasPeriods() {
		return b.Calls.NewTrack(info, path...)
	}
	track := b.Calls.Track(info, path...)
	if t[track] {
		track = b.Calls.NewTrack(info, path...)
	}
	t[track] = true
	return track
}

// Device returns what sets a device apart from those of the run's other files,
// which may come from other machines.
func Device(b *trace.Builder, name string) string {
	if b.Owner() > 1 {
		return name + " (file " + strconv.FormatUint(b.Owner(), 10) + ")"
	}
	return name
}
