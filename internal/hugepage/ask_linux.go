package hugepage

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var spent account

// Ask puts huge pages under a buffer for as long as that saves time. What it holds stays, even while it is written to.
func Ask[T any](buffer []T) {
	memory := Within(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(buffer))), len(buffer)*int(unsafe.Sizeof(buffer[0]))))
	if len(memory) == 0 {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for ; len(memory) > 0 && spent.allows(time.Now()); memory = memory[Size:] {
		began := threadTime()
		err := collapse(memory[:Size])
		if spent.add(threadTime()-began, err == nil, time.Now()); err != nil {
			return
		}
	}
}

// collapse, unlike MADV_HUGEPAGE, works on shared memory under the kernel's default settings, and leaves no mark on
// memory that the heap later uses for other things. It needs one small page to start from.
func collapse(page []byte) error {
	if err := unix.Madvise(page[:os.Getpagesize()], unix.MADV_POPULATE_WRITE); err != nil {
		return err
	}
	return unix.Madvise(page, unix.MADV_COLLAPSE)
}

func threadTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used)
	return time.Duration(used.Nano())
}

// Prefer asks for huge pages under a private mapping as it is first written to.
func Prefer(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) } // Small pages serve too.
