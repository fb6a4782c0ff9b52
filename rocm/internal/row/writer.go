package row

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/stateline-go/stateline/internal/gpu"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/internal/symbol"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/trace"
)

// maxScopes bounds the recordings in one source.
const maxScopes = 1 << 16

// Writer collects the rows of one source. It remembers the first failure, and takes no rows
// after that, so a reader need only look at Err between records. It is not safe for concurrent use.
type Writer struct {
	// Env is what the reader may use. Its Memory is the reader's own share.
	Env *trace.Env
	// Place says where the reader is, as "file:line". It is only asked when a
	// message is kept.
	Place fmt.Stringer

	err            error
	kept           int64 // the reader's share once all is read
	sorter         *trace.Sorter
	scopes         []*Scope
	names, kernels *strtab.Table // the first has the domains too
	invalid        bool          // a string of the row is not UTF-8
	launches       bool          // a host call has a correlation id
	packed         []byte
	kinds          uint // a bit for each Kind that it has
}

// newWriter divides the memory: 5/8 to the sort, 1/8 to names, 1/4 to the reader.
func newWriter(env *trace.Env) *Writer {
	memory := cmp.Or(max(env.Memory, 0), trace.DefaultMemory)
	forSort, forReader := *env, *env
	forSort.Memory, forReader.Memory = max(memory/8*5, 1), max(memory/4, env.Scratch/4, 1)
	forSort.Scratch = env.Scratch / 8 * 5
	w := &Writer{Env: &forReader, kept: memory / 4, sorter: trace.NewSorter(&forSort), names: strtab.New(memory / 32), kernels: strtab.New(memory / 32 * 3)}
	w.names.Clean = w.clean
	w.kernels.Clean = func(name string) (string, bool) {
		name, valid := w.clean(name)
		return symbol.Kernel(name), valid
	}
	return w
}

// clean makes a string valid UTF-8. One that was not stays out of the tables, and so is counted each time.
func (w *Writer) clean(s string) (text string, valid bool) {
	valid = utf8.ValidString(s)
	w.invalid = w.invalid || !valid
	return validText(s), valid
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// NewScope starts a scope whose files begin with prefix.
func (w *Writer) NewScope(prefix string) *Scope {
	if len(w.scopes) == maxScopes {
		w.Fail(w.Errorf("more than %d recordings in one input", maxScopes))
	}
	s := &Scope{
		Prefix: prefix, Agents: map[int64]*rocm.Agent{}, w: w, index: len(w.scopes), clock: w.Env.Clock(fmt.Sprint(len(w.scopes), "/")),
		owners: map[int64]int64{}, pids: map[int64]bool{}, counted: map[int64]bool{},
	}
	w.scopes = append(w.scopes, s)
	return s
}

// origin describes what has been read. A pass that only collects counters repeats the run.
func (w *Writer) origin() trace.Origin {
	o := trace.Origin{Repeat: w.kinds == 1<<Counter}
	if len(w.scopes) > 0 {
		o.Clock, o.Life = w.scopes[0].Host, w.scopes[0].Life
	}
	names := map[string]int{}
	for _, s := range w.scopes {
		for _, pid := range s.allPIDs() {
			o.Roots = append(o.Roots, gpu.Numbered(names, strings.TrimSpace("Process "+(&rocm.Process{PID: pid, Prefix: validText(s.Prefix)}).String())))
		}
	}
	for _, s := range w.scopes {
		if s.Host != o.Clock || s.Life.Start <= 0 { // then no one stretch is known to hold all
			o.Life = trace.Timing{}
			break
		}
		o.Life = trace.Timing{Start: min(o.Life.Start, s.Life.Start), End: max(o.Life.End, s.Life.End)}
	}
	return o
}

// Count records a diagnostic at the reader's place.
func (w *Writer) Count(name, message string) {
	w.Env.Diagnostics.Count(name, "%s: %s", w.Place, message)
}

// Errorf returns an error that starts with the reader's place.
func (w *Writer) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", w.Place, fmt.Errorf(format, args...))
}

// Fail makes the source fail, unless err is nil.
func (w *Writer) Fail(err error) { w.err = cmp.Or(w.err, err) }

// Err returns the first failure.
func (w *Writer) Err() error { return w.err }

// Add takes a row. One without real times is skipped and counted, and one that
// ends before it starts loses its length.
//
// A packed row is its kind, scope, name, domain, detail, the set of its fields
// and their values, all as varints.
func (w *Writer) Add(r *Row) {
	end := r.End
	r.Clear(recordedEnd)
	switch {
	case w.err != nil:
		return
	case r.Kind == Counter && r.Start == 0 && end == 0:
		w.Count(CounterWithoutTime, "skipped a counter that has no timestamps, as before ROCm 6.3")
		return
	case r.Kind == Counter && !r.isFinite():
		w.Count(BadNumber, "skipped a counter whose value is not a finite number")
		return
	case r.Start <= 0 || end <= 0:
		w.Count(ZeroTimestamp, "skipped a record whose start or end is missing, zero or negative")
		return
	case end < r.Start:
		if r.Kind == Counter { // the call builder counts the others, as it flags them
			w.Count(EndBeforeStart, "a counter's dispatch ends before it starts, and was given no length")
		}
		r.Set(recordedEnd, end)
		end = r.Start
	}
	if id, ok := r.Get(Correlation); id == 0 { // how the profilers say that there is none
		r.Clear(Correlation)
	} else if ok && r.Kind <= Overhead {
		w.launches = true
	}
	r.Scope.note(r)
	w.kinds |= 1 << r.Kind

	b := binary.AppendUvarint(append(w.packed[:0], byte(r.Kind)), uint64(r.Scope.index))
	b = strtab.Append(strtab.Append(b, w.table(r.Kind == Kernel).Text(r.Name)), w.names.Text(r.Domain))
	switch {
	case r.Kind == Counter || len(r.Detail) == 0: // a counter's is a kernel, and arguments seldom repeat
		b = strtab.Append(b, w.kernels.Text(r.Detail))
	case utf8.Valid(r.Detail):
		b = strtab.AppendInline(b, r.Detail)
	default:
		b, w.invalid = strtab.AppendInline(b, validText(string(r.Detail))), true
	}
	if w.invalid {
		w.invalid = false
		w.Count(InvalidUTF8, "replaced invalid UTF-8 in a string with U+FFFD")
	}
	b = binary.LittleEndian.AppendUint32(b, r.present)
	for set := r.present; set != 0; set &= set - 1 {
		b = binary.AppendUvarint(b, uint64(r.values[bits.TrailingZeros32(set)]))
	}
	w.packed, w.err = b, w.sorter.Add(r.Start, end, b)
}

func (w *Writer) table(ofKernels bool) *strtab.Table {
	if ofKernels {
		return w.kernels
	}
	return w.names
}
