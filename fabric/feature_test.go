package fabric_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/testenv"
)

func describe(f *fabric.Feature) string {
	var items []string
	for node, value := range f.Values() {
		items = append(items, fmt.Sprintf("%d=%q", node, value))
	}
	for edge := range f.Edges() {
		items = append(items, fmt.Sprintf("%d>%d%s", edge.From, edge.To, strings.TrimSuffix("="+edge.Value, "=")))
	}
	return strings.Join(items, " ")
}

func TestReadingAndWritingAFeature(t *testing.T) {
	for _, c := range []struct{ name, text, means, written, note string }{
		{"strings", strNodes + `lo / 5,3⇥a\tb /  / 12`, `1="lo" 3="a\tb" 5="a\tb" 6="" 7="12"`, `lo / 3⇥a\tb / 5⇥a\tb /  / 12`, ""},
		{"integers", intNodes + "4 /  / -2", `1="4" 3="-2"`, "4 / 3⇥-2", ""},
		{"loose integers", intNodes + "+007 / -0 /  1_000  / 123456789012345678901234567890", `1="7" 2="0" 3="1000" 4="123456789012345678901234567890"`, "7 / 0 / 1000 / 123456789012345678901234567890", ""},
		{"a spec is a set", strNodes + "9-7,2,8⇥x / y / 8⇥z", `2="x" 7="x" 8="z" 9="x" 10="y"`, "2⇥x / 7⇥x / z / x / y", ""},
		{"escapes", strNodes + `\\t\n\x\`, `1="\\t\n\\x\\"`, `\\t\n\\x\\`, ""},
		{"edges", edges + "4⇥1,2 / 3 /  / ", "4>1 4>2 5>3", "4⇥1-2 / 3", ""},
		{"valued edges", intEdges + "4⇥7 / 1-2⇥3⇥8", "1>3=8 1>4=7 2>3=8", "4⇥7 / 1⇥3⇥8 / 3⇥8", ""},
		{"later edges replace", intEdges + "1⇥1-5⇥10 / 1⇥2-3⇥-2 / 1⇥3⇥9 / 1⇥6⇥-11", "1>1=10 1>2=-2 1>3=9 1>4=10 1>5=10 1>6=-11", "6⇥-11 / 1⇥2⇥-2 / 1⇥3⇥9 / 1⇥1,4-5⇥10", ""},
		{"edges that lack a value", intEdges + "2 / 5⇥6⇥ / 5⇥7⇥1", "1>2 5>6 5>7=1", "2 / 5⇥6⇥ / 5⇥7⇥1", ""},
		{"such edges as Text-Fabric writes them", intEdges + "5⇥6-7", "5>6 5>7", "5⇥6-7⇥", "without a value"},
		{"no value type", "@node /  / 07", `1="07"`, "07", "no @valueType"},
		{"Windows", "\ufeff@node\r\n@valueType=int\r\n\r\n1\r\n2\r3\r", `1="1" 2="2" 3="3"`, "1 / 2 / 3", ""},
		{"header only", "@node / @valueType=str", "", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := files{"f": c.text}.save(t)
			ctx, said := testenv.Listen(t)
			f := must(fabric.ReadFeature(ctx, filepath.Join(dir, "f.tf")))(t)
			equal(t, "meaning", describe(f), c.means)
			equal(t, "has a note", said.String() != "", c.note != "")
			said.Want(t, c.note)
			require.NoError(t, f.Save(dir))
			wantLines(t, dir, files{"f": c.written})
		})
	}
}

func TestHeader(t *testing.T) {
	dir := files{"f": "@edge / @z= a=b\\t / @flag / @a=1 / @a=2 / @edgeValues / @valueType=int / @writtenBy=x / "}.save(t)
	path := filepath.Join(dir, "f.tf")
	f := must(fabric.ReadFeature(t.Context(), path))(t)
	equal(t, "header", f.Header, fabric.Header{Kind: fabric.KindEdge, ValueType: fabric.ValueInt, EdgeValues: true,
		Meta: map[string]string{"z": ` a=b\t`, "flag": fabric.Bare, "a": "2", "writtenBy": "x"}})
	require.NoError(t, f.Save(dir))
	written, _, _ := strings.Cut(string(must(os.ReadFile(path))(t)), "@dateWritten=2")
	equal(t, "written", written, "@edge\n@edgeValues\n@a=2\n@flag\n@valueType=int\n@z= a=b\\t\n@writtenBy=Timeloom\n")
}

func TestBadDatasetsAreRefused(t *testing.T) {
	for _, c := range []struct{ feature, text, want string }{
		{"name", "node", "name.tf:1: the first line"},
		{"name", "@node / @valueType=str / 7⇥mon", "name.tf:3: a blank line"},
		{"name", strNodes + "7⇥a⇥b", "name.tf:4: the line has more than 2 fields"},
		{"name", strNodes + "ok / caf\xe9", "name.tf:5: the text is not UTF-8"},
		{"name", "\xff\xfe@\x00n\x00", "name.tf:1: the text is not UTF-8"},
		{"name", strNodes + "0⇥a / 7x⇥b", `name.tf:5: "7x" is not a node number`},
		{"name", strNodes + "1-99999999999⇥a", "is not a node number"},
		{"name", intNodes + "1.5", `"1.5" is not an integer`},
		{"echo", intEdges + "1⇥⇥5", `echo.tf:5: "" is not a node number`},
		{"echo", edges + "2 /  / 3", `echo.tf:5: "" is not a node number`},
		{"otype", strNodes + "1-6⇥tick / 8-11⇥day", "node 7 has no type"},
		{"otype", strNodes + "1-6⇥tick / 7-10⇥day / tick", `"tick" comes back at node 11`},
		{"otype", "@config", "must be a node feature"},
		{"oslots", edges + "7⇥1-2 / 9⇥5 / 2 / 6", "node 8 has no slots"},
		{"oslots", edges + "7-10⇥1", "node 11 has no slots"},
		{"oslots", edges + "6-11⇥1", "node 6 is a slot"},
		{"oslots", edges + "7-11⇥6-7", "node 7, which is not a slot"},
		{"oslots", edges + "7-12⇥1", "above 11"},
	} {
		d, err := fabric.Open(t.Context(), days.with(files{c.feature: c.text}).save(t), nil)
		if err == nil {
			_, err = d.Read(t.Context(), c.feature)
		}
		assert.ErrorContains(t, err, c.want)
	}
	_, err := fabric.ReadFeature(t.Context(), filepath.Join(files{"f": edges + "1-99999999⇥1,3"}.save(t), "f.tf"))
	assert.ErrorContains(t, err, "at most 100000000 edges")
}

func TestModules(t *testing.T) {
	work, module := days.save(t), filepath.Join(t.TempDir(), "module")
	name := &fabric.Feature{Name: "name", Header: fabric.Header{Kind: fabric.KindNode}}
	require.NoError(t, errors.Join(name.Set(7, "lundi"), name.Set(12, "beyond")))
	require.NoError(t, fabric.Write(t.Context(), module, []*fabric.Feature{name}, nil))
	require.NoError(t, fabric.Write(t.Context(), module, []*fabric.Feature{name}, &fabric.WriteOptions{Overwrite: fabric.OverwriteReplace}))

	ctx, said := testenv.Listen(t)
	d := must(fabric.Open(ctx, work, &fabric.OpenOptions{Modules: []string{module}}))(t)
	equal(t, "the module's feature", describe(must(d.Read(ctx, "name"))(t)), `7="lundi"`)
	said.Want(t, "above the last one, 11")
	equal(t, "slots", [][]int{slices.Collect(d.Slots(10)), slices.Collect(d.Slots(4)), slices.Collect(d.Slots(12))}, [][]int{{2, 3}, {4}, nil})
	_, err := fabric.Open(ctx, module, nil)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWritingRefusesWhatWouldNotReadBack(t *testing.T) {
	node := func(name string, valueType fabric.ValueType, meta map[string]string) *fabric.Feature {
		return &fabric.Feature{Name: name, Header: fabric.Header{Kind: fabric.KindNode, ValueType: valueType, Meta: meta}}
	}
	assert.ErrorContains(t, node("f", fabric.ValueString, nil).Set(1, "a\rb"), "carriage returns")
	assert.ErrorContains(t, node("f", fabric.ValueInt, nil).Set(1, "x"), "not an integer")
	assert.ErrorContains(t, node("f", fabric.ValueInt, nil).Set(0, "1"), "not between 1 and")
	assert.ErrorContains(t, node("f", fabric.ValueInt, nil).Add(fabric.Edge{From: 1, To: 1}), "not an edge feature")

	d := open(t, days.save(t))
	types, slots, far := must(d.Read(t.Context(), "otype"))(t), must(d.Read(t.Context(), "oslots"))(t), node("far", fabric.ValueString, nil)
	require.NoError(t, far.Set(12, "x"))
	parent := t.TempDir()
	for want, features := range map[string][]*fabric.Feature{
		"contains a slash":     {node("../f", fabric.ValueString, nil)},
		"must be one line":     {node("ok", fabric.ValueString, nil), node("f", fabric.ValueString, map[string]string{"key": "a\nb"})},
		"two features":         {far, far},
		"needs both":           {types},
		"far: node 12 has no ": {types, slots, far},
	} {
		assert.ErrorContains(t, fabric.Write(t.Context(), filepath.Join(parent, "out"), features, nil), want)
	}
	equal(t, "left behind", len(snapshot(t, parent)), 1)
}
