package trace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// ErrSeveralRuns is wrapped by the error for a folder that holds more than one run.
var ErrSeveralRuns = errors.New("the folder holds several runs")

// A runGroup is the streams of a folder that can be one run.
type runGroup struct {
	streams []*stream
	last    int64           // the latest end
	whole   map[string]bool // the formats of which it has a whole run
	ranks   map[int]*stream // the owner of each
	clocks  map[string]bool
}

// excludes reports whether s claims what the group has already.
func (g *runGroup) excludes(s *stream) bool {
	rival := g.ranks[s.origin.Rank]
	return s.origin.Whole && g.whole[s.Format] || s.origin.HasRank && rival != nil && rival != s.owner
}

// admits reports whether anything ties s to the group, whose streams start no later:
// they ran at the same time, or their times cannot tell.
func (g *runGroup) admits(s *stream) bool {
	o := &s.origin
	return s.life().Start <= g.last || slices.Contains(g.streams, s.owner) || o.HasRank && len(g.ranks) > 0 ||
		o.Clock != "" && len(g.clocks) > 0 && !g.clocks[o.Clock]
}

func (g *runGroup) add(s *stream) {
	g.streams, g.last = append(g.streams, s), max(g.last, s.life().End)
	g.whole[s.Format] = g.whole[s.Format] || s.origin.Whole
	if s.origin.HasRank {
		g.ranks[s.origin.Rank] = s.owner
	}
	if s.origin.Clock != "" {
		g.clocks[s.origin.Clock] = true
	}
}

// refuseSeveralRuns returns an error if the streams that were found in one folder are not
// one run. In order of their starts, each joins the first run that can have it, or begins
// another. Until the streams have been read, only their origins can set them apart.
func refuseSeveralRuns(streams []*stream, read bool) error {
	byFolder := map[string][]*runGroup{}
	for _, s := range timed(streams) {
		if s.Folder == "" {
			continue
		}
		groups := byFolder[s.Folder]
		i := slices.IndexFunc(groups, func(g *runGroup) bool { return !g.excludes(s) && (!read || g.admits(s)) })
		if i < 0 {
			i, groups = len(groups), append(groups, &runGroup{last: math.MinInt64, whole: map[string]bool{}, ranks: map[int]*stream{}, clocks: map[string]bool{}})
		}
		groups[i].add(s)
		byFolder[s.Folder] = groups
	}
	for _, s := range streams {
		if groups := byFolder[s.Folder]; len(groups) > 1 {
			list := listSome(groups, "\n  ", func(i int, g *runGroup) string {
				return fmt.Sprintf("%d. %s", i+1, listSome(g.streams, " ", func(_ int, s *stream) string { return s.Name }))
			})
			return fmt.Errorf("%s: %w:\n  %s\nName one of them. Naming them all merges them, and each can then be given a clock offset", s.Folder, ErrSeveralRuns, list)
		}
	}
	return nil
}

var repeatedEvents = Declare("repeated_events", Undeclared)

// checkRepeats looks for two streams of a folder that are one recording in different bytes, as when it
// was exported twice or saved by an editor: they have as many events, and the same first and last times.
// That is an error if they name the same processes. Otherwise it may be a simulator's doing, and is counted.
func checkRepeats(streams []*stream, diagnostics *Diagnostics) error {
	const few = 20 // so many can agree by chance
	seen := map[string]*stream{}
	for _, s := range timed(streams) {
		key := fmt.Sprintln(s.Folder, s.Format, s.origin.Rank, s.events, s.first, s.now.Start, s.last)
		switch other := seen[key]; {
		case other == nil || s.Folder == "" || s.events <= few:
		case other.origin.Process == s.origin.Process && slices.Equal(other.origin.Roots, s.origin.Roots):
			return fmt.Errorf("%s: %s and %s hold the same events, which would count twice; move one away, or name the files to read", s.Folder, other.Name, s.Name)
		default:
			diagnostics.Count(repeatedEvents, "%s and %s seem to hold the same events, and both are counted; if one is a copy, move it away", other.Name, s.Name)
		}
		seen[key] = s
	}
	return nil
}

// listSome joins the texts of the first items, and says how many more there are.
func listSome[T any](items []T, joint string, text func(int, T) string) string {
	const most = 50
	var list []string
	for i, item := range items[:min(len(items), most)] {
		list = append(list, text(i, item))
	}
	if len(items) > most {
		list = append(list, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(list, joint)
}
