package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/fabric"
)

func extractCommand(a *app) *cobra.Command {
	var dir string
	var specs []string
	var options timeloom.ExtractOptions
	command := &cobra.Command{
		Use:   "extract WORK -o DIR",
		Short: "Cut a dataset or a Text-Fabric work into volumes",
		Long: `Extract writes each volume to DIR/NAME, as an ordinary dataset that remembers its work.
Tasks, dependencies and edges that cross volumes are hidden (parked) until collect joins those volumes.

For a DATASET, SPEC is an SQL condition on fields, or a list of record IDs, ranges and keys; with --by it is a list
of that field's values. For Text-Fabric it is a list of headings, and the default is a volume per top-level section.
A list has commas between its items, or is @FILE with an item on each line.`,
		Example: `  timeloom extract ecg --by strat_fold -o folds
  timeloom extract ecg --volume 'young=age < 40' --volume 'old=age >= 40' --drop-crossing -o ages
  timeloom extract ecg --volume pilot=1-20,35 -o parts
  timeloom extract descartes --volume early=1,2,3 -o parts`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if !fabric.IsDataset(args[0]) && (dir == "" || options.By == "" && len(specs) == 0) {
				return usagef("unless WORK is a Text-Fabric directory, give -o DIR, and --by FIELD or --volume NAME=SPEC")
			}
			for _, spec := range specs {
				name, rest, named := strings.Cut(spec, "=")
				if strings.ContainsAny(name, "<>!") || named && strings.TrimSpace(name) != name {
					return usagef("a condition needs a name in front, as in --volume 'NAME=%s'", spec)
				} else if !named {
					name, rest = "", spec
				}
				options.Volumes = append(options.Volumes, timeloom.VolumeSelection{Name: name, Spec: rest})
			}
			options.Registry, options.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			options.Threads = a.threads
			volumes, err := timeloom.Extract(command.Context(), args[0], dir, &options)
			if err != nil {
				return err
			}
			a.noteFormat(options.Format)
			return a.printVolumes(volumes, volumes, options.DryRun)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&dir, "output", "o", "", "the `DIR` that gets the volumes (Text-Fabric's default: WORK/_local)")
	flags.StringVar(&options.By, "by", "", "make a volume for each value of this `FIELD`")
	flags.StringArrayVar(&specs, "volume", nil, "a volume as `NAME=SPEC`; repeat it for more")
	flags.BoolVar(&options.DropCrossing, "drop-crossing", false, "leave out the tasks and dependencies that cross volumes, so that none leaks")
	flags.BoolVar(&options.DryRun, "dry-run", false, "check everything and list the volumes, but write nothing")
	flags.BoolVar(&options.ByNumber, "by-number", false, "Text-Fabric: headings are the sections' numbers from 1")
	flags.StringSliceVar(&options.Features, "feature", nil, "Text-Fabric: pass on only this `FEATURE` and those that otext needs; repeat it for more")
	flags.StringArrayVar(&options.Modules, "module", nil, "Text-Fabric: also take the features in this `DIR`; repeat it for more")
	volumeFormatFlag(command, &options.Format)
	overwriteFlags(command, &options.Overwrite)
	return command
}
