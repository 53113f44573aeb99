package web

import (
	"cmp"
	"context"
	"strings"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

const (
	tasksPerPage = 20
	// maxItems is how many inputs or answers of one task are listed.
	maxItems = 100
)

type taskRow struct {
	ID        int64             `json:"id,string"`
	Type      timef.TaskType    `json:"type"`
	Name      string            `json:"name"`
	Split     timef.Split       `json:"split"`
	Scope     *timeloom.Stretch `json:"scope"`
	Prompt    string            `json:"prompt"`
	Rationale string            `json:"rationale"`
	// Inputs leaves out the record that is shown.
	Inputs  []item `json:"inputs"`
	Answers []item `json:"answers"`
	// More counts the inputs and answers that are left out.
	More int `json:"more"`
}

// item is a text, with the record or the stretch that it leads to, if any.
type item struct {
	Text    string            `json:"text"`
	Record  *int64            `json:"record,string,omitempty"`
	Stretch *timeloom.Stretch `json:"stretch,omitempty"`
}

func (s *server) recordTasks(r *request) (any, error) {
	page := r.number("page", 1, 1, maxPlace)
	record, err := s.recordOf(r)
	if err != nil {
		return nil, err
	}
	list := struct {
		paging
		Tasks []*taskRow `json:"tasks"`
	}{pageOf(page, tasksPerPage, int64(len(record.tasks))), []*taskRow{}}
	for _, task := range record.tasks[list.start:list.end] {
		row, err := taskRowOf(r.Context(), task, record.ID)
		if err != nil {
			return nil, err
		}
		list.Tasks = append(list.Tasks, row)
	}
	return list, nil
}

func taskRowOf(ctx context.Context, task *timef.Task, shown int64) (_ *taskRow, err error) {
	text := func(value timef.Value) (text string) {
		if err == nil {
			text, err = textOf(ctx, value)
		}
		return text
	}
	row := &taskRow{
		ID: task.ID, Type: task.Type, Name: cmp.Or(task.TargetSchema, task.TargetName), Split: task.Split, Scope: stretchOf(task.Scope),
		Prompt: text(task.Prompt), Rationale: text(task.Rationale), Inputs: []item{}, Answers: []item{},
	}
	add := func(items *[]item, create func() item) {
		if len(*items) < maxItems {
			*items = append(*items, create())
		} else {
			row.More++
		}
	}
	addAnnotations := func(items *[]item, annotations []*timef.Annotation) {
		for _, a := range annotations {
			add(items, func() item {
				return item{Text: strings.TrimSuffix(a.Name+": "+withUnit(text(a.Value), a.Unit), ": "), Stretch: stretchOf(a.Span)}
			})
		}
	}
	for _, input := range task.Inputs {
		if input.ID != shown {
			add(&row.Inputs, func() item { return item{Text: "record " + recordName(input.ID, input.Key), Record: &input.ID} })
		}
	}
	addAnnotations(&row.Inputs, task.InputAnnotations)
	for _, target := range task.Targets {
		add(&row.Answers, func() item {
			switch {
			case target.Record != nil:
				return item{Text: "record " + recordName(target.Record.ID, target.Record.Key), Record: &target.Record.ID}
			case target.Signal != nil:
				return item{Text: "signal " + target.Signal.Name}
			case target.Span != nil:
				return item{Stretch: stretchOf(target.Span)}
			}
			return item{Text: withUnit(text(target.Value), task.Unit)}
		})
	}
	addAnnotations(&row.Answers, task.TargetAnnotations)
	return row, err
}

// markTask draws a task's scope, under its class if it has one, and the spans that answer it.
func (o *openRecord) markTask(task *timef.Task) {
	name := cmp.Or(task.TargetSchema, task.TargetName, strings.ReplaceAll(string(task.Type), "_", " "))
	var classes []string
	addClass := func(value timef.Value) {
		if plain, _ := value.Loaded(); plain != nil && task.Type == timef.TaskClassification {
			classes = append(classes, plainText(plain))
		}
	}
	for _, target := range task.Targets {
		if addClass(target.Value); target.Span != nil {
			o.markSpan("tasks", name, "answer", target.Span)
		}
	}
	for _, annotation := range task.TargetAnnotations {
		addClass(annotation.Value)
	}
	if task.Scope != nil {
		o.markSpan("tasks", name, cmp.Or(strings.Join(classes, ", "), "scope"), task.Scope)
	}
}
