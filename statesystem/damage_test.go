package statesystem

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// fill writes a little of everything that a history can hold.
func fill(b *Builder, steps int64) error {
	number, text, depth, spans := b.Add("number"), b.Add("text"), b.Add("depth"), b.Add("depth", "1")
	err := errors.Join(b.Rows().DeclareDepth(depth), b.Rows().DeclareSpans(spans, 1), b.Rows().SetMeta("note", []byte("text")))
	for i := int64(0); i < steps && err == nil; i++ {
		a, attachErr := b.Rows().Attach(0, []Field{{"i", Int64(i)}})
		err = errors.Join(attachErr, b.Modify(3*i, number, Int64(i*i*i*7919)), b.Modify(3*i+1, text, String(fmt.Sprint("word", i))),
			b.Rows().AppendSpan(spans, 3*i, 3*i+i%3, String("span"), int64(a)))
	}
	return err
}

func sampleFile(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "sample")
	b, err := Create(path, Options{PageSize: 3, Memory: 1500, NoSync: true})
	require.NoError(t, err)
	require.NoError(t, fill(b, 14))
	require.NoError(t, closed(t, b, 50).Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

type byteSource struct{ *bytes.Reader }

func (byteSource) Close() error { return nil }

func openBytes(data []byte) (*History, error) {
	file, root, err := blockfile.OpenSource("sample", byteSource{bytes.NewReader(data)}, int64(len(data)))
	if err != nil {
		return nil, err
	}
	return load(file, root)
}

// answers asks everything, and gives each answer or nil where it failed.
func answers(h *History) (all []any, errs []error) {
	add := func(answer any, err error) {
		if err != nil {
			answer, errs = nil, append(errs, err)
		}
		all = append(all, answer)
	}
	add(h.Rows().Meta("note"))
	add(h.AllAt(h.Start() + (h.End()-h.Start())/2))
	for q := range Quark(min(h.Len(), 8)) {
		add(h.Path(q), nil)
		var intervals []Interval
		var failed error
		for interval, err := range h.RangeBackward(h.Start(), h.End(), q) {
			if intervals, failed = append(intervals, interval), err; len(intervals) > 200 {
				break
			}
		}
		add(intervals, failed)
		if a, _ := h.Describe(q); a.Spans && a.Columns > 0 {
			var fields []Field
			c := h.Rows().Cursor(q)
			for n := 0; n < 200 && failed == nil && c.Next(); n++ {
				var more []Field
				more, failed = h.Rows().Attached(Attachment(c.Column(0)))
				fields = append(fields, more...)
			}
			add(fields, errors.Join(failed, c.Err()))
		} else if a.Kind == KindInt64 {
			add(h.Stats(math.MinInt64, math.MaxInt64, q))
		}
	}
	return all, errs
}

func TestAnyChangedByteIsCaught(t *testing.T) {
	data := sampleFile(t)
	sound, err := openBytes(data)
	require.NoError(t, err)
	want, errs := answers(sound)
	require.Empty(t, errs)
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1 << (i % 8)
		h, err := openBytes(damaged)
		if err != nil {
			require.ErrorIs(t, err, ErrCorrupt, "byte %d", i)
			continue
		}
		require.ErrorIs(t, h.Check(t.Context()), ErrCorrupt, "byte %d", i)
		got, errs := answers(h)
		for _, err := range errs {
			require.ErrorIs(t, err, ErrCorrupt)
			require.ErrorContains(t, err, "sample: ")
		}
		for j := range got {
			if got[j] != nil {
				require.Equal(t, want[j], got[j], "byte %d", i)
			}
		}
	}
}

func TestAnyCutIsCaught(t *testing.T) {
	data := sampleFile(t)
	for size := range data {
		_, err := openBytes(data[:size])
		require.ErrorIs(t, err, ErrCorrupt, "cut at %d", size)
	}
	_, err := openBytes(append(data, 0))
	require.ErrorIs(t, err, ErrCorrupt)
}

func TestAFileThatShrinksWhileOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "h")
	require.NoError(t, os.WriteFile(path, sampleFile(t), 0o600))
	h, err := Open(path)
	require.NoError(t, err)
	defer h.Close()
	require.NoError(t, os.Truncate(path, 0))
	_, err = h.At(3, 0)
	require.ErrorIs(t, err, ErrCorrupt)
}

// seal gives the block at ref the checksum that docs/history-format.md defines.
func seal(data []byte, ref blockfile.Ref) {
	end := ref.Offset + ref.Size
	binary.LittleEndian.PutUint32(data[end:], crc32.Update(uint32(ref.Offset), crc32.MakeTable(crc32.Castagnoli), data[ref.Offset:end]))
}

func TestANewerFormatSaysSo(t *testing.T) {
	data := sampleFile(t)
	require.Equal(t, "\x89STL\r\n\x1a\n\x01\x00\x00\x00", string(data[:12]))
	data[8] = 2
	seal(data, blockfile.Ref{Size: 12})
	_, err := openBytes(data)
	require.ErrorIs(t, err, ErrVersion)
	require.ErrorContains(t, err, "version 2")
}

// A block of zeros reads as one empty word for each byte, which must not all be listed.
func TestADictionaryBlockWithTooManyWords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "words")
	b, err := Create(path, Options{NoSync: true})
	require.NoError(t, err)
	text := b.Add("text")
	for i := range int64(64) {
		require.NoError(t, b.Modify(i, text, String(fmt.Sprintf("%0*d", maxWordLength, i))))
	}
	h := closed(t, b, 64)
	require.NoError(t, h.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	h, err = openBytes(data)
	require.NoError(t, err)
	ref := h.archive.dictionary.stored[0]
	clear(data[ref.Offset:][:ref.Size])
	seal(data, ref)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = h.archive.dictionary.word(h.file, 0)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, ErrCorrupt)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8*ref.Size))
}

// FuzzOpen changes bytes and mends the checksum, so as to reach the decoders.
func FuzzOpen(f *testing.F) {
	sample := sampleFile(f)
	var blocks []blockfile.Ref
	for ref := (blockfile.Ref{}); ref.Offset < int64(len(sample)); ref.Size++ {
		trial := slices.Clone(sample[:ref.Offset+ref.Size+blockfile.Overhead])
		if seal(trial, ref); bytes.HasPrefix(sample, trial) {
			blocks, ref = append(blocks, ref), blockfile.Ref{Offset: int64(len(trial)), Size: -1}
		}
	}
	for i := range blocks {
		f.Add(uint16(i), uint16(i*5), []byte{byte(i * 37)})
	}
	f.Fuzz(func(t *testing.T, block, offset uint16, patch []byte) {
		data, ref := slices.Clone(sample), blocks[int(block)%len(blocks)]
		copy(data[ref.Offset+int64(offset)%max(1, ref.Size):ref.Offset+ref.Size], patch)
		seal(data, ref)
		h, err := openBytes(data)
		if err != nil {
			require.True(t, errors.Is(err, ErrCorrupt) || errors.Is(err, ErrVersion), "%v", err)
			return
		}
		answers(h)
		if err := h.Check(t.Context()); err != nil {
			require.ErrorIs(t, err, ErrCorrupt)
		}
	})
}

// failingSink fails its nth write, or else its commit.
type failingSink struct {
	blockfile.Sink
	writes int
}

var errDiskFull = errors.New("no space left on device")

func (s *failingSink) Write(p []byte) (int, error) {
	if s.writes--; s.writes < 0 {
		n, _ := s.Sink.Write(p[:len(p)/2])
		return n, errDiskFull
	}
	return s.Sink.Write(p)
}

func (s *failingSink) Commit(int64) (blockfile.Source, error) { return nil, errDiskFull }

func TestAFailedBuildLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "h")
	require.NoError(t, os.WriteFile(path, []byte(blockfile.Magic+"old"), 0o600))
	for n, reachedCommit := 0, false; !reachedCommit; n++ {
		sink, err := blockfile.AtPath(path, blockfile.History, false)
		require.NoError(t, err)
		failing := &failingSink{sink, n}
		b := newBuilder(path, failing, Options{})
		if err := fill(b, 30_000); err != nil {
			require.ErrorIs(t, err, errDiskFull)
		}
		_, err = b.Close(0)
		require.ErrorIs(t, err, errDiskFull)
		require.ErrorContains(t, err, path)
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, files, 1)
		old, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, blockfile.Magic+"old", string(old))
		reachedCommit = failing.writes >= 0
		require.True(t, !reachedCommit || n > 2, "the build made only %d writes", n)
	}
}

func TestAKilledBuildIsRefused(t *testing.T) {
	const variable = "STATELINE_TEST_BUILD_AND_WAIT"
	if path := os.Getenv(variable); path != "" {
		b, err := Create(path, Options{})
		require.NoError(t, err)
		require.NoError(t, fill(b, 30_000))
		fmt.Print("!")
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "h")
	require.NoError(t, os.WriteFile(path, sampleFile(t), 0o600))
	writer := exec.Command(os.Args[0], "-test.run=^TestAKilledBuildIsRefused$")
	writer.Env = append(os.Environ(), variable+"="+path)
	_, err := writer.StdinPipe()
	require.NoError(t, err)
	out, err := writer.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, writer.Start())
	_, err = out.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, writer.Process.Kill())
	require.Error(t, writer.Wait())

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, hidden := range files[:len(files)-1] { // where the system has no unnamed files
		require.True(t, strings.HasSuffix(hidden.Name(), ".tmp"))
		_, err = Open(filepath.Join(dir, hidden.Name()))
		require.ErrorIs(t, err, ErrCorrupt)
		require.ErrorContains(t, err, "never finished")
	}
	h, err := Open(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(h.Check(t.Context()), h.Close()))
}
