package cli

import (
	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func convertCommand(a *app) *cobra.Command {
	var dir string
	var options timeloom.StorageOptions
	command := &cobra.Command{
		Use:   "convert DATASET -o DIR",
		Short: "Write a dataset of any generation in a format that you choose",
		Long: `Convert reads any generation of TimeF and writes it again with its card, IDs and keys.
If the new format cannot hold something, it is kept in metadata, or an error names it.`,
		Example: `  timeloom convert old -o new                  # for timenet 0.11.0
  timeloom convert ecg -o ecg3 --format schema3 --values zarr`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dataset, err := a.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			options.Threads = a.threads
			manifest, err := dataset.Convert(command.Context(), dir, &options)
			if err != nil {
				return err
			}
			return a.printWritten(dir, manifest)
		},
	}
	outputFlag(command, &dir, "the new release's `DIR`")
	storageFlags(command, &options, "0.11")
	return command
}
