package text

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMarkDecidesAndThenTheName(t *testing.T) {
	for _, c := range []struct{ data, name, want string }{
		{"µV", "", "µV"},
		{"\xef\xbb\xbfµV", "windows-1252", "µV"},
		{"\xff\xfe\xb5\x00V\x00", "", "µV"},
		{"\xfe\xff\x00\xb5\x00V", "latin-1", "µV"},
		{"\xff\xfe\x00\x00\xb5\x00\x00\x00", "", "µ"},
		{"\xb5\x00V\x00", "UTF-16-LE", "µV"},
		{"\xb5V \x80", "cp1252", "µV €"},
		{"\x89\xb7\x93x", "Shift_JIS", "温度"},
		{"\xb5V", "", "\xb5V"},
		{"\xb5V", "utf-8-sig", "\xb5V"},
		{"", "", ""},
	} {
		named, err := Lookup(c.name)
		require.NoError(t, err)
		streamed, err := io.ReadAll(NewReader(strings.NewReader(c.data), named))
		if whole := Decode([]byte(c.data), named); err != nil || string(streamed) != c.want || string(whole) != c.want {
			t.Errorf("%q as %q: %q and %q, %v", c.data, c.name, streamed, whole, err)
		}
	}
}

func TestBytesThatAreNoText(t *testing.T) {
	assert.Equal(t, "\uFFFDV", Lenient([]byte("\xb5V"), nil))
	assert.Equal(t, `M\xfcller`, Escaped("M\xfcller"))
	if err := Check([]byte("a\nµ\n\xb5\n"), 10); err == nil || !strings.HasPrefix(err.Error(), "line 12:") {
		t.Errorf("got %v", err)
	}
}
