package feed

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// Origin says where an example comes from.
type Origin struct {
	Dataset   string `json:"dataset"`
	RecordID  int64  `json:"record_id,string"`
	RecordKey string `json:"record_key"`
	// Split is empty if the dataset has none, and Channel unless each channel makes its own examples.
	Split   string `json:"split"`
	Channel string `json:"channel"`
	// Stretch is the part of the record that the example reads, with its future.
	Stretch
	// Start and Length are the example's keys of those names.
	Start  int64 `json:"start"`
	Length int64 `json:"length"`
	// Future is the place in the record at which the future starts. It is nil without one, or if its time is unknown.
	Future *int64 `json:"future"`
	// Zero is the Unix time of the record's zero, if it has dates.
	Zero       *int64 `json:"zero"`
	IsZoneless bool   `json:"zoneless"`
	// Event is the one that the window lies around, or nil.
	Event *EventOrigin `json:"event"`
	// Label names the classes, or gives the number. It is nil if the recipe has no label.
	Label *string `json:"label"`
	// Packed says that batches hold the example inside a pack.
	Packed bool `json:"packed"`
}

// EventOrigin is the event that a window lies around.
type EventOrigin struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Stretch is a range of a record: microseconds if it is timed, and else steps.
type Stretch struct {
	Timed bool  `json:"timed"`
	From  int64 `json:"from"`
	To    int64 `json:"to"`
}

func stretchOf(t *source.Timeline, steps source.Range) Stretch {
	if t.IsOrdinal() {
		return Stretch{From: steps.From, To: steps.To}
	}
	return Stretch{true, t.TimeOf(t.Clamp(steps.From)), t.TimeOf(t.Clamp(steps.To))}
}

// Origin describes an example of the first epoch at seed 0, without making its arrays.
func (e *Examples) Origin(ctx context.Context, row int64) (*Origin, error) {
	var found batch.Example
	if err := e.find(loader.Key{Row: row}, &found); err != nil {
		return nil, err
	}
	p := e.parts[found.Part]
	r := &p.Signals.Records[found.Record]
	var at batch.Place
	p.padding.Place(&at, &found.Example, 0)
	first := at.From + at.Skip
	origin := &Origin{
		Dataset: p.data.Location(), RecordID: p.data.ID(r.Position), RecordKey: p.data.Key(r.Position), Split: p.nameOf(found.Split),
		Stretch: stretchOf(&r.Frames[0].Timeline, source.Range{From: first, To: first + at.Kept + at.Horizon}),
		Start:   first - at.Lead, Length: at.Kept, Packed: p.padding.IsPacked(),
	}
	if found.Track >= 0 {
		origin.Channel = p.Signals.Names[r.Tracks[found.Track].Channel]
	}
	if at.Horizon > 0 {
		origin.Future = p.placeOf(found.Record, found.Anchor)
	}
	if clock := p.data.Clock(r.Position); clock.IsDated {
		origin.Zero, origin.IsZoneless = &clock.Start, clock.IsZoneless
	}
	if event := p.Windows.Event(&found.Example); event != nil {
		if origin.Event = (&EventOrigin{Name: windows.Of(p.recipe).Around}); event.Value != nil {
			origin.Event.Value = recipe.Spell(event.Value)
		}
	}
	if p.Labels == nil {
		return origin, nil
	}
	text, err := p.labelText(ctx, &found.Example)
	origin.Label = &text
	return origin, err
}

func (p *program) nameOf(split int32) string {
	if p.Windows.Splits.AreAbsent() {
		return ""
	}
	return p.Windows.Splits.Names[split]
}

// placeOf returns the time of a record's step, or the step if it has no times. Past an irregular axis it gives nil.
func (p *program) placeOf(record int32, step int64) *int64 {
	r, place := &p.Signals.Records[record], []int64{step}
	if t := &r.Frames[0].Timeline; t.IsOrdinal() || p.data.Clock(r.Position).Times(place, t, step) {
		return &place[0]
	}
	return nil
}

// labelText names the classes of a whole example, or gives its number.
func (p *program) labelText(ctx context.Context, e *window.Example) (_ string, err error) {
	codes, isFixed := p.Labels.Fixed(e)
	if !isFixed {
		r, c := p.Signals.Reader(ctx), p.Windows.Cut(e, 0)
		defer r.Release()
		r.Seek(e.Record, e.Split, e.Limit)
		codes = make([]float64, 1)
		err = p.Labels.Whole(r, &label.Scratch{}, codes, e, &c)
	}
	var names []string
	for _, code := range slices.Compact(slices.Sorted(slices.Values(codes))) {
		if p.Labels.Classes == nil {
			names = append(names, fmt.Sprint(float32(code)))
		} else if !math.IsNaN(code) {
			names = append(names, fmt.Sprint(p.Labels.Classes[int(code)]))
		}
	}
	return strings.Join(names, ", "), err
}

// eachOfClass gives the examples that have a class in order, as the first and the number of some in a row.
func (e *Examples) eachOfClass(ctx context.Context, class int, use func(first, examples int64)) error {
	if classes := len(e.parts[0].classes()); class < 0 || class >= classes {
		return timef.Errorf(timef.ErrNotFound, "there is no class %d among %d", class, classes)
	}
	row := int64(0)
	for _, p := range e.parts {
		err := p.eachLabel(ctx, p.listed, func(codes []float64, examples int64) bool {
			if slices.Contains(codes, float64(class)) {
				use(row, examples)
			}
			row += examples
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RowsOfClass returns up to limit examples that have a class, after skipping some, and how many have it in all.
func (e *Examples) RowsOfClass(ctx context.Context, class int, skip, limit int64) (rows []int64, total int64, err error) {
	err = e.eachOfClass(ctx, class, func(first, examples int64) {
		for i := max(skip-total, 0); i < examples && int64(len(rows)) < limit; i++ {
			rows = append(rows, first+i)
		}
		total += examples
	})
	return rows, total, err
}

// RankInClass counts the examples that have a class and come before a row.
func (e *Examples) RankInClass(ctx context.Context, class int, row int64) (before int64, err error) {
	err = e.eachOfClass(ctx, class, func(first, examples int64) { before += min(max(row-first, 0), examples) })
	return before, err
}

// SplitStretch is a part of a record that belongs to a split.
type SplitStretch struct {
	Split string
	Stretch
}

// SplitsOf returns the parts of a record that are in some split. The record is one of the first dataset's.
func (e *Examples) SplitsOf(recordID int64) (stretches []SplitStretch, err error) {
	p := e.parts[0]
	position, err := p.data.PositionOf(recordID)
	if err != nil {
		return nil, err
	}
	record, isSelected := p.Signals.Find(position)
	if !isSelected || p.Windows.Splits.AreAbsent() {
		return nil, nil
	}
	pieces, err := p.Windows.Splits.Pieces(nil, record, window.EverySplit)
	for _, in := range pieces {
		if in.Len() > 0 {
			t := &p.Signals.Records[record].Frames[0].Timeline
			stretches = append(stretches, SplitStretch{p.Windows.Splits.Names[in.Split], stretchOf(t, in.Range)})
		}
	}
	return stretches, err
}

// maxBacktest is the number of a record's examples up to which its origins are listed.
const maxBacktest = 200_000

// backtests returns a record's examples whose origins a user evaluates at: those that the recipe picks with at or last,
// and those of validation and test.
func (p *part) backtests(record int32) (examples []window.Example) {
	w := windows.Of(p.recipe)
	if !w.HasHorizon() {
		return nil
	}
	firstOf := func(record int32) int64 {
		return int64(sort.Search(int(p.listed.Len()), func(row int) bool { return p.listed.At(int64(row), 0, 0).Record >= record }))
	}
	first, end := firstOf(record), firstOf(record+1)
	for row := first; row < end && end-first <= maxBacktest; row++ {
		if e := p.listed.At(row, 0, 0); w.Last > 0 || w.At != nil || w.IsAtEnd || p.Windows.Splits.IsHeldOut(e.Split) {
			examples = append(examples, e)
		}
	}
	return examples
}

// OriginsOf returns the points of a record at which the futures of a backtest start. The record is one of the first
// dataset's.
func (e *Examples) OriginsOf(recordID int64) (origins []SplitStretch, err error) {
	p := e.parts[0]
	position, err := p.data.PositionOf(recordID)
	record, isSelected := p.Signals.Find(position)
	if err != nil || !isSelected {
		return nil, err
	}
	isTimed, seen := !p.Signals.Records[record].Frames[0].IsOrdinal(), map[int64]bool{}
	for _, example := range p.backtests(record) {
		if place := p.placeOf(record, example.Anchor); place != nil && !seen[*place] {
			seen[*place], origins = true, append(origins, SplitStretch{p.nameOf(example.Split), Stretch{isTimed, *place, *place}})
		}
	}
	return origins, nil
}
