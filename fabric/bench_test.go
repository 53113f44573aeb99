package fabric_test

import (
	"path/filepath"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
)

func BenchmarkExtract(b *testing.B) {
	work := testenv.Shared(b, filepath.Join("data", "text-fabric", "descartes"))
	for b.Loop() {
		extract(b, work, nil)
	}
}

func BenchmarkCollect(b *testing.B) {
	dirs := extract(b, testenv.Shared(b, filepath.Join("data", "text-fabric", "descartes")), nil)
	for b.Loop() {
		collect(b, "all", nil, dirs...)
	}
}
