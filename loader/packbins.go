package loader

import (
	"math/bits"
	"math/rand/v2"
)

// binFinder keeps the room left in each bin. Both kinds take time logarithmic in the number of bins.
type binFinder interface {
	// place takes room for so many steps and returns the bin, or -1 if none has enough. Bins open in order.
	place(steps int) int
	reset()
}

func newBinFinder(overflow Overflow, bins, length int) binFinder {
	if overflow == OverflowBestFit {
		return &tightestBin{bins: bins, length: length}
	}
	return &firstBin{bins: bins, length: length, most: make([]int, 2<<bits.Len(uint(bins-1)))}
}

// firstBin is a binary tree in an array, whose leaves are the bins and whose nodes hold the most room below them.
type firstBin struct {
	bins, length int
	most         []int
}

func (f *firstBin) reset() {
	leaves := len(f.most) / 2
	for bin := range f.bins {
		f.most[leaves+bin] = f.length
	}
	for node := leaves - 1; node > 0; node-- {
		f.most[node] = max(f.most[2*node], f.most[2*node+1])
	}
}

func (f *firstBin) place(steps int) int {
	if f.most[1] < steps {
		return -1
	}
	leaves, leaf := len(f.most)/2, 1
	for leaf < leaves {
		if leaf *= 2; f.most[leaf] < steps {
			leaf++
		}
	}
	f.most[leaf] -= steps
	for node := leaf / 2; node > 0; node /= 2 {
		f.most[node] = max(f.most[2*node], f.most[2*node+1])
	}
	return leaf - leaves
}

// tightestBin is a treap of the open bins that have room, ordered by room and then by number.
type tightestBin struct {
	bins, length int
	opened       int
	root         *binNode
}

type binNode struct {
	key         int64 // room in the high half, bin in the low
	priority    uint32
	left, right *binNode
}

func (t *tightestBin) reset() { t.root, t.opened = nil, 0 }

func (t *tightestBin) place(steps int) int {
	need := int64(steps) << 32
	var best **binNode
	for link := &t.root; *link != nil; {
		if node := *link; node.key >= need {
			best, link = link, &node.left
		} else {
			link = &node.right
		}
	}
	var node *binNode
	switch {
	case best != nil:
		node = *best
		*best = joinTreaps(node.left, node.right)
	case t.opened < t.bins:
		// Priorities shape the tree, but never the choice of bin.
		node = &binNode{key: int64(t.length)<<32 | int64(t.opened), priority: rand.Uint32()}
		t.opened++
	default:
		return -1
	}
	if node.key -= need; node.key>>32 > 0 {
		t.insert(node)
	}
	return int(uint32(node.key))
}

func (t *tightestBin) insert(node *binNode) {
	link := &t.root
	for *link != nil && (*link).priority > node.priority {
		if node.key < (*link).key {
			link = &(*link).left
		} else {
			link = &(*link).right
		}
	}
	node.left, node.right = splitTreap(*link, node.key)
	*link = node
}

func splitTreap(node *binNode, key int64) (below, above *binNode) {
	if node == nil {
		return nil, nil
	}
	if node.key < key {
		node.right, above = splitTreap(node.right, key)
		return node, above
	}
	below, node.left = splitTreap(node.left, key)
	return below, node
}

func joinTreaps(below, above *binNode) *binNode {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = joinTreaps(below.right, above)
		return below
	}
	above.left = joinTreaps(below, above.left)
	return above
}
