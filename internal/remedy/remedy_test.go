package remedy_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/internal/testenv"
)

func TestTheRemedyIsForTheProfilerThatWroteTheTrace(t *testing.T) {
	for path, want := range map[string]string{
		"otf2/scorep-cuda-mpi-omp": "^add kernel_callsite to Score-P", "faults/rocprofv3-otf2": "with rocprofv3 --hip-trace --kernel-trace$",
		"perfetto/rocprofsys-matmult-instrumented": "--kernel-trace$", "chrome/kineto-hta-mi250": "too, with torch.profiler",
		"faults/derived-rows-tensorflow": "host_tracer_level", "nsight/pipit-saxpy": "with nsys", "chrome/cmake-killed": "rocprofv3.*torch",
	} {
		run, err := stateline.Open(t.Context(), testenv.Data(t, path), stateline.Options{})
		require.NoError(t, err)
		assert.Regexp(t, want, remedy.Launches.For(run), path)
		require.NoError(t, run.Close())
	}
}

func TestOnlyPyTorchGivesAChromeTraceARank(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	text := `{"distributedInfo":{"rank":0},"traceEvents":[{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":1,"tid":1,"ts":5,"dur":1}]}`
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	run, err := stateline.Open(t.Context(), path, stateline.Options{})
	require.NoError(t, err)
	assert.Equal(t, "record them with torch.profiler's ProfilerActivity.CUDA", remedy.Kernels.For(run))
	require.NoError(t, run.Close())
}
