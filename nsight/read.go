package nsight

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/trace"
)

// The diagnostics. docs/nsight.md explains them.
var (
	zeroTimestamp   = trace.Declare("zero_timestamp", trace.EventsLost)
	unreadRecord    = trace.Declare("unread_record", trace.EventsLost)
	profilerWarning = trace.Declare("profiler_warning", trace.EventsLost)
	endBeforeStart  = trace.Declare("end_before_start", trace.TimesChanged)
	unreadDetail    = trace.Declare("unread_detail", trace.NoEffect)
	duplicateCall   = trace.Declare("duplicate_call", trace.NoEffect)
	missingName     = trace.Declare("missing_name", trace.NoEffect)
	invalidUTF8     = trace.Declare("invalid_utf8", trace.NoEffect)
)

const unnamed = "unknown"

// A reader reads one export.
type reader struct {
	system
	env    *trace.Env
	path   string
	sorter *trace.Sorter
	names  *strtab.Table
	record record // for offset
	// The two commonest events are used again.
	lastKernel Kernel
	lastCall   APICall
}

// read yields the events of an export:
//
//  1. Read what it says of processes, threads and devices.
//  2. Pack each row of each table of events into a few bytes, and sort them.
//  3. Close the database, and decode the rows in time order.
func read(ctx context.Context, env *trace.Env, f *trace.File, yield func(trace.Event, error) bool) error {
	memory, forSort := cmp.Or(max(env.Memory, 0), trace.DefaultMemory), *env
	forSort.Memory = max(memory/4*3, 1)
	r := &reader{system: newSystem(env), env: env, path: f.Path, sorter: trace.NewSorter(&forSort)}
	r.names = strtab.New(memory / 8)
	defer r.sorter.Close()
	if err := sqlitefile.With(ctx, env, f, func(db *sqlitefile.DB) { r.load(db, memory/8) }); err != nil {
		return err
	}
	r.names.Seal()
	r.names.Clean = nil // which holds the database
	env.Announce(r.settle())
	if err := r.sorter.Shift(ctx, r.offset); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	for b := range parallel.Ahead(env.Workers, 3, func(b *batch, send func(*batch) *batch) { r.merge(ctx, b, send) }) {
		for i := range b.count {
			rec := &b.records[i]
			if event := rec.table.decode(r, rec); event != nil && !yield(event, nil) {
				return nil
			}
		}
		if b.err != nil {
			return fmt.Errorf("%s: %w", f.Path, b.err)
		}
	}
	return nil
}

// A batch is some records in time order. Another goroutine merges and unpacks them, so that
// the caller's is left to the handlers.
type batch struct {
	records [512]record
	count   int
	err     error // what follows them
}

func (r *reader) merge(ctx context.Context, b *batch, send func(*batch) *batch) {
	text := 0
	for sorted, err := range r.sorter.All(ctx) {
		if b.err = err; err != nil {
			break
		}
		r.unpack(sorted, &b.records[b.count])
		if b.count, text = b.count+1, text+len(sorted.Payload); b.count == len(b.records) || text > 1<<20 {
			if b = send(b); b == nil {
				return
			}
			b.count, text = 0, 0
		}
	}
	send(b)
}

var versioned = lazy.Regexp(`^cu\w+_v\d{4,}$`)

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (r *reader) load(db *sqlitefile.DB, memory int64) {
	texts := db.NewLookup("SELECT value FROM StringIds WHERE id = ?", memory)
	defer texts.Close()
	r.names.Clean = func(name string) (string, bool) {
		if strings.HasPrefix(name, "cu") && versioned().MatchString(name) {
			return name[:strings.LastIndex(name, "_v")], true
		}
		valid := utf8.ValidString(name)
		if !valid {
			r.env.Diagnostics.Count(invalidUTF8, "%s: replaced invalid UTF-8 in a string with U+FFFD", db)
		}
		return validText(name), valid
	}
	r.describe(db, texts)
	for i := range tables {
		r.scan(db, texts, i)
	}
	r.countUnread(db)
	r.countWarnings(db)
}

// scan sorts the rows of a table. A packed row is the table's index, whether the row has no
// end, its name, and its numbers plus one.
func (r *reader) scan(db *sqlitefile.DB, texts *sqlitefile.Lookup, index int) {
	const atStart, atEnd, atNameID, atText, firstNumber = 0, 1, 2, 3, 4
	t, rec := &tables[index], &record{}
	columns := append([]string{t.start, t.end, t.nameID, "text"}, t.numbers...)
	if present := db.Columns(t.name); present != nil { // old exports have text in place of textId
		for _, column := range []string{t.start, t.end, t.numbers[atOwner], t.nameID} {
			if !slices.Contains(present, column) && column != "" && column != "textId" {
				db.Fail(fmt.Errorf("%s: the table %s has no column %s", db.Path, t.name, column))
			}
		}
	}
	count := func(name, message string) { r.env.Diagnostics.Count(name, "%s: %s", db, message) }
	var b []byte
	for row := range db.Select(t.name, columns...) {
		if rec.text = texts.Text(row, atNameID); rec.text == nil {
			rec.text = row.Bytes(atText)
		}
		rec.numbers = rec.numbers[:0]
		for i := firstNumber; i < len(columns); i++ {
			n, ok := row.Optional(i)
			if !ok {
				n = Absent
			}
			rec.numbers = append(rec.numbers, n)
		}
		if t.note != nil && !t.note(r, rec) {
			continue
		}
		start, hasStart := row.Optional(atStart)
		end, hasEnd := row.Optional(atEnd)
		var open byte
		switch {
		case hasStart && !hasEnd && t.name == nvtxTable:
			end, open = start, 1
		case !hasStart || !hasEnd || end == 0 && start >= 0 && t.start != t.end:
			count(zeroTimestamp, "skipped a record whose start or end is missing")
			continue
		case end < start:
			count(endBeforeStart, "a record ends before it starts, and was given no length")
			end = start
		}
		if rec.text == nil && t.nameID != "" {
			count(missingName, "a record has no name, or one that the export does not hold")
			rec.text = []byte(unnamed)
		}
		b = strtab.Append(append(b[:0], byte(index), open), r.names.Text(rec.text))
		for _, n := range rec.numbers {
			b = binary.AppendUvarint(b, uint64(n+1))
		}
		db.Fail(r.sorter.Add(start, end, b))
	}
}

func (r *reader) unpack(sorted trace.Record, rec *record) {
	b := sorted.Payload
	rec.table, rec.Timing, rec.open, rec.numbers = &tables[b[0]], sorted.Timing, b[1] != 0, rec.numbers[:0]
	var c strtab.Cursor
	c.Open(r.names, b, 2)
	for rec.name = c.Text(); c.At < len(b); {
		rec.numbers = append(rec.numbers, int64(c.Number())-1)
	}
}

// offset returns how far the build shifts a row.
func (r *reader) offset(sorted trace.Record) int64 {
	r.unpack(sorted, &r.record)
	t, n := r.record.table, r.record.numbers
	if !strings.HasPrefix(t.numbers[atOwner], "global") {
		return r.env.Offset(callstack.TrackInfo{Clock: r.env.Clock(metricsClock)})
	}
	p := r.process(n[atOwner])
	offset := r.env.Offset(p.info(nil))
	if t.onDevice {
		offset = r.env.Offset(p.info(r.device(p, n[atDevice])))
	}
	return offset
}

// countUnread counts the rows of the other tables that have times. Those that last are calls or
// work, but for CUDA's own, which like samples and switches of context say more about what is read.
func (r *reader) countUnread(db *sqlitefile.DB) {
	for _, name := range db.Tables {
		columns := db.Columns(name)
		read := slices.ContainsFunc(tables, func(t table) bool { return t.name == name })
		if read || name == "DIAGNOSTIC_EVENT" || !slices.Contains(columns, "start") && !slices.Contains(columns, "timestamp") {
			continue
		}
		diagnostic := unreadDetail
		if slices.Contains(columns, "end") && !strings.HasPrefix(name, "CUDA_") {
			diagnostic = unreadRecord
		}
		r.env.Diagnostics.Add(diagnostic, db.Count(name), "%s: the table %.80s is not read", db.Path, name)
	}
}

var lostEvents = lazy.Regexp(`^Not all (CUDA|NVTX|MPI) events|CUPTI_ERROR|(?i)\b(events?|records?)\b.*\b(lost|dropped)\b`)

// countWarnings passes on what the profiler says it may have lost. It says the same
// of every shell and helper that it had to stop, which had nothing to lose.
func (r *reader) countWarnings(db *sqlitefile.DB) {
	const warning, failure = 2, 3
	for row := range db.Select("DIAGNOSTIC_EVENT", "severity", "text", "globalPid") {
		if severity := row.Int(0); (severity == failure || severity == warning && r.process(row.Int(2)).works) && lostEvents().Match(row.Bytes(1)) {
			r.env.Diagnostics.Count(profilerWarning, "%s: Nsight Systems says %.200q", db.Path, row.Text(1))
		}
	}
}
