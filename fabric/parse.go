package fabric

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/progress"
)

const maxReportedLines = 20

// ReadFeature reads one .tf file, of a dataset or of a module.
func ReadFeature(ctx context.Context, path string) (*Feature, error) {
	return readFeature(ctx, path, nodeLimit)
}

// readFeature leaves out, with a note, what is said of nodes above last.
func readFeature(ctx context.Context, path string, last int32) (*Feature, error) {
	p, err := openParser(path)
	if err != nil {
		return nil, err
	}
	return p.readAll(ctx, last)
}

// A parser reads the data lines of a .tf file.
type parser struct {
	path    string
	feature *Feature // has the header and the text
	data    []byte   // the whole file
	offset  int      // of the first data line

	// What the current line says.
	sources, targets []run
	value            span

	implicit       int32
	hasBackslashes bool
	repaired       int // lines with sources and targets in place of targets and value
}

func openParser(path string) (*parser, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > maxFileSize {
		return nil, errTooLarge(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return newParser(path, data)
}

func newParser(path string, data []byte) (*parser, error) {
	data = plainText(data)
	header, offset, err := parseHeader(path, data)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), ".tf")
	switch {
	case header.Kind == KindConfig:
		data = data[:offset]
	case header.Kind == KindEdge || name == otype:
		// Editors leave blank lines at the end. Only in other node features do they mean something.
		data = data[:offset+len(bytes.TrimRight(data[offset:], "\n"))]
	}
	if !utf8.Valid(data) {
		valid := 0
		for r, size := utf8.DecodeRune(data); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRune(data[valid:]) {
			valid += size
		}
		return nil, errEncoding(path, lineNumber(data, valid))
	}
	return &parser{
		path: path, data: data, offset: offset, implicit: 1,
		feature:        &Feature{Name: name, Header: header, text: data[:len(data):len(data)]},
		hasBackslashes: bytes.IndexByte(data, '\\') >= 0,
	}, nil
}

func lineNumber(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

func (p *parser) readAll(ctx context.Context, last int32) (*Feature, error) {
	f := p.feature
	if f.lacksValueType() {
		progress.Note(ctx, "%s has no @valueType of str or int; its values are read as str", p.path)
		f.ValueType = ValueString
	}
	if f.Kind == KindNode && last < nodeLimit {
		f.values = make([]span, 0, last+1)
	}
	clipped := false
	clip := func(runs []run) []run {
		kept := runs[:0]
		for _, r := range runs {
			clipped = clipped || r.last > last
			if r.first <= last {
				kept = append(kept, run{r.first, min(r.last, last)})
			}
		}
		return kept
	}
	err := p.scan(ctx, func() error {
		if f.Kind == KindEdge {
			return p.addLinks(clip(p.sources), clip(p.targets))
		}
		if f.ValueType == ValueInt && p.value.start == p.value.end {
			return nil
		}
		for _, nodes := range clip(p.sources) {
			f.setRun(nodes, p.value)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.sortLinks()
	if clipped && f.Name == oslots {
		return nil, fmt.Errorf("%s names a node above %d, the last one of %s", p.path, last, otype)
	}
	if clipped {
		progress.Note(ctx, "%s has data for nodes above the last one, %d; that is left out", p.path, last)
	}
	if p.repaired > 0 {
		progress.Note(ctx, "%s: %d lines have sources and targets but no third field; they are read as edges without a value", p.path, p.repaired)
	}
	return f, nil
}

func (p *parser) addLinks(sources, targets []run) error {
	count := len(p.feature.links)
	for _, from := range sources {
		if count += int(from.size()) * len(targets); count > maxLinks {
			return errTooManyEdges(p.feature.Name)
		}
	}
	for _, from := range sources {
		for node := from.first; node <= from.last; node++ {
			for _, to := range targets {
				p.feature.addLink(link{node, to, p.value})
			}
		}
	}
	return nil
}

// scan calls visit for each data line, and reports the first faulty lines together.
func (p *parser) scan(ctx context.Context, visit func() error) error {
	var faults []error
	for start, count := p.offset, 0; start < len(p.data) && len(faults) < maxReportedLines; count++ {
		if count%65536 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		end := len(p.data)
		if i := bytes.IndexByte(p.data[start:], '\n'); i >= 0 {
			end = start + i
		}
		err := p.parseLine(start, end)
		if err == nil && faults == nil {
			err = visit()
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", p.path, lineNumber(p.data, start), err))
		}
		start = end + 1
	}
	return errors.Join(faults...)
}

func (p *parser) parseLine(start, end int) (err error) {
	f := p.feature
	var buffer [3][]byte
	fields, rest := buffer[:0], p.data[start:end]
	full := 1 // the number of fields on a line that names its sources
	if f.Kind == KindEdge {
		full++
	}
	if f.hasValues() {
		full++
	}
	for more := true; more; {
		if len(fields) == full {
			return fmt.Errorf(`the line has more than %d fields; a tab in a value is written \t`, full)
		}
		var field []byte
		field, rest, more = bytes.Cut(rest, []byte("\t"))
		fields = append(fields, field)
	}
	if full == 3 && len(fields) == 2 && f.ValueType == ValueInt && isSpecOnly(fields[1]) {
		p.repaired++ // Text-Fabric writes an edge without a value so
		fields = append(fields, nil)
	}

	if len(fields) == full {
		if p.sources, err = parseSpec(p.sources[:0], fields[0]); err != nil {
			return err
		}
		fields = fields[1:]
	} else if p.sources = append(p.sources[:0], run{p.implicit, p.implicit}); p.implicit > nodeLimit {
		return errNodeNumber(fmt.Append(nil, p.implicit))
	}
	p.implicit = 0
	for _, nodes := range p.sources {
		p.implicit = max(p.implicit, nodes.last+1)
	}
	if f.Kind == KindEdge {
		if p.targets, err = parseSpec(p.targets[:0], fields[0]); err != nil {
			return err
		}
		fields = fields[1:]
	}
	p.value = span{uint32(end), uint32(end)}
	if len(fields) == 0 || len(fields[0]) == 0 {
		return nil
	}
	p.value.start -= uint32(len(fields[0]))
	return p.respell(fields[0])
}

// respell gives the current value its one canonical spelling, so that equal values have equal text.
func (p *parser) respell(raw []byte) error {
	switch {
	case p.feature.ValueType == ValueInt:
		number, ok := canonicalInt(raw)
		if !ok {
			return fmt.Errorf("%.40q is not an integer, though the header has @valueType=int", raw)
		}
		if len(number) != len(raw) {
			p.value = p.feature.store(string(number))
		}
	case p.hasBackslashes && bytes.IndexByte(raw, '\\') >= 0:
		p.value = p.feature.store(unescape(raw))
	}
	return nil
}

// isSpecOnly reports whether a field can be nodes, but not an integer.
func isSpecOnly(field []byte) bool {
	if bytes.IndexAny(field, ",-") < 1 {
		return false
	}
	_, err := parseSpec(nil, field)
	return err == nil
}

// parseSpec appends the numbers and ranges of a list such as "9-7,2".
func parseSpec(runs []run, spec []byte) ([]run, error) {
	for item := range bytes.SplitSeq(spec, []byte(",")) {
		from, to, isRange := bytes.Cut(item, []byte("-"))
		first, err := parseNode(from)
		last := first
		if err == nil && isRange {
			last, err = parseNode(to)
		}
		if err != nil {
			return runs, err
		}
		runs = append(runs, run{min(first, last), max(first, last)})
	}
	return runs, nil
}

func parseNode(text []byte) (int32, error) {
	node := int32(0)
	for _, c := range bytes.TrimSpace(text) {
		if c < '0' || c > '9' || node > nodeLimit {
			return 0, errNodeNumber(text)
		}
		node = 10*node + int32(c-'0')
	}
	if node < 1 || node > nodeLimit {
		return 0, errNodeNumber(text)
	}
	return node, nil
}

func errNodeNumber(text []byte) error {
	return fmt.Errorf("%.40q is not a node number from 1 to %d", text, nodeLimit)
}
