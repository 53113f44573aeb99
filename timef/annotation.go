package timef

import (
	"fmt"
	"math"
)

// SpanKind says what a span counts in, and whether it has a length.
type SpanKind string

// The kinds of span. Time spans count microseconds from the record's zero; step spans count the steps of one
// signal on an ordinal axis.
const (
	TimePoint    SpanKind = "time_point"
	TimeInterval SpanKind = "time_interval"
	StepPoint    SpanKind = "step_point"
	StepInterval SpanKind = "step_interval"
)

// Span is a point or a half-open interval.
type Span struct {
	Kind  SpanKind `json:"kind"`
	Start int64    `json:"start"`
	// End is exclusive. A point ignores it.
	End int64 `json:"end,omitempty"`
	// SignalIDs holds the IDs of the signals that the span is about. Empty means all.
	SignalIDs []int64 `json:"signal_ids,omitempty"`
}

// IsPoint reports whether the span is a point.
func (s *Span) IsPoint() bool { return s.Kind == TimePoint || s.Kind == StepPoint }

// IsTime reports whether the span counts microseconds, and not steps.
func (s *Span) IsTime() bool { return s.Kind == TimePoint || s.Kind == TimeInterval }

// Validate checks the span's own rules.
func (s *Span) Validate() error {
	switch {
	case !s.IsTime() && s.Kind != StepPoint && s.Kind != StepInterval:
		return invalid("unknown kind of span %q", s.Kind)
	case !s.IsPoint() && s.End <= s.Start:
		return invalid("the interval [%d, %d) is empty; use a point for an instant", s.Start, s.End)
	case s.Start == math.MaxInt64:
		return invalid("the point at %d ends past what 64 bits hold", s.Start)
	case !s.IsTime() && (s.Start < 0 || len(s.SignalIDs) != 1):
		return invalid("a step span starts at 0 or later and names exactly one signal")
	}
	return nil
}

// Annotation is one statement about its owner. Without a span it is a field; with one it is an event.
type Annotation struct {
	// ID and Key identify this occurrence. Tasks refer to it by them.
	ID  int64
	Key string

	// The content, which occurrences may share. ContentKey is its string ID in a generation that has one,
	// and may be left empty. An event may have no Value, and is then a marker.
	ContentKey      string
	Name            string
	Value           Value
	Unit            string
	Description     string
	ContentMetadata Metadata

	// Span is nil or a time span.
	Span *Span
	// Provenance says who or what made the annotation.
	Provenance string
	Confidence *float64
	Metadata   Metadata
}

// Field returns an annotation without a span.
func Field(name string, value Value) *Annotation { return &Annotation{Name: name, Value: value} }

// Event returns an annotation over the time offsets [start, end), or at the point start if end equals it.
func Event(name string, value Value, start, end int64) *Annotation {
	if end == start {
		return &Annotation{Name: name, Value: value, Span: &Span{Kind: TimePoint, Start: start}}
	}
	return &Annotation{Name: name, Value: value, Span: &Span{Kind: TimeInterval, Start: start, End: end}}
}

// Validate checks the rules that do not depend on the annotation's owner.
func (a *Annotation) Validate() error {
	switch {
	case a == nil:
		return invalid("an annotation is nil")
	case a.Span == nil && a.Value.IsZero():
		return invalid("annotation %q has neither a value nor a span", a.Name)
	case a.Span == nil:
		return nil
	case !a.Span.IsTime():
		return invalid("annotation %q: its span must count time, not be a %q", a.Name, a.Span.Kind)
	}
	if err := a.Span.Validate(); err != nil {
		return fmt.Errorf("annotation %q: %w", a.Name, err)
	}
	return nil
}

func validateAnnotations(annotations []*Annotation, ownerIsTimed bool) error {
	for _, annotation := range annotations {
		if err := annotation.Validate(); err != nil {
			return err
		}
		if annotation.Span != nil && !ownerIsTimed {
			return invalid("annotation %q has a time span, but its owner has no signal with times", annotation.Name)
		}
	}
	return nil
}
