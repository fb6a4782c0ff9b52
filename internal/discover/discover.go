// Package discover decides which sources to read, given the files and folders
// that a user names and the formats to try.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/trace"
)

// The diagnostics. docs/cli.md explains them.
var (
	unknownFile    = trace.Declare("unknown_file", trace.NoEffect)
	unreadableFile = trace.Declare("unreadable_file", trace.EventsLost)
	partialRun     = trace.Declare("partial_run", trace.EventsLost)

	// DuplicateFile counts the files that are passed over because their events are read from others.
	DuplicateFile = trace.Declare("duplicate_file", trace.NoEffect)
)

// ErrUnknownFormat is wrapped by the error for a path that no format recognises.
var ErrUnknownFormat = errors.New("not a trace that Stateline reads")

// Path is a file or folder, and the clock offset of all that it holds.
type Path struct {
	Name   string
	Offset int64
}

// An input is a candidate of one of the formats.
type input struct {
	trace.Candidate
	format *trace.Format
	named  bool // one of its files was named by the user
	export bool // Stateline wrote it
	passed bool // over: its events are read from another
}

func (in *input) isRead() bool { return in.Err == nil && !in.passed }

// finder holds the state of one search.
type finder struct {
	walker
	formats []trace.Format
	inputs  []*input
	owners  map[*trace.File]*input
}

// Find returns the sources to read, with each event in one of them only. What a file is
// depends on its content alone:
//
//  1. List the files, each once however it is reached.
//  2. Offer them to each format in turn.
//  3. Pass over the copies of other files, and offer the rest again.
//  4. Pass over Stateline's own exports in a folder that has anything else.
//  5. Pass over the less exact forms of a run.
//
// A named file that cannot be read is an error. One in a folder is counted in env's
// diagnostics, unless the folder holds nothing else. Whether a folder holds several runs
// shows only when they are read, so that is left to the build.
func Find(ctx context.Context, env *trace.Env, formats []trace.Format, paths []Path) ([]trace.Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("no trace was named")
	}
	d := &finder{walker: walker{ctx: ctx, env: env, origins: map[*trace.File]origin{}, seen: map[string]int64{}}, formats: formats}
	perPath := make([][]*trace.File, len(paths))
	for i, path := range paths {
		before := len(d.files)
		d.repeated = false
		if err := d.add(path); err != nil {
			return nil, err
		}
		perPath[i] = d.files[before:]
		if len(d.files) == 0 || len(perPath[i]) == 0 && !d.repeated {
			return nil, fmt.Errorf("%s: the folder holds no file that can be read", path.Name)
		}
	}
	counted := env.Diagnostics.List()
	d.offer(d.files)
	if copies := d.copies(); len(copies) > 0 {
		env.Diagnostics.Restore(counted)
		d.offer(slices.DeleteFunc(slices.Clone(d.files), func(f *trace.File) bool { return copies[f].of != nil }))
		d.passOverCopies(copies)
	}
	d.passOverExports()
	if err := cmp.Or(d.passOverLesserForms(), ctx.Err()); err != nil {
		return nil, err
	}
	for i, files := range perPath {
		if err := d.account(paths[i].Name, files); err != nil {
			return nil, err
		}
	}
	if first := d.files[0]; len(d.files) == 1 && d.origins[first].named {
		d.notePartialRun(first)
	}
	return d.sources()
}

// Sources is [Find] for a caller that has no diagnostics to show, so a file that
// cannot be read is an error.
func Sources(ctx context.Context, formats []trace.Format, names []string) ([]trace.Source, error) {
	paths, env := make([]Path, len(names)), trace.NewEnv()
	for i, name := range names {
		paths[i].Name = name
	}
	sources, err := Find(ctx, env, formats, paths)
	for _, d := range env.Diagnostics.List() {
		if d.Name == unreadableFile && err == nil {
			return nil, errors.New(d.First)
		}
	}
	return sources, err
}

// offer sets the inputs to those that the formats make of files.
func (d *finder) offer(files []*trace.File) {
	d.inputs, d.owners = nil, make(map[*trace.File]*input, len(files))
	files = slices.Clone(files)
	for i := range d.formats {
		format := &d.formats[i]
		byPath := map[string]*input{} // a format may list a file by a File of its own
		for _, group := range d.byOffset(format, files) {
			for _, found := range d.find(format, group) {
				in := &input{Candidate: found, format: format}
				d.inputs = append(d.inputs, in)
				for _, f := range slices.Concat(in.Files, in.Side) {
					byPath[f.Path] = in
				}
				if len(in.Files) == 1 {
					_, in.export = mark.Of(in.Files[0].Head())
				}
			}
		}
		files = slices.DeleteFunc(files, func(f *trace.File) bool {
			in := byPath[f.Path]
			if in != nil {
				d.owners[f], in.named = in, in.named || d.origins[f].named
			}
			return in != nil
		})
	}
}

// find offers files to a format. They have their offsets only meanwhile, since forms of a run are
// compared on the profiler's clock.
func (d *finder) find(format *trace.Format, files []*trace.File) []trace.Candidate {
	if format.FileOffsets {
		for _, f := range files {
			f.Offset = d.origins[f].offset
		}
		defer func() {
			for _, f := range files {
				f.Offset = 0
			}
		}()
	}
	return format.Find(d.ctx, d.env, files)
}

// byOffset returns the files in the groups that a format can take as parts of one input.
func (d *finder) byOffset(format *trace.Format, files []*trace.File) (groups [][]*trace.File) {
	index := map[int64]int{}
	for _, f := range files {
		offset := d.origins[f].offset
		if format.Archive || format.FileOffsets {
			offset = 0
		}
		if _, ok := index[offset]; !ok {
			index[offset], groups = len(groups), append(groups, nil)
		}
		groups[index[offset]] = append(groups[index[offset]], f)
	}
	if d.ctx.Err() != nil {
		return nil
	}
	return groups
}

// passOverExports leaves an export that was found in a folder unread, unless all are exports.
func (d *finder) passOverExports() {
	if !slices.ContainsFunc(d.inputs, func(in *input) bool { return len(in.Files) > 0 && !in.export && !in.passed }) {
		return
	}
	for _, in := range d.inputs {
		if in.export && !in.named && !in.passed {
			in.passed = true
			d.env.Diagnostics.Keep(DuplicateFile, "%s: passed over, as Stateline exported it; name it to read it", in.Files[0].Path)
		}
	}
}

// account checks that something can be read from the files of one of the user's
// paths, and counts those that cannot.
func (d *finder) account(path string, files []*trace.File) error {
	var faults []error // of files that hold events
	var aside error
	var unknown []*trace.File
	found, seen := len(files) == 0, map[*input]bool{} // no files: all were reached by an earlier path
	for _, f := range files {
		switch in := d.owners[f]; {
		case in == nil:
			unknown = append(unknown, f)
		case seen[in]:
		case in.Err == nil:
			found = found || !in.export || !in.passed || in.named
		case len(in.Files) > 0:
			faults = append(faults, in.Err)
		case d.origins[f].named && slices.ContainsFunc(d.inputs, (*input).isRead):
			found = true
		default:
			aside = cmp.Or(aside, in.Err)
		}
		seen[d.owners[f]] = true
	}
	if len(unknown) > 0 && d.origins[unknown[0]].named {
		return d.refuse(unknown[0])
	}
	read := d.extensionsRead()
	unknown = slices.DeleteFunc(unknown, func(f *trace.File) bool {
		err := d.damage(f, read)
		if err != nil {
			faults = append(faults, err)
		}
		return err != nil
	})
	switch {
	case found:
	case len(faults) > 0:
		return faults[0]
	case aside != nil:
		return aside
	case len(unknown) > 0:
		return fmt.Errorf("%s: %w: none of the folder's files is one (%s: %s).\n%s", path, ErrUnknownFormat, unknown[0].Path, kind(unknown[0]), d.list())
	}
	for _, err := range faults {
		d.env.Diagnostics.Keep(unreadableFile, "%v", err)
	}
	for _, f := range unknown {
		if _, exported := mark.Of(f.Head()); !exported && kind(f) != savedHistory {
			d.env.Diagnostics.Keep(unknownFile, "%s: skipped: %s", f.Path, kind(f))
		}
	}
	return nil
}
