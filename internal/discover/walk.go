package discover

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stateline-go/stateline/trace"
)

// origin says how a file came to be offered.
type origin struct {
	path   string // that the user gave
	named  bool   // by the user, and not found in a folder
	offset int64
}

// walker lists the files under the user's paths, each once however it is reached.
type walker struct {
	ctx     context.Context
	env     *trace.Env
	files   []*trace.File
	origins map[*trace.File]origin
	seen    map[string]int64 // the offset of each path, by its name without links
	// repeated is set when a path is reached that had been seen before.
	repeated bool
}

func (w *walker) add(path Path) error {
	info, err := os.Stat(path.Name)
	if err != nil {
		return err
	}
	resolved, err := resolve(path.Name)
	if err != nil {
		resolved = path.Name // such as a pipe, which NewFile refuses by name
	}
	if offset, seen := w.seen[resolved]; seen && offset != path.Offset {
		return fmt.Errorf("%s: given twice, with different offsets", path.Name)
	}
	return w.visit(path.Name, resolved, info.Mode(), origin{path.Name, !info.IsDir(), path.Offset})
}

func resolve(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// visit lists a file or what is under a folder, unless it has been reached before.
func (w *walker) visit(path, resolved string, mode fs.FileMode, from origin) error {
	if mode&fs.ModeSymlink != 0 {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if resolved, err = resolve(path); err != nil {
			return err
		}
		mode = info.Mode()
	}
	if _, seen := w.seen[resolved]; seen {
		w.repeated = true
		return nil
	}
	if w.seen[resolved] = from.offset; mode.IsDir() {
		return w.folder(path, resolved, from)
	}
	f, err := trace.NewFile(path)
	if err == nil {
		w.files, w.origins[f] = append(w.files, f), from
	}
	return err
}

func (w *walker) folder(path, resolved string, from origin) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		// Hidden entries belong to other programs: .git, .rocprofv3, macOS's ._ files.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		err := w.visit(filepath.Join(path, entry.Name()), filepath.Join(resolved, entry.Name()), entry.Type(), from)
		if err != nil {
			w.env.Diagnostics.Keep(unreadableFile, "%v", err)
		}
	}
	return w.ctx.Err()
}
