package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/query"
)

const apiHeader = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"

// plantedTrace writes a small run, and returns its folder. From 1000 on:
//
//	Thread 8  step [0,9000) holds hipLaunchKernel [1000,2000) and [3000,5000)
//	Queue 1   gemm [2500,6500), and a kernel with a hostile name [6000,7000)
func plantedTrace(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "run")
	require.NoError(t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{
		"7_marker_api_trace.csv": apiHeader + "MARKER_CORE_RANGE_API,step,7,8,1,1000,10000\n",
		"7_hip_api_trace.csv":    apiHeader + "HIP_RUNTIME_API,hipLaunchKernel,7,8,3,4000,6000\nHIP_RUNTIME_API,hipLaunchKernel,7,8,2,2000,3000\n",
		"7_kernel_trace.csv": "Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n" +
			"KERNEL_DISPATCH,Agent 1,1,8,1,1,gemm,2,3500,7500\nKERNEL_DISPATCH,Agent 1,1,8,2,2,=cmd\x1b[2J,3,7000,8000\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// pick runs a command line with --json, and returns some fields of each row as JSON.
func pick(t *testing.T, fields string, args ...string) (rows []string) {
	t.Helper()
	for _, row := range rowsOf[map[string]json.RawMessage](t, args...) {
		var values []string
		for _, field := range strings.Fields(fields) {
			require.Contains(t, row, field)
			values = append(values, string(row[field]))
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return rows
}

func TestQueries(t *testing.T) {
	trace := plantedTrace(t)
	history := filepath.Join(t.TempDir(), "run.stateline")
	succeed(t, "index", trace, "-o", history)
	const (
		thread  = `["Processes","Process 7","Thread 8"]`
		queue   = `["Processes","Process 7","Agent 1","Queue 1"]`
		hostile = `"=cmd\u001b[2J"`
	)
	for _, c := range []struct {
		line, fields string // the line's arguments are separated by |
		want         []string
	}{
		{"summary", "format start_ns end_ns calls edges diagnostics", []string{`"rocprofv3 CSV" 1000 10000 5 {"launch":2} {}`}},
		{"top", "name category calls total_ns self_ns min_ns max_ns mean_ns stddev_ns", []string{
			`"step" "marker" 1 9000 6000 9000 9000 9000 0`,
			`"gemm" "kernel" 1 4000 4000 4000 4000 4000 0`,
			`"hipLaunchKernel" "api" 2 3000 3000 1000 2000 1500 707`,
			hostile + ` "kernel" 1 1000 1000 1000 1000 1000 0`}},
		{"top|--sort|calls|--limit|1", "name", []string{`"hipLaunchKernel"`}},
		{"top|--from|+1.5us|--to|4500|--category|API", "calls total_ns", []string{"2 1000"}},
		{"calls", "track lane depth name category start_ns end_ns self_ns", []string{
			thread + ` 0 1 "step" "marker" 1000 10000 6000`,
			thread + ` 0 2 "hipLaunchKernel" "api" 2000 3000 1000`,
			queue + ` 0 1 "gemm" "kernel" 3500 7500 4000`,
			thread + ` 0 2 "hipLaunchKernel" "api" 4000 6000 2000`,
			queue + ` 1 1 ` + hostile + ` "kernel" 7000 8000 1000`}},
		{"calls|--from|3000|--to|+3us", "name", []string{`"step"`, `"gemm"`}},
		{"calls|--to|0", "name", nil},
		{"calls|--track|*/Agent 1|--track|*/*/Queue 1", "start_ns", []string{"3500", "7000"}},
		{"calls|--name|hipLaunchKernel|-n|1", "start_ns", []string{"2000"}},
		{"calls|--name|hip", "start_ns", nil},
		{"calls|--match|^g", "name", []string{`"gemm"`}},
		{"at|+3us", "name depth", []string{`"gemm" 1`, `"step" 1`, `"hipLaunchKernel" 2`}},
		{"at|6000|--track|Process 7/Thread 8", "name", []string{`"step"`}},
		{"at|999", "name", nil},
		{"at|+1s", "name", nil},
		{"edges", "kind start_ns end_ns bytes from_track to_track", []string{
			`"launch" 2000 3500 null ` + thread + " " + queue, `"launch" 4000 7000 null ` + thread + " " + queue}},
		{"edges|--from|5000", "end_ns", []string{"7000"}},
		{"edges|--kind|message", "kind", nil},
		{"state|Processes/*/Thread 8/CallStack/2", "start_ns end_ns type value", []string{
			`1000 2000 "null" null`, `2000 3000 "string" "hipLaunchKernel"`, `3000 4000 "null" null`,
			`4000 6000 "string" "hipLaunchKernel"`, `6000 10001 "null" null`}},
		{"state|Processes/*/Thread 8|-r|--at|+1us|--skip-null", "type value", []string{`"int" 2`, `"string" "step"`, `"string" "hipLaunchKernel"`}},
		{"state|Processes/*|--list", "path", []string{`["Processes","Process 7"]`}},
		{"tracks|--track|*/*", "track kind calls lanes depth", []string{queue + ` "queue" 2 2 1`, thread + ` "thread" 3 1 2`}},
	} {
		for _, input := range []string{trace, history} {
			words := strings.Split(c.line, "|")
			assert.Equal(t, c.want, pick(t, c.fields, append([]string{words[0], input}, words[1:]...)...), c.line)
		}
	}

	ids := pick(t, "id", "calls", history)
	assert.Equal(t, []string{ids[1] + " " + ids[2], ids[3] + " " + ids[4]}, pick(t, "from_call to_call", "edges", history))
	assert.Equal(t, []string{"null", ids[0], "null", ids[0], "null"}, pick(t, "parent", "calls", history))
	assert.Contains(t, pick(t, "args", "calls", history, "--name", "gemm")[0], `"correlation_id":2`)
}

func TestEvents(t *testing.T) {
	trace := plantedTrace(t)
	assert.Equal(t, []string{`"*rocm.APICall" 2`, `"*rocm.Kernel" 2`, `"*rocm.Marker" 1`}, pick(t, "type events", "events", trace, "--count"))
	assert.Equal(t, []string{`"*rocm.Marker" 1000 10000`, `"*rocm.Kernel" 3500 7500`},
		pick(t, "type start_ns end_ns", "events", trace, "--from", "+2us", "--to", "4000"))
	rows := rowsOf[struct{ Fields map[string]any }](t, "events", trace, "--type", "rocm.Kernel", "--limit", "1")
	require.Len(t, rows, 1)
	assert.Subset(t, rows[0].Fields, map[string]any{"Name": "gemm", "Correlation": json.Number("2"), "Stream": nil, "Agent": "Agent 1"})
	text := succeed(t, "events", trace, "--type", "kernel")
	assert.Contains(t, text, "+0.002500ms   4.00 µs  *rocm.Kernel  Name=gemm")
	assert.NotContains(t, text, "Stream")
}

func TestTables(t *testing.T) {
	trace := plantedTrace(t)
	assert.Equal(t, ""+
		"CALLS    TOTAL     SELF  SELF%  CATEGORY     MEAN      MIN      MAX  STDDEV  NAME\n"+
		"    1  4.00 µs  4.00 µs  80.0%  kernel    4.00 µs  4.00 µs  4.00 µs    0 ns  gemm\n"+
		"… and 1 more name with 1.00 µs of self time; --limit 0 shows all.\n", succeed(t, "top", trace, "--category", "kernel", "-n", "1"))
	assert.Equal(t, "Nothing was running at +1000.000000ms.\n", succeed(t, "at", trace, "+1s"))
	assert.Contains(t, succeed(t, "tracks", trace), "\n  Agent 1\n    Queue 1  queue ")
	assert.Regexp(t, `Top kernels and copies\n.*\n +1 +4.00 µs +80.0% .* gemm\n +1 +1.00 µs +20.0% .*\n\nTop host calls\n.*\n +1 +6.00 µs +66.7% .* step\n`, succeed(t, "summary", trace))
	assert.Contains(t, succeed(t, "summary", trace), "Duration  9.00 µs, from 1000 to 10000 ns\n")
	assert.Equal(t, "category,calls,total_ns,self_ns\n\"marker\",1,9000,6000\n\"kernel\",2,5000,5000\n\"api\",2,3000,3000\n",
		succeed(t, "summary", trace, "--csv"))

	for _, line := range [][]string{{"summary"}, {"top"}, {"calls", "--args"}, {"at", "7000"}, {"edges"}, {"events"}, {"state", "*", "-r"}} {
		args := append([]string{line[0], trace}, line[1:]...)
		text := succeed(t, args...)
		assert.Contains(t, text, `=cmd\x1b[2J`, line)
		assert.NotContains(t, text, "\x1b", line)
		assert.NotRegexp(t, `(?m)(^|,)"?=cmd`, succeed(t, append(args, "--csv")...), line)
	}
}

func TestWarningsGoToStandardError(t *testing.T) {
	trace := plantedTrace(t)
	require.NoError(t, os.WriteFile(filepath.Join(trace, "notes.txt"), []byte("notes"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(trace, "part.gz"), []byte("\x1f\x8b\x08\x00"), 0o644))
	history := filepath.Join(t.TempDir(), "run.stateline")
	succeed(t, "index", trace, "-o", history)
	for _, input := range []string{trace, history} {
		stdout, stderr, status := invoke("summary", input, "--json")
		assert.Zero(t, status)
		assert.Regexp(t, `^warning: unreadable_file: .*part.gz: .*\n$`, stderr)
		assert.Equal(t, figures{"unknown_file": 1, "unreadable_file": 1}, decodeLines[summaryRow](t, stdout)[0].Diagnostics)
		_, stderr, _ = invoke("summary", input, "--quiet")
		assert.Empty(t, stderr)
	}
}

func TestOffsetFlag(t *testing.T) {
	first, second := plantedTrace(t), plantedTrace(t)
	assert.Equal(t, []string{`1000 12000 10 {"launch":4}`}, pick(t, "start_ns end_ns calls edges", "summary", first, second, "--offset", second+"=2us"))
	assert.Equal(t, []string{`"step" 1000`}, pick(t, "name total_change_ns", "diff", first, second, "--offset", second+"=-1us", "--to", "2000", "--name", "step"))
	markers := filepath.Join(first, "7_marker_api_trace.csv")
	assert.Equal(t, []string{`500 9500 5`}, pick(t, "start_ns end_ns calls", "summary", first, "--offset", markers+"=-0.5us"))
}

func TestIndexAndCheck(t *testing.T) {
	trace, dir := plantedTrace(t), t.TempDir()
	history := filepath.Join(dir, "run.stateline")
	assert.Contains(t, succeed(t, "index", trace, "-o", history), "5 calls")
	assert.Contains(t, succeed(t, "check", history), "is intact")
	intact, err := os.ReadFile(history)
	require.NoError(t, err)

	for _, args := range [][]string{{"index", filepath.Join(trace, "absent"), "-o", history}, {"index", history, "-o", history}, {"events", history}} {
		_, _, status := invoke(args...)
		assert.Equal(t, exitBadInput, status, args)
	}
	after, err := os.ReadFile(history)
	require.NoError(t, err)
	assert.Equal(t, intact, after)

	for at := 0; at < len(intact); at += 37 {
		changed := bytes.Clone(intact)
		changed[at] ^= 1
		for _, damaged := range [][]byte{changed, intact[:at]} {
			require.NoError(t, os.WriteFile(history, damaged, 0o644))
			_, stderr, status := invoke("check", history)
			require.Equal(t, exitBadInput, status, "byte %d", at)
			require.Contains(t, stderr, history)
		}
	}
}

func TestProgressBar(t *testing.T) {
	var screen bytes.Buffer
	c := new(Options).newCommand(&query.Question{})
	c.SetErr(&screen)
	require.True(t, c.progress().stopped, "not a terminal")
	bar := &progress{w: &screen}
	bar.report("reading \x1b[2J", 1, 4)
	assert.Contains(t, screen.String(), `reading \x1b[2J  25%`)
	bar.stop()
	assert.Regexp(t, "\r +\r$", screen.String(), "the bar is erased")
	screen.Reset()
	bar.next = time.Time{}
	bar.report("late", 1, 4)
	assert.Empty(t, screen.String())
}
