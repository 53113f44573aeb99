package label

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/timef"
)

// taskLabelNames are the values of label.from that mean the answers of tasks, whatever those are called.
var taskLabelNames = []string{"task", "answer", "label"}

// Uses says what other keys want of the labels.
type Uses struct {
	// Around names the events that windows lie around.
	Around  string
	HasTrim bool
}

// reader gathers labels as symbols, which become codes at the end.
type reader struct {
	*Labels
	words     *vocabulary
	declared  []string
	needsRuns bool
}

// Read finds the source that label.from names, and reads it. The facts must have tasks unless that is a field, a channel
// or events.
func Read(ctx context.Context, spec *Spec, signals *signal.Signals, facts *source.Facts, uses Uses, errorf recipe.Errorf) (*Labels, error) {
	words, err := newVocabulary(spec, errorf)
	if err != nil {
		return nil, err
	}
	l := &Labels{spec: spec, signals: signals, facts: facts, errorf: errorf}
	r := &reader{Labels: l, words: words, declared: facts.DeclaredClasses(spec.From), needsRuns: uses.HasTrim || spec.Only != nil}
	if l.fallback, err = words.fallback(); err != nil {
		return nil, err
	}
	if field := facts.Field(spec.From); field != nil {
		err = r.readFixed(func(position, task int32) (any, error) { return field.Of(position, task), nil })
	} else if signals.HasLabel {
		err = r.readChannel(ctx)
	} else if events := facts.Events(spec.From); events != nil {
		err = r.readEvents(events, uses.Around == spec.From)
	} else {
		err = r.readTasks(ctx)
	}
	if err == nil && l.marks == nil && spec.Widen != (recipe.Size{}) {
		err = errorf("label.widen", "applies to events, and %s is a field or a channel", spec.From)
	}
	if err != nil {
		return nil, err
	}
	return l, r.finish()
}

func (r *reader) where(record int32) func() string {
	return func() string { return r.signals.Describe(record) }
}

func (r *reader) readFixed(stored func(position, task int32) (any, error)) error {
	r.fixed = make([][]float64, len(r.signals.Records))
	if r.facts.OfTasks {
		r.fixed = make([][]float64, len(r.facts.Tasks))
	}
	for i, record := range r.signals.Records {
		first, end := r.facts.Subjects(record.Position)
		for task := first; task < end; task++ {
			value, err := stored(record.Position, task)
			if err != nil {
				return err
			}
			subject := task
			if task == source.NoTask {
				subject = int32(i)
			}
			if r.fixed[subject], err = r.symbolsOf(value, r.where(int32(i))); err != nil {
				return err
			}
		}
	}
	return nil
}

// symbolsOf returns nil for what is unlabelled. A list that is empty, or maps to nothing, says that no class applies.
func (r *reader) symbolsOf(value any, where func() string) (symbols []float64, err error) {
	items := []any{value}
	if list, isList := value.([]string); isList {
		r.IsList, items, symbols = true, nil, []float64{}
		for _, item := range list {
			items = append(items, item)
		}
	}
	if value == nil || len(items) == 0 {
		if math.IsNaN(r.fallback) {
			return symbols, nil
		}
		return []float64{r.fallback}, nil
	}
	for _, item := range items {
		symbol, err := r.words.symbolOf(item, where)
		if err != nil {
			return nil, err
		}
		if !math.IsNaN(symbol) {
			symbols = append(symbols, symbol)
		}
	}
	return symbols, nil
}

// readEvents makes marks in the order of the events.
func (r *reader) readEvents(events [][]source.Event, hasWindowsAround bool) error {
	if err := checkDistance(r.signals, "label.widen", r.spec.Widen, r.errorf); err != nil {
		return err
	}
	r.marks = make([][]mark, len(r.signals.Records))
	if hasWindowsAround {
		r.ownCodes = make([][]float64, len(r.marks))
	}
	for i, record := range r.signals.Records {
		where, t := r.where(int32(i)), &record.Frames[0].Timeline
		for _, event := range events[record.Position] {
			if _, isList := event.Value.([]string); isList {
				return r.errorf("label.from", "%s has a list of labels over a span, and a step takes one", where())
			}
			symbol, err := r.words.symbolOf(event.Value, where)
			if err != nil {
				return err
			}
			steps := t.StepsIn(&event.Span)
			if hasWindowsAround && event.Span.IsPoint() && event.Span.IsTime() && steps.Len() > 0 { // as its window does
				steps.From = min(t.Nearest(event.Span.Start), t.Steps-1)
				steps.To = steps.From + 1
			}
			m := mark{onset: steps.From, duration: durationOf(&event.Span, t, steps)}
			if event.Span.IsPoint() && steps.Len() > 0 {
				steps = reachOf(t, steps, r.spec.Widen)
			}
			m.run = run{from: steps.From, to: steps.To, code: symbol}
			r.marks[i], r.widest = append(r.marks[i], m), max(r.widest, m.onset-m.from)
		}
	}
	return nil
}

// durationOf returns a span's length in microseconds, or in steps on a timeline without times.
func durationOf(span *timef.Span, t *source.Timeline, steps source.Range) int64 {
	switch {
	case span.IsPoint():
		return 0
	case span.IsTime() || t.IsOrdinal():
		return span.End - span.Start
	}
	return t.TimeOf(steps.To) - t.TimeOf(steps.From)
}

// readTasks labels a task with its answer, and a record with those of its tasks. Tasks with a scope act as events.
func (r *reader) readTasks(ctx context.Context) error {
	asks, err := r.chooseTasks(ctx)
	if err != nil {
		return err
	}
	if r.facts.OfTasks {
		return r.readFixed(func(_, task int32) (any, error) {
			if t := &r.facts.Tasks[task]; asks(t) {
				return t.Label(ctx)
			}
			return nil, nil
		})
	}
	data := r.signals.Data
	events, whole, hasScopes := make([][]source.Event, data.Len()), make([]any, data.Len()), false
	for i := range r.facts.Tasks {
		t := &r.facts.Tasks[i]
		if !asks(t) {
			continue
		}
		value, err := t.Label(ctx)
		if err != nil {
			return err
		}
		span := timef.Span{Kind: timef.StepInterval, End: source.MaxSteps}
		if t.Scope != nil {
			span, hasScopes = *t.Scope, true
		} else if earlier := whole[t.Position]; earlier != nil && fmt.Sprint(earlier) != fmt.Sprint(value) {
			return r.errorf("label.from", "%s has tasks with the answers %v and %v; use examples: tasks", data.Describe(t.Position), earlier, value)
		} else {
			whole[t.Position] = value
		}
		if value != nil {
			events[t.Position] = append(events[t.Position], source.Event{Span: span, Value: value})
		}
	}
	if hasScopes {
		return r.readEvents(events, false)
	}
	return r.readFixed(func(position, _ int32) (any, error) { return whole[position], nil })
}

// chooseTasks returns a test for the tasks that label.from names, and takes their declared classes.
func (r *reader) chooseTasks(ctx context.Context) (asks func(*source.Task) bool, err error) {
	tasks := r.facts.Tasks
	some := func(test func(*source.Task) bool) bool {
		return slices.ContainsFunc(tasks, func(t source.Task) bool { return test(&t) })
	}
	asks = func(t *source.Task) bool { return t.Name == r.spec.From }
	if !some(asks) && slices.Contains(taskLabelNames, r.spec.From) {
		for _, kind := range []timef.TaskType{timef.TaskClassification, timef.TaskScalarPrediction, timef.TaskAnswer} {
			if asks = func(t *source.Task) bool { return t.Kind == kind }; some(asks) {
				break
			}
		}
	}
	var names []string
	for i := range tasks {
		if t := &tasks[i]; asks(t) && !slices.Contains(names, t.Name) {
			if names = append(names, t.Name); t.Labels != nil && !t.Labels.Inferred && r.declared == nil {
				r.declared = t.Labels.Names()
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, r.unknownSource(ctx)
	case len(names) > 1:
		return nil, r.errorf("label.from", "the tasks ask for different things; name one of %q", names)
	}
	return asks, nil
}

func (r *reader) unknownSource(ctx context.Context) error {
	fields, events := r.facts.Names(ctx)
	channels, tasks := r.signals.Available(), map[string]bool{}
	for i := range r.facts.Tasks {
		tasks[cmp.Or(r.facts.Tasks[i].Name, taskLabelNames[0])] = true
	}
	answers := slices.Sorted(maps.Keys(tasks))
	return r.errorf("label.from", "nothing is called %q%s. Fields: %s. Channels: %s. Events: %s. Tasks: %s",
		r.spec.From, recipe.Suggest(r.spec.From, slices.Concat(fields, channels, events, answers)),
		recipe.Listed(fields), recipe.Listed(channels), recipe.Listed(events), recipe.Listed(answers))
}

// finish turns symbols into codes, and marks into runs.
func (r *reader) finish() error {
	classes, codes, err := r.words.settle(r.declared, r.IsList)
	if err != nil {
		return err
	}
	r.Classes = classes
	if err := r.rankClasses(); err != nil {
		return err
	}
	settle := func(symbol *float64) {
		if !math.IsNaN(*symbol) {
			*symbol = codes[int(*symbol)]
		}
	}
	settle(&r.fallback)
	for _, symbols := range r.fixed {
		for i := range symbols {
			settle(&symbols[i])
		}
	}
	for i, rs := range r.runs {
		for j := range rs {
			settle(&rs[j].code)
		}
		r.runs[i] = slices.Clone(rs.tidied())
	}
	for i, marks := range r.marks {
		for j := range marks {
			if settle(&marks[j].code); r.ownCodes != nil {
				r.ownCodes[i] = append(r.ownCodes[i], marks[j].code)
			}
		}
		slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.from, b.from) })
		for j := range marks {
			marks[j].reach = max(marks[j].to, marks[max(j-1, 0)].reach)
		}
		r.runs = append(r.runs, paint(marks, 0, r.signals.Records[i].Frames[0].Steps, r.fallback))
	}
	if r.widest == 0 {
		r.marks = nil
	}
	return nil
}

// rankClasses orders classes of numbers by value, and refuses the highest of texts that nobody has put in order.
func (r *reader) rankClasses() error {
	var names []string
	isOrdered := true
	for _, class := range r.Classes {
		rank, hasRank := asNumber(class)
		r.ranks, names, isOrdered = append(r.ranks, rank), append(names, recipe.Spell(class)), isOrdered && hasRank
	}
	if r.spec.Reduce == most && !isOrdered && r.spec.Classes == nil && r.fixed == nil {
		return r.errorf("label.reduce", "max needs the order of the labels; list them from lowest to highest in classes. They are %s", recipe.Listed(names))
	}
	if !isOrdered || r.spec.Classes != nil && !areNumbers(r.Classes) {
		r.ranks = nil
	}
	return nil
}
