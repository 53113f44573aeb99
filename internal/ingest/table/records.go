package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// recorder makes a record of each series of a sorted stack.
type recorder struct {
	*stack
	// file takes the notes about all files.
	file *raw.File
	// channels has the quantities of each slot by tag, and fields those that describe a whole series.
	channels []map[string]*quantity
	fields   []*quantity
	codes    Codes
	// spelledTwice holds the places in a key whose names would not stay apart as numbers.
	spelledTwice map[int]bool
	// circles has the same number for files that continue each other, and so share their columns.
	circles []int
	// slotsOf holds the slots that each circle has.
	slotsOf map[int]map[int]bool
}

// emit passes on the records. All that can be wrong with them is found before the first.
func (r *recorder) emit(ctx context.Context, emit func(*raw.Record, []*Part) error) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	placer := r.newPlacer()
	err := r.eachSeries(ctx, func(s *series) error {
		record, err := r.record(ctx, placer, s)
		if err != nil || len(record.Channels) == 0 {
			return err
		}
		parts := make([]*Part, len(s.files))
		for i, file := range s.files {
			parts[i] = r.files[file].Part
		}
		return emit(record, parts)
	})
	placer.Note(r.file)
	r.noteNamesakes(r.file)
	if hint := r.seriesHint(); 4*placer.Repeats() > r.rows.Len() && hint != "" {
		r.file.Notef("many stamps repeat%s", hint)
	}
	return err
}

func (r *recorder) newPlacer() *timeline.Placer {
	return &timeline.Placer{Step: r.files[0].step, Stride: r.rules.Stride}
}

// prepare looks at every series once: for the files that it joins, the columns that it changes, and its times.
func (r *recorder) prepare(ctx context.Context) error {
	changes := map[int]bool{}
	for slot, column := range r.columns {
		changes[slot] = slices.Contains(r.opts.Earlier.Changing, column.name)
	}
	r.circles = make([]int, len(r.files))
	for i := range r.circles {
		r.circles[i] = i
	}
	trial, joined := r.newPlacer(), false
	err := r.eachSeries(ctx, func(s *series) (err error) {
		for _, file := range s.files[1:] {
			r.circles[r.circleOf(file)], joined = r.circleOf(s.files[0]), true
		}
		for slot, column := range r.columns {
			if column.role == roleField && !changes[slot] {
				if changes[slot], err = r.changes(ctx, slot, s); err != nil {
					return err
				}
			}
		}
		if f := r.files[s.files[0]]; f.kind.frame == stamp.Steps || f.kind.frame != 0 && f.step != (period.Step{}) {
			_, _, err = r.placeSeries(ctx, trial, s)
		}
		return err
	})
	if err != nil {
		return err
	}
	if joined && r.slots.time < 0 {
		r.file.Notef("the rows have no time, so those of one series are joined in the order of the files")
	} else if joined {
		r.file.Notef("rows that continue each other across files make one record")
	}
	r.spelledTwice = r.findSpelledTwice()
	r.slotsOf = map[int]map[int]bool{}
	for i, f := range r.files {
		if r.slotsOf[r.circleOf(i)] == nil {
			r.slotsOf[r.circleOf(i)] = map[int]bool{}
		}
		for _, slot := range f.slots {
			r.slotsOf[r.circleOf(i)][slot] = true
		}
	}
	for i, f := range r.files {
		for slot, column := range r.columns {
			if slots := r.slotsOf[r.circleOf(i)]; len(f.slots) < len(slots) && slots[slot] && !slices.Contains(f.slots, slot) {
				f.File.Notef("the column %s is absent, so its values are missing", column.name)
			}
		}
	}
	return r.settleQuantities(ctx, changes)
}

func (r *recorder) circleOf(file int) int {
	for r.circles[file] != file {
		r.circles[file] = r.circles[r.circles[file]]
		file = r.circles[file]
	}
	return file
}

// changes reports whether a slot has several values in a series.
func (r *recorder) changes(ctx context.Context, slot int, s *series) (bool, error) {
	first, err := r.cell(slot, s.members[0].rows.at(0).start)
	for _, m := range s.members {
		for _, rows := range m.rows.extents {
			err = cmp.Or(err, r.each(ctx, rows, []int{slot}, func(_ int64, columns [][]uint64) error {
				if slices.ContainsFunc(columns[0], func(bits uint64) bool { return bits != first }) {
					return errEnough
				}
				return nil
			}))
		}
	}
	return errors.Is(err, errEnough), ignoreEnough(err)
}

// settleQuantities tells the channels from the fields, and leaves out empty columns without a name.
func (r *recorder) settleQuantities(ctx context.Context, changes map[int]bool) (err error) {
	r.channels = make([]map[string]*quantity, len(r.columns))
	values := countFunc(r.columns, func(c *sharedColumn) bool { return c.role == roleChannel })
	for slot, column := range r.columns {
		suffix := ""
		if values > 1 {
			suffix = "_" + column.name
		}
		if column.role == roleField && changes[slot] {
			r.rules.Changing = append(r.rules.Changing, column.name)
		}
		switch {
		case column.role == roleUnit || column.unnamed && r.stats[slot].values == 0:
		case column.role == roleField && !changes[slot]:
			r.fields = append(r.fields, r.columnQuantity(slot))
		case column.role == roleField && r.opts.Pivot != "":
			r.file.Notef("%s changes within a series, so with --pivot it is not stored", column.name)
		case column.ofTags:
			if r.channels[slot], err = r.tagQuantities(ctx, slot, suffix); err != nil {
				return err
			}
		default:
			r.channels[slot] = map[string]*quantity{"": r.columnQuantity(slot)}
			for number := 0; r.opts.Pivot != "" && number < len(r.tracks); number++ {
				_, tag := r.keyOf(number)
				named := *r.channels[slot][""]
				named.name = tag + suffix
				r.channels[slot][tag] = &named
			}
		}
	}
	if !slices.ContainsFunc(r.channels, func(byTag map[string]*quantity) bool { return len(byTag) > 0 }) {
		return errNoChannels
	}
	return r.codes.Check()
}

func countFunc[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}

func (r *recorder) values(q *quantity, rows rowSet) *storedValues {
	return &storedValues{quantity: q, store: r.rows, heap: r.heap, rows: rows}
}

func (r *recorder) record(ctx context.Context, placer *timeline.Placer, s *series) (*raw.Record, error) {
	record, placements, err := r.placeSeries(ctx, placer, s)
	if err != nil {
		return nil, err
	}
	f, slots := r.files[s.files[0]], r.slotsOf[r.circleOf(s.files[0])]
	record.Series = r.describe(s)
	for i, m := range s.members {
		var rows raw.Rows
		if f.kind.frame != 0 {
			rows.Stamps = &storedStamps{r.rows, r.slots.time, m.rows}
		}
		for slot, byTag := range r.channels {
			if q := byTag[m.tag]; q != nil && slots[slot] {
				rows.Values = r.values(q, m.rows)
				values := placements[i].Values(rows.Values)
				record.Channels = append(record.Channels, raw.Channel{Name: q.name, Unit: q.unit, DType: q.dtype, Axis: placements[i].Axis, Values: values, Rows: rows})
			}
		}
	}
	for i, column := range f.keys {
		// A field of the file is added later, unless it would lose its spelling.
		value := keyValue(s.key[i], column.isText || r.spelledTwice[i])
		if _, isText := value.(string); column.isOwn || isText && cell.MarksOf([]byte(s.key[i])) != 0 {
			record.Fields = append(record.Fields, raw.Field{Name: column.name, Value: value})
		}
	}
	for _, q := range r.fields {
		first, err := r.values(q, s.members[0].rows).Read(ctx, 0, 1)
		if err != nil {
			return nil, err
		}
		if !first.IsNull(0) {
			record.Fields = append(record.Fields, raw.Field{Name: q.name, Value: scalarOf(first)})
		}
	}
	if slices.ContainsFunc(r.files, func(other *stackedFile) bool { return other.kind.split != f.kind.split }) {
		record.Split = raw.ParseSplit(f.kind.split)
	}
	return record, nil
}

// keyValue returns the name of a series as a field. It may become a number only if that prints the same.
func keyValue(name string, isText bool) any {
	value, kind := cell.Plain([]byte(name), '.')
	_, isBool := cell.Bool([]byte(name))
	_, notInteger := strconv.ParseInt(name, 10, 64)
	isExact := notInteger == nil && !cell.IsPadded([]byte(strings.TrimPrefix(name, "-"))) && name[0] != '+' ||
		kind == cell.Real && strings.TrimSuffix(name, ".0") == strconv.FormatFloat(value, 'f', -1, 64)
	if isText || !isExact && !isBool {
		return name
	}
	return raw.Cell(name)
}

// findSpelledTwice returns the places in a key that have one value under several names, such as 1, 01 and 1.0.
func (s *stack) findSpelledTwice() map[int]bool {
	type value struct {
		place int
		text  string
	}
	found, spellings := map[int]bool{}, map[value]string{}
	for track := range s.keys.texts {
		key, _ := s.keyOf(track)
		for place, name := range key {
			if _, isBool := cell.Bool([]byte(name)); isBool || cell.MarksOf([]byte(name)) != 0 {
				v := value{place, cell.ByValue(strings.ToLower(name))}
				if spellings[v] = cmp.Or(spellings[v], name); spellings[v] != name {
					found[place] = true
				}
			}
		}
	}
	return found
}

func scalarOf(t *tensor.Tensor) any {
	switch data := t.Data().(type) {
	case []string:
		return data[0]
	case []bool:
		return data[0]
	}
	wide, _ := t.Cast(tensor.Float64)
	if t.DType().IsInteger() {
		return int64(tensor.Data[float64](wide)[0])
	}
	return tensor.Data[float64](wide)[0]
}

// placeSeries returns a record without channels, and where in its time each member lies.
func (r *recorder) placeSeries(ctx context.Context, placer *timeline.Placer, s *series) (*raw.Record, []*timeline.Placement, error) {
	f, placements := r.files[s.files[0]], make([]*timeline.Placement, len(s.members))
	if f.kind.frame == 0 {
		for i, m := range s.members {
			axis, err := untimedAxis(r.file, f.step, m.rows.len())
			if placements[i] = (&timeline.Placement{Axis: axis}); err != nil {
				return nil, nil, err
			}
		}
		return &raw.Record{}, placements, nil
	}
	span, err := r.spanOf(s)
	if err != nil {
		return nil, nil, err
	}
	zone, earliest := r.zoneOf(s), 0
	for i, m := range s.members {
		store, slot := r.rows, r.slots.time
		placements[i], err = placer.Place(ctx, timeline.Stamps{Frame: f.kind.frame, Len: m.rows.len(), Zone: zone, Span: span, Read: func(start int64, dst []int64) error {
			return m.rows.read(store, slot, start, spill.View[uint64](dst))
		}})
		if clash, ok := errors.AsType[*timeline.ClashError](err); ok {
			err = r.explainClash(clash, m, zone)
		}
		if err != nil {
			return nil, nil, err
		}
		if placements[i].First < placements[earliest].First {
			earliest = i
		}
	}
	record := placements[earliest].Record()
	for _, placement := range placements {
		placement.CountFrom(placements[earliest].First)
	}
	return record, placements, nil
}

// spanOf returns the first and last time of a series with several tags, and nil for any other.
func (r *recorder) spanOf(s *series) (*[2]int64, error) {
	if len(s.members) == 1 {
		return nil, nil
	}
	span := [2]int64{math.MaxInt64, math.MinInt64}
	for _, m := range s.members {
		first, firstErr := r.cell(r.slots.time, m.rows.at(0).start)
		last, lastErr := r.cell(r.slots.time, m.rows.at(m.rows.len()-1).start)
		if err := cmp.Or(firstErr, lastErr); err != nil {
			return nil, err
		}
		span = [2]int64{min(span[0], int64(first)), max(span[1], int64(last))}
	}
	return &span, nil
}

// zoneOf returns the zone that a flag or the file names, or else one that has the offsets of a series' stamps.
func (r *recorder) zoneOf(s *series) *time.Location {
	if zone := r.files[s.files[0]].zone; zone != nil {
		return zone
	}
	var marks []stamp.Mark
	for _, m := range s.members {
		if seen := &r.tracks[m.track].offsets; seen.marks != nil {
			marks = append(append(marks, seen.marks...), seen.last)
		}
	}
	zone := stamp.ZoneOf(marks, r.named)
	if zone != nil && strings.Contains(zone.String(), "/") && !slices.Contains(r.named, zone) {
		r.file.Notef("the stamps' offsets change as those of %s do, which is kept as the zone (--timezone)", zone)
	}
	return zone
}

// untimedAxis returns the axis of n steps that have no date.
func untimedAxis(f *raw.File, step period.Step, n int64) (*timef.Axis, error) {
	if step.IsCalendar() && step.Days() == 0 {
		f.Notef("steps of %s have no length without a date, so the values have only their order", step)
	}
	return step.Axis(nil, n)
}

// place names a row of the stack in a message, with its file if there are several.
func (r *recorder) place(row int64) (string, error) {
	line, err := r.lineOf(row)
	file, fileErr := r.cell(r.slots.file, row)
	place := fmt.Sprintf("%s %d", r.files[file].noun, line)
	if r.slots.file >= 0 {
		place += " of " + r.files[file].File.Name
	}
	return place, cmp.Or(err, fileErr)
}

func (r *recorder) explainClash(clash *timeline.ClashError, m member, zone *time.Location) error {
	earlier, earlierErr := r.place(m.rows.at(max(0, clash.Index-1)).start)
	later, laterErr := r.place(m.rows.at(clash.Index).start)
	if err := cmp.Or(earlierErr, laterErr); err != nil {
		return err
	}
	hint, f := r.seriesHint(), r.files[0]
	switch {
	case clash.FoldZone != "":
		hint = "; if the clocks were put back in that hour, give --timezone, such as " + clash.FoldZone + hint
	case hint != "" || f.kind.frame == stamp.Steps:
	case f.step.IsCalendar() && f.kind.frame == stamp.UTC && zone == nil:
		hint = "; days are counted in UTC unless --timezone names another zone"
	default:
		hint = ", and a recipe's resample with the method mean averages them"
	}
	if r.slots.file < 0 {
		earlier, later = strings.Replace(earlier, " ", "s ", 1), strings.TrimPrefix(later, f.noun+" ")
	}
	return fmt.Errorf("%s and %s: %w%s", earlier, later, clash, hint)
}
