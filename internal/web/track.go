package web

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// maxTracks bounds a chart's tracks. The last takes all further names.
	maxTracks = 12
	// maxTrackRows is the number of distinct values up to which each has a row.
	maxTrackRows = 10
	maxMarkRunes = 200
)

// mark is an event, or several that share a column. A point has To equal to From.
type mark struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Text  string `json:"text"`
	Count int    `json:"count"`
}

// track is the events of one name.
type track struct {
	Name string `json:"name"`
	// Kind is "events", "tasks", "splits", "labels" or "origins".
	Kind  string `json:"kind"`
	Count int    `json:"count"`
	// Outside counts the events that no view shows, because they lie before or after all signals.
	Outside int `json:"outside"`
	// Rows holds the value of each row, or nothing if all events share a row.
	Rows []string `json:"rows"`
	// Intervals says that some event has a length, and Signals lists those that the events are about, if not all.
	Intervals bool     `json:"intervals"`
	Signals   []string `json:"signals,omitempty"`

	marks [][]mark // by row, in order of their starts
}

// addMark adds an event that is about the named signals, or about all.
func (c *chart) addMark(kind, name string, m mark, signals []string) {
	m.Text, m.Count = abridged(m.Text, maxMarkRunes), 1
	at := slices.IndexFunc(c.Tracks, func(t *track) bool { return t.Kind == kind && t.Name == name && slices.Equal(t.Signals, signals) })
	if at < 0 && len(c.Tracks) >= maxTracks-1 {
		if m.Text != "" {
			name += ": "
		}
		at, m.Text, kind, name, signals = maxTracks-1, name+m.Text, "events", "others", nil
	}
	if at < 0 || at == len(c.Tracks) {
		at, c.Tracks = len(c.Tracks), append(c.Tracks, &track{Name: name, Kind: kind, Signals: signals, Rows: []string{}, marks: [][]mark{nil}})
	}
	t := c.Tracks[at]
	if m.From >= c.To || m.From < c.From && m.To <= c.From {
		t.Outside++
	}
	t.marks[0], t.Count, t.Intervals = append(t.marks[0], m), t.Count+1, t.Intervals || m.To > m.From
}

// arrange sorts the events, and gives each value a row if there are few.
func (t *track) arrange() {
	slices.SortStableFunc(t.marks[0], func(a, b mark) int { return cmp.Compare(a.From, b.From) })
	byText := map[string][]mark{}
	var inOrder []string
	for _, m := range t.marks[0] {
		if byText[m.Text] == nil {
			inOrder = append(inOrder, m.Text)
		}
		if byText[m.Text] = append(byText[m.Text], m); len(byText) > maxTrackRows {
			return
		}
	}
	if t.Rows, t.marks = inOrder, nil; t.Kind != "splits" && t.Kind != "origins" {
		t.Rows = slices.Sorted(maps.Keys(byText))
	}
	for _, text := range t.Rows {
		t.marks = append(t.marks, byText[text])
	}
}

// reduce returns each row's events that touch [from, to), and joins those that start in one column.
func (t *track) reduce(from, to int64, width int) [][]mark {
	column, rows := (to-from-1)/int64(width)+1, make([][]mark, len(t.marks))
	for row, marks := range t.marks {
		kept := []mark{}
		for _, m := range marks {
			if m.From >= to {
				break
			}
			if m.From < from && m.To <= from {
				continue
			}
			if n := len(kept); n > 0 && max(kept[n-1].From-from, 0)/column == max(m.From-from, 0)/column {
				kept[n-1].To, kept[n-1].Count = max(kept[n-1].To, m.To), kept[n-1].Count+1
			} else {
				kept = append(kept, m)
			}
		}
		rows[row] = kept
	}
	return rows
}
