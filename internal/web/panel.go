package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/web/trace"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// panelChart draws each row's context and future as one signal, which is null where the mask is false. Classes of steps
// become a track.
func panelChart(in *timeloom.Inspection, panel *timeloom.ExamplePanel) *chart {
	c := newChart(panel.Group, false)
	if c.add(0, panel.Context+panel.Horizon); panel.Horizon > 0 {
		c.Horizon = panel.Context
	}
	var rows []*timeloom.ExampleRow
	var signals []*timef.Signal
	var names []string
	for _, row := range panel.Rows {
		if values, mask := in.Steps(row); row.Role == "label" && row.Categories != nil {
			c.addLabels(row, values, mask)
		} else {
			rows, signals, names = append(rows, row), append(signals, signalOf(values, mask, row.Categories)), append(names, row.Name)
		}
	}
	c.addSignals(signals, names, true)
	hasRoles := slices.ContainsFunc(rows, func(row *timeloom.ExampleRow) bool { return row.Role != rows[0].Role })
	for i, l := range c.Lanes {
		if l.Rate = panel.Rate; hasRoles {
			l.Role = rows[i].Role
		}
		if rows[i].Raw != nil {
			observed := make([]bool, len(rows[i].Raw))
			for step, value := range rows[i].Raw {
				observed[step] = !math.IsNaN(float64(value))
			}
			raw := signalOf(rows[i].Raw, observed, nil)
			l.Raw, l.RawShift = &lane{signal: raw, reducer: trace.New(raw, trace.Options{MaxBlocks: leastLaneBlocks})}, rows[i].RawShift
		}
	}
	if event := panel.Event; event != nil {
		c.addMark("events", in.Event.Name, mark{From: event.From, To: event.To, Text: in.Event.Value}, nil)
	}
	for _, origin := range panel.Origins {
		c.addMark("origins", "backtest", mark{From: origin, To: origin, Text: cmp.Or(in.Split, "origin")}, nil)
	}
	for _, t := range c.Tracks {
		t.arrange()
	}
	return c
}

func signalOf(values []float32, mask []bool, categories []string) *timef.Signal {
	spec, array := &timef.Spec{DType: timef.Float32}, tensor.New(values)
	if categories != nil {
		texts := make([]string, len(values))
		for i, code := range values {
			texts[i] = categories[int(code)]
		}
		spec, array = &timef.Spec{DType: timef.Enum, Categories: categories}, tensor.New(texts)
	}
	return &timef.Signal{Spec: spec, Axis: timef.OrdinalAxis(), Values: timef.ValuesOf(array.WithValidity(mask))}
}

// addLabels marks each run of steps that have one class.
func (c *chart) addLabels(row *timeloom.ExampleRow, classes []float32, mask []bool) {
	for from, to := 0, 1; from < len(classes); to++ {
		if to < len(classes) && classes[to] == classes[from] {
			continue
		}
		if mask[from] {
			c.addMark("labels", row.Name, mark{From: int64(from), To: int64(to), Text: row.Categories[int(classes[from])]}, nil)
		}
		from = to
	}
}
