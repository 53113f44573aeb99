package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/export"
)

// rowOutputFlags adds the flags that say where rows go.
func rowOutputFlags(command *cobra.Command, out *timeloom.Output, otherwise string) {
	flags := command.Flags()
	flags.StringVarP(&out.Path, "output", "o", "", "write to `FILE`, replacing it (default: standard output)")
	flags.StringVar(&out.Format, "format", "", "the `FORMAT`, such as csv or pkl.zst (default: FILE's extension, or "+otherwise+")")
	flags.BoolVar(&out.Raw, "raw", false, "in CSV, put no apostrophe before text that a spreadsheet would run as a formula")
}

func (a *app) settleOutput(out *timeloom.Output) error {
	if out.Path == "" || out.Path == "-" {
		out.Path, out.Writer = "", a.stdout
		if a.json && cmp.Or(out.Format, "json") != "json" {
			return usagef("--json and --format %s both claim standard output; give -o FILE", out.Format)
		}
		if a.json {
			out.Format = "json"
		}
	}
	if err := export.Check(*out); err != nil {
		return usageError{err}
	}
	if out.Path == "" && term.IsTerminal(int(os.Stdout.Fd())) {
		if !slices.Contains([]string{"", "jsonl", "ndjson", "json", "csv", "tsv"}, out.Format) {
			return usagef("%s is not text; give -o FILE, or redirect the output", out.Format)
		}
		out.Writer = printableWriter{a.stdout}
	}
	return nil
}

// printableWriter keeps a dataset's text from driving the terminal. It is given whole rows.
type printableWriter struct{ io.Writer }

func (w printableWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, printable(strings.ReplaceAll(string(p), "\r\n", "\n")))
	return len(p), err
}

func (a *app) printExported(out timeloom.Output, rows int64) error {
	if out.Path == "" {
		if out.Format != "json" {
			return nil
		}
		_, err := fmt.Fprintln(a.stdout)
		return err
	}
	return a.print(map[string]any{"output": out.Path, "rows": rows}, func(w io.Writer) {
		fmt.Fprintf(w, "wrote %s to %s\n", counted(rows, "row"), out.Path)
	})
}
