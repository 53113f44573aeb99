package timef

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
)

// sample is one sound object of each kind.
type sample struct {
	record *Record
	source *Source
	signal *Signal
	spec   *Spec
	task   *Task
	labels *LabelSet
	card   *Card
}

func newSample() *sample {
	s := &sample{spec: &Spec{Type: "v", DType: Int8}, labels: &LabelSet{Labels: []Label{{Name: "a"}}}}
	s.signal = &Signal{Name: "x", Spec: s.spec, Axis: RegularAxis(Period{10, 1}), Values: ValuesOf(tensor.Zeros(tensor.Int8, 2))}
	s.source = &Source{Name: "device", Signals: []*Signal{s.signal}}
	s.record = &Record{Sources: []*Source{s.source}, TimeSpan: &Window{0, 20}}
	s.task = &Task{Type: TaskAnswer, Inputs: []*Record{s.record}, Targets: []Target{}}
	s.card = &Card{DatasetID: "a/b", Name: "B", Description: "Of b", License: "MIT", Access: AccessOpen}
	return s
}

func (s *sample) validate() error {
	return cmp.Or(s.record.Validate(), s.spec.Validate(), s.task.Validate(), s.labels.Validate(), s.card.Validate())
}

func TestEachRule(t *testing.T) {
	require.NoError(t, newSample().validate())
	tick := []*Annotation{Event("tick", Value{}, 0, 0)}
	for words, breach := range map[string]func(*sample){
		"at least one source":    func(s *sample) { s.record.Sources = nil },
		"source needs a name":    func(s *sample) { s.source.Name = "" },
		"contains itself":        func(s *sample) { s.source.Sources = s.record.Sources },
		`"x" has two owners`:     func(s *sample) { s.source.Signals = append(s.source.Signals, s.signal) },
		"at least one value":     func(s *sample) { s.signal.Values = ValuesOf(tensor.Zeros(tensor.Int8, 0)) },
		"leaves the record's":    func(s *sample) { s.record.TimeSpan.End = 19 },
		"it ends past":           func(s *sample) { s.record.Clock = &Clock{Start: new(int64(math.MaxInt64 - 19))} },
		"steps end past":         func(s *sample) { s.signal.Axis.Period.Num = 1 << 62 },
		"one microsecond":        func(s *sample) { s.signal.Axis.Period = Period{1, 2} },
		"before the record's":    func(s *sample) { s.signal.Axis.StartIndex = -1 },
		"one offset for each":    func(s *sample) { s.signal.Axis = IrregularAxis([]int64{1}) },
		"must rise":              func(s *sample) { s.signal.Axis = IrregularAxis([]int64{-1, 1}) },
		"no signal with times":   func(s *sample) { s.signal.Axis, s.source.Annotations = OrdinalAxis(), tick },
		"neither a value":        func(s *sample) { s.signal.Annotations = []*Annotation{{Name: "x"}} },
		"[5, 4) is empty":        func(s *sample) { s.record.Annotations = []*Annotation{Event("x", Value{}, 5, 4)} },
		"must count time":        func(s *sample) { s.record.Annotations = []*Annotation{{Span: &Span{Kind: StepPoint}}} },
		"cannot be a spec type":  func(s *sample) { s.spec.Type = "_validity" },
		`no dtype "int64"`:       func(s *sample) { s.spec.DType = "int64" },
		"enum needs categories":  func(s *sample) { s.spec.DType = Enum },
		"must be distinct":       func(s *sample) { s.spec.DType, s.spec.Categories = Enum, []string{"a", "a"} },
		"a name of its own, or":  func(s *sample) { s.spec.DimensionNames = []string{"x"} },
		"must have 1 to":         func(s *sample) { s.spec.Shape = []int{1 << 20, 1 << 20} },
		"unknown missing reason": func(s *sample) { s.spec.Missing = &Missing{Reason: "lost"} },
		"unknown modality":       func(s *sample) { s.spec.Modality = ModalityNoInput },
		"either targets or":      func(s *sample) { s.task.TargetAnnotations = tick },
		"exactly one text":       func(s *sample) { s.task.Targets = []Target{{Value: Integer(1), Record: s.record}} },
		"names exactly one":      func(s *sample) { s.task.Scope = &Span{Kind: StepPoint} },
		"unknown split":          func(s *sample) { s.task.Split = "val" },
		"refers to nil":          func(s *sample) { s.task.Parents = []*Task{nil} },
		"are text":               func(s *sample) { s.task.Prompt = Integer(1) },
		"only classification":    func(s *sample) { s.task.LabelSet = s.labels },
		"only scalar prediction": func(s *sample) { s.task.Unit = "V" },
		"only temporal":          func(s *sample) { s.task.Mode = ModeSparse },
		"only correspondence":    func(s *sample) { s.task.Candidates = s.task.Inputs },
		"needs the modality text": func(s *sample) {
			s.task.Prompt, s.task.Modalities = Text("Why?"), []Modality{ModalityAudio}
		},
		"allows no input record": func(s *sample) { s.task.Modalities = []Modality{ModalityNoInput} },
		"no_input beside text":   func(s *sample) { s.task.Inputs, s.task.Modalities = nil, []Modality{ModalityText} },
		"not one of the candidates": func(s *sample) {
			s.task.Type, s.task.Candidates, s.task.Targets = TaskCorrespondence, s.task.Inputs, []Target{{Record: &Record{}}}
		},
		"at least one label":  func(s *sample) { s.labels.Labels[0].Name = "" },
		"name and a descr":    func(s *sample) { s.card.Name = " " },
		"know the licence":    func(s *sample) { s.card.License = "mine" },
		"needs a licence URL": func(s *sample) { s.card.License = "other" },
		"needs an access URL": func(s *sample) { s.card.Access = AccessRestricted },
		"unknown domain":      func(s *sample) { s.card.Domains = []string{"cooking"} },
		"exactly one alias":   func(s *sample) { s.card.Parents = map[string]Ref{"a": {}, "b": {}} },
		"not a dataset ID":    func(s *sample) { s.card.DatasetID = "../b" },
		"nested more than": func(s *sample) {
			for range MaxSourceDepth {
				s.record.Sources = []*Source{{Name: "above", Sources: s.record.Sources}}
			}
		},
	} {
		s := newSample()
		breach(s)
		testenv.WantError(t, s.validate(), ErrInvalid, words)
	}
}

func TestInferredModalities(t *testing.T) {
	inputs, notes := []*Record{{}}, []*Annotation{Field("notes", TextList(nil))}
	for want, got := range map[string][]Modality{
		"[no_input]":          (&Task{Prompt: Text("")}).InferModalities(),
		"[no_input text]":     (&Task{Prompt: Text("Make one")}).InferModalities(),
		"[audio time_series]": (&Task{Inputs: inputs}).InferModalities(ModalityTimeSeries, ModalityAudio, ModalityAudio),
		"[image text]":        (&Task{Inputs: inputs, InputAnnotations: notes}).InferModalities(ModalityImage),
	} {
		assert.Equal(t, want, fmt.Sprint(got))
	}
}

func TestReferences(t *testing.T) {
	if ref, err := ParseRef("a-1/b.c@01.2.30"); err != nil || ref.String() != "a-1/b.c@1.2.30" || ref.Version.Compare(Version{1, 2, 4}) != 1 {
		t.Errorf("got %v, %v", ref, err)
	}
	for _, text := range []string{"a/b", "a/b@1.2", "a/b@1.2.3.4", "a/b@1.2.-3", "a/b@1.2.3@", "a@1.2.3", "a/b/c@1.2.3", "a/..@1.2.3", "a/b\n@1.2.3"} {
		_, err := ParseRef(text)
		testenv.WantError(t, err, ErrInvalid, "is not a")
	}
}
