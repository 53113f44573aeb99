package timef

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

func listed(path string) []File {
	return []File{{Path: path, Size: 5, Checksum: "sha256:" + strings.Repeat("0", 64)}}
}

func sampleManifest(format Format) *Manifest {
	parent := Card{DatasetID: "a/parent", Name: "P", Description: "P", License: "MIT", Access: AccessCredentialed, AccessURL: "u"}
	m := &Manifest{
		Format: format, Backend: BackendParquet, Files: Files{Control: listed("control.duckdb"), TimeSeries: listed("time_series/a")},
		Card: Card{
			DatasetID: "a/b", Version: Version{1, 2, 3}, Name: "压力 🌡", Description: "<d>", License: "MIT", Access: AccessOpen,
			Domains: []string{"industrial", "energy"}, SourceRevision: "v2", Parents: map[string]Ref{"base": parent.Ref()},
		},
		Schema: Schema{
			Specs:       []*Spec{{Type: "v", DType: Int8, Missing: &Missing{MissingRedacted, "by law"}, Modality: ModalityAudio}},
			Annotations: []AnnotationDescriptor{{Name: "x", SpanType: "point"}}, TaskTypes: []TaskType{TaskAnswer},
		},
		Counts: Counts{Records: 1 << 60}, ParentCards: map[string]Card{"base": parent}, Lineage: []Card{parent},
	}
	if format == FormatSchema3 {
		m.PayloadSources = []PayloadSource{{parent.Ref(), listed("payloads/a")}}
	}
	return m
}

func encoded(t testing.TB, format Format) string {
	text, err := sampleManifest(format).Encode()
	require.NoError(t, err)
	return string(text)
}

func TestManifestsRoundTripInASCII(t *testing.T) {
	for _, format := range []Format{Format011, FormatSchema3} {
		text := encoded(t, format)
		got, err := ParseManifest([]byte("\ufeff" + text))
		if err != nil || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			t.Fatalf("%v in %s", err, text)
		}
		got.Raw = nil
		if diff := cmp.Diff(sampleManifest(format), got, cmpopts.EquateEmpty()); diff != "" || got.EffectiveAccess() != AccessCredentialed {
			t.Errorf("%s, with access %s:\n%s", format, got.EffectiveAccess(), diff)
		}
	}
}

func TestManifestsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		old, new string
		kind     error
		words    string
	}{
		{`"timef_format_version": 2`, `"timef_format_version": 3, "files": 1`, ErrVersion, "is 3"},
		{`"control"`, `"catalog"`, ErrVersion, `["catalog" "payloads" "time_series"]`},
		{`"timef_format_version": 2`, `"timef_format_version": "2"`, ErrFormat, "timef_format_version"},
		{`"a/b"`, `"a/c"`, ErrFormat, "the card's"},
		{`"1.2.3"`, `"1.2"`, ErrFormat, "not a version"},
		{`"parquet"`, `"hdf5"`, ErrFormat, "hdf5"},
		{`"open"`, `"secret"`, ErrFormat, "secret"},
		{`"credentialed",` + "\n        \"access_url\": \"u\",\n        \"yaml_schema_version\": 1\n      }\n    }\n  ],", `"secret"}}],`, ErrFormat, "secret"},
		{`"size": 5`, `"size": -5`, ErrFormat, "needs a size"},
		{`sha256:0`, `sha256:`, ErrFormat, "checksum"},
		{`"time_series/a"`, `"control.duckdb"`, ErrFormat, "twice"},
		{`"time_series/a"`, `"../a"`, ErrFormat, "inside the release"},
		{`"time_series/a"`, `"/etc/a"`, ErrFormat, "inside the release"},
		{`"time_series/a"`, `"a\\..\\b"`, ErrFormat, "inside the release"},
		{`"payloads/a"`, `"x/../../a"`, ErrFormat, "inside the release"},
		{`"a/parent@0.0.0"`, `"a/other@0.0.0"`, ErrFormat, "by that key"},
		{`"payload_sources": {`, `"payload_sources": {"@0.0.0": {"files": [{"path": "a", "size": 0, "checksum": "` + listed("")[0].Checksum + `"}]},`, ErrFormat, "by that key"},
	} {
		_, err := ParseManifest([]byte(strings.Replace(encoded(t, FormatSchema3), c.old, c.new, 1)))
		testenv.WantError(t, err, c.kind, c.words)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(encoded(f, Format011)))
	f.Add([]byte(encoded(f, FormatSchema3)))
	f.Add([]byte(`{"timef_format_version": 1, "dataset_id": "a/b", "metadata": {"dataset_id": "a/b"}, "checksums": {"s": "00"},
		"files": {"samples": "s", "tasks": ["t"], "annotations": {"parts": []}}, "counts": {"time_series_specs": {"v": 1}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := ParseManifest(text)
		if err != nil {
			assert.ErrorIs(t, err, ErrFormat)
			return
		}
		files := m.Files.All()
		for _, source := range m.PayloadSources {
			files = append(append(files, source.Files...), File{Path: source.Release.DatasetID})
		}
		for _, file := range files {
			if !filepath.IsLocal(file.Path) {
				t.Errorf("the path %q was accepted", file.Path)
			}
		}
		if again, err := m.Encode(); err == nil {
			if _, err := ParseManifest(again); err != nil {
				t.Errorf("%v in %s", err, again)
			}
		}
	})
}

func TestTheEarliestTaskTypesAreCountedUnderTodaysNames(t *testing.T) {
	m, err := ParseManifest([]byte(`{"timef_format_version": 1, "dataset_id": "a/b", "metadata": {"dataset_id": "a/b"},
		"files": {"samples": "s"}, "counts": {"tasks": {"labeling": 1, "captioning": 2, "reasoning": 3}}}`))
	require.NoError(t, err)
	if diff := cmp.Diff(map[TaskType]int64{TaskClassification: 1, TaskAnswer: 5}, m.Counts.Tasks); diff != "" {
		t.Error(diff)
	}
}
