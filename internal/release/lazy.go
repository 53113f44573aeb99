package release

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// storage gives the catalog the lazy parts of objects.
type storage struct{ r *Reader }

func (s storage) Values(spec *timef.Spec, stored catalog.StoredValues) (timef.Values, error) {
	chunks, err := s.r.files.appendChunks(make([]values.Chunk, 0, len(stored.Chunks)), stored.Chunks)
	return &storedValues{s.r, spec, chunks, stored.NullCount}, err
}

func (s storage) Offsets(stored catalog.StoredOffsets) (timef.Offsets, error) {
	offsets := &storedOffsets{r: s.r, StoredOffsets: stored}
	var err error
	if stored.Packed != nil {
		offsets.file, err = s.r.files.number(stored.Packed.Place)
	} else {
		offsets.chunks, err = s.r.files.appendChunks(nil, stored.Beside)
	}
	return offsets, err
}

func (s storage) Text(packed catalog.Packed) (timef.Value, error) {
	if packed.Kind != catalog.PackedText && packed.Kind != catalog.PackedTexts {
		return timef.Value{}, fmt.Errorf("its text is packed as %q", packed.Kind)
	}
	file, err := s.r.files.number(packed.Place)
	return timef.LazyValue(&packedText{s.r, file, packed}), err
}

type storedValues struct {
	r         *Reader
	spec      *timef.Spec
	chunks    []values.Chunk
	nullCount int64
}

func (v *storedValues) Len() int64 {
	last := v.chunks[len(v.chunks)-1]
	return last.Start + last.Len
}

func (v *storedValues) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, v.Len()); err != nil {
		return nil, err
	}
	return v.r.values.Read(ctx, v.spec, v.chunks, start, end)
}

// RenameSpec gives a signal's spec another type, in such a way that a writer can still link its value files.
func RenameSpec(signal *timef.Signal, specType string) {
	signal.Spec = new(*signal.Spec)
	signal.Spec.Type = specType
	if stored, ok := signal.Values.(*storedValues); ok {
		renamed := *stored
		renamed.spec, signal.Values = signal.Spec, &renamed
	}
}

type packedText struct {
	r      *Reader
	file   int32
	packed catalog.Packed
}

func (t *packedText) Kind() timef.ValueKind {
	if t.packed.Kind == catalog.PackedTexts {
		return timef.ValueTextList
	}
	return timef.ValueText
}

func (t *packedText) Load(ctx context.Context) (any, error) {
	if t.Kind() == timef.ValueTextList {
		texts, err := t.r.values.Texts(ctx, t.file, t.packed.Row)
		return append([]string{}, texts...), t.check(len(texts), err)
	}
	text, err := t.r.values.Text(ctx, t.file, t.packed.Row)
	return text, t.check(utf8.RuneCountInString(text), err)
}

func (t *packedText) check(length int, err error) error {
	if err == nil && int64(length) != t.packed.Len {
		return timef.Errorf(timef.ErrFormat, "%s: row %d has the length %d, and the control tables say %d",
			t.r.fileName(t.file), t.packed.Row, length, t.packed.Len)
	}
	return err
}

func (r *Reader) fileName(file int32) string {
	location := r.files.locations[file]
	return nameIn(location.Dir, location.Path)
}
