package cli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/mark"
	"github.com/stateline-go/stateline/internal/replace"
	"github.com/stateline-go/stateline/query"
	"github.com/stateline-go/stateline/trace"
)

// exportKind returns the kind of output that package mark calls name.
func exportKind(name string) replace.Kind {
	return replace.Kind{Name: "a file in the format " + name, Holds: func(file *os.File) bool {
		f, err := trace.NewFile(file.Name())
		if err != nil {
			return false
		}
		kind, _ := mark.Of(f.Head())
		return kind == name
	}}
}

func isStandardOutput(path string) bool {
	return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1"
}

// isStream reports whether path is written to, and not replaced: a pipe, a terminal,
// /dev/null, or whatever the shell has opened for us.
func isStream(path string) bool {
	if dir := filepath.Dir(path); isStandardOutput(path) || path == "/dev/stderr" || dir == "/dev/fd" || dir == "/proc/self/fd" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// checkOutput tells before the work is done if writeOutput would refuse path, or if
// it is one of the traces.
func checkOutput(path, kind string, traces []string) error {
	if isStream(path) {
		return nil
	}
	return cmp.Or(checkNotRead(path, traces), exportKind(kind).Check(path))
}

// checkNotRead guards an earlier export that is now an input.
func checkNotRead(path string, inputs []string) error {
	if slices.ContainsFunc(inputs, func(input string) bool { return replace.SameFile(path, input) }) {
		return query.Usagef("%s: the output would overwrite an input", path)
	}
	return nil
}

// writeOutput puts what produce writes at path, if it succeeds. Kind is one of package mark's.
func writeOutput(cmd *cobra.Command, path, kind string, produce func(io.Writer) error) error {
	if isStandardOutput(path) {
		return produce(cmd.OutOrStdout())
	}
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return cmp.Or(produce(file), file.Close())
	}
	sink, err := blockfile.AtPath(path, exportKind(kind), true)
	if err != nil {
		return err
	}
	if kind == mark.Folded { // its mark is a line of data, so only a file gets one
		_, err = io.WriteString(sink, mark.FoldedStart)
	}
	if err = cmp.Or(err, produce(sink)); err == nil {
		var written io.Closer
		if written, err = sink.Commit(0); err == nil {
			return written.Close()
		}
	}
	return errors.Join(err, sink.Discard())
}

// needFile checks the -o of a command that cannot write a stream.
func needFile(path string) error {
	switch path {
	case "":
		return query.Usagef("missing -o FILE")
	case "-":
		return query.Usagef("-o must name a file: this cannot go to standard output")
	}
	return nil
}

// within reports whether path is folder, or lies under it.
func within(path, folder string) bool {
	path, err := filepath.Abs(path)
	if err != nil {
		return false
	}
	for ; !replace.SameFile(path, folder); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}
