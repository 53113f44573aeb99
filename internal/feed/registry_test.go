package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/step"
)

func canonical(t *testing.T, text string) string {
	t.Helper()
	r, err := Grammar.Parse([]byte(text), "r.yaml")
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

const sample = `splits: {by: time, train: 0.6, test: 0.4}
window: {size: 30min, stride: 10}
label: {from: Étage, map: {a: 1, b: null}, classes: [0, 1]}
`

// Saved states hold a hash of this form, so it must not change.
func TestCanonicalForm(t *testing.T) {
	const want = `{"splits":{"by":"time","parts":[{"name":"train","fraction":"3/5"},{"name":"test","fraction":"2/5"}]},` +
		`"window":{"size":{"duration":"1800000000"},"stride":{"steps":10},"min_size":{"duration":"1800000000"}},` +
		`"label":{"from":"Étage","map":[{"from":"a","to":1},{"from":"b","to":null}],"classes":[0,1]}}`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sample)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		sample,
		"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		string(wide),
		"---\n" + sample + "---\n",
		sample + "normalize: none\nfill: zero\npad:\nunivariate: no\n",
		`{"label": {"classes": [0, 1], "map": {"b": null, "a": 1}, "from": "\u00c9tage"}, "window": {"stride": 10, "size": "0.5h"},
			"splits": {"test": 4e-1, "train": 0.60, "by": "time"}}`,
		strings.Replace(sample, "size: 30min, stride: 10", "<<: {size: 1, stride: 010}, size: 30 Minutes", 1),
	} {
		if got := canonical(t, text); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
	if got := canonical(t, "# nothing yet\n"); got != "{}" {
		t.Errorf("an empty recipe is %s", got)
	}
	if got := canonical(t, `{"where": "\ud83d\ude00"}`); got != `{"where":"😀"}` {
		t.Errorf("a surrogate pair reads as %s", got)
	}
}

var faults = []struct{ text, want string }{
	{"normalize: train\nwindwo: 3", `r.yaml:2: windwo: unknown key (did you mean "window"?)`},
	{"window:\n  size: 3\n  strid: 1", `r.yaml:3: window.strid: unknown key (did you mean "stride"?)`},
	{"{\n\"window\": {\n\"size\": 3,\n\"x\": 1}}", `r.yaml:4: window.x: unknown key`},
	{"window: {size:3}", "space after the colon"},
	{"window: {stride: 3}", "r.yaml:1: window: needs size"},
	{"window: 5m", `window: expected a positive count of steps, or a duration`},
	{"resample: 30m", `found "30m"; for minutes write 30min`},
	{"window: 1lightyear", `found "1lightyear"`},
	{"channels: {exclude: [X]}", "write exclude: [X] beside channels"},
	{"filter: [{bandpass: [40, 1]}]", "write bandpass: [1, 40]"},
	{"filter: [{notch: 50, lowpass: 3}]", "each entry needs one of"},
	{"filter: [{lowpass: 3, causal: true}]", "need method: butter"},
	{"augment: [noise]", "expected keys and values"},
	{"augment: [{noise: 1, scale: 1}]", "each entry needs one change"},
	{"augment: [{mask: 2}]", "augment.mask: expected a positive number up to 1"},
	{"units: furlongs per widget", "expected a unit"},
	{"baseline: [-1s, 0]", "needs windows around events"},
	{"covariates: {known: [a], past_only: [a]}", `"a" has two roles`},
	{"calendar: [hours]", "expected one of auto, day"},
	{"normalize: {method: robust}", "needs over"},
	{"window: {size: 2.5}", "window.size: expected"},
	{"window: {size: true}", "window.size: expected"},
	{"window: {size: 1e99h}", "window.size: expected"},
	{"window: {size: 3, min_observed: 80}", "a share from 0 to 1"},
	{"fill: zero\nfill: linear", "r.yaml:2: fill: is given twice, first on line 1"},
	{"fill: zero\n---\nfill: linear", "r.yaml:2: a second document"},
	{"window:\n\tsize: 3", "r.yaml:2: not valid YAML"},
	{"- window", "expected keys and values, found a list"},
	{"normalize: yes", "one of none, train, record, window"},
	{"channels: [a, a]", `lists "a" twice`},
	{"channels: {eeg: []}", "channels.eeg: lists no channel"},
	{"resample: {freq: 100}", "resample.freq: expected a rate"},
	{"splits: {by: time, val: 0.2}", `did you mean "validation"?`},
	{"splits: {train: 0.2}", "needs by"},
	{"splits: {by: time, train: 0.8, test: 0.3}", "splits.test: the fractions add up to 1.1"},
	{"splits: {by: time, train: 0.8, test: [1, 2]}", "either a fraction for every split"},
	{"splits: {by: time, train: [1, 2, 3]}", "[from, to]"},
	{"splits: {by: time, train: [0, 01/02/2020]}", "a date such as"},
	{"splits: {by: fold, train: [1, 2], test: [2.0]}", `"2.0" is in two splits`},
	{"label: {from: y, classes: 3}", "a list of the classes"},
	{"label: {from: y, classes: [1], reduce: mean}", "label.reduce: a mean is not a class"},
	{"text: {prompt: {age}}", "a template in quotes"},
	{"pad: {truncate: true}", "truncate needs a length"},
	{"pad: 3\npack: 4", "r.yaml:2: pack: give either pad or pack"},
	{"pack: {length: 4, fit: best, overflow: split}", "does not go with overflow"},
	{"mix:\n- dataset: a\n- weight: 2", "r.yaml:3: mix: each entry needs a dataset"},
	{"mix: [{dataset: a, weight: 0}]", "weight: expected a positive number"},
	{"mix:\n- {dataset: a, balance: true}", "r.yaml:2: balance: needs a label"},
	{"window: &w {<<: *w}", "expands to more than"},
	{strings.Repeat("#", recipe.MaxBytes+1), "larger than 4 MiB"},
}

func TestFaultsNameTheFileLineAndKey(t *testing.T) {
	for _, fault := range faults {
		_, err := Grammar.Parse([]byte(fault.text), "r.yaml")
		if _, ok := errors.AsType[*recipe.Error](err); !ok || !strings.Contains(err.Error(), fault.want) {
			t.Errorf("%.60q: got %v, want %q", fault.text, err, fault.want)
		}
	}
}

func TestKeysAreReplacedWhole(t *testing.T) {
	base, err := Grammar.Parse([]byte("window: {size: 4, stride: 1}\nnormalize: train\nmix: [a, {dataset: b, weight: 2, window: 9, fill: ~}]\nfill: ffill"), "dir/r.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r, err := base.With([]byte(`{"normalize": null}`), "")
	if err != nil {
		t.Fatal(err)
	}
	a, b := r.Mix[0], r.Mix[1]
	if a.Dataset.Name != "a" || a.Weight != 0 || windows.Of(a.Recipe).Stride.Steps != 1 || step.Fill.Of(a.Recipe).Default != "ffill" {
		t.Errorf("first part: %+v, %+v", a, a.Recipe)
	}
	if b.Weight != 2 || windows.Of(b.Recipe).Stride.Steps != 9 || step.Fill.In(b.Recipe) || normalize.In(b.Recipe) {
		t.Errorf("second part: %+v, %+v", b, b.Recipe)
	}
	if got := b.Recipe.Errorf("window.horizon", "no").Error(); got != "dir/r.yaml:3: window.horizon: no" {
		t.Errorf("a later error reads %q", got)
	}
}

func TestMatcher(t *testing.T) {
	r, err := Grammar.Parse([]byte(`label: {from: y, classes: [7, "250.1", "250.10", true, 0.5, "3", 0]}`), "")
	if err != nil {
		t.Fatal(err)
	}
	matcher, _ := recipe.NewMatcher(labels.Of(r).Classes)
	for data, want := range map[any]int{
		int64(7): 0, 7.0: 0, "007": 0, "250.1": 1, "250.10": 2, true: 3, "true": 3, "0.50": 4, 3.0: 5, false: 6,
		"250.100": -1, "03": -1, int64(1): -1, "": -1,
	} {
		if got, found := matcher.Find(data); found != (want >= 0) || found && got != want {
			t.Errorf("%#v is at %d (%v), want %d", data, got, found, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`{"mix": [{"dataset": "a", "resample": "100Hz", "splits": {"by": "time", "train": ["2020-01-01", null]}}]}`)
	for _, fault := range faults[:len(faults)-1] {
		f.Add(fault.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Grammar.Parse([]byte(text), "r.yaml")
		if err == nil {
			_, err = json.Marshal(r)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "r.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

var update = flag.Bool("update", false, "write docs/recipe.schema.json")

func TestTheSchemaInTheDocsComesFromTheRegistry(t *testing.T) {
	const path = "../../docs/recipe.schema.json"
	schema := must(Grammar.Schema())
	if *update {
		if err := os.WriteFile(path, schema, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(must(os.ReadFile(path)), schema) {
		t.Error("docs/recipe.schema.json is out of date; run go test ./internal/feed -run Schema -update")
	}
}

func TestEveryKeyIsInTheDocs(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/recipes.md")))
	var visit func(schema any)
	visit = func(schema any) {
		if choices, isList := schema.([]any); isList {
			for _, choice := range choices {
				visit(choice)
			}
		}
		object, _ := schema.(map[string]any)
		properties, _ := object["properties"].(map[string]any)
		for name := range properties {
			if !strings.Contains(page, "`"+name+"`") && !strings.Contains(page, name+": ") {
				t.Errorf("docs/recipes.md does not describe %s", name)
			}
		}
		for _, inner := range object {
			visit(inner)
		}
	}
	var schema any
	if err := json.Unmarshal(must(Grammar.Schema()), &schema); err != nil {
		t.Fatal(err)
	}
	visit(schema)
}
