package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// eventTable is a table with an event per row. An absent column is -1.
type eventTable struct {
	*sideTable
	event                      string
	start, end, duration, text int
	// startDate and endDate give the day, where start and end hold times of day.
	startDate, endDate      int
	starts, ends, durations *eventTimes
	// epoch is the length of an event that the table gives none for. Without starts, a record's rows follow each other.
	epoch int64
	// number is the column that counts such rows.
	number int
}

// eventTimes is a column of times. A nil one has none.
type eventTimes struct {
	frame stamp.Frame
	// mayBeSerial says that numbers are read as seconds which could also be a spreadsheet's dates.
	mayBeSerial bool
	// byRow holds microseconds, or steps.
	byRow map[int]int64
}

var endWords = []string{"end", "stop", "finish", "until", "to"}

func (s *Sources) loadEventTable(ctx context.Context, f *raw.File, event string) (*eventTable, error) {
	side, err := s.loadTable(ctx, f, s.on, false)
	if err != nil {
		return nil, err
	}
	t := &eventTable{sideTable: side, event: event, start: -1, end: -1, duration: -1, startDate: -1, endDate: -1, epoch: s.epoch, number: -1}
	t.end = t.columnWithWord(endWords...)
	t.duration = t.columnWithWord("duration", "dur", "length")
	t.start = t.columnWithWord("start", "onset", "begin", "from", "time", "timestamp", "datetime", "date", "sample", "step")
	if t.start < 0 && t.epoch > 0 {
		t.number = t.columnWithWord("epoch")
	} else if t.start < 0 {
		return nil, fmt.Errorf("a table of events has a column start, onset or time, and perhaps end or duration; this one has %.200s. "+
			"For a stage on each line, give their length, as in --epoch 30s",
			strings.Join(t.Columns, ", "))
	}
	if t.end < 0 && t.start >= 0 && slices.Contains(stamp.Words(t.Columns[t.start]), "onset") {
		t.end = t.column(strings.Replace(strings.ToLower(t.Columns[t.start]), "onset", "offset", 1))
	}
	t.end, t.endDate = t.withDate(t.end, endWords...)
	t.start, t.startDate = t.withDate(t.start, "start", "onset", "begin", "from", "time", "date")
	if t.endDate < 0 && t.shapeOf(t.end) == stamp.ClockOnly {
		t.endDate = t.startDate
	}
	if t.text = t.column(event, "text", "label", "trial_type", "event", "description", "annotation", "type", "name", "value"); t.text < 0 {
		t.text = t.columnWithWord(strings.ToLower(event), "stage")
	}
	if t.text < 0 {
		others := slices.DeleteFunc(slices.Clone(t.Columns), func(name string) bool { return t.hasRole(slices.Index(t.Columns, name)) })
		if t.start < 0 && len(others) > 1 {
			return nil, fmt.Errorf("any of the columns %.200s may hold the stages; write one stage on each line, or a header that names their column %s",
				strings.Join(others, ", "), event)
		} else if len(others) > 0 {
			t.text = slices.Index(t.Columns, others[0])
		}
	}
	if t.end < 0 && t.duration < 0 || t.start < 0 {
		s.Use("--epoch")
	}
	if t.text >= 0 && t.Columns[t.text] != event {
		f.Notef("the column %q gives their text", t.Columns[t.text])
	}
	if t.starts, err = s.readTimes(t, t.start, t.startDate, f); err != nil {
		return nil, err
	}
	if t.ends, err = s.readTimes(t, t.end, t.endDate, f); err != nil {
		return nil, err
	}
	if t.durations, err = s.readTimes(t, t.duration, -1, f); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *eventTable) hasRole(column int) bool {
	return column == t.start || column == t.end || column == t.duration || column == t.startDate || column == t.endDate || column == t.number ||
		slices.Contains(t.keyColumns, column)
}

// shapeOf returns how the first stamp of a column is written.
func (t *eventTable) shapeOf(column int) stamp.Shape {
	for row := 0; column >= 0 && row < t.Len(); row++ {
		if text, isText := t.Cell(row, column).Value.(string); isText {
			return stamp.ShapeOf([]byte(text))
		}
	}
	return stamp.NoStamp
}

// withDate returns the columns of a time and of its date, as in start_time and start_date. The date is -1 if
// one column says it all.
func (t *eventTable) withDate(column int, words ...string) (clock, date int) {
	shape := t.shapeOf(column)
	if shape != stamp.DateOnly && shape != stamp.ClockOnly {
		return column, -1
	}
	for other, name := range t.Columns {
		isNamed := slices.ContainsFunc(stamp.Words(name), func(word string) bool {
			// "travel_time" is no time of day.
			return slices.Contains(words, word) && (word != "time" && word != "date" || strings.EqualFold(name, word))
		})
		switch {
		case t.hasRole(other):
		case shape == stamp.DateOnly && isNamed && t.shapeOf(other) == stamp.ClockOnly:
			return other, column
		case shape == stamp.ClockOnly && isNamed && t.shapeOf(other) == stamp.DateOnly:
			return column, other
		}
	}
	return column, -1
}

// columnWithWord returns the first column without a role whose name has one of the words, in their order, or -1.
func (t *eventTable) columnWithWord(words ...string) int {
	for _, word := range words {
		for column, name := range t.Columns {
			if slices.Contains(stamp.Words(name), word) && !t.hasRole(column) {
				return column
			}
		}
	}
	return -1
}

func (s *Sources) readTimes(t *eventTable, column, date int, f *raw.File) (*eventTimes, error) {
	if column < 0 {
		return nil, nil
	}
	name := t.Columns[column]
	var rows []int
	var cells [][]byte
	var survey stamp.Survey
	numbers := true
	for row := range t.Len() {
		cell := t.Cell(row, column)
		switch cell.Value.(type) {
		case nil:
			continue
		case int64, float64:
			cell.Text = valueText(cell.Value)
		default:
			numbers = false
		}
		if date >= 0 {
			cell.Text = t.Text(row, date) + " " + cell.Text
		}
		rows, cells = append(rows, row), append(cells, []byte(cell.Text))
		survey.Add([]byte(cell.Text))
	}
	if rows == nil {
		return nil, nil
	}
	format := ""
	isSteps := slices.ContainsFunc(stamp.Words(name), func(word string) bool {
		return slices.Contains([]string{"sample", "samples", "step", "steps", "index", "idx"}, word)
	})
	mayBeSerial := numbers && survey.MayBeSerial() && stamp.UnitIn(name) == "" && column != t.duration
	switch {
	case !numbers && strings.ContainsAny(s.DateFormat, "%y"): // a pattern, or an order such as dmy
		format = s.DateFormat
	case !numbers || survey.IsCalendar() && column != t.duration:
	case isSteps:
		format = "steps"
	case mayBeSerial && strings.EqualFold(s.DateFormat, "excel"):
		format = s.DateFormat
	default:
		if format = stamp.UnitIn(name); format == "" {
			format = "seconds"
			f.Notef("the column %q was read as seconds; name it %q or %q for other units", name, name+"_ms", name+"_step")
		}
	}
	// What the table says of its zone comes first, since --timezone may be meant for the record.
	zone, zones := cmp.Or(stamp.ZoneIn(name, s.zone), s.zone), t.column("tz", "timezone", "time zone")
	if zones >= 0 {
		zone = nil
	}
	times, frame, faulty, err := stamp.ParseAll(name, cells, format, zone, s.FirstYear)
	for i := 0; zones >= 0 && frame == stamp.Zoneless && err == nil && i < len(rows); i++ {
		if zone = stamp.StatedZone(t.Text(rows[i], zones), s.zone); zone == nil {
			faulty, err = i, fmt.Errorf("its zone %.40q is not clear; write one such as America/Chicago", t.Text(rows[i], zones))
		}
		times[i] = period.Instant(times[i], zone)
	}
	if zones >= 0 && frame == stamp.Zoneless {
		frame = stamp.UTC
	}
	if err != nil && faulty >= 0 {
		return nil, fmt.Errorf("%s, column %q: %w", t.Place(rows[faulty]), name, err)
	} else if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	if format == s.DateFormat {
		s.UseForStamp(cells[0])
	}
	parsed := &eventTimes{frame: frame, mayBeSerial: mayBeSerial && frame == stamp.Elapsed, byRow: make(map[int]int64, len(rows))}
	for i, row := range rows {
		parsed.byRow[row] = times[i]
	}
	return parsed, nil
}

func (t *eventTable) addTo(record *raw.Record, rows []int) error {
	if t.starts.areSerialDatesOf(record, rows) {
		return fmt.Errorf("the numbers in the column %q may be seconds, or a spreadsheet's serial dates within the record; "+
			"format them as dates, or name the column %q if they are seconds", t.Columns[t.start], t.Columns[t.start]+"_s")
	}
	for position, row := range rows {
		event, err := t.eventOf(record, row)
		if t.start < 0 && err == nil {
			event.Onset, err = t.onsetOfEpoch(rows, position)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.Place(row), err)
		}
		record.Events = append(record.Events, event)
	}
	return nil
}

func (t *eventTable) eventOf(record *raw.Record, row int) (raw.Event, error) {
	event := raw.Event{Name: t.event, Text: t.event, Metadata: t.otherCells(row, t.start, t.startDate, t.end, t.endDate, t.duration, t.text)}
	if t.text >= 0 {
		event.Text = t.Text(row, t.text)
	}
	if t.start < 0 {
		event.Duration = t.epoch
		return event, nil
	}
	start, ok := t.starts.at(row)
	if !ok {
		return event, errors.New("the event has no start")
	}
	var err error
	if event.Onset, err = offsetIn(record, start, t.starts.frame); err != nil {
		return event, err
	}
	end := event.Onset + t.epoch
	if time, ok := t.ends.at(row); ok {
		end, err = offsetIn(record, time, t.ends.frame)
	} else if length, ok := t.durations.at(row); ok {
		switch frame := t.durations.frame; {
		case frame == stamp.Elapsed || frame == stamp.TimeOfDay:
			end = event.Onset + length
		case frame == stamp.Steps && t.starts.frame == stamp.Steps:
			end, err = offsetIn(record, start+length, frame)
		default:
			err = errors.New("a duration is a length of time, or steps if the start counts steps too")
		}
	}
	if event.Duration = end - event.Onset; err == nil && event.Duration < 0 {
		err = errors.New("the event ends before it starts")
	}
	return event, err
}

// onsetOfEpoch places a row among those of a record, in a table without times.
func (t *eventTable) onsetOfEpoch(rows []int, position int) (int64, error) {
	if t.number < 0 {
		return int64(position) * t.epoch, nil
	}
	first, _ := t.Cell(rows[0], t.number).Value.(int64)
	number, ok := t.Cell(rows[position], t.number).Value.(int64)
	if !ok || first != 0 && first != 1 || number < first || number > math.MaxInt64/t.epoch {
		return 0, errors.New("epochs are whole numbers, and the first row has 0 or 1; otherwise give a column start, in seconds")
	}
	return (number - first) * t.epoch, nil
}

// areSerialDatesOf reports whether most of some rows would lie within a record if their seconds were days since 1900.
func (t *eventTimes) areSerialDatesOf(record *raw.Record, rows []int) bool {
	const serialOf1970 = 25569
	if t == nil || !t.mayBeSerial || record.Start == nil || len(record.Channels) == 0 {
		return false
	}
	first := record.Channels[0]
	length, within := first.Axis.Last, 0
	if first.Axis.Kind == timef.AxisRegular {
		length = first.Axis.TimeOf(first.Values.Len())
	}
	for _, row := range rows {
		if offset := (t.byRow[row]-serialOf1970*stamp.Second)*(stamp.Day/stamp.Second) - *record.Start; offset > -stamp.Day && offset < length+stamp.Day {
			within++
		}
	}
	return 2*within > len(rows)
}

// countFromStartOf reports whether the times would move if the record started earlier.
func (t *eventTimes) countFromStartOf(record *raw.Record) bool {
	return t == nil || t.frame == stamp.Steps || t.frame == stamp.Elapsed && record.Start != nil
}

func (t *eventTimes) at(row int) (int64, bool) {
	if t == nil {
		return 0, false
	}
	time, ok := t.byRow[row]
	return time, ok
}

// offsetIn returns a time as an offset from the record's zero.
func offsetIn(record *raw.Record, time int64, frame stamp.Frame) (int64, error) {
	switch frame {
	case stamp.Elapsed:
		// Events are on the record's own scale, which may begin at -0.2 s.
		first, _ := strconv.ParseFloat(fmt.Sprint(record.Metadata[raw.FirstTime]), 64)
		return time - int64(first), nil
	case stamp.Steps:
		if len(record.Channels) == 0 {
			return 0, errors.New("the record has no steps to count")
		}
		axis := record.Channels[0].Axis
		differs := func(c raw.Channel) bool { return c.Axis.Kind != timef.AxisRegular || c.Axis.Period != axis.Period }
		if time < 0 || slices.ContainsFunc(record.Channels, differs) || axis.TimeOf(time) == math.MaxInt64 {
			return 0, errors.New("steps count from 0, in a record whose channels have one rate; otherwise give seconds")
		}
		return axis.TimeOf(time), nil
	case stamp.TimeOfDay:
		return 0, errors.New("a time of day could be on any day of the record; add the date, or give seconds from the record's start")
	}
	if record.Start == nil {
		return 0, errors.New("the event has a date, but the record has no start time; give seconds from its start")
	}
	return time - *record.Start, checkSameZone(record, frame == stamp.Zoneless)
}
