package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
)

// packedSlot says which packed texts a query needs, and by which of its columns they are found.
type packedSlot struct {
	kind, field string
	// wanted is a condition on external_values.
	wanted       string
	id, position string
}

// filled returns a query with some columns replaced, from the query's rows as t and their packed text as packed.
func (s *statement) filled(query string, slot packedSlot, replacements string) string {
	if !s.c.packed {
		return query
	}
	if s.packedTable == "" {
		s.packedTable = "packed_" + rand.Text()
	}
	place := fmt.Sprintf("object_kind = '%s' AND field = '%s'", slot.kind, slot.field)
	s.wantedTexts = append(s.wantedTexts, "SELECT * FROM external_values WHERE "+place+" AND "+slot.wanted)
	return fmt.Sprintf(`SELECT t.* REPLACE (%s) FROM (%s) t LEFT JOIN (SELECT * FROM memory.main.%s WHERE %s) packed
		ON packed.object_id = t.%s AND packed.position = %s`, replacements, query, s.packedTable, place, slot.id, slot.position)
}

// filledContents is filled for a query with the values of annotations, of which the contents in ids are needed.
func (s *statement) filledContents(query, ids string) string {
	return s.filled(query, packedSlot{"Content", "value", "object_id IN (" + ids + ")", "content_id", "0"},
		"coalesce(packed.text, t.text_value) AS text_value, coalesce(packed.texts, t.text_list_value) AS text_list_value")
}

// loadTexts copies the packed texts that the statement needs into a table, which DuckDB can spill to disk.
func (s *statement) loadTexts(ctx context.Context) error {
	if s.packedTable == "" {
		return nil
	}
	err := s.c.db.Exec(ctx, "CREATE TABLE "+s.packedTable+
		" (object_kind VARCHAR, field VARCHAR, object_id BIGINT, position BIGINT, text VARCHAR, texts VARCHAR[])")
	if err != nil {
		return s.c.blame(err)
	}
	table, err := s.c.db.Appender(s.packedTable)
	if err != nil {
		return s.c.blame(err)
	}
	names := interner{}
	err = s.c.each(ctx, `SELECT object_kind, field, object_id, position, source_key, value_path, row_index, value_kind, n_values
		FROM (`+strings.Join(s.wantedTexts, " UNION ")+`)
		ORDER BY source_key, value_path, row_index`, func(row *duck.Rows) error {
		lazy, err := s.storage.Text(Packed{
			Place: Place{names.text(row, 4), names.text(row, 5)}, Row: row.Int(6), Kind: names.text(row, 7), Len: row.Int(8),
		})
		if err != nil {
			return err
		}
		value, err := lazy.Read(ctx)
		if err != nil {
			return err
		}
		text, isText := value.(string)
		texts, _ := value.([]string)
		return s.c.blame(table.Text(names.text(row, 0)).Text(names.text(row, 1)).Int(row.Int(2)).Int(row.Int(3)).
			TextIf(isText, text).TextsIf(!isText, texts).EndRow())
	})
	return cmp.Or(err, s.c.blame(table.Close()))
}

func (s *statement) dropTexts(ctx context.Context) {
	if s.packedTable != "" {
		// A table that stays only takes memory until the catalog is closed.
		_ = s.c.db.Exec(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS "+s.packedTable)
	}
}
