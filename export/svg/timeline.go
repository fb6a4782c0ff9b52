package svg

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/trace"
)

// timeline is a picture that is being drawn.
type timeline struct {
	*canvas
	*layout
	clock
	run        *trace.Run
	attributes []callstack.Attribute // that are drawn
	view       callstack.Viewport
	left       float64 // of the viewport
	categories callstack.Category
	lines      []key
}

// Timeline draws the calls of each track, lane by lane, with the edges between
// them and the attributes below. Calls too short to be told apart are merged. Times
// are offsets from the start of the run.
func Timeline(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	if err := o.complete(run); err != nil {
		return err
	}
	tracks := slices.DeleteFunc(extract.Tracks(run, o.Filter), func(t *callstack.Track) bool { return t.Calls == 0 })
	all, err := chooseAttributes(run, &o)
	if err != nil {
		return err
	}
	from, to := o.Filter.Window()
	from, to = max(from, run.Start()), min(to, run.End()+1)
	if from >= to || len(tracks)+len(all) == 0 {
		return &analysis.MissingError{What: "calls or counters", Selection: from >= to || o.Filter.Tracks != nil}
	}

	// Below the tracks there is room for a legend of every category, and for five notes.
	room := float64(o.Height) - titleHeight - axisHeight - 2*margin - lineHeight*(5+math.Ceil(1500/float64(o.Width)))
	if slices.ContainsFunc(all, func(a callstack.Attribute) bool { return !isGraph(a) }) {
		room -= lineHeight * math.Ceil(1800/float64(o.Width)) // for a legend of values
	}
	t := &timeline{run: run, clock: clock{run.Clockless}, attributes: fitAttributes(all, max(room/3, room-float64(len(tracks))*100), o.Attributes != nil)}
	t.layout = newLayout(tracks, titleHeight+axisHeight, room-heightOf(t.attributes...))
	if len(t.attributes) < len(all) {
		t.notes = append(t.notes, fmt.Sprintf("%d of %s attributes are shown.", len(t.attributes), count(len(all))))
	}

	paths := t.paths()
	prefix := sharedPrefix(paths)
	title := "Timeline"
	if len(prefix) > 0 {
		title += " of " + strings.Join(prefix, "/")
	}
	t.canvas = newCanvas(o.Width, title)
	labels := pathLabels(paths, len(prefix), t.width/5)
	for _, label := range labels {
		t.left = max(t.left, textWidth(label))
	}
	if slices.ContainsFunc(t.attributes, isGraph) { // for their scales
		t.left = max(t.left, min(24*charWidth, t.width/5))
	}
	t.left = math.Ceil(t.left + 2*margin)
	t.view = callstack.Viewport{From: from, To: to, Width: int(t.width - t.left - margin)}

	bottom := t.bottom + heightOf(t.attributes...)
	t.axis(t.clock, from-run.Start(), to-run.Start(), t.left, float64(t.view.Width), titleHeight, bottom)
	t.drawLabels(labels, paths)
	some := o.Filter.Tracks != nil || len(t.tracks) < len(tracks)
	if err := cmp.Or(t.drawCalls(ctx), t.drawArrows(ctx, some), t.drawAttributes(ctx)); err != nil {
		return err
	}
	t.rule(margin, bottom, t.width-margin, bottom)
	return t.finish(w, t.legend(bottom+margin, append(categoryKeys(t.categories), t.lines...)), t.notes...)
}

// paths returns those of the tracks, and then those of the attributes.
func (t *timeline) paths() (paths [][]string) {
	for _, track := range t.tracks {
		paths = append(paths, extract.Short(track.Path))
	}
	for _, a := range t.attributes {
		path := slices.Clone(extract.CounterPath(a.Counter))
		if a.Alias != "" {
			path[len(path)-1] += " (" + a.Alias + ")"
		}
		paths = append(paths, path)
	}
	return paths
}

// drawLabels names the tracks and then the attributes. Of thin rows it names those that have room.
func (t *timeline) drawLabels(labels []string, paths [][]string) {
	below := t.bottom + trackGap/2
	for i, label := range labels {
		top, height, ruled := below, valueHeight, true
		if i < len(t.tracks) {
			top, height, ruled = t.tracks[i].top, t.tracks[i].height, !t.folded
		} else {
			below += heightOf(t.attributes[i-len(t.tracks)])
		}
		if ruled {
			t.rule(margin, top-trackGap/2, t.width-margin, top-trackGap/2)
		}
		if i%int(math.Ceil(leastTrackHeight/height)) == 0 {
			t.text(margin, top+min(height, rowHeights[0])/2+3.8, "", label, short(strings.Join(paths[i], "/")))
		}
	}
}

func categoryKeys(present callstack.Category) (keys []key) {
	for _, category := range callstack.Categories() {
		if present&category != 0 {
			keys = append(keys, key{label: category.String(), paint: fill(palette.Category(category), 1)})
		}
	}
	return keys
}

// offset writes a time as the command line takes it.
func (t *timeline) offset(time int64) string {
	return output.Clock{Start: t.run.Start(), End: t.run.End(), Clockless: t.clockless}.FormatTime(time)
}
