package perfetto

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/trace"
)

// decoder writes the track events of a file to a log.
type decoder struct {
	*tracks
	name   string
	log    *slicelog.Log
	batch  *batch
	offset int64 // of the packet at hand
	err    error
	broken bool // the packet at hand is not valid protobuf

	machines     map[uint64]*machine
	known        *recent.Memo[uint64, clocks] // by machine
	lastSequence *sequence
	lastID       uint64
	stateBytes   int
	censusRoom   int64 // 0 if none is taken

	event   trackEvent
	flowKey strtab.Text
	scratch []byte
}

// decode reads src, the content of f. A second pass takes the first one's clocks.
func decode(src io.Reader, f *trace.File, env *trace.Env, log *slicelog.Log, known *recent.Memo[uint64, clocks]) (func(*slicelog.Entry) trace.Event, error) {
	d := &decoder{
		tracks: &tracks{log: log}, name: f.Path, log: log, known: known, machines: map[uint64]*machine{},
		flowKey: log.Text([]byte(flowKey)), scratch: make([]byte, 0, 32), censusRoom: env.Memory,
	}
	d.use(0)
	p := parser{
		outer:   packets{src: bufio.NewReaderSize(src, 256<<10)},
		inflate: inflater{budget: max(freeExpansion, maxExpansion*f.Size)},
	}
	defer p.inflate.close()
	for d.batch = range parallel.FillAhead(env.Workers, slicelog.Batches, p.fill) {
		for i := 0; i < len(d.batch.packets) && d.err == nil; i++ {
			if d.packet(&d.batch.packets[i]); d.broken {
				d.count(malformedPacket, "skipped a packet, or the rest of one, that is not valid protobuf")
			}
		}
		if d.err == nil {
			d.offset, d.err = d.batch.offset, d.batch.err
		}
		if d.err != nil || log.Err() != nil {
			break
		}
	}
	switch {
	case errors.Is(d.err, io.ErrUnexpectedEOF):
		d.count(truncatedFile, "the file is cut off; the packets before this place were read")
	case d.err != nil && !errors.Is(d.err, io.EOF):
		return nil, fmt.Errorf("%s: %w", d, d.err)
	}
	d.finishMachines()
	d.resolve()
	for _, t := range d.all {
		log.Shift(t.index, env.Offset(callstack.TrackInfo{Clock: env.Clock(t.clock())}))
	}
	return (&converter{file: d.tracks}).convert, nil
}

// String names the packet at hand, or the compressed packet that holds it.
func (d *decoder) String() string { return fmt.Sprintf("%s: byte %d", d.name, d.offset) }

func (d *decoder) count(name, message string) {
	d.log.Diagnostics.Count(name, "%s: %s", d, message)
}

func (d *decoder) packet(p *packet) {
	if d.offset, d.broken = p.offset, p.broken; p.broken {
		return
	}
	if p.padding {
		d.count(strayByte, "skipped a zero byte between two packets")
		return
	}
	if p.machine != d.id {
		d.use(p.machine)
	}
	if p.dropped && !p.first && d.sequences[p.sequence] != nil { // a sequence's first packet says so too
		d.count(lostPackets, "the tracer lost packets before this one")
	}
	s := d.sequence(p.sequence)
	if p.flags&flagStateCleared != 0 {
		d.clear(s)
	} else if p.dropped && !p.first {
		s.lost = true
	}
	if p.hasDefaults {
		d.defaults(s, d.message(p.defaults))
	}
	if p.hasInterned {
		for m := range d.message(p.whole).all(packetInternedData) {
			d.intern(s, m)
		}
	}
	d.content(s, p)
}

func (d *decoder) message(s span) message {
	return message{rest: d.batch.data[s.from:s.to], broken: &d.broken}
}

func (d *decoder) content(s *sequence, p *packet) {
	if p.kind == packetClockSnapshot {
		d.snapshot(s, d.message(p.data))
	}
	if p.clock == 0 {
		p.clock = s.clock
	}
	// Every packet's timestamp moves an incremental clock, not only an event's.
	var time int64
	timed := false
	if p.hasStamp && p.kind != packetClockSnapshot && (p.kind == packetTrackEvent || isLocal(p.clock)) {
		time, timed = d.time(s, p.clock, p.stamp)
	}
	switch p.kind {
	case 0, packetClockSnapshot:
	case packetTrackEvent:
		if s.lost && p.flags&flagNeedsState != 0 {
			d.count(eventAfterLoss, "skipped an event that depends on lost packets")
			return
		}
		d.trackEvent(s, d.batch.tokens[p.tokens.from:p.tokens.to], time, timed)
	case packetTrackDescriptor:
		d.trackDescriptor(d.message(p.data))
	case packetProcessDescriptor:
		d.processDescriptor(d.message(p.data))
	case packetThreadDescriptor:
		d.threadDescriptor(s, d.message(p.data))
	case packetRemoteClockSync:
		d.remoteClockSync(d.message(p.data))
	case packetTraceStats:
		d.stats(d.message(p.data))
	default:
		d.log.Diagnostics.Count(unsupportedPacket, "%s: skipped a packet that holds field %d", d, p.kind)
	}
}

// stats notices a tracing buffer that filled up, which leaves no other mark.
func (d *decoder) stats(m message) {
	for buffer := range m.all(statsBuffers) {
		for _, lost := range []protowire.Number{bufferChunksOverwritten, bufferChunksDiscarded} {
			if buffer.get(lost).value > 0 {
				d.count(bufferOverflow, "the tracer's buffer filled up, so events are missing")
			}
		}
	}
}
