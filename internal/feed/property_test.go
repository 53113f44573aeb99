package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	worldRate = 4
	trainEnd  = 180 * second
)

// partings say by record from what time on two worlds differ.
var partings = []int64{trainEnd, 120 * second, 240 * second, 2400 * second}

// world returns records at 4 Hz that every key applies to. Its number decides all values from the partings on.
func world(t testing.TB, number uint64) *release.Reader {
	var contents []any
	for i, parting := range partings {
		n := int(parting/second+90) * worldRate
		shared, own := rand.New(rand.NewPCG(1, uint64(i))), rand.New(rand.NewPCG(2+number, uint64(i)))
		at := func(step int) *rand.Rand {
			if int64(step)*second/worldRate < parting {
				return shared
			}
			return own
		}
		axis := timef.RegularAxis(timef.Period{Num: second / worldRate, Den: 1})
		a, b, c, price := make([]float32, n), make([]float64, n), make([]float32, n), make([]float64, n)
		state, promo := make([]int8, n), make([]string, n)
		parts := []any{"region", fmt.Sprint("r", i%2), "area", 10.5 * float64(i), "subject", fmt.Sprint("s", i)}
		for step := range n {
			r := at(step)
			a[step], b[step], c[step], price[step] = r.Float32(), 900*r.NormFloat64(), r.Float32(), r.Float64()
			state[step], promo[step] = int8(r.IntN(40)/39), []string{"no", "yes", "big"}[r.IntN(3)]
			if r.IntN(300) == 0 {
				a[step] = float32(nan)
			}
			time := int64(step) * second / worldRate
			if r.IntN(9) == 0 {
				parts = append(parts, timef.Event("beat", timef.Text([]string{"N", "V"}[r.IntN(2)]), time, time))
			}
			if step%29 == 0 {
				parts = append(parts, timef.Event("cue", timef.Text([]string{"left", "right"}[step%2]), time, time))
			}
		}
		for name, s := range map[string]*timef.Signal{"millivolt": channelOf("a", axis, a...), "microvolt": channelOf("b", axis, b...), "volt": channelOf("c", axis, c...)} {
			s.Spec.Type, s.Spec.Unit = name, name
			parts = append(parts, s)
		}
		record := recordOf(append(parts, channelOf("price", axis, price...), channelOf("state", axis, state...), channelOf("promo", axis, promo...))...)
		record.Clock = &timef.Clock{Start: new(int64(1_700_000_040 * second))}
		contents = append(contents, record)
	}
	return write(t, contents...)
}

// randomRecipe returns the keys of a recipe for a world. It uses every key that computes something.
func randomRecipe(r *rand.Rand) map[string]string {
	keys := map[string]string{}
	pick := func(key string, values ...string) string {
		if keys[key] = values[r.IntN(len(values))]; keys[key] == "" {
			delete(keys, key)
		}
		return keys[key]
	}
	pick("aliases", "{first: [nowhere, a]}")
	pick("derive", "{bipolar: [a, b]}")
	pick("channels", "[first, b]", "[bipolar, c, b]", "{one: [first, c], two: [b, bipolar]}")
	pick("exclude", "[price]")
	pick("units", "", "uV", "{b: mV}")
	pick("reference", "", "", "average", "[c]")
	pick("filter", "", "[{bandpass: [0.2, 1]}]", "[{lowpass: 0.5, method: butter}]", "[{highpass: 0.1, method: butter, causal: true}]",
		"[{notch: 1, channels: [b]}, {highpass: 0.3, method: butter, order: 2}]")
	pick("resample", "", "", "2Hz", "6Hz", "{freq: 1s, method: {default: mean, b: poly}}", "{freq: 2s, method: max, align: clock}",
		"{freq: 500ms, method: hold, max_age: 1s}", "{freq: 1s, method: {default: sum, b: hold}}")
	pick("splits", "{by: time, train: [0, 180s], test: [180s, null]}")
	window := pick("window", "{size: 12s, stride: 4s}", "{size: 20s, horizon: 6s, stride: 2s, min_size: 4s}", "{size: all, horizon: 4s}",
		"{size: [4s, 16s], horizon: 4s, stride: 2s}", "{size: 8s, horizon: 4s, at: [120s, 180s, 240s, 2400s]}", "{size: 8s, horizon: 4s, last: 3}",
		"{around: cue, from: -4s, to: 6s, max_range: 1e9}", "{size: 10s, stride: 2s, per_record: 60, min_observed: 0.5}", "")
	if strings.Contains(window, "around") {
		pick("baseline", "", "[-4s, 0]")
	}
	pick("label", "", "{from: state, classes: [0, 1], reduce: max}", "{from: state, every: step}", "{from: state, every: 2s, reduce: mean}",
		"{from: beat, every: step, widen: 2s, default: none}", "{from: beat, widen: 1s, reduce: last, default: none}")
	pick("normalize", "", "train", "record", "window", "{over: train, method: robust, except: [b]}", "{over: window, method: minmax}",
		"{over: record, method: robust}", "{over: window, method: mean_abs}")
	pick("augment", "", "[{noise: 0.1}, {scale: 0.2, p: 0.5}, flip]", "[{warp: 0.2}, {wander: 0.3}, {mask: 0.2}, {drop_channels: 0.3}]")
	pick("fill", "", "ffill", "{default: linear, b: nan}", "nan")
	if pick("covariates", "", "{past_only: [price], known: [promo], static: [region, area]}", "{known: [price], past_only: [promo]}") != "" {
		delete(keys, "exclude")
	}
	pick("calendar", "", "auto", "[minute, week]")
	pick("fields", "", "[record_key]")
	pick("pad", "", "{multiple: 5, side: left}")
	pick("channels_last", "", "true")
	pick("timestamps", "", "true")
	if keys["channels"][0] == '[' {
		pick("univariate", "", "", "true")
	}
	return keys
}

func rounds(quick int) int {
	if testenv.Soak() {
		return 25 * quick
	}
	return quick
}

func spellRecipe(keys map[string]string) (text string) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		text += key + ": " + keys[key] + "\n"
	}
	return text
}

func TestNothingLaterReachesAnExample(t *testing.T) {
	one, other, random := world(t, 0), world(t, 1), rand.New(rand.NewPCG(7, 7))
	fitPath, compared, changed := filepath.Join(t.TempDir(), "fit.json"), 0, 0
	for range rounds(60) {
		keys := randomRecipe(random)
		opts := Options{CacheBytes: []int64{-1, 0}[random.IntN(2)]}
		learned := examplesOf(t, one, spellRecipe(keys), opts)
		if err := learned.SaveFit(fitPath); err != nil {
			t.Fatal(err)
		}
		keys["fit"] = string(must(json.Marshal(fitPath)))
		fitted := examplesOf(t, other, spellRecipe(keys), opts)
		for row := range learned.Len() {
			var e batch.Example
			if err := learned.find(loader.Key{Row: row, Position: row}, &e); err != nil {
				t.Fatal(err)
			}
			p := learned.parts[0]
			frame, parting := &p.Signals.Records[e.Record].Frames[0], partings[e.Record]
			isWholeSafe := e.Limit < frame.Steps && frame.TimeOf(e.Limit) <= parting
			end := frame.TimeOf(p.Windows.Cut(&e.Example, 0).To)
			isNear := end > parting-12*second && end <= parting
			if !isNear || !isWholeSafe && !p.Windows.HasHorizon() || parting < trainEnd && strings.Contains(keys["normalize"], "record") {
				continue
			}
			same := func(_ int, into *batch.Example) error { *into = e; return nil }
			want, got := must(learned.schema.Make(t.Context(), 1, same, nil)), must(fitted.schema.Make(t.Context(), 1, same, nil))
			for key := range want {
				isEqual := differing([]map[string]any{{key: want[key]}}, []map[string]any{{key: got[key]}}) == ""
				if isLater := strings.Contains(key, "future") && !isWholeSafe; isLater && !isEqual {
					changed++
				} else if !isEqual {
					t.Fatalf("%s\n%s of %+v depends on what comes after its limit", spellRecipe(keys), key, e.Example)
				}
			}
			compared++
		}
	}
	if compared < 300 || changed < 30 {
		t.Errorf("only %d examples were compared, and only %d futures differed", compared, changed)
	}
}

// rowsOf returns the arrays of each example of some batches as text, without the steps that pad.
func rowsOf(batches []map[string]any, key string) (rows []string) {
	for _, made := range batches {
		values, mask := made[key+"values"].(*tensor.Tensor), made[key+"mask"].(*tensor.Tensor)
		for i := range values.Len() {
			var observed []float32
			for cell, isObserved := range tensor.Data[bool](mask.Row(i)) {
				if isObserved {
					observed = append(observed, tensor.Data[float32](values.Row(i))[cell])
				}
			}
			rows = append(rows, string(tensor.New(observed).Bytes()))
		}
	}
	return rows
}

// Without the cache an Op computes each window by itself, and with it a window is a slice of whole blocks.
func TestThreadsCachesBatchSizesAndRanksChangeNoExample(t *testing.T) {
	data, random := world(t, 0), rand.New(rand.NewPCG(8, 8))
	for range rounds(40) {
		keys := randomRecipe(random)
		if keys["augment"] != "" {
			keys["augment"] = "[{mixup: 0.4, p: 0.7}, " + keys["augment"][1:]
		}
		text, prefix := spellRecipe(keys), map[bool]string{true: "one_"}[keys["channels"][0] == '{']
		read := func(tuning Options, opts loader.Options) (batches []map[string]any) {
			tuning.Split, opts.Seed, opts.Epochs = "all", 3, loader.Endless
			l := must(examplesOf(t, data, text, tuning).Batches(t.Context(), new(true), opts))
			defer l.Close()
			for range 24 / opts.BatchSize / max(opts.WorldSize, 1) {
				batches = append(batches, must(l.Next(t.Context())).(map[string]any))
			}
			return batches
		}
		want := read(Options{Threads: 1, CacheBytes: -1}, loader.Options{BatchSize: 12})
		tuning := Options{Threads: 3, CacheBytes: []int64{0, 70_000}[random.IntN(2)]}
		through := [][]loader.Operation{nil, {loader.Compose()}}[random.IntN(2)]
		if key := differing(want, read(tuning, loader.Options{BatchSize: 12, Operations: through})); key != "" {
			t.Fatalf("%s\nwith %+v and %d operations, %s differs", text, tuning, len(through), key)
		}
		all := rowsOf(want, prefix)
		for i, row := range rowsOf(read(Options{}, loader.Options{BatchSize: 2, Rank: 1, WorldSize: 3}), prefix) {
			if row != all[3*i+1] {
				t.Fatalf("%s\nrow %d differs on another rank", text, 3*i+1)
			}
		}
	}
}

// Memory that is lent is written by other code than the heap's, and is neither clean nor aligned.
func TestLentMemoryChangesNoBatch(t *testing.T) {
	data, random := world(t, 0), rand.New(rand.NewPCG(9, 9))
	lending := WithAllocator(t.Context(), func(n int) ([]float32, []bool) {
		return slices.Repeat([]float32{-7}, n+3)[3:], slices.Repeat([]bool{n%2 == 0}, n+5)[5:]
	})
	for range rounds(30) {
		keys := randomRecipe(random)
		if random.IntN(2) == 0 { // the way of plain copies from the cache
			keys = map[string]string{"channels": keys["channels"], "aliases": keys["aliases"], "derive": keys["derive"], "normalize": "train",
				"splits": keys["splits"], "window": []string{"{size: 100, stride: 7}", "{size: 64, horizon: 16, stride: 5}"}[random.IntN(2)]}
		}
		examples := examplesOf(t, data, spellRecipe(keys), Options{Split: "all"})
		read := func(ctx context.Context) (batches []map[string]any) {
			l := must(examples.Batches(ctx, new(true), loader.Options{BatchSize: 70, Epochs: loader.Endless}))
			defer l.Close()
			for range 2 {
				batches = append(batches, must(l.Next(ctx)).(map[string]any))
			}
			return batches
		}
		if key := differing(read(t.Context()), read(lending)); key != "" {
			t.Fatalf("%s\n%s differs", spellRecipe(keys), key)
		}
	}
}
