package release

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// Index locates every value of a release without SQL. It is built by one scan, kept in the cache directory and
// mapped into memory, so ranks on a host share it. It is safe for concurrent use, and it and all that it returns
// stay valid for good. Callers must not change what it returns.
type Index struct {
	records []indexedRecord
	signals []IndexedSignal
	chunks  []values.Chunk
	offsets []int64
	text    string
	indexFacts
}

// indexFacts is the part of an index that is stored as JSON.
type indexFacts struct {
	Specs []*timef.Spec
	catalog.Outline
}

// MayHaveAnnotation reports false if no annotation has the name, which spares opening the control tables.
func (x *Index) MayHaveAnnotation(name string) bool {
	return x.HasMoreNames || slices.Contains(x.AnnotationNames, name)
}

// extent is a range within one section of the index.
type extent struct{ start, end int64 }

type indexedRecord struct {
	id, clockID, start int64
	key, signals       extent
	hasStart, zoneless bool
	_                  [6]byte
}

// IndexedSignal is a signal's entry. The methods of [Index] give the rest of it.
type IndexedSignal struct {
	ID, Len int64
	// NullCount is -1 when the release does not record it.
	NullCount int64

	name, calendarStep, chunks extent
	// axis holds a regular axis's period, start index and offset, or where an irregular one's offsets start.
	axis     [4]int64
	spec     int32
	axisKind int32
}

var axisKinds = []timef.AxisKind{timef.AxisRegular, timef.AxisIrregular, timef.AxisOrdinal}

// Index returns the locator index, from the cache if it is there and sound.
func (r *Reader) Index(ctx context.Context) (*Index, error) {
	r.indexMutex.Lock()
	defer r.indexMutex.Unlock()
	if r.index == nil {
		index, err := r.openIndex(ctx)
		if err != nil {
			return nil, err
		}
		r.index = index
	}
	return r.index, nil
}

// Len returns the number of records. Their positions follow the release's record order.
func (x *Index) Len() int { return len(x.records) }

// RecordID returns the ID of the record at a position.
func (x *Index) RecordID(position int) int64 { return x.records[position].id }

// RecordKey returns the key of the record at a position.
func (x *Index) RecordKey(position int) string { return x.textOf(x.records[position].key) }

// Clock returns the clock of the record at a position.
func (x *Index) Clock(position int) timef.Clock {
	record := &x.records[position]
	clock := timef.Clock{ID: record.clockID, Zoneless: record.zoneless}
	if record.hasStart {
		clock.Start = new(record.start)
	}
	return clock
}

// Signals returns the signals of the record at a position, in the producer's order.
func (x *Index) Signals(position int) []IndexedSignal {
	signals := x.records[position].signals
	return x.signals[signals.start:signals.end:signals.end]
}

// Name returns a signal's name.
func (x *Index) Name(signal *IndexedSignal) string { return x.textOf(signal.name) }

// Spec returns a signal's spec. Equal specs are one object.
func (x *Index) Spec(signal *IndexedSignal) *timef.Spec { return x.Specs[signal.spec] }

// Chunks returns where a signal's values lie, for [Reader.Values].
func (x *Index) Chunks(signal *IndexedSignal) []values.Chunk {
	return x.chunks[signal.chunks.start:signal.chunks.end:signal.chunks.end]
}

// Offsets returns the times of a signal on an irregular axis, and otherwise nil. Signals that share an axis share
// the slice.
func (x *Index) Offsets(signal *IndexedSignal) []int64 {
	if axisKinds[signal.axisKind] != timef.AxisIrregular {
		return nil
	}
	end := signal.axis[0] + signal.Len
	return x.offsets[signal.axis[0]:end:end]
}

// Axis returns a signal's axis, without its key.
func (x *Index) Axis(signal *IndexedSignal) timef.Axis {
	switch axisKinds[signal.axisKind] {
	case timef.AxisRegular:
		period := timef.Period{Num: signal.axis[0], Den: signal.axis[1]}
		return timef.Axis{Kind: timef.AxisRegular, Period: period, StartIndex: signal.axis[2], Offset: signal.axis[3]}
	case timef.AxisIrregular:
		axis := *timef.IrregularAxis(x.Offsets(signal))
		axis.CalendarStep = x.textOf(signal.calendarStep)
		return axis
	}
	return timef.Axis{Kind: timef.AxisOrdinal}
}

func (x *Index) textOf(text extent) string { return x.text[text.start:text.end] }
