package ctf

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"

	"github.com/stateline-go/stateline/trace"
)

// countShortFiles counts the stream files that lack whole packets at their ends, which the packets
// that are left cannot show. LTTng's index tells how long each was. Without that, only
// an empty file is noticed.
func (f *folder) countShortFiles(notes *trace.Diagnostics) {
	indexed := map[string]bool{}
	entries, _ := os.ReadDir(filepath.Join(f.path, "index")) // most tracers write none
	for _, entry := range entries {
		path := filepath.Join(f.path, strings.TrimSuffix(entry.Name(), ".idx"))
		var want int64
		want, indexed[path] = indexedSize(filepath.Join(f.path, "index", entry.Name()))
		if info, err := os.Stat(path); err != nil && want > 0 {
			notes.Count(shortFile, "%s: the file is missing, and its index lists %d bytes", path, want)
		} else if err == nil && info.Size() < want {
			notes.Count(shortFile, "%s: the file has %d bytes, and its index lists %d", path, info.Size(), want)
		}
	}
	for _, file := range f.files {
		if file.size == 0 && !indexed[file.path] {
			notes.Count(shortFile, "%s: the file is empty", file.path)
		}
	}
}

// indexedSize returns where the last packet in an index ends. An index is big-endian: a magic
// number, two of version and the size of an entry, in 32 bits each, and then the entries.
// Each begins with its packet's offset in bytes, size in bits and size of content, in 64 bits each.
func indexedSize(path string) (size int64, ok bool) {
	const magic, header = 0xc1f1dcc1, 16
	be, b := binary.BigEndian, make([]byte, 24)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || readAt(path, b[:header], 0) != nil || be.Uint32(b) != magic {
		return 0, false
	}
	entry := max(int64(be.Uint32(b[12:])), int64(len(b)))
	entries := (info.Size() - header) / entry
	if entries == 0 {
		return 0, true
	}
	if readAt(path, b, int(header+(entries-1)*entry)) != nil {
		return 0, false
	}
	return int64(be.Uint64(b) + be.Uint64(b[16:])/8), true
}
