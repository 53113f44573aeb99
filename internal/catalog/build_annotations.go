package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// AddAnnotation stores an occurrence on an owner, whose ID is ignored for the dataset.
func (b *Builder) AddAnnotation(ctx context.Context, kind timef.Kind, ownerID int64, annotation *timef.Annotation) error {
	var extra kept
	if kind == timef.KindLabelSet && !b.isSchema3() {
		extra.set("of_label_set", ownerID)
		kind = timef.KindDataset
	}
	return b.addOccurrence(ctx, kind, ownerID, annotation, extra)
}

func (b *Builder) addOccurrence(ctx context.Context, kind timef.Kind, ownerID int64, a *timef.Annotation, extra kept) error {
	// Without a key of its own a content is not shared in 0.11, so that timenet, which orders by it, keeps our order.
	contentKey := cmp.Or(a.ContentKey, GeneratedKey(a.ID))
	b.contentsHaveKeys = b.contentsHaveKeys || contentKey != GeneratedKey(a.ID)
	contentID, err := b.addContent(ctx, a, contentKey)
	if err != nil {
		return err
	}
	span := cmp.Or(a.Span, &timef.Span{})
	if b.isSchema3() {
		extra = b.keptKey(a.ID, a.Key)
		extra.setIf(contentKey != GeneratedKey(a.ID), "content_key", contentKey)
		extra.setIf(len(span.SignalIDs) > 0, "signal_ids", span.SignalIDs)
	}
	metadata, err := b.metadata(a.Metadata, extra)
	if err != nil {
		return err
	}
	provenance := ""
	if a.Provenance != "" {
		if provenance, _, err = metajson.Encode(a.Provenance); err != nil {
			return timef.Errorf(timef.ErrInvalid, "provenance: %w", err)
		}
	}
	end := span.End
	if span.IsPoint() {
		end = span.Start + 1
	}
	if kind == timef.KindDataset {
		ownerID = 0
	}
	row := b.rankedRow("occurrences", rank{kind, ownerID, a.ID})
	return row.Int(a.ID).Text(a.Key).Int(contentID).Text(string(kind)).IntIf(kind != timef.KindDataset, ownerID).
		Text(SpanType(a.Span)).IntIf(a.Span != nil, span.Start).IntIf(a.Span != nil, end).IntsOrNull(span.SignalIDs).
		TextOrNull(provenance).FloatIf(a.Confidence != nil, *cmp.Or(a.Confidence, new(float64))).Text(metadata).EndRow()
}

// SpanType returns "static", "point" or "interval" for an annotation's span.
func SpanType(span *timef.Span) string {
	switch {
	case span == nil:
		return "static"
	case span.IsPoint():
		return "point"
	}
	return "interval"
}

func (b *Builder) addContent(ctx context.Context, a *timef.Annotation, key string) (int64, error) {
	metadata, err := b.contentMetadata(a)
	if err != nil {
		return 0, err
	}
	plain, err := a.Value.Read(ctx)
	if err != nil {
		return 0, err
	}
	if b.isSchema3() {
		key = ""
	}
	digest := xxh3.Hash128(fmt.Appendf(nil, "%q%q%q%q%s%T%#[6]v", key, a.Name, a.Unit, a.Description, metadata, plain))
	id, known := b.contents.idOf(digest)
	if known {
		return id, nil
	}
	if b.isSchema3() {
		if plain, err = b.inline(ctx, a.Value, "Content", slot{id, "value", 0}); err != nil {
			return 0, err
		}
	}
	texts, isList := plain.([]string)
	row := b.row("contents").Int(id).Text(key).Int(int64(digest.Hi)).Int(int64(digest.Lo)).Text(a.Name).TextOrNull(string(a.Value.Kind()))
	return id, scalarColumns(row, plain).TextsIf(isList, texts).TextOrNull(b.storedUnit(a.Unit)).TextOrNull(a.Description).
		Text(metadata).EndRow()
}

func (b *Builder) contentMetadata(a *timef.Annotation) (string, error) {
	var extra kept
	extra.setIf(b.storedUnit(a.Unit) != a.Unit, "unit", a.Unit)
	metadata := a.ContentMetadata
	if _, collides := metadata[descriptionKey]; !b.isSchema3() && (collides || a.Description != "") {
		metadata = timef.Metadata{}
		maps.Copy(metadata, a.ContentMetadata)
		if collides {
			if err := extra.displace(metadata, descriptionKey); err != nil {
				return "", timef.Errorf(timef.ErrInvalid, "the metadata key %q cannot be stored: %w", descriptionKey, err)
			}
		}
		if a.Description != "" {
			metadata[descriptionKey] = a.Description
		}
	}
	return b.metadata(metadata, extra)
}

// scalarColumns fills the text, integer, float and boolean columns.
func scalarColumns(row *duck.Appender, plain any) *duck.Appender {
	text, isText := plain.(string)
	integer, isInteger := plain.(int64)
	float, isFloat := plain.(float64)
	boolean, isBoolean := plain.(bool)
	return row.TextIf(isText, text).IntIf(isInteger, integer).FloatIf(isFloat, float).BoolIf(isBoolean, boolean)
}
