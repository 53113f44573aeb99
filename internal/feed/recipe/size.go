package recipe

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxCount bounds counts of steps and microseconds, so that a few of them can be added without overflow.
const maxCount = 1 << 60

// Size is a count of steps or a duration. The zero Size is unset.
type Size struct {
	Steps    int64    `json:"steps,omitzero"`
	Duration *big.Rat `json:"duration,omitzero"` // microseconds
}

// IsZero reports whether the size is unset.
func (s Size) IsZero() bool { return s.Steps == 0 && s.Duration == nil }

func (s Size) String() string {
	if s.Duration != nil {
		return FormatDuration(s.Duration)
	}
	return strconv.FormatInt(s.Steps, 10)
}

// Bound is an end of a range of time: a distance from the record's start, from its end if negative, or a date.
// The zero Bound is step 0.
type Bound struct {
	Size
	Date *int64 `json:"date,omitzero"` // Unix microseconds; a date without a zone counts as UTC
	Open bool   `json:"open,omitzero"` // the record's end
	// Zone is the date's distance from UTC in seconds, if it has a zone. Date has it applied already.
	Zone *int `json:"-"`
}

// IsZero reports whether the bound is the record's start.
func (b Bound) IsZero() bool { return b.Size.IsZero() && b.Date == nil && !b.Open }

var (
	// Exponents are short, since a Rat spells out its zeros.
	decimalPattern  = regexp.MustCompile(`^[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?$`)
	quantityPattern = regexp.MustCompile(`^([-+.\deE]*[.\d])? ?(\pL+)$`)
)

var timeUnits = []struct {
	micros int64
	names  []string
}{
	{7 * 86400e6, []string{"w", "week", "weeks"}},
	{86400e6, []string{"d", "day", "days"}},
	{3600e6, []string{"h", "hr", "hour", "hours"}},
	{60e6, []string{"min", "mins", "minute", "minutes"}},
	{1e6, []string{"s", "sec", "secs", "second", "seconds"}},
	{1e3, []string{"ms"}},
	{1, []string{"us", "µs", "μs"}},
}

// parseDecimal reads a decimal number exactly. Leading zeros do not make it octal.
func parseDecimal(text string) (*big.Rat, bool) {
	if !decimalPattern.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func parseQuantity(text string) (amount *big.Rat, unit string, ok bool) {
	match := quantityPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, "", false
	}
	if match[1] == "" {
		return big.NewRat(1, 1), match[2], true
	}
	amount, ok = parseDecimal(match[1])
	return amount, match[2], ok
}

// parseDuration reads text such as 30min or 1.5h as microseconds. A bare m could be minutes or months, and
// pandas writes MS for months, so neither is a unit.
func parseDuration(text string) (*big.Rat, bool) {
	amount, unit, ok := parseQuantity(text)
	if !ok || unit == "MS" {
		return nil, false
	}
	for _, known := range timeUnits {
		for _, name := range known.names {
			if strings.EqualFold(name, unit) {
				amount.Mul(amount, big.NewRat(known.micros, 1))
				return amount, new(big.Rat).Abs(amount).Cmp(big.NewRat(maxCount, 1)) < 0
			}
		}
	}
	return nil, false
}

// parsePeriod reads a rate such as 100Hz, or a duration, as microseconds a step.
func parsePeriod(text string) (*big.Rat, bool) {
	amount, unit, ok := parseQuantity(text)
	if !ok || amount.Sign() <= 0 {
		return nil, false
	}
	switch strings.ToLower(unit) {
	case "hz":
		return amount.Quo(big.NewRat(1e6, 1), amount), true
	case "khz":
		return amount.Quo(big.NewRat(1e3, 1), amount), true
	}
	return parseDuration(text)
}

func parseDate(text string) (Bound, bool) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.RFC3339} {
		if date, err := time.Parse(layout, text); err == nil {
			micros := date.UnixMicro()
			bound := Bound{Date: &micros}
			if _, seconds := date.Zone(); strings.HasSuffix(layout, "Z07:00") {
				bound.Zone = &seconds
			}
			return bound, true
		}
	}
	return Bound{}, false
}

// FormatDuration writes microseconds in the largest unit of which they are a whole number.
func FormatDuration(micros *big.Rat) string {
	for _, unit := range timeUnits[1:] {
		if count := new(big.Rat).Quo(micros, big.NewRat(unit.micros, 1)); count.IsInt() {
			return count.RatString() + unit.names[0]
		}
	}
	value, _ := micros.Float64()
	return fmt.Sprintf("%.6gus", value)
}

// FormatPeriod writes a period below one second as a rate, and a longer one as a duration.
func FormatPeriod(micros *big.Rat) string {
	if rate, _ := new(big.Rat).Quo(big.NewRat(1e6, 1), micros).Float64(); rate > 1 {
		return fmt.Sprintf("%.9gHz", rate)
	}
	return FormatDuration(micros)
}
