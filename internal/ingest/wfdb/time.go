package wfdb

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

var decimal = regexp.MustCompile(`^(\d{1,20}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?$`)

// parseRate reads a rate exactly. A long decimal is a rounded fraction: 0.0166666666667 is one a minute.
func parseRate(text string) (*big.Rat, error) {
	parts := decimal.FindStringSubmatch(text)
	rate := new(big.Rat)
	if parts != nil {
		rate.SetString(text)
	}
	if rate.Sign() <= 0 {
		return nil, fmt.Errorf("the rate must be a positive number of hertz, but is %.40q", text)
	}
	const roundedFrom = 10 // significant digits; WFDB writes 12
	digits := len(strings.Trim(strings.ReplaceAll(parts[1], ".", ""), "0"))
	if digits < roundedFrom {
		return rate, nil
	}
	tolerance, _ := new(big.Rat).SetString("1e-" + strconv.Itoa(min(digits, 15)-1))
	return simplestNear(rate, tolerance.Mul(tolerance, rate)), nil
}

// simplestNear returns the first convergent of x's continued fraction that is within tolerance of x.
func simplestNear(x, tolerance *big.Rat) *big.Rat {
	num, den := new(big.Int).Set(x.Num()), new(big.Int).Set(x.Denom())
	p, previousP, q, previousQ := big.NewInt(1), big.NewInt(0), big.NewInt(0), big.NewInt(1)
	for {
		term, rest := new(big.Int).QuoRem(num, den, new(big.Int))
		p, previousP = previousP.Add(previousP, new(big.Int).Mul(term, p)), p
		q, previousQ = previousQ.Add(previousQ, new(big.Int).Mul(term, q)), q
		near := new(big.Rat).SetFrac(p, q)
		if miss := new(big.Rat).Sub(near, x); miss.Abs(miss).Cmp(tolerance) <= 0 {
			return near
		}
		num, den = den, rest
	}
}

var (
	clockLayouts = []string{"15:4:5", "4:5", "5"}
	// The first is WFDB's own. The others cannot be mistaken for it.
	dateLayouts = []string{"2/1/2006", "2-Jan-2006", "2006-1-2", "2006/1/2"}
)

func parseAny(layouts []string, text string) (time.Time, int) {
	for i, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, i
		}
	}
	return time.Time{}, -1
}

// setStart gives the record the time of its header. A time of day alone becomes a field.
func setStart(record *raw.Record, when []string, note notef) {
	if len(when) == 0 {
		return
	}
	swapped := len(when) > 1 && !strings.Contains(when[0], ":") && strings.Contains(when[1], ":")
	if swapped {
		when = []string{when[1], when[0]}
	}
	clock, clockLayout := parseAny(clockLayouts, when[0])
	if clockLayout >= 0 && (len(when) == 1 || strings.Trim(when[1], "0/") == "") {
		record.Fields = append(record.Fields, raw.Field{Name: "time_of_day", Value: clock.Format("15:04:05.999999")})
		return
	}
	date, dateLayout := parseAny(dateLayouts, when[min(1, len(when)-1)])
	if clockLayout < 0 || dateLayout < 0 {
		note("the start %.60q is not a time and a day/month/year, so the record has no start time", strings.Join(when, " "))
		return
	}
	if swapped || dateLayout > 0 {
		note("the header's start is not written as time and day/month/year; its date was read as %s", date.Format(time.DateOnly))
	}
	start := date.UnixMicro() + clock.Sub(clock.Truncate(24*time.Hour)).Microseconds()
	record.Start, record.Zoneless = &start, true
}
