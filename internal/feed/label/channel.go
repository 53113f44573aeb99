package label

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/timef"
)

// importedText matches the spec type that an import gives a column of text. Its categories are in the order in which
// they were met, which nobody has declared.
var importedText = regexp.MustCompile(`(^|_)enum(_\d+)?$`)

// survey is a label's channel as runs of equal values.
type survey struct {
	Ends []int64
	// Values are NaN for missing steps. For text they are places in Texts.
	Values []float64
	Texts  []string
}

// surveyOf reads the label's channel of the reader's record. Without keepsValues, every observed value is 0.
func surveyOf(r *signal.Reader, keepsValues bool) (survey, error) {
	track := &r.Tracks[r.Channels]
	read := func() (s survey, err error) {
		places := map[float64]int{}
		err = r.Scan([]int{r.Channels}, source.Range{To: r.Label.Steps}, func(b *signal.Block) error {
			b.Runs(func(steps source.Range, value float64) {
				if !math.IsNaN(value) && !keepsValues {
					value = 0
				} else if !math.IsNaN(value) && track.IsText() {
					if _, found := places[value]; !found {
						places[value], s.Texts = len(s.Texts), append(s.Texts, r.Text(value))
					}
					value = float64(places[value])
				}
				if last := len(s.Ends) - 1; last >= 0 && math.Float64bits(s.Values[last]) == math.Float64bits(value) {
					s.Ends[last] = steps.To
				} else {
					s.Ends, s.Values = append(s.Ends, steps.To), append(s.Values, value)
				}
			})
			return nil
		})
		return s, err
	}
	return signal.Remember(r, r.Channels, []any{"label", keepsValues}, read)
}

// runs returns the survey's labelled steps, given the code of each value.
func (s *survey) runs(codeOf func(value float64) (float64, error)) (rs runs, err error) {
	from := int64(0)
	for i, to := range s.Ends {
		code, err := codeOf(s.Values[i])
		if err != nil {
			return nil, err
		}
		if !math.IsNaN(code) {
			rs = rs.add(from, to, code)
		}
		from = to
	}
	return rs, nil
}

// coverage returns runs over the labelled steps of a channel that is read live. Their codes mean nothing.
func (l *Labels) coverage(r *signal.Reader) (runs, error) {
	switch {
	case r.Label == nil:
		return runs{}.add(0, r.Frames[0].Steps, l.fallback).tidied(), nil
	case !math.IsNaN(l.fallback):
		return votingOf(r.Layout).asVotes(runs{}.add(0, r.Label.Steps, 0), 0), nil
	}
	s, err := surveyOf(r, false)
	rs, _ := s.runs(func(value float64) (float64, error) { return value, nil })
	return votingOf(r.Layout).asVotes(rs, l.fallback), err
}

func (r *reader) readChannel(ctx context.Context) error {
	isPlain := !r.needsRuns && r.spec.Map == nil && r.spec.Classes == nil && r.declared == nil &&
		(r.spec.Default == nil || isNumber(r.spec.Default.Data))
	var specs []*timef.Spec
	looking := r.signals.Reader(ctx)
	defer looking.Release()
	for record := range int32(len(r.signals.Records)) {
		if looking.Seek(record, 0, signal.NoLimit); looking.Label == nil {
			continue
		}
		if spec := looking.Spec(looking.Channels); spec != nil && !slices.Contains(specs, spec) {
			specs, isPlain = append(specs, spec), isPlain && !looking.Tracks[looking.Channels].IsText() && spec.DType != timef.Bool
		}
	}
	if isPlain {
		return r.checkMajority(looking)
	}
	if r.declared == nil && len(specs) == 1 && !importedText.MatchString(specs[0].Type) {
		r.declared = specs[0].Categories
	}
	r.runs = make([]runs, len(r.signals.Records))
	return r.signals.EachRecord(ctx, "reading labels", func(reading *signal.Reader) (err error) {
		r.runs[reading.Number], err = r.runsOfChannel(reading)
		return err
	})
}

// checkMajority refuses to take a majority, by default, of a measurement that changes at most steps. All its values would
// tie, and the lowest would win. It looks at the middle of some records.
func (r *reader) checkMajority(looking *signal.Reader) error {
	const mostRecords, mostSteps, fewValues = 32, 1024, 16
	records, seen := int32(len(r.signals.Records)), map[float64]bool{}
	var runs, observed int64
	for record := int32(0); record < records && !r.spec.hasReduce; record += records/mostRecords + 1 {
		looking.Seek(record, 0, signal.NoLimit)
		if looking.Label == nil || r.spec.Every == (recipe.Size{Steps: 1}) && votingOf(looking.Layout).isDirect() {
			continue
		}
		from := max(looking.Label.Steps-mostSteps, 0) / 2
		err := looking.Scan([]int{looking.Channels}, source.Range{From: from, To: min(from+mostSteps, looking.Label.Steps)}, func(b *signal.Block) error {
			b.Runs(func(steps source.Range, value float64) {
				if !math.IsNaN(value) {
					runs, observed, seen[value] = runs+1, observed+steps.Len(), true
				}
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(seen) > fewValues && runs > observed/2 {
		return r.errorf("label.reduce", "%s changes at most steps, so its values have no majority; set reduce to mean, last or max, "+
			"as in label: {from: %[1]s, reduce: mean}", r.spec.From)
	}
	return nil
}

func (r *reader) runsOfChannel(reading *signal.Reader) (runs, error) {
	if reading.Label == nil {
		return runs{}.add(0, reading.Frames[0].Steps, r.fallback), nil
	}
	s, err := surveyOf(reading, true)
	if err != nil {
		return nil, err
	}
	spec, known := reading.Spec(reading.Channels), map[float64]float64{}
	rs, err := s.runs(func(value float64) (symbol float64, err error) {
		symbol, isKnown := known[value]
		switch {
		case math.IsNaN(value):
			return r.fallback, nil
		case isKnown:
			return symbol, nil
		case s.Texts != nil:
			symbol, err = r.words.symbolOf(s.Texts[int(value)], r.where(reading.Number))
		default:
			symbol, err = r.words.symbolOf(asWritten(value, spec), r.where(reading.Number))
		}
		known[value] = symbol
		return symbol, err
	})
	return votingOf(reading.Layout).asVotes(rs, r.fallback), err
}

// asWritten returns a stored number as a recipe would spell it: float32's nearest value to 0.1 is 0.1.
func asWritten(value float64, spec *timef.Spec) any {
	if spec != nil && spec.DType == timef.Bool {
		return value != 0
	}
	if spec != nil && spec.DType == timef.Float32 && value != math.Trunc(value) {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64)
	}
	return value
}
