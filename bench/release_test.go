package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/internal/recording/recordingtest"
	"github.com/stateline-go/stateline/internal/testenv"
)

// A contest sets this tree's programs beside those of an earlier commit.
type contest struct {
	dirs [2]string // the earlier commit's and this tree's, each with its programs and a history
}

func newContest(b *testing.B, commit string) *contest {
	c, source := &contest{[2]string{b.TempDir(), b.TempDir()}}, b.TempDir()
	in := func(dir, program string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", out)
	}
	in(testenv.Root(b), "git", "archive", "-o", filepath.Join(source, "source.tar"), commit)
	in(source, "tar", "xf", "source.tar")
	for side, dir := range []string{source, testenv.Root(b)} {
		for _, pkg := range []string{"./cmd/stateline", "./bench/internal/countmessages", "./bench/internal/buildworkload", "./examples/messages"} {
			in(dir, "go", "build", "-o", c.dirs[side]+string(filepath.Separator), pkg)
		}
	}
	return c
}

// run runs one side's program. HISTORY stands for that side's history, which is removed first if the program makes it.
func (c *contest) run(b *testing.B, side int, makes bool, words ...string) usage {
	history := filepath.Join(c.dirs[side], "run.stateline")
	if makes {
		require.NoError(b, os.RemoveAll(history))
	}
	args := make([]string, len(words)-1)
	for i, word := range words[1:] {
		args[i] = strings.NewReplacer("HISTORY", history, "OUTPUT", filepath.Join(c.dirs[side], "output")).Replace(word)
	}
	return measure(b, filepath.Join(c.dirs[side], words[0]), args...)
}

// compare lets the two take turns, at least five each and for some seconds, and prints the median ratio of a turn's wall times.
func (c *contest) compare(b *testing.B, name string, makes bool, words ...string) {
	var runs [2][]usage
	var ratios []float64
	for spent := 0.0; len(ratios) < 5 || spent < 6 && len(ratios) < 101 || len(ratios)%2 == 0; {
		n := len(ratios)
		for _, side := range []int{n % 2, 1 - n%2} {
			runs[side] = append(runs[side], c.run(b, side, makes, words...))
			spent += runs[side][n].Wall.Seconds()
		}
		ratios = append(ratios, runs[1][n].Wall.Seconds()/runs[0][n].Wall.Seconds())
	}
	before, now := medianUsage(runs[0]), medianUsage(runs[1])
	fmt.Printf("%-38s %+4.0f%%  %7.3f s %4.0f MB, now %7.3f s %4.0f MB\n", name, 100*median(ratios)-100, before.Wall.Seconds(), before.peakMB(), now.Wall.Seconds(), now.peakMB())
}

// index compares the indexing of a trace, and then some commands, each side's on its own history.
func (c *contest) index(b *testing.B, name, path string, commands ...string) {
	c.compare(b, name+": index", true, "stateline", "index", path, "-o", "HISTORY")
	for _, command := range commands {
		words := strings.Fields(command)
		c.compare(b, name+": "+strings.Split(command, " -o")[0], false, append([]string{"stateline", words[0], "HISTORY"}, words[1:]...)...)
	}
}

// BenchmarkRelease runs the other benchmarks' programs side by side with those of the commit in STATELINE_BENCH_RELEASE.
func BenchmarkRelease(b *testing.B) {
	commit := os.Getenv("STATELINE_BENCH_RELEASE")
	if commit == "" {
		b.Skip("set STATELINE_BENCH_RELEASE to the commit to compare with")
	}
	c := newContest(b, commit)
	b.Run("state", func(b *testing.B) {
		for _, workload := range []string{"A", "B", "C"} {
			c.compare(b, "state system: build "+workload, true, "buildworkload", workload, "HISTORY", "nosync")
		}
	})
	b.Run("otf2", func(b *testing.B) {
		anchor := otf2Archive(b, 20_000_000)
		c.compare(b, "OTF2: a handler of sends", true, "countmessages", anchor, "HISTORY")
		c.compare(b, "OTF2: a handler of all events", true, "countmessages", "-all", anchor, "HISTORY")
		c.compare(b, "OTF2: examples/messages", true, "messages", "-o", "HISTORY", anchor)
		c.index(b, "OTF2", anchor, "top", "tree", "waits", "critical", "tree --bottom-up", "durations", "phases", "imbalance", "messages", "summary")
	})
	b.Run("formats", func(b *testing.B) {
		c.index(b, "PyTorch", pytorchShape.generate(b, 120_000))
		c.index(b, "small Chrome events", compactShape.generate(b, 400_000))
		c.index(b, "Perfetto SDK", sdkShape.generate(b, 400_000))
		c.index(b, "Perfetto of rocprofv3", rocprofShape.generate(b, 1_000_000))
		c.index(b, "kernel CSV", kernelCSV(b, 4_000_000))
		for _, w := range recordWorkloads {
			c.index(b, w.name, recordingtest.Record(b, w.command(b)...).Path)
		}
		for _, elements := range []int{1 << 16, 1 << 24} {
			name, path := fmt.Sprintf("NVBit, %d elements", elements), irregularTrace(b, 240_000, elements)
			c.compare(b, name, false, "stateline", "patterns", path, "--json")
			c.compare(b, name+": --spatter", false, "stateline", "patterns", path, "--json", "--spatter", "OUTPUT.json")
		}
	})
	b.Run("awkward", func(b *testing.B) {
		for _, shape := range awkwardShapes {
			c.index(b, shape.name, shape.trace(1_000_000).generate(b, 1_000_000), "summary", "top", "tree", "critical", "at +50ms", "export --format svg -o OUTPUT.svg")
		}
	})
	b.Run("large", func(b *testing.B) {
		c.index(b, "200 million OTF2 events", otf2Archive(b, 200_000_000))
		c.index(b, "CSV out of order", rocmTrace(b, 10_000_000))
		c.index(b, "100,000 ranks", wideArchive(b))
		c.compare(b, "100,000 ranks: examples/messages", true, "messages", "-o", "HISTORY", wideArchive(b))
	})
}
