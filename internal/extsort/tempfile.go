package extsort

import (
	"slices"
	"sync"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// A tempFile holds the runs of sorters. One at a time appends to it, while those before it still
// read theirs. So thousands of sorters that are filled in turn need only a few descriptors.
type tempFile struct {
	*blockfile.Temp
	dir   string
	size  int64
	users int
}

// maxShared is the size from which a file takes no further sorter, since none of it is freed before all have closed.
const maxShared = 256 << 20

var temp struct {
	sync.Mutex
	idle []*tempFile // that nobody appends to
}

// borrowFile returns a file in dir to append to.
func borrowFile(dir string) (*tempFile, error) {
	temp.Lock()
	defer temp.Unlock()
	if i := slices.IndexFunc(temp.idle, func(f *tempFile) bool { return f.dir == dir }); i >= 0 {
		f := temp.idle[i]
		f.users, temp.idle = f.users+1, slices.Delete(temp.idle, i, i+1)
		return f, nil
	}
	file, err := blockfile.CreateTemp(dir, "stateline-sort-*")
	if err != nil {
		return nil, err
	}
	return &tempFile{Temp: file, dir: dir, users: 1}, nil
}

// pass lets another sorter append, from size on.
func (f *tempFile) pass(size int64) {
	temp.Lock()
	defer temp.Unlock()
	if f.size = size; size < maxShared {
		temp.idle = append(temp.idle, f)
	}
}

// release closes the file if this was its last user.
func (f *tempFile) release() error {
	temp.Lock()
	defer temp.Unlock()
	if f.users--; f.users > 0 {
		return nil
	}
	temp.idle = slices.DeleteFunc(temp.idle, func(idle *tempFile) bool { return idle == f })
	return f.Close()
}
