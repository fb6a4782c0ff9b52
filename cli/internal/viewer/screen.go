package viewer

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/palette"
)

// Bounds on a screen.
const (
	maxWidth   = 8192
	maxRows    = 1024
	maxPixels  = 1 << 21 // rows × width
	maxLabel   = 400     // bytes
	maxArrows  = 400
	someArrows = 100 // shown when there are more than maxArrows
)

type screenQuery struct {
	window
	Width    int      `json:"width"`
	Levels   [][3]int `json:"levels"` // node, lane, depth
	Folded   []int    `json:"folded"` // nodes
	Values   []int    `json:"values"`
	Graphs   []int    `json:"graphs"`
	Arrows   bool     `json:"arrows"`
	Critical bool     `json:"critical"` // with the critical path, if that has been found
	// Folded rows stand for the tracks among Nodes, as in a rangeQuery, and show where calls match Search.
	Nodes  [][2]int `json:"nodes"`
	Search string   `json:"search"`
}

// A spot is a time in a row. Depth 0 is the track as a whole.
type spot struct {
	Node  int   `json:"node"`
	Lane  int   `json:"lane"`
	Depth int   `json:"depth"`
	Time  int64 `json:"time"`
}

type arrow struct {
	Color string `json:"color"`
	Tail  spot   `json:"tail"`
	Head  spot   `json:"head"`
}

func (s *server) spot(level callstack.Level, time int64) spot {
	return spot{s.tree.ofTrack[level.Track.ID], level.Lane, level.Depth, s.offset(time)}
}

func (s *server) drawScreen(ctx context.Context, q screenQuery) (packed, error) {
	if rows := len(q.Levels) + len(q.Folded) + len(q.Values) + len(q.Graphs); q.Width < 1 || q.Width > maxWidth || rows > maxRows || rows*q.Width > maxPixels {
		return nil, badRequest("a screen has at most %d rows of 1 to %d pixels, and %d pixels in all", maxRows, maxWidth, maxPixels)
	}
	from, to, err := s.times(q.window)
	if err != nil {
		return nil, err
	}
	v := callstack.Viewport{From: from, To: to, Width: q.Width}
	rows, err := s.resolve(q)
	if err != nil {
		return nil, err
	}
	// A few rows at a time are drawn and packed, on all cores.
	const together = 16
	head, styles := screenHead{Arrows: []arrow{}, AllArrows: true}, &styleTable{numbers: map[styleKey]uint64{}}
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	writers := sync.Pool{New: func() any { return &screenWriter{table: styles} }}
	parts := make([][]byte, 0, maxRows) // which never moves, as each has a row at least
	draw := func(part func(*screenWriter) error) {
		parts = append(parts, nil)
		body := &parts[len(parts)-1]
		workers.Go(func() error {
			w := writers.Get().(*screenWriter)
			defer writers.Put(w)
			err := part(w)
			*body, w.body = slices.Clone(w.body), w.body[:0]
			return err
		})
	}
	if q.Arrows {
		workers.Go(func() (err error) {
			head.Arrows, head.AllArrows, err = s.drawArrows(ctx, v, q)
			return err
		})
	}
	if q.Critical {
		workers.Go(func() (err error) {
			head.Path, err = s.drawPath(v)
			return err
		})
	}
	for some := range slices.Chunk(rows.levels, together) {
		draw(func(w *screenWriter) error { return w.addLevels(ctx, s.run.Reader, v, some) })
	}
	for _, tracks := range rows.folded {
		draw(func(w *screenWriter) error {
			row, err := s.drawFolded(ctx, v, tracks, q.Search)
			w.addRow(from, row)
			return err
		})
	}
	for some := range slices.Chunk(rows.values, together) {
		draw(func(w *screenWriter) error {
			values, err := s.run.Values(ctx, v, some...)
			for _, row := range values {
				w.addRow(from, row)
			}
			return err
		})
	}
	for some := range slices.Chunk(rows.graphs, together) {
		draw(func(w *screenWriter) error {
			graphs, err := s.run.Bands(ctx, v, some...)
			w.addGraphs(graphs)
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	head.Styles = styles.list
	dress(head.Styles, func(s *style) *style { return s }, maxLabel)
	return pack(head, parts)
}

// screenRows is what the rows of a screen stand for.
type screenRows struct {
	levels []callstack.Level
	folded [][]*callstack.Track
	values []callstack.Attribute
	graphs []callstack.Counter
}

func (s *server) resolve(q screenQuery) (rows screenRows, err error) {
	for _, l := range q.Levels {
		n, err := s.tree.node(l[0])
		if err != nil || n.track == nil {
			return rows, badRequest("node %d is no track", l[0])
		}
		rows.levels = append(rows.levels, callstack.Level{Track: n.track, Lane: l[1], Depth: l[2]})
	}
	shown, err := s.tree.selected(q.Nodes)
	if err != nil {
		return rows, err
	}
	for _, number := range q.Folded {
		n, err := s.tree.node(number)
		if err != nil {
			return rows, err
		}
		tracks := s.tree.tracks(number, n.end)
		if shown != nil { // which is in the order of the nodes
			position := func(node int) int {
				return sort.Search(len(shown), func(i int) bool { return s.tree.ofTrack[shown[i].ID] >= node })
			}
			tracks = append(tracks[:0], shown[position(number):position(n.end)]...)
		}
		rows.folded = append(rows.folded, underived(tracks))
	}
	for i, number := range slices.Concat(q.Values, q.Graphs) {
		switch n, err := s.tree.node(number); {
		case err != nil || n.attribute == nil:
			return rows, badRequest("node %d is no attribute", number)
		case i < len(q.Values):
			rows.values = append(rows.values, *n.attribute)
		default:
			rows.graphs = append(rows.graphs, n.attribute.Counter)
		}
	}
	return rows, nil
}

func (s *server) drawArrows(ctx context.Context, v callstack.Viewport, q screenQuery) ([]arrow, bool, error) {
	var tracks []*callstack.Track
	for _, l := range q.Levels {
		tracks = append(tracks, s.tree.nodes[l[0]].track)
	}
	for _, number := range q.Folded {
		tracks = append(tracks, s.tree.tracks(number, number+1)...)
	}
	if tracks == nil {
		return []arrow{}, true, nil
	}
	found, all, err := s.run.Arrows(ctx, v, tracks, maxArrows)
	arrows := make([]arrow, len(found))
	if !all {
		arrows = arrows[:min(len(found), someArrows)]
	}
	for i := range arrows {
		a := found[i*len(found)/len(arrows)]
		arrows[i] = arrow{palette.Edge(a.Kind), s.spot(a.Tail, a.From.Time), s.spot(a.Head, a.To.Time)}
	}
	return arrows, all, err
}
