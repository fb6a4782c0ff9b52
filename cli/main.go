// Package cli is the stateline command. A program that calls [Main] with handlers, formats or
// questions of its own has every command, and the viewer, with them; examples/command is one.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stateline-go/stateline/cli/internal/printer"
	"github.com/stateline-go/stateline/query"
	"github.com/stateline-go/stateline/trace"
)

// Options add to the command. The zero value gives it as it is released.
type Options struct {
	// Handlers returns handlers to run whenever a trace is indexed, fresh each time.
	// A saved history opens as it is.
	Handlers func() []trace.Handler
	// Formats are offered the files to open before the built-in ones are.
	Formats []trace.Format
	// Questions are commands beside those of the catalog.
	Questions []*query.Question

	server         *server // if a notebook is asking
	tunesCollector bool    // which only Main may, as it has the process to itself
}

func (o *Options) catalog() []*query.Question { return append(query.Questions(), o.Questions...) }

// Exit statuses.
const (
	exitBadInput    = 1
	exitBadUsage    = 2
	exitRegression  = 3
	exitInterrupted = 130
)

// Groups of commands in the help, for a command's GroupID.
const (
	groupQuery   = "query"
	groupAnalyse = "analyse"
	groupFiles   = "files"
)

var groups = []*cobra.Group{
	{ID: groupQuery, Title: "Look inside a trace:"}, {ID: groupAnalyse, Title: "Find out why it was slow:"}, {ID: groupFiles, Title: "Record, save and convert:"},
}

// helpWidth is the number of columns that help fits in.
const helpWidth = 80

// exitStatus is an error that ends the program with that status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the program's command line, and exits.
func Main(o Options) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	// A closed pipe then fails the write, so that temporary files are still removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	o.tunesCollector = true
	os.Exit(o.execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func (o *Options) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "stateline",
		Short: "Ask a GPU or HPC trace what was running, and why it was slow",
		Long: `Ask a GPU or HPC trace what was running, and why it was slow.

TRACE is a file, a folder or a saved .stateline history. Formats are told apart
by content, and compressed files open as they are. Several are read as one run.`,
		Example: `  stateline summary profile/
  stateline top profile/ --category kernel
  stateline at profile/ +1.5ms
  stateline index profile/ -o run.stateline`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", fmt.Sprint(".FlagUsagesWrapped ", helpWidth)))
	root.AddGroup(groups...)
	root.AddCommand(o.newIndexCommand(), o.newCheckCommand(), o.newExportCommand(), o.newPatternsCommand(), o.newViewCommand(), o.newServeCommand(), newRecordCommand())
	root.AddCommand(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "stateline version", root.Version)
		return err
	}})
	for _, q := range o.catalog() {
		root.AddCommand(o.newCommand(q).withOutput().Command)
	}
	return root
}

func version() string {
	v := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		v = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", v, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// explainFlagError puts a bad value before its cause.
func explainFlagError(_ *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s %s: %w", invalid.GetFlag().Name, invalid.GetValue(), errors.Unwrap(invalid))
	}
	return err
}

// execute runs a command line and returns its exit status.
func (o *Options) execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := o.newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if len(args) == 0 {
		root.SetOut(stderr)
		root.SetArgs([]string{"help"})
		_ = root.Execute() // there is nowhere left to report a failure
		return exitBadUsage
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Left to itself, it answers an unknown shell with its help and status 0.
		completion.RunE = func(*cobra.Command, []string) error {
			return query.Usagef("name a shell: bash, zsh, fish or powershell")
		}
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error { // likewise for an unknown command
			_, _, err := root.Find(args)
			return err
		}
	}
	started := false // any error before a command starts is one of usage
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE):
		return 0
	case ctx.Err() != nil:
		say(stderr, "stateline: interrupted")
		return exitInterrupted
	case !started, errors.As(err, new(query.UsageError)):
		usage := cmd.UseLine()
		if !cmd.HasParent() {
			usage = "stateline COMMAND TRACE [flags]"
		}
		say(stderr, "stateline: %v\nUsage: %s\nRun '%s --help' for more.", strings.TrimSpace(err.Error()), usage, cmd.CommandPath())
		return exitBadUsage
	}
	say(stderr, "stateline: %v", err)
	if errors.As(err, new(query.Regression)) {
		return exitRegression
	}
	return exitBadInput
}

// say prints a message for a person, such as a warning on standard error.
func say(w io.Writer, format string, args ...any) {
	p := printer.NewText(w, nil)
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		p.Line(strings.ReplaceAll(line, "\t", "  "), false)
	}
	_ = p.End() // there is nowhere left to report a failure
}
