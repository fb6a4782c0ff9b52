package bench

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/internal/testenv"
)

const wideRanks, wideSteps = 100_000, 10

func wideArchive(b *testing.B) string {
	folder := cached(b, fmt.Sprintf("otf2-wide-%d-%d", wideRanks, wideSteps), func(path string) error { return writeWideOTF2(path, wideRanks, wideSteps) })
	return filepath.Join(folder, "traces.otf2")
}

// BenchmarkWideOTF2 indexes 100,000 ranks with 1,024 file descriptors, with and without a user's handler.
func BenchmarkWideOTF2(b *testing.B) {
	anchor := wideArchive(b)
	stateline, history := statelineBinary(b), filepath.Join(b.TempDir(), "run.stateline")
	for name, command := range map[string][]string{
		"index":   {stateline, "index", anchor, "-o", history},
		"handler": {goBinary(b, "./examples/messages"), "-o", history, anchor},
	} {
		u := measure(b, testenv.Tool(b, "sh"), append([]string{"-c", `ulimit -n 1024 && exec "$@"`, "sh"}, command...)...)
		u.report(b, name)
		var summary struct {
			Calls       int
			Edges       map[string]int
			Diagnostics map[string]int
		}
		require.NoError(b, json.Unmarshal(measure(b, stateline, "summary", "--json", history).Stdout, &summary))
		require.Equal(b, wideRanks*(1+2*wideSteps), summary.Calls)
		require.Equal(b, wideRanks*wideSteps, summary.Edges["message"])
		require.Empty(b, summary.Diagnostics)
	}
}

// writeWideOTF2 writes an archive whose ranks pass messages round a ring. libotf2's own writer
// would need a buffer of at least 256 KiB for each.
func writeWideOTF2(folder string, ranks, steps int) error {
	const chunk = 16 << 20 // holds any one of the files
	le := binary.LittleEndian
	// A byte is written as it is, and an int as a compressed integer of four bytes.
	record := func(out []byte, kind byte, fields ...any) []byte {
		var payload []byte
		for _, f := range fields {
			switch f := f.(type) {
			case byte:
				payload = append(payload, f)
			case int:
				payload = le.AppendUint32(append(payload, 4), uint32(f))
			case string:
				payload = append(append(payload, f...), 0)
			}
		}
		if out = append(out, kind); len(fields) > 1 { // Enter and Leave have no length
			out = le.AppendUint64(append(out, 0xFF), uint64(len(payload)))
		}
		return append(out, payload...)
	}
	save := func(name string, events int, records []byte) error {
		header := le.AppendUint64(le.AppendUint64([]byte{3, 0x42}, 1), uint64(events))
		return os.WriteFile(filepath.Join(folder, name), append(append(header, records...), 2, 1), 0o644)
	}
	if err := os.MkdirAll(filepath.Join(folder, "traces"), 0o755); err != nil {
		return err
	}

	const undefined, send, receive = 1<<32 - 1, 1, 2
	var defs []byte
	count := 0
	define := func(kind byte, fields ...any) { defs, count = record(defs, kind, fields...), count+1 }
	define(5, int(1e9), 0, 0)
	for id, name := range []string{"main", "MPI_Send", "MPI_Recv", "node", "thread"} {
		define(10, id, name)
	}
	for id := range 3 {
		define(15, id, id, id, byte(0), id, 0, 0)
	}
	define(12, 0, 3, 3, undefined)
	var members []any
	for r := range ranks {
		var events []byte
		n := 0
		event := func(kind byte, fields ...any) {
			n++
			events = record(le.AppendUint64(append(events, 5), uint64(1000*n+r%500)), kind, fields...)
		}
		event(12, 0)
		for range steps {
			event(12, send)
			event(14, (r+1)%ranks, 0, 0, 64)
			event(13, send)
			event(12, receive)
			event(18, (r+ranks-1)%ranks, 0, 0, 64)
			event(13, receive)
		}
		event(13, 0)
		if err := save(fmt.Sprintf("traces/%d.evt", r), n, events); err != nil {
			return err
		}
		define(10, 5+r, fmt.Sprint("rank ", r))
		define(13, r, 5+r, byte(1), 0)
		define(14, r, 4, byte(1), n, r)
		members = append(members, r)
	}
	for id, kind := range []byte{4, 5} {
		define(18, append(append([]any{id, 0, kind, ranks}, members...), kind, byte(4), 0)...)
	}
	define(22, 0, 0, 1, undefined)

	anchor := le.AppendUint64(le.AppendUint64([]byte("\x03\x42OTF2\x00\x01\x01\x03\x00\x02"), chunk), chunk)
	anchor = le.AppendUint64(le.AppendUint64(append(anchor, 1, 1), uint64(ranks)), uint64(count))
	return errors.Join(save("traces.def", 0, defs), os.WriteFile(filepath.Join(folder, "traces.otf2"), append(anchor, 0, 0, 0, 2, 1, 0), 0o644))
}
