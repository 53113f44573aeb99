package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// style is what a cell's number format makes of its number.
type style uint8

const (
	plainStyle style = iota
	dateStyle
	clockStyle
	durationStyle
)

var (
	elapsedCode = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// literals are the parts of a format that are shown as they are, and its colours and locales.
	literals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|general`)
)

func styleOf(id int, code string) style {
	code = strings.ToLower(code)
	bare := literals.ReplaceAllString(code, "")
	switch {
	case elapsedCode.MatchString(code), code == "" && id == 46:
		return durationStyle
	case strings.ContainsAny(bare, "yd"):
		return dateStyle
	case strings.ContainsAny(bare, "hs"):
		return clockStyle
	case strings.Contains(bare, "mm"):
		return dateStyle
	case code != "":
		return plainStyle
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return clockStyle
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateStyle
	}
	return plainStyle
}

func (w *workbook) readStyles() error {
	if w.parts["styles"] == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	if err := w.decode(w.parts["styles"], &sheet); err != nil {
		return err
	}
	codes := map[int]string{}
	for _, f := range sheet.Formats {
		codes[f.ID] = f.Code
	}
	for _, f := range sheet.Cells {
		w.styles = append(w.styles, styleOf(f.ID, codes[f.ID]))
	}
	return nil
}

// formatSerial writes a number of days as the date, time of day or duration that its style shows, to the millisecond.
// It returns "" for a number that no spreadsheet shows as one.
func (w *workbook) formatSerial(days float64, s style) string {
	const lastDay, unixDay1900, unixDay1904 = 2_958_466, 25569, 24107
	if days < 0 || !(days < lastDay) {
		return ""
	}
	micros := int64(math.Round(days*float64(stamp.Day/stamp.Millisecond))) * stamp.Millisecond
	switch {
	case s == durationStyle || s == clockStyle && days >= 1 && days < 366:
		return fmt.Sprintf("%d days %s", micros/stamp.Day, stamp.TimeOfDay.Format(micros))
	case days < 1 && (s == clockStyle || !w.is1904):
		return stamp.TimeOfDay.Format(micros)
	case w.is1904:
		return stamp.Zoneless.Format(micros - unixDay1904*stamp.Day)
	case days < 60: // Excel counts a 29 February 1900
		micros += stamp.Day
	}
	return stamp.Zoneless.Format(micros - unixDay1900*stamp.Day)
}
