package ingest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/internal/text"
	"github.com/timeloom/timeloom/timef"
)

// The fields that import gives a record of its own accord.
const (
	fileField   = "file"
	folderField = "folder"
	splitField  = "split"
)

// loadedBytes is the size up to which a record's values are decoded by its reader, in parallel with other files.
const loadedBytes = 4 << 20

// prepared is a record that has all its fields and events, and cannot fail any more.
type prepared struct {
	*raw.Record
	// stats is nil if the values are left to be read as they are written.
	stats []stats.Stats
	// steps is the sum over the channels, and cost the bytes that the record may hold.
	steps, cost int64
	// tasks holds the record's rows of each --tasks table.
	tasks [][]int
	// stored is the number of its first fields that an edit found in the dataset.
	stored int
}

// nameFields returns the fields that --fields finds in a file's name.
func (im *importer) nameFields(f *raw.File) ([]raw.Field, error) {
	if im.pattern == nil {
		return nil, nil
	}
	name := f.Base()
	if strings.Contains(im.Fields, "/") {
		name = filepath.Join(filepath.Dir(f.Name), name)
	}
	match := im.pattern.FindStringSubmatch(nameText(name))
	if match == nil {
		return nil, fmt.Errorf("--fields '%s' finds nothing in the name %q", im.Fields, name)
	}
	var fields []raw.Field
	for i, group := range im.pattern.SubexpNames() {
		if group != "" && match[i] != "" {
			fields = append(fields, raw.Field{Name: group, Value: raw.Cell(match[i])})
		}
	}
	return fields, nil
}

// nameText returns a path as text that can be stored. macOS splits accents off.
func nameText(path string) string { return norm.NFC.String(text.Escaped(path)) }

func (im *importer) prepare(ctx context.Context, in *input, record *raw.Record, named []raw.Field) (*prepared, error) {
	p := &prepared{Record: record}
	if err := im.placeInZone(record); err != nil {
		return nil, err
	}
	if err := im.gatherFields(in, record, named); err != nil {
		return nil, err
	}
	if err := im.pairEventsAndTasks(ctx, p, in.file); err != nil {
		return nil, err
	}
	return p, p.load(ctx)
}

func (im *importer) pairEventsAndTasks(ctx context.Context, p *prepared, f *raw.File) error {
	for _, source := range im.events {
		if err := source.addTo(ctx, p.Record, f); err != nil {
			return err
		}
	}
	if len(p.Events) > 0 && !slices.ContainsFunc(p.Channels, func(c raw.Channel) bool { return c.Axis.Kind != timef.AxisOrdinal }) {
		return fmt.Errorf("its steps have no times, so the %s events cannot be placed; import it with --time or --freq", p.Events[0].Name)
	}
	for _, table := range im.tasks {
		p.tasks = append(p.tasks, table.rowsOf(p.Record, f))
	}
	return nil
}

func (im *importer) placeInZone(record *raw.Record) error {
	if im.zone == nil || record.Start == nil {
		return nil
	}
	record.Zone = im.zone.String()
	if !record.Zoneless {
		return nil
	}
	start, ok := stamp.InZone(*record.Start, im.zone)
	if !ok {
		return fmt.Errorf("it starts at %s, a time that the clocks of --timezone %s skipped", timeText(*record.Start), im.Timezone)
	}
	record.Start, record.Zoneless = &start, false
	return nil
}

// nameChannels gives every channel a name of its own.
func nameChannels(channels []raw.Channel, f *raw.File) {
	names := make(map[string]bool, len(channels))
	var unnamed []int
	for i, c := range channels {
		if c.Name == "" || names[c.Name] {
			unnamed = append(unnamed, i)
		}
		names[c.Name] = true
	}
	for _, i := range unnamed {
		c := &channels[i]
		name := "channel_" + strconv.Itoa(i)
		if c.Name != "" {
			name = c.Name
		}
		name = unusedName(name, func(name string) bool { return names[name] })
		if c.Name != "" {
			f.Notef("a second channel named %q is stored as %q", c.Name, name)
		}
		c.Name, names[name] = name, true
	}
}

// unusedName returns name, or else name_2, name_3 and so on.
func unusedName(name string, isUsed func(string) bool) string {
	candidate := name
	for n := 2; isUsed(candidate); n++ {
		candidate = name + "_" + strconv.Itoa(n)
	}
	return candidate
}

// gatherFields adds the fields of the file's name and of joined tables to the record's own.
func (im *importer) gatherFields(in *input, record *raw.Record, named []raw.Field) error {
	own := record.Fields
	record.Fields = make([]raw.Field, 0, len(own)+len(named)+2)
	used := make(map[string]bool, len(own))
	for _, field := range own {
		field.Name = unusedName(field.Name, func(name string) bool { return used[name] })
		record.Fields, used[field.Name] = append(record.Fields, field), true
	}
	for _, field := range named {
		override(record, field, "--fields", in.file)
	}
	addAbsent := func(name, text string) {
		if text != "" && fieldIndex(record.Fields, name) < 0 {
			record.Fields = append(record.Fields, raw.Field{Name: name, Value: text})
		}
	}
	if !im.flat {
		folder, _ := filepath.Split(im.paths.absolute(in.file.Name))
		addAbsent(folderField, nameText(strings.TrimSuffix(strings.TrimPrefix(folder, im.folder), "/")))
	}
	for _, table := range im.joins {
		rows := table.rowsOf(record, in.file)
		if len(rows) != 1 {
			return table.explainMismatch(record, rows, "leave the file out with --skip-bad")
		}
		table.addRow(record, rows[0], in.file)
	}
	addAbsent(splitField, record.Split)
	addAbsent(fileField, nameText(filepath.Base(in.file.Name)))
	return im.splitLists(record, in.file)
}

func (im *importer) splitLists(record *raw.Record, f *raw.File) error {
	for _, name := range im.Lists {
		if i := findField(record.Fields, name); i >= 0 {
			items, err := listItems(record.Fields[i], f)
			if err != nil {
				return err
			}
			record.Fields[i].Value = items
		}
	}
	return nil
}

func fieldIndex(fields []raw.Field, name string) int {
	return slices.IndexFunc(fields, func(f raw.Field) bool { return f.Name == name })
}

// findField is fieldIndex for a name that the user typed, whose case matters only where it tells two fields apart.
func findField(fields []raw.Field, name string) int {
	if i := fieldIndex(fields, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f raw.Field) bool { return strings.EqualFold(f.Name, name) })
}

// override adds a field that the user asked for. One of that name that the record has already is renamed, unless
// they agree. A nil value only does the renaming, so that a field does not change its origin from record to record.
func override(record *raw.Record, field raw.Field, origin string, f *raw.File) {
	if i := fieldIndex(record.Fields, field.Name); i >= 0 {
		if field.Value != nil && keyText(record.Fields[i].Value) == keyText(field.Value) {
			return
		}
		renamed := unusedName("own_"+field.Name, func(name string) bool { return fieldIndex(record.Fields, name) >= 0 })
		record.Fields[i].Name = renamed
		f.Notef("%s disagrees with the record about the field %q; the record's own value is kept as %q", origin, field.Name, renamed)
	}
	if field.Value != nil {
		record.Fields = append(record.Fields, field)
	}
}

// load decodes and measures the values of a small record.
func (p *prepared) load(ctx context.Context) error {
	const overhead, textBytes = 256, 32
	size := int64(overhead * (len(p.Fields) + len(p.Events) + len(p.Channels)))
	for _, c := range p.Channels {
		if c.Values.Len() == 0 {
			return fmt.Errorf("channel %q has no values, and TimeF cannot store an empty one", c.Name)
		}
		if err := c.Axis.Validate(c.Values.Len()); err != nil {
			return fmt.Errorf("channel %q: %w", c.Name, err)
		}
		width := int64(c.DType.Tensor().Size())
		if width == 0 {
			width = textBytes
		}
		p.steps, size = p.steps+c.Values.Len(), size+width*c.Values.Len()
	}
	if p.cost = min(size, aheadBytes); size > loadedBytes {
		return nil
	}
	p.stats = make([]stats.Stats, len(p.Channels))
	for i, c := range p.Channels {
		values, err := c.Values.Read(ctx, 0, c.Values.Len())
		if err != nil {
			return err
		}
		p.Channels[i].Values, p.stats[i] = timef.ValuesOf(values), stats.Of(values)
	}
	return nil
}
