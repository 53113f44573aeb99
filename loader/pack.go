package loader

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Overflow says what [Pack] does with a record that does not fit.
type Overflow string

// The first two fill every pack but the last. The others keep records whole, and refuse one that is longer than a pack.
const (
	// OverflowSplit carries the rest of the record into the next packs.
	OverflowSplit Overflow = "split"
	// OverflowTruncate throws the rest away.
	OverflowTruncate Overflow = "truncate"
	// OverflowNextFit closes the pack and starts the next, so records stay in order.
	OverflowNextFit Overflow = "next_fit"
	// OverflowFirstFit puts the record in the first of several open packs that has room. If none has, all are emitted.
	OverflowFirstFit Overflow = "first_fit"
	// OverflowBestFit is OverflowFirstFit that picks the open pack with the least room to spare.
	OverflowBestFit Overflow = "best_fit"
)

var overflows = []Overflow{OverflowSplit, OverflowTruncate, OverflowNextFit, OverflowFirstFit, OverflowBestFit}

const (
	defaultBins = 64
	mostBins    = 1 << 20
)

// PackOptions configure [Pack]. Length and Keys are required.
type PackOptions struct {
	// Length is the number of steps in a pack.
	Length int `json:"length"`
	// Keys names the array fields to join. Fields that are in neither Keys nor Spread are discarded.
	Keys []string `json:"keys"`
	// Axis is the axis of time. A negative one counts from the last.
	Axis int `json:"axis"`
	// Axes replaces Axis with one for each key.
	Axes map[string]int `json:"axes"`
	// Spread names fields that hold one value for the record, such as a label. The value is repeated for each of
	// the record's steps, along a new first axis.
	Spread []string `json:"spread"`
	// PaddingValues gives, by field, the scalar that pads in place of zero.
	PaddingValues map[string]any `json:"padding_values"`
	// PositionKey adds an int32 vector of each step's offset in its record.
	PositionKey string `json:"position_key"`
	// MaskKey names an optional input vector, whose zeros remove steps, and adds an int32 vector that is 0 on padding.
	MaskKey string `json:"mask_key"`
	// SegmentKey adds an int32 vector that numbers a pack's records from 1, and is 0 on padding.
	SegmentKey string `json:"segment_key"`
	// Overflow is OverflowSplit by default.
	Overflow Overflow `json:"overflow"`
	// Bins is the number of open packs under OverflowFirstFit and OverflowBestFit. The default is 64.
	Bins int `json:"bins"`
	// DropRemainder discards the last pack of the stream if it is not full.
	DropRemainder bool `json:"drop_remainder"`
}

// Pack joins array fields of consecutive records end to end, into records of exactly opts.Length steps, padded on
// the right. Records without steps are skipped. Each field must keep its dtype and other dimensions throughout.
func Pack(opts PackOptions) Operation {
	if err := opts.check(); err != nil {
		return invalid("Pack", err)
	}
	opts.Overflow = cmp.Or(opts.Overflow, OverflowSplit)
	p := &packer{PackOptions: opts, fields: slices.Concat(opts.Keys, opts.Spread)}
	p.Keys, p.Spread = p.fields[:len(opts.Keys)], p.fields[len(opts.Keys):]
	p.Axes, p.PaddingValues = maps.Clone(opts.Axes), maps.Clone(opts.PaddingValues)

	plan := stage{hasOffset: true, groups: true, sequential: p.planCuts}
	switch opts.Overflow {
	case OverflowNextFit:
		p.Bins, plan.sequential = 1, p.planBins
	case OverflowFirstFit, OverflowBestFit:
		p.Bins, plan.sequential, plan.looksAhead = cmp.Or(opts.Bins, defaultBins), p.planBins, true
	}
	padding := map[string]any{} // as text, so that -1 and -1.0 are one recipe
	for key, value := range p.PaddingValues {
		padding[key] = scalarText(value)
	}
	rest := digest(p.Keys, p.Axis, p.Axes, p.Spread, padding, p.PositionKey, p.MaskKey, p.SegmentKey, p.Bins, p.DropRemainder)
	return Operation{
		name:   fmt.Sprintf("Pack(%d, %s, %s)", p.Length, p.Overflow, rest),
		stages: []stage{mapStage(p.measure), plan, mapStage(p.fill)},
	}
}

func scalarText(value any) string { return fmt.Sprint(asArray(value).Data()) }

func (o PackOptions) check() error {
	if err := checkSize("the length", o.Length); err != nil {
		return err
	}
	fields := slices.Concat(o.Keys, o.Spread)
	if len(o.Keys) == 0 || slices.Contains(fields, "") {
		return errorf(ErrType, "the keys must be one or more names that are not empty")
	}
	names := append(slices.Clone(fields), o.PositionKey, o.MaskKey, o.SegmentKey)
	for i, name := range names {
		if name != "" && slices.Contains(names[:i], name) {
			return errorf(ErrValue, "the field %q is named twice", name)
		}
	}
	if o.Axes != nil && !slices.Equal(slices.Sorted(maps.Keys(o.Axes)), slices.Sorted(slices.Values(o.Keys))) {
		return errorf(ErrValue, "the axes must be given for exactly the keys %q", o.Keys)
	}
	for key, value := range o.PaddingValues {
		if !slices.Contains(fields, key) {
			return errorf(ErrValue, "there is a padding value for %q, which is not among %q", key, fields)
		}
		if scalar := asArray(value); scalar == nil || len(scalar.Shape()) > 0 {
			return errorf(ErrValue, "the padding value for %q must be a scalar, not %s", key, describe(value))
		}
	}
	if o.Overflow != "" && !slices.Contains(overflows, o.Overflow) {
		return errorf(ErrValue, "the overflow must be one of %v, not %q", overflows, o.Overflow)
	}
	if o.Bins < 0 || o.Bins > mostBins || o.Bins > 0 && o.Overflow != OverflowFirstFit && o.Overflow != OverflowBestFit {
		return errorf(ErrValue, "bins are for %s and %s, and number from 1 to %d", OverflowFirstFit, OverflowBestFit, mostBins)
	}
	return nil
}

// packer packs in three stages, of which only the second is sequential: it measures records, plans which steps go
// where, and fills the packs.
type packer struct {
	PackOptions
	fields []string // Keys, then Spread
}

// segment is some steps of a record.
type segment struct {
	record     *measured
	start, len int
}

// layout is the plan of one pack.
type layout struct {
	segments []segment
	used     int
}

func (l *layout) add(s segment) {
	l.segments = append(l.segments, s)
	l.used += s.len
}

// packInput gives the records that have steps, checked against the first.
type packInput struct {
	*packer
	in    stream
	guard starvationGuard
	first *measured

	item   item      // the current one
	record *measured // its value
	before cursor    // starting here gives it again
}

func (p *packer) input(in stream, at start) *packInput {
	return &packInput{packer: p, in: in, guard: at.guard, item: item{after: at.from}}
}

// advance moves to the next record. At the end it leaves the current one. A failure is left in the item.
func (r *packInput) advance() error {
	for before := r.item.after; ; {
		it, err := r.in()
		if err != nil {
			return err
		}
		if it.Err == nil {
			record := it.Value.(*measured)
			if it.Err = r.guard.observe(&it, record.steps > 0); it.Err == nil && record.steps == 0 {
				before = it.after
				continue
			}
			if r.record = record; it.Err == nil {
				r.first = cmp.Or(r.first, record)
				it.Err = r.checkAlike(r.first, record)
			}
		}
		r.item, r.before = it, before
		return nil
	}
}

// planCuts plans packs that split or truncate records. Its offset is the number of steps used of the record at its cursor.
// The cursor stays on a record that is used up, so that after a restore later ones are still checked against it.
func (p *packer) planCuts(in stream, at start) stream {
	r := p.input(in, at)
	used := 0
	return func() (item, error) {
		pack := &layout{}
		for pack.used < p.Length {
			if r.record == nil || used >= r.record.steps {
				err := r.advance()
				if err == io.EOF && pack.used > 0 && !p.DropRemainder {
					break
				}
				if err != nil || r.item.Err != nil {
					return r.item, err
				}
				used, at.skip = int(at.skip), 0
				continue
			}
			n := min(r.record.steps-used, p.Length-pack.used)
			pack.add(segment{r.record, used, n})
			if used += n; p.Overflow == OverflowTruncate {
				used = r.record.steps
			}
		}
		out := r.item
		out.Value, out.Seed, out.after = pack, derive(out.Seed, int64(used)), r.before.with(int64(used))
		return out, nil
	}
}

// planBins plans packs of whole records, in rounds that end when a record fits in no bin. Its cursor is at the start
// of a round, and its offset counts the packs of that round already emitted.
func (p *packer) planBins(in stream, at start) stream {
	r := p.input(in, at)
	var rooms binFinder
	isPending := false // the current record ended the last round, and starts the next
	return flatten(func() ([]item, error) {
		if rooms == nil {
			rooms = newBinFinder(p.Overflow, p.Bins, p.Length)
		}
		rooms.reset()
		var packs []item
		var from, to cursor
		for {
			if !isPending {
				err := r.advance()
				if err == io.EOF && len(packs) > 0 {
					if to = r.item.after; p.DropRemainder && packs[len(packs)-1].Value.(*layout).used < p.Length {
						packs = packs[:len(packs)-1]
					}
					break
				}
				if err != nil {
					return nil, err
				}
			}
			if r.item.Err == nil && r.record.steps > p.Length {
				r.item.Err = errorf(ErrValue, "a record of %d steps does not fit whole in a pack of %d; "+
					"raise the length or split records", r.record.steps, p.Length)
			}
			if r.item.Err != nil {
				return []item{r.item}, nil
			}
			if len(packs) == 0 {
				from = r.before
			}
			bin := rooms.place(r.record.steps)
			if isPending = bin < 0; isPending {
				to = r.before
				break
			}
			if bin == len(packs) {
				packs = append(packs, item{Element: Element{Value: &layout{}}})
			}
			pack := packs[bin].Value.(*layout)
			pack.add(segment{r.record, 0, r.record.steps})
			packs[bin] = r.item
			packs[bin].Value = pack
		}
		for i := range packs {
			if packs[i].after = from.with(int64(i + 1)); i == len(packs)-1 {
				packs[i].after = to.with(0)
			}
		}
		packs, at.skip = packs[min(at.skip, int64(len(packs))):], 0
		return packs, nil
	})
}
