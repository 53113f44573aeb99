package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

type noPacker struct{}

func (noPacker) Reused(any) (Packed, bool) { return Packed{}, false }

func (noPacker) Pack(context.Context, any) (Place, int64, error) {
	return Place{}, 0, errors.New("nothing should be packed")
}

var level = &timef.Spec{Type: "level", Name: "Level", DType: timef.Float32}

// build returns the tables that fill makes, open and audited.
func build(t *testing.T, format timef.Format, fill func(*Builder)) (*Catalog, timef.Counts) {
	t.Helper()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "control.duckdb")
	b := must(NewBuilder(ctx, format, filepath.Join(t.TempDir(), "spill"), noPacker{}))
	defer b.Close()
	fill(b)
	counts := must(b.Finish(ctx, path, Settled{DatasetID: "lab/set", Specs: []*timef.Spec{level}}))
	manifest := &timef.Manifest{Card: timef.Card{DatasetID: "lab/set"}, Files: timef.Files{Control: []timef.File{{Path: "control"}}}}
	c := must(Open(ctx, Source{Manifest: manifest, Name: path, AuditOnly: true, Paths: map[string]string{"control": path}}))
	t.Cleanup(c.Close)
	require.Equal(t, "", must(c.Audit(ctx)))
	return c, counts
}

// addRecord adds a record with one signal, whose period is number, and one field of that value. All have one ID.
func addRecord(ctx context.Context, b *Builder, id, number int64) {
	key := GeneratedKey(id)
	signal := &timef.Signal{
		ID: id, Key: key, Axis: timef.RegularAxis(timef.Period{Num: number, Den: 1}), Values: timef.ValuesOf(tensor.New([]float32{0})),
	}
	placed := PlacedSignal{
		SourceID: id, AxisID: must(b.AddAxis(ctx, signal.Axis)), Spec: level,
		Stored: StoredValues{Chunks: []Chunk{{Place: Place{Path: "part"}, Len: 1}}},
	}
	field := &timef.Annotation{ID: id, Key: key, ContentKey: fmt.Sprint("shared-", number), Name: "number", Value: timef.Integer(number)}
	check(b.AddRecord(&timef.Record{ID: id, Key: key, Clock: &timef.Clock{ID: id}}), b.AddSource(&timef.Source{ID: id, Key: key}, id, 0),
		b.AddSignal(ctx, signal, placed), b.AddAnnotation(ctx, timef.KindRecord, id, field))
}

func TestRepeatsAreMergedAfterTheyWereForgotten(t *testing.T) {
	const distinct, records = memoSize + 1, memoSize + 11
	for _, format := range []timef.Format{timef.Format011, timef.FormatSchema3} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			c, counts := build(t, format, func(b *Builder) {
				for i := range int64(records) {
					addRecord(t.Context(), b, i+1, i%distinct+1)
				}
			})
			if counts.Axes != distinct || counts.AnnotationContents != distinct || counts.SignalsBySpec["level"] != records {
				t.Errorf("the counts are %+v", counts)
			}
			right := must(c.ints(t.Context(), `SELECT count(*) FROM signals JOIN axes USING (axis_id) JOIN annotations ON record_id = signal_id
				WHERE period_numerator_us = (signal_id - 1) % ? + 1 AND integer_value = period_numerator_us`, int64(distinct)))
			assert.EqualValues(t, records, right[0])
		})
	}
}

func TestRowsAreStoredInOrderHoweverTheyArrive(t *testing.T) {
	for _, format := range []timef.Format{timef.Format011, timef.FormatSchema3} {
		for _, ids := range [][]int64{{1, 2, 3}, {2, 3, 1}} {
			t.Run(fmt.Sprint(format, ids), func(t *testing.T) {
				t.Parallel()
				c, _ := build(t, format, func(b *Builder) {
					for _, id := range ids {
						addRecord(t.Context(), b, id, 1)
					}
				})
				for _, table := range []string{"records", "sources", "signals", "signal_chunks", "annotation_occurrences"} {
					assert.Equal(t, []int64{1, 2, 3}, must(c.ints(t.Context(), "SELECT #1 FROM stored.main."+table)), table)
				}
			})
		}
	}
}

func addTasks(ctx context.Context, b *Builder, count int64, prompt string) {
	for id := int64(1); id <= count; id++ {
		task := &timef.Task{
			ID: id, Key: GeneratedKey(id), Type: timef.TaskAnswer, Prompt: timef.Text(prompt), Inputs: []*timef.Record{{ID: 1}},
			Targets: []timef.Target{{Value: timef.Text(GeneratedKey(id))}},
		}
		check(b.AddTask(ctx, task, defaultModalities(task)))
	}
}

func TestMoreThanTheMemoryLimitIsStored(t *testing.T) {
	for name, c := range map[string]struct{ tasks, length int64 }{
		"one long text": {1, builderMemoryBytes + 1}, "long texts": {2100, 16 << 10}, "many rows": {250_000, 30},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			built, _ := build(t, timef.Format011, func(b *Builder) {
				addRecord(t.Context(), b, 1, 1)
				addTasks(t.Context(), b, c.tasks, strings.Repeat("a", int(c.length)))
			})
			if stored := must(built.ints(t.Context(), "SELECT sum(strlen(prompt))::BIGINT FROM task_rows")); stored[0] != c.tasks*c.length {
				t.Errorf("the prompts have %d bytes", stored[0])
			}
			next := int64(1)
			for batch, err := range built.TaskIDs(t.Context(), TaskFilter{}, 1000) {
				for _, id := range must(batch, err) {
					require.Equal(t, next, id)
					next++
				}
				check(built.shedCache(len(batch)))
			}
			assert.Equal(t, c.tasks+1, next)
		})
	}
}

func TestTaskIDsAscendHoweverTheyAreStored(t *testing.T) {
	t.Parallel()
	c, _ := build(t, timef.Format011, func(b *Builder) {
		for _, id := range []int64{2, 3, 1} {
			task := &timef.Task{ID: id, Key: GeneratedKey(id), Type: timef.TaskAnswer}
			check(b.AddTask(t.Context(), task, defaultModalities(task)))
		}
	})
	var ids []int64
	for batch, err := range c.TaskIDs(t.Context(), TaskFilter{}, 2) {
		ids = append(ids, must(batch, err)...)
	}
	assert.Equal(t, []int64{1, 2, 3}, ids)
}
