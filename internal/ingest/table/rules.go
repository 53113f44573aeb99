package table

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
)

// rules returns what the files have settled so far. The recorder adds the rest.
func (e *evidence) rules(s *stack) *raw.Rules {
	first := s.files[0]
	rules := &raw.Rules{
		Decimal: e.mark(), Split: raw.ParseSplit(first.kind.split), Frame: first.kind.frame, Missing: map[string][]float64{},
		Stride: timeline.GCD(s.stride, s.opts.Earlier.Stride), Ranges: map[string][2]float64{},
		Counters: slices.Sorted(maps.Keys(e.counters)), HasHeader: !e.headless, ClockDigits: max(e.digits, s.opts.Earlier.ClockDigits),
	}
	if slices.ContainsFunc(s.files, func(f *stackedFile) bool { return f.kind.split != first.kind.split }) {
		rules.Split = ""
	}
	if layout := e.dateLayout(); layout != nil {
		rules.DateOrder = strings.ReplaceAll(layout.ChosenOrder(), " ", "-")
	}
	for _, key := range first.keys {
		if key.isOwn {
			rules.Series = append(rules.Series, key.name)
		}
	}
	for _, column := range e.columns {
		if column.class == classText {
			rules.Text = append(rules.Text, column.name)
		}
	}
	return rules
}

// followEarlier gives the columns the parts that they have in the dataset.
func (e *evidence) followEarlier(earlier *raw.Rules) error {
	if earlier.HasHeader && e.headless {
		return errors.New("it has no header, unlike the dataset's files, so its columns cannot be matched; give it the header")
	}
	for _, name := range earlier.Counters {
		e.counters[name] = true
	}
	for _, column := range e.columns {
		column.isText = column.isText || slices.Contains(earlier.Text, column.name)
		column.measures = column.measures && !slices.Contains(earlier.Counters, column.name)
	}
	return nil
}

// earlierLayout returns the order of day and month in the dataset that the files are added to, or nil.
func earlierLayout(opts *raw.Options) *stamp.Layout {
	if opts.Earlier.DateOrder == "" {
		return nil
	}
	layout, _ := stamp.NewLayout(opts.Earlier.DateOrder, nil) // An unknown one settles nothing.
	return layout
}

func (r *recorder) describe(s *series) *raw.Series {
	first := r.files[s.files[0]]
	described := &raw.Series{Split: raw.ParseSplit(first.kind.split), Frame: first.kind.frame, Rules: r.rules}
	described.SpelledTwice = len(r.spelledTwice) > 0
	for _, key := range first.keys {
		described.Keys = append(described.Keys, key.name)
	}
	for _, field := range r.fields {
		described.Fields = append(described.Fields, field.name)
	}
	for _, file := range s.files {
		described.Files = append(described.Files, r.files[file].File)
	}
	return described
}

// storedStamps are the times of some rows of a store.
type storedStamps struct {
	store *spill.Store
	slot  int
	rows  rowSet
}

func (s *storedStamps) Len() int64 { return s.rows.len() }

func (s *storedStamps) Read(_ context.Context, start, end int64) ([]int64, error) {
	times := make([]int64, end-start)
	return times, s.rows.read(s.store, s.slot, start, spill.View[uint64](times))
}
