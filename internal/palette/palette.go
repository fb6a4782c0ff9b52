// Package palette gives calls and edges the same colours in every picture and
// every run.
package palette

import (
	"fmt"
	"hash/crc32"
	"math"
	"regexp"

	"github.com/stateline-go/stateline/callstack"
)

// Ink is the colour of text on any colour that Call, Value or Category returns.
const Ink = "#14171c"

// A family is a range of hues, in degrees of OKLCH.
type family struct{ hue, spread, chroma float64 }

// Hue tells the category, so waiting looks warm and work cool on every track.
var families = map[callstack.Category]family{
	callstack.Kernel:   {150, 35, 0.125},
	callstack.Copy:     {70, 18, 0.135},
	callstack.API:      {260, 20, 0.105},
	callstack.Marker:   {310, 25, 0.075},
	callstack.MPI:      {30, 35, 0.115},
	callstack.OpenMP:   {290, 28, 0.105},
	callstack.Task:     {135, 35, 0.125},
	callstack.Sync:     {20, 15, 0.125},
	callstack.IO:       {95, 15, 0.125},
	callstack.Memory:   {350, 15, 0.095},
	callstack.Function: {205, 35, 0.065},
	callstack.Other:    {250, 180, 0.035},
}

func familyOf(category callstack.Category) family {
	if f, ok := families[category]; ok {
		return f
	}
	return families[callstack.Other]
}

// Call returns the colour of a call, as "#rrggbb". It is a shade of its
// category's, and shows on a light page and on a dark one. With no category it is a [Value]'s.
func Call(name string, category callstack.Category) string {
	if category == 0 {
		return Value(name)
	}
	// A multiplication spreads names that differ in their last digit.
	hash, f := crc32.ChecksumIEEE([]byte(name))*2654435761, familyOf(category)
	turn, light := float64(hash>>24)/127.5-1, float64(hash>>16&255)/255
	return oklch(0.70+0.14*light, f.chroma, f.hue+turn*f.spread)
}

var resting = regexp.MustCompile(`(?i)^(0$|(idle|wait|sleep|blocked|off)(ing)?([^a-z]|$))`)

// Rests reports whether an attribute's value says that nothing is being done, as "IDLE" does.
func Rests(text string) bool { return resting.MatchString(text) }

// Value returns the colour of an attribute's value: any hue, and pale if it rests.
func Value(text string) string {
	hash := crc32.ChecksumIEEE([]byte(text)) * 2654435761
	hue, light := 135+float64(hash>>22)*360/1024, float64(hash>>14&255)/255
	if Rests(text) {
		return oklch(0.86+0.06*light, 0.022, hue)
	}
	return oklch(0.68+0.12*light, 0.13, hue)
}

// Category returns the colour that stands for a whole category.
func Category(category callstack.Category) string {
	f := familyOf(category)
	return oklch(0.75, f.chroma, f.hue)
}

// Edge returns the colour of an arrow.
func Edge(kind callstack.EdgeKind) string {
	switch kind {
	case callstack.Launch:
		return "#4a7fd6"
	case callstack.Dependence:
		return "#b3730f"
	default:
		return "#6b7686"
	}
}

// Counter is the colour of a counter's graph.
const Counter = "#4f93c9"

// oklch converts from a space in which equal lightness looks equally light.
func oklch(lightness, chroma, hue float64) string {
	sin, cos := math.Sincos(hue * math.Pi / 180)
	a, b := chroma*cos, chroma*sin
	l := lightness + 0.3963377774*a + 0.2158037573*b
	m := lightness - 0.1055613458*a - 0.0638541728*b
	s := lightness - 0.0894841775*a - 1.2914855480*b
	l, m, s = l*l*l, m*m*m, s*s*s
	return fmt.Sprintf("#%02x%02x%02x",
		srgb(4.0767416621*l-3.3077115913*m+0.2309699292*s),
		srgb(-1.2684380046*l+2.6097574011*m-0.3413193965*s),
		srgb(-0.0041960863*l-0.7034186147*m+1.7076147010*s))
}

func srgb(linear float64) uint8 {
	x := 12.92 * linear
	if linear > 0.0031308 {
		x = 1.055*math.Pow(linear, 1/2.4) - 0.055
	}
	return uint8(math.Round(255 * min(max(x, 0), 1)))
}
