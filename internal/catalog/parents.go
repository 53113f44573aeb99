package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// checkParents refuses a database that disagrees with the manifest about the release's parents.
func (c *Catalog) checkParents(ctx context.Context) error {
	cards, seen := c.source.Manifest.ParentCards, map[string]bool{}
	if c.columns["imports"] == nil && len(cards) == 0 {
		return nil
	}
	err := c.each(ctx, "SELECT alias, parent_ref FROM imports", func(row *duck.Rows) error {
		alias, parent := row.Text(0), row.Text(1)
		if seen[alias] {
			return c.corrupt("the parent alias %q is used twice", alias)
		}
		if card, ok := cards[alias]; !ok || card.Ref().String() != parent {
			return c.corrupt("it has the parent %s under the alias %q, and the manifest does not", parent, alias)
		}
		seen[alias] = true
		return nil
	})
	for _, alias := range slices.Sorted(maps.Keys(cards)) {
		if err == nil && !seen[alias] {
			return c.corrupt("it lacks the parent %q that the manifest has", alias)
		}
	}
	return err
}

// Imports returns which objects are copies of a parent's.
func (c *Catalog) Imports(ctx context.Context) (imports []timef.Import, err error) {
	err = c.each(ctx, "SELECT alias, object_kind, parent_id, object_id FROM imported_objects ORDER BY ALL", func(row *duck.Rows) error {
		imports = append(imports, timef.Import{Alias: row.Text(0), Kind: timef.Kind(row.Text(1)), ParentID: row.Int(2), ID: row.Int(3)})
		return nil
	})
	return imports, err
}

// CopiesOf returns the IDs here of objects that were imported from a parent, given its alias or exact release.
func (c *Catalog) CopiesOf(ctx context.Context, parent string, kind timef.Kind, parentIDs []int64) ([]int64, error) {
	alias, err := c.aliasOf(parent)
	if err != nil {
		return nil, err
	}
	if err := checkEntityKind(kind); err != nil {
		return nil, err
	}
	copies := map[int64]int64{}
	err = c.each(ctx, "SELECT parent_id, object_id FROM imported_objects WHERE alias = ? AND object_kind = ? AND "+
		among("parent_id", parentIDs), func(row *duck.Rows) error {
		if copies[row.Int(0)] != 0 {
			return c.corrupt("%s %d of the parent %q has two copies", kind, row.Int(0), alias)
		}
		copies[row.Int(0)] = row.Int(1)
		return nil
	}, alias, string(kind))
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(parentIDs))
	for i, parentID := range parentIDs {
		if err := checkPositive(parentID); err != nil {
			return nil, err
		}
		if ids[i] = copies[parentID]; ids[i] == 0 {
			return nil, notFound(kind, "imported from ID %d of the parent %q", parentID, parent)
		}
	}
	return ids, nil
}

func (c *Catalog) aliasOf(parent string) (string, error) {
	cards := c.source.Manifest.ParentCards
	if _, ok := cards[parent]; ok {
		return parent, nil
	}
	for alias, card := range cards {
		if card.Ref().String() == parent {
			return alias, nil
		}
	}
	return "", timef.Errorf(timef.ErrNotFound, "the dataset has no parent %q; its parents are %q", parent, slices.Sorted(maps.Keys(cards)))
}

// Aside is a row that Timeloom stores beside a release's objects, and that other readers do not see.
type Aside struct {
	Kind string
	ID   int64
	Data string
}

// EachAside visits the asides of one kind, or of all kinds if it is empty, ordered by kind and ID.
func (c *Catalog) EachAside(ctx context.Context, kind string, visit func(Aside) error) error {
	return c.each(ctx, "SELECT kind, id, data FROM asides WHERE ? IN ('', kind) ORDER BY ALL", func(row *duck.Rows) error {
		return visit(Aside{row.Text(0), row.Int(1), row.Text(2)})
	}, kind)
}
