package endtoend

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const levelRecords = 4

// writeLevel writes records that start at a level. Every level gives files of the same sizes.
func writeLevel(t *testing.T, level float32, storage timeloom.StorageOptions) string {
	dir := t.TempDir()
	w := must(timeloom.Create(t.Context(), dir, &timeloom.CreateOptions{StorageOptions: storage}))
	for n := range levelRecords {
		values := make([]float32, 100_000+n)
		for i := range values {
			values[i] = level + float32(i)
		}
		spec := &timef.Spec{Type: fmt.Sprint("level", n/2), DType: timef.Float32} // each spec has a file
		signal := &timef.Signal{Name: "x", Spec: spec, Axis: timef.RegularAxis(timef.Period{Num: 1, Den: 1}), Values: timef.ValuesOf(tensor.New(values))}
		require.NoError(t, w.AddRecord(t.Context(), &timef.Record{Key: fmt.Sprint(n), Sources: []*timef.Source{{Name: "gauge", Signals: []*timef.Signal{signal}}}}))
	}
	must(w.Commit(t.Context()))
	return dir
}

func overwrite(t *testing.T, dir, from string) {
	require.NoError(t, fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.WriteFile(filepath.Join(dir, path), must(os.ReadFile(filepath.Join(from, path))), 0o666)
	}))
}

func TestFilesThatAreOverwrittenUnderAReaderRaise(t *testing.T) {
	for _, storage := range []timeloom.StorageOptions{{Compression: "none"}, {Values: timef.BackendZarr}} {
		ctx, dir := t.Context(), writeLevel(t, 1, storage)
		d := open(t, dir)
		examples := must(d.Examples(ctx, nil, &timeloom.ExamplesOptions{CacheBytes: -1}))
		must(examples.Get(ctx, 0))
		must(d.GetRecord(ctx, 1, nil))

		// The same bytes under a new time stamp are no change.
		overwrite(t, dir, dir)
		must(examples.Get(ctx, 1))
		must(d.GetRecord(ctx, 2, nil))

		overwrite(t, dir, writeLevel(t, 2, storage))
		// Example 0 lies in a file that is open, and the last in one that is not.
		for _, err := range []error{errorOf(examples.Get(ctx, 0)), errorOf(examples.Get(ctx, levelRecords-1)), errorOf(d.GetRecord(ctx, 3, nil))} {
			assert.ErrorIs(t, err, timef.ErrFile)
			if err != nil && !strings.Contains(err.Error(), "does not match its listing") {
				t.Errorf("%+v: %v", storage, err)
			}
		}
	}
}
