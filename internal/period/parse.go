// Package period is the one grammar of durations and rates, and lays out their steps on a calendar.
package period

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// stepUnits maps the lower-case names of units to a length in microseconds, or to one of the calendar's units.
var stepUnits = func() map[string]Step {
	all := map[string]Step{}
	add := func(step Step, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = step
		}
	}
	fixed := func(micros int64) Step { return Step{Period: timef.Period{Num: micros, Den: 1}} }
	days := func(n int64) Step { return Step{Period: timef.Period{Num: n * Day, Den: 1}, days: n} }
	add(Step{Period: timef.Period{Num: 1, Den: 1000}}, "ns nanosecond nanoseconds")
	add(fixed(1), "us µs μs u microsecond microseconds")
	add(fixed(Millisecond), "ms l msec millisecond milliseconds")
	add(fixed(Second), "s sec secs second seconds secondly")
	add(fixed(Minute), "t min mins minute minutes minutely")
	add(fixed(30*Minute), "halfhourly")
	add(fixed(Hour), "h hr hrs hour hours hourly")
	add(days(1), "d day days daily")
	add(days(7), "w wk week weeks weekly")
	add(days(14), "fortnightly")
	add(Step{businessDays: 1}, "b bd businessday businessdays businessdaily")
	add(Step{months: 1}, "mo me month months monthly")
	add(Step{months: 3}, "q qs qe quarter quarters quarterly")
	add(Step{months: 6}, "halfyearly semiannual")
	add(Step{months: 12}, "y ys ye a as yr year years yearly annual annually")
	return all
}()

var (
	stepTerm   = regexp.MustCompile(`^(\d{1,19}/\d{1,15}|(?:\d{1,19}\.?\d{0,40}|\.\d{1,40})(?:[eE][-+]?\d{1,2})?)?(\pL+)`)
	stepAnchor = regexp.MustCompile(`(?i)-(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)$`)
)

// Parse reads a period such as "1min" or "1h30min", a rate such as "64Hz", a pandas alias such as "MS" or
// "W-SUN", or a name such as "half_hourly" or "10_minutes". "1d" can follow a zone's calendar; "24h" never does.
func Parse(text string) (Step, error) {
	fail := func(why string) (Step, error) { return Step{}, fmt.Errorf("the frequency %q %s", text, why) }
	const unknown = "is not known; write it like 10min, 64Hz, 1d, 1bd (business days), 1mo or 1y"
	rest := strings.NewReplacer(" ", "", "_", "", "half-", "half").Replace(stepAnchor.ReplaceAllString(text, ""))
	micros, inDays := new(big.Rat), true
	for first := true; first || rest != ""; first = false {
		term := stepTerm.FindStringSubmatch(rest)
		if term == nil {
			return fail(unknown)
		}
		rest = rest[len(term[0]):]
		count, name := big.NewRat(1, 1), strings.ToLower(term[2])
		if term[1] != "" {
			if _, ok := count.SetString(strings.TrimLeft(term[1], "0")); !ok || count.Sign() == 0 {
				return fail("must be above zero")
			}
		}
		unit, known := stepUnits[name]
		switch alone := first && rest == ""; {
		case term[2] == "M" || term[2] == "MS":
			unit, known = Step{months: 1}, true
		case name == "m":
			return fail("may be minutes or months; write min or mo")
		case name == "hz" && alone && term[1] != "":
			unit, known = stepUnits["s"], true
			count.Inv(count)
		case name == "khz" && alone && term[1] != "":
			unit, known = stepUnits["ms"], true
			count.Inv(count)
		}
		if !known {
			return fail(unknown)
		}
		if unit.Period.Num == 0 {
			if !first || rest != "" || !count.IsInt() || count.Num().Int64() > 10000 {
				return fail("must be a whole number of one unit of the calendar")
			}
			return Step{months: unit.months * count.Num().Int64(), businessDays: unit.businessDays * count.Num().Int64()}, nil
		}
		inDays = inDays && unit.days > 0 && count.IsInt()
		micros.Add(micros, count.Mul(count, big.NewRat(unit.Period.Num, unit.Period.Den)))
	}
	if micros.Cmp(big.NewRat(1, 1)) < 0 || micros.Num().Cmp(big.NewInt(Farthest)) > 0 {
		return fail("is beyond what TimeF holds: an exact fraction of at least one microsecond")
	}
	step := Step{Period: timef.Period{Num: micros.Num().Int64(), Den: micros.Denom().Int64()}}
	if inDays {
		step.days = step.Period.Num / Day
	}
	return step, nil
}
