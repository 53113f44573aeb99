package fabric

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
)

const (
	keySectionTypes      = "sectionTypes"
	keySectionFeatures   = "sectionFeatures"
	keyStructureTypes    = "structureTypes"
	keyStructureFeatures = "structureFeatures"
	keyLevels            = "levels"
	keyLevelConstraints  = "levelConstraints"

	// originalPrefix marks what a key of otext said before it was fitted to a part of the work.
	originalPrefix = "original:"
)

// A textConfig is the metadata of otext.
type textConfig map[string]string

func isTextConfig(name string) bool { return name == otext || strings.HasPrefix(name, otext+"@") }

// combinedConfig lays the features named otext@... over otext, as Text-Fabric does.
func combinedConfig(names []string, header func(name string) Header) textConfig {
	config := textConfig{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if isTextConfig(name) {
			maps.Copy(config, header(name).Meta)
		}
	}
	return config
}

func (d *Dataset) textConfig() textConfig {
	return combinedConfig(d.Features(), func(name string) Header { return d.files[name].Header })
}

func (c textConfig) list(key string) []string { return splitList(c[key]) }

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var formatField = regexp.MustCompile(`\{([^}:]+)[^}]*\}`)

// textFeatures returns the features that Text-Fabric loads with any dataset: those of headings and text formats.
func (d *Dataset) textFeatures() []string {
	config := d.textConfig()
	names := append(config.list(keySectionFeatures), config.list(keyStructureFeatures)...)
	names = append(names, d.titleFeatures()...)
	for key, template := range config {
		if !strings.HasPrefix(key, "fmt:") {
			continue
		}
		for _, field := range formatField.FindAllStringSubmatch(template, -1) {
			names = append(names, strings.Split(field[1], "/")...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return d.files[name].Kind != KindNode })
}

// ranking returns the types other than that of the slots, largest first, in the order that Text-Fabric computes.
func (s *skeleton) ranking(config textConfig) []string {
	var names []string
	meanSize := map[string]float64{}
	for _, t := range s.types[1:] {
		total := 0
		for _, l := range s.slots.linksFrom(t.nodes()) {
			total += int(l.to.size())
		}
		names = append(names, t.Name)
		meanSize[t.Name] = float64(total) / float64(t.nodes().size())
	}
	levels := config.list(keyLevels)
	level := func(name string) uint { return uint(slices.Index(levels, name)) } // unlisted types come last
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(level(a), level(b)), cmp.Compare(meanSize[b], meanSize[a]))
	})
	for constraint := range strings.SplitSeq(config[keyLevelConstraints], ";") {
		small, bigger, _ := strings.Cut(constraint, "<")
		small = strings.TrimSpace(small)
		lowest := 0
		for _, big := range splitList(bigger) {
			lowest = max(lowest, slices.Index(names, big))
		}
		if at := slices.Index(names, small); at >= 0 && at < lowest {
			names = slices.Insert(slices.Delete(names, at, at+1), lowest, small)
		}
	}
	return names
}

// reordered puts the names that are in wanted in its order, within the places that they have.
func reordered(names, wanted []string) []string {
	moving := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(wanted, name) })
	slices.SortFunc(moving, func(a, b string) int { return slices.Index(wanted, a) - slices.Index(wanted, b) })
	names = slices.Clone(names)
	for i, name := range names {
		if slices.Contains(wanted, name) {
			names[i], moving = moving[0], moving[1:]
		}
	}
	return names
}

// fit returns the keys of otext that must change for Text-Fabric to load these nodes, and to rank their types as
// in the work. An empty value removes a key.
func (s *skeleton) fit(config textConfig, workRanking []string) textConfig {
	changes := textConfig{}

	// Text-Fabric fails if the lowest section level has no node.
	types, features := config.list(keySectionTypes), config.list(keySectionFeatures)
	for len(types) > 1 && len(features) == len(types) {
		if _, ok := s.nodesOf(types[len(types)-1]); ok {
			break
		}
		types, features = types[:len(types)-1], features[:len(features)-1]
		changes[keySectionTypes], changes[keySectionFeatures] = strings.Join(types, ","), strings.Join(features, ",")
	}

	computed := s.ranking(config)
	ranking := reordered(computed, workRanking)
	structure := config.list(keyStructureTypes)
	tied, rootless := s.structureTies(structure)
	if rootless {
		changes[keyStructureTypes], changes[keyStructureFeatures] = "", ""
	} else if tied {
		ranking = reordered(ranking, structure)
	}
	if !slices.Equal(ranking, computed) {
		changes[keyLevels] = strings.Join(append(ranking, s.types[0].Name), ",")
		if config[keyLevelConstraints] != "" { // they are applied after levels
			changes[keyLevelConstraints] = ""
		}
	}
	return changes
}

// structureTies looks for structure nodes with equal slots. Text-Fabric can only arrange those of different types if
// their ranks follow the structure (tied), and those of one type if a third node is above them (else rootless).
func (s *skeleton) structureTies(types []string) (tied, rootless bool) {
	nodes := s.inOrder(types...)
	level := func(p placed) int { return slices.Index(types, s.typeOf(p.node)) }
	start := 0
	for equal := range groups(nodes, func(a, b placed) bool { return compareSlots(a.slots, b.slots) == 0 }) {
		tied = tied || len(equal) > 1
		if len(equal) > 1 && level(equal[0]) == level(equal[1]) && !slices.ContainsFunc(nodes[:start], func(outer placed) bool {
			return embeds(outer.slots, equal[0].slots) && level(outer) <= level(equal[0])
		}) {
			return true, true
		}
		start += len(equal)
	}
	return tied, false
}

// fitted applies changes to the header of a feature, if it is otext or one laid over it, and records the old values.
func fitted(name string, h Header, changes textConfig) Header {
	h = h.clone()
	for key, value := range changes {
		old, present := h.Meta[key]
		if !isTextConfig(name) || name != otext && !present {
			continue
		}
		h.Meta[originalPrefix+key] = old
		setOrDelete(h.Meta, key, value)
	}
	return h
}

// unfitted undoes fitted.
func unfitted(name string, h Header) Header {
	restored := h.clone()
	for key, value := range h.Meta {
		if original, ok := strings.CutPrefix(key, originalPrefix); ok && isTextConfig(name) {
			delete(restored.Meta, key)
			setOrDelete(restored.Meta, original, value)
		}
	}
	return restored
}

func setOrDelete(meta map[string]string, key, value string) {
	if meta[key] = value; value == "" {
		delete(meta, key)
	}
}

// explain notes the changes that a user of the dataset in dir would miss.
func (c textConfig) explain(ctx context.Context, dir string) {
	if types, changed := c[keySectionTypes]; changed {
		progress.Note(ctx, "%s has no node of the lowest section level, so its levels are %s", dir, types)
	}
	if _, changed := c[keyStructureTypes]; changed {
		progress.Note(ctx, "%s has structure nodes of one type with equal slots, which Text-Fabric cannot arrange, so it declares no structure", dir)
	}
}
