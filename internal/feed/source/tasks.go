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

	prompt string
	answer timef.Value // absent for a target that is a record, a signal or a span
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

	rationale    timef.Value
	storedPrompt timef.Value // if it is read only when it is asked for
	moreAnswers  []timef.Value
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
	shared := &pool{questions: map[Question]*Question{}}
	if !selection.IsOfTasks() {
		const mostTrusted = 1 << 22
		f.Tasks = make([]Task, 0, min(max(f.data.reader.Manifest().Counts.AllTasks(), 0), mostTrusted))
	}
	for t, err := range f.data.reader.Tasks(ctx, release.TaskFilter{}, release.ReadOptions{Shallow: true, Transient: true}) {
		if err != nil {
			return left, err
		}
		if _, chosen := slices.BinarySearch(selection.taskIDs, t.ID); selection.IsOfTasks() && !chosen {
			left.ByCondition++
		} else if len(t.Inputs) == 0 || len(t.Inputs) > 1 && !takesSeveral {
			left.ByInputs++
		} else if task, err := f.taskOf(ctx, t, shared); err != nil {
			return left, err
		} else {
			f.Tasks = append(f.Tasks, task)
		}
	}
	f.sortTasks()
	return left, nil
}

// sortTasks orders the tasks by their first records, in place, and keeps the order of each record's own.
func (f *Facts) sortTasks() {
	for i := range f.Tasks {
		f.firstTask[f.Tasks[i].Position+1]++
	}
	for position := range f.data.Len() {
		f.firstTask[position+1] += f.firstTask[position]
	}
	next, places := slices.Clone(f.firstTask), make([]int32, len(f.Tasks))
	for i := range f.Tasks {
		places[i] = next[f.Tasks[i].Position]
		next[f.Tasks[i].Position]++
	}
	for i := range f.Tasks {
		for to := places[i]; int(to) != i; to = places[i] {
			f.Tasks[i], f.Tasks[to] = f.Tasks[to], f.Tasks[i]
			places[i], places[to] = places[to], to
		}
	}
}

// longPrompt is the length from which a prompt is not copied, since many tasks may share it.
const longPrompt = 128

// pool is what tasks share.
type pool struct {
	questions map[Question]*Question
	prompts   strings.Builder
}

// keep copies a prompt next to the last one, since the collector's work follows the number of objects.
func (p *pool) keep(prompt string) string {
	const blockBytes = 64 << 10
	if p.prompts.Len()+len(prompt) > p.prompts.Cap() {
		p.prompts.Reset()
		p.prompts.Grow(blockBytes)
	}
	p.prompts.WriteString(prompt)
	return p.prompts.String()[p.prompts.Len()-len(prompt):]
}

func (f *Facts) taskOf(ctx context.Context, t *timef.Task, shared *pool) (task Task, err error) {
	question := Question{t.Type, cmp.Or(t.TargetSchema, t.TargetName), string(t.Split), t.LabelSet}
	if question.Split == "" {
		question.Split = recipe.Spell(f.taskFields[SplitField][t.ID])
	}
	task = Task{ID: t.ID, Question: shared.questions[question], Details: noDetails}
	if task.Question == nil {
		task.Question = new(question)
		shared.questions[question] = task.Question
	}
	details := Details{Scope: t.Scope, rationale: t.Rationale}
	if t.Prompt.Lazy() != nil {
		details.storedPrompt = t.Prompt
	} else if task.prompt, err = t.Prompt.ReadText(ctx); err != nil {
		return task, err
	} else if len(task.prompt) < longPrompt {
		task.prompt = shared.keep(task.prompt)
	}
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
	if details.Others != nil || details.Scope != nil || !details.rationale.IsZero() || !details.storedPrompt.IsZero() || details.moreAnswers != nil {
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
		if t.storedPrompt.IsZero() {
			return t.prompt, nil
		}
		return t.storedPrompt.ReadText(ctx)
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
