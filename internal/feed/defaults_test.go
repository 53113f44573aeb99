package feed

import (
	"slices"
	"testing"

	"github.com/timeloom/timeloom/loader"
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
			keys+"window: {size: 2, horizon: 2, at: end}\nstart = [28]\nvalues = [5 5]\nknown_future_mask = [true true]",
			keys+"window: {size: 2, horizon: 2, last: 1}\nstart = [26]\nfuture_values = [5 5]",
		)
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
