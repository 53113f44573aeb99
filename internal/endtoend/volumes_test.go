package endtoend

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

func importVolumes(t *testing.T, files []string, count int, options timeloom.ImportOptions) (volumes []string) {
	for i := range count {
		volumes = append(volumes, filepath.Join(t.TempDir(), "volume"))
		require.NoError(t, timeloom.ImportVolume(t.Context(), files, volumes[i], i, count, &options))
	}
	return volumes
}

func checkSameAsOneProcess(t *testing.T, files []string, count int, options timeloom.ImportOptions) {
	alone, collected := filepath.Join(t.TempDir(), "ds"), filepath.Join(t.TempDir(), "ds")
	want := must(timeloom.Import(t.Context(), files, alone, &options))
	got := must(timeloom.CollectImport(t.Context(), files, importVolumes(t, files, count, options), collected, &options))
	require.NoError(t, sameContents(t, collected, must(contents(t, alone))))
	slices.Sort(want.Notes)
	slices.Sort(got.Notes)
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(timeloom.ImportSummary{}, "Manifest"), cmpopts.EquateApprox(1e-9, 1e-12)) + cmp.Diff(want.Manifest.Schema, got.Manifest.Schema); diff != "" {
		t.Error(diff)
	}
}

// Each file has something that the others lack, and that changes how all of them are stored.
func TestImportInVolumesSettlesWhatSpansThem(t *testing.T) {
	dir := dirWith(t, map[string]string{
		"s1.csv": "time,level,state\n2024-01-01 00:00,1.5,on\n2024-01-01 00:01,2.5,on\n",
		"s2.csv": "time,level,state\n2024-01-02 00:00,,off\n2024-01-02 00:01,3.5,on\n2024-01-02 00:09,4.5,idle\n",
		"s3.csv": "time,level,State\n2024-01-03 00:00,7,a\n2024-01-03 00:02,8,b\n",
		"s4.csv": "time,level\nnot a time,1\n",
	})
	side := dirWith(t, map[string]string{
		"sites.csv":  "id,height,code,class\n1,170,007,low\n2,170.5,x1,high\n3,,12,mid\n9,1,1,unused\n",
		"tasks.csv":  "id,prompt,answer\n3,Why?,Rain\n1,When?,Now\n8,Who?,Nobody\n",
		"events.csv": "id,onset,duration,text\n1,10,0,tick\n2,20,5,gust\n",
	})
	options := timeloom.ImportOptions{
		Time: "time", Fields: `s(?P<id>\d)`, On: "id", Label: "class", SkipBad: true,
		Join: []string{side + "/sites.csv"}, Tasks: []string{side + "/tasks.csv"}, Events: []string{"weather=" + side + "/events.csv"},
	}
	for count, storage := range map[int]timeloom.StorageOptions{2: {Values: timef.BackendZarr}, 3: {}, 6: {Format: timef.FormatSchema3}} {
		if options.StorageOptions = storage; count != 3 && !testenv.Soak() {
			continue
		}
		t.Run(fmt.Sprint(count), func(t *testing.T) { checkSameAsOneProcess(t, []string{dir}, count, options) })
	}
}

func TestImportInVolumesOfRealFiles(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("writes five datasets")
	}
	data := testenv.Shared(t, "data") + "/"
	checkSameAsOneProcess(t, []string{data + "ts/JapaneseVowels_TRAIN.ts", data + "edf/short_psg.edf", data + "ptbxl/records100"}, 3, timeloom.ImportOptions{})
}

func TestVolumesThatDoNotBelongTogether(t *testing.T) {
	files := sensorFiles(t)
	volumes := importVolumes(t, files, 2, sensorOptions)
	plain, _ := sensors(t)
	other := sensorOptions
	other.Label = ""
	for _, c := range []struct {
		volumes []string
		options timeloom.ImportOptions
		want    string
	}{
		{volumes[:1], sensorOptions, "given as volume 0 of 1"},
		{[]string{volumes[1], volumes[0]}, sensorOptions, "it is volume 1 of 2"},
		{volumes, other, "other options"},
		{[]string{plain}, sensorOptions, "not a volume"},
	} {
		_, err := timeloom.CollectImport(t.Context(), files, c.volumes, t.TempDir(), &c.options)
		testenv.WantError(t, err, timef.ErrInvalid, c.want)
	}
}
