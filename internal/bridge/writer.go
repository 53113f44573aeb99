package bridge

import (
	"context"
	"sync"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

// writer lets any of Python's threads use a writer, and aborts it if Python drops it or dies.
type writer struct {
	mu sync.Mutex
	*timeloom.Writer
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Abort()
	return nil
}

// adder adds an operation that gives the writer a graph of objects, and returns the IDs and keys that they get.
func adder[T any](name string, add func(ctx context.Context, w *writer, root T, to owner) error) {
	method(name, func(c *call, w *writer, arguments struct {
		Graph graph
		owner
	},
	) (any, error) {
		var root T
		decoded, err := arguments.Graph.decode(c.in, &root)
		if err != nil {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if err := add(c.ctx, w, root, arguments.owner); err != nil {
			return nil, err
		}
		return decoded.assigned(), nil
	})
}

// keepWriter starts a writer that outlives this connection, unless that is closed first.
func (c *call) keepWriter(start func(context.Context) (*timeloom.Writer, error)) (any, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	detach := context.AfterFunc(c.ctx, cancel)
	w, err := start(ctx)
	if !detach() && err == nil {
		w.Abort()
		err = c.ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return c.objects.keep(&writer{Writer: w}), nil
}

type owner struct {
	Kind timef.Kind
	ID   int64
}

func init() {
	register("create", func(c *call, j job[struct{}, timeloom.CreateOptions]) (any, error) {
		return c.keepWriter(func(ctx context.Context) (*timeloom.Writer, error) { return timeloom.Create(ctx, j.Output, &j.Options) })
	})
	method("start_edit", func(c *call, d *dataset, j job[struct{}, timeloom.EditOptions]) (any, error) {
		return c.keepWriter(func(ctx context.Context) (*timeloom.Writer, error) { return d.StartEdit(ctx, j.Output, &j.Options) })
	})
	adder("add_record", func(ctx context.Context, w *writer, record *timef.Record, _ owner) error {
		return w.AddRecord(ctx, record)
	})
	adder("add_task", func(ctx context.Context, w *writer, task *timef.Task, _ owner) error { return w.AddTask(ctx, task) })
	adder("annotate", func(ctx context.Context, w *writer, annotations []*timef.Annotation, to owner) error {
		return w.Annotate(ctx, to.Kind, to.ID, annotations...)
	})
	adder("add_contents", func(ctx context.Context, w *writer, contents *timef.Contents, _ owner) error {
		return w.AddContents(ctx, contents)
	})
	method("import_from", importFrom)
	method("commit", func(c *call, w *writer, _ struct{}) (any, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		_, err := w.Commit(c.ctx)
		return nil, err
	})
	method("abort", func(_ *call, w *writer, _ struct{}) (any, error) { return nil, w.Close() })
}

func importFrom(c *call, w *writer, arguments struct {
	Alias  string
	Parent handle
	Kind   timef.Kind
	IDs    []int64
},
) (any, error) {
	parent, err := find[*dataset](c, arguments.Parent)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Import(c.ctx, arguments.Alias, parent, arguments.Kind, arguments.IDs...)
}
