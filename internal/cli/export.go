package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/export"
)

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
	choiceFlag(command, &f.table, "table", "the table to write", export.TableNames()...)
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
	case len(args) == 0:
		return 0, usagef("name a DATASET, or give a --recipe with a mix")
	case f.table == "":
		return 0, usagef("give a --recipe, or a --table: %s", strings.Join(export.TableNames(), ", "))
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
	run, err := a.openWithRecipe(ctx, args, f.recipe)
	if err != nil {
		return 0, err
	}
	defer run.close()
	f.examples.Threads = a.threads
	examples, err := run.examples(ctx, &f.examples)
	if err != nil {
		return 0, err
	}
	defer examples.Close()
	return examples.Export(ctx, f.out, f.keys...)
}
