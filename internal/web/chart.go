package web

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/timeloom/timeloom/internal/web/trace"
	"github.com/timeloom/timeloom/timef"
)

const (
	maxWidth = 4096
	// maxLanes is the most that one request draws.
	maxLanes = 64
	// A chart's lanes share this many blocks of summary, at 40 bytes each, but each gets at least the second number.
	chartBlocks, leastLaneBlocks = 1 << 21, 1 << 13
	// maxTexts is the number of steps up to which a text signal's words are sent.
	maxTexts = 500
)

// extent is a range of places that grows.
type extent struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	isSet bool
}

func (e *extent) add(from, to int64) {
	if !e.isSet {
		*e = extent{from, to, true}
	}
	e.From, e.To = min(e.From, from), max(e.To, to)
}

// chart is the lanes and tracks that share one axis. Its places are microseconds if it is timed, and else steps.
type chart struct {
	Title string `json:"title,omitempty"`
	Timed bool   `json:"timed"`
	extent
	// Horizon is the step at which an example's future starts, or 0.
	Horizon int64    `json:"horizon,omitempty"`
	Lanes   []*lane  `json:"lanes"`
	Tracks  []*track `json:"tracks"`
}

// lane is a signal, or one component of its steps.
type lane struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	Rate string `json:"rate"`
	// Categories names the levels 0, 1 and so on.
	Categories []string `json:"categories,omitempty"`
	IsText     bool     `json:"is_text,omitempty"`
	// Shape is set if the lane is the range of all of a step's elements.
	Shape []int `json:"shape,omitempty"`
	// Role says what kind of channel of an example this is, if it has several kinds.
	Role string `json:"role,omitempty"`
	// Raw is the channel before the recipe's filters and augmentation, if they changed it.
	Raw *lane `json:"raw,omitempty"`
	// RawShift is taken off Raw when it is drawn.
	RawShift float64 `json:"raw_shift,omitempty"`

	signal    *timef.Signal
	reducer   *trace.Reducer
	component int
	keepsNull bool
}

func newChart(title string, timed bool) *chart {
	return &chart{Title: title, Timed: timed, Lanes: []*lane{}, Tracks: []*track{}}
}

// addSignals takes signals that fit the chart's axis, under their names.
func (c *chart) addSignals(signals []*timef.Signal, names []string, keepNull bool) {
	lanes := 1
	for _, signal := range signals {
		lanes += trace.New(signal, trace.Options{}).Lanes()
	}
	opts := trace.Options{KeepNull: keepNull, MaxBlocks: int64(max(chartBlocks/lanes, leastLaneBlocks))}
	for i, signal := range signals {
		if window, timed := signal.Window(); timed {
			c.add(window.Start, window.End)
		} else {
			c.add(0, signal.Values.Len())
		}
		spec, reducer := signal.Spec, trace.New(signal, opts)
		for component := range reducer.Lanes() {
			l := &lane{
				Name: names[i], Unit: spec.Unit, Rate: signal.Axis.Rate(), Categories: spec.Categories, IsText: spec.DType == timef.String,
				signal: signal, reducer: reducer, component: component, keepsNull: keepNull,
			}
			if spec.DType == timef.Bool {
				l.Categories = []string{"false", "true"}
			}
			if reducer.Lanes() > 1 {
				l.Name += fmt.Sprintf("[%d]", component)
			} else if len(spec.Shape) > 0 && !l.IsText && slices.Max(spec.Shape) > 1 {
				l.Shape = spec.Shape
			}
			c.Lanes = append(c.Lanes, l)
		}
	}
}

// lanes returns the chart that a request names, and the lanes of it that it asks for.
func (r *request) lanes(charts []*chart) (*chart, []*lane, error) {
	if len(charts) == 0 {
		return nil, nil, timef.Errorf(timef.ErrNotFound, "there is nothing to draw")
	}
	c := charts[r.number("chart", 0, 0, int64(len(charts)-1))]
	given, chosen := r.query["lane"]
	if !chosen {
		return c, c.Lanes[:min(len(c.Lanes), maxLanes)], nil
	}
	if len(given) > maxLanes || len(c.Lanes) == 0 {
		return nil, nil, timef.Errorf(timef.ErrInvalid, "ask for at most %d lanes", min(maxLanes, len(c.Lanes)))
	}
	var lanes []*lane
	for _, text := range given {
		lanes = append(lanes, c.Lanes[r.parse("lane", text, 0, int64(len(c.Lanes)-1))])
	}
	return c, lanes, nil
}

// traces answers with the reduced lanes and the events of one view of a chart. It writes the JSON itself, because
// numbers are nearly all of it, and a float32 needs half the digits.
func traces(r *request, charts []*chart) (any, error) {
	c, lanes, err := r.lanes(charts)
	if err != nil {
		return nil, err
	}
	from := r.number("from", c.From, -maxPlace, maxPlace-1)
	to := r.number("to", max(c.To, from+1), from+1, maxPlace)
	width := int(r.number("width", 1000, 1, maxWidth))
	if r.err != nil {
		return nil, r.err
	}
	reduced := reduceLanes(r.Context(), lanes, from, to, width)
	events := make([][][]mark, len(c.Tracks))
	for i, t := range c.Tracks {
		events[i] = t.reduce(from, to, width)
	}
	tracks, err := json.Marshal(events)
	body := append(append([]byte(`{"tracks":`), tracks...), `,"lanes":[`...)
	for i, text := range reduced {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, text...)
	}
	return json.RawMessage(append(body, "]}"...)), err
}

// eachSignal works on the lanes' signals side by side. It gives each signal's reducer, and the indices of its lanes.
func eachSignal(lanes []*lane, work func(reducer *trace.Reducer, indices []int)) {
	bySignal := map[*trace.Reducer][]int{}
	for i, l := range lanes {
		bySignal[l.reducer] = append(bySignal[l.reducer], i)
	}
	var group sync.WaitGroup
	turns := make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	for reducer, indices := range bySignal {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			work(reducer, indices)
		})
	}
	group.Wait()
}

// reduceLanes returns the JSON of each lane. One that cannot be read is {"error": message}, and the others are drawn.
func reduceLanes(ctx context.Context, lanes []*lane, from, to int64, width int) [][]byte {
	texts := make([][]byte, len(lanes))
	eachSignal(lanes, func(reducer *trace.Reducer, indices []int) {
		reduced, err := reducer.Reduce(ctx, from, to, width)
		for _, i := range indices {
			if err == nil {
				texts[i], err = lanes[i].encode(ctx, &reduced[lanes[i].component], from, to, width)
			}
			if err != nil {
				texts[i], _ = json.Marshal(map[string]string{"error": explain(err)})
			}
		}
	})
	return texts
}

func (l *lane) encode(ctx context.Context, t *trace.Trace, from, to int64, width int) ([]byte, error) {
	bits := 64
	if l.signal.Spec.DType == timef.Float32 {
		bits = 32
	}
	text := append(make([]byte, 0, 40*len(t.X)), `{"x":[`...)
	for i, x := range t.X {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, x, 10)
	}
	text = appendNumbers(append(text, `],"min":[`...), t.Min, bits)
	text = appendNumbers(append(text, `],"max":[`...), t.Max, bits)
	text = appendNumbers(append(text, `],"missing":[`...), t.Missing, 32)
	if text = append(text, ']'); l.IsText {
		marks, err := l.texts(ctx, from, to)
		if err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(marks)
		text = append(append(text, `,"texts":`...), encoded...)
	}
	if l.Raw != nil {
		text = append(append(text, `,"raw":`...), reduceLanes(ctx, []*lane{l.Raw}, from, to, width)[0]...)
	}
	return append(text, '}'), nil
}

func appendNumbers(text []byte, numbers []float64, bits int) []byte {
	for i, number := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case number == 0:
			text = append(text, '0')
		case math.IsNaN(number):
			text = append(text, "null"...)
		default:
			text = strconv.AppendFloat(text, number, 'g', -1, bits)
		}
	}
	return text
}

// texts returns a text signal's words in a view, or nil if there are too many to read.
func (l *lane) texts(ctx context.Context, from, to int64) ([]mark, error) {
	start, end, err := l.reducer.Steps(ctx, from, to)
	if err != nil || end-start > maxTexts {
		return nil, err
	}
	rows, err := l.signal.Values.Read(ctx, start, end)
	var times []int64
	if err == nil && l.signal.Axis.Kind != timef.AxisOrdinal {
		times, err = l.signal.Axis.Times(ctx, start, end)
	}
	if err != nil {
		return nil, err
	}
	marks := []mark{}
	for i := range rows.Len() {
		place := start + int64(i)
		if times != nil {
			place = times[i]
		}
		if !rows.IsNull(i) {
			marks = append(marks, mark{place, place, abridged(plainText(rows.Slice(i, i+1).Data()), maxMarkRunes), 1})
		}
	}
	return marks, nil
}
