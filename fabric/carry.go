package fabric

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
)

// CarryOptions are the options of [Carry].
type CarryOptions struct {
	// Only names the features to carry. The default is the node and edge features that the other dataset lacks.
	Only      []string
	Overwrite Overwrite
}

// Carry writes to dir a module for the dataset to, with features of the datasets from, and returns their names. So
// what was added to volumes gets back to their work, or the other way round. Where the sources disagree, the first
// wins. A feature that to already has keeps its data wherever the sources say nothing. Nil options mean the defaults.
func Carry(ctx context.Context, from []*Dataset, to *Dataset, dir string, opts *CarryOptions) ([]string, error) {
	if opts == nil {
		opts = &CarryOptions{}
	}
	names, err := carriedFeatures(from, to, opts.Only)
	if err != nil {
		return nil, err
	}
	numbers := make([]renumbering, len(from))
	for i, d := range from {
		m, err := NewMap(ctx, d, to)
		if err != nil {
			return nil, err
		}
		numbers[i] = m.numbers
	}
	if write, err := mayWrite(dir, opts.Overwrite, append(slices.Clone(from), to)...); !write {
		return nil, err
	}
	out, err := newOutput(dir, opts.Overwrite)
	if err != nil {
		return nil, err
	}
	defer out.Abort()
	err = forEach(ctx, "carrying features", names, 1, func(ctx context.Context, name string) error {
		f, err := carryFeature(ctx, name, from, numbers, to)
		if err != nil {
			return err
		}
		return out.write(ctx, f)
	})
	if err != nil {
		return nil, err
	}
	return names, out.Commit()
}

func carriedFeatures(from []*Dataset, to *Dataset, wanted []string) ([]string, error) {
	if len(from) == 0 {
		return nil, errors.New("there are no datasets to carry features from")
	}
	available := map[string]bool{}
	for _, d := range from {
		for name, file := range d.files {
			if file.Kind != KindConfig && name != otype && name != oslots && !isLineage(name) && !isVersionMap(name) {
				available[name] = true
			}
		}
	}
	names := slices.Sorted(maps.Keys(available))
	for _, name := range wanted {
		if !available[name] {
			return nil, fmt.Errorf("%q is not among the features that can be carried: %s", name, listed(names))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		if len(wanted) > 0 {
			return !slices.Contains(wanted, name)
		}
		_, present := to.files[name]
		return present
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("%s already has every feature of %s; name those that were changed with --only", to.Dir(), from[0].Dir())
	}
	return names, nil
}

func carryFeature(ctx context.Context, name string, from []*Dataset, numbers []renumbering, to *Dataset) (*Feature, error) {
	type layer struct {
		*Dataset
		numbers renumbering
	}
	var layers []layer // the one that wins is first
	for i, d := range append(slices.Clone(from), to) {
		if file, ok := d.files[name]; !ok || file.Kind == KindConfig {
			continue
		}
		if i < len(from) {
			layers = append(layers, layer{d, numbers[i]})
		} else {
			layers = append(layers, layer{d, renumbering{{run{1, d.maxNode()}, 1}}})
		}
	}
	first := layers[0].files[name]
	out := &Feature{Name: name, Header: first.clone()}
	maps.DeleteFunc(out.Meta, func(key, _ string) bool {
		return key == keyVolume || key == keyCollection || strings.HasPrefix(key, keyVolume+"!")
	})
	if out.Kind == KindEdge {
		slices.Reverse(layers) // a later edge replaces an earlier one
	}
	for _, l := range layers {
		f, err := l.Read(ctx, name)
		if err != nil {
			return nil, err
		}
		if f.Kind != out.Kind || f.EdgeValues != out.EdgeValues || f.ValueType != out.effectiveType() {
			return nil, fmt.Errorf("%s and %s differ in kind or value type", first.path, l.files[name].path)
		}
		offset, err := out.borrow(f)
		if err != nil {
			return nil, err
		}
		if conflicts := l.numbers.copyData(out, f, offset); conflicts > 0 && l.Dataset != to {
			progress.Note(ctx, "%s gives %d nodes another value than an earlier source, which is kept", l.files[name].path, conflicts)
		}
		if lost := l.numbers.countLost(f); lost > 0 {
			progress.Note(ctx, "%s: %d values or edges are about nodes that %s lacks, and are left out", l.files[name].path, lost, to.Dir())
		}
	}
	return out, nil
}

// countLost counts the values and edges of f that copyData leaves out.
func (r renumbering) countLost(f *Feature) (lost int) {
	for node, value := range f.values {
		if value != (span{}) && r.node(int32(node)) == 0 {
			lost++
		}
	}
	for _, l := range f.links {
		for piece, to := range r.split(l.to) {
			if to == 0 || r.node(l.from) == 0 {
				lost += int(piece.size())
			}
		}
	}
	return lost
}
