package svg

import (
	"context"
	"fmt"
	"io"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/trace"
)

// GPU draws a bar for each device, which divides its time as [analysis.GPU] does.
func GPU(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	if err := o.complete(run); err != nil {
		return err
	}
	all, err := analysis.GPU(ctx, run, o.analysis())
	if err != nil {
		return err
	}
	const top, thickest, thinnest = titleHeight + axisHeight, 32.0, 15.0
	room := float64(o.Height) - top - 3*lineHeight - 2*margin
	var notes []string
	devices := choose(all, int(room/thinnest), "devices", &notes)
	c, k := newCanvas(o.Width, "GPU time, from each device's first work to its last"), clock{run.Clockless}
	longest, left := int64(1), 0.0
	for _, d := range devices {
		longest, left = max(longest, d.Length()), max(left, textWidth(short(d.Device.Name)))
	}
	left = min(left, c.width/4) + 2*margin
	pitch, width := min(thickest, room/float64(len(devices))), c.width-left-margin
	bottom := top + pitch*float64(len(devices))
	c.axis(k, 0, longest, left, width, titleHeight, bottom)

	for i, d := range devices {
		x, y, height := left, top+pitch*float64(i), pitch*0.82
		c.text(margin, y+height/2+3.8, "", fit(d.Device.Name, left-2*margin), short(d.Device.Name))
		for j, time := range []int64{d.Compute, d.Communication, d.Copy, d.Idle} {
			part, share := width*float64(time)/float64(longest), percent(time, d.Length())
			label := breakdownKeys[j].label + " " + share
			tip := fmt.Sprintf("%s\n%s, %s", short(d.Device.Name), label, k.duration(time))
			for _, shorter := range []string{share, ""} {
				if textWidth(label) > part-5 {
					label = shorter
				}
			}
			if time > 0 {
				c.box(x, y, part, height, breakdownKeys[j].paint, label, tip)
			}
			x += part
		}
	}
	return c.finish(w, c.legend(bottom+margin, breakdownKeys), notes...)
}

// breakdownKeys are the parts of a device's time.
var breakdownKeys = []key{
	{label: "compute", paint: fill(palette.Category(callstack.Kernel), 1)},
	{label: "communication", paint: fill(palette.Category(callstack.OpenMP), 1)},
	{label: "copy", paint: fill(palette.Category(callstack.Copy), 1)},
	{label: "idle", paint: fill(restColour, 1)},
}
