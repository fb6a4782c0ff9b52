// Package sqlitefile reads the SQLite databases that profilers write. It never writes to one
// or beside it, takes no lock that could disturb its writer, and reads what is left of one
// that is cut off.
package sqlitefile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/ioutil"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/ncruces/go-sqlite3/vfs/readervfs"

	"github.com/stateline-go/stateline/trace"
)

// maxText is the length in bytes of the longest string or row.
const maxText = 16 << 20

var (
	truncatedFile = trace.Declare("truncated_file", trace.EventsLost)
	growingFile   = trace.Declare("growing_file", trace.EventsLost)
)

// A DB is an open database. It remembers the first failure, which [With] returns, and gives no
// rows after that. It is not safe for concurrent use.
type DB struct {
	// Path names it in messages.
	Path string
	// Tables lists its tables, and none of its views.
	Tables []string
	// Cut tells that the file is shorter than its header says.
	Cut bool

	err  error
	ctx  context.Context
	env  *trace.Env
	conn *sqlite3.Conn
	// pages is nil unless the file holds all rows, in UTF-8.
	pages   *pages
	convert *sqlite3.Stmt

	table string // being read
	count int64  // of its rows so far
}

// Find offers each SQLite database among files to recognise, which returns false to leave it
// to other formats. It returns a candidate for each of the rest, with its logs as side files,
// and for each that cannot be opened.
func Find(ctx context.Context, env *trace.Env, files []*trace.File, recognise func(*DB, *trace.Candidate) bool) (found []trace.Candidate) {
	byPath := map[string]*trace.File{}
	for _, f := range files {
		byPath[f.Path] = f
	}
	quiet := *env // what is amiss is counted when the database is read
	quiet.Diagnostics = nil
	for _, f := range files {
		if !bytes.HasPrefix(f.Head(), []byte("SQLite format 3\x00")) {
			continue
		}
		c, ours := &trace.Candidate{Files: []*trace.File{f}}, false
		for _, suffix := range []string{"-wal", "-shm", "-journal"} {
			if side := byPath[f.Path+suffix]; side != nil {
				c.Side = append(c.Side, side)
			}
		}
		c.Err = With(ctx, &quiet, f, func(db *DB) { ours = recognise(db, c) })
		if ours || c.Err != nil {
			found = append(found, *c)
		}
	}
	return found
}

// With opens f for the duration of use.
func With(ctx context.Context, env *trace.Env, f *trace.File, use func(*DB)) (err error) {
	path, remove, err := f.Unpack(ctx, env)
	if err != nil {
		return err
	}
	defer remove()
	if path, err = filepath.EvalSymlinks(path); err != nil { // the logs lie beside the real file
		return err
	}
	db, before := &DB{Path: f.Path, ctx: ctx, env: env}, versionOf(path)
	open, base := db.openInPlace, vfs.Find("reader")
	inPlace := isAtRest(path)
	defer func() {
		switch now := versionOf(path); {
		case now == before || ctx.Err() != nil:
		case err != nil || inPlace && now.files[0] != before.files[0]:
			err = fmt.Errorf("%s: %w", f.Path, errBeingWritten)
		default:
			env.Diagnostics.Count(growingFile, "%s: the database is being written; what it held at one moment was read", f.Path)
		}
	}()
	if !inPlace {
		open, base = db.openCopy, vfs.Find("os")
	}
	name := "stateline-" + strconv.FormatInt(opened.Add(1), 10)
	vfs.Register(name, tempVFS{base, env.TempDir})
	defer vfs.Unregister(name)
	release, err := open(path, name)
	defer release()
	if err != nil {
		return db.Wrap(err)
	}
	defer db.conn.Close()
	db.conn.SetInterrupt(ctx)
	db.conn.Limit(sqlite3.LIMIT_LENGTH, maxText)
	// A writable schema makes SQLite accept a file that is too short. Nothing is written.
	if err := db.conn.Exec(fmt.Sprintf("PRAGMA trusted_schema=0; PRAGMA writable_schema=%t; PRAGMA cache_size=-8192", db.Cut)); err != nil {
		return db.Wrap(err)
	}
	for r := range db.Query("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 ORDER BY rowid") {
		db.Tables = append(db.Tables, r.Text(0))
	}
	if db.convert = db.prepare("SELECT ?"); db.err != nil {
		return db.err
	}
	defer db.convert.Close()
	if db.Cut {
		env.Diagnostics.Count(truncatedFile, "%s: the database is cut off; the rows that could be reached were read", f.Path)
	}
	use(db)
	return db.err
}

// opened numbers the connections, each of which has a VFS of that name.
var opened atomic.Int64

// openInPlace reads the file's whole pages without locks or side files, which
// works in a read-only folder and for a database in WAL mode.
func (db *DB) openInPlace(path, name string) (release func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return func() {}, err
	}
	release = func() {
		readervfs.Delete(name)
		_ = file.Close()
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return release, err
	}
	var header [100]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		db.Cut = true
		return release, sqlite3.CORRUPT
	}
	page := int64(binary.BigEndian.Uint16(header[16:]))
	if page <= 1 {
		page = 1 << 16
	}
	size -= size % page
	db.Cut = size/page < int64(binary.BigEndian.Uint32(header[28:]))
	if usable := int(page) - int(header[20]); binary.BigEndian.Uint32(header[56:]) == 1 && usable >= 480 {
		db.pages = &pages{file, int(page), usable, uint32(size / page)}
	}
	readervfs.Create(name, ioutil.NewSizeReaderAt(io.NewSectionReader(file, 0, size)))
	db.conn, err = sqlite3.OpenFlags("file:"+name+"?vfs="+name, sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	return release, err
}

// openCopy opens a copy, since SQLite must write to apply a log, and another writer may be at work.
func (db *DB) openCopy(path, name string) (release func(), err error) {
	dir, err := os.MkdirTemp(db.env.TempDir, "stateline-database-*")
	if err != nil {
		return func() {}, err
	}
	release = func() { _ = os.RemoveAll(dir) }
	target := filepath.Join(dir, "copy")
	if err := snapshot(db.ctx, path, target); err != nil {
		return release, err
	}
	db.conn, err = sqlite3.OpenFlags("file:"+url.PathEscape(target)+"?vfs="+name, sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	return release, err
}
