package catalog

import (
	"context"
	"fmt"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// Place is a file of this release, or of the payload source whose exact release is Source.
type Place struct{ Source, Path string }

// Chunk locates a run of one signal's values. Minor is -1 for Zarr.
type Chunk struct {
	Place
	Major, Minor, Len int64
}

// StoredValues locates a signal's values. NullCount is -1 when it was not recorded.
type StoredValues struct {
	Chunks    []Chunk
	NullCount int64
}

// Packed locates text or time offsets in a payload file. Kind is one of the packed kinds.
type Packed struct {
	Place
	Row  int64
	Kind string
	// Len counts code points, list items or offsets.
	Len    int64
	Digest string
}

// The kinds of packed value.
const (
	PackedText    = "text"
	PackedTexts   = "texts"
	PackedOffsets = "time_offsets"
)

// StoredOffsets locates the offsets of an irregular axis: in a payload file, beside the values of one of its
// signals, or, with neither set, in rows that [Catalog.ReadOffsets] reads.
type StoredOffsets struct {
	AxisID, Len, First, Last int64
	Packed                   *Packed
	Beside                   []Chunk
}

// Storage makes the lazy parts of objects. It reads nothing until they are read.
type Storage interface {
	Values(spec *timef.Spec, stored StoredValues) (timef.Values, error)
	Offsets(stored StoredOffsets) (timef.Offsets, error)
	Text(packed Packed) (timef.Value, error)
}

// ReadOffsets returns steps [start, end) of an axis whose offsets are rows.
func (c *Catalog) ReadOffsets(ctx context.Context, axisID, start, end int64) ([]int64, error) {
	var offsets []int64
	err := c.each(ctx, fmt.Sprintf(`SELECT position, offset_us FROM axis_offsets
		WHERE axis_id = %d AND position >= %d AND position < %d ORDER BY position`, axisID, start, end), func(row *duck.Rows) error {
		if row.Int(0) != start+int64(len(offsets)) || row.IsNull(1) {
			return c.corrupt("axis %d lacks exactly one offset at step %d", axisID, start+int64(len(offsets)))
		}
		offsets = append(offsets, row.Int(1))
		return nil
	})
	if err == nil && int64(len(offsets)) != end-start {
		return nil, c.corrupt("axis %d has no offset at step %d", axisID, start+int64(len(offsets)))
	}
	return offsets, err
}

// slot is a place in an object whose value may be packed.
type slot struct {
	id       int64
	field    string
	position int64
}

// packedValues returns the locators of some objects of a kind (Task, Content or Axis), or of all if ids is nil.
func (c *Catalog) packedValues(ctx context.Context, kind string, ids []int64) (map[slot]Packed, error) {
	if !c.packed {
		return nil, nil
	}
	condition, found, names := "true", map[slot]Packed{}, interner{}
	if ids != nil {
		condition = among("object_id", ids)
	}
	err := c.each(ctx, `SELECT object_id, field, position, source_key, value_path, row_index, value_kind, n_values, value_digest
		FROM external_values WHERE object_kind = ? AND `+condition, func(row *duck.Rows) error {
		at := slot{row.Int(0), names.text(row, 1), row.Int(2)}
		if _, repeated := found[at]; repeated {
			return c.corrupt("%s %d has two packed values for its %s", kind, at.id, at.field)
		}
		found[at] = Packed{Place{names.text(row, 3), names.text(row, 4)}, row.Int(5), names.text(row, 6), row.Int(7), row.Text(8)}
		return nil
	}, kind)
	return found, err
}

// interner shares the strings of columns that repeat a few values.
type interner map[string]string

func (known interner) text(row *duck.Rows, column int) string {
	bytes := row.Bytes(column)
	if len(bytes) == 0 {
		return ""
	}
	text, ok := known[string(bytes)]
	if !ok {
		if text = string(bytes); len(known) < 1<<14 {
			known[text] = text
		}
	}
	return text
}
