package nvbit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/stateline-go/stateline/internal/testenv"
	"github.com/stateline-go/stateline/trace"
)

// header promises no more threads than body ends.
func header(name string, id int, more string) string {
	return fmt.Sprintf("-kernel name = %s\n-kernel id = %d\n-grid dim = (4,3,2)\n-block dim = (1,1,1)\n-cuda stream id = 7\n"+
		"-shmem base_addr = 0x00007f0010000000\n%s\n#traces format = threadblock_x threadblock_y PC mask\n\n", name, id, more)
}

// body is one warp's instructions. Lanes 1, 2 and 5, or 1 to 3, are active.
var body = []string{
	"0000 ffffffff 1 R1 IMAD.MOV.U32 2 R255 R255 0",
	"0010 00000026 1 R2 LDG.E 1 R4 4 0 0x00007f0000000040 0x00007f0000000010 0x00007f0200000000",
	"0020 0000000e 1 R3 LDG.E.64 1 R4 8 1 0x7f0000000100 -16",
	"0030 00000026 0 STG.E 2 R4 R2 4 2 0x7f0000000040 -48 8589934576",
	"0040 00000000 0 STG.E 2 R4 R2 4 1 0x0 0",
	"0050 00000001 0 RED.E.ADD 2 R4 R2 4 2 0x7f0000000008",
	"0060 ffffffff 0 EXIT 0 0",
}

func lines(prefix, suffix string) string {
	return prefix + strings.Join(body, suffix+"\n"+prefix) + suffix + "\n"
}

func grouped(instructions string) string {
	return "#BEGIN_TB\n\nthread block = 3,2,1\ncluster id = 0,0,0\n\nwarp = 4\ninsts = 0\n\nwarp = 5\ninsts = 7\n" + instructions + "\n#END_TB\n"
}

func rawKernel(name string, id int) string { return header(name, id, "") + lines("3 2 1 5 ", " ") }

func TestAccelSimLayouts(t *testing.T) {
	const mangled, lineInfo = "_Z4copyPf", "-enable lineinfo = 1\n"
	plain := header(mangled, 2, "")
	for name, text := range map[string]string{
		"raw":                       rawKernel(mangled, 2),
		"raw with core ids":         plain + lines("3 2 1 5 70 41 ", " "),
		"raw, line, immediate":      header(mangled, 2, lineInfo) + lines("3 2 1 5 12 ", " -1 "),
		"raw, line, core ids":       header(mangled, 2, lineInfo) + lines("3 2 1 5 70 41 12 ", " "),
		"grouped by version 1.2":    plain + grouped(lines("3 2 1 5 ", " ")),
		"grouped by version 3":      plain + grouped(lines("", " ")),
		"grouped, line, immediate":  header(mangled, 2, lineInfo) + grouped(lines("12 ", " 0 ")),
		"grouped, register values":  header(mangled, 2, "-enable lineinfo = 0\n") + grouped(lines("", " 0 0 Val 1 0000002a")),
		"BOM, CRLF, tabs, no blank": "\ufeff" + strings.NewReplacer(" \n", "\r\n", "\n", "\r\n", " R", "\tR").Replace(rawKernel(mangled, 2)),
		"no final newline":          strings.TrimSpace(rawKernel(mangled, 2)),
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, "launch.txt", []byte(text))
			got := readAll(t, path)
			assert.Equal(t, []Launch{{at(0), 2, "copy(float*)", path, "7", [3]int32{4, 3, 2}, [3]int32{1, 1, 1}}}, got.launches)
			assert.Equal(t, []LaunchEnd{{at(7), 2}}, got.ends)
			assert.Empty(t, got.diagnostics)

			spread := [WarpSize]uint64{1: 0x7f0000000040, 2: 0x7f0000000010, 5: 0x7f0200000000}
			want := []Access{
				{Timing: at(1), PC: 0x10, Opcode: "LDG.E", Load: true, Size: 4, Mask: 0x26, Addresses: spread},
				{Timing: at(2), PC: 0x20, Opcode: "LDG.E.64", Load: true, Size: 8, Mask: 0xe, Addresses: [WarpSize]uint64{0, 0x7f0000000100, 0x7f00000000f0, 0x7f00000000e0}},
				{Timing: at(3), PC: 0x30, Opcode: "STG.E", Store: true, Size: 4, Mask: 0x26, Addresses: spread},
				{Timing: at(5), PC: 0x50, Opcode: "RED.E.ADD", Load: true, Store: true, Size: 4, Mask: 1, Addresses: [WarpSize]uint64{0x7f0000000008}},
			}
			for i := range want {
				a := &want[i]
				a.Launch, a.Kernel, a.CTA, a.Warp, a.mnemonic = 2, "copy(float*)", [3]int32{3, 2, 1}, 5, a.Opcode[:3]
				if strings.Contains(text, lineInfo) {
					a.Line = "line 12"
				}
			}
			assert.Equal(t, want, got.accesses)
		})
	}
}

func TestAccelSimOpcodes(t *testing.T) {
	got := readAll(t, save(t, "k", []byte(header("k", 1, "")+`
0 0 0 0 0010 ffffffff 0 LDGSTS.E.128 2 R1 R2 16 1 0x7f0010000200 16
0 0 0 0 0010 ffffffff 0 LDGSTS.E.128 2 R1 R2 16 1 0x7f0020000000 16
0 0 0 0 0020 ffffffff 1 R1 LDG.E.S8 1 R2 4 1 0x7f0020000000 1
0 0 0 0 0030 ffffffff 1 R1 LDSM.16.M88.2 1 R2 2 1 0x0 16
0 0 0 0 0040 ffffffff 0 CCTL.E.PF2 1 R2 4 1 0x7f0020000000 4
0 0 0 0 0050 ffffffff 0 EXIT 0 0
`)))
	var rows []string
	for _, a := range got.accesses {
		class, _ := a.Class()
		rows = append(rows, fmt.Sprint(a.Direction(), " ", a.Size, a.Lanes(), " ", class))
	}
	assert.Equal(t, []string{"scatter 16 32 unit stride", "gather 16 32 unit stride", "gather 1 32 unit stride", "gather 16 16 unit stride"}, rows)
	assert.Equal(t, map[string]int64{"width_corrected": 2, "neither_load_nor_store": 1}, got.diagnostics)
}

func TestAccelSimRefusals(t *testing.T) {
	good := rawKernel("k", 1)
	for want, text := range map[string]string{
		`:11: bad address "0xzz`:                           strings.Replace(good, "0x00007f0000000010", "0xzz", 1),
		`:12: bad address encoding "7"`:                    strings.Replace(good, "8 1 0x", "8 7 0x", 1),
		":13: the line ends before its address difference": strings.Replace(good, " 8589934576", "", 1),
		`:11: bad lane mask "100000026"`:                   strings.Replace(good, "00000026", "100000026", 1),
		":10: too few columns":                             header("k", 1, "") + lines("", " "),
		`:2: "-kernel id = x": bad number`:                 strings.Replace(good, "id = 1", "id = x", 1),
		"each launch needs a file of its own":              good + good,
		"#BEGIN_TB inside a thread block":                  header("k", 1, "") + "#BEGIN_TB\n#BEGIN_TB\n",
		"longer than the limit":                            good + strings.Repeat("1", maxLine+1),
		"a carriage return alone":                          strings.ReplaceAll(good, "\n", "\r"),
		"no kernel launch":                                 "",
		`:1: expected the header line`:                     "hello\n",
	} {
		_, err := tryPatterns(t, save(t, "kernel-1.trace", []byte(text)), Options{})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "kernel-1.trace")
	}
}

// Wherever a grouped file is cut, the cut is counted and no access is altered.
func TestAccelSimTruncated(t *testing.T) {
	text := header("k", 1, "") + grouped(lines("", " "))
	path := save(t, "k", []byte(text))
	whole := readAll(t, path).accesses
	for length := len("-kernel name = k"); length < len(text)-1; length++ {
		require.NoError(t, os.WriteFile(path, []byte(text[:length]), 0o644))
		got := readAll(t, path)
		require.Equal(t, map[string]int64{"truncated_file": 1}, got.diagnostics, length)
		require.Len(t, got.ends, 1)
		for i, a := range got.accesses {
			require.Equal(t, whole[i], a)
		}
	}
	short := readAll(t, save(t, "k", []byte(strings.Replace(text, "insts = 7", "insts = 9", 1))))
	assert.Equal(t, map[string]int64{"wrong_record_count": 1}, short.diagnostics)
}

func TestAccelSimFolders(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "traces")
	require.NoError(t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{
		"kernelslist":        "MemcpyHtoD,0x00007f0000000000,4096\nkernel-2.trace\nkernel-10.trace\nkernel-11.trace\n",
		"kernelslist.g":      "kernel-10.traceg\r\nkernel-2.traceg\r\n",
		"kernel-2.trace":     rawKernel("a", 2),
		"kernel-2.traceg":    header("a grouped", 2, "") + grouped(lines("", " ")),
		"kernel-10.trace.gz": string(gzipped(t, []byte(rawKernel("b", 10)))),
		"kernel-10.traceg":   header("b grouped", 10, "") + grouped(lines("", " ")),
		"stats.csv":          "kernel id, kernel mangled name\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	check := func(path string, missing int64, want ...string) {
		t.Helper()
		got := readAll(t, path)
		var names []string
		for i, l := range got.launches {
			names = append(names, l.Kernel)
			assert.EqualValues(t, i*len(body), l.Start)
		}
		assert.Equal(t, want, names)
		assert.Equal(t, missing, got.diagnostics["missing_kernel_file"])
	}
	check(dir, 1, "a", "b")
	check(filepath.Dir(dir), 1, "a", "b")
	check(filepath.Join(dir, "kernelslist"), 1, "a", "b")
	check(filepath.Join(dir, "kernelslist.g"), 0, "b grouped", "a grouped")
	check(filepath.Join(dir, "kernel-2.traceg"), 0, "a grouped")

	assert.Equal(t, "b", patterns(t, dir, Options{Kernel: "b", Top: 1}).Patterns[0].Kernel)
	assert.EqualValues(t, 4, patterns(t, dir, Options{Kernel: "b"}).Warps)

	require.NoError(t, os.Remove(filepath.Join(dir, "kernelslist")))
	require.NoError(t, os.Remove(filepath.Join(dir, "kernelslist.g")))
	check(dir, 0, "a", "b")

	_, err := Open(t.Context(), save(t, "kernelslist", []byte("kernel-1.trace\n")))
	assert.ErrorContains(t, err, "lists no kernel file that exists")
}

func TestAccelSimContextsStayApart(t *testing.T) {
	var packed bytes.Buffer
	w, err := xz.NewWriter(&packed)
	require.NoError(t, err)
	_, err = w.Write([]byte(rawKernel("k", 1)))
	require.NoError(t, errors.Join(err, w.Close()))
	path := save(t, "kernel-1-ctx_0xa0.trace.xz", packed.Bytes())
	require.NoError(t, os.WriteFile(strings.Replace(path, "0xa0", "0xb0", 1), packed.Bytes(), 0o644))
	assert.Len(t, patterns(t, filepath.Dir(path), Options{}).Patterns, 8)
}

func TestRealVectorAddIsUnitStride(t *testing.T) {
	report := patterns(t, testenv.Data(t, "nvbit", "nvbit-rs-vecadd"), Options{})
	assert.EqualValues(t, 9375, report.Warps)
	assert.Empty(t, report.Diagnostics.List())
	var rows []string
	for _, p := range report.Patterns {
		rows = append(rows, fmt.Sprintf("%#x %s", p.PC, p.Direction))
		assert.Equal(t, "vecAdd(double*, double*, double*, int)", p.Kernel)
		assert.Equal(t, UnitStride, p.Class)
		assert.EqualValues(t, 100_000, p.Accesses)
		assert.Equal(t, []Bin{{8, 8, 3125 * 31}}, p.Strides)
		assert.Equal(t, 1.0, p.Efficiency)
	}
	assert.Equal(t, []string{"0x98 gather", "0xb0 gather", "0xd8 scatter"}, rows)
}

func TestARealTraceThatIsCutAtALineEnd(t *testing.T) {
	file, err := trace.NewFile(testenv.Data(t, "nvbit", "nvbit-rs-vecadd", "accelsim-kernel-1.trace.gz"))
	require.NoError(t, err)
	in, err := file.Open(t.Context(), nil)
	require.NoError(t, err)
	defer in.Close()
	text, err := io.ReadAll(in)
	require.NoError(t, err)
	for _, length := range []int{1000, len(text) / 2, len(text) - 2} {
		cut := text[:bytes.LastIndexByte(text[:length], '\n')+1]
		assert.Equal(t, map[string]int64{"truncated_file": 1}, readAll(t, save(t, "k", cut)).diagnostics, length)
	}
}

func TestAccelSimThreadsThatNeverExit(t *testing.T) {
	for block, want := range map[string]int64{"(1,1,1)": 0, "(1,2,1)": 1, "(2147483647,2147483647,2147483647)": 1} {
		text := strings.Replace(header("k", 1, ""), "(1,1,1)", block, 1) + grouped(lines("", " "))
		assert.Equal(t, want, readAll(t, save(t, "k", []byte(text))).diagnostics["truncated_file"], block)
	}
}

func FuzzAccelSim(f *testing.F) {
	f.Add(rawKernel("_Z1kv", 1))
	f.Add(header("k", 1, "-enable lineinfo = 1") + grouped(lines("12 ", " 0 ")))
	f.Fuzz(func(t *testing.T, text string) {
		exercise(t, func(d *trace.Diagnostics, yield func(trace.Event) bool) error {
			return newTextReader(d, yield).read("fuzz", strings.NewReader(text))
		})
	})
}
