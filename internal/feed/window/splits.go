// Package window says where examples lie: it assigns splits, lays windows in them, drops those that fail a check, and
// numbers the rest.
package window

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
)

const (
	// All is the name that asks for the examples of every split, and EverySplit its number.
	All        = "all"
	EverySplit = -2
	// unassigned is the split of what the stored split leaves out.
	unassigned = "unassigned"

	noSplit  = -1 // of what the recipe's splits leave out
	crossing = -3 // of a task that would be in two splits
	deserted = -4 // of a task about a record that is not selected
)

// Splits divides the selected records and their tasks.
type Splits struct {
	Names []string
	// Skipped counts, by reason, the records and tasks that are in no split.
	Skipped map[string]int64

	spec      *SplitSpec // nil for the stored split
	signals   *signal.Signals
	facts     *source.Facts
	errorf    recipe.Errorf
	extents   []source.Range // by record; nil if all are whole
	ofRecord  []int32        // unless splits go by time
	ofTask    []int32        // under the stored split
	isHeldOut []bool         // by split
}

// Piece is the steps that one record, or one task on it, gives to one split.
type Piece struct {
	Split, Task int32
	source.Range
	// Limit is the end of the time split, or [signal.NoLimit].
	Limit int64
}

// NewSplits names the splits, and puts each record and task into one unless splits go by time. Extents, unless they are
// nil, hold the steps of each record that count.
func NewSplits(ctx context.Context, spec *SplitSpec, signals *signal.Signals, facts *source.Facts, extents []source.Range, errorf recipe.Errorf) (*Splits, error) {
	s := &Splits{Skipped: map[string]int64{}, spec: spec, signals: signals, facts: facts, extents: extents, errorf: errorf}
	var err error
	if spec == nil {
		s.readStored(ctx)
	} else {
		for _, part := range spec.Parts {
			s.Names = append(s.Names, part.Name)
		}
		if s.AreByTime() {
			s.endAtTimes()
			err = s.checkRangeZones(ctx)
		} else {
			err = s.assign(ctx)
		}
	}
	for _, name := range s.Names {
		s.isHeldOut = append(s.isHeldOut, slices.Contains(heldOutNames, strings.ToLower(name)))
	}
	if err == nil && facts.OfTasks {
		err = s.countLostTasks()
	}
	return s, err
}

// AreByTime reports whether each record is cut into the splits.
func (s *Splits) AreByTime() bool { return s.spec != nil && s.spec.By == byTime }

// AreAbsent reports whether neither the recipe nor the dataset has splits.
func (s *Splits) AreAbsent() bool { return slices.Equal(s.Names, []string{unassigned}) }

// Learning returns the split that is learned from: train, or EverySplit if there is none.
func (s *Splits) Learning() int32 {
	if train := slices.Index(s.Names, Train); train >= 0 {
		return int32(train)
	}
	return EverySplit
}

// HasTrain reports whether there is a train split.
func (s *Splits) HasTrain() bool { return s.Learning() != EverySplit }

// IsHeldOut reports whether a split is for validation or test.
func (s *Splits) IsHeldOut(split int32) bool {
	return split >= 0 && s.isHeldOut[split]
}

// heldOutNames are what people call the splits that they do not train on.
var heldOutNames = []string{Validation, Test, "dev", "eval", "evaluation", "holdout"}

// Extent returns the steps of a record that count.
func (s *Splits) Extent(record int32) source.Range {
	if s.extents != nil {
		return s.extents[record]
	}
	return source.Range{To: s.signals.Records[record].Frames[0].Steps}
}

// spelled gives the usual spellings of the three splits one form.
func spelled(name string) string {
	switch strings.ToLower(name) {
	case "train", "training":
		return Train
	case "validation", "valid", "val":
		return Validation
	case "test", "testing":
		return Test
	}
	return name
}

// Find returns the number of a split, or an error at a key that says what there is instead.
func (s *Splits) Find(key, name string) (int32, error) {
	if i := slices.Index(s.Names, spelled(name)); i >= 0 {
		return int32(i), nil
	}
	switch {
	case name == "" || name == All:
		return EverySplit, nil
	case s.spec != nil:
		return 0, s.errorf(key, "there is no split %q; the recipe has %s", name, recipe.Listed(s.Names))
	case s.AreAbsent():
		return 0, s.errorf(key, "there is no split %q, since the dataset stores none; add splits to the recipe, "+
			"as in {by: time, train: 0.8, test: 0.2}", name)
	}
	return 0, s.errorf(key, "there is no split %q; the dataset has %s, and the recipe's splits can replace them", name, recipe.Listed(s.Names))
}

// readStored gives a task its own split, else its records', and a record its own, else the one that its tasks agree on.
func (s *Splits) readStored(ctx context.Context) {
	field := s.facts.RecordField(source.SplitField)
	stored := func(position int32) string {
		if field == nil {
			return ""
		}
		return spelled(recipe.Spell(field[position]))
	}
	// Splits are numbered as they are met, and again once they are sorted.
	var met []string
	numbers, disputed := map[string]int32{}, 0
	numberOf := func(name string) int32 {
		number, isMet := numbers[name]
		if !isMet {
			number, met = int32(len(met)), append(met, spelled(name))
			numbers[name] = number
		}
		return number
	}
	s.ofRecord, s.ofTask = slices.Repeat([]int32{crossing}, len(s.signals.Records)), slices.Repeat([]int32{crossing}, len(s.facts.Tasks))
	for i, r := range s.signals.Records {
		first, end := s.facts.TasksOf(r.Position)
		own, isAgreed := stored(r.Position), true
		for t := first; s.facts.OfTasks && t < end; t++ {
			task := &s.facts.Tasks[t]
			if task.Split != "" || !slices.ContainsFunc(task.Others, func(other int32) bool { return stored(other) != own }) {
				s.ofTask[t] = numberOf(cmp.Or(task.Split, own, unassigned))
			}
		}
		if s.facts.OfTasks {
			continue
		}
		if own == "" {
			own, isAgreed = agreedSplit(s.facts.Tasks[first:end])
		}
		if s.ofRecord[i] = numberOf(own); !isAgreed {
			disputed++
		}
	}
	if disputed > 0 {
		progress.Note(ctx, "records whose tasks are in several splits are in none: %d (examples: tasks)", disputed)
	}
	rank := func(name string) int { return -slices.Index([]string{Test, Validation, Train}, name) }
	s.Names = slices.Compact(slices.SortedFunc(slices.Values(met), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }))
	for i, name := range s.Names {
		numbers[name] = int32(i)
	}
	for _, splits := range [][]int32{s.ofRecord, s.ofTask} {
		for i, number := range splits {
			if number != crossing {
				splits[i] = numbers[met[number]]
			}
		}
	}
}

func agreedSplit(tasks []source.Task) (name string, isAgreed bool) {
	for i := range tasks {
		own := spelled(tasks[i].Split)
		if name != "" && own != "" && own != name {
			return unassigned, false
		}
		name = cmp.Or(name, own)
	}
	return cmp.Or(name, unassigned), true
}

func (s *Splits) countLostTasks() (err error) {
	var pieces []Piece
	for record := range int32(len(s.signals.Records)) {
		if pieces, err = s.allPieces(pieces[:0], record); err != nil {
			return err
		}
		for _, in := range pieces {
			switch in.Split {
			case crossing:
				s.Skipped[DropCrossesSplits]++
			case deserted:
				s.Skipped[DropTaskInputs]++
			}
		}
	}
	return nil
}

// Pieces returns the pieces of a record that are in a split, or in EverySplit, by task and then by time. It uses the
// memory of buffer. A piece may have no steps.
func (s *Splits) Pieces(buffer []Piece, record, split int32) ([]Piece, error) {
	pieces, err := s.allPieces(buffer[:0], record)
	return slices.DeleteFunc(pieces, func(in Piece) bool { return in.Split < 0 || split != EverySplit && in.Split != split }), err
}

// Ranges returns the pieces of a record itself, in the order of time.
func (s *Splits) Ranges(buffer []Piece, record int32) ([]Piece, error) {
	if s.AreByTime() {
		return s.timeRanges(buffer[:0], record)
	}
	return append(buffer[:0], Piece{s.ofRecord[record], source.NoTask, s.Extent(record), signal.NoLimit}), nil
}

func (s *Splits) allPieces(pieces []Piece, record int32) ([]Piece, error) {
	if !s.facts.OfTasks {
		return s.Ranges(pieces, record)
	}
	ranges, err := s.Ranges(nil, record)
	first, end := s.facts.TasksOf(s.signals.Records[record].Position)
	pieces = slices.Grow(pieces, int(end-first))
	for task := first; task < end && err == nil; task++ {
		own := len(pieces)
		pieces = s.taskPieces(pieces, record, task, ranges)
		for _, position := range s.facts.Tasks[task].Others {
			var others []Piece
			if others, err = s.otherPieces(position, task); err != nil {
				break
			}
			if lost := lostSplit(pieces[own:], others); lost != 0 {
				pieces = append(pieces[:own], Piece{Split: lost, Task: task})
				break
			}
		}
	}
	return pieces, err
}

// lostSplit says why a task is in no split, given its pieces on two of its records. It is 0 if they agree.
func lostSplit(own, others []Piece) int32 {
	switch {
	case len(others) == 1 && others[0].Split == deserted:
		return deserted
	case !slices.EqualFunc(own, others, func(a, b Piece) bool { return a.Split == b.Split }):
		return crossing
	}
	return 0
}

// otherPieces returns the pieces of a task on one of its further records.
func (s *Splits) otherPieces(position, task int32) ([]Piece, error) {
	record, isSelected := s.signals.Find(position)
	if !isSelected {
		return []Piece{{Split: deserted}}, nil
	}
	ranges, err := s.Ranges(nil, record)
	return s.taskPieces(nil, record, task, ranges), err
}

// taskPieces appends the pieces of a task on one record, given the record's ranges.
func (s *Splits) taskPieces(pieces []Piece, record, task int32, ranges []Piece) []Piece {
	steps, scope := s.Extent(record), s.facts.Tasks[task].Scope
	if scope != nil {
		steps = overlapOf(steps, s.signals.Records[record].Frames[0].StepsIn(scope))
	}
	for _, in := range ranges {
		if in.Task, in.Range = task, overlapOf(steps, in.Range); s.spec == nil {
			in.Split = s.ofTask[task]
		}
		switch {
		case !s.AreByTime():
		case in.Len() == 0:
			continue
		case scope != nil && in.Range != steps:
			return append(pieces, Piece{Split: crossing, Task: task})
		}
		pieces = append(pieces, in)
	}
	return pieces
}

func overlapOf(a, b source.Range) source.Range {
	from := max(a.From, b.From)
	return source.Range{From: from, To: max(from, min(a.To, b.To))}
}

// Cover returns a function that gives the steps of a record which a split's examples are made from, as ranges that do
// not touch. The function is safe for concurrent use.
func (s *Splits) Cover(split int32) (func(record int32) ([]Piece, error), error) {
	further := map[int32][]Piece{}
	for task := range int32(len(s.facts.Tasks)) {
		first, isSelected := s.signals.Find(s.facts.Tasks[task].Position)
		if !s.facts.OfTasks || s.facts.Tasks[task].Others == nil || !isSelected {
			continue
		}
		for _, position := range s.facts.Tasks[task].Others {
			own, err := s.otherPieces(s.signals.Records[first].Position, task)
			others, otherErr := s.otherPieces(position, task)
			if err := cmp.Or(err, otherErr); err != nil {
				return nil, err
			}
			if record, _ := s.signals.Find(position); lostSplit(own, others) == 0 {
				further[record] = append(further[record], others...)
			}
		}
	}
	return func(record int32) ([]Piece, error) {
		pieces, err := s.allPieces(nil, record)
		pieces = slices.DeleteFunc(append(pieces, further[record]...), func(in Piece) bool {
			return in.Split < 0 || split != EverySplit && in.Split != split || in.Len() == 0
		})
		slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Compare(a.From, b.From) })
		union := pieces[:0]
		for _, in := range pieces {
			if last := len(union) - 1; last >= 0 && in.From <= union[last].To && in.Limit == union[last].Limit {
				union[last].To = max(union[last].To, in.To)
			} else {
				union = append(union, in)
			}
		}
		return union, err
	}, nil
}
