package catalog

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	// MaxSummaryRows bounds each list of a Summary.
	MaxSummaryRows = 1000
	// MaxClasses is the number of distinct values up to which each is counted.
	MaxClasses = 100
)

// Summary describes a release without reading its values. Each list is in order of first appearance.
type Summary struct {
	Channels []ChannelSummary `json:"channels"`
	// Fields and Events describe the annotations within records, by name.
	Fields []AnnotationSummary `json:"fields"`
	Events []AnnotationSummary `json:"events"`
	Tasks  []TaskSummary       `json:"tasks"`
}

// ChannelSummary describes the signals with one name, unit and dtype.
type ChannelSummary struct {
	Name    string      `json:"name"`
	Unit    string      `json:"unit"`
	DType   timef.DType `json:"dtype"`
	Records int64       `json:"records"`
	// Rates holds up to ten, as [timef.Axis.Rate] gives them.
	Rates    []string `json:"rates"`
	MinSteps int64    `json:"min_steps"`
	MaxSteps int64    `json:"max_steps"`
	// Null is the share of steps that are null, or nil if the release does not record it.
	Null *float64 `json:"null"`
}

// AnnotationSummary describes the annotations with one name and kind of value.
type AnnotationSummary struct {
	Name    string          `json:"name"`
	Type    timef.ValueKind `json:"type"`
	Count   int64           `json:"count"`
	Records int64           `json:"records"`
	// Classes counts each value, or each item of lists, if there are few.
	Classes []Class `json:"classes,omitempty"`
}

// TaskSummary describes the tasks of one type and target schema.
type TaskSummary struct {
	Type         timef.TaskType `json:"type"`
	TargetSchema string         `json:"target_schema,omitempty"`
	Count        int64          `json:"count"`
	Splits       []Class        `json:"splits,omitempty"`
	Classes      []Class        `json:"classes,omitempty"`
}

// Class says how often a value occurs.
type Class struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// Summarize describes the release.
func (c *Catalog) Summarize(ctx context.Context) (*Summary, error) {
	s := &Summary{[]ChannelSummary{}, []AnnotationSummary{}, []AnnotationSummary{}, []TaskSummary{}}
	for _, part := range []func(context.Context, *Summary) error{c.summarizeChannels, c.summarizeAnnotations, c.summarizeTasks} {
		if err := part(ctx, s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (c *Catalog) summarizeChannels(ctx context.Context, s *Summary) error {
	return c.each(ctx, `
		WITH placed AS (
			SELECT signals.*, record_id, axis_type, period_numerator_us AS num, period_denominator AS den
			FROM signals JOIN sources USING (source_id) JOIN axes USING (axis_id)),
		rates AS (
			SELECT name, unit, dtype, min({'kind': axis_type, 'num': num, 'den': den, 'step': calendar_step}, 10) AS rates
			FROM (SELECT DISTINCT name, unit, dtype, axis_type, num, den, calendar_step FROM placed) GROUP BY ALL)
		SELECT g.name, g.unit, g.dtype, records, shortest, longest, nulls, [r.kind FOR r IN rates], [r.num FOR r IN rates],
			[r.den FOR r IN rates], [r.step FOR r IN rates]
		FROM (SELECT name, unit, dtype, count(DISTINCT record_id) AS records, min(n_values) AS shortest, max(n_values) AS longest,
				if(count(null_count) = count(*), sum(null_count) / sum(n_values), NULL) AS nulls, min((record_id, position)) AS place
			FROM placed GROUP BY name, unit, dtype ORDER BY place LIMIT ?) g
		JOIN rates r ON (r.name, r.unit, r.dtype) IS NOT DISTINCT FROM (g.name, g.unit, g.dtype) ORDER BY place`, func(row *duck.Rows) error {
		channel := ChannelSummary{
			Name: row.Text(0), Unit: row.Text(1), DType: timef.DType(row.Text(2)), Records: row.Int(3), MinSteps: row.Int(4), MaxSteps: row.Int(5),
		}
		if !row.IsNull(6) {
			channel.Null = new(row.Float(6))
		}
		numerators, denominators, steps := row.Ints(8), row.Ints(9), row.Texts(10)
		for i, kind := range row.Texts(7) {
			axis := timef.Axis{Kind: timef.AxisKind(kind), Period: timef.Period{Num: numerators[i], Den: denominators[i]}, CalendarStep: steps[i]}
			channel.Rates = append(channel.Rates, axis.Rate())
		}
		s.Channels = append(s.Channels, channel)
		return nil
	}, int64(MaxSummaryRows))
}

// classesOf is a query that takes rows (grp, value, number), and gives the values and counts of each group that has few.
// Long text is no class, and packed text is empty here.
const classesOf = `
	SELECT grp, list(value ORDER BY number, value) AS class_values, list(n ORDER BY number, value) AS class_counts
	FROM (SELECT grp, value, number, count(*) AS n FROM items WHERE value IS NOT NULL GROUP BY grp, value, number
		QUALIFY count(*) OVER (PARTITION BY grp) <= ? AND bool_and(length(value) BETWEEN 1 AND 100) OVER (PARTITION BY grp))
	GROUP BY grp`

func readClasses(row *duck.Rows, at int) (classes []Class) {
	counts := row.Ints(at + 1)
	for i, value := range row.Texts(at) {
		classes = append(classes, Class{value, counts[i]})
	}
	return classes
}

func (c *Catalog) summarizeAnnotations(ctx context.Context, s *Summary) error {
	return c.each(ctx, `
		WITH within AS NOT MATERIALIZED (
			SELECT *, {'name': name, 'kind': value_kind, 'timed': span_type <> 'static'} AS grp FROM annotations WHERE record_id IS NOT NULL),
		items AS (
			SELECT grp, unnest(coalesce(text_list_value, [coalesce(left(text_value, 101), integer_value::VARCHAR, float_value::VARCHAR,
				boolean_value::VARCHAR)])) AS value, coalesce(integer_value, float_value) AS number FROM within)
		SELECT grp.name, grp.kind, grp.timed, n, records, class_values, class_counts
		FROM (SELECT grp, count(*) AS n, count(DISTINCT record_id) AS records, min(occurrence_id) AS place FROM within GROUP BY grp)
		LEFT JOIN (`+classesOf+`) USING (grp) ORDER BY place LIMIT ?`, func(row *duck.Rows) error {
		list := &s.Fields
		if row.Bool(2) {
			list = &s.Events
		}
		*list = append(*list, AnnotationSummary{row.Text(0), timef.ValueKind(row.Text(1)), row.Int(3), row.Int(4), readClasses(row, 5)})
		return nil
	}, int64(MaxClasses), int64(MaxSummaryRows))
}

func (c *Catalog) summarizeTasks(ctx context.Context, s *Summary) error {
	return c.each(ctx, `
		WITH typed AS (SELECT task_id, split, {'kind': task_type, 'schema_name': target_schema} AS grp FROM task_rows),
		items AS (SELECT grp, label AS value, 0 AS number FROM typed JOIN task_labels USING (task_id) WHERE grp.kind = 'classification')
		SELECT grp.kind, grp.schema_name, n, train, validation, test, class_values, class_counts
		FROM (SELECT grp, count(*) AS n, count(*) FILTER (split = 'train') AS train, count(*) FILTER (split = 'validation') AS validation,
				count(*) FILTER (split = 'test') AS test, min(task_id) AS place FROM typed GROUP BY grp)
		LEFT JOIN (`+classesOf+`) USING (grp) ORDER BY place LIMIT ?`, func(row *duck.Rows) error {
		task := TaskSummary{Type: timef.TaskType(row.Text(0)), TargetSchema: row.Text(1), Count: row.Int(2), Classes: readClasses(row, 6)}
		for i, split := range []timef.Split{timef.SplitTrain, timef.SplitValidation, timef.SplitTest} {
			if n := row.Int(3 + i); n > 0 {
				task.Splits = append(task.Splits, Class{string(split), n})
			}
		}
		s.Tasks = append(s.Tasks, task)
		return nil
	}, int64(MaxClasses), int64(MaxSummaryRows))
}
