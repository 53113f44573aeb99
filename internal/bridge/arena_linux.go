package bridge

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapShared returns nil if the file cannot be mapped. The memory starts at the edge of a huge page.
func mapShared(file int) []byte {
	var info unix.Stat_t
	if unix.Fstat(file, &info) != nil {
		return nil
	}
	room, err := unix.Mmap(-1, 0, int(info.Size)+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	memory := room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:][:info.Size]
	_, err = unix.MmapPtr(file, 0, unsafe.Pointer(&memory[0]), uintptr(len(memory)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		_ = unix.Munmap(room)
		return nil
	}
	return memory
}

// populate gets whole huge pages' worth of memory at once, which is quicker than a fault for each small page, and
// reports whether there is that much. What the memory holds stays, even if it is being written.
func populate(memory []byte) bool {
	for len(memory) > 0 && makeHuge(memory[:hugePage]) {
		memory = memory[hugePage:]
	}
	err := unix.Madvise(memory, unix.MADV_POPULATE_WRITE)
	return !errors.Is(err, unix.ENOMEM) && !errors.Is(err, unix.EFAULT)
}

// makeHuge reports whether it got a huge page, and got it quickly. One takes a tenth of the time of as many small
// pages, but longer than those if the kernel must compact memory, or a virtual machine's host must supply it.
func makeHuge(page []byte) bool {
	const asSlowAsSmallPages = 1500 * time.Microsecond
	began := time.Now()
	// Unlike MADV_HUGEPAGE, this works on shared memory under the kernel's default settings. It needs one page to start from.
	return unix.Madvise(page[:pageSize], unix.MADV_POPULATE_WRITE) == nil && unix.Madvise(page, unix.MADV_COLLAPSE) == nil &&
		unix.Madvise(page, unix.MADV_POPULATE_WRITE) == nil && time.Since(began) < asSlowAsSmallPages
}

func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_REMOVE) }

// nap lets Python run for a moment. An idle Go runtime would round time.Sleep up to a millisecond.
func nap() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) }
