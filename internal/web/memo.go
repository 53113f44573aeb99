package web

import (
	"context"
	"sync"
)

// memo keeps the few results that were used last. Errors are not kept.
type memo[K comparable, V any] struct {
	mutex   sync.Mutex
	entries []*memoEntry[K, V] // the last used comes first
}

type memoEntry[K comparable, V any] struct {
	key    K
	making chan struct{} // a lock that a cancelled request stops waiting for
	made   bool
	value  V
}

const memoEntries = 4

func (m *memo[K, V]) get(ctx context.Context, key K, create func(context.Context, K) (V, error)) (none V, err error) {
	m.mutex.Lock()
	entries := []*memoEntry[K, V]{{key: key, making: make(chan struct{}, 1)}}
	for _, old := range m.entries {
		if old.key == key {
			entries[0] = old
		} else if len(entries) < memoEntries {
			entries = append(entries, old)
		}
	}
	m.entries = entries
	m.mutex.Unlock()

	entry := entries[0]
	select {
	case entry.making <- struct{}{}:
		defer func() { <-entry.making }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !entry.made {
		entry.value, err = create(ctx, key)
		entry.made = err == nil
	}
	return entry.value, err
}
