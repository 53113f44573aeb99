package codec

import (
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Batches is a sequence of Arrow batches, each valid until the next is asked for. An error is its last item.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// WriteTable writes a table that is already in columns. Parquet and Arrow take its batches as they are, and the other
// formats take an [Object] for each row. The table's schema replaces the codec's Schema or Header. JSON and pickle
// get dates, times and durations as text.
func WriteTable(w io.Writer, c Codec, schema *arrow.Schema, batches Batches) error {
	switch format := c.(type) {
	case Compressed:
		return format.Compressor.write(w, -1, func(w io.Writer) error {
			return WriteTable(w, format.Codec, schema, batches)
		})
	case Parquet:
		return format.writeBatches(w, schema, schema, batches)
	case Arrow:
		return format.writeBatches(w, schema, batches)
	case Avro:
		return format.writeAs(w, schema, tableRows(schema, batches))
	case CSV:
		columns, err := columnsOf(schema.Fields(), false)
		if err != nil {
			return err
		}
		format.Header = columns.names
		c = format
	case JSON, JSONLines, Pickle:
		return c.WriteRows(w, withTimesAsText(schema, tableRows(schema, batches)))
	}
	return c.WriteRows(w, tableRows(schema, batches))
}

// withTimesAsText changes rows of a table in place.
func withTimesAsText(schema *arrow.Schema, rows Rows) Rows {
	var timed []int
	for i, field := range schema.Fields() {
		fieldWithLeaves(field, func(t arrow.DataType) arrow.DataType {
			_, hasUnit := withoutDictionary(t).(arrow.TemporalWithUnit)
			if id := withoutDictionary(t).ID(); hasUnit || id == arrow.DATE32 || id == arrow.DATE64 {
				timed = append(timed, i)
			}
			return t
		})
	}
	return func(yield func(any, error) bool) {
		for row, err := range rows {
			if object, ok := row.(Object); ok {
				for _, i := range timed {
					object[i].Value = timesAsText(object[i].Value)
				}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func timesAsText(value any) any {
	switch v := value.(type) {
	case time.Time, LocalTime, Date, TimeOfDay:
		return string(appendISO(make([]byte, 0, 40), value, 'T'))
	case time.Duration:
		return string(appendTimedelta(nil, v))
	case []any:
		for i := range v {
			v[i] = timesAsText(v[i])
		}
	case Object:
		for i := range v {
			v[i].Value = timesAsText(v[i].Value)
		}
	case Map:
		for i := range v {
			v[i] = Pair{timesAsText(v[i].Key), timesAsText(v[i].Value)}
		}
	}
	return value
}

// tableRows gives an Object for each row of a table, which lasts until the next.
func tableRows(schema *arrow.Schema, batches Batches) Rows {
	return produce(func(emit func(any) error) error {
		reused := make(Object, rowsAtOnce*schema.NumFields())
		for batch, err := range batches {
			if err == nil {
				err = emitRows(batch, reused, emit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// rowsAtOnce is how many rows are made from columns at a time, so that they stay in the processor's cache.
const rowsAtOnce = 512

func emitRows(batch arrow.RecordBatch, reused Object, emit func(any) error) error {
	for start := int64(0); start < batch.NumRows(); start += rowsAtOnce {
		var rows []any
		err := guarded("Arrow", func() (err error) {
			part := batch.NewSlice(start, min(start+rowsAtOnce, batch.NumRows()))
			defer part.Release()
			rows, err = objectsOf(part.Schema().Fields(), part.Columns(), int(part.NumRows()), reused)
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := emit(row); err != nil {
				return err
			}
		}
	}
	return nil
}
