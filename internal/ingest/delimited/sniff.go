package delimited

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/table"
)

// noSeparator is the separator of a table with one column: a byte that UTF-8 never has.
const noSeparator = 0xFF

// The first separators are usual, and the others must split a file clearly better to be taken.
const usualSeparators, rareSeparators = "\t;|,", " :^~\x01\x1f"

// parseSeparator reads a --separator.
func parseSeparator(text string) (byte, error) {
	switch name := strings.ToLower(text); {
	case name == "tab" || name == `\t`:
		return '\t', nil
	case name == "space" || name == "whitespace" || name == `\s+`:
		return ' ', nil
	case name == "none":
		return noSeparator, nil
	case len(text) == 1 && text[0] < 0x80 && !strings.Contains("\"\r\n\x00", text):
		return text[0], nil
	}
	return 0, fmt.Errorf("--separator %q is not one ASCII character, tab, space or none", text)
}

// hintLine is how a file tells Excel its separator.
var hintLine = regexp.MustCompile(`^"?(?i:sep)=([\t -~])"?\r?\n`)

// sniff returns the dialect that splits the first lines of text into the most even rows of the cleanest cells,
// and the share of those cells that are values.
func sniff(text []byte, separators string) (best dialect, values float64) {
	text = sampleOf(text)
	best, bestScore := dialect{noSeparator, '"'}, 0.0
	var bestRows rowsSeen
	for _, separator := range []byte(separators) {
		if bytes.IndexByte(text, separator) < 0 && len(separators) > 1 {
			continue
		}
		d := dialect{separator, quoteOf(text, separator)}
		rows := d.try(text)
		score := rows.score()
		if strings.IndexByte(rareSeparators, separator) >= 0 {
			score -= 0.6
		}
		if rows.width > 1 && score > bestScore || len(separators) == 1 {
			best, bestScore, bestRows = d, score, rows
		}
	}
	if len(separators) == 1 {
		return best, bestRows.values
	}
	// A column of numbers with decimal commas, or of dates with times, looks like two under a header of one.
	single := dialect{noSeparator, '"'}.try(text)
	isRare := strings.IndexByte(rareSeparators, best.separator) >= 0
	// Under a title, numbers between spaces are columns, although each line would also pass for a list.
	if best.separator == ' ' && bestRows.width > 2 && bestRows.numbers > 0.9 {
		return best, bestRows.values
	}
	if bestScore < 1.5 && bestRows.values < 0.5 || single.values > 0.9 && bestRows.values > 0 && !bestRows.headed && (single.titled || isRare && best.separator != ' ') {
		return dialect{noSeparator, '"'}, single.values
	}
	return best, bestRows.values
}

// sampleOf returns enough whole lines to judge by, past any long preamble of comments.
func sampleOf(text []byte) []byte {
	const lines, size = 120, 48 << 10
	start, end := 0, 0
	for n := 0; end < len(text) && n < lines && (end-start < size || n < 3); {
		line := text[end:]
		if next := bytes.IndexByte(line, '\n'); next >= 0 {
			line = line[:next+1]
		}
		if end += len(line); n == 0 && line[0] == '#' && end < len(text) {
			start = end - len(line)
		} else {
			n++
		}
	}
	return text[start:end]
}

// quoteOf returns the apostrophe if it encloses cells and no double quote does.
func quoteOf(text []byte, separator byte) byte {
	enclosed, lines := 0, 0
	for line := range bytes.Lines(text) {
		lines++
		for part := range bytes.SplitSeq(line, []byte{separator}) {
			if part = cell.Trim(part); len(part) > 0 && part[0] == '"' {
				return '"'
			} else if len(part) > 1 && part[0] == '\'' && part[len(part)-1] == '\'' {
				enclosed++
			}
		}
	}
	if enclosed >= lines-1 && enclosed > 0 {
		return '\''
	}
	return '"'
}

// rowsSeen is how a sample splits under one dialect.
type rowsSeen struct {
	// width is the commonest number of cells, and even the share of rows that have it.
	width int
	even  float64
	// values is the share of cells that are values, and clean that of rows where no other cell holds a separator.
	values, clean float64
	// numbers is the share of cells that are numbers.
	numbers float64
	// headed says that a row of that width has words where the others have values, and titled that the first row has a word.
	headed, titled bool
}

func (r rowsSeen) score() float64 {
	score := float64(1.5*r.even) + r.clean + r.values
	if r.headed {
		score += 0.5
	}
	return score
}

func (d dialect) try(text []byte) (seen rowsSeen) {
	b := &table.Block{Text: slices.Clone(text)}
	_ = d.split(b) // the sample may end inside quotes; the rows before that count
	b.Rows = slices.DeleteFunc(b.Rows, func(r table.Row) bool { return r.Count == 1 && b.Text[b.Spans[r.First].Start] == '#' })
	if len(b.Rows) == 0 {
		return seen
	}
	b.Rows = b.Rows[:len(b.Rows)-table.Remarks(b)]
	const mostRows, mostCells = 20, 40
	body := len(b.Rows) - min(mostRows, (len(b.Rows)+1)/2)
	widths := map[int]int{}
	var cells, values, numbers, clean int
	for row := body; row < len(b.Rows); row++ {
		n := int(b.Rows[row].Count)
		if widths[n]++; widths[n] > widths[seen.width] || widths[n] == widths[seen.width] && n > seen.width {
			seen.width = n
		}
		isClean := true
		for c := range n {
			if c >= mostCells && c < n-1 {
				continue
			}
			text, start := b.Cell(row, c), b.Spans[int(b.Rows[row].First)+c].Start
			if cell.MarksOf(text) != 0 {
				numbers++
			}
			if cells++; table.IsValue(text) && (len(text) == 0 || cell.IsList(text) || !hasBareList(text) || isQuoted(b, start)) {
				values++
			} else if !isQuoted(b, start) && bytes.ContainsAny(text, usualSeparators+`"`) {
				isClean = false
			}
		}
		if isClean {
			clean++
		}
	}
	rows := float64(len(b.Rows) - body)
	seen.even, seen.clean, seen.values = float64(widths[seen.width])/rows, float64(clean)/rows, float64(values)/float64(cells)
	seen.numbers, seen.titled = float64(numbers)/float64(cells), !table.IsValue(b.Cell(0, 0))
	for row := range body {
		n, words := int(b.Rows[row].Count), 0
		for c := range min(n, mostCells) {
			if text := b.Cell(row, c); !table.IsValue(text) && table.IsValue(b.Cell(len(b.Rows)-1, c)) {
				words++
			}
		}
		seen.headed = seen.headed || words > 0 && (n == seen.width || n == seen.width-1 && n > 1)
	}
	return seen
}

func isQuoted(b *table.Block, start uint32) bool { return start > 0 && b.Text[start-1] == '"' }

// hasBareList reports whether a value is several numbers without brackets, which is also what a row looks like
// under the wrong separator.
func hasBareList(text []byte) bool {
	return cell.MarksOf(text) == 0 && bytes.ContainsAny(text, usualSeparators) && bytes.IndexFunc(text, func(r rune) bool { return r > '9' && r != ';' && r != '|' && r != 'e' && r != 'E' }) < 0
}
