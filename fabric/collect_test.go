package fabric_test

import (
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

// nights has the nodes of days, but is another work.
var nights = days.with(files{"name": strNodes + "7⇥one / two / three", "echo": intEdges + "1⇥5⇥70"})

func TestCollect(t *testing.T) {
	dirs := extract(t, days.save(t), volumes("a=mon", "b=wed,tue"))
	ab := collect(t, "ab", nil, dirs...)
	wantLines(t, ab, files{
		"otype": "1-6⇥tick / 7-9⇥day / 10-11⇥storm", "oslots": "7⇥1-2 / 5-6 / 3-4 / 2,5 / 4", "name": "7⇥mon / tue / wed",
		"echo": "2⇥5 / 4⇥4 / 2⇥5⇥9", "owork": "1 / 2 / 5 / 6 / 3 / 4 / 7 / 8 / 9 / 10 / 11",
		"ovolume": "a,1 / a,2 / b,1 / b,2 / b,3 / b,4 / a,3 / b,5 / b,6 / a,4 / b,8",
	})
	equal(t, "metadata", meta(t, ab, "name"), map[string]string{"collection": "ab:a,b", "volume!a": "a:mon", "volume!b": "b:wed-tue"})
	equal(t, "features", open(t, ab).Features(), []string{"echo", "name", "oslots", "otext", "otype", "ovolume", "owork"})
}

func TestCollectOptionsAndOtherDatasetsLoadInTextFabric(t *testing.T) {
	t.Parallel()
	dirs := extract(t, days.save(t), volumes("a=mon", "b=wed,tue"))
	parted := collect(t, "parted", &fabric.CollectOptions{VolumeFeature: "part"}, dirs...)
	wantLines(t, parted, files{"otype": "1-6⇥tick / 7-9⇥day / 10-11⇥storm / 12-13⇥part", "oslots": "7⇥1-2 / 5-6 / 3-4 / 2,5 / 4 / 1-2 / 3-6", "part": "12⇥a / b"})
	equal(t, "description", meta(t, parted, "part")["description"], "label of part")

	levelled := collect(t, "levelled", &fabric.CollectOptions{VolumeType: "part", VolumeFeature: "name", FeatureMeta: map[string]map[string]string{
		"otext": {"sectionTypes": "part,day", "sectionFeatures": "name,name"}, "about": {"by": "us"}, "omap@1-2": {"x": "y"},
	}}, dirs...)
	wantLines(t, levelled, files{"name": "7⇥mon / tue / wed / 12⇥a / b"})
	config := meta(t, levelled, "otext")
	equal(t, "otext", []string{config["sectionTypes"], config["sectionTypes!a"]}, []string{"part,day", "day"})
	equal(t, "a feature of metadata", meta(t, levelled, "about"), map[string]string{"by": "us", "collection": "levelled:a,b"})
	recut := extract(t, levelled, nil)
	wantLines(t, recut[1], files{"name": "5⇥tue / wed / 9⇥b"})

	numbered := files{"otype": strNodes + "1-2⇥tick / week", "oslots": edges + "3⇥1-2", "name": "@node / @valueType=int / @by=y /  / 3⇥052", "echo": "@config"}
	ctx, said := testenv.Listen(t)
	mixed := must(fabric.Collect(ctx, []fabric.Part{
		{Name: "x", Dir: days.with(files{"name": "@node / @valueType=str / @by=x /  / 7⇥mon"}).save(t)}, {Name: "y", Dir: numbered.save(t)},
	}, filepath.Join(t.TempDir(), "mixed"), nil))(t).Location
	wantLines(t, mixed, files{"otype": "1-8⇥tick / 9-11⇥day / 12-13⇥storm / 14⇥week", "name": "9⇥mon / 14⇥52", "echo": "2⇥5 / 6⇥4 / 2⇥3⇥9"})
	equal(t, "metadata", meta(t, mixed, "name"), map[string]string{"by!x": "x", "by!y": "y", "valueType!x": "str", "valueType!y": "int", "collection": "mixed:x,y"})
	said.Want(t, "values of both types", "differ in @by", "is a config file")

	loadedByPeer(t, parted, levelled, recut[0], recut[1], mixed, collect(t, "bare", nil, numbered.save(t)))
}

func TestVolumesOfDifferentWorksStayApart(t *testing.T) {
	workA, workB := days.save(t), nights.save(t)
	a, b := extract(t, workA, volumes("a1=mon", "a2=tue,wed")), extract(t, workB, volumes("b1=one", "b2=two,three"))
	firsts := collect(t, "firsts", nil, a[0], b[0])
	wantLines(t, firsts, files{"otype": "1-4⇥tick / 5-6⇥day / 7-8⇥storm", "owork": "1 / 2 / 1 / 2 / 7 / 7 / 10 / 10"})

	all := collect(t, "all", nil, b[1], firsts, a[1])
	wantLines(t, all, files{"otype": "1-12⇥tick / 13-18⇥day / 19-22⇥storm", "echo": "5⇥6⇥5 / 12⇥4 / 6⇥9⇥9 / 3⇥70"})
	equal(t, "from the first work", mapped(t, workA, all), []int{5, 6, 9, 10, 11, 12, 15, 17, 18, 21, 22})
	equal(t, "to the second work", mapped(t, firsts, workB), []int{0, 0, 1, 2, 0, 7, 0, 10})
}

func TestCopiesWithoutOriginsAreBothCollected(t *testing.T) {
	parent := t.TempDir()
	x, y := days.saveIn(t, filepath.Join(parent, "x")), days.saveIn(t, filepath.Join(parent, "y"))
	equal(t, "the second copy", mapped(t, y, collect(t, "xy", nil, x, y)), []int{7, 8, 9, 10, 11, 12, 16, 17, 18, 21, 22})
}

func TestMergeTypes(t *testing.T) {
	workA := days.with(files{"force": intNodes + "10⇥9 / 7", "kind": strNodes + "10⇥gale / gale"}).save(t)
	workB := nights.with(files{"force": intNodes + "10⇥7 / 7", "kind": strNodes + "10⇥gale", "after": edges + "10⇥11"}).save(t)
	a, b := extract(t, workA, volumes("a=mon,tue,wed")), extract(t, workB, volumes("b=one,two,three"))
	merged := collect(t, "merged", &fabric.CollectOptions{MergeTypes: []string{"storm"}}, a[0], b[0])
	wantLines(t, merged, files{
		"otype": "1-12⇥tick / 13-18⇥day / 19-21⇥storm", "force": "19⇥9 / 7 / 7", "after": "20⇥21",
		"oslots": "13⇥1-2 / 3-4 / 5-6 / 7-8 / 9-10 / 11-12 / 2-3 / 6,8-9 / 12",
	})
	equal(t, "storms of both works", [][]int{mapped(t, workA, merged)[9:], mapped(t, b[0], merged)[9:]}, [][]int{{19, 20}, {20, 21}})
}

func TestParkedEdgesAsTextFabricWritesThem(t *testing.T) {
	volume := func(name string, changes files) string {
		return files{
			"otype": strNodes + "tick / day", "oslots": edges + "2⇥1", "says": "@edge / @edgeValues / @valueType=str", "echo": "@edge / @edgeValues / @valueType=int",
		}.with(changes).saveIn(t, filepath.Join(t.TempDir(), name))
	}
	a := volume("a", files{"owork": intNodes + "1 / 3", "ointerfrom": strNodes + "2,says,v,s,a;b,%2C;4,says,v,s,c"})
	b := volume("b", files{"owork": intNodes + "2 / 4", "ointerto": strNodes + "2⇥1,echo,v,i,None"})
	ctx, said := testenv.Listen(t)
	result := must(fabric.Collect(ctx, parts(a, b), filepath.Join(t.TempDir(), "ab"), nil))(t)
	wantLines(t, result.Location, files{"says": "2⇥a;b,%2C / 1⇥4⇥c", "echo": "2"})
	said.Want(t, "unescaped", "one feature only", "does not record a volume's work")

	other := volume("other", files{"owork": intNodes + "1 / 3", "otype": "@node / @valueType=str / @name=other /  / tick / day"})
	wantLines(t, collect(t, "apart", nil, a, other), files{"otype": "1-2⇥tick / 3-4⇥day"})
}

func TestCollectRefusesBeforeItWritesOrDeletes(t *testing.T) {
	work := days.save(t)
	a, again := extract(t, work, volumes("a=mon"))[0], extract(t, work, volumes("b=tue,mon"))[0]
	other := func(changes files) string { return days.with(changes).save(t) }
	parent := t.TempDir()
	out := days.saveIn(t, filepath.Join(parent, "out"))
	require.NoError(t, os.WriteFile(filepath.Join(out, "old.tf"), nil, 0o666))
	before := snapshot(t, parent)
	for _, c := range []struct {
		parts []fabric.Part
		opts  fabric.CollectOptions
		want  string
	}{
		{nil, fabric.CollectOptions{}, "no volumes"},
		{parts(a, again), fabric.CollectOptions{}, "overlap: both have slot 1"},
		{parts(work, a), fabric.CollectOptions{}, "overlap: both have slot 1"},
		{[]fabric.Part{{Dir: a}, {Name: "z", Dir: a + "/."}}, fabric.CollectOptions{}, "given twice"},
		{parts(work, other(nil)), fabric.CollectOptions{}, `both have the name "work"`},
		{[]fabric.Part{{Name: "../x", Dir: a}}, fabric.CollectOptions{}, "contains a slash"},
		{parts(a, t.TempDir()), fabric.CollectOptions{}, "not a Text-Fabric dataset"},
		{parts(a, other(files{"otype": strNodes + "1-6⇥day / 7-11⇥tick"})), fabric.CollectOptions{}, `of type "tick", but`},
		{parts(a, other(files{"echo": intNodes + "1"})), fabric.CollectOptions{}, "of kind edge, but"},
		{parts(other(files{"echo": intEdges + "x"})), fabric.CollectOptions{}, "not a node number"},
		{parts(a), fabric.CollectOptions{VolumeType: "storm"}, "already has nodes of type"},
		{parts(a), fabric.CollectOptions{VolumeType: "owork"}, "meaning of its own"},
		{parts(a), fabric.CollectOptions{VolumeType: "../x"}, "contains a slash"},
		{parts(a), fabric.CollectOptions{MergeTypes: []string{"tick"}}, "cannot be merged"},
		{parts(a), fabric.CollectOptions{FeatureMeta: map[string]map[string]string{"name": {"k": "a\nb"}}}, "must be one line"},
	} {
		c.opts.Overwrite = fabric.OverwriteReplace
		_, err := fabric.Collect(t.Context(), c.parts, out, &c.opts)
		assert.ErrorContains(t, err, c.want)
	}
	if _, err := fabric.Collect(t.Context(), parts(a), out, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want fs.ErrExist", err)
	}
	equal(t, "made anew", must(fabric.Collect(t.Context(), parts(a), out, &fabric.CollectOptions{Overwrite: fabric.OverwriteKeep}))(t).New, false)
	equal(t, "files", snapshot(t, parent), before)

	replace := &fabric.CollectOptions{Overwrite: fabric.OverwriteReplace}
	inner := nights.saveIn(t, filepath.Join(fabric.LocalDir(out), "inner"))
	_, err := fabric.Collect(t.Context(), parts(a, inner), out, replace)
	assert.ErrorContains(t, err, "would delete the input")
	_, err = fabric.Collect(t.Context(), parts(a), out, replace)
	assert.ErrorContains(t, err, "_local/inner")
	require.NoError(t, os.RemoveAll(fabric.LocalDir(out)))

	must(fabric.Collect(t.Context(), parts(a), out, replace))(t)
	if _, err := os.Stat(filepath.Join(out, "old.tf")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the old content is still there: %v", err)
	}
}
