package delimited

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindMarksEqualsItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	text := make([]byte, 64*500)
	for i := range text {
		text[i] = []byte{',', '\n', noSeparator, byte(random.Uint32())}[random.IntN(4)]
	}
	for _, separator := range []byte{',', noSeparator} {
		got, want := make([]uint64, 500), make([]uint64, 500)
		findMarks(got, text, separator)
		if findMarksGo(want, text, separator); !slices.Equal(got, want) {
			t.Errorf("they differ for %q", separator)
		}
	}
}
