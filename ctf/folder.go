package ctf

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

const metadataName = "metadata"

// A folder is what CTF calls a trace: one metadata file and the stream files beside it.
type folder struct {
	*metadata
	path  string
	files []*streamFile
	hash  string
}

// metadataStart matches the beginning of metadata that is not in packets. Old
// tracers left out the comment that TSDL should begin with.
var metadataStart = lazy.Regexp(`^\x{feff}?\s*(/\* CTF|\x1e)|(?m)^\s*(trace\s*\{|typealias\s)`)

// isFolder reports whether a folder has CTF metadata.
func isFolder(path string) bool {
	f, err := trace.NewFile(filepath.Join(path, metadataName))
	return err == nil && (orderOf(f.Head(), metadataMagic) != nil || metadataStart().Match(f.Head()))
}

// numbered matches how tracers name stream files.
var numbered = lazy.Regexp(`(^|[_.-])\d+$`)

// readFolder reads the metadata, and the first packet of each stream file.
func readFolder(ctx context.Context, path string) (*folder, error) {
	m, err := readMetadata(filepath.Join(path, metadataName))
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	f := &folder{metadata: m, path: path}
	var strays []*streamFile
	for _, entry := range entries {
		name := entry.Name()
		file := &streamFile{path: filepath.Join(path, name), meta: m}
		info, err := os.Stat(file.path)
		if name == metadataName || strings.HasPrefix(name, ".") || err != nil || !info.Mode().IsRegular() {
			continue
		}
		file.size = int(info.Size())
		start := make([]byte, min(64, file.size))
		if err := readAt(file.path, start, 0); err != nil {
			return nil, err
		}
		switch {
		case statesystem.IsHistory(start) || isBinary(start):
		case bytes.HasPrefix(start, m.magic()) || numbered().MatchString(name):
			f.files = append(f.files, file)
		default:
			strays = append(strays, file)
		}
	}
	if f.files == nil { // with no sound stream beside them, the strays are taken for damaged ones
		f.files = strays
	}
	for _, file := range f.files {
		c := newCursor(ctx, &Stream{files: []*streamFile{file}}, nil, minWindow)
		if c.nextPacket() {
			file.first, file.cpu = c.packet, c.event.CPU
		} else if c.err != nil {
			return nil, c.err
		}
	}
	return f, nil
}

func isBinary(start []byte) bool { return bytes.HasPrefix(start, []byte("\x7fELF")) }

// paths returns those of the metadata and of the stream files.
func (f *folder) paths() []string {
	paths := []string{filepath.Join(f.path, metadataName)}
	for _, file := range f.files {
		paths = append(paths, file.path)
	}
	return paths
}

// withoutCopies leaves out the folders whose files are those of another, and says which.
func withoutCopies(folders []*folder) (kept []*folder, copies []string) {
	alike := map[string][]*folder{}
	for _, f := range folders {
		key := string(f.uuid)
		for _, file := range f.files {
			key += fmt.Sprintln(file.size, file.first.begin)
		}
		if i := slices.IndexFunc(alike[key], func(other *folder) bool { return other.digest() == f.digest() }); i >= 0 {
			copies = append(copies, fmt.Sprintf("%s: passed over, as it is a copy of %s", f.path, alike[key][i].path))
		} else {
			kept, alike[key] = append(kept, f), append(alike[key], f)
		}
	}
	return kept, copies
}

// digest returns a hash of the folder's files.
func (f *folder) digest() string {
	if f.hash == "" {
		h := sha256.New()
		for _, path := range f.paths() {
			if file, err := os.Open(path); err == nil { // reading it for events will say why not
				_, _ = io.Copy(h, file)
				file.Close()
			}
		}
		f.hash = string(h.Sum(nil))
	}
	return f.hash
}

// streamsOf joins the files that hold one stream: those that were rotated, and those
// of several chunks or snapshots of a trace.
func streamsOf(folders []*folder) (streams []*Stream) {
	var files []*streamFile
	for _, f := range folders {
		files = append(files, f.files...)
	}
	slices.SortStableFunc(files, func(a, b *streamFile) int {
		return cmp.Or(cmp.Compare(a.first.begin, b.first.begin), cmp.Compare(a.first.sequence, b.first.sequence))
	})
	known := map[streamID]*Stream{}
	for _, file := range files {
		id := file.streamID()
		if s := known[id]; s == nil || s.files[len(s.files)-1].first.overlaps(file.first) {
			known[id] = &Stream{Path: file.path, Env: file.meta.env}
			streams = append(streams, known[id])
		}
		known[id].files = append(known[id].files, file)
	}
	slices.SortFunc(streams, func(a, b *Stream) int { return strings.Compare(a.Path, b.Path) })
	for i, s := range streams {
		s.number = i
	}
	return streams
}

type streamID struct {
	trace           string
	class, instance uint64
}

func (f *streamFile) streamID() streamID {
	owner := cmp.Or(string(f.meta.uuid), filepath.Dir(f.path))
	switch s := f.first.class; {
	case s == nil || s.clock == nil || !s.begins: // its files could not be put in order
	case s.widths[streamSlot] > 0:
		return streamID{owner, s.id, f.first.stream}
	case s.cpu != nil && strings.HasPrefix(f.meta.env["tracer_name"], "lttng"): // before 2.8
		return streamID{owner, s.id, uint64(f.cpu)}
	}
	return streamID{trace: f.path}
}

// overlaps reports whether a packet that is no copy of p begins within it, so that
// they are of two streams, whatever their ids say.
func (p packet) overlaps(later packet) bool {
	return later.begin < p.end && (later.begin != p.begin || later.end != p.end) && later.sequence <= p.sequence
}

// host returns the name of the machine that was traced, or "".
func (m *metadata) host() string { return cmp.Or(m.env["hostname"], m.env["host"]) }
