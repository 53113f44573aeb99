package xlsx

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// The limits of the format.
const (
	mostRows    = 1 << 20
	mostColumns = 1 << 14
)

// writtenSheet is a sheet as comma-separated text in a scratch file, with row n on line n.
type writtenSheet struct {
	name string
	file *os.File
	size int64
	// numbers counts the cells with numbers, and wideRows the rows with several cells.
	numbers, wideRows, unevaluated int
	// merges are those that the sheet lists, and repeated counts the bytes written for them.
	merges   merges
	repeated int
	// codes finds the columns that stay text. Other numbers that are stored as text are read as numbers.
	codes cell.Spellings[int]
}

// isTable tells data from a page of notes.
func (s *writtenSheet) isTable() bool {
	return s.numbers >= 2 || s.wideRows >= 2 && s.numbers+s.wideRows > 2
}

// sheetWriter follows the XML of a sheet.
type sheetWriter struct {
	*workbook
	writtenSheet
	out *bufio.Writer

	// row and column are those of the current cell, from 1. line and commas say how far out has come.
	row, column, line, commas, filled int
	kind                              string
	style                             style
	text                              []byte
	inText, inPhonetics, hasFormula   bool

	// known are the merges that an earlier pass found. reaching has those that have begun, by column, and due the
	// columns that the current row has yet to get from them.
	known    merges
	reaching map[int]mergedCell
	due      []int
}

// write needs a second pass for a sheet with merged cells, which are listed after the rows.
func (w *workbook) write(ctx context.Context, s sheet) (*writtenSheet, error) {
	written, err := w.writeMerged(ctx, s, nil)
	if err != nil || len(written.merges) == 0 {
		return written, err
	}
	return w.writeMerged(ctx, s, written.merges)
}

func (w *workbook) writeMerged(ctx context.Context, s sheet, known merges) (*writtenSheet, error) {
	part, err := w.openPart(w.parts[s.ID])
	if err != nil {
		return nil, err
	}
	defer part.Close()
	scratch, err := w.file.Scratch()
	if err != nil {
		return nil, err
	}
	sw := &sheetWriter{
		workbook: w, writtenSheet: writtenSheet{name: s.Name, file: scratch, merges: merges{}}, out: bufio.NewWriter(scratch), line: 1,
		known: known, reaching: map[int]mergedCell{},
	}
	if err := sw.convert(ctx, part); err != nil {
		return nil, err
	}
	if err := sw.out.Flush(); err != nil {
		return nil, err
	}
	sw.size, err = scratch.Seek(0, io.SeekCurrent)
	return &sw.writtenSheet, err
}

func (w *sheetWriter) convert(ctx context.Context, part io.Reader) error {
	decoder := xml.NewDecoder(part)
	for depth := 0; ; {
		token, err := decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			err = w.start(ctx, token)
		case xml.CharData:
			if w.inText {
				w.text = append(w.text, token...)
			}
		case xml.EndElement:
			depth--
			w.inText, w.inPhonetics = false, w.inPhonetics && token.Name.Local != "rPh"
			if token.Name.Local == "c" {
				err = w.endCell()
			} else if token.Name.Local == "row" && w.line == w.row {
				err = w.repeatMerged(mostColumns + 1)
			}
		}
		if errors.Is(err, io.EOF) && depth == 0 {
			return nil
		} else if err != nil && ctx.Err() == nil {
			return fmt.Errorf("row %d is damaged: %w", w.row, err)
		} else if err != nil {
			return err
		}
	}
}

func (w *sheetWriter) start(ctx context.Context, element xml.StartElement) error {
	attribute := func(name string) string {
		for _, a := range element.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	switch element.Name.Local {
	case "row":
		number, err := strconv.Atoi(attribute("r"))
		if err != nil {
			number = w.row + 1
		}
		if number <= w.row || number > mostRows {
			return fmt.Errorf("row %d cannot follow it", number)
		}
		w.row, w.column = number, 0
		w.beginRow()
		return ctx.Err()
	case "mergeCell":
		return w.merges.add(attribute("ref"))
	case "c":
		column := placeOf(attribute("r")).column
		if column == 0 {
			column = w.column + 1
		}
		if column <= w.column || column > mostColumns {
			return fmt.Errorf("the cell %q is out of place", attribute("r"))
		}
		w.column, w.kind, w.style, w.text, w.hasFormula = column, attribute("t"), plainStyle, w.text[:0], false
		if index, err := strconv.ParseUint(attribute("s"), 10, 31); err == nil && int(index) < len(w.styles) {
			w.style = w.styles[index]
		}
	case "v", "t":
		w.inText = !w.inPhonetics
	case "rPh":
		w.inPhonetics = true
	case "f":
		w.hasFormula = true
	}
	return nil
}

// escape is how the format writes a character that XML cannot hold.
var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// quoting keeps a row on one line. The reader turns the carriage returns into line feeds again.
var quoting = strings.NewReplacer(`"`, `""`, "\r\n", "\r", "\n", "\r")

func (w *sheetWriter) endCell() error {
	if len(bytes.TrimSpace(w.text)) == 0 {
		if w.hasFormula && w.kind != "str" {
			w.unevaluated++
		}
		return nil
	}
	text := string(w.text)
	switch w.kind {
	case "s":
		index, err := strconv.ParseUint(text, 10, 31)
		if err != nil || int(index) >= len(w.strings) {
			return fmt.Errorf("a cell refers to the text %q of %d", text, len(w.strings))
		}
		text = w.strings[index]
	case "b":
		text = strconv.FormatBool(text != "0" && text != "false")
	case "", "n":
		w.numbers++
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			text = w.formatNumber(number, text)
		}
	}
	if w.kind == "s" || w.kind == "str" || w.kind == "inlineStr" {
		w.codes.Add(w.column-1, text)
	}
	if strings.Contains(text, "_x") {
		text = escape.ReplaceAllStringFunc(text, func(match string) string {
			code, _ := strconv.ParseUint(match[2:6], 16, 16)
			return string(rune(code))
		})
	}
	if strings.ContainsAny(text, ",\"\r\n") {
		text = `"` + quoting.Replace(text) + `"`
	}
	if err := w.repeatMerged(w.column); err != nil {
		return err
	}
	if lastRow, isMerged := w.known[place{w.row, w.column}]; isMerged {
		w.reaching[w.column] = mergedCell{text, lastRow}
	}
	w.writeCell(w.column, text)
	w.text = w.text[:0]
	return nil
}

func (w *sheetWriter) writeCell(column int, text string) {
	for ; w.line < w.row; w.line++ {
		w.commas, w.filled = 0, 0
		_ = w.out.WriteByte('\n') // Flush reports the errors of out
	}
	for ; w.commas < column-1; w.commas++ {
		_ = w.out.WriteByte(',')
	}
	if w.filled++; w.filled == 2 {
		w.wideRows++
	}
	_, _ = w.out.WriteString(text)
}

// formatNumber writes a cell's number as a time if its style says so, and otherwise in the fewest digits.
func (w *sheetWriter) formatNumber(number float64, written string) string {
	if w.style != plainStyle {
		if text := w.formatSerial(number, w.style); text != "" {
			return text
		}
	}
	if len(written) >= len("0.1000000000000001") && strings.Contains(written, ".") {
		written = strconv.FormatFloat(number, 'g', -1, 64)
	}
	if w.decimalComma {
		return strings.Replace(written, ".", ",", 1)
	}
	return written
}
