package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/internal/testenv"
)

// folderOf writes files, given as names and contents in turn, to a new folder.
func folderOf(t *testing.T, namesAndContents ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		path := filepath.Join(dir, namesAndContents[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(namesAndContents[i+1]), 0o644))
	}
	return dir
}

func contentOf(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func copyOf(t *testing.T, folder string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(folder)))
	return dir
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// torchPeriod is a PyTorch file of a rank of two, with two kernels of 100 µs that lie 100 µs apart.
func torchPeriod(rank, pid, step, start int) string {
	text := fmt.Sprintf(`{"schemaVersion":1,"distributedInfo":{"rank":%d,"world_size":2},"traceEvents":[
{"ph":"X","cat":"user_annotation","name":"ProfilerStep#%d","pid":%d,"tid":%[3]d,"ts":%d,"dur":400}`, rank, step, pid, start)
	for i := range 2 {
		text += fmt.Sprintf(`,
{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":%d,"tid":%[1]d,"ts":%d,"dur":5,"args":{"correlation":%d}},
{"ph":"X","cat":"kernel","name":"gemm","pid":%d,"tid":7,"ts":%d,"dur":100,"args":{"correlation":%[3]d}}`, pid, start+200*i, i+1, rank, start+200*i+10)
	}
	return text + "]}"
}

func TestAnExportBesideItsTraceIsPassedOver(t *testing.T) {
	for _, c := range [][2]string{{"chrome", "out.json"}, {"perfetto", "out.pftrace"}, {"perfetto", "generated_results.pftrace"}, {"chrome", "sub/out.json"}} {
		dir := copyOf(t, sampleTrace(t, "training"))
		export := filepath.Join(dir, c[1])
		require.NoError(t, os.MkdirAll(filepath.Dir(export), 0o755))
		succeed(t, "export", dir, "--format", c[0], "--to", "+2ms", "-o", export)
		assert.Equal(t, []string{"585 true"}, pick(t, "calls sound", "summary", dir), c)
		_, stderr, _ := invoke("top", dir)
		assert.Contains(t, stderr, export+": passed over")
		assert.NotEmpty(t, pick(t, "name", "top", export), "it opens by its name")
	}
	dir := folderOf(t, "trace.json", torchPeriod(0, 10, 1, 1000))
	succeed(t, "export", dir, "--format", "perfetto", "--to", "+50us", "-o", filepath.Join(dir, "trace.pftrace"))
	assert.Equal(t, []string{"5"}, pick(t, "calls", "summary", dir), "it does not hide a trace of its name")
}

func TestACopyIsReadOnceInEveryFormat(t *testing.T) {
	for sample, file := range map[string]string{"training": "generated_kernel_trace.csv", "openmp-imbalance": "run.rec"} {
		want := pick(t, "calls edges sound", "summary", sampleTrace(t, sample))
		ext, text := filepath.Ext(file), contentOf(t, sampleTrace(t, sample), file)
		for name, text := range map[string]string{strings.TrimSuffix(file, ext) + " (1)" + ext: text, file + ".gz": gzipped(text), "a" + strings.Repeat("0", 30): text} {
			dir := copyOf(t, sampleTrace(t, sample))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
			assert.Equal(t, want, pick(t, "calls edges sound", "summary", dir), name)
			assert.Contains(t, succeed(t, "summary", dir), name+": passed over, as it is a copy of "+filepath.Join(dir, file))
		}
	}
	for _, sample := range []string{"halo", "training"} {
		dir := copyOf(t, sampleTrace(t, sample))
		require.NoError(t, os.CopyFS(filepath.Join(dir, "backup"), os.DirFS(sampleTrace(t, sample))))
		assert.Equal(t, pick(t, "calls sound", "summary", sampleTrace(t, sample)), pick(t, "calls sound", "summary", dir), sample)
	}
	text := torchPeriod(0, 10, 1, 1000)
	_, stderr, _ := invoke("top", folderOf(t, "trace.json", text, "trace (1).json", text, "trace (2).json", text))
	assert.Regexp(t, `(?s)trace \(1\).json: passed over.*trace \(2\).json: passed over`, stderr)
}

func TestNamesMakeNoDuplicate(t *testing.T) {
	dir := folderOf(t, "trace.json", torchPeriod(0, 10, 1, 1000), "trace.json.gz", gzipped(torchPeriod(1, 11, 1, 1000)))
	assert.Equal(t, []string{"10 true"}, pick(t, "calls sound", "summary", dir))
}

func TestFormsOfARunAreToldByTheirEvents(t *testing.T) {
	data := testenv.Data(t, "rocm")
	dir := copyOf(t, filepath.Join(data, "v3csv-hipcourse"))
	require.NoError(t, os.Rename(filepath.Join(dir, "output_results.pftrace"), filepath.Join(dir, "timeline")))
	assert.Equal(t, []string{`751 {"duplicate_file":1}`}, pick(t, "calls diagnostics", "summary", dir))

	other := filepath.Join(dir, "output_results.db")
	require.NoError(t, os.WriteFile(other, []byte(contentOf(t, data, "rocpd-flydsl", "146104_results.db")), 0o644))
	_, stderr, status := invoke("summary", dir)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)several runs.*1\..*2\.`, stderr)
	assert.Contains(t, stderr, other)
}

func TestAFolderOfSeveralRunsIsRefused(t *testing.T) {
	archives := copyOf(t, testenv.Data(t, "otf2", "scorep-pingpong-papi"))
	require.NoError(t, os.CopyFS(archives, os.DirFS(sampleTrace(t, "halo"))))
	kernels := func(start int) string {
		return fmt.Sprintf("Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,%d,%d\n", start, start+10)
	}
	for dir, names := range map[string][]string{
		archives: {"eztrace_log.otf2", "traces.otf2"},
		folderOf(t, "a.json", torchPeriod(0, 10, 1, 1000), "b.json", torchPeriod(0, 20, 1, 1100)): {"a.json", "b.json"},
		folderOf(t, "1_kernel_trace.csv", kernels(100), "2_kernel_trace.csv", kernels(900)):       {"1_kernel_trace.csv", "2_kernel_trace.csv"},
	} {
		history := filepath.Join(t.TempDir(), "run.stateline")
		for _, args := range [][]string{{"imbalance", dir}, {"index", dir, "-o", history}} {
			_, stderr, status := invoke(args...)
			assert.Equal(t, 1, status)
			assert.Contains(t, stderr, "several runs:\n  1. "+dir)
			assert.Contains(t, stderr, names[0])
			assert.Contains(t, stderr, names[1])
		}
		assert.NoFileExists(t, history)
		succeed(t, "summary", filepath.Join(dir, names[0]), filepath.Join(dir, names[1]))
	}
	succeed(t, "summary", folderOf(t, "node1/1_kernel_trace.csv", kernels(100), "node2/2_kernel_trace.csv", kernels(900)))
}

func TestPeriodsOfAProcessAreOneProcess(t *testing.T) {
	var files []string
	for rank := range 2 {
		for period := range 3 {
			files = append(files, fmt.Sprintf("%d.%d.json", rank, 9+period), torchPeriod(rank, 10+rank, period, 1000+period*1_000_000))
		}
	}
	dir := folderOf(t, files...)
	history := filepath.Join(t.TempDir(), "run.stateline")
	succeed(t, "index", dir, "-o", history)
	assert.Equal(t, []string{"30 4 true"}, pick(t, "calls tracks sound", "summary", history))
	assert.Equal(t, []string{`"GPU 0 (rank 0)" 900000 600000 300000`, `"GPU 1 (rank 1)" 900000 600000 300000`}, pick(t, "device span_ns compute_ns idle_ns", "gpu", history))
	assert.Equal(t, strings.Fields(strings.Repeat("100000 ", 6)), pick(t, "idle_ns", "idle", history, "--gaps"))
	var length int64
	for _, row := range rowsOf[struct {
		Time int64 `json:"critical_ns"`
	}](t, "critical", history) {
		length += row.Time
	}
	assert.EqualValues(t, 1_200_000, length)
}

func TestAnOffsetOnAPartOfATrace(t *testing.T) {
	halo, training := sampleTrace(t, "halo"), sampleTrace(t, "training")
	_, stderr, status := invoke("summary", halo, "--offset", filepath.Join(halo, "eztrace_log", "0.evt")+"=1ms")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "0.evt: a part of")
	assert.Equal(t, []string{"356"}, pick(t, "calls", "summary", halo, "--offset", filepath.Join(halo, "eztrace_log.otf2")+"=1ms"))

	assert.Equal(t, pick(t, "calls tracks edges", "summary", training),
		pick(t, "calls tracks edges", "summary", training, "--offset", filepath.Join(training, "generated_kernel_trace.csv")+"=1us"))
	dir := plantedTrace(t)
	assert.Equal(t, []string{"2000 3510", "4000 7010"}, pick(t, "start_ns end_ns", "edges", dir, "--offset", filepath.Join(dir, "7_kernel_trace.csv")+"=10ns"))
}

func TestCTFTracesOfOtherDaysAreOtherRuns(t *testing.T) {
	dir := t.TempDir()
	old, recent := filepath.Join(dir, "old"), filepath.Join(dir, "recent")
	require.NoError(t, os.CopyFS(old, os.DirFS(testenv.Data(t, "ctf", "glxgears-cyg-profile-fast"))))
	require.NoError(t, os.CopyFS(recent, os.DirFS(sampleTrace(t, "pipeline"))))
	_, stderr, status := invoke("summary", dir)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "several runs:\n  1. "+old+"\n  2. "+recent)
	assert.Contains(t, succeed(t, "summary", old, recent), "sources_do_not_overlap")
}

func TestARecordingInOtherBytesDoesNotCountTwice(t *testing.T) {
	export := contentOf(t, testenv.Data(t, "nsight", "nsysai-2gpu"), "mfu_2gpu_before.sqlite")
	const userVersion = 60 // a place in SQLite's header
	_, stderr, status := invoke("summary", folderOf(t, "a.sqlite", export, "b.sqlite", export[:userVersion]+"1"+export[userVersion+1:]))
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "hold the same events")
}
