package blockfile

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/stateline-go/stateline/internal/fault"
)

func onEverySink(t *testing.T, test func(t *testing.T, f *File, dir string)) {
	for name, create := range map[string]func(dir string) (Sink, error){
		"memory":    func(string) (Sink, error) { return InMemory(), nil },
		"temporary": func(dir string) (Sink, error) { return CreateTemp(dir, "*") },
		"at a path": func(dir string) (Sink, error) { return AtPath(filepath.Join(dir, "f"), History, true) },
		"named":     func(dir string) (Sink, error) { return atPath(filepath.Join(dir, "f"), History, false, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			sink, err := create(dir)
			require.NoError(t, err)
			f := New("sample", sink)
			defer f.Close()
			test(t, f, dir)
		})
	}
}

func names(t *testing.T, dir string) (list []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return list
}

func TestBlocksReadBackBeforeAndAfterCommit(t *testing.T) {
	onEverySink(t, func(t *testing.T, f *File, _ string) {
		sizes := []int{0, 1, flushSize - 100, 200, 3 * flushSize, 0, 7}
		refs := make([]Ref, len(sizes))
		payload := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, sizes[i]) }
		check := func(i int) error {
			got, err := f.Read(refs[i], nil)
			if err == nil && (!bytes.Equal(got, payload(i)) || cap(got)-len(got) < 8) {
				err = errors.New("wrong payload, or no room after it")
			}
			return err
		}
		var writers errgroup.Group
		size := Frame
		for i := range sizes {
			size += int64(sizes[i]) + Overhead
			writers.Go(func() (err error) {
				refs[i], err = f.Append(payload(i))
				return errors.Join(err, check(i))
			})
		}
		require.NoError(t, writers.Wait())
		require.Zero(t, f.Size())
		require.NoError(t, f.Commit(refs[1]))
		require.Equal(t, size, f.Size())
		for i := range sizes {
			require.NoError(t, check(i))
		}
		for _, ref := range []Ref{{-1, 1}, {0, -1}, {size, 0}, {size - 3, 0}, {1, math.MaxInt64}, {math.MaxInt64, 1}, {refs[2].Offset + 1, 5}} {
			_, err := f.Read(ref, nil)
			require.ErrorIs(t, err, ErrCorrupt, "%v", ref)
			f.Warm([]Ref{ref})
		}
		_, err := f.Append(nil)
		require.ErrorIs(t, err, ErrClosed)
		require.NoError(t, errors.Join(f.Close(), f.Close()))
		require.ErrorIs(t, check(1), ErrClosed)
	})
}

func TestAFileThatFailsOrIsGivenUpLeavesNothing(t *testing.T) {
	errDisk := errors.New("the disk has failed")
	for _, op := range []fault.Op{"close", fault.HistoryWrite, fault.HistoryCommit} {
		onEverySink(t, func(t *testing.T, f *File, dir string) {
			defer fault.Inject(func(met fault.Op) error { return map[fault.Op]error{op: errDisk}[met] })()
			ref, err := f.Append(make([]byte, flushSize))
			want := errDisk
			switch op {
			case "close":
				require.NoError(t, errors.Join(err, f.Close()))
				want = ErrClosed
			case fault.HistoryWrite:
				_, err = f.Append(nil)
				require.ErrorIs(t, err, errDisk, "a failure lasts")
			}
			require.ErrorIs(t, f.Commit(ref), want)
			_, err = f.Read(ref, nil)
			require.ErrorIs(t, err, ErrClosed)
			require.Empty(t, names(t, dir))
		})
	}
}

func write(t *testing.T, path, root string) (*File, Ref) {
	sink, err := AtPath(path, History, false)
	require.NoError(t, err)
	f := New(path, sink)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	ref, err := f.Append([]byte(root))
	require.NoError(t, err)
	return f, ref
}

func rootOf(t *testing.T, path string) string {
	f, ref, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	root, err := f.Read(ref, nil)
	require.NoError(t, err)
	return string(root)
}

func TestAPathChangesOnlyOnCommit(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "f"), filepath.Join(dir, "link")
	old, oldRoot := write(t, path, "old")
	require.NoError(t, old.Commit(oldRoot))
	require.NoError(t, os.Symlink("f", link))
	f, root := write(t, link, "newer")
	require.Equal(t, "old", rootOf(t, path))
	require.NoError(t, f.Commit(root))
	require.Equal(t, "newer", rootOf(t, path), "a link is followed")
	require.Equal(t, []string{"f", "link"}, names(t, dir))
	kept, err := old.Read(oldRoot, nil)
	require.NoError(t, err)
	require.Equal(t, "old", string(kept))
}

func TestPathsThatCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	_, err := AtPath(dir, History, false)
	require.ErrorContains(t, err, "not a plain file")
	absent := filepath.Join(dir, "absent", "f")
	_, err = AtPath(absent, History, false)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, absent)

	path := filepath.Join(dir, "f")
	f, root := write(t, path, "root")
	require.NoError(t, os.Mkdir(path, 0o700))
	require.ErrorContains(t, f.Commit(root), path)
	require.Equal(t, []string{"f"}, names(t, dir))
}

func TestAnUnfinishedFileHasNoName(t *testing.T) {
	dir := t.TempDir()
	probe := createUnnamed(dir)
	if probe == nil {
		require.Empty(t, names(t, dir))
		t.Logf("%s has no unnamed files in %s", runtime.GOOS, dir)
		return
	}
	require.NoError(t, probe.Close())
	write(t, filepath.Join(dir, "f"), "root")
	require.Empty(t, names(t, dir))
}

func TestAnUnfinishedFileWithANameIsRefused(t *testing.T) {
	dir := t.TempDir()
	sink, err := atPath(filepath.Join(dir, "f"), History, false, nil)
	require.NoError(t, err)
	f := New("f", sink)
	defer f.Close()
	_, err = f.Append(make([]byte, flushSize))
	require.NoError(t, err)
	_, _, err = Open(filepath.Join(dir, names(t, dir)[0]))
	require.ErrorIs(t, err, ErrCorrupt)
	require.ErrorContains(t, err, "never finished")
}

func TestARunIsReadAndVerifiedBlockByBlock(t *testing.T) {
	onEverySink(t, func(t *testing.T, f *File, _ string) {
		payloads := []string{"first", "passed over", "", "last", strings.Repeat("x", 5000), "far"}
		refs := make([]Ref, len(payloads))
		for i, payload := range payloads {
			var err error
			refs[i], err = f.Append([]byte(payload))
			require.NoError(t, err)
		}
		require.NoError(t, f.Commit(refs[0]))
		data, err := f.ReadRun([]Ref{refs[0], refs[2], refs[3]}, nil)
		require.NoError(t, err)
		require.Equal(t, "first", string(data[:5]))
		require.Equal(t, "last", string(data[refs[3].Offset-refs[0].Offset:][:4]))
		for _, run := range [][]Ref{
			{refs[1], refs[0]}, {refs[0], refs[5]}, {refs[0], {refs[1].Offset, 3}, refs[3]}, {{-9, 1}, {0, headerSize}},
			{refs[0], {refs[1].Offset, -1}}, {refs[0], {refs[1].Offset, math.MaxInt64}}, {refs[5], {f.Size(), 1}},
		} {
			_, err := f.ReadRun(run, nil)
			require.ErrorIs(t, err, ErrCorrupt, "%v", run)
		}
	})
}

func TestAFileThatComesMeanwhileStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	f, root := write(t, path, "root")
	require.NoError(t, os.WriteFile(path, []byte("a trace"), 0o600))
	require.ErrorContains(t, f.Commit(root), "refusing to overwrite")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "a trace", string(data))
}
