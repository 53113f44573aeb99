// Package npz saves batches as one NumPy archive, with each key's batches joined along the first axis.
//
// An array's header must give its shape, which is known only at the end, so each key is spooled to a file beside the
// archive. Memory does not grow with the number of batches.
package npz

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/tensor"
)

// Writer collects batches. Nothing appears at its path before Commit.
type Writer struct {
	path     string
	paddings map[string]Padding
	spools   map[string]*spool
}

// spool holds the rows of one key.
type spool struct {
	file    *os.File
	buffer  *bufio.Writer
	dtype   tensor.DType
	pieces  [][]int // shapes; batches in a row that differ in their first axis alone are one piece
	longest int     // code points in a text
}

// Padding says how a key's batches are brought to the size of the widest. The zero Padding is zeros on the right.
type Padding struct {
	IsLeft bool
	// Element holds the bytes of the value that pads.
	Element []byte
}

// Create returns a writer, which the caller must Close.
func Create(path string, paddings map[string]Padding) (*Writer, error) {
	// A path that cannot be written should fail before the work, and not after it.
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; name a file that ends in .npz", path)
	}
	w := &Writer{path: path, paddings: paddings, spools: map[string]*spool{}}
	probe, err := w.newSpool()
	if err != nil {
		return nil, err
	}
	return w, probe.file.Close()
}

func (w *Writer) newSpool() (*spool, error) {
	file, err := os.CreateTemp(filepath.Dir(w.path), ".timeloom-spool-")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	// Without a name, the file goes with the process, however that ends.
	return &spool{file: file, buffer: bufio.NewWriterSize(file, 1<<16)}, os.Remove(file.Name())
}

// Add appends a batch. A column that is not a tensor is a list, whose members are saved as JSON text.
func (w *Writer) Add(batch map[string]any) (err error) {
	for key, column := range batch {
		array, isArray := column.(*tensor.Tensor)
		if !isArray {
			if array, err = asJSON(column); err != nil {
				return fmt.Errorf("saving %s: %w", key, err)
			}
		}
		if w.spools[key] == nil {
			s, err := w.newSpool()
			if err != nil {
				return err
			}
			s.dtype, w.spools[key] = array.DType(), s
		}
		if err := w.spools[key].add(array); err != nil {
			return fmt.Errorf("saving %s to %s: %w", key, w.path, err)
		}
	}
	return nil
}

func asJSON(column any) (*tensor.Tensor, error) {
	members, ok := column.([]any)
	if !ok {
		return nil, fmt.Errorf("%T is not a column of a batch", column)
	}
	texts := make([]string, len(members))
	for i, member := range members {
		text, err := json.Marshal(member)
		if err != nil {
			return nil, err
		}
		texts[i] = string(text)
	}
	return tensor.New(texts), nil
}

func (s *spool) add(array *tensor.Tensor) error {
	shape, last := array.Shape(), len(s.pieces)-1
	switch {
	case len(shape) == 0 || array.DType() != s.dtype || last >= 0 && len(shape) != len(s.pieces[last]):
		return fmt.Errorf("%s cannot be joined to the batches before it", array)
	case last >= 0 && slices.Equal(shape[1:], s.pieces[last][1:]):
		s.pieces[last][0] += shape[0]
	default:
		s.pieces = append(s.pieces, slices.Clone(shape))
	}
	if s.dtype != tensor.String {
		_, err := s.buffer.Write(array.Bytes())
		return err
	}
	for _, text := range tensor.Data[string](array) {
		points := []rune(text)
		s.longest = max(s.longest, len(points))
		if err := binary.Write(s.buffer, binary.LittleEndian, append([]rune{rune(len(points))}, points...)); err != nil {
			return err
		}
	}
	return nil
}

// Commit puts the whole archive in place.
func (w *Writer) Commit() error {
	return store.WriteFile(w.path, func(file io.Writer) error {
		archive := zip.NewWriter(file)
		for _, key := range slices.Sorted(maps.Keys(w.spools)) {
			// A key is a name in the archive, where it must not lead out of the directory that it is unpacked in.
			name := strings.NewReplacer("../", "__/", `\`, "_").Replace(strings.TrimLeft(key, "/"))
			member, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
			if err == nil {
				err = w.spools[key].writeArray(member, w.paddings[key])
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
}

// Close frees the spools.
func (w *Writer) Close() {
	for _, s := range w.spools {
		s.file.Close()
	}
}

func (s *spool) writeArray(member io.Writer, padding Padding) error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	shape := make([]int, len(s.pieces[0]))
	for _, piece := range s.pieces {
		shape[0] += piece[0]
		for axis := 1; axis < len(shape); axis++ {
			shape[axis] = max(shape[axis], piece[axis])
		}
	}
	c := copier{
		in: bufio.NewReaderSize(io.NewSectionReader(s.file, 0, 1<<62), 1<<18), out: bufio.NewWriterSize(member, 1<<18),
		size: s.dtype.Size(), padsLeft: padding.IsLeft, filler: make([]byte, 4096),
	}
	if c.size > 0 && len(padding.Element) == c.size {
		c.filler = bytes.Repeat(padding.Element, 512)
	}
	descr := fmt.Sprintf("<%.1s%d", s.dtype, c.size) // NumPy's codes are the initials of its names
	if c.isText = s.dtype == tensor.String; c.isText {
		descr, c.size = fmt.Sprintf("<U%d", max(s.longest, 1)), 4*max(s.longest, 1)
	}
	_, _ = c.out.Write(header(descr, shape))
	for _, piece := range s.pieces {
		if err := c.copy(piece, append([]int{piece[0]}, shape[1:]...)); err != nil {
			return err
		}
	}
	return c.out.Flush()
}

// header returns the start of a .npy file of version 1.0, padded so that the data is aligned.
func header(descr string, shape []int) []byte {
	const prefix, alignment = "\x93NUMPY\x01\x00", 64
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (", descr)
	for _, length := range shape {
		text += fmt.Sprintf("%d, ", length)
	}
	text += "), }"
	text += strings.Repeat(" ", alignment-1-(len(prefix)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(prefix), uint16(len(text))), text...)
}

// copier moves elements from a spool to an archive. Errors in writing stay in out until it is flushed.
type copier struct {
	in       *bufio.Reader
	out      *bufio.Writer
	size     int // of an element in the archive
	isText   bool
	padsLeft bool
	filler   []byte // whole elements of padding
}

// copy moves an array of one shape into another that is at least as large.
func (c *copier) copy(from, to []int) error {
	inner := c.size
	for _, length := range to[1:] {
		inner *= length
	}
	if c.padsLeft {
		c.pad((to[0] - from[0]) * inner)
	} else {
		defer c.pad((to[0] - from[0]) * inner)
	}
	if slices.Equal(from[1:], to[1:]) {
		return c.move(from[0] * inner)
	}
	for range from[0] {
		if err := c.copy(from[1:], to[1:]); err != nil {
			return err
		}
	}
	return nil
}

// move fills so many bytes of the archive.
func (c *copier) move(bytes int) error {
	for ; c.isText && bytes > 0; bytes -= c.size {
		var points int32
		if err := binary.Read(c.in, binary.LittleEndian, &points); err != nil {
			return err
		}
		if _, err := io.CopyN(c.out, c.in, 4*int64(points)); err != nil {
			return err
		}
		c.pad(c.size - 4*int(points))
	}
	_, err := io.CopyN(c.out, c.in, int64(bytes))
	return err
}

func (c *copier) pad(bytes int) {
	for ; bytes > 0; bytes -= len(c.filler) {
		_, _ = c.out.Write(c.filler[:min(bytes, len(c.filler))])
	}
}
