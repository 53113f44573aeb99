package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps caches from counting twice. Go lets garbage grow as large as the live heap, but a collection
// costs only as much as the part of the heap that holds pointers, and cached values hold none.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	runtime.AddCleanup(new(*byte), func(struct{}) { // runs after the next collection
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		debug.SetGCPercent(garbagePercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
		paceCollector()
	}, struct{}{})
}

// garbagePercent returns how much garbage may gather, in percent of the live heap.
func garbagePercent(live, scanned uint64) int {
	const leastBytes = 32 << 20
	return int(min(100, 100*max(leastBytes, scanned, live/10)/max(live, 1)))
}
