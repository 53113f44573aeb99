package volume

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/release"
)

// A Range is the IDs of one kind that a work has: those above After, up to Last. Here they are higher by Shift.
type Range struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
	Shift int64 `json:"shift"`
}

// Ranges has a Range for each kind of ID.
type Ranges struct {
	Record     Range `json:"record"`
	Source     Range `json:"source"`
	Signal     Range `json:"signal"`
	Task       Range `json:"task"`
	Annotation Range `json:"annotation"`
	Clock      Range `json:"clock"`
}

// A kind is a kind of ID.
type kind int

const (
	recordKind kind = iota
	sourceKind
	signalKind
	taskKind
	annotationKind
	clockKind
	kinds
)

func (r *Ranges) of(k kind) *Range {
	return [kinds]*Range{&r.Record, &r.Source, &r.Signal, &r.Task, &r.Annotation, &r.Clock}[k]
}

func counter(last *release.LastIDs, k kind) *int64 {
	return [kinds]*int64{&last.Record, &last.Source, &last.Signal, &last.Task, &last.Annotation, &last.Clock}[k]
}

// works are all that a release's objects came from. Their ranges follow each other there.
type works []placedWork

// worksOf lists the works of a release. What none of them accounts for has its origin in the release itself.
func worksOf(ctx context.Context, r *release.Reader) (works, error) {
	p, err := readProvenance(ctx, r)
	if err != nil {
		return nil, err
	}
	var known works
	if p != nil {
		known = p.Works
	}
	last, err := r.LastIDs(ctx)
	if err != nil {
		return nil, err
	}
	own := placedWork{Work: Work{r.Manifest().Card.Ref().String(), r.Fingerprint()}, Added: p != nil, IDs: &Ranges{}}
	covered, hasOwn := known.lastIDs(), p == nil
	for k := range kinds {
		after := *counter(&covered, k)
		*own.IDs.of(k) = Range{After: after, Last: max(after, *counter(&last, k))}
		hasOwn = hasOwn || *counter(&last, k) > after
	}
	if hasOwn {
		known = append(known, own)
	}
	return known, nil
}

func (ws works) lastIDs() (last release.LastIDs) {
	for _, w := range ws {
		for k := range kinds {
			*counter(&last, k) = max(*counter(&last, k), w.IDs.of(k).Last+w.IDs.of(k).Shift)
		}
	}
	return last
}

func (ws works) find(w placedWork) int {
	return slices.IndexFunc(ws, func(other placedWork) bool { return other.Work == w.Work })
}

// with returns the list with a work at its end, unless that is there already.
func (ws works) with(w placedWork) works {
	if ws.find(w) >= 0 {
		return ws
	}
	last := ws.lastIDs()
	w.IDs = new(*w.IDs)
	for k := range kinds {
		w.IDs.of(k).Shift = *counter(&last, k) - w.IDs.of(k).After
	}
	return append(ws, w)
}

// roots returns the works that are not merely additions to a volume.
func (ws works) roots() []Work {
	roots := slices.DeleteFunc(slices.Clone(ws), func(w placedWork) bool { return w.Added })
	return each(roots, func(w placedWork) Work { return w.Work })
}

// A translation takes the IDs of one release to those of another.
type translation struct {
	from, to works
	// match has the index in to of each work of from, or -1.
	match []int
}

func newTranslation(from, to works) *translation {
	return &translation{from, to, each(from, to.find)}
}

// origin returns the index of the work that an ID came from, or -1, and what it is there.
func (t *translation) origin(k kind, id int64) (work int, original int64) {
	for i, w := range t.from {
		if r := w.IDs.of(k); id-r.Shift > r.After && id-r.Shift <= r.Last {
			return i, id - r.Shift
		}
	}
	return -1, 0
}

// id returns the ID that an object has in the other release if it is there, or 0 if it cannot be.
func (t *translation) id(k kind, id int64) int64 {
	work, original := t.origin(k, id)
	if work < 0 || t.match[work] < 0 {
		return 0
	}
	if r := t.to[t.match[work]].IDs.of(k); original > r.After && original <= r.Last {
		return original + r.Shift
	}
	return 0
}

func (t *translation) ids(k kind, ids []int64) []int64 {
	return each(ids, func(id int64) int64 { return t.id(k, id) })
}

// An idSet takes a few bits for each ID where they are dense, and works for any.
type idSet map[int64]uint64

func (s idSet) has(id int64) bool { return s[id>>6]&(1<<(id&63)) != 0 }

// add reports whether the ID is new.
func (s idSet) add(id int64) bool {
	isNew := !s.has(id)
	s[id>>6] |= 1 << (id & 63)
	return isNew
}

func (s idSet) hasAll(ids []int64) bool {
	return !slices.ContainsFunc(ids, func(id int64) bool { return !s.has(id) })
}
