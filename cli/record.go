package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stateline-go/stateline/internal/launch"
	"github.com/stateline-go/stateline/query"
)

func newRecordCommand() *cobra.Command {
	var o launch.Options
	var printEnv bool
	var pack string
	cmd := &cobra.Command{
		Use:     "record -o FILE -- PROGRAM [ARG...]",
		Short:   "Run an OpenMP or oneTBB program and record its tasks",
		GroupID: groupFiles,
		Long: `Run an unmodified program under the OMPT and ITT collectors. FILE is then a
TRACE.

The program keeps its input, output, signals and exit status, except that 0
becomes 1 if nothing was recorded. The collectors are built on first use with
the C compiler in CC, or cc. Build the program with -g to see files and lines.`,
		Example: `  stateline record -o run.rec -- ./solver 1000
  mpirun -n 4 stateline record -o run.rec -- ./solver

  eval "$(stateline record -o run.rec --print-env -- ./solver)"
  srun ./solver
  stateline record -o run.rec --pack run.rec`,
		Args: func(_ *cobra.Command, args []string) error {
			switch i := slices.IndexFunc(o.Collect, func(name string) bool { return name != "ompt" && name != "itt" }); {
			case i >= 0:
				return query.Usagef("--collect takes ompt, itt or both, not %q", o.Collect[i])
			case pack != "" && (printEnv || len(args) > 0):
				return query.Usagef("--pack takes no program, and no --print-env")
			case pack == "" && !printEnv && len(args) == 0:
				return query.Usagef("missing PROGRAM")
			}
			return needFile(o.Output)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Command, o.Stdin, o.Stdout, o.Stderr = args, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			switch {
			case pack != "":
				return launch.Pack(cmd.Context(), o, pack)
			case printEnv:
				return printSettings(cmd, o)
			}
			status, err := launch.Run(cmd.Context(), o)
			if err != nil {
				say(o.Stderr, "stateline: %v", err)
			}
			if status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // flags after PROGRAM are its own
	flags.StringVarP(&o.Output, "output", "o", "", "write the recording to `FILE`")
	flags.StringSliceVar(&o.Collect, "collect", nil, "use only these `COLLECTORS`: ompt, itt")
	flags.BoolVar(&o.PreloadLibomp, "preload-libomp", false, "run on LLVM's OpenMP runtime, for a gcc program that a script starts")
	flags.BoolVar(&printEnv, "print-env", false, "run nothing; print shell settings under which programs record into the folder FILE")
	flags.StringVar(&pack, "pack", "", "run nothing; make one file of such a `FOLDER`, which then needs no binaries")
	return cmd
}

func printSettings(cmd *cobra.Command, o launch.Options) error {
	settings, err := launch.Settings(cmd.Context(), o)
	for i := 0; err == nil && i < len(settings); i++ {
		name, value, _ := strings.Cut(settings[i], "=")
		_, err = fmt.Fprintf(o.Stdout, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return err
}
