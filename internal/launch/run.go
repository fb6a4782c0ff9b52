package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/stateline-go/stateline/internal/recording"
)

var errNothing = errors.New("nothing was recorded")

const noRuntime = "no process used an OpenMP runtime with a tool interface (LLVM's, Intel's or AMD's), oneTBB or ITT. " +
	"gcc's runtime has none: if a script starts a program built with gcc, add --preload-libomp"

// Run runs the command under the collectors and writes Output. It returns the
// program's exit status as a shell would: 128 plus the signal if one ended it,
// 127 if it was not found, 126 if it could not be run. In place of 0 it is 1 if
// nothing was recorded. An error means that the program did not start; what goes wrong
// afterwards is only reported.
//
// Once the program runs, it decides when to stop: signals are passed on, and
// ctx no longer applies. A rank of a parallel job writes Output/rank-N.rec.
// An earlier recording stays unless this run records something.
func Run(ctx context.Context, o Options) (status int, err error) {
	out, err := o.begin()
	if err != nil {
		return 1, err
	}
	defer out.release()
	if status, err = o.run(ctx, out.parts); err != nil {
		return status, errors.Join(err, out.abandon())
	}
	if err := o.finish(context.WithoutCancel(ctx), out); err != nil {
		// A launcher kills all ranks when one fails, so a rank fails only if no other records.
		if o.sayf("%v", err); status == 0 && errors.Is(err, errNothing) && (out.job == nil || out.job.empty) {
			status = 1
		}
	}
	return status, nil
}

func (o *Options) begin() (out *output, err error) {
	if j := currentJob(); j != nil {
		if out, err = j.begin(o.Output); err == nil {
			o.Output = filepath.Join(o.Output, filepath.Base(out.path))
		}
		return out, err
	}
	if out, err = claim(o.Output); err != nil {
		return nil, err
	}
	parts := out.path
	if !vacate(out.path) { // an earlier recording stays, and the folder goes beside it
		parts += ".new-" + rand.Text()[:6]
	}
	if err := out.makeParts(parts); err != nil {
		out.release()
		return nil, err
	}
	return out, nil
}

// run runs the command so that it records into folder.
func (o *Options) run(ctx context.Context, folder string) (status int, err error) {
	if _, err := exec.LookPath(o.Command[0]); errors.Is(err, fs.ErrPermission) {
		return 126, err
	} else if err != nil {
		return 127, err
	}
	settings, err := o.environment(ctx)
	if err != nil {
		return 1, err
	}
	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), settings, []string{folderSetting + folder})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout, o.Stderr
	return supervise(cmd)
}

// ignoredAtStart are signals that stay ignored in the program, as under nohup.
// They are noted before main can ask for them.
var ignoredAtStart = slices.DeleteFunc(slices.Clone(passedOn), func(s os.Signal) bool { return !signal.Ignored(s) })

func supervise(cmd *exec.Cmd) (status int, err error) {
	signals := make(chan os.Signal, 16)
	for _, s := range passedOn {
		if slices.Contains(ignoredAtStart, s) {
			signal.Ignore(s)
		} else {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 126, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if !fromTerminal(s) {
				_ = cmd.Process.Signal(s) // it may have just ended
			}
		case err := <-done:
			if cmd.ProcessState == nil {
				return 1, err
			}
			if w, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && w.Signaled() {
				return 128 + int(w.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}

func (o *Options) finish(ctx context.Context, out *output) error {
	parts, err := recording.Files(out.parts)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		cause := fmt.Errorf("%w: %s", errNothing, noRuntime)
		if entries, _ := os.ReadDir(out.parts); len(entries) > 0 {
			cause = fmt.Errorf("%w: the collectors could not write", errNothing)
		}
		err := out.abandon()
		if _, absent := os.Stat(out.path); err == nil && absent == nil {
			cause = fmt.Errorf("%w. %s is still the earlier recording", cause, o.Output)
		}
		return errors.Join(cause, err)
	}
	if err := o.pack(ctx, out, parts); err != nil {
		return fmt.Errorf("could not pack the recording into one file: %w; it stays the folder %s, which takes its names from the binaries", err, out.parts)
	}
	return nil
}
