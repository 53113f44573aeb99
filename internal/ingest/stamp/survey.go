package stamp

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/period"
)

// Survey gathers what the cells of a column say about its layout. The zero value is ready to use.
type Survey struct {
	// Step is that of --freq, if it is given. It tells the unit of numbers that have none.
	Step period.Step
	// Beside is the layout of the same column in other files, if they settle one. It tells the order of dates that fit several.
	Beside *Layout

	dates, numbers int
	// ruledOut holds the orders that some date contradicts, up to the first date that contradicts all the rest.
	ruledOut order
	// fitting counts the dates that fit each order.
	fitting [3]int
	example string
	spans   bool
	dotted  bool
	// months counts the dates like 2021-05, and seasons those of them like 2009/10, whose month is also the next year.
	months, seasons int
	courses         [3]course

	low, high, last float64
	// closest is the least distance between neighbours that differ.
	closest     float64
	firstNumber string
	fractional  bool
	// skips says that some number is more than one above the one before.
	skips bool
	// compact counts the numbers that are valid compact dates, by their length.
	compact [15]int
	// unix describes the numbers that may be Unix times, for each unit.
	unix [len(unixFormats)]unixTimes
}

type unixTimes struct {
	// unlikely counts those that are neither recent nor whole minutes.
	n, unlikely int
}

// course counts how often a reading of the dates rises and falls, and by how many days in all.
type course struct {
	last, days   int64
	rises, falls int
}

func (c *course) turns() int { return min(c.rises, c.falls) }

// compactPatterns are the dates that are written as one number, by their length.
var compactPatterns = map[int]string{4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

// Add takes a trimmed cell that is not missing. One that is no time is ignored, and fails when it is parsed.
func (v *Survey) Add(text []byte) {
	value, kind := cell.Plain(text, '.')
	if kind == cell.NotNumber {
		value, kind = cell.Plain(text, ',')
	}
	if kind != cell.NotNumber {
		v.addNumber(text, value)
		return
	}
	p, ok := scan(text)
	if !ok {
		if _, ok := parseDuration(text); ok {
			v.dates++
		}
		return
	}
	fits := p.orders()
	for i := range v.fitting {
		v.fitting[i] += int(fits >> i & 1)
	}
	if fits&^v.ruledOut == 0 {
		return
	}
	if v.example == "" && (fits != anyOrder || p.dependsOnOrder()) {
		v.example = string(text)
	}
	v.ruledOut |= anyOrder &^ fits
	v.spans, v.dotted = v.spans || p.isSpan, v.dotted || p.dotted
	if year, month := p.items[0], p.items[1]; p.count == 2 && p.period == 0 && year.digits == 4 && !month.isMonth {
		if v.months++; month.value == (year.value+1)%100 {
			v.seasons++
		}
	}
	for i := range v.courses {
		c := &v.courses[i]
		day, _ := p.date(1 << i)
		if v.dates > 0 && day > c.last {
			c.rises++
			c.days += (day - c.last) / Day
		} else if v.dates > 0 && day < c.last {
			c.falls++
			c.days += (c.last - day) / Day
		}
		c.last = day
	}
	v.dates++
}

// orders returns those that most dates fit. Between equals, the earlier dates decide.
func (v *Survey) orders() order {
	var most order
	for i, n := range v.fitting {
		if n == slices.Max(v.fitting[:]) {
			most |= 1 << i
		}
	}
	return cmp.Or(most&^v.ruledOut, most)
}

// Layout returns the one layout that fits the cells so far, and a remark if that took more than reading them.
// The name of the column may state a unit. The error names the flag that settles the matter.
func (v *Survey) Layout(name string, zone *time.Location) (layout *Layout, remark string, err error) {
	if v.numbers > v.dates {
		format, remark, err := v.numberFormat(name)
		if err != nil {
			return nil, "", err
		}
		layout, err := NewLayout(format, zone)
		if unix, _ := v.unixFormat(); err == nil && format == unix {
			layout.count.inferred = true
		}
		return layout, remark, err
	}
	if v.dates == 0 {
		return nil, "", fmt.Errorf("it holds no times in a known spelling; --date-format takes %s", FormatHelp)
	}
	const asMonths = "; if they are months, give --date-format ymd"
	switch changes := v.courses[2].rises + v.courses[2].falls; {
	case v.seasons == v.dates && changes > 0:
		return nil, "", errors.New("dates such as 2009/10 may be years that span two; write one year for each" + asMonths)
	case v.months == v.dates && slices.Contains(Words(name), "week"):
		return nil, "", errors.New("dates such as 2021-05 may be weeks; write those as 2021-W05" + asMonths)
	}
	fits := v.orders()
	// With points, the day comes first unless that would spread the dates out, as it does 24.03.05 and 24.03.06.
	isLikelyDayFirst := fits&dayFirst != 0 && v.courses[0].days <= 2*v.courses[2].days && v.courses[0].last < nextYear
	if v.dotted && isLikelyDayFirst && orderIn(name) != yearFirst {
		fits &^= yearFirst
	}
	// Nearly every date with a short year also fits with the year first, but only the true reading keeps its direction.
	if other := fits &^ yearFirst; v.example != "" && fits&yearFirst != 0 && bits.OnesCount8(uint8(other)) == 1 {
		if turns, otherTurns := v.courses[2].turns(), v.courses[bits.TrailingZeros8(uint8(other))].turns(); turns > 0 && otherTurns == 0 {
			fits = other
		} else if turns == 0 && otherTurns > 0 && !v.dotted {
			fits = yearFirst
		}
	}
	switch {
	case v.example == "":
		fits = yearFirst
	case bits.OnesCount8(uint8(fits)) > 1 && fits&orderIn(name) != 0:
		fits = orderIn(name)
		remark = "dates are read " + fits.String() + ", as the name says"
	case bits.OnesCount8(uint8(fits)) > 1 && v.Beside != nil && fits&v.Beside.order != 0:
		fits = v.Beside.order
		remark = "dates are read " + fits.String() + ", as in the other files"
	case bits.OnesCount8(uint8(fits)) > 1:
		return nil, "", v.ambiguity(fits)
	case fits != yearFirst:
		remark = "dates are read " + fits.String()
	}
	if v.spans {
		remark = strings.TrimPrefix(remark+"; spans are read by their start", "; ")
	}
	return &Layout{order: fits, zone: zone, chosen: v.example != ""}, remark, nil
}

// orderIn returns the order that a name such as "Date (MM/DD/YYYY)" states, or 0.
func orderIn(name string) order {
	switch letters := strings.Join(Words(name), ""); {
	case strings.Contains(letters, "yymmdd"):
		return yearFirst
	case strings.Contains(letters, "ddmmyy"):
		return dayFirst
	case strings.Contains(letters, "mmddyy"):
		return monthFirst
	}
	return 0
}

// Contradicts reports whether a column's name states another unit or order of dates than the layout has.
func (l *Layout) Contradicts(name string) bool {
	if l.Counts() {
		stated, isStated := counters[UnitIn(name)]
		return isStated && stated.unit != l.count.unit
	}
	return l.order != 0 && orderIn(name)&^l.order != 0
}

func (v *Survey) ambiguity(fits order) error {
	var readings, flags string
	for i, flag := range [...]string{"dmy", "mdy", "ymd"} {
		if o := order(1 << i); fits&o != 0 {
			if flags != "" {
				readings, flags = readings+" and ", flags+" or "
			}
			readings, flags = readings+o.String(), flags+"--date-format "+flag
		}
	}
	return fmt.Errorf("dates such as %q can be read %s throughout; give %s, or a pattern such as '%%d/%%m/%%Y'", v.example, readings, flags)
}

// HasDates reports whether most cells are dates or clock times, as opposed to numbers.
func (v *Survey) HasDates() bool { return v.dates > v.numbers }

// IsOpen reports whether more cells could settle what the cells so far do not.
func (v *Survey) IsOpen() bool {
	_, _, err := v.Layout("", nil)
	isOneDottedDay := v.dotted && v.orders() == dayFirst|yearFirst && v.courses[0].days == 0
	return (err != nil || isOneDottedDay) && v.numbers <= v.dates
}

// IsPlain reports whether the cells are dates that can be read in one way only.
func (v *Survey) IsPlain() bool {
	return v.dates > v.numbers && v.seasons < v.dates && (v.example == "" || bits.OnesCount8(uint8(v.ruledOut)) == 2)
}

// ParseAll reads a whole column of trimmed cells, none of them missing, in the given --date-format or else the
// one layout that fits. If one cell is at fault, its index is returned, and otherwise -1.
func ParseAll(name string, cells [][]byte, format string, zone *time.Location, firstYear int) (micros []int64, frame Frame, faulty int, err error) {
	var layout *Layout
	if format != "" {
		layout, err = NewLayout(format, zone)
	} else {
		var survey Survey
		for _, text := range cells {
			survey.Add(text)
		}
		layout, _, err = survey.Layout(name, zone)
	}
	if err != nil {
		return nil, 0, -1, err
	}
	layout.FirstYear = firstYear
	var sequence Sequence
	micros = make([]int64, len(cells))
	for i, text := range cells {
		s, ok := layout.Parse(text)
		if !ok {
			return nil, 0, i, fmt.Errorf("%s %s", cell.Quote(text), layout.Explain(text))
		}
		if i > 0 && s.Frame != frame {
			return nil, 0, i, fmt.Errorf("%s %s", cell.Quote(text), Mismatch(s.Frame, frame))
		}
		micros[i], _ = sequence.Next(s)
		frame = s.Frame
	}
	return micros, frame, -1, nil
}

// Mismatch continues the sentence "the text ..." for a stamp whose frame differs from that of the others.
func Mismatch(found, others Frame) string {
	switch {
	case found == Zoneless && others == UTC:
		return "has no zone, although the other stamps have; --timezone gives it one"
	case found == UTC && others == Zoneless:
		return "has a zone, although the other stamps have none; --timezone gives them one"
	}
	return "is not the same kind of time as the other stamps"
}
