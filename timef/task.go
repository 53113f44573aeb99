package timef

import (
	"cmp"
	"fmt"
	"slices"
)

// TaskType is what a task asks for.
type TaskType string

// The task types.
const (
	TaskClassification       TaskType = "classification"
	TaskAnswer               TaskType = "answer"
	TaskScalarPrediction     TaskType = "scalar_prediction"
	TaskTemporalLocalization TaskType = "temporal_localization"
	TaskForecasting          TaskType = "forecasting"
	TaskEditing              TaskType = "ts_editing"
	TaskGeneration           TaskType = "ts_generation"
	TaskCorrespondence       TaskType = "ts_correspondence"
)

var taskTypes = []TaskType{
	TaskClassification, TaskAnswer, TaskScalarPrediction, TaskTemporalLocalization,
	TaskForecasting, TaskEditing, TaskGeneration, TaskCorrespondence,
}

// TaskTypeNamed returns the type that a stored name stands for. The earliest releases had other names.
func TaskTypeNamed(name string) TaskType {
	switch name {
	case "labeling":
		return TaskClassification
	case "captioning", "question_and_answer", "reasoning":
		return TaskAnswer
	}
	return TaskType(name)
}

// Split is the part of a dataset that a task belongs to. Empty means unassigned.
type Split string

// The splits.
const (
	SplitTrain      Split = "train"
	SplitValidation Split = "validation"
	SplitTest       Split = "test"
)

// Validate returns an error unless s is a split or empty.
func (s Split) Validate() error {
	if s != "" && s != SplitTrain && s != SplitValidation && s != SplitTest {
		return invalid("unknown split %q; use train, validation or test", s)
	}
	return nil
}

// Mode says what unmarked time means in a temporal localization.
type Mode string

// The modes.
const (
	ModeSparse     Mode = "sparse"     // unmarked time is unknown
	ModeExhaustive Mode = "exhaustive" // the targets are complete
)

// Target is one item of a task's answer. Exactly one field is set.
type Target struct {
	// Value is text, an integer, a float or a boolean.
	Value  Value
	Record *Record
	Signal *Signal
	Span   *Span
}

// Kind returns the target's stored kind: a [ValueKind], a [SpanKind], "record" or "signal".
func (t Target) Kind() string {
	switch {
	case t.Record != nil:
		return "record"
	case t.Signal != nil:
		return "signal"
	case t.Span != nil:
		return string(t.Span.Kind)
	}
	return string(t.Value.Kind())
}

func (t Target) validate() error {
	set := 0
	for _, isSet := range [...]bool{!t.Value.IsZero(), t.Record != nil, t.Signal != nil, t.Span != nil} {
		if isSet {
			set++
		}
	}
	if set != 1 || t.Value.Kind() == ValueTextList {
		return invalid("a target is exactly one text, number, boolean, record, signal or span")
	}
	if t.Span != nil {
		return t.Span.Validate()
	}
	return nil
}

// Task is a question about records, with its answer. A writer looks only at the IDs of the objects that a task
// refers to, and at the values of annotations, so &Record{ID: id} stands for a record that has left memory.
type Task struct {
	ID   int64
	Key  string
	Type TaskType

	Inputs           []*Record
	InputAnnotations []*Annotation
	// Scope, if set, limits the input.
	Scope *Span
	// Prompt and Rationale are text, or absent.
	Prompt, Rationale Value

	// The answer is either Targets or TargetAnnotations. Targets that are empty but not nil are an empty answer.
	Targets           []Target
	TargetAnnotations []*Annotation

	Split Split
	// Modalities is what the task takes in. Left empty, it is inferred on writing.
	Modalities []Modality
	// Parents are the tasks that this one derives from.
	Parents []*Task

	// For classification. Without a LabelSet, one is inferred from all tasks with the same TargetSchema,
	// which is a free name for the vocabulary.
	LabelSet     *LabelSet
	TargetSchema string
	Template     *Template
	// For scalar prediction.
	Unit, TargetName string
	// For temporal localization. Empty means ModeSparse.
	Mode Mode
	// For correspondence. Empty means every record.
	Candidates []*Record

	Annotations []*Annotation
	Metadata    Metadata
}

// Validate checks the rules that need nothing but the task.
func (t *Task) Validate() error {
	if err := cmp.Or(t.validateFields(), t.Split.Validate(), t.validateModalities()); err != nil {
		return err
	}
	if (t.Targets != nil) == (len(t.TargetAnnotations) > 0) {
		return invalid("the answer must be either targets or target annotations")
	}
	if t.Scope != nil {
		if err := t.Scope.Validate(); err != nil {
			return fmt.Errorf("scope: %w", err)
		}
	}
	for i, target := range t.Targets {
		if err := target.validate(); err != nil {
			return fmt.Errorf("target %d: %w", i, err)
		}
		if target.Record != nil && len(t.Candidates) > 0 && !slices.ContainsFunc(t.Candidates, target.Record.is) {
			return invalid("target %d is not one of the candidates", i)
		}
	}
	return validateAnnotations(t.Annotations, true)
}

func (r *Record) is(other *Record) bool { return r == other || r.ID != 0 && r.ID == other.ID }

func (t *Task) validateFields() error {
	isText := func(v Value) bool { return v.IsZero() || v.Kind() == ValueText }
	switch {
	case !slices.Contains(taskTypes, t.Type):
		return invalid("unknown task type %q; use one of %v", t.Type, taskTypes)
	case slices.Contains(t.Inputs, nil) || slices.Contains(t.Candidates, nil) || slices.Contains(t.Parents, nil) ||
		slices.Contains(t.InputAnnotations, nil) || slices.Contains(t.TargetAnnotations, nil):
		return invalid("the task refers to nil")
	case !isText(t.Prompt) || !isText(t.Rationale):
		return invalid("a prompt and a rationale are text")
	case t.Type != TaskClassification && (t.LabelSet != nil || t.TargetSchema != "" || t.Template != nil):
		return invalid("only classification has a label set, a target schema or a template")
	case t.Type != TaskScalarPrediction && (t.Unit != "" || t.TargetName != ""):
		return invalid("only scalar prediction has a unit or a target name")
	case t.Mode != "" && (t.Type != TaskTemporalLocalization || t.Mode != ModeSparse && t.Mode != ModeExhaustive):
		return invalid("only temporal localization has a mode, sparse or exhaustive; found %q", t.Mode)
	case t.Type != TaskCorrespondence && len(t.Candidates) > 0:
		return invalid("only correspondence has candidates")
	}
	return nil
}

func (t *Task) validateModalities() error {
	if len(t.Modalities) == 0 {
		return nil
	}
	for _, modality := range t.Modalities {
		if err := modality.Validate(); err != nil {
			return err
		}
	}
	hasText, noInput := slices.Contains(t.Modalities, ModalityText), slices.Contains(t.Modalities, ModalityNoInput)
	onlyText := !slices.ContainsFunc(t.Modalities, func(m Modality) bool { return m != ModalityText && m != ModalityNoInput })
	switch {
	case t.hasPrompt() && !hasText:
		return invalid("a task with a prompt needs the modality text")
	case noInput && (len(t.Inputs) > 0 || !onlyText):
		return invalid("the modality no_input allows no input record, and no companion but text")
	case len(t.Inputs) == 0 && onlyText && !noInput:
		return invalid("a task without inputs needs the modality no_input beside text")
	}
	return nil
}

// InferModalities returns what the task takes in, sorted, given the modalities of its input signals.
func (t *Task) InferModalities(ofSignals ...Modality) []Modality {
	modalities := append(make([]Modality, 0, len(ofSignals)+1), ofSignals...)
	isText := func(a *Annotation) bool { return a.Value.Kind() == ValueText || a.Value.Kind() == ValueTextList }
	if t.hasPrompt() || slices.ContainsFunc(t.InputAnnotations, isText) {
		modalities = append(modalities, ModalityText)
	}
	if len(t.Inputs) == 0 {
		modalities = append(modalities, ModalityNoInput)
	}
	slices.Sort(modalities)
	return slices.Compact(modalities)
}

func (t *Task) hasPrompt() bool {
	prompt, loaded := t.Prompt.Loaded()
	return !loaded || prompt != nil && prompt != ""
}
