package ctf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/recent"
)

// A field is a class at one place in a packet or an event.
type field struct {
	class   // with its byte order, alignment and roles settled
	name    string
	parts   []*field // one for each of the class's members
	ranges  ranges   // of the selector, for an option
	scope   Scope
	place   *place
	refSlot int // holds its length or selector

	// Set by the planner.
	mark, offset int   // it starts offset bits after the position in the slot mark
	saves        []int // the slots that take its value
	plan         plan  // of an element or an option
}

// A place is a path of names in a scope. Fields of different options or event
// classes may have the same, but only one of them is decoded at a time.
type place struct {
	parent   *place
	children recent.Memo[string, place]
	field    *field // the latest one here
	root     *field // of that field's scope
	slot     int    // for its value, if a later field needs it
}

func (p *place) child(name string) *place {
	return p.children.Get(name, func() *place { return &place{parent: p} })
}

type compiler struct {
	*metadata
	places [scopes]place
	roots  [scopes]*field // of the scopes that come before the current field
	scope  Scope
	widths *[roleSlots]int
	clock  string // of the stream
	fields int
}

// compile makes the plans by which packets and events are decoded.
//
//  1. Each scope's class is expanded into a tree of fields. A field that a later one
//     needs, as its length or selector, gets a slot for its value.
//  2. Then, as it is known which fields must be read, each tree becomes a plan.
func compile(m *metadata) {
	m.slots, m.byID = roleSlots, map[uint64]*streamClass{}
	c := &compiler{metadata: m, widths: &m.widths}
	m.root = c.expandScope(PacketHeader, m.header)
	for _, f := range m.root.parts {
		if f.roles == 1<<uuidSlot {
			m.uuidField = f
		}
	}
	events := map[uint64][]*eventClass{}
	for _, e := range m.events {
		if e.anyStream && len(m.streams) == 1 {
			e.stream = m.streams[0].id
		}
		events[e.stream] = append(events[e.stream], e)
	}
	for _, s := range m.streams {
		if m.byID[s.id] != nil {
			fail(s.line, "two stream classes have the id %d", s.id)
		}
		m.byID[s.id] = s
		c.expandStream(s, events[s.id])
	}
	for _, e := range m.events {
		if m.byID[e.stream] == nil {
			fail(e.line, "the stream class %d is not declared", e.stream)
		}
	}

	packet := planner{marks: m.slots, most: &m.slots}
	m.packet = packet.plan(m.root)
	for _, s := range m.streams {
		stream := packet
		s.packet, s.header = stream.plan(s.roots[PacketContext]), stream.plan(s.roots[Header])
		s.short = shortHeaderOf(s.header)
		for _, e := range events[s.id] {
			event := stream
			e.body = event.plan(e.roots[CommonContext:]...)
		}
	}
	if m.slots > maxSlots {
		fail(1, "more than %d fields are lengths, selectors or of variable size", maxSlots)
	}
}

func (c *compiler) expandStream(s *streamClass, events []*eventClass) {
	s.widths, c.widths, c.clock = c.metadata.widths, &s.widths, s.clockName
	var own []*field // what packets tell beyond their layout
	for _, f := range c.expandScope(PacketContext, s.classes[PacketContext]).parts {
		if f.name == "cpu_id" {
			s.cpu = f
		}
		if f.roles == 0 {
			own = append(own, f)
		}
	}
	s.begins = s.widths[clockSlot] > 0
	c.expandScope(Header, s.classes[Header])
	if s.roots = c.roots; s.widths[clockSlot] == 0 {
		s.clock = nil
	}
	s.byID, s.first = map[uint64]*eventClass{}, make([]*eventClass, 2*len(events))
	for _, e := range events {
		if s.byID[e.id] != nil || c.version == 1 && len(events) > 1 && s.widths[eventClassSlot] == 0 {
			fail(e.line, "the event class %.60q cannot be told from another by its id", e.name)
		}
		if len(events) == 1 && s.widths[eventClassSlot] == 0 {
			e.id = 0
		}
		if s.byID[e.id] = e; e.id < uint64(len(s.first)) {
			s.first[e.id] = e
		}
		common, specific := c.expandScope(CommonContext, s.classes[CommonContext]), c.expandScope(SpecificContext, e.context)
		e.fields = [2][]*field{slices.Concat(own, common.parts, specific.parts), c.expandScope(Payload, e.payload).parts}
		e.roots, c.fields = c.roots, c.fields+len(own)
	}
}

// expandScope returns the structure of a scope, which is empty if it has no class.
func (c *compiler) expandScope(scope Scope, root *class) *field {
	if root = cmp.Or(root, &class{kind: Struct, line: 1, align: 1}); root.kind != Struct {
		fail(root.line, "a header, context or payload must be a structure")
	}
	clear(c.roots[scope:])
	c.scope = scope
	return c.expand(member{class: root}, &c.places[scope], 0)
}

// tsdlRoles gives the names that have a role in CTF 1.8.
var tsdlRoles = [scopes]map[string]int{
	PacketHeader: {"magic": magicSlot, "uuid": uuidSlot, "stream_id": streamClassSlot, "stream_instance_id": streamSlot},
	PacketContext: {"packet_size": totalSlot, "content_size": contentSlot, "timestamp_begin": clockSlot, "timestamp_end": endSlot,
		"events_discarded": discardedSlot, "packet_seq_num": sequenceSlot},
	Header: {"id": eventClassSlot, "timestamp": clockSlot},
}

func (c *compiler) expand(m member, at *place, depth int) *field {
	f := &field{class: *m.class, name: m.name, ranges: m.ranges, scope: c.scope, place: at}
	if c.fields++; c.fields > maxFields || depth > maxDepth {
		fail(f.line, "there are more than %d fields, or they nest more than %d deep", maxFields, maxDepth)
	}
	if depth == 0 {
		c.roots[c.scope] = f
	}
	if c.version == 1 {
		f.name, f.order = strings.TrimPrefix(f.name, "_"), cmp.Or(f.order, c.order)
	}
	c.settleRoles(f)
	var selector *field
	if f.ref != nil || f.kind == variant {
		selector = c.resolve(f)
	}
	names := map[string]bool{}
	for _, m := range f.members {
		inner := at
		if f.kind == Struct || f.kind == variant && c.version == 1 {
			if inner = at.child(m.name); names[m.name] {
				fail(f.line, "two fields are named %.60q", m.name)
			}
			names[m.name] = true
		}
		switch {
		case f.kind == variant && c.version == 1:
			m.ranges, c.fields = rangesOf(selector.labels, m.name), c.fields+len(selector.labels)/64
		case f.kind == optional && selector.kind == Bool:
			m.ranges = ranges{{1, 1<<64 - 1}}
		}
		part := c.expand(m, inner, depth+1)
		if f.parts = append(f.parts, part); f.kind == Struct || f.kind == Array {
			f.align = max(f.align, part.align)
		}
	}
	if f.kind != optional && (f.kind != variant || c.version == 1) { // a path leads through those
		at.field, at.root = f, c.roots[c.scope]
	}
	return f
}

// settleRoles leaves a field the roles that it can have, and notes them.
func (c *compiler) settleRoles(f *field) {
	if slot, named := tsdlRoles[c.scope][f.name]; named && c.version == 1 {
		f.roles = 1 << slot
	} else if c.scope == Header && f.clock != "" && f.clock == c.clock {
		f.roles = 1 << clockSlot
	}
	var possible role
	for _, slot := range tsdlRoles[c.scope] {
		possible |= 1 << slot
	}
	f.roles &= possible
	if f.kind == Uint || f.kind == Int {
		f.roles &^= 1 << uuidSlot
	} else {
		f.roles &= 1 << uuidSlot
	}
	for slot := range roleSlots {
		if f.roles>>slot&1 != 0 {
			c.widths[slot] = cmp.Or(f.bits, 64)
		}
	}
}

// rangesOf returns the values that select an option in CTF 1.8: those of the label
// with its name, or else with the name that it is shown by.
func rangesOf(labels []label, option string) (found ranges) {
	for _, l := range labels {
		if l.name == option {
			return l.ranges
		} else if l.name == strings.TrimPrefix(option, "_") {
			found = l.ranges
		}
	}
	return found
}

// resolve returns the field that holds f's length or selector, and gives it a slot.
func (c *compiler) resolve(f *field) *field {
	if f.ref == nil {
		fail(f.line, "the variant %.60q has no tag", f.name)
	}
	for _, p := range c.starts(f) {
		for _, name := range f.ref.path {
			if p != nil {
				p = p.children.All[name]
			}
		}
		if p == nil || p.field == nil || !slices.Contains(c.roots[:], p.root) {
			continue
		}
		if kind := p.field.kind; kind != Uint && kind != Int && kind != Bool {
			fail(f.line, "the length or selector of %.60q is no integer", f.name)
		}
		if p.slot == 0 {
			p.slot, c.slots = c.slots, c.slots+1
		}
		f.refSlot = p.slot
		return p.field
	}
	fail(f.line, "%.60q needs the field %.60q, which does not come before it", f.name, strings.Join(f.ref.path, "."))
	return nil
}

// starts returns the structures from which the path of f's location is tried. In
// CTF 1.8 they are all that are around f, and then the scopes before its own.
func (c *compiler) starts(f *field) (starts []*place) {
	if f.ref.scope != relative {
		return []*place{&c.places[f.ref.scope]}
	}
	for p := f.place.parent; p != nil; p = p.parent {
		starts = append(starts, p)
	}
	if c.version == 2 {
		return starts[min(f.ref.up, len(starts)):min(f.ref.up+1, len(starts))]
	}
	for scope := c.scope - 1; scope >= 0; scope-- {
		starts = append(starts, &c.places[scope])
	}
	return starts
}
