// Package cli is the timeloom command. It translates flags and prints results; package timeloom decides.
// Each command has a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/ingest"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/version"
)

// The exit statuses.
const (
	exitFault       = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// app is what all commands share: the global flags and the streams.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	terminal       *terminal

	json    bool
	threads int
	where   timeloom.OpenOptions
}

// Main runs the command line and returns the exit status.
func Main(args []string) int {
	paceCollector()
	stopSignals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.

	a := &app{stdin: os.Stdin, terminal: newTerminal(os.Stderr)}
	a.stdout, a.stderr = a.terminal.before(os.Stdout), a.terminal.before(os.Stderr)
	root, started := a.rootCommand()
	addBuiltins(root)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(progress.With(ctx, a.terminal))
	a.terminal.clear()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(a.stderr, "interrupted")
		return exitInterrupted
	case !*started || errors.As(err, &usageError{}) || errors.As(err, &ingest.OptionError{}):
		fmt.Fprintf(a.stderr, "error: %s\nRun '%s --help' for usage.\n", printable(err.Error()), command.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(a.stderr, "error:", printable(err.Error()))
	return exitFault
}

// rootCommand also returns a flag that is set once the command line has been accepted.
func (a *app) rootCommand() (*cobra.Command, *bool) {
	root := &cobra.Command{
		Use:   "timeloom",
		Short: "From raw time series to exact, resumable training batches",
		Long: `Timeloom turns raw time series into TimeF datasets, and those into exact, resumable training batches.

A DATASET is a release's directory, an s3:// or https:// URL of one, or org/name[@version] in a registry.
Exit status: 0 done, 1 the input or the dataset is at fault, 2 wrong usage, 130 interrupted.`,
		Example: `  timeloom demo
  timeloom import sensors.csv --time date -o sensors
  timeloom batches sensors --recipe recipe.yaml --split train --batch-size 32`,
		Version: version.String(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(suggestFlag)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as one JSON document")
	flags.IntVar(&a.threads, "threads", 0, "use at most `N` workers (default: one per core)")
	flags.StringVar(&a.where.Registry, "registry", "", "the directory or `URL` in which org/name is looked up (default: $TIMELOOM_REGISTRY)")
	flags.StringVar(&a.where.SourcesRoot, "sources-root", "", "the registry `DIR` that holds a dataset's payload sources")
	started := new(bool)
	for _, build := range []func(*app) *cobra.Command{
		batchesCommand, bridgeCommand, carryCommand, collectCommand, convertCommand, demoCommand, editCommand,
		exportCommand, extractCommand, importCommand, infoCommand, mapCommand, listCommand, pushCommand,
		pullCommand, showCommand, sqlCommand, verifyCommand, versionCommand, viewCommand, volumesCommand,
	} {
		command := build(a)
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			if a.threads < 0 {
				return usagef("--threads must be at least 1, not %d", a.threads)
			}
			if *started = true; a.threads > 0 {
				runtime.GOMAXPROCS(min(a.threads, runtime.NumCPU()))
			}
			return run(command, args)
		}
		explainArguments(command)
		root.AddCommand(command)
	}
	groupCommands(root)
	return root, started
}
