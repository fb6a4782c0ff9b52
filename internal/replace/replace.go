// Package replace holds the rules for an output whose name is taken. It may take the
// place only of an empty file, or of what Stateline wrote as the same kind of output.
// It is written where a symbolic link leads, and keeps the old file's permissions.
package replace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Kind is one kind of output.
type Kind struct {
	// Name is how a message calls one, such as "a history".
	Name string
	// Holds reports whether Stateline wrote a file as this kind.
	Holds func(file *os.File) bool
}

// Starting returns the kind whose files begin with magic.
func Starting(name, magic string) Kind {
	return Kind{name, func(file *os.File) bool {
		head := make([]byte, len(magic))
		_, err := io.ReadFull(file, head)
		return err == nil && string(head) == magic
	}}
}

// Check returns an error, which names path, unless an output of this kind may go there.
func (k Kind) Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: cannot write %s over what is not a plain file", path, k.Name)
	case info.Size() == 0: // as mktemp leaves it
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !k.Holds(file) {
		return fmt.Errorf("%s: refusing to overwrite it, since it is not %s that Stateline wrote; choose another name, or remove it", path, k.Name)
	}
	return nil
}

// SameFile reports whether two paths lead to one file, as an output and an input must not.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Target returns path, or where it leads if it is a symbolic link, even if nothing is there yet.
func Target(path string) (string, error) {
	for {
		// This also stops at a loop, and at a link that the system forbids us to follow.
		if _, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(next) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path)) // for the sake of ".."
			if err != nil {
				return "", err
			}
			next = filepath.Join(folder, next)
		}
		path = next
	}
}
