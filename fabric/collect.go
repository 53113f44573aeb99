package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// Part is a dataset to collect: a volume, a collection or any other.
type Part struct {
	// Name defaults to the last part of Dir.
	Name string
	Dir  string
}

// CollectOptions are the options of [Collect].
type CollectOptions struct {
	// VolumeType adds a node of this type for each part, with the part's name in VolumeFeature. One serves as both.
	VolumeType    string
	VolumeFeature string
	// MergeTypes are types whose nodes also merge if all their node features are equal. Nodes of one origin always do.
	MergeTypes []string
	// FeatureMeta adds or overrides metadata, by feature and key.
	FeatureMeta map[string]map[string]string
	Overwrite   Overwrite
	// Threads bounds the features that are in memory at once. The default is the number of cores, up to 4.
	Threads int
}

// A part is a Part that is open.
type part struct {
	name string
	*Dataset
	origins *lineage
	works   []int32     // where its works are in the collection's list
	numbers renumbering // to the collection
}

// A collection is one that is being written.
type collection struct {
	CollectOptions
	name     string
	parts    []*part
	features []string // all but the skeleton and the lineage
	headers  map[string]Header
	skeleton
	origins *lineage
	edges   sortedEdges
}

// Collect joins datasets, in the order given, into a collection in dir, whose last part is its name. Nodes of one
// origin become one node with all their slots, and edges between the parts are restored. All checks of the request
// come before the first write. Nil options mean the defaults.
func Collect(ctx context.Context, parts []Part, dir string, opts *CollectOptions) (Volume, error) {
	c := &collection{name: oneLine(target.BaseName(dir))}
	if opts != nil {
		c.CollectOptions = *opts
	}
	c.VolumeType, c.VolumeFeature = cmp.Or(c.VolumeType, c.VolumeFeature), cmp.Or(c.VolumeFeature, c.VolumeType)
	if err := c.open(ctx, parts); err != nil {
		return Volume{}, err
	}
	if err := c.checkTypes(); err != nil {
		return Volume{}, err
	}
	inputs := make([]*Dataset, len(c.parts))
	for i, p := range c.parts {
		inputs[i] = p.Dataset
	}
	result := Volume{Name: c.name, Location: dir}
	if write, err := mayWrite(dir, c.Overwrite, inputs...); !write {
		return result, err
	}
	for _, step := range []func(context.Context) error{c.mergeHeaders, c.listWorks, c.numberNodes, c.sortEdges} {
		if err := step(ctx); err != nil {
			return Volume{}, err
		}
	}
	if err := c.write(ctx, dir); err != nil {
		return Volume{}, err
	}
	result.New, result.Slots, result.Nodes = true, int(c.maxSlot()), int(c.maxNode())
	result.Parked = len(c.edges.left[outgoing]) + len(c.edges.left[incoming])
	return result, nil
}

func (c *collection) open(ctx context.Context, parts []Part) error {
	if len(parts) == 0 {
		return errors.New("there are no volumes to collect")
	}
	var dirs []os.FileInfo
	for _, given := range parts {
		info, err := os.Stat(given.Dir)
		if err != nil {
			return err
		}
		p := &part{name: cmp.Or(given.Name, target.BaseName(given.Dir)), Dataset: &Dataset{dirs: []string{given.Dir}}}
		if err := target.CheckName(p.name); err != nil {
			return fmt.Errorf("%w; give it another with NAME=%s", err, given.Dir)
		}
		for i, other := range c.parts {
			if os.SameFile(info, dirs[i]) {
				return fmt.Errorf("%s is given twice", given.Dir)
			}
			if other.name == p.name {
				return fmt.Errorf("%s and %s both have the name %q; give one another with NAME=DIR", other.Dir(), given.Dir, p.name)
			}
		}
		c.parts, dirs = append(c.parts, p), append(dirs, info)
	}
	return forEach(ctx, "opening volumes", c.parts, c.Threads, func(ctx context.Context, p *part) (err error) {
		if p.Dataset, err = Open(ctx, p.Dir(), nil); err == nil {
			p.origins, err = p.lineage(ctx)
		}
		return err
	})
}

func (c *collection) checkTypes() error {
	slotType, total := c.parts[0].types[0].Name, len(c.parts)
	for _, p := range c.parts {
		if p.types[0].Name != slotType {
			return fmt.Errorf("the slots of %s are of type %q, but those of %s of type %q", c.parts[0].Dir(), slotType, p.Dir(), p.types[0].Name)
		}
		if _, taken := p.nodesOf(c.VolumeType); taken || c.VolumeType == slotType {
			return fmt.Errorf("%s already has nodes of type %q; choose another volume type", p.Dir(), c.VolumeType)
		}
		total += int(p.maxNode())
	}
	switch {
	case total > nodeLimit:
		return fmt.Errorf("the volumes have more than %d nodes together", nodeLimit)
	case slices.Contains(c.MergeTypes, slotType):
		return fmt.Errorf("%q is the type of the slots, which cannot be merged", slotType)
	case strings.ContainsAny(c.VolumeType, "\r\n"):
		return fmt.Errorf("the volume type %q must be one line", c.VolumeType)
	}
	return nil
}

// sortEdges finds the parked edges that have both ends in the collection.
func (c *collection) sortEdges(ctx context.Context) error {
	var all parking
	foreign := false
	for _, p := range c.parts {
		parking, err := p.readParking(ctx, len(p.works))
		if err != nil {
			return err
		}
		for direction, edges := range parking {
			for _, edge := range edges {
				edge.work = p.works[edge.work]
				all[direction] = append(all[direction], edge)
			}
			foreign = foreign || len(edges) > 0 && p.files[parkingFeatures[direction].name].Meta[keyWrittenBy] != writerName
		}
	}
	c.edges = sortParked(all, c.origins.index())
	edgeFeatures := slices.DeleteFunc(slices.Clone(c.features), func(name string) bool { return c.headers[name].Kind != KindEdge })
	for _, name := range c.edges.features() {
		if !slices.Contains(edgeFeatures, name) {
			progress.Note(ctx, "no volume has the edge feature %q any more, so its parked edges are not restored", name)
		}
	}
	if foreign && len(edgeFeatures) > 1 {
		progress.Note(ctx, "Text-Fabric parks a node's edges of one feature only, so some between its volumes may be lost; extract them anew to keep all")
	}
	return nil
}

// merged reads a feature of all the parts. Where they disagree about a node or an edge, the first wins.
func (c *collection) merged(ctx context.Context, name string) (out *Feature, conflicts int, err error) {
	out = &Feature{Name: name, Header: c.headers[name]}
	parts := slices.Clone(c.parts)
	switch out.Kind {
	case KindNode:
		out.values = make([]span, 0, c.maxNode()+1)
	case KindEdge:
		slices.Reverse(parts) // a later edge replaces an earlier one
		for _, edge := range slices.Backward(c.edges.restored[name]) {
			if !out.EdgeValues {
				edge.Value = ""
			}
			if err := out.Add(edge); err != nil {
				return nil, 0, fmt.Errorf("a parked edge does not fit its feature: %w", err)
			}
		}
	default:
		return out, 0, nil
	}
	for _, p := range parts {
		if p.files[name].Kind != out.Kind {
			continue
		}
		f := p.slots
		if name != oslots {
			if f, err = p.Read(ctx, name); err != nil {
				return nil, 0, err
			}
		}
		offset, err := out.borrow(f)
		if err != nil {
			return nil, 0, err
		}
		conflicts += p.numbers.copyData(out, f, offset)
	}
	c.addVolumeNodes(out)
	out.sortLinks()
	return out, conflicts, nil
}

// addVolumeNodes adds what a feature says of the nodes that stand for the parts.
func (c *collection) addVolumeNodes(f *Feature) {
	nodes, ok := c.nodesOf(c.VolumeType)
	for i := 0; ok && i < len(c.parts); i++ {
		p, node := c.parts[i], nodes.first+int32(i)
		switch f.Name {
		case oslots:
			f.addLink(link{from: node, to: run{p.numbers.node(1), p.numbers.node(p.maxSlot())}})
		case c.VolumeFeature:
			f.setRun(run{node, node}, f.store(p.name))
		}
	}
}

func (c *collection) write(ctx context.Context, dir string) (err error) {
	if c.slots, _, err = c.merged(ctx, oslots); err != nil {
		return err
	}
	var ranking []string
	if _, given := c.FeatureMeta[otext][keyLevels]; len(c.origins.works) == 1 && !given {
		ranking = c.origins.works[0].ranking
	}
	changes := c.fit(combinedConfig(c.features, func(name string) Header { return c.headers[name] }), ranking)
	changes.explain(ctx, dir)

	out, err := newOutput(dir, c.Overwrite)
	if err != nil {
		return err
	}
	defer out.Abort()
	err = forEach(ctx, "collecting features", append([]string{owork, ovolume}, c.features...), c.Threads, func(ctx context.Context, name string) error {
		switch name {
		case owork:
			return c.writeOrigins(ctx, out)
		case ovolume:
			return out.write(ctx, c.typeFeature(c.headers[otype]), c.slots, c.volumeFeature())
		}
		f, conflicts, err := c.merged(ctx, name)
		if err != nil {
			return err
		}
		if conflicts > 0 {
			progress.Note(ctx, "the volumes give merged nodes different values of %q, %d times; the first is kept", name, conflicts)
		}
		f.Header = fitted(name, f.Header, changes)
		return out.write(ctx, f)
	})
	if err != nil {
		return err
	}
	return out.Commit()
}

// lineageHeader returns the header of a feature that ties the collection to its volumes or works.
func (c *collection) lineageHeader(name string, valueType ValueType, description string) Header {
	h := c.headers[otype].derived(valueType, description)
	maps.Copy(h.Meta, c.FeatureMeta[name])
	return h
}

// writeOrigins writes those of owork, oworks, ointerfrom and ointerto that have anything to say.
func (c *collection) writeOrigins(ctx context.Context, out output) error {
	numbers, _, err := c.merged(ctx, owork)
	if err != nil {
		return err
	}
	for _, f := range []*Feature{numbers, c.origins.exceptions(c.lineageHeader(oworks, ValueString, describeWorks), numbers)} {
		if len(f.values) == 0 {
			continue
		}
		recordWorks(f.Header, c.origins.works)
		if err := out.write(ctx, f); err != nil {
			return err
		}
	}
	if len(c.edges.left[outgoing])+len(c.edges.left[incoming]) == 0 {
		return nil
	}
	return c.edges.left.write(ctx, out, c.headers[otype])
}

// volumeFeature returns ovolume.
func (c *collection) volumeFeature() *Feature {
	const description = "mapping from a node in the work to the volume it comes from and its corresponding node there"
	f := &Feature{Name: ovolume, Header: c.lineageHeader(ovolume, ValueString, description), values: make([]span, c.maxNode()+1)}
	for _, p := range c.parts {
		prefix := escaper.Replace(p.name) + ","
		for old, node := range p.numbers.pairs() {
			if f.values[node] == (span{}) {
				start := f.textEnd()
				f.text = strconv.AppendInt(append(f.text, prefix...), int64(old), 10)
				f.values[node] = span{start, f.textEnd()}
			}
		}
	}
	return f
}
