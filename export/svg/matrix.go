package svg

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/trace"
)

// The sides of a cell, in pixels.
const leastCell, mostCell = 6.0, 96.0

// matrix is a communication matrix whose neighbouring ranks may be summed up.
type matrix struct {
	groups      []analysis.Group
	per, side   int // groups in a row, and rows
	cells       []analysis.Cell
	sized       bool
	least, most float64 // of the cells' amounts above 0
	// What is drawn: bytes if the matrix is sized, and otherwise messages.
	title  string
	amount func(analysis.Cell) int64
	format func(int64) string
}

func newMatrix(m *analysis.Matrix, mostRows int) *matrix {
	x := &matrix{groups: m.Groups, per: (len(m.Groups) + mostRows - 1) / mostRows, least: math.Inf(1)}
	x.side = (len(m.Groups) + x.per - 1) / x.per
	x.cells = make([]analysis.Cell, x.side*x.side)
	for _, c := range m.Cells {
		from, to := c.From/x.per, c.To/x.per
		sum := &x.cells[from*x.side+to]
		*sum = analysis.Cell{From: from, To: to, Messages: sum.Messages + c.Messages, Bytes: sum.Bytes + c.Bytes}
		x.sized = x.sized || c.Bytes > 0
	}
	x.title, x.amount, x.format = "Messages sent", func(c analysis.Cell) int64 { return c.Messages }, output.FormatCount
	if x.sized {
		x.title, x.amount, x.format = "Bytes sent", func(c analysis.Cell) int64 { return c.Bytes }, output.FormatBytes
	}
	x.cells = slices.DeleteFunc(x.cells, func(c analysis.Cell) bool { return c.Messages == 0 })
	for _, c := range x.cells {
		if amount := float64(x.amount(c)); amount > 0 {
			x.least, x.most = min(x.least, amount), max(x.most, amount)
		}
	}
	return x
}

// paint shades an amount on a logarithmic scale that spans at least a factor of 10.
func (x *matrix) paint(amount float64) string {
	decades := max(math.Log10(x.most/x.least), 1)
	return fill(palette.Counter, 1-0.8*min(math.Log10(x.most/max(amount, 0))/decades, 1))
}

// name names a row or column.
func (x *matrix) name(i int) string {
	first, last := i*x.per, min((i+1)*x.per, len(x.groups))-1
	if first == last {
		return short(x.groups[first].Name)
	}
	return short(x.groups[first].Name) + " to " + short(x.groups[last].Name)
}

func (x *matrix) keys() (keys []key) {
	const steps = 4
	for i := range steps + 1 {
		amount := math.Round(x.least * math.Pow(x.most/x.least, float64(i)/steps))
		keys = append(keys, key{label: x.format(int64(min(amount, 1<<62))), paint: x.paint(amount)})
	}
	return slices.CompactFunc(keys, func(a, b key) bool { return a.label == b.label })
}

// Matrix draws how many bytes each rank sent to each other in point-to-point
// messages, or how many messages if no size is known. Where ranks outnumber the
// cells that fit, neighbours are summed up. The picture is no wider than it needs.
func Matrix(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	if err := o.complete(run); err != nil {
		return err
	}
	m, err := analysis.Messages(ctx, run, o.analysis())
	if err != nil {
		return err
	}
	var labels float64
	for _, g := range m.Groups {
		labels = max(labels, textWidth(fit(g.Name, 16*charWidth)))
	}
	left, top := labels+lineHeight+2*margin, titleHeight+lineHeight+labels+margin
	room := min(float64(o.Width)-left-margin, float64(o.Height)-top-3*lineHeight-2*margin)
	x := newMatrix(m, int(room/leastCell))
	cell := math.Floor(min(mostCell, room/float64(x.side)))
	side, upright := cell*float64(x.side), cell >= labels+4
	if upright {
		top += lineHeight - labels - margin
	}
	c := newCanvas(min(o.Width, max(MinSize, int(left+side+margin))), x.title+", on a logarithmic scale")
	c.text(left+side/2, titleHeight+8, `text-anchor="middle"`, "receiver", "")
	c.text(-top-side/2, margin+8, `text-anchor="middle" transform="rotate(-90)"`, "sender", "")
	c.rect(left, top, side, side, fill(grey, 0.08), "")
	for i := 0; i < x.side; i += int(math.Ceil(14 / cell)) {
		name, middle := fit(x.groups[i*x.per].Name, labels), (float64(i)+0.5)*cell
		c.text(left-4, top+middle+3.8, `text-anchor="end"`, name, x.name(i))
		if upright {
			c.text(left+middle, top-4, `text-anchor="middle"`, name, x.name(i))
		} else {
			c.text(4-top, left+middle+3.8, `transform="rotate(-90)"`, name, x.name(i))
		}
	}
	for _, sum := range x.cells {
		tip := fmt.Sprintf("%s → %s\nmessages %s", x.name(sum.From), x.name(sum.To), output.FormatCount(sum.Messages))
		if x.sized {
			tip += ", " + output.FormatBytes(sum.Bytes)
		}
		c.rect(left+float64(sum.To)*cell, top+float64(sum.From)*cell, cell-1, cell-1, x.paint(float64(x.amount(sum))), tip)
	}
	var notes []string
	if x.per > 1 {
		notes = append(notes, fmt.Sprintf("A row or column sums up %s of %s ranks.", count(x.per), count(len(x.groups))))
	}
	return c.finish(w, c.legend(top+side+margin, x.keys()), notes...)
}
