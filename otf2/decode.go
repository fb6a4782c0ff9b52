package otf2

import (
	"reflect"

	"github.com/stateline-go/stateline/trace"
)

// decoder turns records into events. It keeps one event of each type and overwrites it, so it
// serves one goroutine.
type decoder struct {
	tables *tables
	scale  *scale
	enter  Enter // for plain calls
	leave  Leave
	slots  [len(eventTypes)]slot

	// The record at hand.
	f          fields
	from       *origin
	attributes []AttributeValue

	standIns map[standInKey]any
}

// origin is what the decoder needs of a location. It is apart from the cursor, which may be
// at work on another goroutine.
type origin struct {
	location *Location
	shift    int64 // what is added to its times
	regions  regionCache
	mappings *mappings // nil if it has none
	path     string
	notes    notes
}

// slot is the reused event of one type.
type slot struct {
	event  Event
	header *Header
	fields []func() // each reads one field of the record at hand into the event
}

type standInKey struct {
	of Type
	id uint64
}

const maxStandIns = 4096

func newDecoder(a *Archive) *decoder {
	return &decoder{tables: a.tables, scale: &a.scale, standIns: map[standInKey]any{}}
}

// emit yields a batch's events, and tells whether yield wants more.
func emit[E any](d *decoder, b *batch, origins []*origin, yield func(E, error) bool) bool {
	enter, leave := any(&d.enter).(E), any(&d.leave).(E)
	records := b.records
	for _, m := range b.marks {
		from, t := origins[m.whose>>sortBits], int64(m.ticks-d.scale.offset)
		if d.scale.resolution != 1e9 {
			t = d.scale.elapsed(uint64(t))
		}
		t += from.shift
		// Enter and Leave come in no order that a processor can predict. Telling them apart first,
		// on a byte at hand, makes that cheap, and the caller's own test of the type then predictable.
		switch {
		case m.whose&hasRecord != 0:
			e := d.event(from, &records[0], b.data)
			if records = records[1:]; e != nil && !yield(as[E](e), nil) {
				return false
			}
		case m.whose&plainLeave == plainEnter:
			e := &d.enter
			e.Start, e.End, e.Ticks, e.Location = t, t, m.ticks, from.location
			if e.Region = from.regions.get(m.region); e.Region == nil {
				e.Region = d.learnRegion(from, m.region)
			}
			if !yield(enter, nil) {
				return false
			}
		default:
			e := &d.leave
			e.Start, e.End, e.Ticks, e.Location = t, t, m.ticks, from.location
			if e.Region = from.regions.get(m.region); e.Region == nil {
				e.Region = d.learnRegion(from, m.region)
			}
			if !yield(leave, nil) {
				return false
			}
		}
	}
	return true
}

// as returns e as an Event or a trace.Event. Asserting it to E would search the runtime's table each time.
func as[E any](e Event) E {
	if same, ok := any(&e).(*E); ok {
		return *same
	}
	general := trace.Event(e)
	return *any(&general).(*E)
}

func (d *decoder) learnRegion(from *origin, local uint32) *Region {
	d.from = from
	region := resolve(d, &d.tables.regions, TypeRegion, local)
	if !region.Missing {
		*from.regions.slot(local) = regionSlot{local, region}
	}
	return region
}

// event decodes r, whose bytes are in data. It returns nil for a damaged record.
func (d *decoder) event(from *origin, r *record, data []byte) Event {
	s := &d.slots[r.kind]
	if s.header == nil {
		d.prepare(s, eventTypes[r.kind])
	}
	d.from = from
	h := s.header
	h.Start, h.End, h.Ticks, h.moved = r.time+from.shift, r.time+from.shift, r.ticks, 0
	if r.moved {
		h.moved = -1
		if recorded, ok := d.scale.nanoseconds(r.ticks); ok {
			h.moved = r.time - recorded
		}
	}
	h.Location, h.Attributes = from.location, nil
	if r.attrs > 0 {
		d.f = fields{data: data[r.at-r.attrs : r.at], big: r.big}
		if list := d.readAttributes(); !d.f.bad && len(list) > 0 {
			h.Attributes = list
		} else if d.f.bad {
			from.notes.add(damagedRecord, "%s: tick %d: the attributes of an event are skipped", from.path, r.ticks)
		}
	}
	d.f = fields{data: data[r.at : r.at+r.size], big: r.big}
	for _, read := range s.fields {
		read()
	}
	if d.f.bad {
		from.notes.add(damagedRecord, "%s: tick %d: an event of type %s is skipped", from.path, r.ticks, eventTypes[r.kind].Name())
		return nil
	}
	return s.event
}

// prepare makes the event of type t, and a reader for each of its fields.
func (d *decoder) prepare(s *slot, t reflect.Type) {
	s.event = reflect.New(t).Interface().(Event)
	s.header = s.event.Common()
	if e, ok := s.event.(*BufferFlush); ok {
		s.fields = []func(){func() {
			e.StopTicks = d.f.plain(8) // which the cursor has corrected
			e.Stop, _ = d.scale.nanoseconds(e.StopTicks)
		}}
		return
	}
	v := reflect.ValueOf(s.event).Elem()
	for i := 1; i < v.NumField(); i++ {
		s.fields = append(s.fields, d.fieldReader(v.Field(i).Addr().Interface()))
	}
}

func (d *decoder) fieldReader(field any) func() {
	f, t := &d.f, d.tables
	switch p := field.(type) {
	case *uint8:
		return func() { *p = f.u8() }
	case *Paradigm:
		return func() { *p = Paradigm(f.u8()) }
	case *CollectiveOp:
		return func() { *p = CollectiveOp(f.u8()) }
	case *uint32:
		return func() { *p = f.u32() }
	case *uint64:
		return func() { *p = f.u64() }
	case *int64:
		return func() { *p = int64(f.u64()) }
	case *string:
		return func() { *p = d.readString() }
	case *[]string:
		*p = []string{}
		return func() {
			*p = (*p)[:0]
			for range f.count(uint64(f.u32())) {
				*p = append(*p, d.readString())
			}
		}
	case *[]Value:
		*p = []Value{}
		return func() {
			*p = (*p)[:0]
			for range f.u8() {
				*p = append(*p, Value{Type: Type(f.u8()), bits: f.u64()})
			}
		}
	case **Region:
		return reference(d, &t.regions, TypeRegion, p)
	case **Group:
		return reference(d, &t.groups, TypeGroup, p)
	case **MetricClass:
		return reference(d, &t.metrics, TypeMetric, p)
	case **Comm:
		return reference(d, &t.comms, TypeComm, p)
	case **Parameter:
		return reference(d, &t.parameters, TypeParameter, p)
	case **RmaWin:
		return reference(d, &t.windows, TypeRmaWin, p)
	case **CallingContext:
		return reference(d, &t.contexts, TypeCallingContext, p)
	case **InterruptGenerator:
		return reference(d, &t.generators, TypeInterruptGenerator, p)
	case **IoFile:
		return reference(d, &t.files, TypeIoFile, p)
	case **IoHandle:
		return reference(d, &t.handles, TypeIoHandle, p)
	}
	panic("otf2: an event has a field of type " + reflect.TypeOf(field).Elem().String())
}

func reference[T any, P defined[T]](d *decoder, t *table[T, P], of Type, field *P) func() {
	return func() { *field = resolve(d, t, of, d.f.u32()) }
}

// resolve returns the definition that a location's id refers to, or a stand-in.
func resolve[T any, P defined[T]](d *decoder, t *table[T, P], of Type, local uint32) P {
	id := uint64(uint32(d.from.mappings.global(of, uint64(local))))
	if p := t.find(id); p != nil {
		return p
	}
	key := standInKey{of, id}
	p, ok := d.standIns[key].(P)
	if !ok {
		if len(d.standIns) == maxStandIns {
			clear(d.standIns)
		}
		p = t.standIn(id)
		d.standIns[key] = p
	}
	d.missing(id, p.definition().Name)
	return p
}

func (d *decoder) missing(id uint64, name string) {
	if uint32(id) != Undefined {
		d.from.notes.add(missingDefinition, "%s: %s is used but not defined", d.from.path, name)
	}
}

func (d *decoder) readString() string {
	s := resolve(d, &d.tables.strings, TypeString, d.f.u32())
	if s.Missing && s.ID == Undefined {
		return ""
	}
	return s.Name
}

func (d *decoder) readAttributes() []AttributeValue {
	d.attributes = d.attributes[:0]
	for n := d.f.count(uint64(d.f.u32())); n > 0 && !d.f.bad; n-- {
		a := AttributeValue{resolve(d, &d.tables.attributes, TypeAttribute, d.f.u32()), d.f.value()}
		if v := &a.Value; v.Type.isReference() {
			v.bits = d.from.mappings.global(v.Type, v.bits)
			var ok bool
			if v.text, ok = d.tables.name(v.Type, v.bits); !ok {
				d.missing(v.bits, v.text)
			}
		}
		d.attributes = append(d.attributes, a)
	}
	return d.attributes
}
