package stamp

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/period"
)

// counter reads times that are written as a count of some unit.
type counter struct {
	name string
	// unit is in microseconds, and 0 for nanoseconds.
	unit   int64
	frame  Frame
	origin int64
	// precision is what the result is rounded to, if more than a microsecond.
	precision int64
	// inferred says that the unit was told from the size of some numbers, so others must be of that size too.
	inferred bool
}

var counters = func() map[string]counter {
	all := map[string]counter{}
	add := func(c counter, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = c
		}
	}
	add(counter{name: "Unix seconds", unit: Second, frame: UTC}, "unix unix-s unix_s epoch %s s")
	add(counter{name: "Unix milliseconds", unit: Millisecond, frame: UTC}, "unix-ms unix_ms ms")
	add(counter{name: "Unix microseconds", unit: 1, frame: UTC}, "unix-us unix_us us")
	add(counter{name: "Unix nanoseconds", frame: UTC}, "unix-ns unix_ns ns")
	// A serial day is a float64, whose last digits are noise. Spreadsheets keep milliseconds.
	add(counter{name: "spreadsheet days", unit: Day, frame: Zoneless, origin: -25569 * Day, precision: Millisecond}, "excel")
	add(counter{name: "steps", unit: 1, frame: Steps}, "steps")
	for name, unit := range map[string]int64{
		"nanoseconds": 0, "microseconds": 1, "milliseconds": Millisecond, "seconds": Second,
		"minutes": Minute, "hours": Hour, "days": Day,
	} {
		add(counter{name: name, unit: unit, frame: Elapsed}, name)
	}
	return all
}()

// Numbers may be Unix times if they fall between the first two of these seconds, in 1973 and 2128. Before the third,
// in 2000, a counter since boot is as likely. No time lies past the last, in the year 10000.
const firstUnix, lastUnix, likelyUnix, endOfTime = 100_000_000, 5_000_000_000, 946_684_800, 253_402_300_800

var unixFormats = [...]string{"unix", "unix-ms", "unix-us", "unix-ns"}

// unixUnit returns the place in unixFormats of the one unit in which a number may be a Unix time, or -1.
func unixUnit(text []byte) int {
	value, _ := cell.Plain(text, '.')
	return unixUnitOf(value)
}

func unixUnitOf(value float64) int {
	for i := range unixFormats {
		if scale := math.Pow10(3 * i); value >= firstUnix*scale && value < lastUnix*scale {
			return i
		}
	}
	return -1
}

func (c *counter) parse(text []byte) (Stamp, bool) {
	if day, clock, found := bytes.Cut(text, []byte(" ")); found && c.frame == Zoneless && bytes.IndexByte(clock, ':') > 0 {
		s, isDay := c.parse(day)
		p, isClock := scan(clock)
		return Stamp{Micros: s.Micros + p.clock, Frame: Zoneless}, isDay && s.Micros%Day == 0 && isClock && p.count == 0 && !p.hasOffset && p.zoneName == nil
	}
	micros, ok := c.exact(text)
	if !ok {
		value, kind := cell.Number(text, '.')
		if kind == cell.NotNumber {
			value, kind = cell.Number(text, ',')
		}
		if c.frame == Steps && value != math.Trunc(value) {
			return Stamp{}, false
		}
		if value *= max(float64(c.unit), 1e-3); kind == cell.NotNumber || math.Abs(value) >= period.Farthest {
			return Stamp{}, false
		}
		micros = int64(math.Round(value))
	}
	if c.precision > 0 {
		micros += c.precision / 2
		micros -= (micros%c.precision + c.precision) % c.precision
	}
	if c.frame == UTC && micros >= endOfTime*Second {
		return Stamp{}, false
	}
	return Stamp{Micros: c.origin + micros, Frame: c.frame}, !c.inferred || micros >= firstUnix*Second && micros < lastUnix*Second
}

// exact reads digits with a fraction without passing through a float64, which is too short for nanoseconds.
func (c *counter) exact(text []byte) (micros int64, ok bool) {
	var whole uint64
	n := 0
	for ; n < len(text) && n < 19 && isDigit(text[n]); n++ {
		whole = whole*10 + uint64(text[n]-'0')
	}
	var fraction float64
	if n < len(text) {
		var kind cell.Kind
		if text[n] != '.' && text[n] != ',' || c.frame == Steps || bytes.ContainsAny(text[n:], "eE") {
			return 0, false
		}
		if fraction, kind = cell.Plain(text[n:], text[n]); kind == cell.NotNumber {
			return 0, false
		}
	}
	if c.unit == 0 {
		return int64(whole / 1000), n > 0
	}
	return int64(whole)*c.unit + int64(math.Round(fraction*float64(c.unit))), n > 0 && float64(whole)*float64(c.unit) < period.Farthest
}

var unitWords = map[string]string{
	"s": "seconds", "sec": "seconds", "secs": "seconds", "second": "seconds", "seconds": "seconds",
	"ms": "milliseconds", "msec": "milliseconds", "millis": "milliseconds", "milliseconds": "milliseconds",
	"us": "microseconds", "µs": "microseconds", "μs": "microseconds", "usec": "microseconds", "micros": "microseconds",
	"microseconds": "microseconds", "ns": "nanoseconds", "nanos": "nanoseconds", "nanoseconds": "nanoseconds",
	"min": "minutes", "mins": "minutes", "minutes": "minutes", "h": "hours", "hr": "hours", "hrs": "hours", "hours": "hours",
	"d": "days", "days": "days",
}

// Words returns the words of a column's name in lower case. "elapsedTime_ms" has three.
func Words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// UnitIn returns the --date-format of the unit that a name such as "Time (ms)" states, or "".
func UnitIn(name string) (format string) {
	for _, word := range Words(name) {
		if unit, ok := unitWords[word]; ok {
			format = unit
		}
	}
	return format
}

// NamesSteps reports whether a column's name is one that forecasting libraries give to step numbers.
func NamesSteps(name string) bool {
	return slices.Contains([]string{"timeidx", "timeindex", "tidx", "timestep", "stepidx", "stepindex", "ds"}, strings.Join(Words(name), ""))
}
