package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func listCommand(a *app) *cobra.Command {
	var options timeloom.ListOptions
	command := &cobra.Command{
		Use:   "list [WORD...]",
		Short: "List the datasets in a registry",
		Long: `List shows the latest version of each dataset in the registry of --registry or TIMELOOM_REGISTRY.
With words, it keeps the datasets that have one of them in their ID, name, description or tags.`,
		Example: `  timeloom list --registry s3://bucket/prefix
  timeloom list ecg --domain health --task classification --all-versions`,
		RunE: func(command *cobra.Command, words []string) error {
			if a.where.Registry == "" && os.Getenv("TIMELOOM_REGISTRY") == "" {
				return usagef("no registry is set; name one with --registry or TIMELOOM_REGISTRY")
			}
			options.Registry, options.Query = a.where.Registry, words
			listings, err := timeloom.List(command.Context(), &options)
			if err != nil {
				return err
			}
			if len(listings) == 0 {
				a.note("no dataset was found")
			}
			return a.print(map[string]any{"datasets": listings}, func(w io.Writer) { writeListings(w, listings) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.AllVersions, "all-versions", false, "show every version, newest first")
	flags.StringSliceVar(&options.IDs, "id", nil, "keep datasets with one of these `IDs`")
	flags.StringSliceVar(&options.Licenses, "license", nil, "keep datasets with one of these `LICENSES`")
	flags.StringSliceVar(&options.Domains, "domain", nil, "keep datasets in one of these `DOMAINS`")
	flags.StringSliceVar(&options.Tasks, "task", nil, "keep datasets with tasks of one of these `TYPES`")
	flags.StringArrayVar(&options.Tags, "tag", nil, "keep datasets with this `TAG`; repeat it to require more")
	flags.StringArrayVar(&options.Specs, "spec", nil, "keep datasets with signals of this spec `TYPE`; repeat it to require more")
	return command
}

func writeListings(w io.Writer, listings []timeloom.Listing) {
	if len(listings) > 0 {
		fmt.Fprintln(w, "DATASET\tRECORDS\tSIZE\tLICENSE\tNAME")
	}
	for _, l := range listings {
		records, size := "-", "-"
		if l.Bytes > 0 {
			records, size = grouped(l.Records), byteSize(l.Bytes)
		}
		fmt.Fprintf(w, "%s@%s\t%s\t%s\t%s\t%s\n", l.DatasetID, l.Version, records, size, l.License, strings.Join(strings.Fields(l.Name), " "))
	}
}

func pushCommand(a *app) *cobra.Command {
	var options timeloom.PushOptions
	command := &cobra.Command{
		Use:   "push DATASET REGISTRY",
		Short: "Publish a dataset in a directory or on S3",
		Long: `Push publishes a dataset, with its payload sources, under the ID and version of its card.
A published version is never replaced. Repeat an interrupted push, and it goes on where it stopped.`,
		Example: `  timeloom push ecg /mnt/registry
  timeloom push ecg s3://bucket/prefix`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			options.Registry, options.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			pushed, err := timeloom.Push(command.Context(), args[0], args[1], &options)
			if err != nil {
				return err
			}
			return a.printCopied("pushed", pushed)
		},
	}
	command.Flags().BoolVar(&options.DiscardUnfinished, "discard-unfinished", false,
		"first delete what an abandoned push of this version left on S3; no other push of it may be running")
	return command
}

func pullCommand(a *app) *cobra.Command {
	var dir string
	var options timeloom.PullOptions
	command := &cobra.Command{
		Use:   "pull DATASET -o DIR",
		Short: "Download a dataset and check it",
		Long: `Pull makes a checked copy of a dataset. Repeat an interrupted pull, and it goes on where it stopped.
Payload sources go under --sources-root, or beside the dataset if DIR ends in org/name/version, or else inside DIR.`,
		Example: `  timeloom pull lab/ecg --registry s3://bucket/prefix -o ecg
  timeloom pull https://example.org/data/ecg -o ecg`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Registry, options.SourcesRoot = a.where.Registry, a.where.SourcesRoot
			pulled, err := timeloom.Pull(command.Context(), args[0], dir, &options)
			if err != nil {
				return err
			}
			return a.printCopied("pulled", pulled)
		},
	}
	outputFlag(command, &dir, "the copy's `DIR`")
	command.Flags().BoolVar(&options.Force, "force", false, "replace a dataset at DIR, once the new one is whole")
	return command
}

func (a *app) printCopied(verb string, copies []timeloom.Copied) error {
	return a.print(map[string]any{"releases": copies}, func(w io.Writer) {
		for _, c := range copies {
			if c.AlreadyThere {
				fmt.Fprintf(w, "%s is already at %s\n", c.Release, c.Location)
			} else {
				fmt.Fprintf(w, "%s %s to %s: %s, %s\n", verb, c.Release, c.Location, counted(c.Files, "file"), byteSize(c.Bytes))
			}
		}
	})
}
