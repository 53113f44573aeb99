package fabric_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/testenv"
)

// randomWork writes a work and returns its directory and its number of sections. Unless tame, which keeps to what
// Text-Fabric's own writer and extract can handle, sections interleave and leave slots out, and edges lack values.
func randomWork(t *testing.T, r *rand.Rand, tame bool) (dir string, sections int) {
	maxSlot := 4 + r.IntN(25)
	parts := [][]int{{1}}
	for slot := 2; slot <= maxSlot; slot++ {
		switch roll := r.IntN(10); {
		case roll < 2:
			parts = append(parts, []int{slot})
		case roll == 2 && !tame:
			i := r.IntN(len(parts))
			parts[i] = append(parts[i], slot)
		case roll == 3 && !tame:
		default:
			parts[len(parts)-1] = append(parts[len(parts)-1], slot)
		}
	}
	byType := map[string][][]int{"part": parts}
	for i, part := range parts {
		if tame || i == 0 || r.IntN(3) > 0 { // some parts have one line, so that their ranks tie, and some none
			byType["line"] = append(byType["line"], part[:1+r.IntN(len(part))])
		}
	}
	for _, name := range []string{"quote", "lemma"} {
		for range 1 + r.IntN(5) {
			var slots []int
			for range 1 + r.IntN(6) {
				slots = append(slots, 1+r.IntN(maxSlot))
			}
			byType[name] = append(byType[name], slots)
		}
	}

	newFeature := func(name string, kind fabric.Kind, valueType fabric.ValueType, edgeValues bool) *fabric.Feature {
		return &fabric.Feature{Name: name, Header: fabric.Header{Kind: kind, ValueType: valueType, EdgeValues: edgeValues, Meta: map[string]string{"about": "a=b"}}}
	}
	types, slots := newFeature("otype", fabric.KindNode, fabric.ValueString, false), newFeature("oslots", fabric.KindEdge, fabric.ValueString, false)
	number := newFeature("number", fabric.KindNode, fabric.ValueInt, false)
	maxNode := maxSlot
	for slot := range maxSlot {
		require.NoError(t, types.Set(slot+1, "word"))
	}
	order := []string{"part", "line", "quote", "lemma"}
	r.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	for _, name := range order {
		for i, members := range byType[name] {
			maxNode++
			require.NoError(t, types.Set(maxNode, name))
			require.NoError(t, number.Set(maxNode, strconv.Itoa(i+1)))
			for _, slot := range members {
				require.NoError(t, slots.Add(fabric.Edge{From: maxNode, To: slot}))
			}
		}
	}
	config := &fabric.Feature{Name: "otext", Header: fabric.Header{Kind: fabric.KindConfig, Meta: map[string]string{
		"sectionTypes": "part,line", "sectionFeatures": "number,number", "fmt:text-orig-full": "{text} ", "levelConstraints": "line < part",
	}}}
	if !tame {
		config.Meta["structureTypes"], config.Meta["structureFeatures"] = "part,line", "number,number"
	}
	if !tame && slices.Index(order, "part") < slices.Index(order, "line") {
		delete(config.Meta, "levelConstraints")
	}
	features := []*fabric.Feature{types, slots, number, config}

	texts := []string{"", "a", "b", "x,y", "1;2", "50%", "%2C", "tab\there", "two\nlines", `back\slash`, `\t`, "é漢", " ", "None", "7"}
	value := func(f *fabric.Feature) string {
		switch {
		case f.Kind == fabric.KindEdge && (!f.EdgeValues || !tame && r.IntN(4) == 0):
			return ""
		case f.ValueType == fabric.ValueInt:
			return strconv.Itoa(r.IntN(30) - 15)
		}
		return texts[r.IntN(len(texts))]
	}
	for _, f := range []*fabric.Feature{
		newFeature("text", fabric.KindNode, fabric.ValueString, false), newFeature("weight", fabric.KindNode, fabric.ValueInt, false),
		newFeature("cites", fabric.KindEdge, fabric.ValueString, true),
		newFeature("next", fabric.KindEdge, fabric.ValueString, false), newFeature("near", fabric.KindEdge, fabric.ValueInt, true),
	} {
		if tame && f.Name == "next" { // Text-Fabric parks one edge feature
			break
		}
		for range 1 + r.IntN(2*maxNode) {
			if node := 1 + r.IntN(maxNode); f.Kind == fabric.KindNode {
				require.NoError(t, f.Set(node, value(f)))
			} else {
				require.NoError(t, f.Add(fabric.Edge{From: node, To: 1 + r.IntN(maxNode), Value: value(f)}))
			}
		}
		features = append(features, f)
	}
	dir = filepath.Join(t.TempDir(), "work")
	require.NoError(t, fabric.Write(t.Context(), dir, features, nil))
	return dir, len(parts)
}

// randomVolumes deals all the sections out to up to three volumes, in any order.
func randomVolumes(r *rand.Rand, sections int) *fabric.ExtractOptions {
	opts := &fabric.ExtractOptions{Volumes: make([]fabric.VolumeSelection, min(sections, 3))}
	for i, section := range r.Perm(sections) {
		if i >= len(opts.Volumes) {
			i = r.IntN(len(opts.Volumes))
		}
		opts.Volumes[i].Name = fmt.Sprint("v", i)
		opts.Volumes[i].Headings = append(opts.Volumes[i].Headings, strconv.Itoa(section+1))
	}
	return opts
}

func TestRandomWorksSurviveExtractAndCollect(t *testing.T) {
	for seed := range uint64(testenv.Sized(25, 500)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 1))
			work, sections := randomWork(t, r, false)
			opts := randomVolumes(r, sections)
			dirs := extract(t, work, opts)
			r.Shuffle(len(dirs), func(i, j int) {
				dirs[i], dirs[j] = dirs[j], dirs[i]
				opts.Volumes[i], opts.Volumes[j] = opts.Volumes[j], opts.Volumes[i]
			})
			count := min(2, len(dirs))
			some := collect(t, "some", nil, dirs[:count]...)
			one := fabric.VolumeSelection{Name: "one"}
			for _, spec := range opts.Volumes[:count] {
				one.Headings = append(one.Headings, spec.Headings...)
			}
			asOne := extract(t, work, &fabric.ExtractOptions{Volumes: []fabric.VolumeSelection{one}})[0]
			equal(t, "some volumes, against extracting them as one", inWork(t, some), inWork(t, asOne))

			want := readModel(t, work, nil)
			equal(t, "all volumes", inWork(t, collect(t, "all", nil, dirs...)), want)
			nested := collect(t, "nested", nil, append(slices.Clone(dirs[count:]), some)...)
			equal(t, "a collection and the other volumes", inWork(t, nested), want)
			for _, key := range []string{"sectionTypes", "structureTypes"} {
				equal(t, key, meta(t, nested, "otext")[key], "part,line")
			}

			inNested, inVolume := workNumbers(t, nested), workNumbers(t, dirs[0])
			m := must(fabric.NewMap(t.Context(), open(t, dirs[0]), open(t, nested)))(t)
			for node := 1; m.Knows(node); node++ {
				to, _ := m.Node(node)
				equal(t, "origin of a mapped node", inNested(to), inVolume(node))
			}
		})
	}
}

// loadedByPeer checks that Text-Fabric loads the directories and reads what we read. It returns their type rankings.
func loadedByPeer(t *testing.T, dirs ...string) map[string][]string {
	t.Helper()
	var loaded []struct {
		model
		Ranking []string
	}
	require.NoError(t, json.Unmarshal(testenv.Python(t, append([]string{"testdata/peer.py", "load"}, dirs...)...), &loaded))
	rankings := map[string][]string{}
	for i, dir := range dirs {
		equal(t, dir, loaded[i].model, readModel(t, dir, nil))
		rankings[dir] = loaded[i].Ranking
	}
	return rankings
}

func TestTextFabricLoadsRandomOutputAndRanksItsTypesAsInTheWork(t *testing.T) {
	t.Parallel()
	var dirs []string
	workOf := map[string]string{}
	for seed := range uint64(testenv.Sized(12, 240)) {
		r := rand.New(rand.NewPCG(seed, 2))
		work, sections := randomWork(t, r, false)
		made := extract(t, work, randomVolumes(r, sections))
		made = append(made, work, collect(t, "some", &fabric.CollectOptions{VolumeType: "tome"}, made[len(made)/2:]...))
		for _, dir := range made {
			dirs, workOf[dir] = append(dirs, dir), work
		}
	}
	rankings := loadedByPeer(t, dirs...)
	for dir, work := range workOf {
		got := slices.DeleteFunc(slices.Clone(rankings[dir]), func(name string) bool { return name == "tome" })
		want := slices.DeleteFunc(slices.Clone(rankings[work]), func(name string) bool { return !slices.Contains(got, name) })
		if slices.Index(want, "line") < 0 || slices.Index(want, "part") < slices.Index(want, "line") { // else the structure may overrule it
			equal(t, "ranking of "+dir, strings.Join(got, ","), strings.Join(want, ","))
		}
	}
}

func TestRandomWorksAndVolumesThatTextFabricWrote(t *testing.T) {
	t.Parallel()
	args := []string{"testdata/peer.py", "rewrite"}
	for seed := range uint64(testenv.Sized(10, 200)) {
		work, _ := randomWork(t, rand.New(rand.NewPCG(seed, 3)), true)
		args = append(args, work, t.TempDir(), t.TempDir())
	}
	testenv.Python(t, args...)
	for dirs := range slices.Chunk(args[2:], 3) {
		work, rewritten, theirs := dirs[0], dirs[1], must(filepath.Glob(filepath.Join(dirs[2], "*")))(t)
		want := readModel(t, work, nil)
		equal(t, "the work as Text-Fabric saves it", readModel(t, rewritten, nil), want)
		equal(t, "its volumes, collected", inWork(t, collect(t, "all", nil, theirs...)), want)

		names := []string{"otype", "oslots", "owork", "number", "text", "weight"}
		for _, ours := range extract(t, work, &fabric.ExtractOptions{ByNumber: true}) {
			equal(t, "the lines of a volume", dataLines(t, ours, names...), dataLines(t, filepath.Join(dirs[2], filepath.Base(ours)), names...))
		}
	}
}
