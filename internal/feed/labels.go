package feed

import "math"

// labelKind is the form that labels take in a batch.
type labelKind int

const (
	noLabel     labelKind = iota
	classLabel            // an index
	multiLabel            // multi-hot
	numberLabel           // the value itself
)

// labeller gives examples their labels. It has them in one of three ways.
type labeller struct {
	kind    labelKind
	classes []any
	ranks   []float64 // by class, if the classes are numbers

	// For labels that hold for a whole record or task: the codes of each, or nil if it is unlabelled.
	fixed  [][]float64
	byTask bool
	// For labels that vary in time: the runs of each record, in the steps of layout.votingSteps.
	runs []labelRuns
	// Or nothing, for a channel of plain numbers. It may change at every step, so it is read with each example.
	isLive   bool
	fallback float64 // for its missing steps; NaN leaves them unlabelled
}

func (l *labeller) variesInTime() bool { return l.fixed == nil }

func (l *labeller) codesOf(e example) []float64 {
	if l.byTask {
		return l.fixed[e.task]
	}
	return l.fixed[e.record]
}

func (l *labeller) isLabelled(e example) bool { return l.codesOf(e) != nil }

func (l *labeller) rank(code float64) float64 {
	if l.ranks != nil {
		return l.ranks[int(code)]
	}
	return code
}

// coverage returns runs over the labelled steps of a record. Their codes may mean nothing.
func (l *labeller) coverage(w *worker, i int32) (labelRuns, error) {
	if !l.isLive {
		return l.runs[i], nil
	}
	r := &w.records[i]
	if r.label == nil {
		return l.fallbackRuns(r), nil
	}
	var runs labelRuns
	err := w.eachBlock(i, r.channels, 0, r.label.steps, func(from int64, block []float64) {
		for offset, value := range block {
			if step := from + int64(offset); !math.IsNaN(value) || !math.IsNaN(l.fallback) {
				runs = runs.add(step, step+1, 0)
			}
		}
	})
	return r.asVotes(runs, l.fallback), err
}

// fallbackRuns labels a record that lacks the label's channel.
func (l *labeller) fallbackRuns(r *record) labelRuns {
	if math.IsNaN(l.fallback) {
		return nil
	}
	return labelRuns{}.add(0, r.frames[0].steps, l.fallback)
}

// labelOf returns the code of an example that has one label.
func (w *worker) labelOf(e example) (float64, error) {
	l, r := w.labeller, &w.records[e.record]
	if !l.variesInTime() {
		return l.codesOf(e)[0], nil
	}
	c := w.cutOf(e, 0)
	from, to := r.votingSteps(c)
	if !l.isLive {
		return w.reduce(l.runs[e.record], from, to, l.rank), nil
	}
	if r.label == nil {
		return l.fallback, nil
	}
	runs := labelRuns(w.runs[:0])
	start, end := r.storedLabelSteps(c)
	err := w.eachBlock(e.record, r.channels, start, end, func(from int64, block []float64) {
		for offset, value := range block {
			if math.IsNaN(value) {
				value = l.fallback
			}
			if step := from + int64(offset); !math.IsNaN(value) {
				runs = runs.add(step, step+1, value)
			}
		}
	})
	runs = r.asVotes(runs, l.fallback)
	if w.runs = runs; err != nil {
		return 0, err
	}
	return w.reduce(runs, from, to, l.rank), nil
}
