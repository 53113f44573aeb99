package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// The texts of a task.
const (
	Prompt    = "prompt"
	Answer    = "answer"
	Rationale = "rationale"
)

// Task is a task about one record or more. There may be millions, so it shares what it can with others.
type Task struct {
	ID int64
	// Position is that of its first record.
	Position int32
	*Question
	*Details

	// An answer is absent for a target that is a record, a signal or a span.
	prompt, answer timef.Value
}

// Question is what many tasks have in common.
type Question struct {
	Kind   timef.TaskType
	Name   string // of what it asks for
	Split  string
	Labels *timef.LabelSet
}

// Details are what most tasks lack.
type Details struct {
	// Others are the positions of its further records.
	Others []int32
	Scope  *timef.Span

	rationale   timef.Value
	moreAnswers []timef.Value
}

var noDetails = &Details{}

// LeftOut counts the tasks that ReadTasks passes over.
type LeftOut struct{ ByCondition, ByInputs int64 }

// ReadTasks reads the selected tasks about one record, and if takesSeveral those about more.
func (f *Facts) ReadTasks(ctx context.Context, selection Selection, takesSeveral bool) (left LeftOut, err error) {
	f.firstTask = make([]int32, f.data.Len()+1)
	if !f.data.index.HasTasks {
		return left, nil
	}
	questions := map[Question]*Question{}
	var read [][]Task // in blocks, which spares copies as they grow
	for t, err := range f.data.reader.Tasks(ctx, release.TaskFilter{}, release.ReadOptions{Shallow: true}) {
		if err != nil {
			return left, err
		}
		if _, chosen := slices.BinarySearch(selection.taskIDs, t.ID); selection.IsOfTasks() && !chosen {
			left.ByCondition++
		} else if len(t.Inputs) == 0 || len(t.Inputs) > 1 && !takesSeveral {
			left.ByInputs++
		} else if task, err := f.taskOf(t, questions); err != nil {
			return left, err
		} else {
			if len(read) == 0 || len(read[len(read)-1]) == tasksInBlock {
				read = append(read, make([]Task, 0, tasksInBlock))
			}
			read[len(read)-1] = append(read[len(read)-1], task)
			f.firstTask[task.Position+1]++
		}
	}
	for position := range f.data.Len() {
		f.firstTask[position+1] += f.firstTask[position]
	}
	next := slices.Clone(f.firstTask)
	f.Tasks = make([]Task, f.firstTask[f.data.Len()])
	for _, block := range read {
		for _, task := range block {
			f.Tasks[next[task.Position]] = task
			next[task.Position]++
		}
	}
	return left, nil
}

const tasksInBlock = 4096

func (f *Facts) taskOf(t *timef.Task, questions map[Question]*Question) (task Task, err error) {
	question := Question{t.Type, cmp.Or(t.TargetSchema, t.TargetName), string(t.Split), t.LabelSet}
	if question.Split == "" {
		question.Split = recipe.Spell(f.taskFields[SplitField][t.ID])
	}
	task = Task{ID: t.ID, Question: questions[question], Details: noDetails, prompt: t.Prompt}
	if task.Question == nil {
		task.Question = new(question)
		questions[question] = task.Question
	}
	details := Details{Scope: t.Scope, rationale: t.Rationale}
	for i, input := range t.Inputs {
		position, err := f.data.PositionOf(input.ID)
		if err != nil {
			return task, err
		}
		if i == 0 {
			task.Position = position
		} else {
			details.Others = append(details.Others, position)
		}
	}
	addAnswer := func(answer timef.Value) {
		if task.answer.IsZero() {
			task.answer = answer
		} else {
			details.moreAnswers = append(details.moreAnswers, answer)
		}
	}
	for _, target := range t.Targets {
		addAnswer(target.Value)
	}
	for _, annotation := range t.TargetAnnotations {
		addAnswer(annotation.Value)
	}
	if details.Others != nil || details.Scope != nil || !details.rationale.IsZero() || details.moreAnswers != nil {
		task.Details = new(details)
	}
	for _, name := range f.names {
		if value := asField(t.Metadata[name]); value != nil && f.taskFields[name][t.ID] == nil {
			f.addTaskField(name, t.ID, value)
		}
	}
	return task, nil
}

func (t *Task) answers() []timef.Value { return append([]timef.Value{t.answer}, t.moreAnswers...) }

// asField returns a value of metadata as a field would hold it, or nil if no field could.
func asField(value any) any {
	switch value := value.(type) {
	case string, bool, int64:
		return value
	case float64:
		if !isNaN(value) {
			return value
		}
	case []any:
		list := make([]string, len(value))
		for i, item := range value {
			list[i] = fmt.Sprint(item)
		}
		return list
	}
	return nil
}

// TasksOf returns the numbers of the tasks whose first record is at a position.
func (f *Facts) TasksOf(position int32) (first, end int32) {
	if f.firstTask == nil {
		return 0, 0
	}
	return f.firstTask[position], f.firstTask[position+1]
}

// Subjects returns the numbers of the tasks that make a record's examples, which without OfTasks is NoTask alone.
func (f *Facts) Subjects(position int32) (first, end int32) {
	if !f.OfTasks {
		return NoTask, NoTask + 1
	}
	return f.TasksOf(position)
}

// HasRationale reports whether the task says how to reach its answer.
func (t *Task) HasRationale() bool { return !t.rationale.IsZero() }

// Label returns the answer as a field would hold it.
func (t *Task) Label(ctx context.Context) (label any, err error) {
	if t.Labels != nil && t.Labels.MultiLabel {
		label = []string{}
	}
	for _, answer := range t.answers() {
		value, err := answer.Read(ctx)
		if err != nil {
			return nil, err
		}
		if value != nil && !isNaN(value) {
			label = joined(label, value)
		}
	}
	return label, nil
}

// Text returns the task's Prompt, Rationale or Answer. Several answers are joined by commas.
func (t *Task) Text(ctx context.Context, which string) (string, error) {
	switch which {
	case Prompt:
		return t.prompt.ReadText(ctx)
	case Rationale:
		return t.rationale.ReadText(ctx)
	}
	var texts []string
	for _, answer := range t.answers() {
		value, err := answer.Read(ctx)
		if err != nil {
			return "", err
		}
		texts = append(texts, AsList(value)...)
	}
	return strings.Join(texts, ", "), nil
}
