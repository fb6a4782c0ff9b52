package export

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// Chrome writes calls, edges and counters as Trace Event JSON. Calls keep their
// exact times, also where they reach outside the window. Each lane is a thread,
// and an edge is a flow if both its calls are selected.
func Chrome(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	c := &chromeWriter{out: bufio.NewWriterSize(w, bufferSize), run: run}
	_, _ = c.out.WriteString(mark.ChromeStart + `"displayTimeUnit":"ns","traceEvents":[`) // a failed write sticks
	if err := writeTimeline(ctx, c, c.out, run, &o); err != nil {
		return err
	}
	_, _ = c.out.WriteString("\n]}\n")
	return c.out.Flush()
}

type chromeWriter struct {
	out       *bufio.Writer
	run       *trace.Run
	processes recent.Memo[string, string] // the pid member of each, by name
	places    []string                    // of each row and counter: the members that its events share
	started   bool
}

// event starts an event in the buffer's free space. Pass it on to emit.
func (c *chromeWriter) event(phase byte, place string) []byte {
	b := c.out.AvailableBuffer()
	if c.started {
		b = append(b, ',')
	}
	c.started = true
	return append(append(append(b, "\n{\"ph\":\""...), phase, '"', ','), place...)
}

func (c *chromeWriter) emit(b []byte) { _, _ = c.out.Write(append(b, '}')) }

// name names a process or a thread, and keeps it in order.
func (c *chromeWriter) name(what, place, name, note string, order int) {
	b := fmt.Appendf(c.event('M', place), `,"name":"%s_name","args":{"name":`, what)
	if b = output.AppendString(b, name); note != "" {
		b = output.AppendString(append(b, `,"`+mark.Note+`":`...), note)
	}
	c.emit(append(b, '}'))
	c.emit(fmt.Appendf(c.event('M', place), `,"name":"%s_sort_index","args":{"sort_index":%d}`, what, order))
}

// process returns the pid member for what lies above a track.
func (c *chromeWriter) process(path []string) string {
	return *c.processes.Get(statesystem.JoinPath(path), func() *string {
		pid := len(c.processes.All) + 1
		place := `"pid":` + strconv.Itoa(pid)
		c.name("process", place, cmp.Or(strings.Join(path, " / "), "Run"), "", pid)
		return &place
	})
}

func (c *chromeWriter) add(place string) uint64 {
	c.places = append(c.places, place)
	return uint64(len(c.places))
}

func (c *chromeWriter) row(t *callstack.Track, n int) uint64 {
	// Viewers take a thread whose tid is a pid for that process's main one.
	const firstTid = 1_000_001
	above, name := split(extract.Short(t.Path))
	place := c.process(above) + `,"tid":` + strconv.Itoa(firstTid+len(c.places))
	note := trackNote(t)
	if n > 0 {
		name, note = name+", lane "+strconv.Itoa(n), mark.RowOf+strconv.Itoa(firstTid+len(c.places)-n)
	}
	c.name("thread", place, name, note, len(c.places))
	return c.add(place)
}

func (c *chromeWriter) begin(row uint64, s *slice, args []callstack.Arg) {
	place := c.places[row-1]
	b := appendTime(c.event('X', place), s.Start)
	b = appendMicros(append(b, `,"dur":`...), uint64(s.Duration()))
	b = append(append(append(b, `,"cat":"`...), s.Category.String()...), `","name":`...)
	b = output.AppendString(b, s.Name)
	if len(args) > 0 {
		b = output.AppendArgs(append(b, `,"args":`...), args)
	}
	c.emit(b)
	for i := range s.ends {
		c.flow(place, &s.ends[i])
	}
}

func (c *chromeWriter) flow(place string, e *flowEnd) {
	var b []byte
	if e.incoming {
		b = append(c.event('f', place), `,"bp":"e"`...)
	} else {
		b = c.event('s', place)
	}
	b = strconv.AppendInt(append(appendTime(b, e.time), `,"id":`...), e.flow, 10)
	b = append(append(append(b, `,"cat":"`...), e.kind.String()...), `","name":"`...)
	if b = append(b, e.kind.String()...); e.reversed {
		b = append(b, mark.ReversedName...)
	}
	if b = append(b, '"'); e.bytes >= 0 {
		b = append(strconv.AppendInt(append(b, `,"args":{"bytes":`...), e.bytes, 10), '}')
	}
	c.emit(b)
}

// place keeps the edge's own times as far as it can.
func (c *chromeWriter) place(from, to *spot) error {
	_, errFrom := c.anchor(from)
	last, errTo := c.anchor(to)
	if !from.before(*to) && (spot{from.call, from.call.Start}).before(spot{to.call, last}) {
		to.time = min(from.time+1, last)
		from.time = max(min(from.time, to.time-1), from.call.Start)
	}
	return cmp.Or(errFrom, errTo)
}

// anchor moves s to a time at which a flow event binds to its call, and returns the
// last such time. Perfetto takes the slice that began last, even if that has ended.
func (c *chromeWriter) anchor(s *spot) (last int64, err error) {
	last = s.call.End - 1
	for child, failure := range c.run.Children(*s.call) {
		last, err = min(last, child.Start-1), failure
		break
	}
	last = max(last, s.call.Start)
	s.time = min(max(s.time, s.call.Start), last)
	return last, err
}

func (*chromeWriter) end(uint64, *slice) {}

func (c *chromeWriter) counter(counter callstack.Counter) uint64 {
	path := extract.CounterPath(counter)
	cut := max(len(path)-2, 0) // the process is that of the counter's track
	return c.add(c.process(path[:cut]) + `,"name":` + string(output.AppendString(nil, strings.Join(path[cut:], " / "))))
}

func (c *chromeWriter) sample(counter uint64, time int64, v statesystem.Value) {
	b := appendTime(c.event('C', c.places[counter-1]), time)
	if v.IsNull() {
		b, v = append(b, `,"cat":"`+mark.Gap+`"`...), statesystem.Int64(0)
	}
	c.emit(append(output.AppendValue(append(b, `,"args":{"value":`...), v), '}'))
}

func appendTime(b []byte, ns int64) []byte {
	if b = append(b, `,"ts":`...); ns < 0 {
		return appendMicros(append(b, '-'), -uint64(ns))
	}
	return appendMicros(b, uint64(ns))
}

// appendMicros writes nanoseconds as microseconds, exactly.
func appendMicros(b []byte, ns uint64) []byte {
	b = strconv.AppendUint(b, ns/1000, 10)
	if n := ns % 1000; n != 0 {
		b = append(b, '.', byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
	}
	return b
}
