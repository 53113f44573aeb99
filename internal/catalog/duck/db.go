// Package duck is a thin layer over DuckDB's chunk API. Results stream, and are read from DuckDB's own vectors,
// which is several times faster than database/sql and keeps memory flat.
package duck

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	c "github.com/duckdb/duckdb-go-bindings"
)

// ErrOutOfMemory marks a statement that needed more than the memory limit.
var ErrOutOfMemory = errors.New("out of memory")

// Config bounds a database. DuckDB's own defaults are all cores and 80% of the machine's memory, per process.
type Config struct {
	MemoryBytes int64
	Threads     int
	// SpillDir takes what does not fit in memory. DuckDB makes it when needed and removes it on closing.
	SpillDir string
}

// DB is an in-memory database, to which files may be attached. It is safe for concurrent use.
type DB struct {
	handle c.Database
	// inUse is shared by all open connections.
	inUse sync.RWMutex

	limitMutex  sync.Mutex
	memoryBytes int64
}

// Open starts an empty database that never installs or loads an extension.
func Open(config Config) (*DB, error) {
	var options c.Config
	if c.CreateConfig(&options) == c.StateError {
		return nil, errors.New("cannot configure DuckDB")
	}
	defer c.DestroyConfig(&options)
	for name, value := range map[string]string{
		"memory_limit":                 strconv.FormatInt(config.MemoryBytes, 10) + "B",
		"threads":                      strconv.Itoa(max(1, config.Threads)),
		"temp_directory":               config.SpillDir,
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_community_extensions":   "false",
	} {
		if c.SetConfig(options, name, value) == c.StateError {
			return nil, fmt.Errorf("DuckDB refuses %s=%q", name, value)
		}
	}
	db := &DB{memoryBytes: config.MemoryBytes}
	var message string
	if c.OpenExt(":memory:", &db.handle, options, &message) == c.StateError {
		return nil, newError(message)
	}
	return db, nil
}

// Close releases the database. All rows and appenders must be closed first.
func (db *DB) Close() { c.Close(&db.handle) }

// connection is interrupted when its context ends.
type connection struct {
	handle  c.Connection
	ctx     context.Context
	stop    func() bool
	idle    chan struct{}
	release func()
}

func (db *DB) connect(ctx context.Context) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	db.inUse.RLock()
	return db.newConnection(ctx, db.inUse.RUnlock)
}

// newConnection calls release when the connection has ended, or could not start.
func (db *DB) newConnection(ctx context.Context, release func()) (*connection, error) {
	conn := &connection{ctx: ctx, idle: make(chan struct{}), release: release}
	var handle c.Connection
	if c.Connect(db.handle, &handle) == c.StateError {
		release()
		return nil, errors.New("cannot connect to DuckDB")
	}
	conn.handle = handle
	conn.stop = context.AfterFunc(ctx, func() {
		c.Interrupt(handle)
		close(conn.idle)
	})
	return conn, nil
}

func (conn *connection) close() {
	if !conn.stop() {
		<-conn.idle
	}
	handle := conn.handle
	c.Disconnect(&handle)
	conn.release()
}

func (conn *connection) fail(message string) error {
	if err := conn.ctx.Err(); err != nil {
		return err
	}
	return newError(message)
}

// overLimit ends the reason of a failed allocation, also where that is only the cause of another failure.
var overLimit = regexp.MustCompile(`\([\d.]+ \w+/[\d.]+ \w+ used\)$`)

func newError(message string) error {
	reason, _, _ := strings.Cut(message, "\n")
	if reason, isMarked := strings.CutPrefix(reason, "Out of Memory Error: "); isMarked || overLimit.MatchString(reason) {
		return fmt.Errorf("%w: %s", ErrOutOfMemory, reason)
	}
	return errors.New(message)
}

// Exec runs a script of one or more statements.
func (db *DB) Exec(ctx context.Context, script string) error {
	conn, err := db.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	return conn.exec(script)
}

func (conn *connection) exec(script string) error {
	var result c.Result
	defer c.DestroyResult(&result)
	if c.Query(conn.handle, script, &result) == c.StateError {
		return conn.fail(c.ResultError(&result))
	}
	return nil
}

// Query runs one statement with int64, string or bool arguments. The caller must close the rows.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*Rows, error) {
	conn, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	rows := &Rows{conn: conn, statement: new(c.PreparedStatement), result: new(c.Result)}
	if err := rows.start(query, args); err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

// Each runs a query and calls visit on every row.
func (db *DB) Each(ctx context.Context, query string, visit func(*Rows) error, args ...any) error {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return errors.Join(rows.Err(), err)
		}
	}
	return rows.Err()
}

// Ints returns the first column of a query, which must be BIGINT.
func (db *DB) Ints(ctx context.Context, query string, args ...any) (numbers []int64, err error) {
	err = db.Each(ctx, query, func(row *Rows) error {
		numbers = append(numbers, row.Int(0))
		return nil
	}, args...)
	return numbers, err
}

// Texts returns the first column of a query, which must be VARCHAR.
func (db *DB) Texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = db.Each(ctx, query, func(row *Rows) error {
		texts = append(texts, row.Text(0))
		return nil
	}, args...)
	return texts, err
}

// Quote returns text as an SQL string, for the few statements that take no arguments.
func Quote(text string) string {
	return "'" + strings.NewReplacer("'", "''", "\x00", "' || chr(0) || '").Replace(text) + "'"
}
