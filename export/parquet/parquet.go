// Package parquet writes a run as a folder of Parquet tables, for DuckDB, pandas,
// Dask and Spark. docs/export.md lists their columns.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/trace"
)

// Options say what to write. The zero value is all of the run.
type Options struct {
	// Filter selects calls, which are written whole. Its window and tracks also
	// select the rows of the other tables.
	Filter callstack.Filter
	// Tables names those of [Tables] to write. Empty means all.
	Tables []string
	// WithoutArgs and WithoutTrack leave the two slowest columns out of calls.
	// A call's track can still be found by its track_id.
	WithoutArgs, WithoutTrack bool
	// Progress, if set, is told how many calls are done. A total of 0 is unknown.
	Progress func(stage string, done, total int64)
}

// Tables returns the names of the tables, each of which is a folder.
func Tables() (names []string) {
	for _, t := range table.Of(nil) {
		names = append(names, t.Name)
	}
	return names
}

// Write writes one file for each table, as dir/<table>/part-<i>-of-<n>.parquet.
//
// The shards of a run may write to one dir at the same time, and together make one
// dataset, whose ids are those of [trace.Shard.ID]. A shard refuses a dir that has
// parts of another count, and removes those of another run or selection once its own are
// written. A whole run replaces all parts of the tables that it writes.
// The other tables stay, so they must be of the same run and shards.
//
// The files appear only once all are complete. If Write fails, or ctx ends, what
// was there stays. A file that Write did not write is never replaced.
func Write(ctx context.Context, dir string, run *trace.Run, o Options) (err error) {
	for _, name := range o.Tables {
		if !slices.Contains(Tables(), name) {
			return fmt.Errorf("unknown table %q: the tables are %s", name, strings.Join(Tables(), ", "))
		}
	}
	if len(o.Tables) == 0 {
		o.Tables = Tables()
	}
	d := dataset{dir: dir, shard: run.Shard, run: fingerprint(run), export: exportOf(run, o.Filter)}
	if o.Filter, err = resolve(run, o.Filter); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.discard())
		}
	}()
	if err := d.findOld(o.Tables); err != nil {
		return err
	}
	for _, t := range table.Of(run) {
		if !slices.Contains(o.Tables, t.Name) {
			continue
		}
		sink, err := d.create(t.Name)
		if err != nil {
			return err
		}
		w, without := &writer{out: sink, dataset: &d}, []string(nil)
		if t.Name == "calls" {
			w.progress = extract.Progress(run, o.Filter, o.Progress)
			without = slices.DeleteFunc([]string{"args", "track"}, func(key string) bool { return key == "args" && !o.WithoutArgs || key == "track" && !o.WithoutTrack })
		}
		if err := t.Write(ctx, o.Filter, w, without...); err != nil {
			return err
		}
	}
	return d.commit()
}

// exportOf describes what is exported, in the same words for every shard.
func exportOf(run *trace.Run, f callstack.Filter) string {
	from, to := f.Window()
	return fmt.Sprint(run.Checksum, run.Offsets, from, to, f.Patterns, f.Category, f.Name, f.NameMatch, f.Args, f.MinDuration, f.Within)
}

// resolve is lenient with a shard, which has only some of the tracks that patterns name.
func resolve(run *trace.Run, f callstack.Filter) (callstack.Filter, error) {
	f.Patterns = slices.DeleteFunc(slices.Clone(f.Patterns), func(pattern string) bool {
		_, err := run.MatchTracks(pattern)
		return err != nil && !run.Shard.Whole()
	})
	return run.Resolve(f)
}
