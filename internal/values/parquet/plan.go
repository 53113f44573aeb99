package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/tensor"
)

// plan is a way to store the values of a chunk.
type plan struct {
	encoding format.Encoding
	method   compress.Method
	// penalty is how many times smaller than a plan without one this must be, to be worth its slower decoding.
	penalty float64

	book     codebook
	width    uint
	findRuns bool
	words    *compress.WordCode // if not nil, it takes the place of method

	bytesPerValue float64 // as measured on a sample
}

// candidates returns the plans that suit the column.
func (e *Encoder) candidates(method compress.Method) []plan {
	column, values := e.column, &e.column.plain
	entropy := compress.Method{Codec: compress.Zstd, Effort: compress.EntropyOnly}
	isZstd := method.Codec == compress.Zstd
	var plans []plan
	if census := &column.census; len(census.ids) > 0 {
		e.ranking.rank(census)
		distinct, ranks := census.entries.Len(), e.ranking.byRank()
		tight := plan{encoding: format.RLEDictionary, method: method, penalty: 1.12, book: ranks, findRuns: true}
		tight.width = uint(max(1, bits.Len(uint(distinct-1))))
		whole := plan{encoding: format.RLEDictionary, method: method, penalty: 1.4, book: ranks, width: (tight.width + 7) &^ 7}
		if isZstd && whole.width == 16 && values.DType != tensor.String {
			whole.book = e.ranking.byPairs()
		}
		fast := whole
		if fast.penalty = 1; isZstd {
			if fast.method = entropy; fast.width == 16 {
				fast.words = compress.NewWordCode(fast.book, e.ranking.counts)
			}
			plans = append(plans, fast, whole, tight)
		} else {
			tight.penalty = 1.5
			plans = append(plans, fast, tight)
		}
		if distinct <= len(census.ids)/16 {
			return plans
		}
		column.spellOut()
	}
	plans = append(plans, plan{encoding: format.Plain, method: method, penalty: 1.1})
	switch {
	case values.DType == tensor.Int64:
		plans = append(plans, plan{encoding: format.DeltaBinaryPacked, method: method, penalty: 1.1})
	case values.DType.IsFloat() && method.Codec != compress.None:
		plans = append(plans, plan{encoding: format.ByteStreamSplit, method: method, penalty: 1.1})
		if isZstd {
			plans = append(plans, plan{encoding: format.ByteStreamSplit, method: entropy, penalty: 1})
		}
	}
	return plans
}

// choosePlan compresses a few stretches of the values in each way, and returns the best.
func (e *Encoder) choosePlan(method compress.Method) (best plan, err error) {
	const stretches, stretchValues = 3, 8192
	n := e.column.count()
	plans := e.candidates(method)
	if len(plans) == 1 && e.column.plain.DType == tensor.String {
		plans[0].bytesPerValue = float64(e.column.plain.Size()) / float64(4*max(1, n)) // a guess is cheaper than compressing twice
		return plans[0], nil
	}
	count, length := stretches, stretchValues
	if n <= count*length {
		count, length = 1, n
	}
	lowest := math.Inf(1)
	for _, p := range plans {
		size := 0
		for i := range count {
			start := i*(n/count) + (n/count-length)/2
			e.body = e.body[:0]
			if _, err := e.storeValues(&p, start, start+length); err != nil {
				return best, err
			}
			size += len(e.stored)
		}
		p.bytesPerValue = float64(size) / float64(max(1, count*length))
		cost := float64(p.bytesPerValue * float64(n)) // rounded, so that every processor picks the same plan
		if p.book != nil {
			cost += float64(dictionaryShrink * float64(len(appendPlain(e.body[:0], e.column.census.entries))))
		}
		if method.Effort != compress.Thorough {
			cost *= p.penalty
		}
		if cost < lowest {
			best, lowest = p, cost
		}
	}
	return best, nil
}

// dictionaryShrink is about what compression leaves of a dictionary's distinct values.
const dictionaryShrink = 0.8

// storeValues compresses e.body and values [start, end) of the column into e.stored, and returns their size before that.
func (e *Encoder) storeValues(p *plan, start, end int) (size int, err error) {
	if p.words != nil && end > start {
		groups := (end - start + 7) / 8
		ids := e.column.census.ids[start:end]
		if len(ids) < 8*groups {
			e.codes = append(append(e.codes[:0], ids...), make([]uint16, 8*groups-len(ids))...)
			ids = e.codes
		}
		e.body = appendPackedHeader(append(e.body, byte(p.width)), groups)
		e.stored = e.codecs.AppendWords(e.stored[:0], e.body, p.words, ids)
		return len(e.body) + 2*len(ids), nil
	}
	if e.cuts = e.cuts[:0]; p.method.Effort == compress.EntropyOnly || len(e.body) > minPageBytes/4 {
		e.cuts = append(e.cuts, len(e.body))
	}
	e.body, e.cuts = e.appendValues(e.body, e.cuts, p, start, end)
	e.stored, err = e.codecs.Append(e.stored[:0], p.method, e.body, e.cuts...)
	return len(e.body), err
}

// appendValues encodes values [start, end) of the column. It adds to cuts the places at which their statistics change.
func (e *Encoder) appendValues(dst []byte, cuts []int, p *plan, start, end int) ([]byte, []int) {
	switch p.encoding {
	case format.RLEDictionary:
		e.codes = block.Resize(e.codes, end-start)
		p.book.translate(e.codes, e.column.census.ids[start:end])
		if dst = append(dst, byte(p.width)); p.findRuns {
			return appendHybrid(dst, e.codes, p.width), cuts
		}
		return appendPackedRun(dst, e.codes, p.width), cuts
	case format.ByteStreamSplit:
		const minPlane = 256
		values, at, size := e.column.plain.Slice(start, end).Bytes, len(dst), e.column.plain.DType.Size()
		dst = slices.Grow(dst, len(values))[:at+len(values)]
		block.SplitBytes(dst[at:], values, size)
		for plane := 1; plane < size && end-start >= minPlane; plane++ {
			cuts = append(cuts, at+plane*(end-start))
		}
		return dst, cuts
	case format.DeltaBinaryPacked:
		return appendDeltas(dst, block.View[int64](e.column.plain.Slice(start, end).Bytes)), cuts
	}
	return appendPlain(dst, e.column.plain.Slice(start, end)), cuts
}

func appendPlain(dst []byte, values block.Vector) []byte {
	if values.DType == tensor.Bool {
		return appendPacked(dst, values.Bytes, 1)
	}
	for _, s := range values.Strings {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(s))), s...)
	}
	return append(dst, values.Bytes...)
}
