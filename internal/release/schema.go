package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/units"
	"github.com/timeloom/timeloom/timef"
)

// schemaBuilder derives a release's schema from what is written.
type schemaBuilder struct {
	specs       []*specState
	byType      map[string]*specState
	annotations []timef.AnnotationDescriptor
	byName      map[string]int
	taskTypes   []timef.TaskType
	// order, if set, is the schema of an earlier version, whose order is kept.
	order *timef.Schema
}

type specState struct {
	number int
	// spec is the first that was given, with its unit in long form. given is the last one found equal to it.
	spec     timef.Spec
	given    timef.Spec
	nullable bool
}

// checkSpec returns the state of a spec's type, which is not yet registered if the type is new.
func (s *schemaBuilder) checkSpec(given *timef.Spec, infer bool) (*specState, error) {
	state := s.byType[given.Type]
	if state != nil && state.given.Equal(given) {
		return state, nil
	}
	spec := *given
	if long, known := units.Interpret(spec.Unit); known {
		spec.Unit = long
	} else if long, parses := units.LongForm(spec.Unit); parses && spec.Unit != "" {
		spec.Unit = long
	}
	if spec.Modality == timef.ModalityTimeSeries {
		spec.Modality = ""
	}
	probe := spec
	if infer && spec.DType == timef.Enum && len(spec.Categories) == 0 {
		probe.Categories = []string{"to be collected"}
	}
	if err := probe.Validate(); err != nil {
		return nil, err
	}
	if state == nil {
		return &specState{number: -1, spec: spec, given: *given}, nil
	}
	if infer {
		spec.Missing = state.spec.Missing
	}
	if !state.spec.Equal(&spec) {
		return nil, timef.Errorf(timef.ErrInvalid, "the spec type %q is already %s and cannot also be %s; give one of them another type",
			spec.Type, describeSpec(state.spec), describeSpec(spec))
	}
	state.given = *given
	return state, nil
}

func describeSpec(spec timef.Spec) []byte {
	text, _ := json.Marshal(spec) // A spec holds only text and integers.
	return text
}

func (s *schemaBuilder) addSpec(given *timef.Spec, infer bool) (*specState, error) {
	state, err := s.checkSpec(given, infer)
	if err != nil {
		return nil, err
	}
	if state.number < 0 {
		if s.byType == nil {
			s.byType = map[string]*specState{}
		}
		state.number = len(s.specs)
		s.specs, s.byType[given.Type] = append(s.specs, state), state
	}
	state.nullable = state.nullable || given.Missing != nil
	return state, nil
}

func (s *schemaBuilder) isNullable(specType string) bool { return s.byType[specType].nullable }

// settle gives the specs what was inferred.
func (s *schemaBuilder) settle(format timef.Format, categories map[string][]string) error {
	for _, state := range s.specs {
		spec := &state.spec
		if spec.DType == timef.Enum && len(spec.Categories) == 0 {
			spec.Categories = categories[spec.Type]
		}
		if state.nullable && spec.Missing == nil {
			if spec.Missing = new(timef.Missing); format == timef.FormatSchema3 {
				spec.Missing.Reason = timef.MissingNotRecorded
			}
		}
		if err := spec.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (s *schemaBuilder) settled() []*timef.Spec {
	specs := make([]*timef.Spec, len(s.specs))
	for i, state := range s.specs {
		specs[i] = &state.spec
	}
	return specs
}

var valueTypes = map[timef.ValueKind]string{
	timef.ValueBoolean: "bool", timef.ValueInteger: "int", timef.ValueFloat: "float", timef.ValueText: "str", timef.ValueTextList: "list",
}

// addAnnotation returns an error if the annotation differs in kind from earlier ones of its name.
func (s *schemaBuilder) addAnnotation(a *timef.Annotation) error {
	descriptor := timef.AnnotationDescriptor{
		Name: a.Name, SpanType: catalog.SpanType(a.Span), ValueType: valueTypes[a.Value.Kind()], Unit: a.Unit, Description: a.Description,
	}
	i, known := s.byName[a.Name]
	if !known {
		if s.byName == nil {
			s.byName = map[string]int{}
		}
		s.byName[a.Name], s.annotations = len(s.annotations), append(s.annotations, descriptor)
	} else if s.annotations[i] != descriptor {
		return timef.Errorf(timef.ErrInvalid, "annotations of one name must agree, but %q has %s; make them alike, or give one another name",
			a.Name, disagreement(descriptor, s.annotations[i]))
	}
	return nil
}

func disagreement(now, earlier timef.AnnotationDescriptor) string {
	const format = "the %s %q here and %q earlier"
	switch {
	case now.SpanType != earlier.SpanType:
		return fmt.Sprintf(format, "kind of span", now.SpanType, earlier.SpanType)
	case now.ValueType != earlier.ValueType:
		return fmt.Sprintf(format, "value type", now.ValueType, earlier.ValueType)
	case now.Unit != earlier.Unit:
		return fmt.Sprintf(format, "unit", now.Unit, earlier.Unit)
	}
	return fmt.Sprintf(format, "description", now.Description, earlier.Description)
}

func (s *schemaBuilder) addTaskType(taskType timef.TaskType) {
	if !slices.Contains(s.taskTypes, taskType) {
		s.taskTypes = append(s.taskTypes, taskType)
	}
}

func (s *schemaBuilder) describe(counts timef.Counts) timef.Schema {
	// A format may store a task under another type, and the schema tells of what is stored.
	for _, stored := range slices.Sorted(maps.Keys(counts.Tasks)) {
		s.addTaskType(stored)
	}
	schema := timef.Schema{Specs: s.settled(), Annotations: s.annotations}
	schema.TaskTypes = slices.DeleteFunc(s.taskTypes, func(t timef.TaskType) bool { return counts.Tasks[t] == 0 })
	for i, annotation := range schema.Annotations {
		if _, parses := units.LongForm(annotation.Unit); !parses {
			schema.Annotations[i].Unit = ""
		}
	}
	if s.order != nil {
		sortLike(schema.Specs, s.order.Specs, func(spec *timef.Spec) string { return spec.Type })
		sortLike(schema.Annotations, s.order.Annotations, func(a timef.AnnotationDescriptor) string { return a.Name })
		sortLike(schema.TaskTypes, s.order.TaskTypes, func(t timef.TaskType) string { return string(t) })
	}
	return schema
}

// sortLike puts items in the order of their namesakes in model, and the others last.
func sortLike[T any](items, model []T, name func(T) string) {
	ranks := map[string]int{}
	for i, item := range model {
		ranks[name(item)] = i - len(model)
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(ranks[name(a)], ranks[name(b)]) })
}
