package window

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
)

// group is the records that share a value of the field that splits go by.
type group struct {
	hash    [sha256.Size]byte
	records []int32
	strata  []stratumCount
	split   int32
}

// assign puts each record into a split by its value of a field.
func (s *Splits) assign(ctx context.Context) error {
	keys, err := s.splitKeys(ctx)
	if err != nil {
		return err
	}
	s.ofRecord = slices.Repeat([]int32{noSplit}, len(keys))
	if s.spec.Parts[0].Fraction == nil {
		s.assignListed(ctx, keys)
	} else if err := s.assignDrawn(ctx, keys); err != nil {
		return err
	}
	lacking := 0
	for record, split := range s.ofRecord {
		if split == noSplit {
			s.Skipped[DropNoSplit]++
		}
		if keys[record] == nil {
			lacking++
		}
	}
	if lacking > 0 {
		progress.Note(ctx, "records without the field %s are in no split: %d (splits.by)", s.spec.By, lacking)
	}
	return nil
}

// splitKeys returns each record's value of the field that splits go by.
func (s *Splits) splitKeys(ctx context.Context) ([]any, error) {
	by := s.spec.By
	field := s.facts.RecordField(by)
	if field == nil && by != byRecord {
		return nil, s.errorf("splits.by", "%w", s.facts.NoField(ctx, by))
	}
	keyOf := s.signals.Data.Key
	if field == nil && s.spec.Stable {
		origins, err := s.signals.Data.Origins(ctx)
		if err != nil {
			return nil, err
		}
		keyOf = func(position int32) string { return origins[position] }
	}
	keys := make([]any, len(s.signals.Records))
	for i, r := range s.signals.Records {
		if field == nil {
			keys[i] = keyOf(r.Position)
			continue
		}
		keys[i] = field[r.Position]
		if list, ok := keys[i].([]string); ok {
			if len(list) > 1 {
				return nil, s.errorf("splits.by", "%s has %d values of %s, so it could belong to several splits",
					s.signals.Describe(int32(i)), len(list), by)
			}
			if keys[i] = nil; len(list) == 1 {
				keys[i] = list[0]
			}
		}
	}
	return keys, nil
}

// assignListed also points at a likely misspelling: a listed value that no record has, while some record is in no split.
func (s *Splits) assignListed(ctx context.Context, keys []any) {
	var values []recipe.Value
	var owners []int32
	for i, part := range s.spec.Parts {
		values, owners = append(values, part.Values...), append(owners, slices.Repeat([]int32{int32(i)}, len(part.Values))...)
	}
	matcher, _ := recipe.NewMatcher(values)
	isMatched := make([]bool, len(values))
	for record, key := range keys {
		if i, found := matcher.Find(key); key != nil && found {
			s.ofRecord[record], isMatched[i] = owners[i], true
		}
	}
	if i, left := slices.Index(isMatched, false), slices.Index(s.ofRecord, noSplit); i >= 0 && left >= 0 {
		progress.Note(ctx, "no record has the %s %q, and %s is in no split (splits)", s.spec.By, values[i].Text, s.signals.Describe(int32(left)))
	}
}

// assignDrawn orders the distinct keys by the SHA-256 of SEED:KEY, and divides them by folds and fractions.
func (s *Splits) assignDrawn(ctx context.Context, keys []any) error {
	var groups []*group
	byText := map[string]*group{}
	for record, key := range keys {
		if key == nil {
			continue
		}
		text := recipe.Spell(key)
		if s.spec.Stable {
			text = recipe.SpellByValue(key) // A new value such as 013b turns the others from 1 into "001".
		}
		if byText[text] == nil {
			byText[text] = &group{hash: sha256.Sum256(fmt.Appendf(nil, "%d:%s", s.spec.Seed, text))}
			groups = append(groups, byText[text])
		}
		byText[text].records = append(byText[text].records, int32(record))
	}
	slices.SortFunc(groups, func(a, b *group) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	if s.spec.Stratify != "" {
		if err := s.countStrata(ctx, groups); err != nil {
			return err
		}
	}
	if s.spec.Folds == 0 {
		s.divide(groups, s.spec.Parts, 0)
	} else if err := s.divideIntoFolds(groups); err != nil {
		return err
	}
	for _, g := range groups {
		for _, record := range g.records {
			s.ofRecord[record] = g.split
		}
	}
	return nil
}

func (s *Splits) divideIntoFolds(groups []*group) error {
	folds, test := s.spec.Folds, int32(len(s.spec.Parts)-1)
	if folds > int64(len(groups)) {
		return s.errorf("splits.folds", "there are %d folds, but only %d values of %s; use at most that many",
			folds, len(groups), s.spec.By)
	}
	s.divide(groups, slices.Repeat([]SplitPart{{Fraction: big.NewRat(1, folds)}}, int(folds)), 0)
	// The rest starts after the fold, so that each fold validates on other values.
	first := max(slices.IndexFunc(groups, func(g *group) bool { return g.split == int32(s.spec.Fold) }), 0)
	var rest []*group
	for _, g := range slices.Concat(groups[first:], groups[:first]) {
		if g.split == int32(s.spec.Fold) {
			g.split = test
		} else {
			rest = append(rest, g)
		}
	}
	s.divide(rest, s.spec.Parts[:test], 1)
	return nil
}

// divide gives each group one of some fractions, or noSplit if they leave it over. A stable split goes by the nth word
// of the hash, so that a second division does not follow the first.
func (s *Splits) divide(groups []*group, parts []SplitPart, nth int) {
	if s.spec.Stratify != "" {
		stratify(groups, parts)
		return
	}
	const hashBits = 48
	cuts := cutsOf(parts, int64(len(groups)))
	if s.spec.Stable {
		cuts = cutsOf(parts, 1<<hashBits)
	}
	for i, g := range groups {
		place := int64(i)
		if s.spec.Stable {
			place = new(big.Int).SetBytes(g.hash[nth*hashBits/8:][:hashBits/8]).Int64()
		}
		split, _ := slices.BinarySearch(cuts, place+1)
		if g.split = int32(split); split == len(cuts) {
			g.split = noSplit
		}
	}
}

// countStrata counts each group's records by their value of the field to stratify by. Each item of a list counts.
func (s *Splits) countStrata(ctx context.Context, groups []*group) error {
	field := s.facts.RecordField(s.spec.Stratify)
	if field == nil {
		return s.errorf("splits.stratify", "%w", s.facts.NoField(ctx, s.spec.Stratify))
	}
	numbers := map[string]int{}
	for _, g := range groups {
		for _, record := range g.records {
			values := source.AsList(field[s.signals.Records[record].Position])
			if len(values) == 0 {
				values = []string{""}
			}
			for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
				if _, isKnown := numbers[value]; !isKnown {
					numbers[value] = len(numbers)
				}
				g.count(numbers[value])
			}
		}
	}
	return nil
}
