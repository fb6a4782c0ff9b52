package statesystem

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// Close makes the remaining future events and completes the history. The last
// states end one tick after t or after the last change, whichever is later, so
// that this time can be asked about. If Close fails, the build is aborted.
//
// The caller closes the History, which is the one that Builder.History gives.
func (b *Builder) Close(t int64) (*History, error) {
	if b != b.build.root {
		return nil, fmt.Errorf("%w: a fork is joined, not closed", ErrBuilding)
	}
	if err := b.close(t); err != nil {
		return nil, errors.Join(err, b.Abort())
	}
	return b.build.history, nil
}

// close writes, in this order, the last page and the index of each attribute, the directory of
// attributes, the dictionary, the table of the heap, the totals, and the manifest that locates them all.
func (b *Builder) close(t int64) error {
	s := b.build
	if err := b.Advance(math.MaxInt64); err != nil {
		return err
	}
	if s.forks.Load() > 0 {
		return fmt.Errorf("%w: a fork has not been joined", ErrBuilding)
	}
	if t > b.ceil {
		return fmt.Errorf("%w: closing at %d, and the last possible time is %d", ErrLimit, t, b.ceil)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m := manifest{
		ID:        s.id,
		Start:     b.start,
		End:       max(t+1, b.end()),
		Producers: append([]Producer{}, s.options.Producers...),
		Meta:      s.meta,
	}
	b.sealSegment()
	places := b.finishAll(m.End)
	m.Directory, m.Attributes = b.writeDirectory(places), int64(len(places))
	m.Dictionary, m.Words = b.writeDictionary(), int64(s.dictionary.codes.Len())
	m.Heap, m.Totals = b.writeSegmentTable(), b.writeTotalsIndex()
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	root := b.write(text)
	if b.err != nil {
		return b.err
	}
	if err := s.file.Commit(root); err != nil {
		return err
	}
	s.history.archive = newArchive(s.file, root, m, places)
	s.history.build.Store(nil)
	b.release()
	return nil
}

// end is where the history would end if it were closed now.
func (b *Builder) end() int64 { return max(b.latest+1, b.floor) }

// finishAll writes what remains of every attribute.
func (b *Builder) finishAll(end int64) []place {
	b.fail(b.settle())
	places := make([]place, b.Len())
	b.fail(inParts(len(places), func(first, last int) error {
		w := finisher{pager: pager{build: b.build}}
		var logs []*backlog
		for q := first; q < last && w.err == nil; q += len(logs) {
			logs = logs[:0]
			for i := q; i < min(q+warmGroup, last); i++ {
				logs = append(logs, b.build.backlog(Quark(i)))
			}
			w.warm(logs)
			for i, l := range logs {
				w.finish(&places[q+i], b.build.attribute(Quark(q+i)), l, b.start, end)
			}
			w.err = cmp.Or(w.err, b.build.file.AppendAll(w.pages, w.refs))
			w.pages, w.refs = w.pages[:0], w.refs[:0]
		}
		return w.err
	}))
	return places
}

// A finisher writes the last pages. Those that are their attributes' only ones wait
// to be written together: in a wide tree they are tiny, and workers would queue for the file.
type finisher struct {
	pager
	pages []byte
	refs  []*blockfile.Ref
}

func (w *finisher) finish(at *place, a *attribute, l *backlog, start, end int64) {
	*at = a.place()
	entries := l.waitingEntries()
	if block, e := w.lastPage(a, l, start, end, len(entries) > 0); block != nil {
		if len(entries) == 0 {
			at.ref.Size, at.rows = int64(len(block)), e[entryRows]
			w.pages, w.refs = append(w.pages, block...), append(w.refs, &at.ref)
			return
		}
		e.setRef(w.write(block))
		entries = append(entries, e)
	}
	if len(entries) > 0 {
		root := entries[0]
		if len(entries) > 1 {
			root = w.writeNode(entries)
		}
		at.ref, at.rows, at.height = root.ref(), root[entryRows], uint8(root[entryHeight])
	}
}

// place returns all of the attribute's place but where its rows are.
func (a *attribute) place() place {
	return place{mode: a.mode &^ modeKept, columns: a.columns, kind: cmp.Or(a.fixed, a.kind)}
}

// Abort gives the build up and discards what it wrote. It does nothing after
// Close, so it can be deferred. A fork that still runs soon fails with ErrClosed.
func (b *Builder) Abort() error {
	s := b.build
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.aborted || s.history.build.Load() == nil {
		return nil
	}
	s.aborted = true
	s.root.release()
	return s.file.Close()
}

// retire ends a builder and frees its buffers.
func (b *Builder) retire() {
	for i := range b.feeds {
		b.feeds[i].working.Wait()
	}
	b.setFeeds(1, 0)
	b.err, b.text, b.futures = ErrClosed, textWriter{}, futureQueue{}
}

// release frees what only writing needs, and wakes those who wait.
func (b *Builder) release() {
	b.retire()
	if b.build.forks.Load() == 0 { // one that still runs goes on until its next write fails
		clear(b.build.attributes[:])
	}
	b.build.wake()
}

// Disown makes a history that was begun with [Create] a temporary one, which does not take its path.
func (b *Builder) Disown() { b.build.file.Disown() }
