package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// nameColumns names the columns that have no name, and takes units from names such as "Speed (km/h)".
func (t *sheet) nameColumns() {
	t.unnamed = map[int]bool{}
	for c := range t.columns {
		column := &t.columns[c]
		if column.Name == "" || strings.HasPrefix(column.Name, "Unnamed: ") || strings.HasPrefix(column.Name, "__index_level_") {
			column.Name, t.unnamed[c] = fmt.Sprint("column_", c+1), true
		}
		if column.Unit == "" {
			column.Unit = unitInName(column.Name)
		}
	}
	if t.source.Aside {
		t.renameRepeats()
	}
}

// renameRepeats gives a second column named x the name x_2. For the channels of an import, the pipeline does that.
func (t *sheet) renameRepeats() {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, column := range t.columns {
		taken[column.Name] = true
	}
	for c, column := range t.columns {
		name := column.Name
		for n := 2; seen[column.Name] && taken[name]; n++ {
			name = fmt.Sprint(column.Name, "_", n)
		}
		if name != column.Name {
			t.file.Notef("a second column named %q is read as %q", column.Name, name)
		}
		t.columns[c].Name, taken[name], seen[column.Name] = name, true, true
	}
}

func unitInName(name string) string {
	name = strings.NewReplacer("（", "(", "）", ")").Replace(name)
	start := strings.LastIndexAny(name, "([")
	if start < 1 || !strings.HasSuffix(name, ")") && !strings.HasSuffix(name, "]") {
		return ""
	}
	unit := strings.TrimSpace(name[start+1 : len(name)-1])
	switch {
	case unit == "C" || unit == "F":
		if !strings.Contains(strings.ToLower(name), "temp") {
			return ""
		}
		return "°" + unit
	// "(min)" is as often a minimum, and one letter in round brackets as often a label, as a unit.
	case unit == "min" || len(unit) == 1 && name[start] == '(' && !strings.Contains("%msgVWKN", unit), unit == "", !isUnit([]byte(unit)):
		return ""
	}
	return unit
}

func (t *sheet) names() []string {
	names := make([]string, len(t.columns))
	for c := range names {
		names[c] = t.columns[c].Name
	}
	return names
}

// findColumns resolves a flag's value: a column's name or its position from 1, or several parted by commas.
func (t *sheet) findColumns(flag, value string) ([]int, error) {
	if value == "" {
		return nil, nil
	}
	names := t.names()
	if c := findName(names, value); c >= 0 {
		return []int{c}, nil
	}
	var columns []int
	for name := range strings.SplitSeq(value, ",") {
		c := findName(names, name)
		if position, err := strconv.Atoi(name); c < 0 && err == nil && position <= len(names) {
			c = position - 1
		}
		if c < 0 {
			return nil, fmt.Errorf("%s: %w", flag, noColumn(names, name))
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// findName matches a name exactly, or else by its words in any letter case. It returns -1 if nothing matches.
func findName(names []string, name string) int {
	name = cell.Text([]byte(strings.TrimSpace(name)))
	if c := slices.Index(names, name); c >= 0 || name == "" {
		return c
	}
	if c := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); c >= 0 {
		return c
	}
	key := squash(name)
	return slices.IndexFunc(names, func(other string) bool { return key != "" && squash(other) == key })
}

// squash reduces "Start Time", "start_time" and "startTime" to "starttime".
func squash(name string) string { return strings.Join(stamp.Words(name), "") }

func noColumn(names []string, name string) error {
	return fmt.Errorf("there is no column %q; the columns are %s", name, listNames(names))
}

func listNames(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, cell.Shorten(name, 60))
	}
	listed := strings.Join(shown, ", ")
	if len(names) > most {
		listed += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return listed
}
