package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func TestALargeCacheGetsLittleGarbage(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(100)
	cache := make([]byte, 640<<20)
	paceCollector()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 500 {
		runtime.GC()
		if metrics.Read(percent); percent[0].Value.Uint64() <= 20 {
			runtime.KeepAlive(cache)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("garbage may still grow to %d%% of the heap", percent[0].Value.Uint64())
}
