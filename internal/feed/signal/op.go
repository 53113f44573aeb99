package signal

import (
	"context"
	"errors"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/source"
)

// An Op computes channels from channels. Any range of its output must have the bits of that slice of the whole.
type Op interface {
	// Needs returns the inputs that some outputs depend on, in a signal of n steps. The outputs must be the same for every
	// n that is at least the end of what they need.
	Needs(out source.Range, n int64) source.Range
	// Apply fills each row of dst with the outputs from step at on. The rows of src hold what Needs named, from step from
	// on. NaN is a missing step.
	Apply(dst [][]float64, at int64, src [][]float64, from, n int64)
}

// Pointwise is an Op with one output, each step of which comes from the same step of the inputs.
type Pointwise func(dst []float64, src [][]float64)

// Needs implements [Op].
func (Pointwise) Needs(out source.Range, _ int64) source.Range { return out }

// Apply implements [Op].
func (p Pointwise) Apply(dst [][]float64, _ int64, src [][]float64, _, _ int64) { p(dst[0], src) }

// A Blocked Op costs as much for one step as for a whole block of its grid, so whole blocks are asked of it.
type Blocked interface{ Block() int64 }

// A Carrying Op has one input. If the first step that it needs is missing, it gets the last observed value in its place.
type Carrying interface{ Carries() bool }

// node is an Op applied to channels of a kind of record.
type node struct {
	op      Op
	inputs  []input
	in, out source.Timeline
	rows    int
	// grain is the size of the blocks in which outputs are computed and remembered. It is zero if they are wanted only once.
	grain int64
	// isLimited says that where the record is taken to end may change the outputs before that.
	isLimited bool
}

// input is a row of a node or, without a node, a stored signal.
type input struct {
	node              *node
	row               int32 // or the component of the stored signal
	signal            int32 // among the record's; -1 for a channel that it lacks
	first, steps      int64 // on the timeline of whoever reads it
	isText, isFloat32 bool  // isFloat32 says that float32 holds its values exactly
}

func (i *input) isLimited() bool { return i.node != nil && i.node.isLimited }

// Role says what a channel is for.
type Role int

// The roles.
const (
	Target Role = iota
	Covariate
)

// Channel is a channel of one kind of record, as the stages so far have left it.
type Channel struct {
	Name, Unit string
	Timeline   source.Timeline
	// Index is its place in the [List], and Group that of its group. They and Role are set once channels are chosen.
	Index, Group int
	Role         Role
	// IsHidden keeps it out of the default list.
	IsHidden bool
	// IsDifference says that it has no zero point to convert, unlike a temperature.
	IsDifference bool

	input
	unusable string // what a step holds, if that is not one number or one text
}

// IsText reports whether the channel's values stand for texts.
func (c *Channel) IsText() bool { return c.isText }

// IsNumber reports whether each step holds one number.
func (c *Channel) IsNumber() bool { return !c.isText && c.unusable == "" }

// Apply returns the channels that an Op makes of some inputs, which lie on the grid of the first. There are as many as
// like has, and each is like one of those but for its values and its timeline.
func Apply(op Op, inputs []Channel, out source.Timeline, like ...Channel) []Channel {
	_, isPointwise := op.(Pointwise)
	made := &node{op: op, in: inputs[0].Timeline, out: out, rows: len(like), isLimited: !isPointwise}
	for _, c := range inputs {
		c.first, _ = made.in.Find(&c.Timeline)
		made.inputs, made.isLimited = append(made.inputs, c.input), made.isLimited || c.isLimited()
	}
	if blocked, ok := op.(Blocked); ok {
		made.grain = max(blocked.Block(), leastGrain)
	} else if len(like) > 1 {
		made.grain = leastGrain
	}
	outputs := slices.Clone(like)
	for row := range outputs {
		outputs[row].Timeline = out
		outputs[row].input = input{node: made, row: int32(row), steps: out.Steps, isText: like[row].isText}
	}
	return outputs
}

const leastGrain = 1024

// Shared returns a channel that Apply made, and sees that it is computed once for all the Ops that read it.
func Shared(c Channel) Channel {
	if c.node != nil {
		c.node.grain = max(c.node.grain, leastGrain)
	}
	return c
}

// Draft is a kind of record while the stages work on it.
type Draft struct {
	// Name names a record of the kind, for errors.
	Name string
	// Clock is set only if some stage uses it.
	Clock source.Clock
	// Available holds all that the record offers.
	Available []Channel
	// Chosen holds those of the list's channels that it has, in their order. It is nil before channels are chosen.
	Chosen []Channel

	lacking map[string][]string
}

// Lacks notes, for a message, that a channel could not be made because the record has none of some others.
func (d *Draft) Lacks(name string, sources []string) {
	if d.lacking == nil {
		d.lacking = map[string][]string{}
	}
	d.lacking[name] = sources
}

// Find returns the place in Available of the channel that a name matches, or -1.
func (d *Draft) Find(name string) int {
	if i, found := newNameSet(name).match(d.Available)[0]; found {
		return i
	}
	return -1
}

// ErrAbsent ends the error of a stage that needs a channel which a record lacks.
var ErrAbsent = errors.New("missing_channels: skip leaves such records out")

// A Stage is a key's work on the channels of records. Only Bind is required.
type Stage struct {
	// Start is called when the list of channels is settled.
	Start func(*List) error
	// Bind changes a draft. It does no I/O, and may see a kind of record more than once.
	Bind func(*Draft) error
	// Finish is called when every record has been bound.
	Finish func(context.Context) error
	// UsesClock says that records must also start at one time, in one zone, to be of one kind.
	UsesClock bool
}
