package cli

import (
	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

func editCommand(a *app) *cobra.Command {
	var (
		dir     string
		remove  []string
		options timeloom.EditOptions
	)
	command := &cobra.Command{
		Use:   "edit DATASET -o DIR",
		Short: "Write a new version with records removed, or files, fields, events or tasks added",
		Long: `Edit never changes DATASET. The new version keeps every ID and key, and its number is the next patch
unless --version or a DIR that ends in org/name/1.2.3 says otherwise.

--add imports more files, which extend the records that they continue. The flags of import then apply to those
files, in place of the ones that the dataset has stored. Without --add, fields, events and tasks are added to the
stored records as import adds them, and --on can also name record_id or record_key.`,
		Example: `  timeloom edit sales --add 2024-03-*.csv -o sales2
  timeloom edit ecg -o ecg2 --remove 17 --remove-where "age < 18" --cascade
  timeloom edit ecg -o ecg2 --join labels.csv --on ecg_id --list codes --label codes
  timeloom edit sleep -o sleep2 --events stage=hypnogram.edf --tasks questions.csv`,
		Args: func(command *cobra.Command, args []string) error {
			if len(options.Add) > 0 { // A shell has expanded a pattern after --add.
				return cobra.MinimumNArgs(1)(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			options.Add = append(options.Add, args[1:]...)
			ctx := command.Context()
			dataset, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			if options.Remove, err = findIDs(ctx, dataset, timef.KindRecord, remove); err != nil {
				return err
			}
			options.Threads = a.threads
			manifest, err := dataset.Edit(ctx, dir, &options)
			if err != nil {
				return err
			}
			return a.printWritten(dir, manifest)
		},
	}
	outputFlag(command, &dir, "the new version's `DIR`")
	storageFlags(command, &options.StorageOptions, "the base's")
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.DatasetID, "id", "", "the new version's `org/name` (default: the base's)")
	flags.Func("version", "the new `VERSION` (default: the next patch)", func(text string) error { return options.Version.UnmarshalText([]byte(text)) })
	flags.StringSliceVar(&remove, "remove", nil, "remove the records with these `IDS` or keys")
	flags.StringVar(&options.RemoveWhere, "remove-where", "", "remove the records whose fields meet an SQL `CONDITION`")
	flags.BoolVar(&options.Cascade, "cascade", false, "also drop the tasks that need a removed record, and those derived from them")
	flags.BoolVar(&options.SkipUnmatched, "skip-unmatched", false, "leave the records that --fields or --join cannot match as they are")
	flags.StringArrayVar(&options.Add, "add", nil, "`FILES` to import into the new version, with the options of the dataset's own import")
	readingFlags(command, &options.Import)
	return command
}
