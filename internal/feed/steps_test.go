package feed

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func inUnit(unit string, s *timef.Signal) *timef.Signal {
	s.Spec.Type, s.Spec.Unit = s.Spec.Type+"_"+strings.ToLower(unit), unit
	return s
}

func dated(date, zone string, record *timef.Record) *timef.Record {
	record.Clock = &timef.Clock{Start: new(must(time.Parse(time.RFC3339, date)).UnixMicro()), Zone: zone}
	return record
}

func TestAliasesDerivedChannelsAndReferences(t *testing.T) {
	data := write(t,
		recordOf(inUnit("millivolt", counting("C3-A2", 1, 2)), inUnit("microvolt", counting("M", 1000, 2)), inUnit("kelvin", counting("T", 0, 2))),
		recordOf(inUnit("microvolt", counting("C3-M2", 4000, 2)), inUnit("microvolt", counting("M", 0, 2)), inUnit("degree_Celsius", counting("T", 0, 2))),
	)
	const aliased = "aliases: {EEG: [C3-A2, C3-M2]}\nexclude: [T]\n"
	check(t, data,
		aliased+"channels = [EEG M]\nvalues = [1 2 1000 1001 4 4.001 0 1]",
		aliased+"units: uV\nvalues = [1000 2000 1000 1001 4000 4001 0 1]",
		aliased+"units: {M: mV}\nwhere: record_id = 1\nvalues = [1 2 1 1.001]",
		aliased+"derive: {d: [M, EEG]}\nchannels: [d]\nvalues = [0 -999 -4000 -4000]",
		aliased+"units: uV\nreference: average\nvalues = [0 499.5 0 -499.5 2000 2000 -2000 -2000]",
		aliased+"channels: [EEG]\nreference: [M]\nvalues = [0 0.999 4 4]",
		"channels: [T]\nvalues = [0 1 273.15 274.15]",
		"channels: [M, T]\nunits: uV\n"+`! r.yaml:2: units: "T" of record 1 is in kelvin, which cannot be converted to microvolt`,
		"channels: [M, T]\nreference: average\n! which cannot be converted",
		"channels: [M]\nreference: average\n! it takes two channels or more",
		"channels: [M]\nreference: [A1]\n"+`! in record 1, there is no channel "A1"`,
		"channels: [M]\nreference: [C3-M2]\nmissing_channels: skip\nvalues = [-4000 -4000]",
		"channels: [M]\nreference: [A1]\nmissing_channels: skip\n"+`! there is no channel "A1"`,
		"channels: [M]\nderive: {d: [M, N]}\n"+`! derive.d: no record has both "M" and "N"`,
		"aliases: {x: [C3-A2, T]}\nchannels: [x]\n! is in millivolt in record 1 and in degree_Celsius in record 2, which cannot be converted",
		"aliases: {x: [C3-A2, T]}\nchannels: [x]\nnormalize: record\nvalues = [-1 1 -1 1]",
		"channels: [M]\nfilter: [{lowpass: 3}]\n"+`! r.yaml:2: filter: "M" of record 1: a signal at 1 Hz`,
	)
	parts := []*Examples{examplesOf(t, data, "{channels: [T], where: record_id = 2}", Options{}), examplesOf(t, data, "{channels: [T], where: record_id = 1}", Options{})}
	mixed := batchesOf(t, must(Mix(t.Context(), parts, MixOptions{})), nil, loader.Options{BatchSize: 2, Epochs: 1})
	if got := spelled(mixed[0]["values"]); got != "[0 1 -273.15 -272.15]" {
		t.Errorf("a mix of degrees Celsius and kelvin has %s", got)
	}
}

func TestResampling(t *testing.T) {
	stamps := timef.IrregularAxis([]int64{0, 10 * second, 70 * second, 250 * second})
	data := write(t, dated("2024-01-01T00:00:45Z", "", recordOf(
		channelOf("x", stamps, 1, 2, nan, 4), channelOf("state", stamps, "a", "b", "b", "c"), channelOf("on", stamps, false, true, true, false),
		channelOf("flat", everySeconds(30), slices.Repeat([]float32{20}, 9)...))))
	const x = "channels: [x]\nresample: {freq: 1min, "
	check(t, data,
		x+"method: sum}\nvalues = [3 0 0 0 4]\nmask = [true false false false true]",
		x+"method: min}\nvalues = [1 0 0 0 4]",
		x+"method: max, align: clock}\ntimestamps: true\nvalues = [2 0 0 0 4]\ntime = [-45000000 15000000 75000000 135000000 195000000]",
		x+"method: hold}\nvalues = [1 2 2 2 2]",
		x+"method: hold, max_age: 2min}\nmask = [true true true false false]",
		x+"method: hold}\nlabel: {from: state, every: step}\nlabel = [0 1 1 1 1]",
		x+"method: hold}\nwindow: 1\nlabel: state\nlabel = [0 1 1 1 1]",
		x+"method: hold, max_age: 1min}\nlabel: {from: state, every: step}\nlabel = [0 1 1 -100 -100]",
		x+"method: hold}\nwindow: 1\nlabel: on\nlabel = [0 1 1 1 1]\nclasses = [false true]",
		x+"method: mean}\ncovariates: {past_only: [state]}\npast_only_codes = [1 2 2 2 2]",
		"channels: [x, flat]\nresample: {freq: 2min, method: {default: hold, flat: sum}}\nvalues = [1 2 2 80 80 20]",
		"channels: [flat]\nresample: 1min\nvalues = [20 20 20 20 20]",
		"channels: [flat]\nresample: {freq: 1h30min, method: mean}\nvalues = [20]",
		"channels: [x]\nfilter: [{lowpass: 0.01}]\n"+`! "x" of record 1 has irregular times, and a filter needs a rate`,
	)
	ones := func(n int) *timef.Signal {
		return channelOf("x", everySeconds(3600), slices.Repeat([]float32{1}, n)...)
	}
	check(t, write(t, dated("2024-03-30T00:00:00+01:00", "Europe/Berlin", recordOf(ones(95)))),
		"resample: {freq: 1d, method: sum}\nvalues = [24 23 24 24]",
		"resample: {freq: daily, method: sum}\nwindow: 2d\ncalendar: [weekday]\nvalues = [24 23 24 24]\ncalendar = [0.33333334 0.5 -0.5 -0.33333334]",
		"resample: {freq: 24h, method: sum}\nvalues = [24 24 24 23]",
		"resample: {freq: 1mo, method: sum}\nvalues = [47 48]",
		"resample: {freq: 1w, method: sum, align: clock}\nvalues = [47 48]",
		"window: 1d\nlength = [24 23 24 24]",
		"resample: 1d\n! which poly cannot make",
	)
}

func TestFoldsStrataAndStableSplits(t *testing.T) {
	var records []any
	for i := range 60 {
		records = append(records, recordOf(counting("x", i, 1), "subject", fmt.Sprint("s", i/2), "ill", i < 12, "n", i))
	}
	data := write(t, records...)
	in := func(text, split string) []int64 {
		return column(batchesOf(t, examplesOf(t, data, text, Options{Split: split}), nil, loader.Options{BatchSize: 100}), "record")
	}
	for _, extra := range []string{"", ", stratify: ill", ", stable: true"} {
		var tested []int64
		for fold := range 3 {
			text := fmt.Sprintf("splits: {by: subject, folds: 3, fold: %d, validation: 0.25%s}", fold, extra)
			test, all := in(text, "test"), slices.Concat(in(text, "train"), in(text, "validation"), in(text, "test"))
			if slices.Sort(all); len(slices.Compact(all)) != 60 || len(all) != 60 {
				t.Errorf("%s: the splits hold %v", text, all)
			}
			ill := len(slices.DeleteFunc(slices.Clone(test), func(record int64) bool { return record >= 12 }))
			if tested = append(tested, test...); strings.Contains(extra, "stratify") && (ill != 4 || len(test) != 20) {
				t.Errorf("%s: %d of the %d tested records are ill", text, ill, len(test))
			}
		}
		if slices.Sort(tested); len(tested) != 60 || len(slices.Compact(tested)) != 60 {
			t.Errorf("folds%s test %v", extra, tested)
		}
	}
	const stable = "splits: {by: subject, train: 0.6, test: 0.4, stable: true}"
	early := slices.DeleteFunc(in(stable, "test"), func(record int64) bool { return record >= 30 })
	if before := in("where: n < 30\n"+stable, "test"); !slices.Equal(before, early) {
		t.Errorf("a stable test split had %v, and after growing %v", before, early)
	}
	check(t, data, "splits: {by: subject, folds: 31}\n! splits.folds: there are 31 folds, but only 30 values of subject")
}

func TestEventsAndLabelsByStep(t *testing.T) {
	event := func(name, text string, from, to float64) *timef.Annotation {
		return timef.Event(name, timef.Text(text), int64(from*second), int64(to*second))
	}
	data := write(t, recordOf(channelOf("x", everySeconds(1), float32(0), 1, 2, 3, 10, 5, 6, 7, 8, 9, 10, 11),
		event("beat", "N", 0, 0), event("beat", "V", 3.6, 3.6), event("beat", "N", 5, 5), event("beat", "+", 8, 8),
		event("stage", "W", 0, 5), event("stage", "N1", 5, 8), event("stage", "W", 8, 11), event("stage", "spike", 1, 2)))
	const around = "window: {around: beat, from: -1, to: 2}\n"
	check(t, data,
		around+"label: {from: beat, map: {N: N, V: V, +: null}}\nstart = [3 4]\nlabel = [1 0]\nsplits = [{all 2 [1 1] map[edge:1 unlabelled:1]}]",
		around+"baseline: [-1, 0]\nvalues = [0 7 2 0 -5 -4 0 1 2]",
		around+"baseline: [null, 1s]\nnormalize: {over: window, method: mean_abs}\nloc = [6.5 7.5 7.5]",
		around+"splits: {by: time, train: [0, 6], test: [6, null]}\nstart = [3 7]",
		around+"baseline: [-2, 0]\n! lie between the window's from and to",
		"window: {around: beat, from: -1, to: 2, max_range: 4}\nstart = [7]",
		"window: {around: beats, to: 2}\n"+`! (did you mean "beat"?)`,
		"label: {from: stage, every: step}\nclasses = [N1 W spike]\nlabel = [1 2 1 1 1 0 0 0 1 1 1 -100]",
		"label: {from: stage, every: 3s}\nwindow: 6\nlabel = [1 1 0 1]",
		"label: {from: stage, every: 2, reduce: last}\nwindow: {size: 4, horizon: 3, min_size: 1, stride: 8}\nlabel = [-100 1 0 1]\nfuture_label = [1 1 1 -100]",
		"label: {from: beat, every: step, widen: 1s, default: none, map: {N: N, V: N, +: null}, classes: [none, N]}\nlabel = [1 1 1 1 1 1 1 -100 -100 -100 0 0]",
		"label: {from: stage, only: [W]}\nwindow: {size: 2, stride: 1}\nstart = [2 3 8 9 10]",
		"label: {from: stage, only: {train: [W]}}\nwindow: 2\nsplits: {by: time, train: 0.5, test: 0.5}\nstart = [2 6 8 10]",
		"label: {from: stage, only: {tran: [W]}}\nsplits: {by: time, train: 0.5, test: 0.5}\n! label.only",
		"label: {from: stage, every: step}\nwindow: 6\nsplits = [{all 2 [2 2 1] map[]}]",
		"label: stage\ntrim: [W, N1, spike]\n! trim: leaves nothing",
		"label: stage\nbalance: true\nwindow: {size: 2, per_record: 1}\n! balance: needs examples that keep their class",
		"label: {from: stage, only: [w]}\n"+`! label.only: "w" is not among the classes`,
		"label: {from: stage, reduce: max}\n! label.reduce: max needs the order of the labels",
		"label: stage\ntrim: {label: [W, spike], keep: 1s}\nvalues = [10 5 6 7 8]",
		"label: stage\ntrim: {label: [W, spike], keep: 1s}\nwindow: 2\nsplits: {by: time, train: 0.4, test: 0.6}\nstart = [4 6]",
	)
}

func TestCropsOfLabelledRecordsAreBalanced(t *testing.T) {
	var records []any
	for _, kind := range []string{"a", "a", "a", "b"} {
		records = append(records, recordOf(counting("x", 0, 50), "kind", kind))
	}
	e := examplesOf(t, write(t, records...), "{label: kind, balance: true, window: {size: 5, stride: 1, per_record: 6}}", Options{})
	labels := tensor.Data[int64](batchesOf(t, e, nil, loader.Options{BatchSize: 24})[0]["label"].(*tensor.Tensor))
	if slices.Sort(labels); slices.Index(labels, 1) != 12 {
		t.Errorf("the labels are %v", labels)
	}
}

func TestScalers(t *testing.T) {
	data := write(t, recordOf(
		channelOf("x", everySeconds(1), 1, 2, nan, 4, 9, 100), channelOf("y", everySeconds(1), float32(-2), 2, -2, 2, -2, 2),
		channelOf("near", everySeconds(1), 0.3, math.Nextafter(0.3, 1), 0.3, 0.3, 0.3, 0.4),
		channelOf("counter", everySeconds(1), 5e9, 5e9+1, 5e9+2, 5e9+3, 5e9+4, 5e9+5), channelOf("huge", everySeconds(1), 1, 2, 3, 4, 5, 1e39)))
	const split = "splits: {by: time, train: [0, 5], test: [5, 6]}\n@ test\n"
	for _, over := range []string{"train", "record"} {
		keys := split + "channels: [x, y]\nnormalize: {over: " + over
		check(t, data,
			keys+", method: robust}\nloc = [3 -2]\nscale = [3.5 4]",
			keys+", method: minmax, except: [y]}\nloc = [1 0]\nscale = [8 1]\nvalues = [12.375 2]",
			keys+", method: mean_abs}\nloc = [0 0]\nscale = [4 2]",
			split+"channels: [near]\nnormalize: "+over+"\nvalues = [0.1]",
		)
	}
	check(t, data,
		"channels: [x, y]\nwindow: 3\nfill: {default: ffill, x: nan}\nvalues = [1 2 NaN -2 2 -2 4 9 100 2 -2 2]",
		"channels: [x]\nfill: .nan\npad: 7\nvalues = [1 2 NaN 4 9 100 NaN]",
		"channels: [x]\nfill: nan\npack: 7\nvalues = [1 2 NaN 4 9 100 NaN]",
		"channels: [counter]\nwindow: 6\n"+`! normalize: "counter" runs from 5e+09 to 5.000000005e+09`,
		"channels: [counter]\nnormalize: {over: window, method: minmax}\nvalues = [0 0.2 0.4 0.6 0.8 1]",
		"channels: [huge]\n! which float32 would turn infinite; scale it with normalize",
		"channels: [x]\nnormalize: {over: window, except: [z]}\n"+`! normalize.except: "z" is not among the channels`,
		"channels: [x]\nnormalize: record\nwindow: {size: 2, horizon: 1}\nsplits: {by: record, train: 1}\n! use normalize: window or normalize: train",
	)
}

// More values than a search holds at once, with many ties in one channel.
func TestRobustScalingOfMuchData(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	smooth, coarse := make([]float64, 700_002), make([]float64, 700_002)
	for i := range smooth {
		smooth[i], coarse[i] = random.NormFloat64()*1e-3, float64(random.IntN(7)-3)
	}
	data := write(t, recordOf(channelOf("smooth", everySeconds(1), smooth...), channelOf("coarse", everySeconds(1), coarse...)))
	learned := examplesOf(t, data, "{window: 9, splits: {by: record, train: 1}, normalize: {over: train, method: robust}}", Options{}).parts[0].Fit.Scalings
	for name, values := range map[string][]float64{"smooth": smooth, "coarse": coarse} {
		slices.Sort(values)
		quantile := func(share float64) float64 {
			whole, rest := math.Modf(share * float64(len(values)-1))
			return values[int(whole)]*(1-rest) + values[int(whole)+1]*rest
		}
		if by := learned[name]; math.Abs(by.Loc-quantile(0.5)) > 1e-15 || math.Abs(by.Scale-quantile(0.75)+quantile(0.25)) > 1e-15 {
			t.Errorf("%s has %+v, and quartiles of %v, %v and %v", name, by, quantile(0.25), quantile(0.5), quantile(0.75))
		}
	}
}

func shop(first int, region string, holidays ...string) *timef.Record {
	day := everySeconds(86400)
	sales := []float64{float64(first), float64(first + 1), float64(first + 2), float64(first + 3), nan, nan}
	return dated("2024-01-01T00:00:00Z", "", recordOf(channelOf("sales", day, sales...), channelOf("price", day, 1.0, 3, 1, 3, 5, 7),
		channelOf("holiday", day, holidays...), "region", region, "area", first, "ahead", 1+first%3))
}

func TestForecastingKeys(t *testing.T) {
	data := write(t, shop(0, "north", "no", "no", "eve", "xmas", "no", "new"), shop(10, "east", "no", "no", "no", "no", "no", "no"))
	const roles = "covariates: {known: [price, holiday], static: [region, area]}\n"
	check(t, data,
		roles+`window: {size: 2, horizon: 2, at: end}
		calendar: auto
		normalize: window
		channels = [sales]
		values = [-1 1 -1 1]
		future_mask = [false false false false]
		known_values = [1 3 1 3]
		known_future_values = [5 7 5 7]
		known_future_codes = [2 0 2 2]
		static_values = [0 10]
		static_codes = [2 1]`,
		roles+`window: {size: 1, horizon: 1}
		splits: {by: time, train: 0.5, test: 0.5}
		normalize: {over: window, except: [area]}
		@ test
		start = [1 2 1 2]
		known_future_values = [-1 1 -1 1]
		known_future_codes = [0 0 1 1]
		static_values = [0 0 10 10]`,
		roles+"window: {size: 2, horizon: 3, at: end}\n"+`! "price" of record 1 is known for 2 steps after the last target, and the horizon is 3`,
		roles+"window: {size: all, horizon: 1, last: 2}\nvalues = [0 0 1 0 1 2 0 10 11 10 11 12]\nlength = [2 3 2 3]",
		roles+"window: {size: 2, horizon: ahead, last: 1}\nfuture_values = [3 0 12 13]\nfuture_mask = [true false true true]",
		roles+"window: {size: 1, horizon: 1, at: [2024-01-04, 2024-01-02]}\nfuture_values = [1 3 11 13]",
		roles+"window: {size: 1, horizon: 1, at: [2025-01-01]}\n! the origin 2025-01-01 is outside the data",
		"covariates: {past_only: [price, holiday]}\nwindow: {size: 2, horizon: 3, at: end}\ncalendar: [day]\nwhere: area = 0\n"+
			"past_only_codes = [1 3]\nfuture_calendar = [-0.36666667 -0.33333334 -0.3]",
		"channels: [sales]\ncovariates: {known: [sales]}\n! a channel is either a target or a covariate",
	)
	part := func(horizon string) *Examples {
		return examplesOf(t, data, "{channels: [price], window: {size: 1, last: 1, horizon: "+horizon+"}}", Options{})
	}
	mix := must(Mix(t.Context(), []*Examples{part("3"), part("ahead")}, MixOptions{}))
	if got := spelled(batchesOf(t, mix, nil, loader.Options{BatchSize: 4, Epochs: 1})[0]["future_values"]); got != "[3 5 7 7 0 0 3 5 7 5 7 0]" {
		t.Errorf("a mix of horizons has the futures %s", got)
	}
	lengths := map[int64]int{}
	drawn := examplesOf(t, data, "{channels: [price], window: {size: [2, 4], horizon: 1, last: 1}}", Options{})
	for _, length := range column(batchesOf(t, drawn, nil, loader.Options{BatchSize: 100, Epochs: 300}), "length") {
		lengths[length]++
	}
	if len(lengths) != 3 || min(lengths[2], lengths[3], lengths[4]) < 160 {
		t.Errorf("the lengths were drawn %v times", lengths)
	}
}

func TestAFitPreparesNewDataAsTheOld(t *testing.T) {
	const keys = "covariates: {known: [price, holiday], static: [region]}\nnormalize: train\nlabel: region\n"
	old := write(t, shop(0, "north", "no", "no", "eve", "no", "no", "no"), shop(4, "east", "no", "no", "no", "no", "no", "no"))
	path := filepath.Join(t.TempDir(), "fit.json")
	trained := examplesOf(t, old, keys+"splits: {by: record, train: 1}", Options{})
	if err := trained.SaveFit(path); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(trained.Categories()); got != "map[holiday:[eve no] region:[east north]]" {
		t.Errorf("the categories are %s", got)
	}
	fitted := keys + fmt.Sprintf("fit: %q\n", path)
	check(t, write(t, shop(100, "north", "xmas", "eve", "no", "no", "no", "no")),
		fitted+"loc = [3.5]\nclasses = [east north]\nlabel = [1]\nstatic_codes = [2]\nknown_codes = [0 1 2 2 2 2]",
		strings.Replace(fitted, "train", "{over: train, method: robust}", 1)+"! fit: holds statistics of the method zscore",
	)
	check(t, old, strings.Replace(fitted, "label: region\n", "", 1)+"classes = [east north]")
	if err := os.WriteFile(path, []byte("{}"), 0o666); err != nil {
		t.Fatal(err)
	}
	check(t, old, fitted+"! is not a file that save_fit wrote")
}

func TestShufflingAndMixingAskWhatIsMeant(t *testing.T) {
	data := write(t, recordOf(counting("x", 0, 12), "tags", []string{"a"}), recordOf(counting("x", 0, 4), "tags", []string{"a", "b"}))
	const text = "{window: 2, splits: {by: time, train: 0.5, test: 0.5}}"
	if _, err := examplesOf(t, data, text, Options{}).Batches(t.Context(), new(true), loader.Options{}); !errors.Is(err, timef.ErrInvalid) ||
		!strings.Contains(err.Error(), "the splits train, test") {
		t.Errorf("shuffling several splits gives %v", err)
	}
	parts := []*Examples{examplesOf(t, data, text, Options{Split: "all"}), examplesOf(t, data, "window: 4", Options{})}
	once := loader.Options{BatchSize: 100, Epochs: 1}
	if _, err := must(Mix(t.Context(), parts, MixOptions{})).Batches(t.Context(), nil, once); !strings.Contains(fmt.Sprint(err), `weights="size"`) {
		t.Errorf("an epoch of unequal parts gives %v", err)
	}
	seen, pass := map[string]bool{}, batchesOf(t, must(Mix(t.Context(), parts, MixOptions{BySize: true})), new(true), once)
	for i, part := range column(pass, "dataset") {
		seen[fmt.Sprint(part, column(pass, "record")[i], column(pass, "start")[i])] = true
	}
	if len(seen) != 12 || len(column(pass, "dataset")) != 12 {
		t.Errorf("a pass by size has %d distinct examples of 12", len(seen))
	}
	balanced := examplesOf(t, data, "{window: 1, label: {from: tags, map: {a: null, b: b}}, balance: true}", Options{})
	if records := column(batchesOf(t, balanced, nil, once), "record"); len(slices.DeleteFunc(records, func(r int64) bool { return r == 0 })) != 8 {
		t.Errorf("balancing a list drew the rare class %d times of 16", len(records))
	}
}

func TestAMixSettlesItsUnits(t *testing.T) {
	large, small := write(t, recordOf(inUnit("millivolt", counting("x", 1, 2)))), write(t, recordOf(inUnit("microvolt", counting("x", 3000, 2))))
	for texts, want := range map[[2]string]string{
		{"", ""}:          "[1 2 3 3.001]",
		{"", "units: uV"}: "[1000 2000 3000 3001]",
		{"window: {size: 2, max_range: 5}", "window: {size: 2, max_range: 5}"}:    "[1 2 3 3.001]",
		{"window: {size: 2, max_range: 5}", "window: {size: 2, max_range: 5000}"}: "give all parts the same units",
		{"", "augment: [{noise: 5}]"}:                                             "give all parts the same units",
	} {
		mix, err := Mix(t.Context(), []*Examples{examplesOf(t, large, texts[0], Options{}), examplesOf(t, small, texts[1], Options{})}, MixOptions{})
		got := fmt.Sprint(err)
		if err == nil {
			got = spelled(batchesOf(t, mix, nil, loader.Options{BatchSize: 2, Epochs: 1})[0]["values"])
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", texts, got, want)
		}
	}
}

func meanAndDeviation(values []float32) (mean, deviation float64) {
	for _, value := range values {
		mean += float64(value) / float64(len(values))
	}
	for _, value := range values {
		deviation += (float64(value) - mean) * (float64(value) - mean) / float64(len(values))
	}
	return mean, math.Sqrt(deviation)
}

func TestAugmentationsHaveTheirDistributions(t *testing.T) {
	const n, rows = 100, 3000
	level := func(name string, value float32) *timef.Signal {
		return channelOf(name, everySeconds(1), slices.Repeat([]float32{value}, n)...)
	}
	holed := slices.Repeat([]float32{1}, n)
	holed[7] = float32(nan)
	data := write(t,
		recordOf(level("x", 1), counting("ramp", 0, n), channelOf("holed", everySeconds(1), holed...), "kind", "one", "split", "train"),
		recordOf(level("x", 0), counting("ramp", 0, n), level("holed", 1), "kind", "zero", "split", "train"),
		recordOf(level("x", 9), counting("ramp", 0, n), level("holed", 1), "kind", "one", "split", "test"),
		recordOf(level("x", 9), counting("ramp", 0, n), level("holed", 1), "kind", "one", "split", "Dev"))
	read := func(keys, split string) map[string]any {
		e := examplesOf(t, data, "{"+keys+"}", Options{Split: split})
		return batchesOf(t, e, nil, loader.Options{BatchSize: rows, Epochs: rows / int(e.Len())})[0]
	}
	floats := func(batch map[string]any, key string) []float32 {
		return tensor.Data[float32](batch[key].(*tensor.Tensor))
	}
	atStep := func(values []float32, step int) (all []float32) {
		for row := range slices.Chunk(values, n) {
			all = append(all, row[step])
		}
		return all
	}
	for _, c := range []struct {
		entry           string
		step            int
		mean, deviation float64
	}{
		{"{noise: 0.5}", 3, 1, 0.5}, {"{noise: 0.5, p: 0.25}", 99, 1, 0.25}, {"{scale: 0.2}", 3, 1, 0.2}, {"flip", 3, -1, 0},
		{"{flip: false, p: 1}", 3, 1, 0}, {"{flip: 0.5}", 3, 0, 1}, {"{noise: 0}", 3, 1, 0}, {"{mixup: 0.0}", 3, 1, 0},
		{"{flip: true, p: 0.5}", 3, 0, 1}, {"{wander: 0.3}", 0, 1, 0.3}, {"{mask: 0.5}", 25, 1 - 26.0/51, 0.5}, {"{drop_channels: 0.2}", 3, 0.8, 0.4},
	} {
		values := floats(read("channels: [x], where: record_id = 1, augment: ["+c.entry+"]", "train"), "values")
		if mean, deviation := meanAndDeviation(atStep(values, c.step)); math.Abs(mean-c.mean) > 0.05*c.deviation+1e-6 || math.Abs(deviation-c.deviation) > 0.06*c.deviation+1e-6 {
			t.Errorf("%s gives a mean of %.3f and a deviation of %.3f", c.entry, mean, deviation)
		}
		if step := math.Abs(float64(values[51] - values[50])); step > 0.1 && strings.Contains(c.entry, "wander") || step > 0 && strings.Contains(c.entry, "scale") {
			t.Errorf("%s changes by %v from one step to the next", c.entry, step)
		}
	}
	const all = "augment: [{warp: 0.2}, {noise: 1}, {wander: 1}, {scale: 1}, {mixup: 0.4}]"
	for _, split := range []string{"test", "Dev"} {
		if _, deviation := meanAndDeviation(floats(read("channels: [x], label: kind, "+all, split), "values")); deviation > 1e-6 {
			t.Errorf("the split %s is augmented", split)
		}
	}
	padded := read("channels: [holed], where: record_id = 1, pad: 102, "+all, "train")
	for cell, isObserved := range tensor.Data[bool](padded["mask"].(*tensor.Tensor)) {
		if step := cell % 102; isObserved != (step != 7 && step < n) || !isObserved && floats(padded, "values")[cell] != 0 {
			t.Fatalf("step %d is %v and observed: %v", step, floats(padded, "values")[cell], isObserved)
		}
	}
	warped := read("channels: [ramp], label: {from: ramp, every: step}, augment: [{warp: 0.2}]", "train")
	for cell, value := range floats(warped, "values") {
		if step := cell % n; math.Abs(float64(value-floats(warped, "label")[cell])) > 0.5001 || step%99 == 0 && math.Abs(float64(value)-float64(step)) > 1e-4 {
			t.Fatalf("warped step %d has the value %v and the label %v", step, value, floats(warped, "label")[cell])
		}
	}
	if mean, deviation := meanAndDeviation(atStep(floats(warped, "values"), 50)); math.Abs(mean-50) > 0.5 || deviation < 2 || deviation > 6 {
		t.Errorf("the middle step is warped to %.2f ± %.2f", mean, deviation)
	}
	blended := read("channels: [x], label: kind, augment: [{mixup: 0.4}]", "train")
	weights := atStep(floats(blended, "values"), 0)
	for row, weight := range weights {
		if shares := floats(blended, "label")[2*row:]; shares[0] != weight || math.Abs(float64(shares[0]+shares[1]-1)) > 1e-6 {
			t.Fatalf("a blend with the value %v has the shares %v", weight, shares[:2])
		}
	}
	if mean, deviation := meanAndDeviation(weights); math.Abs(mean-0.5) > 0.02 || math.Abs(deviation-math.Sqrt(1/7.2)) > 0.01 {
		t.Errorf("the weights of mixup are %.3f ± %.3f", mean, deviation)
	}
}

func TestCountedClassesAreThoseOfTheExamples(t *testing.T) {
	random, states := rand.New(rand.NewPCG(6, 6)), []int8{}
	for len(states) < 3000 {
		states = append(states, slices.Repeat([]int8{int8(random.IntN(4))}, 1+random.IntN(70))...)
	}
	data := write(t, recordOf(counting("x", 0, len(states)), channelOf("state", everySeconds(1), states...)))
	for _, reduce := range []string{"majority", "last", "max"} {
		for _, window := range []string{"{size: 50, stride: 1, min_size: 9}", "{size: 90, stride: 3, horizon: 5, min_size: 1}"} {
			e := examplesOf(t, data, "{label: {from: state, map: {0: 0, 1: 1, 2: 2, 3: null}, classes: [0, 1, 2], reduce: "+reduce+"}, window: "+window+"}", Options{})
			want := make([]int64, 3)
			for _, class := range column(batchesOf(t, e, nil, loader.Options{BatchSize: 999}), "label") {
				want[class]++
			}
			if got := must(e.Counts(t.Context()))[0].Splits[0].Classes; !slices.Equal(got, want) {
				t.Errorf("%s over %s: counted %v, and read %v", reduce, window, got, want)
			}
		}
	}
}
