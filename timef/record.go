// Package timef is the data model of TimeF, the dataset format of TimeNet, with its rules and its manifest.
//
// A [Record] holds a tree of [Source]s, which hold [Signal]s. [Annotation]s say things about them and a [Task]
// asks something of them. The model is that of the format's newest generation; older ones are read into it.
// The package does no I/O: what is large is reached through [Values], [Offsets] and [Value].
//
// Objects have an ID, unique within their kind, and a Key, the string that older generations use as an ID.
// A writer assigns whichever is left at zero. All times are whole microseconds.
package timef

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// Kind names a kind of object.
type Kind string

// The kinds of object. Each can own annotations.
const (
	KindDataset  Kind = "Dataset"
	KindRecord   Kind = "Record"
	KindSource   Kind = "Source"
	KindSignal   Kind = "Signal"
	KindTask     Kind = "Task"
	KindLabelSet Kind = "LabelSet"
)

// Metadata is free JSON data. Reading gives nil, bool, int64, float64, string, []any and map[string]any,
// and a json.Number for an integer beyond int64. The key [ReservedKey] belongs to Timeloom.
type Metadata map[string]any

// ReservedKey is the key of [Metadata] under which Timeloom keeps, as an object, what a format has no place for.
const ReservedKey = "timeloom"

// Clock is the origin of a record's time offsets. Records that share a clock share that origin, even if unknown.
type Clock struct {
	ID int64
	// Start is the Unix time of offset zero, or nil if unknown.
	Start *int64
	// Zoneless says that Start is a wall-clock reading without a zone, counted as if it were UTC.
	Zoneless bool
	// Zone is where the record was made, for its local days: a name such as "Europe/Berlin", an offset such as
	// "+02:00", or empty if unknown.
	Zone string
}

// Window is the half-open range of time offsets [Start, End).
type Window struct{ Start, End int64 }

// Record is one recording: the unit that is split, shuffled and pointed at by tasks.
type Record struct {
	ID  int64
	Key string
	// Clock is nil or has no Start when the time of the recording is unknown.
	Clock *Clock
	// TimeSpan, if set, contains the window of every signal.
	TimeSpan    *Window
	Sources     []*Source
	Annotations []*Annotation
	Metadata    Metadata
}

// Source is a device or another grouping of signals.
type Source struct {
	ID          int64
	Key         string
	Name        string
	Signals     []*Signal
	Sources     []*Source
	Annotations []*Annotation
	Metadata    Metadata
}

// Signal is one channel: values of one spec along one axis.
type Signal struct {
	ID          int64
	Key         string
	Name        string
	Spec        *Spec
	Axis        *Axis
	Values      Values
	Annotations []*Annotation
	Metadata    Metadata
}

// Window returns the time that the signal covers. It reports false on an ordinal axis.
func (s *Signal) Window() (Window, bool) { return s.Axis.Window(s.Values.Len()) }

// Signals returns all signals in the producer's order: depth first, a source's own before its children's.
func (r *Record) Signals() []*Signal { return appendSignals(nil, r.Sources) }

func appendSignals(signals []*Signal, sources []*Source) []*Signal {
	for _, source := range sources {
		signals = appendSignals(append(signals, source.Signals...), source.Sources)
	}
	return signals
}

// AllAnnotations yields the annotations of the record, and then those of its sources and signals.
func (r *Record) AllAnnotations() iter.Seq[*Annotation] {
	return slices.Values(appendAnnotations(slices.Clone(r.Annotations), r.Sources))
}

func appendAnnotations(annotations []*Annotation, sources []*Source) []*Annotation {
	for _, source := range sources {
		annotations = append(annotations, source.Annotations...)
		for _, signal := range source.Signals {
			annotations = append(annotations, signal.Annotations...)
		}
		annotations = appendAnnotations(annotations, source.Sources)
	}
	return annotations
}

// Signal returns the first signal with this name, or nil.
func (r *Record) Signal(name string) *Signal {
	for _, signal := range r.Signals() {
		if signal.Name == name {
			return signal
		}
	}
	return nil
}

// Field returns the value of the record's first annotation with this name and no span, or the zero Value.
func (r *Record) Field(name string) Value {
	for _, annotation := range r.Annotations {
		if annotation.Name == name && annotation.Span == nil {
			return annotation.Value
		}
	}
	return Value{}
}

// MaxSourceDepth is the deepest nesting of sources that is written or read.
const MaxSourceDepth = 256

// Validate checks the rules that need neither the values nor the rest of the dataset.
func (r *Record) Validate() error {
	if len(r.Sources) == 0 {
		return invalid("a record needs at least one source")
	}
	if r.TimeSpan != nil && r.TimeSpan.End <= r.TimeSpan.Start {
		return invalid("the time span [%d, %d) is empty", r.TimeSpan.Start, r.TimeSpan.End)
	}
	timed, err := r.validateSources(r.Sources, map[any]bool{}, 1)
	if err != nil {
		return err
	}
	return validateAnnotations(r.Annotations, timed || r.TimeSpan != nil)
}

func (r *Record) validateSources(sources []*Source, seen map[any]bool, depth int) (anyTimed bool, err error) {
	for _, source := range sources {
		switch {
		case source == nil || source.Name == "":
			return false, invalid("every source needs a name")
		case seen[source]:
			return false, invalid("source %q has two owners or contains itself", source.Name)
		case depth > MaxSourceDepth:
			return false, invalid("sources are nested more than %d deep", MaxSourceDepth)
		}
		seen[source] = true
		timed, err := r.validateSources(source.Sources, seen, depth+1)
		if err != nil {
			return false, err
		}
		for _, signal := range source.Signals {
			if signal == nil || signal.Name == "" {
				return false, invalid("source %q: every signal needs a name", source.Name)
			}
			if seen[signal] {
				return false, invalid("signal %q has two owners", signal.Name)
			}
			seen[signal] = true
			if err := r.validateSignal(signal); err != nil {
				return false, fmt.Errorf("signal %q: %w", signal.Name, err)
			}
			timed = timed || signal.Axis.Kind != AxisOrdinal
		}
		if err := validateAnnotations(source.Annotations, timed); err != nil {
			return false, fmt.Errorf("source %q: %w", source.Name, err)
		}
		anyTimed = anyTimed || timed
	}
	return anyTimed, nil
}

func (r *Record) validateSignal(s *Signal) error {
	if s.Spec == nil || s.Axis == nil || s.Values == nil || s.Values.Len() < 1 {
		return invalid("it needs a spec, an axis and at least one value")
	}
	if err := s.Axis.Validate(s.Values.Len()); err != nil {
		return err
	}
	window, timed := s.Window()
	if timed && r.TimeSpan != nil && (window.Start < r.TimeSpan.Start || window.End > r.TimeSpan.End) {
		return invalid("its window [%d, %d) leaves the record's time span [%d, %d)",
			window.Start, window.End, r.TimeSpan.Start, r.TimeSpan.End)
	}
	if timed && r.Clock != nil && r.Clock.Start != nil && *r.Clock.Start > math.MaxInt64-window.End {
		return invalid("it ends past the last time that 64 bits hold")
	}
	return validateAnnotations(s.Annotations, timed)
}
