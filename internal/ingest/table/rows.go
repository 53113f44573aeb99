package table

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// rowShape describes a table with a series per row.
type rowShape struct {
	// values are the columns of the steps. The others are fields.
	values []int
	// dated says that the header gives each step's time.
	dated bool
	// labelled says that the first column is the class, as in the UCR archive.
	labelled bool
}

var (
	numberedName = regexp.MustCompile(`^(\D*?)[ _.\-]?(\d{1,9})$`)
	// stepPrefixes begin the names of steps. Other prefixes, as in ch1 and sensor_2, number channels.
	stepPrefixes = wordSet("v x t d w h att step day week month hour time ts value val")
	ucrName      = regexp.MustCompile(`_(TRAIN|TEST)$`)
)

// manySteps is how many numbered columns are more likely to be steps than channels.
const manySteps = 20

// findRowShape returns nil unless the table has a series per row, or forced says so.
func (t *table) findRowShape(forced bool) (*rowShape, error) {
	var numeric []int
	for c := range t.columns {
		class := t.classOf(c)
		if (class == classNumber || class == classMissing && (t.headless || !t.unnamed[c])) && !t.dropped[c] && !t.named[c] && !t.isRowNumber(c) {
			numeric = append(numeric, c)
		}
	}
	dated := slices.DeleteFunc(slices.Clone(numeric), func(c int) bool { return t.unnamed[c] || !namesDate(t.columns[c].Name) })
	if len(dated) >= 2 {
		// A step whose cells are mostly text is still a step, and its cells are reported.
		dated = slices.DeleteFunc(t.positions(), func(c int) bool {
			return t.unnamed[c] || t.dropped[c] || t.named[c] || t.asText[c] || !namesDate(t.columns[c].Name)
		})
	}
	times, _, err := t.findTime()
	untimed := times == nil && err == nil
	run, prefix := t.numberedRun(numeric)
	switch {
	case len(dated) >= 2 && 2*len(dated) > len(numeric) && (forced || untimed) && (len(run) <= len(dated) || prefix != ""):
		return &rowShape{values: dated, dated: true}, nil
	case t.headless && len(numeric) > 2 && numeric[0] == 0 && t.opts.Label == "" && t.startsWithLabel(forced, untimed):
		return &rowShape{values: numeric[1:], labelled: true}, nil
	case len(run) >= 2 && (forced || untimed && (prefix == "" || stepPrefixes[prefix]) && len(run) >= 3 &&
		(t.hasRowIdentity() || len(run) >= manySteps && t.opts.Series == "" && (prefix != "" || t.hasPadding(run)))):
		return &rowShape{values: run}, nil
	case forced && len(numeric) == 0:
		return nil, errors.New("--layout rows needs columns of numbers, and there are none")
	case forced || t.headless && untimed && len(numeric) >= 3 && (t.hasRowIdentity() || t.hasPadding(numeric)):
		return &rowShape{values: numeric}, nil
	}
	return nil, nil
}

func (t *table) positions() []int {
	all := make([]int, len(t.columns))
	for c := range all {
		all[c] = c
	}
	return all
}

// dateIn returns a column's name without what R puts before a date, and the World Bank after it, as in "1990 [YR1990]".
func dateIn(name string) string {
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "X"), " [YR")
	return name
}

// namesDate reports whether a column's name is a date or a year.
func namesDate(name string) bool {
	name = dateIn(name)
	if year, err := strconv.Atoi(name); err == nil {
		return year >= 1500 && year <= 2200
	}
	return cell.MarksOf([]byte(name)) == 0 && stamp.ShapeOf([]byte(name)) != stamp.NoStamp
}

// numberedRun returns the longest run of columns named like V1, V2, V3, and their prefix in lower case.
func (t *table) numberedRun(numeric []int) (longest []int, prefix string) {
	var run []int
	var runPrefix string
	last := 0
	for _, c := range numeric {
		parts := numberedName.FindStringSubmatch(t.columns[c].Name)
		if parts == nil || t.unnamed[c] {
			run = nil
			continue
		}
		number, _ := strconv.Atoi(parts[2])
		if number != last+1 || parts[1] != runPrefix {
			run = nil
		}
		if run, runPrefix, last = append(run, c), parts[1], number; len(run) > len(longest) {
			longest, prefix = run, strings.ToLower(runPrefix)
		}
	}
	return longest, prefix
}

// startsWithLabel reports whether the first column holds a few classes and the others measurements.
func (t *table) startsWithLabel(forced, untimed bool) bool {
	first, second := &t.profiles[0], &t.profiles[1]
	few := len(first.distinct) < fewValues && len(first.distinct) < first.filled()
	switch {
	case first.fractional || first.filled() == 0:
		return false
	case ucrName.MatchString(t.file.Stem()):
		return true
	}
	return few && second.fractional && (forced || untimed && len(t.columns) > manySteps && len(first.distinct) > 1 && second.falls)
}

// hasRowIdentity reports whether the first column, or that of --series, gives each row a name of its own.
func (t *table) hasRowIdentity() bool {
	c := 0
	if columns, _ := t.findColumns("--series", t.opts.Series); len(columns) == 1 {
		c = columns[0]
	} else if t.classOf(c) != classText {
		return false
	}
	seen := map[string]bool{}
	for row := range t.sample.Rows {
		text := string(t.sample.Cell(row, c))
		if seen[text] {
			return false
		}
		seen[text] = text != ""
	}
	return true
}

// hasPadding reports whether rows end at several different places and have no other gaps, as series of unequal length do.
func (t *table) hasPadding(columns []int) bool {
	lengths := map[int]bool{}
	for row := range min(len(t.sample.Rows), sampleRows) {
		n := slices.IndexFunc(columns, func(c int) bool { return t.isMissing(t.sample.Cell(row, c)) })
		if n >= 0 && slices.ContainsFunc(columns[n:], func(c int) bool { return !t.isMissing(t.sample.Cell(row, c)) }) {
			return false
		}
		lengths[n] = true
	}
	return len(lengths) > 3
}

// rowReader makes a record of each row of a table with a series per row.
type rowReader struct {
	*table
	*rowShape
	notation notation
	all      []notation
	times    []int64
	frame    stamp.Frame
	placer   timeline.Placer
	padded   int
}

func (t *table) importRows(ctx context.Context, shape *rowShape, emit func(*raw.Record) error) error {
	r := &rowReader{table: t, rowShape: shape, placer: timeline.Placer{Step: t.step}}
	var err error
	if r.all, err = t.notations(); err != nil {
		return err
	}
	// The steps of a series are one quantity, so they share the notation for which there is most evidence.
	evidence := func(c int) int { return t.profiles[c].points + t.profiles[c].commas }
	r.notation = r.all[slices.MaxFunc(shape.values, func(a, b int) int { return evidence(a) - evidence(b) })]
	if r.notation.mark == 0 {
		r.notation.mark = ','
	}
	if shape.dated {
		names := make([][]byte, len(shape.values))
		for i, c := range shape.values {
			names[i] = []byte(dateIn(t.columns[c].Name))
		}
		if r.times, r.frame, _, err = stamp.ParseAll("year", names, t.opts.DateFormat, t.zone); err != nil {
			return fmt.Errorf("the header: %w", err)
		}
	}
	if shape.labelled {
		t.columns[0].Name = "label"
		t.file.Notef("each row is read as a label and a series (--layout)")
	} else {
		t.file.Notef("each row is read as a series, from %s to %s (--layout)", t.columns[shape.values[0]].Name, t.columns[shape.values[len(shape.values)-1]].Name)
	}
	if err := t.emitRows(ctx, r.record, emit); err != nil {
		return err
	}
	if r.placer.Note(t.file); r.padded > 0 {
		t.file.Notef("%s at the ends of rows taken for padding, and not stored", cell.Count(r.padded, "missing value"))
	}
	return nil
}

// emitRows makes a record of each row that is not empty.
func (t *table) emitRows(ctx context.Context, read func(context.Context, *Block, int) (*raw.Record, error), emit func(*raw.Record) error) error {
	var bad, empty tally
	records, split := 0, t.splitOfFile()
	skipped, err := t.visit(ctx, func(b *Block) error {
		for row := range b.Rows {
			if b.Typed == nil && b.filledWidth(row) == 0 {
				continue
			}
			switch record, err := read(ctx, b, row); {
			case err != nil && (!t.opts.SkipBadRows || ctx.Err() != nil):
				return err
			case err != nil:
				bad.addLine(b.Rows[row].Line)
			case len(record.Channels) == 0:
				empty.addLine(b.Rows[row].Line)
			default:
				if records++; !slices.ContainsFunc(record.Fields, func(f raw.Field) bool { return f.Name == "split" }) {
					record.Split = split
				}
				if err := emit(record); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && records == 0 && empty.n > 0 {
		return fmt.Errorf("no %s holds a series of values; check --layout, --time and --drop", t.source.Noun)
	} else if err == nil && records == 0 {
		return errNoRows
	}
	t.noteSkips(skipped)
	t.noteTally(bad, "%s that cannot be read left out, first %s (--skip-bad-rows)")
	t.noteTally(empty, "%s without any value left out, first %s")
	return err
}

// splitOfFile returns the split that the file's name mentions, or that its folder is named after.
func (t *table) splitOfFile() string {
	if split := raw.SplitOf(t.file.Stem()); split != "" {
		return split
	}
	folders := strings.FieldsFunc(t.file.Name, func(r rune) bool { return r == '/' || r == '\\' })
	if len(folders) < 2 {
		return ""
	}
	return raw.ParseSplit(folders[len(folders)-2])
}

func (r *rowReader) record(ctx context.Context, b *Block, row int) (*raw.Record, error) {
	last, n := r.values[len(r.values)-1], int(b.Rows[row].Count)
	endsRow := last == len(r.columns)-1 && !r.dated
	if !endsRow || n > len(r.columns) && !r.headless {
		if err := r.checkWidth(b, row); err != nil {
			return nil, err
		}
	}
	vector := cell.Vector{Missing: r.opts.Missing, Round: r.opts.RoundIntegers}
	add := func(c int) error {
		text := b.Cell(row, c)
		value, kind := r.notation.read(text)
		if err := vector.AppendNumber(text, value, kind); err != nil {
			return r.cellError(b, row, c, "%v", err)
		}
		return nil
	}
	for _, c := range r.values {
		if endsRow && b.Typed == nil && c >= n {
			break
		}
		if err := add(c); err != nil {
			return nil, err
		}
	}
	for c := last + 1; endsRow && c < n; c++ {
		if err := add(c); err != nil {
			return nil, err
		}
	}
	record, err := r.series(ctx, &vector)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.place(b.Rows[row].Line), err)
	}
	for c := range r.columns {
		if _, isValue := slices.BinarySearch(r.values, c); !isValue && !r.dropped[c] && !r.isRowNumber(c) {
			record.Fields = r.appendField(record.Fields, c, b.Cell(row, c), &r.all[c])
		}
	}
	return record, nil
}

// series returns a record with the vector as its channel, or with none if it is empty.
func (r *rowReader) series(ctx context.Context, vector *cell.Vector) (record *raw.Record, err error) {
	channel := raw.Channel{Name: "value", Unit: r.notation.unit, DType: timef.Float64}
	if r.dated {
		values := []*tensor.Tensor{vector.Take()}
		placement, err := r.placer.PlaceHeld(ctx, r.frame, r.times, values)
		if err != nil {
			return nil, err
		}
		record = placement.Record()
		channel.Axis, channel.Values = placement.Axis, placement.Values(timef.ValuesOf(values[0]))
		record.Channels = []raw.Channel{channel}
		return record, nil
	}
	record = &raw.Record{}
	if r.labelled {
		record.Label, channel.Name = "label", "dim_0" // as the archive's .ts files have it
	}
	if r.padded += vector.TrimEnd(); vector.Len() > 0 {
		channel.Axis, err = r.untimedAxis(r.step, int64(vector.Len()))
		channel.Values = timef.ValuesOf(vector.Take())
		record.Channels = []raw.Channel{channel}
	}
	return record, err
}

// appendField adds a cell to fields, unless it is missing. The notation may be nil for names.
func (t *table) appendField(fields []raw.Field, c int, text []byte, n *notation) []raw.Field {
	column := &t.columns[c]
	if len(text) == 0 || n != nil && t.isNull(text, c) {
		return fields
	}
	field := raw.Field{Name: column.Name, Value: raw.Cell(cell.Text(text))}
	switch class := t.classOf(c); {
	case t.asText[c] || column.DType == timef.String:
		field.Value = cell.Text(text)
	case class == classNumber && n != nil && (n.mark == ',' || n.unit != "" || t.headless && slices.Contains(text, 'e')):
		if value, kind := n.read(text); kind == cell.Real || kind == cell.Whole {
			field.Value = raw.Cell(strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return append(fields, field)
}
