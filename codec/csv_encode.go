package codec

import (
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/pyrepr"
)

// csvEncoder is our own because encoding/csv quotes other cells than Python does, and rewrites CR inside them.
type csvEncoder struct {
	CSV
	output
	// special marks the bytes that keep a cell from being copied as it is: all but harmless ASCII.
	special [256]bool
	// plainNumbers is true if numbers never need quotes or escapes.
	plainNumbers bool
	header       []string
	columns      *columns
	scratch      []byte
}

func newCSVEncoder(c CSV, w io.Writer) *csvEncoder {
	e := &csvEncoder{CSV: c, output: output{w: w}, special: c.specialBytes()}
	for _, b := range []byte(c.LineTerminator) {
		e.special[b] = true
	}
	for b := utf8.RuneSelf; b < len(e.special); b++ {
		e.special[b] = true
	}
	e.plainNumbers = c.Quoting != QuoteAll && e.isPlain("0123456789+-.einfa")
	return e
}

func (e *csvEncoder) writeHeader(names []string) error {
	e.header = names
	return e.line(len(names), func(i int) any { return names[i] })
}

func (e *csvEncoder) row(row any) error {
	row, err := portable(row)
	if err != nil {
		return err
	}
	if cells, ok := row.([]any); ok {
		if e.header == nil {
			e.header = make([]string, len(cells))
			for i, cell := range cells {
				e.header[i] = fmt.Sprint(cell)
			}
		}
		return e.line(len(cells), func(i int) any { return cells[i] })
	}
	object, ok := asObject(row)
	if !ok {
		return unsupported("a row of CSV is a list or a mapping with text keys, not %s", describe(row))
	}
	if e.header == nil {
		names := make([]string, len(object))
		for i, member := range object {
			names[i] = member.Key
		}
		if err := e.writeHeader(names); err != nil {
			return err
		}
	}
	if e.columns == nil {
		if e.columns, err = newColumns(e.header, e.IgnoreExtra); err != nil {
			return err
		}
	}
	if object, err = e.columns.arrange(object); err != nil {
		return err
	}
	return e.line(len(object), func(i int) any { return object[i].Value })
}

func (e *csvEncoder) line(cells int, cell func(i int) any) error {
	start := len(e.out)
	for i := range cells {
		if i > 0 {
			e.out = utf8.AppendRune(e.out, e.Delimiter)
		}
		if err := e.cell(cell(i)); err != nil {
			return fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	if cells == 1 && len(e.out) == start { // without quotes it would be a row of no cells
		if e.Quoting == QuoteNone {
			return unsupported("a row of one empty cell needs quotes")
		}
		e.out = utf8.AppendRune(utf8.AppendRune(e.out, e.Quote), e.Quote)
	}
	e.out = append(e.out, e.LineTerminator...)
	return e.flushIfFull()
}

func (e *csvEncoder) cell(value any) error {
	switch v := value.(type) {
	case string:
		if e.EscapeFormulas && startsLikeFormula(v) {
			v = "'" + v
		}
		return e.text(v, false)
	case int64:
		if e.plainNumbers {
			e.out = strconv.AppendInt(e.out, v, 10)
			return nil
		}
	case float64:
		if e.plainNumbers {
			e.out = pyrepr.AppendFloat(e.out, v)
			return nil
		}
	case nil:
		return e.text("", false)
	case bool:
		if v {
			return e.text("True", true)
		}
		return e.text("False", true)
	case absent:
		return e.text(e.Missing, false)
	}
	value, err := canonical(value)
	if err != nil {
		return err
	}
	numeric := false
	switch value.(type) {
	case nil, bool, string:
		return e.cell(value)
	case int64, uint64, *big.Int, float64, Decimal:
		numeric = true
	}
	if e.scratch, err = appendStr(e.scratch[:0], value); err != nil {
		return err
	}
	return e.text(string(e.scratch), numeric)
}

func (e *csvEncoder) isPlain(s string) bool {
	for i := range len(s) {
		if e.special[s[i]] {
			return false
		}
	}
	return true
}

func (e *csvEncoder) text(s string, numeric bool) error {
	quoted := e.Quoting == QuoteAll || e.Quoting == QuoteNonNumeric && !numeric
	if !quoted && e.isPlain(s) {
		e.out = append(e.out, s...)
		return nil
	}
	if !utf8.ValidString(s) {
		return notUTF8(s)
	}
	start := len(e.out)
	e.out = utf8.AppendRune(e.out, e.Quote)
	body := len(e.out)
	for _, r := range s {
		isEscape := r == e.Escape && r != 0
		switch {
		case r < utf8.RuneSelf && !e.special[r]:
		case r != e.Delimiter && r != e.Quote && !isEscape && r != '\r' && r != '\n' &&
			!strings.ContainsRune(e.LineTerminator, r):
		case e.Quoting == QuoteNone || isEscape || r == e.Quote && e.NoDoubleQuote:
			if e.Escape == 0 {
				return unsupported("the text %.40q needs an Escape character with these options", s)
			}
			e.out = utf8.AppendRune(e.out, e.Escape)
		case r == e.Quote:
			e.out, quoted = utf8.AppendRune(e.out, r), true
		default:
			quoted = true
		}
		e.out = utf8.AppendRune(e.out, r)
	}
	if quoted {
		e.out = utf8.AppendRune(e.out, e.Quote)
	} else {
		e.out = append(e.out[:start], e.out[body:]...)
	}
	return nil
}

// startsLikeFormula looks past apostrophes, so that escaping can be undone without doubt.
func startsLikeFormula(s string) bool {
	s = strings.TrimLeft(s, "'")
	return s != "" && strings.IndexByte("=+-@\t\r", s[0]) >= 0
}
