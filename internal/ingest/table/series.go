package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
)

// series is the rows that make one record.
type series struct {
	// key has the cells that name it.
	key     []string
	members []member
	// files are those that it comes from, earliest first.
	files []int
}

// member is a track's share of a series.
type member struct {
	track int
	// tag is empty without --pivot.
	tag  string
	rows rowSet
}

// rowSet is rows of the stack that need not lie together.
type rowSet struct {
	extents []extent
	// ends has the number of rows up to the end of each extent.
	ends []int64
}

func (r *rowSet) add(e extent) {
	if last := len(r.extents) - 1; last >= 0 && r.extents[last].start+r.extents[last].n == e.start {
		r.extents[last].n += e.n
		r.ends[last] += e.n
		return
	}
	r.extents, r.ends = append(r.extents, e), append(r.ends, r.len()+e.n)
}

func (r *rowSet) len() int64 {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

// at returns the place in the stack of one of the rows, and how many follow it there.
func (r *rowSet) at(row int64) extent {
	i, _ := slices.BinarySearch(r.ends, row+1)
	left := r.ends[i] - row
	return extent{r.extents[i].start + r.extents[i].n - left, left}
}

func (r *rowSet) read(store *spill.Store, slot int, start int64, dst []uint64) error {
	for len(dst) > 0 {
		e := r.at(start)
		n := min(e.n, int64(len(dst)))
		if err := store.Read(slot, e.start, dst[:n]); err != nil {
			return err
		}
		dst, start = dst[n:], start+n
	}
	return nil
}

// piece is the rows that one file gives to one track, and their first and last time.
type piece struct {
	extent
	track, file int
	low, high   int64
}

// eachSeries passes on the series of a sorted stack, in the order first met.
func (s *stack) eachSeries(ctx context.Context, visit func(*series) error) error {
	starts := make([]int64, len(s.tracks)+1)
	for i := range s.tracks {
		starts[i+1] = starts[i] + s.tracks[i].rows
	}
	for _, tracks := range s.tracksByKey() {
		if s.isChain {
			found, err := s.wholeSeries(ctx, tracks, starts)
			if err == nil {
				err = visit(found)
			}
			if err != nil {
				return err
			}
			continue
		}
		var pieces []piece
		for _, number := range tracks {
			var err error
			if pieces, err = s.appendPieces(ctx, pieces, number, extent{starts[number], s.tracks[number].rows}); err != nil {
				return err
			}
		}
		for _, found := range s.join(pieces) {
			if err := visit(found); err != nil {
				return err
			}
		}
	}
	return nil
}

// wholeSeries returns the series that has all rows of some tracks.
func (s *stack) wholeSeries(ctx context.Context, tracks []int, starts []int64) (*series, error) {
	found, has := &series{}, make([]bool, len(s.files))
	for _, number := range tracks {
		m, rows := member{track: number}, extent{starts[number], s.tracks[number].rows}
		found.key, m.tag = s.keyOf(number)
		m.rows.add(rows)
		found.members = append(found.members, m)
		if s.slots.file < 0 {
			continue
		}
		err := s.each(ctx, rows, []int{s.slots.file}, func(_ int64, columns [][]uint64) error {
			for _, file := range columns[0] {
				if !has[file] {
					has[file], found.files = true, append(found.files, int(file))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if found.files == nil {
		found.files = []int{0}
	}
	slices.SortFunc(found.files, func(a, b int) int { return cmp.Compare(s.files[a].low, s.files[b].low) })
	return found, nil
}

// keyOf returns the cells that name a track's series, and its tag.
func (s *stack) keyOf(track int) (key []string, tag string) {
	if s.slots.track < 0 {
		return nil, ""
	}
	parts := strings.Split(s.keys.texts[track], keyGlue)
	return parts[:len(parts)-1], parts[len(parts)-1]
}

// tracksByKey yields the tracks of each key, which are several only under --pivot.
func (s *stack) tracksByKey() (groups [][]int) {
	var keys labels
	for number := range s.tracks {
		if s.tracks[number].rows == 0 {
			continue
		}
		if s.opts.Pivot != "" {
			key, _ := s.keyOf(number)
			if code, isNew := keys.code([]byte(strings.Join(key, keyGlue))); !isNew {
				groups[code] = append(groups[code], number)
				continue
			}
		}
		groups = append(groups, []int{number})
	}
	return groups
}

func (s *stack) appendPieces(ctx context.Context, pieces []piece, track int, rows extent) ([]piece, error) {
	first := len(pieces)
	err := s.each(ctx, rows, []int{s.slots.file, s.slots.time}, func(start int64, columns [][]uint64) error {
		for i, file := range columns[0] {
			now := int64(columns[1][i])
			if len(pieces) == first || pieces[len(pieces)-1].file != int(file) {
				pieces = append(pieces, piece{extent: extent{start: start + int64(i)}, track: track, file: int(file), low: now})
			}
			last := &pieces[len(pieces)-1]
			last.n, last.high = last.n+1, now
		}
		return nil
	})
	return pieces, err
}

// join makes series of the pieces of one key. Files of one kind that follow each other in time make one series. A file
// whose times overlap another's is a series by itself, since nothing says which of them continues which.
func (s *stack) join(pieces []piece) (all []*series) {
	kindOf := func(p piece) kind { return s.files[p.file].kind }
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.low, b.low) })
	type line struct {
		track int
		kind  kind
	}
	latest, alone := map[line]piece{}, map[int]bool{}
	for _, p := range pieces {
		before, seen := latest[line{p.track, kindOf(p)}]
		if seen && kindOf(p).frame == stamp.TimeOfDay {
			alone[p.file], alone[before.file] = true, true
			s.files[p.file].File.Notef("files whose times have no date stay apart; if their names have it, give --fields '(?P<day>...)' and --time day,COLUMN")
		} else if seen && p.low <= before.high && kindOf(p).frame != 0 {
			alone[p.file], alone[before.file] = true, true
			s.files[p.file].File.Notef("files whose times overlap stay apart, as this one does from %s; if they are different sources, name the field that tells them apart with --concat-by",
				s.files[before.file].File.Name)
		}
		if !seen || p.high > before.high {
			latest[line{p.track, kindOf(p)}] = p
		}
	}
	open, ofFile := map[kind]*series{}, map[int]*series{}
	for _, p := range pieces {
		found := ofFile[p.file]
		if found == nil {
			if found = open[kindOf(p)]; found == nil || alone[p.file] {
				found = &series{}
				found.key, _ = s.keyOf(p.track)
				all = append(all, found)
			}
			if open[kindOf(p)] = found; alone[p.file] {
				open[kindOf(p)] = nil
			}
			ofFile[p.file], found.files = found, append(found.files, p.file)
		}
	}
	// Tags keep the order in which they were first met.
	slices.SortStableFunc(pieces, func(a, b piece) int { return a.track - b.track })
	for _, p := range pieces {
		found := ofFile[p.file]
		if n := len(found.members); n == 0 || found.members[n-1].track != p.track {
			_, tag := s.keyOf(p.track)
			found.members = append(found.members, member{track: p.track, tag: tag})
		}
		found.members[len(found.members)-1].rows.add(p.extent)
	}
	if len(open) > 1 {
		s.noteKinds(all)
	}
	slices.SortStableFunc(all, func(a, b *series) int { return slices.Min(a.files) - slices.Min(b.files) })
	return all
}

func (s *stack) noteKinds(all []*series) {
	first := s.files[all[0].files[0]]
	for _, other := range all {
		if f := s.files[other.files[0]]; f.kind.split != first.kind.split {
			f.File.Notef("files whose split differs stay apart")
		} else if f.kind.identity != first.kind.identity {
			f.File.Notef("files that differ in the field of --label or --on stay apart; --concat-by with a joined column joins them by it")
		} else if f.kind != first.kind {
			f.File.Notef("files with different kinds of time stay apart, as this one does from %s; if only one has a zone, give --timezone", first.File.Name)
		}
	}
}

// noteNamesakes tells of series whose names may be one name typed in two ways.
func (s *stack) noteNamesakes(f *raw.File) {
	if len(s.keys.texts) > 100_000 {
		return
	}
	seen := map[string]string{}
	for _, key := range s.keys.texts {
		name := strings.TrimSuffix(strings.ReplaceAll(key, keyGlue, ", "), ", ")
		plain := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), ". ")
		if other, found := seen[plain]; found {
			f.Notef("%q and %q are named almost alike, and are kept apart", other, name)
			return
		}
		seen[plain] = name
	}
}

// seriesWords are found in the names of columns whose numbers tell series apart.
var seriesWords = wordSet("id subject patient participant user trial run session unit engine machine device sensor station site store item")

// mayNameSeries reports whether a column has several texts, or whole numbers under a name such as "store".
func (s *stack) mayNameSeries(slot int) bool {
	column := s.columns[slot]
	isNamed := slices.ContainsFunc(stamp.Words(column.name), func(word string) bool { return seriesWords[word] })
	return column.role != roleUnit && !column.ofTags && (column.class == classText && len(s.labels[slot].texts) > 1 || isNamed && !s.stats[slot].real)
}

// seriesFlags returns the flags that would tell series apart by a column.
func (s *stack) seriesFlags(slot int) string {
	var names []string
	for _, key := range s.files[len(s.files)-1].keys {
		names = append(names, key.name)
	}
	flags := fmt.Sprintf("--series %q", strings.Join(append(names, s.columns[slot].name), ","))
	value := slices.IndexFunc(s.columns, func(c *sharedColumn) bool { return c.class == classNumber && c != s.columns[slot] })
	if value >= 0 && s.opts.Pivot == "" {
		flags += fmt.Sprintf(" for a record of each, or --pivot %q for a channel of each", s.columns[slot].name+"="+s.columns[value].name)
	}
	return flags
}

// seriesHint names a column that could tell series apart, as the end of a sentence.
func (s *stack) seriesHint() string {
	for slot := range s.columns {
		if s.mayNameSeries(slot) {
			return "; if the table holds several series, give " + s.seriesFlags(slot)
		}
	}
	return ""
}
