package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// storageFlags adds the flags of every command that writes a release. The caller sets Threads.
func storageFlags(command *cobra.Command, options *timeloom.StorageOptions, defaultFormat string) {
	choiceFlag(command, &options.Format, "format", "the generation of TimeF to write (default: "+defaultFormat+")",
		string(timef.Format011), string(timef.FormatSchema3))
	choiceFlag(command, &options.Values, "values", "where values go (default: zarr for tensors, else parquet)",
		string(timef.BackendParquet), string(timef.BackendZarr))
	choiceFlag(command, &options.Compression, "compression", "how values are compressed (default: zstd)", values.Compressions()...)
	command.Flags().BoolVar(&options.Force, "force", false, "replace a dataset in the output directory, once the new one is whole")
}

// written is the result of a command that wrote a release.
type written struct {
	Location string        `json:"location"`
	Release  string        `json:"release"`
	Format   timef.Format  `json:"format"`
	Values   timef.Backend `json:"values"`
	Counts   timef.Counts  `json:"counts"`
	Bytes    int64         `json:"bytes"`
}

func writtenOf(dir string, m *timef.Manifest) *written {
	return &written{dir, m.Card.Ref().String(), m.Format, m.Backend, m.Counts, m.Files.Bytes()}
}

func (a *app) printWritten(dir string, manifest *timef.Manifest) error {
	result := writtenOf(dir, manifest)
	a.noteFormat(manifest.Format)
	return a.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "wrote %s to %s: %s, %s, %s, %s (format %s, %s)\n", result.Release, dir, counted(result.Counts.Records, "record"),
			counted(result.Counts.Signals, "signal"), counted(result.Counts.AllTasks(), "task"), byteSize(result.Bytes), result.Format, result.Values)
	})
}

// noteFormat tells whoever wrote schema 3 what it has been checked against.
func (a *app) noteFormat(format timef.Format) {
	if format == timef.FormatSchema3 {
		a.note("no released timenet reads schema3 yet, so it is checked against its description only (--format)")
	}
}
