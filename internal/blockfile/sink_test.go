package blockfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASyncThatFailedEarlyFailsTheFile(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "h"), errors.New("the disk failed")
	for _, next := range []func(Sink) error{
		func(s Sink) error { _, err := s.Write(make([]byte, syncEvery)); return err },
		func(s Sink) error { _, err := s.Commit(syncEvery); return err },
	} {
		sink, err := AtPath(path, History, true)
		require.NoError(t, err)
		_, err = sink.Write(make([]byte, syncEvery))
		require.NoError(t, err)
		syncing := sink.(*durable).syncing
		require.NotNil(t, syncing)
		require.NoError(t, <-syncing)
		syncing <- failure
		require.ErrorIs(t, next(sink), failure)
		require.NoError(t, sink.Discard())
		left, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Empty(t, left)
	}
}
