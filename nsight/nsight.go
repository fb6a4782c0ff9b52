// Package nsight reads the SQLite export of NVIDIA's Nsight Systems, which
// `nsys export --type sqlite` writes. docs/nsight.md lists the tracks and arguments.
//
// An event is valid until the next is yielded. The process, thread and device
// that it points to stay valid, and do not change.
package nsight

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/discover"
	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/trace"
)

const formatName = "Nsight Systems"

// Format returns the format that recognises exports by their tables.
func Format() trace.Format {
	return trace.Format{Name: "Nsight Systems SQLite exports", Find: find, Handlers: handlers}
}

// Open returns a source for each export in the given files and folders.
func Open(ctx context.Context, paths ...string) ([]trace.Source, error) {
	return discover.Sources(ctx, []trace.Format{Format()}, paths)
}

func find(ctx context.Context, env *trace.Env, files []*trace.File) []trace.Candidate {
	exports := sqlitefile.Find(ctx, env, files, recognise)
	return append(exports, refuseReports(files, exports)...)
}

func recognise(db *sqlitefile.DB, c *trace.Candidate) bool {
	if !db.Has("StringIds") {
		return false
	}
	events := producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		return read(ctx, env, c.Files[0], yield)
	})
	c.Source = trace.Source{Name: db.Path, Format: formatName, Handlers: handlers, Events: events}
	return true
}

// refuseReports returns a candidate for each of Nsight's own reports, whose format is not
// public. One that has been exported is a side file, and any other a part of the run that is missing.
func refuseReports(files []*trace.File, exports []trace.Candidate) (refused []trace.Candidate) {
	reports := slices.DeleteFunc(slices.Clone(files), func(f *trace.File) bool {
		return !bytes.HasPrefix(f.Head(), []byte("NVIDIA Tegra Profiler Report"))
	})
	stem := func(f *trace.File) string { return strings.TrimSuffix(f.Path, filepath.Ext(f.Path)) }
	exported := map[string]bool{}
	for _, c := range exports {
		exported[stem(c.Files[0])] = true
	}
	for _, f := range reports {
		c := trace.Candidate{Files: []*trace.File{f}, Err: fmt.Errorf(
			"%s: only Nsight Systems can read its reports; run `nsys export --type sqlite %[1]s`, and open %s.sqlite", f.Path, stem(f))}
		if exported[stem(f)] || len(exports) >= len(reports) {
			c.Files, c.Side = nil, c.Files
		}
		refused = append(refused, c)
	}
	return refused
}
