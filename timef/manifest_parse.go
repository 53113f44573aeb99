package timef

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type storedManifest struct {
	FormatVersion int                        `json:"timef_format_version"`
	DatasetID     string                     `json:"dataset_id"`
	Card          *Card                      `json:"metadata"`
	Files         map[string]json.RawMessage `json:"files"`
	Checksums     map[string]string          `json:"checksums"`
	Schema        struct {
		Specs       []storedSpec           `json:"time_series_specs"`
		Annotations []AnnotationDescriptor `json:"annotations"`
		Tasks       []storedTaskType       `json:"tasks"`
	} `json:"schema"`
	Counts         storedCounts             `json:"counts"`
	Backend        Backend                  `json:"values_backend"`
	Encodings      map[string]string        `json:"value_encoding"`
	ParentCards    map[string]wrappedCard   `json:"parent_cards"`
	Lineage        []wrappedCard            `json:"lineage"`
	PayloadSources map[string]PayloadSource `json:"payload_sources"`
	BuildEnv       map[string]any           `json:"build_env"`
	Kept           *keptManifest            `json:"timeloom"`
}

type wrappedCard struct {
	Card Card `json:"metadata"`
}

type storedTaskType struct {
	Type TaskType `json:"task_type"`
}

// keptManifest is what a 0.11 manifest has no place for.
type keptManifest struct {
	Card        Card            `json:"card"`
	Specs       []*Spec         `json:"specs"`
	ParentCards map[string]Card `json:"parent_cards,omitempty"`
	Lineage     []Card          `json:"lineage,omitempty"`
}

type storedSpec struct {
	Spec
	UnitValue string `json:"unit_value"`
	Nullable  bool   `json:"nullable"`
}

type storedCounts struct {
	Counts
	Samples     int64            `json:"samples"`
	Annotations int64            `json:"annotations"`
	Chunks      int64            `json:"time_series_chunks"`
	BySpec      map[string]int64 `json:"time_series_specs"`
}

// ParseManifest reads the manifest of any generation. It tolerates unknown keys, licences and domains.
func ParseManifest(data []byte) (*Manifest, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var stored storedManifest
	err := json.Unmarshal(data, &stored)
	if stored.FormatVersion > 2 {
		return nil, Errorf(ErrVersion, "timef_format_version is %d, and this Timeloom reads 1 and 2; upgrade it", stored.FormatVersion)
	}
	var manifest *Manifest
	if err == nil {
		manifest, err = stored.manifest()
	}
	if errors.Is(err, ErrVersion) {
		return nil, err
	}
	if err != nil {
		return nil, Errorf(ErrFormat, "invalid manifest: %s", err.Error())
	}
	manifest.Raw = data
	return manifest, nil
}

func (s *storedManifest) manifest() (*Manifest, error) {
	switch {
	case s.FormatVersion < 1 || s.Card == nil || s.Files == nil:
		return nil, errors.New("it needs timef_format_version, metadata and files")
	case s.DatasetID != s.Card.DatasetID:
		return nil, fmt.Errorf("dataset_id is %q, but the card's is %q", s.DatasetID, s.Card.DatasetID)
	case s.Backend != "" && s.Backend != BackendParquet && s.Backend != BackendZarr:
		return nil, fmt.Errorf("unknown values_backend %q", s.Backend)
	}
	m := &Manifest{
		Card: *s.Card, Counts: s.Counts.counts(), Backend: cmp.Or(s.Backend, BackendParquet), Encodings: s.Encodings,
		Schema: Schema{Annotations: s.Schema.Annotations}, ParentCards: map[string]Card{}, Packages: map[string]string{},
	}
	for _, stored := range s.Schema.Specs {
		spec := stored.Spec
		spec.Unit, spec.DType = stored.UnitValue, cmp.Or(spec.DType, Float32)
		if stored.Nullable && spec.Missing == nil {
			spec.Missing = &Missing{}
		}
		m.Schema.Specs = append(m.Schema.Specs, &spec)
	}
	for _, task := range s.Schema.Tasks {
		if taskType := TaskTypeNamed(string(task.Type)); !slices.Contains(m.Schema.TaskTypes, taskType) {
			m.Schema.TaskTypes = append(m.Schema.TaskTypes, taskType)
		}
	}
	for alias, parent := range s.ParentCards {
		m.ParentCards[alias] = parent.Card
	}
	for _, ancestor := range s.Lineage {
		m.Lineage = append(m.Lineage, ancestor.Card)
	}
	packages, _ := s.BuildEnv["packages"].(map[string]any)
	for name, version := range packages {
		m.Packages[name] = fmt.Sprint(version)
	}
	if s.Kept != nil {
		s.Kept.restore(m)
	}
	m.Card.Access = cmp.Or(m.Card.Access, AccessOpen)
	for _, card := range append([]Card{m.Card}, m.Lineage...) { // An ancestor's level must not pass for open.
		if card.Access != "" && !slices.Contains(accessLevels, card.Access) {
			return nil, fmt.Errorf("unknown access level %q", card.Access)
		}
	}
	return m, cmp.Or(CheckDatasetID(s.DatasetID), s.readFormat(m), s.readFiles(m), s.readSources(m))
}

func (k *keptManifest) restore(m *Manifest) {
	m.Card.Parents, m.Card.SourceRevision = k.Card.Parents, k.Card.SourceRevision
	if slices.Contains(k.Card.Domains, "industrial") {
		m.Card.Domains, m.Card.Tags = k.Card.Domains, k.Card.Tags
	}
	for _, kept := range k.Specs {
		for i, spec := range m.Schema.Specs {
			if kept != nil && spec.Type == kept.Type {
				m.Schema.Specs[i] = kept
			}
		}
	}
	maps.Copy(m.ParentCards, k.ParentCards)
	m.Lineage = append(m.Lineage, k.Lineage...)
}

func (c storedCounts) counts() Counts {
	counts := c.Counts
	counts.Records = cmp.Or(counts.Records, c.Samples)
	counts.AnnotationOccurrences = cmp.Or(counts.AnnotationOccurrences, c.Annotations)
	if c.Tasks != nil {
		counts.Tasks = map[TaskType]int64{}
	}
	for name, n := range c.Tasks {
		counts.Tasks[TaskTypeNamed(string(name))] += n
	}
	counts.SignalChunks = cmp.Or(counts.SignalChunks, c.Chunks)
	if counts.SignalsBySpec == nil {
		counts.SignalsBySpec = c.BySpec
		for _, n := range c.BySpec {
			counts.Signals += n
		}
	}
	return counts
}

// readFormat goes by shape, because the version number has gone both up and down.
func (s *storedManifest) readFormat(m *Manifest) error {
	switch {
	case s.Files["control"] != nil && (s.FormatVersion == 1 || s.Files["payloads"] != nil || s.PayloadSources != nil):
		m.Format = FormatSchema3
	case s.Files["control"] != nil:
		m.Format = Format011
	case s.Files["records"] != nil:
		m.Format = Format01
	case s.Files["samples"] != nil:
		m.Format = FormatSamples
	default:
		return Errorf(ErrVersion, "unknown generation of TimeF: timef_format_version is %d and files has %q, "+
			"but none of control, records and samples", s.FormatVersion, slices.Sorted(maps.Keys(s.Files)))
	}
	return nil
}

func (s *storedManifest) readFiles(m *Manifest) error {
	groups := map[string][]File{}
	for _, name := range append([]string{"control", "time_series", "payloads"}, controlTables...) {
		files, err := s.fileGroup(s.Files[name], m.Format == FormatSamples)
		if err != nil {
			return fmt.Errorf("files.%s: %w", name, err)
		}
		if s.Files[name] != nil {
			groups[name] = files
		}
	}
	m.Files = Files{Control: groups["control"], TimeSeries: groups["time_series"], Payloads: groups["payloads"]}
	if s.Files["control"] == nil {
		maps.DeleteFunc(groups, func(name string, _ []File) bool { return !slices.Contains(controlTables, name) })
		m.Files.Tables = groups
	} else if len(m.Files.Control) != 1 {
		return fmt.Errorf("files.control has %d files, and must have one", len(m.Files.Control))
	}
	return checkFiles(m.Files.All(), m.Format == FormatSamples)
}

// fileGroup reads a list of file records, a group with "parts" or, if bare, one path or a list of paths.
func (s *storedManifest) fileGroup(data json.RawMessage, bare bool) ([]File, error) {
	var (
		path  string
		paths []string
		group struct{ Parts []File }
		files []File
	)
	switch {
	case data == nil || string(data) == "null":
		return nil, nil
	case bare && json.Unmarshal(data, &path) == nil:
		paths = []string{path}
	case bare && json.Unmarshal(data, &paths) == nil:
	case json.Unmarshal(data, &group) == nil:
		return group.Parts, nil
	default:
		err := json.Unmarshal(data, &files)
		return files, err
	}
	for _, path := range paths {
		file := File{Path: path, Size: -1, Checksum: s.Checksums[path]}
		if file.Checksum != "" && !strings.Contains(file.Checksum, ":") {
			file.Checksum = "sha256:" + file.Checksum
		}
		files = append(files, file)
	}
	return files, nil
}

func (s *storedManifest) readSources(m *Manifest) error {
	for _, key := range slices.Sorted(maps.Keys(s.PayloadSources)) {
		source := s.PayloadSources[key]
		if source.Release.DatasetID == "" || key != source.Release.String() || source.Release == m.Card.Ref() || len(source.Files) == 0 {
			return fmt.Errorf("payload source %q must name another release by that key, and pin at least one file", key)
		}
		if err := checkFiles(source.Files, false); err != nil {
			return fmt.Errorf("payload source %s: %w", key, err)
		}
		m.PayloadSources = append(m.PayloadSources, source)
	}
	return nil
}

var checksumPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func checkFiles(files []File, mayBeBare bool) error {
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		switch {
		case !fs.ValidPath(file.Path) || file.Path == "." || file.Path == ManifestName || strings.ContainsAny(file.Path, "\\\x00"):
			return fmt.Errorf("the path %q does not name a data file inside the release", file.Path)
		case seen[file.Path]:
			return fmt.Errorf("%s is listed twice", file.Path)
		case mayBeBare && file.Size == -1 && file.Checksum == "":
		case !checksumPattern.MatchString(file.Checksum) || file.Size < 0 && !mayBeBare:
			return fmt.Errorf("%s needs a size and a checksum of the form sha256:<64 hex digits>", file.Path)
		}
		seen[file.Path] = true
	}
	return nil
}
