package signal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/timef"
)

// maxComponents is the most channels that one signal with a tensor at each step is taken apart into.
const maxComponents = 4096

func componentsOf(spec *timef.Spec) int {
	n := 1
	for _, length := range spec.Shape {
		n *= length
	}
	return n
}

// channelsOf gives each channel of a record a name of its own. Signals that share a name become name#1 and name#2,
// and the components of a tensor name[0] and name[1].
func channelsOf(signals []source.Signal) []Channel {
	total, seen := map[string]int{}, map[string]int{}
	for _, s := range signals {
		total[s.Name]++
	}
	channels := make([]Channel, 0, len(signals))
	for i, s := range signals {
		c := Channel{Name: s.Name, Unit: s.Spec.Unit, Timeline: s.Timeline, input: input{
			signal: int32(i), steps: s.Steps, isText: s.Spec.DType == timef.String || s.Spec.DType == timef.Enum,
			isFloat32: !slices.Contains([]timef.DType{timef.Float64, timef.Int32, timef.Uint32}, s.Spec.DType),
		}}
		if seen[s.Name]++; total[s.Name] > 1 {
			c.Name = fmt.Sprintf("%s#%d", s.Name, seen[s.Name])
		}
		switch n := componentsOf(s.Spec); {
		case len(s.Spec.Shape) == 0:
			channels = append(channels, c)
		case n > maxComponents || c.isText:
			c.unusable = fmt.Sprintf("%s%v", s.Spec.DType, s.Spec.Shape)
			channels = append(channels, c)
		default:
			for name, row := c.Name, 0; row < n; row++ {
				c.Name, c.row = fmt.Sprintf("%s[%d]", name, row), int32(row)
				channels = append(channels, c)
			}
		}
	}
	return channels
}

// NamesOf returns the names of channels.
func NamesOf(channels []Channel) []string {
	names := make([]string, len(channels))
	for i := range channels {
		names[i] = channels[i].Name
	}
	return names
}

// nameSet is a list of names, for matching against records.
type nameSet struct {
	names  []string
	exact  map[string]int
	folded map[string][]int
}

func newNameSet(names ...string) *nameSet {
	set := &nameSet{exact: map[string]int{}, folded: map[string][]int{}}
	for _, name := range names {
		set.add(name)
	}
	return set
}

func (s *nameSet) add(name string) {
	folded := strings.ToLower(name)
	s.exact[name], s.folded[folded] = len(s.names), append(s.folded[folded], len(s.names))
	s.names = append(s.names, name)
}

// match returns, for each name that a record has, the position of its channel. A name is matched exactly, else ignoring
// case, but not if that leaves a choice.
func (s *nameSet) match(channels []Channel) map[int]int {
	matched := map[int]int{}
	loose := map[string][]int{}
	for i := range channels {
		if name, ok := s.exact[channels[i].Name]; ok {
			matched[name] = i
		} else {
			folded := strings.ToLower(channels[i].Name)
			loose[folded] = append(loose[folded], i)
		}
	}
	for folded, candidates := range loose {
		open := slices.DeleteFunc(slices.Clone(s.folded[folded]), func(name int) bool { _, taken := matched[name]; return taken })
		if len(open) == 1 && len(candidates) == 1 {
			matched[open[0]] = candidates[0]
		}
	}
	return matched
}

// unmatched returns the channels that match no name, in the memory of the slice.
func (s *nameSet) unmatched(channels []Channel) []Channel {
	isKnown := make([]bool, len(channels))
	for _, i := range s.match(channels) {
		isKnown[i] = true
	}
	rest := channels[:0]
	for i := range channels {
		if !isKnown[i] {
			rest = append(rest, channels[i])
		}
	}
	return rest
}

// List is the channels that a recipe chooses: the targets, group after group, and then the covariates.
type List struct {
	Names   []string
	Targets int
	Groups  []Group
	// IsUnivariate says that an example reads one target.
	IsUnivariate bool
	// IsText goes by the first record that has the channel, once all records are laid out.
	IsText []bool
}

// Places returns the places in a list of n channels from the first on.
func Places(first, n int) []int {
	places := make([]int, n)
	for i := range places {
		places[i] = first + i
	}
	return places
}

// Matching returns the channels that a name in a recipe means: those with this name, else with it in another case, else
// those of the group with this name.
func (l *List) Matching(name string) (channels []int, err error) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for i, own := range l.Names {
			if same(own, name) {
				channels = append(channels, i)
			}
		}
		if channels != nil {
			return channels, nil
		}
	}
	if g := slices.IndexFunc(l.Groups, func(g Group) bool { return g.Name == name }); g >= 0 {
		return Places(l.Groups[g].First, l.Groups[g].Channels), nil
	}
	return nil, fmt.Errorf("%q is not among the channels%s, which are %s", name, recipe.Suggest(name, l.Names), recipe.Listed(l.Names))
}

// Resolve returns a setting for each channel of a list.
func Resolve[T comparable](l *List, setting recipe.ByChannel[T]) ([]T, error) {
	each := slices.Repeat([]T{setting.Default}, len(l.Names))
	for _, other := range setting.Others {
		channels, err := l.Matching(other.Name)
		if err != nil {
			return nil, err
		}
		for _, channel := range channels {
			each[channel] = other.Value
		}
	}
	return each, nil
}
