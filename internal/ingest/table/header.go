package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// heading is what the top of a table says about its rows.
type heading struct {
	columns []Column
	// given says that the source named the columns, and headless that nothing did.
	given, headless bool
	// unnamed holds the columns that have no name of their own.
	unnamed map[int]bool
	// rowNames says that the header lacks a cell for the first column, as R writes it.
	rowNames bool
	// headerCells is the header as written, by which its repeats are known.
	headerCells []string
	// firstLine is that of the first row of data.
	firstLine int64
	// types is the commonest class of each column, and timeColumn the first of stamps, or -1.
	types      []class
	timeColumn int
	// omitsEmpty says that the file has the habit of leaving out empty cells at the end of a row.
	omitsEmpty bool
	// usualWidth is the number of cells that most rows have.
	usualWidth int
}

// headerSearch fills in the heading of a sheet.
type headerSearch struct{ *sheet }

const (
	// topRows is how far down the header is looked for, and bodyRows how many rows show what data looks like.
	topRows  = 1000
	bodyRows = 24
)

// findHeading tells titles, the header and rows of units from the data, by how each row fits the rows further down.
func (t *headerSearch) findHeading(wanted []string) error {
	b := t.sample
	var top []int
	for row := 0; row < len(b.Rows) && len(top) < topRows; row++ {
		if b.filledWidth(row) > 0 {
			top = append(top, row)
		}
	}
	if len(top) == 0 {
		return errors.New("the file is empty")
	}
	width := t.studyBody(top)
	data := t.firstDataRow(top, width)
	header := -1
	switch line, err := strconv.ParseInt(t.opts.Header, 10, 64); {
	case t.opts.Header == "":
		header = t.chooseHeader(top, data, width, wanted)
	case strings.EqualFold(t.opts.Header, "none"):
	case err != nil:
		return fmt.Errorf("--header takes the number of a %s, from 1, or none, but not %q", t.source.Noun, t.opts.Header)
	default:
		if header = slices.IndexFunc(top, func(row int) bool { return b.Rows[row].Line == line }); header < 0 {
			return fmt.Errorf("--header: %s is empty, or not among the first %d; they count from 1", t.place(line), topRows)
		}
	}
	if header < 0 {
		t.takeNoHeader(top, max(0, data), width)
	} else {
		t.takeHeader(top, header, width)
	}
	return nil
}

// studyBody sets the types of the columns from the lower rows of top, and returns their usual number of cells.
func (t *headerSearch) studyBody(top []int) (width int) {
	b := t.sample
	end := len(b.Rows) - Remarks(b)
	body := slices.DeleteFunc(slices.Clone(top), func(row int) bool { return row >= end || isComment(b.Cell(row, 0)) })
	if len(body) == 0 {
		body = top
	}
	body = body[len(body)-min(bodyRows, (len(body)+1)/2):]
	var counts [][classes]int
	rowsOfWidth := map[int]int{}
	for _, row := range body {
		n := int(b.Rows[row].Count)
		if rowsOfWidth[n]++; rowsOfWidth[n] > rowsOfWidth[width] || rowsOfWidth[n] == rowsOfWidth[width] && n > width {
			width = n
		}
		counts = append(counts, make([][classes]int, max(0, n-len(counts)))...)
		for c := range n {
			if text := b.Cell(row, c); !t.missing.texts[string(text)] {
				counts[c][lookAt(text).class]++
			}
		}
	}
	t.types = make([]class, len(counts))
	for c := range counts {
		t.types[c] = commonest(&counts[c])
	}
	t.timeColumn = slices.Index(t.types, classStamp)
	if t.timeColumn >= 0 && 4*counts[t.timeColumn][classMissing] > len(body) {
		t.timeColumn = -1
	}
	t.omitsEmpty = t.source.Sheet || len(body) >= 4 && 4*rowsOfWidth[width] < 3*len(body)
	t.usualWidth = width
	return width
}

// firstDataRow returns the place in top of the first row that is clearly data, or -1 if all columns are text.
func (t *headerSearch) firstDataRow(top []int, width int) int {
	return slices.IndexFunc(top, func(row int) bool {
		r := t.rate(t.sample, row)
		n := int(t.sample.Rows[row].Count)
		return !isComment(t.sample.Cell(row, 0)) && r.filled >= min(2, len(t.types)-countOf(t.types, classMissing)) &&
			(n >= width || t.omitsEmpty || r.timed) && (r.timed || r.fits > 0 && r.misfits == 0 && !r.untimed)
	})
}

func countOf[T comparable](items []T, wanted T) (n int) {
	for _, item := range items {
		if item == wanted {
			n++
		}
	}
	return n
}

// headerTexts returns the cells of a row as names, without the sign of a comment.
func (t *headerSearch) headerTexts(row, width int) []string {
	texts := make([]string, t.sample.Rows[row].Count)
	for c := range texts {
		texts[c] = strings.Join(strings.Fields(cell.Text(t.sample.Cell(row, c))), " ")
	}
	// Some programs put apostrophes around the names alone.
	if !slices.ContainsFunc(texts, func(text string) bool { return len(text) < 3 || text[0] != '\'' || text[len(text)-1] != '\'' }) {
		for c, text := range texts {
			texts[c] = text[1 : len(text)-1]
		}
	}
	if stripped := strings.TrimLeft(texts[0], "#% "); stripped != "" && (texts[0][0] == '#' || strings.HasPrefix(texts[0], "% ")) {
		texts[0] = stripped
	} else if stripped == "" && texts[0] != "" && len(texts) > width {
		texts = texts[1:]
	}
	return texts
}

// isPositional matches the names that columns have without a header. Among text alone, nothing else tells that there is none.
var isPositional = regexp.MustCompile(`^column_\d+$`)

// chooseHeader returns the place in top of the row that names the most columns, or -1.
func (t *headerSearch) chooseHeader(top []int, data, width int, wanted []string) int {
	const aboveText = 20
	end := data
	if data < 0 {
		end = min(len(top), aboveText)
	}
	best, bestScore := -1, 0.0
	for i, row := range top[:end] {
		score := t.scoreHeader(row, width, wanted)
		// Names come after a list of keys and values, but before their units or descriptions.
		follows := best >= 0 && t.sample.Rows[row].Line-t.sample.Rows[top[best]].Line == int64(i-best)
		replaces := data >= 0 && (!follows || width <= 2 && !slices.Contains(t.types, classText) && !t.isUnitRow(row))
		if score > bestScore || score == bestScore && score > 0 && replaces {
			best, bestScore = i, score
		}
	}
	switch {
	case data < 0 && countOf(t.types, classMissing) == len(t.types) && t.isAll(top[0], classNumber):
		return -1
	case data < 0 && t.source.Aside && slices.ContainsFunc(wanted, isPositional.MatchString) && t.rate(t.sample, top[0]).filled == width &&
		!slices.ContainsFunc(t.headerTexts(top[0], width), isPositional.MatchString):
		return -1
	case data < 0:
		return max(best, 0)
	case best < 0 && data+1 < len(top) && t.isNumbering(top[data]) && !t.isNumbering(top[data+1]):
		if t.isAll(top[data], classNumber) && len(t.sample.Cell(top[data], 0)) > 0 {
			t.file.Notef("%s is taken for the header, since it numbers the columns (--header none)", t.place(t.sample.Rows[top[data]].Line))
		}
		return data
	}
	return best
}

func (t *headerSearch) scoreHeader(row, width int, wanted []string) float64 {
	r, texts := t.rate(t.sample, row), t.headerTexts(row, width)
	comment := isComment(t.sample.Cell(row, 0))
	score := t.countNames(texts, width)
	switch used := len(t.types) - countOf(t.types, classMissing); {
	case slices.ContainsFunc(wanted, func(name string) bool { return findName(texts, name) >= 0 && name != "" }) && 2*r.filled >= used:
		score += float64(width)
	case t.namesAllButIndex(row, width):
	case comment && len(texts) != width,
		t.isAll(row, classMissing),
		2*r.filled < min(used, width),
		r.filled == 1 && used > 1 && (len(texts) == width && texts[0] != "" || !t.hasRowNames(row)),
		r.fits > 0 && r.fits >= r.misfits && !r.untimed && !t.isNumbering(row) && (texts[0] != "" || r.misfits > 0):
		return 0
	}
	// A line about the instrument can be as wide as the header below it.
	if c := max(0, t.timeColumn); c < len(texts) && (namesTime(texts[c]) || dateParts[0][squash(texts[c])]) && !t.isUnitRow(row) {
		score += 0.25
	}
	if comment {
		score -= 0.5
	}
	if t.sample.filledWidth(row) > width && !comment {
		score -= 0.5
	}
	return score
}

// countNames counts the different texts of a row. Those above empty columns count for little.
func (t *headerSearch) countNames(texts []string, width int) (n float64) {
	seen := map[string]bool{"": true}
	for c, text := range texts {
		if isEmpty := c < len(t.types) && t.types[c] == classMissing; isEmpty && !seen[text] {
			n += 0.2 / float64(len(texts))
		} else if !seen[text] {
			n++
		}
		seen[text] = true
	}
	return min(n, float64(width))
}

// namesAllButIndex reports whether a row is like ",,price", as pandas writes it above an index without names.
func (t *headerSearch) namesAllButIndex(row, width int) bool {
	b := t.sample
	r := t.rate(b, row)
	return r.filled == 1 && r.misfits == 1 && width <= 4 && b.filledWidth(row) == width && row+1 < len(b.Rows) &&
		b.Rows[row+1].Line == b.Rows[row].Line+1 && t.rate(b, row+1).misfits == 0
}

// isAll reports whether every cell of a row is of one class or missing, in a spelling that is no name as "Na" is.
func (t *headerSearch) isAll(row int, wanted class) bool {
	for c := range int(t.sample.Rows[row].Count) {
		text := t.sample.Cell(row, c)
		isMissing := cell.IsNull(text) || bytes.EqualFold(text, []byte("nan")) || t.missing.has(text) && !unicode.IsLetter(rune(text[0]))
		if !isMissing && (wanted == classMissing || lookAt(text).class != wanted) {
			return false
		}
	}
	return true
}

// isNumbering reports whether a row numbers the columns, as 0, 1, 2 or as years do.
func (t *headerSearch) isNumbering(row int) bool {
	if t.isScale(row) {
		return true
	}
	var numbers []int
	fractions := false
	for c := range int(t.sample.Rows[row].Count) {
		text := t.sample.Cell(row, c)
		if n, err := strconv.Atoi(string(text)); err == nil {
			numbers = append(numbers, n)
			fractions = fractions || row+1 < len(t.sample.Rows) && bytes.ContainsAny(t.sample.Cell(row+1, c), ".,")
		} else if lookAt(text).class != classText && len(text) > 0 {
			return false
		}
	}
	if len(numbers) < 2 {
		return false
	}
	years, step := numbers[0] >= 1500 && numbers[len(numbers)-1] <= 2200, numbers[1]-numbers[0]
	for i := 1; i < len(numbers); i++ {
		if numbers[i]-numbers[i-1] != step {
			return false
		}
	}
	return step == 1 && numbers[0] >= 0 && numbers[0] <= 1 && (fractions || len(numbers) >= 5) || years && step > 0 && (fractions || len(numbers) >= 3)
}

// isScale reports whether a row has a name or nothing, and then evenly spaced numbers such as wavelengths or depths.
func (t *headerSearch) isScale(row int) bool {
	b := t.sample
	n, corner := b.filledWidth(row), lookAt(b.Cell(row, 0)).class
	// Where names start the other rows too, it takes more numbers to tell.
	if n < 4 || len(t.types) == 0 || corner != classText && len(b.Cell(row, 0)) > 0 || corner == t.types[0] && n < 9 {
		return false
	}
	var last, step float64
	for c := 1; c < n; c++ {
		value, kind := cell.Plain(bytes.Replace(b.Cell(row, c), []byte(","), []byte("."), 1), '.')
		if c == 2 {
			step = value - last
		}
		if kind == cell.NotNumber || c >= 2 && math.Abs(value-last-step) >= math.Abs(step)/4 {
			return false
		}
		last = value
	}
	return true
}

// lacksFirstName reports whether a header is one cell shorter than the rows, apart from separators that end both.
// If it starts with the name of the times that the rows start with, it is a later name that it lacks.
func (t *headerSearch) lacksFirstName(names []string, width int) bool {
	if len(names) != width-1 || t.timeColumn == 0 && t.types[1] != classStamp && namesTime(names[0]) {
		return false
	}
	for width > 2 && t.types[width-1] == classMissing && names[width-2] == "" {
		width--
	}
	// An empty last column is a separator at the end of each row, unless the times then stand under the wrong name.
	isShifted := t.timeColumn > 0 && t.timeColumn < len(names) && namesTime(names[t.timeColumn-1]) && !namesTime(names[t.timeColumn])
	return t.types[width-1] != classMissing || isShifted
}

// hasRowNames reports whether the first cells of the rows below a header differ from one another and are no measurements.
func (t *headerSearch) hasRowNames(header int) bool {
	seen := map[string]bool{}
	for row := header + 1; row < min(len(t.sample.Rows), header+topRows); row++ {
		text := t.sample.Cell(row, 0)
		if _, kind := cell.Plain(bytes.TrimSuffix(text, []byte(".0")), '.'); kind == cell.Real || seen[string(text)] && t.timeColumn != 0 {
			return false
		}
		seen[string(text)] = len(text) > 0
	}
	return true
}

func looksLikeUnit(text []byte) bool {
	return text[0] == '[' || text[0] == '(' || string(text) == "-" || isUnit(text)
}

// isUnitRow reports whether most cells of a row are units.
func (t *headerSearch) isUnitRow(row int) bool {
	filled, unitLike := 0, 0
	for c := range int(t.sample.Rows[row].Count) {
		if text := t.sample.Cell(row, c); len(text) > 0 && c != t.timeColumn {
			filled++
			if looksLikeUnit(text) {
				unitLike++
			}
		}
	}
	return unitLike > 0 && 2*unitLike >= filled
}

func (t *headerSearch) takeNoHeader(top []int, data, width int) {
	// Rows above the first clear one are data too if they have any value, and then their faults are reported.
	for ; data > 0; data-- {
		above := top[data-1]
		hasValue := t.rate(t.sample, above).fits > 0 || t.isAll(above, classMissing)
		n := int(t.sample.Rows[above].Count)
		// Such as a station's position, below its name.
		isTitle := data > 1 && 2*n < width && !t.omitsEmpty && t.rate(t.sample, top[0]).fits == 0
		if !hasValue || isTitle || n < min(width, 3) || isComment(t.sample.Cell(above, 0)) {
			break
		}
	}
	t.headless, t.columns, t.firstLine = true, make([]Column, width), t.sample.Rows[top[data]].Line
	if t.omitsEmpty {
		for _, row := range top[data:] {
			t.columns = append(t.columns, make([]Column, max(0, int(t.sample.Rows[row].Count)-len(t.columns)))...)
		}
	}
	if data > 0 {
		t.file.Notef("%s above the data not read (--header)", cell.Count(data, t.source.Noun))
	}
}

func (t *headerSearch) takeHeader(top []int, header, width int) {
	b, row := t.sample, top[header]
	names := t.headerTexts(row, width)
	for c := range int(b.Rows[row].Count) {
		t.headerCells = append(t.headerCells, string(b.Cell(row, c)))
	}
	t.firstLine = b.Rows[row].Line + 1
	if header+1 == len(top) {
		width = len(names)
	}
	if t.rowNames = !t.source.Sheet && t.lacksFirstName(names, width) && t.hasRowNames(row); t.rowNames {
		names = slices.Insert(names, 0, "")
	}
	for len(names) > width && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	if t.source.Sheet {
		names = append(names, make([]string, max(0, width-len(names)))...)
	}
	t.columns = make([]Column, len(names))
	for c, name := range names {
		t.columns[c].Name = name
	}
	above, mayStack := header, !t.rowNames
	stacked := mayStack && header > 0 && t.opts.Header == "" && b.Rows[top[header-1]].Line == b.Rows[row].Line-1 &&
		!isComment(b.Cell(top[header-1], 0)) && t.stackNames(t.rowTexts(top[header-1]), names)
	if stacked {
		above--
		t.file.Notef("%s is joined to the names of the columns (--header)", t.place(b.Rows[top[above]].Line))
	}
	if above > 0 {
		t.file.Notef("%s above the header not read (--header)", cell.Count(above, t.source.Noun))
	}
	const mostExtra = 4
	for _, row := range top[header+1 : min(len(top), header+1+mostExtra)] {
		r, isUnits := t.rate(b, row), t.isUnitRow(row)
		if r.timed || r.fits > 0 && r.fits >= r.misfits || !r.untimed && r.misfits < 2 && (!isUnits || r.fits > 0 || r.misfits == 0) {
			break
		}
		t.firstLine = b.Rows[row].Line + 1
		// Members such as "min" and "max" can pass for a row of units.
		isNames := !isUnits || slices.ContainsFunc(t.rowTexts(row)[t.firstMeasured():], func(text string) bool { return text != "" && !looksLikeUnit([]byte(text)) })
		if stacked && t.nameIndex(row) || !stacked && mayStack && isNames && t.stackNames(t.names(), t.rowTexts(row)) {
			stacked = true
			t.file.Notef("%s is joined to the names of the columns (--header)", t.place(b.Rows[row].Line))
			continue
		}
		if !isUnits {
			t.file.Notef("%s is taken for part of the header and not read (--header)", t.place(b.Rows[row].Line))
			continue
		}
		t.file.Notef("%s gives the units of the columns", t.place(b.Rows[row].Line))
		for c := range t.columns {
			if unit := strings.Trim(cell.Text(b.Cell(row, c)), "[]() "); unit != "-" && t.columns[c].Unit == "" {
				t.columns[c].Unit = unit
			}
		}
	}
}
