package bridge

import "github.com/timeloom/timeloom"

// job is the arguments of a function of the facade: what it reads, where it writes, and its options. To offer one in
// Python, register it here and call it from python/timeloom/jobs.py.
type job[Input, Options any] struct {
	Input   Input
	Output  string
	Options Options
}

func init() {
	register("import", func(c *call, j job[[]string, timeloom.ImportOptions]) (any, error) {
		result, err := timeloom.Import(c.ctx, j.Input, j.Output, &j.Options)
		if err != nil {
			return nil, err
		}
		return map[string]any{"summary": result, "text": result.String()}, nil
	})
	method("verify", func(c *call, d *dataset, opts timeloom.VerifyOptions) (any, error) { return d.Verify(c.ctx, &opts) })
	method("convert", func(c *call, d *dataset, j job[struct{}, timeloom.StorageOptions]) (any, error) {
		_, err := d.Convert(c.ctx, j.Output, &j.Options)
		return nil, err
	})
	register("list", func(c *call, opts timeloom.ListOptions) (any, error) { return timeloom.List(c.ctx, &opts) })
	register("push", func(c *call, j job[string, timeloom.PushOptions]) (any, error) {
		return timeloom.Push(c.ctx, j.Input, j.Output, &j.Options)
	})
	register("pull", func(c *call, j job[string, timeloom.PullOptions]) (any, error) {
		return timeloom.Pull(c.ctx, j.Input, j.Output, &j.Options)
	})
}
