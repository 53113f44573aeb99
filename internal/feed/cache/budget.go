package cache

import (
	"sync"

	"github.com/timeloom/timeloom/internal/memory"
)

const (
	// leastDefault is granted however little memory seems free, unless it is more than an eighth of all.
	leastDefault = 128 << 20
	// lookEvery is how much the default budget grants before it looks at the free memory again.
	lookEvery = 64 << 20
)

// budget counts what all caches of the process hold together.
type budget struct {
	measure func() memory.Room

	mu      sync.Mutex
	used    int64
	share   int64 // the most that caches without a limit of their own bring used to; 0 until first asked for
	granted int64 // the part of the share that the free memory has been seen to allow
	refused int   // requests since the last look
}

var process = &budget{measure: memory.Now}

// defaultShare is half of what is free, divided among the ranks of this host.
func (b *budget) defaultShare() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.share == 0 {
		room := b.measure()
		b.granted = min(leastDefault, room.Total/8)
		b.share = max(room.Free/2/memory.LocalRanks(), b.granted, 1)
	}
	return b.share
}

// take claims bytes for a cache whose limit is given, or is zero for the default.
func (b *budget) take(bytes, limit int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if limit == 0 {
		limit = b.grant(b.used + bytes)
	}
	if b.used+bytes > limit {
		return false
	}
	b.used += bytes
	return true
}

// grant raises the default limit towards what is wanted, while a quarter of all memory stays free. That keeps processes
// that know nothing of each other, such as the workers of PyTorch's DataLoader, from filling the machine together.
func (b *budget) grant(wanted int64) int64 {
	const refusalsBetweenLooks = 1 << 16
	if wanted <= b.granted || wanted > b.share {
		return b.granted
	}
	if b.refused%refusalsBetweenLooks == 0 {
		if room := b.measure(); room.Free-lookEvery > room.Total/4 {
			b.granted, b.refused = min(wanted+lookEvery, b.share), 0
			return b.granted
		}
	}
	b.refused++
	return b.granted
}

func (b *budget) giveBack(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= bytes
}
