package fabric

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// A Map translates the nodes of one dataset to those of another. It may be used by several goroutines.
type Map struct {
	numbers renumbering
	maxNode int
}

// Node returns what a node is in the other dataset, if it is there. Of the origins of a node that was merged by its
// features, the first counts that the other dataset has.
func (m *Map) Node(node int) (int, bool) {
	if !m.Knows(node) {
		return 0, false
	}
	to := m.numbers.node(int32(node))
	return int(to), to != 0
}

// Knows reports whether node is a node of the dataset that the map starts from.
func (m *Map) Knows(node int) bool { return node >= 1 && node <= m.maxNode }

// NewMap relates any two of a work, its volumes and its collections. Unrelated datasets are an error.
func NewMap(ctx context.Context, from, to *Dataset) (*Map, error) {
	source, goal, works, err := relate(ctx, from, to)
	if err != nil {
		return nil, err
	}
	index := goal.index()
	m := &Map{maxNode: int(from.maxNode())}
	for node := int32(1); node <= from.maxNode(); node++ {
		for o := range source.origins(node) {
			if o.work = works[o.work]; o.work < 0 {
				continue
			}
			other := index.get(o)
			if other == 0 && !to.hasLineage() || other != 0 && to.typeOf(other) != from.typeOf(node) {
				return nil, fmt.Errorf("%s and %s are not of one work: the %s %d of the first is none in the second", from.Dir(), to.Dir(), from.typeOf(node), node)
			}
			if other != 0 {
				m.numbers.add(run{node, node}, other)
				break
			}
		}
	}
	return m, nil
}

// relate returns lineages of two datasets that meet, and for each work of the first its index in the second, or -1.
func relate(ctx context.Context, from, to *Dataset) (source, goal *lineage, works []int32, err error) {
	if source, err = from.lineage(ctx); err != nil {
		return nil, nil, nil, err
	}
	if goal, err = to.lineage(ctx); err != nil {
		return nil, nil, nil, err
	}
	if works := matchWorks(source, goal, isSameWork); works != nil {
		return source, goal, works, nil
	}
	// A collection can in turn be the work of other volumes.
	for i, d := range []*Dataset{from, to} {
		if !d.hasLineage() {
			continue
		}
		pair := [2]*lineage{source, goal}
		if pair[i], err = d.ownLineage(ctx); err != nil {
			return nil, nil, nil, err
		}
		if works := matchWorks(pair[0], pair[1], isSameWork); works != nil {
			return pair[0], pair[1], works, nil
		}
	}
	if works := matchWorks(source, goal, hasSameNodes); len(source.works)+len(goal.works) == 2 && works != nil {
		progress.Note(ctx, "the works of %s and %s have the same nodes, but their text or headings differ", from.Dir(), to.Dir())
		return source, goal, works, nil
	}
	if len(source.works)+len(goal.works) == 2 && (source.works[0].isUnnamed() || goal.works[0].isUnnamed()) && from.family() == to.family() {
		progress.Note(ctx, "Text-Fabric does not record a volume's work; %s and %s are taken to be of one, as their metadata and types agree", from.Dir(), to.Dir())
		return source, goal, []int32{0}, nil
	}
	return nil, nil, nil, fmt.Errorf("%s and %s are not of one work", from.Dir(), to.Dir())
}

// matchWorks returns nil if no work matches. Of several copies of a dataset, the one from the same place wins.
func matchWorks(source, goal *lineage, match func(a, b Work) bool) []int32 {
	works := make([]int32, len(source.works))
	for i, w := range source.works {
		at := slices.IndexFunc(goal.works, func(other Work) bool {
			return match(w, other) && target.BaseName(w.Location) == target.BaseName(other.Location)
		})
		if at < 0 {
			at = slices.IndexFunc(goal.works, func(other Work) bool { return match(w, other) })
		}
		works[i] = int32(at)
	}
	if slices.Max(works) < 0 {
		return nil
	}
	return works
}

func isSameWork(a, b Work) bool { return before(a.Checksum, copyMark) == before(b.Checksum, copyMark) }

func hasSameNodes(a, b Work) bool { return before(a.Checksum, "-") == before(b.Checksum, "-") }

func before(text, separator string) string {
	text, _, _ = strings.Cut(text, separator)
	return text
}
