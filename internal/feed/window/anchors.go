package window

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// run is some windows a stride apart.
type run struct {
	first Example
	count int64
}

// runsIn appends the windows of a piece, starting from an example that lacks only its anchor. It also counts the events
// and origins of the piece whose windows do not fit. isLast says that no piece of the record or task comes later.
func (w *Windows) runsIn(runs []run, e Example, in Piece, isLast bool) (_ []run, edges int64) {
	add := func(anchor, count int64) {
		if e.Anchor = anchor; count > 0 {
			runs = append(runs, run{e, count})
		}
	}
	switch {
	case w.spec == nil:
		add(in.From, min(in.Len(), 1))
	case w.events != nil:
		return w.aroundEvents(runs, e, in)
	case w.spec.IsAtEnd:
		end := w.ends[e.Record]
		if in.Task != source.NoTask && w.facts.Tasks[in.Task].Scope != nil {
			end = min(end, in.To)
		}
		if e.Limit = signal.NoLimit; isLast && end >= w.earliest(e.Record) {
			add(end, 1)
		}
	case w.spec.At != nil:
		for _, anchor := range w.origins(e.Record) {
			if anchor < in.From || anchor >= in.To {
				continue
			} else if anchor < w.earliest(e.Record) || !w.fits(e.Record, anchor, in.To) {
				edges++
			} else {
				add(anchor, 1)
			}
		}
	case w.varies:
		for _, anchor := range w.onCalendar(e.Record, in.Range) {
			add(anchor, 1)
		}
	default:
		add(w.evenlySpaced(e.Record, in.Range))
	}
	return runs, edges
}

// span is what lies after an anchor: the future if there is one, and else the window.
func (w *Windows) span(record int32) length {
	if w.HasHorizon() {
		return w.horizonOf(record, 0)
	}
	return w.groups[0].size
}

func (w *Windows) firstFrame(record int32) *signal.Frame { return &w.signals.Records[record].Frames[0] }

func (w *Windows) fits(record int32, anchor, end int64) bool {
	return w.after(record, w.firstFrame(record), anchor, w.span(record), 1) <= end
}

// earliest returns the first anchor that a record has room for.
func (w *Windows) earliest(record int32) int64 {
	from := w.Splits.Extent(record).From
	if w.HasHorizon() {
		return w.after(record, w.firstFrame(record), from, w.minSize, 1)
	}
	return from
}

// evenlySpaced returns the anchor of the first window in some steps, and how many there are.
func (w *Windows) evenlySpaced(record int32, in source.Range) (anchor, count int64) {
	stride, span := w.strideOf(record).steps, w.span(record).steps
	if anchor = max(in.From, w.earliest(record)); anchor+span <= in.To {
		count = (in.To-anchor-span)/stride + 1
	}
	if w.spec.Last > 0 && count > 0 {
		count = min(count, w.spec.Last)
		return in.To - span - (count-1)*stride, count
	}
	leavesSteps := count == 0 || anchor+(count-1)*stride+span < in.To
	if !w.HasHorizon() && leavesSteps && in.Len()-count*stride >= w.minSize.steps {
		count++
	}
	return anchor, count
}

// onCalendar is evenlySpaced for sizes whose number of steps depends on the date.
func (w *Windows) onCalendar(record int32, in source.Range) (anchors []int64) {
	f, stride, first := w.firstFrame(record), w.strideOf(record), max(in.From, w.earliest(record))
	if first >= in.To {
		return nil
	}
	if last := w.after(record, f, in.To, w.span(record), -1); w.spec.Last > 0 && last >= first {
		for anchor := last; anchor >= first && int64(len(anchors)) < w.spec.Last; anchor = w.after(record, f, last, stride, -int64(len(anchors))) {
			anchors = append(anchors, anchor)
		}
		slices.Reverse(anchors)
		return anchors
	}
	anchor, reach := first, first
	for ; anchor < in.To && w.fits(record, anchor, in.To); anchor = w.after(record, f, first, stride, int64(len(anchors))) {
		anchors, reach = append(anchors, anchor), w.after(record, f, anchor, w.span(record), 1)
	}
	if !w.HasHorizon() && reach < in.To && anchor < in.To && w.after(record, f, anchor, w.minSize, 1) <= in.To {
		anchors = append(anchors, anchor)
	}
	return anchors
}

// aroundEvents takes the events that start in a piece. Those before or after the record count as its first or last step's.
func (w *Windows) aroundEvents(runs []run, e Example, in Piece) (_ []run, edges int64) {
	r := &w.signals.Records[e.Record]
	events, first := w.events[r.Position], &r.Frames[0]
	stepOf := func(i int) int64 { return min(max(onsetOf(&events[i], first), 0), first.Steps-1) }
	for i := sort.Search(len(events), func(i int) bool { return stepOf(i) >= in.From }); i < len(events) && stepOf(i) < in.To; i++ {
		e.Event = int32(i)
		fits := true
		for g := range r.Frames {
			c, f := w.Cut(&e, g), &r.Frames[g]
			fits = fits && c.From >= r.Carry(in.From, f) && c.To <= r.Carry(in.To, f)
		}
		if onset := onsetOf(&events[i], first); fits && onset == stepOf(i) {
			e.Anchor = w.Cut(&e, 0).From
			runs = append(runs, run{e, 1})
		} else {
			edges++
		}
	}
	return runs, edges
}

// origin returns the step at which a listed future starts. A resampled step that the date falls within has values from
// after it, so it belongs to the future.
func (w *Windows) origin(record int32, at recipe.Bound) (step int64, problem string) {
	if !w.signals.IsResampled || !isTime(at) {
		return w.Splits.stepOf(record, at)
	}
	time, problem := w.Splits.timeOf(record, at)
	f := w.firstFrame(record)
	if problem != "" || time >= f.Edge(f.Steps) {
		return f.Steps, problem
	}
	return f.StepAt(time+1) - 1, ""
}

// origins returns the steps of a record at which the listed futures start, in order. Some may lie outside it.
func (w *Windows) origins(record int32) []int64 {
	anchors := make([]int64, len(w.spec.At))
	for i, at := range w.spec.At {
		anchors[i], _ = w.origin(record, at)
	}
	slices.Sort(anchors)
	return slices.Compact(anchors)
}

// checkOrigins refuses an origin that no record has room for.
func (w *Windows) checkOrigins(ctx context.Context) error {
	const key = "window.at"
	if _, err := w.Splits.checkZones(ctx, key, w.spec.At...); err != nil {
		return err
	}
	for _, at := range w.spec.At {
		isInside := false
		for record := range int32(len(w.signals.Records)) {
			anchor, problem := w.origin(record, at)
			if problem != "" {
				return w.errorf(key, "%s %s; give the origins as steps, or use last", w.signals.Describe(record), problem)
			}
			end := w.Splits.Extent(record).To
			isInside = isInside || anchor >= w.earliest(record) && anchor < end && w.fits(record, anchor, end)
		}
		if !isInside {
			return w.errorf(key, "the origin %s is outside the data: no record has the context before it (min_size) and the horizon after it. "+
				"For a forecast past the end of the data, write at: end", at.Text)
		}
	}
	return nil
}

// MissedOrigins counts, over all records, the listed origins that lie outside a record.
func (w *Windows) MissedOrigins() (missed int64) {
	for record := int32(0); w.spec != nil && w.spec.At != nil && int(record) < len(w.signals.Records); record++ {
		extent := w.Splits.Extent(record)
		for _, anchor := range w.origins(record) {
			if anchor < extent.From || anchor >= extent.To {
				missed++
			}
		}
	}
	return missed
}

// TargetEnds says where the observed targets of each record end.
type TargetEnds struct {
	// Steps has the step after the last target. Times has when it ends, or [signal.NoLimit] if the record does so too.
	Steps, Times []int64
	// Extents are cut off there.
	Extents []source.Range
}

// EndAtTargets finds the last observed targets within some extents. Nil extents are whole records.
func EndAtTargets(ctx context.Context, signals *signal.Signals, extents []source.Range) (TargetEnds, error) {
	n := len(signals.Records)
	ends := TargetEnds{make([]int64, n), make([]int64, n), make([]source.Range, n)}
	return ends, signals.EachRecord(ctx, "finding the last targets", func(r *signal.Reader) error {
		frame := &r.Frames[0]
		extent, end, time := source.Range{To: frame.Steps}, int64(0), int64(math.MinInt64)
		if extents != nil {
			extent = extents[r.Number]
		}
		for t := 0; t < r.Layout.Targets && r.Tracks[t].Group == 0 && (end < extent.To || time != signal.NoLimit); t++ {
			ownEnd, ownTime, err := r.MeasuredEnd(t)
			if err != nil {
				return err
			}
			end, time = max(end, ownEnd), max(time, ownTime)
		}
		extent = overlapOf(extent, source.Range{To: end})
		if end == 0 {
			time = signal.NoLimit
		}
		if extent.To < frame.Steps && !frame.IsOrdinal() {
			time = min(time, frame.TimeOf(extent.To))
		}
		ends.Steps[r.Number], ends.Times[r.Number], ends.Extents[r.Number] = extent.To, time, extent
		return nil
	})
}
