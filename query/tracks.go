package query

import (
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/extract"
)

var _ = declare(Question{
	Name:   "tracks",
	Short:  "Show the tree of processes, threads and queues",
	Lists:  true,
	Params: []Param{onTracks},
	Table: Depending(func(r *Request) Table {
		rows, labels := trackTree(r)
		return TableOf(trackColumns(rows, labels), func(_ *Request, out *Rows[table.Track]) error {
			out.Empty = "No tracks."
			return out.All(rows, nil)
		})
	}),
})

// trackTree returns the selected tracks, and for each its last name, indented. People also
// get a row for each name above them, with a track that has nothing.
func trackTree(r *Request) (rows []table.Track, labels map[table.Track]string) {
	labels = map[table.Track]string{}
	var previous []string
	for _, t := range extract.Tracks(r.Run, r.Options.Filter) {
		path, label := extract.Short(t.Path), ""
		for level, name := range path {
			label = strings.Repeat("  ", level) + name
			if r.ForPeople() && level < len(path)-1 && !slices.Equal(previous[:min(level+1, len(previous))], path[:level+1]) {
				above := table.Track{Track: new(callstack.Track)}
				rows, labels[above] = append(rows, above), label
			}
		}
		rows, labels[table.Track{Track: t}], previous = append(rows, table.Track{Track: t}), label, path
	}
	return rows, labels
}

func trackColumns(rows []table.Track, labels map[table.Track]string) table.Fields[table.Track] {
	categories := func(t *table.Track) (names []string) {
		for _, category := range callstack.Categories() {
			if t.Has(category) {
				names = append(names, category.String())
			}
		}
		return names
	}
	columns := slices.Concat(table.Tracks.Pick("track kind rank calls lanes"), table.Fields[table.Track]{
		table.Col("depth", "DEPTH", table.Count, func(t *table.Track) (depth int) {
			for lane := range t.Lanes() {
				depth = max(depth, t.Depth(lane))
			}
			return depth
		}),
		table.Names("categories", "", table.Name, categories, func(names []string) string { return strings.Join(names, ", ") }),
		table.Col("", "CATEGORIES", table.Name|table.Spare, func(t *table.Track) string {
			return strings.Join(categories(t), ", ") + map[bool]string{true: " (derived)"}[t.Derived]
		}),
	}, table.Tracks.Pick("host process device device_id derived"))
	for i, c := range columns {
		if c.Key == "rank" && !slices.ContainsFunc(rows, func(t table.Track) bool { return t.HasRank }) {
			c.Title = ""
		}
		columns[i] = c.Blank(func(t *table.Track) bool { return t.Path != nil })
	}
	return slices.Insert(columns, 0, table.Col("", "TRACK", table.Name, func(t *table.Track) string { return labels[*t] }))
}
