package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/timef"
)

// The text form shows this many rows of a list, and this many classes of a row. The JSON form has them all.
const (
	shownRows    = 50
	shownClasses = 12
)

func infoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "info DATASET",
		Short: "Describe a dataset: card, generation, counts, channels, fields, classes and size",
		Example: `  timeloom info ecg
  timeloom info lab/ecg@1.0.0 --registry s3://bucket --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if fabric.IsDataset(args[0]) {
				return a.printFabricInfo(command.Context(), args[0])
			}
			dataset, err := a.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			info, err := dataset.Info(command.Context())
			if err != nil {
				return err
			}
			return a.print(info, func(w io.Writer) { writeInfo(w, info) })
		},
	}
}

func writeInfo(w io.Writer, info *timeloom.Info) {
	writeCard(w, info)
	writeRows(w, "channel\tunit\tdtype\trate\tsteps\tnull\trecords", info.Channels, func(c timeloom.ChannelInfo) []string {
		steps, null := grouped(c.MinSteps), "?"
		if c.MaxSteps != c.MinSteps {
			steps += " to " + grouped(c.MaxSteps)
		}
		if c.Null != nil {
			null = fmt.Sprintf("%.3g%%", 100**c.Null)
		}
		return []string{c.Name, cmp.Or(c.Unit, "no unit"), string(c.DType), strings.Join(c.Rates, ", "), steps, null, grouped(c.Records)}
	})
	writeRows(w, "field\ttype\trecords\tclasses", info.Fields, func(f timeloom.AnnotationInfo) []string {
		if int64(len(f.Classes)) == f.Count && f.Count > shownClasses { // Values that all differ are no classes.
			f.Classes = nil
		}
		return []string{f.Name, string(f.Type), grouped(f.Records), classText(f.Classes)}
	})
	writeRows(w, "event\ttype\tevents\trecords\tclasses", info.Events, func(e timeloom.AnnotationInfo) []string {
		return []string{e.Name, cmp.Or(string(e.Type), "marker"), grouped(e.Count), grouped(e.Records), classText(e.Classes)}
	})
	writeRows(w, "task\ttasks\tsplits\tclasses", info.Tasks, func(t timeloom.TaskInfo) []string {
		return []string{strings.TrimSpace(string(t.Type) + " " + t.TargetSchema), grouped(t.Count), classText(t.Splits), classText(t.Classes)}
	})
	if len(info.Notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range info.Notes {
		fmt.Fprintln(w, "note:", oneLine(note, 1000))
	}
}

func writeCard(w io.Writer, info *timeloom.Info) {
	card, counts := info.Card, info.Counts
	fmt.Fprintf(w, "%s: %s\n", card.Ref(), oneLine(card.Name, 200))
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%s\t%s\n", name, oneLine(value, 400))
		}
	}
	if card.Description != card.Name {
		line("about", card.Description)
	}
	if card.LicenseURL == timef.LicenseNotGiven {
		line("licence", "not given")
	} else {
		line("licence", strings.TrimSpace(card.License+" "+card.LicenseURL))
	}
	if info.Access != timef.AccessOpen {
		line("access", strings.TrimSpace(string(info.Access)+" "+card.AccessURL))
	}
	line("tags", strings.Join(slices.Concat(card.Domains, card.Tags), ", "))
	line("source", card.SourceURL)
	line("citation", card.Citation)
	line("format", fmt.Sprintf("%s, values in %s, %s", info.Format, info.Values, byteSize(info.Bytes)))
	for _, alias := range slices.Sorted(maps.Keys(card.Parents)) {
		line("parent", fmt.Sprintf("%s as %q", card.Parents[alias], alias))
	}
	for _, source := range info.PayloadSources {
		line("reads from", source.String())
	}
	if info.Provenance != nil {
		line("origin", info.Provenance.String())
	}
	line("holds", strings.Join([]string{
		counted(counts.Records, "record"), counted(counts.Signals, "signal"),
		counted(counts.AnnotationOccurrences, "annotation"), counted(counts.AllTasks(), "task"),
	}, ", "))
}

func writeRows[T any](w io.Writer, header string, rows []T, cells func(T) []string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s\n", header)
	for _, row := range rows[:min(len(rows), shownRows)] {
		texts := cells(row)
		for i, text := range texts {
			texts[i] = oneLine(text, 200)
		}
		fmt.Fprintln(w, strings.Join(texts, "\t"))
	}
	if len(rows) > shownRows {
		fmt.Fprintf(w, "and %s more (--json)\n", grouped(len(rows)-shownRows))
	}
}

func classText(classes []timeloom.ClassCount) string {
	if len(classes) > shownClasses {
		return fmt.Sprintf("%d distinct (--json)", len(classes))
	}
	var texts []string
	for _, class := range classes {
		texts = append(texts, oneLine(class.Value, 24)+": "+grouped(class.Count))
	}
	return strings.Join(texts, ", ")
}

// oneLine keeps a dataset's text within its cell.
func oneLine(text string, most int) string {
	runes := []rune(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}
