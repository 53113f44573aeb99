package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/volume/column"
)

type mapFlags struct {
	timeloom.MapOptions
	input, output, column string
}

func mapCommand(a *app) *cobra.Command {
	var f mapFlags
	command := &cobra.Command{
		Use:   "map FROM TO [ID...]",
		Short: "Translate IDs, nodes or a column of results between a work, its volumes and its collections",
		Long: `Map translates IDs, keys or Text-Fabric nodes of FROM into those of TO, and prints one on each line. If you give none,
it reads them from standard input. With --column, the input is a file of results, as CSV, TSV or JSON Lines: that column is
translated, and all else stays as it is.`,
		Example: `  timeloom map parts/early descartes 1 2 3
  timeloom map both ecg --column record_id --input predictions.csv -o for-ecg.csv
  timeloom map folds/9 ecg --kind position --column record < losses.jsonl`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) > 2 && (f.input != "" || f.column != ""):
				return usagef("give IDs, or else a file with --input or --column")
			case a.json && (f.column != "" || f.output != ""):
				return usagef("--json prints a list of IDs, and does not go with --column or -o")
			}
			f.Registry, f.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			m, err := timeloom.OpenMap(command.Context(), args[0], args[1], &f.MapOptions)
			if err != nil {
				return err
			}
			defer m.Close()
			return a.runMap(command.Context(), m, args[2:], &f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.column, "column", "", "translate the column of this `NAME` in a file of results")
	flags.StringVarP(&f.input, "input", "i", "", "read this `FILE` (default: standard input)")
	flags.StringVarP(&f.output, "output", "o", "", "write this `FILE`, whole or not at all (default: standard output)")
	flags.BoolVar(&f.Keys, "keys", false, "read numbers as keys, not as IDs")
	choiceFlag(command, &f.Kind, "kind", "the kind of ID; use position for the key record of a batch (default: record)", "record", "signal", "task", "position")
	choiceFlag(command, &f.Missing, "missing", "what to do with an ID that TO lacks (default: error)", "error", "blank", "drop")
	return command
}

func (a *app) runMap(ctx context.Context, m *timeloom.Map, items []string, f *mapFlags) error {
	in := a.stdin
	if len(items) > 0 {
		in = strings.NewReader(strings.Join(items, "\n"))
	} else if f.input != "" {
		file, err := os.Open(f.input)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	in = interruptible(ctx, in)
	if a.json {
		return a.printPairs(ctx, m, in, f.Missing == "drop")
	}
	rewrite := func(out io.Writer) error {
		err := m.Rewrite(ctx, out, in, f.column)
		if err != nil && f.input != "" {
			return fmt.Errorf("%s: %w", f.input, err)
		}
		return err
	}
	if f.output != "" {
		return store.WriteFile(f.output, rewrite)
	}
	return rewrite(a.stdout)
}

// interruptible returns a reader that gives up when ctx ends, even if a terminal or a pipe keeps in waiting.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

// printPairs prints each item with its counterpart: a number for an ID or node, text for a key, or null.
func (a *app) printPairs(ctx context.Context, m *timeloom.Map, in io.Reader, drop bool) error {
	items, err := column.Lines(in)
	if err != nil {
		return err
	}
	found, err := m.Translate(ctx, items)
	if err != nil {
		return err
	}
	typed := func(text string) any {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return json.Number(text)
		} else if text == "" {
			return nil
		}
		return text
	}
	pairs := []map[string]any{}
	for i, item := range items {
		if found[i] != "" || !drop {
			pairs = append(pairs, map[string]any{"from": typed(item), "to": typed(found[i])})
		}
	}
	return a.print(pairs, nil)
}
