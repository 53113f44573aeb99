package feed

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// check runs recipes as one batch each. A case is the recipe, and then lines of "key = elements", or "! " and a part
// of the error. A line "@ name" picks a split.
func check(t *testing.T, data *release.Reader, cases ...string) {
	t.Helper()
	for _, text := range cases {
		var keys, wants []string
		var opts Options
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if split, ok := strings.CutPrefix(line, "@ "); ok {
				opts.Split = split
			} else if key, _, ok := strings.Cut(line, " = "); ok && !strings.Contains(key, ":") || strings.HasPrefix(line, "! ") {
				wants = append(wants, line)
			} else {
				keys = append(keys, line)
			}
		}
		e, err := tryExamples(t, data, strings.Join(keys, "\n"), opts)
		var batch any
		if err == nil {
			var l *loader.Loader
			if l, err = e.Batches(t.Context(), nil, loader.Options{BatchSize: 1000, Epochs: 1}); err == nil {
				batch, err = l.Next(t.Context())
				l.Close()
			}
		}
		for _, want := range wants {
			key, _, _ := strings.Cut(want, " = ")
			switch {
			case strings.HasPrefix(want, "! "):
				if !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), want[2:]) {
					t.Errorf("%s\ngot the error %v", text, err)
				}
			case err != nil:
				t.Errorf("%s\n%v", text, err)
			default:
				found := batch.(map[string]any)
				counts := must(e.Counts(t.Context()))[0]
				found["classes"], found["channels"], found["skipped"], found["splits"] = e.Classes(), e.Channels(), counts.Skipped, counts.Splits
				if got := key + " = " + spelled(found[key]); got != want {
					t.Errorf("%s\n got %s\nwant %s", strings.Join(keys, "\n"), got, want)
				}
			}
		}
	}
}

func TestChannels(t *testing.T) {
	data := write(t,
		recordOf(counting("aVR", 0, 2), counting("x", 10, 2), channelOf("note", everySeconds(1), "a", "b")),
		recordOf(counting("X", 20, 2), counting("AVR", 30, 2)),
		recordOf(counting("avr", 40, 2), counting("y", 50, 1)),
	)
	check(t, data,
		`missing_channels: mask
		channels = [aVR x y]
		values = [0 1 10 11 0 0 30 31 20 21 0 0 40 41 0 0 50 0]
		mask = [true true true true false false true true true true false false true true false false true false]`,
		`channels: [x, AVR]
		missing_channels: skip
		values = [10 11 0 1 20 21 30 31]
		skipped = map[missing_channels:1]`,
		`univariate: true
		values = [0 1 10 11 30 31 20 21 40 41 50 0]
		channel = [0 1 0 1 0 2]`,
		`channels: {a: [avr], b: [nowhere]}
		missing_channels: mask
		window: 1s
		a_values = [0 1 30 31 40 41]
		b_mask = [false false false false false false]`,
		`! r.yaml: channels: record 1 has no channel "y"`,
		`channels: [aVRR]
		! r.yaml:1: channels: record 1 has no channel "aVRR" (did you mean "aVR"?); it has aVR, x, note`,
		`channels: [note]
		! use it as a label or a covariate`,
		`channels: [z]
		missing_channels: skip
		! no record has the channels`,
	)
}

func TestTwinsAndTensors(t *testing.T) {
	motion := channelOf("acc", everySeconds(1), float32(0))
	motion.Spec = &timef.Spec{Type: "motion", Name: "motion", DType: timef.Int16, Shape: []int{2}}
	motion.Values = timef.ValuesOf(tensor.New([]int16{1, 2, 3, 4}, 2, 2))
	check(t, write(t, timef.BackendZarr, recordOf(counting("x", 10, 2), counting("x", 20, 2), motion)),
		`channels = [x#1 x#2 acc[0] acc[1]]
		values = [10 11 20 21 1 3 2 4]`,
		`channels: ["acc[1]", "x#2"]
		window: 1
		values = [2 20 4 21]`,
		`channels: [x]
		! it has x#1, x#2`,
	)
}

func TestChannelsThatStartApart(t *testing.T) {
	late, between := counting("late", 10, 2), channelOf("between", &timef.Axis{}, float32(20), 21, 22, 23)
	late.Axis.StartIndex = 3
	*between.Axis = timef.Axis{Kind: timef.AxisRegular, Period: timef.Period{Num: second / 2, Den: 1}, StartIndex: 3}
	early := counting("early", 0, 3)
	early.Axis.StartIndex = 1
	check(t, write(t, recordOf(late, early, between, channelOf("order", timef.OrdinalAxis(), float32(1)))),
		`channels: [late, early]
		timestamps: true
		values = [0 0 10 11 0 1 2 0]
		mask = [false false true true true true true false]
		time = [1000000 2000000 3000000 4000000]`,
		`channels: [early, between]
		resample: {freq: 1s, method: mean}
		values = [0 1 2 20 21.5 23]`,
		`channels: {slow: [early], fast: [between]}
		window: 1s
		fast_values = [0 20 21 22 23 0]
		fast_start = [-1 1 3]`,
		`channels: [early, between]
		! "between" of record 1 (2Hz) does not share the steps of "early" (1s); resample them`,
		`channels: [early, between]
		resample: 1s
		! use method: mean`,
		`channels: {known: [early], known_future: [late]}
		window: {size: 1, horizon: 1}
		! the group known_future would give known_future_values`,
		`channels: {a: [early], b: [between]}
		window: 2
		! give a duration`,
		`channels: {a: [early], b: [between]}
		window: 500ms
		! r.yaml:2: window.size: 500ms is 0.500 steps at 1s`,
		`channels: [order]
		window: 1s
		! record 1 has no times`,
		`channels: [order]
		resample: 1s
		! no rate to change`,
		`channels: [early]
		resample: 999kHz
		window: 5
		! poly takes terms up to 100000`,
		`channels: [early]
		resample: {freq: 1us, method: mean}
		! has 3 steps (1s), and would get 2000001; choose a nearer rate, or add a window`,
		`channels: [early]
		resample: {freq: 1us, method: hold}
		window: 2s
		! window.size: resample makes over a thousand steps of each stored one`,
		`channels: [early]
		window: {size: 2000000000, min_size: 1}
		! window.size: is 2000000000 steps, and the longest record has 3`,
	)
}

func TestIrregularAxes(t *testing.T) {
	stamps := timef.IrregularAxis([]int64{0, 59 * second, 120 * second, 180 * second, 300 * second, 361 * second})
	check(t, write(t, recordOf(channelOf("x", stamps, float32(0), 1, 2, 3, 4, 5))),
		`window: {size: 2, stride: 1}
		start = [0 1 2 4]
		splits = [{all 4 [] map[gap:1]}]`,
		`window: {size: 1, horizon: 1}
		future_values = [1 2 3 5]`,
		`window: {size: 3, max_gap: 2min}
		timestamps: true
		time = [0 59000000 120000000 180000000 300000000 361000000]`,
		`resample: {freq: 2min, method: mean}
		values = [0.5 2.5 4 5]`,
		`window: 5
		! window.max_gap: there are no examples: a gap in time in 1 of its windows`,
		`window: 2min
		! a duration needs a regular axis, but record 1 has irregular times`,
	)
	const day = 86400 * second
	weekdays := timef.IrregularAxis([]int64{0, day, 2 * day, 5 * day, 6 * day})
	weekdays.CalendarStep = "1bd"
	check(t, write(t, recordOf(channelOf("x", weekdays, float32(0), 1, 2, 3, 4))), "window: 5\nvalues = [0 1 2 3 4]")
}

func TestSplits(t *testing.T) {
	dated := recordOf(counting("x", 0, 100), "split", "TRAIN", "fold", "01", "subject_ids", []string{"a"})
	dated.Clock = &timef.Clock{Start: new(int64(86400 * second)), Zoneless: true}
	data := write(t, dated,
		recordOf(counting("x", 100, 10), "split", "val", "fold", "2", "subject_ids", []string{"a", "b"}),
		recordOf(counting("x", 200, 10)),
	)
	check(t, data,
		`@ validation
		record = [1]
		splits = [{train 1 [] map[]} {validation 1 [] map[]} {unassigned 1 [] map[]}]`,
		// In floating point, 0.29 × 100 is just under 29.
		`splits: {test: 0.71, train: 0.29, by: time}
		start = [0 29 0 2 0 2]`,
		`splits: {by: time, train: [0, -3], test: [-2s, null]}
		length = [97 2 7 2 7 2]`,
		`where: fold = '01'
		splits: {by: time, test: [null, 1970-01-02 00:01], train: [90s, 500]}
		start = [0 90]
		length = [60 10]`,
		`splits: {by: fold, train: [2], test: [1.0]}
		@ test
		record = [0]
		skipped = map[no_split:1]`,
		`splits: {by: record, train: 0.3333333333333333, test: 0.6666666666666666}
		splits = [{train 1 [] map[]} {test 2 [] map[]}]`,
		`splits: {by: record, train: 0.34, test: 0.66}
		splits = [{train 1 [] map[]} {test 2 [] map[]}]`,
		`@ test
		! there is no split "test"; the dataset has train, validation, unassigned`,
		`splits: {by: time, train: [0, 6], test: [5, 9]}
		! splits.test: shares steps [5, 6) of record 1 with train`,
		`splits: {by: time, train: [0, 2020-01-01]}
		! record 2 has no date`,
		`splits: {by: subject_ids, train: 1}
		! record 2 has 2 values of subject_ids`,
		`splits: {by: flod, train: 1}
		! splits.by: no record has a field "flod" (did you mean "fold"?)`,
		`splits: {by: fold, train: [3], test: [1]}
		normalize: train
		! r.yaml:2: normalize: the train split is empty`,
		`window: 11
		@ validation
		! r.yaml:1: window: the split validation is empty: too few steps for an example in 1 of its records or tasks (a window takes at least`,
		`where: fold = 'none'
		! none of the 3 records`,
		`where: flod = 1
		! r.yaml:1: where:`,
		`where: RANDOM() < 0.5
		! random() differs from run to run`,
		`where: record_id in (select record_id from records using sample 2)
		! SAMPLE differs from run to run`,
		`where: year(current_date) > 2000
		! current_date differs from run to run`,
		`where: md5_number(record_key) % 1 = 0
		record = [0 1 2]`,
		`splits: {by: time, train: [0, "1970-01-02T01:01+01:00"]}
		! splits.train: the date has a zone, but the times of record 1 have none`,
	)
}

type notes []string

func (n *notes) Watch(*progress.Task) {}
func (n *notes) Note(text string)     { *n = append(*n, text) }

func TestNotes(t *testing.T) {
	var records []any
	for _, unit := range []string{"", "millivolt", "microvolt"} {
		lead := counting("II", 0, 4)
		lead.Spec.Type, lead.Spec.Unit = "ecg_"+unit, unit
		record := recordOf(lead, "site", "site "+unit)
		record.Clock = &timef.Clock{Start: new(int64(0))}
		records = append(records, record)
	}
	var left notes
	some := write(t, recordOf(counting("x", 0, 1)), recordOf(counting("y", 0, 1)))
	must(New(progress.With(t.Context(), &left), some, must(Grammar.Parse([]byte("{channels: x, missing_channels: mask}"), "")), Options{}))
	if want := "records that have none of the channels are left out: 1 (channels)"; !slices.Contains(left, want) {
		t.Errorf("the notes are %q, want %q", left, want)
	}
	data := write(t, records...)
	for text, want := range map[string]string{
		"where: record_id > 1":             `"II" of record 3 is converted from microvolt to millivolt, as in record 2`,
		"where: record_id < 3":             `"II" of record 1 has no unit, so it is not converted`,
		"{where: record_id > 1, units: V}": "",
		"{where: record_id = 2, splits: {by: site, train: [site millivolt]}}":               "",
		"{splits: {by: site, train: [site millivolt, site Microvolt]}}":                     `no record has the site "site Microvolt", and record 1 is`,
		`{where: record_id = 2, splits: {by: time, train: [0, "1970-01-01T00:01"]}}`:        "a date without one counts as UTC",
		`{where: record_id = 2, splits: {by: time, train: [0, "1970-01-01T01:01+01:00"]}}`:  "",
		"{where: record_id = 2, splits: {by: time, train: 0.75, test: 0.25}, window: 2}":    "too few steps for an example give none: 1 (window)",
		"{where: record_id = 2, window: {size: 2, horizon: 1}, normalize: record}":          "scales each context by its own future",
		"{where: record_id = 2, window: {size: 2, horizon: 1, at: end}, normalize: record}": "",
		"{where: record_id = 2, resample: {freq: 3s, method: sum}}":                         `"II" of record 2 covers only part of its first or last bin`,
		"{where: record_id = 2, resample: {freq: 2s, method: sum}}":                         "",
		"{where: record_id = 2, resample: {freq: 3s, method: mean}}":                        "",
	} {
		var got notes
		must(New(progress.With(t.Context(), &got), data, must(Grammar.Parse([]byte(text), "")), Options{}))
		if said := strings.Join(got, "\n"); !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("%s: the notes are %q, want %q", text, got, want)
		}
	}
}

func TestLabels(t *testing.T) {
	event := func(text string, from, to float64) *timef.Annotation {
		return timef.Event("stage", timef.Text(text), int64(from*second), int64(to*second))
	}
	data := write(t, timef.Field("classes:size", timef.TextList([]string{"small", "medium", "large"})),
		recordOf(counting("x", 0, 4), channelOf("slow", everySeconds(2), float32(0.1), 7), channelOf("on", everySeconds(1), true, true, false, true),
			"size", "large", "digit", "10", "age", 30, "ok", true, "tags", []string{"b", "a", "b"},
			event("b", 0, 2), event("b", 0, 2), event("a", 1, 4), timef.Event("beat", timef.Value{}, second*5/2, second*5/2)),
		recordOf(counting("x", 0, 4), "size", "small", "digit", "9", "tags", []string{}, "dx", "p", "dx", "q"),
	)
	const x = "channels: [x]\n"
	check(t, data,
		x+"label: size\nclasses = [small medium large]\nlabel = [2 0]",
		x+"label: {from: size, map: {small: s, medium: null, large: l}}\nclasses = [s l]\nlabel = [1 0]",
		x+"label: {from: size, map: {small: 1, large: 0.5}}\nclasses = []\nlabel = [0.5 1]",
		x+"label: digit\nclasses = [9 10]\nlabel = [1 0]",
		x+"label: age\nlabel = [30]\nsplits = [{all 1 [] map[unlabelled:1]}]",
		x+"label: ok\nclasses = [false true]\nlabel = [1]",
		x+"label: {from: ok, default: false}\nlabel = [1 0]",
		x+"label: tags\nclasses = [a b]\nlabel = [1 1 0 0]\nsplits = [{all 2 [1 1] map[]}]",
		x+"label: {from: tags, map: {a: null, b: null}, classes: [c]}\nrecord = [0 1]\nlabel = [0 0]",
		x+"label: dx\nlabel = [1 1]",
		x+"label: stage\nclasses = [a b]\nlabel = [0]",
		x+"label: stage\nwindow: 2\nlabel = [1 0]",
		x+"label: {from: stage, reduce: last}\nwindow: 1\nlabel = [1 1 0 0]",
		x+"label: {from: beat, default: quiet, classes: [quiet, beat], reduce: max}\nwindow: 2\nlabel = [0 1 0 0]",
		x+"label: {from: slow, classes: [7, 0.1]}\nwindow: 1\nlabel = [1 1 0 0]",
		x+"label: {from: on, reduce: mean}\nlabel = [0.75]",
		x+"label: size\ntext: {say: '{class} {label} {size!r}'}\nsay = [large 2 'large' small 0 'small']",
		x+"fields: [age, ok, tags, digit]\nage = [30 NaN]\nok = [1 NaN]\ntags = [[b a b] []]\ndigit = [10 9]",
		x+"label: {from: stage, map: {a: 1}}\n"+`! r.yaml:2: label.map: record 1 has the label "b", which is not listed`,
		x+"label: {from: size, classes: [small]}\n"+`! label.classes: record 1 has the label "large"`,
		x+"label: {from: size, map: {small: s}, classes: [t]}\n! not among the classes",
		x+"label: {from: stage, reduce: mean}\n! a mean needs numbers",
		x+"label: stag\n"+`! nothing is called "stag" (did you mean "stage"?)`,
		x+"label: age\nbalance: true\n! balance: needs classes",
		x+"text: {say: '{age}'}\n! text.say: record 2 has no field age",
		x+"text: {say: '{agee}'}\n"+`! (did you mean "age"?)`,
		x+"text: {say: '{size:d}'}\n! r.yaml:2: text.say: record 1",
		x+"text: {say: '{size'}\n! r.yaml:2: text.say",
		x+"text: {mask: x}\n! is a key of the batch already",
	)
}

func TestLabelChannelsOnOtherSteps(t *testing.T) {
	late := channelOf("late", everySeconds(1), float32(5), 6)
	late.Axis.StartIndex = 3
	fast := channelOf("fast", &timef.Axis{Kind: timef.AxisRegular, Period: timef.Period{Num: second / 2, Den: 1}, StartIndex: 5}, float32(5), 5, 6, 6)
	data := write(t, recordOf(counting("x", 0, 8), channelOf("slow", everySeconds(4), float32(1), 2), counting("short", 1, 2), late, fast,
		channelOf("uneven", timef.IrregularAxis([]int64{0, second, 20 * second}), float32(0), 0, 0), counting("clock", 0, 30)))
	for _, classes := range []string{"", ", classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"} {
		label := func(keys string) string { return "channels: [x]\nlabel: {" + keys + classes + "}\n" }
		check(t, data,
			label("from: slow")+"window: {size: 4, stride: 1}\nlabel = [1 1 1 2 2]",
			label("from: short, default: 9")+"window: 2\nlabel = [1 9 9 9]",
			label("from: late")+"window: 1\nstart = [3 4]\nlabel = [5 6]",
			label("from: late, default: 9")+"window: 1\nlabel = [9 9 9 5 6 9 9 9]",
			label("from: fast, default: 0, reduce: last")+"window: 1\nlabel = [0 0 5 6 6 0 0 0]",
		)
	}
	check(t, data,
		"channels: [x]\nlabel: {from: slow, reduce: mean}\nwindow: {size: 4, stride: 1}\nlabel = [1 1.25 1.5 1.75 2]",
		"channels: [uneven]\nlabel: {from: clock, reduce: last}\nwindow: 1\nlabel = [0 1 20]",
	)
}

func TestTasks(t *testing.T) {
	a, b := recordOf(counting("x", 0, 4), "site", "west"), recordOf(counting("x", 10, 4), "site", "east")
	sizes := &timef.LabelSet{Labels: []timef.Label{{Name: "small"}, {Name: "large"}}, Ordered: true}
	ask := func(t timef.Task, answer timef.Value, about ...*timef.Record) *timef.Task {
		t.Inputs, t.Targets = about, []timef.Target{{Value: answer}}
		return &t
	}
	half := &timef.Span{Kind: timef.TimeInterval, Start: 2 * second, End: 4 * second}
	data := write(t, a, b,
		ask(timef.Task{Type: timef.TaskClassification, TargetSchema: "size", LabelSet: sizes, Split: "test"}, timef.Text("small"), b),
		ask(timef.Task{Type: timef.TaskClassification, TargetSchema: "size", LabelSet: sizes, Split: "train"}, timef.Text("large"), a),
		ask(timef.Task{Type: timef.TaskScalarPrediction, TargetName: "rate", Scope: half}, timef.Float(1.5), a),
		ask(timef.Task{Type: timef.TaskAnswer, Prompt: timef.Text("Why?"), Rationale: timef.Text("So."), Split: "train"}, timef.Text("Because."), a),
		ask(timef.Task{Type: timef.TaskAnswer, Prompt: timef.Text("Which?")}, timef.Text("Both."), a, b),
	)
	check(t, data,
		"label: task\nclasses = [small large]\nlabel = [1 0]",
		"label: size\nnormalize: train\n@ test\nlabel = [0]\nloc = [1.5]",
		"label: rate\nwindow: 1\nstart = [2 3]\nlabel = [1.5 1.5]",
		`examples: tasks
		univariate: true
		task = [2 3 4 1]
		start = [0 2 0 0]
		answer = [large 1.5 Because. small]
		rationale = [  So. ]
		skipped = map[task_inputs:1]`,
		`examples: tasks
		where: task_type = 'answer'
		normalize: record
		text: {prompt: 'Q: {prompt}', all: '{prompt} {rationale} {answer} {loc[1][0]}'}
		record = [0 -1 0 1]
		length = [4 0 4 4]
		mask = [true true true true false false false false true true true true true true true true]
		prompt = [Q: Why? Q: Which?]
		all = [Why? So. Because. 0.0 Which?  Both. 11.5]`,
		"examples: tasks\nwhere: prompt = 'Which?'\nwindow: 3\nvalues = [0 1 2 10 11 12]",
		"examples: tasks\nwhere: prompt = 'Which?'\ncovariates: {static: [site]}\nstatic_codes = [2 1]",
		"examples: tasks\nwhere: prompt = 'Which?'\nchannels_last: true\nvalues = [0 1 2 3 10 11 12 13]",
		"examples: tasks\nwhere: prompt = 'Which?'\nsplits: {by: record, train: 0.5, test: 0.5}\n! there are no examples",
		"examples: tasks\nwhere: task_type = 'scalar_prediction' or prompt = 'Why?'\nsplits: {by: time, train: 0.75, test: 0.25}\ntask = [4 4]\nskipped = map[crosses_splits:1 where:3]",
		"examples: tasks\nlabel: answer\ntask = [2 1]\nlabel = [1 0]",
		"examples: tasks\nwhere: task_type = 'question'\n! none of the 5 tasks meets",
		"examples: tasks\nwhere: prompt = 'Why?'\npack: 8\n! no place for the text",
	)
}

func TestValues(t *testing.T) {
	const far = 1e12
	data := write(t, recordOf(
		channelOf("holes", everySeconds(1), nan, 1, nan, nan, 7, nan),
		channelOf("flat", everySeconds(1), 0.1, 0.1, 0.1, 0.1, 0.1, 0.1),
		channelOf("far", everySeconds(1), far-1, far+1, far-1, far+1, far-1, far+1),
		channelOf("wild", everySeconds(1), 1, math.Inf(1), 1, 1, 1, 1),
	))
	check(t, data,
		"channels: holes\nfill: ffill\nvalues = [0 1 1 1 7 7]\nmask = [false true false false true false]",
		"channels: holes\nfill: linear\nvalues = [1 1 3 5 7 7]",
		"channels: holes\nfill: linear\nwindow: {size: 3, horizon: 3}\nvalues = [1 1 1]\nfuture_values = [7 7 7]",
		"channels: holes\nwindow: {size: 2, min_observed: 0.5}\nstart = [0 4]",
		"channels: holes\nwindow: 2\nnormalize: window\nloc = [1 0 7]\nscale = [1 1 1]",
		"channels: [flat, far]\nnormalize: record\nvalues = [0 0 0 0 0 0 -1 1 -1 1 -1 1]\nscale = [1 1]",
		"channels: flat\nresample: {freq: 4s, method: mean}\nnormalize: record\nvalues = [0 0]",
		"channels: wild\nnormalize: record\n"+`! "wild" of record 1 holds values that are infinite`,
		"channels: holes\npad: 5\n! r.yaml:2: pad.length: an example of record 1 has 6 steps, more than 5",
		"channels: holes\npack: 5\n! pack.length: an example of record 1 has 6 steps",
		"channels: holes\nwindow: 3\npad: 2\n! less than the window's 3",
		"channels: holes\nwindow: {size: 3, min_size: 4}\n! more than the size",
		"channels: holes\nwindow: 1e12\n! is more than 2147483647 steps",
	)
}

func TestPacks(t *testing.T) {
	var contents []any
	for i, n := range []int{2, 3, 1} {
		contents = append(contents, recordOf(counting("x", 10*i, n), counting("y", 100, n), "class", fmt.Sprint("c", i), "n", n))
	}
	check(t, write(t, contents...),
		`channels: x
		label: class
		fields: n
		pack: 4s
		values = [0 1 0 0 10 11 12 20]
		segment_ids = [1 1 0 0 1 1 1 2]
		label = [0 0 -100 -100 1 1 1 2]
		record = [0 0 -1 -1 1 1 1 2]
		n = [2 2 0 0 3 3 3 1]
		length = [2 4]`,
		"channels: x\npack: {length: 4, fit: first}\nvalues = [0 1 20 0 10 11 12 0]",
		"channels: x\npack: {length: 4, fit: best}\nvalues = [0 1 0 0 10 11 12 20]",
		"channels: x\npack: {length: 4, overflow: truncate}\nvalues = [0 1 10 11 20 0 0 0]",
		"channels: x\npack: {length: 4, overflow: split}\npositions = [0 1 0 1 2 0 0 0]",
		"where: n <> 3\nnormalize: record\npack: 4\nloc = [0.5 0.5 20 0 100.5 100.5 100 0]\nscale = [0.5 0.5 1 1 0.5 0.5 1 1]",
		"where: n <> 3\nnormalize: record\npack: 3\nchannels_last: true\nvalues = [-1 -1 1 1 0 0]\nloc = [0.5 100.5 0.5 100.5 20 100]",
	)
}
