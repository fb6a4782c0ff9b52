package export

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// Field numbers and values, named after the messages in Perfetto's protos/perfetto/trace.
const (
	tracePacket = 1

	packetTimestamp, packetSequence, packetTrackEvent = 8, 10, 11
	packetInterned, packetFlags, packetDescriptor     = 12, 13, 60
	flagStateCleared, flagNeedsState                  = 1, 2

	trackUUID, trackName, trackParent, trackCounter = 1, 2, 5, 8
	trackChildOrdering, trackRank, orderByRank      = 11, 12, 3
	counterUnitName                                 = 6

	eventCategoryID, eventAnnotation, eventType, eventNameID, eventTrack = 3, 4, 9, 10, 11
	eventInteger, eventDouble, eventFlow, eventFinishedFlow              = 30, 44, 47, 48
	typeBegin, typeEnd, typeCounter                                      = 1, 2, 4

	annotationNameID, annotationInt, annotationDouble, annotationString = 1, 4, 5, 6

	internedCategory, internedName, internedAnnotationName = 1, 2, 3
	internedID, internedText                               = 1, 2
)

// Perfetto writes calls, edges and counters as a Perfetto trace of track events.
// Calls keep their exact times, also where they reach outside the window. Tracks
// keep their tree, and an edge is a flow if both its calls are selected. The
// format has no negative times, so a run that starts before zero is moved to start there.
func Perfetto(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	p := &perfettoWriter{out: bufio.NewWriterSize(w, bufferSize), memory: o.memory() / 8, groups: map[perfettoGroup]uint64{}, zero: min(run.Start(), 0)}
	_, _ = p.out.WriteString(mark.PerfettoStart) // a failed write sticks
	p.clearState()
	if err := writeTimeline(ctx, p, p.out, run, &o); err != nil {
		return err
	}
	return p.out.Flush()
}

type perfettoWriter struct {
	out    *bufio.Writer
	memory int64 // for interned strings
	groups map[perfettoGroup]uint64
	uuids  uint64
	zero   int64                                // the time that is written as 0
	tables [internedAnnotationName + 1]interner // by their fields in InternedData

	packet, event, interned, inner message // scratch
}

type perfettoGroup struct {
	parent uint64
	name   string
}

// emit writes a packet.
func (p *perfettoWriter) emit(packet message) {
	p.packet = packet.number(packetSequence, 1)
	_, _ = p.out.Write(message(p.out.AvailableBuffer()).nested(tracePacket, p.packet))
}

func (p *perfettoWriter) clearState() {
	clear(p.tables[:])
	p.emit(p.packet[:0].number(packetFlags, flagStateCleared))
}

// describe adds a track. It is shown at the place of the one with the uuid rank, or last if that is 0.
func (p *perfettoWriter) describe(parent uint64, name string, rank uint64, more message) uint64 {
	p.uuids++
	m := more.number(trackUUID, p.uuids).text(trackName, extract.Valid(name))
	if m = m.number(trackChildOrdering, orderByRank).number(trackRank, cmp.Or(rank, p.uuids)); parent != 0 {
		m = m.number(trackParent, parent)
	}
	p.emit(p.packet[:0].nested(packetDescriptor, m))
	return p.uuids
}

// group returns the track at a path, and adds it and those above it if they are new.
func (p *perfettoWriter) group(path []string) (uuid uint64) {
	for _, name := range path {
		key := perfettoGroup{uuid, name}
		if uuid = p.groups[key]; uuid == 0 {
			uuid = p.describe(key.parent, name, 0, nil)
			p.groups[key] = uuid
		}
	}
	return uuid
}

// row gives further rows their track's name, which makes the UI show them as one.
func (p *perfettoWriter) row(t *callstack.Track, n int) uint64 {
	above, name := split(extract.Short(t.Path))
	key, note := perfettoGroup{p.group(above), name}, trackNote(t)
	first := p.groups[key]
	if n > 0 {
		note = mark.RowOf + strconv.FormatUint(first, 10)
	}
	uuid := p.describe(key.parent, name, first, message(nil).text(mark.NoteField, note))
	if n == 0 {
		p.groups[key] = uuid
	}
	return uuid
}

func (p *perfettoWriter) counter(c callstack.Counter) uint64 {
	var unit message
	if c.Unit != "" {
		unit = unit.text(counterUnitName, extract.Valid(c.Unit))
	}
	above, name := split(extract.CounterPath(c))
	return p.describe(p.group(above), name, 0, message(nil).nested(trackCounter, unit))
}

// intern returns the number of a string, which the next event defines if it is new.
func (p *perfettoWriter) intern(table protowire.Number, s string) uint64 {
	id, fresh := p.tables[table].id(s)
	if fresh {
		p.interned = p.interned.nested(table, message(nil).number(internedID, id).text(internedText, extract.Valid(s)))
	}
	return id
}

func (p *perfettoWriter) start(kind, track uint64) message {
	return p.event[:0].number(eventType, kind).number(eventTrack, track)
}

func (p *perfettoWriter) emitEvent(time int64, event message) {
	packet := p.packet[:0].number(packetTimestamp, uint64(time-p.zero)).number(packetFlags, flagNeedsState)
	if len(p.interned) > 0 {
		packet = packet.nested(packetInterned, p.interned)
	}
	p.event, p.interned = event, p.interned[:0]
	p.emit(packet.nested(packetTrackEvent, event))
}

func (p *perfettoWriter) begin(row uint64, s *slice, args []callstack.Arg) {
	if p.tables[internedName].bytes+p.tables[internedAnnotationName].bytes > p.memory {
		p.clearState()
	}
	e := p.start(typeBegin, row).number(eventCategoryID, p.intern(internedCategory, s.Category.String()))
	e = e.number(eventNameID, p.intern(internedName, s.Name))
	if slices.ContainsFunc(s.ends, func(end flowEnd) bool { return end.reversed }) { // a flow has no name to say so
		e = e.nested(eventAnnotation, p.annotation(callstack.Arg{Name: "reversed_flow", Value: statesystem.String("its edge goes back in time")}))
	}
	for _, arg := range args {
		if !arg.Value.IsNull() {
			e = e.nested(eventAnnotation, p.annotation(arg))
		}
	}
	for _, end := range s.ends {
		if !end.incoming {
			e = e.fixed(eventFlow, end.id())
		} else if !s.finishesLate(end) {
			e = e.fixed(eventFinishedFlow, end.id())
		}
	}
	p.emitEvent(s.Start, e)
}

// place puts a flow's start where its call begins. So it does with its end, unless
// that is too early and the call's own end is not, as with a receive that waits.
func (*perfettoWriter) place(from, to *spot) error {
	from.time, to.time = from.call.Start, to.call.Start
	if to.time <= from.time && from.before(spot{to.call, to.call.End}) {
		to.time = to.call.End
	}
	return nil
}

func (s *slice) finishesLate(end flowEnd) bool {
	return end.incoming && !end.reversed && end.time == s.End
}

func (e flowEnd) id() uint64 {
	if e.reversed {
		return mark.ReversedID<<32 | uint64(e.flow)
	}
	return uint64(e.flow)
}

func (p *perfettoWriter) annotation(arg callstack.Arg) message {
	m := p.inner[:0].number(annotationNameID, p.intern(internedAnnotationName, arg.Name))
	switch v := arg.Value; v.Kind() {
	case statesystem.KindInt32, statesystem.KindInt64:
		p.inner = m.number(annotationInt, uint64(v.Int64()))
	case statesystem.KindFloat64:
		p.inner = m.fixed(annotationDouble, math.Float64bits(v.Float64()))
	default:
		p.inner = m.text(annotationString, extract.Valid(output.Text(v)))
	}
	return p.inner
}

// end carries the flows that had not begun when the slice did, since Perfetto
// follows them in time order.
func (p *perfettoWriter) end(row uint64, s *slice) {
	e, flows := p.start(typeEnd, row), false
	for _, end := range s.ends {
		if s.finishesLate(end) {
			e, flows = e.fixed(eventFinishedFlow, end.id()), true
		}
	}
	if flows { // the category tells a launch from another flow
		e = e.number(eventCategoryID, p.intern(internedCategory, s.Category.String()))
	}
	p.emitEvent(s.End, e)
}

func (p *perfettoWriter) sample(counter uint64, time int64, v statesystem.Value) {
	e := p.start(typeCounter, counter)
	switch v.Kind() {
	case statesystem.KindNull:
		e = e.number(eventCategoryID, p.intern(internedCategory, mark.Gap)).number(eventInteger, 0)
	case statesystem.KindFloat64:
		e = e.fixed(eventDouble, math.Float64bits(v.Float64()))
	default:
		e = e.number(eventInteger, uint64(v.Int64()))
	}
	p.emitEvent(time, e)
}
