package cli

import (
	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

func init() { register(editCommand) }

func editCommand(a *app) *cobra.Command {
	var (
		dir     string
		remove  []string
		options timeloom.EditOptions
	)
	command := &cobra.Command{
		Use:   "edit DATASET -o DIR",
		Short: "Write a new version with records removed, or fields, events or tasks added",
		Long: `Edit never changes DATASET. The new version keeps every ID and key, and its number is the next patch
unless --version or a DIR that ends in org/name/1.2.3 says otherwise.

Fields, events and tasks are added as import adds them. --on can also name record_id or record_key.`,
		Example: `  timeloom edit ecg -o ecg2 --remove 17 --remove-where "age < 18" --cascade
  timeloom edit ecg -o ecg2 --join labels.csv --on ecg_id --list codes --label codes
  timeloom edit sleep -o sleep2 --events stage=hypnogram.edf --tasks questions.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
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
	pairingFlags(command, &options.Fields, &options.Join, &options.Events, &options.Tasks, &options.On, &options.List, &options.Label)
	flags.StringVar(&options.Epoch, "epoch", "", "the `LENGTH` of each stage, such as 30s, in files of --events that give one a line")
	flags.BoolVar(&options.SkipUnmatched, "skip-unmatched", false, "leave the records that --fields or --join cannot match as they are")
	stampFlags(command, &options.DateFormat, &options.Timezone)
	cellFlags(command, &options.Decimal, &options.Encoding, &options.Missing, &options.Text)
	return command
}
