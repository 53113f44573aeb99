package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom/internal/demo"
)

func demoCommand(a *app) *cobra.Command {
	var dir string
	var force bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Go from raw files to shuffled batches, on built-in data",
		Long: `Demo makes synthetic ECGs, short nights of EEG and a log of sensors. It then runs the commands that take the ECGs
and the log to shuffled batches, and shows each. It needs no network, and leaves nothing behind unless you give -o.`,
		Example: "  timeloom demo\n  timeloom demo -o timeloom-demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if dir != "" {
				return a.runDemo(command.Context(), dir, force)
			}
			temporary, err := os.MkdirTemp("", "timeloom-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(temporary)
			if err := a.runDemo(command.Context(), filepath.Join(temporary, "demo"), false); err != nil {
				return err
			}
			a.note("these files were temporary; `timeloom demo -o timeloom-demo` keeps them, with the recipes")
			return nil
		},
	}
	command.Flags().StringVarP(&dir, "output", "o", "", "keep the raw files, the recipes and the datasets in `DIR`")
	command.Flags().BoolVar(&force, "force", false, "replace an earlier demo in that directory")
	return command
}

type demoStep struct {
	Command []string        `json:"command"`
	Result  json.RawMessage `json:"result"`
}

func (a *app) runDemo(ctx context.Context, dir string, force bool) error {
	if err := demo.Write(ctx, dir, force); err != nil {
		return err
	}
	var steps []demoStep
	for _, step := range demo.Steps(dir) {
		var result bytes.Buffer
		inner, args := &app{stdin: a.stdin, stdout: a.stdout, stderr: a.stderr, terminal: a.terminal}, step.Args
		if a.json {
			inner.stdout, args = &result, append(args, "--json")
		} else {
			fmt.Fprintf(a.stdout, "# %s\n$ timeloom %s\n", step.Purpose, printable(shellWords(args)))
		}
		root, _ := inner.rootCommand()
		root.SetArgs(args)
		if err := root.ExecuteContext(ctx); err != nil {
			return err
		}
		if steps = append(steps, demoStep{args, result.Bytes()}); !a.json {
			fmt.Fprintln(a.stdout)
		}
	}
	if !a.json {
		return nil
	}
	return a.print(map[string]any{"steps": steps}, nil)
}

var plainWord = regexp.MustCompile(`^[\w./=-]+$`)

// shellWords writes arguments so that they can be pasted into a shell.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
