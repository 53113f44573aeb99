package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// A spreadsheet that does not know a file's separator keeps each line in its first column. It then saves the line in
// quotes, or with the semicolons of empty columns after it. Some loggers also end each line with a semicolon.

// isWrapped reports whether head is a table once [unwrap] has been over it.
func isWrapped(head []byte, separators string) bool {
	sample, allPadded := sampleOf(head), true
	for line := range bytes.Lines(sample) {
		line = bytes.TrimRight(line, "\r\n")
		inner, padded := bytes.CutSuffix(line, []byte(";"))
		if _, quoted := cutQuotes(inner); len(line) > 0 && !padded && !quoted {
			return false
		}
		allPadded = allPadded && (padded || len(line) == 0)
	}
	sample = bytes.TrimSpace(unwrap(slices.Clone(sample)))
	last := sample[bytes.LastIndexByte(sample, '\n')+1:]
	if cell.MarksOf(last) != 0 || allPadded && bytes.IndexByte(sample, ';') >= 0 {
		return false
	}
	inner, _ := sniff(sample, separators)
	rows := inner.try(sample)
	return strings.IndexByte(usualSeparators, inner.separator) >= 0 && rows.width > 1 && rows.values >= 0.5 && (rows.headed || allPadded)
}

// cutQuotes returns what is inside a line that is one quoted cell.
func cutQuotes(line []byte) (inside []byte, ok bool) {
	if len(line) < 2 || line[0] != '"' || line[len(line)-1] != '"' {
		return line, false
	}
	inside = line[1 : len(line)-1]
	return inside, bytes.Count(inside, []byte(`"`)) == 2*bytes.Count(inside, []byte(`""`))
}

// unwrap takes the semicolons off the end of each line and the quotes from around it, in place.
func unwrap(text []byte) []byte {
	out := text[:0]
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, ";\r\n")
		if inside, ok := cutQuotes(line); ok {
			line = bytes.ReplaceAll(inside, []byte(`""`), []byte(`"`))
		}
		out = append(append(out, line...), '\n')
	}
	return out
}
