package feed

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

func TestASplitEndsAtItsDateWithinABin(t *testing.T) {
	steps := slices.Concat(slices.Repeat([]float32{1}, 25), slices.Repeat([]float32{1000}, 15))
	data := write(t, dated("2024-01-01T00:00:00Z", "", recordOf(channelOf("x", everySeconds(1), steps...), channelOf("y", everySeconds(1), steps...))))
	for _, cut := range []string{"25s", "2024-01-01T00:00:25Z", "-15s"} {
		splits := "channels: [x]\nsplits: {by: time, train: [0, " + cut + "], test: [" + cut + ", null]}\n"
		check(t, data,
			splits+"@ train\nresample: {freq: 10s, method: max}\nvalues = [1 1 1]",
			splits+"@ train\nresample: {freq: 10s, method: mean}\nnormalize: train\nloc = [1]",
			splits+"@ train\nresample: 10s\nvalues = [1 1 1]",
			splits+"@ train\nresample: {freq: 10s, method: mean}\nlabel: {from: y, every: step, reduce: max}\nlabel = [1 1 1]",
			splits+"@ test\nresample: {freq: 10s, method: mean}\nvalues = [1000]",
		)
	}
	check(t, data, "channels: [x]\nsplits: {by: time, train: [0, 25s]}\nresample: {freq: 1min, method: sum}\nvalues = [25]")
}

func TestTheLastTargetIsTheLastThatWasMeasured(t *testing.T) {
	sales := slices.Concat(slices.Repeat([]float64{5}, 120), slices.Repeat([]float64{nan}, 20))
	data := write(t, recordOf(channelOf("sales", everySeconds(1), sales...), counting("price", 0, 140)))
	for _, method := range []string{"poly", "mean", "hold"} {
		keys := "channels: [sales]\ncovariates: {known: [price]}\nresample: {freq: 4s, method: " + method + "}\n"
		check(t, data,
			keys+"window: {size: 2, horizon: 2, at: end}\nstart = [28]\nvalues = [5 5]\nknown_future_mask = [true true]\nfuture_mask = [false false]",
			keys+"window: {size: 2, horizon: 2, at: end}\nnormalize: window\nfuture_mask = [false false]",
			keys+"window: {size: 2, horizon: 2, last: 1}\nstart = [26]\nfuture_values = [5 5]",
		)
	}
}

func TestTargetsThatEndWithinAStepEndTheirRecordThere(t *testing.T) {
	sales := slices.Concat(slices.Repeat([]float64{5}, 118), slices.Repeat([]float64{nan}, 22))
	data := write(t, recordOf(channelOf("sales", everySeconds(1), sales...), counting("price", 0, 140)))
	const keys = "channels: [sales]\ncovariates: {known: [price]}\n"
	check(t, data,
		keys+"resample: 4s\nwindow: {size: 2, horizon: 2, at: end}\nstart = [28]\nvalues = [5 5]",
		keys+"resample: 4s\nwindow: {size: 2, horizon: 2, last: 1}\nstart = [26]\nfuture_values = [5 5]",
	)
	for freq, want := range map[string]int{"4s": 1, "2s": 0} {
		var got notes
		text := keys + "window: {size: 2, horizon: 2, at: end}\nresample: {method: sum, freq: " + freq + "}"
		must(New(progress.With(t.Context(), &got), data, must(Grammar.Parse([]byte(text), "")), Options{}))
		if strings.Count(fmt.Sprint(got), "covers only part") != want {
			t.Errorf("sums over %s have the notes %q", freq, got)
		}
	}
}

func TestALabelHasOneUnit(t *testing.T) {
	data := write(t,
		recordOf(counting("x", 0, 2), inUnit("kilowatt", counting("power", 1, 2)), inUnit("kelvin", counting("other", 1, 2))),
		recordOf(counting("x", 0, 2), inUnit("watt", counting("power", 500, 2)), inUnit("watt", counting("other", 1, 2))),
	)
	const labelled = "channels: [x]\nlabel: {from: power, reduce: last}\n"
	check(t, data,
		labelled+"label = [2 0.501]",
		labelled+"units: {power: W}\nlabel = [2000 501]",
		"channels: [x]\nlabel: other\nnormalize: record\n! which cannot be converted",
	)
	parts := []*Examples{examplesOf(t, data, labelled+"where: record_id = 2", Options{}), examplesOf(t, data, labelled+"where: record_id = 1", Options{})}
	mixed := batchesOf(t, must(Mix(t.Context(), parts, MixOptions{})), nil, loader.Options{BatchSize: 2, Epochs: 1})
	if got := spelled(mixed[0]["label"]); got != "[501 2000]" {
		t.Errorf("a mix of watts and kilowatts has the labels %s", got)
	}
}

func TestADifferenceOfTemperaturesHasNoZeroPoint(t *testing.T) {
	data := write(t,
		recordOf(inUnit("degree_Celsius", counting("in", 20, 1)), inUnit("degree_Celsius", counting("out", 15, 1))),
		recordOf(inUnit("degree_Fahrenheit", counting("in", 59, 1)), inUnit("degree_Fahrenheit", counting("out", 41, 1))),
	)
	check(t, data,
		"derive: {d: [in, out]}\nchannels: [d]\nvalues = [5 10]",
		"derive: {d: [in, out]}\nchannels: [d]\nunits: K\nvalues = [5 10]",
		"derive: {d: [in, out], e: [in, d]}\nchannels: [e]\nunits: degC\nvalues = [15 5]",
		"derive: {d: [in, typo]}\nchannels: [d]\n"+`! has no channel typo, from which "d" is made`,
		"aliases: {a: [left, right]}\nchannels: [a]\n"+`! has no channel left, right, from which "a" is made`,
	)
}

func TestAMeasurementHasNoMajorityByDefault(t *testing.T) {
	data := write(t, recordOf(counting("x", 0, 40), counting("y", 100, 40), channelOf("state", everySeconds(1), slices.Repeat([]float32{1, 0, 1, 1}, 10)...)))
	check(t, data,
		"channels: [x]\nwindow: 20\nlabel: y\n! set reduce to mean, last or max",
		"channels: [x]\nresample: {freq: 20s, method: mean}\nlabel: {from: y, every: step}\n! set reduce to mean, last or max",
		"channels: [x]\nwindow: 20\nlabel: {from: y, reduce: mean}\nlabel = [109.5 129.5]",
		"channels: [x]\nwindow: 20\nlabel: {from: y, reduce: majority}\nlabel = [100 120]",
		"channels: [x]\nwindow: {size: 2, stride: 30}\nlabel: {from: y, every: step}\nlabel = [100 101 130 131]",
		"channels: [x]\nwindow: 20\nlabel: state\nlabel = [1 1]",
	)
}

func TestBalanceSparesHeldOutSplits(t *testing.T) {
	var records []any
	for _, class := range []string{"a", "a", "a", "b"} {
		records = append(records, recordOf(counting("x", 0, 2), "class", class, "split", "test"))
	}
	check(t, write(t, records...), "label: class\nbalance: true\n@ test\nrecord = [0 1 2 3]")
}

func TestHugeHorizonsAndPacksAreRefused(t *testing.T) {
	check(t, write(t, recordOf(counting("x", 0, 20))),
		"window: {size: 10, horizon: 100000000, at: end}\n! window.horizon: is 100000000 steps",
		"pack: {length: 100000000}\n! pack.length: is 100000000 steps",
	)
}

func TestLabelsUnderStepsOfACalendar(t *testing.T) {
	const day = 86400 * second
	alarm, load := make([]float32, 91), make([]float32, 91)
	alarm[14], alarm[70] = 1, 1
	for i := range load {
		load[i] = float32(i)
	}
	fault := &timef.Annotation{Name: "fault", Value: timef.Text("yes"), Span: &timef.Span{Kind: timef.TimeInterval, Start: 70 * day, End: 72 * day}}
	days := everySeconds(86400)
	data := write(t, dated("2024-01-01T00:00:00Z", "", recordOf(channelOf("x", days, load...), channelOf("alarm", days, alarm...), channelOf("load", days, load...), fault)))
	const monthly = "channels: [x]\nresample: {freq: 1mo, method: mean}\n"
	check(t, data,
		monthly+"window: 1\nlabel: {from: alarm, reduce: max, classes: [0, 1]}\nlabel = [1 0 1]",
		monthly+"window: 1\nlabel: {from: load, reduce: mean}\nlabel = [15 45 75]",
		monthly+"window: 1\nlabel: {from: fault, default: ok, classes: [ok, 'yes']}\nlabel = [0 0 1]",
		monthly+"window: {around: fault, from: 0, to: 1}\nstart = [2]",
	)
}

func TestTheFutureFollowsTheCalendarOfAShortRecord(t *testing.T) {
	const hour = 3600 * second
	const atEnd = "window: {size: 1, horizon: 2, at: end}\ntimestamps: true\n"
	// The clocks go back during the day of the last step.
	check(t, write(t, dated("2024-10-25T22:00:00Z", "Europe/Berlin", recordOf(channelOf("x", everySeconds(86400), 1., 2)))),
		atEnd+fmt.Sprintf("future_time = [%d %d]", 49*hour, 73*hour))

	business := timef.IrregularAxis([]int64{0, 72 * hour})
	business.CalendarStep = "B"
	check(t, write(t,
		dated("2024-08-02T00:00:00Z", "", recordOf(channelOf("x", business, 1., 2))),
		dated("2024-08-07T00:00:00Z", "", recordOf(channelOf("x", everySeconds(86400), 1., 2))),
	), atEnd+fmt.Sprintf("future_time = [%d %d %d %d]", 96*hour, 120*hour, 48*hour, 120*hour))
}

func TestAForecastOfATaskStartsAfterItsScope(t *testing.T) {
	record := recordOf(counting("x", 0, 10))
	task := &timef.Task{
		Type: timef.TaskAnswer, Inputs: []*timef.Record{record}, Targets: []timef.Target{{Value: timef.Text("a")}},
		Scope: &timef.Span{Kind: timef.TimeInterval, Start: second, End: 4 * second},
	}
	check(t, write(t, record, task), "examples: tasks\nwindow: {size: 2, horizon: 1, at: end}\nvalues = [2 3]")
}

func TestARecordWithoutATrainPartIsScaledByItsContext(t *testing.T) {
	check(t, write(t, dated("2024-01-01T00:00:00Z", "", recordOf(counting("x", 0, 8))), dated("2024-01-01T00:00:04Z", "", recordOf(counting("x", 1000, 4)))),
		"splits: {by: time, train: [0, 2024-01-01T00:00:04Z], test: [2024-01-01T00:00:04Z, null]}\nnormalize: record\n"+
			"window: {size: 2, horizon: 1, last: 1}\n@ test\nloc = [1.5 1001.5]")
}

func TestAFitKeepsOrderCodesAndUnits(t *testing.T) {
	old := write(t, recordOf(inUnit("millivolt", counting("x", 0, 2)), counting("y", 0, 2), channelOf("holiday", everySeconds(1), "0", "a")))
	fresh := write(t, recordOf(counting("y", 5, 2), inUnit("millivolt", counting("x", 7, 2)), channelOf("holiday", everySeconds(1), 0., 3)))
	path, keys := filepath.Join(t.TempDir(), "fit.json"), "univariate: true\ncovariates: {past_only: [holiday]}\nsplits: {by: time, train: 1}\nnormalize: train\n"
	if err := examplesOf(t, old, keys, Options{}).SaveFit(path); err != nil {
		t.Fatal(err)
	}
	keys += fmt.Sprintf("fit: %q\n", path)
	check(t, fresh,
		keys+"channels = [x y]\nvalues = [13 15 9 11]\npast_only_codes = [1 0 1 0]",
		keys+"units: {x: uV}\n"+`! the fit has its statistics for "x" in millivolt`,
	)
}

func TestWhatTrainHasNotSeenIsNotPassedOnUnscaled(t *testing.T) {
	dead := channelOf("dead", everySeconds(1), nan, nan, nan, nan)
	data := write(t, recordOf(counting("x", 0, 4), channelOf("late", everySeconds(1), nan, nan, 1013, 1015), dead))
	const splits, refusal = "splits: {by: time, train: 0.5, test: 0.5}\n@ test\n", `! "late" has no observed step in the train split`
	check(t, data,
		splits+"normalize: train\n"+refusal,
		splits+"normalize: window\nchannels: [x]\ncovariates: {past_only: [late]}\n"+refusal,
		splits+"normalize: {over: train, except: [late]}\nvalues = [3 5 1013 1015 0 0]",
		splits+"normalize: train\nexclude: [late]\nvalues = [3 5 0 0]",
	)

	path, keys := filepath.Join(t.TempDir(), "fit.json"), "normalize: train\nchannels: [x, dead]\n"
	if err := examplesOf(t, data, keys+"splits: {by: time, train: 0.5}", Options{}).SaveFit(path); err != nil {
		t.Fatal(err)
	}
	keys += fmt.Sprintf("fit: %q\n", path)
	check(t, data, keys+"values = [-1 1 3 5 0 0 0 0]")
	check(t, write(t, recordOf(counting("x", 0, 4), counting("dead", 0, 4))), keys+`! "dead" has no observed step in the train split`)

	shops := write(t, recordOf(counting("x", 0, 2), "part", "train"), recordOf(counting("x", 0, 2), "part", "test", "area", 900))
	keys = "splits: {by: part, train: [train], test: [test]}\ncovariates: {static: [area]}\n@ test\n"
	check(t, shops,
		keys+"normalize: train\n! area has no value in the train split",
		keys+"normalize: {over: train, except: [area]}\nstatic_values = [900]",
	)
}

func TestNothingAfterAnOriginReachesAResampledContext(t *testing.T) {
	steps := slices.Concat(slices.Repeat([]float32{1}, 25), slices.Repeat([]float32{1000}, 15))
	data := write(t, dated("2024-01-01T00:00:00Z", "", recordOf(channelOf("x", everySeconds(1), steps...))))
	for _, origin := range []string{"20s", "25s", "2024-01-01T00:00:25Z"} {
		window := "window: {size: 2, horizon: 1, at: [" + origin + "]}\n"
		check(t, data, window+"resample: {freq: 10s, method: sum}\nvalues = [10 10]\nfuture_values = [5005]", window+"resample: 10s\nvalues = [1 1]")
	}
	check(t, data,
		"window: {size: 2, horizon: 1, at: [24500ms]}\nvalues = [1 1]\nfuture_values = [1000]",
		"window: {size: 2, horizon: 1, at: [40s]}\nresample: 10s\n! is outside the data",
		"window: {size: 2, horizon: 1, at: end}\nsplits: {by: time, train: 0.5, test: 0.5}\n@ train\n! forecasts from the end are in the last split",
	)
}

func TestStratifyingByManyValuesKeepsTheFractions(t *testing.T) {
	var records []any
	for i := range 200 {
		records = append(records, recordOf(counting("x", 0, 1), "subject", i/2, "each", i, "of_3", i/3, "of_8", i/8, "of_14", i/14, "rare", min(i/10, 1)))
	}
	data := write(t, records...)
	for _, by := range []string{"record", "subject"} {
		for _, field := range []string{"each", "of_3", "of_8", "of_14", "rare"} {
			text := fmt.Sprintf("splits: {by: %s, train: 0.8, validation: 0.1, test: 0.1, stratify: %s}", by, field)
			for _, split := range []string{"validation", "test"} {
				if n := examplesOf(t, data, text, Options{Split: split}).Len(); n < 18 || n > 22 {
					t.Errorf("%s: %s has %d of 200 records", text, split, n)
				}
			}
		}
	}
	check(t, data, "splits: {by: record, train: 0.8, validation: 0.1, test: 0.1, stratify: rare}\nlabel: {from: rare, classes: [0, 1]}\n"+
		"splits = [{train 160 [8 152] map[]} {validation 20 [1 19] map[]} {test 20 [1 19] map[]}]")
}

func TestAPointEventLabelsTheStepThatItsWindowCountsFrom(t *testing.T) {
	beat := func(micros int64) *timef.Annotation { return timef.Event("beat", timef.Text("N"), micros, micros) }
	data := write(t, recordOf(counting("x", 0, 12), beat(2_300_000), beat(6_700_000)))
	check(t, data, "window: {around: beat, from: 0, to: 2}\nlabel: {from: beat, every: step}\nstart = [2 7]\nlabel = [0 -100 0 -100]")
}

func TestTextStaysInItsBin(t *testing.T) {
	holiday := channelOf("holiday", everySeconds(1), "", "a", "", "", "", "", "b", "a")
	values := must(holiday.Values.Read(t.Context(), 0, 8))
	holiday.Values = timef.ValuesOf(values.WithValidity([]bool{false, true, false, false, false, false, true, true}))
	data, keys := write(t, recordOf(counting("x", 0, 8), holiday)), "covariates: {known: [holiday]}\n"
	check(t, data,
		keys+"resample: {freq: 2s, method: sum}\nknown_codes = [1 0 0 2]",
		keys+"resample: {freq: 2s, method: {holiday: hold, default: sum}}\nknown_codes = [0 1 1 2]",
	)
}

func TestASlowerCovariateGetsAdviceThatWorks(t *testing.T) {
	data, keys := write(t, recordOf(counting("x", 0, 4), channelOf("price", everySeconds(2), 5., 6))), "covariates: {known: [price]}\n"
	check(t, data, keys+"! with method: hold for a slower one", keys+"resample: {freq: 1s, method: hold}\nknown_values = [5 5 6 6]")
}

func TestTheNearestWidenedEventLabelsAStep(t *testing.T) {
	beat := func(text string, at int64) *timef.Annotation {
		return timef.Event("beat", timef.Text(text), at*second, at*second)
	}
	data := write(t, recordOf(counting("x", 0, 10), beat("N", 3), beat("+", 4), beat("V", 6)))
	const keys = "label: {from: beat, every: step, widen: 3s, map: {N: N, V: V, +: null}, classes: "
	check(t, data, keys+"[N, V]}\nlabel = [0 0 0 0 0 1 1 1 1 1]", keys+"[V, N]}\nlabel = [1 1 1 1 1 0 0 0 0 0]")
}

func TestStratifyingUnevenSubjects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var records []any
	for subject := range 14 {
		for i := range 2 + random.IntN(12) {
			class := random.IntN(2)
			if subject < 2 && i < 2 {
				class = 2
			}
			records = append(records, recordOf(counting("x", 0, 1), "subject", subject, "class", class))
		}
	}
	data, tested := write(t, records...), map[string]bool{}
	for seed := range 10 {
		text := fmt.Sprintf("splits: {by: subject, train: 0.6, validation: 0.2, test: 0.2, stratify: class, seed: %d}\nfields: [class]", seed)
		in := func(split, key string) string {
			return spelled(batchesOf(t, examplesOf(t, data, text, Options{Split: split}), nil, loader.Options{BatchSize: 200})[0][key])
		}
		if tested[in("test", "record")] = true; !strings.Contains(in("train", "class"), "2") {
			t.Errorf("%s: train lacks the rare class", text)
		}
	}
	if len(tested) < 6 {
		t.Errorf("ten seeds give %d test splits", len(tested))
	}
}
