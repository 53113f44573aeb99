package recipe

import (
	"cmp"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxLanes    = 1 << 16
	maxMultiple = 1 << 24
	maxBins     = 1 << 20
	defaultBins = 16
)

func (d *decoder) recipe(written []entry) *Recipe {
	r := &Recipe{written: written, places: map[string]place{}}
	d.places = r.places
	var mix *entry
	known := d.handlers(r)
	known["mix"] = func(e entry) { mix = &e }
	d.apply(written, known)
	if mix != nil {
		shared := slices.DeleteFunc(slices.Clone(written), func(e entry) bool { return e.name == "mix" })
		for _, item := range d.items(*mix) {
			r.Mix = append(r.Mix, d.part(item, shared))
		}
		if len(r.Mix) == 0 {
			d.fail(*mix, "lists no dataset")
		}
	}
	return r
}

// handlers returns the keys that a recipe and an entry of a mix have in common.
func (d *decoder) handlers(r *Recipe) handlers {
	return handlers{
		"examples":         func(e entry) { r.Tasks = d.choice(e, "records", "tasks") == 1 },
		"where":            func(e entry) { r.Where = strings.TrimSpace(d.text(e)) },
		"channels":         func(e entry) { r.Groups = d.groups(e) },
		"missing_channels": func(e entry) { r.MissingChannels = Absence(d.choice(e, "error", "mask", "skip")) },
		"univariate":       func(e entry) { r.Univariate = d.flag(e) },
		"resample":         func(e entry) { r.Resample = d.resample(e) },
		"splits":           func(e entry) { r.Splits = d.splits(e) },
		"window":           func(e entry) { r.Window = d.window(e) },
		"label":            func(e entry) { r.Label = d.label(e) },
		"normalize":        func(e entry) { r.Normalize = Scope(d.choice(e, "none", "train", "record", "window")) },
		"fill":             func(e entry) { r.Fill = Fill(d.choice(e, "zero", "ffill", "linear")) },
		"fields":           func(e entry) { r.Fields = d.names(e) },
		"text":             func(e entry) { r.Text = d.templates(e) },
		"pad":              func(e entry) { r.Pad = d.pad(e) },
		"pack":             func(e entry) { r.Pack = d.pack(e) },
		"channels_last":    func(e entry) { r.ChannelsLast = d.flag(e) },
		"timestamps":       func(e entry) { r.Timestamps = d.flag(e) },
		"balance":          func(e entry) { r.Balance = d.flag(e) },
		"shuffle":          func(e entry) { r.Shuffle = d.shuffle(e) },
		"lanes":            func(e entry) { r.Lanes = int(d.integer(e, 1, maxLanes)) },
	}
}

func (d *decoder) part(e entry, shared []entry) Part {
	part := Part{Weight: 1, Recipe: &Recipe{places: map[string]place{"": e.place}}}
	if e.file != "" {
		part.Dir = filepath.Dir(e.file)
	}
	d.places = part.Recipe.places
	known := d.handlers(part.Recipe)
	known["dataset"] = func(e entry) { part.Dataset = d.text(e) }
	known["weight"] = func(e entry) {
		part.Weight, _ = strconv.ParseFloat(e.node.Value, 64)
		if !(part.Weight > 0) || math.IsInf(part.Weight, 0) {
			d.expected(e, "a positive number")
		}
	}
	own := []entry{{place: e.place, name: "dataset", key: "dataset", node: e.node}}
	if e.node.Kind != yaml.ScalarNode {
		own = d.entries(entry{place: e.place, node: e.node})
	}
	d.visit(e, len(known))
	d.apply(override(shared, own), known)
	if part.Dataset == "" {
		d.fail(e, "each entry needs a dataset")
	}
	return part
}

func (d *decoder) groups(e entry) []Group {
	lists := []entry{e}
	if e.node.Kind == yaml.MappingNode {
		lists = d.entries(e)
	}
	var groups []Group
	for _, list := range lists {
		group := Group{Channels: d.names(list)}
		if e.node.Kind == yaml.MappingNode {
			group.Name = d.text(entry{place: list.place, key: e.key, node: list.keyNode})
			d.places[list.key] = list.place
		}
		if len(group.Channels) == 0 {
			d.fail(list, "lists no channel")
		}
		groups = append(groups, group)
	}
	if len(groups) == 0 {
		d.fail(e, "lists no channel")
	}
	return groups
}

func (d *decoder) resample(e entry) *Resample {
	var r Resample
	d.mapping(e, "freq", handlers{
		"freq": func(e entry) {
			period, ok := parsePeriod(e.node.Value)
			if !ok || !period.Num().IsInt64() || !period.Denom().IsInt64() || period.Cmp(big.NewRat(1, 1)) < 0 {
				d.expected(e, "a rate such as 100Hz, up to 1000kHz, or "+durationExamples)
			}
			r.Period = period
		},
		"method": func(e entry) { r.Mean = d.choice(e, "poly", "mean") == 1 },
	})
	if r.Period == nil {
		d.fail(e, "needs freq, such as 100Hz or 1h")
	}
	return &r
}

func (d *decoder) window(e entry) *Window {
	var w Window
	d.mapping(e, "size", handlers{
		"size":     func(e entry) { w.Size = d.size(e) },
		"stride":   func(e entry) { w.Stride = d.size(e) },
		"min_size": func(e entry) { w.MinSize = d.size(e) },
		"horizon": func(e entry) {
			if e.node.Value != "0" {
				w.Horizon = d.size(e)
			}
		},
		"min_observed": func(e entry) {
			if share := d.share(e); share.Sign() > 0 {
				w.MinObserved = share
			}
		},
		"per_record": func(e entry) { w.PerRecord = d.integer(e, 1, math.MaxInt32) },
		"max_gap": func(e entry) {
			if e.node.Value == "any" {
				w.MaxGap = math.MaxInt64
			} else if gap, ok := parseDuration(e.node.Value); ok && gap.Cmp(big.NewRat(1, 1)) >= 0 {
				w.MaxGap = new(big.Int).Quo(gap.Num(), gap.Denom()).Int64()
			} else {
				d.expected(e, "any, or "+durationExamples)
			}
		},
	})
	if w.Size.IsZero() {
		d.fail(e, "needs size, such as 96 or 30s")
	}
	w.Stride, w.MinSize = cmp.Or(w.Stride, w.Size), cmp.Or(w.MinSize, w.Size)
	return &w
}

func (d *decoder) label(e entry) *Label {
	var l Label
	d.mapping(e, "from", handlers{
		"from":    func(e entry) { l.From = d.text(e) },
		"map":     func(e entry) { l.Map = d.mappings(e) },
		"default": func(e entry) { l.Default = new(d.value(e)) },
		"reduce":  func(e entry) { l.Reduce = Reduce(d.choice(e, "majority", "last", "max", "mean")) },
		"classes": func(e entry) {
			if l.Classes = d.values(e); e.node.Kind != yaml.SequenceNode || len(l.Classes) == 0 {
				d.expected(e, "a list of the classes, such as [0, 1]")
			}
		},
	})
	if l.From == "" {
		d.fail(e, "needs from: the name of a field, a channel or events")
	}
	return &l
}

func (d *decoder) mappings(e entry) []Mapping {
	var mappings []Mapping
	var sources []Value
	for _, pair := range d.entries(e) {
		mapping := Mapping{From: d.value(entry{place: pair.place, key: e.key, node: pair.keyNode})}
		if !isNull(pair.node) {
			mapping.To = new(d.value(pair))
		}
		mappings, sources = append(mappings, mapping), append(sources, mapping.From)
	}
	d.distinct(e, sources)
	if len(mappings) == 0 {
		d.fail(e, "maps nothing")
	}
	slices.SortFunc(mappings, func(a, b Mapping) int { return cmp.Compare(a.From.Text, b.From.Text) })
	return mappings
}

func (d *decoder) templates(e entry) []Text {
	var texts []Text
	for _, pair := range d.entries(e) {
		if pair.node.Kind != yaml.ScalarNode || isNull(pair.node) {
			d.expected(pair, `a template in quotes, such as "Age: {age}"`)
		}
		d.places[pair.key] = pair.place
		texts = append(texts, Text{Key: pair.name, Template: pair.node.Value})
	}
	slices.SortFunc(texts, func(a, b Text) int { return cmp.Compare(a.Key, b.Key) })
	return texts
}

func (d *decoder) pad(e entry) Pad {
	var p Pad
	d.mapping(e, "length", handlers{
		"length":   func(e entry) { p.Length = d.size(e) },
		"multiple": func(e entry) { p.Multiple = int(d.integer(e, 1, maxMultiple)) },
		"side":     func(e entry) { p.Left = d.choice(e, "right", "left") == 1 },
		"truncate": func(e entry) {
			meanings := []Truncation{NoTruncation, TruncateRight, TruncateRight, TruncateLeft}
			p.Truncate = meanings[d.choice(e, "false", "true", "right", "left")]
		},
	})
	if p.Truncate != NoTruncation && p.Length.IsZero() {
		d.fail(e, "truncate needs a length")
	}
	return p
}

func (d *decoder) pack(e entry) *Pack {
	var p Pack
	d.mapping(e, "length", handlers{
		"length":   func(e entry) { p.Length = d.size(e) },
		"overflow": func(e entry) { p.Overflow = Overflow(d.choice(e, "whole", "split", "truncate")) },
		"fit":      func(e entry) { p.Fit = Fit(d.choice(e, "next", "first", "best")) },
		"bins":     func(e entry) { p.Bins = int(d.integer(e, 1, maxBins)) },
	})
	switch {
	case p.Length.IsZero():
		d.fail(e, "needs length")
	case p.Fit != NextFit && p.Overflow != KeepWhole:
		d.fail(e, "fit places whole examples, so it does not go with overflow")
	case p.Fit == NextFit && p.Bins > 1:
		d.fail(e, "bins needs fit: first or fit: best")
	case p.Fit != NextFit && p.Bins == 0:
		p.Bins = defaultBins
	}
	return &p
}

func (d *decoder) shuffle(e entry) *Shuffle {
	var s Shuffle
	if e.node.Kind == yaml.ScalarNode {
		if !d.flag(e) {
			return nil
		}
		return &s
	}
	d.mapping(e, "", handlers{
		"block":  func(e entry) { s.Block = d.integer(e, 1, math.MaxInt32) },
		"window": func(e entry) { s.Window = d.integer(e, 1, math.MaxInt32) },
	})
	return &s
}

// check refuses keys that contradict one another.
func (r *Recipe) check() error {
	for _, part := range r.Mix {
		if err := part.Recipe.check(); err != nil {
			return err
		}
	}
	packs, grouped := r.Pack != nil, len(r.Groups) > 0 && r.Groups[0].Name != ""
	for _, rule := range []struct {
		broken       bool
		key, message string
	}{
		{r.Univariate && grouped, "univariate", "does not go with channel groups; list the channels instead"},
		{r.Balance && r.Label == nil, "balance", "needs a label"},
		{r.Balance && r.Window != nil && r.Window.PerRecord > 0, "balance", "does not go with window.per_record, which redraws the examples"},
		{r.Label != nil && r.Label.Reduce == Mean && r.Label.Classes != nil, "label.reduce", "a mean is not a class; remove classes, or use majority"},
		{packs && r.Pad != Pad{}, "pack", "give either pad or pack"},
		{packs && grouped, "pack", "does not go with channel groups; resample to one rate instead"},
		{packs && r.Window != nil && !r.Window.Horizon.IsZero(), "pack", "does not go with window.horizon"},
	} {
		if rule.broken && r.Mix == nil {
			return r.Errorf(rule.key, "%s", rule.message)
		}
	}
	return nil
}
