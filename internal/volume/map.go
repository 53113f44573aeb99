package volume

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/volume/column"
	"github.com/timeloom/timeloom/timef"
)

// The choices of [MapOptions.Missing].
const (
	missingError = "error"
	missingBlank = "blank"
	missingDrop  = "drop"
)

// A Map translates IDs, keys or nodes from one dataset to a related one. It needs a call of Close.
type Map struct {
	// find gives "" for what the second dataset lacks.
	find     column.Translate
	noun     string
	from, to string
	missing  string
	readers  []*release.Reader
}

// OpenMap relates any two of a work, its volumes and its collections.
func OpenMap(ctx context.Context, from, to string, opts MapOptions) (m *Map, err error) {
	missing := cmp.Or(opts.Missing, missingError)
	if !slices.Contains([]string{missingError, missingBlank, missingDrop}, missing) {
		return nil, invalid("missing is %q, and must be %s, %s or %s", missing, missingError, missingBlank, missingDrop)
	}
	open := openReleaseMap
	if fabric.IsDataset(from) {
		open = openFabricMap
	}
	if m, err = open(ctx, from, to, &opts); err != nil {
		return nil, err
	}
	m.from, m.to, m.missing = from, to, missing
	return m, nil
}

// Close releases the datasets.
func (m *Map) Close() error {
	closeAll(m.readers)
	return nil
}

// Translate returns what each item is in the second dataset, or "" if it is missing there and that is allowed.
// An item that the first dataset lacks is always an error.
func (m *Map) Translate(ctx context.Context, items []string) ([]string, error) {
	found, err := m.find(ctx, items)
	if err != nil {
		return nil, err
	}
	if at := slices.Index(found, ""); at >= 0 && m.missing == missingError {
		return nil, timef.Errorf(timef.ErrNotFound, "%s %s of %s is not in %s; allow that with --missing blank or --missing drop", m.noun, items[at], m.from, m.to)
	}
	return found, nil
}

// Rewrite copies a results file, delimited text or JSON Lines, with one column translated and all else unchanged.
// Without the name of a column, each line is one item.
func (m *Map) Rewrite(ctx context.Context, out io.Writer, in io.Reader, columnName string) error {
	var translateErr error
	err := column.Rewrite(ctx, out, in, func(ctx context.Context, items []string) (found []string, _ error) {
		found, translateErr = m.Translate(ctx, items)
		return found, translateErr
	}, column.Options{Name: columnName, DropUnmatched: m.missing == missingDrop})
	return cmp.Or(translateErr, withKind(err))
}

// A releaseMap finds the objects of one kind in another release.
type releaseMap struct {
	from, to *release.Reader
	move     *translation
	kind     kind
	entity   timef.Kind
	keysOnly bool
}

func openReleaseMap(ctx context.Context, from, to string, opts *MapOptions) (_ *Map, err error) {
	m := &releaseMap{kind: recordKind, entity: timef.KindRecord, keysOnly: opts.Keys}
	switch opts.Kind {
	case "", "record", "position":
	case "signal":
		m.kind, m.entity = signalKind, timef.KindSignal
	case "task":
		m.kind, m.entity = taskKind, timef.KindTask
	default:
		return nil, invalid("kind is %q, and must be record, signal, task or position", opts.Kind)
	}
	readers, err := openReleases(ctx, opts.Registry, opts.SourcesRoot, from, to)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			closeAll(readers)
		}
	}()
	m.from, m.to = readers[0], readers[1]
	if m.move, err = relate(ctx, m.from, m.to); err != nil {
		return nil, err
	}
	find := column.Translate(m.find)
	if opts.Kind == "position" {
		if find, err = m.byPosition(ctx); err != nil {
			return nil, err
		}
	}
	return &Map{find: find, noun: cmp.Or(opts.Kind, "record"), readers: readers}, nil
}

// find answers an ID with an ID, and a key with a key.
func (m *releaseMap) find(ctx context.Context, items []string) ([]string, error) {
	ids, isKey := make([]int64, len(items)), make([]bool, len(items))
	var keys []string
	for i, item := range items {
		id, isID := parseID(item)
		if ids[i], isKey[i] = id, !isID || m.keysOnly; isKey[i] {
			keys = append(keys, item)
		}
	}
	ofKeys, err := m.from.IDsOfKeys(ctx, m.entity, keys)
	if err == nil {
		for i := range ids {
			if isKey[i] {
				ids[i], ofKeys = ofKeys[0], ofKeys[1:]
			}
		}
		err = m.from.CheckIDs(ctx, m.entity, ids)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.from.Dir().Location(), err)
	}
	ids = m.move.ids(m.kind, ids)
	present, err := m.to.KeysOfIDs(ctx, m.entity, ids)
	found := make([]string, len(items))
	for i, id := range ids {
		if key, ok := present[id]; ok && isKey[i] {
			found[i] = key
		} else if ok {
			found[i] = strconv.FormatInt(id, 10)
		}
	}
	return found, err
}

func (m *releaseMap) byPosition(ctx context.Context) (column.Translate, error) {
	from, fromErr := m.from.RecordIDs(ctx)
	to, toErr := m.to.RecordIDs(ctx)
	positions := make(map[int64]int, len(to))
	for position, id := range to {
		positions[id] = position
	}
	return func(_ context.Context, items []string) ([]string, error) {
		found := make([]string, len(items))
		for i, item := range items {
			position, ok := parseID(item)
			if !ok || position >= int64(len(from)) {
				return nil, timef.Errorf(timef.ErrNotFound, "%s has positions from 0 to %d, not %.40q", m.from.Dir().Location(), len(from)-1, item)
			}
			if other, ok := positions[m.move.id(recordKind, from[position])]; ok {
				found[i] = strconv.Itoa(other)
			}
		}
		return found, nil
	}, cmp.Or(fromErr, toErr)
}

// relate finds the works that two releases have in common. Edits and conversions keep IDs, so another version of a
// work stands in for it, if its records bear that out.
func relate(ctx context.Context, from, to *release.Reader) (*translation, error) {
	source, err := worksOf(ctx, from)
	if err != nil {
		return nil, err
	}
	goal, err := worksOf(ctx, to)
	if err != nil {
		return nil, err
	}
	t := newTranslation(source, goal)
	if slices.ContainsFunc(t.match, func(work int) bool { return work >= 0 }) {
		return t, nil
	}
	for i, w := range source {
		for j, other := range goal {
			if w.Added || other.Added || w.datasetID() != other.datasetID() {
				continue
			}
			t.match[i] = j
			if same, err := haveSameRecords(ctx, from, to, t); err != nil || same {
				progress.Note(ctx, "%s is taken for another version of %s, as the records that were compared agree", other.Name, w.Name)
				return t, err
			}
			t.match[i] = -1
		}
	}
	return nil, invalid("%s and %s are not of one work", from.Dir().Location(), to.Dir().Location())
}

// haveSameRecords compares some of the records that both have: their signals, and the first values of each.
func haveSameRecords(ctx context.Context, from, to *release.Reader, t *translation) (bool, error) {
	const sampleRecords, sampleSteps = 16, 256
	ids, fromErr := from.AllIDs(ctx, timef.KindRecord)
	others, toErr := to.AllIDs(ctx, timef.KindRecord)
	ids = slices.DeleteFunc(ids, func(id int64) bool {
		_, found := slices.BinarySearch(others, t.id(recordKind, id))
		return !found
	})
	var sample []int64
	for i := 0; i < len(ids); i += len(ids)/sampleRecords + 1 {
		sample = append(sample, ids[i])
	}
	if err := cmp.Or(fromErr, toErr); err != nil || len(sample) == 0 {
		return false, err
	}
	ours, fromErr := from.GetRecords(ctx, sample, release.ReadOptions{WithoutAnnotations: true})
	theirs, toErr := to.GetRecords(ctx, t.ids(recordKind, sample), release.ReadOptions{WithoutAnnotations: true})
	err := cmp.Or(fromErr, toErr)
	same := err == nil && slices.EqualFunc(ours, theirs, func(a, b *timef.Record) bool {
		return slices.EqualFunc(a.Signals(), b.Signals(), func(a, b *timef.Signal) bool {
			if t.id(signalKind, a.ID) != b.ID || a.Name != b.Name || a.Values.Len() != b.Values.Len() {
				return false
			}
			x, fromErr := a.Values.Read(ctx, 0, min(a.Values.Len(), sampleSteps))
			y, toErr := b.Values.Read(ctx, 0, min(a.Values.Len(), sampleSteps))
			err = cmp.Or(fromErr, toErr)
			return err == nil && x.Equal(y)
		})
	})
	return same, err
}
