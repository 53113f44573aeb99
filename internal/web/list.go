package web

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

const (
	rowsPerPage = 50
	// maxCellRunes is how much of a field a list shows.
	maxCellRunes = 100
)

type recordRow struct {
	ID      int64  `json:"id,string"`
	Name    string `json:"name"`
	Clock   *clock `json:"clock"`
	Signals int    `json:"signals"`
	// Duration is nil if no signal has times. Steps is the length of the longest.
	Duration *int64   `json:"duration"`
	Steps    int64    `json:"steps"`
	Splits   []string `json:"splits"`
	Fields   []cell   `json:"fields"`
}

// cell is a field in a list.
type cell struct {
	field
	// Matched says that the search found it.
	Matched bool `json:"matched,omitempty"`
}

func (s *server) listRecords(r *request) (any, error) {
	ctx, page := r.Context(), r.number("page", 1, 1, maxPlace)
	if r.err != nil {
		return nil, r.err
	}
	ids, err := s.matches.get(ctx, r.search(), s.find)
	if err != nil {
		return nil, err
	}
	list := struct {
		paging
		Records []*recordRow `json:"records"`
	}{pageOf(page, rowsPerPage, int64(len(ids))), []*recordRow{}}
	if ids = ids[list.start:list.end]; len(ids) == 0 {
		return list, nil
	}
	owners := map[timef.Kind]map[int64]fieldOwner{timef.KindRecord: {}, timef.KindSource: {}, timef.KindSignal: {}}
	// Fields come from a query, because a record's annotations may hold a million events.
	for record, err := range s.dataset.Records(ctx, &timeloom.RecordOptions{IDs: ids, WithoutAnnotations: true}) {
		if err != nil {
			return nil, err
		}
		row, err := s.rowOf(record)
		if err != nil {
			return nil, err
		}
		list.Records = append(list.Records, row)
		owners[timef.KindRecord][record.ID] = fieldOwner{row, ""}
		eachSource(record.Sources, func(source *timef.Source) {
			owners[timef.KindSource][source.ID] = fieldOwner{row, source.Name + ": "}
			for _, signal := range source.Signals {
				owners[timef.KindSignal][signal.ID] = fieldOwner{row, signal.Name + ": "}
			}
		})
	}
	return list, s.addFields(ctx, owners, r.search())
}

// fieldOwner is a record, a source or a signal: the row that shows its fields, and what goes before their names.
type fieldOwner struct {
	row    *recordRow
	prefix string
}

// addFields gives each row its record's fields, and those of its sources and signals that the search found.
func (s *server) addFields(ctx context.Context, owners map[timef.Kind]map[int64]fieldOwner, by search) error {
	terms, err := by.terms()
	if err != nil {
		return err
	}
	matched := "false"
	for _, t := range terms {
		matched += " OR " + t.onField
	}
	// A range of IDs lets the database skip most of the table.
	shown := "false"
	for kind, ofKind := range owners {
		if ids := slices.Sorted(maps.Keys(ofKind)); len(ids) > 0 && (kind == timef.KindRecord || terms != nil) {
			listed, _ := json.Marshal(ids)
			shown += fmt.Sprintf(" OR object_type = '%s' AND object_id BETWEEN %d AND %d AND object_id IN %s", kind, ids[0], ids[len(ids)-1], listed)
		}
	}
	return s.eachRow(ctx, fmt.Sprintf(`SELECT object_type, object_id, key, left(array_to_string(%s, ', '), %d), (%s)::BIGINT
		FROM annotations WHERE span_type = 'static' AND (%s) ORDER BY occurrence_id`, fieldItems, maxCellRunes+1, matched, shown), func(r row) {
		owner := owners[timef.Kind(r.text(0))][r.number(1)]
		c := cell{field{owner.prefix + r.text(2), abridged(r.text(3), maxCellRunes)}, r.number(4) == 1}
		if owner.prefix == "" || c.Matched {
			owner.row.Fields = append(owner.row.Fields, c)
		}
	})
}

func (s *server) rowOf(record *timef.Record) (*recordRow, error) {
	signals := record.Signals()
	row := &recordRow{ID: record.ID, Name: recordName(record.ID, record.Key), Clock: clockOf(record), Signals: len(signals), Splits: []string{}, Fields: []cell{}}
	var covered extent
	for _, signal := range signals {
		if window, timed := signal.Window(); timed {
			if signal.Axis.Kind == timef.AxisIrregular {
				window.End = signal.Axis.Last
			}
			covered.add(window.Start, window.End)
			row.Duration = new(covered.To - covered.From)
		}
		row.Steps = max(row.Steps, signal.Values.Len())
	}
	stretches, err := s.splitsOf(record.ID)
	for _, stretch := range stretches {
		if !slices.Contains(row.Splits, stretch.Split) {
			row.Splits = append(row.Splits, stretch.Split)
		}
	}
	return row, err
}
