package fabric_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/testenv"
)

func TestBanksByChapter(t *testing.T) {
	t.Parallel()
	banks := testenv.Shared(t, "data/text-fabric/banks-volumes")
	work, one, two := filepath.Join(banks, "work"), filepath.Join(banks, "one"), filepath.Join(banks, "two")
	want := readModel(t, work, nil)
	equal(t, "edges", len(want.Edges["sim"]), 3332)

	ours := extract(t, work, volumes("one=1", "two=2"))
	for i, theirs := range []string{one, two} {
		equal(t, "a volume against Text-Fabric's", inWork(t, ours[i]), inWork(t, theirs))
		names := slices.DeleteFunc(open(t, theirs).Features(), func(name string) bool { return name == "ointerfrom" || name == "ointerto" })
		equal(t, "its lines", dataLines(t, ours[i], names...), dataLines(t, theirs, names...))
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "owork" }) {
			equal(t, "metadata of "+name, meta(t, ours[i], name), meta(t, theirs, name))
		}
	}
	collections := []string{
		collect(t, "ours", nil, ours...), collect(t, "theirs", nil, one, two),
		collect(t, "backwards", nil, ours[1], ours[0]), collect(t, "mixed", nil, two, ours[0]),
	}
	for _, dir := range collections {
		equal(t, dir, inWork(t, dir), want)
	}
	equal(t, "metadata of otext", meta(t, collect(t, "both", nil, one, two), "otext"), meta(t, filepath.Join(banks, "both"), "otext"))

	ctx, said := testenv.Listen(t)
	m := must(fabric.NewMap(ctx, open(t, two), open(t, work)))(t)
	node, _ := m.Node(1)
	equal(t, "the first slot of chapter 2", node, 56)
	said.Want(t, "does not record a volume's work")

	again := must(fabric.Collect(ctx, parts(filepath.Join(banks, "both")), filepath.Join(t.TempDir(), "again"), nil))(t)
	said.Want(t, "ointerfrom.tf was misnumbered")
	equal(t, "edges of Text-Fabric's collection", len(inWork(t, again.Location).Edges["sim"]), 1690)
	loadedByPeer(t, slices.Concat(ours, collections, []string{again.Location})...)
}

// sameAsWork is equal(inWork(collection), readModel(work)) for works that are too large for maps.
func sameAsWork(t *testing.T, collection, work string) {
	t.Helper()
	c, w := open(t, collection), open(t, work)
	equal(t, "number of nodes", c.Types()[len(c.Types())-1].Last, w.Types()[len(w.Types())-1].Last)
	number := workNumbers(t, collection)
	for _, name := range w.Features() {
		got, want := must(c.Read(t.Context(), name))(t), must(w.Read(t.Context(), name))(t)
		missing := 0
		for range want.Values() {
			missing++
		}
		for node, value := range got.Values() {
			if original, ok := want.Value(number(node)); !ok || original != value {
				t.Fatalf("%s of node %d is %q, want %q", name, node, value, original)
			}
			missing--
		}
		renumbered := &fabric.Feature{Name: name, Header: got.Header}
		for edge := range got.Edges() {
			require.NoError(t, renumbered.Add(fabric.Edge{From: number(edge.From), To: number(edge.To), Value: edge.Value}))
		}
		next := slices.Collect(renumbered.Edges())
		for edge := range want.Edges() {
			if len(next) == 0 || next[0] != edge {
				t.Fatalf("%s lacks %v", name, edge)
			}
			next = next[1:]
		}
		equal(t, "missing values and extra edges of "+name, [2]int{missing, len(next)}, [2]int{})
	}
}

func TestDescartes(t *testing.T) {
	t.Parallel()
	work := testenv.Shared(t, "data/text-fabric/descartes")
	var slots []int
	var dirs []string
	parked := 0
	for _, result := range must(open(t, work).Extract(t.Context(), t.TempDir(), nil))(t) {
		slots, dirs, parked = append(slots, result.Slots), append(dirs, result.Location), parked+result.Parked
	}
	equal(t, "slots", slots, []int{99833, 102498, 95078, 85632, 65767, 79931, 91257, 61939})
	equal(t, "crossing edges, parked at both ends", parked, 2*348)
	all := collect(t, "all", nil, dirs...)
	equal(t, "edges", len(slices.Collect(must(open(t, all).Read(t.Context(), "sim"))(t).Edges())), 519)
	sameAsWork(t, all, work)
}

func TestDescartesByLetter(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("writes 22,000 files")
	}
	work := filepath.Join(t.TempDir(), "work")
	require.NoError(t, os.CopyFS(work, os.DirFS(testenv.Shared(t, "data/text-fabric/descartes"))))
	files{"otext": "@config / @sectionTypes=letter,p / @sectionFeatures=id,n / "}.saveIn(t, work)
	dirs := extract(t, work, nil)
	equal(t, "volumes", len(dirs), 725)
	sameAsWork(t, collect(t, "all", nil, dirs...), work)
}
