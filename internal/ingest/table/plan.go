package table

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// plan says how a table with a column per channel is read.
type plan struct {
	*schema
	// timeColumns are those of the clock. Both are nil if the rows have no time.
	timeColumns []int
	clock       *clock
	// keys tell the series apart. tag names each row's channel under --pivot, and is otherwise -1.
	keys     []int
	tag      int
	textTags []string
	channels []channelPlan
	notes
}

type channelPlan struct {
	column, slot int
	role         role
	// class is classNumber, classBool, classText or classMixed.
	class class
	notation
	missing *spellings
	// filled says that [Typed.Fill] gives the column.
	filled bool
	// doubted says that a number would put in doubt that the column is text.
	doubted bool
}

// role is what becomes of a column that is stored.
type role uint8

const (
	roleChannel role = iota
	// roleField is a field if no series changes it.
	roleField
	// roleUnit gives the units of the tags of --pivot.
	roleUnit
)

// notes wait until a plan has proved right.
type notes []raw.Note

func (n *notes) notef(format string, args ...any) {
	*n = append(*n, raw.Note{Kind: format, Text: cell.Shorten(fmt.Sprintf(format, args...), raw.LongestMessage)})
}

func (n notes) tell(f *raw.File) {
	for _, note := range n {
		f.AddNote(note)
	}
}

// seriesNames are the names that forecasting libraries give to the column of series.
var seriesNames = []string{"unique_id", "item_id", "series_id"}

// flagNames returns the names of the columns that flags give a role.
func flagNames(opts *raw.Options) []string {
	return strings.FieldsFunc(strings.Join([]string{opts.Time, opts.Series, opts.ConcatBy, opts.Pivot}, ","), func(r rune) bool { return r == ',' || r == '=' })
}

// markNamed finds the columns that --series, --concat-by, --pivot and --label name.
func (t *schema) markNamed() error {
	tag, _, _ := strings.Cut(t.opts.Pivot, "=")
	for _, flag := range [][2]string{{"--series", t.opts.Series}, {"--concat-by", t.opts.ConcatBy}, {"--pivot", tag}} {
		columns, err := t.findColumns(flag[0], flag[1])
		if err != nil {
			return err
		}
		for _, c := range columns {
			t.named[c] = true
		}
	}
	if c := findName(t.names(), t.opts.Label); c >= 0 {
		t.named[c] = true
	} else if columns, _ := t.findColumns("--label", t.opts.Label); len(columns) == 1 {
		return fmt.Errorf("--label takes a field's name and no position; give --label %q", t.columns[columns[0]].Name)
	}
	return nil
}

// keyColumns returns those that tell series apart: of the flags, or else one with a well-known name.
func (t *schema) keyColumns() []int {
	keys, _ := t.findColumns("--series", t.opts.Series)
	tag, _, _ := strings.Cut(t.opts.Pivot, "=")
	for c, column := range t.columns {
		if keys == nil && slices.Contains(seriesNames, column.Name) && !t.dropped[c] && !t.asText[c] && findName([]string{column.Name}, tag) < 0 && column.Name != t.opts.Time {
			keys = []int{c}
		}
	}
	shared, _ := t.findColumns("--concat-by", t.opts.ConcatBy)
	return append(keys, slices.DeleteFunc(shared, func(c int) bool { return slices.Contains(keys, c) })...)
}

// newPlan gives each column its role. The plan has no clock and no types until [plan.settle].
func newPlan(t *schema) (*plan, error) {
	p := &plan{schema: t, keys: t.keyColumns(), tag: -1}
	t.opts.Use("--time", "--pivot", "--concat", "--concat-by")
	var hint string
	var err error
	switch p.timeColumns, hint, err = t.findTime(); {
	case err != nil:
		return nil, err
	case p.timeColumns != nil && hint != "":
		p.notef("%s", hint)
	case hint != "":
		p.notef("no column is taken for the time: %s", hint)
	case p.timeColumns == nil && t.step == period.Step{} && t.opts.Time == "":
		p.notef("no column holds times, so the rows have only their order (--time, --freq, --layout)")
	}
	if t.opts.Series == "" && len(p.keys) > 0 && !t.named[p.keys[0]] {
		p.notef("%s names the series (--series; --text keeps it as a channel)", t.columns[p.keys[0]].Name)
	}
	values, err := p.findPivot()
	if err != nil {
		return nil, err
	}
	var unused []string
	for c := range t.width {
		name := t.columns[c].Name
		switch isField := t.named[c] || p.keys != nil && name == "split"; {
		case t.dropped[c] || slices.Contains(p.timeColumns, c) || slices.Contains(p.keys, c) || c == p.tag:
		case p.tag >= 0 && unitNames[squash(name)] && !slices.Contains(values, c):
			p.channels = append(p.channels, channelPlan{column: c, role: roleUnit})
		case p.tag >= 0 && !isField && !slices.Contains(values, c):
			unused = append(unused, name)
		case t.columns[c].IsList:
			return nil, fmt.Errorf("column %s holds lists, which a table with a row per step cannot; leave it out with --drop, or leave out --layout and --series", name)
		case isField:
			p.channels = append(p.channels, channelPlan{column: c, role: roleField})
		case !p.isIndex(c):
			p.channels = append(p.channels, channelPlan{column: c})
		}
	}
	if unused != nil {
		p.notef("with --pivot, these columns are not stored: %s", listNames(unused))
	}
	if t.headless {
		p.notef("there is no header, so the columns are named column_1 and so on (--header)")
	}
	return p, nil
}

var unitNames = wordSet("unit units uom engunits engineeringunits unitofmeasure unitofmeasurement einheit")

// findPivot sets the column of tags, and returns those of their values.
func (p *plan) findPivot() (values []int, err error) {
	if p.opts.Pivot == "" {
		return nil, nil
	}
	tag, value, _ := strings.Cut(p.opts.Pivot, "=")
	tags, _ := p.findColumns("--pivot", tag)
	if len(tags) != 1 {
		return nil, fmt.Errorf("--pivot takes one column of tags, but is %q; name the others in --series", p.opts.Pivot)
	}
	p.tag = tags[0]
	if values, err = p.findColumns("--pivot", value); slices.Contains(values, p.tag) || slices.Contains(p.keys, p.tag) {
		return nil, fmt.Errorf("--pivot: %s names the channels, so it can neither hold their values nor name the series", p.columns[p.tag].Name)
	}
	return values, err
}

// isIndex reports whether a column only names or numbers the rows, and notes that it is not stored.
func (p *plan) isIndex(c int) bool {
	switch first := p.sample.Cell(0, c); {
	case p.asText[c] && !p.isRowNumber(c), p.tag >= 0:
		return false
	case c == 0 && p.rowNames:
		p.notef("rows have one more cell than the header; the first is a row name, not stored")
	case p.counters[c] && p.width > len(p.timeColumns)+len(p.keys)+1:
		p.notef("%s counts the rows, so it is not stored", p.columns[c].Name)
	case !p.isRowNumber(c):
		return false
	case len(first) > 1 && p.timeColumns == nil:
		p.notef("column %d has no name and is taken to number the rows, from %s, so it is not stored; if it is the time, give --time %[1]d "+
			"with a --date-format such as %%Y or seconds", c+1, string(first))
	default:
		p.notef("column %d has no name and numbers the rows, so it is not stored", c+1)
	}
	return true
}

var errNoChannels = errors.New("no column is left to be a channel; check --separator, --time, --series and --drop")

// settleClock finds the layout of the time. A column of zones is then no channel.
func (p *plan) settleClock(ctx context.Context, beside *evidence) (err error) {
	if p.timeColumns == nil {
		return nil
	}
	p.clock, err = p.newClock(ctx, p.timeColumns, beside)
	p.channels = slices.DeleteFunc(p.channels, func(c channelPlan) bool { return c.column == p.clock.zoneColumn })
	return err
}

// settle gives each channel the slot and the type that it has in all files.
func (p *plan) settle(all *evidence) error {
	notations, err := p.notations(all)
	if err != nil {
		return err
	}
	var kept []channelPlan
	for i, name := range p.channelNames() {
		if slot, isStored := all.slots[name]; isStored {
			channel := p.channels[i]
			channel.slot, channel.class, channel.notation = slot, all.columns[slot].class, notations[channel.column]
			kept = append(kept, p.typeChannel(channel))
		}
	}
	if p.channels = kept; len(kept) == 0 {
		return errNoChannels
	}
	if p.clock == nil && len(p.asText) == 0 && !p.given && !slices.ContainsFunc(kept, func(c channelPlan) bool { return c.class != classText }) {
		return errors.New("no column holds numbers or times; check --separator and --header, or name the columns of text with --text")
	}
	return nil
}

// channelName tells a column from others of its name.
type channelName struct {
	name   string
	repeat int
}

func (p *plan) channelNames() []channelName {
	names, seen := make([]channelName, len(p.channels)), map[string]int{}
	for i, channel := range p.channels {
		name := p.columns[channel.column].Name
		names[i] = channelName{name, seen[name]}
		seen[name]++
	}
	return names
}

func (p *plan) typeChannel(channel channelPlan) channelPlan {
	c := channel.column
	column, seen := &p.columns[c], &p.profiles[c]
	channel.missing = p.missingIn(c)
	isStored := column.DType != "" && column.DType != timef.String && p.sample.Typed != nil
	switch channel.class {
	case classMixed:
		channel.unit, isStored = "", isStored && column.DType != timef.Bool
		fallthrough
	case classNumber:
		channel.filled = isStored
		if value, _ := channel.read([]byte(seen.ambiguous)); !channel.filled && math.Abs(value) >= 1000 {
			p.notef("in %s, %s is read as %g (--decimal)", column.Name, seen.ambiguous, value)
		} else if seen.commas > 0 && channel.mark == ',' && p.source.Commas && p.opts.Decimal == "" {
			p.notef("in %s, the comma is read as the decimal mark (--decimal, --text)", column.Name)
		}
	case classBool:
		channel.filled = isStored
	default:
		channel.doubted = !column.isDeclared() && !p.asText[c] && !p.source.CodeColumns[c] && channel.role != roleUnit
		switch {
		case p.asText[c] || channel.role == roleUnit:
		case !channel.doubted && 2*seen.cells[classNumber] > seen.filled():
			p.notef("%s is stored as text, as the file declares it, although it holds numbers", column.Name)
		case 2*seen.almostNumbers > seen.filled():
			p.notef("%s is stored as text, since cells such as %s have more than a number (--text)", column.Name, seen.almostNumber)
		case channel.doubted && seen.cells[classNumber] > 0:
			p.notef("%s is stored as text, although it has %s among %s (--missing, --text)", column.Name,
				cell.Count(seen.cells[classNumber], "number"), cell.Count(seen.filled(), "cell"))
		}
	}
	return channel
}
