package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// ownedAnnotation is an annotation with the object that it sits on.
type ownedAnnotation struct {
	*timef.Annotation
	kind  timef.Kind
	owner int64
}

// DatasetAnnotations returns the annotations of the dataset itself.
func (g *Graph) DatasetAnnotations(ctx context.Context) ([]*timef.Annotation, error) {
	owned, err := g.loadAnnotations(ctx, "object_type = 'Dataset'")
	var annotations []*timef.Annotation
	for _, annotation := range owned {
		annotations = append(annotations, annotation.Annotation)
	}
	return annotations, err
}

func ownedBy(kind timef.Kind, ids []int64) string {
	return "object_type = '" + string(kind) + "' AND " + among("owner_id", ids)
}

func (g *Graph) annotateRecords(ctx context.Context, recordIDs []int64, sources map[int64]*timef.Source, signalIDs []int64) error {
	owned, err := g.loadAnnotations(ctx, ownedBy(timef.KindRecord, recordIDs),
		ownedBy(timef.KindSource, slices.Collect(maps.Keys(sources))), ownedBy(timef.KindSignal, signalIDs))
	for _, annotation := range owned {
		var list *[]*timef.Annotation
		switch annotation.kind {
		case timef.KindRecord:
			if g.records.get(annotation.owner) == nil {
				continue
			}
			list = &g.records.get(annotation.owner).Annotations
		case timef.KindSource:
			list = &sources[annotation.owner].Annotations
		default:
			list = &g.signals.get(annotation.owner).Annotations
		}
		*list = append(*list, annotation.Annotation)
	}
	return err
}

// loadAnnotations builds the occurrences that meet any of the conditions, in the order of their IDs.
func (g *Graph) loadAnnotations(ctx context.Context, conditions ...string) ([]ownedAnnotation, error) {
	query := ""
	for _, condition := range conditions {
		query += " UNION ALL SELECT occurrence_id, key, content_id, content_key, object_type, object_id, provenance, confidence, metadata, " +
			annotationSpanColumns + " FROM annotation_occurrences WHERE " + condition
	}
	var owned []ownedAnnotation
	users := map[int64][]*timef.Annotation{}
	err := g.c.each(ctx, query[len(" UNION ALL "):]+" ORDER BY occurrence_id", func(row *duck.Rows) error {
		id := row.Int(0)
		if len(owned) > 0 && owned[len(owned)-1].ID == id {
			return g.c.wrong("annotation", id, errRepeatedID)
		}
		annotation := g.annotations.get(id)
		if annotation == nil {
			var err error
			if annotation, err = g.readOccurrence(row); err != nil {
				return g.c.wrong("annotation", id, err)
			}
			g.annotations.put(id, annotation)
			users[row.Int(2)] = append(users[row.Int(2)], annotation)
		}
		owned = append(owned, ownedAnnotation{annotation, timef.Kind(g.names.text(row, 4)), row.Int(5)})
		return nil
	})
	if err == nil && len(users) > 0 {
		err = g.attachContents(ctx, users)
	}
	if err != nil {
		return nil, err
	}
	return owned, nil
}

func (g *Graph) readOccurrence(row *duck.Rows) (*timef.Annotation, error) {
	annotation := &timef.Annotation{ID: row.Int(0), Key: row.Text(1), ContentKey: row.Text(3)}
	if provenance := row.Bytes(6); provenance != nil && json.Unmarshal(provenance, &annotation.Provenance) != nil {
		annotation.Provenance = string(provenance)
	}
	if !row.IsNull(7) {
		annotation.Confidence = new(row.Float(7))
	}
	var metadataErr, spanErr error
	annotation.Metadata, _, metadataErr = g.metadata.decode(row.Bytes(8))
	annotation.Span, spanErr = readAnnotationSpan(row, 9)
	return annotation, cmp.Or(metadataErr, spanErr)
}

func (g *Graph) attachContents(ctx context.Context, users map[int64][]*timef.Annotation) error {
	ids := slices.Collect(maps.Keys(users))
	packed, err := g.c.packedValues(ctx, "Content", ids)
	if err != nil {
		return err
	}
	metadata := g.c.contentMetadataDecoder()
	err = g.c.each(ctx, "SELECT content_id, key, name, unit, description, metadata, "+valueColumns+
		" FROM annotation_contents WHERE "+among("content_id", ids), func(row *duck.Rows) error {
		id := row.Int(0)
		if users[id] == nil {
			return g.c.wrong("annotation content", id, errRepeatedID)
		}
		value, err := readValue(row, 6)
		if locator, ok := packed[slot{id, "value", 0}]; ok && err == nil {
			value, err = g.storage.Text(locator)
		}
		for _, annotation := range users[id] {
			if err != nil {
				break
			}
			annotation.ContentKey = cmp.Or(annotation.ContentKey, row.Text(1))
			annotation.Name, annotation.Value = g.names.text(row, 2), value
			annotation.Unit, annotation.Description = g.names.text(row, 3), g.names.text(row, 4)
			annotation.ContentMetadata, _, err = metadata.decode(row.Bytes(5))
			err = cmp.Or(err, annotation.Validate())
		}
		delete(users, id)
		return g.c.wrong("annotation content", id, err)
	})
	if err == nil && len(users) > 0 {
		id := slices.Min(slices.Collect(maps.Keys(users)))
		return g.c.corrupt("annotation %d has the content %d, which does not exist", users[id][0].ID, id)
	}
	return err
}
