package fabric

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// A run is the nodes from first to last, both included.
type run struct{ first, last int32 }

func (r run) size() int32 { return r.last - r.first + 1 }

// A link is the edges from one node to a run of nodes, all with one value. Kept so, oslots stays small however many
// slots its nodes have.
type link struct {
	from  int32
	to    run
	value span
}

func (f *Feature) addLink(l link) {
	f.links = append(f.links, l)
	f.unsorted = true
}

// linksFrom returns the links whose source is in a run. The links must be sorted.
func (f *Feature) linksFrom(nodes run) []link {
	start := sort.Search(len(f.links), func(i int) bool { return f.links[i].from >= nodes.first })
	rest := f.links[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].from > nodes.last })]
}

// sortLinks orders the links and makes their runs disjoint and maximal. Where two overlap, the later one wins.
func (f *Feature) sortLinks() {
	if !f.unsorted {
		return
	}
	f.unsorted = false
	bySource := func(a, b link) int { return cmp.Compare(a.from, b.from) }
	if !slices.IsSortedFunc(f.links, bySource) {
		slices.SortStableFunc(f.links, bySource)
	}
	sorted := make([]link, 0, len(f.links))
	for group := range groups(f.links, func(a, b link) bool { return a.from == b.from }) {
		for _, l := range disjoint(group) {
			if n := len(sorted) - 1; n >= 0 && f.continues(sorted[n], l) {
				sorted[n].to.last = l.to.last
			} else {
				sorted = append(sorted, l)
			}
		}
	}
	f.links = sorted
}

func (f *Feature) continues(a, b link) bool {
	return a.from == b.from && a.to.last+1 == b.to.first && bytes.Equal(f.raw(a.value), f.raw(b.value))
}

// groups yields the longest stretches of items that belong together.
func groups[T any](items []T, together func(a, b T) bool) func(yield func([]T) bool) {
	return func(yield func([]T) bool) {
		for start, end := 0, 0; start < len(items); start = end {
			for end = start + 1; end < len(items) && together(items[start], items[end]); {
				end++
			}
			if !yield(items[start:end]) {
				return
			}
		}
	}
}

// disjoint returns one source's links in order of target, cut so that each target is left to its last link.
func disjoint(links []link) []link {
	ascending := true
	for i := 1; i < len(links) && ascending; i++ {
		ascending = links[i-1].to.last < links[i].to.first
	}
	if ascending {
		return links
	}
	cuts := make([]int32, 0, 2*len(links))
	for _, l := range links {
		cuts = append(cuts, l.to.first, l.to.last+1)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)

	// Piece i lies between cuts i and i+1. A piece that is taken joins the next, so that each is visited once.
	pieces := make([]link, len(cuts))
	free := newPartition(len(cuts))
	for _, l := range slices.Backward(links) {
		start, _ := slices.BinarySearch(cuts, l.to.first)
		for i := free.find(int32(start)); cuts[i] <= l.to.last; i = free.find(i) {
			pieces[i] = link{l.from, run{cuts[i], cuts[i+1] - 1}, l.value}
			free[i] = i + 1
		}
	}
	return slices.DeleteFunc(pieces, func(l link) bool { return l.from == 0 })
}

// reversed returns the feature with every edge turned round.
func (f *Feature) reversed() (*Feature, error) {
	edges := 0
	for _, l := range f.links {
		edges += int(l.to.size())
	}
	if edges > maxLinks {
		return nil, errTooManyEdges(f.Name)
	}
	back := &Feature{Name: f.Name, Header: f.Header, text: f.text, links: make([]link, 0, edges)}
	for _, l := range f.links {
		for to := l.to.first; to <= l.to.last; to++ {
			back.links = append(back.links, link{to, run{l.from, l.from}, l.value})
		}
	}
	slices.SortFunc(back.links, func(a, b link) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to.first, b.to.first))
	})
	return back, nil
}

func errTooManyEdges(name string) error {
	return fmt.Errorf("%s: a feature may have at most %d edges", name, maxLinks)
}

// A partition is a union-find structure: each member points towards the one that stands for its set.
type partition []int32

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = int32(i)
	}
	return p
}

func (p partition) find(i int32) int32 {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

// join lets the lowest member stand for both sets.
func (p partition) join(a, b int32) {
	a, b = p.find(a), p.find(b)
	p[max(a, b)] = min(a, b)
}
