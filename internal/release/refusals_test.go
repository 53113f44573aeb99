package release_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// draft is a sound dataset, which each case breaks in one place. The second record has no times.
type draft struct {
	timed, ordinal *timef.Record
	signal         *timef.Signal
	task           *timef.Task
	// late is attached to an owner once the rest is written.
	late     *timef.Annotation
	lateKind timef.Kind
	lateID   int64
}

func newDraft() *draft {
	d := &draft{timed: record(signal("a", 1, 2)), ordinal: record(signal("b", 3))}
	d.signal, d.ordinal.Signals()[0].Axis = d.timed.Signals()[0], timef.OrdinalAxis()
	d.task = answer("yes", d.timed)
	return d
}

func (d *draft) write(t *testing.T, opts release.WriterOptions) error {
	w := must(release.NewWriter(t.Context(), opts))
	defer w.Abort()
	err := cmp.Or(w.AddRecord(t.Context(), d.timed), w.AddRecord(t.Context(), d.ordinal), w.AddTask(t.Context(), d.task))
	if err == nil && d.late != nil {
		err = w.Annotate(t.Context(), d.lateKind, d.lateID, d.late)
	}
	if err == nil {
		_, err = w.Commit(t.Context())
	}
	return err
}

func (d *draft) lateEvent(kind timef.Kind, id int64) {
	d.late, d.lateKind, d.lateID = timef.Event("tick", timef.Value{}, 0, 0), kind, id
}

func (d *draft) labelled(labels ...string) {
	d.task.Type, d.task.LabelSet, d.task.Targets = timef.TaskClassification, &timef.LabelSet{Labels: []timef.Label{{Name: "yes"}, {Name: "no"}}}, nil
	for _, label := range labels {
		d.task.Targets = append(d.task.Targets, timef.Target{Value: timef.Text(label)})
	}
}

func spanOn(kind timef.SpanKind, start, signalID int64) *timef.Span {
	return &timef.Span{Kind: kind, Start: start, SignalIDs: []int64{signalID}}
}

// The rules of a single object are tested in package timef.
var refusals = []struct {
	words string
	apply func(*draft)
}{
	{"record ID 1 is used twice", func(d *draft) { d.ordinal.ID, d.ordinal.Key = 1, "other" }},
	{"signal ID -1 is not positive", func(d *draft) { d.signal.ID = -1 }},
	{`key "k" is used twice`, func(d *draft) { d.timed.Key, d.ordinal.Key = "k", "k" }},
	{"source ID 1 is used twice", func(d *draft) { d.ordinal.Sources = d.timed.Sources }},
	{"is already", func(d *draft) { d.signal.Spec = &timef.Spec{Type: volts.Type, DType: timef.Float32} }},
	{"float64", func(d *draft) { d.signal.Values = timef.ValuesOf(tensor.New([]float64{1})) }},
	{"allows none", func(d *draft) { d.signal.Values = timef.ValuesOf(tensor.New([]float32{1}).WithValidity([]bool{false})) }},
	{"zarr", func(d *draft) {
		d.signal.Spec = &timef.Spec{Type: "pair", DType: timef.Float32, Shape: []int{2}}
		d.signal.Values = timef.ValuesOf(tensor.Zeros(tensor.Float32, 1, 2))
	}},
	{"never fall", func(d *draft) {
		d.signal.Axis, d.signal.Values = timef.IrregularAxis([]int64{1, 9, 5}), timef.ValuesOf(tensor.Zeros(tensor.Float32, 3))
	}},
	{"UTF-8", func(d *draft) { d.signal.Name = "\xff" }},
	{"UTF-8", func(d *draft) { d.task.Prompt = timef.Text("\xff") }},
	{"UTF-8", func(d *draft) {
		d.timed.Annotations = []*timef.Annotation{timef.Field("x", timef.TextList([]string{"\xff"}))}
	}},
	{"UTF-8", func(d *draft) { d.labelled("yes"); d.task.LabelSet.Labels[1].Name = "\xff" }},
	{"UTF-8", func(d *draft) { d.labelled("yes"); d.task.LabelSet.Labels[1].Description = "\xff" }},
	{"cannot be stored", func(d *draft) { d.timed.Metadata = timef.Metadata{"f": func() {}} }},
	{"reserved", func(d *draft) { d.timed.Metadata = timef.Metadata{timef.ReservedKey: object{"clock": 1}} }},
	{"must agree", func(d *draft) {
		d.timed.Annotations = []*timef.Annotation{timef.Field("x", timef.Integer(1)), timef.Field("x", timef.Float(1))}
	}},
	{"annotation ID 1 is used twice", func(d *draft) {
		d.timed.Annotations = []*timef.Annotation{timef.Field("x", timef.Integer(1))}
		d.ordinal.Annotations = d.timed.Annotations
	}},
	{"Record 9", func(d *draft) { d.lateEvent(timef.KindRecord, 9) }},
	{"no time", func(d *draft) { d.lateEvent(timef.KindDataset, 0) }},
	{"no signal with times", func(d *draft) { d.lateEvent(timef.KindRecord, 2) }},
	{"no signal with times", func(d *draft) { d.lateEvent(timef.KindSource, 2) }},
	{"no signal with times", func(d *draft) { d.lateEvent(timef.KindSignal, 2) }},
	{"not a LabelSet", func(d *draft) { d.labelled("yes"); d.lateEvent(timef.KindLabelSet, 1) }},
	{"has no ID", func(d *draft) { d.task.Inputs = []*timef.Record{record()} }},
	{"refers to record 9", func(d *draft) { d.task.Inputs = []*timef.Record{{ID: 9}} }},
	{"derives from itself", func(d *draft) { d.task.Parents = []*timef.Task{{ID: 1}} }},
	{"none of its inputs", func(d *draft) { d.task.Scope = spanOn(timef.StepPoint, 0, 2) }},
	{"use a span of time", func(d *draft) { d.task.Scope = spanOn(timef.StepPoint, 0, 1) }},
	{"past its last step", func(d *draft) { d.task.Inputs[0], d.task.Scope = d.ordinal, spanOn(timef.StepPoint, 1, 2) }},
	{"nor in a record that it refers to", func(d *draft) {
		d.ordinal.Annotations = []*timef.Annotation{timef.Field("x", timef.Integer(1))}
		d.task.InputAnnotations = d.ordinal.Annotations
	}},
	{"not in its set", func(d *draft) { d.labelled("maybe") }},
	{"exactly one", func(d *draft) { d.labelled("yes", "no") }},
}

func TestWhatTheWriterRefuses(t *testing.T) {
	t.Parallel()
	for _, refusal := range refusals {
		for _, format := range bothFormats {
			t.Run(refusal.words, func(t *testing.T) {
				d, parent := newDraft(), t.TempDir()
				refusal.apply(d)
				fails(t, d.write(t, release.WriterOptions{Target: filepath.Join(parent, "set"), Format: format}), timef.ErrInvalid, refusal.words)
				same(t, "files left behind", len(must(os.ReadDir(parent))), 0)
			})
		}
	}
}

func TestTensorsOfTextNeedSchema3(t *testing.T) {
	for _, spec := range []*timef.Spec{{DType: "str"}, {DType: timef.Enum, Categories: []string{"a"}}} {
		spec.Type, spec.Shape = "pair", []int{2}
		write := func(format timef.Format) error {
			d := newDraft()
			d.signal.Spec, d.signal.Values = spec, timef.ValuesOf(tensor.New([]string{"a", "a", "a", "a"}, 2, 2))
			options := release.WriterOptions{Target: filepath.Join(t.TempDir(), "set"), Format: format}
			options.Values.Backend = timef.BackendZarr
			return d.write(t, options)
		}
		fails(t, write(timef.Format011), timef.ErrInvalid, "--format schema3")
		same(t, "the error in schema3", write(timef.FormatSchema3), nil)
	}
}

func TestAnOffsetThatOnlySchema3Holds(t *testing.T) {
	t.Parallel()
	d, dir := newDraft(), t.TempDir()
	d.signal.Axis.Offset = 7
	d.timed.Sources = []*timef.Source{{Name: "above", Sources: d.timed.Sources}}
	d.lateEvent(timef.KindSource, 1)
	fails(t, d.write(t, release.WriterOptions{Target: dir}), timef.ErrInvalid, `signal "a"`, "--format schema3")
	check(d.write(t, release.WriterOptions{Target: dir, Format: timef.FormatSchema3}))
	same(t, "times", must(readAll(t, dir).Records[0].Signal("a").Axis.Times(t.Context(), 0, 2)), []int64{7, 1000007})
}

func TestAWriterGoesOnAfterARefusalAndEndsForGood(t *testing.T) {
	t.Parallel()
	var writer *release.Writer
	dir := write(t, release.WriterOptions{}, func(w *release.Writer) {
		writer = w
		fails(t, w.AddRecord(t.Context(), record(signal("empty"))), timef.ErrInvalid, "record 1", `"empty"`)
		fails(t, w.AddRecord(t.Context(), nil), timef.ErrInvalid)
		fails(t, w.AddTask(t.Context(), &timef.Task{Type: timef.TaskAnswer}), timef.ErrInvalid, "task 1")
		check(w.AddRecord(t.Context(), record(signal("a", 1))))
	})
	_, commitErr := writer.Commit(t.Context())
	for _, err := range []error{commitErr, writer.AddRecord(t.Context(), record(signal("a", 1)))} {
		fails(t, err, timef.ErrInvalid, "has been committed")
	}
	same(t, "records", must(open(t, dir).RecordIDs(t.Context())), []int64{1})
}
