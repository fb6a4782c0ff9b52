package discover

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/trace"
)

var (
	compressed = lazy.Regexp(`\.(gz|xz|zstd?)$`)
	// traceExtension matches those that profilers give their traces, and few others use.
	traceExtension = lazy.Regexp(`^\.(csv|json|db|rpd|sqlite|pftrace|proto|otf2|rec)$`)
	// noEvents matches the names of the profilers' files that have none.
	noEvents = lazy.Regexp(`(?i)stats\.|agent_info\.`)
)

func extension(f *trace.File) string {
	return filepath.Ext(compressed().ReplaceAllString(strings.ToLower(f.Path), ""))
}

// extensionsRead returns those of the files that were recognised and hold events.
func (d *finder) extensionsRead() map[string]bool {
	read := map[string]bool{}
	for _, in := range d.inputs {
		for _, f := range in.Files {
			read[extension(f)] = true
		}
	}
	return read
}

// damage returns an error if a file that no format took is likely to have been a part of
// the run. Here the name must tell, as the content is what is gone: it is that of a trace,
// and the file is empty, cut off or zeroed.
func (d *finder) damage(f *trace.File, read map[string]bool) error {
	if err := d.readable(f); err != nil {
		return err
	}
	if isOwnOutput(f) {
		return nil
	}
	ext, head := extension(f), f.Head()
	if _, exported := mark.Of(head); exported || !traceExtension().MatchString(ext) || noEvents().MatchString(filepath.Base(f.Path)) || kind(f) == savedHistory {
		return nil
	}
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return fmt.Errorf("%s: the file is empty", f.Path)
	case bytes.HasPrefix(head, []byte(lfsPointer)):
		return fmt.Errorf("%s: %s", f.Path, kind(f))
	case ext == ".csv" || ext == ".json" || head[0] == 0:
		if at := bytes.Index(head, make([]byte, 16)); at >= 0 {
			return fmt.Errorf("%s (byte %d): the file has zeros in the place of its beginning", f.Path, at)
		}
		if ext == ".csv" && !bytes.ContainsAny(head, "\r\n") {
			return fmt.Errorf("%s: the file is cut off in its first line", f.Path)
		}
		if ext == ".json" {
			return d.brokenJSON(f)
		}
	case read[ext]:
		return fmt.Errorf("%s: the file is damaged at its start, or is no trace", f.Path)
	}
	return nil
}

// isOwnOutput reports whether a shell has just made the file for this program to print to.
func isOwnOutput(f *trace.File) bool {
	file, errFile := os.Stat(f.Path)
	out, errOut := os.Stdout.Stat()
	return errFile == nil && errOut == nil && os.SameFile(file, out)
}

func (d *finder) brokenJSON(f *trace.File) error {
	r, err := f.Open(d.ctx, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	// The limit bounds the memory too. A file with so much before its events has none.
	limited := &io.LimitedReader{R: plaintext.Decode(r), N: 16 << 20}
	in := jsontext.NewDecoder(limited, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for err == nil {
		err = in.SkipValue()
	}
	switch {
	case err == io.EOF || limited.N == 0:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the file is cut off before its first event", f.Path)
	}
	return fmt.Errorf("%s: the file is not valid JSON: %w", f.Path, err)
}
