package fabric_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/testenv"
)

func TestExtract(t *testing.T) {
	dirs := extract(t, days.with(files{"omap@1-2": edges + "1⇥99"}).save(t), volumes("b=wed,tue", "a=mon"))
	wantLines(t, dirs[0], files{
		"otype": "1-2⇥tick / 3⇥day / 4⇥storm", "oslots": "3⇥1-2 / 2", "name": "3⇥mon", "echo": "2⇥5",
		"owork": "1 / 2 / 7 / 10", "ointerfrom": "2⇥6,echo,v,i,4;3,echo,v,i,9", "ointerto": "",
	})
	wantLines(t, dirs[1], files{
		"otype": "1-4⇥tick / 5-6⇥day / 7-8⇥storm", "oslots": "5⇥3-4 / 1-2 / 3 / 2", "name": "5⇥tue / wed", "echo": "",
		"owork": "5 / 6 / 3 / 4 / 8 / 9 / 10 / 11", "ointerfrom": "", "ointerto": "3⇥2,echo,v,i,9 / 6⇥2,echo,v,i,4",
	})
	equal(t, "otext", meta(t, dirs[1], "otext"), map[string]string{"sectionTypes": "day", "sectionFeatures": "name", "volume": "b:wed-tue"})
	equal(t, "features", open(t, dirs[0]).Features(), []string{"echo", "name", "ointerfrom", "ointerto", "oslots", "otext", "otype", "owork"})
}

func TestVolumeNames(t *testing.T) {
	translated := files{"name@en": "@node / @valueType=str / @languageCode=en /  / 7⇥Monday / Tuesday / Wednesday"}
	for _, c := range []struct {
		changes files
		opts    *fabric.ExtractOptions
		want    map[string]string // the volume key by name
	}{
		{nil, nil, map[string]string{"mon": "mon", "tue": "tue", "wed": "wed"}},
		{nil, volumes("=wed,mon"), map[string]string{"wed-mon": "wed-mon"}},
		{nil, &fabric.ExtractOptions{ByNumber: true}, map[string]string{"1": "1", "2": "2", "3": "3"}},
		{files{"name": strNodes + "7⇥mon / mon"}, nil, map[string]string{"mon": "mon", "mon~2": "mon~2:mon", "3": "3"}},
		{translated, nil, map[string]string{"Monday": "Monday", "Tuesday": "Tuesday", "Wednesday": "Wednesday"}},
		{translated, volumes("x=mon,Tuesday"), map[string]string{"x": "x:mon-Tuesday"}},
	} {
		got := map[string]string{}
		for _, dir := range extract(t, days.with(c.changes).save(t), c.opts) {
			got[filepath.Base(dir)] = meta(t, dir, "otype")["volume"]
		}
		equal(t, "volumes", got, c.want)
	}
}

func TestSlotsOfUnusualSections(t *testing.T) {
	for _, c := range []struct {
		name    string
		changes files
		spec    string
		owork   string
	}{
		{"interleaved", files{"oslots": edges + "7⇥1,3 / 2,4 / 5-6 / 6 / 6"}, "x=mon", "1 / 3 / 7"},
		{"slots in no section", files{"oslots": edges + "7⇥2 / 4 / 5-6 / 6 / 6"}, "x=mon", "1 / 2 / 3 / 7"},
		{"one title twice", files{"name": strNodes + "7⇥mon / tue / mon"}, "x=mon", "1 / 2 / 5 / 6 / 7 / 9 / 10 / 11"},
		{"overlapping in one volume", files{"oslots": edges + "7⇥1-3 / 3-4 / 5-6 / 6 / 6"}, "x=tue,mon", "3 / 4 / 1 / 2 / 7 / 8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantLines(t, extract(t, days.with(c.changes).save(t), volumes(c.spec))[0], files{"owork": c.owork})
		})
	}
}

func TestExtractPassesOnChosenFeatures(t *testing.T) {
	work := days.with(files{"rain": intNodes + "1", "wind": intNodes + "2", "about": "@config"}).save(t)
	dir := extract(t, work, &fabric.ExtractOptions{Features: []string{"rain"}})[0]
	equal(t, "features", open(t, dir).Features(), []string{"about", "name", "ointerfrom", "ointerto", "oslots", "otext", "otype", "owork", "rain"})
}

func TestExtractRefusesBeforeItWritesOrDeletes(t *testing.T) {
	for _, c := range []struct {
		changes files
		opts    *fabric.ExtractOptions
		want    string
	}{
		{nil, volumes("a=mon", "b=tue,mon"), `volumes "a" and "b" overlap: both have the day with the heading "mon"`},
		{nil, volumes("a=mon,mon"), `has the heading "mon" twice`},
		{files{"oslots": edges + "7⇥1-3 / 3-4 / 5-6 / 6 / 6"}, volumes("a=mon", "b=tue"), "overlap at slot 3"},
		{nil, volumes("a=mon", "b=sun"), `no day has the heading "sun"; the headings are mon, tue, wed`},
		{nil, volumes("a=mon", "b="), "has no headings"},
		{nil, volumes("a=mon", "a=tue"), "two volumes have the name"},
		{nil, volumes("a=mon", "../x=tue"), "contains a slash"},
		{nil, volumes("a=mon", "..=tue"), "starts with a dot"},
		{files{"name": strNodes + "7⇥a / ../x / c"}, volumes(), "contains a slash"},
		{nil, volumes("a=mon", "notes=tue"), "other files than a dataset"},
		{nil, volumes("a=mon", "work=tue"), "would delete the input"},
		{nil, &fabric.ExtractOptions{Features: []string{"snow"}}, `no feature "snow"`},
		{files{"otext": "@config"}, volumes(), "no section levels"},
		{files{"echo": intEdges + "2⇥x"}, volumes("a=mon", "b=tue"), "not an integer"},
	} {
		parent := t.TempDir()
		work := days.with(c.changes).saveIn(t, filepath.Join(parent, "out", "work"))
		days.saveIn(t, filepath.Join(parent, "out", "a"))
		require.NoError(t, os.MkdirAll(filepath.Join(parent, "out", "notes", "mine"), 0o777))
		before := snapshot(t, parent)
		c.opts.Overwrite = fabric.OverwriteReplace
		_, err := open(t, work).Extract(t.Context(), filepath.Join(parent, "out"), c.opts)
		assert.ErrorContains(t, err, c.want)
		equal(t, "files after "+c.want, snapshot(t, parent), before)
	}
}

func TestExistingVolumes(t *testing.T) {
	d, dir := open(t, days.save(t)), t.TempDir()
	must(d.Extract(t.Context(), dir, volumes("b=wed")))(t)
	before := snapshot(t, dir)
	ctx, said := testenv.Listen(t)
	run := func(overwrite fabric.Overwrite, dryRun bool) (isNew []bool, err error) {
		opts := volumes("a=mon", "b=tue")
		opts.Overwrite, opts.DryRun = overwrite, dryRun
		results, err := d.Extract(ctx, dir, opts)
		for _, result := range results {
			isNew = append(isNew, result.New)
		}
		return isNew, err
	}
	if _, err := run(fabric.OverwriteRefuse, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want fs.ErrExist", err)
	}
	equal(t, "to make", must(run(fabric.OverwriteKeep, true))(t), []bool{true, false})
	equal(t, "to replace", must(run(fabric.OverwriteReplace, true))(t), []bool{true, true})
	equal(t, "files", snapshot(t, dir), before)

	equal(t, "made", must(run(fabric.OverwriteKeep, false))(t), []bool{true, false})
	said.Want(t, `is kept, though it is not the volume "b:tue"`)
	wantLines(t, filepath.Join(dir, "b"), files{"name": "3⇥wed"})
	notes := filepath.Join(dir, "b", "notes.txt")
	require.NoError(t, errors.Join(os.WriteFile(notes, nil, 0o666), os.MkdirAll(filepath.Join(dir, "b", ".tf", "3"), 0o777)))
	before = snapshot(t, dir)
	_, err := run(fabric.OverwriteReplace, false)
	assert.ErrorContains(t, err, "notes.txt")
	equal(t, "files beside a user's own", snapshot(t, dir), before)
	require.NoError(t, os.Rename(notes, filepath.Join(dir, "b", ".tf", "3", "name.tfx")))
	equal(t, "replaced", must(run(fabric.OverwriteReplace, false))(t), []bool{true, true})
	wantLines(t, filepath.Join(dir, "b"), files{"name": "3⇥tue"})
}

func TestCancelledExtractLeavesNothing(t *testing.T) {
	d, parent := open(t, days.save(t)), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := d.Extract(ctx, filepath.Join(parent, "out"), nil)
	assert.ErrorIs(t, err, context.Canceled)
	equal(t, "left behind", len(snapshot(t, parent)), 1)
}

func TestVolumesAndCollectionsOfAWork(t *testing.T) {
	work := days.save(t)
	made := must(open(t, work).Extract(t.Context(), "", volumes("b=wed,tue", "=mon")))(t)
	must(fabric.Collect(t.Context(), parts(made[0].Location), filepath.Join(fabric.LocalDir(work), "c"), nil))(t)

	volume := must(fabric.Open(t.Context(), work, &fabric.OpenOptions{Volume: "b"}))(t)
	from := volume.Provenance()
	equal(t, "provenance", []string{string(from.Role), from.Name, from.Content, from.Works[0].Location}, []string{"volume", "b", "wed-tue", work})
	_, err := volume.Extract(t.Context(), t.TempDir(), nil)
	assert.ErrorContains(t, err, "is a volume")
	equal(t, "the collection wins", must(fabric.Open(t.Context(), work, &fabric.OpenOptions{Volume: "b", Collection: "c"}))(t).Provenance().Name, "c")
	for want, opts := range map[string]fabric.OpenOptions{
		"not a volume": {Volume: "c"}, "not a collection": {Collection: "b"}, `has no volume "z"`: {Volume: "z"}, "slash": {Volume: "../_local/b"},
	} {
		_, err := fabric.Open(t.Context(), work, &opts)
		assert.ErrorContains(t, err, want)
	}
}

// In each case, Text-Fabric fails on a volume that has the otext of the work.
func TestTextFabricLoadsVolumesThatNeedAnotherOtext(t *testing.T) {
	t.Parallel()
	const structure = "@config / @sectionTypes=day / @sectionFeatures=name / @structureFeatures=name,name / @structureTypes="
	var dirs []string
	for key, work := range map[string]files{
		"levels":         {"otext": structure + "day,storm", "otype": strNodes + "1-6⇥tick / 7-8⇥storm / 9-11⇥day", "oslots": edges + "7⇥1-2 / 6 / 1-2 / 3-4 / 5-6", "name": strNodes + "9⇥mon / tue / wed"},
		"sectionTypes":   {"otext": "@config / @sectionTypes=day,storm / @sectionFeatures=name,name", "oslots": edges + "7⇥1-2 / 3-4 / 5-6 / 3 / 6"},
		"structureTypes": {"otext": structure + "storm,day", "oslots": edges + "7⇥1-2 / 3-4 / 5-6 / 2-3 / 2,5"},
	} {
		work := days.with(work).save(t)
		made := extract(t, work, nil)
		if _, fitted := meta(t, made[0], "otext")["original:"+key]; !fitted {
			t.Errorf("%s is as in the work", key)
		}
		all := collect(t, "all", nil, made...)
		equal(t, key+" of the collection", meta(t, all, "otext")[key], meta(t, work, "otext")[key])
		dirs = append(append(dirs, made...), work, all)
	}
	loadedByPeer(t, dirs...)
}
