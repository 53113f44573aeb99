package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

// decodeCodes gives d.page n codes, or their values if the codes do not fit in 16 bits.
func (d *Decoder) decodeCodes(data []byte, n int, dictionary *block.Dictionary) error {
	if dictionary == nil || dictionary.Len() == 0 {
		return errors.New("it refers to a dictionary, and there is none")
	}
	if len(data) == 0 || data[0] > 32 {
		return errors.New("its codes have no valid width")
	}
	width, data := uint(data[0]), data[1:]
	if width > 16 {
		return d.decodeWideCodes(data, width, n, dictionary)
	}
	if rest := data; width == 16 {
		if r, err := nextRun(&rest, width, n); err == nil && r.isPacked && r.n == n {
			d.page.Codes = block.View[uint16](r.packed[:2*n])
			return dictionary.Renumber(d.page.Codes)
		}
	}
	d.codes = block.Resize(d.codes, n)
	d.page.Codes = d.codes
	if err := decodeHybrid(d.codes, data, width, unpack16); err != nil {
		return err
	}
	return dictionary.Renumber(d.codes)
}

func (d *Decoder) decodeWideCodes(data []byte, width uint, n int, dictionary *block.Dictionary) error {
	d.wideCodes = block.Resize(d.wideCodes, n)
	if err := decodeHybrid(d.wideCodes, data, width, unpack[uint32]); err != nil {
		return err
	}
	if err := dictionary.RenumberWide(d.wideCodes); err != nil {
		return err
	}
	d.dense.Reset(dictionary.DType, n)
	d.page.Values = d.dense
	switch dictionary.DType.Size() {
	case 0:
		return block.Lookup(d.dense.Strings, dictionary.Strings, d.wideCodes)
	case 1:
		return block.Lookup(d.dense.Bytes, dictionary.Bytes, d.wideCodes)
	case 2:
		return block.Lookup(block.View[uint16](d.dense.Bytes), block.View[uint16](dictionary.Bytes), d.wideCodes)
	case 4:
		return block.Lookup(block.View[uint32](d.dense.Bytes), block.View[uint32](dictionary.Bytes), d.wideCodes)
	}
	return block.Lookup(block.View[uint64](d.dense.Bytes), block.View[uint64](dictionary.Bytes), d.wideCodes)
}

// decodeValues returns n values that are not dictionary codes. They may share the memory of data or of d.
func (d *Decoder) decodeValues(dtype tensor.DType, encoding format.Encoding, data []byte, n int) (block.Vector, error) {
	stored := physical(dtype)
	size := stored.Size()
	isFixed := size >= 4 && (encoding == format.Plain || encoding == format.ByteStreamSplit)
	if isFixed && len(data) < n*size {
		return block.Vector{}, errShort
	}
	if isFixed && encoding == format.Plain {
		return d.narrowTo(dtype, block.Vector{DType: stored, Bytes: data[:n*size]})
	}
	d.dense.Reset(stored, n)
	var err error
	switch {
	case isFixed && len(data) == n*size:
		block.JoinBytes(d.dense.Bytes, data, size)
	case dtype == tensor.Bool:
		err = decodeBooleans(d.dense.Bytes, encoding, data)
	case dtype == tensor.String:
		err = decodeStrings(d.dense.Strings, encoding, data)
	case encoding == format.DeltaBinaryPacked && dtype.IsInteger() && size == 4:
		_, err = decodeDeltas(block.View[uint32](d.dense.Bytes), data)
	case encoding == format.DeltaBinaryPacked && dtype.IsInteger():
		_, err = decodeDeltas(block.View[uint64](d.dense.Bytes), data)
	default:
		err = errEncoding(encoding, dtype)
	}
	if err != nil {
		return block.Vector{}, err
	}
	return d.narrowTo(dtype, d.dense)
}

func errEncoding(encoding format.Encoding, dtype tensor.DType) error {
	return fmt.Errorf("its %s values cannot be read as %s", dtype, encoding)
}

func decodeBooleans(dst []byte, encoding format.Encoding, data []byte) error {
	switch encoding {
	case format.Plain:
		if len(data) < packedSize(len(dst), 1) {
			return errShort
		}
		unpack(dst, data, 1)
		return nil
	case format.RLE:
		runs, _, err := cutLevels(data, true)
		if err != nil {
			return err
		}
		return decodeHybrid(dst, runs, 1, unpack[uint8])
	}
	return errEncoding(encoding, tensor.Bool)
}

func decodeStrings(dst []string, encoding format.Encoding, data []byte) (err error) {
	switch encoding {
	case format.Plain:
		err = decodePlainStrings(dst, data)
	case format.DeltaLengthByteArray:
		err = decodeLengthStrings(dst, data)
	case format.DeltaByteArray:
		err = decodePrefixStrings(dst, data)
	default:
		err = errEncoding(encoding, tensor.String)
	}
	for i := 0; err == nil && i < len(dst); i++ {
		if !utf8.ValidString(dst[i]) {
			err = errors.New("a string is not UTF-8")
		}
	}
	return err
}

// decodePlainStrings copies each string apart, so that a caller who keeps one does not keep the page.
func decodePlainStrings(dst []string, data []byte) error {
	for i := range dst {
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return errShort
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		dst[i], data = string(data[4:end]), data[end:]
	}
	return nil
}

// narrowTo turns the 32 bits in which Parquet stores small integers into their own dtype.
func (d *Decoder) narrowTo(dtype tensor.DType, values block.Vector) (block.Vector, error) {
	if dtype == values.DType {
		return values, nil
	}
	d.narrow.Reset(dtype, values.Len())
	src, fits := block.View[int32](values.Bytes), false
	switch dtype {
	case tensor.Int8:
		fits = narrow(block.View[int8](d.narrow.Bytes), src)
	case tensor.Int16:
		fits = narrow(block.View[int16](d.narrow.Bytes), src)
	case tensor.Uint8:
		fits = narrow(d.narrow.Bytes, src)
	default:
		fits = narrow(block.View[uint16](d.narrow.Bytes), src)
	}
	if !fits {
		return block.Vector{}, fmt.Errorf("a value does not fit in %s", dtype)
	}
	return d.narrow, nil
}

func narrow[T int8 | int16 | uint8 | uint16](dst []T, src []int32) bool {
	var lost int32
	for i, value := range src {
		dst[i] = T(value)
		lost |= value ^ int32(T(value))
	}
	return lost == 0
}

// spreadOverNulls moves the values or codes of d.page to their places among the nulls, which become zeros.
func (d *Decoder) spreadOverNulls() {
	page := &d.page
	if len(page.Codes) > 0 {
		d.levels = block.Resize(d.levels, page.Len)
		spread(d.levels, page.Codes, page.Valid)
		page.Codes = d.levels
		return
	}
	d.spread.Reset(page.Values.DType, page.Len)
	dst, src := d.spread.Bytes, page.Values.Bytes
	switch page.Values.DType.Size() {
	case 0:
		spread(d.spread.Strings, page.Values.Strings, page.Valid)
	case 1:
		spread(dst, src, page.Valid)
	case 2:
		spread(block.View[uint16](dst), block.View[uint16](src), page.Valid)
	case 4:
		spread(block.View[uint32](dst), block.View[uint32](src), page.Valid)
	default:
		spread(block.View[uint64](dst), block.View[uint64](src), page.Valid)
	}
	page.Values = d.spread
}

func spread[T any](dst, src []T, valid []bool) {
	clear(dst)
	next := 0
	for i, isValid := range valid {
		if isValid {
			dst[i] = src[next]
			next++
		}
	}
}
