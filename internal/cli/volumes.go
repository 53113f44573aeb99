package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

func volumesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "volumes DIR",
		Short: "List volumes and collections, and where they came from",
		Long: `Volumes describes the volumes and collections in DIR, or DIR itself if it is one.
For a Text-Fabric work, it lists those in the work's directory _local.`,
		Example: "  timeloom volumes folds",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			listed, err := timeloom.ListVolumes(command.Context(), args[0], &a.where)
			if err != nil {
				return err
			}
			if len(listed) == 0 {
				a.note("%s has no volumes or collections", args[0])
			}
			return a.print(listed, func(w io.Writer) {
				for _, volume := range listed {
					fmt.Fprintf(w, "%s\t%s\n", volume.Location, &volume.Provenance)
				}
			})
		},
	}
}

func volumeFormatFlag(command *cobra.Command, format *timef.Format) {
	choiceFlag(command, format, "format", "the generation of TimeF to write (default: that of the input)", string(timef.Format011), string(timef.FormatSchema3))
}

// overwriteFlags adds --force and --keep.
func overwriteFlags(command *cobra.Command, overwrite *timeloom.Overwrite) {
	add := func(name string, choice timeloom.Overwrite, usage string) {
		command.Flags().BoolFunc(name, usage, func(text string) error {
			isSet, err := strconv.ParseBool(text)
			if isSet {
				*overwrite = choice
			}
			return err
		})
	}
	add("force", timeloom.OverwriteReplace, "replace output that exists, once the new one is whole")
	add("keep", timeloom.OverwriteKeep, "leave output that exists as it is, and write only the rest")
	command.MarkFlagsMutuallyExclusive("force", "keep")
}

// printVolumes prints a result that consists of volumes or a collection.
func (a *app) printVolumes(result any, volumes []timeloom.Volume, dryRun bool) error {
	return a.print(result, func(w io.Writer) {
		for _, v := range volumes {
			verb, size := "wrote", counted(v.Records, "record")+"\t"+counted(v.Tasks, "task")
			if v.Nodes > 0 {
				size = counted(v.Slots, "slot") + "\t" + counted(v.Nodes, "node")
			}
			if v.Parked > 0 {
				size += "\t" + grouped(v.Parked) + " parked"
			}
			if !v.New {
				verb, size = "kept", "as it was"
			} else if dryRun {
				verb = "would write"
			}
			fmt.Fprintf(w, "%s %s\t%s\n", verb, v.Location, size)
		}
	})
}
