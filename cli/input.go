package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stateline-go/stateline"
	"github.com/stateline-go/stateline/cli/internal/printer"
	"github.com/stateline-go/stateline/internal/discover"
	"github.com/stateline-go/stateline/internal/output"
	"github.com/stateline-go/stateline/internal/replace"
	"github.com/stateline-go/stateline/query"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// slowIndex is how long indexing may take before we mention the index command.
const slowIndex = 3 * time.Second

func (c *command) addTraceFlags() {
	flags, o := c.PersistentFlags(), &c.options // these are listed after the command's own
	o.Formats = c.added.Formats
	flags.StringArrayVar(&c.offsets, "offset", nil, "shift a file's clock, as `FILE=DURATION` such as gpu.db=-1.5ms, or a rank's, as 3=2ms (repeatable)")
	flags.Func("clocks", "`HOW` to take clocks under which effects precede causes: aligned (the default) or recorded", func(text string) error {
		var ok bool
		if o.Clocks, ok = map[string]trace.Clocks{"aligned": trace.ClocksAligned, "recorded": trace.ClocksRecorded}[strings.ToLower(text)]; !ok {
			return errors.New("give aligned or recorded")
		}
		return nil
	})
	flags.Func("memory", "the `SIZE` of memory for sorting and buffers while indexing (default 256MiB)", func(text string) error {
		if o.Memory, _ = output.ParseSize(text); o.Memory < 1<<20 {
			return errors.New("give a size of at least 1MiB, such as 512MiB or 2GB")
		}
		return nil
	})
	flags.StringVar(&o.TempDir, "temp-dir", "", "keep temporary files in `DIR` (default: the system's)")
	flags.Func("workers", "read with `N` threads (default: one per processor)", func(text string) error {
		n, err := query.Number("", "", 0, math.MaxInt).Parse(text)
		if err == nil {
			o.Workers = min(n.(int), 1<<10)
		}
		return err
	})
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "print no warnings, hints or progress")
}

func (c *command) addShardFlag() {
	c.Flags().Func("shard", "take only part `I/N` of the run's processes, with I from 0 to N-1", func(text string) (err error) {
		c.options.Shard, err = trace.ParseShard(text)
		return err
	})
}

// withRun opens the traces as one run, reports its diagnostics, and calls use.
func (c *command) withRun(paths []string, use func(*stateline.Run) error) error {
	inputs, err := c.inputs(paths)
	if err != nil {
		return err
	}
	server := c.added.server
	if server.holds(paths) && c.options.Output == "" {
		return use(server.run)
	}
	options, bar, began := c.options, c.progress(), time.Now()
	if options.Progress = bar.report; c.added.Handlers != nil && !isHistory(paths[0]) {
		options.Handlers = c.added.Handlers()
	}
	run, err := stateline.OpenAll(c.Context(), inputs, options)
	if bar.stop(); err != nil {
		return err
	}
	if c.report(run.Diagnostics); c.added.tunesCollector {
		c.added.tunesCollector = false // once is enough
		holdGarbageDown(options.Memory)
	}
	if took := time.Since(began); took > slowIndex && options.Output == "" {
		c.tell("hint: indexing took %s. To do it once only, run 'stateline index TRACE -o run.stateline' and open that.", output.FormatDuration(int64(took)))
	}
	if server.keep(paths[0], run) {
		return use(run)
	}
	return cmp.Or(use(run), run.Close())
}

func isHistory(path string) bool {
	file, err := trace.NewFile(path)
	return err == nil && statesystem.IsHistory(file.Head())
}

// withSources gives the request the traces' sources, calls use, and reports the diagnostics.
func (c *command) withSources(paths []string, use func() error) error {
	inputs, err := c.inputs(paths)
	if err != nil {
		return err
	}
	bar := c.progress()
	c.Env, c.Writing = c.options.Env(), bar.stop
	if c.Sources, err = stateline.Sources(c.Context(), c.Env, inputs...); err == nil {
		c.Env.OnProgress = bar.report
		err = use()
	}
	if bar.stop(); err == nil {
		c.report(c.Env.Diagnostics.List())
	}
	return err
}

// progress returns the bar to report to. Stop it before printing. It is stopped already unless there is a terminal.
func (c *command) progress() *progress {
	if c.added.server != nil {
		return &progress{server: c.added.server}
	}
	_, terminal := printer.Terminal(c.ErrOrStderr())
	return &progress{w: c.ErrOrStderr(), next: time.Now().Add(progressDelay), stopped: c.quiet || !terminal}
}

func (c *command) report(diagnostics []trace.Diagnostic) {
	for _, d := range diagnostics {
		switch {
		case d.Name == discover.DuplicateFile, d.Name == trace.ClockShifted:
			for _, message := range query.Messages(d, 10) {
				c.tell("note: %s", message)
			}
		case d.Effect == trace.NoEffect:
		case d.Count > 1:
			c.Warn(fmt.Sprintf("%s (%s times; the first): %s", d.Name, output.FormatCount(d.Count), d.First))
		default:
			c.Warn(d.Name + ": " + d.First)
		}
	}
}

// rankName matches a rank in --offset: 3, or "rank 3".
var rankName = regexp.MustCompile(`^(?i:rank[ :]?)?(\d{1,9})$`)

// inputs gives each path its offset. A file with an offset may also lie inside
// one of the paths; it then goes first, so that its folder passes it over.
func (c *command) inputs(paths []string) ([]stateline.Input, error) {
	var inside, inputs []stateline.Input
	for _, path := range paths {
		if path == "-" {
			return nil, query.Usagef("a trace is read more than once, so it cannot come from standard input: save it to a file first")
		}
		inputs = append(inputs, stateline.Input{Path: path})
	}
	c.options.Offsets.Ranks = map[int]int64{}
	for _, flag := range c.offsets {
		at := strings.LastIndex(flag, "=")
		offset, ok := output.ParseDuration(flag[at+1:])
		if at < 1 || !ok {
			return nil, query.Usagef("--offset %s: want FILE=DURATION or RANK=DURATION, such as gpu.db=-1.5ms", flag)
		}
		file := flag[:at]
		if i := slices.IndexFunc(paths, func(path string) bool { return path == file || replace.SameFile(path, file) }); i >= 0 {
			inputs[i].Offset = offset
		} else if m := rankName.FindStringSubmatch(file); m != nil {
			rank, _ := strconv.Atoi(m[1]) // it has few digits
			c.options.Offsets.Ranks[rank] = offset
		} else if slices.ContainsFunc(paths, func(path string) bool { return within(file, path) }) {
			inside = append(inside, stateline.Input{Path: file, Offset: offset})
		} else if !slices.ContainsFunc(c.apart, func(path string) bool { return within(file, path) }) {
			return nil, query.Usagef("--offset %s: %s is not one of the traces, nor inside one", flag, file)
		}
	}
	return append(inside, inputs...), nil
}
