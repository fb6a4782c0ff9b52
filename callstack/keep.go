package callstack

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/stateline-go/stateline/statesystem"
)

// Keep gives a new builder, and its state builder, all that a reader's history has. Its calls keep
// their ids, so its tracks take counters and other attributes, but no more calls.
func (b *Builder) Keep(ctx context.Context, r *Reader) error {
	// The edges are copied by Close, since new ones may have to go among them.
	if err := b.state.Rows().Keep(ctx, r.history, r.series[:]...); err != nil {
		return err
	}
	s := b.shared
	for _, t := range r.tracks {
		kept := s.addTrack(t.Quark, t.Path[min(1, len(t.Path)):], t.TrackInfo, keptLayer)
		kept.b, kept.categories = b, (t.categories|Category(t.roles)<<MaxCategory)^rolesGiven
	}
	for i, op := range r.catalog.Ops {
		s.ops[op] = int64(i)
	}
	for root, pauses := range r.catalog.Pauses {
		s.pauses[root] = slices.Clone(pauses)
	}
	s.kept = keptEdges{r: r, series: -1}
	return nil
}

// keptEdges is how far the edges of a kept history have been copied.
type keptEdges struct {
	r      *Reader // nil if none is kept
	series int64
	cursor *statesystem.Cursor // on the next row, or nil
}

// addTo adds what the kept catalog says of counters and edges to the new one.
func (k *keptEdges) addTo(c *catalog) {
	if k.r == nil {
		return
	}
	c.Counters, c.Collectives = append(c.Counters, k.r.catalog.Counters...), c.Collectives+k.r.catalog.Collectives
	c.Forwards = c.Forwards && k.r.catalog.Forwards
	for kind, slack := range k.r.catalog.Slack {
		c.Slack[kind] = max(c.Slack[kind], slack)
	}
}

// copyEdges copies the kept rows of the series before one, and of that one up to a time.
func (b *Builder) copyEdges(ctx context.Context, series, time int64) {
	var columns [unmatchedColumns]int64
	for k := &b.shared.kept; k.r != nil && b.err == nil; {
		until := time
		if k.series < series {
			until = math.MaxInt64
		}
		for c := k.cursor; k.cursor != nil && c.Start() <= until && b.err == nil; {
			row := columns[:seriesColumns(k.series)]
			for i := range row {
				row[i] = c.Column(i)
			}
			b.check(b.state.Rows().AppendSpan(k.r.series[k.series], c.Start(), c.Start(), c.Value(), row...))
			if k.next(b); c.Index()%checkEvery == 0 {
				b.check(ctx.Err())
			}
		}
		if k.series >= series {
			return
		}
		if k.series++; k.r.series[k.series] != statesystem.None {
			b.declareSeries(k.series)
			k.cursor = k.r.history.Rows().Cursor(k.r.series[k.series])
			k.next(b)
		}
	}
}

func (k *keptEdges) next(b *Builder) {
	if !k.cursor.Next() {
		b.check(k.cursor.Err())
		k.cursor = nil
	}
}

func (t *TrackBuilder) refuseIfKept() {
	if t.layer == keptLayer {
		t.b.check(fmt.Errorf("%s is a track of the saved history, whose ids must stay; make calls on a track of your own", statesystem.JoinPath(t.path)))
	}
}
