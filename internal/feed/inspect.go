package feed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Inspection is an example with a description of its arrays, for those who draw it.
type Inspection struct {
	*Origin
	Example map[string]any `json:"-"`
	// Panels has one for each group of channels, of each record that the example is about.
	Panels []*Panel `json:"panels"`
}

// Panel is the rows of an example that share their steps: Context steps with their padding, and then Horizon more.
type Panel struct {
	RecordID  int64  `json:"record_id,string"`
	RecordKey string `json:"record_key"`
	Group     string `json:"group"`
	Rate      string `json:"rate"`
	Context   int64  `json:"context"`
	Horizon   int64  `json:"horizon"`
	Rows      []*Row `json:"rows"`
	// Statics are the static covariates, which the first panel of each record has.
	Statics []Static `json:"statics"`
	// Event is the steps of the event that the window lies around. It may reach beyond the panel.
	Event *Stretch `json:"event"`
	// Origins are the steps of the panel at which the futures of a backtest start, if any but its own does.
	Origins []int64 `json:"origins"`
}

// Static is a static covariate as the model gets it.
type Static struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The roles of rows.
const (
	RoleTarget   = "target"
	RolePastOnly = "past only"
	RoleKnown    = "known"
	RoleCalendar = "calendar"
	RoleLabel    = "label"
)

// Row is one channel, calendar feature or label of an example, along its steps.
type Row struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// Categories names the values 0, 1 and so on, if they are codes.
	Categories []string `json:"categories"`
	// Index selects the row in each of its arrays, with -1 for the axis of steps.
	Index []int `json:"index"`
	// Pieces has the context, and then the future if the row has one.
	Pieces []Piece `json:"pieces"`
	// Raw is the steps without the recipe's filters and augmentation, scaled as the row is. It is nil if they changed
	// nothing. RawShift is the distance from the row's mean to that of Raw, if their ranges lie apart.
	Raw      []float32 `json:"-"`
	RawShift float64   `json:"raw_shift"`

	channel int // in the list, or -1 if it is no channel of numbers
}

// Piece is a row's context or future. Step i of it is cell (i + Lead) / Per of an array.
type Piece struct {
	Key   string `json:"key"`
	Steps int64  `json:"steps"`
	Per   int64  `json:"per"`
	Lead  int64  `json:"lead"`
	// Mask names the array that says which cells are observed. Without one, all are but those that equal Absent.
	Mask   string   `json:"mask"`
	Absent *float64 `json:"absent"`
}

// Steps returns a row's context and future as one series, and which of its steps are observed.
func (in *Inspection) Steps(row *Row) (values []float32, mask []bool) {
	for _, piece := range row.Pieces {
		cells, observed := cellsOf(in.Example[piece.Key], row.Index), []float32(nil)
		if piece.Mask != "" {
			observed = cellsOf(in.Example[piece.Mask], row.Index)
		}
		for step := range piece.Steps {
			cell := min((step+piece.Lead)/piece.Per, int64(len(cells)-1))
			isAbsent := observed != nil && observed[cell] == 0 || piece.Absent != nil && float64(cells[cell]) == *piece.Absent
			values, mask = append(values, cells[cell]), append(mask, !isAbsent)
		}
	}
	return values, mask
}

// cellsOf returns the cells along the axis at which an index has -1. True is 1.
func cellsOf(column any, index []int) []float32 {
	array := column.(*tensor.Tensor)
	first, stride := 0, 0
	for axis, size := range array.Shape() {
		if first, stride = first*size+max(index[axis], 0), stride*size; index[axis] < 0 {
			stride = 1
		}
	}
	cells := make([]float32, array.Shape()[slices.Index(index, -1)])
	data := array.Data()
	for i := range cells {
		switch data := data.(type) {
		case []float32:
			cells[i] = data[first+i*stride]
		case []int64:
			cells[i] = float32(data[first+i*stride])
		case []bool:
			if data[first+i*stride] {
				cells[i] = 1
			}
		}
	}
	return cells
}

// inspector describes one example.
type inspector struct {
	*Inspection
	*part
	keys map[string]batch.Key
}

// Inspect makes an example of the first epoch at seed 0, and describes its arrays.
func (e *Examples) Inspect(ctx context.Context, row int64) (*Inspection, error) {
	origin, err := e.Origin(ctx, row)
	if err != nil {
		return nil, err
	}
	var found batch.Example
	key := loader.Key{Row: row, Position: row}
	if err := e.find(key, &found); err != nil {
		return nil, err
	}
	example, err := e.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	in := inspector{&Inspection{Origin: origin, Example: example.(map[string]any)}, e.parts[found.Part], map[string]batch.Key{}}
	for _, key := range e.Keys() {
		in.keys[key.Name] = key
	}
	others, err := in.Windows.Others(&found.Example)
	if err != nil {
		return nil, err
	}
	for input, own := range append([]window.Example{found.Example}, others...) {
		for g := range in.Signals.Groups {
			panel, at := in.panel(&own, input, g)
			if err := in.addRaw(ctx, panel, &own, at); err != nil {
				return nil, err
			}
			in.Panels = append(in.Panels, panel)
		}
	}
	in.spellLabel()
	return in.Inspection, nil
}

// panel describes a group of one of the example's records, and says where its steps lie.
func (in *inspector) panel(e *window.Example, input, g int) (*Panel, *batch.Place) {
	r, group, at := &in.Signals.Records[e.Record], &in.Signals.Groups[g], &batch.Place{}
	t, prefix := &r.Frames[g].Timeline, group.Prefix()
	axis := timef.Axis{Kind: t.Kind, Period: t.Period, CalendarStep: t.Calendar}
	panel := &Panel{
		RecordID: in.data.ID(r.Position), RecordKey: in.data.Key(r.Position), Group: group.Name, Rate: axis.Rate(),
		Context: in.sizeOf(prefix+"values", batch.Time), Horizon: in.sizeOf(prefix+"future_values", batch.Future),
	}
	in.padding.Place(at, e, g)
	if at.Column = at.Lead; in.keys[prefix+"values"].PadsLeft {
		at.Column = panel.Context - at.Kept
	}
	if event := in.Windows.Event(e); event != nil {
		first := at.From + at.Skip - at.Column // the step of the record at which the panel starts
		onset := in.Windows.Cut(e, g).From - in.Windows.FromOnset(g)
		if panel.Event = (&Stretch{From: onset - first, To: onset - first}); !event.Span.IsPoint() {
			panel.Event.To = max(t.StepsIn(&event.Span).To, onset) - first
		}
	}
	panel.Origins = in.originsIn(panel, e, at, g)

	targets := signal.Places(group.First, group.Channels)
	if e.Track >= 0 {
		targets = []int{int(r.Tracks[e.Track].Channel)}
	}
	in.addChannels(panel, input, prefix, RoleTarget, targets)
	if g > 0 {
		return panel, at
	}
	pastOnly, known := in.roles.Places(&in.Signals.List)
	in.addChannels(panel, input, "past_only_", RolePastOnly, pastOnly)
	in.addChannels(panel, input, "known_", RoleKnown, known)
	for i, feature := range in.keys["calendar"].Features {
		in.addRow(panel, &Row{Name: feature, Role: RoleCalendar, channel: -1}, "", "calendar", input, i)
	}
	if in.addStatics(panel, input); input == 0 {
		in.addLabels(panel, at)
	}
	return panel, at
}

func (in *inspector) originsIn(panel *Panel, e *window.Example, at *batch.Place, g int) (origins []int64) {
	r := &in.Signals.Records[e.Record]
	for _, other := range in.backtests(e.Record) {
		ahead := r.Align(other.Anchor, &r.Frames[g]) - at.To
		switch {
		case other.Split != e.Split || other.Task != e.Task || other.Track != e.Track:
		case ahead >= 0 && ahead < at.Horizon:
			origins = append(origins, panel.Context+ahead)
		case ahead < 0 && ahead >= -at.Kept:
			origins = append(origins, at.Column+at.Kept+ahead)
		}
	}
	if len(origins) < 2 {
		return nil
	}
	return origins
}

// sizeOf returns the size of an axis of the example's array, or 0 if it has no such array or axis.
func (in *inspector) sizeOf(key, axis string) int64 {
	for i, each := range in.keys[key].Axes {
		if each.Name == axis {
			return int64(in.Example[key].(*tensor.Tensor).Shape()[i])
		}
	}
	return 0
}

// addRow adds the nth row of a key, with that of the key for its future if there is one.
func (in *inspector) addRow(panel *Panel, row *Row, prefix, name string, input, nth int) {
	per := int64(1)
	for _, axis := range in.keys[prefix+name].Axes {
		switch axis.Name {
		case batch.Input:
			row.Index = append(row.Index, input)
		case batch.Time:
			row.Index, per = append(row.Index, -1), max(axis.Per, 1)
		default:
			row.Index = append(row.Index, nth)
		}
	}
	row.Pieces = []Piece{{Key: prefix + name, Steps: panel.Context, Per: per, Mask: in.keys[prefix+name].Mask}}
	if future := prefix + "future_" + name; in.sizeOf(future, batch.Future) > 0 {
		row.Pieces = append(row.Pieces, Piece{Key: future, Steps: panel.Horizon, Per: per, Mask: in.keys[future].Mask})
	}
	panel.Rows = append(panel.Rows, row)
}

// codeNames names the codes of a covariate, and is nil for one of numbers.
func (in *inspector) codeNames(covariate string) (names []string) {
	categories, isText := in.Fit.Categories[covariate]
	if !isText {
		return nil
	}
	for code, text := range append([]string{"none"}, categories...) {
		names = append(names, fmt.Sprintf("%d: %s", code, text))
	}
	return names
}

// addChannels adds the channels of one role, whose numbers and codes are in different arrays.
func (in *inspector) addChannels(panel *Panel, input int, prefix, role string, channels []int) {
	added := map[string]int{}
	for _, channel := range channels {
		row, key := &Row{Name: in.Signals.Names[channel], Role: role, channel: channel}, "values"
		if codes := in.codeNames(row.Name); role != RoleTarget && codes != nil {
			row.Categories, row.channel, key = codes, -1, "codes"
		}
		in.addRow(panel, row, prefix, key, input, added[key])
		added[key]++
	}
}

func (in *inspector) addStatics(panel *Panel, input int) {
	index, added := []int{-1}, map[string]int{}
	if in.batched.Inputs > 1 {
		index = []int{input, -1}
	}
	for _, name := range in.roles.Static {
		key, codes := "static_values", in.codeNames(name)
		if codes != nil {
			key = "static_codes"
		}
		value := cellsOf(in.Example[key], index)[added[key]]
		text := fmt.Sprint(value)
		if added[key]++; codes != nil {
			text = codes[int(value)]
		}
		panel.Statics = append(panel.Statics, Static{name, text})
	}
}

func (in *inspector) classNames() (names []string) {
	for _, class := range in.classes() {
		names = append(names, fmt.Sprint(class))
	}
	return names
}

// addLabels adds the labels of steps: one row of classes or numbers, or one for the share of each class.
func (in *inspector) addLabels(panel *Panel, at *batch.Place) {
	if in.Labels == nil || in.sizeOf("label", batch.Time) == 0 {
		return
	}
	rows, absent := []*Row{{Name: "label", Categories: in.classNames()}}, new(in.keys["label"].Padding)
	if in.sizeOf("label", batch.Class) > 0 {
		rows, absent = nil, nil
		for _, class := range in.classNames() {
			rows = append(rows, &Row{Name: class})
		}
	}
	for i, row := range rows {
		row.Role, row.channel = RoleLabel, -1
		in.addRow(panel, row, "", "label", 0, i)
		for piece := range row.Pieces {
			row.Pieces[piece].Absent = absent
		}
		if context := &row.Pieces[0]; at.Lead > 0 || in.padding.IsLeft { // Parts are then counted from the context's end.
			context.Lead = (context.Per - (at.Column+at.Kept)%context.Per) % context.Per
		}
	}
}

// spellLabel gives the label that the example has after mixup. One with labels of steps has none as a whole.
func (in *inspector) spellLabel() {
	if in.Labels == nil || in.sizeOf("label", batch.Time) > 0 {
		in.Label = nil
		return
	}
	switch label := in.Example["label"].(type) {
	case float32:
		in.Label = new(fmt.Sprint(label))
	case *tensor.Tensor:
		var names []string
		for class, share := range tensor.Data[float32](label) {
			if name := fmt.Sprint(in.classes()[class]); share == 1 {
				names = append(names, name)
			} else if share > 0 {
				names = append(names, fmt.Sprintf("%s (%.3g)", name, share))
			}
		}
		in.Label = new(strings.Join(names, ", "))
	}
}
