package discover

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

const (
	savedHistory = "it is a saved history, which holds no raw events and can only be opened by its own name, alone"
	lfsPointer   = "version https://git-lfs."
)

// refuse returns the error for a named file that no format took.
func (d *finder) refuse(f *trace.File) error {
	if err := d.readable(f); err != nil {
		return err
	}
	if statesystem.IsHistory(f.Head()) {
		return fmt.Errorf("%s: %s", f.Path, savedHistory)
	}
	if in := d.amongRelatives(f); in != nil && in.Err == nil {
		return fmt.Errorf("%s: %w on its own: it is a side file of %s (%s); open that, or the folder that holds it",
			f.Path, ErrUnknownFormat, in.Source.Name, in.Source.Format)
	}
	return fmt.Errorf("%s: %w: %s.\n%s", f.Path, ErrUnknownFormat, kind(f), d.list())
}

// list names the formats, for a message.
func (d *finder) list() string {
	var names []string
	for _, format := range d.formats {
		if !slices.Contains(names, format.Name) {
			names = append(names, format.Name)
		}
	}
	return "Stateline reads these, plain or compressed with gzip, zstd or xz: " + strings.Join(names, "; ") +
		". It also opens its own .stateline histories."
}

// readable returns the error, if any, of reading the start of f.
func (d *finder) readable(f *trace.File) error {
	r, err := f.Open(d.ctx, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	switch _, err := io.CopyN(io.Discard, r, 4096); err {
	case io.EOF:
		return nil
	case io.ErrUnexpectedEOF:
		return fmt.Errorf("%s: the compressed file is cut off near its start: %w", f.Path, err)
	default:
		return err
	}
}

// kind says what a file is, if it is no trace.
func kind(f *trace.File) string {
	head := f.Head()
	stem, isXPlane := strings.CutSuffix(filepath.Base(f.Path), ".xplane.pb")
	text := bytes.TrimLeft(head, "\ufeff \t\r\n")
	switch {
	case len(head) == 0:
		return "it is empty"
	case statesystem.IsHistory(head):
		return savedHistory
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return "it is an SQLite database, but holds no trace"
	case bytes.HasPrefix(text, []byte("{")), bytes.HasPrefix(text, []byte("[")):
		return "it is JSON, but holds no trace"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), len(head) > 262 && string(head[257:262]) == "ustar":
		return "it is an archive; extract it and open the folder"
	case bytes.HasPrefix(head, []byte(lfsPointer)):
		return "it is a Git LFS pointer; fetch the file with git lfs pull"
	case isXPlane:
		return "it is the raw profile of JAX or TensorFlow; open the " + stem + ".trace.json.gz that they write beside it"
	}
	return "its format is unknown"
}

// notePartialRun warns when the one file that was named has siblings that hold
// more events of its run. An archive finds those by itself.
func (d *finder) notePartialRun(f *trace.File) {
	if in := d.owners[f]; in.format.Archive || in.Exactness == 0 {
		return
	}
	if in := d.amongRelatives(f); in != nil && in.Err == nil && len(in.Files) > 1 {
		d.env.Diagnostics.Count(partialRun, "%s: other files of this run were not read; open the folder %s to read them all", f.Path, filepath.Dir(f.Path))
	}
}

// amongRelatives returns the input that f would be part of beside the files of its folder
// whose names begin as its does, or nil.
func (d *finder) amongRelatives(f *trace.File) *input {
	files, dir := []*trace.File{f}, filepath.Dir(f.Path)
	entries, _ := os.ReadDir(dir) // they only serve a message
	for _, entry := range entries {
		if name := entry.Name(); name != filepath.Base(f.Path) && prefix(name) == prefix(filepath.Base(f.Path)) {
			if other, err := trace.NewFile(filepath.Join(dir, name)); err == nil {
				files = append(files, other)
			}
		}
	}
	if len(files) == 1 {
		return nil
	}
	env := *d.env
	env.Diagnostics, env.OnProgress = nil, nil
	quiet := finder{walker: walker{ctx: d.ctx, env: &env}, formats: d.formats}
	if in := d.owners[f]; in != nil {
		quiet.formats = []trace.Format{*in.format}
	}
	quiet.offer(files)
	return quiet.owners[f]
}

// runSuffix matches what profilers, SQLite and compressors append to a run's prefix.
var runSuffix = lazy.Regexp(`(?i)` +
	`(_results|(^|_)(agent_info|counter_collection(_trace)?|` +
	`(kernel|regions|memory_copy|memory_allocation|scratch_memory|[a-z]+_api)_(trace|stats)|domain_stats))?` +
	`(\.[a-z][a-z0-9-]*)?(\.gz|\.zstd?|\.xz)?$`)

func prefix(name string) string { return name[:runSuffix().FindStringIndex(name)[0]] }
