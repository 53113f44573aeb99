package period

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones load on machines without a zone database
)

// Lengths of time in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// Farthest bounds all times, so that differences cannot overflow. It is over 30,000 years.
const Farthest = 1 << 60

var (
	fixedOffset = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?$`)
	zones       sync.Map
)

// Zone returns the zone of an IANA name such as "Europe/Berlin" or of an offset such as "+02:00", and nil for the
// empty name. Equal names give the same pointer. An offset's zone is named in the form "+02:00".
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone := time.UTC
	if parts := fixedOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[2])
		minutes, _ := strconv.Atoi(parts[3])
		seconds, _ := strconv.Atoi(parts[1] + strconv.Itoa(hours*3600+minutes*60))
		zone = time.FixedZone(fmt.Sprintf("%s%02d:%02d", parts[1], hours, minutes), seconds)
	} else if !strings.EqualFold(name, "utc") {
		var err error
		if zone, err = time.LoadLocation(name); err != nil || name == "Local" {
			return nil, fmt.Errorf("%q is not a zone; give a name such as Europe/Berlin, or an offset such as +01:00", name)
		}
	}
	known, _ := zones.LoadOrStore(name, zone)
	return known.(*time.Location), nil
}

// Wall returns what the clocks of a zone show at a time, counted as if it were UTC. A nil zone is UTC.
func Wall(micros int64, zone *time.Location) int64 {
	if zone == nil {
		return micros
	}
	_, offset := time.UnixMicro(micros).In(zone).Zone()
	return micros + int64(offset)*Second
}

// Instant undoes [Wall]. Of a reading that the clocks show twice it takes the first. One that they skip is taken as
// if they had not yet been put forward.
func Instant(wall int64, zone *time.Location) int64 {
	// No zone changes twice in two days, so the offsets a day before and after are all that can apply.
	before := wall - (Wall(wall-Day, zone) - (wall - Day))
	after := wall - (Wall(wall+Day, zone) - (wall + Day))
	if before != after && Wall(before, zone) != wall && Wall(after, zone) == wall {
		return after
	}
	return before
}

// changesWithin reports whether the clocks of a zone are changed between two times.
func changesWithin(zone *time.Location, from, to int64) bool {
	_, end := time.UnixMicro(from).In(zone).ZoneBounds()
	return !end.IsZero() && end.UnixMicro() <= to
}

// Weekday returns the day of the week of a wall-clock reading, counted from Monday as 0.
func Weekday(wall int64) int64 {
	days := floorDiv(wall, Day) + 3
	return days - 7*floorDiv(days, 7)
}

// BusinessEdge returns the first or the last day from Monday to Friday in the month of a wall-clock reading, at the same
// time of day.
func BusinessEdge(wall int64, isLast bool) int64 {
	year, month, day := time.UnixMicro(wall).UTC().Date()
	edge, inwards := wall-int64(day-1)*Day, Day
	if isLast {
		edge, inwards = edge+int64(DaysIn(year, int(month))-1)*Day, -Day
	}
	for Weekday(edge) > 4 {
		edge += inwards
	}
	return edge
}

// DaysIn returns the length of a month. Months past 12 lie in later years.
func DaysIn(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
