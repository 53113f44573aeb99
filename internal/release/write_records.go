package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// claim gives an object the next ID and its key, unless it has them, and keeps the counter ahead of all IDs.
func claim(id *int64, key *string, last *int64) {
	if *id == 0 {
		*id = *last + 1
	}
	*last = max(*last, *id)
	if *key == "" {
		*key = catalog.GeneratedKey(*id)
	}
}

// AddRecord stores a record with its sources, signals, values and annotations.
func (w *Writer) AddRecord(ctx context.Context, record *timef.Record) error {
	if err := w.checkRecord(record); err != nil {
		return err
	}
	return w.write(func() error { return w.addRecord(ctx, record) })
}

func (w *Writer) checkRecord(record *timef.Record) error {
	if record == nil {
		return timef.Errorf(timef.ErrInvalid, "the record is nil")
	}
	if err := record.Validate(); err != nil {
		return named("record", record.Key, cmp.Or(record.ID, w.last.Record+1), err)
	}
	for _, signal := range record.Signals() {
		if _, err := w.schema.checkSpec(signal.Spec, w.opts.Infer); err != nil {
			return named("record", record.Key, cmp.Or(record.ID, w.last.Record+1), fmt.Errorf("signal %q: %w", signal.Name, err))
		}
	}
	return nil
}

// named says which object an error is about.
func named(kind, key string, id int64, err error) error {
	switch {
	case err == nil:
		return nil
	case key != "" && key != catalog.GeneratedKey(id):
		return fmt.Errorf("%s %q: %w", kind, key, err)
	}
	return fmt.Errorf("%s %d: %w", kind, id, err)
}

func (w *Writer) addRecord(ctx context.Context, record *timef.Record) error {
	claim(&record.ID, &record.Key, &w.last.Record)
	if record.Clock == nil {
		record.Clock = &timef.Clock{}
	}
	if record.Clock.ID == 0 { // A clock with its record's ID costs nothing in 0.11.
		record.Clock.ID = max(record.ID, w.last.Clock+1)
	}
	w.last.Clock = max(w.last.Clock, record.Clock.ID)
	err := w.builder.AddRecord(record)
	if err == nil {
		err = w.annotate(ctx, timef.KindRecord, record.ID, record.Annotations)
	}
	if err == nil {
		err = w.addSources(ctx, w.startRecord(record), record.Sources, 0)
	}
	w.values.EndRecord()
	w.modalities.add(record)
	return named("record", record.Key, record.ID, err)
}

// recordState is what the signals of one record have in common while they are written.
type recordState struct {
	id   int64
	axes map[*timef.Axis]int64
	// positions is nil if the signals' IDs ascend, and so give their order.
	positions map[*timef.Signal]int
}

func (w *Writer) startRecord(record *timef.Record) *recordState {
	state, signals := &recordState{id: record.ID, axes: map[*timef.Axis]int64{}}, record.Signals()
	for _, signal := range signals {
		claim(&signal.ID, &signal.Key, &w.last.Signal)
	}
	if !slices.IsSortedFunc(signals, func(a, b *timef.Signal) int { return cmp.Compare(a.ID, b.ID) }) {
		state.positions = map[*timef.Signal]int{}
		for i, signal := range signals {
			state.positions[signal] = i + 1
		}
	}
	return state
}

func (w *Writer) addSources(ctx context.Context, record *recordState, sources []*timef.Source, parentID int64) error {
	for _, source := range sources {
		claim(&source.ID, &source.Key, &w.last.Source)
		err := cmp.Or(w.builder.AddSource(source, record.id, parentID), w.annotate(ctx, timef.KindSource, source.ID, source.Annotations))
		if err != nil {
			return fmt.Errorf("source %q: %w", source.Name, err)
		}
		for _, signal := range source.Signals {
			if err := w.addSignal(ctx, record, signal, source.ID); err != nil {
				return fmt.Errorf("signal %q: %w", signal.Name, err)
			}
		}
		if err := w.addSources(ctx, record, source.Sources, source.ID); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addSignal(ctx context.Context, record *recordState, signal *timef.Signal, sourceID int64) error {
	state, err := w.schema.addSpec(signal.Spec, w.opts.Infer)
	if err != nil {
		return err
	}
	if record.axes[signal.Axis] == 0 {
		if record.axes[signal.Axis], err = w.builder.AddAxis(ctx, signal.Axis); err != nil {
			return err
		}
	}
	stored, err := w.storeValues(ctx, signal, &state.spec)
	if err != nil {
		return err
	}
	if stored.NullCount > 0 && !state.nullable && !w.opts.Infer {
		return timef.Errorf(timef.ErrInvalid, "%d timesteps are null, and its spec %q allows none; set the spec's Missing",
			stored.NullCount, state.spec.Type)
	}
	state.nullable = state.nullable || stored.NullCount > 0
	placed := catalog.PlacedSignal{
		SourceID: sourceID, AxisID: record.axes[signal.Axis], Position: record.positions[signal], Spec: &state.spec,
		SpecNumber: state.number, Stored: stored,
	}
	if err := w.builder.AddSignal(ctx, signal, placed); err != nil {
		return err
	}
	return w.annotate(ctx, timef.KindSignal, signal.ID, signal.Annotations)
}

// suits reports whether the files read the same under another spec. It may have further categories, and in Parquet
// allow nulls. Zarr would lack the array that marks them.
func (v *storedValues) suits(spec *timef.Spec) bool {
	own := v.spec
	inParquet := v.r.files.locations[v.chunks[0].File].Backend == timef.BackendParquet
	return own.DType == spec.DType && slices.Equal(own.Shape, spec.Shape) &&
		slices.Equal(own.Categories, spec.Categories[:min(len(own.Categories), len(spec.Categories))]) &&
		((own.Missing == nil) == (spec.Missing == nil) || own.Missing == nil && inParquet)
}

func (w *Writer) storeValues(ctx context.Context, signal *timef.Signal, spec *timef.Spec) (catalog.StoredValues, error) {
	if stored, ok := signal.Values.(*storedValues); ok && stored.suits(spec) {
		if reused, ok, err := w.reuse.values(ctx, stored, spec.Type); ok || err != nil {
			return reused, err
		}
	}
	series := values.Series{Spec: spec, Key: signal.Key, Name: signal.Name, Values: signal.Values}
	if splice, ok := signal.Values.(*Splice); ok {
		return w.storeSplice(ctx, series, splice)
	}
	return w.encode(ctx, series)
}

func (w *Writer) encode(ctx context.Context, series values.Series) (catalog.StoredValues, error) {
	written, err := w.values.Append(ctx, series)
	stored := catalog.StoredValues{NullCount: written.NullCount, Chunks: make([]catalog.Chunk, len(written.Chunks))}
	for i, chunk := range written.Chunks {
		stored.Chunks[i] = catalog.Chunk{Place: catalog.Place{Path: chunk.Path}, Major: chunk.Major, Minor: chunk.Minor, Len: chunk.Len}
	}
	return stored, err
}

// Annotate adds annotations to the dataset, whose ID is ignored, or to a record, source, signal or task that is
// added before or after.
func (w *Writer) Annotate(ctx context.Context, kind timef.Kind, ownerID int64, annotations ...*timef.Annotation) error {
	if !slices.Contains([]timef.Kind{timef.KindDataset, timef.KindRecord, timef.KindSource, timef.KindSignal, timef.KindTask}, kind) {
		return timef.Errorf(timef.ErrInvalid, "annotations are added to the Dataset, a Record, a Source, a Signal or a Task, not a %s", kind)
	}
	for _, annotation := range annotations {
		if err := annotation.Validate(); err != nil {
			return err
		}
		w.looseEvents = w.looseEvents || annotation.Span != nil
		if kind == timef.KindDataset && annotation.Span != nil {
			return timef.Errorf(timef.ErrInvalid, "annotation %q: the dataset has no time, so its annotations have no span", annotation.Name)
		}
	}
	if kind == timef.KindRecord && w.lineage.held[ownerID] != nil {
		return w.annotateHeld(w.lineage.held[ownerID], annotations)
	}
	return w.write(func() error { return w.annotate(ctx, kind, ownerID, annotations) })
}

func (w *Writer) annotate(ctx context.Context, kind timef.Kind, ownerID int64, annotations []*timef.Annotation) error {
	// 0.11 describes the annotations of records only, so what it holds may be more than schema 3 can describe.
	below := (kind == timef.KindSource || kind == timef.KindSignal) && w.opts.Format == timef.FormatSchema3
	for _, annotation := range annotations {
		if kind == timef.KindRecord || below {
			if err := w.schema.addAnnotation(annotation); err != nil && !w.copying {
				return err
			}
		}
		claim(&annotation.ID, &annotation.Key, &w.last.Annotation)
		if err := w.builder.AddAnnotation(ctx, kind, ownerID, annotation); err != nil {
			return fmt.Errorf("annotation %q: %w", annotation.Name, err)
		}
	}
	return nil
}
