package catalog

import (
	"cmp"
	"context"
	_ "embed"
	"regexp"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	// builderMemoryBytes is where DuckDB's limit starts. Rows beyond it spill, and it rises only for what cannot.
	builderMemoryBytes = 24 << 20
	// memoSize bounds the maps that spot repeats early.
	memoSize = 1 << 14
)

//go:embed sql/stage.sql
var stageScript string

var createdTable = regexp.MustCompile(`CREATE TABLE (\w+)`)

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

	tables map[string]*stagedTable

	units     map[string]bool // whether timenet parses each
	axes      numbering[string]
	contents  numbering[xxh3.Uint128]
	labelSets labelSetTable
	// axesHaveKeys and contentsHaveKeys say that some key was not generated, and so may clash.
	axesHaveKeys, contentsHaveKeys bool

	tasksByType   map[timef.TaskType]int64
	signalsBySpec map[int]int64
}

// stagedTable is a table of stage.sql.
type stagedTable struct {
	appender *duck.Appender
	rows     int64
	// unsorted says that the rows did not arrive in the order of their ranks. Mostly they do, which spares a sort.
	unsorted bool
	last     rank
}

// rank is a row's place in its finished table. Only annotations go by their owner first.
type rank struct {
	ownerKind   timef.Kind
	ownerID, id int64
}

// numbering gives equal things one ID, as far as it remembers them. What it misses is merged by [Builder.Finish].
type numbering[Identity comparable] struct {
	ids          map[Identity]int64
	last         int64
	hasForgotten bool
}

func (n *numbering[Identity]) idOf(identity Identity) (id int64, known bool) {
	if id, known := n.ids[identity]; known {
		return id, true
	}
	if n.ids == nil {
		n.ids = map[Identity]int64{}
	} else if len(n.ids) == memoSize {
		clear(n.ids)
		n.hasForgotten = true
	}
	n.last++
	n.ids[identity] = n.last
	return n.last, false
}

// NewBuilder starts a database in timef.Format011 or timef.FormatSchema3. Only the latter uses packer.
func NewBuilder(ctx context.Context, format timef.Format, spillDir string, packer Packer) (*Builder, error) {
	db, err := openDatabase(builderMemoryBytes, 1, spillDir) // One thread keeps rows in their order.
	if err != nil {
		return nil, err
	}
	b := &Builder{
		format: format, packer: packer, db: db, tables: map[string]*stagedTable{}, units: map[string]bool{},
		tasksByType: map[timef.TaskType]int64{}, signalsBySpec: map[int]int64{},
	}
	if err := b.start(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Builder) start(ctx context.Context) error {
	if err := b.db.Exec(ctx, stageScript); err != nil {
		return err
	}
	for _, match := range createdTable.FindAllStringSubmatch(stageScript, -1) {
		appender, err := b.db.Appender(match[1])
		if err != nil {
			return err
		}
		b.tables[match[1]] = &stagedTable{appender: appender}
	}
	return nil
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
	for _, table := range b.tables {
		if table.appender != nil {
			err, table.appender = cmp.Or(err, table.appender.Close()), nil
		}
	}
	return err
}

// row starts a row of a table of stage.sql.
func (b *Builder) row(name string) *duck.Appender {
	table := b.tables[name]
	table.rows++
	return table.appender
}

// rankedRow is row for a table that is written in order.
func (b *Builder) rankedRow(name string, r rank) *duck.Appender {
	table := b.tables[name]
	if cmp.Or(cmp.Compare(r.ownerKind, table.last.ownerKind), cmp.Compare(r.ownerID, table.last.ownerID), cmp.Compare(r.id, table.last.id)) <= 0 {
		table.unsorted = true
	}
	table.last = r
	return b.row(name)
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
	return b.row("asides").Text(aside.Kind).Int(aside.ID).Text(aside.Data).EndRow()
}
