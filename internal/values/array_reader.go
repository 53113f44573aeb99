package values

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/zarr"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// The groups of a Zarr store that hold twins of the arrays of values.
const (
	validityGroup  = "_validity"
	irregularGroup = "_irregular"
	offsetsGroup   = "_time_offsets"
)

// arrayGroup is an array of values and its twins, each opened when it is first needed.
type arrayGroup struct {
	values, validity, offsets slot[array]
}

type array struct {
	*zarr.Array // nil if the manifest lists no such array
	path        string

	mu       sync.Mutex
	sections map[int64]*slot[section]
}

type section struct {
	*zarr.Section
	slabs []slot[block.Block]
}

// arrayDecoder is a Decoder's memory for Zarr. Values and their validity are needed at the same time.
type arrayDecoder struct {
	values, validity slabDecoder
}

type slabDecoder struct {
	zarr.Decoder
	last recent
}

// twinPath inserts a group after the store's name.
func twinPath(valuesPath, group string) string {
	root, name, _ := strings.Cut(valuesPath, "/")
	if group == offsetsGroup {
		name = strings.TrimPrefix(name, irregularGroup+"/")
	}
	return root + "/" + group + "/" + name
}

// openArray opens the array of values at src, or with a group its twin there.
func (r *Reader) openArray(ctx context.Context, src *source, at *slot[array], group string) (*array, error) {
	if found := at.get(); found != nil {
		return found, nil
	}
	return at.load(r.indexes, func() (*array, int, error) {
		opened := &array{path: src.Path, sections: make(map[int64]*slot[section])}
		if group != "" {
			opened.path = twinPath(src.Path, group)
		}
		name := path.Join(opened.path, zarr.MetadataFile)
		data, err := r.readMetadata(ctx, src, name)
		if err == nil && data != nil {
			opened.Array, err = zarr.ParseArray(data)
		}
		if err != nil {
			return nil, 0, src.blameFile(name, err)
		}
		return opened, 16 * tableEntryBytes, nil
	})
}

func (r *Reader) readMetadata(ctx context.Context, src *source, name string) ([]byte, error) {
	file, err := r.optionalFile(ctx, src, name, false)
	if file == nil {
		return nil, err
	}
	if file.Size() > zarr.MaxMetadataBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", file.Size(), zarr.MaxMetadataBytes)
	}
	data := make([]byte, file.Size())
	return data, file.ReadAt(ctx, data, 0)
}

// optionalFile returns a checked file, or nil if it was never written. A file that is on disk and not in the manifest
// is an error, because to take it for absent would turn its values into zeros.
func (r *Reader) optionalFile(ctx context.Context, src *source, name string, checksItself bool) (store.File, error) {
	file, err := r.file(ctx, &src.Location, name)
	if errors.Is(err, errUnlisted) {
		if _, isLocal := src.Dir.Local(); !isLocal {
			return nil, nil
		}
		if _, err := src.Dir.Fetch(ctx, store.Entry{Path: name}); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	if err == nil {
		err = file.check(ctx, checksItself)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (r *Reader) openSection(ctx context.Context, src *source, a *array, index int64) (*section, error) {
	a.mu.Lock()
	at := a.sections[index]
	if at == nil {
		at = new(slot[section])
		a.sections[index] = at
	}
	a.mu.Unlock()
	if found := at.get(); found != nil {
		return found, nil
	}
	return at.load(r.indexes, func() (*section, int, error) {
		files, err := a.OpenSection(ctx, index, func(key string) (store.File, error) {
			return r.optionalFile(ctx, src, a.path+"/"+key, a.ChecksItself())
		})
		if err != nil {
			return nil, 0, err
		}
		slabs := make([]slot[block.Block], a.SectionRows()/a.SlabRows())
		return &section{files, slabs}, files.Size() + len(slabs)*tableEntryBytes, nil
	})
}

// rows returns the leading rows of [row, row+n) that lie in one slab, and their number.
func (d *Decoder) rows(ctx context.Context, src *source, a *array, decoder *slabDecoder, row, n int64) (block.Span, int64, error) {
	var slab *block.Block
	first := row % a.SlabRows()
	rows := min(a.SlabRows(), a.Shape[0]-(row-first))
	s, err := d.reader.openSection(ctx, src, a, row/a.SectionRows())
	if err == nil {
		index := row % a.SectionRows() / a.SlabRows()
		slab, err = d.cachedBlock(&s.slabs[index], &decoder.last, !a.ChecksItself(), func() (*block.Block, error) {
			slab, err := decoder.Slab(ctx, a.Array, s.Section, index)
			if err == nil { // The padding of the last slab can be most of it, and is not worth keeping.
				slab.Len = slab.Len / int(a.SlabRows()) * int(rows)
				slab.Values = slab.Values.Slice(0, slab.Len)
			}
			return slab, err
		})
	}
	if fault, ok := errors.AsType[*zarr.FileError](err); ok {
		err = src.blameFile(a.path+"/"+fault.Key, fault.Err)
	}
	if err != nil {
		return block.Span{}, 0, err
	}
	width := int64(slab.Len) / rows
	n = min(n, rows-first)
	return slab.Span(int(first*width), int((first+n)*width), nil), n, nil
}

// checkArray makes sure that an array exists, and holds a chunk whose steps have this shape.
func checkArray(src *source, a *array, chunk *Chunk, shape []int) error {
	var err error
	switch {
	case a.Array == nil:
		return src.blameFile(path.Join(a.path, zarr.MetadataFile), errUnlisted)
	case !slices.EqualFunc(a.Shape[1:], shape, func(a int64, b int) bool { return a == int64(b) }):
		err = fmt.Errorf("its rows have shape %v, and their spec says %v", a.Shape[1:], shape)
	case chunk.Major < 0 || chunk.Len > a.Shape[0]-chunk.Major:
		err = fmt.Errorf("it has %d rows, and a chunk lists %d from row %d", a.Shape[0], chunk.Len, chunk.Major)
	default:
		return nil
	}
	return src.blameFile(a.path, err)
}

// arraySpan puts up to n steps of a chunk, from offset on, in d.span, and returns their number.
func (d *Decoder) arraySpan(ctx context.Context, src *source, spec *timef.Spec, column column, chunk *Chunk, offset, n int64) (int64, error) {
	at, group := &src.arrays.values, ""
	var valid []bool
	var err error
	if column == chunkOffsetsColumn {
		if !strings.Contains(src.Path, "/"+irregularGroup+"/") {
			return 0, errors.New("the array holds regular signals, which have no time offsets")
		}
		at, group = &src.arrays.offsets, offsetsGroup
	} else if valid, n, err = d.arrayValidity(ctx, src, spec, chunk, offset, n); err != nil {
		return 0, err
	}
	a, err := d.reader.openArray(ctx, src, at, group)
	if err == nil {
		err = checkArray(src, a, chunk, spec.Shape)
	}
	if err != nil {
		return 0, err
	}
	if d.span, n, err = d.rows(ctx, src, a, &d.zarr.values, chunk.Major+offset, n); err == nil && valid != nil {
		d.span.Valid = valid[:n]
	}
	return n, err
}

// arrayValidity returns the flags of up to n steps, or nil if none of them is null, and their number.
func (d *Decoder) arrayValidity(ctx context.Context, src *source, spec *timef.Spec, chunk *Chunk, offset, n int64) ([]bool, int64, error) {
	a, err := d.reader.openArray(ctx, src, &src.arrays.validity, validityGroup)
	if err != nil || a.Array == nil && spec.Missing == nil {
		return nil, n, err
	}
	if err := checkArray(src, a, chunk, nil); err != nil {
		return nil, 0, err
	}
	if a.DType != tensor.Bool {
		return nil, 0, src.blameFile(a.path, fmt.Errorf("it holds %s, not booleans", a.DType))
	}
	span, n, err := d.rows(ctx, src, a, &d.zarr.validity, chunk.Major+offset, n)
	if err != nil {
		return nil, 0, err
	}
	if valid := span.Booleans(); block.CountNulls(valid) > 0 {
		return valid, n, nil
	}
	return nil, n, nil
}
