package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/recording"
	"github.com/stateline-go/stateline/internal/replace"
)

// An output is a recording's name, which no other stateline record can have until release.
//
// The collectors write parts into a folder, which is packed into one file when the
// program ends. That folder has the output's name, so that it opens even if this process
// is killed too or the disk is full. But an earlier recording must outlast a run that
// records nothing, so the folder is then made beside it. Where the name itself is
// needed, by a rank or for the settings, the earlier recording is set aside instead.
type output struct {
	path        string
	parts       string               // the folder, once it is made
	job         *job                 // if this is one rank's output
	permissions *replace.Permissions // of what was at path
	release     func()
}

var errBusy = errors.New("another stateline record is writing it; choose another name, or wait for that one")

// claim takes a name that is free or holds only a recording.
func claim(path string) (*output, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if err := replaceable(path); err != nil {
		return nil, err
	}
	release, err := lock(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &output{path: path, permissions: replace.PermissionsOf(path), release: release}, nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return replace.Target(path)
}

// The ends of the names of the hidden files that go with an output.
const lockSuffix, earlierSuffix = ".lock", ".earlier"

func hidden(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix)
}

// unhidden is the inverse of hidden.
func unhidden(path, suffix string) (string, bool) {
	name, found := strings.CutSuffix(filepath.Base(path), suffix)
	name, dotted := strings.CutPrefix(name, ".")
	return filepath.Join(filepath.Dir(path), name), found && dotted
}

// What the collectors and the ranks put in an output folder.
var (
	ownName       = lazy.Regexp(`^(?:.*-\d+-\d+\.part|rank-(\d+)\.rec)$`)
	ownHiddenName = lazy.Regexp(`^\.(.*-\d+-\d+\.part|rank-\d+\.rec)\.\w+$`)
)

// replaceable returns an error unless path is free or holds only a recording that no
// rank is still writing.
func replaceable(path string) error {
	if !isFolder(path) {
		return recording.Output.Check(path)
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		entry := filepath.Join(path, e.Name())
		if rank, ok := unhidden(entry, lockSuffix); ok && locked(rank) {
			return fmt.Errorf("%s: %w", path, errBusy)
		}
		if ownHiddenName().MatchString(e.Name()) {
			continue
		}
		if !ownName().MatchString(e.Name()) {
			return fmt.Errorf("%s is a folder that holds more than a recording (%s); choose another name", path, e.Name())
		}
		if err := replaceable(entry); err != nil {
			return err
		}
	}
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// vacate removes what holds nothing, as mktemp leaves it, and reports whether path is free.
func vacate(path string) bool {
	info, err := os.Stat(path)
	if err == nil && (info.IsDir() || info.Size() == 0) {
		return os.Remove(path) == nil
	}
	return errors.Is(err, fs.ErrNotExist)
}

// setAside gives the recording at path a hidden name, in place of an older one.
func setAside(path string) error {
	if vacate(path) {
		return nil
	}
	earlier := hidden(path, earlierSuffix)
	if err := os.Rename(path, earlier); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.RemoveAll(earlier); err != nil { // a rename cannot replace a folder
		return err
	}
	return os.Rename(path, earlier)
}

// beginInPlace makes the folder of parts under the output's name.
func (out *output) beginInPlace() error {
	err := fs.ErrExist
	for try := 0; try < 3 && errors.Is(err, fs.ErrExist); try++ { // another rank may put the earlier one back
		if err = setAside(out.path); err == nil {
			err = out.makeParts(out.path)
		}
	}
	return err
}

func (out *output) makeParts(path string) error {
	if err := os.Mkdir(path, out.permissions.Initial(0o777)); err != nil {
		return err
	}
	out.parts = path
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(out.permissions.Give(folder), folder.Close())
}

// abandon undoes makeParts, when nothing was recorded.
func (out *output) abandon() error {
	if err := replaceable(out.parts); err != nil {
		return err
	}
	if err := os.RemoveAll(out.parts); err != nil || out.job == nil {
		return err
	}
	return out.job.restore()
}

// commit puts a complete file in the output's place.
func (out *output) commit(file string) error {
	if err := replaceable(out.path); err != nil {
		return err
	}
	if isFolder(out.path) {
		if err := setAside(out.path); err != nil {
			return err
		}
	}
	return os.Rename(file, out.path)
}

// tidy removes what a committed file has taken the place of.
func (out *output) tidy() error {
	err := os.RemoveAll(hidden(out.path, earlierSuffix))
	if out.parts != "" && out.parts != out.path {
		err = errors.Join(err, os.RemoveAll(out.parts))
	}
	if out.job != nil {
		err = errors.Join(err, out.job.removeEarlier())
	}
	return err
}
