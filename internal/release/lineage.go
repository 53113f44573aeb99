package release

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// composition is what a new release has from its parents.
type composition struct {
	parents map[string]timef.Card
	lineage []timef.Card
	// copies maps an object of a parent to the ID of its copy.
	copies map[origin]int64
	// held has the imported records, which wait for the commit because a later import may complete them.
	held      map[int64]*timef.Record
	heldOrder []*timef.Record
	// clocks has the copies of the parents' clocks, so that shared ones stay shared.
	clocks map[origin]*timef.Clock
}

type origin struct {
	alias string
	kind  timef.Kind
	id    int64
}

// inherit takes over the parents, lineage and import map of an earlier version.
func (c *composition) inherit(parents map[string]timef.Card, lineage []timef.Card, imports []timef.Import) error {
	for alias, card := range parents {
		if err := c.addParent(alias, card, lineage); err != nil {
			return err
		}
	}
	for _, i := range imports {
		if _, known := c.parents[i.Alias]; !known {
			return timef.Errorf(timef.ErrInvalid, "%s %d was imported under the alias %q, which has no parent card", i.Kind, i.ID, i.Alias)
		}
		c.copies[origin{i.Alias, i.Kind, i.ParentID}] = i.ID
	}
	return nil
}

func (c *composition) addParent(alias string, card timef.Card, ancestors []timef.Card) error {
	if c.parents == nil {
		c.parents, c.copies, c.clocks = map[string]timef.Card{}, map[origin]int64{}, map[origin]*timef.Clock{}
	}
	for other, parent := range c.parents {
		if (other == alias) != (parent.Ref() == card.Ref()) {
			return timef.Errorf(timef.ErrInvalid, "aliases and parents go one to one, but %q is %s and %q would be %s",
				other, parent.Ref(), alias, card.Ref())
		}
	}
	c.parents[alias] = card
	for _, ancestor := range append(slices.Clone(ancestors), card) {
		if !slices.ContainsFunc(c.lineage, func(known timef.Card) bool { return known.Ref() == ancestor.Ref() }) {
			c.lineage = append(c.lineage, ancestor)
		}
	}
	return nil
}

// keepOnly forgets the copies that no longer exist. The origins in present have no alias, and the copy's ID.
func (c *composition) keepOnly(present map[origin]bool) {
	maps.DeleteFunc(c.copies, func(from origin, id int64) bool { return !present[origin{kind: from.kind, id: id}] })
}

func (c *composition) describe(manifest *timef.Manifest) {
	manifest.ParentCards, manifest.Lineage, manifest.Card.Parents = c.parents, c.lineage, nil
	for alias, card := range c.parents {
		if manifest.Card.Parents == nil {
			manifest.Card.Parents = map[string]timef.Ref{}
		}
		manifest.Card.Parents[alias] = card.Ref()
	}
}

func (c *composition) imports() (imports []timef.Import) {
	for from, id := range c.copies {
		imports = append(imports, timef.Import{Alias: from.alias, Kind: from.kind, ParentID: from.id, ID: id})
	}
	slices.SortFunc(imports, func(a, b timef.Import) int {
		return cmp.Or(cmp.Compare(a.Alias, b.Alias), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ParentID, b.ParentID))
	})
	return imports
}

// hold sets a copy of a parent's record aside until the commit.
func (w *Writer) hold(record *timef.Record) {
	if w.lineage.held == nil {
		w.lineage.held = map[int64]*timef.Record{}
	}
	w.lineage.held[record.ID], w.lineage.heldOrder = record, append(w.lineage.heldOrder, record)
	w.modalities.add(record)
}

// annotateHeld keeps annotations with an imported record, so that they follow its own.
func (w *Writer) annotateHeld(record *timef.Record, annotations []*timef.Annotation) error {
	for _, own := range record.Annotations {
		claim(&own.ID, &own.Key, &w.last.Annotation)
	}
	for _, annotation := range annotations {
		claim(&annotation.ID, &annotation.Key, &w.last.Annotation)
		record.Annotations = append(record.Annotations, new(*annotation))
	}
	return w.err
}

func (w *Writer) addHeldRecords(ctx context.Context) error {
	for _, record := range w.lineage.heldOrder {
		if err := w.checkRecord(record); err != nil {
			return err
		}
		if err := w.addRecord(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
