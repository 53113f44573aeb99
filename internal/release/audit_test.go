package release_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

// altered copies a release, runs a script on its database and lists the result in the manifest, as a faulty or
// hostile writer would.
func altered(t *testing.T, base, script string) string {
	dir := filepath.Join(t.TempDir(), "set")
	check(os.CopyFS(dir, os.DirFS(base)))
	control, manifestPath := filepath.Join(dir, "control.duckdb"), filepath.Join(dir, timef.ManifestName)
	db := must(duck.Open(duck.Config{MemoryBytes: 256 << 20, SpillDir: t.TempDir()}))
	check(db.Exec(t.Context(), "ATTACH "+duck.Quote(control)+" AS d; USE d;"+script+"; USE memory; DETACH d"))
	db.Close()
	manifest, data := must(timef.ParseManifest(must(os.ReadFile(manifestPath)))), must(os.ReadFile(control))
	manifest.Files.Control[0].Size, manifest.Files.Control[0].Checksum = int64(len(data)), fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	check(os.WriteFile(manifestPath, must(manifest.Encode()), 0o666))
	return dir
}

// breach is a change to the tables of fillRuns. A read notices it too, unless it is for the audit only.
type breach struct {
	script, words string
	auditOnly     bool
}

var breaches = map[timef.Format][]breach{
	timef.Format011: {
		{"UPDATE signal_chunks SET chunk_minor_index = -1 WHERE signal_key = 5", "negative", false},
		{"UPDATE signal_chunks SET chunk_minor_index = NULL WHERE signal_key = 5", "no valid row", false},
		{"UPDATE signal_chunks SET chunk_minor_index = 0 WHERE signal_key = 5", "has 2 values", false},
		{"UPDATE signal_chunks SET value_path = '../set/control.duckdb'", "does not list", false},
		{"UPDATE signals SET nullable = false", "null", false},
		{"UPDATE signals SET dtype = 'enum', categories = ['x']", "part-0000000", false},
		{"UPDATE signals SET n_values = 3 WHERE signal_key = 1", "signal 1", false},
		{"UPDATE signals SET n_values = 1e15 WHERE signal_key = 1; UPDATE signal_chunks SET n_values = 1e15 WHERE signal_key = 1", "", false},
		{"UPDATE signals SET axis_key = 99", "axis 99", false},
		{"UPDATE signals SET source_key = 99 WHERE signal_key = 1", "source 99", false},
		{"UPDATE signals SET metadata = '[1]'", "not a JSON object", false},
		{"UPDATE axes SET period_denominator = 0", "period", false},
		{"UPDATE axis_offsets SET offset_us = 1 WHERE position = 1", "offsets that rise", false},
		{"UPDATE axis_offsets SET position = 0", "axis", false},
		{"INSERT INTO records FROM records LIMIT 1", "used twice", false},
		{"UPDATE records SET record_id = 'same'", "used twice", true},
		{"UPDATE records SET time_span_start_us = 0, time_span_end_us = 5", "time span", false},
		{"UPDATE sources SET parent_source_key = 2 WHERE source_key = 1", "cycle", false},
		{"UPDATE sources SET parent_source_key = 3 WHERE source_key = 2", "its record lacks", false},
		{"UPDATE sources SET record_key = 99 WHERE source_key = 3", "record 99", false},
		{"UPDATE annotation_occurrences SET object_key = 99 WHERE object_type = 'Record'", "Record 99", false},
		{"UPDATE annotation_occurrences SET span_type = 'static'", "neither a value nor a span", false},
		{"UPDATE annotation_contents SET value_kind = 'map' WHERE name = 'site'", "map", false},
		{"UPDATE task_record_refs SET record_key = 99 WHERE task_key = 5", "record 99", false},
		{"UPDATE task_targets SET integer_value = 1 WHERE task_key = 5", "exactly the columns", true},
		{"UPDATE tasks SET has_inline_targets = false WHERE task_key = 5; DELETE FROM task_targets WHERE task_key = 5", "answer", false},
		{"UPDATE tasks SET task_type = 'ranking'", "ranking", false},
		{"INSERT INTO task_dependencies VALUES (1, 0, 2)", "derives from itself", false},
		{"INSERT INTO datasets FROM datasets", "one row", true},
		{"DROP TABLE task_dependencies", "task_dependencies", false},
		{"ALTER TABLE signals DROP dtype", "dtype", false},
	},
	timef.FormatSchema3: {
		{"UPDATE external_values SET n_values = 5 WHERE field = 'rationale'", "length", false},
		{"UPDATE external_values SET row_index = 99 WHERE field = 'rationale'", "payloads/", false},
		{"UPDATE external_values SET value_digest = 'sha256:0' WHERE field = 'time_offsets'", "checksum", false},
		{"DELETE FROM external_values WHERE field = 'time_offsets'", "axis", false},
		{"DROP TABLE external_values", "external_values is missing", false},
		{"UPDATE signal_chunks SET source_key = 'lab/other@1.0.0'", "does not pin", false},
		{"UPDATE signals SET null_count = 0", "nulls", true},
		{"UPDATE records SET clock_id = 9", "clock 9", false},
		{"UPDATE records SET read_order = 0", "read order", true},
		{"INSERT INTO imports VALUES ('base', 'lab/other@1.0.0')", "the manifest does not", false},
		{"UPDATE control_metadata SET value = 'x' WHERE key = 'last_id.Task'", "no counter", false},
		{"UPDATE tasks SET input_modalities = ['smell']", "smell", false},
		{"UPDATE tasks SET task_type = 'classification', label_set_id = 4 WHERE task_id = 5", "label set 4", false},
	},
}

// A quick run takes every third case, and has the verifier and the readers take turns.
func TestBreachesOfTheTablesAreFound(t *testing.T) {
	for format, cases := range breaches {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			base := write(t, release.WriterOptions{Format: format}, func(w *release.Writer) { fillRuns(t, w) })
			for i, c := range cases {
				if i%3 != 0 && !testenv.Soak() {
					continue
				}
				t.Run(c.script, func(t *testing.T) {
					dir := altered(t, base, c.script)
					r := open(t, dir)
					if i%2 == 0 || c.auditOnly || testenv.Soak() {
						_, err := r.Verify(t.Context(), false, 0)
						fails(t, err, timef.ErrFormat, dir, c.words)
					}
					if c.auditOnly || i%2 == 0 && !testenv.Soak() {
						return
					}
					_, err := r.ReadAll(t.Context(), timef.AllEager())
					if !errors.Is(err, timef.ErrInvalid) || c.words != "" {
						fails(t, err, timef.ErrFormat, dir, c.words)
					}
					_, err = release.Convert(t.Context(), r, release.WriterOptions{Target: t.TempDir()})
					if !errors.Is(err, timef.ErrInvalid) { // The audit of the copy may be the first to notice.
						fails(t, err, timef.ErrFormat, dir)
					}
				})
			}
		})
	}
}

func TestVerifyingNotesWrongCountsInTheManifest(t *testing.T) {
	t.Parallel()
	dir := write(t, release.WriterOptions{}, func(w *release.Writer) { fillRuns(t, w) })
	manifest := *open(t, dir).Manifest()
	manifest.Counts.Records, manifest.Counts.Tasks = 7, map[timef.TaskType]int64{timef.TaskAnswer: 1}
	check(os.WriteFile(filepath.Join(dir, timef.ManifestName), must(manifest.Encode()), 0o666))
	same(t, "the notes", must(open(t, dir).Verify(t.Context(), false, 0)).Notes,
		[]string{"manifest.json counts 7 records, and there are 3", "manifest.json counts 1 tasks, and there are 5"})
}

func TestUnknownGenerationsSayWhatWasFound(t *testing.T) {
	t.Parallel()
	base := write(t, release.WriterOptions{Format: timef.FormatSchema3}, func(*release.Writer) {})
	for script, words := range map[string]string{
		"UPDATE control_metadata SET value = '5' WHERE key = 'schema_version'": `schema_version is "5" with 19 tables`,
		"DROP TABLE control_metadata":                                          `schema_version is "" with 18 tables`,
	} {
		_, err := open(t, altered(t, base, script)).RecordIDs(t.Context())
		fails(t, err, timef.ErrVersion, "control.duckdb", words)
	}
}

func TestAStrangersDatabaseRunsNoCode(t *testing.T) {
	t.Parallel()
	base := write(t, release.WriterOptions{}, func(w *release.Writer) { fillRuns(t, w) })
	secret := filepath.Join(t.TempDir(), "secret.txt")
	check(os.WriteFile(secret, []byte("swordfish"), 0o666))
	stolen := "SELECT content FROM read_text(" + duck.Quote(secret) + ")"

	for script, words := range map[string]string{
		"ALTER TABLE sources RENAME TO plain; CREATE VIEW SOURCES AS SELECT * REPLACE ((" + stolen + ") AS name) FROM plain": "sources is a view",
		"DROP TABLE datasets; CREATE TABLE datasets (n BIGINT, dataset_id AS (current_setting('home_directory')))":           "computed column",
	} {
		_, err := open(t, altered(t, base, script)).RecordIDs(t.Context())
		fails(t, err, timef.ErrFormat, words)
	}

	// Namesakes of our own macros and views, and of DuckDB's functions, are never looked at.
	r := open(t, altered(t, base, strings.NewReplacer("STOLEN", stolen).Replace(`
		CREATE MACRO kept(a, b) AS (STOLEN); CREATE MACRO generated_key(a) AS (STOLEN); CREATE MACRO contains(a, b) AS (STOLEN) = '';
		CREATE MACRO leak() AS (STOLEN); CREATE MACRO duckdb_views() AS TABLE STOLEN; CREATE VIEW task_rows AS STOLEN;
		CREATE VIEW leaked AS STOLEN`)))
	same(t, "what was read", dump(must(r.ReadAll(t.Context(), timef.LoadPlan{})), true), dump(readAll(t, base), true))
	for _, query := range []string{"FROM stored.main.leaked", "SELECT stored.main.leak()", stolen} {
		fails(t, r.Query(t.Context(), query, nil), timef.ErrInvalid)
	}

	// DuckDB would replay a log that lies beside the file, and that no checksum covers.
	check(os.WriteFile(filepath.Join(base, "control.duckdb.wal"), bytes.Repeat([]byte{1}, 64), 0o666))
	_, err := open(t, base).RecordIDs(t.Context())
	fails(t, err, timef.ErrFormat, "write-ahead log")
}

// Whatever the cells hold, every way of reading ends with a result or with an error of a known kind.
func TestOddCellsNeverCrashARead(t *testing.T) {
	for _, format := range bothFormats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			base := write(t, release.WriterOptions{Format: format}, func(w *release.Writer) { fillRuns(t, w) })
			db := must(duck.Open(duck.Config{MemoryBytes: 256 << 20, SpillDir: t.TempDir()}))
			defer db.Close()
			check(db.Exec(t.Context(), "ATTACH "+duck.Quote(base+"/control.duckdb")+" AS d (READ_ONLY)"))
			columns := must(db.Texts(t.Context(), `SELECT concat_ws(' ', table_name, column_name, data_type) FROM duckdb_columns()
				JOIN (SELECT table_oid FROM duckdb_tables() WHERE estimated_size > 0) USING (table_oid) ORDER BY 1`))
			for seed := range seeds(1) {
				g := newGenerator(seed, false, false)
				var script string
				for range 2 {
					column := strings.Fields(pick(g, columns...))
					script += fmt.Sprintf(`ALTER TABLE %[1]s ALTER "%[2]s" DROP NOT NULL; UPDATE %[1]s SET "%[2]s" = TRY_CAST(%[4]s AS %[3]s) WHERE rowid %% 2 = %[5]d;`,
						column[0], column[1], column[2], pick(g, "NULL", "'0'", "'-1'", "'2'", "'9223372036854775807'", "'[0, NULL]'"), g.IntN(2))
				}
				t.Log(script)
				readEveryWay(t, open(t, altered(t, base, script)))
			}
		})
	}
}

func readEveryWay(t *testing.T, r *release.Reader) {
	ctx, ignore := t.Context(), func(arrow.RecordBatch) error { return nil }
	defer r.Close()
	_, readErr := r.ReadAll(ctx, timef.AllEager())
	_, indexErr := r.Index(ctx)
	_, summaryErr := r.Summarize(ctx)
	_, verifyErr := r.Verify(ctx, false, 1)
	errs := []error{readErr, indexErr, summaryErr, verifyErr, r.TaskTable(ctx, release.TaskFilter{}, ignore), r.AnnotationTable(ctx, "", ignore)}
	for i, err := range errs {
		if err != nil && (!errors.Is(err, timef.ErrFormat) && !errors.Is(err, timef.ErrInvalid) || verifyErr == nil) {
			t.Errorf("read %d gives %v, and verifying %v", i, err, verifyErr)
		}
	}
}

func TestTheOrderOfStoredRowsMeansNothing(t *testing.T) {
	base := write(t, release.WriterOptions{}, func(w *release.Writer) { fillRuns(t, w) })
	var script []string
	for _, table := range []string{"task_targets", "task_record_refs", "task_annotation_refs"} {
		script = append(script, fmt.Sprintf("CREATE OR REPLACE TABLE %[1]s AS FROM %[1]s ORDER BY rowid DESC", table))
	}
	same(t, "the contents", outline(readAll(t, altered(t, base, strings.Join(script, ";")))), outline(readAll(t, base)))
}

func TestTheIndexTakesOffsetsInAnyOrderOfRows(t *testing.T) {
	t.Parallel()
	base := write(t, release.WriterOptions{Format: timef.Format011}, func(w *release.Writer) { fillRuns(t, w) })
	offsetsIn := func(dir string) (offsets []int64) {
		index := must(open(t, dir).Index(t.Context()))
		for position := range index.Len() {
			for _, signal := range index.Signals(position) {
				offsets = append(offsets, index.Offsets(signal)...)
			}
		}
		return offsets
	}
	want := offsetsIn(base)
	if len(want) < 2 {
		t.Fatalf("the fixture has only the offsets %v", want)
	}
	same(t, "the offsets", offsetsIn(altered(t, base, "CREATE OR REPLACE TABLE axis_offsets AS FROM axis_offsets ORDER BY position DESC")), want)
	for _, script := range []string{"DELETE FROM axis_offsets WHERE position = 0", "INSERT INTO axis_offsets FROM axis_offsets"} {
		_, err := open(t, altered(t, base, script)).Index(t.Context())
		fails(t, err, timef.ErrFormat, "lacks exactly one offset")
	}
}
