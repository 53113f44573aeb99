package table

import (
	"cmp"
	"slices"
	"strings"
)

// firstMeasured returns the first column of numbers. Those before it say when and where a row was taken.
func (t *headerSearch) firstMeasured() int {
	return min(len(t.columns), max(0, slices.Index(t.types, classNumber)))
}

// rowTexts returns a text for each column.
func (t *headerSearch) rowTexts(row int) []string {
	texts := make([]string, len(t.columns))
	copy(texts, t.headerTexts(row, len(texts)))
	return texts
}

// stackNames names the columns by a row of groups and the row of members below it, as in "Oslo max". A group reaches
// to the next, as a merged cell does. It reports false and changes nothing unless the columns need both rows to be
// told apart.
func (t *headerSearch) stackNames(groups, members []string) bool {
	names, group, needed := t.names(), "", false
	own, stacked := map[string]bool{}, map[string]bool{}
	for c, name := range names {
		if c < t.firstMeasured() || groups[c] == members[c] || members[c] == "" {
			names[c] = cmp.Or(name, groups[c], members[c])
			continue
		}
		group = cmp.Or(groups[c], group)
		if names[c] = strings.TrimSpace(group + " " + members[c]); stacked[names[c]] {
			return false
		}
		needed = needed || name == "" || own[name]
		own[name], stacked[names[c]] = true, true
	}
	if needed {
		for c, name := range names {
			t.columns[c].Name = name
		}
	}
	return needed
}

// nameIndex takes the row on which pandas names the index, below stacked names. It reports false for any other.
func (t *headerSearch) nameIndex(row int) bool {
	if t.sample.filledWidth(row) > t.firstMeasured() {
		return false
	}
	for c, name := range t.rowTexts(row) {
		t.columns[c].Name = cmp.Or(name, t.columns[c].Name)
	}
	return true
}
