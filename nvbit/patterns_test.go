package nvbit

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/internal/nvbittest"
	"github.com/stateline-go/stateline/trace"
)

func masked(mask uint32, r record) record {
	for lane := range r.Addresses {
		if mask>>lane&1 == 0 {
			r.Addresses[lane] = 0
		}
	}
	return r
}

func TestClasses(t *testing.T) {
	unit := load(1, 4, func(lane int) int { return lane })
	for name, c := range map[string]struct {
		records    []record
		class      Class
		stride     int64
		efficiency float64
	}{
		"broadcast":          {[]record{load(1, 4, stride(0))}, Broadcast, 0, 4.0 / 32},
		"one lane":           {[]record{masked(4, unit)}, Broadcast, 0, 4.0 / 32},
		"unit":               {[]record{unit}, UnitStride, 4, 1},
		"unit, off a sector": {[]record{load(1, 4, stride(1))}, UnitStride, 4, 4.0 / 5},
		"unit with holes":    {[]record{unit, masked(0x55555555, unit), masked(1, unit)}, UnitStride, 4, 49.0 / 72},
		"compaction":         {[]record{masked(0x11111111, load(1, 4, func(lane int) int { return lane / 4 }))}, UnitStride, 4, 1},
		"backwards":          {[]record{load(1, 4, func(lane int) int { return 31 - lane })}, ConstantStride, -4, 1},
		"column":             {[]record{load(1, 8, stride(1000))}, ConstantStride, 8000, 8.0 / 32},
		"permutation":        {[]record{load(1, 4, func(lane int) int { return lane * 7 % 32 })}, Irregular, 0, 1},
		"two strides":        {[]record{load(1, 4, stride(8)), load(1, 4, stride(16))}, Irregular, 0, 4.0 / 32},
	} {
		p := only(t, patterns(t, plant(t, c.records...), Options{}))
		assert.Equal(t, c.class, p.Class, name)
		assert.Equal(t, c.stride, p.Stride, name)
		assert.InDelta(t, c.efficiency, p.Efficiency, 1e-12, name)
	}
}

func TestFootprintAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		a := Access{Size: []int{1, 4, 8, 12, 16, 32, 100}[random.IntN(7)], Mask: random.Uint32() | allLanes*random.Uint32N(2)}
		align, spread := []uint64{1, uint64(a.Size)}[random.IntN(2)], uint64(1)<<random.IntN(20)
		sectors, bytes := map[uint64]bool{}, map[uint64]bool{}
		for lane := range WarpSize {
			if a.Mask>>lane&1 != 0 {
				a.Addresses[lane] = nvbittest.Base + random.Uint64N(spread)*align
				for i := range uint64(a.Size) {
					sectors[(a.Addresses[lane]+i)/32], bytes[a.Addresses[lane]+i] = true, true
				}
			}
		}
		before := a
		gotSectors, gotBytes := a.Footprint()
		require.Equal(t, [2]int{len(sectors), len(bytes)}, [2]int{gotSectors, gotBytes}, "%+v", a)
		require.Equal(t, before, a)
	}
}

func TestHistogramAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{5, 32, 33, 2000} {
		strides := []int64{0, 1, -1, math.MinInt64, math.MaxInt64}
		for len(strides) < n {
			if s := int64(random.Uint64()) >> random.IntN(64); !slices.Contains(strides, s) {
				strides = append(strides, s)
			}
		}
		var h histogram
		for _, s := range strides {
			h.addWarp([]uint64{0, uint64(s), 2 * uint64(s)})
		}
		total, bins := int64(0), h.bins()
		for i, bin := range bins {
			inside := int64(0)
			for _, s := range strides {
				if bin.Min <= s && s <= bin.Max {
					inside += 2
				}
			}
			require.Equal(t, inside, bin.Count)
			require.True(t, i == 0 || bins[i-1].Max < bin.Min)
			require.True(t, n > 32 || bin.Min == bin.Max)
			total += bin.Count
		}
		require.EqualValues(t, 2*n, total)
	}
}

// launches gives each of n launches a unit-stride load and a gather, of i+1 warps in launch i.
func launches(n int) []record {
	var records []record
	for launch := range n {
		for warp, r := range gather(1, launch+1) {
			unit := load(2, 4, stride(1))
			r.Launch, r.Warp, unit.Launch, unit.Warp = uint64(launch), int32(warp), uint64(launch), int32(warp)
			records = append(records, unit, r)
		}
	}
	return records
}

func TestFilters(t *testing.T) {
	path := plant(t, launches(3)...)
	for _, c := range []struct {
		options           Options
		warps             int64
		patterns, omitted int
	}{
		{Options{}, 12, 6, 0},
		{Options{Launches: []uint64{0, 2}}, 8, 4, 0},
		{Options{Launches: []uint64{9}}, 0, 0, 0},
		{Options{OneWarp: true}, 6, 6, 0},
		{Options{MaxRecords: 3}, 3, 3, 0},
		{Options{MaxRecords: 3, Launches: []uint64{2}}, 3, 2, 0},
		{Options{Top: 2}, 12, 2, 4},
	} {
		report := patterns(t, path, c.options)
		assert.Equal(t, c.warps, report.Warps, "%+v", c.options)
		assert.Len(t, report.Patterns, c.patterns)
		assert.Equal(t, c.omitted, report.Omitted)
		assert.Empty(t, report.Diagnostics.List())
		for _, p := range report.Patterns {
			assert.Equal(t, float64(p.Warps)/float64(c.warps), p.Share)
		}
	}
	_, err := tryPatterns(t, path, Options{Kernel: "k"})
	assert.ErrorContains(t, err, "no kernel names")
	_, err = tryPatterns(t, path, Options{Top: -1})
	assert.ErrorContains(t, err, "negative")
}

func TestInterleavedLaunchesAreJoined(t *testing.T) {
	records := gather(1, 6)
	for i := range records {
		records[i].Launch = uint64(i % 2)
	}
	report := patterns(t, plant(t, records...), Options{})
	require.Len(t, report.Patterns, 2)
	assert.EqualValues(t, 3, report.Patterns[1].Warps)
	assert.Equal(t, map[string]int64{"launch_out_of_order": 4}, counts(report.Diagnostics))
}

func TestSmallBudgetChangesNothing(t *testing.T) {
	records := launches(40)
	path := plant(t, records...)
	for _, top := range []int{0, 3} {
		env := &trace.Env{Memory: 32 << 10, TempDir: t.TempDir()}
		small, large := patterns(t, path, Options{Top: top, Env: env}), patterns(t, path, Options{Top: top})
		requireGather(t, small, slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.Launch != 39 || r.Line != 1 }))
		assert.Equal(t, spatter(t, large), spatter(t, small))
		assert.Equal(t, large.Omitted, small.Omitted)
		assert.LessOrEqual(t, small.spool.buffered, 4<<10)

		var indices []uint64
		for index, err := range small.Indices(&small.Patterns[0]) {
			require.NoError(t, err)
			if indices = append(indices, index); len(indices) == 1000 {
				break
			}
		}
		assert.Equal(t, spatter(t, large)[0].Pattern[:1000], indices)

		spilled, _ := os.ReadDir(env.TempDir)
		assert.Positive(t, small.spool.size)
		assert.True(t, len(spilled) == 0 || runtime.GOOS == "windows", "a killed process would leave the file behind")
		require.NoError(t, small.Close())
		spilled, _ = os.ReadDir(env.TempDir)
		assert.Empty(t, spilled)
		assert.ErrorIs(t, small.WriteSpatter(t.Context(), nil), errNoIndices)
	}
}

func TestUnalignedIndicesAreCounted(t *testing.T) {
	r := load(1, 8, stride(2))
	r.Addresses[1] += 3
	report := patterns(t, plant(t, r), Options{})
	assert.Equal(t, []uint64{0, 2, 4}, spatter(t, report)[0].Pattern[:3])
	assert.Equal(t, map[string]int64{"unaligned_index": 1}, counts(report.Diagnostics))
}

func TestAppendDecimals(t *testing.T) {
	for n := range uint64(10_001) {
		for _, n := range []uint64{n*10_000 - 1, n * 10_001, n} {
			require.Equal(t, "x,"+strconv.FormatUint(n, 10)+",7", string(appendDecimals([]byte("x"), []uint64{n, 7})))
		}
	}
}

func TestReadAheadChangesNothing(t *testing.T) {
	records := gather(1, 8000)
	whole := encode(t, records...)
	env := func() *trace.Env { return &trace.Env{Memory: 1 << 20, Workers: 2, Diagnostics: new(trace.Diagnostics)} }
	packed := gzipped(t, whole)
	require.Greater(t, len(packed), aheadBlock)

	report := patterns(t, save(t, "whole", whole), Options{Env: env()})
	requireGather(t, report, records)
	assert.Empty(t, report.Diagnostics.List())
	requireGather(t, patterns(t, save(t, "stopped", whole), Options{Env: env(), MaxRecords: 5}), records[:5])
	report = patterns(t, save(t, "cut", packed[:len(packed)-3]), Options{Env: env()})
	assert.Equal(t, map[string]int64{"truncated_file": 1}, counts(report.Diagnostics))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestFailuresAreReturned(t *testing.T) {
	path := plant(t, gather(1, 2000)...)
	assert.ErrorContains(t, patterns(t, path, Options{}).WriteSpatter(t.Context(), fullDisk{}), "disk full")

	_, err := tryPatterns(t, path, Options{Env: &trace.Env{Memory: 1, TempDir: filepath.Join(t.TempDir(), "absent")}})
	assert.ErrorIs(t, err, os.ErrNotExist)

	source, err := Open(t.Context(), path)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Patterns(ctx, source, Options{})
	assert.ErrorIs(t, err, context.Canceled)

	_, err = Open(t.Context(), save(t, "notes.txt", []byte("not a trace")))
	assert.ErrorContains(t, err, "no NVBit memory trace")
	require.NoError(t, os.WriteFile(path+"2", encode(t), 0o644))
	_, err = Open(t.Context(), filepath.Dir(path))
	assert.ErrorContains(t, err, "holds 2 traces")
}

func BenchmarkPatterns(b *testing.B) {
	const records = 20_000
	index := scattered(1)
	data := encode(b, repeat(records, func(i int) record { return load(i%4, 8, index) })...)
	source, err := Open(b.Context(), save(b, "irregular.gz", gzipped(b, data)))
	require.NoError(b, err)
	for b.Loop() {
		report, err := Patterns(b.Context(), source, Options{Indices: true})
		require.NoError(b, err)
		require.NoError(b, report.WriteSpatter(b.Context(), io.Discard))
		require.NoError(b, report.Close())
	}
	b.ReportMetric(float64(b.N*records)/b.Elapsed().Seconds(), "records/s")
}
