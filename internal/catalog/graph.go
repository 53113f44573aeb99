package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// GraphOptions say how much a graph builds.
type GraphOptions struct {
	// WithoutAnnotations leaves out the annotations of records, sources and signals.
	WithoutAnnotations bool
	// Shallow builds the records, signals and parents that tasks refer to with an ID and nothing else.
	Shallow bool
	// Recycled serves a scan that looks at each task once. Tasks are built in it, and last until it is used again. They
	// have no key, and only the modalities that are stored.
	Recycled *TaskMemory
}

// Graph builds objects, each at most once, so that what refers to one thing shares one object.
// It is for one goroutine.
type Graph struct {
	c       *Catalog
	storage Storage
	options GraphOptions

	records     byID[timef.Record]
	signals     byID[timef.Signal]
	annotations byID[timef.Annotation]
	tasks       byID[timef.Task]
	clocks      byID[timef.Clock]
	axes        byID[timef.Axis]
	labelSets   map[*timef.LabelSet]*timef.LabelSet // from the catalog's to this graph's copy

	names            interner
	prompts, answers map[string]timef.Value // the first few, since tasks often share a handful
	specs            *specReader
	metadata         metadataDecoder
}

// NewGraph starts an empty graph.
func (c *Catalog) NewGraph(storage Storage, options GraphOptions) *Graph {
	return &Graph{
		c: c, storage: storage, options: options, names: interner{}, specs: newSpecReader(),
		labelSets: map[*timef.LabelSet]*timef.LabelSet{}, prompts: map[string]timef.Value{}, answers: map[string]timef.Value{},
		metadata: metadataDecoder{sharesAll: options.Recycled != nil},
	}
}

// shedCache is told of the objects about to be read. DuckDB keeps every block that it has read, up to its limit, and a
// stream never comes back to one.
func (c *Catalog) shedCache(objects int) error {
	const everyObjects, keptBytes = 1 << 14, 12 << 20
	// Parquet tables have been loaded, and would be written to disk.
	if c.source.Manifest.Files.Tables != nil || c.objectsRead.Add(int64(objects)) < everyObjects {
		return nil
	}
	c.objectsRead.Store(0)
	return c.db.Shed(keptBytes)
}

// Adopt makes the graph use a record that was built earlier.
func (g *Graph) Adopt(record *timef.Record) {
	g.records.put(record.ID, record)
	for _, signal := range record.Signals() {
		g.signals.put(signal.ID, signal)
	}
	for annotation := range record.AllAnnotations() {
		g.annotations.put(annotation.ID, annotation)
	}
}

// Records returns a record for each ID.
func (g *Graph) Records(ctx context.Context, ids []int64) ([]*timef.Record, error) {
	if err := g.c.shedCache(len(ids)); err != nil {
		return nil, err
	}
	if err := g.loadRecords(ctx, absent(&g.records, ids)); err != nil {
		return nil, err
	}
	return pick(&g.records, timef.KindRecord, ids)
}

// Signals returns a signal for each ID, and the record that holds it.
func (g *Graph) Signals(ctx context.Context, ids []int64) ([]*timef.Signal, []*timef.Record, error) {
	owners, err := g.loadOwnersOfSignals(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	signals, err := pick(&g.signals, timef.KindSignal, ids)
	records := make([]*timef.Record, len(signals))
	for i, signal := range signals {
		records[i] = g.records.get(owners[signal.ID])
	}
	return signals, records, err
}

func (g *Graph) loadOwnersOfSignals(ctx context.Context, ids []int64) (map[int64]int64, error) {
	owners := map[int64]int64{}
	if len(ids) == 0 {
		return owners, nil
	}
	err := g.c.each(ctx, "SELECT signal_id, record_id FROM signals JOIN sources USING (source_id) WHERE "+among("signal_id", ids),
		func(row *duck.Rows) error {
			owners[row.Int(0)] = row.Int(1)
			return nil
		})
	if err != nil {
		return nil, err
	}
	return owners, g.loadRecords(ctx, absent(&g.records, slices.Collect(maps.Values(owners))))
}

// absent returns the distinct IDs that have no object yet.
func absent[T any](built *byID[T], ids []int64) []int64 {
	missing := make([]int64, 0, len(ids))
	for _, id := range ids {
		if built.get(id) == nil {
			missing = append(missing, id)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func pick[T any](built *byID[T], kind timef.Kind, ids []int64) ([]*T, error) {
	objects := make([]*T, len(ids))
	for i, id := range ids {
		if err := checkPositive(id); err != nil {
			return nil, err
		}
		if objects[i] = built.get(id); objects[i] == nil {
			return nil, notFound(kind, "with ID %d", id)
		}
	}
	return objects, nil
}

// wrong returns the error of a stored object that breaks a rule, or nil if err is.
func (c *Catalog) wrong(kind string, id int64, err error) error {
	if err == nil {
		return nil
	}
	return c.corrupt("%s %d: %s", kind, id, err.Error())
}

var errRepeatedID = errors.New("its ID is used twice")

func (g *Graph) loadRecords(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	var records []*timef.Record
	err := g.c.each(ctx, "SELECT record_id, key, time_span_start_us, time_span_end_us, metadata, "+clockColumns+
		" FROM records WHERE "+among("record_id", ids), func(row *duck.Rows) (err error) {
		record := &timef.Record{ID: row.Int(0), Key: row.Text(1), Clock: g.shareClock(readClock(row, 5))}
		if g.records.get(record.ID) != nil {
			return g.c.wrong("record", record.ID, errRepeatedID)
		}
		if !row.IsNull(2) || !row.IsNull(3) {
			record.TimeSpan = &timef.Window{Start: row.Int(2), End: row.Int(3)}
		}
		record.Metadata, _, err = g.metadata.decode(row.Bytes(4))
		g.records.put(record.ID, record)
		records = append(records, record)
		return g.c.wrong("record", record.ID, err)
	})
	if err != nil {
		return err
	}
	sources, err := g.loadSources(ctx, ids)
	if err != nil {
		return err
	}
	signalIDs, err := g.loadSignals(ctx, sources)
	if err != nil {
		return err
	}
	if !g.options.WithoutAnnotations {
		if err := g.annotateRecords(ctx, ids, sources, signalIDs); err != nil {
			return err
		}
	}
	for _, record := range records {
		if len(record.Sources) > 0 { // timenet reads a record without sources, and so do we.
			if err := record.Validate(); err != nil {
				return g.c.wrong("record", record.ID, err)
			}
		}
	}
	return nil
}

func (g *Graph) shareClock(clock timef.Clock) *timef.Clock {
	known := g.clocks.get(clock.ID)
	if known == nil || known.Zoneless != clock.Zoneless || known.Zone != clock.Zone || (known.Start == nil) != (clock.Start == nil) ||
		clock.Start != nil && *known.Start != *clock.Start {
		known = &clock
		g.clocks.put(clock.ID, known)
	}
	return known
}

func (g *Graph) loadSources(ctx context.Context, recordIDs []int64) (map[int64]*timef.Source, error) {
	type placed struct {
		source         *timef.Source
		record, parent int64
	}
	var rows []placed
	sources, recordOf := map[int64]*timef.Source{}, map[int64]int64{}
	err := g.c.each(ctx, "SELECT source_id, key, record_id, parent_source_id, name, metadata FROM sources WHERE "+
		among("record_id", recordIDs)+" ORDER BY source_id", func(row *duck.Rows) (err error) {
		source := &timef.Source{ID: row.Int(0), Key: row.Text(1), Name: g.names.text(row, 4)}
		if sources[source.ID] != nil {
			return g.c.wrong("source", source.ID, errRepeatedID)
		}
		source.Metadata, _, err = g.metadata.decode(row.Bytes(5))
		sources[source.ID], recordOf[source.ID] = source, row.Int(2)
		rows = append(rows, placed{source, row.Int(2), row.Int(3)})
		return g.c.wrong("source", source.ID, err)
	})
	if err != nil {
		return nil, err
	}
	var reached []*timef.Source
	for _, row := range rows {
		switch record := g.records.get(row.record); {
		case record == nil:
			return nil, g.c.corrupt("source %d belongs to record %d, which does not exist", row.source.ID, row.record)
		case row.parent == 0:
			record.Sources, reached = append(record.Sources, row.source), append(reached, row.source)
		case recordOf[row.parent] != row.record:
			return nil, g.c.corrupt("source %d has the parent %d, which its record lacks", row.source.ID, row.parent)
		default:
			sources[row.parent].Sources = append(sources[row.parent].Sources, row.source)
		}
	}
	for i := 0; i < len(reached); i++ {
		reached = append(reached, reached[i].Sources...)
		delete(recordOf, reached[i].ID)
	}
	if len(recordOf) > 0 {
		return nil, g.c.corrupt("source %d lies in or below a cycle of sources", slices.Min(slices.Collect(maps.Keys(recordOf))))
	}
	return sources, nil
}
