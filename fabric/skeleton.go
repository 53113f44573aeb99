package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// NodeType is a type and the range of nodes that have it.
type NodeType struct {
	Name  string `json:"name"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

func (t NodeType) nodes() run { return run{int32(t.First), int32(t.Last)} }

// A skeleton is the nodes of a dataset: what otype and oslots say.
type skeleton struct {
	types []NodeType // in order of their nodes, so slots come first
	slots *Feature
}

func (s *skeleton) maxSlot() int32 { return int32(s.types[0].Last) }

func (s *skeleton) maxNode() int32 {
	if len(s.types) == 0 {
		return 0
	}
	return int32(s.types[len(s.types)-1].Last)
}

// addNodes appends nodes of a type, which must be the last or a new one, and returns the first of them.
func (s *skeleton) addNodes(name string, count int32) int32 {
	first := s.maxNode() + 1
	if len(s.types) == 0 || s.types[len(s.types)-1].Name != name {
		s.types = append(s.types, NodeType{Name: name, First: int(first)})
	}
	s.types[len(s.types)-1].Last = int(first + count - 1)
	return first
}

func (s *skeleton) typeOf(node int32) string {
	return s.types[sort.Search(len(s.types), func(i int) bool { return s.types[i].Last >= int(node) })].Name
}

// nodesOf finds the nodes of a type other than that of the slots.
func (s *skeleton) nodesOf(name string) (nodes run, ok bool) {
	for _, t := range s.types[1:] {
		if t.Name == name {
			return t.nodes(), true
		}
	}
	return run{1, 0}, false
}

// slotsOf returns the slots of a node that is not a slot, as the targets of links.
func (s *skeleton) slotsOf(node int32) []link { return s.slots.linksFrom(run{node, node}) }

// typeFeature returns otype.
func (s *skeleton) typeFeature(header Header) *Feature {
	f := &Feature{Name: otype, Header: header, values: make([]span, s.maxNode()+1)}
	for _, t := range s.types {
		f.setRun(t.nodes(), f.store(t.Name))
	}
	return f
}

// setTypes takes the types from otype.
func (s *skeleton) setTypes(f *Feature) error {
	if f.Kind != KindNode {
		return errors.New("it must be a node feature")
	}
	seen := map[string]bool{}
	for _, nodes := range f.equalRuns() {
		name, _ := f.Value(int(nodes.first))
		switch {
		case nodes.first != s.maxNode()+1 || name == "":
			return fmt.Errorf("node %d has no type", s.maxNode()+1)
		case seen[name]:
			return fmt.Errorf("the type %q comes back at node %d; the nodes of a type must be consecutive", name, nodes.first)
		}
		seen[name] = true
		s.addNodes(name, nodes.size())
	}
	if len(s.types) == 0 {
		return errors.New("it has no nodes")
	}
	return nil
}

// setSlots takes oslots, which must link exactly the nodes that are not slots, and those to slots only.
func (s *skeleton) setSlots(f *Feature) error {
	if f.Kind != KindEdge || f.EdgeValues {
		return errors.New("it must be an edge feature without values")
	}
	f.sortLinks()
	linked := s.maxSlot()
	for _, l := range f.links {
		switch {
		case l.from <= s.maxSlot():
			return fmt.Errorf("node %d is a slot, and cannot have slots", l.from)
		case l.from > s.maxNode():
			return fmt.Errorf("node %d has no type", l.from)
		case l.to.last > s.maxSlot():
			return fmt.Errorf("node %d is linked to node %d, which is not a slot", l.from, l.to.last)
		case l.from > linked+1:
			return fmt.Errorf("node %d has no slots", linked+1)
		}
		linked = l.from
	}
	if linked < s.maxNode() {
		return fmt.Errorf("node %d has no slots", linked+1)
	}
	s.slots = f
	return nil
}

// compareSlots gives the canonical order of two slot sets: the owner of the lowest unshared slot is first.
func compareSlots(a, b []link) int {
	for i := range min(len(a), len(b)) {
		if order := cmp.Or(cmp.Compare(a[i].to.first, b[i].to.first), cmp.Compare(b[i].to.last, a[i].to.last)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(b), len(a))
}

// embeds reports whether the slots of outer include all those of inner.
func embeds(outer, inner []link) bool {
	return !slices.ContainsFunc(inner, func(l link) bool {
		i := sort.Search(len(outer), func(i int) bool { return outer[i].to.last >= l.to.last })
		return i == len(outer) || outer[i].to.first > l.to.first
	})
}

// A placed node is a node with its slots.
type placed struct {
	node  int32
	slots []link
}

// inOrder returns the nodes of some types in canonical order; those with equal slots stay in the order of the types.
func (s *skeleton) inOrder(types ...string) []placed {
	var all []placed
	for _, name := range types {
		nodes, _ := s.nodesOf(name)
		for links := range groups(s.slots.linksFrom(nodes), func(a, b link) bool { return a.from == b.from }) {
			all = append(all, placed{links[0].from, links})
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return compareSlots(a.slots, b.slots) })
	return all
}
