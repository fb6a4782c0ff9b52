package blockfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"

	"github.com/stateline-go/stateline/internal/replace"
)

// A Source holds the bytes of a complete file.
type Source interface {
	io.ReaderAt
	io.Closer
}

// A Sink takes the bytes of a file that is being written.
type Sink interface {
	io.Writer
	io.ReaderAt
	// Commit makes the size bytes written so far the whole file.
	Commit(size int64) (Source, error)
	// Discard leaves no trace of an uncommitted file.
	Discard() error
}

// InMemory returns a sink that keeps its bytes on the heap.
func InMemory() Sink { return &memory{} }

type memory struct {
	parts [][]byte
	ends  []int64
	size  int64
}

func (m *memory) Write(p []byte) (int, error) {
	m.size += int64(len(p))
	m.parts, m.ends = append(m.parts, slices.Clone(p)), append(m.ends, m.size)
	return len(p), nil
}

func (m *memory) ReadAt(p []byte, offset int64) (int, error) {
	n := 0
	for i := sort.Search(len(m.ends), func(i int) bool { return m.ends[i] > offset }); n < len(p); i++ {
		if i == len(m.parts) {
			return n, io.EOF
		}
		part := m.parts[i]
		n += copy(p[n:], part[len(part)-int(m.ends[i]-offset)+n:])
	}
	return n, nil
}

func (m *memory) Commit(int64) (Source, error) { return m, nil }
func (m *memory) Discard() error               { return nil }
func (m *memory) Close() error                 { return nil }

// History is the kind of output that this package's own files are.
var History = replace.Starting("a history", Magic)

// AtPath returns a sink that writes beside path, under another name or none, and takes
// its place only on Commit. It follows the rules of package replace.
func AtPath(path string, kind replace.Kind, sync bool) (Sink, error) {
	if err := kind.Check(path); err != nil {
		return nil, err
	}
	path, err := replace.Target(path)
	if err != nil {
		return nil, err
	}
	return atPath(path, kind, sync, createUnnamed(filepath.Dir(path)))
}

// atPath writes to unnamed, or to a hidden file if that is nil.
func atPath(path string, kind replace.Kind, sync bool, unnamed *os.File) (Sink, error) {
	d := &durable{File: unnamed, hidden: hiddenName(filepath.Dir(path)), path: path, kind: kind, sync: sync, permissions: replace.PermissionsOf(path)}
	if unnamed == nil {
		// Unlike os.CreateTemp's, a new file gets the permissions that the umask allows.
		file, err := os.OpenFile(d.hidden, os.O_RDWR|os.O_CREATE|os.O_EXCL, d.permissions.Initial(0o666))
		if err != nil {
			return nil, fmt.Errorf("creating %s: %w", path, errors.Unwrap(err))
		}
		d.File, d.named = file, true
	}
	return d, nil
}

func hiddenName(dir string) string { return filepath.Join(dir, ".stateline-"+rand.Text()[:12]+".tmp") }

type durable struct {
	*os.File
	hidden, path string
	named, sync  bool
	disowned     bool
	kind         replace.Kind
	permissions  *replace.Permissions // of what was at path at first

	unsynced int        // bytes written since the last sync began
	syncing  chan error // has the outcome of that sync, once it is done
}

// syncEvery is how many bytes make it worth starting the disk before Commit.
const syncEvery = 8 << 20

// Write lets the disk work while the build goes on, so that Commit has little to wait for.
func (d *durable) Write(p []byte) (int, error) {
	if d.unsynced += len(p); d.sync && d.unsynced >= syncEvery && (d.syncing == nil || len(d.syncing) > 0) {
		if err := d.awaitSync(); err != nil {
			return 0, err
		}
		done := make(chan error, 1)
		d.unsynced, d.syncing = 0, done
		go func() { done <- d.Sync() }()
	}
	return d.File.Write(p)
}

// awaitSync returns the outcome of the sync that Write began, since a system reports a failure only once.
func (d *durable) awaitSync() (err error) {
	if d.syncing != nil {
		err, d.syncing = <-d.syncing, nil
	}
	return err
}

// Disown makes a file that is being written to a sink of [AtPath] a temporary one: whatever is at its path stays.
func (f *File) Disown() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d, ok := f.sink.(*durable); ok {
		d.disowned = true
	}
}

func (d *durable) Commit(size int64) (Source, error) {
	if err := d.awaitSync(); err != nil {
		return nil, err
	}
	if d.disowned {
		return (&Temp{d.File, d.named}).Commit(size)
	}
	// Something else may have taken the name meanwhile.
	if err := d.kind.Check(d.path); err != nil {
		return nil, err
	}
	if err := cmp.Or(replace.PermissionsOf(d.path), d.permissions).Give(d.File); err != nil {
		return nil, err
	}
	if d.sync {
		if err := d.Sync(); err != nil {
			return nil, err
		}
	}
	if !d.named {
		// A link cannot replace a file, so it takes the way through the hidden name too.
		if err := link(d.File, d.hidden); err != nil {
			return nil, err
		}
	}
	// Some file systems report a failed write only now.
	if err := d.Close(); err != nil {
		return nil, err
	}
	file, err := d.rename()
	if err != nil {
		return nil, err
	}
	if d.sync {
		syncFolder(filepath.Dir(d.path))
	}
	return fileSource(file, size), nil
}

// rename puts the file in its place and opens it for reading. It opens it first,
// since the path may be another build's a moment later.
func (d *durable) rename() (*os.File, error) {
	if runtime.GOOS == "windows" { // which cannot rename an open file
		if err := os.Rename(d.hidden, d.path); err != nil {
			return nil, err
		}
		return os.Open(d.path)
	}
	file, err := os.Open(d.hidden)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(d.hidden, d.path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// syncFolder makes a rename durable where the system can. Where it cannot, a
// power cut leaves the former file, which is complete too.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func (d *durable) Discard() error {
	_ = d.awaitSync() // since Windows cannot remove a file that is in use
	_ = d.Close()     // it may be closed already, and its content no longer matters
	if err := os.Remove(d.hidden); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// A Temp is a file that lasts only while it is open. It can serve as a [Sink].
type Temp struct {
	*os.File
	named bool // Windows cannot remove an open file
}

// CreateTemp is [os.CreateTemp] for such a file.
func CreateTemp(dir, pattern string) (*Temp, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a killed process leaves it behind.
	return &Temp{file, os.Remove(file.Name()) != nil}, nil
}

func (t *Temp) Commit(size int64) (Source, error) {
	if t.named {
		return t, nil
	}
	return fileSource(t.File, size), nil
}

func (t *Temp) Discard() error { return t.Close() }

func (t *Temp) Close() error {
	err := t.File.Close()
	if t.named {
		err = errors.Join(err, os.Remove(t.Name()))
	}
	return err
}
