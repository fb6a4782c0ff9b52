package rocprof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

const (
	formatJSON = "rocprofv3 JSON"
	// Limits on the nesting of arrays and objects, and on the bytes of one
	// record or string.
	maxJSONDepth = 64
	maxJSONValue = 16 << 20
)

var jsonStart = lazy.Regexp(`^\s*\{\s*"rocprofiler-sdk-tool"\s*:`)

func findJSON(_ context.Context, _ *trace.Env, files []*trace.File) (inputs []trace.Candidate) {
	for _, f := range files {
		head := f.Head()
		head, _ = io.ReadAll(plaintext.Decode(bytes.NewReader(head[:min(len(head), 1024)]))) // what could be decoded is enough
		if jsonStart().Match(head) {
			inputs = append(inputs, oneFile(f, formatJSON, 80, readJSON))
		}
	}
	return inputs
}

// oneFile returns the candidate for a file that holds a whole run.
func oneFile(f *trace.File, format string, exactness int, read func(context.Context, *row.Writer, *trace.File) error) trace.Candidate {
	source := row.NewSource(f.Path, format, func(ctx context.Context, w *row.Writer) error { return read(ctx, w, f) })
	return trace.Candidate{Files: []*trace.File{f}, Source: source, Exactness: exactness}
}

// jsonReader streams a file of the form {"rocprofiler-sdk-tool": [process, …]}.
//
// Records refer to names by number. The profiler writes the names first, and
// then one pass is enough. Where a tool has reordered the members, the first
// pass skips the records and a second one reads them.
//
// After an error nothing more is read, and every loop over members or elements ends.
type jsonReader struct {
	w    *row.Writer
	file *trace.File
	in   *jsontext.Decoder
	err  error

	processes []*jsonProcess
	second    bool
	markers   *row.Join // of markers with their texts, by correlation id
	row       row.Row
	record    jsonRecord
	samples   []row.Sample
}

// String is the reader's place.
func (r *jsonReader) String() string {
	return fmt.Sprintf("%s (byte %d)", r.file.Path, r.in.InputOffset())
}

func readJSON(ctx context.Context, w *row.Writer, f *trace.File) error {
	r := &jsonReader{w: w, file: f, markers: w.NewJoin(func(text, last []byte) []byte { return append(text[:0], last...) })}
	defer r.markers.Close()
	w.Place = r
	w.Fail(r.pass(ctx))
	if r.second = slices.ContainsFunc(r.processes, func(p *jsonProcess) bool { return len(p.postponed) > 0 }); r.second && w.Err() == nil {
		w.Fail(r.pass(ctx))
	}
	w.Place = row.Path(f.Path)
	for marker, text := range r.markers.Held(ctx) {
		if len(text) > 0 {
			marker.Name = text
		}
		w.Add(marker)
	}
	return nil
}

func (r *jsonReader) pass(ctx context.Context) error {
	file, err := r.file.Open(ctx, r.w.Env)
	if err != nil {
		return err
	}
	defer file.Close()
	source := &boundedReader{Reader: plaintext.Decode(file)}
	r.in = jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	source.decoder, r.err = r.in, nil
	index := 0
	for name := range r.members {
		if string(name) != "rocprofiler-sdk-tool" {
			r.skip()
			continue
		}
		for range r.elements {
			r.process(index)
			index++
		}
	}
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(r.err, io.ErrUnexpectedEOF):
		if !r.second {
			r.w.Count(row.TruncatedFile, "the file is cut off; the records before this place were read")
		}
		return nil
	case errors.As(r.err, &syntax):
		return fmt.Errorf("%s (byte %d): invalid JSON: %w", r.file.Path, syntax.ByteOffset, syntax.Err)
	case errors.Is(r.err, errLongValue):
		return r.w.Errorf("%w", errLongValue)
	}
	return r.err
}

var errLongValue = fmt.Errorf("a value is longer than the limit of %d MiB", maxJSONValue>>20)

// boundedReader keeps the decoder from buffering a value of any size.
type boundedReader struct {
	io.Reader
	decoder *jsontext.Decoder
	read    int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.read-b.decoder.InputOffset() > maxJSONValue {
		return 0, errLongValue
	}
	n, err := b.Reader.Read(p)
	b.read += int64(n)
	return n, err
}

func (r *jsonReader) failf(format string, args ...any) {
	r.err = cmp.Or(r.err, r.w.Errorf(format, args...))
}

// token reads a token, and returns its kind.
func (r *jsonReader) token() jsontext.Kind {
	var token jsontext.Token
	if r.err == nil {
		token, r.err = r.in.ReadToken()
	}
	return token.Kind()
}

// value reads a small value, and reports whether it could.
func (r *jsonReader) value() (value jsontext.Value, ok bool) {
	if r.err == nil {
		value, r.err = r.in.ReadValue()
	}
	return value, r.err == nil
}

// open reads the bracket that starts an object or array. It reports false for null.
func (r *jsonReader) open(bracket jsontext.Kind) bool {
	kind := r.token()
	if kind != bracket && kind != 'n' {
		r.failf("found %v where rocprofv3 writes %v, at %.200s", kind, bracket, r.in.StackPointer())
	}
	return kind == bracket
}

// members yields the names in an object. The loop reads each one's value, which ends the name's validity.
func (r *jsonReader) members(yield func(name []byte) bool) {
	if r.open('{') {
		for r.in.PeekKind() != '}' {
			if name, ok := r.value(); !ok || !yield(name[1:len(name)-1]) {
				return
			}
		}
		r.token()
	}
}

// elements yields before each element of an array, which the loop reads.
func (r *jsonReader) elements(yield func() bool) {
	if r.open('[') {
		for r.in.PeekKind() != ']' {
			if r.err = cmp.Or(r.err, r.w.Err()); r.err != nil || !yield() {
				return
			}
		}
		r.token()
	}
}

// skip passes over a value of any size.
func (r *jsonReader) skip() {
	for depth := r.in.StackDepth(); r.token() != 0 && r.in.StackDepth() > depth; {
		if r.in.StackDepth() > maxJSONDepth {
			r.failf("values nest deeper than the limit of %d", maxJSONDepth)
		}
	}
}

// decode reads a small value into v, and reports whether it could.
func (r *jsonReader) decode(v any) bool {
	if value, ok := r.value(); ok {
		if err := json.Unmarshal(value, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
			r.failf("%w", err)
		}
	}
	return r.err == nil
}

// each decodes the elements of an array one at a time.
func each[T any](r *jsonReader) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		r.elements(func() bool {
			element := new(T)
			return r.decode(element) && yield(element)
		})
	}
}
