// Package rawtest runs a [raw.Format] on files that a test makes up.
package rawtest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Files maps paths to contents.
type Files map[string]string

// Write puts the files in a new directory, and returns it.
func (files Files) Write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[name]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Result is what a format made of a file. The records' values are readable until the test ends.
type Result struct {
	Records []*raw.Record
	// Notes has a line for each note.
	Notes string
	Err   error
}

// Read writes the files, and reads the one with this name.
func Read(t testing.TB, format raw.Format, files Files, name string, opts raw.Options) (result Result) {
	t.Helper()
	dir := files.Write(t)
	f := raw.NewFile(name, filepath.Join(dir, name), dir)
	t.Cleanup(func() { f.Close() })
	result.Err = format.Read(t.Context(), f, &opts, func(record *raw.Record) error {
		result.Records = append(result.Records, record)
		return nil
	})
	for _, note := range f.Notes() {
		result.Notes += note.Text + "\n"
	}
	return result
}

// Only returns the one record, and fails the test if there is an error or another number of them.
func (r Result) Only(t testing.TB) *raw.Record {
	t.Helper()
	if r.Err != nil || len(r.Records) != 1 {
		t.Fatalf("%d records, error %v", len(r.Records), r.Err)
	}
	return r.Records[0]
}

// CheckSound fails the test unless the result is an error, or records whose first and last values can be read.
func (r Result) CheckSound(t testing.TB) {
	t.Helper()
	for _, record := range r.Records {
		for _, c := range record.Channels {
			n := c.Values.Len()
			for _, start := range []int64{0, max(0, n-1000)} {
				end := min(n, start+1000)
				values, err := c.Values.Read(t.Context(), start, end)
				if err != nil || int64(values.Len()) != end-start || values.DType() != c.DType.Tensor() {
					t.Fatalf("channel %q, steps [%d, %d) of %s: %v, error %v", c.Name, start, end, c.DType, values, err)
				}
			}
		}
	}
}

// Text returns all values with spaces between, and "_" for a null.
func Text(t testing.TB, values timef.Values) string {
	t.Helper()
	all, err := values.Read(t.Context(), 0, values.Len())
	if err != nil {
		t.Fatal(err)
	}
	return tensorText(all)
}

func tensorText(values *tensor.Tensor) string {
	words := make([]string, values.Len())
	for i := range words {
		if words[i] = "_"; !values.IsNull(i) {
			words[i] = strings.Trim(fmt.Sprint(values.Slice(i, i+1).Data()), "[]")
		}
	}
	return strings.Join(words, " ")
}

// Channels returns "name: values" for each channel, with "; " between.
func Channels(t testing.TB, record *raw.Record) string {
	t.Helper()
	var parts []string
	for _, c := range record.Channels {
		parts = append(parts, c.Name+": "+Text(t, c.Values))
	}
	return strings.Join(parts, "; ")
}

// Equal fails the test unless got prints as want.
func Equal(t testing.TB, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

// Contains fails the test unless got, when printed, has each of the parts.
func Contains(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}
