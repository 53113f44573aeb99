package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// Tasks returns a task for each ID. Unless the graph is shallow, it also builds all that they refer to.
func (g *Graph) Tasks(ctx context.Context, ids []int64) ([]*timef.Task, error) {
	if err := g.c.shedCache(len(ids)); err != nil {
		return nil, err
	}
	load := &taskLoad{Graph: g, ids: absent(&g.tasks, ids), TaskMemory: cmp.Or(g.options.Recycled, &TaskMemory{})}
	load.taskSlab.used, load.targetSlab.used, load.recordSlab.used = 0, 0, 0
	if len(load.ids) > 0 {
		steps := []func(context.Context) error{
			load.findParents, load.readRows, load.readLists, load.annotate,
			load.linkRecords, load.linkAnnotations, load.linkParents, load.finish,
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return nil, err
			}
		}
	}
	return pick(&g.tasks, timef.KindTask, ids)
}

// taskLoad builds some tasks. What they refer to first has only an ID, and is then replaced by the real object.
type taskLoad struct {
	*Graph
	ids      []int64
	areOwn   string // the condition that task_id is one of them
	built    []*timef.Task
	parents  map[int64][]int64
	packed   map[slot]Packed
	recordOf byID[timef.Record]
	// The IDs that the tasks refer to.
	recordIDs, signalIDs, annotationIDs []int64
	// order is the clause by which the rows of lists are sorted. misplaced says that one has come out of turn.
	order     string
	misplaced bool

	*TaskMemory
}

// TaskMemory is where tasks and their lists are built.
type TaskMemory struct {
	taskSlab   slab[timef.Task]
	targetSlab slab[timef.Target]
	recordSlab slab[*timef.Record]
}

// A slab hands out single elements of larger allocations, with any contents.
type slab[T any] struct {
	blocks []*[slabBlock]T
	used   int
}

const slabBlock = 64

func (s *slab[T]) one() []T {
	block, i := s.used/slabBlock, s.used%slabBlock
	if block == len(s.blocks) {
		s.blocks = append(s.blocks, new([slabBlock]T))
	}
	s.used++
	return s.blocks[block][i : i+1 : i+1]
}

func (l *taskLoad) findParents(ctx context.Context) error {
	l.parents, l.areOwn = map[int64][]int64{}, among("task_id", l.ids)
	read := func(query string) error {
		clear(l.parents)
		return l.c.each(ctx, query+" ORDER BY task_id, position", func(row *duck.Rows) error {
			l.parents[row.Int(0)] = append(l.parents[row.Int(0)], row.Int(1))
			return nil
		})
	}
	const dependencies = "SELECT task_id, parent_task_id FROM task_dependencies WHERE "
	if err := read(dependencies + l.areOwn); err != nil || len(l.parents) == 0 || l.options.Shallow {
		return err
	}
	err := read(`WITH RECURSIVE reached(id) AS (SELECT task_id FROM task_dependencies WHERE ` + l.areOwn + `
		UNION SELECT parent_task_id FROM task_dependencies JOIN reached ON task_id = id) ` + dependencies + "task_id IN (FROM reached)")
	for _, parents := range l.parents {
		l.ids = append(l.ids, parents...)
	}
	l.ids = absent(&l.tasks, l.ids)
	l.areOwn = among("task_id", l.ids)
	return err
}

func (l *taskLoad) readRows(ctx context.Context) (err error) {
	if l.packed, err = l.c.packedValues(ctx, "Task", l.ids); err != nil {
		return err
	}
	l.built = make([]*timef.Task, 0, len(l.ids))
	var labelled []*timef.Task
	var labelSetIDs []int64
	key := "key"
	if l.options.Recycled != nil {
		key = "NULL::VARCHAR"
	}
	err = l.c.each(ctx, `SELECT task_id, `+key+`, task_type, prompt, rationale, split, has_inline_targets, target_schema, unit,
		target_name, mode, declared_modalities, metadata, template, declared_label_set_id,
		scope_type, scope_start, scope_end, scope_signal_ids FROM task_rows WHERE `+l.areOwn, func(row *duck.Rows) error {
		if l.tasks.get(row.Int(0)) != nil {
			return l.c.wrong("task", row.Int(0), errRepeatedID)
		}
		task, err := l.readRow(row)
		if task.Type == timef.TaskClassification {
			labelled, labelSetIDs = append(labelled, task), append(labelSetIDs, row.Int(14))
		}
		l.tasks.put(task.ID, task)
		l.built = append(l.built, task)
		return l.c.wrong("task", task.ID, err)
	})
	if err != nil {
		return err
	}
	return l.attachLabelSets(ctx, labelled, labelSetIDs)
}

func (l *taskLoad) readRow(row *duck.Rows) (*timef.Task, error) {
	task := &l.taskSlab.one()[0]
	*task = timef.Task{
		ID: row.Int(0), Key: row.Text(1), Type: timef.TaskType(l.names.text(row, 2)), Split: timef.Split(l.names.text(row, 5)),
		TargetSchema: l.names.text(row, 7), Unit: l.names.text(row, 8), TargetName: l.names.text(row, 9),
		Mode: timef.Mode(l.names.text(row, 10)), Modalities: convertTexts[timef.Modality](row.Texts(11)),
	}
	if task.Type == timef.TaskTemporalLocalization {
		task.Mode = cmp.Or(task.Mode, timef.ModeSparse)
	}
	if row.Bool(6) {
		task.Targets = l.targetSlab.one()[:0]
	}
	var errs [5]error
	task.Prompt, errs[0] = l.text(l.prompts, row, 3, slot{task.ID, "prompt", 0})
	task.Rationale, errs[1] = l.text(l.prompts, row, 4, slot{task.ID, "rationale", 0})
	task.Metadata, _, errs[2] = l.metadata.decode(row.Bytes(12))
	if !row.IsNull(13) {
		errs[3] = json.Unmarshal(row.Bytes(13), &task.Template)
	}
	if !row.IsNull(15) {
		task.Scope, errs[4] = readSpan(row, timef.SpanKind(l.names.text(row, 15)), 16)
	}
	return task, cmp.Or(errs[:]...)
}

// text reads a column that is left empty when its text is packed. The first few texts are shared.
func (l *taskLoad) text(shared map[string]timef.Value, row *duck.Rows, column int, at slot) (timef.Value, error) {
	if locator, ok := l.packed[at]; ok {
		return l.storage.Text(locator)
	}
	if row.IsNull(column) {
		return timef.Value{}, nil
	}
	const mostShared = 256
	value, ok := shared[string(row.Bytes(column))]
	if !ok {
		text := row.Text(column)
		if value = timef.Text(text); len(shared) < mostShared {
			shared[text] = value
		}
	}
	return value, nil
}

// readLists reads the tasks' targets and references. Writers store them in order, so a sort is the second resort.
func (l *taskLoad) readLists(ctx context.Context) error {
	if err := cmp.Or(l.readTargets(ctx), l.readReferences(ctx)); err != nil || !l.misplaced || l.order != "" {
		return err
	}
	for _, task := range l.built {
		task.Targets = task.Targets[:0]
		task.Inputs, task.Candidates, task.InputAnnotations, task.TargetAnnotations = nil, nil, nil, nil
	}
	l.order = " ORDER BY task_id, position"
	return l.readLists(ctx)
}

// addItem appends the item of a row of [taskLoad.eachOfTasks] to a list.
func addItem[T any](l *taskLoad, list *[]T, item T, row *duck.Rows) {
	l.misplaced = l.misplaced || row.Int(1) != int64(len(*list))
	*list = append(*list, item)
}

// eachOfTasks visits the rows of a table that belong to the tasks. Their ID and position come before the columns.
func (l *taskLoad) eachOfTasks(ctx context.Context, columns, table string, visit func(*timef.Task, *duck.Rows) error) error {
	query := "SELECT task_id, position, " + columns + " FROM " + table + " WHERE " + l.areOwn + l.order
	return l.c.each(ctx, query, func(row *duck.Rows) error {
		task := l.tasks.get(row.Int(0))
		if task == nil {
			return l.c.corrupt("%s refers to task %d, which does not exist", table, row.Int(0))
		}
		return l.c.wrong("task", task.ID, visit(task, row))
	})
}

func (l *taskLoad) readTargets(ctx context.Context) error {
	const columns = `target_kind, text_value, integer_value, float_value, boolean_value, record_id, signal_id,
		span_start, span_end, span_signal_ids`
	return l.eachOfTasks(ctx, columns, "task_targets", func(task *timef.Task, row *duck.Rows) (err error) {
		var target timef.Target
		switch kind := l.names.text(row, 2); kind {
		case "text", "integer", "float", "boolean":
			target.Value, err = l.answer(row, kind, slot{task.ID, "targets", row.Int(1)})
		case "record":
			target.Record = l.recordStub(row.Int(7))
		case "signal":
			target.Signal, l.signalIDs = &timef.Signal{ID: row.Int(8)}, append(l.signalIDs, row.Int(8))
		default:
			target.Span, err = readSpan(row, timef.SpanKind(kind), 9)
		}
		if task.Targets == nil {
			return errors.New("it has targets, but says that it has none")
		}
		addItem(l, &task.Targets, target, row)
		return err
	})
}

func (l *taskLoad) answer(row *duck.Rows, kind string, at slot) (timef.Value, error) {
	if kind == "text" && !row.IsNull(3) {
		return l.text(l.answers, row, 3, at)
	}
	return readValue(row, 2)
}

func (l *taskLoad) recordStub(id int64) *timef.Record {
	stub := l.recordOf.get(id)
	if stub == nil {
		stub = &timef.Record{ID: id}
		l.recordOf.put(id, stub)
		l.recordIDs = append(l.recordIDs, id)
	}
	return stub
}

func (l *taskLoad) readReferences(ctx context.Context) error {
	err := l.eachOfTasks(ctx, "field, record_id", "task_record_refs", func(task *timef.Task, row *duck.Rows) error {
		switch string(row.Bytes(2)) {
		case "inputs":
			if task.Inputs == nil {
				task.Inputs = l.recordSlab.one()[:0]
			}
			addItem(l, &task.Inputs, l.recordStub(row.Int(3)), row)
		case "candidate_records":
			addItem(l, &task.Candidates, l.recordStub(row.Int(3)), row)
		default:
			return fmt.Errorf("unknown kind of reference %q", row.Text(2))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.eachOfTasks(ctx, "field, occurrence_id", "task_annotation_refs", func(task *timef.Task, row *duck.Rows) error {
		stub := &timef.Annotation{ID: row.Int(3)}
		l.annotationIDs = append(l.annotationIDs, stub.ID)
		switch string(row.Bytes(2)) {
		case "input_annotations":
			addItem(l, &task.InputAnnotations, stub, row)
		case "target_annotations":
			addItem(l, &task.TargetAnnotations, stub, row)
		default:
			return fmt.Errorf("unknown kind of reference %q", row.Text(2))
		}
		return nil
	})
}

func (l *taskLoad) annotate(ctx context.Context) error {
	owned, err := l.loadAnnotations(ctx, ownedBy(timef.KindTask, l.ids))
	for _, annotation := range owned {
		if task := l.tasks.get(annotation.owner); task != nil {
			task.Annotations = append(task.Annotations, annotation.Annotation)
		}
	}
	return err
}

// link replaces a stub by the object that it stands for.
func link[T any](stub **T, id int64, built *byID[T], kind string) error {
	if built.get(id) == nil {
		return fmt.Errorf("it refers to %s %d, which does not exist", kind, id)
	}
	*stub = built.get(id)
	return nil
}

func (l *taskLoad) linkRecords(ctx context.Context) error {
	if l.options.Shallow {
		return nil
	}
	if err := l.loadRecords(ctx, absent(&l.records, l.recordIDs)); err != nil {
		return err
	}
	if _, err := l.loadOwnersOfSignals(ctx, absent(&l.signals, l.signalIDs)); err != nil {
		return err
	}
	for _, task := range l.built {
		var err error
		for _, records := range [][]*timef.Record{task.Inputs, task.Candidates} {
			for i, stub := range records {
				err = cmp.Or(err, link(&records[i], stub.ID, &l.records, "record"))
			}
		}
		for i, target := range task.Targets {
			if target.Record != nil {
				err = cmp.Or(err, link(&task.Targets[i].Record, target.Record.ID, &l.records, "record"))
			} else if target.Signal != nil {
				err = cmp.Or(err, link(&task.Targets[i].Signal, target.Signal.ID, &l.signals, "signal"))
			}
		}
		if err != nil {
			return l.c.wrong("task", task.ID, err)
		}
	}
	return nil
}

func (l *taskLoad) linkAnnotations(ctx context.Context) error {
	if len(l.annotationIDs) == 0 {
		return nil
	}
	if missing := absent(&l.annotations, l.annotationIDs); len(missing) > 0 {
		if _, err := l.loadAnnotations(ctx, among("occurrence_id", missing)); err != nil {
			return err
		}
	}
	for _, task := range l.built {
		for _, annotations := range [][]*timef.Annotation{task.InputAnnotations, task.TargetAnnotations} {
			for i, stub := range annotations {
				if err := link(&annotations[i], stub.ID, &l.annotations, "annotation"); err != nil {
					return l.c.wrong("task", task.ID, err)
				}
			}
		}
	}
	return nil
}

func (l *taskLoad) linkParents(context.Context) error {
	if len(l.parents) == 0 {
		return nil
	}
	for _, task := range l.built {
		for i, id := range l.parents[task.ID] {
			if task.Parents = append(task.Parents, &timef.Task{ID: id}); l.options.Shallow {
				continue
			}
			if err := link(&task.Parents[i], id, &l.tasks, "task"); err != nil {
				return l.c.wrong("task", task.ID, err)
			}
		}
	}
	if id, found := findCycle(l.parents); found {
		return l.c.corrupt("task %d derives from itself, or from a task that does", id)
	}
	return nil
}

func (l *taskLoad) finish(context.Context) error {
	for _, task := range l.built {
		if task.Modalities == nil && l.options.Recycled == nil {
			task.Modalities = defaultModalities(task)
		}
		if err := task.Validate(); err != nil {
			return l.c.wrong("task", task.ID, err)
		}
	}
	return nil
}

// defaultModalities is what a task takes in when none is stored. The view "tasks" has the same rule.
func defaultModalities(task *timef.Task) []timef.Modality {
	if len(task.Inputs) == 0 {
		return task.InferModalities()
	}
	return task.InferModalities(timef.ModalityTimeSeries)
}
