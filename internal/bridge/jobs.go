package bridge

import "github.com/timeloom/timeloom"

// job is the arguments of a function of the facade: what it reads, where it writes, and its options. To offer one in
// Python, register it here and call it from python/timeloom/jobs.py.
type job[Input, Options any] struct {
	Input   Input
	Output  string
	Options Options
}

type exportJob[Input any] struct {
	Input  Input
	Output timeloom.Output
	timeloom.ExportOptions
}

// relation is a job that leads from its input to a related dataset.
type relation[Input, Options any] struct {
	job[Input, Options]
	Target string
	Items  []string
}

// importInVolumes is one step of an import that is spread over machines: the volume at Index, or collecting all.
type importInVolumes struct {
	job[[]string, timeloom.ImportOptions]
	Volumes []string
	Index   int
}

func describeImport(result *timeloom.ImportSummary, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"summary": result, "text": result.String()}, nil
}

func init() {
	register("import", func(c *call, j job[[]string, timeloom.ImportOptions]) (any, error) {
		return describeImport(timeloom.Import(c.ctx, j.Input, j.Output, &j.Options))
	})
	register("import_volume", func(c *call, j importInVolumes) (any, error) {
		return nil, timeloom.ImportVolume(c.ctx, j.Input, j.Volumes[j.Index], j.Index, len(j.Volumes), &j.Options)
	})
	register("collect_import", func(c *call, j importInVolumes) (any, error) {
		return describeImport(timeloom.CollectImport(c.ctx, j.Input, j.Volumes, j.Output, &j.Options))
	})
	method("verify", func(c *call, d *dataset, opts timeloom.VerifyOptions) (any, error) { return d.Verify(c.ctx, &opts) })
	method("convert", func(c *call, d *dataset, j job[struct{}, timeloom.StorageOptions]) (any, error) {
		_, err := d.Convert(c.ctx, j.Output, &j.Options)
		return nil, err
	})
	method("info", func(c *call, d *dataset, _ struct{}) (any, error) { return d.Info(c.ctx) })
	method("provenance", func(c *call, d *dataset, _ struct{}) (any, error) { return d.Provenance(c.ctx) })
	method("sql", func(c *call, d *dataset, arguments struct{ Query string }) (any, error) {
		return c.attachTable(d.SQL(c.ctx, arguments.Query))
	})
	method("export", func(c *call, d *dataset, j exportJob[string]) (any, error) {
		return d.Export(c.ctx, j.Input, j.Output, &j.ExportOptions)
	})
	method("export_sql", func(c *call, d *dataset, j exportJob[string]) (any, error) {
		return d.ExportSQL(c.ctx, j.Input, j.Output)
	})
	method("export_examples", func(c *call, e *examples, j exportJob[[]string]) (any, error) {
		return e.Export(c.ctx, j.Output, j.Input...)
	})

	register("extract", func(c *call, j job[string, timeloom.ExtractOptions]) (any, error) {
		return timeloom.Extract(c.ctx, j.Input, j.Output, &j.Options)
	})
	register("collect", func(c *call, j job[[]string, timeloom.CollectOptions]) (any, error) {
		return timeloom.Collect(c.ctx, j.Input, j.Output, &j.Options)
	})
	register("map", func(c *call, j relation[string, timeloom.MapOptions]) (any, error) {
		m, err := timeloom.OpenMap(c.ctx, j.Input, j.Target, &j.Options)
		if err != nil {
			return nil, err
		}
		defer m.Close()
		return m.Translate(c.ctx, j.Items)
	})
	register("carry", func(c *call, j relation[[]string, timeloom.CarryOptions]) (any, error) {
		return timeloom.Carry(c.ctx, j.Input, j.Target, j.Output, &j.Options)
	})
	register("list_volumes", func(c *call, j job[string, timeloom.OpenOptions]) (any, error) {
		return timeloom.ListVolumes(c.ctx, j.Input, &j.Options)
	})

	register("list", func(c *call, opts timeloom.ListOptions) (any, error) { return timeloom.List(c.ctx, &opts) })
	register("push", func(c *call, j job[string, timeloom.PushOptions]) (any, error) {
		return timeloom.Push(c.ctx, j.Input, j.Output, &j.Options)
	})
	register("pull", func(c *call, j job[string, timeloom.PullOptions]) (any, error) {
		return timeloom.Pull(c.ctx, j.Input, j.Output, &j.Options)
	})
}
