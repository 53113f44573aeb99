// Package catalog reads and writes a release's control tables. It is the only code that knows them.
//
// Each generation is an SQL script that defines the same views in an in-memory DuckDB database, so all queries
// here are written once. Nothing from a dataset ever becomes SQL text.
package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	memoryVariable    = "TIMELOOM_SQL_MEMORY_MB"
	readerMemoryBytes = 256 << 20
	auditMemoryBytes  = 48 << 20
	propertyPrefix    = "timeloom."
)

// Source says where a release's control tables lie.
type Source struct {
	Manifest *timef.Manifest
	// Name is how messages refer to the tables.
	Name string
	// Paths holds the local path of each control file, by its path in the manifest.
	Paths map[string]string
	// SpillDir takes what does not fit in memory. Empty is a new temporary directory.
	SpillDir string
	// AuditOnly promises no other use than an audit, which then starts in less memory and spills sooner.
	AuditOnly bool
}

func (s *Source) isSmall() bool {
	size, control := int64(0), timef.Files{Control: s.Manifest.Files.Control, Tables: s.Manifest.Files.Tables}
	for _, file := range control.All() {
		if file.Size < 0 {
			return false
		}
		size += file.Size
	}
	return size <= smallFileBytes
}

// Catalog is an open set of control tables. It is safe for concurrent use.
type Catalog struct {
	// Format is the exact generation.
	Format timef.Format
	// Properties holds the texts that Timeloom stored with the release, by name.
	Properties map[string]string

	source  Source
	db      *duck.DB
	columns map[string]map[string]bool // of the stored tables
	// storedRows counts the rows of each, with any that were deleted.
	storedRows map[string]int64
	views      definitions
	control    map[string]string // the table control_metadata
	// packed says whether any text or offsets lie in payload files.
	packed bool

	// objectsRead counts those that graphs have asked for since the cache was last shed.
	objectsRead atomic.Int64

	labelSetsMutex sync.Mutex
	labelSets      *labelSets
}

// Open opens the tables read-only. After that the database can reach no other file.
func Open(ctx context.Context, source Source) (*Catalog, error) {
	spillDir := cmp.Or(source.SpillDir, filepath.Join(os.TempDir(), "timeloom-spill-"+rand.Text()))
	memoryBytes, threads := int64(readerMemoryBytes), runtime.GOMAXPROCS(0)
	if source.AuditOnly {
		memoryBytes = auditMemoryBytes
	}
	if source.isSmall() {
		threads = 1 // Handing work over would take longer than the work.
	}
	db, err := openDatabase(memoryBytes, threads, spillDir)
	if err != nil {
		return nil, err
	}
	c := &Catalog{source: source, db: db, Properties: map[string]string{}, control: map[string]string{}}
	c.views.pending = map[string]string{}
	if err := c.load(ctx); err != nil {
		db.Close()
		return nil, c.blame(err)
	}
	return c, nil
}

func openDatabase(memoryBytes int64, threads int, spillDir string) (*duck.DB, error) {
	if text := os.Getenv(memoryVariable); text != "" {
		megabytes, err := strconv.ParseUint(text, 10, 32)
		if err != nil || megabytes == 0 {
			return nil, timef.Errorf(timef.ErrInvalid, "%s is %q; give a number of megabytes", memoryVariable, text)
		}
		memoryBytes = int64(megabytes) << 20
	}
	// Each thread needs room of its own to sort and join.
	threads = min(threads, int(memoryBytes/(96<<20)))
	return duck.Open(duck.Config{MemoryBytes: memoryBytes, Threads: threads, SpillDir: spillDir})
}

// Name is how messages refer to the tables.
func (c *Catalog) Name() string { return c.source.Name }

// Close releases the database. No call may be under way.
func (c *Catalog) Close() { c.db.Close() }

func (c *Catalog) load(ctx context.Context) error {
	if err := c.db.Exec(ctx, macrosScript); err != nil {
		return err
	}
	load := c.loadDatabase
	if c.source.Manifest.Files.Tables != nil {
		load = c.loadParquetTables
	}
	if err := load(ctx); err != nil {
		return err
	}
	if err := c.declare("read_common.sql"); err != nil {
		return err
	}
	if c.columns["external_values"] != nil {
		found, err := c.ints(ctx, "SELECT 1::BIGINT FROM external_values LIMIT 1")
		if err != nil {
			return err
		}
		c.packed = len(found) > 0
	} else if len(c.source.Manifest.Files.Payloads) > 0 { // Packed text would read as empty.
		return errors.New("the manifest lists payload files, and the table external_values is missing")
	}
	return c.checkParents(ctx)
}

func (c *Catalog) loadDatabase(ctx context.Context) error {
	path := c.source.Paths[c.source.Manifest.Files.Control[0].Path]
	if _, err := os.Lstat(path + ".wal"); err == nil {
		return errors.New("a write-ahead log lies beside it, so another program has changed it; close that program, or restore the file")
	}
	if err := c.db.Exec(ctx, "ATTACH "+duck.Quote(path)+" AS stored (TYPE duckdb, READ_ONLY);"+sealDatabase); err != nil {
		return err
	}
	if err := c.readColumns(ctx); err != nil {
		return err
	}
	const controlQuery = "SELECT key::VARCHAR, value::VARCHAR FROM stored.main.control_metadata"
	if c.columns["control_metadata"] == nil {
		return c.unknownGeneration()
	}
	err := c.db.Each(ctx, controlQuery, func(row *duck.Rows) error {
		c.control[row.Text(0)] = row.Text(1)
		if name, ok := strings.CutPrefix(row.Text(0), propertyPrefix); ok && !strings.HasPrefix(name, "last_id.") {
			c.Properties[name] = row.Text(1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	switch version := c.control["schema_version"]; {
	case version == "1" && c.columns["records"]["record_key"]:
		c.Format = timef.Format011
		return c.declare("read_0.11.sql")
	case len(version) == 1 && strings.Contains("1234", version) && !c.columns["records"]["record_key"]:
		c.Format = timef.Format("schema" + version)
		return c.declare("read_schema3.sql")
	default:
		return c.unknownGeneration()
	}
}

func (c *Catalog) unknownGeneration() error {
	return timef.Errorf(timef.ErrVersion, "%s: unknown generation of TimeF: schema_version is %q with %d tables, "+
		"and this Timeloom reads 1 to 4; a newer one may read it", c.source.Name, c.control["schema_version"], len(c.columns))
}

const sealDatabase = "SET allowed_configs = ['memory_limit']; SET enable_external_access = false; SET lock_configuration = true;"
