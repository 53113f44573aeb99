package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/ingest/extend"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// survey is what one pass over the base has found out about the arrivals.
type survey struct {
	// table is the first arrival that may continue a record. All such have its keys.
	table *arrival
	// byKey and byFile have the stored records that share the keys or the file's name of some arrival.
	byKey, byFile map[string][]*timef.Record
	// byContent has the latter by file and checksum, until an arrival is found to repeat them.
	byContent map[string]map[xxh3.Uint128][]*timef.Record
	// splits are those of the series of both sides, and fields the names that the arrivals have.
	splits, fields map[string]bool
	// series counts the stored records that have the keys.
	series int
}

func (a *adder) surveyBase(ctx context.Context) error {
	s := &a.survey
	s.byKey, s.byFile, s.byContent = map[string][]*timef.Record{}, map[string][]*timef.Record{}, map[string]map[xxh3.Uint128][]*timef.Record{}
	s.splits, s.fields, a.columns.byName = map[string]bool{}, map[string]bool{}, map[string]*column{}
	descriptors := descriptorsOf(a.base)
	for _, came := range a.arrivals {
		s.byFile[came.fileName()] = nil
		for _, field := range came.Fields {
			s.fields[field.Name] = true
		}
		if came.continues {
			s.table = cmp.Or(s.table, came)
			came.key = a.keyOf(func(name string) string {
				return facts.SameText(came.field(name), descriptors[name].ValueType == "str")
			})
			s.byKey[came.key], s.splits[came.split()] = nil, true
		}
	}
	for record, err := range storedRecords(ctx, a.base, a.removed) {
		if err != nil {
			return err
		}
		if err := a.surveyRecord(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

func (a *adder) surveyRecord(ctx context.Context, record *timef.Record) error {
	s := &a.survey
	for _, signal := range record.Signals() {
		a.specs.adopt(signal)
	}
	if file := fieldText(record, facts.FileField); hasKey(s.byFile, file) {
		s.byFile[file] = append(s.byFile[file], record)
	}
	if a.isSeries(record) {
		key := a.keyOf(func(name string) string { return fieldText(record, name) })
		if hasKey(s.byKey, key) {
			s.byKey[key] = append(s.byKey[key], record)
		}
		s.series, s.splits[a.splitOf(record)] = s.series+1, true
		a.columns.observe(record)
	}
	kept := &facts.Record{Record: &raw.Record{}, IsStored: true}
	for _, field := range storedFields(record) {
		value, err := field.Value.Read(ctx)
		if err != nil {
			return err
		}
		kept.Fields = append(kept.Fields, raw.Field{Name: field.Name, Value: value})
	}
	kept.Stored = len(kept.Fields)
	return a.facts.Add(record.ID, kept, timef.Window{})
}

func hasKey[V any](m map[string]V, key string) bool {
	_, found := m[key]
	return found
}

// isSeries reports whether a stored record is of the kind that the added rows can continue.
func (a *adder) isSeries(record *timef.Record) bool {
	table := a.survey.table
	switch {
	case table == nil || len(record.Sources) != 1 || len(record.Sources[0].Signals) == 0:
		return false
	case !a.joins(table.Series):
		return fieldText(record, facts.FileField) == table.fileName() && a.sharesNames(record, table)
	case len(table.Series.Rules.Series) > 0:
		return slices.ContainsFunc(table.Series.Rules.Series, func(key string) bool { return !record.Field(key).IsZero() })
	}
	return record.Sources[0].Name == table.format || slices.ContainsFunc(record.Signals(), func(signal *timef.Signal) bool {
		return slices.ContainsFunc(table.Channels, func(c raw.Channel) bool { return c.Name == signal.Name })
	})
}

// sharesNames reports whether a stored record agrees with the fields in an arrival's path, such as a folder site=a.
func (a *adder) sharesNames(record *timef.Record, came *arrival) bool {
	named, _ := a.sources.NameFields(came.file) // It has been read with them.
	return !slices.ContainsFunc(named, func(field raw.Field) bool {
		stored := record.Field(field.Name)
		return !stored.IsZero() && fieldText(record, field.Name) != facts.SameText(came.field(field.Name), stored.Kind() == timef.ValueText)
	})
}

func (a *adder) keyOf(text func(field string) string) string {
	var key strings.Builder
	for _, name := range a.survey.table.Series.Keys {
		key.WriteString(text(name) + "\x00")
	}
	return key.String()
}

func (came *arrival) fileName() string { return facts.SameText(came.field(facts.FileField), true) }

func (came *arrival) split() string {
	return cmp.Or(raw.ParseSplit(facts.SameText(came.field(facts.SplitField), true)), came.Series.Split)
}

func (a *adder) splitOf(record *timef.Record) string {
	switch split := raw.ParseSplit(fieldText(record, facts.SplitField)); {
	case split != "":
		return split
	case a.earlier != nil && a.earlier.Split != "":
		return a.earlier.Split
	}
	return raw.SplitOf(fileOf(record, "").Stem())
}

// place finds out whether an arrival continues a stored record, repeats one, or is new.
func (a *adder) place(ctx context.Context, came *arrival) error {
	if !came.continues || came.Series.Frame == 0 && a.earlier == nil {
		if repeats, err := a.repeatsStored(ctx, came); repeats || err != nil {
			return err
		}
	}
	if came.continues {
		stored, err := a.continued(came)
		if err != nil {
			return err
		} else if stored != nil {
			return a.extend(ctx, stored, came)
		}
	}
	if came.Series != nil && came.Series.Frame != 0 && !a.joins(came.Series) {
		a.notes.AddFor(came.file.Name, "a table without a key makes a record of its own; with --concat it would extend a stored one")
	}
	a.fresh = append(a.fresh, came)
	return nil
}

// continued returns the stored record that an arrival continues, or nil.
func (a *adder) continued(came *arrival) (*timef.Record, error) {
	var candidates []*timef.Record
	for _, record := range a.survey.byKey[came.key] {
		isAlike, err := a.hasFrame(record, came.Series.Frame)
		switch {
		case err != nil:
			return nil, err
		case a.splitOf(record) != came.split():
			a.notes.AddFor(came.file.Name, "files whose split differs stay apart")
		case !isAlike && a.Timezone != "" && record.Clock.Zoneless && a.joins(came.Series):
			return nil, errors.New("the stored times have no zone, so rows with --timezone cannot continue them; import all files again with --timezone")
		case !isAlike:
			a.notes.AddFor(came.file.Name, "files with another kind of time than the stored records stay apart; if only one side has a zone, give --timezone")
		case a.joins(came.Series) || timesOf(record).Start == came.first():
			candidates = append(candidates, record)
		}
	}
	if len(candidates) < 2 {
		return cmp.Or(append(candidates, nil)...), nil
	}
	// The import kept overlapping files apart, so only the name of one or a place of its own in time can choose.
	if i := slices.IndexFunc(candidates, func(r *timef.Record) bool { return fieldText(r, facts.FileField) == came.fileName() }); i >= 0 {
		return candidates[i], nil
	}
	chosen := candidates[0]
	for _, record := range candidates[1:] {
		if start := timesOf(record).Start; start <= came.first() && start > timesOf(chosen).Start {
			chosen = record
		}
	}
	own := timesOf(chosen)
	if slices.ContainsFunc(candidates, func(r *timef.Record) bool {
		return r != chosen && timesOf(r).Start < own.End && own.Start < timesOf(r).End
	}) {
		a.notes.AddFor(came.file.Name, "rows that could continue several stored records, whose times overlap, make a record of their own")
		return nil, nil
	}
	return chosen, nil
}

func timesOf(record *timef.Record) timef.Window {
	signal, zero := record.Signals()[0], extend.ZeroOf(record.Clock.Start, record.Metadata)
	window, _ := signal.Window()
	return timef.Window{Start: zero + window.Start, End: zero + window.End}
}

func (came *arrival) first() int64 {
	window, _ := came.Channels[0].Axis.Window(1)
	return extend.ZeroOf(came.Start, came.Metadata) + window.Start
}

// hasFrame reports whether a stored record counts its time in a frame.
func (a *adder) hasFrame(record *timef.Record, frame stamp.Frame) (bool, error) {
	switch clock := record.Clock; {
	case clock.Start != nil || frame == stamp.Zoneless || frame == stamp.UTC:
		return clock.Start != nil && (clock.Zoneless && frame == stamp.Zoneless || !clock.Zoneless && frame == stamp.UTC), nil
	case a.earlier != nil:
		return a.earlier.Frame == frame, nil
	case frame == stamp.Steps:
		return false, errors.New("the dataset does not say which step numbers its rows had; import all files again")
	}
	return frame == 0 || record.Signals()[0].Axis.Kind != timef.AxisOrdinal, nil
}

// repeatsStored reports whether a stored record has the file's name, the times and the values of an arrival.
func (a *adder) repeatsStored(ctx context.Context, came *arrival) (bool, error) {
	file, s := came.fileName(), &a.survey
	if s.byFile[file] == nil {
		return false, nil
	}
	if s.byContent[file] == nil {
		s.byContent[file] = map[xxh3.Uint128][]*timef.Record{}
		for _, record := range s.byFile[file] {
			var channels []raw.Channel
			for _, signal := range record.Signals() {
				channels = append(channels, raw.Channel{Name: signal.Name, Axis: signal.Axis, Values: signal.Values})
			}
			sum, err := contentOf(ctx, extend.ZeroOf(record.Clock.Start, record.Metadata), channels)
			if err != nil {
				return false, err
			}
			s.byContent[file][sum] = append(s.byContent[file][sum], record)
		}
	}
	sum, err := contentOf(ctx, extend.ZeroOf(came.Start, came.Metadata), came.Channels)
	equal := s.byContent[file][sum]
	i := slices.IndexFunc(equal, func(record *timef.Record) bool { return a.sharesNames(record, came) })
	if err != nil || i < 0 {
		return false, err
	}
	s.byContent[file][sum] = slices.Delete(equal, i, i+1)
	a.notes.AddFor(came.file.Name, "records that the dataset has already add nothing")
	return true, nil
}

// contentOf returns a checksum that does not depend on dtypes, or on what a null hides.
func contentOf(ctx context.Context, zero int64, channels []raw.Channel) (xxh3.Uint128, error) {
	hash := xxh3.New()
	for _, c := range channels {
		n := c.Values.Len()
		window, _ := c.Axis.Window(n)
		fmt.Fprintf(hash, "%q %d %d %v", c.Name, n, zero, window)
		err := extend.Each(ctx, c.Values, func(rows *tensor.Tensor) bool {
			if rows.DType() != tensor.String {
				rows, _ = rows.Cast(tensor.Float64)
			}
			if rows.NullCount() > 0 {
				_, _ = hash.Write(block.View[byte](rows.Validity()))
				blank := tensor.Zeros(rows.DType(), rows.Row(0).Size())
				rows = rows.Clone()
				for i := range rows.Len() {
					if rows.IsNull(i) {
						tensor.Copy(rows, i*blank.Size(), blank, 0, blank.Size())
					}
				}
			}
			_, _ = hash.Write(extend.Bytes(rows.WithValidity(nil)))
			return true
		})
		if err != nil {
			return xxh3.Uint128{}, err
		}
	}
	return hash.Sum128(), nil
}

// checkRewritten refuses a new record that nothing but its values would tell from a stored one.
func (a *adder) checkRewritten() error {
	identity := func(zero int64, file string, fields []string, text func(string) string) string {
		for _, name := range fields {
			file += "\x00" + text(name)
		}
		return fmt.Sprint(zero, file)
	}
	descriptors, names := descriptorsOf(a.base), slices.Sorted(maps.Keys(a.survey.fields))
	unrepeated := map[string]*timef.Record{}
	for file, bySum := range a.survey.byContent {
		for _, record := range slices.Concat(slices.Collect(maps.Values(bySum))...) {
			text := func(name string) string { return fieldText(record, name) }
			id := identity(extend.ZeroOf(record.Clock.Start, record.Metadata), path.Join(text(facts.FolderField), file), names, text)
			if other := unrepeated[id]; other == nil || record.ID < other.ID {
				unrepeated[id] = record
			}
		}
	}
	for _, came := range a.fresh {
		text := func(name string) string {
			return facts.SameText(came.field(name), descriptors[name].ValueType == "str")
		}
		id := identity(extend.ZeroOf(came.Start, came.Metadata), path.Join(text(facts.FolderField), came.fileName()), names, text)
		if stored := unrepeated[id]; stored != nil {
			return came.fault(fmt.Errorf("the stored record %d has the same file name, start and fields, but other values; "+
				"replace it with --remove %[1]d, or rename the file if it is another recording", stored.ID))
		}
	}
	return nil
}
