package codec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// errOpenRow says that a row goes on beyond the text at hand.
var errOpenRow = errors.New("a quote or escape is still open at the end; the input may be cut short")

// csvDecoder follows Python's csv module, whose dialects and blank rows encoding/csv does not have.
type csvDecoder struct {
	CSV
	special [256]bool
	emit    func(any) error
	line    int // where the next row starts
	header  []string
	skip    int // leading columns to drop

	text    string
	at      int
	breaks  int // line breaks inside the cells of this row
	cells   []any
	scratch []byte
	tuples  slab[any]
	objects slab[Member]
}

// piece emits the complete rows of text, and returns how much of it they take.
func (d *csvDecoder) piece(text string, last bool) (int, error) {
	if at := firstInvalid(text); at >= 0 {
		return 0, malformed("CSV line %d: the text is not UTF-8; save the file as UTF-8",
			d.line+strings.Count(text[:at], "\n"))
	}
	d.text, d.at = text, 0
	for d.at < len(text) {
		start := d.at
		err := d.readCells()
		if errors.Is(err, errOpenRow) && !last {
			return start, nil
		}
		if err == nil && !last && d.at > len(text) { // the line break was escaped
			return start, nil
		}
		var row any
		if err == nil {
			row, err = d.row()
		}
		if err != nil {
			return 0, malformed("CSV line %d: %v", d.line, err)
		}
		if row != nil {
			if err := d.emit(row); err != nil {
				return 0, err
			}
		}
		d.line += d.breaks + 1
	}
	return len(text), nil
}

// readCells reads a row and its line break. Without one, it leaves d.at beyond the text.
func (d *csvDecoder) readCells() error {
	d.cells, d.breaks = d.cells[:0], 0
	for more := d.text[d.at] != '\r' && d.text[d.at] != '\n'; more; more = d.take(d.Delimiter) {
		for d.SkipInitialSpace && d.take(' ') {
		}
		quoted := d.Quoting != QuoteNone && d.take(d.Quote)
		text, err := d.cell(quoted)
		if err != nil {
			return err
		}
		if d.Quoting != QuoteNonNumeric || quoted || text == "" {
			d.cells = append(d.cells, text)
			continue
		}
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return fmt.Errorf("%.40q has no quotes and is not a number", text)
		}
		d.cells = append(d.cells, number)
	}
	if strings.HasPrefix(d.text[d.at:], "\r\n") {
		d.at++
	}
	d.at++
	return nil
}

func (d *csvDecoder) take(want rune) bool {
	r, size := utf8.DecodeRuneInString(d.text[d.at:])
	if r != want {
		return false
	}
	d.at += size
	return true
}

// cell reads up to the delimiter or line break that ends a cell.
func (d *csvDecoder) cell(quoted bool) (string, error) {
	// The cell is unescaped followed by d.text[start:end].
	unescaped, start := d.scratch[:0], d.at
	finish := func(end int) (string, error) {
		if len(unescaped) == 0 {
			return d.text[start:end], nil
		}
		d.scratch = append(unescaped, d.text[start:end]...)
		return string(d.scratch), nil
	}
	for {
		end := d.at
		for end < len(d.text) && !d.special[d.text[end]] {
			end++
		}
		if d.at = end; !quoted && d.atCellEnd() {
			return finish(end)
		}
		if end == len(d.text) {
			return "", errOpenRow
		}
		r, size := utf8.DecodeRuneInString(d.text[end:])
		d.at += size
		switch {
		case r == d.Escape && r != 0:
			if d.at == len(d.text) {
				return "", errOpenRow
			}
			unescaped, start = append(unescaped, d.text[start:end]...), d.at
			r, size = utf8.DecodeRuneInString(d.text[d.at:])
			d.at += size
		case r == d.Quote && quoted:
			if d.atCellEnd() {
				return finish(end)
			}
			unescaped, start = append(unescaped, d.text[start:end]...), d.at
			if quoted = !d.NoDoubleQuote && d.take(d.Quote); !quoted && d.Strict {
				return "", errors.New("text follows a closing quote")
			}
		}
		if r == '\n' {
			d.breaks++
		}
	}
}

func (d *csvDecoder) atCellEnd() bool {
	r, size := utf8.DecodeRuneInString(d.text[d.at:])
	return size == 0 || r == d.Delimiter || r == '\r' || r == '\n'
}

// row returns what the cells give the caller, or nil for nothing.
func (d *csvDecoder) row() (any, error) {
	if d.header == nil {
		if err := d.readHeader(); err != nil || d.AsObjects {
			return nil, err
		}
	}
	cells := d.cells[min(d.skip, len(d.cells)):]
	if !d.AsObjects {
		return Tuple(d.tuples.clone(cells)), nil
	}
	for len(cells) > len(d.header) && cells[len(cells)-1] == "" { // a spreadsheet's trailing delimiters
		cells = cells[:len(cells)-1]
	}
	if len(cells) > len(d.header) {
		return nil, fmt.Errorf("the row has %d cells and the header %d; read without AsObjects to get them all",
			len(cells), len(d.header))
	}
	object := Object(d.objects.take(len(cells)))
	for i, cell := range cells {
		object[i] = Member{d.header[i], cell}
	}
	return object, nil
}

func (d *csvDecoder) readHeader() error {
	if len(d.cells) == 0 {
		return errors.New("the first line is blank, where the header belongs")
	}
	if d.SkipIndex && d.cells[0] == "" {
		d.skip = 1
	}
	d.header = []string{}
	seen := map[string]bool{}
	for _, cell := range d.cells[d.skip:] {
		name := fmt.Sprint(cell)
		if seen[name] && d.AsObjects {
			return fmt.Errorf("two columns are named %q; read without AsObjects to get both", name)
		}
		d.header, seen[name] = append(d.header, name), true
	}
	return nil
}
