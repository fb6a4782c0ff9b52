package ompt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/internal/varint"
	"github.com/stateline-go/stateline/trace"
)

const (
	logName    = "OMPT buffer records"
	maxLogLine = 1 << 20
)

var (
	// A launcher may put a prefix before any line.
	recordStart = lazy.Regexp(`(?:^|\W)rec=\S+\s+type=\d`)
	recordRest  = lazy.Regexp(`\bRecord (?:Target|DataOp|Submit)\b`)
	// The tools print these too, and the first record may be far down.
	toolLine = lazy.Regexp(`Callback (?:Target|DataOp|Submit)(?: EMI)?: \w+=|Init: device_num=\d+ type=|in buffer request callback`)
)

// mayBeLog spares the files of other formats the slower recordStart and toolLine.
func mayBeLog(head []byte) bool {
	return slices.ContainsFunc([]string{"rec=", "allback", "device_num="}, func(part string) bool { return bytes.Contains(head, []byte(part)) })
}

func errUntimed(f *trace.File) error {
	return fmt.Errorf(`%s: no timed OMPT record (a "rec=" line); callback lines have no times, so use "stateline record" or a tool that traces the device`, f.Path)
}

// scanLines is bufio.ScanLines, except that a lone carriage return ends a line too.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func logFormat() trace.Format {
	return trace.Format{Name: logName, Find: func(_ context.Context, _ *trace.Env, files []*trace.File) []trace.Candidate {
		var inputs []trace.Candidate
		for _, f := range files {
			head, _ := io.ReadAll(plaintext.Decode(bytes.NewReader(f.Head()))) // it may end inside a character
			if bytes.IndexByte(head, 0) >= 0 || !mayBeLog(head) {
				continue
			}
			timed := recordStart().Match(head)
			if !timed && !toolLine().Match(head) {
				continue
			}
			input := trace.Candidate{Files: []*trace.File{f}, Source: logSource(f)}
			if !timed && int64(len(f.Head())) == f.Size {
				input.Err = errUntimed(f)
			}
			inputs = append(inputs, input)
		}
		return inputs
	}}
}

func logSource(f *trace.File) trace.Source {
	handlers := func() []trace.Handler { return recording.Handlers(family) }
	events := producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		l := logReader{file: f, env: env, sorter: trace.NewSorter(env), process: recording.Process{Rank: -1, Path: []string{"Process"}}}
		l.devices.Limit = maxTargets
		defer l.sorter.Close()
		if err := l.sort(ctx); err != nil {
			return err
		}
		for r, err := range l.sorter.All(ctx) {
			if err != nil || !yield(l.decode(r), nil) {
				return err
			}
		}
		return nil
	})
	return trace.Source{Name: f.Path, Format: logName, Handlers: handlers, Events: events}
}

// logKeys name the numbers of a record, in the order in which they are packed for sorting.
var logKeys = []string{
	"type", "time", "end_time", "thread_id", "target_id", "host_op_id", "codeptr", "kind", "endpoint", "device", "task_id",
	"optype", "src_addr", "src_device", "dest_addr", "dest_device", "bytes", "requested_num_teams", "granted_num_teams",
}

var requiredKeys = map[RecordType][]string{
	RecordTarget: {"time", "target_id", "kind", "endpoint", "device"},
	RecordDataOp: {"time", "target_id", "optype", "src_device", "dest_device", "bytes", "end_time"},
	RecordKernel: {"time", "target_id", "end_time"},
}

// logRecord is a record as its one or two lines gave it.
type logRecord struct {
	line   int // 0 if there is no record
	values map[string]uint64
	mixed  bool // it gave a key two values, as when threads print at once
}

// logReader sorts the records of a log, which come in order of delivery.
type logReader struct {
	file    *trace.File
	env     *trace.Env
	sorter  *trace.Sorter
	pending logRecord
	records int
	devices recent.Map[uint64, uint64] // by target, plus 1

	// What the events of the sorted records refer to.
	process   recording.Process
	threads   recent.Memo[uint64, recording.Thread]
	locations recent.Memo[uint64, Location]
}

func (l *logReader) sort(ctx context.Context) error {
	r, err := l.file.Open(ctx, l.env)
	if err != nil {
		return err
	}
	defer r.Close()
	lines := bufio.NewScanner(plaintext.Watch(plaintext.Decode(r), l.file.Path, l.env.Diagnostics))
	lines.Buffer(nil, maxLogLine)
	lines.Split(scanLines)
	n := 0
	for lines.Scan() {
		n++
		line := lines.Bytes()
		if bytes.Contains(line, []byte("rec=")) && recordStart().Match(line) { // the first test is far quicker
			err = l.finish()
			l.pending, line = logRecord{line: n, values: make(map[string]uint64, len(logKeys))}, line[recordStart().FindIndex(line)[0]:]
		} else if !recordRest().Match(line) || l.pending.line == 0 {
			if len(bytes.TrimSpace(line)) > 0 {
				l.env.Diagnostics.Count(untimedLine, "%s:%d: skipped a line that is not a timed record", l.file.Path, n)
			}
			continue
		}
		if err = cmp.Or(err, l.parse(string(line), n)); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, io.ErrUnexpectedEOF) {
		l.env.Diagnostics.Count(incompleteRecording, "%s:%d: the compressed file is cut off", l.file.Path, n)
	} else if err != nil {
		return fmt.Errorf("%s:%d: %w", l.file.Path, n+1, err)
	}
	if err = l.finish(); err == nil && l.records == 0 {
		return errUntimed(l.file)
	}
	return err
}

func (l *logReader) parse(line string, n int) error {
	for word := range strings.FieldsSeq(line) {
		key, text, _ := strings.Cut(word, "=")
		if text == "" || !slices.Contains(logKeys, key) {
			continue
		}
		v, err := parseLogNumber(text)
		if err != nil {
			return fmt.Errorf("%s:%d: %s is %.40q, not a number", l.file.Path, n, key, text)
		}
		before, given := l.pending.values[key]
		l.pending.values[key], l.pending.mixed = v, l.pending.mixed || given && before != v
	}
	return nil
}

func parseLogNumber(text string) (uint64, error) {
	switch {
	case text == "(nil)":
		return 0, nil
	case text[0] == '-':
		v, err := strconv.ParseInt(text, 10, 64)
		return uint64(v), err
	case len(text) > 2 && (text[:2] == "0x" || text[:2] == "0X"):
		return strconv.ParseUint(text[2:], 16, 64)
	}
	return strconv.ParseUint(text, 10, 64)
}

// finish gives the pending record to the sorter, or says why not.
func (l *logReader) finish() error {
	r, v := l.pending, l.pending.values
	if r.line == 0 {
		return nil
	}
	skip := func(name, why string) error {
		l.env.Diagnostics.Count(name, "%s:%d: skipped a record %s", l.file.Path, r.line, why)
		return nil
	}
	if v["type"] >= kindTargetEMI && v["type"] <= kindSubmitEMI {
		v["type"] -= kindTargetEMI - kindTarget
	}
	typ := RecordType(v["type"])
	switch {
	case requiredKeys[typ] == nil:
		return skip(unreadEvent, "that is not about a target, a data operation or a kernel")
	case r.mixed:
		return skip(incompleteRecord, "whose lines are mixed with another's")
	}
	for _, key := range requiredKeys[typ] {
		if _, given := v[key]; !given {
			return skip(incompleteRecord, "without "+key)
		}
	}
	// A kernel's record names no device, and its target's may be skipped below.
	switch typ {
	case RecordTarget:
		v["end_time"] = v["time"]
		l.devices.Set(v["target_id"], v["device"]+1)
	case RecordKernel:
		v["device"] = l.devices.Get(v["target_id"]) - 1
	}
	switch {
	case v["time"] == 0:
		return skip(recordWithoutTime, "whose time is 0")
	case v["end_time"] < v["time"] || v["end_time"] > math.MaxInt64/2:
		return skip(impossibleTime, "that ends before it starts, or too late")
	}
	var payload []byte
	for _, key := range logKeys {
		payload = binary.AppendUvarint(payload, v[key])
	}
	l.records++
	return l.sorter.Add(int64(v["time"]), int64(v["end_time"]), payload)
}

// decode makes the event of a sorted record.
func (l *logReader) decode(r trace.Record) *BufferRecord {
	v, at := make(map[string]uint64, len(logKeys)), 0
	for _, key := range logKeys {
		v[key], at = varint.At(r.Payload, at)
	}
	thread := l.threads.Get(v["thread_id"], func() *recording.Thread {
		return &recording.Thread{Process: &l.process, Index: len(l.threads.All), TID: int(v["thread_id"])}
	})
	thread.Time, l.process.Last = r.Start, max(l.process.Last, r.End)
	var code *Location
	if address := v["codeptr"]; address != 0 {
		code = l.locations.Get(address, func() *Location { return &Location{Address: Address(address)} })
	}
	e := &BufferRecord{
		Header{r.Timing, 0, thread.TID, thread}, RecordType(v["type"]), int(v["device"]), ID(v["target_id"]), ID(v["host_op_id"]), code,
		Endpoint(v["endpoint"]), TargetKind(v["kind"]), ID(v["task_id"]),
		DataOpType(v["optype"]), Address(v["src_addr"]), int(v["src_device"]), Address(v["dest_addr"]), int(v["dest_device"]), v["bytes"],
		int(v["requested_num_teams"]), int(v["granted_num_teams"]),
	}
	if e.Type == RecordDataOp {
		e.Device = e.DataOp.device(e.SourceDevice, e.DestDevice)
	}
	return e
}
