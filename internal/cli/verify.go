package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func verifyCommand(a *app) *cobra.Command {
	var options timeloom.VerifyOptions
	command := &cobra.Command{
		Use:   "verify DATASET",
		Short: "Check every checksum, audit the structure and decode every value",
		Example: `  timeloom verify ecg
  timeloom verify s3://bucket/datasets/lab/ecg/1.0.0 --quick`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dataset, err := a.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			options.Threads = a.threads
			result, err := dataset.Verify(command.Context(), &options)
			if err != nil {
				return err
			}
			for _, note := range result.Notes {
				a.note("%s", note)
			}
			covered := "sizes and structure checked"
			if !options.Quick {
				covered = "checksums and structure checked, " + counted(result.Values, "value") + " decoded"
			}
			return a.print(result, func(w io.Writer) {
				fmt.Fprintf(w, "ok: %s, %s; %s\n", counted(result.Files, "file"), byteSize(result.Bytes), covered)
			})
		},
	}
	command.Flags().BoolVar(&options.Quick, "quick", false, "check sizes and structure only")
	return command
}
