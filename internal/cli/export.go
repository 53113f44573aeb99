package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/timeloom/timeloom"
)

func init() { register(exportCommand) }

type exportFlags struct {
	table, recipe string
	keys          []string
	options       timeloom.ExportOptions
	examples      timeloom.ExamplesOptions
	out           timeloom.Output
}

func exportCommand(a *app) *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export DATASET --table T [-o FILE]",
		Short: "Write a table, or a recipe's examples, as JSON, CSV, Parquet, Arrow, Avro or pickle",
		Long: `Export streams one table of a dataset to a file, whose extension picks the format: .jsonl, .json, .csv, .tsv,
.parquet, .arrow, .avro or .pkl, and after any of them .zst, .gz, .lz4 or .zlib. Without -o it prints JSON Lines.
With --recipe in place of --table it writes a row for each example.`,
		Example: `  timeloom export ecg --table records -o records.csv
  timeloom export ecg --table values --where "age > 50 AND signal = 'II'" -o lead2.parquet
  timeloom export ecg --table tasks --format csv | head
  timeloom export ecg --recipe qa.yaml --split train --keys prompt,answer -o train.jsonl.zst`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.settleOutput(&f.out); err != nil {
				return err
			}
			export := f.exportTable
			if f.recipe != "" {
				export = f.exportExamples
			}
			rows, err := export(command.Context(), a, args)
			if err != nil {
				return err
			}
			return a.printExported(f.out, rows)
		},
	}
	choiceFlag(command, &f.table, "table", "the table to write", timeloom.ExportTables()...)
	flags := command.Flags()
	flags.StringVar(&f.options.Where, "where", "", "keep the rows that meet an SQL `CONDITION` on their columns and their record's fields")
	flags.StringVar(&f.recipe, "recipe", "", "write the examples of the recipe in `FILE`")
	flags.StringVar(&f.examples.Split, "split", "", "with --recipe, write the split `NAME` (default: all examples)")
	flags.StringSliceVar(&f.keys, "keys", nil, "with --recipe, write only these `KEYS` of an example")
	rowOutputFlags(command, &f.out, "jsonl")
	return command
}

func (f *exportFlags) exportTable(ctx context.Context, a *app, args []string) (int64, error) {
	switch {
	case len(args) == 0 || f.table == "":
		return 0, usagef("name a DATASET, and a --table or a --recipe")
	case f.examples.Split != "" || f.keys != nil:
		return 0, usagef("--split and --keys go with --recipe; narrow a table with --where")
	}
	dataset, err := a.open(ctx, args[0])
	if err != nil {
		return 0, err
	}
	defer dataset.Close()
	return dataset.Export(ctx, f.table, f.out, &f.options)
}

func (f *exportFlags) exportExamples(ctx context.Context, a *app, args []string) (int64, error) {
	if f.table != "" || f.options.Where != "" {
		return 0, usagef("--recipe takes no --table and no --where; a recipe has its own key where")
	}
	recipe, err := timeloom.ReadRecipe(f.recipe)
	if err != nil {
		return 0, err
	}
	if recipe.IsMix() != (len(args) == 0) {
		return 0, usagef("name a DATASET, unless the recipe has a mix")
	}
	var examples *timeloom.Examples
	if f.examples.Threads = a.threads; recipe.IsMix() {
		examples, err = timeloom.OpenMix(ctx, recipe, &f.examples, &a.where)
	} else {
		var dataset *timeloom.Dataset
		if dataset, err = a.open(ctx, args[0]); err != nil {
			return 0, err
		}
		defer dataset.Close()
		examples, err = dataset.Examples(ctx, recipe, &f.examples)
	}
	if err != nil {
		return 0, err
	}
	defer examples.Close()
	return examples.Export(ctx, f.out, f.keys...)
}

// rowOutputFlags adds the flags that say where rows go.
func rowOutputFlags(command *cobra.Command, out *timeloom.Output, otherwise string) {
	flags := command.Flags()
	flags.StringVarP(&out.Path, "output", "o", "", "write to `FILE`, replacing it (default: standard output)")
	flags.StringVar(&out.Format, "format", "", "the `FORMAT`, such as csv or pkl.zst (default: FILE's extension, or "+otherwise+")")
	flags.BoolVar(&out.Raw, "raw", false, "in CSV, put no apostrophe before text that a spreadsheet would run as a formula")
}

func (a *app) settleOutput(out *timeloom.Output) error {
	if out.Path == "" || out.Path == "-" {
		out.Path, out.Writer = "", a.stdout
		if a.json && cmp.Or(out.Format, "json") != "json" {
			return usagef("--json and --format %s both claim standard output; give -o FILE", out.Format)
		}
		if a.json {
			out.Format = "json"
		}
	}
	if err := out.Validate(); err != nil {
		return usageError{err}
	}
	if out.Path == "" && term.IsTerminal(int(os.Stdout.Fd())) {
		if !slices.Contains([]string{"", "jsonl", "ndjson", "json", "csv", "tsv"}, out.Format) {
			return usagef("%s is not text; give -o FILE, or redirect the output", out.Format)
		}
		out.Writer = printableWriter{a.stdout}
	}
	return nil
}

// printableWriter keeps a dataset's text from driving the terminal. It is given whole rows.
type printableWriter struct{ io.Writer }

func (w printableWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, printable(strings.ReplaceAll(string(p), "\r\n", "\n")))
	return len(p), err
}

func (a *app) printExported(out timeloom.Output, rows int64) error {
	if out.Path == "" {
		if out.Format != "json" {
			return nil
		}
		_, err := fmt.Fprintln(a.stdout)
		return err
	}
	return a.print(map[string]any{"output": out.Path, "rows": rows}, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s to %s\n", counted(rows, "row"), out.Path)
	})
}
