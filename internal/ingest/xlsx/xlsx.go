// Package xlsx reads a sheet of an Excel workbook as a table.
//
// It parses the sheet's XML itself, in one pass. Libraries that stream rows give either the formatted text,
// which has lost digits, or the raw number without the style that makes it a date.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
)

// Detect says whether a file is a workbook. Excel's lock files, whose names begin with ~$, are not.
func Detect(f *raw.File, head []byte) raw.Match {
	switch isZip := bytes.HasPrefix(head, []byte("PK\x03\x04")); {
	case isZip && (f.Ext() == ".xlsx" || f.Ext() == ".xlsm" || bytes.Contains(head, []byte("xl/workbook.xml")) || bytes.Contains(head, []byte("xl/worksheets/"))):
		return raw.Certain
	case f.Ext() == ".xlsx" && !strings.HasPrefix(f.Base(), "~$"):
		return raw.Likely
	}
	return raw.NoMatch
}

type sheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
}

type workbook struct {
	file    *raw.File
	archive *zip.Reader
	sheets  []sheet
	// parts maps the IDs of sheets, and "sharedStrings" and "styles", to their paths in the archive.
	parts   map[string]string
	is1904  bool
	strings []string
	styles  []style
	// decimalComma says that stored numbers must be written like those that --decimal is given for.
	decimalComma bool
}

// largestPart bounds the parts that are held in memory, which are all but the sheets.
const largestPart = 1 << 30

// Source returns the rows of the sheet that --sheet names, or else of the first visible one that holds a table.
func Source(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	w, err := open(f)
	if err != nil {
		return nil, err
	}
	if w.decimalComma = opts.Decimal == ","; w.is1904 && strings.EqualFold(opts.DateFormat, "excel") {
		return nil, errors.New("the workbook counts days from 1904, and --date-format excel from 1900; format the cells as dates, and leave the flag out")
	}
	var names []string
	for _, s := range w.sheets {
		names = append(names, s.Name)
	}
	candidates := slices.DeleteFunc(slices.Clone(w.sheets), func(s sheet) bool { return s.State != "" && s.State != "visible" })
	if opts.Sheet != "" {
		i := slices.IndexFunc(names, func(name string) bool {
			return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(opts.Sheet))
		})
		if number, err := strconv.Atoi(opts.Sheet); i < 0 && err == nil && number <= len(names) {
			i = number - 1
		}
		if i < 0 {
			return nil, fmt.Errorf("--sheet: there is no sheet %q; the sheets are %s", opts.Sheet, strings.Join(names, ", "))
		}
		candidates = w.sheets[i : i+1]
	}
	var chosen *writtenSheet
	for _, s := range candidates {
		written, err := w.write(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("sheet %s: %w", s.Name, err)
		}
		if chosen == nil || chosen.size == 0 || written.isTable() {
			chosen = written
		}
		if written.isTable() {
			break
		}
	}
	if chosen == nil {
		return nil, errors.New("the workbook has no visible sheet; name one with --sheet")
	}
	if len(names) > 1 && opts.Sheet == "" {
		f.Notef("only the sheet %s is read, of %s (--sheet)", chosen.name, strings.Join(names, ", "))
	}
	if chosen.repeated > 0 {
		f.Notef("cells that are merged over several rows give their value to each of them")
	}
	if chosen.unevaluated > 0 {
		f.Notef("%d formulas have no stored result and are read as empty; open the workbook in a spreadsheet program and save it", chosen.unevaluated)
	}
	source := delimited.Sheet(f, func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(chosen.file, 0, chosen.size)), nil
	})
	source.StoresNumbers, source.CodeColumns = true, chosen.codes.Lossy
	return source, nil
}

func open(f *raw.File) (*workbook, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	w := &workbook{file: f, parts: map[string]string{}}
	if w.archive, err = zip.NewReader(content, content.Size()); err != nil {
		return nil, fmt.Errorf("the workbook is damaged, has a password, or is in the old .xls format; save it again as .xlsx (%w)", err)
	}
	var book struct {
		Properties struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheet `xml:"sheets>sheet"`
	}
	var relations struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(w.decode("xl/workbook.xml", &book), w.decode("xl/_rels/workbook.xml.rels", &relations)); err != nil {
		return nil, err
	}
	w.sheets, w.is1904 = book.Sheets, book.Properties.Date1904 == "1" || book.Properties.Date1904 == "true"
	for _, relation := range relations.All {
		target, isAbsolute := strings.CutPrefix(relation.Target, "/")
		if !isAbsolute {
			target = path.Join("xl", target)
		}
		w.parts[relation.ID], w.parts[path.Base(relation.Type)] = target, target
	}
	return w, errors.Join(w.readStrings(), w.readStyles())
}

func (w *workbook) openPart(name string) (io.ReadCloser, error) {
	for _, part := range w.archive.File {
		if strings.EqualFold(strings.ReplaceAll(part.Name, `\`, "/"), name) {
			return part.Open()
		}
	}
	return nil, fmt.Errorf("the workbook lacks its part %q; save it again as .xlsx", name)
}

func (w *workbook) decode(name string, into any) error {
	part, err := w.openPart(name)
	if err != nil {
		return err
	}
	defer part.Close()
	if err := xml.NewDecoder(io.LimitReader(part, largestPart)).Decode(into); err != nil {
		return fmt.Errorf("the workbook's part %s is damaged: %w", name, err)
	}
	return nil
}

// richText is a string, or runs of it in different fonts.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

// sharedStrings decodes one string at a time, so that only their text is held.
type sharedStrings []string

func (s *sharedStrings) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	var item richText
	err := decoder.DecodeElement(&item, &start)
	*s = append(*s, item.Text+strings.Join(item.Runs, ""))
	return err
}

func (w *workbook) readStrings() error {
	if w.parts["sharedStrings"] == "" {
		return nil
	}
	var shared struct {
		Items sharedStrings `xml:"si"`
	}
	err := w.decode(w.parts["sharedStrings"], &shared)
	w.strings = shared.Items
	return err
}
