package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	builderMemoryBytes = 192 << 20
	// finishMemoryBytes is for sorting the staged rows, which would otherwise set the writer's peak.
	finishMemoryBytes = 64 << 20
	// memoSize bounds the maps that spot repeats early. What they miss is merged at the commit.
	memoSize = 1 << 14
	// Below smallRelease rows, 16 KiB blocks make the file several times smaller; above, large blocks scan faster.
	smallRelease = 1 << 20
)

// Packer puts long text and time offsets in payload files, or finds them in one that the release may point at.
type Packer interface {
	// Reused reports where a lazy timef.Value's Lazy, or a timef.Offsets, already lies.
	Reused(lazy any) (Packed, bool)
	// Pack stores a string, a []string or a timef.Offsets, and returns its place.
	Pack(ctx context.Context, value any) (place Place, row int64, err error)
}

// Builder collects the rows of a new control database, in bounded memory. Objects must be valid and have their
// IDs and keys. It is for one goroutine.
type Builder struct {
	format timef.Format
	packer Packer
	db     *duck.DB

	appenders map[string]*duck.Appender
	rows      int64

	units                          map[string]bool // whether timenet parses each
	axes                           map[string]int64
	contents                       map[xxh3.Uint128]int64
	labelSets                      labelSetTable
	records, lastAxis, lastContent int64
	hasAsides, neededMore          bool
}

// NewBuilder starts a database in timef.Format011 or timef.FormatSchema3. Only the latter uses packer.
func NewBuilder(ctx context.Context, format timef.Format, spillDir string, packer Packer) (*Builder, error) {
	db, err := openDatabase(builderMemoryBytes, spillDir)
	if err != nil {
		return nil, err
	}
	b := &Builder{
		format: format, packer: packer, db: db, appenders: map[string]*duck.Appender{},
		units: map[string]bool{}, axes: map[string]int64{}, contents: map[xxh3.Uint128]int64{},
	}
	if err := b.start(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Builder) start(ctx context.Context) error {
	if err := b.run(ctx, "stage.sql", nil); err != nil {
		return err
	}
	tables, err := b.db.Texts(ctx, "SELECT table_name FROM duckdb_tables()")
	for _, table := range tables {
		appender, err := b.db.Appender(table)
		if err != nil {
			return err
		}
		b.appenders[table] = appender
	}
	return err
}

// Close releases the builder. It may be called twice.
func (b *Builder) Close() {
	if b.db != nil {
		_ = b.closeAppenders() // The rows are being thrown away.
		b.db.Close()
		b.db = nil
	}
}

func (b *Builder) closeAppenders() (err error) {
	for _, appender := range b.appenders {
		err = cmp.Or(err, appender.Close())
	}
	clear(b.appenders)
	return err
}

// row starts a row of a table of stage.sql.
func (b *Builder) row(table string) *duck.Appender {
	b.rows++
	return b.appenders[table]
}

func (b *Builder) isSchema3() bool { return b.format == timef.FormatSchema3 }

// keptKey starts what is kept of an object. Schema 3 has no keys, so it keeps one that was not generated.
func (b *Builder) keptKey(id int64, key string) (extra kept) {
	if b.isSchema3() && key != GeneratedKey(id) {
		extra.set("key", key)
	}
	return extra
}

func (b *Builder) metadata(metadata timef.Metadata, extra kept) (string, error) {
	return encodeMetadata(metadata, extra, b.isSchema3())
}

// AddAside stores a row that only Timeloom reads.
func (b *Builder) AddAside(aside Aside) error {
	b.hasAsides = true
	return b.row("asides").Text(aside.Kind).Int(aside.ID).Text(aside.Data).EndRow()
}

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
	if err := cmp.Or(b.addSettled(settled), b.addLabelSets(ctx, settled.LastIDs.Annotation), b.closeAppenders()); err != nil {
		return timef.Counts{}, err
	}
	blockSize := 256 << 10
	if b.rows < smallRelease {
		blockSize = 16 << 10
	}
	// Every DuckDB since 1.0 opens this storage version, and timenet writes it too.
	attach := fmt.Sprintf("ATTACH %s AS out (TYPE duckdb, BLOCK_SIZE %d, STORAGE_VERSION 'v1.0.0')", duck.Quote(path), blockSize)
	if err := b.db.Exec(ctx, attach); err != nil {
		return timef.Counts{}, err
	}
	if os.Getenv(memoryVariable) == "" {
		// If this much cannot be freed, the old limit stays.
		_ = b.db.Exec(ctx, limitMemory(finishMemoryBytes))
	}
	data := struct {
		Settled
		HasAsides, ImportsRecords bool
	}{settled, b.hasAsides, slices.ContainsFunc(settled.Imports, func(i timef.Import) bool { return i.Kind == timef.KindRecord })}
	for _, script := range []string{"write_common.sql", "write_" + string(b.format) + ".sql"} {
		if err := b.run(ctx, script, data); err != nil {
			return timef.Counts{}, err
		}
	}
	if os.Getenv(memoryVariable) == "" && !b.neededMore {
		if err := b.db.Exec(ctx, limitMemory(builderMemoryBytes)); err != nil {
			return timef.Counts{}, err
		}
	}
	counts, err := b.count(ctx)
	if err != nil {
		return counts, err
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

// run runs a script a statement at a time. One that runs out of memory gets more, because a sort must hold some
// whole rows, and a row's text has no limit.
func (b *Builder) run(ctx context.Context, name string, data any) error {
	script, err := render(name, data, template.FuncMap{"quote": duck.Quote})
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(script, ";\n") {
		err := b.db.Exec(ctx, statement)
		for limit := 2 * builderMemoryBytes; errors.Is(err, duck.ErrOutOfMemory) && limit <= 32*builderMemoryBytes; limit *= 2 {
			b.neededMore, err = true, b.db.Exec(ctx, limitMemory(limit)+statement)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func limitMemory(bytes int) string { return fmt.Sprintf("SET memory_limit = '%dB';", bytes) }

func (b *Builder) count(ctx context.Context) (timef.Counts, error) {
	counts := timef.Counts{Tasks: map[timef.TaskType]int64{}, SignalsBySpec: map[string]int64{}}
	tables := map[string]*int64{
		"records": &counts.Records, "sources": &counts.Sources, "signals": &counts.Signals, "axes": &counts.Axes,
		"annotation_contents": &counts.AnnotationContents, "annotation_occurrences": &counts.AnnotationOccurrences,
		"signal_chunks": &counts.SignalChunks,
	}
	query := "SELECT 'type', task_type, count(*) FROM out.tasks GROUP BY 2 UNION ALL SELECT 'spec', spec_type, count(*) FROM out.signals GROUP BY 2"
	for table := range tables {
		query += fmt.Sprintf(" UNION ALL SELECT 'table', '%s', count(*) FROM out.%[1]s", table)
	}
	err := b.db.Each(ctx, query, func(row *duck.Rows) error {
		switch name, n := row.Text(1), row.Int(2); row.Text(0) {
		case "type":
			counts.Tasks[timef.TaskType(name)] = n
		case "spec":
			counts.SignalsBySpec[name] = n
		default:
			*tables[name] = n
		}
		return nil
	})
	return counts, err
}
