package nsight

import (
	"strconv"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/trace"
)

// The tracks that are no thread or stream.
const (
	rangeTrack   = "Ranges"
	memoryTrack  = "Memory"
	unifiedTrack = "Unified memory"
)

// place identifies a track.
type place struct {
	process *Process
	thread  *Thread
	device  *Device
	stream  int64
	name    string
}

// tracks makes the tracks of one export as they are needed.
type tracks struct {
	processes recent.Memo[*Process, gpu.Process]
	// Neighbouring events of the host mostly agree, and so do those of devices.
	onHost, onDevices recent.Memo[place, callstack.TrackBuilder]
}

func label(noun string, id int64, name string) string {
	if name != "" {
		name = " (" + name + ")"
	}
	return noun + " " + strconv.FormatInt(id, 10) + name
}

func (d *Device) label() string { return label("GPU", d.Number, d.Product) }

func streamName(stream int64) string { return label("Stream", stream, "") }

// process gives each process a name of its own, even if one in another file has its id.
func (t *tracks) process(b *trace.Builder, key *Process) *gpu.Process {
	return t.processes.Get(key, func() *gpu.Process {
		info, name := key.info(nil), label("Process", key.PID, key.Name)
		if info.HasRank {
			name = label("Rank", int64(key.Rank), key.Name)
		}
		path := b.Calls.NewTrack(info, name).Path()
		info.Process = path[0]
		return &gpu.Process{Path: path, Info: info}
	})
}

func (t *tracks) track(b *trace.Builder, at place) *callstack.TrackBuilder {
	known := &t.onHost
	if at.device != nil {
		known = &t.onDevices
	}
	return known.Get(at, func() *callstack.TrackBuilder { return t.newTrack(b, at) })
}

func (t *tracks) newTrack(b *trace.Builder, at place) *callstack.TrackBuilder {
	p := *t.process(b, at.process)
	switch {
	case at.thread != nil:
		return p.Track(b, callstack.KindThread, label("Thread", at.thread.TID, at.thread.Name))
	case at.device == nil:
		return p.Track(b, callstack.KindOther, at.name)
	}
	device := gpu.Device{Name: at.device.label(), ID: at.device.ID}
	if at.name == memoryTrack { // which has the counter of what the host allocates there
		return p.DeviceTrack(b, device, callstack.KindOther)
	}
	p.Info.Clock = at.process.info(at.device).Clock
	if at.name != "" {
		return p.DeviceTrack(b, device, callstack.KindQueue, at.name)
	}
	return p.DeviceTrack(b, device, callstack.KindStream, streamName(at.stream))
}

// metrics returns the track of a GPU's metrics, which belong to no process.
func (t *tracks) metrics(b *trace.Builder, e *Metric) *callstack.TrackBuilder {
	return t.onDevices.Get(place{device: e.Device}, func() *callstack.TrackBuilder {
		root, _ := b.Root("GPU metrics")
		p := gpu.Process{Path: []string{root}, Info: callstack.TrackInfo{Host: e.Machine, Clock: b.Clock(metricsClock)}}
		return p.DeviceTrack(b, gpu.Device{Name: e.Device.label(), ID: e.Device.ID}, callstack.KindOther)
	})
}
