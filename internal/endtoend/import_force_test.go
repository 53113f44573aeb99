package endtoend

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

func TestAnImportInVolumesNeverReplacesItsOwnInput(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	raw, dataset, volume := filepath.Join(dir, "level.csv"), filepath.Join(dir, "level"), filepath.Join(dir, "volume")
	require.NoError(t, os.WriteFile(raw, []byte("level\n1.5\n2.5\n"), 0o600))
	must(timeloom.Import(ctx, []string{raw}, dataset, nil))
	inside := []string{filepath.Join(dataset, "level.csv")}
	require.NoError(t, errors.Join(os.Rename(raw, inside[0]), timeloom.ImportVolume(ctx, inside, volume, 0, 1, nil)))
	force := &timeloom.ImportOptions{StorageOptions: timeloom.StorageOptions{Force: true}}
	for name, err := range map[string]error{
		"ImportVolume":  timeloom.ImportVolume(ctx, inside, dataset, 0, 1, force),
		"CollectImport": errorOf(timeloom.CollectImport(ctx, inside, []string{volume}, dataset, force)),
	} {
		assert.ErrorIs(t, err, timef.ErrExists, name)
	}
	must(os.Stat(inside[0]))
}
