package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
)

// clock is how the time of a row is read.
type clock struct {
	// columns are joined with glue in between, if there are several.
	columns []int
	glue    []string
	// padded is the place in columns of one that has times such as 930 for 09:30, or 0. In full they have so many digits.
	padded, digits int
	// hasZeros says that such times are written in full.
	hasZeros bool
	// startsWithClock says that the first column has the time of day too, and only AM or PM follows.
	startsWithClock bool
	// format is the --date-format that the columns' names imply, or "".
	format string
	// layout is nil for a column whose times are declared and need no parsing.
	layout *stamp.Layout
	frame  stamp.Frame
	// hoursFirst says that times such as 12:30 are taken for hours and minutes, although nothing says so.
	hoursFirst bool
	// zone is that of --timezone or of the columns' names. zoneColumn gives each row's instead, or is -1.
	zone       *time.Location
	zoneColumn int
	// shownIn is the zone that the file declares for the column.
	shownIn *time.Location
	notes
}

// newClock settles the layout of the time in some columns, reading as far into the file as that takes.
func (t *schema) newClock(ctx context.Context, columns []int, beside *evidence) (k *clock, err error) {
	k = &clock{columns: columns, frame: t.columns[columns[0]].Frame, shownIn: t.columns[columns[0]].Zone}
	if t.findZone(k); len(columns) == 1 && k.isDeclared() {
		k.zoneColumn = -1
		return k, nil
	}
	t.planJoin(k, max(beside.leastDigits(), t.opts.Earlier.ClockDigits))
	var buffer []byte
	err = t.settleLayout(ctx, k, beside, func(b *Block, row int, add func([]byte)) {
		if text := k.text(b, row, &buffer); !t.missingIn(columns[0]).has(text) {
			add(text)
		}
	})
	if k.padded > 0 && !k.hasZeros {
		k.notef("numbers such as %s in %s are read as the time 09:30 (--date-format)", "93000"[:k.digits-1], t.columns[columns[k.padded]].Name)
	}
	return k, err
}

// followsOrder reports whether rows are followed as they come, to tell a stamp's day or which of two repeated hours it is in.
func (p *plan) followsOrder() bool {
	k := p.clock
	return k != nil && (k.frame == stamp.TimeOfDay || k.frame == stamp.Zoneless && p.keep != nil || k.frame == stamp.UTC && (k.zone != nil || k.zoneColumn >= 0))
}

// isDeclared reports whether the file stores times that need no parsing and no placing.
func (k *clock) isDeclared() bool {
	return k.frame != 0 && (k.frame != stamp.Zoneless || k.zone == nil && k.zoneColumn < 0)
}

var (
	finerThanMicros = regexp.MustCompile(`:\d\d[.,]\d{6}0*[1-9]|^\d{16}0{0,2}[1-9]`)
	twoPartClock    = regexp.MustCompile(`^\d\d?:\d\d$`)
)

const minutesHint = "for minutes and seconds give --date-format %M:%S"

// settleLayout sets the layout and frame of a clock from the stamps that cells gives for each row.
func (t *schema) settleLayout(ctx context.Context, k *clock, beside *evidence, cells func(b *Block, row int, add func([]byte))) error {
	name := t.columns[k.columns[0]].Name
	empty := stamp.Survey{Step: t.step, Beside: cmp.Or(beside.dateLayout(), earlierLayout(t.opts))}
	survey, format, remark := empty, cmp.Or(t.opts.DateFormat, k.format), ""
	var firsts [][]byte
	var unsettled error
	consider := func(b *Block) error {
		for row := range b.Rows {
			cells(b, row, func(text []byte) {
				if survey.Add(text); len(firsts) < bodyRows {
					firsts = append(firsts, slices.Clone(text))
				}
			})
			if row == sampleRows && survey.IsPlain() {
				break
			}
		}
		if format != "" && t.columns[k.columns[0]].Frame == 0 {
			k.layout, unsettled = stamp.NewLayout(format, k.zone)
		} else if k.layout, remark, unsettled = survey.Layout(t.timeName(k.columns[0]), k.zone); survey.IsOpen() {
			return nil
		}
		return errEnough
	}
	if consider(t.sample) == nil && !t.isWhole {
		survey, firsts = empty, nil
		if _, err := t.visit(ctx, consider); err != nil {
			return err
		}
	}
	if unsettled != nil {
		return fmt.Errorf("column %s: %w", name, unsettled)
	}
	if t.opts.DateFormat != "" && len(k.columns) == 1 && k.layout.Contradicts(t.timeName(k.columns[0])) {
		return fmt.Errorf("column %s: its name contradicts --date-format %s; leave the flag out, or rename the column if it is wrong", name, format)
	}
	if remark != "" {
		k.notef("in %s, %s (--date-format)", name, remark)
	}
	k.layout.FirstYear = t.opts.FirstYear
	example := k.settleFrame(firsts)
	if t.columns[k.columns[0]].Frame == 0 {
		t.opts.UseForStamp(example)
	}
	if k.hoursFirst = format == "" && twoPartClock.Match(example); k.hoursFirst {
		k.notef("in %s, times such as %s are read as hours and minutes; %s", name, example, minutesHint)
	}
	if survey.IsTooFine(k.layout) {
		k.notef("the times in %s are less than a microsecond apart, which TimeF cannot tell apart; --time none keeps them as a channel", name)
	} else if slices.ContainsFunc(firsts, finerThanMicros.Match) {
		k.notef("the times in %s are cut to whole microseconds", name)
	}
	return t.settleZone(k, example)
}

// settleFrame takes the frame that most of some stamps have, and returns the first of those.
func (k *clock) settleFrame(stamps [][]byte) (example []byte) {
	frames := make([]stamp.Frame, len(stamps))
	for i, text := range stamps {
		if s, ok := k.layout.Parse(text); ok {
			frames[i] = s.Frame
		}
	}
	k.frame = 0
	most := 0
	for i, frame := range frames {
		if n := countFunc(frames, (&clock{frame: frame}).takes); n > most && frame != 0 {
			k.frame, most, example = frame, n, stamps[i]
		}
	}
	return example
}

// planJoin says how the cells of several columns are put together so that they spell one stamp.
func (t *schema) planJoin(k *clock, leastDigits int) {
	if last := len(k.columns) - 1; last > 0 && meridiem.Match(t.typical(k.columns[last])) {
		all := k.columns
		k.columns = all[:last]
		t.planJoin(k, leastDigits)
		k.columns, k.glue = all, append(k.glue[:last-1], " ")
		k.startsWithClock = last == 1
		return
	}
	if len(k.columns) == 1 {
		if t.isMonthAndYear(k.columns[0]) {
			k.format = "%m.%Y"
		}
		return
	}
	glue := func(first ...string) { k.glue = append(first, slices.Repeat([]string{":"}, len(k.columns))...) }
	second := ""
	if t.classOf(k.columns[1]) == classNumber {
		second = squash(t.columns[k.columns[1]].Name)
	}
	// dateColumns is how many come before the time of day.
	dateColumns := 2
	switch first := trimPoint(t.typical(k.columns[0])); {
	case strings.Contains(t.opts.DateFormat, " "):
		k.glue = slices.Repeat([]string{" "}, len(k.columns))
		return
	case len(first) > len("2024"):
		dateColumns = 1
		glue(" ")
	case second == "quarter" || second == "qtr" || second == "q":
		glue("-Q")
	case strings.Contains(second, "week"):
		glue("-W", "-", " ")
	case dayOfYearNames[second] || dateParts[2][second] && len(first) == len("2024"):
		k.format = "%Y-%j"
		glue("-", " ")
	default:
		dateColumns = 3
		glue("-", "-", " ")
	}
	if len(k.columns) == dateColumns+1 {
		if k.digits, k.hasZeros = t.clockDigits(k.columns[dateColumns], leastDigits); k.digits > 0 {
			k.padded = dateColumns
		}
	}
}

// text returns the stamp of a row, put together in buffer if it has several columns.
func (k *clock) text(b *Block, row int, buffer *[]byte) []byte {
	if len(k.columns) == 1 {
		return b.Cell(row, k.columns[0])
	}
	text := (*buffer)[:0]
	for i, c := range k.columns {
		part := b.Cell(row, c)
		if len(part) == 0 {
			return nil
		}
		if i > 0 {
			text, part = append(text, k.glue[i-1]...), asTimeOfDay(part)
		} else if !k.startsWithClock {
			part = withoutMidnight(part)
		}
		if part = trimPoint(part); i > 0 && i == k.padded {
			text = append(text, "000000"[:max(k.digits-len(part), 0)]...)
		}
		text = append(text, part...)
	}
	*buffer = text
	return text
}

// asTimeOfDay respells a duration of up to a day, as pandas, a sheet or [stamp.Elapsed] writes it, to follow a date.
func asTimeOfDay(part []byte) []byte {
	if clock, found := bytes.CutPrefix(part, []byte("0 days ")); found {
		return clock
	} else if string(part) == "1 days 00:00:00" || string(part) == "86400 s" {
		return []byte("24:00:00")
	}
	if number, found := bytes.CutSuffix(part, []byte(" s")); found {
		if length, err := time.ParseDuration(string(number) + "s"); err == nil && length >= 0 && length < 24*time.Hour {
			return []byte(stamp.TimeOfDay.Format(length.Microseconds()))
		}
	}
	return part
}

// midnights are what databases and spreadsheets write after a date that has no time.
var midnights = [][]byte{[]byte("00:00:00"), []byte("00:00:00.000"), []byte("00:00"), []byte("0:00"), []byte("0:00:00"), []byte("12:00:00 AM")}

func withoutMidnight(date []byte) []byte {
	for _, midnight := range midnights {
		if rest, found := bytes.CutSuffix(date, midnight); found && len(rest) > 0 && (rest[len(rest)-1] == ' ' || rest[len(rest)-1] == 'T') {
			return rest[:len(rest)-1]
		}
	}
	return date
}

// trimPoint undoes how pandas writes a part of a date whose column ever had a gap.
func trimPoint(part []byte) []byte {
	if len(part) > len("2024.0") {
		return part
	}
	return bytes.TrimSuffix(part, []byte(".0"))
}

// takes reports whether a stamp of this frame belongs with the others. A stopwatch looks like a clock until it passes 24 hours.
func (k *clock) takes(frame stamp.Frame) bool {
	isUndated := func(f stamp.Frame) bool { return f == stamp.TimeOfDay || f == stamp.Elapsed }
	return frame == k.frame || isUndated(frame) && isUndated(k.frame)
}

// read parses a stamp. The fault continues a message that names the cell.
func (k *clock) read(text []byte) (s stamp.Stamp, fault string) {
	s, ok := k.layout.Parse(text)
	switch {
	case !ok && k.hoursFirst:
		return s, "is no time of day; for hours that count on give --date-format %H:%M, and " + minutesHint
	case !ok:
		return s, k.layout.Explain(text)
	case !k.takes(s.Frame):
		return s, stamp.Mismatch(s.Frame, k.frame)
	}
	return s, ""
}

// times returns what gives the time of each row of a block: as its clocks showed it, or else as Unix time.
func (k *clock) times(b *Block, asShown bool) func(row int) (int64, bool) {
	if k.layout == nil {
		times, zone := make([]uint64, len(b.Rows)), k.shownIn
		if b.Typed.Fill(k.columns[0], times); !asShown {
			zone = nil
		}
		return func(row int) (int64, bool) { return period.Wall(int64(times[row]), zone), times[row] != Null }
	}
	return func(row int) (int64, bool) {
		s, ok := k.layout.Parse(b.Cell(row, k.columns[0]))
		if asShown {
			s.Micros += s.Offset
		}
		return s.Micros, ok
	}
}

// noteClock says which columns gave the time and how they were read.
func (t *schema) noteClock(k *clock) {
	var names []string
	for _, c := range k.columns {
		names = append(names, t.columns[c].Name)
	}
	if t.opts.Time == "" {
		t.file.Notef("the time is taken from %s (--time)", strings.Join(names, " and "))
	}
	k.tell(t.file)
}
