package printer

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/output"
)

const (
	gap = 2
	// A column that can be cut keeps at least minCut cells.
	minCut = 12
	// Spare columns are dropped rather than cut names to fewer cells than this.
	comfortable = 32
	// Where nothing is cut, one very long name must not pad every other row.
	maxPadded = 100
)

// layout holds the widths of a table's columns.
type layout struct {
	columns []table.Column
	widths  []int // 0 for a column that is left out
	limit   int   // of a line; 0 is none
}

func cuttable(k table.Kind) bool { return k == table.Name || k == table.Path }

func newLayout(columns []table.Column, rows [][]string, limit int) *layout {
	l := &layout{columns: columns, widths: make([]int, len(columns)), limit: limit}
	for i := range columns {
		for _, cells := range rows {
			l.widths[i] = max(l.widths[i], output.Width(cells[i]))
		}
	}
	if limit <= 0 {
		l.capAt(maxPadded)
		return l
	}
	for i, c := range slices.Backward(columns) {
		if (c.Spare || c.Kind == table.Bar) && l.total(comfortable) > limit {
			l.widths[i] = 0
		}
	}
	widest := limit
	for widest > minCut && l.total(widest) > limit {
		widest--
	}
	l.capAt(widest)
	// What is left over goes to the last name, in case later rows need it.
	if last := len(columns) - 1; cuttable(columns[last].Kind) && l.widths[last] > 0 {
		l.widths[last] += max(limit-l.total(widest), 0)
	}
	return l
}

// total returns the width of a line if no cuttable column exceeds widest.
func (l *layout) total(widest int) int {
	sum := -gap
	for i, w := range l.widths {
		if cuttable(l.columns[i].Kind) {
			w = min(w, widest)
		}
		if w > 0 {
			sum += w + gap
		}
	}
	return sum
}

func (l *layout) capAt(widest int) {
	for i, c := range l.columns {
		if cuttable(c.Kind) {
			l.widths[i] = min(l.widths[i], widest)
		}
	}
}

// appendRow appends a line. A number is never cut: if it is wider than any seen
// so far, its column widens from this row on.
func (l *layout) appendRow(line []byte, cells []string) []byte {
	used := 0
	for i, cell := range cells {
		kind := l.columns[i].Kind
		if l.widths[i] == 0 {
			continue
		}
		room := l.widths[i]
		if l.limit > 0 && cuttable(kind) {
			if i == len(cells)-1 {
				room = max(min(room, l.limit-used), minCut)
			}
			cell = output.Cut(cell, room, kind == table.Path)
		}
		w := output.Width(cell)
		if w > room && !cuttable(kind) {
			l.widths[i], room = w, w
		}
		padding := max(room-w, 0)
		if kind >= table.ID {
			line = appendSpaces(append(appendSpaces(line, padding), cell...), gap)
		} else {
			line = appendSpaces(append(line, cell...), padding+gap)
		}
		used += w + padding + gap
	}
	return bytes.TrimRight(line, " ")
}

func appendSpaces(line []byte, n int) []byte { return append(line, strings.Repeat(" ", n)...) }

// wrap breaks s at spaces into lines of limit cells, which keep its indent.
func wrap(s string, limit int) []string {
	if limit <= 0 || output.Width(s) <= limit {
		return []string{s}
	}
	text := strings.TrimLeft(s, " ")
	indent := s[:len(s)-len(text)]
	var lines []string
	line := indent
	for word := range strings.SplitSeq(text, " ") {
		if line != indent && output.Width(line)+output.Width(word) > limit {
			lines, line = append(lines, strings.TrimRight(line, " ")), indent
		}
		line += word + " "
	}
	return append(lines, strings.TrimRight(line, " "))
}
