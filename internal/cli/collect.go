package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func collectCommand(a *app) *cobra.Command {
	var dir string
	var metadata []string
	var options timeloom.CollectOptions
	command := &cobra.Command{
		Use:   "collect [NAME=]VOLUME... -o DIR",
		Short: "Join volumes into a collection",
		Long: `Collect joins volumes, collections or whole datasets, in the order given, into an ordinary dataset.
It restores the tasks and edges that cross volumes, and refuses volumes that overlap.
Volumes of one work keep its IDs and, in format 0.11, its order.
A directory of volumes stands for all of them, in the order of their names.`,
		Example: `  timeloom collect folds/1 folds/2 folds/3 -o train
  timeloom collect parts --volume-type part --merge-type lex -o all`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if options.FeatureMeta, err = parseFeatureMeta(metadata); err != nil {
				return err
			}
			options.Registry, options.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			options.Threads, options.Names = a.threads, make([]string, len(args))
			for i, arg := range args {
				name, location, named := strings.Cut(arg, "=")
				if _, err := os.Stat(arg); err != nil && named && !strings.Contains(name, "://") {
					options.Names[i], args[i] = name, location
				}
			}
			collection, err := timeloom.Collect(command.Context(), args, dir, &options)
			if err != nil {
				return err
			}
			a.noteFormat(options.Format)
			return a.printVolumes(collection, []timeloom.Volume{collection}, false)
		},
	}
	outputFlag(command, &dir, "the collection's `DIR`, whose last part is its name")
	flags := command.Flags()
	flags.StringVar(&options.DatasetID, "id", "", "the collection's dataset ID, as `org/name` (default: after the work and DIR)")
	flags.StringVar(&options.VolumeType, "volume-type", "", "Text-Fabric: add a node of this `TYPE` for each volume")
	flags.StringVar(&options.VolumeFeature, "volume-feature", "", "Text-Fabric: the `FEATURE` that holds the names of those nodes (default: as the type)")
	flags.StringSliceVar(&options.MergeTypes, "merge-type", nil, "Text-Fabric: also merge nodes of this `TYPE` whose features are equal; repeat it for more")
	flags.StringArrayVar(&metadata, "meta", nil, "Text-Fabric: set metadata, as `FEATURE:KEY=VALUE`; repeat it for more")
	volumeFormatFlag(command, &options.Format)
	overwriteFlags(command, &options.Overwrite)
	return command
}

func parseFeatureMeta(settings []string) (byFeature map[string]map[string]string, err error) {
	for _, setting := range settings {
		place, value, hasValue := strings.Cut(setting, "=")
		feature, key, hasKey := strings.Cut(place, ":")
		if !hasValue || !hasKey {
			return nil, usagef("--meta takes FEATURE:KEY=VALUE, as in otext:sectionTypes=part,chapter, not %q", setting)
		}
		if byFeature == nil {
			byFeature = map[string]map[string]string{}
		}
		if byFeature[feature] == nil {
			byFeature[feature] = map[string]string{}
		}
		byFeature[feature][key] = value
	}
	return byFeature, nil
}
