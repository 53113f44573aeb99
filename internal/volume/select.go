package volume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/timef"
)

// A cut is a volume of a release that is planned.
type cut struct {
	name, content string
	records       []int64
	// tasks lie within the volume, and crossing need records outside it too. Both ascend.
	tasks    []int64
	crossing []crossing
}

type crossing struct {
	task    int64
	records []int64
}

// selectRecords plans the volumes, each with its records in the work's order. It also says which has each record.
func selectRecords(ctx context.Context, r *release.Reader, opts *ExtractOptions) (cuts []*cut, owners map[int64]*cut, err error) {
	order, err := r.RecordIDs(ctx)
	if err != nil {
		return nil, nil, err
	}
	if opts.By != "" {
		cuts, err = cutByField(ctx, r, order, opts)
	} else {
		cuts, err = cutBySelections(ctx, r, order, opts.Volumes)
	}
	if err != nil {
		return nil, nil, err
	}
	if err := target.CheckNames(each(cuts, func(c *cut) string { return c.name })); err != nil {
		if len(opts.Volumes) == 0 {
			return nil, nil, invalid("%w; name the volumes with --volume NAME=VALUE", err)
		}
		return nil, nil, invalid("%w", err)
	}
	owners = map[int64]*cut{}
	for _, c := range cuts {
		if len(c.records) == 0 {
			return nil, nil, invalid("volume %q would be empty: no record has %s", c.name, abridged(c.content))
		}
		for _, id := range c.records {
			if other := owners[id]; other != nil && other != c {
				return nil, nil, invalid("volumes %q and %q overlap: both have record %d, which can be in one only", other.name, c.name, id)
			}
			owners[id] = c
		}
		c.records = c.records[:0]
	}
	for _, id := range order {
		if c := owners[id]; c != nil {
			c.records = append(c.records, id)
		}
	}
	if len(owners) < len(order) {
		progress.Note(ctx, "%d of the %d records are in no volume", len(order)-len(owners), len(order))
	}
	return cuts, owners, nil
}

func cutBySelections(ctx context.Context, r *release.Reader, order []int64, selections []Selection) (cuts []*cut, err error) {
	if len(selections) == 0 {
		return nil, invalid("say how to cut the dataset, with --by FIELD or --volume NAME=SPEC; its fields are: %s", strings.Join(fieldNames(r), ", "))
	}
	for _, s := range selections {
		if s, err = s.parsed(func(spec string) bool { return isCondition(spec, fieldNames(r)) }); err != nil {
			return nil, err
		}
		c := &cut{name: s.Name, content: s.Where}
		if s.Where != "" {
			c.records, err = r.Where(ctx, s.Where)
		} else {
			if slices.Contains(fieldNames(r), s.Name) {
				progress.Note(ctx, "volume %q is a list of record IDs or keys; for values of the field %[1]s, add --by %[1]s", s.Name)
			}
			c.content = "IDs " + abridged(strings.Join(s.Items, ","))
			c.records, err = findRecords(ctx, r, order, s.Items)
		}
		if err != nil {
			return nil, fmt.Errorf("volume %q: %w", s.Name, err)
		}
		cuts = append(cuts, c)
	}
	return cuts, nil
}

// isCondition tells SQL from a list of IDs and keys.
func isCondition(spec string, fields []string) bool {
	return slices.Contains(fields, spec) || spec == "true" || strings.ContainsAny(spec, "=<>'(") ||
		!strings.HasPrefix(spec, `"`) && slices.ContainsFunc(strings.Split(spec, ","), func(item string) bool { return len(strings.Fields(item)) > 1 })
}

func fieldNames(r *release.Reader) (names []string) {
	for _, a := range r.Manifest().Schema.Annotations {
		if a.SpanType == "static" {
			names = append(names, a.Name)
		}
	}
	return names
}

// parseID accepts only the plain spelling of a number, since generated keys are numbers with zeros in front.
// Tables with gaps write 12 as 12.0.
func parseID(text string) (int64, bool) {
	text = strings.TrimSuffix(text, ".0")
	id, err := strconv.ParseInt(text, 10, 64)
	return id, err == nil && id >= 0 && strconv.FormatInt(id, 10) == text
}

// findRecords takes IDs, ranges of them such as 5-9, and keys.
func findRecords(ctx context.Context, r *release.Reader, order []int64, items []string) ([]int64, error) {
	var ids []int64
	var keys []string
	for _, item := range items {
		from, to, _ := strings.Cut(item, "-")
		first, hasFirst := parseID(from)
		last, hasLast := parseID(to)
		if id, ok := parseID(item); ok {
			ids = append(ids, id)
		} else if hasFirst && hasLast && first <= last {
			ids = append(ids, slices.DeleteFunc(slices.Clone(order), func(id int64) bool { return id < first || id > last })...)
		} else {
			keys = append(keys, item)
		}
	}
	if err := r.CheckIDs(ctx, timef.KindRecord, ids); err != nil {
		return nil, err
	}
	ofKeys, err := r.IDsOfKeys(ctx, timef.KindRecord, keys)
	return append(ids, ofKeys...), err
}

func cutByField(ctx context.Context, r *release.Reader, order []int64, opts *ExtractOptions) (cuts []*cut, err error) {
	byValue, isNumeric, err := groupByField(ctx, r, opts.By)
	if err != nil {
		return nil, err
	}
	values := slices.SortedFunc(maps.Keys(byValue), target.CompareNames)
	if len(values) == 0 {
		return nil, timef.Errorf(timef.ErrNotFound, "no record has the field %q; the fields are: %s", opts.By, strings.Join(fieldNames(r), ", "))
	}
	if len(opts.Volumes) == 0 {
		return cutPerValue(ctx, order, opts.By, values, byValue), nil
	}
	for _, s := range opts.Volumes {
		if s, err = s.parsed(nil); err != nil {
			return nil, err
		}
		c := &cut{name: s.Name, content: opts.By + " in " + abridged(strings.Join(s.Items, ","))}
		for _, value := range s.Items {
			if number, err := strconv.ParseFloat(value, 64); isNumeric && byValue[value] == nil && err == nil {
				value = spellValue(number)
			}
			if byValue[value] == nil {
				return nil, timef.Errorf(timef.ErrNotFound, "volume %q: no record has %s %q; the values are: %s", s.Name, opts.By, value, abridged(strings.Join(values, ", ")))
			}
			c.records = append(c.records, byValue[value]...)
		}
		cuts = append(cuts, c)
	}
	return cuts, nil
}

// cutPerValue gives the records that lack the field a volume too, so that the volumes make up the work.
func cutPerValue(ctx context.Context, order []int64, field string, values []string, byValue map[string][]int64) (cuts []*cut) {
	withValue := idSet{}
	for _, value := range values {
		c := &cut{name: value, content: field + " = " + value, records: byValue[value]}
		if value[0] != '.' && value[0] != '/' { // what looks like a way out of the directory is refused
			c.name = nameEscaper.Replace(value)
		}
		for _, id := range c.records {
			withValue.add(id)
		}
		cuts = append(cuts, c)
	}
	if rest := slices.DeleteFunc(slices.Clone(order), withValue.has); len(rest) > 0 {
		c := &cut{name: "no-" + nameEscaper.Replace(field), content: "no " + field, records: rest}
		progress.Note(ctx, "%s no %s; see volume %q", english.Plural(len(rest), "record has", "records have"), field, c.name)
		cuts = append(cuts, c)
	}
	return cuts
}

var nameEscaper = strings.NewReplacer("/", "%2F", `\`, "%5C", "\n", "%0A", "\r", "%0D", "\t", "%09")

// groupByField returns the records with each value of a field. A list counts as its items, and a blank as no value.
func groupByField(ctx context.Context, r *release.Reader, field string) (byValue map[string][]int64, isNumeric bool, err error) {
	byValue = map[string][]int64{}
	filter := release.AnnotationFilter{Names: []string{field}, Owners: []timef.Kind{timef.KindRecord}, Fields: true}
	err = r.EachAnnotation(ctx, filter, func(row release.AnnotationRow) error {
		plain, err := row.Value.Read(ctx)
		values, isList := plain.([]string)
		if !isList {
			values = []string{spellValue(plain)}
		}
		for _, value := range values {
			if strings.TrimSpace(value) != "" {
				byValue[value] = append(byValue[value], row.RecordID)
			}
		}
		isNumeric = isNumeric || row.Value.Kind() == timef.ValueInteger || row.Value.Kind() == timef.ValueFloat
		return err
	})
	return byValue, isNumeric, err
}

func spellValue(plain any) string {
	if number, ok := plain.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(plain)
}
