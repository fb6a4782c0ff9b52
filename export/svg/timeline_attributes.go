package svg

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// chooseAttributes returns those that the options name, or else those of the selected tracks.
func chooseAttributes(run *trace.Run, o *Options) ([]callstack.Attribute, error) {
	all, err := run.Attributes()
	wanted := extract.Wanted(o.Filter)
	if err != nil || o.Attributes == nil {
		return slices.DeleteFunc(all, func(a callstack.Attribute) bool { return !wanted(a.Track) }), err
	}
	all = slices.DeleteFunc(all, func(a callstack.Attribute) bool { return a.Track != nil && !wanted(a.Track) })
	chosen := map[statesystem.Quark]bool{}
	for _, text := range o.Attributes {
		pattern, found := statesystem.SplitPattern(text), text == ""
		for up, more := 0, true; more && !found; up++ { // how far above an attribute the pattern ends
			more = false
			for _, a := range all {
				for _, path := range [][]string{a.Path, extract.CounterPath(a.Counter)} {
					if start := len(path) - up - len(pattern); start >= 0 {
						if more = true; slices.EqualFunc(pattern, path[start:len(path)-up], matches) {
							chosen[a.Quark], found = true, true
						}
					}
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("attribute %q: %w", text, callstack.ErrNotFound)
		}
	}
	return slices.DeleteFunc(all, func(a callstack.Attribute) bool { return !chosen[a.Quark] }), nil
}

func matches(element, name string) bool {
	return element == "*" || strings.TrimPrefix(element, `\`) == name
}

func isGraph(a callstack.Attribute) bool { return a.Kind.Numeric() && !a.Detail }

func heightOf(attributes ...callstack.Attribute) (height float64) {
	for _, a := range attributes {
		if height += trackGap + valueHeight; isGraph(a) {
			height += counterHeight - valueHeight
		}
	}
	return height
}

// fitAttributes returns those that have room. Details and the texts of tracks go first, unless they were asked for.
// Then the groups at the top of the tree share the room, smallest first, so that many threads do not crowd out a few CPUs.
func fitAttributes(all []callstack.Attribute, room float64, asked bool) []callstack.Attribute {
	if heightOf(all...) <= room {
		return all
	}
	all = slices.DeleteFunc(slices.Clone(all), func(a callstack.Attribute) bool { return !asked && (a.Detail || a.Track != nil && !isGraph(a)) })
	var groups [][]callstack.Attribute
	for i, a := range all {
		if i == 0 || a.Path[0] != all[i-1].Path[0] && len(a.Path)+len(all[i-1].Path) > 2 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], a)
	}
	slices.SortStableFunc(groups, func(a, b []callstack.Attribute) int { return cmp.Compare(heightOf(a...), heightOf(b...)) })
	chosen := map[statesystem.Quark]bool{}
	for i, group := range groups {
		share := max(room/float64(len(groups)-i), min(room, counterHeight+trackGap))
		n := int(share / (valueHeight + trackGap))
		for n > 0 && heightOf(spread(group, n)...) > share {
			n--
		}
		for _, a := range spread(group, n) {
			chosen[a.Quark], room = true, room-heightOf(a)
		}
	}
	return slices.DeleteFunc(all, func(a callstack.Attribute) bool { return !chosen[a.Quark] })
}

func (t *timeline) drawAttributes(ctx context.Context) error {
	var rows [][]callstack.Block
	var tops []float64
	top := t.bottom + trackGap/2
	for _, a := range t.attributes {
		if isGraph(a) {
			graphs, err := t.run.Bands(ctx, t.view, a.Counter)
			if err != nil {
				return err
			}
			t.drawCounter(graphs[0], a.Unit, top)
		} else {
			values, err := t.run.Values(ctx, t.view, a)
			if err != nil {
				return err
			}
			rows, tops = append(rows, values[0]), append(tops, top)
		}
		top += heightOf(a)
	}
	t.drawBlocks(rows, tops, valueHeight)
	if len(rows) < len(t.attributes) {
		t.lines = append(t.lines, key{label: "counter", paint: fill(palette.Counter, 0.8)})
	}
	t.lines = append(t.lines, valueKeys(rows)...)
	return nil
}

// valueKeys returns a legend of the values that change, if they are few.
func valueKeys(rows [][]callstack.Block) (keys []key) {
	const most, longest = 12, 14
	for _, blocks := range rows {
		for _, b := range blocks {
			if k := (key{label: fit(b.Name, longest*charWidth), paint: fill(palette.Value(b.Name), 1)}); len(blocks) > 1 && !slices.Contains(keys, k) {
				if keys = append(keys, k); len(keys) > most {
					return nil
				}
			}
		}
	}
	return keys
}

// drawCounter fills up to each band's least value, and lighter to its greatest. The scale begins
// at zero, unless the values would then keep to a quarter of the height, as a running total's do.
func (t *timeline) drawCounter(bands []callstack.Band, unit string, top float64) {
	if len(bands) == 0 {
		return
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, b := range bands {
		for _, v := range [...]float64{b.Min.Float64(), b.Max.Float64()} {
			if !math.IsInf(v, 0) {
				low, high = min(low, v), max(high, v)
			}
		}
	}
	if low >= high || high-low >= max(high, -low)/4 {
		low, high = min(low, 0), max(high, 0)
	}
	span := max(high/2-low/2, math.SmallestNonzeroFloat64) // halved, so that it is finite
	y := func(v float64) float64 { return top + counterHeight*(1-(min(max(v, low), high)/2-low/2)/span) }
	var solid, light []byte
	bar := func(d []byte, b *callstack.Band, from, to float64) []byte {
		return fmt.Appendf(d, "M%s %sV%sH%sV%sz", px(t.left+float64(b.Left)), px(y(from)), px(min(y(to), y(from)-0.5)),
			px(t.left+float64(max(b.Right, b.Left+1))), px(y(from)))
	}
	for i := range bands {
		b := &bands[i]
		least, greatest := b.Min.Float64(), b.Max.Float64()
		if solid = bar(solid, b, min(greatest, 0), max(least, 0)); least != greatest {
			light = bar(light, b, least, greatest)
		}
	}
	scale := amount(low) + " to " + amount(high)
	if low > 0 {
		scale = amount(low) + " + " + amount(high-low)
	}
	if unit != "" && unit != "#" { // which OTF2 writes for none
		scale += " " + short(unit)
	}
	t.element("path", fmt.Sprintf(`d="%s" %s`, solid, fill(palette.Counter, 0.8)), "", scale)
	if light != nil {
		t.element("path", fmt.Sprintf(`d="%s" %s`, light, fill(palette.Counter, 0.4)), "", scale)
	}
	t.text(margin, top+27, "", fit(scale, t.left-2*margin), "")
}

// amount writes a counter's value to four digits, or from 1,000 up as a whole number.
func amount(v float64) string {
	if abs := math.Abs(v); abs >= 1000 && abs < 1e15 {
		return output.FormatCount(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}
