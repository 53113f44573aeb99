package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// labelSetTable collects the label sets of a new release. A set's ID is its index plus one.
type labelSetTable struct {
	sets       []*builtLabelSet
	byIdentity map[string]*builtLabelSet
	byPointer  map[*timef.LabelSet]*builtLabelSet
	bySchema   map[string]*builtLabelSet // the inferred sets
}

type builtLabelSet struct {
	id int64
	// name is what 0.11 calls the annotation that holds the set.
	name  string
	set   timef.LabelSet
	known map[string]bool
}

func (t *labelSetTable) add(name string, set timef.LabelSet) *builtLabelSet {
	if t.sets == nil {
		t.byIdentity, t.byPointer = map[string]*builtLabelSet{}, map[*timef.LabelSet]*builtLabelSet{}
		t.bySchema = map[string]*builtLabelSet{}
	}
	built := &builtLabelSet{id: int64(len(t.sets) + 1), name: cmp.Or(name, "labels"), set: set, known: map[string]bool{}}
	built.set.Labels = slices.Clone(set.Labels)
	for _, label := range set.Labels {
		built.known[label.Name] = true
	}
	t.sets = append(t.sets, built)
	return built
}

// DeclareLabelSet registers a task's label set. If no equal set was there, it returns the new set's ID, and the
// caller adds its annotations. Otherwise it returns 0.
func (b *Builder) DeclareLabelSet(ctx context.Context, task *timef.Task) (newID int64, err error) {
	table, set := &b.labelSets, task.LabelSet
	if set == nil || set.Inferred || table.byPointer[set] != nil {
		return 0, nil
	}
	if err := set.Validate(); err != nil {
		return 0, err
	}
	identity, err := labelSetIdentity(ctx, set)
	if err != nil {
		return 0, err
	}
	if table.byIdentity[identity] == nil {
		built := table.add(task.TargetSchema, *set)
		table.byIdentity[identity], newID = built, built.id
	}
	if len(table.byPointer) == memoSize {
		clear(table.byPointer)
	}
	table.byPointer[set] = table.byIdentity[identity]
	return newID, nil
}

// labelSetIdentity is equal for sets that mean the same. Label order counts only in an ordered set.
func labelSetIdentity(ctx context.Context, set *timef.LabelSet) (string, error) {
	var labels, annotations []string
	for _, label := range set.Labels {
		labels = append(labels, fmt.Sprintf("%q", label))
	}
	if !set.Ordered {
		slices.Sort(labels)
	}
	for _, a := range set.Annotations {
		plain, err := a.Value.Read(ctx)
		if err != nil {
			return "", err
		}
		text, _, err := metajson.Encode([]any{a.Name, plain, a.Unit, a.Description, a.ContentMetadata, a.Provenance, a.Confidence, a.Metadata})
		if err != nil {
			return "", timef.Errorf(timef.ErrInvalid, "the annotation %q of a label set: %w", a.Name, err)
		}
		annotations = append(annotations, text)
	}
	slices.Sort(annotations)
	return fmt.Sprint(set.MultiLabel, set.Ordered, labels, annotations), nil
}

// labelsOf returns a task's answer as labels. It reports false unless they are distinct texts, none of them empty.
func labelsOf(ctx context.Context, task *timef.Task) (labels []string, ok bool, err error) {
	var values []timef.Value
	for _, target := range task.Targets {
		values = append(values, target.Value)
	}
	for _, annotation := range task.TargetAnnotations {
		values = append(values, annotation.Value)
	}
	for _, value := range values {
		plain, err := value.Read(ctx)
		label, _ := plain.(string)
		if err != nil || label == "" || slices.Contains(labels, label) {
			return nil, false, err
		}
		labels = append(labels, label)
	}
	return labels, true, nil
}

// labelSetOf returns the set of a classification task: the declared one, checked, or under schema 3 an inferred
// one. It is nil for a task that has none, or whose answer no set can hold.
func (b *Builder) labelSetOf(ctx context.Context, task *timef.Task) (*builtLabelSet, error) {
	built := b.labelSets.byPointer[task.LabelSet]
	if built == nil && !b.isSchema3() {
		return nil, nil
	}
	labels, ok, err := labelsOf(ctx, task)
	if err != nil {
		return nil, err
	}
	if built != nil {
		return built, built.check(labels, ok)
	}
	if built = b.labelSets.bySchema[task.TargetSchema]; !ok || built == nil && len(labels) == 0 {
		return nil, nil
	}
	if built == nil {
		built = b.labelSets.add(task.TargetSchema, timef.LabelSet{Inferred: true})
		b.labelSets.bySchema[task.TargetSchema] = built
	}
	built.set.MultiLabel = built.set.MultiLabel || len(labels) != 1
	for _, label := range labels {
		built.known[label] = true
	}
	return built, nil
}

func (s *builtLabelSet) check(labels []string, areLabels bool) error {
	if !areLabels {
		return timef.Errorf(timef.ErrInvalid, "with a label set, the answer must be labels: texts, each given once")
	}
	if !s.set.MultiLabel && len(labels) != 1 {
		return timef.Errorf(timef.ErrInvalid, "it has %d labels, and its set allows exactly one unless it is multi-label", len(labels))
	}
	return s.contains(labels)
}

func (s *builtLabelSet) contains(labels []string) error {
	for _, label := range labels {
		if !s.known[label] {
			return timef.Errorf(timef.ErrInvalid, "the label %q is not in its set (%.200s)", label, strings.Join(s.set.Names(), ", "))
		}
	}
	return nil
}

// addLabelSets stores the sets. In 0.11 each is a dataset annotation, numbered after all others.
func (b *Builder) addLabelSets(ctx context.Context, lastAnnotationID int64) (err error) {
	for _, built := range b.labelSets.sets {
		set := built.set
		if set.Inferred {
			set.Labels = labelsNamed(slices.Sorted(maps.Keys(built.known)))
		}
		if b.isSchema3() {
			labels, _, encodeErr := metajson.Encode(set.Labels)
			if encodeErr != nil {
				return timef.Errorf(timef.ErrInvalid, "the labels of %q: %w", built.name, encodeErr)
			}
			err = cmp.Or(err, b.row("label_sets").Int(built.id).Text(labels).Bool(set.MultiLabel).Bool(set.Ordered).EndRow())
			continue
		}
		holder := timef.Field(built.name, timef.TextList(set.Names()))
		holder.ID = lastAnnotationID + built.id
		holder.Key = "timeloom-label-set-" + GeneratedKey(built.id)
		definition := map[string]any{"id": built.id, "labels": set.Labels, "multi_label": set.MultiLabel, "ordered": set.Ordered}
		err = cmp.Or(err, b.addOccurrence(ctx, timef.KindDataset, 0, holder, kept{"label_set": definition}))
	}
	return err
}
