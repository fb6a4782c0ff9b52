package ompt

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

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
	recordStart = regexp.MustCompile(`(?:^|\W)rec=\S+\s+type=\d`)
	recordRest  = regexp.MustCompile(`\bRecord (?:Target|DataOp|Submit)\b`)
	// The tools print these too, and the first record may be far down.
	toolLine = regexp.MustCompile(`Callback (?:Target|DataOp|Submit)(?: EMI)?: \w+=|Init: device_num=\d+ type=|in buffer request callback`)
)

// mayBeLog spares the files of other formats the slower recordStart and toolLine.
func mayBeLog(head []byte) bool {
	for _, part := range []string{"rec=", "allback", "device_num="} {
		if bytes.Contains(head, []byte(part)) {
			return true
		}
	}
	return false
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
			timed := recordStart.Match(head)
			if !timed && !toolLine.Match(head) {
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
	events := producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event) bool) error {
		l := logReader{file: f, env: env, sorter: trace.NewSorter(env)}
		l.devices.Limit = maxTargets
		defer l.sorter.Close()
		if err := l.sort(ctx); err != nil {
			return err
		}
		events := logEvents{process: &recording.Process{Rank: -1, Path: []string{"Process"}}}
		for r, err := range l.sorter.All(ctx) {
			if err != nil || !yield(events.decode(r)) {
				return err
			}
		}
		return nil
	})
	return trace.Source{Name: f.Path, Format: logName, Handlers: handlers, Events: events}
}

// The numbers of a record, in the order of logKeys.
const (
	keyType = iota
	keyTime
	keyEndTime
	keyThread
	keyTarget
	keyOp
	keyCode
	keyKind
	keyEndpoint
	keyDevice
	keyTask
	keyOpType
	keySource
	keySourceDevice
	keyDest
	keyDestDevice
	keyBytes
	keyRequested
	keyGranted
	keyCount
)

var logKeys = [keyCount]string{
	"type", "time", "end_time", "thread_id", "target_id", "host_op_id", "codeptr", "kind", "endpoint", "device", "task_id",
	"optype", "src_addr", "src_device", "dest_addr", "dest_device", "bytes", "requested_num_teams", "granted_num_teams",
}

var requiredKeys = map[RecordType][]int{
	RecordTarget: {keyTime, keyTarget, keyKind, keyEndpoint, keyDevice},
	RecordDataOp: {keyTime, keyTarget, keyOpType, keySourceDevice, keyDestDevice, keyBytes, keyEndTime},
	RecordKernel: {keyTime, keyTarget, keyEndTime},
}

// logRecord is a record as its one or two lines gave it.
type logRecord struct {
	line    int // 0 if there is no record
	values  [keyCount]uint64
	present [keyCount]bool
	mixed   bool // it gave a key two values, as when threads print at once
}

// logReader sorts the records of a log, which come in order of delivery.
type logReader struct {
	file    *trace.File
	env     *trace.Env
	sorter  *trace.Sorter
	pending logRecord
	records int
	devices recent.Map[uint64, uint64] // by target, plus 1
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
		if at := recordStart.FindIndex(line); at != nil {
			l.finish(&err)
			l.pending, line = logRecord{line: n}, line[at[0]:]
		} else if !recordRest.Match(line) || l.pending.line == 0 {
			if len(bytes.TrimSpace(line)) > 0 {
				l.env.Diagnostics.Count(untimedLine, "%s:%d: skipped a line that is not a timed record", l.file.Path, n)
			}
			continue
		}
		if err == nil {
			err = l.parse(line, n)
		}
		if err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, io.ErrUnexpectedEOF) {
		l.env.Diagnostics.Count(incompleteRecording, "%s:%d: the compressed file is cut off", l.file.Path, n)
	} else if err != nil {
		return fmt.Errorf("%s:%d: %w", l.file.Path, n+1, err)
	}
	if l.finish(&err); err == nil && l.records == 0 {
		return errUntimed(l.file)
	}
	return err
}

func (l *logReader) parse(line []byte, n int) error {
	for word := range bytes.FieldsSeq(line) {
		name, text, _ := bytes.Cut(word, []byte("="))
		for key := range logKeys {
			if string(name) != logKeys[key] || len(text) == 0 {
				continue
			}
			v, err := parseLogNumber(string(text))
			if err != nil {
				return fmt.Errorf("%s:%d: %s is %.40q, not a number", l.file.Path, n, name, text)
			}
			l.pending.mixed = l.pending.mixed || l.pending.present[key] && l.pending.values[key] != v
			l.pending.values[key], l.pending.present[key] = v, true
		}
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
func (l *logReader) finish(err *error) {
	r := l.pending
	if r.line == 0 {
		return
	}
	skip := func(name, why string) {
		l.env.Diagnostics.Count(name, "%s:%d: skipped a record %s", l.file.Path, r.line, why)
	}
	v := &r.values
	if v[keyType] >= kindTargetEMI && v[keyType] <= kindSubmitEMI {
		v[keyType] -= kindTargetEMI - kindTarget
	}
	typ := RecordType(v[keyType])
	if requiredKeys[typ] == nil {
		skip(unreadEvent, "that is not about a target, a data operation or a kernel")
		return
	}
	if r.mixed {
		skip(incompleteRecord, "whose lines are mixed with another's")
		return
	}
	for _, key := range requiredKeys[typ] {
		if !r.present[key] {
			skip(incompleteRecord, "without "+logKeys[key])
			return
		}
	}
	// A kernel's record names no device, and its target's may be skipped below.
	switch typ {
	case RecordTarget:
		v[keyEndTime] = v[keyTime]
		l.devices.Set(v[keyTarget], v[keyDevice]+1)
	case RecordKernel:
		v[keyDevice] = l.devices.Get(v[keyTarget]) - 1
	}
	switch {
	case v[keyTime] == 0:
		skip(recordWithoutTime, "whose time is 0")
	case v[keyEndTime] < v[keyTime] || v[keyEndTime] > math.MaxInt64/2:
		skip(impossibleTime, "that ends before it starts, or too late")
	default:
		var payload []byte
		for _, value := range v {
			payload = binary.AppendUvarint(payload, value)
		}
		l.records++
		*err = l.sorter.Add(int64(v[keyTime]), int64(v[keyEndTime]), payload)
	}
}

// logEvents makes events of sorted records.
type logEvents struct {
	process   *recording.Process
	threads   recent.Memo[uint64, recording.Thread]
	locations recent.Memo[uint64, Location]
}

func (l *logEvents) decode(r trace.Record) *BufferRecord {
	var v [keyCount]uint64
	for i, at := 0, 0; i < keyCount; i++ {
		v[i], at = varint.At(r.Payload, at)
	}
	thread := l.threads.Get(v[keyThread], func() *recording.Thread {
		return &recording.Thread{Process: l.process, Index: len(l.threads.All), TID: int(v[keyThread])}
	})
	thread.Time, l.process.Last = r.Start, max(l.process.Last, r.End)
	var code *Location
	if address := v[keyCode]; address != 0 {
		code = l.locations.Get(address, func() *Location { return &Location{Address: Address(address)} })
	}
	e := &BufferRecord{
		Header{r.Timing, 0, thread.TID, thread}, RecordType(v[keyType]), int(v[keyDevice]), ID(v[keyTarget]), ID(v[keyOp]), code,
		Endpoint(v[keyEndpoint]), TargetKind(v[keyKind]), ID(v[keyTask]),
		DataOpType(v[keyOpType]), Address(v[keySource]), int(v[keySourceDevice]), Address(v[keyDest]), int(v[keyDestDevice]), v[keyBytes],
		int(v[keyRequested]), int(v[keyGranted]),
	}
	if e.Type == RecordDataOp {
		e.Device = e.DataOp.device(e.SourceDevice, e.DestDevice)
	}
	return e
}
