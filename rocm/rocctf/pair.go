package rocctf

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/ctf"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// The diagnostics. docs/ctf.md explains them.
var (
	missingEnd        = trace.Declare("missing_end", trace.TimesChanged)
	leaveWithoutEnter = trace.Declare("leave_without_enter", trace.TimesChanged)
	unknownThread     = trace.Declare("unknown_thread", trace.EventsLost)
	noDuration        = trace.Declare("call_without_duration", trace.TimesChanged)
)

// maxOpenBytes bounds the calls that wait for their end.
const maxOpenBytes = 64 << 20

// A key is what the beginning and the end of a call have in common.
type key struct {
	scope                    *row.Scope
	name                     string
	pid, thread, correlation int64
	agent, queue             int64 // of an operation
}

// An edge describes the events at one end of a call or of an operation on a device.
type edge struct {
	name, library     string
	begins, operation bool
}

type pairer struct {
	w        *row.Writer
	scopes   recent.Memo[*ctf.Stream, row.Scope]
	named    recent.Memo[string, row.Scope]
	edges    recent.Memo[string, edge]
	open     map[key][]*row.Row
	size     int
	early    map[key]bool // ends at the current time whose beginning, at the same time, may be yet to come
	now      int64
	launches recent.Map[key, launch]
	ranges   map[key]*row.Ranges
	// Of the plugin's host calls, those that take no time, and the others.
	empty, timed int64
	// Dispatches that are known only by their start, and kernels.
	dispatches, kernels int64
}

// pair gives w a row for each call, operation, range and counter. It returns the time of the first real event.
func pair(ctx context.Context, t *ctf.Trace, w *row.Writer) (first int64, _ error) {
	p := &pairer{w: w, open: map[key][]*row.Row{}, early: map[key]bool{}, ranges: map[key]*row.Ranges{}, now: math.MinInt64}
	p.launches.Limit = 1 << 17
	quiet := *w.Env // the second reading counts what is damaged
	quiet.Diagnostics, first = nil, math.MinInt64
	for e, err := range t.Events(ctx, &quiet) {
		if err = cmp.Or(err, w.Err()); err != nil {
			return 0, err
		}
		if e.Name != "hsa_handle_type" {
			if first == math.MinInt64 {
				first = e.Start
			}
			p.take(e)
		}
	}
	p.finish(t.Path)
	return first, nil
}

func (p *pairer) take(e *ctf.Event) {
	if e.Start > p.now {
		p.dropEarly()
		p.now = e.Start
	}
	plugin, end := isPlugin(e.Stream.Env), p.edgeOf(e.Name)
	if !plugin && (end.name == "" || !strings.Contains(e.Name, ":")) {
		return
	}
	r := &row.Row{Scope: p.scopeOf(e.Stream), Start: e.Start, End: e.Start}
	set(r, row.PID, e.Context.Get("vpid"))
	set(r, row.Thread, cmp.Or(e.Context.Get("thread_id"), e.Context.Get("vtid"), e.Payload.Get("lttng_thread_id")))
	set(r, row.Correlation, e.Context.Get("correlation_id"))
	switch _, known := r.Get(row.Thread); {
	case !known:
		p.w.Count(unknownThread, strconv.Quote(e.Name)+" makes no call, since its thread is not known; with LTTng, add the contexts vpid and vtid")
	case end.name != "":
		p.takeEdge(e, r, end)
	case e.Name == "roctx":
		p.takeRange(e, r)
	case strings.HasPrefix(e.Name, "profiler_record"):
		p.takeCounters(e, r)
	default:
		p.w.Count(row.UnreadRecord, "skipped the event "+strconv.Quote(e.Name))
	}
}

func set(r *row.Row, f row.Field, v ctf.Value) {
	if v.Kind() != ctf.Absent {
		r.Set(f, v.Int())
	}
}

func (p *pairer) edgeOf(event string) edge {
	return *p.edges.Get(event, func() *edge {
		if m := lttngCall().FindStringSubmatch(event); m != nil {
			return &edge{name: m[2], library: m[1], begins: m[3] == "entry"}
		} else if m := pluginCall().FindStringSubmatch(event); m != nil {
			return &edge{m[1], m[2], strings.HasSuffix(m[3], "egin"), m[1] == m[2]+"_op"}
		}
		return new(edge)
	})
}

// scopeOf returns the scope of a stream's ids: the folder of the plugin's process, or LTTng's host.
func (p *pairer) scopeOf(s *ctf.Stream) *row.Scope {
	return p.scopes.Get(s, func() *row.Scope {
		name, prefix, pid := s.Env["hostname"]+"/"+s.Env["vpid"], "", s.Env["vpid"]
		if isPlugin(s.Env) {
			name = filepath.Dir(s.Path)
			prefix = filepath.Base(name)
			pid, _ = strings.CutPrefix(prefix, "trace-")
		}
		return p.named.Get(name, func() *row.Scope {
			scope := p.w.NewScope(prefix)
			scope.Host = s.Env["hostname"]
			if n, err := strconv.ParseInt(pid, 10, 64); err == nil {
				scope.PID = rocm.Some(n)
			}
			return scope
		})
	})
}

// takeEdge pairs an end with the innermost call of its key, or with the earliest operation.
func (p *pairer) takeEdge(e *ctf.Event, r *row.Row, end edge) {
	k := key{scope: r.Scope, name: end.name, pid: r.Number(row.PID), thread: r.Number(row.Thread), correlation: r.Number(row.Correlation)}
	if end.operation {
		k.agent, k.queue = e.Context.Get("agent_id").Int(), e.Context.Get("queue_id").Int()
	}
	open := p.open[k]
	switch {
	case end.begins:
		if end.operation {
			p.describeOperation(e, r, k)
		} else {
			p.describeCall(e, r, end)
		}
		if p.early[k] {
			delete(p.early, k)
			p.add(r)
			return
		}
		if p.size += sizeOf(r); p.size > maxOpenBytes {
			p.w.Fail(p.w.Errorf("more than %d MiB of calls have begun and not ended", maxOpenBytes>>20))
		}
		p.open[k] = append(open, r)
		return
	case len(open) == 0:
		if p.early[k] || k.correlation == 0 {
			p.w.Count(leaveWithoutEnter, strconv.Quote(e.Name)+" found no open call, and was skipped")
		} else {
			p.early[k] = true
		}
		return
	case end.operation:
		r, p.open[k] = open[0], open[1:]
	default:
		r, p.open[k] = open[len(open)-1], open[:len(open)-1]
	}
	if len(open) == 1 {
		delete(p.open, k)
	}
	p.size -= sizeOf(r)
	r.End, r.Detail = e.Start, appendArgs(r.Detail, e)
	p.add(r)
}

func sizeOf(r *row.Row) int { return 512 + len(r.Name) + len(r.Detail) }

func (p *pairer) dropEarly() {
	if n := len(p.early); n > 0 {
		p.w.Env.Diagnostics.Add(leaveWithoutEnter, int64(n), "%s: at %d: an end found no open call, and was skipped", p.w.Place, p.now)
		p.early = map[key]bool{}
	}
}

func (p *pairer) add(r *row.Row) {
	switch _, ofPlugin := r.Get(row.Correlation); {
	case r.Name == nil:
		p.w.Count(row.UnreadRecord, "skipped an operation that has no name, and whose host call does not tell what it is")
		return
	case r.Kind == row.Kernel:
		p.kernels++
	case r.Kind == row.APICall && ofPlugin && r.End == r.Start:
		p.empty++
	case r.Kind == row.APICall && ofPlugin:
		p.timed++
	}
	p.w.Add(r)
}

// finish ends what is open at the trace's last event, and counts what the plugin is known to leave out.
func (p *pairer) finish(path string) {
	p.dropEarly()
	open := slices.Concat(slices.Collect(maps.Values(p.open))...)
	slices.SortFunc(open, func(a, b *row.Row) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Number(row.Thread), b.Number(row.Thread)), slices.Compare(a.Name, b.Name))
	})
	for _, r := range open {
		p.w.Count(missingEnd, strconv.Quote(string(r.Name))+" has no end, and lasts to the trace's")
		r.End = p.now
		p.add(r)
	}
	for _, k := range slices.SortedFunc(maps.Keys(p.ranges), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.scope.Prefix, b.scope.Prefix), cmp.Compare(a.thread, b.thread))
	}) {
		p.ranges[k].Finish(p.w)
	}
	notes := p.w.Env.Diagnostics
	if p.empty > p.timed {
		notes.Add(noDuration, p.empty, "%s: this version of the plugin gives a host call's end the time of its beginning; profile with rocprofv3 for durations", path)
	}
	if p.kernels == 0 {
		notes.Add(row.UnreadRecord, p.dispatches, "%s: a dispatch's record has no end, and so makes no kernel; profile with --hip-trace too", path)
	}
}
