package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/timef"
)

// quantity is a channel as all records have it: a column, or under --pivot a column's values for one tag.
type quantity struct {
	name, unit string
	slot       int
	dtype      timef.DType
	// labels are the texts that cells stand for. In a mixed column only marked cells do.
	labels  []string
	isMixed bool
	// missing and missingTexts are the cells that are stored as missing.
	missing      cell.Sentinels
	missingTexts map[uint64]bool
}

// settleNumbers gives a quantity of numbers its dtype and its codes.
func (r *recorder) settleNumbers(q *quantity, seen *stats, names ...string) {
	if earlier, isStored := r.opts.Earlier.Ranges[q.name]; isStored {
		seen.spread.Add(earlier[:])
	}
	if low, high, ok := seen.spread.Range(); ok {
		r.rules.Ranges[q.name] = [2]float64{low, high}
	}
	codes := r.codes.certain(&seen.spread, names...)
	for _, code := range r.opts.Earlier.Missing[q.name] {
		if !r.codes.isKept(cell.Code{Value: code}, names) {
			codes = append(codes, code)
		}
	}
	if q.missing = append(q.missing, codes...); codes != nil {
		r.rules.Missing[q.name] = codes
	}
	r.codes.addDoubts(&seen.spread, names...)
	if seen.rounded && r.opts.Rounds() {
		r.file.Notef("%s has integers that were rounded to a float64 (--round-integers)", q.name)
	}
	switch declared := r.columns[q.slot].dtype; {
	case declared != "" && declared != timef.String && declared != timef.Bool:
		q.dtype = declared
	case seen.real || seen.values == 0 || !seen.spread.FitsInt32(q.missing):
		q.dtype = timef.Float64
	default:
		q.dtype = timef.Int32
	}
}

// textType is an enum for few labels, or ones that repeat.
func textType(labels int, values int64) timef.DType {
	if values > 0 && labels <= MostLabels && (labels <= 16 || 2*int64(labels) <= values) {
		return timef.Enum
	}
	return timef.String
}

func (r *recorder) columnQuantity(slot int) *quantity {
	column, seen := r.columns[slot], &r.stats[slot]
	q := &quantity{name: column.name, slot: slot, labels: r.labels[slot].texts, dtype: timef.String}
	switch {
	case column.class == classBool:
		q.dtype = timef.Bool
	case column.class == classNumber:
		q.unit = column.unit
		r.settleNumbers(q, seen, append([]string{column.name}, column.aliases...)...)
	case !seen.varied && column.votes != 1<<classStamp:
		q.dtype = textType(len(q.labels), seen.values)
	}
	return q
}

// tagSurvey is what the values of one tag have shown.
type tagSurvey struct {
	*quantity
	stats
	declared *spellings
	// texts counts the cells with text, words holds the different ones, and firstText is the row of the first.
	texts, firstText int64
	words            map[uint64]bool
}

// tagQuantities surveys a column for each tag of --pivot, since one tag's values say nothing of another's.
func (r *recorder) tagQuantities(ctx context.Context, slot int, suffix string) (map[string]*quantity, error) {
	column := r.columns[slot]
	surveys := map[string]*tagSurvey{}
	var order []string
	var start int64
	for number := range r.tracks {
		rows := extent{start, r.tracks[number].rows}
		start += rows.n
		_, tag := r.keyOf(number)
		if surveys[tag] == nil {
			q := &quantity{name: tag + suffix, unit: cmp.Or(unitInName(tag), column.unit), slot: slot, labels: r.labels[slot].texts, isMixed: true, missingTexts: map[uint64]bool{}}
			surveys[tag] = &tagSurvey{quantity: q, declared: missingFor(r.opts, q.name, tag), words: map[uint64]bool{}}
			q.missing, order = surveys[tag].declared.numbers, append(order, tag)
		}
		if err := cmp.Or(r.each(ctx, rows, []int{slot}, surveys[tag].add), r.readUnit(ctx, surveys[tag].quantity, rows)); err != nil {
			return nil, err
		}
	}
	quantities := map[string]*quantity{}
	for _, tag := range order {
		isTag := func(name string) bool { return strings.EqualFold(name, tag) }
		if i := slices.IndexFunc(r.opts.Text, isTag); i >= 0 {
			r.opts.Use("--text " + r.opts.Text[i])
		}
		if i := slices.IndexFunc(r.opts.Drop, isTag); i >= 0 {
			r.opts.Use("--drop " + r.opts.Drop[i])
			continue
		}
		if err := r.settleTag(surveys[tag], tag); err != nil {
			return nil, err
		}
		quantities[tag] = surveys[tag].quantity
	}
	return quantities, nil
}

func (t *tagSurvey) add(start int64, columns [][]uint64) error {
	cells := columns[0]
	nullify(cells, t.missing)
	t.spread.Add(spill.View[float64](cells))
	for i, bits := range cells {
		switch {
		case bits == Null:
		case !isMarkedText(bits):
			value := math.Float64frombits(bits)
			t.values, t.real = t.values+1, t.real || value != math.Trunc(value)
		case t.declared.texts[t.labels[bits&^textMark]]:
			t.missingTexts[bits] = true
		default:
			if t.texts++; t.texts == 1 {
				t.firstText = start + int64(i)
			}
			t.words[bits] = true
		}
	}
	return nil
}

// settleTag types a tag as a column would be: numbers, unless most of its values are text.
func (r *recorder) settleTag(t *tagSurvey, tag string) error {
	isBool := t.values == 0
	for word := range t.words {
		_, ok := cell.Bool([]byte(t.labels[word&^textMark]))
		isBool = isBool && ok
	}
	switch {
	case t.texts > 0 && isBool:
		t.dtype, t.unit = timef.Bool, ""
		return nil
	case t.texts > t.values && !t.real:
		t.dtype, t.unit = textType(len(t.words), t.texts), ""
		if first := []byte(t.labels[slices.Min(slices.Collect(maps.Keys(t.words)))&^textMark]); len(lookAt(first).unit) > 0 {
			r.file.Notef("%s is stored as text, since cells such as %s have more than a number; write units in a column named unit", t.name, cell.Quote(first))
		} else if t.values > 0 {
			r.file.Notef("%s is stored as text, although it has %s (--missing, --where)", t.name, cell.Count(t.values, "number"))
		}
		return nil
	case t.texts > 0 && r.opts.SkipBadRows && !areTooMany(int(t.texts), int(t.values)):
		r.opts.Use("--skip-bad-rows")
		maps.Copy(t.missingTexts, t.words)
		r.file.Notef("in %s, %s among the numbers stored as missing (--skip-bad-rows)", t.name, cell.Count(t.texts, "text"))
	case t.texts > 0:
		bits, err := r.cell(t.slot, t.firstText)
		place, placeErr := r.place(t.firstText)
		if err = cmp.Or(err, placeErr); err != nil {
			return err
		}
		text := t.labels[bits&^textMark]
		return fmt.Errorf("%s: %s is text among the numbers of %s; declare it missing with --missing %s, leave such rows out with --where, or name the tag in --text or --drop",
			place, cell.Quote([]byte(text)), t.name, shellWord(tag+"="+cell.Shorten(text, 60)))
	}
	t.rounded = r.stats[t.slot].rounded
	r.settleNumbers(t.quantity, &t.stats, t.name, tag, r.columns[t.slot].name)
	return nil
}

// readUnit gives a tag the unit that its rows have in a column of units.
func (r *recorder) readUnit(ctx context.Context, q *quantity, rows extent) error {
	slot := slices.IndexFunc(r.columns, func(c *sharedColumn) bool { return c.role == roleUnit })
	if slot < 0 {
		return nil
	}
	units := r.labels[slot].texts
	return r.each(ctx, rows, []int{slot}, func(start int64, columns [][]uint64) error {
		for i, code := range columns[0] {
			if code >= uint64(len(units)) || units[code] == q.unit {
				continue
			}
			if q.unit != "" {
				place, err := r.place(start + int64(i))
				return cmp.Or(err, fmt.Errorf("%s: %s is in %s, but in %s elsewhere; choose the rows of one unit with --where, or give --drop %s if they are the same",
					place, q.name, units[code], q.unit, shellWord(r.columns[slot].name)))
			}
			q.unit = units[code]
		}
		return nil
	})
}
