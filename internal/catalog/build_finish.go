package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	// Below smallRelease rows, 16 KiB blocks make the file several times smaller; above, large blocks scan faster.
	smallRelease = 1 << 20
	// Below unspilledRows, the finished tables usually fit in unspilledBytes, and the checkpoint would load them anyway.
	// Spilling them first takes a file for each small block.
	unspilledRows, unspilledBytes = 1 << 17, 64 << 20
	// rowGroupRows is a quarter of DuckDB's default. A writer holds a group whole, and a reader skips whole ones.
	rowGroupRows = 30720
	// mostBuilderBytes is as far as the memory limit rises for a statement that runs out. A sort must hold
	// some whole rows, and a row's text has no limit.
	mostBuilderBytes = 8 << 30
	// checkpointBytes is ample, since a checkpoint cannot be tried again. It only loads each table's last rows.
	checkpointBytes = 256 << 20
)

// Settled is what is known of a release only at its end.
type Settled struct {
	DatasetID string
	// Specs is indexed by the numbers given to AddSignal.
	Specs       []*timef.Spec
	LastIDs     LastIDs
	ParentCards map[string]timef.Card
	Imports     []timef.Import
	Properties  map[string]string
	// KeepOrder has schema 3 list the records as they were added, and not by key.
	KeepOrder bool
}

// Finish writes the database to a new file, closes the builder and returns the counts of rows.
func (b *Builder) Finish(ctx context.Context, path string, settled Settled) (timef.Counts, error) {
	defer b.Close()
	if strings.Contains(path, "?") {
		return b.finishElsewhere(ctx, path, settled)
	}
	return b.finish(ctx, path, settled)
}

// finishElsewhere writes in the temporary directory and copies. DuckDB takes a question mark for the start of a URL's
// query, and then looks for its log in a directory that does not exist.
func (b *Builder) finishElsewhere(ctx context.Context, path string, settled Settled) (timef.Counts, error) {
	dir, err := os.MkdirTemp("", "timeloom-control-")
	if err != nil {
		return timef.Counts{}, err
	}
	defer os.RemoveAll(dir)
	counts, err := b.finish(ctx, filepath.Join(dir, filepath.Base(path)), settled)
	if err != nil {
		return counts, err
	}
	return counts, os.CopyFS(filepath.Dir(path), os.DirFS(dir))
}

func (b *Builder) finish(ctx context.Context, path string, settled Settled) (timef.Counts, error) {
	if err := cmp.Or(b.addSettled(settled), b.addLabelSets(ctx, settled.LastIDs.Annotation), b.closeAppenders()); err != nil {
		return timef.Counts{}, err
	}
	statements, err := b.finishingStatements(path, settled)
	if err == nil && b.rows() < unspilledRows {
		err = b.db.Allow(ctx, unspilledBytes)
	}
	if err != nil {
		return timef.Counts{}, err
	}
	for _, statement := range statements {
		if err := b.db.WithRoom(ctx, mostBuilderBytes, func() error { return b.db.Exec(ctx, statement) }); err != nil {
			return timef.Counts{}, err
		}
	}
	counts, err := b.count(ctx, settled.Specs)
	if err == nil {
		err = b.db.Allow(ctx, max(checkpointBytes, 2*b.db.MemoryBytes()))
	}
	if err != nil {
		return timef.Counts{}, err
	}
	return counts, b.db.Exec(ctx, "CHECKPOINT out; DETACH out")
}

func (b *Builder) addSettled(settled Settled) error {
	control := map[string]string{"schema_version": "1"}
	if b.isSchema3() {
		control["schema_version"] = "3"
	}
	for name, value := range settled.Properties {
		control[propertyPrefix+name] = value
	}
	for key, id := range settled.LastIDs.byKey() {
		control[key] = strconv.FormatInt(*id, 10)
	}
	var err error
	for _, key := range slices.Sorted(maps.Keys(control)) {
		err = cmp.Or(err, b.row("control_metadata").Text(key).Text(control[key]).EndRow())
	}
	for _, alias := range slices.Sorted(maps.Keys(settled.ParentCards)) {
		card := settled.ParentCards[alias]
		err = cmp.Or(err, b.row("imports").Text(alias).Text(card.Ref().String()).EndRow())
	}
	for _, i := range settled.Imports {
		err = cmp.Or(err, b.row("imported_objects").Text(i.Alias).Text(string(i.Kind)).Int(i.ParentID).Int(i.ID).EndRow())
	}
	for number, spec := range settled.Specs {
		err = cmp.Or(err, b.addSpec(int64(number), spec))
	}
	return err
}

func (b *Builder) rows() (rows int64) {
	for _, table := range b.tables {
		rows += table.rows
	}
	return rows
}

func (b *Builder) finishingStatements(path string, settled Settled) ([]string, error) {
	blockSize := 256 << 10
	if b.rows() < smallRelease {
		blockSize = 16 << 10
	}
	// Every DuckDB since 1.0 opens this storage version, and timenet writes it too. A file that is not whole is thrown
	// away, so it needs no log.
	statements := []string{fmt.Sprintf("ATTACH %s AS out (TYPE duckdb, BLOCK_SIZE %d, ROW_GROUP_SIZE %d, STORAGE_VERSION 'v1.0.0', "+
		"RECOVERY_MODE 'no_wal_writes')", duck.Quote(path), blockSize, rowGroupRows)}
	data := struct {
		Settled
		ImportsRecords, AxesRepeat, ContentsRepeat, AxesHaveKeys, ContentsHaveKeys bool
	}{
		Settled:        settled,
		ImportsRecords: slices.ContainsFunc(settled.Imports, func(i timef.Import) bool { return i.Kind == timef.KindRecord }),
		AxesRepeat:     b.axes.hasForgotten, AxesHaveKeys: b.axesHaveKeys, ContentsHaveKeys: b.contentsHaveKeys,
		// In 0.11 only contents with one key are equal, and generated keys differ.
		ContentsRepeat: b.contents.hasForgotten && (b.isSchema3() || b.contentsHaveKeys),
	}
	functions := template.FuncMap{
		"quote":    duck.Quote,
		"hasRows":  func(table string) bool { return b.tables[table].rows > 0 },
		"unsorted": func(table string) bool { return b.tables[table].unsorted },
	}
	for _, name := range []string{"write_common.sql", "write_" + string(b.format) + ".sql"} {
		script, err := render(name, data, functions)
		if err != nil {
			return nil, err
		}
		statements = append(statements, statementsOf(script)...)
	}
	return statements, nil
}

func (b *Builder) count(ctx context.Context, specs []*timef.Spec) (timef.Counts, error) {
	counts := timef.Counts{
		Records: b.tables["records"].rows, Sources: b.tables["sources"].rows, Signals: b.tables["signals"].rows,
		SignalChunks: b.tables["signal_chunks"].rows, AnnotationOccurrences: b.tables["occurrences"].rows,
		Tasks: b.tasksByType, SignalsBySpec: map[string]int64{},
	}
	for number, signals := range b.signalsBySpec {
		counts.SignalsBySpec[specs[number].Type] += signals
	}
	err := b.db.Each(ctx, "SELECT (SELECT count(*) FROM axes), (SELECT count(*) FROM contents)", func(row *duck.Rows) error {
		counts.Axes, counts.AnnotationContents = row.Int(0), row.Int(1)
		return nil
	})
	return counts, err
}
