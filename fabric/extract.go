package fabric

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// VolumeSelection says which top-level sections make a volume.
type VolumeSelection struct {
	// Name defaults to the headings joined by "-".
	Name string
	// Headings are titles, in any language of the work. Slots follow their order.
	Headings []string
}

// ExtractOptions are the options of [Dataset.Extract].
type ExtractOptions struct {
	// Volumes defaults to one for each top-level section, named by its heading.
	Volumes []VolumeSelection
	// ByNumber makes headings the sections' numbers from 1, in place of their titles.
	ByNumber bool
	// Features, unless nil, limits what is passed on to these, the config features and those that otext needs.
	Features  []string
	Overwrite Overwrite
	// DryRun makes every check and writes nothing.
	DryRun bool
	// Threads bounds the features that are in memory at once. The default is the number of cores, up to 4.
	Threads int
}

// Volume describes a volume or collection that was asked for.
type Volume struct {
	Name     string
	Location string
	// New is false if the directory existed and was kept. The counts are then zero.
	New   bool
	Slots int
	Nodes int
	// Parked counts the edges with one end outside, which [Collect] restores. DryRun leaves it zero.
	Parked int
}

// A volume is one that is being written.
type volume struct {
	cut
	skeleton
	result  *Volume
	numbers renumbering // from the work
	changes textConfig
	out     output

	mu      sync.Mutex
	parking parking
}

// Extract writes each volume to a directory of its name in dir, or in [LocalDir] if dir is empty, and returns them
// sorted by name. All checks come before the first write. Nil options mean the defaults.
func (d *Dataset) Extract(ctx context.Context, dir string, opts *ExtractOptions) ([]Volume, error) {
	if opts == nil {
		opts = &ExtractOptions{}
	}
	if dir == "" {
		dir = LocalDir(d.Dir())
	}
	if d.role() == RoleVolume {
		return nil, fmt.Errorf("%s is a volume; extract from its work", d.Dir())
	}
	features, err := d.selectFeatures(ctx, opts.Features)
	if err != nil {
		return nil, err
	}
	sections, level, err := d.sections(ctx)
	if err != nil {
		return nil, err
	}
	cuts, err := planCuts(ctx, sections, level, opts)
	if err != nil {
		return nil, err
	}
	volumes, err := d.numberVolumes(cuts, sections)
	if err != nil {
		return nil, err
	}

	results := make([]Volume, len(volumes))
	var wanted []*volume
	for i, v := range volumes {
		v.result = &results[i]
		results[i] = Volume{Name: v.name, Location: filepath.Join(dir, v.name)}
		if v.result.New, err = mayWrite(v.result.Location, opts.Overwrite, d); err != nil {
			return nil, err
		}
		if v.result.New {
			v.result.Slots, v.result.Nodes = int(v.maxSlot()), int(v.maxNode())
			wanted = append(wanted, v)
		} else if kept, _ := readHeader(filepath.Join(v.result.Location, otype+".tf")); kept.Meta[keyVolume] != v.label() {
			progress.Note(ctx, "%s is kept, though it is not the volume %q", v.result.Location, v.label())
		}
	}
	if len(wanted) > 0 && !opts.DryRun {
		if err := d.writeVolumes(ctx, wanted, features, opts); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(results, func(a, b Volume) int { return target.CompareNames(a.Name, b.Name) })
	return results, nil
}

func (d *Dataset) selectFeatures(ctx context.Context, wanted []string) ([]string, error) {
	if d.hasLineage() {
		progress.Note(ctx, "%s was made from other datasets; its volumes refer to it as their work, and do not get its own %s or parked edges", d.Dir(), owork)
	}
	features := d.contentFeatures(ctx)
	if wanted == nil {
		return features, nil
	}
	for _, name := range wanted {
		if _, ok := d.files[name]; !ok {
			return nil, d.errNoFeature(name)
		}
	}
	wanted = append(d.textFeatures(), wanted...)
	return slices.DeleteFunc(features, func(name string) bool {
		return d.files[name].Kind != KindConfig && !slices.Contains(wanted, name)
	}), nil
}

// numberVolumes gives each volume its slots, and then every other node that has one of them.
func (d *Dataset) numberVolumes(cuts []cut, sections []section) ([]*volume, error) {
	volumes := make([]*volume, len(cuts))
	var slots []owned
	for i, c := range cuts {
		volumes[i] = &volume{cut: c}
		volumes[i].numberSlots(d.types[0].Name, sections)
		for _, s := range volumes[i].numbers {
			slots = append(slots, owned{s.run, i})
		}
	}
	sortOwned(slots)
	for i := 1; i < len(slots); i++ {
		if a, b := slots[i-1], slots[i]; b.first <= a.last {
			return nil, fmt.Errorf("volumes %q and %q overlap at slot %d, since their sections do; put those in one volume", cuts[a.owner].name, cuts[b.owner].name, b.first)
		}
	}
	latest := make([]int32, len(volumes)) // the last node that each was given
	for _, t := range d.types[1:] {
		for _, l := range d.slots.linksFrom(t.nodes()) {
			i := sort.Search(len(slots), func(i int) bool { return slots[i].last >= l.to.first })
			for ; i < len(slots) && slots[i].first <= l.to.last; i++ {
				if owner := slots[i].owner; latest[owner] != l.from {
					latest[owner] = l.from
					volumes[owner].numbers.add(run{l.from, l.from}, volumes[owner].addNodes(t.Name, 1))
				}
			}
		}
	}
	return volumes, nil
}

// numberSlots takes the slots section by section. One that two sections share goes with the first.
func (v *volume) numberSlots(slotType string, sections []section) {
	for _, i := range v.sections {
		before := slices.Clone(v.numbers)
		for _, slots := range sections[i].slots {
			for piece, to := range before.split(slots) {
				if to == 0 {
					v.numbers.add(piece, v.addNodes(slotType, piece.size()))
				}
			}
		}
		v.numbers.sort()
	}
}

func (d *Dataset) writeVolumes(ctx context.Context, volumes []*volume, features []string, opts *ExtractOptions) (err error) {
	work, err := d.asWork(ctx)
	if err != nil {
		return err
	}
	defer func() {
		for _, v := range slices.Backward(volumes) { // the first made the parent directories
			if v.out.Stage != nil {
				v.out.Abort()
			}
		}
	}()
	config := combinedConfig(features, func(name string) Header { return unfitted(name, d.files[name].Header) })
	for _, v := range volumes {
		if v.out, err = newOutput(v.result.Location, opts.Overwrite); err != nil {
			return err
		}
		v.slots = v.numbers.apply(d.slots, v.header(oslots, d.slots.Header), v.maxNode())
		v.changes = v.fit(config, work.ranking)
		v.changes.explain(ctx, v.result.Location)
	}
	err = forEach(ctx, "extracting features", features, opts.Threads, func(ctx context.Context, name string) error {
		f, err := d.Read(ctx, name)
		if err != nil {
			return err
		}
		return distribute(ctx, f, volumes)
	})
	if err != nil {
		return err
	}
	err = forEach(ctx, "writing volumes", volumes, opts.Threads, func(ctx context.Context, v *volume) error {
		return v.writeNodes(ctx, d.files[otype].Header, work)
	})
	for _, v := range volumes {
		if err == nil {
			err = v.out.Commit()
		}
	}
	return err
}

// header returns a feature's header for the volume. What said that the work was a collection is not true of it.
func (v *volume) header(name string, h Header) Header {
	h = fitted(name, unfitted(name, h), v.changes)
	maps.DeleteFunc(h.Meta, func(key, _ string) bool { return key == keyCollection || strings.HasPrefix(key, keyVolume+"!") })
	h.Meta[keyVolume] = v.label()
	return h
}

// distribute writes each volume's part of a feature, and parks the edges that cross its border.
func distribute(ctx context.Context, f *Feature, volumes []*volume) error {
	back, err := f.reversed()
	if err != nil {
		return err
	}
	for _, v := range volumes {
		if err := v.out.write(ctx, v.numbers.apply(f, v.header(f.Name, f.Header), v.maxNode())); err != nil {
			return err
		}
		if f.Kind == KindEdge {
			from, to := parkLinks(f, v.numbers.leaving(f)), parkLinks(back, v.numbers.leaving(back))
			v.mu.Lock()
			v.parking[outgoing] = append(v.parking[outgoing], from...)
			v.parking[incoming] = append(v.parking[incoming], to...)
			v.mu.Unlock()
		}
	}
	return nil
}

// writeNodes writes the volume's nodes, and what ties them to the work.
func (v *volume) writeNodes(ctx context.Context, typeHeader Header, work Work) error {
	typeHeader = v.header(otype, typeHeader)
	numbers := &Feature{Name: owork, Header: typeHeader.derived(ValueInt, describeWork), values: make([]span, v.maxNode()+1)}
	recordWorks(numbers.Header, []Work{work})
	for old, node := range v.numbers.pairs() {
		start := numbers.textEnd()
		numbers.text = strconv.AppendInt(numbers.text, int64(old), 10)
		numbers.values[node] = span{start, numbers.textEnd()}
	}
	if err := v.out.write(ctx, v.typeFeature(typeHeader), v.slots, numbers); err != nil {
		return err
	}
	v.result.Parked = len(v.parking[outgoing]) + len(v.parking[incoming])
	return v.parking.write(ctx, v.out, typeHeader)
}
