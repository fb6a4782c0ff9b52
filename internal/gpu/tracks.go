package gpu

import (
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/trace"
)

// A Process is where the tracks of one process go.
type Process struct {
	// Path is its place under Processes.
	Path []string
	// Info has what all its tracks share: the host, the process and the rank.
	Info callstack.TrackInfo
}

// A Device is a GPU as one process knows it.
type Device struct {
	Name string
	// ID is the same for all processes of the host, if the format tells: see [callstack.TrackInfo].
	ID string
	// IsCPU marks an agent that a profiler lists beside the GPUs. It is no device.
	IsCPU bool
}

// Track returns a track of the process itself, such as "Thread 7".
func (p Process) Track(b *trace.Builder, kind callstack.TrackKind, path ...string) *callstack.TrackBuilder {
	p.Info.Kind = kind
	return b.Calls.Track(p.Info, slices.Concat(p.Path, path)...)
}

// DerivedTrack is Track for calls that repeat or sum up others, such as sampled stacks.
func (p Process) DerivedTrack(b *trace.Builder, name string) *callstack.TrackBuilder {
	p.Info.Derived = true
	return p.Track(b, callstack.KindOther, name)
}

// DeviceTrack returns a track under a device, such as "Queue 1", or the device's own.
func (p Process) DeviceTrack(b *trace.Builder, d Device, kind callstack.TrackKind, name ...string) *callstack.TrackBuilder {
	if !d.IsCPU {
		p.Info.Device, p.Info.DeviceID = d.Name, d.ID
	}
	return p.Track(b, kind, append([]string{d.Name}, name...)...)
}

// Numbered returns a name as it is the first time, and then with " (2)" and so on. It counts in uses.
func Numbered(uses map[string]int, name string) string {
	if uses[name]++; uses[name] > 1 {
		return name + " (" + strconv.Itoa(uses[name]) + ")"
	}
	return name
}
