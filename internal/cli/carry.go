package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func carryCommand(a *app) *cobra.Command {
	var to, dir string
	var options timeloom.CarryOptions
	command := &cobra.Command{
		Use:   "carry VOLUME... --to WORK -o DIR",
		Short: "Take annotations or features that were made on volumes back to the work",
		Long: `Carry takes what was added to volumes or collections over to their work, or the other way round.
For a DATASET it writes a new version with the fields and events. For Text-Fabric it writes a module of features.`,
		Example: `  timeloom carry labelled-1 labelled-2 --to ecg -o ecg-labelled
  timeloom carry parts/early --to descartes --only topic -o topics`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Registry, options.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			carried, err := timeloom.Carry(command.Context(), args, to, dir, &options)
			if err != nil {
				return err
			}
			return a.print(carried, func(w io.Writer) {
				if carried.Names == nil {
					fmt.Fprintf(w, "kept %s as it was\n", carried.Location)
				} else {
					fmt.Fprintf(w, "wrote %s with %s\n", carried.Location, strings.Join(carried.Names, ", "))
				}
			})
		},
	}
	outputFlag(command, &dir, "the `DIR` of the new version or module")
	flags := command.Flags()
	flags.StringVar(&to, "to", "", "the `WORK`, volume or collection that gets them")
	_ = command.MarkFlagRequired("to")
	flags.StringArrayVar(&options.Only, "only", nil, "carry only what has this `NAME`; repeat it for more")
	flags.Func("version", "the new release's `VERSION` (default: the next patch)", func(text string) error { return options.Version.UnmarshalText([]byte(text)) })
	overwriteFlags(command, &options.Overwrite)
	return command
}
