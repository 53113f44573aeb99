package facts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// taskTable is a table of --tasks. An absent column is -1.
type taskTable struct {
	*sideTable
	prompt, answer, rationale, split int
}

func (s *Sources) loadTasks(ctx context.Context, f *raw.File) (*taskTable, error) {
	side, err := s.loadTable(ctx, f, s.on, false)
	if err != nil {
		return nil, err
	}
	t := &taskTable{
		sideTable: side, prompt: side.column("prompt", "question"), answer: side.column("answer", "caption"),
		rationale: side.column("rationale"), split: side.column(SplitField),
	}
	if t.answer < 0 {
		return nil, fmt.Errorf("a table of tasks has the column answer, and perhaps prompt, rationale and split; this one has %s",
			strings.Join(t.Columns, ", "))
	}
	for row := range t.Len() {
		if split := t.text(row, t.split); split != "" && raw.ParseSplit(split) == "" {
			return nil, fmt.Errorf("%s: the split %q is not train, validation or test", t.Place(row), split)
		}
		if t.text(row, t.answer) == "" {
			f.Notef("some tasks have an empty answer")
		}
	}
	return t, nil
}

func (t *taskTable) text(row, column int) string {
	if column < 0 {
		return ""
	}
	return t.Text(row, column)
}

func (t *taskTable) task(row int, record int64, recordSplit timef.Split) *timef.Task {
	optional := func(column int) timef.Value {
		if text := t.text(row, column); text != "" {
			return timef.Text(text)
		}
		return timef.Value{}
	}
	task := &timef.Task{
		Type: timef.TaskAnswer, Inputs: []*timef.Record{{ID: record}}, Prompt: optional(t.prompt), Rationale: optional(t.rationale),
		Targets: []timef.Target{{Value: timef.Text(t.text(row, t.answer))}}, Split: recordSplit,
		Metadata: t.otherCells(row, t.prompt, t.answer, t.rationale, t.split),
	}
	if split := raw.ParseSplit(t.text(row, t.split)); split != "" {
		task.Split = timef.Split(split)
	}
	return task
}

// maxNumericClasses is the most distinct whole numbers that a label has before it counts as a quantity.
const maxNumericClasses = 1000

// labeller makes the task that --label gives each record.
type labeller struct {
	field string
	// set is nil if the label is a quantity.
	set *timef.LabelSet
}

func newLabeller(f *fieldTally) *labeller {
	l := &labeller{field: f.name}
	isNumber := f.kind() == timef.ValueInteger || f.kind() == timef.ValueFloat
	if isNumber && f.declared == nil && (f.fractional || len(f.counts) > maxNumericClasses) {
		return l
	}
	l.set = &timef.LabelSet{MultiLabel: f.kind() == timef.ValueTextList, Ordered: f.declared != nil}
	for _, class := range f.classes() {
		l.set.Labels = append(l.set.Labels, timef.Label{Name: class})
	}
	return l
}

// task returns nil for a value that names no class.
func (l *labeller) task(value any, record int64, split timef.Split) *timef.Task {
	task := &timef.Task{Inputs: []*timef.Record{{ID: record}}, Split: split, Targets: []timef.Target{}}
	if l.set == nil {
		target, _ := timef.ValueOf(value)
		task.Type, task.TargetName, task.Targets = timef.TaskScalarPrediction, l.field, []timef.Target{{Value: target}}
		return task
	}
	task.Type, task.TargetSchema, task.LabelSet = timef.TaskClassification, l.field, l.set
	for _, class := range classesOf(value) {
		task.Targets = append(task.Targets, timef.Target{Value: timef.Text(class)})
	}
	if len(l.set.Labels) == 0 || len(task.Targets) == 0 && !l.set.MultiLabel {
		return nil
	}
	return task
}

// classesOf returns the distinct classes that a field's value names.
func classesOf(value any) (classes []string) {
	items, isList := value.([]string)
	if !isList {
		items = []string{valueText(value)}
	}
	for _, item := range items {
		if item != "" && !slices.Contains(classes, item) {
			classes = append(classes, item)
		}
	}
	return classes
}
