package release_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// generator makes a random dataset. With beyond, it also uses what timenet 0.11.0 has no place for.
type generator struct {
	*rand.Rand
	beyond, tensors bool
	specs           []*timef.Spec
	names           int
}

func newGenerator(seed uint64, beyond, tensors bool) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), beyond: beyond, tensors: tensors}
	for _, dtype := range []timef.DType{"float32", "float64", "int8", "int16", "int32", "uint8", "uint16", "uint32", "bool", "str", "enum"} {
		spec := &timef.Spec{Type: "é/" + string(dtype), Name: "Some " + string(dtype), DType: dtype, Unit: pick(g, "millivolt", "1 / second")}
		if dtype == timef.Enum {
			spec.Categories = []string{"on", "off", "défaut"}
		}
		if g.chance() {
			spec.Missing = &timef.Missing{}
		}
		if tensors && dtype == timef.Float32 {
			spec.Shape, spec.DimensionNames, spec.Missing = []int{2, 3}, []string{"x", "y"}, nil
		}
		if beyond {
			spec.Unit, spec.Modality = pick(g, spec.Unit, "", "wobbles"), pick(g, "", "", timef.ModalityAudio)
			if spec.Missing != nil && g.chance() {
				spec.Missing = &timef.Missing{Reason: timef.MissingRedacted, Description: pick(g, "", "by law")}
			}
		}
		g.specs = append(g.specs, spec)
	}
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance() bool { return g.IntN(2) == 0 }

func (g *generator) text() string {
	return pick(g, "", "plain", "it's \"quoted\"\n\t\\", "压力 🌡", "NaN", "nul\x00", strings.Repeat("long é ", 700))
}

func (g *generator) key() string {
	g.names++
	return pick(g, "", fmt.Sprintf("%c-%d", 'a'+g.IntN(26), g.names))
}

func (g *generator) metadata() timef.Metadata {
	switch g.IntN(5) {
	case 0:
		return timef.Metadata{"é": g.text(), "n": int64(math.MaxInt64), "list": []any{1.0, nil, true, object{"timeloom": "no"}}}
	case 1:
		return timef.Metadata{"limit": math.Inf(-1), "key": []any{math.NaN()}, "small": 1e-7}
	case 2:
		if g.beyond {
			return timef.Metadata{"description": int64(3), "timeloom": pick[any](g, "mine", object{"origin": "x"})}
		}
	}
	return nil
}

func (g *generator) annotations(timed bool) (annotations []*timef.Annotation) {
	values := []timef.Value{
		timef.Text(g.text()), timef.Integer(g.Int64() - g.Int64()), timef.Float(pick(g, 0, math.Copysign(0, -1), math.NaN(), 0.1)),
		timef.Boolean(g.chance()), timef.TextList(pick(g, nil, []string{g.text(), g.text()})),
	}
	for range g.IntN(4) {
		value := pick(g, values...)
		a := timef.Field("a "+string(value.Kind()), value)
		if start := g.Int64N(1000); timed && g.chance() {
			a = pick(g, timef.Event("marker", timef.Value{}, start, start), timef.Event("during "+a.Name, value, start, start+1+g.Int64N(50)))
		}
		if value.Kind() == timef.ValueInteger && a.Span == nil {
			a.Unit, a.Description = "rpm", "A speed"
		}
		if value.Kind() == timef.ValueFloat && a.Span == nil && g.beyond {
			a.Unit = "points of no scale"
		}
		a.Key, a.Metadata, a.ContentMetadata, a.Provenance = g.key(), g.metadata(), g.metadata(), pick(g, "", "détecteur")
		a.Confidence = pick(g, nil, new(0.25))
		annotations = append(annotations, a)
	}
	return annotations
}

func (g *generator) values(spec *timef.Spec, n int) *tensor.Tensor {
	rows := tensor.Zeros(spec.DType.Tensor(), append([]int{n}, spec.Shape...)...)
	switch data := rows.Data().(type) {
	case []string:
		for i := range data {
			if data[i] = pick(g, "", "a", "压力"); spec.DType == timef.Enum {
				data[i] = pick(g, spec.Categories...)
			}
		}
	case []bool:
		for i := range data {
			data[i] = g.chance()
		}
	default:
		for i := range rows.Bytes() {
			rows.Bytes()[i] = byte(g.Uint32())
		}
	}
	if spec.Missing == nil {
		return rows
	}
	valid := make([]bool, n)
	for i := range valid {
		valid[i] = g.IntN(4) > 0
	}
	return rows.WithValidity(valid)
}

func (g *generator) axis(n int) *timef.Axis {
	switch g.IntN(4) {
	case 0:
		return timef.OrdinalAxis()
	case 1:
		offsets := make([]int64, n)
		for i := 1; i < n; i++ {
			offsets[i] = offsets[i-1] + g.Int64N(3000)
		}
		axis := timef.IrregularAxis(offsets)
		if axis.Key = g.key(); g.beyond {
			axis.CalendarStep = pick(g, "", "1mo")
		}
		return axis
	}
	axis := timef.RegularAxis(pick(g, timef.Period{Num: 2000, Den: 1}, timef.Period{Num: 10000, Den: 441}))
	if axis.StartIndex, axis.Key = g.Int64N(2), g.key(); g.beyond {
		axis.Offset = axis.Period.Num * g.Int64N(3)
	}
	return axis
}

func (g *generator) source(depth int) *timef.Source {
	source := &timef.Source{Key: g.key(), Name: pick(g, "bench", "pümp"), Metadata: g.metadata(), Annotations: g.annotations(false)}
	n := 1 + g.IntN(40)
	axis := g.axis(n)
	for range 1 + g.IntN(3) {
		spec := pick(g, g.specs...)
		source.Signals = append(source.Signals, &timef.Signal{
			Key: g.key(), Name: pick(g, "z", "a", "журнал"), Spec: spec, Axis: axis, Values: timef.ValuesOf(g.values(spec, n)),
			Metadata: g.metadata(), Annotations: g.annotations(axis.Kind != timef.AxisOrdinal),
		})
	}
	for range g.IntN(3 - depth) {
		source.Sources = append(source.Sources, g.source(depth+1))
	}
	return source
}

func (g *generator) record(previous *timef.Record) *timef.Record {
	r := record(signal("first", 1, 2, 3))
	r.Sources = append(r.Sources, g.source(1))
	r.Key, r.Metadata, r.Annotations = g.key(), g.metadata(), g.annotations(true)
	r.Clock, r.TimeSpan = &timef.Clock{Start: pick(g, nil, new(int64(-5)), new(int64(1.7e15)))}, pick(g, nil, &timef.Window{End: 1e7})
	if g.beyond {
		r.Clock.Zone = pick(g, "", "Europe/Berlin")
		if r.Clock.Zoneless = g.chance(); previous != nil && g.chance() {
			r.Clock = previous.Clock
		}
	}
	return r
}

func (g *generator) task(records []*timef.Record, earlier []*timef.Task, labels *timef.LabelSet) *timef.Task {
	input, other := pick(g, records...), pick(g, records...)
	first := input.Signals()[0]
	span := &timef.Span{Kind: pick(g, timef.TimePoint, timef.TimeInterval), Start: 5, End: 2000, SignalIDs: pick(g, nil, []int64{first.ID})}
	task := &timef.Task{
		Key: g.key(), Inputs: []*timef.Record{input}, Prompt: pick(g, timef.Value{}, timef.Text(g.text())), Scope: pick(g, nil, span),
		Rationale: pick(g, timef.Value{}, timef.Text(g.text())), Metadata: g.metadata(), Annotations: g.annotations(false),
		InputAnnotations: input.Annotations[:g.IntN(len(input.Annotations)+1)], Parents: earlier[:min(len(earlier), g.IntN(3))],
	}
	if span.SignalIDs == nil && other != input && g.chance() {
		task.Inputs = append(task.Inputs, other)
	}
	g.giveAnswer(task, other, span)
	if g.beyond {
		task.Split = pick(g, "", timef.SplitTrain, timef.SplitTest)
		if task.Type == timef.TaskClassification && g.chance() {
			task.LabelSet, task.Targets, task.TargetAnnotations = labels, []timef.Target{{Value: timef.Text("worn")}}, nil
			task.Template = pick(g, nil, &timef.Template{
				Source: "{% block prompt %}{% endblock %}", Options: []timef.TemplateOption{{Label: "worn", Text: new("Worn"), Pinned: true}},
				AllowableEnumerators: []string{"numeric"}, Keys: &timef.TemplateKeys{Enumerator: "numeric", MarkerSuffix: ")"},
			})
		}
	}
	return task
}

func (g *generator) giveAnswer(task *timef.Task, other *timef.Record, span *timef.Span) {
	text, number := timef.Target{Value: timef.Text(g.text())}, timef.Target{Value: timef.Float(g.Float64())}
	switch task.Type = pick[timef.TaskType](g, "classification", "classification", "answer", "scalar_prediction",
		"temporal_localization", "forecasting", "ts_editing", "ts_generation", "ts_correspondence"); task.Type {
	case timef.TaskClassification:
		task.TargetSchema = pick(g, "", "condition")
		task.Targets = pick(g, []timef.Target{}, []timef.Target{text}, []timef.Target{text, text}, []timef.Target{{Value: timef.Integer(1)}})
	case timef.TaskAnswer:
		task.Targets = []timef.Target{text, {Value: timef.Boolean(true)}}
	case timef.TaskScalarPrediction:
		task.Unit, task.TargetName, task.Targets = "kPa", "peak", []timef.Target{number}
	case timef.TaskTemporalLocalization:
		task.Mode, task.Targets = pick(g, timef.ModeSparse, timef.ModeExhaustive), []timef.Target{number, {Span: span}, text}
	case timef.TaskGeneration:
		task.Inputs, task.InputAnnotations, task.Scope, task.Targets = nil, nil, nil, []timef.Target{{Record: other}}
	case timef.TaskCorrespondence:
		task.Candidates, task.Targets = []*timef.Record{other}, []timef.Target{{Record: other}}
	default:
		task.Targets = []timef.Target{{Signal: other.Signals()[1]}}
	}
	if len(task.InputAnnotations) > 0 && g.IntN(4) == 0 {
		task.Targets, task.TargetAnnotations = nil, task.InputAnnotations
	}
}

// fill adds a dataset to w, and returns it.
func (g *generator) fill(t *testing.T, w *release.Writer) *timef.Contents {
	contents := &timef.Contents{Annotations: g.annotations(false)}
	check(w.Annotate(t.Context(), timef.KindDataset, 0, contents.Annotations...))
	var previous *timef.Record
	for range 1 + g.IntN(5) {
		previous = g.record(previous)
		check(w.AddRecord(t.Context(), previous))
		contents.Records = append(contents.Records, previous)
	}
	labels := &timef.LabelSet{Labels: []timef.Label{{Name: "worn", Description: "Old"}, {Name: "new"}}, Ordered: true, Annotations: g.annotations(false)}
	for range g.IntN(25) {
		task := g.task(contents.Records, contents.Tasks, labels)
		check(w.AddTask(t.Context(), task))
		contents.Tasks = append(contents.Tasks, task)
	}
	return contents
}
