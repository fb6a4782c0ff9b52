package statesystem

import (
	"unsafe"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// A pager keeps each attribute's rows until they fill a page. If all rows together
// outgrow the memory budget, every attribute writes a short page. Each page leaves
// an entry in the attribute's index; when enough entries of one height wait, they
// are written as a node, which leaves an entry one higher.
type pager struct {
	build    *build
	peers    int32 // that share the budget while there are no forks, this one included
	pageSize int32
	err      error
	held     int64   // bytes of rows
	dirty    []Quark // attributes that have room for rows
	sum      int64   // of what warm loads, so that the loads are not optimised away
	encoder
}

// backlog is what a pager holds of one attribute.
type backlog struct {
	// Each row is (start - first)<<kindBits | kind, then the value, and for a
	// span its duration and extra columns.
	words      []int64
	first, end int64
	index      *[][]entry // by height: the entries that are in no node yet
	rows       int32
	rowWords   int32
	summed     int64 // rows that are in the totals, or the complement of that once no more will be
}

const (
	kindBits   = 3
	stateWords = 2
	spanWords  = 3
)

// warmGroup is how many cache misses are waited for together.
const warmGroup = 48

// take adds the rows of a batch to their backlogs, a group at a time: it finds the group's
// backlogs, loads them into the cache together, and then adds the rows.
func (p *pager) take(batch []int64) {
	var logs [warmGroup]*backlog
	for at := 0; at < len(batch); {
		n := 0
		for next := uint(at); next < uint(len(batch)) && n < warmGroup; n++ {
			logs[n] = p.build.backlog(Quark(batch[next] >> 32))
			next += uint(uint8(batch[next] >> 8))
		}
		p.warm(logs[:n])
		for i := 0; i < n; i++ {
			if batch[at]&spanFlag == 0 {
				done := addStates(logs[i:n], batch[at:], p.pageSize)
				i, at = i+done, at+done*batchWords
			} else {
				done := addCalls(logs[i:n], batch[at:], p.pageSize)
				i, at = i+done, at+done*(batchWords+callColumns)
			}
			if i < n {
				row := batch[at : at+int(uint8(batch[at]>>8))]
				p.add(logs[i], row[batchHead], row[batchStart], row[batchEnd], row[batchValue], row[batchWords:])
				at += len(row)
			}
		}
	}
}

// warm loads the memory that add is about to write. These loads do not wait for one
// another, so a group costs little more than one cache miss.
func (p *pager) warm(logs []*backlog) {
	var sum int64
	for _, l := range logs {
		if last := uint(len(l.words) + int(l.rowWords) - 1); last < uint(cap(l.words)) {
			sum += l.words[:cap(l.words)][last]
		}
	}
	p.sum = sum
}

// addStates is add for the commonest rows, in a loop that makes no calls. It stops at a
// span and at a row that needs room or fills a page, and returns how many it added.
func addStates(logs []*backlog, rows []int64, pageSize int32) int {
	for i, l := range logs {
		row := (*[batchWords]int64)(rows[i*batchWords : i*batchWords+batchWords : len(rows)])
		if row[batchHead]&spanFlag != 0 || !l.fits(row[batchStart], stateWords) || l.rows+1 == pageSize {
			return i
		}
		l.add(row[batchHead], row[batchStart], row[batchEnd], row[batchValue])
	}
	return len(logs)
}

// callColumns is how many extra columns the commonest spans have.
const callColumns = 4

// addCalls is addStates for those spans.
func addCalls(logs []*backlog, rows []int64, pageSize int32) int {
	const given, kept = batchWords + callColumns, spanWords + callColumns
	for i, l := range logs {
		head := rows[i*given]
		if uint8(head>>8) != given || !l.fits(rows[i*given+batchStart], kept) || l.rows+1 == pageSize {
			return i
		}
		at := len(l.words)
		from, to := (*[given]int64)(rows[i*given:]), (*[kept]int64)(l.words[at:at+kept])
		to[0], to[1], to[2] = (from[batchStart]-l.first)<<kindBits|head&(1<<kindBits-1), from[batchValue], from[batchEnd]-from[batchStart]
		to[3], to[4], to[5], to[6] = from[4], from[5], from[6], from[7]
		l.words, l.end, l.rows = l.words[:at+kept], from[batchEnd], l.rows+1
	}
	return len(logs)
}

// add keeps a row, which is given as in a batch.
func (p *pager) add(l *backlog, head, start, end, value int64, columns []int64) {
	words := stateWords
	if head&spanFlag != 0 {
		words = spanWords + len(columns)
	}
	if !l.fits(start, words) {
		p.makeRoom(Quark(head>>32), l, start, words)
	}
	if l.add(head, start, end, value); words > stateWords {
		at := len(l.words)
		l.words = l.words[:at+1]
		l.words[at] = end - start
		addColumns(&l.words, columns)
	}
	if l.rows == p.pageSize {
		p.flush(Quark(head>>32), l)
	}
}

// addColumns appends to words that have room. For the few of a call, copy would cost more.
func addColumns(words *[]int64, columns []int64) {
	at := len(*words)
	if *words = (*words)[:at+len(columns)]; len(columns) == callColumns {
		to := (*words)[at : at+4 : at+4]
		to[0], to[1], to[2], to[3] = columns[0], columns[1], columns[2], columns[3]
	} else {
		copy((*words)[at:], columns)
	}
}

// fits reports whether a row can be added without makeRoom.
func (l *backlog) fits(start int64, words int) bool {
	return l.rows > 0 && len(l.words)+words <= cap(l.words) && uint64(start-l.first)>>(64-kindBits) == 0
}

// add adds the words that every row has. They must fit.
func (l *backlog) add(head, start, end, value int64) {
	at := len(l.words)
	l.words, l.end = l.words[:at+stateWords], end
	l.words[at], l.words[at+1] = (start-l.first)<<kindBits|head&(1<<kindBits-1), value
	l.rows++
}

func (p *pager) makeRoom(q Quark, l *backlog, start int64, words int) {
	if uint64(start-l.first)>>(64-kindBits) != 0 {
		p.flush(q, l)
	}
	if len(l.words)+words > cap(l.words) {
		p.grow(q, l, words)
	}
	if l.rows == 0 {
		l.first = start
	}
}

func (p *pager) grow(q Quark, l *backlog, words int) {
	options := &p.build.options
	if p.held >= options.Memory/int64(max(p.peers, p.build.forks.Load())) {
		p.flushAll()
	}
	if cap(l.words) == 0 {
		p.dirty = append(p.dirty, q)
	}
	size := words * min(max(2*int(l.rows), 16/words, 1), options.PageSize)
	p.held += int64(size-cap(l.words)) * 8
	l.words, l.rowWords = append(make([]int64, 0, size), l.words...), int32(words)
}

// flushAll writes all rows and frees their memory.
func (p *pager) flushAll() {
	for _, q := range p.dirty {
		l := p.build.backlog(q)
		p.flush(q, l)
		l.words = nil
	}
	p.dirty, p.held = p.dirty[:0], 0
}

// flush writes an attribute's rows as a page.
func (p *pager) flush(q Quark, l *backlog) {
	if l.rows == 0 {
		return
	}
	columns := p.gather(l, 0)
	e := summarizeRows(columns, l.end)
	p.sumUp(q, l, columns, &e)
	e.setRef(p.write(p.encodeRows(columns, l.end)))
	l.words, l.rows = l.words[:0], 0
	p.addEntry(l, &e)
}

func (p *pager) write(block []byte) blockfile.Ref {
	ref, err := p.build.file.Append(block)
	if p.err == nil {
		p.err = err
	}
	return ref
}

func (p *pager) addEntry(l *backlog, e *entry) {
	if l.index == nil {
		l.index = new([][]entry)
		p.build.indexed.Add(1)
	}
	height := int(e[entryHeight])
	if height == len(*l.index) {
		*l.index = append(*l.index, nil)
	}
	waiting := &(*l.index)[height]
	if *waiting = append(*waiting, *e); len(*waiting) >= p.build.fanout() {
		parent := p.writeNode(*waiting)
		*waiting = (*waiting)[:0]
		p.addEntry(l, &parent)
	}
}

// fanout is how many entries make a node: fewer when so many attributes hold
// entries that they would outgrow the memory budget.
func (s *build) fanout() int {
	affordable := s.options.Memory / int64(unsafe.Sizeof(entry{})) / s.indexed.Load()
	return min(int(max(min(affordable, 32), 4)), s.options.PageSize)
}

func (p *pager) writeNode(entries []entry) entry {
	e := summarizeEntries(entries)
	e.setRef(p.write(p.encodeNode(entries)))
	return e
}

// waitingEntries returns, in time order, the entries that are in no node yet.
func (l *backlog) waitingEntries() []entry {
	var entries []entry
	if l.index != nil {
		for height := len(*l.index) - 1; height >= 0; height-- {
			entries = append(entries, (*l.index)[height]...)
		}
	}
	return entries
}
