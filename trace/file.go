package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"weak"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	headSize = 64 << 10

	// A stream that has grown past expansionGrace bytes and to more than
	// maxExpansion times its compressed size is refused. Real traces stay
	// under about 200 times.
	maxExpansion   = 800
	expansionGrace = 64 << 20
	maxZstdWindow  = 128 << 20

	progressStep = 1 << 20
)

var (
	gzipMagic = []byte{0x1f, 0x8b, 0x08}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	xzMagic   = []byte{0xfd, 0x37, 0x7a, 0x58}
	// A zstd stream may begin with a skippable frame, 0x184d2a5?, as pzstd's do.
	zstdSkippable = []byte{0x2a, 0x4d, 0x18}
)

// File is an input on disk, plain or compressed with gzip, zstd or xz. Its
// methods are safe for concurrent use.
type File struct {
	Path string
	Size int64 // bytes on disk
	// Offset is for the formats that have [Format.FileOffsets].
	Offset int64

	mu sync.Mutex
	// head is weak so that a folder of very many files does not pin 64 KiB each.
	head weak.Pointer[[]byte]
}

// NewFile returns the regular file at path. It reads nothing yet.
func NewFile(path string) (*File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s: is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file; a trace is read more than once, so save it to a file first", path)
	}
	return &File{Path: path, Size: info.Size()}, nil
}

// Head returns up to the first 64 KiB of the decompressed content, or as much
// as could be read. The caller must not change it.
func (f *File) Head() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if head := f.head.Value(); head != nil {
		return *head
	}
	r, err := f.open(context.Background(), nil)
	if err != nil {
		return nil
	}
	defer r.Close()
	size := int64(headSize)
	if r.plain() && f.Size > 0 {
		size = min(size, f.Size)
	}
	head := make([]byte, size)
	n, _ := io.ReadFull(r, head) // Open reports the error to whoever reads on
	head = head[:n:n]
	f.head = weak.Make(&head)
	return head
}

// Open returns the decompressed content. Reading reports progress to env,
// which may be nil, and stops when ctx is done. A compressed stream that was
// cut off ends in [io.ErrUnexpectedEOF]. One that expands more than 800 times
// is refused once it passes 64 MiB.
func (f *File) Open(ctx context.Context, env *Env) (io.ReadCloser, error) {
	r, err := f.open(ctx, env)
	if err != nil {
		return nil, err
	}
	r.limit = cmp.Or(env, new(Env)).Sample
	return r, nil
}

// Unpack returns the path of a plain file with f's content, for readers that
// must seek. That is f.Path, or a copy in env.TempDir if f is compressed. Call
// remove when done with it.
func (f *File) Unpack(ctx context.Context, env *Env) (path string, remove func(), err error) {
	r, err := f.open(ctx, env)
	if err != nil {
		return "", nil, err
	}
	defer r.Close()
	if r.plain() {
		return f.Path, func() {}, nil
	}
	// A folder of its own also catches files that a database opens beside it.
	dir, err := os.MkdirTemp(cmp.Or(env, new(Env)).TempDir, "stateline-unpack-*")
	if err != nil {
		return "", nil, fmt.Errorf("unpacking %s: %w", f.Path, err)
	}
	remove = func() { _ = os.RemoveAll(dir) }
	path = filepath.Join(dir, "unpacked")
	out, err := os.Create(path)
	if err == nil {
		_, err = io.Copy(out, r)
		err = errors.Join(err, out.Close())
	}
	if err != nil {
		remove()
		return "", nil, fmt.Errorf("unpacking %s: %w", f.Path, err)
	}
	return path, remove, nil
}

func (f *File) open(ctx context.Context, env *Env) (*fileReader, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	var magic [4]byte
	_, _ = file.ReadAt(magic[:], 0) // a shorter file is plain, and Read reports other errors
	disk := &diskReader{file: file, env: env, stage: "reading " + filepath.Base(f.Path), size: f.Size}
	r := &fileReader{ctx: ctx, disk: disk, content: disk}
	switch {
	case bytes.HasPrefix(magic[:], gzipMagic):
		r.content, err = gzip.NewReader(bufio.NewReaderSize(disk, 32<<10))
	case bytes.Equal(magic[:], zstdMagic), magic[0]>>4 == 5 && bytes.Equal(magic[1:], zstdSkippable):
		r.content, err = zstd.NewReader(bufio.NewReaderSize(disk, 32<<10),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case bytes.Equal(magic[:], xzMagic):
		r.content, err = xz.NewReader(bufio.NewReaderSize(disk, 32<<10))
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: decompressing: %w", f.Path, err)
	}
	return r, nil
}

// diskReader counts the bytes taken from a file and reports them as progress.
type diskReader struct {
	file                 *os.File
	env                  *Env
	stage                string
	size, done, reported int64
}

func (d *diskReader) Read(p []byte) (int, error) {
	n, err := d.file.Read(p)
	d.done += int64(n)
	if d.done-d.reported >= progressStep || n > 0 && d.done == d.size {
		d.reported = d.done
		d.env.Progress(d.stage, d.done, d.size)
	}
	return n, err
}

// fileReader yields a file's decompressed content.
type fileReader struct {
	ctx      context.Context
	disk     *diskReader
	content  io.Reader
	produced int64
	limit    int64 // on produced, unless it is 0
}

func (r *fileReader) plain() bool { return r.content == r.disk }

func (r *fileReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.limit > 0 && r.produced >= r.limit {
		return 0, io.ErrUnexpectedEOF
	}
	path := r.disk.file.Name()
	if r.produced > expansionGrace && r.produced/maxExpansion > r.disk.done {
		return 0, fmt.Errorf("%s: expands more than %d times, like a decompression bomb; if it is a trace, decompress it first", path, maxExpansion)
	}
	n, err := r.content.Read(p)
	r.produced += int64(n)
	switch {
	case err == nil || r.plain() || errors.Is(err, io.EOF):
		return n, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, fmt.Errorf("%s: decompressing at byte %d: %w", path, r.produced, err)
}

func (r *fileReader) Close() error {
	if decoder, ok := r.content.(*zstd.Decoder); ok {
		decoder.Close()
	}
	return r.disk.file.Close()
}
