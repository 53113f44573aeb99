package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/timef"
)

// shownItems bounds each list of the text. The JSON form has them all.
const shownItems = 40

// String describes the import for people, without the notes and the skipped files.
func (s *Summary) String() string {
	length, uniform := s.commonLength()
	head := []string{cell.Count(s.Records, "record"), cell.Count(len(s.Channels), "channel")}
	if uniform {
		head = append(head, length)
	}
	if s.Events > 0 {
		head = append(head, cell.Count(s.Events, "event"))
	}
	if s.Tasks > 0 {
		head = append(head, cell.Count(s.Tasks, "task"))
	}
	if s.First != "" && s.Zoneless {
		head = append(head, s.First+" to "+s.Last+" (no zone)")
	} else if s.First != "" {
		head = append(head, s.First+" to "+s.Last+" (UTC)")
	}
	lines := []string{strings.Join(head, ", ")}
	var channels, fields []string
	for _, c := range s.Channels {
		channels = append(channels, c.line(s.Records, !uniform))
	}
	lines = append(lines, Shorten(channels)...)
	var classes []string
	for _, f := range s.Fields {
		if f.Records < s.Records {
			fields = append(fields, fmt.Sprintf("%s (in %s)", f.Name, humanize.Comma(f.Records)))
		} else {
			fields = append(fields, f.Name)
		}
		if f.Classes != nil && (f.Name == s.Label || f.Name == "split" || f.Type == string(timef.ValueTextList) && f.Name != "comments") {
			classes = append(classes, f.Name+": "+countsText(f.Classes))
		}
	}
	lines = append(append(lines, "fields: "+strings.Join(Shorten(fields), ", ")), classes...)
	for _, e := range s.EventKinds {
		lines = append(lines, fmt.Sprintf("%s events: %s", e.Name, cmp.Or(countsText(e.Classes), humanize.Comma(e.Count))))
	}
	return strings.Join(lines, "\n")
}

// commonLength returns the length and rate of the channels, if they all have the same.
func (s *Summary) commonLength() (string, bool) {
	length := s.Channels[0].length()
	return length, !slices.ContainsFunc(s.Channels, func(c Channel) bool { return c.length() != length })
}

func (c *Channel) length() string {
	steps := cell.Count(c.MaxSteps, "step")
	if c.MinSteps < c.MaxSteps {
		steps = humanize.Comma(c.MinSteps) + " to " + steps
	}
	switch rates := strings.Join(c.Rates, " or "); {
	case rates == string(timef.AxisOrdinal):
		return steps + " without times"
	case rates == string(timef.AxisIrregular):
		return steps + " at irregular times"
	case strings.HasSuffix(rates, "Hz"):
		return steps + " at " + rates
	default:
		return steps + " of " + rates
	}
}

func (c *Channel) line(records int64, withLength bool) string {
	parts := []string{c.Name, cmp.Or(c.Unit, "no unit")}
	if c.Records < records {
		parts = append(parts, "in "+cell.Count(c.Records, "record"))
	}
	if withLength {
		parts = append(parts, c.length())
	}
	parts = append(parts, percent(c.Missing)+" missing")
	if c.Min != nil && c.Mean != nil && c.Max != nil {
		parts = append(parts, "min "+short(*c.Min), "mean "+short(*c.Mean), "max "+short(*c.Max))
	} else if c.Missing < 1 {
		parts = append(parts, strings.Join(c.DTypes, " or "))
	}
	return strings.Join(parts, "  ")
}

// percent shows 0% and 100% only where they are exact.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share < 1 && share > 0.999:
		return ">99.9%"
	}
	return strconv.FormatFloat(math.Round(share*1000)/10, 'f', -1, 64) + "%"
}

// short gives four digits, and whole numbers in full.
func short(number float64) string {
	if size := math.Abs(number); size >= 1000 && size < 1e12 {
		return strconv.FormatFloat(number, 'f', 0, 64)
	}
	return strconv.FormatFloat(number, 'g', 4, 64)
}

func countsText(counts []Count) string {
	var parts []string
	for _, c := range counts {
		parts = append(parts, fmt.Sprintf("%s (%s)", c.Value, humanize.Comma(c.Count)))
	}
	return strings.Join(Shorten(parts), ", ")
}

// Shorten cuts a long list of items short.
func Shorten(items []string) []string {
	if len(items) <= shownItems {
		return items
	}
	return append(items[:shownItems], fmt.Sprintf("and %s more (--json lists all)", humanize.Comma(int64(len(items)-shownItems))))
}

// TimeText spells Unix microseconds.
func TimeText(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.999999")
}
