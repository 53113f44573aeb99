package fabric_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/fabric"
)

// must is called as must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// files are .tf files by feature, with " / " for a line break and "⇥" for a tab.
type files map[string]string

const (
	strNodes = "@node / @valueType=str /  / "
	intNodes = "@node / @valueType=int /  / "
	edges    = "@edge / @valueType=str /  / "
	strEdges = "@edge / @edgeValues / @valueType=str /  / "
	intEdges = "@edge / @edgeValues / @valueType=int /  / "
)

// days is a work of three sections, with an edge feature and a node that cross them.
var days = files{
	"otext":  "@config / @sectionTypes=day / @sectionFeatures=name / ",
	"otype":  strNodes + "1-6⇥tick / 7-9⇥day / 10-11⇥storm",
	"oslots": edges + "7⇥1-2 / 3-4 / 5-6 / 2-3 / 6",
	"name":   strNodes + "7⇥mon / tue / wed",
	"echo":   intEdges + "2⇥5 / 6⇥4 / 2⇥3⇥9",
}

func (f files) with(changes files) files {
	f = maps.Clone(f)
	maps.Copy(f, changes)
	return f
}

func (f files) saveIn(t testing.TB, dir string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o777))
	for name, text := range f {
		text = strings.NewReplacer(" / ", "\n", "⇥", "\t").Replace(text) + "\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".tf"), []byte(text), 0o666))
	}
	return dir
}

func (f files) save(t testing.TB) string { return f.saveIn(t, filepath.Join(t.TempDir(), "work")) }

// dataLines returns the data of a directory's features in the notation of files.
func dataLines(t testing.TB, dir string, names ...string) files {
	t.Helper()
	found := files{}
	for _, name := range names {
		_, data, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(dir, name+".tf")))(t)), "\n\n")
		found[name] = strings.NewReplacer("\n", " / ", "\t", "⇥").Replace(strings.TrimSuffix(data, "\n"))
	}
	return found
}

func wantLines(t testing.TB, dir string, want files) {
	t.Helper()
	equal(t, dir, dataLines(t, dir, slices.Collect(maps.Keys(want))...), want)
}

func open(t testing.TB, dir string) *fabric.Dataset {
	t.Helper()
	return must(fabric.Open(t.Context(), dir, nil))(t)
}

func meta(t testing.TB, dir, feature string) map[string]string {
	t.Helper()
	header := must(fabric.ReadFeature(t.Context(), filepath.Join(dir, feature+".tf")))(t).Header
	delete(header.Meta, "dateWritten")
	delete(header.Meta, "writtenBy")
	return header.Meta
}

// volumes makes options from specs such as "b=wed,tue".
func volumes(specs ...string) *fabric.ExtractOptions {
	opts := &fabric.ExtractOptions{}
	for _, spec := range specs {
		name, headings, _ := strings.Cut(spec, "=")
		opts.Volumes = append(opts.Volumes, fabric.VolumeSelection{Name: name, Headings: strings.FieldsFunc(headings, func(r rune) bool { return r == ',' })})
	}
	return opts
}

// extract returns the directories of the volumes, sorted by name.
func extract(t testing.TB, work string, opts *fabric.ExtractOptions) []string {
	t.Helper()
	var dirs []string
	for _, result := range must(open(t, work).Extract(t.Context(), t.TempDir(), opts))(t) {
		dirs = append(dirs, result.Location)
	}
	return dirs
}

func parts(dirs ...string) []fabric.Part {
	var all []fabric.Part
	for _, dir := range dirs {
		all = append(all, fabric.Part{Dir: dir})
	}
	return all
}

func collect(t testing.TB, name string, opts *fabric.CollectOptions, dirs ...string) string {
	t.Helper()
	return must(fabric.Collect(t.Context(), parts(dirs...), filepath.Join(t.TempDir(), name), opts))(t).Location
}

// snapshot returns every file and directory under dir with its content.
func snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if found[path] = ""; err == nil && !entry.IsDir() {
			found[path] = string(must(os.ReadFile(path))(t))
		}
		return err
	}))
	return found
}

// A model is all the data of a dataset, as plain maps by feature.
type model struct {
	Nodes map[string]map[int]string
	Edges map[string]map[string]string // by "from>to"
}

// readModel reads every feature, with the nodes renumbered if number is not nil.
func readModel(t testing.TB, dir string, number func(int) int) model {
	t.Helper()
	d := open(t, dir)
	m := model{map[string]map[int]string{}, map[string]map[string]string{}}
	for _, name := range d.Features() {
		number := number
		if number == nil || strings.HasPrefix(name, "ointer") {
			number = func(node int) int { return node }
		}
		switch f := must(d.Read(t.Context(), name))(t); f.Kind {
		case fabric.KindNode:
			m.Nodes[name] = map[int]string{}
			for node, value := range f.Values() {
				m.Nodes[name][number(node)] = value
			}
		case fabric.KindEdge:
			m.Edges[name] = map[string]string{}
			for edge := range f.Edges() {
				m.Edges[name][fmt.Sprintf("%d>%d", number(edge.From), number(edge.To))] = edge.Value
			}
		}
	}
	return m
}

// workNumbers returns owork as a function, and checks that no two nodes have one origin.
func workNumbers(t testing.TB, dir string) func(int) int {
	t.Helper()
	numbers, seen := []int{0}, map[int]bool{}
	for _, value := range must(open(t, dir).Read(t.Context(), "owork"))(t).Values() {
		number := must(strconv.Atoi(value))(t)
		if seen[number] {
			t.Fatalf("%s has node %d of the work twice", dir, number)
		}
		numbers, seen[number] = append(numbers, number), true
	}
	return func(node int) int { return numbers[node] }
}

// inWork returns the data of a volume or collection under the work's numbers, with parked items in sorted order.
func inWork(t testing.TB, dir string) model {
	t.Helper()
	m := readModel(t, dir, workNumbers(t, dir))
	delete(m.Nodes, "owork")
	delete(m.Nodes, "ovolume")
	for _, name := range []string{"ointerfrom", "ointerto"} {
		for node, items := range m.Nodes[name] {
			m.Nodes[name][node] = strings.Join(slices.Sorted(strings.SplitSeq(items, ";")), ";")
		}
		if len(m.Nodes[name]) == 0 {
			delete(m.Nodes, name)
		}
	}
	return m
}
