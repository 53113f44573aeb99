package duck

import (
	"context"
	"errors"
	"fmt"
)

func setLimit(bytes int64) string { return fmt.Sprintf("SET memory_limit = '%dB'", bytes) }

// MemoryBytes returns the limit.
func (db *DB) MemoryBytes() int64 {
	db.limitMutex.Lock()
	defer db.limitMutex.Unlock()
	return db.memoryBytes
}

// Allow raises the limit to so many bytes, unless it is higher already.
func (db *DB) Allow(ctx context.Context, bytes int64) error {
	db.limitMutex.Lock()
	defer db.limitMutex.Unlock()
	if bytes <= db.memoryBytes {
		return nil
	}
	err := db.Exec(ctx, setLimit(bytes))
	if err == nil {
		db.memoryBytes = bytes
	}
	return err
}

// WithRoom runs work, and again with twice the limit each time that it runs out of memory, up to mostBytes.
func (db *DB) WithRoom(ctx context.Context, mostBytes int64, work func() error) error {
	for {
		err := work()
		if !errors.Is(err, ErrOutOfMemory) || db.MemoryBytes() >= mostBytes {
			return err
		}
		if err := db.Allow(ctx, min(2*db.MemoryBytes(), mostBytes)); err != nil {
			return err
		}
	}
}

// Shed drops cached blocks until so many bytes are left. DuckDB only does that for a lower limit, which could fail
// another statement, so nothing happens while there is one.
func (db *DB) Shed(bytes int64) error {
	db.limitMutex.Lock()
	defer db.limitMutex.Unlock()
	if bytes >= db.memoryBytes || !db.inUse.TryLock() {
		return nil
	}
	defer db.inUse.Unlock()
	conn, err := db.newConnection(context.Background(), func() {})
	if err != nil {
		return err
	}
	defer conn.close()
	_ = conn.exec(setLimit(bytes)) // It fails where more than that cannot be dropped.
	return conn.exec(setLimit(db.memoryBytes))
}
