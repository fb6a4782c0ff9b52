// Package rocdb reads the SQLite databases of AMD's profilers: rocpd, which is
// rocprofv3's default output, RPD, and the results.db of rocprof v1. Its sources
// yield the events of package rocm. It never writes to a database or beside it.
package rocdb

import (
	"context"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/stateline-go/stateline/internal/discover"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// Format returns the format that recognises all three databases, by their tables.
func Format() trace.Format {
	return trace.Format{Name: "rocpd, RPD and rocprof v1 databases", Find: find, Handlers: rocm.Handlers}
}

// Open returns a source for each database in the given files and folders.
func Open(ctx context.Context, paths ...string) ([]trace.Source, error) {
	return discover.Sources(ctx, []trace.Format{Format()}, paths)
}

// schema is one kind of database.
type schema struct {
	format    string
	exactness int
	read      func(*database)
}

// database is an open input.
type database struct {
	*sqlitefile.DB
	ctx        context.Context
	w          *row.Writer
	recordings []*recording // of rocpd
	skip       []string     // GUIDs
}

func find(ctx context.Context, env *trace.Env, files []*trace.File) []trace.Candidate {
	var all []*found
	for _, c := range sqlitefile.Find(ctx, env, files, func(file *sqlitefile.DB, c *trace.Candidate) bool {
		db, input := &database{DB: file}, &found{Candidate: c}
		s := db.schema()
		if s.read == nil || db.Err() != nil {
			return false
		}
		for _, rec := range db.recordings {
			if rec.guid != "" {
				input.guids = append(input.guids, rec.guid)
			}
		}
		c.Exactness, c.Source = s.exactness, row.NewSource(file.Path, s.format, func(ctx context.Context, w *row.Writer) error {
			return sqlitefile.With(ctx, w.Env, c.Files[0], func(file *sqlitefile.DB) {
				w.Place = file
				s.read(&database{DB: file, ctx: ctx, w: w, skip: input.skip})
			})
		})
		all = append(all, input)
		return true
	}) {
		if c.Source.Events == nil {
			all = append(all, &found{Candidate: &c})
		}
	}
	return withoutDuplicates(env, all, files)
}

// schema tells the databases apart. RPD and rocpd share table names and a
// version number, so only their tables can. That of any other database is zero.
func (db *database) schema() schema {
	switch {
	case db.Has("rocpd_api") && db.Has("rocpd_op"):
		return schema{"RPD", 85, readRPD}
	case len(rocpdSuffixes(db)) > 0:
		db.listRecordings()
		return schema{"rocpd", 90, readRocpd}
	case slices.ContainsFunc(v1Tables, func(t string) bool { return slices.Contains(db.Columns(t), "Index") }):
		return schema{"rocprof v1 database", 60, readV1}
	case db.Cut:
		db.Fail(db.Wrap(sqlite3.CORRUPT))
	}
	return schema{}
}
