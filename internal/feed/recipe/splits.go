package recipe

import (
	"math/big"

	"go.yaml.in/yaml/v3"
)

// mostFractions lets through a sum that a program's floating point has pushed just over 1, as in 1-0.7-0.1.
var mostFractions = big.NewRat(1e12+1, 1e12)

func (d *decoder) splits(e entry) *Splits {
	var s Splits
	parts := map[string]entry{}
	known := handlers{
		"by":   func(e entry) { s.By = d.text(e) },
		"seed": func(e entry) { s.Seed = d.integer(e, -maxCount, maxCount) },
	}
	for _, name := range SplitNames {
		known[name] = func(e entry) { parts[name] = e }
	}
	d.mapping(e, "", known)
	if s.By == "" {
		d.fail(e, "needs by: time, record or the name of a field")
	}
	if len(parts) == 0 {
		d.fail(e, "needs train, validation or test")
	}
	sum := new(big.Rat)
	var listed []Value
	for _, name := range SplitNames {
		written, ok := parts[name]
		if !ok {
			continue
		}
		part := d.split(written, s.By)
		if len(s.Parts) > 0 && (part.Fraction == nil) != (s.Parts[0].Fraction == nil) {
			d.fail(written, "give either a fraction for every split, or a list for every split")
		}
		if part.Fraction != nil && sum.Add(sum, part.Fraction).Cmp(mostFractions) > 0 {
			total, _ := sum.Float64()
			d.fail(written, "the fractions add up to %v, which is more than 1", total)
		}
		listed = append(listed, part.Values...)
		if _, repeated := NewMatcher(listed); repeated >= 0 {
			d.fail(written, "%q is in two splits", listed[repeated].Text)
		}
		s.Parts = append(s.Parts, part)
	}
	return &s
}

func (d *decoder) split(e entry, by string) Split {
	part := Split{Name: e.name}
	switch {
	case e.node.Kind != yaml.SequenceNode:
		if _, isNumber := parseDecimal(e.node.Value); !isNumber {
			d.expected(e, "a fraction, or a list in brackets")
		}
		part.Fraction = d.share(e)
	case by != ByTime:
		part.Values = d.values(e)
	case len(e.node.Content) != 2:
		d.fail(e, "a range of time is [from, to], with to left out of it")
	default:
		if ends := d.items(e); ends != nil {
			part.From, part.To = d.bound(ends[0]), d.bound(ends[1])
			part.From.Open = false
		}
	}
	return part
}

func (d *decoder) bound(e entry) Bound {
	if isNull(e.node) {
		return Bound{Open: true}
	}
	if steps, ok := wholeNumber(e.node); ok {
		return Bound{Size: Size{Steps: steps}}
	}
	if duration, ok := parseDuration(e.node.Value); ok {
		return Bound{Size: Size{Duration: duration}}
	}
	if date, ok := parseDate(e.node.Value); ok {
		return date
	}
	d.expected(e, "a step, a date such as 2024-01-31, null for the record's end, or "+durationExamples)
	return Bound{}
}
