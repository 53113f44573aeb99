package feed

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// classesPrefix, before a field's name, is the dataset annotation that lists its classes in their declared order.
const classesPrefix = "classes:"

// facts are the annotations and tasks that a recipe uses. A value is a string, bool, int64, float64 or []string.
type facts struct {
	fields          map[string][]any         // by name and record position; nil where missing
	taskFields      map[string]map[int64]any // by name and task ID
	events          [][]event                // of label.from, by record position
	declaredClasses []string

	tasks       []task  // by record position, and then in the dataset's order
	chosenTasks []int64 // the IDs that where leaves, in order, if it is about tasks
	firstTask   []int32 // by record position, with one more for the end
}

type event struct {
	span  timef.Span
	value any
}

// task is a task about one record.
type task struct {
	id        int64
	position  int32 // of the record
	kind      timef.TaskType
	name      string // of what it asks for
	splitName string
	scope     *timef.Span
	labels    *timef.LabelSet

	prompt, rationale timef.Value
	answers           []timef.Value // absent for a target that is a record, a signal or a span
}

// annotationNames returns the names of all that the recipe could mean as a field or events.
func (p *plan) annotationNames() []string {
	r := p.recipe
	names := append(slices.Clone(r.Fields), splitField)
	if r.Splits != nil {
		names[len(names)-1] = r.Splits.By
	}
	if r.Label != nil {
		names = append(names, r.Label.From, classesPrefix+r.Label.From)
	}
	for _, t := range p.templates {
		names = append(names, t.names...)
	}
	return names
}

func (p *plan) readAnnotations(ctx context.Context) error {
	p.fields, p.taskFields = map[string][]any{}, map[string]map[int64]any{}
	label := p.recipe.Label
	return p.data.eachAnnotation(ctx, p.annotationNames(), func(a *release.AnnotationRow, position int) error {
		if a.Span != nil && (label == nil || a.Name != label.From || position < 0) {
			return nil
		}
		value, err := a.Value.Read(ctx)
		if number, ok := value.(float64); err != nil || ok && math.IsNaN(number) {
			return err
		}
		switch {
		case a.Span != nil:
			if p.events == nil {
				p.events = make([][]event, p.data.len())
			}
			if value == nil {
				value = a.Name
			}
			p.events[position] = append(p.events[position], event{*a.Span, value})
		case a.Owner == timef.KindRecord:
			if p.fields[a.Name] == nil {
				p.fields[a.Name] = make([]any, p.data.len())
			}
			p.fields[a.Name][position] = joined(p.fields[a.Name][position], value)
		case a.Owner == timef.KindTask:
			if p.taskFields[a.Name] == nil {
				p.taskFields[a.Name] = map[int64]any{}
			}
			p.taskFields[a.Name][a.OwnerID] = joined(p.taskFields[a.Name][a.OwnerID], value)
		case a.Owner == timef.KindDataset && label != nil && a.Name == classesPrefix+label.From:
			p.declaredClasses, _ = value.([]string)
		}
		return nil
	})
}

// joined makes a list of a field that one owner has several times with different values.
func joined(earlier, value any) any {
	if earlier == nil {
		return value
	}
	if _, isList := value.([]string); !isList && earlier == value {
		return value
	}
	return slices.Concat(asList(earlier), asList(value))
}

func asList(value any) []string {
	if list, ok := value.([]string); ok {
		return list
	}
	if value == nil {
		return []string{}
	}
	return []string{recipe.Spell(value)}
}

func (p *plan) hasField(name string) bool {
	return p.fields[name] != nil || p.recipe.Tasks && p.taskFields[name] != nil
}

// fieldOf returns a field of an example's task, else of its record, else nil.
func (p *plan) fieldOf(name string, e example) any {
	if e.task >= 0 {
		if value := p.taskFields[name][p.tasks[e.task].id]; value != nil {
			return value
		}
	}
	if column := p.fields[name]; column != nil {
		return column[p.records[e.record].position]
	}
	return nil
}

func (p *plan) readTasks(ctx context.Context) error {
	r := p.recipe
	err := p.data.eachTask(ctx, func(t task, inputs int) {
		if _, chosen := slices.BinarySearch(p.chosenTasks, t.id); p.chosenTasks != nil && !chosen {
			p.skipped[DropWhere]++
			return
		}
		if inputs == 1 {
			t.splitName = splitName(cmp.Or(t.splitName, recipe.Spell(p.taskFields[splitField][t.id])))
			p.tasks = append(p.tasks, t)
		} else if r.Tasks {
			p.skipped[DropTaskInputs]++
		}
	})
	switch {
	case err != nil:
		return err
	case p.chosenTasks != nil && len(p.tasks) == 0:
		return r.Errorf("where", "no task about one record meets the condition")
	case r.Tasks && len(p.tasks) == 0:
		return r.Errorf("examples", "the dataset has no task about one record; import some with --tasks")
	}
	slices.SortStableFunc(p.tasks, func(a, b task) int { return cmp.Compare(a.position, b.position) })
	p.firstTask = make([]int32, p.data.len()+1)
	for _, t := range p.tasks {
		p.firstTask[t.position+1]++
	}
	for position := range p.data.len() {
		p.firstTask[position+1] += p.firstTask[position]
	}
	return nil
}

func (p *plan) tasksOf(position int32) []task {
	if p.firstTask == nil {
		return nil
	}
	return p.tasks[p.firstTask[position]:p.firstTask[position+1]]
}

// label returns a task's answer as a field would hold it.
func (t *task) label(ctx context.Context) (label any, err error) {
	if t.labels != nil && t.labels.MultiLabel {
		label = []string{}
	}
	for _, answer := range t.answers {
		value, err := answer.Read(ctx)
		if err != nil {
			return nil, err
		}
		if number, ok := value.(float64); value != nil && (!ok || !math.IsNaN(number)) {
			label = joined(label, value)
		}
	}
	return label, nil
}

// text returns the task's prompt, rationale or answer. Several answers are joined by commas.
func (t *task) text(ctx context.Context, key string) (string, error) {
	switch key {
	case keyPrompt:
		return t.prompt.ReadText(ctx)
	case keyRationale:
		return t.rationale.ReadText(ctx)
	}
	var texts []string
	for _, answer := range t.answers {
		value, err := answer.Read(ctx)
		if err != nil {
			return "", err
		}
		texts = append(texts, asList(value)...)
	}
	return strings.Join(texts, ", "), nil
}

// namesInDataset lists fields and events for an error. It scans every annotation, and gives up quietly.
func (p *plan) namesInDataset(ctx context.Context) (fields, events []string) {
	found := map[bool]map[string]bool{false: {}, true: {}}
	_ = p.data.eachAnnotation(ctx, nil, func(a *release.AnnotationRow, _ int) error {
		if a.Span != nil || a.Owner == timef.KindRecord {
			found[a.Span != nil][a.Name] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(found[false])), slices.Sorted(maps.Keys(found[true]))
}

func (p *plan) noField(ctx context.Context, key, name string) error {
	fields, _ := p.namesInDataset(ctx)
	return p.recipe.Errorf(key, "no record has a field %q%s; the fields are %s", name, recipe.Suggest(name, fields), listed(fields))
}

func (p *plan) noLabel(ctx context.Context) error {
	fields, events := p.namesInDataset(ctx)
	channels := namesOf(sourcesOf(p.data.signals(int(p.records[0].position), nil)))
	tasks := map[string]bool{}
	for _, t := range p.tasks {
		tasks[cmp.Or(t.name, taskLabelNames[0])] = true
	}
	answers := slices.Sorted(maps.Keys(tasks))
	from := p.recipe.Label.From
	return p.recipe.Errorf("label.from", "nothing is called %q%s. Fields: %s. Channels: %s. Events: %s. Tasks: %s",
		from, recipe.Suggest(from, slices.Concat(fields, channels, events, answers)),
		listed(fields), listed(channels), listed(events), listed(answers))
}
