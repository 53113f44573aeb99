package timef

import (
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// DType is the stored type of a signal's values. TimeF has no 64-bit integers.
type DType string

// The dtypes.
const (
	Float32 DType = "float32"
	Float64 DType = "float64"
	Int8    DType = "int8"
	Int16   DType = "int16"
	Int32   DType = "int32"
	Uint8   DType = "uint8"
	Uint16  DType = "uint16"
	Uint32  DType = "uint32"
	Bool    DType = "bool"
	String  DType = "str"
	Enum    DType = "enum" // strings from the spec's categories
)

// Tensor returns the element type of the tensors that hold d, or zero if d is unknown.
func (d DType) Tensor() tensor.DType {
	if d == Enum {
		return tensor.String
	}
	dtype, err := tensor.ParseDType(string(d))
	if err != nil || dtype == tensor.Int64 || dtype == tensor.Uint64 {
		return 0
	}
	return dtype
}

// Modality is a kind of content that a signal has or a task takes in.
type Modality string

// The modalities. Only tasks use ModalityNoInput.
const (
	ModalityAudio      Modality = "audio"
	ModalityImage      Modality = "image"
	ModalityNoInput    Modality = "no_input"
	ModalityText       Modality = "text"
	ModalityTimeSeries Modality = "time_series"
)

var signalModalities = []Modality{ModalityAudio, ModalityImage, ModalityText, ModalityTimeSeries}

// Validate returns an error unless m is one of the modalities.
func (m Modality) Validate() error {
	if m != ModalityNoInput && !slices.Contains(signalModalities, m) {
		return invalid("unknown modality %q; use %s or one of %v", m, ModalityNoInput, signalModalities)
	}
	return nil
}

// MissingReason says why timesteps are missing.
type MissingReason string

// The reasons.
const (
	MissingSensorGap        MissingReason = "sensor_gap"
	MissingNotRecorded      MissingReason = "not_recorded"
	MissingAlignmentPadding MissingReason = "alignment_padding"
	MissingNotApplicable    MissingReason = "not_applicable"
	MissingRedacted         MissingReason = "redacted"
)

var missingReasons = []MissingReason{
	"", MissingSensorGap, MissingNotRecorded, MissingAlignmentPadding, MissingNotApplicable, MissingRedacted,
}

// Missing allows a spec's signals to have null timesteps. An empty Reason is unknown.
type Missing struct {
	Reason      MissingReason `json:"reason"`
	Description string        `json:"description,omitempty"`
}

// Spec describes a kind of signal. Within a dataset, one Type has one Spec.
type Spec struct {
	Type string `json:"spec_type"`
	Name string `json:"name"`
	// Unit is empty when unknown, which differs from "dimensionless".
	Unit       string   `json:"unit"`
	DType      DType    `json:"dtype"`
	Categories []string `json:"categories,omitempty"`
	// Shape is that of one timestep, and is empty for scalars.
	Shape          []int    `json:"value_shape,omitempty"`
	DimensionNames []string `json:"dimension_names,omitempty"`
	// Missing is nil when no timestep may be null.
	Missing *Missing `json:"missing,omitempty"`
	// Modality is ModalityTimeSeries when empty.
	Modality Modality `json:"modality,omitempty"`
}

// maxStepElements is the largest number of elements in one timestep.
const maxStepElements = 1 << 28

// Validate checks the spec's rules.
func (s *Spec) Validate() error {
	switch {
	case slices.Contains([]string{"", ".", "..", "_irregular", "_time_offsets", "_validity"}, s.Type):
		return invalid("%q cannot be a spec type", s.Type)
	case s.DType.Tensor() == 0:
		return invalid("spec %q: TimeF has no dtype %q; use float64, int32 or str", s.Type, s.DType)
	case (s.DType == Enum) != (len(s.Categories) > 0):
		return invalid("spec %q: an enum needs categories, and no other dtype takes them", s.Type)
	case !distinctNames(s.Categories):
		return invalid("spec %q: categories must be distinct and not empty", s.Type)
	case !distinctNames(s.DimensionNames) || len(s.DimensionNames) > 0 && len(s.DimensionNames) != len(s.Shape):
		return invalid("spec %q: give each of the %d dimensions a name of its own, or none", s.Type, len(s.Shape))
	case s.Missing != nil && !slices.Contains(missingReasons, s.Missing.Reason):
		return invalid("spec %q: unknown missing reason %q; use one of %v", s.Type, s.Missing.Reason, missingReasons[1:])
	case s.Modality != "" && !slices.Contains(signalModalities, s.Modality):
		return invalid("spec %q: unknown modality %q; use one of %v", s.Type, s.Modality, signalModalities)
	}
	elements := 1
	for _, length := range s.Shape {
		if length < 1 || length > maxStepElements/elements {
			return invalid("spec %q: a timestep of shape %v must have 1 to %d elements", s.Type, s.Shape, maxStepElements)
		}
		elements *= length
	}
	return nil
}

// Equal reports whether two specs describe the same thing.
func (s *Spec) Equal(other *Spec) bool {
	sameMissing := s.Missing == other.Missing || s.Missing != nil && other.Missing != nil && *s.Missing == *other.Missing
	return s.Type == other.Type && s.Name == other.Name && s.Unit == other.Unit && s.DType == other.DType &&
		slices.Equal(s.Categories, other.Categories) && slices.Equal(s.Shape, other.Shape) &&
		slices.Equal(s.DimensionNames, other.DimensionNames) && sameMissing && s.modality() == other.modality()
}

func (s *Spec) modality() Modality {
	if s.Modality == "" {
		return ModalityTimeSeries
	}
	return s.Modality
}

func distinctNames(names []string) bool {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if name == "" || seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}
