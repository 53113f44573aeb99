package bridge

import (
	"errors"

	"golang.org/x/sys/unix"
)

// mapShared returns nil if the file cannot be mapped.
func mapShared(file int) []byte {
	var info unix.Stat_t
	if unix.Fstat(file, &info) != nil {
		return nil
	}
	memory, _ := unix.Mmap(file, 0, int(info.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return memory
}

// populate gets pages at once, which is quicker than a fault for each, and reports whether there is memory for them.
func populate(memory []byte) bool {
	err := unix.Madvise(memory, unix.MADV_POPULATE_WRITE)
	return !errors.Is(err, unix.ENOMEM) && !errors.Is(err, unix.EFAULT)
}

func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_REMOVE) }

// nap lets Python run for a moment. An idle Go runtime would round time.Sleep up to a millisecond.
func nap() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) }
