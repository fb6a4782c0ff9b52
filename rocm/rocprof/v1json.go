package rocprof

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/traceevent"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

const formatV1JSON = "rocprof v1 JSON"

// v1Lanes are the tables behind the first processes of the timeline. Those from
// 6 on are GPUs.
var v1Lanes = map[string]string{"0": row.V1Markers, "1": row.V1Copies, "2": row.V1HIP, "3": row.V1HSA}

// v1Stub matches all that rocprof v1 writes of its JSON if it traced no calls: the names of lanes.
var v1Stub = lazy.Regexp(`^(?:\s*,\{"args":\{"name":"[^"]*"\},"ph":"M",[^{}]*\})+\s*$`)

func findV1JSON(_ context.Context, _ *trace.Env, files []*trace.File) (inputs []trace.Candidate) {
	for _, f := range files {
		if isV1JSON(f.Head()) {
			inputs = append(inputs, oneFile(f, formatV1JSON, 40, readV1JSON))
		} else if v1Stub().Match(f.Head()) {
			inputs = append(inputs, trace.Candidate{Side: []*trace.File{f}, Err: fmt.Errorf("%s: holds no events; run rocprof with --hip-trace or --sys-trace", f.Path)})
		}
	}
	return inputs
}

// isV1JSON reports whether the first slice has the profiler's exact times.
func isV1JSON(head []byte) bool {
	if !bytes.Contains(head, []byte("BeginNs")) {
		return false
	}
	for r := traceevent.NewReader(bytes.NewReader(head), "", nil); ; {
		switch e, err := r.Next(); {
		case err != nil:
			return false
		case e.Phase == 'X':
			return e.Arg("BeginNs") != nil && e.Arg("EndNs") != nil
		}
	}
}

type eventPlace struct{ *traceevent.Reader }

func (p eventPlace) String() string { return p.Place() }

// readV1JSON reads the file twice: for its arrows, and then for its slices.
func readV1JSON(ctx context.Context, w *row.Writer, f *trace.File) error {
	scope, arrows := w.NewScope(""), newArrows(w)
	defer arrows.close()
	w.Fail(eachV1Event(ctx, w, f, nil, arrows.add))
	w.Place = row.Path(f.Path)
	w.Fail(arrows.join(ctx))
	var v row.V1Record
	return eachV1Event(ctx, w, f, w.Env.Diagnostics, func(e *traceevent.Event, position int64) {
		if e.Phase == 'X' {
			v.Reset(row.APICall, scope)
			v.Set(row.Correlation, arrows.id(position))
			decodeV1Slice(e, &v)
			w.AddV1(&v)
		}
	})
}

// eachV1Event calls use with each event and its position, counted from 1, until w has failed.
func eachV1Event(ctx context.Context, w *row.Writer, f *trace.File, diagnostics *trace.Diagnostics, use func(*traceevent.Event, int64)) error {
	file, err := f.Open(ctx, w.Env)
	if err != nil {
		return err
	}
	defer file.Close()
	events := traceevent.NewReader(file, f.Path, diagnostics)
	w.Place = eventPlace{events}
	for position := int64(1); w.Err() == nil; position++ {
		e, err := events.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		use(e, position)
	}
	return nil
}

// decodeV1Slice reads the table row that a slice carries as its arguments. The
// slice's own times are whole microseconds.
func decodeV1Slice(e *traceevent.Event, v *row.V1Record) {
	v.Name, v.ProcID, v.Counters = e.Name, 0, v.Counters[:0]
	if v.Table = v1Lanes[string(e.PID)]; e.Arg("KernelName") != nil {
		v.Table = row.V1Kernels
	} else if v.Table == "" {
		v.Table = row.V1Ops
	}
	for _, arg := range e.Args {
		n, isNumber := digits(arg.Text)
		switch string(arg.Key) {
		case "BeginNs":
			v.Start, _ = integer(arg.Text) // the writer counts what is missing
		case "EndNs":
			v.End, _ = integer(arg.Text)
		case "proc-id":
			v.ProcID = n
		case "args":
			v.Detail = arg.Text
		default:
			if field, ok := row.V1Fields[string(arg.Key)]; ok && isNumber {
				v.Set(field, n)
			} else if v.Table == row.V1Kernels && row.IsV1Counter(string(arg.Key)) {
				v.Counters = row.AddSample(v.Counters, arg.Key, arg.Text)
			}
		}
	}
	pid := e.Arg("pid")
	v.Old = pid != nil && bytes.Equal(pid.Text, e.PID)
}
