package feed

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/progress"
)

const (
	// splitField holds the split that an import stored.
	splitField = "split"
	// byRecord splits by the records' keys, unless a field has this name.
	byRecord = "record"
	// unassigned is the split of what the stored split leaves out.
	unassigned = "unassigned"

	noSplit    = -1 // of a record that the recipe's splits leave out
	everySplit = -2 // asks for all examples
)

// piece is the steps that one record, or one task on it, gives to one split.
type piece struct {
	split, task int32 // task is -1 for a record
	from, to    int64
}

func (p *plan) splitsByTime() bool {
	return p.recipe.Splits != nil && p.recipe.Splits.By == recipe.ByTime
}

// splitName gives the usual spellings of the three splits one form.
func splitName(name string) string {
	switch lower := strings.ToLower(name); lower {
	case "train", "training":
		return "train"
	case "validation", "valid", "val":
		return "validation"
	case "test", "testing":
		return "test"
	}
	return name
}

// assignSplits names the splits, and puts each record and task into one unless splits go by time.
func (p *plan) assignSplits(ctx context.Context) error {
	splits := p.recipe.Splits
	if splits == nil {
		p.readStoredSplits()
		return nil
	}
	for _, part := range splits.Parts {
		p.splits = append(p.splits, part.Name)
	}
	if p.splitsByTime() {
		return p.checkZones(ctx)
	}
	keys, err := p.splitKeys(ctx)
	if err != nil {
		return err
	}
	splitOf := listedSplits(splits)
	if splits.Parts[0].Fraction != nil {
		splitOf = hashedSplits(splits, keys)
	}
	for i, key := range keys {
		if p.records[i].split = noSplit; key != nil {
			p.records[i].split = splitOf(key)
		}
	}
	if splits.Parts[0].Fraction == nil {
		p.noteUnmatched(ctx, keys)
	}
	return nil
}

// noteUnmatched points at a likely misspelling: a listed value that no record has, while some record is in no split.
func (p *plan) noteUnmatched(ctx context.Context, keys []any) {
	left := slices.IndexFunc(p.records, func(r record) bool { return r.split == noSplit })
	if left < 0 {
		return
	}
	var values []recipe.Value
	for _, part := range p.recipe.Splits.Parts {
		values = append(values, part.Values...)
	}
	matcher, _ := recipe.NewMatcher(values)
	isMatched := make([]bool, len(values))
	for _, key := range keys {
		if key == nil {
			continue
		}
		if i, found := matcher.Find(key); found {
			isMatched[i] = true
		}
	}
	if i := slices.Index(isMatched, false); i >= 0 {
		progress.Note(ctx, "no record has the %s %q, and %s is in no split (splits)",
			p.recipe.Splits.By, values[i].Text, p.data.describe(int(p.records[left].position)))
	}
}

// checkZones looks for ranges whose dates have a zone while the records have none, or the reverse.
func (p *plan) checkZones(ctx context.Context) error {
	dated := func(zoneless bool) int {
		return slices.IndexFunc(p.records, func(r record) bool {
			return p.data.start(int(r.position)) != nil && p.data.isZoneless(int(r.position)) == zoneless
		})
	}
	lacksZone := false
	for _, part := range p.recipe.Splits.Parts {
		for _, bound := range []recipe.Bound{part.From, part.To} {
			if lacksZone = lacksZone || bound.Date != nil && bound.Zone == nil; bound.Zone == nil || *bound.Zone == 0 {
				continue
			}
			if i := dated(true); i >= 0 {
				return p.recipe.Errorf("splits."+part.Name, "the date has a zone, but the times of %s have none; leave the zone out, "+
					"or import with --timezone", p.data.describe(int(p.records[i].position)))
			}
		}
	}
	if lacksZone && dated(false) >= 0 {
		progress.Note(ctx, "the records' times have a zone, so a date without one counts as UTC (splits, as in 2024-01-31T00:00+01:00)")
	}
	return nil
}

// splitKeys returns each record's value of the field that splits go by.
func (p *plan) splitKeys(ctx context.Context) ([]any, error) {
	by := p.recipe.Splits.By
	column := p.fields[by]
	if column == nil && by != byRecord {
		return nil, p.noField(ctx, "splits.by", by)
	}
	keys := make([]any, len(p.records))
	for i, r := range p.records {
		if column == nil {
			keys[i] = p.data.key(int(r.position))
			continue
		}
		keys[i] = column[r.position]
		if list, ok := keys[i].([]string); ok {
			if len(list) > 1 {
				return nil, p.recipe.Errorf("splits.by", "%s has %d values of %s, so it could belong to several splits",
					p.data.describe(int(r.position)), len(list), by)
			}
			if keys[i] = nil; len(list) == 1 {
				keys[i] = list[0]
			}
		}
	}
	return keys, nil
}

func listedSplits(splits *recipe.Splits) func(any) int32 {
	var values []recipe.Value
	var owners []int32
	for i, part := range splits.Parts {
		values, owners = append(values, part.Values...), append(owners, slices.Repeat([]int32{int32(i)}, len(part.Values))...)
	}
	matcher, _ := recipe.NewMatcher(values)
	return func(key any) int32 {
		if i, found := matcher.Find(key); found {
			return owners[i]
		}
		return noSplit
	}
}

// hashedSplits orders the distinct keys by the SHA-256 of SEED:KEY, and cuts that order by the fractions.
func hashedSplits(splits *recipe.Splits, keys []any) func(any) int32 {
	hashes := map[string][sha256.Size]byte{}
	for _, key := range keys {
		if text := recipe.Spell(key); key != nil {
			hashes[text] = sha256.Sum256(fmt.Appendf(nil, "%d:%s", splits.Seed, text))
		}
	}
	order := slices.SortedFunc(maps.Values(hashes), func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	cuts := cutsOf(splits, int64(len(order)))
	return func(key any) int32 {
		hash := hashes[recipe.Spell(key)]
		for i, cut := range cuts {
			if cut == int64(len(order)) || bytes.Compare(hash[:], order[cut][:]) < 0 {
				return int32(i)
			}
		}
		return noSplit
	}
}

// cutsOf returns where each split ends among n things.
func cutsOf(splits *recipe.Splits, n int64) []int64 {
	// The sum starts just above 0, for fractions such as 1/3 that were computed in floating point and fall short.
	cuts, sum := make([]int64, len(splits.Parts)), big.NewRat(1, 1e15)
	for i, part := range splits.Parts {
		cuts[i] = min(shareOf(sum.Add(sum, part.Fraction), n), n)
	}
	return cuts
}

// readStoredSplits gives a task its own split, else its record's, and a record its own, else the one that its tasks
// agree on.
func (p *plan) readStoredSplits() {
	used := map[string]bool{}
	names := make([]string, len(p.records))
	for i, r := range p.records {
		if column := p.fields[splitField]; column != nil {
			names[i] = splitName(recipe.Spell(column[r.position]))
		}
		tasks := p.tasksOf(r.position)
		if p.recipe.Tasks {
			for t := range tasks {
				tasks[t].splitName = cmp.Or(tasks[t].splitName, names[i], unassigned)
				used[tasks[t].splitName] = true
			}
			continue
		}
		if names[i] == "" {
			names[i] = p.agreedSplit(tasks)
		}
		used[names[i]] = true
	}
	rank := func(name string) int { return -slices.Index([]string{"test", "validation", "train"}, name) }
	p.splits = slices.SortedFunc(maps.Keys(used), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	p.storedSplits = map[string]int32{}
	for i, name := range p.splits {
		p.storedSplits[name] = int32(i)
	}
	for i, name := range names {
		p.records[i].split = p.storedSplits[name]
	}
}

func (p *plan) agreedSplit(tasks []task) string {
	name := ""
	for _, t := range tasks {
		if name != "" && t.splitName != "" && t.splitName != name {
			p.disputedSplits++
			return unassigned
		}
		name = cmp.Or(name, t.splitName)
	}
	return cmp.Or(name, unassigned)
}

// findSplit returns the position of a split, or an error that says what there is instead.
func (p *plan) findSplit(key, name string) (int32, error) {
	if i := slices.Index(p.splits, splitName(name)); i >= 0 {
		return int32(i), nil
	}
	switch {
	case p.recipe.Splits != nil:
		return 0, p.recipe.Errorf(key, "there is no split %q; the recipe has %s", name, listed(p.splits))
	case slices.Equal(p.splits, []string{unassigned}):
		return 0, p.recipe.Errorf(key, "there is no split %q, since the dataset stores none; add splits to the recipe, "+
			"as in {by: time, train: 0.8, test: 0.2}", name)
	}
	return 0, p.recipe.Errorf(key, "there is no split %q; the dataset has %s, and the recipe's splits can replace them", name, listed(p.splits))
}

// piecesOf appends the pieces of record i, by task and then by time. A piece may have no steps.
func (p *plan) piecesOf(pieces []piece, i int) ([]piece, error) {
	r := &p.records[i]
	steps := &r.frames[0].timeline
	ranges := []piece{{split: r.split, task: -1, to: steps.steps}}
	if p.splitsByTime() {
		var err error
		if ranges, err = p.timeRanges(r); err != nil {
			return nil, err
		}
	}
	if !p.recipe.Tasks {
		return append(pieces, ranges...), nil
	}
	for t := p.firstTask[r.position]; t < p.firstTask[r.position+1]; t++ {
		from, to := int64(0), steps.steps
		if scope := p.tasks[t].scope; scope != nil {
			from, to = steps.stepsIn(scope)
		}
		for _, in := range ranges {
			if p.recipe.Splits == nil {
				in.split = p.storedSplits[p.tasks[t].splitName]
			}
			start := max(from, in.from)
			if end := min(to, in.to); start < end || !p.splitsByTime() {
				pieces = append(pieces, piece{in.split, t, start, max(start, end)})
			}
		}
	}
	return pieces, nil
}

// timeRanges cuts a record into its splits, in the order of time.
func (p *plan) timeRanges(r *record) ([]piece, error) {
	splits := p.recipe.Splits
	ranges := make([]piece, len(splits.Parts))
	if splits.Parts[0].Fraction != nil {
		from := int64(0)
		for i, to := range cutsOf(splits, r.frames[0].steps) {
			ranges[i], from = piece{int32(i), -1, from, to}, to
		}
		return ranges, nil
	}
	for i, part := range splits.Parts {
		from, problem := p.stepOf(r, part.From)
		to, other := p.stepOf(r, part.To)
		if problem = cmp.Or(problem, other); problem != "" {
			return nil, p.recipe.Errorf("splits."+part.Name, "%s %s; give the range in steps", p.data.describe(int(r.position)), problem)
		}
		ranges[i] = piece{int32(i), -1, from, max(from, to)}
		for _, earlier := range ranges[:i] {
			if from, to := max(from, earlier.from), min(to, earlier.to); from < to {
				return nil, p.recipe.Errorf("splits."+part.Name, "shares steps [%d, %d) of %s with %s. Ranges need not overlap: "+
					"with a horizon, contexts reach back by themselves", from, to, p.data.describe(int(r.position)), p.splits[earlier.split])
			}
		}
	}
	slices.SortStableFunc(ranges, func(a, b piece) int { return cmp.Compare(a.from, b.from) })
	return ranges, nil
}

// stepOf returns the step of a record at which a range starts or ends, or what keeps it from having one.
func (p *plan) stepOf(r *record, bound recipe.Bound) (step int64, problem string) {
	t := &r.frames[0].timeline
	switch {
	case bound.Open:
		return t.steps, ""
	case bound.Steps < 0:
		return t.clamp(t.steps + bound.Steps), ""
	case bound.Duration == nil && bound.Date == nil:
		return t.clamp(bound.Steps), ""
	case t.isOrdinal():
		return 0, "has no times"
	case bound.Date != nil:
		start := p.data.start(int(r.position))
		if start == nil {
			return 0, "has no date"
		}
		return t.clamp(t.stepAt(*bound.Date - *start)), ""
	case bound.Duration.Sign() < 0:
		return t.clamp(t.stepAt(t.timeOf(t.steps) + floor(bound.Duration))), ""
	}
	return t.clamp(t.stepAt(t.timeOf(0) + floor(bound.Duration))), ""
}
