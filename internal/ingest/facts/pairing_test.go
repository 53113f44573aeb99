package facts

import (
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

func TestKeysMatchByValueWithoutLosingDigits(t *testing.T) {
	rawtest.Equal(t, []string{keyText("06000"), keyText(6000.0), keyText("6e3"), keyText("-0.50"), keyText("09007199254740993"), keyText("e\u0301")},
		"[6000 6000 6000 -0.5 9007199254740993 é]")
}
