package release_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const awkwardField = `x" FROM records; --'`

var longNote = strings.Repeat("long é ", 3000)

// clinic writes three records whose keys run against their IDs, and a task for each. Schema 3 packs its long texts.
func clinic(t *testing.T, format timef.Format) *release.Reader {
	t.Helper()
	spec := &timef.Spec{Type: "ecg", Name: "ECG", Unit: "millivolt", DType: timef.Float32}
	fields := [][]*timef.Annotation{
		{
			timef.Field("Age", timef.Text("old")), timef.Field("age", timef.Integer(70)), timef.Field("note", timef.Text(longNote)),
			timef.Field("codes", timef.TextList([]string{"SR", longNote})), timef.Field("split", timef.Text("b")),
		},
		{timef.Field("age", timef.Integer(30)), timef.Field("age", timef.Integer(99)), timef.Event("beat", timef.Text("N"), 0, 0)},
		{timef.Field("age", timef.Integer(55)), timef.Field(awkwardField, timef.Float(0.5))},
	}
	return writeForQuery(t, format, func(w *release.Writer) (errs []error) {
		for i, key := range []string{"c", "b", "a"} {
			source := &timef.Source{Name: "device"}
			for _, name := range []string{"II", "I"} {
				source.Signals = append(source.Signals, &timef.Signal{
					Name: name, Spec: spec, Axis: timef.RegularAxis(timef.Period{Num: 2000, Den: 1}),
					Values:      timef.ValuesOf(tensor.New([]float32{1, 2, 3})),
					Annotations: []*timef.Annotation{timef.Field("gain", timef.Integer(int64(i)))},
				})
			}
			record := &timef.Record{Key: key, Sources: []*timef.Source{source}, Annotations: fields[i], Metadata: timef.Metadata{"n": int64(i)}}
			text := timef.Text([]string{longNote, "short", ""}[i])
			errs = append(errs, w.AddRecord(t.Context(), record), w.AddTask(t.Context(), &timef.Task{
				Type: timef.TaskAnswer, Inputs: []*timef.Record{record}, Prompt: text, Rationale: text, Split: timef.SplitTrain,
				Targets: []timef.Target{{Value: timef.Text(key)}, {Value: text}},
			}))
		}
		return errs
	})
}

func writeForQuery(t *testing.T, format timef.Format, add func(*release.Writer) []error) *release.Reader {
	t.Helper()
	target := filepath.Join(t.TempDir(), "clinic")
	w, err := release.NewWriter(t.Context(), release.WriterOptions{Target: target, Format: format})
	require.NoError(t, err)
	defer w.Abort()
	errs := add(w)
	_, err = w.Commit(t.Context())
	r, openErr := release.Open(t.Context(), must(store.OpenDir(t.Context(), target)), nil)
	require.NoError(t, errors.Join(append(errs, err, openErr)...))
	t.Cleanup(func() { r.Close() })
	return r
}

// tableText gives a table as CSV with semicolons between rows, and LONG for longNote.
func tableText(produce func(release.UseTable) error) (string, error) {
	var out strings.Builder
	err := produce(func(schema *arrow.Schema, batches codec.Batches) error {
		return codec.WriteTable(&out, codec.CSV{Delimiter: '|', Quote: '`', LineTerminator: ";"}, schema, batches)
	})
	return strings.ReplaceAll(out.String(), longNote, "LONG"), err
}

func queryText(ctx context.Context, r *release.Reader, query string) (string, error) {
	return tableText(func(use release.UseTable) error { return r.Query(ctx, query, use) })
}

func TestUserQueries(t *testing.T) {
	for _, format := range []timef.Format{timef.Format011, timef.FormatSchema3} {
		r := clinic(t, format)
		require.Equal(t, (format == timef.FormatSchema3), len(r.Manifest().Files.Payloads) > 0, format)
		t.Run(string(format)+"/queries", func(t *testing.T) { checkQueries(t, r) })
		t.Run(string(format)+"/conditions", func(t *testing.T) { checkConditions(t, r) })
		t.Run(string(format)+"/tables", func(t *testing.T) { checkViewsAreTheTables(t, r) })
		t.Run(string(format)+"/refusals", func(t *testing.T) { checkRefusedSQL(t, r) })
	}
}

func checkQueries(t *testing.T, r *release.Reader) {
	for _, c := range [][2]string{
		{"SELECT record_key, age, Age, note, codes, metadata FROM records;", `record_key|age|Age_2|note|codes|metadata;` +
			`a|55||||{"n":2};b|30||||{"n":1};c|70|old|LONG|['SR', 'LONG']|{"n":0};`},
		{`SELECT "x"" FROM records; --'" AS x FROM records r WHERE r."Age" IS NULL -- two`, "x;0.5;``;"},
		{"SELECT name, gain, rate_hz, first_us, last_us, unit FROM signals LIMIT 2",
			"name|gain|rate_hz|first_us|last_us|unit;II|2|500.0|0|4000|millivolt;I|2|500.0|0|4000|millivolt;"},
		{"SELECT prompt, rationale, split, input_record_ids, from_task_ids, metadata FROM tasks", "prompt|rationale|split|" +
			"input_record_ids|from_task_ids|metadata;LONG|LONG|train|[1]|[]|{};short|short|train|[2]|[]|{};||train|[3]|[]|{};"},
		{"SELECT text_value FROM targets WHERE task_id < 3", "text_value;c;LONG;b;short;"},
		{"SELECT key, text_value FROM annotations WHERE key IN ('note', 'beat')", "key|text_value;note|LONG;beat|N;"},
		{"WITH tasks AS (FROM records WHERE age > 50) SELECT sum(age) AS n FROM tasks", "n;125;"},
		{"SELECT count(*) AS n FROM RECORDS JOIN signals USING (record_id), range(2)", "n;12;"},
		{"SELECT column_type FROM (DESCRIBE records) WHERE column_name = 'codes'", "column_type;VARCHAR[];"},
		{"show tables", "name;records;signals;annotations;tasks;targets;"},
		{"SELECT age FROM records WHERE age < 0", "age;"},
		{`SELECT -1.25 a, {'k': [1, NULL]} b, MAP {'k': 1} c, DATE '2026-01-02' d, make_timestamp(1) e, INTERVAL 90 MINUTE f,
			'x'::ENUM('w', 'x') g, [1, 2]::INT[2] h, '01234567-89ab-cdef-0123-456789abcdef'::UUID i, NULL j, 1e999 k`,
			"a|b|c|d|e|f|g|h|i|j|k;-1.25|{'k': [1, None]}|[{'key': 'k', 'value': 1}]|2026-01-02|1970-01-01 00:00:00.000001|" +
				"1:30:00|x|[1, 2]|01234567-89ab-cdef-0123-456789abcdef||inf;"},
	} {
		if got, err := queryText(t.Context(), r, c[0]); err != nil || got != c[1] {
			t.Errorf("%s\n got %.300s, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

func checkConditions(t *testing.T, r *release.Reader) {
	for _, c := range []struct {
		view, where string
		want        []int64
	}{
		{"records", "", []int64{3, 2, 1}},
		{"records", "age > 50 -- years", []int64{3, 1}},
		{"records", "Age = 'old' AND AGE = 70", []int64{1}},
		{"records", "list_contains(codes, 'SR') AND length(note) > 20000", []int64{1}},
		{"records", "note.starts_with('long')", []int64{1}},
		{"records", "age < (SELECT avg(age) FROM records)", []int64{2}},
		{"records", "record_id IN (SELECT object_id FROM annotations WHERE key = 'beat')", []int64{2}},
		{"records", "false", []int64{}},
		{"signals", "signal = 'I' AND age > 50 AND gain < 9 AND record_key <> 'b'", []int64{6, 2}},
		{"tasks", "age > 50 AND split = 'train'", []int64{1, 3}},
		{"tasks", "prompt LIKE 'long%' AND split_2 = 'b' AND record_id = 1", []int64{1}},
		{"targets", "position = 1 AND prompt <> '' AND age < 50", []int64{2}},
	} {
		got, err := r.SelectIDs(t.Context(), release.Selection{View: c.view, Where: c.where})
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s where %s: %v, %v; want %v", c.view, c.where, got, err, c.want)
		}
	}
	for _, c := range []struct {
		selection release.Selection
		query     string
	}{
		{release.Selection{View: "records"}, "FROM records"},
		{release.Selection{View: "signals"}, "FROM signals"},
		{release.Selection{View: "tasks", Where: "age = 70"}, "FROM tasks WHERE task_id = 1"},
		{release.Selection{View: "targets", Where: "age <> 30"}, "FROM targets WHERE task_id <> 2"},
		{release.Selection{View: "annotations"}, "FROM annotations"},
		{release.Selection{View: "annotations", Where: "age = 30 AND object_type = 'Signal'"},
			"FROM annotations WHERE key = 'gain' AND integer_value = 1"},
	} {
		got, err := tableText(func(use release.UseTable) error { return r.SelectRows(t.Context(), c.selection, use) })
		want, queryErr := queryText(t.Context(), r, c.query)
		if err != nil || queryErr != nil || got != want || strings.Count(got, ";") < 2 {
			t.Errorf("%+v: %v, %v\n got %.900s\nwant %.900s", c.selection, err, queryErr, got, want)
		}
	}
}

// checkViewsAreTheTables compares three views with the reader's tables, which are made in another way.
func checkViewsAreTheTables(t *testing.T, r *release.Reader) {
	ctx, all := t.Context(), release.TaskFilter{}
	for view, read := range map[string]func(release.BatchVisitor) error{
		"tasks":       func(visit release.BatchVisitor) error { return r.TaskTable(ctx, all, visit) },
		"targets":     func(visit release.BatchVisitor) error { return r.TargetTable(ctx, all, visit) },
		"annotations": func(visit release.BatchVisitor) error { return r.AnnotationTable(ctx, "", visit) },
	} {
		want, err := tableText(func(use release.UseTable) error {
			return read(func(batch arrow.RecordBatch) error {
				return use(batch.Schema(), func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) })
			})
		})
		got, queryErr := queryText(ctx, r, "FROM "+view)
		if err != nil || queryErr != nil || got != want {
			t.Errorf("%s: %v, %v\n got %.2000s\nwant %.2000s", view, err, queryErr, got, want)
		}
	}
}

func checkRefusedSQL(t *testing.T, r *release.Reader) {
	dir := t.TempDir()
	private, written := filepath.Join(dir, "private.csv"), filepath.Join(dir, "written.csv")
	require.NoError(t, os.WriteFile(private, []byte("a\n1\n"), 0o600))
	control := filepath.Join(r.Dir().Location(), "control.duckdb")
	for _, c := range [][2]string{
		{"FROM '" + private + "'", "may only read"},
		{"FROM read_csv('" + private + "')", "read_csv()"},
		{"SELECT (FROM read_blob('" + control + "'))", "read_blob()"},
		{"DESCRIBE FROM glob('" + dir + "/*')", "glob()"},
		{"FROM query('SELECT 1')", "query()"},
		{"FROM stored.records", "stored.records"},
		{"FROM signal_chunks", "records, signals"},
		{"COPY (SELECT 1) TO '" + written + "'", "one SELECT"},
		{"ATTACH '" + written + "'", "one SELECT"},
		{"DROP VIEW records", "one SELECT"},
		{"PIVOT records ON record_key USING count(*)", "must list its values"},
		{"CREATE TABLE t AS SELECT 1", "one SELECT"},
		{"SET enable_external_access = true", "one SELECT"},
		{"SELECT 1; SELECT 2", "one SELECT"},
		{"", "one SELECT"},
		{"SELEKT 1", "SELEKT"},
		{"SELECT agee FROM records", "agee"},
		{"SELECT (2 ** 70)::HUGEINT AS big", "cast it"},
		{"SELECT " + strings.Repeat("(", 20000) + "1", "not valid SQL"},
		{"SELECT record_key::INT FROM records ORDER BY 1", "Could not convert"},
	} {
		_, err := queryText(t.Context(), r, c[0])
		if !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "memory.main") {
			t.Errorf("%.80s: %.300v; want a mention of %s", c[0], err, c[1])
		}
	}
	for _, c := range [][2]string{
		{"EXISTS (FROM read_text('" + private + "'))", "read_text()"},
		{"true) UNION SELECT (1", "not valid SQL"},
		{"true; DROP VIEW records", "one SQL expression"},
		{"true ORDER BY 1", "not valid SQL"},
		{`Age = "old"`, "age, note, codes"},
	} {
		if _, err := r.Where(t.Context(), c[0]); !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: %.300v; want a mention of %s", c[0], err, c[1])
		}
	}
	_, err := os.Stat(written)
	assert.Error(t, err, "a query wrote a file")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := queryText(ctx, r, "SELECT max(hash(range)) FROM range(1000000000000)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an endless query ended with %v", err)
	}
}

func TestSelectionKeepsItsOrderAcrossParts(t *testing.T) {
	const n = 5000 // more than one part, when text is packed
	spec := &timef.Spec{Type: "x", Name: "x", DType: timef.Int8}
	r := writeForQuery(t, timef.FormatSchema3, func(w *release.Writer) (errs []error) {
		for i := range int64(n) {
			signal := &timef.Signal{Name: "x", Spec: spec, Axis: timef.OrdinalAxis(), Values: timef.ValuesOf(tensor.New([]int8{1}))}
			record := &timef.Record{
				Key: fmt.Sprintf("%05d", i*7919%n), Sources: []*timef.Source{{Name: "s", Signals: []*timef.Signal{signal}}},
				Annotations: []*timef.Annotation{timef.Field("i", timef.Integer(i))},
			}
			if i == 0 {
				record.Annotations = append(record.Annotations, timef.Field("note", timef.Text(longNote)))
			}
			errs = append(errs, w.AddRecord(t.Context(), record))
		}
		return errs
	})
	all, err := r.RecordIDs(t.Context())
	require.NoError(t, err)
	want := slices.DeleteFunc(all, func(id int64) bool { return (id-1)%3 != 0 })
	if got, err := r.Where(t.Context(), "i % 3 = 0"); err != nil || !slices.Equal(got, want) || slices.IsSorted(got) {
		t.Errorf("got %d IDs, %v; want %d in record order", len(got), err, len(want))
	}
}
