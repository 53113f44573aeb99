package fabric

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
)

// A parked edge has one end in a volume or collection and one outside. Both go by their numbers in the work.
type parked struct {
	feature   *parkedFeature
	value     string
	work      int32
	near, far int32
}

type parkedFeature struct {
	name      string
	hasValues bool
	isInt     bool
}

// The two lists of a parking.
const (
	outgoing = iota
	incoming
)

// A parking holds the edges of ointerfrom and of ointerto.
type parking [2][]parked

var parkingFeatures = [2]struct{ name, description string }{
	outgoing: {ointerfrom, "all outgoing inter-volume edges"},
	incoming: {ointerto, "all incoming inter-volume edges"},
}

// Text-Fabric escapes nothing in the items, so a key in the header says that ours are escaped.
const keyEscaping, percentEscaping = "escaping", "percent"

var (
	itemEscaper   = strings.NewReplacer("%", "%25", ",", "%2C", ";", "%3B")
	itemUnescaper = strings.NewReplacer("%25", "%", "%2C", ",", "%3B", ";")
)

// parkLinks lists the edges of some links of f, each node's by value like the lines of a file.
func parkLinks(f *Feature, links []link) []parked {
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Or(cmp.Compare(a.from, b.from), f.compareValues(a, b)) })
	feature := &parkedFeature{f.Name, f.EdgeValues, f.ValueType == ValueInt}
	var edges []parked
	for _, l := range links {
		value := unescape(f.raw(l.value))
		for far := l.to.first; far <= l.to.last; far++ {
			edges = append(edges, parked{feature: feature, value: value, near: l.from, far: far})
		}
	}
	return edges
}

// write adds ointerfrom and ointerto to a directory. The header is that of otype.
func (p *parking) write(ctx context.Context, out output, header Header) error {
	for direction, edges := range p {
		slices.SortStableFunc(edges, func(a, b parked) int {
			return cmp.Or(cmp.Compare(a.near, b.near), cmp.Compare(a.feature.name, b.feature.name))
		})
		if err := writeParked(ctx, out, header, direction, edges); err != nil {
			return err
		}
	}
	return nil
}

// writeParked does without a Feature, whose table would be as long as the whole work for each small volume.
func writeParked(ctx context.Context, out output, header Header, direction int, edges []parked) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	header = header.derived(ValueString, parkingFeatures[direction].description)
	header.Meta[keyEscaping] = percentEscaping
	file, err := out.Create(parkingFeatures[direction].name + ".tf")
	if err != nil {
		return err
	}
	lw := &lineWriter{w: file, buffer: header.appendTo(nil), implicit: 1}
	var items []byte
	for line := range groups(edges, func(a, b parked) bool { return a.near == b.near }) {
		items = items[:0]
		for _, edge := range line {
			items = edge.appendTo(append(items, ';'))
		}
		lw.start(line[0].near)
		lw.end([]byte(escaper.Replace(string(items[1:]))))
	}
	if lw.flush(); lw.err != nil {
		return lw.err
	}
	_, err = file.Finish()
	return err
}

// appendTo spells far,feature,hasValues,type,value and, for any work but the first, its number.
func (e parked) appendTo(out []byte) []byte {
	hasValues, valueType, value := "x", "s", "x"
	if e.feature.hasValues {
		hasValues, value = "v", itemEscaper.Replace(e.value)
	}
	if e.feature.isInt {
		valueType = "i"
	}
	out = strconv.AppendInt(out, int64(e.far), 10)
	for _, field := range []string{itemEscaper.Replace(e.feature.name), hasValues, valueType, value} {
		out = append(append(out, ','), field...)
	}
	if e.work > 0 {
		out = fmt.Appendf(out, ",%d", e.work+1)
	}
	return out
}

// readParking reads the parked edges of a dataset that has the given number of works.
func (d *Dataset) readParking(ctx context.Context, works int) (p parking, err error) {
	for direction, feature := range parkingFeatures {
		file := d.files[feature.name]
		if file.Kind != KindNode {
			continue
		}
		if d.role() == RoleCollection && file.Meta[keyWrittenBy] != writerName {
			progress.Note(ctx, "%s was misnumbered when Text-Fabric collected it, and is not used; collect the volumes themselves to get those edges back", file.path)
			continue
		}
		parser, err := openParser(file.path)
		if err != nil {
			return p, err
		}
		if p[direction], err = parseParked(ctx, parser, works); err != nil {
			return p, err
		}
	}
	return p, nil
}

func parseParked(ctx context.Context, p *parser, works int) (edges []parked, err error) {
	items := itemReader{escaped: p.feature.Meta[keyEscaping] == percentEscaping, works: works, features: map[parkedFeature]*parkedFeature{}}
	err = p.scan(ctx, func() error {
		if len(p.sources) != 1 || p.sources[0].size() != 1 {
			return fmt.Errorf("a line of %s must be about one node", p.feature.Name)
		}
		for _, item := range items.split(unescape(p.feature.raw(p.value))) {
			edge, err := items.parse(item)
			if err != nil {
				return err
			}
			edge.near = p.sources[0].first
			edges = append(edges, edge)
		}
		return nil
	})
	if items.repaired > 0 {
		progress.Note(ctx, "%s: %d values are None or hold an unescaped , or ; and were read as well as can be", p.path, items.repaired)
	}
	return edges, err
}

// An itemReader reads the items of ointerfrom and ointerto.
type itemReader struct {
	escaped  bool
	works    int
	features map[parkedFeature]*parkedFeature
	repaired int
}

var itemStart = regexp.MustCompile(`^\d+,[^,]+,[vx],[is],`)

func (r *itemReader) split(text string) []string {
	if text == "" {
		return nil
	}
	pieces := strings.Split(text, ";")
	if r.escaped {
		return pieces
	}
	var items []string
	for item := range groups(pieces, func(_, next string) bool { return !itemStart.MatchString(next) }) {
		items = append(items, strings.Join(item, ";"))
	}
	return items
}

func (r *itemReader) parse(item string) (edge parked, err error) {
	fields := strings.SplitN(item, ",", 5)
	if len(fields) < 5 || fields[2] != "v" && fields[2] != "x" || fields[3] != "i" && fields[3] != "s" {
		return edge, fmt.Errorf("%.60q is not an edge of the form node,feature,v,i,value", item)
	}
	if edge.far, err = parseNode([]byte(fields[0])); err != nil {
		return edge, err
	}
	feature, value := parkedFeature{fields[1], fields[2] == "v", fields[3] == "i"}, fields[4]
	switch {
	case r.escaped:
		var work string
		if value, work, _ = strings.Cut(value, ","); work != "" {
			if edge.work, err = parseWork(work, r.works); err != nil {
				return edge, err
			}
		}
		feature.name, value = itemUnescaper.Replace(feature.name), itemUnescaper.Replace(value)
	case feature.isInt && value == "None":
		r.repaired++
		value = ""
	case strings.ContainsAny(value, ",;"):
		r.repaired++
	}
	if feature.hasValues {
		edge.value = value
	}
	if r.features[feature] == nil {
		r.features[feature] = &feature
	}
	edge.feature = r.features[feature]
	return edge, nil
}

// sortedEdges are the parked edges of the parts of a collection: those that it restores, and those that stay parked.
type sortedEdges struct {
	restored map[string][]Edge // by feature
	left     parking
}

func sortParked(all parking, index nodeIndex) sortedEdges {
	type key struct {
		feature         string
		direction       int
		work, near, far int32
	}
	s := sortedEdges{restored: map[string][]Edge{}}
	seen := map[key]bool{} // each copy of a spanning node has parked its edges
	for direction, edges := range all {
		for _, e := range edges {
			from, to := index.get(origin{e.work, e.near}), index.get(origin{e.work, e.far})
			if from != 0 && to != 0 {
				if direction == incoming {
					from, to = to, from
				}
				s.restored[e.feature.name] = append(s.restored[e.feature.name], Edge{int(from), int(to), e.value})
			} else if k := (key{e.feature.name, direction, e.work, e.near, e.far}); !seen[k] {
				seen[k] = true
				s.left[direction] = append(s.left[direction], e)
			}
		}
	}
	return s
}

func (s sortedEdges) features() []string { return slices.Sorted(maps.Keys(s.restored)) }
