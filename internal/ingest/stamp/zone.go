package stamp

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/period"
)

// LoadZone returns the zone that a --timezone names, or nil for the empty name.
func LoadZone(name string) (*time.Location, error) {
	zone, err := period.Zone(name)
	if err != nil {
		return nil, fmt.Errorf("--timezone %w", err)
	}
	return zone, nil
}

// InZone turns a wall-clock reading into Unix time. It takes the first of a time that the zone's clocks show
// twice, and fails for one that they skip.
func InZone(wall int64, zone *time.Location) (micros int64, ok bool) {
	stamp, ok := (&Layout{zone: zone}).place(wall, nil)
	return stamp.Micros, ok
}

// place turns a wall-clock reading into Unix time, by its abbreviation or by the layout's zone.
func (l *Layout) place(wall int64, zoneName []byte) (s Stamp, ok bool) {
	if l.zone != nil {
		// No zone changes twice in two days, so the offsets a day before and after are all that can apply.
		before, after := offsetAt(wall-Day, l.zone), offsetAt(wall+Day, l.zone)
		if before == after && zoneName == nil {
			return Stamp{Micros: wall - before, Frame: UTC, Offset: before}, true
		}
		for _, offset := range [...]int64{before, after} {
			name, actual := time.UnixMicro(wall - offset).In(l.zone).Zone()
			switch {
			case int64(actual)*Second != offset || zoneName != nil && name != string(zoneName):
			case ok:
				s.Fold = s.Offset - offset
			default:
				s, ok = Stamp{Micros: wall - offset, Frame: UTC, Offset: offset}, true
			}
		}
	}
	if ok {
		return s, true
	}
	minutes, ok := zoneMinutes[string(zoneName)]
	if !ok && zoneName != nil && l.zone != nil && strings.ContainsAny(l.zone.String(), "+-") && !strings.Contains(l.zone.String(), "/") {
		return l.place(wall, nil) // An offset says what an unclear name stands for.
	}
	return Stamp{Micros: wall - minutes*Minute, Frame: UTC, Offset: minutes * Minute}, ok
}

func offsetAt(micros int64, zone *time.Location) int64 { return period.Wall(micros, zone) - micros }

// commonZones has a zone for each of the usual rules of daylight saving.
var commonZones = sync.OnceValue(func() (zones []*time.Location) {
	for name := range strings.FieldsSeq(`Europe/Berlin Europe/London Europe/Helsinki America/New_York America/Chicago America/Denver
		America/Los_Angeles America/Anchorage America/Halifax America/St_Johns America/Mexico_City America/Santiago America/Sao_Paulo
		Australia/Sydney Australia/Adelaide Pacific/Auckland Atlantic/Azores Asia/Jerusalem Africa/Cairo Europe/Moscow
		Asia/Tehran Asia/Beirut Asia/Amman America/Havana America/Asuncion Africa/Casablanca`) {
		if zone, err := period.Zone(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

// FoldZone returns the name of a zone whose clocks showed a reading twice, or "".
func FoldZone(wall int64) string {
	for _, zone := range commonZones() {
		if s, _ := (&Layout{zone: zone}).place(wall, nil); s.Fold > 0 {
			return zone.String()
		}
	}
	return ""
}

// ChangingZone returns the name of a zone that has some offset in one season, and changed its clocks within an hour
// of two times. Otherwise it returns "".
func ChangingZone(offset, from, to int64) string {
	for _, zone := range commonZones() {
		if before, after := offsetAt(min(from, to)-Hour, zone), offsetAt(max(from, to)+Hour, zone); before != after && (before == offset || after == offset) {
			return zone.String()
		}
	}
	return ""
}

// IsShownTwice reports whether a zone's clocks show the same at this time and at another.
func IsShownTwice(micros int64, zone *time.Location) bool {
	s, _ := (&Layout{zone: zone}).place(period.Wall(micros, zone), nil)
	return s.Fold > 0
}

// Mark is how far a series' clocks were ahead of UTC at a time.
type Mark struct{ Micros, Offset int64 }

// ZoneOf returns a zone that has all of the offsets: one of those that the table names, else the one fixed offset,
// else a common zone. It returns nil if none fits, and for UTC, which says nothing about a place.
func ZoneOf(marks []Mark, named []*time.Location) *time.Location {
	fits := func(zone *time.Location) bool {
		return !slices.ContainsFunc(marks, func(m Mark) bool { return offsetAt(m.Micros, zone) != m.Offset })
	}
	if len(marks) == 0 {
		return nil
	}
	if i := slices.IndexFunc(named, fits); i >= 0 {
		return named[i]
	}
	if !slices.ContainsFunc(marks, func(m Mark) bool { return m.Offset != marks[0].Offset }) {
		if marks[0].Offset == 0 {
			return nil
		}
		return fixedZone(marks[0].Offset)
	}
	if i := slices.IndexFunc(commonZones(), fits); i >= 0 {
		return commonZones()[i]
	}
	return nil
}

func fixedZone(offset int64) *time.Location {
	zone, _ := period.Zone(time.Unix(0, 0).In(time.FixedZone("", int(offset/Second))).Format("-07:00"))
	return zone
}

// StatedZone reads a cell such as "Europe/Berlin", "+02:00", "-5" or "EDT". The zone of --timezone, if there is one,
// says what its own abbreviations mean. It returns nil for any other text.
func StatedZone(text string, given *time.Location) *time.Location {
	if offset, ok := offsetOfName(text, given); ok {
		return fixedZone(offset)
	}
	if minutes, ok := zoneMinutes[text]; ok {
		return fixedZone(minutes * Minute)
	}
	if hours, kind := cell.Plain([]byte(text), '.'); kind != cell.NotNumber && math.Abs(hours) <= 14 {
		return fixedZone(int64(hours * float64(Hour)))
	} else if kind != cell.NotNumber && len(text) < len("+0530") {
		return nil // -300 may be minutes, or three hours.
	}
	if text == "Z" || text == "GMT" {
		return time.UTC
	}
	zone, _ := period.Zone(text)
	return zone
}

// offsetOfName returns the offset that an abbreviation stands for in a zone, in winter or in summer.
func offsetOfName(name string, zone *time.Location) (offset int64, ok bool) {
	for _, month := range [...]time.Month{time.January, time.July} {
		if own, seconds := time.Date(2024, month, 1, 0, 0, 0, 0, cmp.Or(zone, time.UTC)).Zone(); own == name && zone != nil {
			return int64(seconds) * Second, true
		}
	}
	return 0, false
}

var (
	zoneInName = regexp.MustCompile(`Etc/GMT[+-]\d+|[A-Z][a-z]+(/[A-Z][A-Za-z_]+)+|(?i:UTC|GMT) ?[+-]\d\d?(:?\d\d)?`)
	// alsoWords are the abbreviations that only name a zone in capitals.
	alsoWords = []string{"EST", "WEST", "WET"}
)

// ZoneIn returns the zone that a column's name states, as "Time (UTC)" and "MTU (CET/CEST)" do, or nil. If the name
// has an abbreviation of the given zone, it returns that zone.
func ZoneIn(name string, given *time.Location) *time.Location {
	all := zoneInName.FindAllString(name, -1)
	if len(all) > 1 && !strings.Contains(strings.Join(all, ""), "/") { // "UTC+1/UTC+2" does not say when each holds.
		return given
	}
	for _, found := range all {
		if zone, _ := period.Zone(strings.NewReplacer(" ", "", "utc", "", "gmt", "").Replace(found)); zone != nil {
			return zone
		}
	}
	var names []string
	for _, word := range Words(name) {
		switch word = strings.ToUpper(word); {
		case word == "UTC" || word == "GMT":
			return time.UTC
		case isZoneName([]byte(word)) && (strings.Contains(name, word) || !slices.Contains(alsoWords, word)):
			names = append(names, word)
		}
	}
	if len(names) == 0 {
		return nil
	} else if len(names) == 1 && given == nil {
		return fixedZone(zoneMinutes[names[0]] * Minute)
	}
	for _, zone := range append([]*time.Location{given}, commonZones()...) {
		if !slices.ContainsFunc(names, func(name string) bool { _, ok := offsetOfName(name, zone); return !ok }) && (zone == given || len(names) > 1) {
			return zone
		}
	}
	return fixedZone(zoneMinutes[names[0]] * Minute)
}
