package fabric

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// A shift gives a run of nodes consecutive new numbers.
type shift struct {
	run
	to int32 // the new number of the first
}

// A renumbering takes some nodes of one dataset to those of another. Its shifts are disjoint and, once it is sorted,
// ascending. Sections and types are mostly consecutive, so it has far fewer shifts than nodes.
type renumbering []shift

func (r *renumbering) add(nodes run, to int32) {
	if n := len(*r) - 1; n >= 0 {
		if last := &(*r)[n]; last.last+1 == nodes.first && last.to+last.size() == to {
			last.last = nodes.last
			return
		}
	}
	*r = append(*r, shift{nodes, to})
}

func (r renumbering) sort() {
	slices.SortFunc(r, func(a, b shift) int { return cmp.Compare(a.first, b.first) })
}

// from returns the shifts that end at node or later.
func (r renumbering) from(node int32) renumbering {
	return r[sort.Search(len(r), func(i int) bool { return r[i].last >= node }):]
}

// node returns the new number of a node, or 0 if it has none.
func (r renumbering) node(node int32) int32 {
	if rest := r.from(node); len(rest) > 0 && rest[0].first <= node {
		return rest[0].to + node - rest[0].first
	}
	return 0
}

// split cuts a run into pieces that move as one, and yields each with the new number of its first node, or 0.
func (r renumbering) split(nodes run) iter.Seq2[run, int32] {
	return func(yield func(run, int32) bool) {
		next := nodes.first
		for _, s := range r.from(next) {
			if s.first > nodes.last {
				break
			}
			if s.first > next && !yield(run{next, s.first - 1}, 0) {
				return
			}
			piece := run{max(next, s.first), min(nodes.last, s.last)}
			if !yield(piece, s.to+piece.first-s.first) {
				return
			}
			next = piece.last + 1
		}
		if next <= nodes.last {
			yield(run{next, nodes.last}, 0)
		}
	}
}

// pairs yields every node with its new number.
func (r renumbering) pairs() iter.Seq2[int32, int32] {
	return func(yield func(int32, int32) bool) {
		for _, s := range r {
			for i := range s.size() {
				if !yield(s.first+i, s.to+i) {
					return
				}
			}
		}
	}
}

// copyData adds to out what f says of the renumbered nodes. The text of f must lie at offset in that of out.
// Values that out has are kept, and the number that f would have changed is returned. Edges replace those of out.
func (r renumbering) copyData(out, f *Feature, offset uint32) (conflicts int) {
	for _, s := range r {
		for node := s.first; node <= min(s.last, int32(len(f.values)-1)); node++ {
			value, to := f.values[node], s.to+node-s.first
			if value == (span{}) {
				continue
			}
			if int(to) >= len(out.values) {
				out.values = extended(out.values, to)
			}
			if out.values[to] == (span{}) {
				out.values[to] = value.moved(offset)
			} else if string(out.raw(out.values[to])) != string(f.raw(value)) {
				conflicts++
			}
		}
		for _, l := range f.linksFrom(s.run) {
			for piece, to := range r.split(l.to) {
				if to != 0 {
					out.addLink(link{s.to + l.from - s.first, run{to, to + piece.size() - 1}, l.value.moved(offset)})
				}
			}
		}
	}
	return conflicts
}

// apply returns the part of a feature that is about the renumbered nodes, the highest of which becomes last.
func (r renumbering) apply(f *Feature, header Header, last int32) *Feature {
	out := &Feature{Name: f.Name, Header: header, text: slices.Clip(f.text)}
	if f.Kind == KindNode {
		out.values = make([]span, 0, last+1)
	}
	r.copyData(out, f, 0)
	out.sortLinks()
	return out
}

// leaving returns, under their old numbers, the links from renumbered nodes to others.
func (r renumbering) leaving(f *Feature) []link {
	var links []link
	for _, s := range r {
		for _, l := range f.linksFrom(s.run) {
			for piece, to := range r.split(l.to) {
				if to == 0 {
					links = append(links, link{l.from, piece, l.value})
				}
			}
		}
	}
	return links
}
