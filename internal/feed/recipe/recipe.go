// Package recipe reads recipes: the YAML files that say how a dataset becomes examples. It checks all that can be
// checked without the dataset, and remembers where each key was written so that later errors can point there.
package recipe

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// Recipe is a checked recipe. Its JSON form is canonical: two ways to write one recipe give the same text, and a
// key at its default leaves no trace, so saved states outlive the arrival of new keys.
type Recipe struct {
	Tasks           bool      `json:"examples,omitzero"`
	Where           string    `json:"where,omitzero"`
	Groups          []Group   `json:"channels,omitzero"` // nil selects every channel
	MissingChannels Absence   `json:"missing_channels,omitzero"`
	Univariate      bool      `json:"univariate,omitzero"`
	Resample        *Resample `json:"resample,omitzero"`
	Splits          *Splits   `json:"splits,omitzero"`
	Window          *Window   `json:"window,omitzero"`
	Label           *Label    `json:"label,omitzero"`
	Normalize       Scope     `json:"normalize,omitzero"`
	Fill            Fill      `json:"fill,omitzero"`
	Fields          []string  `json:"fields,omitzero"`
	Text            []Text    `json:"text,omitzero"`
	Pad             Pad       `json:"pad,omitzero"`
	Pack            *Pack     `json:"pack,omitzero"`
	ChannelsLast    bool      `json:"channels_last,omitzero"`
	Timestamps      bool      `json:"timestamps,omitzero"`
	Balance         bool      `json:"balance,omitzero"`
	Shuffle         *Shuffle  `json:"shuffle,omitzero"`
	Lanes           int       `json:"lanes,omitzero"`
	Mix             []Part    `json:"-"`

	written []entry          // the top-level keys, for overriding
	places  map[string]place // by dotted key
}

// Group is a list of channels that share a rate. A plain list of channels is one group without a name.
type Group struct {
	Name     string   `json:"name,omitzero"`
	Channels []string `json:"channels"`
}

// Absence says what becomes of a record that lacks a channel.
type Absence int

// The values of missing_channels.
const (
	AbsenceIsError Absence = iota
	MaskAbsent
	SkipAbsent
)

// Resample brings every channel to one rate.
type Resample struct {
	Period *big.Rat `json:"period"` // microseconds
	Mean   bool     `json:"mean,omitzero"`
}

// ByTime is the value of [Splits.By] that cuts each record instead of sorting records by a field.
const ByTime = "time"

// SplitNames are the splits that a recipe can define, in the order in which fractions are laid end to end.
var SplitNames = []string{"train", "validation", "test"}

// Splits divides the data. Either all parts have a fraction, or none has.
type Splits struct {
	By    string  `json:"by"`
	Seed  int64   `json:"seed,omitzero"`
	Parts []Split `json:"parts"`
}

// Split is a fraction, a range of time, or a list of a field's values.
type Split struct {
	Name     string   `json:"name"`
	Fraction *big.Rat `json:"fraction,omitzero"`
	From     Bound    `json:"from,omitzero"`
	To       Bound    `json:"to,omitzero"`
	Values   []Value  `json:"values,omitzero"`
}

// Window cuts records into windows. Stride and MinSize are never zero.
type Window struct {
	Size        Size     `json:"size"`
	Stride      Size     `json:"stride"`
	Horizon     Size     `json:"horizon,omitzero"`
	MinSize     Size     `json:"min_size"`
	MinObserved *big.Rat `json:"min_observed,omitzero"`
	PerRecord   int64    `json:"per_record,omitzero"`
	MaxGap      int64    `json:"max_gap,omitzero"` // microseconds; zero leaves it to the data
}

// Label says where labels come from.
type Label struct {
	From    string    `json:"from"`
	Map     []Mapping `json:"map,omitzero"`
	Default *Value    `json:"default,omitzero"`
	Reduce  Reduce    `json:"reduce,omitzero"`
	Classes []Value   `json:"classes,omitzero"`
}

// Mapping renames one label. A nil To drops it.
type Mapping struct {
	From Value  `json:"from"`
	To   *Value `json:"to"`
}

// Reduce turns the labels of a window's steps into one.
type Reduce int

// The values of label.reduce.
const (
	Majority Reduce = iota
	Last
	Max
	Mean
)

// Scope is the set of steps whose mean and deviation normalise an example.
type Scope int

// The values of normalize.
const (
	Unnormalized Scope = iota
	OverTrain
	OverRecord
	OverWindow
)

// Fill says what stands in for a missing step.
type Fill int

// The values of fill.
const (
	FillZero Fill = iota
	FillForward
	FillLinear
)

// Text is a batch key made from a template.
type Text struct {
	Key      string `json:"key"`
	Template string `json:"template"`
}

// Pad brings the examples of a batch to one length.
type Pad struct {
	Length   Size       `json:"length,omitzero"`
	Multiple int        `json:"multiple,omitzero"`
	Left     bool       `json:"left,omitzero"`
	Truncate Truncation `json:"truncate,omitzero"`
}

// Truncation is the end from which an example loses the steps that do not fit.
type Truncation int

// The values of pad.truncate.
const (
	NoTruncation Truncation = iota
	TruncateRight
	TruncateLeft
)

// Pack joins examples in time.
type Pack struct {
	Length   Size     `json:"length"`
	Overflow Overflow `json:"overflow,omitzero"`
	Fit      Fit      `json:"fit,omitzero"`
	Bins     int      `json:"bins,omitzero"`
}

// Overflow says what becomes of an example that does not fit the open pack.
type Overflow int

// The values of pack.overflow.
const (
	KeepWhole Overflow = iota
	SplitOverflow
	TruncateOverflow
)

// Fit chooses the pack for a whole example.
type Fit int

// The values of pack.fit.
const (
	NextFit Fit = iota
	FirstFit
	BestFit
)

// Shuffle is present if the recipe shuffles by default. With a Block it trades randomness for locality.
type Shuffle struct {
	Block  int64 `json:"block,omitzero"`
	Window int64 `json:"window,omitzero"`
}

// Part is an entry of a mix.
type Part struct {
	Dataset string
	Dir     string // of the file that names Dataset; empty if no file does
	Weight  float64
	Recipe  *Recipe // the mix's keys under the entry's own
}

// Error is a fault in a recipe, or a key that does not suit the dataset.
type Error struct {
	File string // empty for keys given in code
	Line int
	Key  string // dotted, as in window.size
	Err  error
}

func (e *Error) Error() string {
	where := "recipe"
	if e.File != "" {
		where = e.File
		if e.Line > 0 {
			where += fmt.Sprintf(":%d", e.Line)
		}
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + ": " + e.Err.Error()
}

// Unwrap makes the error a [timef.ErrInvalid] too.
func (e *Error) Unwrap() []error { return []error{timef.ErrInvalid, e.Err} }

type place struct {
	file string
	line int
}

// Errorf returns an [Error] at the place of a dotted key, or of the nearest key around it that was written.
func (r *Recipe) Errorf(key, format string, args ...any) error {
	around := key
	for {
		at, written := r.places[around]
		if written || around == "" {
			return &Error{File: at.file, Line: at.line, Key: key, Err: fmt.Errorf(format, args...)}
		}
		around = around[:max(strings.LastIndexByte(around, '.'), 0)]
	}
}
