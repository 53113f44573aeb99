package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// packer gives the catalog's builder the payload files.
type packer struct{ w *Writer }

func (p packer) Reused(lazy any) (packed catalog.Packed, ok bool) {
	var from readerFile
	if text, isText := lazy.(*packedText); isText {
		from, packed = readerFile{text.r, text.file}, text.packed
	} else if offsets, isOffsets := lazy.(*storedOffsets); isOffsets && offsets.Packed != nil {
		from, packed = readerFile{offsets.r, offsets.file}, *offsets.Packed
	} else {
		return packed, false
	}
	place, _ := p.w.reuse.place(context.Background(), from, false) // Only linking can fail or block.
	if place == nil {
		return packed, false
	}
	packed.Place = *place
	return packed, true
}

func (p packer) Pack(ctx context.Context, value any) (place catalog.Place, row int64, err error) {
	switch value := value.(type) {
	case string:
		place.Path, row, err = p.w.payloads.AddText(value)
	case []string:
		place.Path, row, err = p.w.payloads.AddTexts(value)
	default:
		place.Path, row, err = p.w.payloads.AddOffsets(ctx, value.(timef.Offsets))
	}
	return place, row, err
}
