package window

import (
	"context"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/signal"
)

// The reasons for which something gives no example.
const (
	DropWhere           = "where"            // records, or tasks, that fail the condition
	DropMissingChannels = "missing_channels" // records that lack channels
	DropTaskInputs      = "task_inputs"      // tasks whose records are not all there
	DropNoSplit         = "no_split"         // records that the recipe's splits leave out
	DropCrossesSplits   = "crosses_splits"   // tasks that would be in two splits
	DropTooShort        = "too_short"        // records or tasks with no room for an example in a split
	DropEdge            = "edge"             // events and origins whose window does not fit
	DropGap             = "gap"              // windows
	DropMinObserved     = "min_observed"     // windows
	DropMaxRange        = "max_range"        // windows
	DropUnlabelled      = "unlabelled"       // examples
	DropOnly            = "only"             // examples
	DropPerRecord       = "per_record"       // windows that an epoch does not draw
)

// A Check looks at the record that a reader has turned to, up to a limit, and returns the judge of its examples. That is
// nil if none can fail. The judge may go on using the reader.
type Check func(r *signal.Reader, limit int64) (Judge, error)

// A Judge is given examples whose anchors mostly rise.
type Judge func(e *Example) (Verdict, error)

// Verdict is what a judge makes of an example.
type Verdict struct {
	// Reason is why it is dropped, and empty if it is kept.
	Reason string
	// Holds is how many steps later it could lie and be judged the same. Zero is always right.
	Holds int64
}

// Always is the Holds of a verdict that does not depend on where an example lies.
const Always = math.MaxInt64

// Index lists the examples of a split, or of EverySplit. An example is dropped for the first check that it fails. The
// checks of signals are made on each record of an example, and the others on its first.
func (w *Windows) Index(ctx context.Context, split int32, ofSignals, others []Check) (*Index, error) {
	all := w.newIndex(0, int32(len(w.signals.Records)))
	err := signal.EachChunk(ctx, w.signals, "finding examples", func(r *signal.Reader, from, to int32) (*Index, error) {
		s := sieve{Windows: w, reader: r, ofSignals: ofSignals, others: others, index: w.newIndex(from, to), judges: map[surveyed][]Judge{}}
		var pieces []Piece
		for record := from; record < to; record++ {
			var err error
			if pieces, err = w.Splits.Pieces(pieces, record, split); err == nil {
				err = s.addRecord(record, pieces)
			}
			if err != nil {
				return nil, err
			}
		}
		return s.index, nil
	}, all.extend)
	return all, err
}

// newIndex returns an empty index with room for a run of each of some records, or of each of their tasks.
func (w *Windows) newIndex(from, to int32) *Index {
	var runs int32
	for _, r := range w.signals.Records[from:to] {
		first, end := w.facts.Subjects(r.Position)
		runs += end - first
	}
	return &Index{windows: w, runs: make([]Example, 0, runs), ends: make(Ends, 0, runs)}
}

// sieve adds the windows of records to an index, less those that fail a check.
type sieve struct {
	*Windows
	reader            *signal.Reader
	ofSignals, others []Check
	index             *Index
	judges            map[surveyed][]Judge // of the current record and the further records of its tasks
	runs              []run
}

type surveyed struct {
	record  int32
	limit   int64
	isFirst bool
}

func (s *sieve) addRecord(record int32, pieces []Piece) error {
	clear(s.judges)
	r := &s.signals.Records[record]
	firstTrack, endTrack := int32(-1), int32(0)
	if s.signals.IsUnivariate {
		firstTrack, endTrack = 0, int32(r.Targets)
	}
	most := int64(0)
	if s.spec != nil {
		most = s.spec.PerRecord
	}
	for len(pieces) > 0 {
		// A task's pieces go through its channels together, unless each must be a pool of its own.
		n := 1
		for most == 0 && n < len(pieces) && pieces[n].Task == pieces[0].Task {
			n++
		}
		first := s.index.ends.Total()
		for track := firstTrack; track < endTrack; track++ {
			for _, in := range pieces[:n] {
				if err := s.addPiece(record, track, in, track == firstTrack); err != nil {
					return err
				}
			}
		}
		if x, count := s.index, s.index.ends.Total()-first; most > 0 && count > 0 {
			x.pools = append(x.pools, pool{first, count, [3]int32{r.Position, pieces[0].Task, pieces[0].Split}})
			x.poolEnds = x.poolEnds.With(min(count, most))
			x.drop(DropPerRecord, count-most)
		}
		pieces = pieces[n:]
	}
	return nil
}

func (s *sieve) addPiece(record, track int32, in Piece, isCounted bool) error {
	isLast := true
	if s.spec != nil && s.spec.IsAtEnd && s.Splits.AreByTime() {
		ranges, err := s.Splits.Ranges(nil, record)
		if err != nil {
			return err
		}
		isLast = in.Split == ranges[len(ranges)-1].Split
	}
	in, err := s.shared(in)
	if err != nil {
		return err
	}
	var edges int64
	e := Example{Record: record, Task: in.Task, Track: track, Split: in.Split, End: in.To, Limit: in.Limit}
	if s.runs, edges = s.runsIn(s.runs[:0], e, in, isLast); isCounted {
		s.index.drop(DropEdge, edges)
		if len(s.runs) == 0 && isLast && (s.spec == nil || s.spec.Around == "" && s.spec.At == nil) {
			s.index.drop(DropTooShort, 1)
		}
	}
	for i := range s.runs {
		if err := s.sift(&s.runs[i].first, s.runs[i].count); err != nil {
			return err
		}
	}
	return nil
}

// sift judges a run of windows, as many at a time as get the same verdict. It moves e along.
func (s *sieve) sift(e *Example, count int64) error {
	stride := s.index.Stride(e)
	for judged := 0; count > 0; judged++ {
		if judged%65536 == 65535 && s.reader.Context().Err() != nil {
			return s.reader.Context().Err()
		}
		verdict, err := s.judge(e)
		if err != nil {
			return err
		}
		n := min(verdict.Holds/stride, count-1) + 1
		if verdict.Reason == "" {
			s.index.addRun(*e, n)
		} else {
			s.index.drop(verdict.Reason, n)
		}
		e.Anchor, count = e.Anchor+n*stride, count-n
	}
	return nil
}

func (s *sieve) judge(e *Example) (all Verdict, err error) {
	all.Holds = Always
	if len(s.ofSignals)+len(s.others) == 0 {
		return all, nil
	}
	others, err := s.Others(e)
	for i := 0; i < len(others) && all.Reason == "" && err == nil; i++ {
		err = s.ask(&others[i], false, &all)
	}
	if all.Reason == "" && err == nil {
		err = s.ask(e, true, &all)
	}
	return all, err
}

// ask adds the verdicts on one record of an example to those so far.
func (s *sieve) ask(e *Example, isFirst bool, all *Verdict) error {
	s.reader.Seek(e.Record, e.Split, e.Limit)
	key := surveyed{e.Record, signal.NoLimit, isFirst}
	if s.reader.IsLimited() {
		key.limit = e.Limit
	}
	judges, isSurveyed := s.judges[key]
	if !isSurveyed {
		checks := s.ofSignals
		if isFirst {
			checks = slices.Concat(checks, s.others)
		}
		for _, check := range checks {
			judge, err := check(s.reader, min(key.limit, s.reader.Frames[0].Steps))
			if err != nil {
				return err
			}
			if judge != nil {
				judges = append(judges, judge)
			}
		}
		s.judges[key] = judges
	}
	for _, judge := range judges {
		verdict, err := judge(e)
		if all.Reason, all.Holds = verdict.Reason, min(all.Holds, max(verdict.Holds, 0)); err != nil || all.Reason != "" {
			return err
		}
	}
	return nil
}
