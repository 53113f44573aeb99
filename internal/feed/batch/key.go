// Package batch turns examples into arrays. A list of keys is the only description of a batch: allocating, padding,
// packing and mixing all loop over it. Columns fill the arrays of their keys, and edits change an example on the way.
package batch

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

// The names of axes.
const (
	Input   = "input" // the records of a task
	Channel = "channel"
	Feature = "feature"
	Class   = "class"
	Time    = "time"
	Future  = "future"
)

// The keys that this package has a hand in.
const (
	DatasetKey   = "dataset"
	LengthKey    = "length"
	SegmentsKey  = "segment_ids"
	PositionsKey = "positions"
)

// Axis is an axis of one example's array.
type Axis struct {
	Name string `json:"name"`
	// Size is zero for an axis of steps that is as long as the batch needs.
	Size int `json:"size"`
	// Per is the number of steps to a cell, if that is more than one.
	Per int64 `json:"per,omitzero"`
}

func (a Axis) hasSteps() bool { return a.Name == Time || a.Name == Future }

// Key describes one array of a batch.
type Key struct {
	Name string `json:"name"`
	// DType is zero for a list of texts.
	DType tensor.DType `json:"-"`
	// Axes leave out the batch's own. An axis of steps comes last, unless channels do.
	Axes []Axis `json:"axes"`
	// Group is the group of channels whose steps it has.
	Group int `json:"group"`
	// Padding fills the cells that no example does.
	Padding float64 `json:"-"`
	// PadsLeft says that the padding comes before the steps. The schema sets it.
	PadsLeft bool `json:"pads_left"`
	// Mask names the key that says which of its cells are observed.
	Mask string `json:"mask,omitzero"`
	// Features names the rows along its axis of features, if they have steps.
	Features []string `json:"features,omitzero"`
	// Meaning is what the parts of a mix must agree on besides type and shape, and Remedy how to make them.
	Meaning, Remedy string `json:"-"`
	// IsOptional lets a part of a mix lack the key, and have Padding in its place.
	IsOptional bool `json:"-"`
	// Constant is the row that every example has, if there is one.
	Constant []float32 `json:"-"`
}

// stepAxis returns the place of the axis of steps, or -1.
func (k *Key) stepAxis() int { return slices.IndexFunc(k.Axes, Axis.hasSteps) }

// hasAnyHorizon reports whether the key has futures whose length the data decides. They go with those of any length.
func (k *Key) hasAnyHorizon() bool {
	return slices.ContainsFunc(k.Axes, func(a Axis) bool { return a.Name == Future && a.Size == 0 })
}

func (k *Key) withAnyHorizon() Key {
	other := *k
	other.Axes = slices.Clone(k.Axes)
	for i := range other.Axes {
		if other.Axes[i].Name == Future {
			other.Axes[i].Size = 0
		}
	}
	return other
}

// describe says what a key holds. Keys that can be mixed have equal descriptions.
func (k *Key) describe() string {
	switch {
	case k == nil:
		return "absent"
	case k.Meaning != "":
		return k.Meaning + k.describeAxes(" ")
	case k.DType == 0:
		return "a list"
	case k.DType == tensor.String:
		return "text"
	}
	return k.DType.String() + k.describeAxes(" of ")
}

func (k *Key) describeAxes(lead string) string {
	var sizes []string
	for _, axis := range k.Axes {
		switch {
		case axis.Per > 1:
			sizes = append(sizes, fmt.Sprintf("parts of %d steps", axis.Per))
		case axis.hasSteps() && axis.Size > 0:
			sizes = append(sizes, fmt.Sprintf("%d steps", axis.Size))
		case axis.hasSteps():
			sizes = append(sizes, "steps")
		case axis.Name != Class:
			sizes = append(sizes, fmt.Sprintf("%d %ss", axis.Size, axis.Name))
		}
	}
	if sizes == nil {
		return ""
	}
	return lead + strings.Join(sizes, " by ")
}

// PaddingValue returns the padding as a loader takes it.
func (k *Key) PaddingValue() any {
	if math.IsNaN(k.Padding) {
		return k.Padding
	}
	return int(k.Padding)
}

// Pad fills an array of the key's with its padding.
func (k *Key) Pad(array *tensor.Tensor) *tensor.Tensor {
	switch data := array.Data().(type) {
	case []float32:
		block.Fill(data, float32(k.Padding))
	case []int64:
		block.Fill(data, int64(k.Padding))
	case []bool:
		clear(data)
	}
	return array
}

// RowOf returns one example's part of a batch's column, sharing its memory.
func RowOf(column any, i int) any {
	array, ok := column.(*tensor.Tensor)
	if !ok {
		return column.([]any)[i]
	}
	if len(array.Shape()) > 1 {
		return array.Row(i)
	}
	switch array.DType() {
	case tensor.Int64:
		return tensor.Data[int64](array)[i]
	case tensor.Float32:
		return tensor.Data[float32](array)[i]
	case tensor.Float64:
		return tensor.Data[float64](array)[i]
	case tensor.Bool:
		return tensor.Data[bool](array)[i]
	}
	return tensor.Data[string](array)[i]
}
