package numpy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/frames"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
	maxTextBytes   = 1 << 20
)

// array is the content of a .npy file.
type array struct {
	name, unit string
	// kind is NumPy's letter: b, i, u, f, S or U.
	kind      byte
	width     int
	bigEndian bool
	fortran   bool
	shape     []int64
	data      frames.Lane
}

func (a *array) isText() bool { return a.kind == 'S' || a.kind == 'U' }

func (a *array) String() string {
	return fmt.Sprintf("%s of shape (%s)", a.name, strings.ReplaceAll(strings.Trim(fmt.Sprint(a.shape), "[]"), " ", ", "))
}

var (
	typePattern  = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)(\w)(\d*).*?['"]|\[)`)
	orderPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

// unsupportedError marks a sound array of a type that is not read.
type unsupportedError struct{ error }

func readArray(name string, file *io.SectionReader) (*array, error) {
	var start [12]byte
	if _, err := file.ReadAt(start[:], 0); err != nil || string(start[:len(magic)]) != magic {
		return nil, errors.New(`byte 0: a .npy file starts with "\x93NUMPY"; save the array with numpy.save`)
	}
	at, size := int64(12), int64(binary.LittleEndian.Uint32(start[8:]))
	if start[6] == 1 {
		at, size = 10, size&0xffff
	}
	if size > maxHeaderBytes || at+size > file.Size() {
		return nil, fmt.Errorf("byte 8: the header claims %d bytes, in a file of %d", size, file.Size())
	}
	text := make([]byte, size)
	if _, err := file.ReadAt(text, at); err != nil {
		return nil, err
	}
	a := &array{name: name}
	if err := a.parseHeader(string(text)); err != nil {
		return nil, err
	}
	a.data = frames.LaneOf(file, at+size, file.Size()-at-size)
	return a, nil
}

func (a *array) parseHeader(text string) error {
	dtype, order, shape := typePattern.FindStringSubmatch(text), orderPattern.FindStringSubmatch(text), shapePattern.FindStringSubmatch(text)
	if dtype == nil || order == nil || shape == nil {
		return fmt.Errorf("the header lacks a type, an order or a shape: %.100q", strings.TrimSpace(text))
	}
	if err := a.setType(dtype[1], dtype[2], dtype[3]); err != nil {
		return unsupportedError{err}
	}
	a.fortran = order[1] == "True"
	size := float64(a.width)
	for word := range strings.FieldsFuncSeq(shape[1], func(r rune) bool { return r < '0' || r > '9' }) {
		length, err := strconv.ParseInt(word, 10, 64)
		if size *= float64(max(length, 1)); err != nil || size > 1e18 {
			return fmt.Errorf("the shape (%.100s) is too large to be true", shape[1])
		}
		a.shape = append(a.shape, length)
	}
	return nil
}

func (a *array) setType(order, kind, size string) error {
	a.bigEndian = order == ">"
	a.width, _ = strconv.Atoi(size)
	switch kind {
	case "":
		return errors.New("it is a structured array; save it as a table, such as Parquet or CSV")
	case "O":
		return errors.New("it holds pickled Python objects, which are never opened; save numbers or fixed-width text")
	case "U", "S":
		if a.width < 1 || a.width > maxTextBytes/4 {
			return fmt.Errorf("its texts have %s characters, and the limit is %d", size, maxTextBytes/4)
		}
		if kind == "U" {
			a.width *= 4
		}
	default:
		if !slices.Contains(strings.Fields("b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8"), kind+size) {
			return fmt.Errorf("TimeF has nothing like its type %q; convert it to floats or integers", kind+size)
		}
	}
	a.kind = kind[0]
	return nil
}

func (a *array) bytes() int64 { return product(a.shape) * int64(a.width) }

func product(lengths []int64) int64 {
	n := int64(1)
	for _, length := range lengths {
		n *= length
	}
	return n
}

// sliced is an array cut along one axis.
type sliced struct {
	like array
	// whole is the data with that axis outermost.
	whole frames.Lane
}

// at returns the array that has one index on the axis.
func (s *sliced) at(index int64) *array {
	part := s.like
	part.data = s.whole.Slice(index*part.bytes(), part.bytes())
	return &part
}

// along cuts the array along an axis. Unless the axis is the outermost, that rearranges the data in store.
func (a *array) along(ctx context.Context, store *frames.Store, axis int) (*sliced, error) {
	s := &sliced{like: *a, whole: a.data}
	s.like.shape = slices.Delete(slices.Clone(a.shape), axis, axis+1)
	outer, inner := product(a.shape[:axis]), product(a.shape[axis+1:])
	if a.fortran {
		outer, inner = inner, outer
	}
	if outer == 1 || a.shape[axis] == 1 {
		return s, nil
	}
	lanes, err := store.Split(ctx, a.data.Reader(), outer, slices.Repeat([]int64{inner * int64(a.width)}, int(a.shape[axis])))
	if err != nil {
		return nil, err
	}
	s.whole = lanes[0].Slice(0, a.bytes())
	return s, nil
}
