package feed

import (
	"context"
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// The reasons for which something gives no example.
const (
	DropWhere           = "where"            // records, or tasks, that fail the condition
	DropMissingChannels = "missing_channels" // records that lack channels
	DropTaskInputs      = "task_inputs"      // tasks that are not about exactly one record
	DropNoSplit         = "no_split"         // records that the recipe's splits leave out
	DropTooShort        = "too_short"        // records or tasks with no room for an example in a split
	DropGap             = "gap"              // windows
	DropMinObserved     = "min_observed"     // windows
	DropUnlabelled      = "unlabelled"       // examples
	DropPerRecord       = "per_record"       // windows that an epoch does not draw
)

// indexOf lists the examples of a split, or of everySplit.
func (p *plan) indexOf(ctx context.Context, split int32) (*index, error) {
	all := newIndex(p.stride, len(p.records))
	err := eachChunk(ctx, p, "finding examples", func(w *worker, from, to int) (*index, error) {
		s := sieve{worker: w, index: *newIndex(p.stride, to-from)}
		var pieces []piece
		for i := from; i < to; i++ {
			var err error
			if pieces, err = p.piecesOf(pieces[:0], i); err != nil {
				return nil, err
			}
			pieces = slices.DeleteFunc(pieces, func(in piece) bool { return in.split == noSplit || split != everySplit && in.split != split })
			if err := s.addRecord(int32(i), pieces); err != nil {
				return nil, err
			}
		}
		return &s.index, nil
	}, all.extend)
	return all, err
}

// sieve adds the windows of records to an index, less those that the recipe drops.
type sieve struct {
	*worker
	index index

	// What is known of the current record.
	record  int32
	gaps    []int64   // steps that come after a gap
	holes   []holes   // by track, under min_observed
	labels  labelRuns // if labels vary in time
	needed  [2]int64  // a number of steps, and how many of so many must be observed
	isExact bool      // some window of it may be dropped
}

func (s *sieve) addRecord(i int32, pieces []piece) error {
	if len(pieces) == 0 {
		return nil
	}
	if err := s.survey(i); err != nil {
		return err
	}
	tracks := []int32{-1}
	if s.recipe.Univariate {
		tracks = tracks[:0]
		for t := range s.records[i].channels {
			tracks = append(tracks, int32(t))
		}
	}
	most := int64(0)
	if s.recipe.Window != nil {
		most = s.recipe.Window.PerRecord
	}
	for len(pieces) > 0 {
		// A task's pieces go through its channels together, unless each must be a pool of its own.
		n := 1
		for most == 0 && n < len(pieces) && pieces[n].task == pieces[0].task {
			n++
		}
		first := s.index.windows()
		for _, track := range tracks {
			for _, in := range pieces[:n] {
				if err := s.addPiece(in, track, track == tracks[0]); err != nil {
					return err
				}
			}
		}
		if count := s.index.windows() - first; most > 0 && count > 0 {
			s.index.addPool(pool{first, count, [3]int32{s.records[i].position, pieces[0].task, pieces[0].split}}, min(count, most))
			s.index.drop(DropPerRecord, count-most)
		}
		pieces = pieces[n:]
	}
	return nil
}

// survey finds the gaps, the missing steps and the labels of a record, as far as the recipe asks about them.
func (s *sieve) survey(i int32) (err error) {
	r, w := &s.records[i], s.recipe.Window
	s.record, s.gaps, s.holes = i, nil, s.holes[:0]
	if t := &r.frames[0].timeline; w != nil && t.isStamped() && (t.calendar == "" || w.MaxGap > 0) {
		s.gaps = gapsIn(t.stamps, w.MaxGap)
	}
	s.isExact = len(s.gaps) > 0
	for t := 0; w != nil && w.MinObserved != nil && t < r.channels; t++ {
		found, err := s.holesIn(i, t)
		if err != nil {
			return err
		}
		s.holes, s.isExact = append(s.holes, found), s.isExact || len(found) > 0 || len(r.frames) > 1
	}
	if s.labeller != nil && s.labeller.variesInTime() {
		s.isExact = true
		s.labels, err = s.labeller.coverage(s.worker, i)
	}
	return err
}

func (s *sieve) addPiece(in piece, track int32, countsShort bool) error {
	anchor, count := s.windowsIn(in.from, in.to)
	e := example{record: s.record, task: in.task, track: track, anchor: anchor, end: in.to}
	switch {
	case count == 0:
		if countsShort {
			s.index.drop(DropTooShort, 1)
		}
		return nil
	case s.labeller != nil && !s.labeller.variesInTime() && !s.labeller.isLabelled(e):
		s.index.drop(DropUnlabelled, count)
		return nil
	case !s.isExact:
		s.index.addRun(e, count)
		return s.checkLength(e)
	}
	run, kept := e, int64(0)
	for i := range count {
		if i%65536 == 0 && s.ctx.Err() != nil {
			return s.ctx.Err()
		}
		reason := s.faultOf(e)
		if e.anchor += s.stride; reason == "" {
			kept++
			continue
		}
		s.index.addRun(run, kept)
		s.index.drop(reason, 1)
		run, kept = e, 0
	}
	if s.index.addRun(run, kept); kept == 0 {
		return nil
	}
	return s.checkLength(run)
}

// checkLength refuses now an example that would not fit its pad or pack in the middle of training.
func (s *sieve) checkLength(e example) error {
	r := s.recipe
	for g, group := range s.groups {
		key, most, remedy := "pad.length", group.padLength, "set pad.truncate"
		if r.Pack != nil && r.Pack.Overflow == recipe.KeepWhole {
			key, most, remedy = "pack.length", s.packLength, "set pack.overflow to split or truncate"
		}
		if most == 0 || r.Pad.Truncate != recipe.NoTruncation {
			continue
		}
		if length := s.cutOf(e, g).length(); length > most {
			return r.Errorf(key, "an example of %s has %d steps, more than %d; raise the length or %s",
				s.data.describe(int(s.records[e.record].position)), length, most, remedy)
		}
	}
	return nil
}

// faultOf returns the first reason to drop an example, if there is one.
func (s *sieve) faultOf(e example) string {
	c := s.cutOf(e, 0)
	if next, _ := slices.BinarySearch(s.gaps, c.from+1); next < len(s.gaps) && s.gaps[next] < c.to+c.horizon {
		return DropGap
	}
	if len(s.holes) > 0 && !s.isObserved(e) {
		return DropMinObserved
	}
	if s.labeller != nil && s.labeller.variesInTime() {
		from, to := s.records[e.record].votingSteps(c)
		if len(s.labels.within(from, to)) == 0 {
			return DropUnlabelled
		}
	}
	return ""
}

// isObserved reports whether enough of a context's steps are observed, over all its channels.
func (s *sieve) isObserved(e example) bool {
	var steps, missing int64
	tracks := s.records[e.record].tracks
	for t, found := range s.holes {
		if e.track < 0 || e.track == int32(t) {
			c := s.cutOf(e, int(tracks[t].group))
			frame := &s.records[e.record].frames[tracks[t].group]
			inside := frame.clamp(c.to) - frame.clamp(c.from)
			steps, missing = steps+c.length(), missing+c.length()-inside+found.before(c.to)-found.before(c.from)
		}
	}
	if s.needed[0] != steps {
		s.needed = [2]int64{steps, -shareOf(new(big.Rat).Neg(s.recipe.Window.MinObserved), steps)}
	}
	return steps-missing >= s.needed[1]
}

// gapsIn returns the steps that follow the one before by more than longest. If that is zero, it is one and a half
// times the median interval, which lets jitter pass and catches a single lost step.
func gapsIn(stamps []int64, longest int64) (gaps []int64) {
	if longest == 0 {
		var intervals []int64
		for i := 1; i < len(stamps); i++ {
			if stamps[i] > stamps[i-1] {
				intervals = append(intervals, stamps[i]-stamps[i-1])
			}
		}
		if len(intervals) == 0 {
			return nil
		}
		slices.Sort(intervals)
		median := min(intervals[(len(intervals)-1)/2], math.MaxInt64/2)
		longest = median + median/2
	}
	for i := 1; i < len(stamps); i++ {
		if stamps[i]-stamps[i-1] > longest {
			gaps = append(gaps, int64(i))
		}
	}
	return gaps
}

// holes are the runs of missing steps in a track.
type holes []hole

type hole struct{ from, to, earlier int64 } // earlier counts the missing steps before from

// before counts the missing steps before a step.
func (h holes) before(step int64) int64 {
	i := sort.Search(len(h), func(i int) bool { return h[i].from >= step })
	if i == 0 {
		return 0
	}
	return h[i-1].earlier + min(step, h[i-1].to) - h[i-1].from
}

func (s *sieve) holesIn(i int32, t int) (found holes, err error) {
	r := &s.records[i]
	missing := int64(0)
	err = s.eachBlock(i, t, 0, r.frames[r.tracks[t].group].steps, func(from int64, block []float64) {
		for offset, value := range block {
			if !math.IsNaN(value) {
				continue
			}
			if step := from + int64(offset); len(found) > 0 && found[len(found)-1].to == step {
				found[len(found)-1].to++
			} else {
				found = append(found, hole{step, step + 1, missing})
			}
			missing++
		}
	})
	return found, err
}
