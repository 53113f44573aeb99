package timeloom_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
)

func TestDailyFilesOfTagsMakeARecordForEachSite(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	const day = "time,site,tag,value,quality\n2024-05-0%d,x,flow,%[1]d,Good\n2024-05-0%[1]d,x,level,0,Bad\n2024-05-0%[1]d,y,level,7,Good\n"
	files := []string{write("2.csv", fmt.Sprintf(day, 2)), write("1.csv", fmt.Sprintf(day, 1))}
	options := &timeloom.ImportOptions{
		Series: "site", Pivot: "tag=value", Where: "quality = 'Good'", On: "site;town",
		Join: []string{write("sites.csv", "site,town\nx,Oslo\ny,Bergen\n"), write("towns.csv", "town,rain\nBergen,9\nOslo,3\n")},
	}
	if _, err := timeloom.Import(ctx, files, filepath.Join(dir, "plant"), options); err != nil {
		t.Fatal(err)
	}
	dataset, err := timeloom.Open(ctx, filepath.Join(dir, "plant"), nil)
	require.NoError(t, err)
	defer dataset.Close()
	var got []string
	for record, err := range dataset.Records(ctx, nil) {
		require.NoError(t, err)
		for _, signal := range record.Signals() {
			values, err := signal.Read(ctx)
			require.NoError(t, err)
			got = append(got, fmt.Sprint(record.Field("rain"), " ", signal.Name, " ", values.Data()))
		}
	}
	assert.Equal(t, []string{"3 flow [1 2]", "9 level [7 7]"}, got)
}
