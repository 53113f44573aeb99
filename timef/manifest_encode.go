package timef

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/units"
)

// Encode returns the text of manifest.json in m.Format, which must be Format011 or FormatSchema3.
func (m *Manifest) Encode() ([]byte, error) {
	var document object
	switch m.Format {
	case Format011:
		document = m.document011()
	case FormatSchema3:
		document = m.documentSchema3()
	default:
		return nil, invalid("cannot write format %q; use %s or %s", m.Format, Format011, FormatSchema3)
	}
	text, err := json.MarshalIndent(document, "", "  ")
	// timenet decodes the file in its reader's locale, so it must be ASCII.
	return append(inASCII(text), '\n'), err
}

func (m *Manifest) document011() object {
	card := m.Card
	if i := slices.Index(card.Domains, "industrial"); i >= 0 {
		card.Domains = slices.Delete(slices.Clone(card.Domains), i, i+1)
		card.Tags = append(slices.Clone(card.Tags), "industrial")
	}
	return object{
		"timef_format_version", 2,
		"dataset_id", card.DatasetID,
		"metadata", card.document(Format011),
		"schema", m.Schema.document(Format011),
		"counts", m.Counts.filled(),
		"files", object{"control", m.Files.Control, "time_series", list(m.Files.TimeSeries)},
		"values_backend", m.Backend,
		"value_encoding", table(m.Encodings),
		"build_env", object{"python", "none", "packages", table(m.Packages)},
		ReservedKey, keptManifest{Card: m.Card, Specs: list(m.Schema.Specs), ParentCards: m.ParentCards, Lineage: m.Lineage},
	}
}

func (m *Manifest) documentSchema3() object {
	parents, lineage, sources := map[string]object{}, []object{}, map[string]PayloadSource{}
	for alias, card := range m.ParentCards {
		parents[alias] = object{"metadata", card.document(FormatSchema3)}
	}
	for _, card := range m.Lineage {
		lineage = append(lineage, object{"metadata", card.document(FormatSchema3)})
	}
	for _, source := range m.PayloadSources {
		sources[source.Release.String()] = source
	}
	return object{
		"dataset_id", m.Card.DatasetID,
		"metadata", m.Card.document(FormatSchema3),
		"files", object{"control", m.Files.Control, "time_series", list(m.Files.TimeSeries), "payloads", list(m.Files.Payloads)},
		"schema", m.Schema.document(FormatSchema3),
		"counts", m.Counts.filled(),
		"values_backend", m.Backend,
		"value_encoding", table(m.Encodings),
		"parent_cards", parents,
		"lineage", lineage,
		"payload_sources", sources,
		"build_env", object{"python", "none", "packages", table(m.Packages), "git", object{}},
		"timef_format_version", 2,
	}
}

func (c Card) document(format Format) object {
	document := object{"dataset_id", c.DatasetID, "dataset_version", c.Version}
	if format == FormatSchema3 {
		document = append(document, "parents", table(c.Parents), "source_revision", orNull(c.SourceRevision))
	}
	return append(document,
		"name", c.Name, "description", c.Description, "license", c.License, "domains", list(c.Domains), "tags", list(c.Tags),
		"source_url", orNull(c.SourceURL), "license_url", orNull(c.LicenseURL), "citation", orNull(c.Citation),
		"access", cmp.Or(c.Access, AccessOpen), "access_url", orNull(c.AccessURL), "yaml_schema_version", 1)
}

func (s *Schema) document(format Format) object {
	specs, annotations, tasks := []object{}, []object{}, []storedTaskType{}
	for _, spec := range s.Specs {
		specs = append(specs, spec.document(format))
	}
	for _, a := range s.Annotations {
		annotations = append(annotations, object{
			"key", a.Name, "annotation_type", a.SpanType, "value_type", orNull(a.ValueType),
			"unit", orNull(a.Unit), "description", orNull(a.Description),
		})
	}
	for _, taskType := range s.TaskTypes {
		tasks = append(tasks, storedTaskType{taskType})
	}
	return object{"time_series_specs", specs, "annotations", annotations, "tasks", tasks}
}

func (s *Spec) document(format Format) object {
	unit, parses := units.LongForm(s.Unit)
	if s.Unit == "" || !parses {
		unit = ""
	}
	if format == Format011 {
		unit = cmp.Or(unit, "dimensionless")
	}
	document := object{
		"spec_type", s.Type, "name", s.Name, "unit_value", orNull(unit), "dtype", s.DType,
		"categories", list(s.Categories), "value_shape", list(s.Shape), "dimension_names", list(s.DimensionNames),
	}
	if format == Format011 {
		return append(document, "nullable", s.Missing != nil)
	}
	var missing any
	if s.Missing != nil {
		missing = object{"reason", cmp.Or(s.Missing.Reason, MissingNotRecorded), "description", orNull(s.Missing.Description)}
	}
	return append(document, "missing", missing, "modality", s.modality())
}

func (c Counts) filled() Counts {
	c.Tasks, c.SignalsBySpec = table(c.Tasks), table(c.SignalsBySpec)
	return c
}

// object is a JSON object that keeps its order: keys and values in turn.
type object []any

func (o object) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for pair := range slices.Chunk(o, 2) {
		value, err := json.Marshal(pair[1])
		if err != nil {
			return nil, err
		}
		members = append(members, append([]byte(`"`+pair[0].(string)+`":`), value...))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func table[K comparable, V any](entries map[K]V) map[K]V {
	if entries == nil {
		return map[K]V{}
	}
	return entries
}

// inASCII escapes the other characters of a JSON text, as Python does.
func inASCII(text []byte) (out []byte) {
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
