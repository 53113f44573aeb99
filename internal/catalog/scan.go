package catalog

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// AnnotationFilter selects annotations. A nil list allows everything.
type AnnotationFilter struct {
	Names  []string
	Owners []timef.Kind
	// Fields keeps only those without a span, and Events only those with one.
	Fields, Events bool
}

// AnnotationRow is an annotation without its metadata.
type AnnotationRow struct {
	ID      int64
	Owner   timef.Kind
	OwnerID int64
	// RecordID is the record that the owner is or lies in, or 0.
	RecordID int64
	Name     string
	Value    timef.Value
	Span     *timef.Span
}

// EachAnnotation visits annotations in the order of their IDs, in one scan that builds no objects.
func (c *Catalog) EachAnnotation(ctx context.Context, storage Storage, filter AnnotationFilter, visit func(AnnotationRow) error) error {
	conditions, args := []string{"true"}, []any{}
	oneOf := func(column string, texts []string) {
		list, arg := textList(texts)
		conditions, args = append(conditions, "list_contains("+list+", "+column+")"), append(args, arg)
	}
	if filter.Names != nil {
		oneOf("name", filter.Names)
	}
	if filter.Owners != nil {
		oneOf("object_type", convertTexts[string](filter.Owners))
	}
	if filter.Fields {
		conditions = append(conditions, "span_type = 'static'")
	}
	if filter.Events {
		conditions = append(conditions, "span_type <> 'static'")
	}
	packed, err := c.packedValues(ctx, "Content", nil)
	if err != nil {
		return err
	}
	names := interner{}
	return c.each(ctx, "SELECT occurrence_id, object_type, object_id, record_id, name, content_id, "+annotationSpanColumns+", "+valueColumns+
		" FROM annotations WHERE "+strings.Join(conditions, " AND ")+" ORDER BY occurrence_id", func(row *duck.Rows) error {
		found := AnnotationRow{
			ID: row.Int(0), Owner: timef.Kind(names.text(row, 1)), OwnerID: row.Int(2), RecordID: row.Int(3), Name: names.text(row, 4),
		}
		var spanErr, valueErr error
		found.Span, spanErr = readAnnotationSpan(row, 6)
		found.Value, valueErr = readValue(row, 10)
		if locator, ok := packed[slot{row.Int(5), "value", 0}]; ok {
			found.Value, valueErr = storage.Text(locator)
		}
		if err := cmp.Or(spanErr, valueErr); err != nil {
			return c.wrong("annotation", found.ID, err)
		}
		return visit(found)
	}, args...)
}

// SignalRow is a signal without its annotations and metadata. An irregular Axis has no Offsets.
type SignalRow struct {
	ID, AxisID, Len int64
	Name            string
	Spec            *timef.Spec
	Axis            timef.Axis
	StoredValues
}

// RecordRow is a record as training sees it.
type RecordRow struct {
	ID      int64
	Key     string
	Clock   timef.Clock
	Signals []SignalRow
}

// EachRecord visits all records in record order, in one scan that builds no objects. The row is reused.
func (c *Catalog) EachRecord(ctx context.Context, visit func(*RecordRow) error) error {
	specs, names := newSpecReader(), interner{}
	// Only a hash of each spec passes through the sort.
	byHash := map[int64]*timef.Spec{}
	const specHash = "(hash(" + specColumns + ") >> 1)::BIGINT"
	err := c.each(ctx, "SELECT "+specHash+", min(signal_id), "+specColumns+" FROM signals GROUP BY ALL", func(row *duck.Rows) error {
		spec, err := specs.read(row, 2)
		if known := byHash[row.Int(0)]; err == nil && known != nil && known != spec {
			return c.corrupt("signal %d has a spec that cannot be told from another", row.Int(1))
		}
		byHash[row.Int(0)] = spec
		return c.wrong("signal", row.Int(1), err)
	})
	if err != nil {
		return err
	}
	var record RecordRow
	position := int64(-1)
	flush := func() error {
		for _, signal := range record.Signals {
			if err := checkSignalRow(signal); err != nil {
				return c.wrong("signal", signal.ID, err)
			}
		}
		if position < 0 {
			return nil
		}
		return visit(&record)
	}
	err = c.each(ctx, `SELECT read_order, record_id, r.key, `+clockColumns+`, signal_id, s.name, s.spec, s.length, s.nulls, axis_id,
			s.calendar_step, `+axisColumns+`, `+chunkColumns+`
		FROM record_order JOIN records r USING (record_id) LEFT JOIN (
			SELECT record_id, signal_id, signals.name, `+specHash+` AS spec, n_values AS length, coalesce(null_count, -1) AS nulls,
				axis_id, calendar_step, position
			FROM signals JOIN sources USING (source_id)) s USING (record_id)
		LEFT JOIN axes USING (axis_id) LEFT JOIN signal_chunks USING (signal_id)
		ORDER BY read_order, position, signal_id, chunk_index`, func(row *duck.Rows) error {
		if row.Int(0) != position {
			if err := flush(); err != nil {
				return err
			}
			position, record = row.Int(0), RecordRow{row.Int(1), row.Text(2), readClock(row, 3), record.Signals[:0]}
		}
		if row.IsNull(7) {
			return nil
		}
		if n := len(record.Signals); n == 0 || record.Signals[n-1].ID != row.Int(7) {
			signal := SignalRow{
				ID: row.Int(7), Name: names.text(row, 8), Spec: byHash[row.Int(9)], Len: row.Int(10), AxisID: row.Int(12),
				Axis: readAxis(row, 14, names), StoredValues: StoredValues{NullCount: row.Int(11)},
			}
			signal.Axis.CalendarStep = names.text(row, 13)
			record.Signals = append(record.Signals, signal)
		}
		signal := &record.Signals[len(record.Signals)-1]
		chunk, err := readChunk(row, 21, names)
		signal.Chunks = append(signal.Chunks, chunk)
		return c.wrong("signal", signal.ID, err)
	})
	if err != nil {
		return err
	}
	return flush()
}

func checkSignalRow(signal SignalRow) error {
	if signal.Axis.Kind != timef.AxisIrregular {
		if err := signal.Axis.Validate(signal.Len); err != nil {
			return err
		}
	}
	return checkChunks(signal.Chunks, signal.Len)
}

// EachOffsetRun visits the offsets that are stored as rows, by axis and in order. A run lasts until the next.
func (c *Catalog) EachOffsetRun(ctx context.Context, visit func(axisID int64, run []int64)) error {
	order := "" // Writers store them in order, and sorting many takes ten times as long as reading them twice.
	if c.eachOffsetRun(ctx, "", func(int64, []int64) {}) != nil {
		order = " ORDER BY axis_id, position"
	}
	return c.eachOffsetRun(ctx, order, visit)
}

func (c *Catalog) eachOffsetRun(ctx context.Context, order string, visit func(axisID int64, run []int64)) error {
	rows, err := c.query(ctx, "SELECT axis_id, position, offset_us FROM axis_offsets"+order)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns := rows.Columns()
	axisID, next := int64(math.MinInt64), int64(0)
	for n := rows.NextChunk(); n > 0; n = rows.NextChunk() {
		axes, positions, offsets := duck.Data[int64](&columns[0], n), duck.Data[int64](&columns[1], n), duck.Data[int64](&columns[2], n)
		for from, to := 0, 0; from < n; from = to {
			if axes[from] > axisID {
				axisID, next = axes[from], 0
			}
			for ; to < n && axes[to] <= axisID; to++ {
				if axes[to] < axisID || positions[to] != next || columns[0].IsNull(to) || columns[1].IsNull(to) || columns[2].IsNull(to) {
					return c.corrupt("axis %d lacks exactly one offset at step %d", axisID, next)
				}
				next++
			}
			visit(axisID, offsets[from:to])
		}
	}
	return c.blame(rows.Err())
}

// OffsetLocator returns a function that says where the offsets of a signal on an irregular axis lie.
func (c *Catalog) OffsetLocator(ctx context.Context) (func(SignalRow) StoredOffsets, error) {
	packed, err := c.packedValues(ctx, "Axis", nil)
	return func(signal SignalRow) StoredOffsets {
		return c.locateOffsets(signal.AxisID, &signal.Axis, signal.Len, signal.Chunks, packed)
	}, err
}

// Outline says what is worth looking for in the tables.
type Outline struct {
	AnnotationNames []string
	// HasMoreNames says that there are too many to list.
	HasMoreNames bool
	HasTasks     bool
}

// Outline reads the names of annotations, and whether there is a task.
func (c *Catalog) Outline(ctx context.Context) (Outline, error) {
	const mostNames = 1000
	names, err := c.texts(ctx, "SELECT DISTINCT name FROM annotation_contents LIMIT ?", int64(mostNames))
	if err != nil {
		return Outline{}, err
	}
	tasks, err := c.ints(ctx, "SELECT task_id FROM task_rows LIMIT 1")
	return Outline{names, len(names) == mostNames, len(tasks) > 0}, err
}
