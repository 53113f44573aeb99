package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/extend"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// columns are the channels of the series of both sides. One import gives each the same type in all records.
type columns struct {
	byName map[string]*column
	order  []*column
	// arePadded says that a series gets missing values for each column that it lacks.
	arePadded bool
}

type column struct {
	name string
	// dtype and unit are final once the columns are settled.
	dtype timef.DType
	unit  string
	// first is a stored signal, and stored the values of all, if their dtype may stand for a column that is empty.
	first  *timef.Signal
	stored []timef.Values
	added  []*raw.Channel
	// isChanged says that the stored signals need another spec. records counts the series that have the column.
	isChanged, isNullable bool
	records               int
}

func (all *columns) named(name string) *column {
	if all.byName[name] == nil {
		all.byName[name] = &column{name: name}
		all.order = append(all.order, all.byName[name])
	}
	return all.byName[name]
}

func (all *columns) observe(record *timef.Record) {
	for _, signal := range record.Signals() {
		c := all.named(signal.Name)
		if c.records++; c.first == nil {
			c.first, c.dtype, c.unit = signal, signal.Spec.DType, unitText(signal)
		}
		if signal.Spec.DType != c.dtype {
			c.dtype, c.isChanged = commonType(c.dtype, signal.Spec.DType), true
		}
		c.isNullable = c.isNullable || signal.Spec.Missing != nil
		if signal.Spec.DType == timef.Float64 && signal.Spec.Missing != nil {
			c.stored = append(c.stored, signal.Values)
		}
	}
}

// unitText returns the unit as the signal's file wrote it.
func unitText(signal *timef.Signal) string {
	text, _ := signal.Metadata[sourceUnitKey].(string)
	return cmp.Or(text, signal.Spec.Unit)
}

// commonType returns the dtype that a table gives to a column with values of both.
func commonType(a, b timef.DType) timef.DType {
	x, y := a.Tensor(), b.Tensor()
	switch {
	case a == b:
		return a
	case x == tensor.String || y == tensor.String || a == timef.Bool || b == timef.Bool:
		return timef.String
	case x.IsInteger() && y.IsInteger() && x != tensor.Uint32 && y != tensor.Uint32:
		return timef.Int32
	}
	return timef.Float64
}

// settleColumns gives each column its type and unit, and converts the added values.
func (a *adder) settleColumns(ctx context.Context) error {
	for _, came := range a.arrivals {
		for i := 0; came.continues && i < len(came.Channels); i++ {
			c := a.columns.named(came.Channels[i].Name)
			c.added = append(c.added, &came.Channels[i])
		}
	}
	for _, c := range a.columns.order {
		switch {
		case c.added == nil:
			c.isChanged = false
			continue
		case c.first == nil:
			c.dtype, c.unit = c.added[0].DType, c.added[0].Unit
			continue
		}
		if err := cmp.Or(a.settleType(ctx, c), a.settleUnit(c)); err != nil {
			return fmt.Errorf("%s: %w", a.survey.table.file.Name, err)
		}
		for _, added := range c.added {
			added.Values = extend.Converted(added.Values, added.DType, c.dtype)
			added.Rows.Values = extend.Converted(added.Rows.Values, added.DType, c.dtype)
			added.DType, added.Unit = c.dtype, c.unit
		}
	}
	return nil
}

func (a *adder) settleType(ctx context.Context, c *column) error {
	stored, added := c.dtype, c.added[0].DType
	var rows []timef.Values
	for _, channel := range c.added {
		rows = append(rows, channel.Rows.Values)
	}
	if stored == added && stored != timef.Enum {
		return nil
	}
	if isEmpty, err := areNull(ctx, rows); isEmpty || err != nil {
		return err
	}
	wasEmpty, err := areNull(ctx, c.stored)
	switch isText := added.Tensor() == tensor.String; {
	case err != nil:
		return err
	case wasEmpty && len(c.stored) == c.records:
		c.dtype = added
	case stored == timef.Enum:
		labels := map[string]bool{}
		for _, label := range c.first.Spec.Categories {
			labels[label] = true
		}
		for _, values := range rows {
			err = cmp.Or(err, eachLabel(ctx, extend.Converted(values, added, stored), func(label string) bool {
				labels[label] = true
				return len(labels) <= table.MostLabels
			}))
		}
		if len(labels) > table.MostLabels || labels[""] {
			c.dtype = timef.String
		}
	case stored != timef.String && (isText || stored == timef.Bool || added == timef.Bool):
		return fmt.Errorf("%s holds %s here, but %s in the dataset; if some text stands for a missing value, name it with --missing",
			c.name, kindOfValues(added), kindOfValues(stored))
	default:
		c.dtype = commonType(stored, added)
	}
	if c.dtype != stored {
		c.isChanged = true
		a.notes.Addf("the added values of %s need %s, so the stored ones are converted from %s", c.name, c.dtype, stored)
	}
	return err
}

func kindOfValues(dtype timef.DType) string {
	return cmp.Or(map[tensor.DType]string{tensor.String: "text", tensor.Bool: "booleans"}[dtype.Tensor()], "numbers")
}

func (a *adder) settleUnit(c *column) error {
	added := c.added[0].Unit
	switch {
	case added == "" || added == c.unit:
	case c.unit == "":
		c.unit, c.isChanged = added, true
	case a.specs.unit(added) == "" || a.specs.unit(added) != c.first.Spec.Unit:
		return fmt.Errorf("%s is in %s here, but in %s in the dataset; convert it", c.name, added, c.unit)
	}
	return nil
}

func areNull(ctx context.Context, all []timef.Values) (areNull bool, err error) {
	areNull = true
	for i := 0; i < len(all) && areNull && err == nil; i++ {
		err = extend.Each(ctx, all[i], func(rows *tensor.Tensor) bool {
			areNull = rows.NullCount() == rows.Len()
			return areNull
		})
	}
	return areNull, err
}

func eachLabel(ctx context.Context, values timef.Values, visit func(string) bool) error {
	return extend.Each(ctx, values, func(rows *tensor.Tensor) bool {
		for i, label := range tensor.Data[string](rows) {
			if !rows.IsNull(i) && !visit(label) {
				return false
			}
		}
		return true
	})
}

func (c *column) channel() raw.Channel {
	return raw.Channel{Name: c.name, Unit: c.unit, DType: c.dtype}
}

// respec gives a stored record the specs of the new version. It may be called twice.
func (a *adder) respec(record *timef.Record) {
	isSeries := a.isSeries(record)
	for _, signal := range record.Signals() {
		c, old := a.columns.byName[signal.Name], signal.Spec
		if signal.Spec = a.specs.byType[old.Type]; !isSeries || c == nil || !c.isChanged {
			continue
		}
		changed := a.specs.signal(c.channel())
		signal.Spec, signal.Values = changed.Spec, extend.Converted(signal.Values, old.DType, c.dtype)
		if changed.Metadata != nil {
			maps.Copy(changed.Metadata, signal.Metadata)
			signal.Metadata = changed.Metadata
		}
	}
}

// planPadding makes the specs ready for what [adder.respec] and [adder.pad] will put in them.
func (a *adder) planPadding() {
	series := a.survey.series
	for _, came := range a.fresh {
		for i := 0; came.continues && i < len(came.Channels); i++ {
			a.columns.byName[came.Channels[i].Name].records++
		}
		if came.continues {
			series++
		}
	}
	// As in an import, only files that continue each other share their columns.
	a.columns.arePadded = len(a.extended) > 0 && a.Pivot == "" && a.ConcatBy == "" && len(a.survey.splits) == 1
	for _, c := range a.columns.order {
		if a.columns.arePadded && c.records < series || c.isChanged && c.isNullable {
			a.specs.allowNulls(a.specs.spec(c.channel()))
		}
	}
}

// pad gives a series the columns that only others have.
func (a *adder) pad(record *timef.Record) {
	source := record.Sources[0]
	if !a.columns.arePadded {
		return
	}
	model, own := source.Signals[0], map[string]*timef.Signal{}
	for _, signal := range source.Signals {
		own[signal.Name] = signal
	}
	isNew := model.ID == 0
	if isNew {
		source.Signals = nil
	}
	for _, c := range a.columns.order {
		signal := own[c.name]
		if signal != nil && !isNew {
			continue
		} else if signal == nil {
			nulls, channel := &release.Splice{DType: c.dtype.Tensor()}, c.channel()
			nulls.Add(nil, 0, model.Values.Len())
			channel.Axis, channel.Values = model.Axis, nulls
			signal = a.specs.signal(channel)
		}
		source.Signals = append(source.Signals, signal)
	}
}

// admit makes a spec allow the nulls and labels of some values. A stored spec cannot change once the copy has begun.
func (s *specs) admit(ctx context.Context, spec *timef.Spec, values timef.Values) error {
	if spec.Missing != nil && spec.DType != timef.Enum {
		return nil
	}
	known := map[string]bool{}
	for _, label := range spec.Categories {
		known[label] = true
	}
	return extend.Each(ctx, values, func(rows *tensor.Tensor) bool {
		if rows.NullCount() > 0 {
			s.allowNulls(spec)
		}
		for i := 0; spec.DType == timef.Enum && i < rows.Len(); i++ {
			if label := tensor.Data[string](rows)[i]; !rows.IsNull(i) && !known[label] {
				known[label], spec.Categories = true, append(slices.Clip(spec.Categories), label)
			}
		}
		return true
	})
}
