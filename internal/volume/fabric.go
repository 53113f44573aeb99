package volume

import (
	"context"
	"strconv"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/timef"
)

func fabricResult(r fabric.Volume) Result {
	return Result{Name: r.Name, Location: r.Location, New: r.New, Slots: int64(r.Slots), Nodes: int64(r.Nodes), Parked: int64(r.Parked)}
}

func extractFabric(ctx context.Context, work, dir string, opts *ExtractOptions) ([]Result, error) {
	err := refuseOptions("TimeF datasets", map[string]bool{"--by": opts.By != "", "--drop-crossing": opts.DropCrossing, "--format": opts.Format != ""})
	if err != nil {
		return nil, err
	}
	options := &fabric.ExtractOptions{ByNumber: opts.ByNumber, Features: opts.Features, Overwrite: fabric.Overwrite(opts.Overwrite), DryRun: opts.DryRun, Threads: opts.Threads}
	for _, s := range opts.Volumes {
		if s, err = s.parsed(nil); err != nil {
			return nil, err
		}
		options.Volumes = append(options.Volumes, fabric.VolumeSelection{Name: s.Name, Headings: s.Items})
	}
	d, err := fabric.Open(ctx, work, &fabric.OpenOptions{Modules: opts.Modules})
	if err != nil {
		return nil, withKind(err)
	}
	results, err := d.Extract(ctx, dir, options)
	return each(results, fabricResult), withKind(err)
}

func collectFabric(ctx context.Context, volumes, names []string, dir string, opts *CollectOptions) (Result, error) {
	if err := refuseOptions("TimeF datasets", map[string]bool{"--format": opts.Format != "", "--id": opts.DatasetID != ""}); err != nil {
		return Result{}, err
	}
	parts := make([]fabric.Part, len(volumes))
	for i := range parts {
		parts[i] = fabric.Part{Name: names[i], Dir: volumes[i]}
	}
	result, err := fabric.Collect(ctx, parts, dir, &fabric.CollectOptions{
		VolumeType: opts.VolumeType, VolumeFeature: opts.VolumeFeature, MergeTypes: opts.MergeTypes, FeatureMeta: opts.FeatureMeta,
		Overwrite: fabric.Overwrite(opts.Overwrite), Threads: opts.Threads,
	})
	return fabricResult(result), withKind(err)
}

func openFabric(ctx context.Context, dirs ...string) (datasets []*fabric.Dataset, err error) {
	for _, dir := range dirs {
		d, err := fabric.Open(ctx, dir, nil)
		if err != nil {
			return nil, withKind(err)
		}
		datasets = append(datasets, d)
	}
	return datasets, nil
}

// carryFabric takes the goal and then the sources.
func carryFabric(ctx context.Context, dirs []string, dir string, opts *CarryOptions) (Carried, error) {
	if err := refuseOptions("TimeF datasets", map[string]bool{"--version": opts.Version != timef.Version{}}); err != nil {
		return Carried{}, err
	}
	datasets, err := openFabric(ctx, dirs...)
	if err != nil {
		return Carried{}, err
	}
	names, err := fabric.Carry(ctx, datasets[1:], datasets[0], dir, &fabric.CarryOptions{Only: opts.Only, Overwrite: fabric.Overwrite(opts.Overwrite)})
	return Carried{dir, names}, withKind(err)
}

func describeFabric(ctx context.Context, dir string) (*Provenance, error) {
	datasets, err := openFabric(ctx, dir)
	if err != nil {
		return nil, err
	}
	p := datasets[0].Provenance()
	if p.Role == fabric.RoleWork {
		return nil, nil
	}
	works := each(p.Works, func(w fabric.Work) Work { return Work{Name: w.Location, Checksum: w.Checksum} })
	works = append([]Work{}, works...) // never null in JSON
	return &Provenance{Role: string(p.Role), Name: p.Name, Content: p.Content, Works: works}, nil
}

func openFabricMap(ctx context.Context, from, to string, opts *MapOptions) (*Map, error) {
	if err := refuseOptions("TimeF datasets", map[string]bool{"--kind": opts.Kind != "", "--keys": opts.Keys}); err != nil {
		return nil, err
	}
	datasets, err := openFabric(ctx, from, to)
	if err != nil {
		return nil, err
	}
	nodes, err := fabric.NewMap(ctx, datasets[0], datasets[1])
	if err != nil {
		return nil, withKind(err)
	}
	return &Map{noun: "node", find: func(_ context.Context, items []string) ([]string, error) {
		found := make([]string, len(items))
		for i, item := range items {
			node, isNumber := parseID(item)
			if !isNumber || !nodes.Knows(int(node)) {
				return nil, timef.Errorf(timef.ErrNotFound, "%s has no node %.40q", from, item)
			}
			if other, ok := nodes.Node(int(node)); ok {
				found[i] = strconv.Itoa(other)
			}
		}
		return found, nil
	}}, nil
}
