package chrome

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/slicelog"
	"github.com/stateline-go/stateline/internal/traceevent"
	"github.com/stateline-go/stateline/trace"
)

// scope tells what a lane's events belong to.
type scope byte

const (
	threadScope scope = iota
	asyncScope        // the asynchronous events of a process
	processScope
	globalScope
)

// lane is one of the log's tracks.
type lane struct {
	Thread
	*part
	scope scope
	index int
	clock string
	note  string // in one of our exports
	rowOf *lane  // whose track it is a further row of
}

// file is what a pass over a file learns, other than its events.
type file struct {
	lanes  []*lane
	host   string
	origin trace.Origin
	whole  *part    // unless the file merges several
	hosts  []Thread // XProf's processes that are no device
	// These tell whose conventions the file follows.
	kineto, rocprofv2, xprof bool
}

// decoder writes the events of a file to a log.
type decoder struct {
	file
	*lesson
	doubted bool // a flow was kept that a PyTorch file would not have
	zeroed  bool // a slice starts at 0

	log   *slicelog.Log
	batch *traceevent.Batch
	at    *traceevent.Event // in batch

	byKey        map[string]*lane
	recent       *lane
	processNames map[string]string
	launchers    map[string]bool // by pid
	program      string          // the pid of PyTorch's first call on the host
	key, id      []byte          // scratch
}

func decode(src io.Reader, from *trace.File, env *trace.Env, log *slicelog.Log, known *lesson) (func(*slicelog.Entry) trace.Event, error) {
	d := &decoder{
		file: file{kineto: known.isKineto}, lesson: known, log: log, launchers: map[string]bool{},
		byKey: map[string]*lane{}, processNames: map[string]string{},
	}
	d.origin.Period = trace.Timing{Start: math.MaxInt64, End: math.MinInt64}
	reader := traceevent.NewReader(src, from.Path, log.Diagnostics)
	reader.Members = map[string][]byte{"distributedInfo": nil, "host_name": nil, "schemaVersion": nil, "baseTimeNanoseconds": nil}
	for d.batch = range parallel.FillAhead(env.Workers, slicelog.Batches, func(b *traceevent.Batch) bool { reader.Fill(b); return b.Err == nil }) {
		for i := range d.batch.Events {
			d.at = &d.batch.Events[i]
			d.event(d.at)
		}
		if err := cmp.Or(log.Err(), d.batch.Err); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	for _, l := range d.lanes {
		l.ProcessName = d.processNames[l.PID]
	}
	d.divide()
	for pid, name := range d.processNames {
		if d.xprof && strings.Contains(name, "/host:") {
			d.hosts = append(d.hosts, Thread{PID: pid, ProcessName: name})
		}
	}
	if d.describe(reader.Members); d.learn() {
		log.Again()
	}
	f := d.file
	f.shift(env, log)
	f.origin.Roots = f.roots()
	env.Announce(f.origin)
	return (&converter{file: &f}).convert, nil
}

// String names the position in the file, which is only worked out if a message is kept.
func (d *decoder) String() string { return d.batch.Place(d.at) }

func (d *decoder) malformed(what string) {
	d.log.Diagnostics.Count(malformedEvent, "%s: skipped %s", d, what)
}

func (d *decoder) event(e *traceevent.Event) {
	switch {
	case e.Phase == 'M':
		d.metadata(e)
		return
	case e.Phase == 0:
		d.malformed(`an event without a "ph" of one letter`)
		return
	case !e.HasTime:
		d.malformed(`an event whose "ts" is absent or not a number of microseconds that fits`)
		return
	}
	switch e.Phase {
	case 'X':
		if !d.complete(e) {
			return
		}
	case 'B':
		d.start(e, threadScope)
		d.log.Begin(e.Time, nil)
	case 'E':
		d.start(e, threadScope)
		d.log.End(e.Time, nil)
	case 'b', 'S':
		d.start(e, asyncScope)
		d.log.Begin(e.Time, d.asyncID(e))
	case 'e', 'F':
		d.start(e, asyncScope)
		d.log.End(e.Time, d.asyncID(e))
	case 'n', 'T', 'p':
		d.start(e, asyncScope)
		d.log.Instant(e.Time)
	case 'i', 'I', 'R':
		d.start(e, instantScope(e))
		d.log.Instant(e.Time)
	case 'C':
		d.counter(e)
		return
	case 's', 't', 'f':
		d.flow(e)
		return
	default:
		d.log.Diagnostics.Count(unsupportedPhase, "%s: skipped an event of phase %q", d, e.Phase)
		return
	}
	d.boundFlow(e)
}

func instantScope(e *traceevent.Event) scope {
	switch e.InstantScope {
	case 'g':
		return globalScope
	case 'p':
		return processScope
	}
	return threadScope
}

func (d *decoder) lane(pid, tid []byte, s scope) *lane {
	if s != threadScope {
		tid = nil
	}
	if s == globalScope {
		pid = nil
	}
	if l := d.recent; l != nil && l.scope == s && l.TID == string(tid) && l.PID == string(pid) {
		return l
	}
	d.key = append(append(append(append(d.key[:0], byte(s)), pid...), 0xff), tid...) // 0xff is in no UTF-8
	l := d.byKey[string(d.key)]
	if l == nil {
		l = &lane{Thread: Thread{PID: string(pid), TID: string(tid)}, scope: s, index: d.log.NewTrack()}
		d.byKey[string(d.key)], d.lanes = l, append(d.lanes, l)
	}
	d.recent = l
	return l
}

// start begins the record of e.
func (d *decoder) start(e *traceevent.Event, s scope) {
	d.log.Start(d.lane(e.PID, e.TID, s).index, d.log.Text(e.Name), d.log.Text(e.Category))
	for i := range e.Args {
		arg := &e.Args[i]
		if arg.Kind == traceevent.Null {
			continue
		}
		key := d.log.Text(arg.Key)
		if arg.Kind != traceevent.Number {
			d.log.String(key, arg.Text)
		} else if n, ok := traceevent.Int(arg.Text); ok {
			d.log.Int(key, n)
		} else if x, ok := fraction(arg.Text); ok {
			d.log.Float(key, x)
		} else {
			d.log.String(key, arg.Text)
		}
	}
}

// fraction parses a number with a point or an exponent. An integer is left
// alone, since a float would round it.
func fraction(text []byte) (float64, bool) {
	for _, c := range text {
		if c == '.' || c|0x20 == 'e' {
			x, err := strconv.ParseFloat(string(text), 64)
			return x, err == nil
		}
	}
	return 0, false
}

// complete writes a complete event, and reports whether it could.
func (d *decoder) complete(e *traceevent.Event) bool {
	end := e.Time + e.Duration
	if e.BadDuration || (end < e.Time) != (e.Duration < 0) {
		d.malformed(`an event whose "dur" is not a number of microseconds that fits`)
		return false
	}
	if e.Time == 0 && d.placeholders {
		d.log.Diagnostics.Count(zeroTimestamp, "%s: skipped an event whose time is 0, far from all others", d)
		return false
	}
	// JAX and TensorFlow begin the name of a Python frame with a dollar sign.
	if d.start(e, threadScope); string(e.Category) == "python_function" || len(e.Category) == 0 && bytes.HasPrefix(e.Name, []byte("$")) {
		d.log.Frame()
	}
	if e.HasDuration {
		d.log.Complete(e.Time, end)
	} else {
		d.log.Unfinished(e.Time)
	}
	d.recognize(e)
	return true
}

// asyncID returns what the events of one asynchronous operation share.
func (d *decoder) asyncID(e *traceevent.Event) []byte {
	var pid, name []byte
	if e.Local {
		pid = e.PID
	}
	if e.Phase == 'S' || e.Phase == 'F' { // the older kind does not nest
		name = e.Name
	}
	d.id = d.id[:0]
	for _, part := range [...][]byte{e.Category, e.Scope, e.ID, pid, name} {
		d.id = append(append(d.id, part...), 0xff)
	}
	return d.id
}

func (d *decoder) counter(e *traceevent.Event) {
	name := e.Name
	if len(e.ID) > 0 {
		d.id = append(append(append(append(d.id[:0], name...), '['), e.ID...), ']')
		name = d.id
	}
	if len(e.Args) == 0 {
		d.malformed("a counter without a value")
	}
	for _, arg := range e.Args {
		d.log.Start(d.lane(e.PID, nil, processScope).index, d.log.Text(name), d.log.Text(e.Category))
		x, err := strconv.ParseFloat(string(arg.Text), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			d.malformed("a counter's value that is not a finite number")
			continue
		}
		d.log.Float(d.log.Text(arg.Key), x)
		d.log.Counter(e.Time)
	}
}

func (d *decoder) flow(e *traceevent.Event) {
	if d.repeatsCorrelation(e) {
		return
	}
	if len(e.ID) == 0 {
		d.malformed(`a flow event without an "id"`)
		return
	}
	var pid []byte
	if e.Local {
		pid = e.PID
	} else if bytes.HasPrefix(e.PID, []byte("[")) {
		pid = pidTag().Find(e.PID)
	}
	p := slicelog.Point{
		Flow: slicelog.FlowID{Space: slicelog.Hash(e.Category, e.Name, e.Scope, pid), ID: slicelog.Hash(e.ID)},
		Time: e.Time, Kind: slicelog.EdgeKind(string(e.Category)), Reversed: bytes.HasSuffix(e.Name, []byte(mark.ReversedName)),
	}
	p.Role, p.Binding = slicelog.RoleOf(e.Phase, e.BindEnclosing)
	d.start(e, threadScope)
	d.log.Point(p)
}

// boundFlow handles the flow that a slice carries in "bind_id".
func (d *decoder) boundFlow(e *traceevent.Event) {
	if len(e.BindID) == 0 || !e.FlowIn && !e.FlowOut {
		return
	}
	p := slicelog.Point{
		Flow: slicelog.FlowID{ID: slicelog.Hash(e.BindID)},
		Time: e.Time, Binding: slicelog.ToRecord, Kind: callstack.Flow,
	}
	if e.FlowIn && e.FlowOut {
		p.Role = slicelog.Steps
	} else if e.FlowIn {
		p.Role = slicelog.Receives
	}
	d.log.Point(p)
}

func (d *decoder) metadata(e *traceevent.Event) {
	name := e.Arg("name")
	if name == nil {
		return
	}
	switch string(e.Name) {
	case "process_name":
		d.processNames[string(e.PID)] = string(name.Text)
		d.xprof = d.xprof || xprofProcess().Match(name.Text)
	case "thread_name":
		l := d.lane(e.PID, e.TID, threadScope)
		if l.Name = string(name.Text); e.Arg(mark.Note) != nil {
			l.note = string(e.Arg(mark.Note).Text)
		}
		if tid, ok := strings.CutPrefix(l.note, mark.RowOf); ok {
			l.rowOf = d.lane(e.PID, []byte(tid), threadScope)
		}
	}
}
