package hugepage

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"
	"unsafe"
)

func TestWithinGivesTheMostWholePages(t *testing.T) {
	aligned := Within(make([]byte, 5*Size))
	if len(aligned) < 4*Size || uintptr(unsafe.Pointer(&aligned[0]))%Size != 0 {
		t.Fatalf("%d bytes at %p", len(aligned), &aligned[0])
	}
	for _, c := range []struct{ from, to, start, pages int }{
		{0, 0, 0, 0}, {1, 100, 0, 0}, {0, Size - 1, 0, 0}, {1, 2*Size - 1, 0, 0},
		{0, Size, 0, 1}, {1, 2 * Size, Size, 1}, {Size - 1, 3*Size + 1, Size, 2},
	} {
		got := Within(aligned[c.from:c.to])
		if len(got) != c.pages*Size || c.pages > 0 && &got[0] != &aligned[c.start] {
			t.Errorf("[%d, %d) gave %d bytes, want %d pages from %d", c.from, c.to, len(got), c.pages, c.start)
		}
	}
}

func TestAskKeepsWhatIsBeingWritten(t *testing.T) {
	want, got := make([]byte, 4*Size+1), make([]byte, 4*Size+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	asked := make(chan struct{})
	go func() {
		Ask(got)
		close(asked)
	}()
	copy(got, want)
	if <-asked; !bytes.Equal(got, want) {
		t.Error("the contents changed")
	}
}

func TestSlowPagesLeadToAPause(t *testing.T) {
	var a account
	now := time.Now()
	for range 100 {
		a.add(5*time.Millisecond, true, now)
		for range 3 {
			a.add(100*time.Microsecond, true, now)
		}
	}
	if !a.allows(now) {
		t.Fatal("paused, although the quick pages made up for the slow ones")
	}
	a.add(5*time.Millisecond, false, now)
	a.add(5*time.Millisecond, false, now)
	if a.allows(now.Add(1999*time.Millisecond)) || !a.allows(now.Add(2*time.Second)) {
		t.Errorf("a loss of 10 ms paused for %v, want 2 s", a.pausedUntil.Sub(now))
	}
}
