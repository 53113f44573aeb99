package recipe

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/period"
)

const durationExamples = "a duration such as 500ms, 30s, 10min, 2h or 7d"

// Size is a count of steps or a duration. The zero Size is unset.
type Size struct {
	Steps int64
	// Duration is the length of a duration, without its sign.
	Duration   period.Step
	IsNegative bool // of a duration
}

// IsDuration reports whether the size is a duration, and not a count of steps.
func (s Size) IsDuration() bool { return s.Duration != period.Step{} }

// Micros returns a duration's signed length, or nil if that depends on the date.
func (s Size) Micros() *big.Rat {
	if s.Duration.Period.Num == 0 {
		return nil
	}
	micros := big.NewRat(s.Duration.Period.Num, s.Duration.Period.Den)
	if s.IsNegative {
		micros.Neg(micros)
	}
	return micros
}

func (s Size) String() string {
	switch {
	case !s.IsDuration():
		return strconv.FormatInt(s.Steps, 10)
	case s.IsNegative:
		return "-" + s.Duration.String()
	}
	return s.Duration.String()
}

// storedSize is how a fingerprint spells a [Bound], and so a [Size].
type storedSize struct {
	Steps    int64    `json:"steps,omitzero"`
	Duration *big.Rat `json:"duration,omitzero"`
	Calendar string   `json:"calendar,omitzero"`
	Date     *int64   `json:"date,omitzero"`
	Open     bool     `json:"open,omitzero"`
}

// MarshalJSON spells the size for a fingerprint.
func (s Size) MarshalJSON() ([]byte, error) { return Bound{Size: s}.MarshalJSON() }

var zeroDuration = regexp.MustCompile(`^0+(?:\.0*)? ?(\pL+)$`)

// parseSize reads a count of steps or a duration, either of which may be zero or negative.
func (e Entry) parseSize() (Size, bool) {
	if steps, ok := e.wholeNumber(); ok {
		return Size{Steps: steps}, true
	}
	text, isNegative := strings.CutPrefix(strings.TrimPrefix(e.Text(), "+"), "-")
	if zero := zeroDuration.FindStringSubmatch(text); zero != nil {
		_, err := period.Parse(zero[1])
		return Size{}, err == nil
	}
	duration, err := period.Parse(text)
	return Size{Duration: duration, IsNegative: isNegative}, err == nil
}

var sizeSchema = Schema{"type": []string{"integer", "string"}}

// Offset reads a count of steps or a duration, of any sign.
var Offset = Syntax[Size]{sizeSchema, func(e Entry) Size {
	size, ok := e.parseSize()
	if !ok {
		e.Expected("a count of steps, or " + durationExamples)
	}
	return size
}}

// Length reads a count of steps or a duration above zero.
var Length = Syntax[Size]{sizeSchema.with(Schema{"minimum": 1}), func(e Entry) Size {
	size, ok := e.parseSize()
	if !ok || size.IsNegative || size.Steps <= 0 && !size.IsDuration() {
		e.Expected("a positive count of steps, or " + durationExamples)
	}
	return size
}}

// IsSize reports whether the value is a count of steps or a duration, or starts like one.
func (e Entry) IsSize() bool {
	_, ok := e.parseSize()
	return ok || strings.IndexAny(e.Text(), "+-.0123456789") == 0
}

// Rate reads a rate or a duration.
var Rate = Syntax[period.Step]{Schema{"type": "string"}, func(e Entry) period.Step {
	size, ok := e.parseSize()
	if !ok || size.IsNegative || !size.IsDuration() {
		e.Expected("a rate such as 100Hz, up to 1000kHz, or " + durationExamples)
	}
	return size.Duration
}}

// Micros reads a duration as whole microseconds. Months count at their mean length.
var Micros = Syntax[int64]{Schema{"type": "string"}, func(e Entry) int64 {
	size, ok := e.parseSize()
	if !ok || size.IsNegative || !size.IsDuration() {
		e.Expected(durationExamples)
		return 0
	}
	if length := size.Duration.Period; length.Num > 0 {
		return length.Num / length.Den
	}
	return int64(size.Duration.MeanLength())
}}

// Bound is a place in a record: a distance from its start, from its end if negative, or a date.
// The zero Bound is step 0.
type Bound struct {
	Size
	Date *int64 // Unix microseconds, as if in UTC if the date has no zone
	Open bool   // the record's end
	// Zone is the date's distance from UTC in seconds, if it has a zone. Date has it applied already.
	Zone *int
	// Text is the bound as it is written.
	Text string
}

// IsZero reports whether the bound is the record's start.
func (b Bound) IsZero() bool { return b.Size == Size{} && b.Date == nil && !b.Open }

// MarshalJSON spells the bound for a fingerprint.
func (b Bound) MarshalJSON() ([]byte, error) {
	stored := storedSize{Steps: b.Steps, Duration: b.Micros(), Date: b.Date, Open: b.Open}
	if b.IsDuration() && stored.Duration == nil {
		stored.Calendar = b.String()
	}
	return json.Marshal(stored)
}

// Place reads a [Bound]. Null is the record's end.
var Place = Syntax[Bound]{Schema{"type": []string{"integer", "string", "null"}}, func(e Entry) Bound {
	if e.IsNull() {
		return Bound{Open: true}
	}
	if size, ok := e.parseSize(); ok {
		return Bound{Size: size, Text: e.Text()}
	}
	text := strings.Replace(e.Text(), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.RFC3339} {
		if date, err := time.Parse(layout, text); err == nil {
			bound := Bound{Date: new(date.UnixMicro()), Text: e.Text()}
			if _, seconds := date.Zone(); strings.HasSuffix(layout, "Z07:00") {
				bound.Zone = &seconds
			}
			return bound
		}
	}
	e.Expected("a step, a date such as 2024-01-31, null for the record's end, or " + durationExamples)
	return Bound{}
}}
