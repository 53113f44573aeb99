package feed

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// taskLabelNames are the values of label.from that mean the answers of tasks, whatever those are called.
var taskLabelNames = []string{"task", "answer", "label"}

// importedText matches the spec type that an import gives a column of text. Its categories are in the order in which
// they were met, which nobody has declared.
var importedText = regexp.MustCompile(`(^|_)enum(_\d+)?$`)

// labelReader gathers labels as symbols, which become codes at the end.
type labelReader struct {
	*plan
	*vocabulary
	made     labeller
	declared []string
	isList   bool
	fallback int
}

// readLabels finds the source that label.from names, and reads it.
func (p *plan) readLabels(ctx context.Context) (*labeller, error) {
	vocabulary, err := newVocabulary(p.recipe)
	if err != nil {
		return nil, err
	}
	r := &labelReader{plan: p, vocabulary: vocabulary, declared: p.declaredClasses}
	if r.fallback, err = vocabulary.fallback(); err != nil {
		return nil, err
	}
	switch from := p.recipe.Label.From; {
	case p.hasField(from):
		err = r.readFixed(func(e example) (any, error) { return p.fieldOf(from, e), nil })
	case p.labelChannel != "":
		err = r.readChannel(ctx)
	case p.events != nil:
		err = r.readEvents(p.events)
	default:
		err = r.readTasks(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &r.made, r.finish()
}

func (r *labelReader) where(i int32) func() string {
	return func() string { return r.data.describe(int(r.records[i].position)) }
}

func (r *labelReader) readFixed(stored func(example) (any, error)) error {
	r.made.byTask = r.plan.recipe.Tasks
	r.made.fixed = make([][]float64, len(r.records))
	if r.made.byTask {
		r.made.fixed = make([][]float64, len(r.tasks))
	}
	for e := range r.subjects() {
		value, err := stored(e)
		if err != nil {
			return err
		}
		symbols, err := r.symbolsOf(value, r.where(e.record))
		if err != nil {
			return err
		}
		if r.made.byTask {
			r.made.fixed[e.task] = symbols
		} else {
			r.made.fixed[e.record] = symbols
		}
	}
	return nil
}

// symbolsOf returns nil for what is unlabelled. A list that is empty as stored says that no class applies.
func (r *labelReader) symbolsOf(value any, where func() string) (symbols []float64, err error) {
	items := []any{value}
	if list, ok := value.([]string); ok {
		if r.isList, items = true, nil; len(list) == 0 && r.fallback == unlabelled {
			return []float64{}, nil
		}
		for _, item := range list {
			items = append(items, item)
		}
	}
	if value == nil || len(items) == 0 {
		if r.fallback == unlabelled {
			return nil, nil
		}
		return []float64{float64(r.fallback)}, nil
	}
	for _, item := range items {
		symbol, err := r.symbolOf(item, where)
		if err != nil {
			return nil, err
		}
		if symbol != unlabelled {
			symbols = append(symbols, float64(symbol))
		}
	}
	return symbols, nil
}

func (r *labelReader) readEvents(events [][]event) error {
	r.made.runs = make([]labelRuns, len(r.records))
	for i, record := range r.records {
		var runs labelRuns
		for _, e := range events[record.position] {
			if _, isList := e.value.([]string); isList {
				return r.plan.recipe.Errorf("label.from", "%s has a list of labels over a span, and a step takes one", r.where(int32(i))())
			}
			symbol, err := r.symbolOf(e.value, r.where(int32(i)))
			if err != nil {
				return err
			}
			from, to := record.frames[0].stepsIn(&e.span)
			runs = append(runs, labelRun{from: from, to: to, code: float64(symbol)})
		}
		runs = runs.tidied()
		r.made.runs[i] = append(runs, runs.uncovered(record.frames[0].steps, float64(r.fallback))...)
	}
	return nil
}

func (r *labelReader) readChannel(ctx context.Context) error {
	label := r.plan.recipe.Label
	isPlain := label.Map == nil && label.Classes == nil && r.declared == nil && (label.Default == nil || isNumber(label.Default.Data))
	var specs []*timef.Spec
	for _, record := range r.records {
		if record.label == nil {
			continue
		}
		if spec := r.data.spec(record.position, record.tracks[record.channels].signal); !slices.Contains(specs, spec) {
			if !isUsable(spec) && len(spec.Shape) > 0 {
				return r.plan.recipe.Errorf("label.from", "each step of %s holds %s, and a label is one value", label.From, describeStep(spec))
			}
			specs, isPlain = append(specs, spec), isPlain && !isText(spec) && spec.DType != timef.Bool
		}
	}
	if r.made.isLive, r.made.fallback = isPlain, math.NaN(); isPlain {
		if label.Default != nil {
			r.made.fallback, _ = numberOf(label.Default.Data)
		}
		return nil
	}
	if r.declared == nil && len(specs) == 1 && !importedText.MatchString(specs[0].Type) {
		r.declared = specs[0].Categories
	}
	r.made.runs = make([]labelRuns, len(r.records))
	return eachChunk(ctx, r.plan, "reading labels", func(w *worker, from, to int) (_ struct{}, err error) {
		for i := from; i < to && err == nil; i++ {
			r.made.runs[i], err = r.runsOfChannel(w, int32(i))
		}
		return struct{}{}, err
	}, func(struct{}) {})
}

func (r *labelReader) runsOfChannel(w *worker, i int32) (runs labelRuns, err error) {
	record := &r.records[i]
	if record.label == nil {
		return runs.add(0, record.frames[0].steps, float64(r.fallback)), nil
	}
	spec, chunks := w.storage(record, record.tracks[record.channels].signal)
	for from := int64(0); from < record.label.steps && err == nil; from += blockSteps {
		n := min(record.label.steps-from, blockSteps)
		if isText(spec) {
			texts, err := r.data.values().Read(w.ctx, spec, chunks, from, from+n)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.where(i)(), err)
			}
			runs, err = addSteps(r, runs, i, from, tensor.Data[string](texts), texts.IsNull, func(text string) any { return text })
			if err != nil {
				return nil, err
			}
			continue
		}
		var block []float64
		if block, err = w.viewWide(i, record.channels, from, n); err == nil {
			isMissing := func(step int) bool { return math.IsNaN(block[step]) }
			runs, err = addSteps(r, runs, i, from, block, isMissing, func(value float64) any { return asWritten(value, spec.DType) })
		}
	}
	return record.asVotes(runs, float64(r.fallback)), err
}

// asWritten returns a stored number as a recipe would spell it: float32's nearest value to 0.1 is 0.1.
func asWritten(value float64, dtype timef.DType) any {
	if dtype == timef.Bool {
		return value != 0
	}
	if dtype == timef.Float32 && value != math.Trunc(value) {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64)
	}
	return value
}

// addSteps appends a block of a label's channel to runs, looking a value up only when it changes.
func addSteps[T comparable](r *labelReader, runs labelRuns, i int32, from int64, block []T, isMissing func(int) bool, stored func(T) any) (labelRuns, error) {
	for start := 0; start < len(block); {
		missing, end := isMissing(start), start+1
		for end < len(block) && isMissing(end) == missing && (missing || block[end] == block[start]) {
			end++
		}
		symbol := r.fallback
		if !missing {
			var err error
			if symbol, err = r.symbolOf(stored(block[start]), r.where(i)); err != nil {
				return nil, err
			}
		}
		runs, start = runs.add(from+int64(start), from+int64(end), float64(symbol)), end
	}
	return runs, nil
}

// readTasks labels a task with its answer, and a record with those of its tasks. Tasks with a scope act as events.
func (r *labelReader) readTasks(ctx context.Context) error {
	asks, err := r.chooseTasks()
	if err != nil {
		return err
	}
	if r.plan.recipe.Tasks {
		return r.readFixed(func(e example) (any, error) {
			if t := &r.tasks[e.task]; asks(t) {
				return t.label(ctx)
			}
			return nil, nil
		})
	}
	events, whole, hasScopes := make([][]event, r.data.len()), make([]any, r.data.len()), false
	for i := range r.tasks {
		t := &r.tasks[i]
		if !asks(t) {
			continue
		}
		value, err := t.label(ctx)
		if err != nil {
			return err
		}
		span := timef.Span{Kind: timef.StepInterval, End: maxSteps}
		if t.scope != nil {
			span, hasScopes = *t.scope, true
		} else if earlier := whole[t.position]; earlier != nil && fmt.Sprint(earlier) != fmt.Sprint(value) {
			return r.plan.recipe.Errorf("label.from", "%s has tasks with the answers %v and %v; use examples: tasks",
				r.data.describe(int(t.position)), earlier, value)
		} else {
			whole[t.position] = value
		}
		if value != nil {
			events[t.position] = append(events[t.position], event{span, value})
		}
	}
	if hasScopes {
		return r.readEvents(events)
	}
	return r.readFixed(func(e example) (any, error) { return whole[r.records[e.record].position], nil })
}

// chooseTasks returns a test for the tasks that label.from names, and takes their declared classes.
func (r *labelReader) chooseTasks() (asks func(*task) bool, err error) {
	from := r.plan.recipe.Label.From
	some := func(test func(*task) bool) bool {
		return slices.ContainsFunc(r.tasks, func(t task) bool { return test(&t) })
	}
	asks = func(t *task) bool { return t.name == from }
	if !some(asks) && slices.Contains(taskLabelNames, from) {
		for _, kind := range []timef.TaskType{timef.TaskClassification, timef.TaskScalarPrediction, timef.TaskAnswer} {
			if asks = func(t *task) bool { return t.kind == kind }; some(asks) {
				break
			}
		}
	}
	var names []string
	for i := range r.tasks {
		if t := &r.tasks[i]; asks(t) && !slices.Contains(names, t.name) {
			if names = append(names, t.name); t.labels != nil && !t.labels.Inferred && r.declared == nil {
				r.declared = t.labels.Names()
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, errUnknownLabel
	case len(names) > 1:
		return nil, r.plan.recipe.Errorf("label.from", "the tasks ask for different things; name one of %q", names)
	}
	return asks, nil
}

// finish turns symbols into codes.
func (r *labelReader) finish() error {
	l := &r.made
	if l.kind = numberLabel; l.isLive {
		return nil
	}
	classes, codes, err := r.settle(r.declared, r.isList)
	if err != nil {
		return err
	}
	if l.classes = classes; r.isList {
		l.kind = multiLabel
	} else if classes != nil {
		l.kind = classLabel
	}
	if classes != nil && !slices.ContainsFunc(classes, func(class any) bool { return !isNumber(class) }) {
		for _, class := range classes {
			rank, _ := numberOf(class)
			l.ranks = append(l.ranks, rank)
		}
	}
	for _, symbols := range l.fixed {
		for i, symbol := range symbols {
			symbols[i] = codes[int(symbol)]
		}
	}
	for i, runs := range l.runs {
		runs = slices.DeleteFunc(runs, func(run labelRun) bool { return run.code == unlabelled })
		for j := range runs {
			runs[j].code = codes[int(runs[j].code)]
		}
		l.runs[i] = slices.Clone(runs.tidied())
	}
	return nil
}
