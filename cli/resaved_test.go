package cli

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// resaved returns a CSV file as another program would save it, after an edit of its rows.
func resaved(t *testing.T, text string, separator rune, edit func(rows [][]string) [][]string) string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma, w.UseCRLF = separator, true
	require.NoError(t, w.WriteAll(edit(rows)))
	return out.String()
}

func TestAResavedCSVFileDoesNotCountTwice(t *testing.T) {
	edits := map[string]func([][]string) [][]string{
		"as it was": func(rows [][]string) [][]string { return rows },
		"reversed":  func(rows [][]string) [][]string { slices.Reverse(rows[1:]); return rows },
		"one row":   func(rows [][]string) [][]string { return [][]string{rows[0], rows[len(rows)/2]} },
		"a separator after each row": func(rows [][]string) [][]string {
			for i := 1; i < len(rows); i++ {
				rows[i] = append(rows[i], "")
			}
			return rows
		},
		"other columns": func(rows [][]string) [][]string {
			thread := slices.Index(rows[0], "Thread_Id")
			for i := range rows {
				rows[i] = append([]string{fmt.Sprint("row ", i)}, slices.Delete(rows[i], thread, thread+1)...)
			}
			return rows
		},
	}
	sample := sampleTrace(t, "training")
	want := succeed(t, "calls", sample, "--csv")
	for _, stem := range []string{"generated_kernel_trace", "generated_hip_api_trace"} {
		for what, edit := range edits {
			for _, name := range []string{stem + " (1).csv", stem + ".tsv", "sorted_" + stem + ".csv", "a.csv", "saved/" + stem + ".csv"} {
				dir := copyOf(t, sample)
				path := filepath.Join(dir, name)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
				require.NoError(t, os.WriteFile(path, []byte(resaved(t, contentOf(t, sample, stem+".csv"), '\t', edit)), 0o644))
				stdout, stderr, _ := invoke("calls", dir, "--csv")
				assert.True(t, want == stdout, "%s, %s", name, what)
				assert.Contains(t, stderr, path+": passed over", what)
			}
		}
	}
}

func exact(time int64) int64 { return time }

// kernelRows returns the header of a kernel trace, and a thread's rows from to to.
func kernelRows(thread, from, to int, time func(int64) int64) (header, rows string) {
	var out strings.Builder
	for i := from; i < to; i++ {
		start := 1234567890123456 + 1003*int64(i)
		fmt.Fprintf(&out, "%d,1,k,%d,%d\n", thread, time(start), time(start+517))
	}
	return "Thread_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n", out.String()
}

func TestCSVFilesAreComparedByTheirRows(t *testing.T) {
	const n = 300
	header, first := kernelRows(7, 0, n, exact)
	_, second := kernelRows(8, 0, n, exact)
	_, cutOff := kernelRows(7, 0, n, func(time int64) int64 { return time / 10 * 10 })
	_, rounded := kernelRows(7, 0, n, func(time int64) int64 { return (time + 5) / 10 * 10 })
	for what, rows := range map[string]string{"joined": first + second, "15 digits": cutOff, "rounded": rounded} {
		dir := folderOf(t, "7_kernel_trace.csv", header+first, "8_kernel_trace.csv", header+second, "all.csv", header+rows)
		assert.Equal(t, []string{fmt.Sprint(2 * n)}, pick(t, "calls", "summary", dir), what)
		assert.Contains(t, succeed(t, "summary", dir), "all.csv: passed over", what)
	}
	assertNotSound(t, folderOf(t, "7_kernel_trace.csv", header+first, "8_kernel_trace.csv", header+second), "8_kernel_trace.csv", "two threads in step")

	_, overlapping := kernelRows(7, n/2, n+100, exact)
	dir := folderOf(t, "7_kernel_trace.csv", header+first, "more.csv", header+overlapping)
	assert.Equal(t, []string{fmt.Sprint(n, " false")}, pick(t, "calls sound", "summary", dir))
	_, stderr, status := invoke("summary", filepath.Join(dir, "7_kernel_trace.csv"), filepath.Join(dir, "more.csv"))
	assert.Equal(t, 1, status)
	assert.Regexp(t, `more.csv: some of its rows are also in .*7_kernel_trace.csv`, stderr)
}

func TestOfTwoCSVFilesTheWholeOneIsRead(t *testing.T) {
	const n = 300
	header, whole := kernelRows(7, 0, n, exact)
	_, part := kernelRows(7, 10, 100, exact)
	_, other := kernelRows(8, 1, n+1, exact)
	_, allButOne := kernelRows(7, 0, n-1, exact)
	wide := "Note," + header + strings.ReplaceAll(allButOne, "7,1,k,", "a long remark,7,1,k,")
	v2 := "Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n" + whole
	narrow := "Kernel_Name,Start_Timestamp,End_Timestamp\n" + strings.ReplaceAll(part, "7,1,k,", "k,")
	agents := contentOf(t, sampleTrace(t, "training"), "generated_agent_info.csv")
	for what, c := range map[string]struct {
		calls int
		files []string // the first is passed over
	}{
		"larger on disk":    {n, []string{"top_kernel_trace.csv", header + part, "out_kernel_trace.csv.gz", gzipped(header + whole)}},
		"with more bytes":   {n, []string{"a_kernel_trace.csv", wide, "out_kernel_trace.csv", header + whole}},
		"with its agents":   {n, []string{"a_kernel_trace.csv", header + part, "a_agent_info.csv", agents, "b_kernel_trace.csv", header + whole, "b_agent_info.csv", agents}},
		"in another folder": {n, []string{"a/7_kernel_trace.csv", header + part, "a/7_agent_info.csv", agents, "b/7_kernel_trace.csv", header + whole, "b/7_agent_info.csv", agents}},
		"of two hosts":      {2 * n, []string{"all_kernel_trace.csv", header + whole + other, "h1/7_kernel_trace.csv", header + whole, "h2/8_kernel_trace.csv", header + other}},
		"of rocprofv2":      {n, []string{"a_kernel_trace.csv", narrow, "results_7.csv", v2}},
	} {
		dir := folderOf(t, c.files...)
		assert.Equal(t, []string{fmt.Sprint(c.calls, " true")}, pick(t, "calls sound", "summary", dir), what)
		assert.Contains(t, succeed(t, "summary", dir), filepath.FromSlash(c.files[0])+": passed over", what)
	}
}

func TestALongCSVFileWithOneMoreRowIsNoCopy(t *testing.T) {
	const n = 70_000 // more than are compared
	header, trimmed := kernelRows(7, 0, n-1, exact)
	_, last := kernelRows(7, n-1, n, exact)
	assertNotSound(t, folderOf(t, "7_kernel_trace.csv", header+trimmed, "original.csv", header+trimmed+last), "original.csv: some of its rows", "")
}

func TestCSVCopiesThatAreNamed(t *testing.T) {
	header, rows := kernelRows(7, 0, 30, exact)
	dir := folderOf(t, "a/7_kernel_trace.csv", header+rows, "b/saved.csv", header+rows)
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	assert.Equal(t, []string{"30"}, pick(t, "calls", "summary", a, b))
	assert.Equal(t, []string{"60"}, pick(t, "calls", "summary", a, b, "--offset", b+"=1s"), "copies that are shifted apart are two")
}
