// Command generate writes a made-up trace of a training loop: one rank as rocprofv3
// CSV, or four as PyTorch's JSON. No GPU or profiler is involved, and the same flags
// always give the same bytes.
//
//	go run ./examples/traces/generate -o examples/traces/training
//	go run ./examples/traces/generate -o examples/traces/straggler -straggler
//	go run ./examples/traces/generate -o /tmp/big -rows 10000000
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/stateline-go/stateline/internal/ranksim"
)

func main() {
	dir := flag.String("o", "training", "the `folder` to write")
	rows := flag.Int("rows", 0, "write at least `n` kernel and API rows, shuffled, in place of the small sample")
	ranks := flag.Bool("straggler", false, "write the sample of four ranks")
	flag.Parse()
	var err error
	if *ranks {
		_, err = straggler.Write(*dir)
	} else {
		err = generate(*dir, *rows)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

// In straggler, the matrix products of rank 2 are slow, and so is one batch of rank 1.
var straggler = ranksim.Job{
	Ranks: 4, Steps: 6, Layers: 3,
	Compute: func(rank, _ int) int64 { return map[int]int64{2: 900_000}[rank] },
	Load:    func(rank, step int) int64 { return map[[2]int]int64{{1, 3}: 8_000_000}[[2]int{rank, step}] },
}

func generate(dir string, rows int) error {
	files, err := createFiles(dir, rows > 0)
	if err != nil {
		return err
	}
	p := &program{files: files, random: rand.New(rand.NewPCG(1, 1)), now: 7_340_000_000_000}
	p.setUp()
	for step := 1; step <= sampleSteps || files.kernels.rows+files.hip.rows < rows; step++ {
		p.step(step)
	}
	p.tearDown()
	return files.close()
}
