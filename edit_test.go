package timeloom_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

func TestAnEditNeverReplacesItsOwnTables(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	check := func(_ any, err error) {
		t.Helper()
		require.NoError(t, err)
	}
	raw, base, next := filepath.Join(dir, "level.csv"), filepath.Join(dir, "base"), filepath.Join(dir, "next")
	check(nil, os.WriteFile(raw, []byte("level\n1.5\n2.5\n"), 0o600))
	check(timeloom.Import(ctx, []string{raw}, base, nil))
	dataset, err := timeloom.Open(ctx, base, nil)
	check(dataset, err)
	defer dataset.Close()
	check(dataset.Edit(ctx, next, nil))

	table := filepath.Join(next, "table.csv")
	check(nil, os.WriteFile(table, []byte("record_id,prompt,answer\n1,Why?,So.\n"), 0o600))
	for name, options := range map[string]timeloom.EditOptions{
		"Join": {Join: []string{table}}, "Tasks": {Tasks: []string{table}}, "Events": {Events: []string{"stage=" + table}},
	} {
		options.Force, options.On = true, "record_id"
		if _, err := dataset.Edit(ctx, next, &options); !errors.Is(err, timef.ErrExists) {
			t.Errorf("%s gave %v, want a refusal", name, err)
		}
	}
	check(os.Stat(table))
}
