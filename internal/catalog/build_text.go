package catalog

import (
	"context"
	"unicode/utf8"

	"github.com/timeloom/timeloom/timef"
)

// packAbove is the size, as JSON, past which schema 3 keeps text in a payload file.
const packAbove = 4096

func (b *Builder) reused(lazy any) (Packed, bool) {
	if !b.isSchema3() || lazy == nil {
		return Packed{}, false
	}
	return b.packer.Reused(lazy)
}

func (b *Builder) addPacked(kind string, at slot, packed Packed) error {
	return b.row("external_values").Text(kind).Int(at.id).Text(at.field).Int(at.position).TextOrNull(packed.Source).
		Text(packed.Path).Int(packed.Row).Text(packed.Kind).Int(packed.Len).TextOrNull(packed.Digest).EndRow()
}

// inline returns the plain value for a row: the value itself, or an empty one of its kind once it is packed.
func (b *Builder) inline(ctx context.Context, value timef.Value, kind string, at slot) (any, error) {
	packed, reused := b.reused(value.Lazy())
	if !reused {
		plain, err := value.Read(ctx)
		if err != nil || !b.isSchema3() || jsonSize(plain) <= packAbove {
			return plain, err
		}
		if packed, err = describeText(plain); err != nil {
			return nil, err
		}
		if packed.Place, packed.Row, err = b.packer.Pack(ctx, plain); err != nil {
			return nil, err
		}
	}
	if packed.Kind == PackedTexts {
		return []string{}, b.addPacked(kind, at, packed)
	}
	return "", b.addPacked(kind, at, packed)
}

func describeText(plain any) (Packed, error) {
	texts, isList := plain.([]string)
	packed := Packed{Kind: PackedTexts, Len: int64(len(texts))}
	if !isList {
		texts = []string{plain.(string)}
		packed = Packed{Kind: PackedText, Len: int64(utf8.RuneCountInString(texts[0]))}
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return packed, timef.Errorf(timef.ErrInvalid, "the text %.60q is not UTF-8", text)
		}
	}
	return packed, nil
}

// jsonSize returns the bytes of text, or of a list of texts, as Python writes it without escaping non-ASCII.
func jsonSize(plain any) (size int) {
	switch plain := plain.(type) {
	case []string:
		for _, text := range plain {
			size += jsonSize(text) + len(", ")
		}
	case string:
		size = len(plain) + len(`""`)
		for i := range len(plain) {
			switch c := plain[i]; {
			case c == '"' || c == '\\' || c == '\b' || c == '\f' || c == '\n' || c == '\r' || c == '\t':
				size++
			case c < ' ':
				size += len(`\u0000`) - 1
			}
		}
	}
	return size
}
