package rocprof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/rocm/internal/csvscan"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// csvReader decodes the rows of one file.
type csvReader struct {
	*header
	w      *row.Writer
	in     *csvscan.Scanner
	scopes *scopes
	row    row.Row

	numbers, agents []column
	counters        []counterColumn

	domain, kernel, value int // columns, or -1

	rows    int64
	cut     bool // the last row is incomplete
	samples []row.Sample
	ranges  row.Ranges
	exact   bool // some timestamp has kept a digit after its 15th, or needs none
}

type column struct {
	index int
	field row.Field
}

type counterColumn struct {
	index int
	name  []byte
}

// String is the reader's place.
func (r *csvReader) String() string { return fmt.Sprintf("%s:%d", r.file.Path, r.line+r.in.Line()) }

// open returns a scanner of the file's rows, and what closes it.
func (h *header) open(ctx context.Context, env *trace.Env) (in *csvscan.Scanner, done func(), err error) {
	file, err := h.file.Open(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	text := plaintext.Watch(plaintext.Decode(file), h.file.Path, env.Diagnostics)
	if _, err := io.CopyN(io.Discard, text, int64(h.offset)); err != nil {
		_ = file.Close()
		return nil, nil, fmt.Errorf("%s: %w", h.file.Path, err)
	}
	in = csvscan.New(text, h.separator)
	return in, func() { in.Close(); _ = file.Close() }, nil
}

func readCSV(ctx context.Context, w *row.Writer, h *header, scopes *scopes) error {
	in, done, err := h.open(ctx, w.Env)
	if err != nil {
		return err
	}
	defer done()
	r := newCSVReader(w, h, scopes)
	r.in = in
	w.Place = r
	for w.Err() == nil && r.in.Scan() {
		r.record()
	}
	switch err := r.in.Err(); {
	case w.Err() != nil:
		return w.Err()
	case r.cut || errors.Is(err, io.ErrUnexpectedEOF):
		w.Count(row.TruncatedFile, "the file is cut off; the rows before this place were read")
	case errors.Is(err, csvscan.ErrTooLong):
		return w.Errorf("%w", err)
	case err != nil:
		return err
	case r.rows == 0 && h.table == kernelTable: // the profiler writes no file if it has no rows
		w.Env.Diagnostics.Count(row.TruncatedFile, "%s: the file has a header and no kernels", h.file.Path)
	}
	if !r.exact && r.rows >= 4 { // enough that chance is no explanation
		w.Env.Diagnostics.Count(row.RoundedTimestamps, "%s: every timestamp has 0 as its 16th digit, as after a spreadsheet, which keeps 15", h.file.Path)
	}
	r.ranges.Finish(w)
	return nil
}

func newCSVReader(w *row.Writer, h *header, scopes *scopes) *csvReader {
	r := &csvReader{
		header: h, w: w, scopes: scopes,
		domain: h.column("domain", "kind"), kernel: h.column("kernelname"), value: h.column("countervalue"),
	}
	wide := h.table == v1KernelTable || h.table == v2KernelTable
	for i, title := range h.titles {
		name := fold(title)
		switch field, ok := csvFields[name]; {
		case h.table == agentTable, name == "index" && h.table != v1KernelTable, h.columns[name] != i, i == h.guid:
		case ok && (field == row.Agent || field == row.Source || field == row.Destination):
			r.agents = append(r.agents, column{i, field})
		case ok:
			r.numbers = append(r.numbers, column{i, field})
		case wide && name != "" && !strings.Contains(notCounters, " "+name+" "):
			r.counters = append(r.counters, counterColumn{i, []byte(title)})
		}
	}
	return r
}

// width returns how many fields the scanner's record has, without empty ones after the last column.
func (h *header) width(in *csvscan.Scanner) int {
	n := in.Len()
	for n > len(h.titles) && len(in.Field(n-1)) == 0 {
		n--
	}
	return n
}

// record decodes the scanner's record, whatever its shape.
func (r *csvReader) record() {
	in, want := r.in, len(r.titles)
	n := r.width(in)
	switch {
	case in.CutOff(), in.Unterminated() && (n < want || len(in.Field(want-1)) == 0 && r.isAlwaysFilled(want-1)) && !r.blank():
		r.cut = true
		return
	case n == want:
	case r.blank():
		return
	case (n == 0 || n > want) && in.Resplit(want, r.textColumn()) && r.hasTimes():
		r.w.Count(row.UnescapedText, "a name holds quotes or separators that are not escaped; the other columns were found around it")
	case n > max(r.start, r.end, r.name) && n < want && r.table != agentTable && r.hasTimes():
		in.Pad(want)
		r.w.Count(row.ShortRow, "a row lacks its last columns")
	default:
		r.w.Count(row.MalformedRow, "skipped a row that does not have the header's columns")
		return
	}
	if r.isTotal() {
		r.w.Count(row.TotalsRow, "skipped a row of totals")
		return
	}
	if r.row.Reset(row.Kernel, nil); r.table != agentTable {
		if !r.times() {
			return
		}
		r.fields()
	}
	scope := r.scopes.get(r.field(r.guid), &r.row)
	if r.row.Scope = scope.Scope; r.table == agentTable {
		r.agent(scope)
		return
	}
	for _, c := range r.agents {
		if key, ok := r.row.Get(c.field); ok {
			scope.agents.use(key)
		}
	}
	if last := want - 1; last != r.end && in.OpenEnded(last) { // an end that is cut short lies before its start
		r.w.Env.Diagnostics.Count(row.UnterminatedRow, "%s: the last row has no line end: if the file was cut off, its %s may lack digits", r, r.titles[last])
	}
	r.add()
}

// isAlwaysFilled reports whether the profiler writes a number in a column.
func (r *csvReader) isAlwaysFilled(i int) bool {
	return i == r.start || i == r.end || i == r.value || slices.ContainsFunc(r.numbers, func(c column) bool { return c.index == i })
}

func (r *csvReader) blank() bool {
	for i := range r.in.Len() {
		if len(bytes.TrimSpace(r.in.Field(i))) > 0 {
			return false
		}
	}
	return r.in.Len() > 0
}

// isTotal reports whether the row is a sum that someone added in a spreadsheet.
func (r *csvReader) isTotal() bool {
	first := r.in.Field(0)
	isSum := len(first) == 3 && bytes.EqualFold(first, []byte("sum")) || len(first) == 5 && bytes.EqualFold(first, []byte("total"))
	return isSum && (r.name != 0 || len(r.field(r.domain)) == 0)
}

func (r *csvReader) hasTimes() bool {
	_, err := integer(r.field(r.start))
	_, endErr := integer(r.field(r.end))
	return err == nil && endErr == nil
}

// field returns a column's text, or nothing if the file lacks the column.
func (r *csvReader) field(i int) []byte {
	if i < 0 {
		return nil
	}
	return r.in.Field(i)
}

// integerIn reads a column of the scanner's record as a whole number.
func integerIn(in *csvscan.Scanner, column int) (int64, error) {
	if n, ok := in.Number(column); ok {
		return n, nil
	}
	return integer(in.Field(column))
}

// times sets the row's start and end, and reports whether it is an event.
func (r *csvReader) times() bool {
	if r.start < 0 || r.end < 0 {
		if !r.blank() {
			r.w.Count(row.CounterWithoutTime, "skipped a counter: rocprofv3 gives them no timestamps before ROCm 6.3")
		}
		return false
	}
	var err error
	failed := r.start
	if r.row.Start, err = integerIn(r.in, r.start); err == nil {
		failed = r.end
		r.row.End, err = integerIn(r.in, r.end)
	}
	switch {
	case err == nil && r.row.End < r.row.Start && r.in.Unterminated() && r.end == len(r.titles)-1:
		r.cut = true
	case err == nil:
		r.exact = r.exact || r.row.Start < 1e15 || r.row.Start%10 != 0 || r.row.End%10 != 0
		if r.rows++; r.row.Start > 0 && r.row.End > 0 {
			r.row.Start, r.row.End = r.row.Start+r.file.Offset, r.row.End+r.file.Offset
		}
		return true
	case r.blank():
	case err == errEmpty:
		r.w.Count(row.MalformedRow, "skipped a row without timestamps")
	case fold(string(r.in.Field(failed))) == fold(r.titles[failed]):
		r.w.Count(row.RepeatedHeader, "skipped a second header; ids may repeat where files were joined")
	default:
		r.badValue(failed, err)
	}
	return false
}

func (r *csvReader) badValue(column int, err error) {
	r.w.Fail(r.w.Errorf("%s %.40q %w", r.titles[column], r.in.Field(column), err))
}

func (r *csvReader) fields() {
	for _, c := range r.numbers {
		if n, ok := r.in.Number(c.index); ok {
			r.row.Set(c.field, n)
			continue
		}
		text := r.in.Field(c.index)
		switch n, err := integer(text); {
		case err == nil:
			r.row.Set(c.field, n)
		case err == errEmpty:
		case c.field <= row.Queue: // without these, the row would land on the wrong track
			r.badValue(c.index, err)
		default:
			r.w.Env.Diagnostics.Count(row.BadNumber, "%s: left out %s %.40q, which %v", r, r.titles[c.index], text, err)
		}
	}
	for _, c := range r.agents {
		key, ok := agentKey(r.in.Field(c.index))
		switch {
		case ok && (r.table == v1KernelTable || r.table == v2KernelTable):
			r.row.Set(c.field, row.GPU(key))
		case ok:
			r.row.Set(c.field, key)
		case len(bytes.Trim(r.in.Field(c.index), ` "`)) > 0:
			r.badValue(c.index, errors.New("is not an agent"))
		}
	}
}

// add gives the row its kind and its texts.
func (r *csvReader) add() {
	e := &r.row
	e.Name, e.Domain = r.in.Text(r.name), bytes.TrimSpace(r.field(r.domain))
	if r.table == hostTable {
		e.Kind = row.HostKind(e.Domain)
	}
	if e.Kind != row.Marker && r.table != v2MarkerTable { // a marker's text is the user's
		if e.Name = bytes.TrimSpace(e.Name); len(e.Name) == 0 {
			r.w.Count(row.MissingName, "a row has no name")
			e.Name = []byte("unknown")
		}
	}
	switch r.table {
	case hostTable:
		if thread, ok := e.Get(row.Thread); ok && thread == 0 && e.Kind == row.Marker {
			e.Clear(row.Thread)
			e.Set(row.Async, 1)
		}
	case copyTable:
		e.Kind = row.Copy
	case allocationTable:
		e.Kind = row.Allocation
	case counterTable:
		value, err := float(r.in.Field(r.value), r.separator)
		if err != nil {
			r.badValue(r.value, errors.New("is not a number"))
		}
		r.samples = append(r.samples[:0], row.Sample{Name: e.Name, Value: value})
		if e.Name = nil; r.kernel >= 0 {
			e.Name = bytes.TrimSpace(r.in.Text(r.kernel))
		}
		r.w.AddCounters(e, r.samples)
		return
	case v1KernelTable, v2KernelTable:
		if r.table == v1KernelTable {
			e.Domain = v1KernelDomain
		}
		r.samples = r.samples[:0]
		for _, c := range r.counters {
			if value, err := float(r.in.Field(c.index), r.separator); err == nil {
				r.samples = append(r.samples, row.Sample{Name: c.name, Value: value})
			} else if len(bytes.TrimSpace(r.in.Field(c.index))) > 0 {
				r.w.Env.Diagnostics.Count(row.BadNumber, "%s: left out %s %.40q, which is not a number", r, c.name, r.in.Field(c.index))
			}
		}
		r.w.Add(e)
		r.w.AddCounters(e, r.samples)
		return
	case v2OpTable:
		if e.Kind = row.OperationKind(e.Name); e.Kind == row.Kernel && len(r.field(r.kernel)) > 0 {
			e.Name = r.in.Text(r.kernel)
		}
	case v2MarkerTable:
		id, _ := integer(r.field(r.column("roctxid"))) // none is as good as 0
		r.ranges.Add(r.w, e, id)
		return
	}
	r.w.Add(e)
}

var v1KernelDomain = []byte(row.V1Kernels)
