package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// listReader makes a record of each row of a table with series in its cells. Their times come from a list of
// stamps, or from a start and a frequency.
type listReader struct {
	*schema
	notations []notation
	// At most one of times and start is set.
	times, start *clock
	// freqColumn gives each row's frequency, or is -1.
	freqColumn int
	steps      map[string]period.Step
	placer     timeline.Placer
	codes      Codes
	buffer     []byte
}

func namesStart(name string) bool {
	return slices.ContainsFunc(stamp.Words(name), func(word string) bool { return word == "start" || word == "begin" })
}

func (r *listReader) read(ctx context.Context, emit func(*raw.Record) error) (err error) {
	t := r.schema
	r.placer, r.steps = timeline.Placer{Step: t.step}, map[string]period.Step{}
	r.codes = Codes{File: t.file, Options: t.opts}
	if r.notations, err = t.notations(nil); err != nil {
		return err
	}
	r.freqColumn = slices.IndexFunc(t.names(), func(name string) bool { return strings.EqualFold(name, "freq") || strings.EqualFold(name, "frequency") })
	if r.freqColumn >= 0 && (t.classOf(r.freqColumn) != classText && t.profiles[r.freqColumn].unit == "" || t.dropped[r.freqColumn]) {
		r.freqColumn = -1
	}
	if err := r.findClocks(ctx); err != nil {
		return err
	}
	if err := t.emitRows(ctx, r.record, emit); err != nil {
		return err
	}
	r.placer.Note(t.file)
	return r.codes.Check()
}

func (r *listReader) findClocks(ctx context.Context) (err error) {
	var columns []int
	hasStep := r.opts.Freq != "" || r.freqColumn >= 0 || r.source.Freq != ""
	if r.opts.Time != "" {
		r.opts.Use("--time")
		if columns, _, err = r.findTime(); err != nil || columns == nil {
			return err
		}
	} else if c := r.findTimeList(); c >= 0 {
		columns = []int{c}
	} else {
		for c, column := range r.columns {
			isStamp := r.classOf(c) == classStamp && !r.dropped[c]
			if isStamp && namesStart(column.Name) || column.Name == "start" && !r.dropped[c] && r.classOf(c) != classMissing {
				columns = []int{c}
				break
			} else if isStamp && hasStep && namesTime(column.Name) {
				columns = []int{c}
			}
		}
	}
	switch {
	case columns == nil && !hasStep:
		r.file.Notef("no column holds times, so the values have only their order (--time, --freq)")
	case columns == nil:
	case r.classOf(columns[0]) == classSeries:
		if r.times, err = r.newListClock(ctx, columns[0]); err == nil {
			r.placer.Zone = cmp.Or(r.times.zone, r.times.shownIn)
			r.noteClock(r.times)
		}
	case !hasStep:
		return fmt.Errorf("column %s gives each series a start, but nothing gives the step; give --freq, such as 1h or 1d, or --time none", r.columns[columns[0]].Name)
	default:
		if r.start, err = r.newClock(ctx, columns, nil); err != nil {
			return err
		}
		if r.start.frame != stamp.Zoneless && r.start.frame != stamp.UTC {
			r.start = nil
			r.file.Notef("%s holds no dates, and is stored as a field (--date-format)", r.columns[columns[0]].Name)
			return nil
		}
		r.noteClock(r.start)
	}
	return err
}

func (r *listReader) record(ctx context.Context, b *Block, row int) (*raw.Record, error) {
	if err := r.checkWidth(b, row); err != nil {
		return nil, err
	}
	var times []int64
	var err error
	if r.times != nil {
		if times, err = r.listTimes(r.times, b, row); err != nil {
			return nil, r.cellError(b, row, r.times.columns[0], "%v", err)
		}
	}
	var channels []raw.Channel
	var values []*tensor.Tensor
	var fields []raw.Field
	for c, column := range r.columns[:r.width] {
		if r.dropped[c] || r.isRowNumber(c) || r.times != nil && c == r.times.columns[0] || r.start != nil && slices.Contains(r.start.columns, c) {
			continue
		}
		if !r.holdsSeries(c) {
			fields = r.appendScalarOrList(fields, b, row, c)
			continue
		}
		list, err := r.list(b, row, c)
		if err != nil {
			return nil, r.cellError(b, row, c, "%v", err)
		}
		if r.times != nil {
			list.orient(len(times))
		} else if list.Nested && len(list.Channels) > 0 && len(list.Channels) > list.Channels[0].Len() {
			if (list.hasTimesAt(0) || list.hasTimesAt(list.Channels[0].Len()-1)) && r.opts.Time == "" {
				return nil, r.cellError(b, row, c, "the inner lists look like a time and its values each; save them as the rows of a table, or give --time none to make each a channel")
			}
			r.file.Notef("each inner list of %s is read as a channel, although there are more of them than steps in each", column.Name)
		}
		for i, vector := range list.Channels {
			fits := r.times == nil || vector.Len() == len(times)
			if vector.DType() == tensor.String && (!fits || r.times == nil) {
				fields = r.appendScalarOrList(fields, b, row, c)
				break
			}
			if vector.Len() == 0 {
				continue
			}
			if !fits {
				return nil, r.cellError(b, row, c, "%s for %s; correct the list, or name the column in --list or --drop",
					cell.Count(vector.Len(), "value"), cell.Count(len(times), "time"))
			}
			channel := raw.Channel{Name: column.Name, Unit: column.Unit, DType: timef.DType(vector.DType().String())}
			if list.Nested {
				channel.Name = fmt.Sprintf("%s_%d", column.Name, i)
			}
			channels, values = append(channels, channel), append(values, vector)
		}
	}
	record := &raw.Record{}
	switch {
	case len(channels) == 0:
	case r.times != nil:
		record, err = r.placeByList(ctx, times, channels, values)
	default:
		record, err = r.placeByStep(b, row, channels, values)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.place(b.Rows[row].Line), err)
	}
	record.Channels, record.Fields = channels, fields
	return record, nil
}

// hasTimesAt reports whether the values at one place of the inner lists are in order and as large as Unix times.
func (l *List) hasTimesAt(place int) bool {
	var times []float64
	for _, inner := range l.Channels {
		values, err := inner.Cast(tensor.Float64)
		if err != nil || values.Len() < max(2, place+1) {
			return false
		}
		times = append(times, tensor.Data[float64](values)[place])
	}
	if times[0] > times[len(times)-1] {
		slices.Reverse(times)
	}
	return slices.IsSorted(times) && times[0] >= 1e8 && times[0] < times[len(times)-1]
}

// orient turns a nested list with an inner list for each of n steps into one with an inner list for each channel.
func (l *List) orient(n int) {
	if !l.Nested || len(l.Channels) != n || n == 0 || l.Channels[0].Len() == n {
		return
	}
	first := l.Channels[0]
	if slices.ContainsFunc(l.Channels, func(step *tensor.Tensor) bool { return step.Len() != first.Len() || step.DType() != first.DType() }) {
		return
	}
	channels := make([]*tensor.Tensor, first.Len())
	for c := range channels {
		values, valid := tensor.Zeros(first.DType(), n), make([]bool, n)
		for i, step := range l.Channels {
			tensor.Copy(values, i, step, c, 1)
			valid[i] = !step.IsNull(c)
		}
		channels[c] = values.WithValidity(valid)
	}
	l.Channels = channels
}

// appendScalarOrList adds a cell as a field, which is a list of texts if the cell holds a list.
func (r *listReader) appendScalarOrList(fields []raw.Field, b *Block, row, c int) []raw.Field {
	text := b.Cell(row, c)
	list, ok := cell.ParseList(text)
	if !ok || list.IsDict || text[0] != '[' || r.asText[c] {
		return r.appendField(fields, c, text, &r.notations[c])
	}
	texts := make([]string, len(list.Items))
	for i, item := range list.Items {
		texts[i] = cell.Text(item)
	}
	return append(fields, raw.Field{Name: r.columns[c].Name, Value: texts})
}

func (r *listReader) placeByList(ctx context.Context, times []int64, channels []raw.Channel, values []*tensor.Tensor) (*raw.Record, error) {
	placement, err := r.placer.PlaceHeld(ctx, r.times.frame, times, values)
	if err != nil {
		return nil, err
	}
	record := placement.Record()
	for i := range channels {
		channels[i].Axis, channels[i].Values = placement.Axis, placement.Values(timef.ValuesOf(values[i]))
	}
	return record, nil
}

func (r *listReader) placeByStep(b *Block, row int, channels []raw.Channel, values []*tensor.Tensor) (*raw.Record, error) {
	record := &raw.Record{}
	step, err := r.stepOf(b, row)
	if err != nil {
		return nil, err
	}
	if r.start != nil {
		if zone := cmp.Or(r.start.zone, r.start.shownIn); zone != nil && r.start.frame == stamp.UTC {
			step, record.Zone = step.In(zone), zone.String()
		}
		first, err := r.startOf(b, row)
		if err != nil {
			return nil, err
		}
		if record.Start, record.Zoneless = r.start.frame.Start(step.Origin(first)); record.Start != nil && *record.Start != first {
			r.file.Notef("a start on a weekend is moved to the Monday after, since the steps are business days")
		}
	}
	axes := map[int]*timef.Axis{}
	for i, vector := range values {
		n := vector.Len()
		if axes[n] == nil && record.Start == nil {
			axes[n], err = untimedAxis(r.file, step, int64(n))
		} else if axes[n] == nil {
			axes[n], err = step.Axis(record.Start, int64(n))
		}
		if err != nil {
			return nil, err
		}
		channels[i].Axis, channels[i].Values = axes[n], timef.ValuesOf(vector)
	}
	return record, nil
}

// stepOf returns a row's step: that of --freq, else its own, else the file's.
func (r *listReader) stepOf(b *Block, row int) (step period.Step, err error) {
	text := r.source.Freq
	if r.freqColumn >= 0 && len(b.Cell(row, r.freqColumn)) > 0 {
		text = string(b.Cell(row, r.freqColumn))
	}
	if r.opts.Freq != "" || text == "" && r.start == nil {
		return r.step, nil
	}
	step, known := r.steps[text]
	if !known {
		if step, err = period.Parse(text); err != nil {
			return step, fmt.Errorf("%w, with --freq", err)
		}
		r.steps[text] = step
	}
	return step, nil
}

func (r *listReader) startOf(b *Block, row int) (int64, error) {
	text, name := r.start.text(b, row, &r.buffer), r.columns[r.start.columns[0]].Name
	if r.everywhere.has(text) {
		return 0, errors.New(name + " is missing; fill it in")
	}
	k := *r.start
	if k.layout == nil {
		k.layout, _ = stamp.NewLayout("iso", nil) // declared times are given as such text
	}
	s, fault := k.read(text)
	if fault != "" {
		return 0, fmt.Errorf("%s: %s %s", name, cell.Quote(text), fault)
	}
	return s.Micros, nil
}
