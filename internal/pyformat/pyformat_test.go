package pyformat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/pyformat"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
)

var fields = map[string]any{
	"v": 3.14159, "n": 1234, "neg": int64(math.MinInt64), "big": uint64(math.MaxUint64), "zero": math.Copysign(0, -1),
	"tiny": -1.5e-7, "huge": 1e16, "half": 2.5, "round": 999999.5, "whole": 100.0, "inf": math.Inf(-1), "nan": math.NaN(),
	"b": true, "z": nil, "s": "aé'\n😀\u00a0", "w": 5, "p": 0, "l": []any{1, "a", 2.0}, "m": map[string]any{"k": "a", "}": []int{7}},
	"f32": float32(0.1), "t": tensor.New([]float32{0.5, 1, 1.5, 2}, 2, 2), "scalar": tensor.Scalar(int8(-3)),
}

const pythonFields = `dict(v=3.14159, n=1234, neg=-2**63, big=2**64-1, zero=-0.0, tiny=-1.5e-7, huge=1e16, half=2.5,
    round=999999.5, whole=100.0, inf=float("-inf"), nan=float("nan"), b=True, z=None, s="aé'\n😀\u00a0", w=5, p=0,
    l=[1, "a", 2.0], m={"k": "a", "}": [7]}, f32=0.10000000149011612, t=[[0.5, 1.0], [1.5, 2.0]], scalar=-3)`

var templates = []string{
	"", "{v:07.2f} {n:,} {n:#x}", "{whole} {b} {z} {l} {s!r} {s!a} {s!s:.2} {{x}}", "{m[k]}{l[1]}{half:{w}.{p}f}",
	"{v:.1%} {s:*^6.2} {v:.2e}", "{m} {m[}][0]} {s[1]} {t} {t[1][0]:.3f} {scalar:03} {f32}", "{absent}", "{m[absent]}", "{m[0]}",
	"{l[3]}", "{}", "{0}", "{n", "n}", "{v:d}", "{l[-1]}", "{z:5}", "{z!s:5}", "{m.k}", "{n[0]}", "{n!x}", "{n!}", "{n!rr}",
	"{v:{w:{p}}}", "{l[0]x}", "{l[]}", "{l[0}", "{n.}", "{n{}", "{n:}", "{n:.}", "{n:,_}", "{n:5x5}", "}}{{", "{n:{{}}}", "{l:>9}",
}

func render(template string) string {
	parsed, err := pyformat.Parse(template)
	text := ""
	if err == nil {
		text, err = parsed.Format(fields)
	}
	for name, kind := range map[string]error{
		"ValueError": pyformat.ErrValue, "KeyError": pyformat.ErrKey, "IndexError": pyformat.ErrIndex,
		"TypeError": pyformat.ErrType, "AttributeError": pyformat.ErrAttribute,
	} {
		if errors.Is(err, kind) {
			return name
		}
	}
	return text
}

func TestMatchesPython(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	maybe := func(choices ...string) string { return pick("", "", pick(choices...)) }
	all := slices.Clone(templates)
	for range 30_000 {
		name := pick("v", "n", "neg", "big", "zero", "tiny", "huge", "half", "round", "whole", "inf", "nan", "b", "s", "p", "f32")
		spec := maybe("<", ">", "^", "=", "*^", "0=", "0<", "é>") + maybe("+", "-", " ") + maybe("", "z") + maybe("#") + maybe("0") +
			maybe("1", "8", "9", "12", "30") + maybe(",", "_") + maybe(".0", ".1", ".2", ".3", ".6", ".20")
		verbs := "sbdoxXneEfFgG%"
		if name == "n" {
			verbs += "c"
		}
		all = append(all, "{"+name+":"+spec+pick("", string(verbs[random.IntN(len(verbs))]), string(verbs[random.IntN(len(verbs))]))+"}")
	}
	const script = `
import json, sys
fields = ` + pythonFields + `
def render(template):
    try:
        return template.format_map(fields)
    except Exception as error:
        return type(error).__name__
print(json.dumps([render(t) for t in json.load(open(sys.argv[1], encoding="utf-8"))]))
`
	path := filepath.Join(t.TempDir(), "templates.json")
	text, _ := json.Marshal(all)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	var want []string
	require.NoError(t, json.Unmarshal(testenv.Python(t, "-c", script, path), &want))
	wrong := 0
	for i := 0; i < len(all) && wrong < 20; i++ {
		if got := render(all[i]); got != want[i] {
			t.Errorf("%s: got %q, want %q", all[i], got, want[i])
			wrong++
		}
	}
}

func TestHugeWidthIsRefused(t *testing.T) {
	assert.Equal(t, "ValueError", render("{n:99999999999999999999}{v:.2000000f}"))
}

func FuzzTemplate(f *testing.F) {
	for _, template := range templates {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		parsed, err := pyformat.Parse(template)
		if err != nil {
			return
		}
		used := map[string]any{}
		for _, name := range parsed.Names() {
			if value, ok := fields[name]; ok {
				used[name] = value
			}
		}
		if got, want := fmt.Sprint(parsed.Format(used)), fmt.Sprint(parsed.Format(fields)); got != want {
			t.Errorf("with only the fields that it names, the template gives %q, not %q", got, want)
		}
	})
}

func Example() {
	template, _ := pyformat.Parse("{lead.Name} deviates by {scale[1]:.3f} mV")
	text, _ := template.Format(map[string]any{"lead": struct{ Name string }{"II"}, "scale": []float32{0.2, 0.11342}})
	fmt.Println(template.Names(), text)
	// Output: [lead scale] II deviates by 0.113 mV
}
