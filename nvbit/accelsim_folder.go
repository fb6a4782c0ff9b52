package nvbit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/trace"
)

// Accel-Sim leaves a folder with a file per launch (kernel-1.trace), a list of
// them in order (kernelslist) and statistics. Post-processing adds a second
// form of each (kernel-1.traceg, kernelslist.g). Newer tracers put the CUDA
// context in the names and compress the launches with xz.
var (
	kernelFileName = lazy.Regexp(`^kernel-\d+(-ctx_0x[0-9a-f]+)?\.traceg?$`)
	statsFileName  = lazy.Regexp(`^stats(\.csv|_ctx_0x[0-9a-f]+)$`)
	headerStart    = lazy.Regexp(`^(?i)(\x{feff})?(\s*#.*\n)*\s*-kernel name\s*=`)
	headerID       = lazy.Regexp(`(?i)\n\s*-kernel id\s*=\s*(\d+)`)
)

// A textRun is the Accel-Sim files of one folder.
type textRun struct {
	files   []*trace.File
	lists   []*trace.File
	kernels map[string]*kernelFile // by stem
	listed  int                    // how many of them the lists name
	missing []string               // messages about listed files
}

type kernelFile struct {
	*trace.File
	listed int // its place in the lists, from 1
	id     uint64
}

// stem is what the forms of one launch's file have in common.
func stem(path string) string {
	name := withoutCompression(filepath.Base(path))
	if strings.HasSuffix(name, ".traceg") {
		return strings.TrimSuffix(name, "g")
	}
	return name
}

func findText(ctx context.Context, env *trace.Env, files []*trace.File) []trace.Candidate {
	runs := map[string]*textRun{}
	for _, f := range files {
		if ctx.Err() != nil {
			return nil
		}
		dir, name := filepath.Dir(f.Path), withoutCompression(filepath.Base(f.Path))
		if runs[dir] == nil {
			runs[dir] = &textRun{kernels: map[string]*kernelFile{}}
		}
		switch run := runs[dir]; {
		case kernelFileName().MatchString(name) || headerStart().Match(f.Head()):
			run.addKernel(f)
		case strings.HasPrefix(name, "kernelslist"):
			run.lists = append(run.lists, f)
		case !statsFileName().MatchString(name):
			continue
		}
		runs[dir].files = append(runs[dir].files, f)
	}

	var inputs []trace.Candidate
	for _, dir := range slices.Sorted(maps.Keys(runs)) {
		if run := runs[dir]; len(run.kernels)+len(run.lists) > 0 {
			inputs = append(inputs, run.input(ctx, env, dir))
		}
	}
	return inputs
}

// addKernel prefers the tracer's own form of a launch, which has the order of
// execution, to the post-processed one.
func (run *textRun) addKernel(f *trace.File) *kernelFile {
	key := stem(f.Path)
	k := run.kernels[key]
	if k == nil {
		k = &kernelFile{}
		run.kernels[key] = k
	}
	if k.File == nil || k.Size == 0 || f.Size > 0 && withoutCompression(filepath.Base(f.Path)) == key {
		k.File = f
	}
	return k
}

func (run *textRun) input(ctx context.Context, env *trace.Env, dir string) trace.Candidate {
	name := dir
	if len(run.files) == 1 {
		name = run.files[0].Path
	}
	input := trace.Candidate{Files: run.files, Source: trace.Source{Name: name, Format: textFormat}}
	for _, list := range run.lists {
		if input.Err = run.readList(ctx, env, list); input.Err != nil {
			return input
		}
	}
	kernels := slices.Collect(maps.Values(run.kernels))
	if len(kernels) == 0 {
		input.Err = fmt.Errorf("%s: lists no kernel file that exists", run.lists[0].Path)
		return input
	}
	for _, k := range kernels {
		if k.listed == 0 {
			k.listed = run.listed + 1
			if match := headerID().FindSubmatch(k.Head()); match != nil {
				k.id, _ = strconv.ParseUint(string(match[1]), 10, 64) // the reader reports a bad one
			}
		}
	}
	slices.SortFunc(kernels, func(a, b *kernelFile) int {
		return cmp.Or(cmp.Compare(a.listed, b.listed), cmp.Compare(a.id, b.id), strings.Compare(a.Path, b.Path))
	})
	input.Source = newSource(name, textFormat, func(ctx context.Context, env *trace.Env, yield func(trace.Event) bool) error {
		for _, message := range run.missing {
			env.Diagnostics.Count(missingKernelFile, "%s", message)
		}
		return readText(ctx, env, kernels, yield)
	})
	return input
}

// readList numbers the kernels that a list names, and adds those that were not offered.
func (run *textRun) readList(ctx context.Context, env *trace.Env, list *trace.File) error {
	in, err := list.Open(ctx, env)
	if err != nil {
		return err
	}
	defer in.Close()
	lines := bufio.NewScanner(in)
	for number := 1; lines.Scan(); number++ {
		name := string(bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), byteOrderMark)))
		if !strings.HasPrefix(name, "kernel") {
			continue // a copy between host and device
		}
		k := run.kernels[stem(name)]
		if k == nil {
			if f := findListed(filepath.Dir(list.Path), name); f != nil {
				k = run.addKernel(f)
			}
		}
		if k == nil {
			run.missing = append(run.missing, fmt.Sprintf("%s:%d: the folder lacks %.80q", list.Path, number, name))
		} else if k.listed == 0 {
			run.listed++
			k.listed = run.listed
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", list.Path, err)
	}
	return nil
}

// findListed looks for a listed file in dir alone, as it is or compressed otherwise.
func findListed(dir, name string) *trace.File {
	plain := withoutCompression(filepath.Base(name))
	for _, suffix := range []string{"", ".xz", ".gz", ".zst"} {
		if f, err := trace.NewFile(filepath.Join(dir, plain+suffix)); err == nil {
			return f
		}
	}
	return nil
}

func readText(ctx context.Context, env *trace.Env, kernels []*kernelFile, yield func(trace.Event) bool) error {
	r := newTextReader(env.Diagnostics, yield)
	for _, k := range kernels {
		in, err := openAhead(ctx, env, k.File)
		if err != nil {
			return err
		}
		err = r.read(k.Path, in)
		_ = in.Close()
		if err != nil || r.stopped {
			return err
		}
	}
	if r.launches == 0 {
		return fmt.Errorf("%s: no kernel launch: the header line \"-kernel name = …\" is missing", kernels[0].Path)
	}
	return nil
}
