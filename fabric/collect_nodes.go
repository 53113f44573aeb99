package fabric

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/progress"
)

// listWorks decides which of the parts' works are the same.
func (c *collection) listWorks(ctx context.Context) error {
	var works []Work
	find := func(sum string) int { return slices.IndexFunc(works, func(w Work) bool { return w.Checksum == sum }) }
	for _, p := range c.parts {
		if !p.hasLineage() {
			continue
		}
		for _, w := range p.origins.works {
			if w.isUnnamed() {
				w = c.nameWork(w)
			}
			if find(w.Checksum) < 0 {
				works = append(works, w)
			}
			p.works = append(p.works, int32(find(w.Checksum)))
		}
	}
	if slices.ContainsFunc(c.parts, func(p *part) bool { return slices.ContainsFunc(p.origins.works, Work.isUnnamed) }) {
		progress.Note(ctx, "Text-Fabric does not record a volume's work; volumes whose %s has the same metadata are taken to be of one", otype)
	}
	if len(works) > 1 {
		progress.Note(ctx, "the volumes come from %d works; only nodes of one work merge", len(works))
	}
	// A dataset without origins overlaps its own volumes. It shares no node with another, even with a copy of itself.
	ofVolumes := len(works)
	for _, p := range c.parts {
		if p.hasLineage() {
			continue
		}
		w := p.origins.works[0]
		if at := find(w.Checksum); at >= 0 && at < ofVolumes {
			p.works = []int32{int32(at)}
			continue
		} else if at >= 0 {
			w.Checksum += copyMark + c.name + "/" + p.name
		}
		p.works, works = []int32{int32(len(works))}, append(works, w)
	}
	c.origins = &lineage{works: works}
	return nil
}

// nameWork finds the one named work, if there is one, whose volumes have the metadata that an unnamed work stands for.
func (c *collection) nameWork(unnamed Work) Work {
	found := unnamed
	for _, p := range c.parts {
		if named := p.namedWorks(); len(named) == 1 && p.hasLineage() && p.family() == unnamed.Checksum {
			if found.Checksum != unnamed.Checksum && found.Checksum != named[0].Checksum {
				return unnamed
			}
			found = named[0]
		}
	}
	return found
}

// A block is the nodes of one type in one part. The nodes of all blocks, in order, are the candidates, counted from 1.
type block struct {
	part *part
	NodeType
	start int32 // its first candidate
}

// blocks orders the parts' nodes by type, as the types first appear, and then by part. It also counts them.
func (c *collection) blocks() (blocks []block, count int32) {
	rank := map[string]int{}
	for _, p := range c.parts {
		for _, t := range p.types {
			if _, seen := rank[t.Name]; !seen {
				rank[t.Name] = len(rank)
			}
			blocks = append(blocks, block{part: p, NodeType: t})
		}
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return rank[a.Name] - rank[b.Name] })
	for i := range blocks {
		blocks[i].start = count + 1
		count += blocks[i].nodes().size()
	}
	return blocks, count
}

// numberNodes merges the candidates that are one node, and numbers the result.
func (c *collection) numberNodes(ctx context.Context) error {
	blocks, count := c.blocks()
	same := newPartition(int(count) + 1)
	if err := c.joinByOrigin(blocks, same); err != nil {
		return err
	}
	candidates := c.number(blocks, same)
	if len(c.MergeTypes) > 0 {
		if err := c.joinByFeatures(ctx, candidates, same); err != nil {
			return err
		}
		c.number(blocks, same)
	}
	if c.VolumeType != "" {
		c.addNodes(c.VolumeType, int32(len(c.parts)))
	}
	c.origins = newLineage(c.origins.works, c.maxNode())
	for _, p := range c.parts {
		for old, node := range p.numbers.pairs() {
			for o := range p.origins.origins(old) {
				c.origins.add(node, origin{p.works[o.work], o.node})
			}
		}
	}
	return nil
}

func (c *collection) joinByOrigin(blocks []block, same partition) error {
	index := make(nodeIndex, len(c.origins.works))
	for i, b := range blocks {
		for node := int32(b.First); node <= int32(b.Last); node++ {
			candidate := b.start + node - int32(b.First)
			for o := range b.part.origins.origins(node) {
				o.work = b.part.works[o.work]
				earlier := index.get(o)
				if earlier == 0 {
					index.set(o, candidate)
					continue
				}
				at, _ := slices.BinarySearchFunc(blocks[:i+1], earlier+1, func(b block, next int32) int { return int(b.start - next) })
				switch other := blocks[at-1]; {
				case other.Name != b.Name:
					return fmt.Errorf("node %d of the work is a %s in %s but a %s in %s, so these are not of one work", o.node, other.Name, other.part.Dir(), b.Name, b.part.Dir())
				case b.First == 1:
					return fmt.Errorf("%s and %s overlap: both have slot %d of the work", other.part.Dir(), b.part.Dir(), o.node)
				}
				same.join(earlier, candidate)
			}
		}
	}
	return nil
}

// number makes a node of each set of candidates, in the place of its first, and returns that first for each node.
func (c *collection) number(blocks []block, same partition) (candidates []int32) {
	c.types = nil
	for _, p := range c.parts {
		p.numbers = nil
	}
	candidates = make([]int32, 1, len(same))
	nodes := make([]int32, len(same))
	for _, b := range blocks {
		for old := int32(b.First); old <= int32(b.Last); old++ {
			candidate := b.start + old - int32(b.First)
			first := same.find(candidate)
			if first == candidate {
				nodes[first] = c.addNodes(b.Name, 1)
				candidates = append(candidates, first)
			}
			b.part.numbers.add(run{old, old}, nodes[first])
		}
	}
	for _, p := range c.parts {
		p.numbers.sort()
	}
	return candidates
}

// joinByFeatures starts with a class per merge type, and lets each feature in turn split the classes.
func (c *collection) joinByFeatures(ctx context.Context, candidates []int32, same partition) error {
	var nodes, classes []int32 // a class is known by its first node
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.MergeTypes))) {
		ofType, ok := c.nodesOf(name)
		if !ok {
			progress.Note(ctx, "no volume has nodes of the merge type %q", name)
		}
		for node := ofType.first; node <= ofType.last; node++ {
			nodes, classes = append(nodes, node), append(classes, ofType.first)
		}
	}
	type key struct {
		class    int32
		value    string
		hasValue bool
	}
	for _, name := range c.features {
		if c.headers[name].Kind != KindNode {
			continue
		}
		f, _, err := c.merged(ctx, name)
		if err != nil {
			return err
		}
		first := map[key]int32{}
		for i, node := range nodes {
			k := key{class: classes[i]}
			if k.value, k.hasValue = f.Value(int(node)); first[k] == 0 {
				first[k] = node
			}
			classes[i] = first[k]
		}
	}
	for i, node := range nodes {
		same.join(candidates[classes[i]], candidates[node])
	}
	return nil
}
