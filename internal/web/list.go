package web

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	rowsPerPage    = 50
	maxSearchWords = 8
	// maxCellRunes is how much of a field a list shows.
	maxCellRunes = 100
)

// search selects the records that have each word in their key or in a field, and that have a field's exact value.
type search struct{ words, field, value string }

func (r *request) search() search {
	return search{strings.Join(strings.Fields(r.query.Get("search")), " "), r.query.Get("field"), r.query.Get("value")}
}

// fieldItems is the SQL for a field's value as a list of texts, spelled as the overview's classes are.
const fieldItems = `coalesce(text_list_value, [coalesce(text_value, integer_value::VARCHAR, float_value::VARCHAR, boolean_value::VARCHAR)])`

// find returns IDs in record order.
func (s *server) find(ctx context.Context, by search) (ids []int64, err error) {
	if by == (search{}) {
		return s.dataset.RecordIDs(ctx)
	}
	const having = "record_id IN (SELECT object_id FROM annotations WHERE object_type = 'Record' AND span_type = 'static' AND "
	conditions := []string{"true"}
	if by.field != "" {
		conditions[0] = fmt.Sprintf("%skey = (%s) AND list_contains(%s, %s))", having, duck.Quote(by.field), fieldItems, duck.Quote(by.value))
	}
	words := strings.Fields(by.words)
	if len(words) > maxSearchWords {
		return nil, timef.Errorf(timef.ErrInvalid, "a search has at most %d words, and this has %d", maxSearchWords, len(words))
	}
	for _, word := range words {
		conditions = append(conditions, fmt.Sprintf(`(record_id::VARCHAR = (%[1]s) OR record_key = (%[1]s) OR
			ltrim(record_key, '0') <> record_id::VARCHAR AND contains(lower(record_key), lower(%[1]s)) OR
			%[2]scontains(lower(coalesce(text_value, integer_value::VARCHAR, float_value::VARCHAR, boolean_value::VARCHAR,
				array_to_string(text_list_value, ' '))), lower(%[1]s))))`, duck.Quote(word), having))
	}
	found := map[int64]bool{}
	err = s.eachRow(ctx, "SELECT record_id FROM records WHERE "+strings.Join(conditions, " AND "), func(r row) { found[r.number(0)] = true })
	if err != nil {
		return nil, err
	}
	all, err := s.matches.get(ctx, search{}, s.find)
	for _, id := range all {
		if found[id] {
			ids = append(ids, id)
		}
	}
	return ids, err
}

type recordRow struct {
	ID      int64  `json:"id,string"`
	Name    string `json:"name"`
	Clock   *clock `json:"clock"`
	Signals int    `json:"signals"`
	// Duration is nil if no signal has times. Steps is the length of the longest.
	Duration *int64   `json:"duration"`
	Steps    int64    `json:"steps"`
	Splits   []string `json:"splits"`
	Fields   []field  `json:"fields"`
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
	rows, numbers := map[int64]*recordRow{}, []string{}
	// Fields come from a query, because a record's annotations may hold a million events.
	for record, err := range s.dataset.Records(ctx, &timeloom.RecordOptions{IDs: ids, WithoutAnnotations: true}) {
		if err == nil {
			rows[record.ID], err = s.rowOf(record)
		}
		if err != nil {
			return nil, err
		}
		list.Records, numbers = append(list.Records, rows[record.ID]), append(numbers, strconv.FormatInt(record.ID, 10))
	}
	return list, s.eachRow(ctx, fmt.Sprintf(`SELECT object_id, key, left(array_to_string(%s, ', '), %d) FROM annotations
		WHERE object_type = 'Record' AND span_type = 'static' AND object_id BETWEEN %d AND %d AND object_id IN (%s) ORDER BY occurrence_id`,
		fieldItems, maxCellRunes+1, slices.Min(ids), slices.Max(ids), strings.Join(numbers, ", ")), func(r row) {
		owner := rows[r.number(0)]
		owner.Fields = append(owner.Fields, field{Name: r.text(1), Value: abridged(r.text(2), maxCellRunes)})
	})
}

func (s *server) rowOf(record *timef.Record) (*recordRow, error) {
	signals := record.Signals()
	row := &recordRow{ID: record.ID, Name: recordName(record.ID, record.Key), Clock: clockOf(record), Signals: len(signals), Splits: []string{}, Fields: []field{}}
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
