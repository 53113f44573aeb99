package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
)

// print writes a result to standard output: as JSON with --json, and otherwise through text, whose tabs align columns.
func (a *app) print(result any, text func(w io.Writer)) error {
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	var out bytes.Buffer
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	text(columns)
	if err := columns.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(a.stdout, printable(out.String()))
	return err
}

// note tells the user, on standard error, of something that is not an error.
func (a *app) note(format string, args ...any) { a.terminal.Note(fmt.Sprintf(format, args...)) }

// printable escapes control characters, so that a dataset's text cannot drive the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// grouped writes a number with commas, as in 17,420.
func grouped[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// counted writes a number with its noun, as in "1 record" and "2,000 records".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

// byteSize writes a size in decimal units, as in 1.5 MB.
func byteSize(n int64) string {
	size, unit := float64(n), 0
	for ; size >= 999.95 && unit < 5; unit++ {
		size /= 1000
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %cB", size, " kMGTP"[unit])
}
