package table

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// noteNamesakes tells of series whose names may be one name typed in two ways.
func (l *loader) noteNamesakes() {
	if l.series == nil || len(l.lengths) > 100_000 {
		return
	}
	seen := map[string]string{}
	for _, name := range l.labels[l.seriesSlot].texts {
		key := strings.TrimRight(strings.ToLower(norm.NFKC.String(strings.Join(splitSeries(name)[:len(l.series)], ", "))), ". ")
		if other, found := seen[key]; found {
			l.file.Notef("the series %q and %q are named almost alike, and are kept apart", splitSeries(other)[0], splitSeries(name)[0])
			return
		}
		seen[key] = name
	}
}

// keepSeriesNames makes a column of --series text if its names would be lost or merged as numbers, as "NA" would
// among digits, or "1.1" and "1.10".
func (l *loader) keepSeriesNames() {
	for i, c := range l.series {
		spellings := map[float64]string{}
		for _, key := range l.labels[l.seriesSlot].texts {
			name := splitSeries(key)[i]
			value, kind := cell.Plain([]byte(name), '.')
			if kind == cell.NotNumber && !cell.IsMissing([]byte(name)) {
				break // The field is text already.
			}
			if other, seen := spellings[value]; kind == cell.NotNumber || seen && other != name {
				l.asText[c] = true
				break
			}
			spellings[value] = name
		}
	}
}

// seriesWords are found in the names of columns whose numbers tell series apart.
var seriesWords = wordSet("id subject patient participant user trial run session unit engine machine device station site store item")

// seriesHint names a column that could tell series apart, as the end of a sentence.
func (l *loader) seriesHint() string {
	var names []string
	for _, c := range l.series {
		names = append(names, l.columns[c].Name)
	}
	for slot, channel := range l.channels {
		name := l.columns[channel.column].Name
		isNamed := slices.ContainsFunc(stamp.Words(name), func(word string) bool { return seriesWords[word] })
		if channel.class == classText && len(l.labels[slot].texts) > 1 || isNamed && !l.stats[slot].real {
			return fmt.Sprintf("; if the table holds several series, name their column, as in --series %q", strings.Join(append(names, name), ","))
		}
	}
	return ""
}
