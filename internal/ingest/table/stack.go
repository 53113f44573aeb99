package table

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// stack holds the rows of one or more files as 64-bit cells, on disk if need be. Once it is sorted, the rows of each
// track lie together.
type stack struct {
	opts    *raw.Options
	columns []*sharedColumn
	slots   slots
	rows    *spill.Store
	heap    *spill.Heap
	stats   []stats
	// labels has the first texts of each column, which are stored by number.
	labels []labels

	// keys numbers the tracks.
	keys   keyring
	tracks []track
	files  []*stackedFile
	// named are the zones that a column of zones has named.
	named []*time.Location
	// stride divides all differences between step numbers.
	stride int64
	rules  *raw.Rules

	lastTrack uint64
	// scattered says that the rows of a track are not together.
	scattered bool
	// isChain says that the files are of one kind and follow each other in time, so that no series is cut.
	isChain bool
}

// track is the rows that share their times: those of a series, or of one of its tags under --pivot.
type track struct {
	rows, last int64
	// file is that of the last row, and rises, falls and stalls count the steps in time within it.
	file                 int
	rises, falls, stalls int64
	sequence             stamp.Sequence
	offsets              offsets
}

// stackedFile is what the stack remembers of a file.
type stackedFile struct {
	*Part
	extent
	noun string
	// kind is equal for the files whose rows may make one record.
	kind kind
	step period.Step
	zone *time.Location
	// keys are the columns that name its series, and slots those of its channels.
	keys  []keyColumn
	slots []int
	// low and high bound its times. sorted says that no track goes back in time.
	low, high int64
	sorted    bool
	inferred  int64
	progress  stamp.Progress
	// unfiltered is nil unless --where selects among local times.
	unfiltered unfiltered
}

type kind struct {
	split, identity string
	// frame is 0 if the rows have no time.
	frame stamp.Frame
}

type keyColumn struct {
	name string
	// isOwn is false for a field of the file, and isText says that even digits are a name.
	isOwn, isText bool
}

// extent is some consecutive rows of the stack.
type extent struct{ start, n int64 }

// MostLabels is the most categories of an enum.
const MostLabels = 1000

func newStack(opts *raw.Options, columns []*sharedColumn, at slots, scratch spill.Scratch) *stack {
	return &stack{
		opts: opts, columns: columns, slots: at, rows: spill.New(at.width, scratch), heap: spill.NewHeap(scratch),
		stats: make([]stats, len(columns)), labels: make([]labels, len(columns)),
	}
}

// load adds the rows of a file.
func (s *stack) load(ctx context.Context, part *Part, p *plan) error {
	v := &converter{plan: p, slots: s.slots, midnightEndsDay: part.midnightEndsDay}
	f := s.addFile(part, p)
	has := make([]bool, len(s.columns))
	for _, slot := range f.slots {
		has[slot] = true
	}
	for slot := range s.slots.width {
		if slot < len(has) && !has[slot] || slot == s.slots.time && p.clock == nil {
			v.absent = append(v.absent, slot)
		}
	}
	var bad badRows
	var filled int64
	skipped, err := scan(ctx, p.sheet, v.convert, func(_ *Block, b *batch) error {
		defer v.spare.Put(b)
		if bad.add(b.bad); b.filled > 0 {
			filled = f.n + int64(b.filled)
		}
		if b.err != nil {
			return b.err
		}
		return s.add(f, p, b)
	})
	if err == nil {
		err = p.excuse(bad, int(f.n))
	}
	if err == nil && filled == 0 {
		err = errNoRows
	}
	if err != nil {
		return err
	}
	if empty := f.n - filled; empty > 0 && len(s.tracks) == 1 && s.slots.file < 0 {
		s.tracks[0].rows -= empty // Empty rows at the end are no steps.
	}
	if err := s.checkOrder(ctx, f, p); err != nil {
		return err
	}
	if p.tell(p.file); p.clock != nil {
		p.noteClock(p.clock)
	}
	if p.noteSkips(skipped); skipped.unwanted > 0 && p.clock == nil {
		p.file.Notef("the rows have no time, so later steps move up in the place of those left out (--where)")
	}
	f.noteOrder()
	return nil
}

func (s *stack) addFile(part *Part, p *plan) *stackedFile {
	f := &stackedFile{
		Part: part, extent: extent{start: s.rows.Len()}, noun: p.source.Noun, step: p.step, zone: p.zone,
		kind: kind{split: p.split(), identity: part.Identity}, low: math.MaxInt64, high: math.MinInt64, sorted: true,
	}
	if k := p.clock; k != nil {
		f.kind.frame, f.zone = k.frame, cmp.Or(k.zone, k.shownIn)
	}
	if p.keep != nil && p.followsOrder() && f.kind.frame == stamp.UTC {
		f.unfiltered = unfiltered{}
	}
	for _, c := range p.keys {
		column := &p.columns[c]
		name := column.Name
		if i := findName(s.opts.Earlier.Series, name); i >= 0 {
			name = s.opts.Earlier.Series[i]
		}
		f.keys = append(f.keys, keyColumn{name, c < p.width, p.asText[c] || column.DType == timef.String || column.Quoted || p.source.CodeColumns[c]})
	}
	for _, channel := range p.channels {
		f.slots = append(f.slots, channel.slot)
	}
	s.files = append(s.files, f)
	return f
}

func (f *stackedFile) noteOrder() {
	if f.inferred > 0 && f.kind.frame == stamp.TimeOfDay {
		f.File.Notef("the clock is taken to pass midnight %s, as the rows have no date", cell.Count(f.inferred, "time"))
	} else if f.inferred > 0 {
		f.File.Notef("%s in an hour that the clocks repeat, placed by the order of the rows (--timezone)", cell.Count(f.inferred, "stamp"))
	}
	if f.midnightEndsDay {
		f.File.Notef("00:00 follows the last hour of its own date, so it is read as the end of that day (--sort)")
	}
	if !f.sorted {
		f.File.Notef("the rows are not in order of time, and were sorted")
	}
}

// add takes the batches in file order.
func (s *stack) add(f *stackedFile, p *plan, b *batch) error {
	for i, channel := range p.channels {
		s.stats[channel.slot].add(&b.stats[i])
		if channel.class == classText || channel.class == classMixed {
			if err := s.recode(b, channel.slot); err != nil {
				return err
			}
		}
	}
	for _, zone := range b.zones.named {
		if !slices.Contains(s.named, zone) {
			s.named = append(s.named, zone)
		}
	}
	if s.slots.track >= 0 {
		s.recodeKeys(b)
	}
	for len(s.tracks) < max(1, len(s.keys.texts)) {
		s.tracks = append(s.tracks, track{file: -1})
	}
	if s.slots.file >= 0 {
		fillWith(b.columns[s.slots.file], uint64(len(s.files)-1))
	}
	s.follow(f, p, b)
	f.n += int64(len(b.columns[0]))
	return s.rows.Append(b.columns)
}

// recode replaces the batch's own numbers for texts with those of the whole stack, or with places in the heap.
func (s *stack) recode(b *batch, slot int) (err error) {
	const longestLabel = 200
	known, isMixed := &s.labels[slot], s.columns[slot].class == classMixed
	codes := make([]uint64, len(b.labels[slot].texts))
	for i, text := range b.labels[slot].texts {
		text = cell.Text([]byte(text))
		if _, ok := known.codes[text]; ok || isMixed || len(known.texts) < MostLabels && len(text) <= longestLabel {
			codes[i], _ = known.code([]byte(text))
			continue
		}
		s.stats[slot].varied = true
		if codes[i], err = s.heap.Add(text); err != nil {
			return err
		}
	}
	for i, code := range b.columns[slot] {
		if isMixed && isMarkedText(code) {
			b.columns[slot][i] = textMark | codes[code&^textMark]
		} else if !isMixed && code != Null {
			b.columns[slot][i] = codes[code]
		}
	}
	return nil
}

func (s *stack) recodeKeys(b *batch) {
	run, number := -1, uint64(0)
	for i, own := range b.columns[s.slots.track] {
		if int(own) != run {
			run, number = int(own), s.keys.next(b.key(int(own)))
		}
		b.columns[s.slots.track][i] = number
	}
}

// follow counts the rows of each track, settles the times that depend on the rows before, and watches their order.
func (s *stack) follow(f *stackedFile, p *plan, b *batch) {
	var times []int64
	if p.clock != nil {
		times = spill.View[int64](b.columns[s.slots.time])
	}
	file, frame := len(s.files)-1, f.kind.frame
	inSequence, unwanted := p.followsOrder() && (frame != stamp.UTC || len(b.stamps) > 0), b.unwanted
	passUnwanted := func(before int) {
		for ; len(unwanted) > 0 && unwanted[0].before <= before; unwanted = unwanted[1:] {
			f.progress.Next(f.unfiltered.settle(unwanted[0].key, unwanted[0].Stamp))
		}
	}
	defer passUnwanted(math.MaxInt)
	for row := range b.columns[0] {
		if s.slots.track >= 0 {
			number := b.columns[s.slots.track][row]
			if inSequence && number != s.lastTrack && s.tracks[number].file == file {
				f.progress.IsInterleaved = true
			}
			s.scattered, s.lastTrack = s.scattered || number < s.lastTrack, number
		}
		t := &s.tracks[s.lastTrack]
		isFirst := t.file != file
		if t.rows++; isFirst {
			t.file, t.rises, t.falls, t.stalls = file, 0, 0, 0
			if frame == stamp.TimeOfDay {
				t.sequence = stamp.Sequence{}
			}
		}
		if times == nil {
			continue
		}
		read := stamp.Stamp{Micros: times[row], Frame: frame}
		if len(b.stamps) > 0 {
			read = b.stamps[row]
			t.offsets.add(stamp.Mark{Micros: read.Micros, Offset: read.Offset})
		}
		if inSequence {
			var key string
			if s.slots.track >= 0 {
				key = s.keys.texts[s.lastTrack]
			}
			var inferred bool
			passUnwanted(row)
			if times[row], inferred = t.sequence.NextIn(&f.progress, f.unfiltered.settle(key, read)); inferred || read.Fold > 0 {
				f.inferred++
			}
		}
		now := times[row]
		switch {
		case isFirst:
		case now > t.last:
			t.rises++
		case now < t.last:
			t.falls, f.sorted = t.falls+1, false
		default:
			t.stalls++
		}
		if frame == stamp.Steps && t.rows > 1 {
			s.stride = timeline.GCD(s.stride, now-t.last)
		} else if frame == stamp.Steps && s.opts.Pivot != "" && s.lastTrack > 0 { // Tags share their steps.
			s.stride = timeline.GCD(s.stride, now-s.tracks[0].last)
		}
		t.last, f.low, f.high = now, min(f.low, now), max(f.high, now)
	}
}

// sort brings the rows of each track together, and those from each file in order of time.
func (s *stack) sort(ctx context.Context) (err error) {
	byTime := slices.SortedFunc(slices.Values(s.files), func(a, b *stackedFile) int { return cmp.Compare(a.low, b.low) })
	disjoint := true
	for i, f := range byTime {
		disjoint = disjoint && f.kind.frame != 0 && (i == 0 || f.low > byTime[i-1].high)
	}
	s.isChain = len(s.files) == 1 || disjoint && !slices.ContainsFunc(s.files, func(f *stackedFile) bool {
		return f.kind != s.files[0].kind || f.kind.frame == stamp.TimeOfDay
	})
	var keys []int
	switch unsorted := slices.ContainsFunc(s.files, func(f *stackedFile) bool { return !f.sorted }); {
	case disjoint && (unsorted || !slices.Equal(byTime, s.files)):
		keys = []int{s.slots.track, s.slots.time}
	case unsorted:
		keys = []int{s.slots.track, s.slots.file, s.slots.time}
	case s.scattered:
		keys = []int{s.slots.track}
	default:
		return nil
	}
	s.rows, err = s.rows.Sort(ctx, slices.DeleteFunc(keys, func(slot int) bool { return slot < 0 })...)
	return err
}

// errNeedsLines asks for the files to be read again with the line of each row, which only a message needs.
var errNeedsLines = errors.New("the lines of the rows were not kept")

// lineOf returns the line of a row.
func (s *stack) lineOf(row int64) (int64, error) {
	if s.slots.line < 0 {
		return 0, errNeedsLines
	}
	line, err := s.cell(s.slots.line, row)
	return int64(line), err
}

// cell returns one cell, or 0 for a slot that is not kept.
func (s *stack) cell(slot int, row int64) (uint64, error) {
	var cells [1]uint64
	if slot < 0 {
		return 0, nil
	}
	err := s.rows.Read(slot, row, cells[:])
	return cells[0], err
}

// each passes the cells of some slots to visit, a piece of the rows at a time. A slot of -1 gives zeros.
func (s *stack) each(ctx context.Context, rows extent, wanted []int, visit func(start int64, columns [][]uint64) error) error {
	size := min(rows.n, 1<<14)
	columns := make([][]uint64, len(wanted))
	for i := range columns {
		columns[i] = make([]uint64, size)
	}
	for start, end := rows.start, rows.start+rows.n; start < end; start += size {
		for i, slot := range wanted {
			if columns[i] = columns[i][:min(size, end-start)]; slot >= 0 {
				if err := s.rows.Read(slot, start, columns[i]); err != nil {
					return err
				}
			}
		}
		if err := cmp.Or(ctx.Err(), visit(start, columns)); err != nil {
			return err
		}
	}
	return nil
}
