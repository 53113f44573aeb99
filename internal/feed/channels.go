package feed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// maxComponents is the most channels that one signal with a tensor at each step is taken apart into.
const maxComponents = 4096

// source is what a channel of one record is read from: a signal, or one component of its steps.
type source struct {
	name      string
	signal    int32 // among the record's
	component int32
}

func isText(spec *timef.Spec) bool { return spec.DType == timef.String || spec.DType == timef.Enum }

func describeStep(spec *timef.Spec) string {
	if len(spec.Shape) == 0 && isText(spec) {
		return "text"
	}
	return fmt.Sprintf("%s%v", spec.DType, spec.Shape)
}

func componentsOf(spec *timef.Spec) int {
	n := 1
	for _, length := range spec.Shape {
		n *= length
	}
	return n
}

// sourcesOf gives each channel of a record a name of its own. Signals that share a name become name#1 and name#2,
// and the components of a tensor name[0] and name[1].
func sourcesOf(signals []signal) []source {
	total, seen := map[string]int{}, map[string]int{}
	for _, s := range signals {
		total[s.name]++
	}
	sources := make([]source, 0, len(signals))
	for i, s := range signals {
		name := s.name
		if seen[s.name]++; total[s.name] > 1 {
			name = fmt.Sprintf("%s#%d", name, seen[s.name])
		}
		if n := componentsOf(s.spec); len(s.spec.Shape) == 0 || n > maxComponents || isText(s.spec) {
			sources = append(sources, source{name: name, signal: int32(i)})
		} else {
			for component := range n {
				sources = append(sources, source{fmt.Sprintf("%s[%d]", name, component), int32(i), int32(component)})
			}
		}
	}
	return sources
}

// isUsable reports whether a signal's sources are numbers, one for each step.
func isUsable(spec *timef.Spec) bool { return !isText(spec) && componentsOf(spec) <= maxComponents }

// channelSet is a list of channels, for matching against records.
type channelSet struct {
	names  []string
	exact  map[string]int
	folded map[string][]int
}

func newChannelSet(names ...string) *channelSet {
	set := &channelSet{exact: map[string]int{}, folded: map[string][]int{}}
	for _, name := range names {
		set.add(name)
	}
	return set
}

func (s *channelSet) add(name string) {
	folded := strings.ToLower(name)
	s.exact[name], s.folded[folded] = len(s.names), append(s.folded[folded], len(s.names))
	s.names = append(s.names, name)
}

// match returns, for each channel that a record has, the position of its source. A name is matched exactly, else
// ignoring case, but not if that leaves a choice.
func (s *channelSet) match(sources []source) map[int]int {
	matched := map[int]int{}
	loose := map[string][]int{}
	for i, source := range sources {
		if channel, ok := s.exact[source.name]; ok {
			matched[channel] = i
		} else {
			folded := strings.ToLower(source.name)
			loose[folded] = append(loose[folded], i)
		}
	}
	for folded, candidates := range loose {
		open := slices.DeleteFunc(slices.Clone(s.folded[folded]), func(channel int) bool { _, taken := matched[channel]; return taken })
		if len(open) == 1 && len(candidates) == 1 {
			matched[open[0]] = candidates[0]
		}
	}
	return matched
}

// extend adds the sources that match no channel yet.
func (s *channelSet) extend(sources []source) {
	known := make([]bool, len(sources))
	for _, i := range s.match(sources) {
		known[i] = true
	}
	for i, source := range sources {
		if !known[i] {
			s.add(source.name)
		}
	}
}

// findSource returns the source that one name matches.
func findSource(name string, sources []source) (source, bool) {
	i, found := newChannelSet(name).match(sources)[0]
	if !found {
		return source{}, false
	}
	return sources[i], true
}

func namesOf(sources []source) []string {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = source.name
	}
	return names
}

// listed joins names for a message, leaving out those past the first two dozen.
func listed(names []string) string {
	const most = 24
	if len(names) == 0 {
		return "none"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
