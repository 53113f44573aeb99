package catalog

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// labelSets holds a release's label sets, without their annotations.
type labelSets struct {
	declared map[int64]*timef.LabelSet
	inferred map[string]*timef.LabelSet // by target schema
}

func (c *Catalog) loadLabelSets(ctx context.Context) (*labelSets, error) {
	c.labelSetsMutex.Lock()
	defer c.labelSetsMutex.Unlock()
	if c.labelSets != nil {
		return c.labelSets, nil
	}
	sets := &labelSets{map[int64]*timef.LabelSet{}, map[string]*timef.LabelSet{}}
	err := c.each(ctx, "SELECT label_set_id, labels, multi_label, ordered FROM declared_label_sets", func(row *duck.Rows) error {
		set := &timef.LabelSet{MultiLabel: row.Bool(2), Ordered: row.Bool(3)}
		var names []string
		if json.Unmarshal(row.Bytes(1), &names) == nil {
			set.Labels = labelsNamed(names)
		} else if err := json.Unmarshal(row.Bytes(1), &set.Labels); err != nil {
			return c.wrong("label set", row.Int(0), err)
		}
		sets.declared[row.Int(0)] = set
		return c.wrong("label set", row.Int(0), set.Validate())
	})
	if err != nil {
		return nil, err
	}
	err = c.each(ctx, `
		WITH answers AS (
			SELECT task_id, coalesce(target_schema, '') AS name, label FROM task_rows LEFT JOIN task_labels USING (task_id)
			WHERE task_type = 'classification' AND declared_label_set_id IS NULL)
		SELECT name, labels, multi FROM
			(SELECT name, list(label ORDER BY label) AS labels FROM (SELECT DISTINCT name, label FROM answers WHERE label <> '') GROUP BY name)
		JOIN (SELECT name, bool_or(n <> 1) AS multi FROM (SELECT name, count(label) AS n FROM answers GROUP BY name, task_id) GROUP BY name)
		USING (name)`, func(row *duck.Rows) error {
		sets.inferred[row.Text(0)] = &timef.LabelSet{Labels: labelsNamed(row.Texts(1)), MultiLabel: row.Bool(2), Inferred: true}
		return nil
	})
	if err == nil {
		c.labelSets = sets
	}
	return sets, err
}

func labelsNamed(names []string) []timef.Label {
	labels := make([]timef.Label, len(names))
	for i, name := range names {
		labels[i].Name = name
	}
	return labels
}

// attachLabelSets gives each task the declared set with its ID or, for ID 0, the set inferred for its target schema.
func (g *Graph) attachLabelSets(ctx context.Context, tasks []*timef.Task, ids []int64) error {
	if len(tasks) == 0 {
		return nil
	}
	sets, err := g.c.loadLabelSets(ctx)
	if err != nil {
		return err
	}
	fresh := map[int64]*timef.LabelSet{}
	for i, task := range tasks {
		set := sets.declared[ids[i]]
		if ids[i] == 0 {
			set = sets.inferred[task.TargetSchema]
		} else if set == nil {
			return g.c.corrupt("task %d has the label set %d, which does not exist", task.ID, ids[i])
		}
		if set != nil && g.labelSets[set] == nil {
			own := *set
			own.Labels = slices.Clone(set.Labels)
			if g.labelSets[set] = &own; ids[i] != 0 {
				fresh[ids[i]] = &own
			}
		}
		task.LabelSet = g.labelSets[set]
	}
	if len(fresh) == 0 {
		return nil
	}
	owned, err := g.loadAnnotations(ctx, "object_type = 'LabelSet'")
	for _, annotation := range owned {
		if set := fresh[annotation.owner]; set != nil {
			set.Annotations = append(set.Annotations, annotation.Annotation)
		}
	}
	return err
}
