package codec

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// show spells a value as Python's repr does, which tells apart all that the formats do.
func show(t testing.TB, value any) string {
	t.Helper()
	return string(must(appendRepr(nil, value, 0))(t))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	return must(os.ReadFile(path))(t)
}

// literal reads a value from Python-style JSON.
func literal(t testing.TB, text string) any {
	t.Helper()
	return must(JSON{}.Unmarshal([]byte(text)))(t)
}

func streamed(t testing.TB, c Codec, rows any) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, c.WriteRows(&out, rowsOf(rows.([]any))))
	return out.Bytes()
}

func checkText(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		at = max(0, at-60)
		t.Errorf("from byte %d:\n got %.200q\nwant %.200q", at, got[at:], want[at:])
	}
}
