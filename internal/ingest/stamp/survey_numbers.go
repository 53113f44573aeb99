package stamp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

func (v *Survey) addNumber(text []byte, value float64) {
	if v.numbers == 0 {
		v.low, v.high, v.last = value, value, value
		v.firstNumber = string(text)
	}
	v.numbers++
	v.low, v.high = min(v.low, value), max(v.high, value)
	v.fractional = v.fractional || value != math.Trunc(value)
	if distance := math.Abs(value - v.last); distance > 0 && (v.closest == 0 || distance < v.closest) {
		v.closest = distance
	}
	v.skips, v.last = v.skips || value > v.last+1, value
	if pattern, known := compactPatterns[len(text)]; known && string(text[:2]) >= "15" && string(text[:2]) <= "21" {
		if _, _, ok := matchPattern(pattern, text, 0); ok {
			v.compact[len(text)]++
		}
	}
	if unit := unixUnitOf(value); unit >= 0 {
		v.unix[unit].n++
		const decade = 10 * 365 * 86400
		seconds := value / math.Pow10(3*unit)
		if (seconds < likelyUnix || seconds > float64(nextYear/Second+decade)) && math.Mod(seconds, 60) != 0 {
			v.unix[unit].unlikely++
		}
	}
}

// compactWidth returns the length of the numbers if they are dates such as 20240131, and otherwise 0. Years and
// hours are too much like other numbers to allow for any exception.
func (v *Survey) compactWidth() int {
	for width, n := range v.compact {
		if n > 0 && (n == v.numbers || width != len("2024") && width != len("2024013110") && 5*n >= 4*v.numbers) {
			return width
		}
	}
	return 0
}

// IsCalendar reports whether the cells are numbers that look like dates or Unix times.
func (v *Survey) IsCalendar() bool {
	_, isLikely := v.unixFormat()
	return v.numbers > v.dates && (v.compactWidth() > 4 || isLikely)
}

// MayBeUnix reports whether the cells are numbers as large as Unix times, however unlikely their dates.
func (v *Survey) MayBeUnix() bool {
	format, _ := v.unixFormat()
	return v.numbers > v.dates && format != ""
}

// MayBeSerial reports whether the cells are numbers in the range of a spreadsheet's dates.
func (v *Survey) MayBeSerial() bool { return v.numbers > v.dates && v.low > 10000 && v.high < 80000 }

// IsUnix reports whether the cells of a column with this name are read as Unix times.
func (v *Survey) IsUnix(name string) bool {
	layout, _, err := v.Layout(name, nil)
	return err == nil && layout.count != nil && layout.count.frame == UTC
}

// IsTooFine reports whether the numbers are elapsed times of which some are less than a microsecond apart.
func (v *Survey) IsTooFine(l *Layout) bool {
	return l.count != nil && l.count.frame == Elapsed && v.closest > 0 && v.closest*max(float64(l.count.unit), 1e-3) < 0.99
}

// unixFormat returns the unit in which most numbers may be Unix times, and whether their dates are likely ones.
func (v *Survey) unixFormat() (format string, isLikely bool) {
	commonest, all := 0, 0
	for i, times := range v.unix {
		if all += times.n; times.n > v.unix[commonest].n {
			commonest = i
		}
	}
	if 2*all <= v.numbers {
		return "", false
	}
	return unixFormats[commonest], 2*v.unix[commonest].unlikely < v.unix[commonest].n
}

// unitOfStep returns the unit in which the closest numbers are about one Step apart, or "". Units are so far apart
// that only one can fit.
func (v *Survey) unitOfStep() string {
	for name, count := range counters {
		if count.frame == Elapsed && v.Step.Period.Num > 0 {
			if steps := v.closest * max(float64(count.unit), 1e-3) / v.Step.MeanLength(); steps > 0.5 && steps < 1.5 {
				return name
			}
		}
	}
	return ""
}

var unixOf = map[string]string{"seconds": "unix", "milliseconds": "unix-ms", "microseconds": "unix-us", "nanoseconds": "unix-ns"}

// finerThan has the likeliest unit of a counter that is as large as a Unix time.
var finerThan = map[string]string{"unix": "milliseconds", "unix-ms": "microseconds", "unix-us": "nanoseconds", "unix-ns": "nanoseconds"}

func (v *Survey) numberFormat(name string) (format, remark string, err error) {
	words, unit, width := Words(name), UnitIn(name), v.compactWidth()
	unix, isLikely := v.unixFormat()
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	// A counter since boot can be as large as a Unix time, and then has a finer unit.
	finer := v.unitOfStep()
	if unix == "" || unixOf[finer] == "" || counters[finer].unit >= counters[unix].unit {
		finer = ""
	}
	saysUnix := has("unix", "epoch", "unixtime")
	mayCount := !saysUnix && (!isLikely || has("elapsed", "uptime", "boot", "monotonic", "ticks"))
	switch {
	case unit != "" && !saysUnix && (mayCount || unixOf[unit] != unix):
		return unit, "numbers are read as elapsed " + unit, nil
	case unixOf[unit] != "":
		format = unixOf[unit]
	case width == 10 && !saysUnix:
		return "", "", fmt.Errorf("numbers such as %s can be dates with an hour, or Unix times; give --date-format %%Y%%m%%d%%H or --date-format unix", v.firstNumber)
	case width >= 8 && width != 10, width > 0 && width < 8 && has("year", "yr", "jahr", "date", "month", "period", "ds", "yyyymm", "start"):
		return compactPatterns[width], "numbers are read as dates in the layout " + compactPatterns[width], nil
	case finer != "" && mayCount:
		return finer, "numbers are read as elapsed " + finer + ", the one unit that fits --freq", nil
	case unix != "" && !saysUnix && (mayCount || finer != ""):
		first, _ := (&counter{unit: counters[unix].unit}).parse([]byte(v.firstNumber))
		return "", "", fmt.Errorf("numbers such as %s may count from a device's start, or be the Unix time %s; "+
			"give their unit, as in --date-format %s, or --date-format %s for Unix times", v.firstNumber, UTC.Format(first.Micros), cmp.Or(finer, finerThan[unix]), unix)
	case unix != "":
		format = unix
	case v.MayBeSerial() && (has("date", "datetime", "timestamp", "datum", "ds") || v.fractional && v.unitOfStep() == ""):
		return "", "", fmt.Errorf("numbers such as %s may be a spreadsheet's serial dates; if so give --date-format excel, "+
			"or else their unit, as in --date-format seconds, or --time none if they are no times", v.firstNumber)
	case width == len("202401") && v.skips:
		return "", "", fmt.Errorf("numbers such as %s may be months; if so give --date-format %%Y%%m, and otherwise %s", v.firstNumber, FormatHelp)
	case !v.fractional && (!v.skips || NamesSteps(name) || has("step")):
		return "steps", "numbers are read as steps, which give an order but no times", nil
	case v.unitOfStep() != "":
		return v.unitOfStep(), "numbers are read as elapsed " + v.unitOfStep() + ", the one unit that fits --freq", nil
	default:
		return "", "", fmt.Errorf("numbers such as %s have no unit; --date-format takes %s", v.firstNumber, FormatHelp)
	}
	return format, "numbers are read as " + counters[format].name, nil
}
