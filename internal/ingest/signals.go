package ingest

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/units"
	"github.com/timeloom/timeloom/timef"
)

// sourceUnitKey is where a signal's metadata keeps the unit as its file wrote it.
const sourceUnitKey = "source_unit"

// specs gives channels their specs. Channels with one unit and dtype share a spec, and so a shard, which keeps the
// leads of an ECG side by side on disk. Each enum has its own, because a spec holds the categories.
type specs struct {
	byKey  map[specKey]*timef.Spec
	byType map[string]*timef.Spec
	units  map[string]string
	notes  *summary.Notes
	// missing is what [specs.allowNulls] gives a spec.
	missing timef.Missing
}

type specKey struct {
	unit, enum     string
	dtype          timef.DType
	audio, trigger bool
}

func newSpecs(notes *summary.Notes) *specs {
	return &specs{byKey: map[specKey]*timef.Spec{}, byType: map[string]*timef.Spec{}, units: map[string]string{"": ""}, notes: notes}
}

func (s *specs) signal(c raw.Channel) *timef.Signal {
	signal := &timef.Signal{Name: c.Name, Spec: s.spec(c), Axis: c.Axis, Values: c.Values, Metadata: c.Metadata}
	if c.Unit != signal.Spec.Unit {
		signal.Metadata = timef.Metadata{sourceUnitKey: c.Unit}
		maps.Copy(signal.Metadata, c.Metadata)
	}
	return signal
}

var notInType = regexp.MustCompile(`[^a-z0-9]+`)

func keyOfSpec(c raw.Channel, unit string) specKey {
	key := specKey{unit: unit, dtype: c.DType, audio: c.Audio, trigger: c.TriggerMask != 0}
	if c.DType == timef.Enum {
		key.enum = c.Name
	}
	return key
}

func (key specKey) name() string {
	switch {
	case key.enum != "":
		return key.enum
	case key.audio:
		return "audio"
	case key.trigger:
		return timef.TriggerSpecName
	}
	return cmp.Or(key.unit, "value")
}

func (s *specs) spec(c raw.Channel) *timef.Spec {
	key := keyOfSpec(c, s.unit(c.Unit))
	if spec := s.byKey[key]; spec != nil {
		return spec
	}
	spec := &timef.Spec{Name: key.name(), Unit: key.unit, DType: c.DType}
	if key.audio {
		spec.Modality = timef.ModalityAudio
	}
	words := notInType.ReplaceAllString(strings.ToLower(strings.ReplaceAll(spec.Name, "/", " per ")+" "+string(c.DType)), "_")
	spec.Type = raw.UnusedName(strings.Trim(words[max(0, len(words)-80):], "_"), func(name string) bool { return s.byType[name] != nil })
	s.byKey[key], s.byType[spec.Type] = spec, spec
	return spec
}

// adopt takes a copy of a stored signal's spec, which new channels share if an import would have made it for them.
func (s *specs) adopt(signal *timef.Signal) {
	spec := s.byType[signal.Spec.Type]
	if spec == nil {
		spec = new(*signal.Spec)
		s.byType[spec.Type] = spec
	}
	key := keyOfSpec(channelOf(signal), spec.Unit)
	if s.byKey[key] == nil && len(spec.Shape) == 0 && (spec.Name == key.name() || key.enum != "") {
		s.byKey[key] = spec
	}
}

func (s *specs) allowNulls(spec *timef.Spec) { spec.Missing = cmp.Or(spec.Missing, &s.missing) }

// unit returns the long form of a file's unit, or "" if it is unknown.
func (s *specs) unit(text string) string {
	if long, ok := s.units[text]; ok {
		return long
	}
	long, ok := units.Interpret(text)
	if strict, _ := units.LongForm(text); !ok {
		s.notes.Addf("the unit %q is unknown or ambiguous; it is kept only as text, in the signal's metadata", text)
	} else if strict != long {
		s.notes.Addf("the unit %q was read as %s", text, long)
	}
	s.units[text] = long
	return long
}

// channelOf returns a stored signal as the channel that gives its spec.
func channelOf(signal *timef.Signal) raw.Channel {
	spec := signal.Spec
	c := raw.Channel{Name: signal.Name, Unit: spec.Unit, DType: spec.DType, Audio: spec.Modality == timef.ModalityAudio}
	if spec.IsTrigger() {
		c.TriggerMask = raw.AllBits
	}
	return c
}
