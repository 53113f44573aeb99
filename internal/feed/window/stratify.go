package window

import (
	"cmp"
	"math"
	"math/big"
	"slices"
)

// stratumCount is the number of a group's records that have one value of the field to stratify by.
type stratumCount struct {
	stratum int
	records float64
}

func (g *group) count(stratum int) {
	i := slices.IndexFunc(g.strata, func(c stratumCount) bool { return c.stratum == stratum })
	if i < 0 {
		i, g.strata = len(g.strata), append(g.strata, stratumCount{stratum: stratum})
	}
	g.strata[i].records++
}

// share is a split while groups are dealt to it.
type share struct {
	fraction float64
	held     map[int]float64 // records, by stratum
	records  float64
	groups   int
}

// stratify deals whole groups to splits so that the chi-squared distance between each split's records and its fraction
// of each stratum is small. All records together count as one more stratum of the mean size, or small strata would each
// be rounded in favour of the largest split. Groups that weigh most in some stratum go first. No product is fused with a sum.
func stratify(groups []*group, parts []SplitPart) {
	totals, records := map[int]float64{}, 0
	for _, g := range groups {
		records += len(g.records)
		for _, c := range g.strata {
			totals[c.stratum] += c.records
		}
	}
	weights := map[*group]float64{}
	for _, g := range groups {
		for _, c := range g.strata {
			weights[g] += c.records * c.records / totals[c.stratum]
		}
	}
	// Groups of about the same weight keep their order, which the seed has drawn.
	magnitude := func(g *group) int { _, exponent := math.Frexp(weights[g]); return exponent >> 1 }
	groups = slices.SortedStableFunc(slices.Values(groups), func(a, b *group) int { return cmp.Compare(magnitude(b), magnitude(a)) })
	d := dealer{totals: totals, meanStratum: float64(records) / float64(len(totals))}
	if 2*len(totals) <= len(groups) {
		d.absence = float64(records)
	}
	left := big.NewRat(1, 1)
	for _, part := range parts {
		left.Sub(left, part.Fraction)
		d.addShare(part.Fraction)
	}
	d.addShare(left)
	for i, g := range groups {
		g.split = d.best(g, len(groups)-i, len(parts))
		d.move(g, g.split, 1)
	}
	d.improve(groups)
	for _, g := range groups {
		if int(g.split) == len(parts) {
			g.split = noSplit
		}
	}
}

type dealer struct {
	totals      map[int]float64
	meanStratum float64
	// absence is what it costs that the split with most of the records lacks a stratum, which a model could then not learn.
	absence float64
	shares  []share
}

func (d *dealer) addShare(fraction *big.Rat) {
	rounded, _ := fraction.Float64()
	if rounded < 1e-9 {
		rounded = 0
	}
	d.shares = append(d.shares, share{fraction: rounded, held: map[int]float64{}})
}

// cost returns what adding a group to a split, or with a sign of -1 taking it out, adds to the distance.
func (d *dealer) cost(g *group, split int32, sign float64) (cost float64) {
	s := &d.shares[split]
	growth := func(added, held, total float64) float64 {
		return added * (float64(2*held) + added) / (s.fraction * total)
	}
	cost = growth(float64(sign*float64(len(g.records))), s.records, d.meanStratum)
	for _, c := range g.strata {
		added, held := float64(sign*c.records), s.held[c.stratum]
		if cost += growth(added, held, d.totals[c.stratum]); s.fraction > 0.5 && (held == 0 || held+added == 0) {
			cost -= float64(sign * d.absence)
		}
	}
	return cost
}

func (d *dealer) move(g *group, split int32, sign float64) (cost float64) {
	cost = d.cost(g, split, sign)
	s := &d.shares[split]
	for _, c := range g.strata {
		s.held[c.stratum] += float64(sign * c.records)
	}
	s.records, s.groups = s.records+float64(sign*float64(len(g.records))), s.groups+int(sign)
	return cost
}

// best returns the split that a group costs least in. The last groups go to those named splits that have none yet.
func (d *dealer) best(g *group, groupsLeft, named int) int32 {
	empty := 0
	for _, s := range d.shares[:named] {
		if s.fraction > 0 && s.groups == 0 {
			empty++
		}
	}
	best, least := int32(-1), 0.0
	for i, s := range d.shares {
		if s.fraction == 0 || groupsLeft <= empty && (s.groups > 0 || i == named) {
			continue
		}
		if cost := d.cost(g, int32(i), 1); best < 0 || cost < least {
			best, least = int32(i), cost
		}
	}
	return best
}

// improve swaps pairs of groups while that helps much, since the best split would be the same for all seeds.
// It takes the heaviest only, since light ones are dealt well enough.
func (d *dealer) improve(groups []*group) {
	const heaviest, rounds, leastGain = 300, 8, 0.25
	groups = groups[:min(len(groups), heaviest)]
	swap := func(a, b *group) float64 {
		cost := d.move(a, a.split, -1) + d.move(b, b.split, -1)
		a.split, b.split = b.split, a.split
		return cost + d.move(a, a.split, 1) + d.move(b, b.split, 1)
	}
	for round, hasHelped := 0, true; round < rounds && hasHelped; round++ {
		hasHelped = false
		for i, a := range groups {
			for _, b := range groups[:i] {
				if a.split == b.split || slices.Equal(a.strata, b.strata) {
					continue
				}
				if swap(a, b) < -leastGain {
					hasHelped = true
				} else {
					swap(a, b)
				}
			}
		}
	}
}
