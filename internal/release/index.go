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
	forms   []signalForm
	chunks  []values.Chunk
	offsets []int64
	text    string
	// isMapped says that the sections are a file's pages, and not the heap's.
	isMapped bool
	indexFacts
}

// indexFacts is the part of an index that is stored as JSON.
type indexFacts struct {
	Specs []*timef.Spec
	Zones []string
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
	// A record's signals end where those of the next one start.
	firstSignal, keyStart int64
	keyBytes              uint32
	zone                  uint16 // its place in Zones
	hasStart, zoneless    bool
}

// IndexedSignal is a signal's entry. The methods of [Index] give the rest of it.
type IndexedSignal struct {
	form uint32
	// Most signals are one chunk, and these locate it. If file is inChunkSection, they are a start and a length there.
	file         int32
	major, minor uint32
}

const inChunkSection = -1

// signalForm is all that signals may have in common, which in most datasets is all but where their values lie.
type signalForm struct {
	steps              int64
	name, calendarStep extent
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
func (x *Index) RecordKey(position int) string {
	record := &x.records[position]
	return x.text[record.keyStart:][:record.keyBytes]
}

// Clock returns the clock of the record at a position.
func (x *Index) Clock(position int) timef.Clock {
	record := &x.records[position]
	clock := timef.Clock{ID: record.clockID, Zoneless: record.zoneless, Zone: x.Zones[record.zone]}
	if record.hasStart {
		clock.Start = new(record.start)
	}
	return clock
}

// Signals returns the signals of the record at a position, in the producer's order.
func (x *Index) Signals(position int) []IndexedSignal {
	end := int64(len(x.signals))
	if position+1 < len(x.records) {
		end = x.records[position+1].firstSignal
	}
	return x.signals[x.records[position].firstSignal:end:end]
}

// Name returns a signal's name.
func (x *Index) Name(signal IndexedSignal) string { return x.textOf(x.forms[signal.form].name) }

// Steps returns a signal's length.
func (x *Index) Steps(signal IndexedSignal) int64 { return x.forms[signal.form].steps }

// Spec returns a signal's spec. Equal specs are one object.
func (x *Index) Spec(signal IndexedSignal) *timef.Spec { return x.Specs[x.forms[signal.form].spec] }

// Chunks returns where a signal's values lie, for [Reader.Values]. It may use the memory of buffer.
func (x *Index) Chunks(signal IndexedSignal, buffer *[1]values.Chunk) []values.Chunk {
	if signal.file == inChunkSection {
		return x.chunks[signal.major:][:signal.minor:signal.minor]
	}
	buffer[0] = values.Chunk{Len: x.Steps(signal), File: signal.file, Major: int64(signal.major), Minor: int32(signal.minor)}
	return buffer[:]
}

// Offsets returns the times of a signal on an irregular axis, and otherwise nil. Signals that share an axis share
// the slice.
func (x *Index) Offsets(signal IndexedSignal) []int64 {
	form := &x.forms[signal.form]
	if axisKinds[form.axisKind] != timef.AxisIrregular {
		return nil
	}
	return x.offsets[form.axis[0]:][:form.steps:form.steps]
}

// Axis returns a signal's axis, without its key.
func (x *Index) Axis(signal IndexedSignal) timef.Axis {
	switch form := &x.forms[signal.form]; axisKinds[form.axisKind] {
	case timef.AxisRegular:
		period := timef.Period{Num: form.axis[0], Den: form.axis[1]}
		return timef.Axis{Kind: timef.AxisRegular, Period: period, StartIndex: form.axis[2], Offset: form.axis[3]}
	case timef.AxisIrregular:
		axis := *timef.IrregularAxis(x.Offsets(signal))
		axis.CalendarStep = x.textOf(form.calendarStep)
		return axis
	}
	return timef.Axis{Kind: timef.AxisOrdinal}
}

func (x *Index) textOf(text extent) string { return x.text[text.start:text.end] }
