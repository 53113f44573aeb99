package facts

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/text"
	"github.com/timeloom/timeloom/timef"
)

// The fields that import gives a record of its own accord.
const (
	FileField   = "file"
	FolderField = "folder"
	SplitField  = "split"
)

// Record is a record with what the tables of an import say about it.
type Record struct {
	*raw.Record
	// Tasks holds the record's rows of each --tasks table.
	Tasks [][]int
	// Stored is the number of its first fields that an edit found in the dataset.
	Stored int
	// IsStored says that it has its tasks already.
	IsStored bool
	// StoredEvents are those that an edit found there.
	StoredEvents []raw.Event
	// FirstStem is that of the file that starts a record which an addition extends.
	FirstStem  string
	hypnograms []hypnogram
}

// Complete gives a record that was read from f its zone and all its fields. Named holds the fields of the file's
// name, and folder is where the file lies among the others.
func (s *Sources) Complete(p *Record, f *raw.File, folder string, named []raw.Field) error {
	if err := s.placeInZone(p.Record); err != nil {
		return err
	}
	return s.gatherFields(p.Record, f, folder, named)
}

// Amend gives a record that is stored already the fields, events and tasks of the options.
func (s *Sources) Amend(ctx context.Context, p *Record, file *raw.File) error {
	named, err := s.NameFields(file)
	if err != nil && !s.SkipUnmatched {
		return fmt.Errorf("%w; leave such records as they are with --skip-unmatched", err)
	} else if err != nil {
		file.Notef("records whose name --fields does not match get no fields from it (--skip-unmatched)")
	}
	for _, field := range named {
		override(p.Record, field, "--fields", file)
	}
	for _, table := range s.joins {
		switch rows := table.rowsOf(p.Record, file); {
		case len(rows) == 0 && s.SkipUnmatched:
			file.Notef("records without a row in %s get no fields from it (--skip-unmatched)", table.name)
		case len(rows) != 1:
			return table.explainMismatch(p.Record, rows, "leave such records as they are with --skip-unmatched")
		default:
			table.addRow(p.Record, rows[0], file)
		}
	}
	if err := s.splitLists(p.Record, file); err != nil {
		return err
	}
	if err := s.placeInZone(p.Record); err != nil {
		return err
	}
	return s.PairEventsAndTasks(ctx, p, file)
}

// NameFields returns the fields that --fields finds in a file's name, and those of its folders.
func (s *Sources) NameFields(f *raw.File) ([]raw.Field, error) {
	fields := folderFields(f.Name)
	if s.pattern == nil {
		return fields, nil
	}
	name := f.Base()
	if strings.Contains(s.Fields, "/") {
		name = filepath.Join(filepath.Dir(f.Name), name)
	}
	match := s.pattern.FindStringSubmatch(nameText(name))
	if match == nil {
		return nil, fmt.Errorf("--fields '%s' finds nothing in the name %q", s.Fields, name)
	}
	for i, group := range s.pattern.SubexpNames() {
		if group != "" && match[i] != "" {
			fields = slices.DeleteFunc(fields, func(other raw.Field) bool { return other.Name == group })
			fields = append(fields, raw.Field{Name: group, Value: raw.Cell(match[i])})
		}
	}
	return fields, nil
}

// folderFields reads folders such as site=a, as Hive, Spark and PyArrow name them.
func folderFields(path string) (fields []raw.Field) {
	if !strings.Contains(path, "=") {
		return nil
	}
	for folder := range strings.SplitSeq(filepath.Dir(path), "/") {
		name, value, _ := strings.Cut(folder, "=")
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		if name != "" && value != "" && value != "__HIVE_DEFAULT_PARTITION__" {
			fields = slices.DeleteFunc(fields, func(outer raw.Field) bool { return outer.Name == nameText(name) })
			fields = append(fields, raw.Field{Name: nameText(name), Value: raw.Cell(nameText(value))})
		}
	}
	return fields
}

// FileFields returns the fields that all records of a file will have, as far as they are known before it is read.
func (s *Sources) FileFields(f *raw.File, folder string, named []raw.Field) []raw.Field {
	record := &raw.Record{Fields: append(slices.Clip(named), raw.Field{Name: FolderField, Value: cmp.Or(nameText(folder), ".")})}
	for i := 0; (s.Concat || s.ConcatBy+s.Series != "") && i < len(s.joins); i++ {
		if rows := s.joins[i].rowsOf(record, f); len(rows) == 1 {
			s.joins[i].addRow(record, rows[0], f)
		}
	}
	return record.Fields
}

// nameText returns a path as text that can be stored. macOS splits accents off.
func nameText(path string) string { return norm.NFC.String(text.Escaped(path)) }

// PairEventsAndTasks gives a record that has its fields its events and tasks.
func (s *Sources) PairEventsAndTasks(ctx context.Context, p *Record, f *raw.File) error {
	for _, source := range s.events {
		if err := source.addTo(ctx, p, f); err != nil {
			return err
		}
	}
	if len(p.Events) > 0 && !slices.ContainsFunc(p.Channels, func(c raw.Channel) bool { return c.Axis.Kind != timef.AxisOrdinal }) {
		return fmt.Errorf("its steps have no times, so the %s events cannot be placed; import it with --time or --freq", p.Events[0].Name)
	}
	for _, table := range s.tasks {
		p.Tasks = append(p.Tasks, table.rowsOf(p.Record, f))
	}
	return nil
}

func (s *Sources) placeInZone(record *raw.Record) error {
	if s.zone == nil || record.Start == nil {
		return nil
	}
	s.Use("--timezone")
	record.Zone = s.zone.String()
	if !record.Zoneless {
		return nil
	}
	start, ok := stamp.InZone(*record.Start, s.zone)
	if !ok {
		return fmt.Errorf("it starts at %s, a time that the clocks of --timezone %s skipped", summary.TimeText(*record.Start), s.Timezone)
	}
	record.Start, record.Zoneless = &start, false
	return nil
}

// gatherFields adds the fields of the file's name and of joined tables to the record's own.
func (s *Sources) gatherFields(record *raw.Record, f *raw.File, folder string, named []raw.Field) error {
	own := record.Fields
	record.Fields = make([]raw.Field, 0, len(own)+len(named)+2)
	used := make(map[string]bool, len(own))
	for _, field := range own {
		field.Name = raw.UnusedName(field.Name, func(name string) bool { return used[name] })
		record.Fields, used[field.Name] = append(record.Fields, field), true
	}
	for _, field := range named {
		override(record, field, "--fields", f)
	}
	addAbsent := func(name, text string) {
		if text != "" && fieldIndex(record.Fields, name) < 0 {
			record.Fields = append(record.Fields, raw.Field{Name: name, Value: text})
		}
	}
	addAbsent(FolderField, nameText(folder))
	for _, table := range s.joins {
		rows := table.rowsOf(record, f)
		if len(rows) != 1 {
			return table.explainMismatch(record, rows, "leave out the file with --skip-bad, or a table's series with --where")
		}
		table.addRow(record, rows[0], f)
	}
	addAbsent(SplitField, record.Split)
	addAbsent(FileField, nameText(filepath.Base(f.Name)))
	return s.splitLists(record, f)
}

func (s *Sources) splitLists(record *raw.Record, f *raw.File) error {
	for _, name := range s.Lists {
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
		renamed := raw.UnusedName("own_"+field.Name, func(name string) bool { return fieldIndex(record.Fields, name) >= 0 })
		record.Fields[i].Name = renamed
		f.Notef("%s disagrees with the record about the field %q; the record's own value is kept as %q", origin, field.Name, renamed)
	}
	if field.Value != nil {
		record.Fields = append(record.Fields, field)
	}
}
