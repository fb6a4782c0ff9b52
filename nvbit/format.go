package nvbit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stateline-go/stateline/internal/producer"
	"github.com/stateline-go/stateline/trace"
)

const (
	binaryFormat = "NVBit binary"
	textFormat   = "Accel-Sim"
)

// Formats returns the binary trace of gs_patterns and the text trace of Accel-Sim.
func Formats() []trace.Format {
	return []trace.Format{{Name: binaryFormat, Find: findBinary, Handlers: handlers}, {Name: textFormat, Find: findText, Archive: true, Handlers: handlers}}
}

// Open returns the trace at path: a binary trace, an Accel-Sim kernel file or
// kernelslist, or a folder with one trace in it or in its subfolder "traces".
func Open(ctx context.Context, path string) (trace.Source, error) {
	files, err := filesAt(path)
	if err != nil {
		return trace.Source{}, err
	}
	var inputs []trace.Candidate
	for _, format := range Formats() {
		inputs = append(inputs, format.Find(ctx, trace.NewEnv(), files)...)
	}
	switch {
	case ctx.Err() != nil:
		return trace.Source{}, ctx.Err()
	case len(inputs) == 0:
		return trace.Source{}, fmt.Errorf("%s: no NVBit memory trace; expected the binary trace of gs_patterns or the text trace of Accel-Sim", path)
	case len(inputs) > 1:
		return trace.Source{}, fmt.Errorf("%s: holds %d traces; name one, such as %s", path, len(inputs), inputs[0].Source.Name)
	}
	return inputs[0].Source, inputs[0].Err
}

// filesAt returns a file, or those of a folder and of its subfolder "traces".
func filesAt(path string) (files []*trace.File, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		f, err := trace.NewFile(path)
		return []*trace.File{f}, err
	}
	for _, folder := range []string{path, filepath.Join(path, "traces")} {
		entries, err := os.ReadDir(folder)
		if err != nil && folder == path {
			return nil, err
		}
		for _, entry := range entries {
			if f, err := trace.NewFile(filepath.Join(folder, entry.Name())); err == nil {
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func findBinary(ctx context.Context, _ *trace.Env, files []*trace.File) (inputs []trace.Candidate) {
	for _, f := range files {
		if ctx.Err() == nil && isBinary(f) {
			inputs = append(inputs, trace.Candidate{Files: []*trace.File{f}, Source: binarySource(f)})
		}
	}
	return inputs
}

// newSource wraps a reader, which must return nil once yield has returned false.
func newSource(name, format string, read func(context.Context, *trace.Env, func(trace.Event) bool) error) trace.Source {
	events := producer.Events(func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		return read(ctx, env, func(e trace.Event) bool { return yield(e, nil) })
	})
	return trace.Source{Name: name, Format: format, Clockless: true, Handlers: handlers, Events: events}
}

func withoutCompression(path string) string {
	for _, suffix := range []string{".gz", ".xz", ".zst"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return path
}
