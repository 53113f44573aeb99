package exported

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/timef"
)

// The columns of the store. A value is the bits of a float64, or a reference to text.
const (
	storedTime = iota
	storedValue
	storedMissing
	storedColumns
)

const pendingRows = 4096

// exportedTable gathers the rows of a file in bounded memory. Each signal is a run of them.
type exportedTable struct {
	file    *raw.File
	isCSV   bool
	store   *spill.Store
	texts   *spill.Heap
	pending [][]uint64

	records  []*raw.Record
	recordID int64
	seen     map[int64]bool
	// axes lets the signals of the last record share their times.
	axes   map[xxh3.Uint128]*timef.Axis
	signal *run // the one being read
}

// run is the rows of one signal.
type run struct {
	table         *exportedTable
	first, length int64
	id, nextStep  int64
	channel       raw.Channel
	timed         bool
	// regular is nil unless the times so far follow the stated period.
	regular     *timef.Axis
	start, last int64
	times       *xxh3.Hasher
}

func newTable(f *raw.File) *exportedTable {
	format, _ := codecOf(f)
	if compressed, ok := format.(codec.Compressed); ok {
		format = compressed.Codec
	}
	_, isCSV := format.(codec.CSV)
	return &exportedTable{
		file: f, isCSV: isCSV, store: spill.New(storedColumns, f.Scratch), texts: spill.NewHeap(f.Scratch),
		pending: make([][]uint64, storedColumns), seen: map[int64]bool{},
	}
}

func (t *exportedTable) add(ctx context.Context, cells codec.Object) error {
	r := &row{cells: cells, isCSV: t.isCSV}
	recordID, signalID, step := r.integer(colRecordID), r.integer(colSignalID), r.integer(colStep)
	if r.err != nil {
		return r.err
	}
	if t.signal == nil || recordID != t.recordID || signalID != t.signal.id {
		if err := t.startSignal(r, recordID, signalID, step); err != nil {
			return err
		}
	}
	s := t.signal
	if step != s.nextStep {
		return fmt.Errorf("signal %d has step %d where %d belongs; keep the rows as they were exported", s.id, step, s.nextStep)
	}
	time, err := s.addTime(r)
	if err != nil {
		return err
	}
	var value, missing uint64
	if r.truth(colMissing) {
		missing = 1
	} else if value, err = s.cell(r); err != nil {
		return err
	}
	s.length, s.nextStep = s.length+1, step+1
	for column, cell := range [...]uint64{storedTime: uint64(time), storedValue: value, storedMissing: missing} {
		t.pending[column] = append(t.pending[column], cell)
	}
	if r.err == nil && len(t.pending[0]) == pendingRows {
		return errors.Join(ctx.Err(), t.flush())
	}
	return r.err
}

func (t *exportedTable) flush() error {
	err := t.store.Append(t.pending)
	for i := range t.pending {
		t.pending[i] = t.pending[i][:0]
	}
	return err
}

func (t *exportedTable) startSignal(r *row, recordID, signalID, step int64) error {
	if t.endSignal(); t.signal == nil || recordID != t.recordID {
		if t.seen[recordID] {
			return fmt.Errorf("record %d comes a second time; sort the rows by record_id, signal_id and step", recordID)
		}
		t.seen[recordID], t.recordID, t.axes = true, recordID, map[xxh3.Uint128]*timef.Axis{}
		t.records = append(t.records, &raw.Record{Fields: []raw.Field{{Name: "exported_record_id", Value: recordID}}})
	}
	if shape, _ := r.cells.Get("shape"); shape != nil && shape != "" {
		return fmt.Errorf("signal %d holds tensors, which import does not make; copy the dataset with convert, "+
			"or export with --where 'len(value_shape) = 0'", signalID)
	}
	record := t.records[len(t.records)-1]
	if slices.ContainsFunc(record.Channels, func(c raw.Channel) bool { return c.Values.(*run).id == signalID }) {
		return fmt.Errorf("signal %d comes a second time; sort the rows by record_id, signal_id and step", signalID)
	}
	s := &run{
		table: t, first: t.store.Len() + int64(len(t.pending[0])), id: signalID, nextStep: step, timed: !r.isNull(colTimeUS),
		channel: raw.Channel{
			Name: strings.Clone(r.text(colSignal)), Unit: strings.Clone(r.text(colUnit)), DType: timef.DType(strings.Clone(r.text(colDType))),
		},
	}
	if t.signal = s; s.channel.DType.Tensor() == 0 {
		r.wrong(colDType, "a dtype such as float32")
	}
	if s.timed {
		s.start, s.times = r.integer(colTimeUS), xxh3.New()
		if !r.isNull(colPeriod) {
			s.regular = regularFrom(s.start, r.period(colPeriod))
		}
		if !r.isNull(colTime) && record.Start == nil {
			stamp, zoneless := r.stamp(colTime)
			record.Start, record.Zoneless = new(stamp-s.start), zoneless
		}
	}
	return r.err
}

// regularFrom returns an axis whose first step lies at start, by its start index if that can be.
func regularFrom(start int64, period timef.Period) *timef.Axis {
	axis := timef.RegularAxis(period)
	if axis.StartIndex = axis.StepAt(max(start, 0)); axis.TimeOf(0) != start {
		axis.StartIndex, axis.Offset = 0, start
	}
	return axis
}

func (s *run) addTime(r *row) (int64, error) {
	if !s.timed {
		return 0, nil
	}
	time := r.integer(colTimeUS)
	if r.err == nil && time < s.last {
		return 0, fmt.Errorf("time_us is %d, and cannot be negative or go back", time)
	}
	if s.regular != nil && s.regular.TimeOf(s.length) != time {
		s.table.file.Notef("the times of %s do not follow its period_us, so they are stored one by one", s.channel.Name)
		s.regular = nil
	}
	s.last = time
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], uint64(time))
	_, err := s.times.Write(bytes[:])
	return time, err
}

var integerRanges = map[timef.DType][2]float64{
	timef.Bool: {0, 1}, timef.Uint8: {0, math.MaxUint8}, timef.Uint16: {0, math.MaxUint16}, timef.Uint32: {0, math.MaxUint32},
	timef.Int8: {math.MinInt8, math.MaxInt8}, timef.Int16: {math.MinInt16, math.MaxInt16}, timef.Int32: {math.MinInt32, math.MaxInt32},
}

func (s *run) cell(r *row) (uint64, error) {
	dtype := s.channel.DType
	if dtype == timef.String || dtype == timef.Enum {
		text := r.text(colText)
		if len(text) > spill.MaxText {
			return 0, fmt.Errorf("its text has %d bytes, and the most is %d", len(text), spill.MaxText)
		}
		return s.table.texts.Add(text)
	}
	number := r.number(colValue)
	fits := dtype == timef.Float64 || math.IsInf(number, 0) == math.IsInf(float64(float32(number)), 0)
	if dtype != timef.Float64 && dtype != timef.Float32 {
		bounds := integerRanges[dtype]
		fits = number == math.Trunc(number) && bounds[0] <= number && number <= bounds[1]
	}
	if !fits {
		r.wrong(colValue, "a value of the dtype "+string(dtype))
	}
	return math.Float64bits(number), nil
}

func (t *exportedTable) endSignal() {
	s := t.signal
	if s == nil {
		return
	}
	switch {
	case !s.timed:
		s.channel.Axis = timef.OrdinalAxis()
	case s.regular != nil:
		s.channel.Axis = s.regular
	default:
		digest := s.times.Sum128()
		if t.axes[digest] == nil {
			t.axes[digest] = &timef.Axis{Kind: timef.AxisIrregular, Offsets: runTimes{s}, First: s.start, Last: s.last}
		}
		s.channel.Axis = t.axes[digest]
	}
	s.channel.Values, s.times = s, nil
	record := t.records[len(t.records)-1]
	record.Channels = append(record.Channels, s.channel)
}

func (t *exportedTable) emit(emit func(*raw.Record) error) error {
	t.endSignal()
	if err := t.flush(); err != nil {
		return err
	}
	for _, record := range t.records {
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}
