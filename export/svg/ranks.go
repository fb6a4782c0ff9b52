package svg

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/trace"
)

// A grid is a picture with a row for each rank, and a column for each step or collective.
type grid struct {
	*canvas
	rows, columns            []int // those that are shown
	left, top, pitch, stride float64
	notes                    []string
}

func newGrid(o *Options, title string, ranks []string, columns int, noun string, narrowest float64) *grid {
	const thickest, thinnest, mostCells = 32.0, 6.0, 8000
	g := &grid{canvas: newCanvas(o.Width, title), top: titleHeight + lineHeight}
	room := float64(o.Height) - g.top - 4*lineHeight - 2*margin
	pick := func(n, most int, noun string) []int {
		all := make([]int, n)
		for i := range all {
			all[i] = i
		}
		return choose(all, most, noun, &g.notes)
	}
	g.rows = pick(len(ranks), int(room/thinnest), "ranks")
	for _, row := range g.rows {
		g.left = max(g.left, textWidth(short(ranks[row])))
	}
	g.left = min(g.left, g.width/4) + 2*margin
	width := g.width - g.left - margin
	g.columns = pick(columns, min(int(width/narrowest), mostCells/len(g.rows)), noun)
	g.pitch, g.stride = min(thickest, room/float64(len(g.rows))), width/float64(len(g.columns))
	for i := 0; i < len(g.rows); i += 1 + int(13/g.pitch) {
		g.text(margin, g.top+g.pitch*(float64(i)+0.41)+3.8, "", fit(ranks[g.rows[i]], g.left-2*margin), short(ranks[g.rows[i]]))
	}
	return g
}

// head writes a column's title, if it fits.
func (g *grid) head(column int, title string) {
	if g.stride > 4*charWidth {
		g.text(g.left+g.stride*float64(column), g.top-5, "", fit(title, g.stride-4), short(title))
	}
}

func (g *grid) finish(w io.Writer, keys []key) error {
	return g.canvas.finish(w, g.legend(g.top+g.pitch*float64(len(g.rows))+margin, keys), g.notes...)
}

// Steps draws each step of each rank as a bar, divided as [analysis.Steps] does, on one scale.
func Steps(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	if err := o.complete(run); err != nil {
		return err
	}
	steps, err := analysis.Steps(ctx, run, o.analysis())
	if err != nil {
		return err
	}
	var ranks []string
	var rows [][]analysis.Step
	var longest int64
	columns := 0
	for _, s := range steps {
		if n := len(rows); n == 0 || rows[n-1][0].Process != s.Process || rows[n-1][0].Track.Host != s.Track.Host {
			ranks, rows = append(ranks, s.Process), append(rows, nil)
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], s)
		longest, columns = max(longest, s.Cost()), max(columns, len(rows[len(rows)-1]))
	}
	k, keys := clock{run.Clockless}, append(slices.Clip(breakdownKeys), key{label: "on the host alone", paint: fill(palette.Category(callstack.Marker), 1)})
	g := newGrid(&o, "Steps by rank; the longest takes "+k.duration(longest), ranks, columns, "steps", 12)
	for i, row := range g.rows {
		for j, column := range g.columns {
			if column >= len(rows[row]) {
				break
			}
			s, x := &rows[row][column], g.left+g.stride*float64(j)
			if i == 0 {
				g.head(j, s.Name)
			}
			times := []int64{s.Compute, s.Communication, s.Copy, s.Idle}
			if s.Operations == 0 {
				times = []int64{4: s.Cost()}
			}
			for part, time := range times {
				if width := (g.stride - 3) * float64(time) / float64(longest); time > 0 {
					tip := fmt.Sprintf("%s, %s\n%s %s of %s", short(s.Process), short(s.Name), keys[part].label, k.duration(time), k.duration(s.Cost()))
					g.rect(x, g.top+g.pitch*float64(i), width, g.pitch*0.82, keys[part].paint, tip)
					x += width
				}
			}
		}
	}
	if !slices.ContainsFunc(steps, func(s analysis.Step) bool { return s.Operations == 0 }) {
		keys = keys[:4]
	}
	return g.finish(w, keys)
}

// Collectives draws how long each rank waited in each collective, and which came last.
func Collectives(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	if err := o.complete(run); err != nil {
		return err
	}
	// A first pass finds the ranks and the scale, so that only what is drawn is held.
	tracks := run.Tracks()
	seen, n, longest := make([]bool, len(tracks)), 0, int64(1)
	for c, err := range analysis.Collectives(ctx, run, o.analysis()) {
		if err != nil {
			return err
		}
		for _, m := range c.Members {
			seen[m.Track.ID] = true
		}
		n, longest = n+1, max(longest, slices.Max(c.Waits))
	}
	var ranks []string
	for _, t := range slices.DeleteFunc(tracks, func(t *callstack.Track) bool { return !seen[t.ID] }) {
		ranks = append(ranks, analysis.Label(t))
	}
	ranks = slices.Compact(ranks)
	k, g := clock{run.Clockless}, newGrid(&o, "The wait of each rank in each collective", ranks, n, "collectives", 4)
	rows := map[string]int{}
	for i, row := range g.rows {
		rows[ranks[row]] = i
	}
	shade := func(wait int64) string { return fill(palette.Counter, 0.08+0.92*float64(wait)/float64(longest)) }
	last, next, column := fill(palette.Category(callstack.Copy), 1), 0, 0
	for c, err := range analysis.Collectives(ctx, run, o.analysis()) {
		if err != nil {
			return err
		}
		if next++; column == len(g.columns) || g.columns[column] != next-1 {
			continue
		}
		g.head(column, c.Op)
		for i, m := range c.Members {
			name, paint, what := analysis.Label(m.Track), shade(c.Waits[i]), "waits "+k.duration(c.Waits[i])
			if m.Track == c.Last && c.Wait > 0 {
				paint, what = last, "comes last; the others wait "+k.duration(c.Wait)
			}
			if row, ok := rows[name]; ok {
				tip := fmt.Sprintf("%s at +%s\n%s %s", short(c.Op), k.duration(c.Start-run.Start()), short(name), what)
				g.rect(g.left+g.stride*float64(column), g.top+g.pitch*float64(row), g.stride-1, g.pitch*0.9, paint, tip)
			}
		}
		column++
	}
	return g.finish(w, []key{{label: "no wait", paint: shade(0)}, {label: k.duration(longest / 2), paint: shade(longest / 2)}, {label: k.duration(longest), paint: shade(longest)}, {label: "came last", paint: last}})
}
