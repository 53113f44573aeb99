package volume

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// A parkedTask is a whole task that needs records of other volumes. It refers to other objects by ID.
type parkedTask struct {
	// Records are all that it needs.
	Records []int64 `json:"records"`

	ID                int64              `json:"id"`
	Key               string             `json:"key"`
	Type              timef.TaskType     `json:"type"`
	Inputs            []int64            `json:"inputs,omitempty"`
	Candidates        []int64            `json:"candidates,omitempty"`
	Parents           []int64            `json:"parents,omitempty"`
	InputAnnotations  []parkedAnnotation `json:"input_annotations,omitempty"`
	TargetAnnotations []parkedAnnotation `json:"target_annotations,omitempty"`
	Scope             *timef.Span        `json:"scope,omitempty"`
	Prompt            string             `json:"prompt,omitempty"`
	Rationale         string             `json:"rationale,omitempty"`
	Targets           []parkedTarget     `json:"targets"` // null differs from empty
	Split             timef.Split        `json:"split,omitempty"`
	Modalities        []timef.Modality   `json:"modalities,omitempty"`
	LabelSet          *parkedLabelSet    `json:"label_set,omitempty"`
	TargetSchema      string             `json:"target_schema,omitempty"`
	Template          *timef.Template    `json:"template,omitempty"`
	Unit              string             `json:"unit,omitempty"`
	TargetName        string             `json:"target_name,omitempty"`
	Mode              timef.Mode         `json:"mode,omitempty"`
	Annotations       []parkedAnnotation `json:"annotations,omitempty"`
	Metadata          string             `json:"metadata,omitempty"`
}

type parkedTarget struct {
	Value  string      `json:"value,omitempty"`
	Record int64       `json:"record,omitempty"`
	Signal int64       `json:"signal,omitempty"`
	Span   *timef.Span `json:"span,omitempty"`
}

type parkedLabelSet struct {
	Labels      []timef.Label      `json:"labels"`
	MultiLabel  bool               `json:"multi_label,omitempty"`
	Ordered     bool               `json:"ordered,omitempty"`
	Annotations []parkedAnnotation `json:"annotations,omitempty"`
}

type parkedAnnotation struct {
	ID              int64       `json:"id"`
	Key             string      `json:"key,omitempty"`
	ContentKey      string      `json:"content_key,omitempty"`
	Name            string      `json:"name,omitempty"`
	Value           string      `json:"value,omitempty"`
	Unit            string      `json:"unit,omitempty"`
	Description     string      `json:"description,omitempty"`
	ContentMetadata string      `json:"content_metadata,omitempty"`
	Span            *timef.Span `json:"span,omitempty"`
	Provenance      string      `json:"provenance,omitempty"`
	Confidence      string      `json:"confidence,omitempty"`
	Metadata        string      `json:"metadata,omitempty"`
}

// A coder turns free data into JSON text of its own and back, since plain JSON has no NaN and takes 1.0 for 1.
// It keeps its first error.
type coder struct{ err error }

func (c *coder) encode(plain any) string {
	text, _, err := metajson.Encode(plain)
	c.err = cmp.Or(c.err, err)
	return text
}

func (c *coder) decode(text string) any {
	if text == "" {
		return nil
	}
	plain, err := metajson.Decode(text)
	c.err = cmp.Or(c.err, err)
	return plain
}

func (c *coder) encodeValue(ctx context.Context, value timef.Value) string {
	if value.IsZero() {
		return ""
	}
	plain, err := value.Read(ctx)
	c.err = cmp.Or(c.err, err)
	return c.encode(plain)
}

func (c *coder) decodeValue(text string) timef.Value {
	plain := c.decode(text)
	if items, isList := plain.([]any); isList {
		plain = each(items, func(item any) string { return fmt.Sprint(item) })
	}
	value, err := timef.ValueOf(plain)
	c.err = cmp.Or(c.err, err)
	return value
}

func (c *coder) encodeMetadata(metadata timef.Metadata) string {
	if len(metadata) == 0 {
		return ""
	}
	return c.encode(map[string]any(metadata))
}

func (c *coder) decodeMetadata(text string) timef.Metadata {
	members, _ := c.decode(text).(map[string]any)
	return members
}

// each maps a list, and keeps nil apart from empty.
func each[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func recordID(record *timef.Record) int64 { return record.ID }
func taskID(task *timef.Task) int64       { return task.ID }
func recordStub(id int64) *timef.Record   { return &timef.Record{ID: id} }
func taskStub(id int64) *timef.Task       { return &timef.Task{ID: id} }

// encodeTask returns the JSON of a task that needs the given records.
func encodeTask(ctx context.Context, t *timef.Task, records []int64) (string, error) {
	var c coder
	whole := func(a *timef.Annotation) parkedAnnotation { return c.encodeAnnotation(ctx, a) }
	// A writer looks at no more of an annotation that a task refers to.
	reference := func(a *timef.Annotation) parkedAnnotation {
		return parkedAnnotation{ID: a.ID, Value: c.encodeValue(ctx, a.Value)}
	}
	p := parkedTask{
		Records: records, ID: t.ID, Key: t.Key, Type: t.Type,
		Inputs: each(t.Inputs, recordID), Candidates: each(t.Candidates, recordID), Parents: each(t.Parents, taskID),
		InputAnnotations: each(t.InputAnnotations, reference), TargetAnnotations: each(t.TargetAnnotations, reference),
		Scope: t.Scope, Prompt: c.encodeValue(ctx, t.Prompt), Rationale: c.encodeValue(ctx, t.Rationale),
		Split: t.Split, Modalities: t.Modalities, TargetSchema: t.TargetSchema, Template: t.Template,
		Unit: t.Unit, TargetName: t.TargetName, Mode: t.Mode,
		Annotations: each(t.Annotations, whole), Metadata: c.encodeMetadata(t.Metadata),
	}
	p.Targets = each(t.Targets, func(target timef.Target) parkedTarget {
		return parkedTarget{
			Value: c.encodeValue(ctx, target.Value), Span: target.Span,
			Record: cmp.Or(target.Record, &timef.Record{}).ID, Signal: cmp.Or(target.Signal, &timef.Signal{}).ID,
		}
	})
	if set := t.LabelSet; set != nil && !set.Inferred {
		p.LabelSet = &parkedLabelSet{set.Labels, set.MultiLabel, set.Ordered, each(set.Annotations, whole)}
	}
	data, err := json.Marshal(p)
	return string(data), cmp.Or(c.err, err)
}

func (c *coder) encodeAnnotation(ctx context.Context, a *timef.Annotation) parkedAnnotation {
	p := parkedAnnotation{
		ID: a.ID, Key: a.Key, ContentKey: a.ContentKey, Name: a.Name, Value: c.encodeValue(ctx, a.Value), Unit: a.Unit,
		Description: a.Description, ContentMetadata: c.encodeMetadata(a.ContentMetadata), Span: a.Span,
		Provenance: a.Provenance, Metadata: c.encodeMetadata(a.Metadata),
	}
	if a.Confidence != nil {
		p.Confidence = c.encode(*a.Confidence)
	}
	return p
}

// decodeTask undoes encodeTask.
func decodeTask(data string) (t *timef.Task, records []int64, err error) {
	var p parkedTask
	if err := json.Unmarshal([]byte(data), &p); err != nil {
		return nil, nil, err
	}
	var c coder
	t = &timef.Task{
		ID: p.ID, Key: p.Key, Type: p.Type,
		Inputs: each(p.Inputs, recordStub), Candidates: each(p.Candidates, recordStub), Parents: each(p.Parents, taskStub),
		InputAnnotations: each(p.InputAnnotations, c.decodeAnnotation), TargetAnnotations: each(p.TargetAnnotations, c.decodeAnnotation),
		Scope: p.Scope, Prompt: c.decodeValue(p.Prompt), Rationale: c.decodeValue(p.Rationale),
		Split: p.Split, Modalities: p.Modalities, TargetSchema: p.TargetSchema, Template: p.Template,
		Unit: p.Unit, TargetName: p.TargetName, Mode: p.Mode,
		Annotations: each(p.Annotations, c.decodeAnnotation), Metadata: c.decodeMetadata(p.Metadata),
	}
	t.Targets = each(p.Targets, func(parked parkedTarget) timef.Target {
		target := timef.Target{Value: c.decodeValue(parked.Value), Span: parked.Span}
		if parked.Record != 0 {
			target.Record = recordStub(parked.Record)
		}
		if parked.Signal != 0 {
			target.Signal = &timef.Signal{ID: parked.Signal}
		}
		return target
	})
	if set := p.LabelSet; set != nil {
		t.LabelSet = &timef.LabelSet{Labels: set.Labels, MultiLabel: set.MultiLabel, Ordered: set.Ordered, Annotations: each(set.Annotations, c.decodeAnnotation)}
	}
	return t, p.Records, c.err
}

func (c *coder) decodeAnnotation(p parkedAnnotation) *timef.Annotation {
	a := &timef.Annotation{
		ID: p.ID, Key: p.Key, ContentKey: p.ContentKey, Name: p.Name, Value: c.decodeValue(p.Value), Unit: p.Unit,
		Description: p.Description, ContentMetadata: c.decodeMetadata(p.ContentMetadata), Span: p.Span,
		Provenance: p.Provenance, Metadata: c.decodeMetadata(p.Metadata),
	}
	if confidence, ok := c.decode(p.Confidence).(float64); ok {
		a.Confidence = &confidence
	}
	return a
}
