package fabric

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on what is read and written.
const (
	nodeLimit   = 100_000_000 // the highest node number
	maxLinks    = 100_000_000 // runs of consecutive targets in one edge feature
	maxFileSize = 1 << 30
)

// A Feature holds the values of nodes, or edges between them. Integers are passed as decimal text, and may have any
// size. Make one with a literal, or with [Dataset.Read] or [ReadFeature]; one that was read and not changed may be
// used by several goroutines.
type Feature struct {
	Name string
	Header

	text     []byte // holds the values as they are written, so that copying one decodes nothing
	values   []span // by node
	links    []link
	unsorted bool // links need a call of sortLinks
}

// A span is a value in a feature's text. None starts at 0, so the zero span means no value.
type span struct{ start, end uint32 }

// An Edge leads from one node to another.
type Edge struct {
	From, To int
	// Value is empty in a feature without values, and for an edge that lacks its integer.
	Value string
}

// Value returns the value of a node, if it has one.
func (f *Feature) Value(node int) (string, bool) {
	if node < 1 || node >= len(f.values) || f.values[node] == (span{}) {
		return "", false
	}
	return unescape(f.raw(f.values[node])), true
}

// Values yields the nodes that have a value, in ascending order.
func (f *Feature) Values() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for node, value := range f.values {
			if value != (span{}) && !yield(node, unescape(f.raw(value))) {
				return
			}
		}
	}
}

// Edges yields the edges, ordered by source and then target.
func (f *Feature) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		f.sortLinks()
		for _, l := range f.links {
			value := unescape(f.raw(l.value))
			for to := l.to.first; to <= l.to.last; to++ {
				if !yield(Edge{From: int(l.from), To: int(to), Value: value}) {
					return
				}
			}
		}
	}
}

// Set gives a node of a node feature a value, in place of any that it had.
func (f *Feature) Set(node int, value string) error {
	if f.Kind != KindNode {
		return fmt.Errorf("%s is not a node feature", f.Name)
	}
	if f.ValueType == ValueInt && value == "" {
		return fmt.Errorf("%s: the value of node %d is empty, and must be an integer", f.Name, node)
	}
	stored, err := f.accept(value, node)
	if err == nil {
		f.setRun(run{int32(node), int32(node)}, stored)
	}
	return err
}

// Add puts an edge in an edge feature, in place of any between the same nodes.
func (f *Feature) Add(edge Edge) error {
	if f.Kind != KindEdge {
		return fmt.Errorf("%s is not an edge feature", f.Name)
	}
	if !f.EdgeValues && edge.Value != "" {
		return fmt.Errorf("%s: the edge from %d to %d has a value, but EdgeValues is not set", f.Name, edge.From, edge.To)
	}
	stored, err := f.accept(edge.Value, edge.From, edge.To)
	if err == nil {
		f.addLink(link{int32(edge.From), run{int32(edge.To), int32(edge.To)}, stored})
	}
	return err
}

// accept checks a caller's value and nodes, and stores the value.
func (f *Feature) accept(value string, nodes ...int) (span, error) {
	for _, node := range nodes {
		if node < 1 || node > nodeLimit {
			return span{}, fmt.Errorf("%s: node %d is not between 1 and %d", f.Name, node, nodeLimit)
		}
	}
	switch {
	case len(f.text)+2*len(value) > maxFileSize:
		return span{}, errTooLarge(f.Name)
	case f.ValueType == ValueInt && value != "":
		number, ok := canonicalInt([]byte(value))
		if !ok {
			return span{}, fmt.Errorf("%s: the value %q of node %d is not an integer", f.Name, value, nodes[0])
		}
		value = string(number)
	case strings.ContainsRune(value, '\r') || !utf8.ValidString(value):
		return span{}, fmt.Errorf("%s: the value %q of node %d must be UTF-8 without carriage returns", f.Name, value, nodes[0])
	}
	return f.store(value), nil
}

func (f *Feature) raw(value span) []byte { return f.text[value.start:value.end] }

// store adds a value to the text.
func (f *Feature) store(value string) span {
	start := f.textEnd()
	f.text = append(f.text, escaper.Replace(value)...)
	return span{start, uint32(len(f.text))}
}

// borrow adds all of another feature's text, and returns how far its spans have moved.
func (f *Feature) borrow(other *Feature) (offset uint32, err error) {
	if len(f.text)+len(other.text) > maxFileSize {
		return 0, errTooLarge(f.Name)
	}
	offset = f.textEnd()
	f.text = append(f.text, other.text...)
	return offset, nil
}

func (f *Feature) textEnd() uint32 {
	if len(f.text) == 0 {
		f.text = append(f.text, 0)
	}
	return uint32(len(f.text))
}

func (s span) moved(offset uint32) span { return span{s.start + offset, s.end + offset} }

func (f *Feature) setRun(nodes run, value span) {
	f.values = extended(f.values, nodes.last)
	for node := nodes.first; node <= nodes.last; node++ {
		f.values[node] = value
	}
}

// extended makes a table that is indexed by node long enough for one.
func extended[T any](table []T, node int32) []T {
	if missing := int(node) + 1 - len(table); missing > 0 {
		return slices.Grow(table, missing)[:node+1]
	}
	return table
}

var (
	escaper   = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n")
)

func unescape(raw []byte) string {
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw)
	}
	return unescaper.Replace(string(raw))
}

// looseInt is what Python, and so Text-Fabric, takes for an integer.
var looseInt = regexp.MustCompile(`^\s*([+-]?)(\d+(?:_\d+)*)\s*$`)

// canonicalInt returns the shortest spelling of an integer, which is text itself if that is it.
func canonicalInt(text []byte) ([]byte, bool) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	isDigits := len(digits) > 0 && !slices.ContainsFunc(digits, func(c byte) bool { return c < '0' || c > '9' })
	if isDigits && (digits[0] != '0' || len(text) == 1) {
		return text, true
	}
	match := looseInt.FindSubmatch(text)
	if match == nil {
		return nil, false
	}
	digits = bytes.TrimLeft(bytes.ReplaceAll(match[2], []byte("_"), nil), "0")
	switch {
	case len(digits) == 0:
		return []byte("0"), true
	case string(match[1]) == "-":
		return append([]byte("-"), digits...), true
	}
	return digits, true
}
