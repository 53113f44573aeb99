package fabric

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// A lineWriter spells data lines, leaving out each first node that the reader would assume.
type lineWriter struct {
	w        io.Writer
	buffer   []byte
	implicit int32
	err      error
}

const flushSize = 64 << 10

// start begins a line about a node.
func (lw *lineWriter) start(node int32) (named bool) {
	if named = node != lw.implicit; named {
		lw.buffer = append(strconv.AppendInt(lw.buffer, int64(node), 10), '\t')
	}
	lw.implicit = node + 1
	return named
}

// end finishes a line with its last field.
func (lw *lineWriter) end(value []byte) {
	if lw.buffer = append(append(lw.buffer, value...), '\n'); len(lw.buffer) >= flushSize {
		lw.flush()
	}
}

func (lw *lineWriter) flush() {
	if lw.err == nil {
		_, lw.err = lw.w.Write(lw.buffer)
	}
	lw.buffer = lw.buffer[:0]
}

func (r run) appendTo(out []byte) []byte {
	out = strconv.AppendInt(out, int64(r.first), 10)
	if r.last != r.first {
		out = strconv.AppendInt(append(out, '-'), int64(r.last), 10)
	}
	return out
}

// encode writes the feature as a .tf file.
func (f *Feature) encode(w io.Writer) error {
	if err := f.check(); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return f.encodeData(w, f.appendTo(nil))
}

// encodeData writes prefix and the data lines. Equal data gives equal lines.
func (f *Feature) encodeData(w io.Writer, prefix []byte) error {
	lw := &lineWriter{w: w, buffer: prefix, implicit: 1}
	switch {
	case f.Kind == KindEdge:
		f.encodeEdges(lw)
	case f.Kind == KindNode && f.Name == otype:
		for _, nodes := range f.equalRuns() {
			if nodes != (run{1, 1}) {
				lw.buffer = append(nodes.appendTo(lw.buffer), '\t')
			}
			lw.end(f.raw(f.values[nodes.first]))
		}
	case f.Kind == KindNode:
		for node, value := range f.values {
			if value != (span{}) {
				lw.start(int32(node))
				lw.end(f.raw(value))
			}
		}
	}
	lw.flush()
	return lw.err
}

// equalRuns returns the longest runs of nodes that have one value.
func (f *Feature) equalRuns() []run {
	var runs []run
	for node := int32(1); int(node) < len(f.values); node++ {
		value, before := f.values[node], f.values[node-1]
		switch {
		case value == span{}:
		case value == before || before != span{} && bytes.Equal(f.raw(value), f.raw(before)):
			runs[len(runs)-1].last = node
		default:
			runs = append(runs, run{node, node})
		}
	}
	return runs
}

// encodeEdges writes a line per source and value.
func (f *Feature) encodeEdges(lw *lineWriter) {
	f.sortLinks()
	var byValue []link
	for links := range groups(f.links, func(a, b link) bool { return a.from == b.from }) {
		if f.EdgeValues {
			byValue = append(byValue[:0], links...)
			slices.SortStableFunc(byValue, f.compareValues)
			links = byValue
		}
		for line := range groups(links, func(a, b link) bool { return !f.EdgeValues || f.compareValues(a, b) == 0 }) {
			named := lw.start(line[0].from)
			for i, l := range line {
				if i > 0 {
					lw.buffer = append(lw.buffer, ',')
				}
				lw.buffer = l.to.appendTo(lw.buffer)
			}
			var value []byte
			// Without its tab, an empty value would let sources and targets pass for targets and value.
			if f.EdgeValues && (named || len(f.raw(line[0].value)) > 0) {
				lw.buffer = append(lw.buffer, '\t')
				value = f.raw(line[0].value)
			}
			lw.end(value)
		}
	}
}

// compareValues orders links by value, the empty one first.
func (f *Feature) compareValues(x, y link) int {
	a, b := f.raw(x.value), f.raw(y.value)
	switch {
	case len(a) == 0 || len(b) == 0:
		return cmp.Compare(len(a), len(b))
	case f.ValueType != ValueInt && (slices.Contains(a, '\\') || slices.Contains(b, '\\')):
		return cmp.Compare(unescape(a), unescape(b))
	case f.ValueType != ValueInt || (a[0] == '-') != (b[0] == '-'): // a minus sign sorts before the digits
		return bytes.Compare(a, b)
	case a[0] == '-':
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
}
