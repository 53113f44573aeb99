package release

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// section is one part of an index, spooled to a file without a name. Its writer keeps the first error for Flush.
type section struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

// add appends entries, and returns their extent, counted in entries.
func add[T any](s *section, entries ...T) extent {
	var entry T
	start := s.size / int64(unsafe.Sizeof(entry))
	n, _ := s.writer.Write(bytesOf(entries))
	s.size += int64(n)
	return extent{start, start + int64(len(entries))}
}

// indexedAxis is where an irregular axis's offsets went, and what they were.
type indexedAxis struct {
	extent
	first, last int64
	falls       bool
}

type indexBuilder struct {
	r           *Reader
	sections    [sectionCount]section
	specs       []*timef.Spec
	numbers     map[*timef.Spec]int32
	zones       []string
	zoneNumbers map[string]int
	texts       map[string]extent
	forms       map[signalForm]extent
	axes        map[int64]*indexedAxis
	locate      func(catalog.SignalRow) catalog.StoredOffsets
	chunks      []values.Chunk
}

func (r *Reader) buildIndex(ctx context.Context, w io.Writer, spoolDir string, key [sha256.Size]byte) error {
	b := &indexBuilder{
		r: r, numbers: map[*timef.Spec]int32{}, zoneNumbers: map[string]int{},
		texts: map[string]extent{}, forms: map[signalForm]extent{}, axes: map[int64]*indexedAxis{},
	}
	for i := range b.sections {
		file, err := os.CreateTemp(spoolDir, "section-")
		if err != nil {
			return err
		}
		defer file.Close()
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
		b.sections[i] = section{file: file, writer: bufio.NewWriterSize(file, 64<<10)}
	}
	outline, err := ask(ctx, r, func(c *catalog.Catalog) (catalog.Outline, error) {
		if err := b.scan(ctx, c); err != nil {
			return catalog.Outline{}, err
		}
		return c.Outline(ctx)
	})
	if err != nil {
		return err
	}
	facts, err := json.Marshal(indexFacts{b.specs, b.zones, outline})
	if err != nil {
		return err
	}
	add(&b.sections[factsSection], facts...)
	return b.join(w, key)
}

func (b *indexBuilder) scan(ctx context.Context, c *catalog.Catalog) (err error) {
	task := progress.Start(ctx, "indexing", b.r.manifest.Counts.Records, progress.Items)
	defer task.Done()
	if b.locate, err = c.OffsetLocator(ctx); err != nil {
		return err
	}
	if err := c.EachOffsetRun(ctx, b.addOffsets); err != nil {
		return err
	}
	return c.EachRecord(ctx, func(record *catalog.RecordRow) error {
		zone, known := b.zoneNumbers[record.Clock.Zone]
		if !known {
			zone = len(b.zones)
			b.zoneNumbers[record.Clock.Zone], b.zones = zone, append(b.zones, record.Clock.Zone)
		}
		if zone > math.MaxUint16 {
			return timef.Errorf(timef.ErrFormat, "%s names more than 65,536 time zones", b.r.dir.Location())
		}
		entry := indexedRecord{
			id: record.ID, clockID: record.Clock.ID, start: *cmp.Or(record.Clock.Start, new(int64)),
			hasStart: record.Clock.Start != nil, zoneless: record.Clock.Zoneless, zone: uint16(zone),
			keyStart: add(&b.sections[textSection], []byte(record.Key)...).start, keyBytes: uint32(len(record.Key)),
			firstSignal: add[IndexedSignal](&b.sections[signalSection]).start,
		}
		for _, signal := range record.Signals {
			if err := b.addSignal(ctx, signal); err != nil {
				return err
			}
		}
		add(&b.sections[recordSection], entry)
		task.Add(1)
		return nil
	})
}

// addOffsets takes the offsets of one axis after another, in runs that are not empty.
func (b *indexBuilder) addOffsets(axisID int64, run []int64) {
	added := add(&b.sections[offsetSection], run...)
	axis := b.axes[axisID]
	if axis == nil {
		axis = &indexedAxis{extent: added, first: run[0], last: run[0]}
		b.axes[axisID] = axis
	}
	axis.falls = axis.falls || run[0] < axis.last || !slices.IsSorted(run)
	axis.end, axis.last = added.end, run[len(run)-1]
}

func (b *indexBuilder) addSignal(ctx context.Context, signal catalog.SignalRow) (err error) {
	if b.chunks, err = b.r.files.appendChunks(b.chunks[:0], signal.Chunks); err != nil {
		return timef.Errorf(timef.ErrFormat, "%s: signal %d: %w", b.r.dir.Location(), signal.ID, err)
	}
	number, known := b.numbers[signal.Spec]
	if !known {
		number = int32(len(b.specs))
		b.numbers[signal.Spec], b.specs = number, append(b.specs, signal.Spec)
	}
	axis := signal.Axis
	form := signalForm{
		steps: signal.Len, name: b.text(signal.Name), calendarStep: b.text(axis.CalendarStep), spec: number,
		axisKind: int32(slices.Index(axisKinds, axis.Kind)), axis: [4]int64{axis.Period.Num, axis.Period.Den, axis.StartIndex, axis.Offset},
	}
	if axis.Kind == timef.AxisIrregular {
		if form.axis[0], err = b.offsetsOf(ctx, b.locate(signal)); err != nil {
			return err
		}
	}
	place := addOnce(b.forms, form, func() extent { return add(&b.sections[formSection], form) }).start
	entry := IndexedSignal{form: uint32(place), file: inChunkSection}
	if c := b.chunks; len(c) == 1 && c[0].Start == 0 && c[0].Len == signal.Len && c[0].File >= 0 && uint64(c[0].Major) <= math.MaxUint32 {
		entry.file, entry.major, entry.minor = c[0].File, uint32(c[0].Major), uint32(c[0].Minor)
	} else {
		at := add(&b.sections[chunkSection], c...)
		entry.major, entry.minor, place = uint32(at.start), uint32(len(c)), max(place, at.end)
	}
	if place > math.MaxUint32 {
		return timef.Errorf(timef.ErrInvalid, "%s has too many signals or chunks to index; extract volumes of it", b.r.dir.Location())
	}
	add(&b.sections[signalSection], entry)
	return nil
}

// offsetsOf returns where an axis's offsets start, after adding them if they were not among the rows.
func (b *indexBuilder) offsetsOf(ctx context.Context, stored catalog.StoredOffsets) (int64, error) {
	if b.axes[stored.AxisID] == nil {
		offsets, err := storage{b.r}.Offsets(stored)
		if err != nil {
			return 0, timef.Errorf(timef.ErrFormat, "%s: axis %d: %w", b.r.dir.Location(), stored.AxisID, err)
		}
		err = catalog.EachOffsets(ctx, offsets, func(run []int64) error {
			b.addOffsets(stored.AxisID, run)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	axis := b.axes[stored.AxisID]
	if axis.falls || axis.first < 0 || axis.end-axis.start != stored.Len || axis.first != stored.First || axis.last != stored.Last {
		return 0, errOffsets(b.r, stored)
	}
	return axis.start, nil
}

func (b *indexBuilder) text(text string) extent {
	return addOnce(b.texts, text, func() extent { return add(&b.sections[textSection], []byte(text)...) })
}

// addOnce returns where an entry was added. It remembers the first few only, to keep memory bounded.
func addOnce[K comparable](known map[K]extent, entry K, add func() extent) extent {
	const remembered = 1 << 16
	at, isKnown := known[entry]
	if !isKnown {
		if at = add(); len(known) < remembered {
			known[entry] = at
		}
	}
	return at
}

func (b *indexBuilder) join(w io.Writer, key [sha256.Size]byte) error {
	hash, footer := xxh3.New(), indexFooter{key: key}
	hashed := io.MultiWriter(w, hash)
	for i := range b.sections {
		s := &b.sections[i]
		footer.sizes[i] = s.size
		add(s, make([]byte, padded(s.size)-s.size)...)
		if err := s.writer.Flush(); err != nil {
			return err
		}
		if _, err := io.Copy(hashed, io.NewSectionReader(s.file, 0, s.size)); err != nil {
			return err
		}
	}
	footerBytes := bytesOf(unsafe.Slice(&footer, 1))
	_, _ = hash.Write(footerBytes[:len(footerBytes)-8]) // A hash never fails.
	footer.checksum = hash.Sum64()
	_, err := w.Write(footerBytes)
	return err
}
