package endtoend

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// meaning describes a dataset without its IDs, and without the order of records, channels and annotations.
func meaning(t *testing.T, dir string) string { return meaningOf(t, must(contents(t, dir))) }

func meaningOf(t *testing.T, all *timef.Contents) string {
	ctx := t.Context()
	describe := func(annotations []*timef.Annotation) (lines []string) {
		for _, a := range annotations {
			lines = append(lines, fmt.Sprintf("%s=%#v %v", a.Name, must(a.Value.Read(ctx)), a.Span))
		}
		return lines
	}
	records := []string{strings.Join(describe(all.Annotations), " ")}
	for _, record := range all.Records {
		lines := describe(record.Annotations)
		if clock := record.Clock; clock.Start != nil {
			lines = append(lines, fmt.Sprint("start ", time.UnixMicro(*clock.Start).UTC(), clock.Zoneless, clock.Zone))
		}
		for key, value := range record.Metadata {
			lines = append(lines, fmt.Sprint(key, value))
		}
		for _, signal := range record.Signals() {
			values := must(signal.Read(ctx))
			line := fmt.Sprint(signal.Name, " ", signal.Spec.DType, " ", signal.Spec.Unit, " ", signal.Axis.Rate(), slices.Sorted(slices.Values(signal.Spec.Categories)))
			if signal.Axis.Kind != timef.AxisOrdinal {
				line += fmt.Sprint(must(signal.Axis.Times(ctx, 0, signal.Values.Len())))
			}
			lines = append(lines, line+textOfValues(values))
		}
		for _, task := range all.Tasks {
			if task.Inputs[0].ID == record.ID {
				lines = append(lines, fmt.Sprint("task ", task.Type, must(task.Targets[0].Value.Read(ctx)), task.LabelSet))
			}
		}
		slices.Sort(lines)
		records = append(records, strings.Join(lines, "\n  "))
	}
	slices.Sort(records)
	return strings.Join(records, "\n")
}

func textOfValues(values *tensor.Tensor) string {
	var text strings.Builder
	for i := range values.Len() {
		if values.IsNull(i) {
			text.WriteString(" _")
		} else {
			fmt.Fprint(&text, " ", values.Row(i).Data())
		}
	}
	return text.String()
}

// addition is files of which those named 0 are imported, and those named 1 are then added.
type addition struct {
	options timeloom.ImportOptions
	files   map[string]string
}

func (a addition) write(t *testing.T) (stored, added []string, options timeloom.ImportOptions) {
	dir := dirWith(t, a.files)
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		switch filepath.Base(name)[0] {
		case '0':
			stored = append(stored, filepath.Join(dir, name))
		case '1':
			added = append(added, filepath.Join(dir, name))
		}
	}
	options = a.options
	options.Join, options.Events = slices.Clone(options.Join), slices.Clone(options.Events)
	for _, paths := range [][]string{options.Join, options.Events} {
		for i, path := range paths {
			paths[i] = strings.Replace(path, "DIR", dir, 1)
		}
	}
	return stored, added, options
}

func add(t *testing.T, base string, files []string, options timeloom.EditOptions) (string, error) {
	target := filepath.Join(t.TempDir(), "next")
	options.Add = files
	return target, errorOf(open(t, base).Edit(t.Context(), target, &options))
}

func (a addition) check(t *testing.T, addTwice bool) {
	stored, added, options := a.write(t)
	base, whole := filepath.Join(t.TempDir(), "base"), filepath.Join(t.TempDir(), "whole")
	require.NoError(t, errorOf(timeloom.Import(t.Context(), stored, base, &options)))
	require.NoError(t, errorOf(timeloom.Import(t.Context(), slices.Concat(stored, added), whole, &options)))
	want := meaning(t, whole)
	next, err := add(t, base, added, timeloom.EditOptions{})
	require.NoError(t, err)
	result := must(contents(t, next))
	require.Equal(t, want, meaningOf(t, result), a.files)
	after := result.Records
	for i, record := range must(contents(t, base)).Records {
		for k, signal := range record.Signals() {
			if now := after[i].Signals()[k]; after[i].ID != record.ID || after[i].Key != record.Key || now.ID != signal.ID || now.Key != signal.Key || now.Name != signal.Name {
				t.Errorf("signal %d of record %d has lost its ID or key", signal.ID, record.ID)
			}
		}
	}
	if !addTwice {
		return
	}
	again, err := add(t, next, slices.Concat(stored, added), timeloom.EditOptions{})
	require.NoError(t, err)
	require.Equal(t, want, meaning(t, again))
}

func two(options timeloom.ImportOptions, head, stored, added string) addition {
	lines := func(rows string) string { return head + "\n" + strings.ReplaceAll(rows, "|", "\n") + "\n" }
	return addition{options, map[string]string{"0.csv": lines(stored), "1.csv": lines(added)}}
}

func TestAddingEqualsOneImport(t *testing.T) {
	type options = timeloom.ImportOptions
	concat, series := options{Concat: true}, options{Series: "s"}
	zarr := options{Series: "s", StorageOptions: timeloom.StorageOptions{Format: timef.FormatSchema3, Values: timef.BackendZarr}}
	const days = "a,2024-01-01,1|a,2024-01-02,2|b,2024-01-01,3|b,2024-01-02,4"
	for name, a := range map[string]addition{
		"a day, a gap and a new series":   two(series, "s,time,x", days, "a,2024-01-03,5|b,2024-01-05,|c,2024-01-03,6"),
		"in Zarr":                         two(zarr, "s,time,x", days, "a,2024-01-03,5|b,2024-01-05,|c,2024-01-03,6"),
		"integers become floats":          two(series, "s,time,x (degC)", days, "a,2024-01-03,5.5"),
		"a column that was empty":         two(concat, "time,x,y,z", "2024-01-01,1,,on|2024-01-02,2,,off", "2024-01-03,,7,idle"),
		"keys that look like numbers":     two(series, "s,time,x", "001,2024-01-01,1|1,2024-01-01,2", "1,2024-01-02,3|2,2024-01-02,4"),
		"a key that becomes text":         two(options{}, "unique_id,ds,y", "1,2024-01-01,1|2,2024-01-01,2", "1,2024-01-02,3|x,2024-01-02,4"),
		"months":                          two(concat, "time,x", "2024-01-31,1|2024-02-29,2", "2024-03-31,3"),
		"earlier months on a grid":        two(options{Concat: true, Freq: "1mo"}, "time,x", "2024-04-30,1|2024-05-31,2", "2024-01-31,3"),
		"jitter on the stored grid":       two(options{Concat: true, Freq: "1min"}, "time,x", "2024-01-01 00:00:00,1|2024-01-01 00:01:02,2", "2024-01-01 00:03:20,3|2024-01-01 00:04:01,4"),
		"summer time":                     two(concat, "time,x", "2024-03-29T00:00+01:00,1|2024-03-30T00:00+01:00,2|2024-03-31T00:00+01:00,3", "2024-04-01T00:00+02:00,4"),
		"local days":                      two(options{Concat: true, Freq: "1d", Timezone: "Europe/Berlin"}, "time,x", "2024-03-29,1|2024-03-30,2", "2024-04-02,4"),
		"the order of dates":              two(concat, "date,x", "30/01/2024,1|31/01/2024,2", "01/02/2024,3"),
		"a code for missing values":       two(concat, "time,x", "2024-01-01,1.5|2024-01-02,-9999|2024-01-03,2.5|2024-01-04,2|2024-01-05,3", "2024-01-06,-9999"),
		"a real value like such a code":   two(concat, "time,x", "2024-01-01,-1200|2024-01-02,-870", "2024-01-03,-999"),
		"a channel that counts by chance": two(concat, "time,NO,x", "2024-01-01,7,1|2024-01-02,2,2|2024-01-03,9,2", "2024-01-04,4,3|2024-01-05,5,3|2024-01-06,6,3"),
		"a counter of rows":               two(concat, "time,No,x", "2024-01-01,1,1|2024-01-02,2,2|2024-01-03,3,2|2024-01-04,4,2", "2024-01-05,5,3"),
		"a key in capitals":               {series, map[string]string{"0.csv": "s,time,x\na,2024-01-01,1\n", "1.csv": "S,time,x\na,2024-01-02,2\n"}},
		"a key from the names": {options{Fields: `\d_(?P<site>\w+)`, Series: "site"}, map[string]string{
			"0_n.csv": "time,x\n2024-01-01,1\n", "1_n.csv": "time,x\n2024-01-02,3\n",
		}},
		"digits among text": two(concat, "time,x,code", "2024-01-01,1,A1|2024-01-02,2,B2", "2024-01-03,3,1.50"),
		"step numbers":      two(options{Series: "s"}, "s,time_idx,x", "a,10,1|a,20,2|a,30,3", "a,50,4|b,10,5|b,30,6"),
		"elapsed time":      two(concat, "time_s,x", "1.5,1|2.0,2|2.5,3", "3.25,4|3.5,5"),
		"no time":           two(series, "s,x", "a,1|a,2|b,3", "a,2|c,4"),
		"tags": two(options{Concat: true, Pivot: "tag=value", Where: "quality = 'Good'"}, "time,tag,value,quality",
			"2024-01-01 00:00,p,1,Good|2024-01-01 00:10,q,on,Good|2024-01-01 01:00,p,2,Good", "2024-01-01 02:00,p,3,Good|2024-01-01 02:30,p,9,Bad|2024-01-01 02:10,r,4.5,Good"),
		"tags on a grid": two(options{Concat: true, Pivot: "tag=value", Freq: "1h"}, "time,tag,value",
			"2024-01-01 00:00,p,1|2024-01-01 01:00,q,2", "2024-01-01 03:00,p,3|2024-01-01 02:00,r,4"),
		"other columns": {series, map[string]string{
			"0.csv": "s,time,x,y\na,2024-01-01,1,2\nb,2024-01-01,3,4\n", "1.csv": "s,time,x,z\na,2024-01-02,5,on\nc,2024-01-02,6,off\n",
		}},
		"another split": {series, map[string]string{"0_train.csv": "s,time,x\na,2024-01-01,1\n", "1_test.csv": "s,time,x\na,2024-01-02,2\n"}},
		"a field of the names": {options{Fields: `(?P<day>\d)_(?P<site>\w+)`, ConcatBy: "site"}, map[string]string{
			"0_n.csv": "time,x\n2024-01-01,1\n", "0_s.csv": "time,x\n2024-01-01,2\n", "1_n.csv": "time,x\n2024-01-02,3\n", "1_w.csv": "time,x\n2024-01-02,4\n",
		}},
		"labels from a table": {options{Fields: `(?P<id>\w+)\.`, Join: []string{"DIR/labels.csv"}, On: "id", Label: "kind"}, map[string]string{
			"0.csv": "x\n1\n2\n", "1.csv": "x\n3.5\n", "labels.csv": "id,kind,size\n0,low,1\n1,high,2.5\n",
		}},
		"events, and an earlier day": {options{Concat: true, Events: []string{"visit=DIR/visits.csv"}}, map[string]string{
			"0.csv": "time,x\n2024-01-03,1\n2024-01-04,2\n", "1.csv": "time,x\n2024-01-02,3\n", "visits.csv": "start,label\n2024-01-03 09:00,a\n2024-01-04 09:00,b\n",
		}},
		"declared classes": {options{}, map[string]string{
			"0.ts": "@problemName p\n@classLabel true b a\n@data\n1,2:a\n1,2:a\n", "1.ts": "@problemName p\n@classLabel true b c\n@data\n3,4:c\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a.check(t, testenv.Soak() || slices.Contains([]string{"no time", "tags on a grid", "declared classes", "events, and an earlier day"}, name))
		})
	}
}

// The added days may precede the stored ones, lie between them, or follow.
func TestAddingRandomDaysEqualsOneImport(t *testing.T) {
	for seed := range uint64(testenv.Sized(4, 400)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			a := addition{timeloom.ImportOptions{Series: "s", Freq: []string{"", "6h"}[seed%2]}, map[string]string{}}
			head := "s,time,tag,value\n"
			if seed%4 > 1 {
				a.options.Pivot = "tag=value"
			}
			for day, turn := range random.Perm(4) {
				rows := head
				for _, series := range []string{"a", "b", "c"}[:1+random.IntN(3)] {
					for hour := 0; hour < 24; hour += 6 {
						if hour == 0 || random.IntN(8) > 0 {
							rows += fmt.Sprintf("%s,2024-01-0%d %02d:00,%c,%s\n", series, day+1, hour, 'p'+random.IntN(2), []string{"1", "2", "3", "4", "5", "6", "2.5"}[random.IntN(7)])
						}
					}
				}
				a.files[fmt.Sprintf("%d_%d.csv", turn%2, day)] = rows
			}
			a.check(t, false)
		})
	}
}

func TestAddingRefusesWhatContradicts(t *testing.T) {
	series := timeloom.ImportOptions{Series: "s", Label: "kind"}
	const head, stored = "s,time,x,kind", "a,2024-01-01,1,u|a,2024-01-02,2,u"
	for want, a := range map[string]addition{
		"1.csv, s a: at 2024-01-02, x is 3, but the dataset has 2": two(series, head, stored, "a,2024-01-02,3,u"),
		"kind is v, but the dataset has u":                         two(series, head, stored, "a,2024-01-03,3,v"),
		"x holds text here, but numbers in the dataset":            two(series, head, stored, "a,2024-01-03,off,u"),
		"x is in kg here, but in mV":                               two(timeloom.ImportOptions{Concat: true}, "time,x", "2024-01-01,1 mV", "2024-01-02,1 kg"),
		"9999 occurs 2 times":                                      two(series, head, stored, "a,2024-01-03,9999,u|a,2024-01-04,9999,u"),
		"must start with (x > 0) AND":                              two(timeloom.ImportOptions{Series: "s", Where: "x > 0"}, head, stored, "a,2024-01-02,3,u"),
		"starts with all of a stored file":                         two(timeloom.ImportOptions{Series: "s"}, "s,x", "a,1|a,2", "a,1|a,2|a,3"),
		"it has no header":                                         {timeloom.ImportOptions{Concat: true}, map[string]string{"0.csv": "time,x\n2024-01-01,1\n", "1.csv": "2024-01-02,2\n2024-01-03,3\n"}},
		"the mark may stand before decimals":                       {series, map[string]string{"0.csv": head + "\na,2024-01-01,1.5,u\n", "1.csv": "s;time;x;kind\na;2024-01-02;1,234;u\n"}},
		"add it together with the file before it":                  inTheRepeatedHour,
		"from which its events count their times":                  eventsFromTheStart,
		"check the stamps":                                         two(timeloom.ImportOptions{Concat: true, Freq: "1s"}, "time,x", "2024-01-01,1", "2034-01-01,1"),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			stored, added, options := a.write(t)
			base := filepath.Join(t.TempDir(), "base")
			must(timeloom.Import(t.Context(), stored, base, &options))
			target, err := add(t, base, added, timeloom.EditOptions{})
			if left := must(filepath.Glob(filepath.Dir(target) + "/*")); !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), want) || left != nil {
				t.Errorf("got %v, and the files %v", err, left)
			}
		})
	}
}

var eventsFromTheStart = addition{timeloom.ImportOptions{Concat: true, Events: []string{"alarm=DIR/alarms.csv"}}, map[string]string{
	"0.csv": "time,x\n2024-01-02,1\n2024-01-03,2\n", "1.csv": "time,x\n2024-01-01,0\n", "alarms.csv": "onset_s,text\n3600,hot\n",
}}

var inTheRepeatedHour = two(timeloom.ImportOptions{Concat: true, Timezone: "Europe/Berlin"}, "time,x",
	"2024-10-27 01:50,1|2024-10-27 02:10,2|2024-10-27 02:50,3", "2024-10-27 02:05,4|2024-10-27 02:45,5|2024-10-27 03:10,6")

func TestAddingLocalTimes(t *testing.T) {
	importOf := func(files []string, options timeloom.ImportOptions) string {
		dir := filepath.Join(t.TempDir(), "dataset")
		must(timeloom.Import(t.Context(), files, dir, &options))
		return dir
	}
	stored, added, options := inTheRepeatedHour.write(t)
	both := slices.Concat(stored, added)
	next, err := add(t, importOf(stored, options), both, timeloom.EditOptions{})
	require.NoError(t, errors.Join(err, difference(meaning(t, next), meaning(t, importOf(both, options)))))

	var zoned timeloom.EditOptions
	zoned.Timezone = options.Timezone
	_, err = add(t, importOf(stored, timeloom.ImportOptions{Concat: true}), added, zoned)
	require.ErrorContains(t, err, "import all files again with --timezone")
}

func TestAddingAFileThatHasChanged(t *testing.T) {
	const log = "time,x\n2024-01-01,1\n2024-01-02,\n"
	importOf := func(files map[string]string) string {
		dir := filepath.Join(t.TempDir(), "dataset")
		must(timeloom.Import(t.Context(), []string{dirWith(t, files)}, dir, nil))
		return dir
	}
	longer := map[string]string{"log.csv": strings.Replace(log, ",\n", ",2\n2024-01-03,3\n", 1)}
	next, err := add(t, importOf(map[string]string{"log.csv": log}), []string{dirWith(t, longer)}, timeloom.EditOptions{})
	require.NoError(t, errors.Join(err, difference(meaning(t, next), meaning(t, importOf(longer)))))

	for _, other := range []string{log, longer["log.csv"]} {
		sites := dirWith(t, map[string]string{"site=a/log.csv": log, "site=b/log.csv": other})
		base := filepath.Join(t.TempDir(), "dataset")
		must(timeloom.Import(t.Context(), []string{sites + "/site=a/log.csv"}, base, nil))
		next, err := add(t, base, []string{sites + "/site=b/log.csv"}, timeloom.EditOptions{})
		require.NoError(t, err)
		require.Len(t, must(contents(t, next)).Records, 2, "a file of another site continues nothing")
	}

	base, other := importOf(map[string]string{"x.csv": "x\n1\n2\n"}), map[string]string{"x.csv": "x\n1\n3\n"}
	if _, err := add(t, base, []string{dirWith(t, other)}, timeloom.EditOptions{}); err == nil || !strings.Contains(err.Error(), "--remove 1") {
		t.Fatalf("got %v, want a refusal", err)
	}
	next, err = add(t, base, []string{dirWith(t, other)}, timeloom.EditOptions{Remove: []int64{1}})
	require.NoError(t, errors.Join(err, difference(meaning(t, next), meaning(t, importOf(other)))))
}

// Under schema3 an edit leaves the values in its base, but one signal cannot lie in two releases.
func TestAddingWithinARegistry(t *testing.T) {
	a := two(timeloom.ImportOptions{Series: "s"}, "s,time,x", "a,2024-01-01,1|b,2024-01-01,2", "a,2024-01-02,3")
	stored, added, options := a.write(t)
	options.Format = timef.FormatSchema3
	versions, whole := filepath.Join(t.TempDir(), "lab", "log")+"/", filepath.Join(t.TempDir(), "whole")
	must(timeloom.Import(t.Context(), slices.Concat(stored, added), whole, &options))
	must(timeloom.Import(t.Context(), stored, versions+"1.0.0", &options))
	must(open(t, versions+"1.0.0").Edit(t.Context(), versions+"2.0.0", nil))
	for sources, base := range []string{"1.0", "2.0"} {
		manifest := must(open(t, versions+base+".0").Edit(t.Context(), versions+base+".1", &timeloom.EditOptions{Add: added}))
		require.NoError(t, errors.Join(difference(len(manifest.PayloadSources), sources), difference(meaning(t, versions+base+".1"), meaning(t, whole))))
	}
}
