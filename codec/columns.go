package codec

import "slices"

// columns matches the keys of rows to a fixed list of names.
type columns struct {
	names       []string
	places      map[string]int
	ignoreExtra bool
}

func newColumns(names []string, ignoreExtra bool) (*columns, error) {
	c := &columns{names: names, places: make(map[string]int, len(names)), ignoreExtra: ignoreExtra}
	for i, name := range names {
		if _, seen := c.places[name]; seen {
			return nil, unsupported("two columns are named %q", name)
		}
		c.places[name] = i
	}
	return c, nil
}

// absent stands for the value of a key that a row lacks.
type absent struct{}

// arrange returns a member per column, in the columns' order. That is row itself if it has them so.
func (c *columns) arrange(row Object) (Object, error) {
	if slices.EqualFunc(row, c.names, func(member Member, name string) bool { return member.Key == name }) {
		return row, nil
	}
	arranged := make(Object, len(c.names))
	for i, name := range c.names {
		arranged[i] = Member{name, absent{}}
	}
	for _, member := range row {
		if at, ok := c.places[member.Key]; ok {
			arranged[at].Value = member.Value
		} else if !c.ignoreExtra {
			return nil, unsupported("there is no column for the key %q; add one, or set IgnoreExtra", member.Key)
		}
	}
	return arranged, nil
}
