package svg

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/palette"
)

const (
	// maxBoxes is how many calls are elements of their own, with tooltips: the widest.
	maxBoxes = 2500
	// maxStrokes is how many colours by name the other blocks of a row may have.
	maxStrokes = 24
)

func (t *timeline) drawCalls(ctx context.Context) error {
	var rows [][]callstack.Block
	var tops []float64
	for _, track := range t.tracks {
		own, err := t.run.Blocks(ctx, t.view, track.levels...)
		if err != nil {
			return err
		}
		if t.folded {
			own = [][]callstack.Block{fold(own, track.levels, t.view.Width)}
		}
		for i, blocks := range own {
			rows, tops = append(rows, blocks), append(tops, track.top+float64(i)*t.rowHeight)
		}
	}
	t.drawBlocks(rows, tops, t.rowHeight-1)
	return nil
}

// fold returns a track's rows as one. A pixel goes to the innermost block of the
// first lane that takes half of it or more, or else to any block that is there.
func fold(rows [][]callstack.Block, levels []callstack.Level, width int) (row []callstack.Block) {
	owners := make([]*callstack.Block, width)
	for i, blocks := range rows {
		for j := range blocks {
			b := &blocks[j]
			first := min(int(b.Left), width-1)
			for x := first; x == first || float32(x) < b.Right; x++ {
				share := b.Cover * (min(b.Right, float32(x+1)) - max(b.Left, float32(x)))
				if owners[x] == nil || share >= 0.5 && levels[i].Lane == 0 {
					owners[x] = b
				}
			}
		}
	}
	for x, b := range owners {
		if b == nil {
			continue
		}
		if x == 0 || b != owners[x-1] {
			row = append(row, *b)
			row[len(row)-1].Left = float32(x)
		}
		row[len(row)-1].Right = float32(x + 1)
	}
	return row
}

func (t *timeline) drawBlocks(rows [][]callstack.Block, tops []float64, height float64) {
	narrow := narrowest(rows)
	for i, blocks := range rows {
		var small []callstack.Block
		for _, b := range blocks {
			t.categories |= b.Category
			if b.Call == 0 || b.Right-b.Left <= narrow || b.Category == 0 && b.Right-b.Left < 2 {
				small = append(small, b)
				continue
			}
			left, width := extent(&b)
			tip := fmt.Sprintf("%s\n%v, %s at %s", short(b.Name), cmp.Or(b.Category.String(), "value"), t.duration(b.End-b.Start), t.offset(b.Start))
			t.box(t.left+left, tops[i], width, height, fill(palette.Call(b.Name, b.Category), 1), b.Name, tip)
		}
		t.drawSmall(small, tops[i], height)
	}
}

// narrowest returns the width that at most maxBoxes single calls exceed.
func narrowest(rows [][]callstack.Block) float32 {
	var widths []float32
	for _, blocks := range rows {
		for _, b := range blocks {
			if b.Call != 0 {
				widths = append(widths, b.Right-b.Left)
			}
		}
	}
	if len(widths) <= maxBoxes {
		return -1
	}
	slices.Sort(widths)
	return widths[len(widths)-maxBoxes-1]
}

// extent gives a block at least a pixel, and a wide one a gap before its neighbour.
func extent(b *callstack.Block) (left, width float64) {
	if width = float64(b.Right - b.Left); width > 3 {
		width -= 0.5
	}
	return float64(b.Left), max(width, 1)
}

// stroke is what the blocks in one path share.
type stroke struct {
	name     string
	category callstack.Category
	opacity  float64
}

// drawSmall draws blocks as thick lines, one path for all that look alike.
func (t *timeline) drawSmall(blocks []callstack.Block, top, height float64) {
	strokes, paths := strokesOf(blocks, true)
	byName := len(strokes) <= maxStrokes
	if !byName {
		strokes, paths = strokesOf(blocks, false)
	}
	for _, s := range strokes {
		colour, tip := palette.Category(s.category), "Short calls, such as of the category "+s.category.String()
		switch {
		case byName:
			colour, tip = palette.Call(s.name, s.category), "Too short to tell apart, such as "+short(s.name)
		case s.category == 0:
			colour, tip = palette.Counter, "Brief values"
		}
		t.element("path", fmt.Sprintf(`d="M%s %s%s" stroke="%s" stroke-width="%s" stroke-opacity="%.2f"`,
			px(t.left), px(top+height/2), paths[s].moves, colour, px(height), s.opacity), "", tip)
	}
}

// dashes is the data of a path that goes from left to right.
type dashes struct {
	moves []byte
	x     float64
}

func strokesOf(blocks []callstack.Block, byName bool) (order []stroke, paths map[stroke]*dashes) {
	paths = map[stroke]*dashes{}
	for _, b := range blocks {
		s := stroke{category: b.Category, opacity: 0.4 + 0.6*math.Ceil(float64(b.Cover)*3)/3}
		if byName {
			s.name = b.Name
		}
		d := paths[s]
		if d == nil {
			d = new(dashes)
			paths[s], order = d, append(order, s)
		}
		// Rounded first, so that errors do not add up along the path.
		left, width := extent(&b)
		left, width = math.Round(left*10)/10, math.Round(width*10)/10
		d.moves, d.x = fmt.Appendf(d.moves, "m%s 0h%s", px(left-d.x), px(width)), left+width
	}
	return order, paths
}
