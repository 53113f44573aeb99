package bridge

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/hugepage"
)

// mapShared returns nil if the file cannot be mapped. The memory starts at the edge of a huge page.
func mapShared(file int) []byte {
	var info unix.Stat_t
	if unix.Fstat(file, &info) != nil {
		return nil
	}
	room, err := unix.Mmap(-1, 0, int(info.Size)+2*hugepage.Size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	memory := hugepage.Within(room)[:info.Size]
	_, err = unix.MmapPtr(file, 0, unsafe.Pointer(&memory[0]), uintptr(len(memory)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		_ = unix.Munmap(room)
		return nil
	}
	return memory
}

// populate gets pages at once, which is quicker than a fault for each, and reports whether there is memory for them.
func populate(memory []byte) bool {
	hugepage.Ask(memory)
	err := unix.Madvise(memory, unix.MADV_POPULATE_WRITE)
	return !errors.Is(err, unix.ENOMEM) && !errors.Is(err, unix.EFAULT)
}

func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_REMOVE) }

// nap lets Python run for a moment. An idle Go runtime would round time.Sleep up to a millisecond.
func nap() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) }
