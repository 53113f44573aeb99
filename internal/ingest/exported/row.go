package exported

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/timef"
)

const (
	colRecordID = iota
	colSignalID
	colSignal
	colStep
	colTimeUS
	colTime
	colValue
	colText
	colMissing
	colUnit
	colDType
	colPeriod
)

var columnNames = strings.Fields("record_id signal_id signal step time_us time value text missing unit dtype period_us")

// row reads cells, which in CSV are all text. It keeps the first fault.
type row struct {
	cells codec.Object
	isCSV bool
	err   error
}

func (r *row) wrong(column int, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %.40q, and should be %s", columnNames[column], fmt.Sprint(r.cells[column].Value), want)
	}
}

func (r *row) isNull(column int) bool {
	value := r.cells[column].Value
	return value == nil || value == ""
}

func (r *row) number(column int) float64 {
	switch v := r.cells[column].Value.(type) {
	case float64:
		return v
	case int64:
		return float64(v)
	case string:
		if f, err := strconv.ParseFloat(v, 64); err == nil {
			return f
		}
	}
	r.wrong(column, "a number (JSON cannot hold NaN or infinity; export to another format)")
	return 0
}

func (r *row) integer(column int) int64 {
	switch v := r.cells[column].Value.(type) {
	case int64:
		return v
	case string:
		if n, err := strconv.ParseInt(strings.TrimSuffix(v, ".0"), 10, 64); err == nil {
			return n
		}
	case float64: // as pandas saves a column of integers with gaps
		if v == math.Trunc(v) && math.Abs(v) <= 1<<53 {
			return int64(v)
		}
	}
	r.wrong(column, "a whole number")
	return 0
}

func (r *row) truth(column int) bool {
	switch v := r.cells[column].Value.(type) {
	case bool:
		return v
	case string:
		if truth, err := strconv.ParseBool(v); err == nil {
			return truth
		}
	}
	r.wrong(column, "True or False")
	return false
}

// text takes off the apostrophe that kept a spreadsheet from running it.
func (r *row) text(column int) string {
	text, ok := r.cells[column].Value.(string)
	if !ok && !r.isNull(column) {
		r.wrong(column, "text")
	}
	if rest := strings.TrimLeft(text, "'"); r.isCSV && rest != text && rest != "" && strings.Contains("=+-@\t\r", rest[:1]) {
		return text[1:]
	}
	return text
}

func (r *row) stamp(column int) (micros int64, zoneless bool) {
	switch v := r.cells[column].Value.(type) {
	case time.Time:
		return v.UnixMicro(), false
	case codec.LocalTime:
		return v.UnixMicro(), true
	case string:
		for i, layout := range []string{time.DateTime + "Z07:00", time.DateTime} {
			if t, err := time.Parse(layout, strings.Replace(v, "T", " ", 1)); err == nil {
				return t.UnixMicro(), i == 1
			}
		}
	}
	r.wrong(column, "a time such as 2026-01-02 03:04:05")
	return 0, false
}

func (r *row) period(column int) timef.Period {
	text, isText := r.cells[column].Value.(string)
	numerator, denominator, isFraction := strings.Cut(text, "/")
	period := timef.Period{Den: 1}
	if isText && isFraction {
		period.Num, _ = strconv.ParseInt(numerator, 10, 64)
		period.Den, _ = strconv.ParseInt(denominator, 10, 64)
	} else {
		period.Num = r.integer(column)
	}
	if period.Den < 1 || period.Num < period.Den {
		r.wrong(column, "at least one microsecond, such as 2000 or 10000/441")
		return timef.Period{Num: 1, Den: 1}
	}
	return period.Reduced()
}
