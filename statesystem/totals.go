package statesystem

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/tally"
	"github.com/stateline-go/stateline/internal/varint"
)

// Totals spare a profile of the whole run the reading of its calls:
//
//  1. As a pager writes a page of spans of strings, it adds them to a table for their attribute's
//     parent, by string and first column. The second column is taken off for their self time.
//  2. The tables are written when they outgrow their share of the memory, and in the end.
//  3. If they then turn out to be hardly smaller than the spans, no more pages are added.
//
// So the totals cover each attribute's first rows, and the history says how many. A reader adds
// up a parent's tables, and reads the rest of the rows, which is mostly less than a page.

// minSaving is how many spans an entry must stand for, on average, for totals to go on.
const minSaving = 8

// shortestFirstPage keeps out the attributes of a run with very many, whose pages are cut short for want of memory.
const shortestFirstPage = 4 * minSaving

// totals lists what has been summed up.
type totals struct {
	tables  map[Quark][]blockfile.Ref // by parent
	covered []int64                   // by attribute, unless it is nil
}

// totalsWriter is what the pagers of a build share.
type totalsWriter struct {
	mu      sync.RWMutex // is read-locked while a table is in use
	open    sync.Map     // of *totalsTable, by parent
	written map[Quark][]blockfile.Ref
	stopped bool

	entries, spans atomic.Int64 // in the open tables
}

type totalsTable struct {
	mu     sync.Mutex
	sums   []tally.Keyed
	slots  []int32 // a position in sums plus 1, or 0; at most a quarter are taken
	loaded int64   // by warm, so that its loads are not optimised away
}

func (t *totalsTable) slot(code, tag int64) *int32 {
	// Codes are mostly dense, so that they collide least if they are not scattered.
	for i, step := uint64(code), uint64(code^tag<<20)*0x9e3779b97f4a7c15>>32|1; ; i += step {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		if *slot == 0 || t.sums[*slot-1].Code == code && t.sums[*slot-1].Tag == tag {
			return slot
		}
	}
}

// warm loads the sums that some codes most likely have, so that their cache misses overlap.
func (t *totalsTable) warm(codes []int64) {
	var loaded int64
	sums, slots := t.sums, t.slots
	for _, code := range codes {
		if i := uint(slots[int(code)&(len(slots)-1)] - 1); i < uint(len(sums)) {
			loaded += sums[i].Code + int64(sums[i].Squares[2])
		}
	}
	t.loaded = loaded
}

// add adds a sum that the table lacks, and returns its slot.
func (t *totalsTable) add(code, tag int64) *int32 {
	if t.sums = append(t.sums, tally.Keyed{Code: code, Tag: tag}); 4*len(t.sums) > len(t.slots) {
		t.slots = make([]int32, 2*len(t.slots))
		for i, sum := range t.sums[:len(t.sums)-1] {
			*t.slot(sum.Code, sum.Tag) = int32(i + 1)
		}
	}
	slot := t.slot(code, tag)
	*slot = int32(len(t.sums))
	return slot
}

// sumUp adds a page that is about to be written to the totals, if all before it are in them.
func (p *pager) sumUp(q Quark, l *backlog, columns [][]int64, e *entry) {
	if l.summed < 0 || len(columns) < colDuration+3 {
		return
	}
	w, parent := &p.build.totals, p.build.root.Parent(q)
	if l.summed == 0 && e[entryRows] < min(shortestFirstPage, int64(p.pageSize)) || parent == Root || e.kind() != KindString || e[entryCount] != e[entryRows] || !w.add(parent, int64(q)<<tally.RowBits|l.summed, columns) {
		l.summed = ^l.summed
		return
	}
	if l.summed += e[entryRows]; w.entries.Load()*int64(unsafe.Sizeof(tally.Keyed{})) > p.build.options.Memory/4 {
		w.write(p)
	}
}

// add adds a page whose first span has an id, and reports whether totals are still kept.
func (w *totalsWriter) add(parent Quark, first int64, columns [][]int64) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.stopped {
		return false
	}
	known, ok := w.open.Load(parent)
	if !ok {
		known, _ = w.open.LoadOrStore(parent, &totalsTable{slots: make([]int32, 16)})
	}
	t := known.(*totalsTable)
	t.mu.Lock()
	defer t.mu.Unlock()
	codes, before := columns[colValue], len(t.sums)
	durations, tags, covered := columns[colDuration][:len(codes)], columns[colDuration+1][:len(codes)], columns[colDuration+2][:len(codes)]
	t.warm(codes)
	for i, code := range codes {
		slot := t.slot(code, tags[i])
		if *slot == 0 {
			slot = t.add(code, tags[i])
		}
		t.sums[*slot-1].Add(first+int64(i), durations[i], durations[i]-covered[i])
	}
	w.spans.Add(int64(len(codes)))
	w.entries.Add(int64(len(t.sums) - before))
	return true
}

// write writes and frees the open tables.
func (w *totalsWriter) write(p *pager) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = w.stopped || w.spans.Swap(0) < minSaving*w.entries.Swap(0)
	var block []byte
	for parent, t := range w.open.Range {
		block = block[:0]
		for _, s := range t.(*totalsTable).sums {
			block = varint.AppendInts(block, s.Code, s.Tag, s.Calls, s.Total, s.Self, s.Least, s.Greatest, s.Slowest,
				int64(s.Squares[0]), int64(s.Squares[1]), int64(s.Squares[2]))
		}
		w.written[parent.(Quark)] = append(w.written[parent.(Quark)], p.write(block))
	}
	w.open.Clear()
}

// writeTotalsIndex writes the last tables and the list of all. It returns no reference if there are none.
func (b *Builder) writeTotalsIndex() (index blockfile.Ref) {
	w := &b.build.totals
	w.write(b.feeds[0].pager)
	b.fail(b.feeds[0].pager.err)
	var block []byte
	for q := range Quark(b.Len()) {
		summed := b.build.backlog(q).summed
		if summed = max(summed, ^summed); summed == 0 && w.written[q] == nil {
			continue
		}
		for _, n := range []int64{int64(q), summed, int64(len(w.written[q]))} {
			block = binary.AppendUvarint(block, uint64(n))
		}
		for _, ref := range w.written[q] {
			block = appendRef(block, ref)
		}
	}
	if block == nil {
		return index
	}
	return b.write(block)
}

func readTotalsIndex(file *blockfile.File, index blockfile.Ref, attributes int) (t totals, err error) {
	if index.Size == 0 {
		return t, nil
	}
	t = totals{map[Quark][]blockfile.Ref{}, make([]int64, attributes)}
	return t, parseBlock(file, index, "list of totals", func(p *parser) {
		q := p.count()
		if q >= int64(attributes) {
			p.fail()
			return
		}
		t.covered[q] = p.count()
		for n := p.count(); n > 0 && !p.bad; n-- {
			t.tables[Quark(q)] = append(t.tables[Quark(q)], p.ref())
		}
	})
}

func (h *History) totals() (totals, error) {
	if !h.Complete() || h.of != nil {
		return totals{}, nil
	}
	return h.archive.totals()
}

// Summed returns how many of an attribute's first spans are in the totals of its parent.
func (rows rowReader) Summed(q Quark) (int64, error) {
	t, err := rows.h.totals()
	if uint(q) >= uint(len(t.covered)) {
		return 0, err
	}
	return t.covered[q], nil
}

// Totals visits the sums of the spans of a parent's children. One string and tag may have several.
func (rows rowReader) Totals(parent Quark, visit func(*tally.Keyed) error) error {
	t, err := rows.h.totals()
	var s tally.Keyed
	for i := 0; i < len(t.tables[parent]) && err == nil; i++ {
		damage := parseBlock(rows.h.file, t.tables[parent][i], "totals", func(p *parser) {
			s = tally.Keyed{Code: p.varint(), Tag: p.varint(), Sum: tally.Sum{
				Calls: p.varint(), Total: p.varint(), Self: p.varint(), Least: p.varint(), Greatest: p.varint(), Slowest: p.varint(),
				Squares: [3]uint64{uint64(p.varint()), uint64(p.varint()), uint64(p.varint())},
			}}
			if p.bad || s.Calls <= 0 {
				p.fail()
			} else if err == nil {
				err = visit(&s)
			}
		})
		err = cmp.Or(err, damage)
	}
	return err
}

// keepTotals copies those of another history.
func (b *Builder) keepTotals(h *History) error {
	t, err := h.totals()
	for _, parent := range slices.Sorted(maps.Keys(t.tables)) {
		for _, ref := range t.tables[parent] {
			block, err := h.file.Read(ref, nil)
			if err != nil {
				return err
			}
			b.build.totals.written[parent] = append(b.build.totals.written[parent], b.write(block))
		}
	}
	return err
}
