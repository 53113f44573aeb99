package hugepage

import (
	"sync"
	"time"
)

// account weighs the time that huge pages have taken against that of small ones. They are the slower if the kernel must
// compact memory, or if a virtual machine's host must supply them.
type account struct {
	mu          sync.Mutex
	lost        time.Duration
	pausedUntil time.Time
}

const (
	smallPagesTime = 1500 * time.Microsecond // for as many as make a huge one
	bearableLoss   = 8 * time.Millisecond
	// A pause is so many times as long as the loss that led to it.
	pauseFactor = 200
)

func (a *account) allows(now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !now.Before(a.pausedUntil)
}

func (a *account) add(took time.Duration, gotPage bool, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if gotPage {
		took -= smallPagesTime
	}
	if a.lost = max(a.lost+took, 0); a.lost > bearableLoss {
		a.lost, a.pausedUntil = 0, now.Add(pauseFactor*a.lost)
	}
}
