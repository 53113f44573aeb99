package endtoend

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) {
	status := testenv.Main(m)
	remotetest.StopS3()
	os.Exit(status)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func dirWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// read reads all of a dataset, without verifying it.
func read(t *testing.T, location string) (*timef.Contents, error) {
	dataset, err := timeloom.Open(t.Context(), location, nil)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	return dataset.Read(t.Context(), timef.AllEager())
}

// contents verifies a dataset and reads all of it.
func contents(t *testing.T, location string) (*timef.Contents, error) {
	dataset, err := timeloom.Open(t.Context(), location, nil)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	if _, err := dataset.Verify(t.Context(), nil); err != nil {
		return nil, err
	}
	return dataset.Read(t.Context(), timef.AllEager())
}

// sameContents returns an error unless the dataset at location is sound and holds want.
func sameContents(t *testing.T, location string, want *timef.Contents) error {
	got, err := contents(t, location)
	if err != nil {
		return err
	}
	return difference(got, want)
}

func difference[T any](got, want T) error {
	if reflect.DeepEqual(got, want) { // many times quicker than a diff
		return nil
	}
	if diff := cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true }), cmpopts.EquateNaNs()); diff != "" {
		return errors.New(diff)
	}
	return nil
}
