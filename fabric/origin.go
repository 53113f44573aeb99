package fabric

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Work identifies the dataset that volumes were cut from.
type Work struct {
	// Checksum covers the work's nodes and, after a dash, its headings and text. Adding or changing other features
	// leaves it as it is.
	Checksum string
	// Location is the directory that the work was read from, as it was given.
	Location string

	ranking []string // of its types
}

const (
	keyWork         = "work"
	keyWorkLocation = "workLocation"
	keyWorkLevels   = "workLevels"

	describeWork  = "mapping from nodes in the volume to nodes in the work"
	describeWorks = "origins that owork does not give, as work:node with works counted from 1"

	// unnamedPrefix starts the checksum of a work that is known only by the metadata of its volumes.
	unnamedPrefix = "unnamed:"
	// copyMark follows the checksum of a dataset that a collection holds for a second time.
	copyMark = "/"
)

func (w Work) isUnnamed() bool { return strings.HasPrefix(w.Checksum, unnamedPrefix) }

func shortSum(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)[:8]) }

// asWork identifies the dataset itself.
func (d *Dataset) asWork(ctx context.Context) (Work, error) {
	nodes, text := sha256.New(), sha256.New()
	if err := d.slots.encodeData(nodes, fmt.Appendln(nil, d.types)); err != nil {
		return Work{}, err
	}
	for _, name := range d.textFeatures() {
		f, err := d.Read(ctx, name)
		if err != nil {
			return Work{}, err
		}
		if err := f.encodeData(text, []byte("@"+name+"\n")); err != nil {
			return Work{}, err
		}
	}
	return Work{Checksum: shortSum(nodes) + "-" + shortSum(text), Location: oneLine(d.Dir()), ranking: d.ranking(d.textConfig())}, nil
}

// family is all that tells the volumes of two works apart if Text-Fabric wrote them: the metadata of otype.
func (d *Dataset) family() string {
	sum := sha256.New()
	meta := d.files[otype].Meta
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		if !slices.Contains([]string{keyVolume, keyCollection, keyWrittenBy, keyDateWritten}, before(key, "!")) {
			fmt.Fprintf(sum, "%s=%s\n", key, meta[key])
		}
	}
	return unnamedPrefix + shortSum(sum)
}

// workKey returns a key about the work at index in a dataset's list.
func workKey(key string, index int) string {
	if index == 0 {
		return key
	}
	return key + strconv.Itoa(index+1)
}

// recordWorks lists works in the header of owork or oworks.
func recordWorks(h Header, works []Work) {
	for i, w := range works {
		h.Meta[workKey(keyWork, i)] = w.Checksum
		setOrDelete(h.Meta, workKey(keyWorkLocation, i), w.Location)
		setOrDelete(h.Meta, workKey(keyWorkLevels, i), oneLine(strings.Join(w.ranking, ",")))
	}
}

// recordedWorks undoes recordWorks. Text-Fabric passes on the keys without renumbering what they describe, so they
// count only in our own files.
func (d *Dataset) recordedWorks() []Work {
	var works []Work
	for _, name := range []string{owork, oworks} {
		meta := d.files[name].Meta
		for i := len(works); meta[keyWrittenBy] == writerName && meta[workKey(keyWork, i)] != ""; i++ {
			works = append(works, Work{meta[workKey(keyWork, i)], meta[workKey(keyWorkLocation, i)], splitList(meta[workKey(keyWorkLevels, i)])})
		}
	}
	return works
}

func (d *Dataset) namedWorks() []Work { return slices.DeleteFunc(d.recordedWorks(), Work.isUnnamed) }

// An origin is a node of a work.
type origin struct {
	work int32 // index in a list of works
	node int32
}

// A lineage says where the nodes of a dataset came from.
type lineage struct {
	works []Work
	first []origin           // by node; node 0 where there is none
	more  map[int32][]origin // for nodes that were merged by their features
}

func newLineage(works []Work, maxNode int32) *lineage {
	return &lineage{works: works, first: make([]origin, maxNode+1), more: map[int32][]origin{}}
}

// origins yields the origins of a node.
func (l *lineage) origins(node int32) func(yield func(origin) bool) {
	return func(yield func(origin) bool) {
		if l.first[node].node == 0 || !yield(l.first[node]) || len(l.more) == 0 {
			return
		}
		for _, o := range l.more[node] {
			if !yield(o) {
				return
			}
		}
	}
}

func (l *lineage) add(node int32, o origin) {
	if l.first[node].node == 0 {
		l.first[node] = o
	} else if l.first[node] != o && !slices.Contains(l.more[node], o) {
		l.more[node] = append(l.more[node], o)
	}
}

func (d *Dataset) hasLineage() bool {
	return d.files[owork].Kind == KindNode || d.files[oworks].Kind == KindNode
}

// ownLineage treats the dataset as a work: each node is its own origin.
func (d *Dataset) ownLineage(ctx context.Context) (*lineage, error) {
	work, err := d.asWork(ctx)
	if err != nil {
		return nil, err
	}
	l := newLineage([]Work{work}, d.maxNode())
	for node := range l.first {
		l.first[node].node = int32(node)
	}
	return l, nil
}

// lineage reads owork, which speaks of the first work, and oworks, which overrides it with lists such as "2:15,1:7".
func (d *Dataset) lineage(ctx context.Context) (*lineage, error) {
	if !d.hasLineage() {
		return d.ownLineage(ctx)
	}
	l := newLineage(d.recordedWorks(), d.maxNode())
	if len(l.works) == 0 {
		l.works = []Work{{Checksum: d.family()}}
	}
	for _, name := range []string{oworks, owork} {
		if d.files[name].Kind != KindNode {
			continue
		}
		f, err := d.Read(ctx, name)
		if err != nil {
			return nil, err
		}
		for node, value := range f.values {
			if value == (span{}) || l.first[node].node != 0 {
				continue
			}
			if err := l.parseOrigins(int32(node), f.raw(value)); err != nil {
				return nil, fmt.Errorf("%s: node %d: %w", d.files[name].path, node, err)
			}
		}
	}
	return l, nil
}

func (l *lineage) parseOrigins(node int32, text []byte) error {
	if number, err := parseNode(text); err == nil || !slices.Contains(text, ':') {
		l.add(node, origin{0, number})
		return err
	}
	for item := range strings.SplitSeq(string(text), ",") {
		work, number, _ := strings.Cut(item, ":")
		index, err := parseWork(work, len(l.works))
		if err != nil {
			return err
		}
		o := origin{work: index}
		if o.node, err = parseNode([]byte(number)); err != nil {
			return err
		}
		l.add(node, o)
	}
	return nil
}

// parseWork turns the number of a work, from 1, into its index.
func parseWork(text string, count int) (int32, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > count {
		return 0, fmt.Errorf("%.40q is not the number of one of the %d works in the header of %s", text, count, owork)
	}
	return int32(number - 1), nil
}

// exceptions returns oworks: the origins that numbers, which is owork, does not give.
func (l *lineage) exceptions(header Header, numbers *Feature) *Feature {
	f := &Feature{Name: oworks, Header: header}
	var text []byte
	for i, first := range l.first {
		node := int32(i)
		if first.node == 0 {
			continue
		}
		if i < len(numbers.values) && numbers.values[i] != (span{}) && first.work == 0 && l.more[node] == nil {
			if number, _ := parseNode(numbers.raw(numbers.values[i])); number == first.node {
				continue
			}
		}
		text = text[:0]
		for o := range l.origins(node) {
			text = fmt.Appendf(text, ",%d:%d", o.work+1, o.node)
		}
		f.setRun(run{node, node}, f.store(string(text[1:])))
	}
	return f
}

// A nodeIndex finds a node by its origin.
type nodeIndex [][]int32

func (x nodeIndex) get(o origin) int32 {
	if int(o.node) < len(x[o.work]) {
		return x[o.work][o.node]
	}
	return 0
}

func (x nodeIndex) set(o origin, node int32) {
	if int(o.node) >= len(x[o.work]) {
		x[o.work] = extended(x[o.work], o.node)
	}
	x[o.work][o.node] = node
}

// index finds the nodes of the lineage by origin.
func (l *lineage) index() nodeIndex {
	x := make(nodeIndex, len(l.works))
	for node := range int32(len(l.first)) {
		for o := range l.origins(node) {
			x.set(o, node)
		}
	}
	return x
}
