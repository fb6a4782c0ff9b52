package sqlitefile

import (
	"io"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// tempVFS is a file system that keeps SQLite's sorts and indexes in a folder
// of our choice. SQLite itself takes that only from the environment.
type tempVFS struct {
	vfs.VFS
	dir string
}

func (v tempVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name.String() == "" {
		file, err := TempFile(v.dir)
		return file, flags, err
	}
	if base, ok := v.VFS.(vfs.VFSFilename); ok {
		return base.OpenFilename(name, flags)
	}
	return v.Open(name.String(), flags)
}

// TempFile returns a file in dir for SQLite's sorts and indexes, which lasts until it is closed.
func TempFile(dir string) (vfs.File, error) {
	file, err := blockfile.CreateTemp(dir, ".stateline-sqlite-*")
	if err != nil {
		return nil, err
	}
	return tempFile{file}, nil
}

// tempFile is private to one connection, so it needs no locks and no syncs.
type tempFile struct{ *blockfile.Temp }

func (f tempFile) Size() (int64, error)                          { return f.Seek(0, io.SeekEnd) }
func (tempFile) Sync(vfs.SyncFlag) error                         { return nil }
func (tempFile) Lock(vfs.LockLevel) error                        { return nil }
func (tempFile) Unlock(vfs.LockLevel) error                      { return nil }
func (tempFile) CheckReservedLock() (bool, error)                { return false, nil }
func (tempFile) SectorSize() int                                 { return 0 }
func (tempFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
