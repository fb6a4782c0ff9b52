package itt

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/trace"
)

// The kinds of record that end a wait.
const (
	kindSyncCancel   = 84
	kindSyncAcquired = 85
)

// decoder makes events of records, and reuses them.
type decoder struct {
	taskBegin TaskBegin
	taskEnd   TaskEnd
	others    [recording.Kinds]any // the latest of each kind
	values    []any
}

func newDecoder() func(*recording.Record) trace.Event { return new(decoder).decode }

// decode knows the kinds by their numbers, which docs/recording-format.md lists with their fields.
// It sets those of the commonest events one by one: a composite literal would be built aside and copied.
func (d *decoder) decode(r *recording.Record) trace.Event {
	switch p, f := r.Thread.Process, &r.Fields; r.Kind {
	case 68:
		e := &d.taskBegin
		e.set(r)
		e.ID, e.Parent, e.Overlapped = ID{f[2], f[3]}, ID{f[4], f[5]}, f[7] != 0
		e.Domain = p.Text(f[1])
		e.Name = taskName(r)
		return e
	case 69:
		e := &d.taskEnd
		e.set(r)
		e.ID, e.Overlapped = ID{f[2], f[3]}, f[4] != 0
		e.Domain = p.Text(f[1])
		return e
	}
	return d.decodeOther(r)
}

func (h *Header) set(r *recording.Record) {
	h.Start, h.End, h.PID, h.TID, h.thread = r.Start, r.End, r.Thread.Process.PID, r.Thread.TID, r.Thread
}

// reuse overwrites the event in last, which saves an allocation.
func reuse[E any](last *any, event E) *E {
	if *last == nil {
		*last = new(E)
	}
	e := (*last).(*E)
	*e = event
	return e
}

func (d *decoder) decodeOther(r *recording.Record) trace.Event {
	p, f, last := r.Thread.Process, &r.Fields, &d.others[r.Kind]
	h := Header{r.Timing, p.PID, r.Thread.TID, r.Thread}
	switch r.Kind {
	case 64:
		return reuse(last, DomainCreate{h, p.Text(f[1])})
	case 65:
		return reuse(last, StringHandleCreate{h, p.Text(f[1])})
	case 66:
		return reuse(last, IDCreate{h, p.Text(f[1]), ID{f[2], f[3]}})
	case 67:
		return reuse(last, IDDestroy{h, p.Text(f[1]), ID{f[2], f[3]}})
	case 70:
		return reuse(last, TaskGroup{h, p.Text(f[1]), ID{f[2], f[3]}, ID{f[4], f[5]}, p.Text(f[6])})
	case 71:
		return reuse(last, RegionBegin{h, p.Text(f[1]), ID{f[2], f[3]}, ID{f[4], f[5]}, p.Text(f[6])})
	case 72:
		return reuse(last, RegionEnd{h, p.Text(f[1]), ID{f[2], f[3]}})
	case 73:
		return reuse(last, FrameBegin{h, p.Text(f[1]), ID{f[2], f[3]}})
	case 74:
		return reuse(last, FrameEnd{h, p.Text(f[1]), ID{f[2], f[3]}})
	case 75:
		return reuse(last, Frame{h, string(r.Text), ID{f[3], f[4]}})
	case 76:
		return reuse(last, Marker{h, p.Text(f[1]), ID{f[2], f[3]}, p.Text(f[4]), Scope(f[5])})
	case 77:
		return reuse(last, Counter{h, p.Text(f[1]), p.Text(f[2]), f[3] != 0, number(f[4], f[5])})
	case 78:
		return reuse(last, Relation{h, p.Text(f[1]), ID{f[2], f[3]}, RelationKind(f[6]), ID{f[4], f[5]}})
	case 79:
		d.values = appendValues(d.values[:0], f[5], r.Text)
		return reuse(last, Metadata{h, p.Text(f[1]), ID{f[2], f[3]}, Scope(f[6]), p.Text(f[4]), d.values})
	case 80:
		return reuse(last, ThreadName{h, string(r.Text)})
	case 81:
		typ, name, _ := strings.Cut(string(r.Text), "\x00")
		return reuse(last, SyncCreate{h, Address(f[1]), typ, name, int(f[2])})
	case 82:
		return reuse(last, SyncRename{h, Address(f[1]), string(r.Text)})
	case 83:
		return reuse(last, SyncPrepare{h, Address(f[1])})
	case 84:
		return reuse(last, SyncCancel{h, Address(f[1])})
	case 85:
		return reuse(last, SyncAcquired{h, Address(f[1])})
	case 86:
		return reuse(last, SyncReleasing{h, Address(f[1])})
	case 87:
		return reuse(last, SyncDestroy{h, Address(f[1])})
	case 88:
		return reuse(last, EventStart{h, p.Text(f[1])})
	case 89:
		return reuse(last, EventEnd{h, p.Text(f[1])})
	}
	return nil
}

func taskName(r *recording.Record) string {
	p, code := r.Thread.Process, r.Fields[0]
	if code == 0 {
		return p.Text(r.Fields[6])
	}
	// The function starts one byte before code.
	s := p.Symbol(code)
	if s.Function != "" {
		return s.Function
	}
	return strings.TrimPrefix(fmt.Sprintf("%s+%#x", s.Module, cmp.Or(s.Offset, code)-1), "+")
}

// ITT's types of value.
const (
	typeText = iota
	typeUint64
	typeInt64
	typeUint32
	typeInt32
	typeUint16
	typeInt16
	typeFloat32
	typeFloat64
)

var typeSizes = [...]int{typeUint64: 8, typeInt64: 8, typeUint32: 4, typeInt32: 4, typeUint16: 2, typeInt16: 2, typeFloat32: 4, typeFloat64: 8}

// number returns an int64, or a float64 for what is not one.
func number(typ, bits uint64) any {
	switch {
	case typ == typeInt32:
		return int64(int32(bits))
	case typ == typeInt16:
		return int64(int16(bits))
	case typ == typeFloat32:
		return float64(math.Float32frombits(uint32(bits)))
	case typ == typeFloat64:
		return math.Float64frombits(bits)
	case typ == typeUint64 && bits > math.MaxInt64:
		return float64(bits)
	}
	return int64(bits)
}

func appendValues(values []any, typ uint64, data []byte) []any {
	if typ == typeText || typ > typeFloat64 {
		return append(values, string(data))
	}
	for size := typeSizes[typ]; len(data) >= size; data = data[size:] {
		var word [8]byte
		copy(word[:], data[:size])
		values = append(values, number(typ, binary.LittleEndian.Uint64(word[:])))
	}
	return values
}
