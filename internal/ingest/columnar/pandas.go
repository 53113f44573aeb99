package columnar

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
)

// periodsOf returns how a column of pandas periods counts, with the start of period 0 as its origin.
func periodsOf(field arrow.Field) (c counting) {
	var described struct{ Freq string }
	name, _ := field.Metadata.GetValue("ARROW:extension:name")
	details, _ := field.Metadata.GetValue("ARROW:extension:metadata")
	if name != "pandas.period" || json.Unmarshal([]byte(details), &described) != nil {
		return counting{}
	}
	// An ordinal counts single units, also where the frequency is a multiple. The anchor is a period's last day or month.
	unit, anchor, _ := strings.Cut(strings.TrimLeft(described.Freq, "0123456789"), "-")
	if unit == "ns" || unit == "N" {
		return counting{frame: stamp.Zoneless, nanos: 1}
	}
	step, err := period.Parse(unit)
	if err != nil || step.Period.Num > 7*stamp.Day {
		return counting{}
	}
	if unit == "W" {
		const mondayOfWeekZero = -10
		last := slices.Index([]string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}, anchor)
		c.origin = int64(mondayOfWeekZero+max(0, last)) * stamp.Day
	} else if last, err := time.Parse("Jan", anchor); err == nil {
		c.origin = time.Date(1969, last.Month()+1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	c.frame, c.nanos, c.step = stamp.Zoneless, 1000*step.Period.Num, step
	return c
}

// rangeIndex is an index of evenly spaced integers, such as years or Unix times. pandas stores no column for it.
type rangeIndex struct {
	Name              string
	Start, Stop, Step int64
}

// namedRange returns the index that pandas' metadata describes, if it has a name that no column has.
func namedRange(metadata string, schema *arrow.Schema) *rangeIndex {
	var described struct {
		Indexes []rangeIndex `json:"index_columns"`
	}
	if json.Unmarshal([]byte(metadata), &described) != nil || len(described.Indexes) != 1 {
		return nil
	}
	if index := &described.Indexes[0]; index.Name != "" && index.Step != 0 && !schema.HasField(index.Name) {
		return index
	}
	return nil
}

// fits reports whether the index has so many rows. Other programs keep the metadata when they filter a table.
func (r *rangeIndex) fits(rows int64) bool {
	whole, rest := (r.Stop-r.Start)/r.Step, (r.Stop-r.Start)%r.Step
	return rest == 0 && rows == whole || rest != 0 && rows == whole+1
}

// extend returns a schema with the index as its last column.
func (r *rangeIndex) extend(schema *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(append(schema.Fields(), arrow.Field{Name: r.Name, Type: arrow.PrimitiveTypes.Int64}), nil)
}

// appendTo does the same for a batch that follows so many rows.
func (r *rangeIndex) appendTo(batch arrow.RecordBatch, before int64, allocator memory.Allocator) arrow.RecordBatch {
	values := array.NewInt64Builder(allocator)
	values.Reserve(int(batch.NumRows()))
	for row := range batch.NumRows() {
		values.Append(r.Start + (before+row)*r.Step)
	}
	return array.NewRecordBatch(r.extend(batch.Schema()), append(slices.Clip(batch.Columns()), values.NewArray()), batch.NumRows())
}
