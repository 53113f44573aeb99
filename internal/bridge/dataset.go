package bridge

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

// method adds an operation on an object of type T that Python holds the handle of.
func method[T, A any](name string, run func(c *call, object T, arguments A) (any, error)) {
	register(name, func(c *call, r struct {
		Object    handle
		Arguments A
	},
	) (any, error) {
		object, err := find[T](c, r.Object)
		if err != nil {
			return nil, err
		}
		return run(c, object, r.Arguments)
	})
}

type dataset = timeloom.Dataset

func init() {
	register("open", open)
	method("close", func(_ *call, d *dataset, _ struct{}) (any, error) { return nil, d.Close() })
	method("record_ids", func(c *call, d *dataset, _ struct{}) (any, error) {
		ids, err := d.RecordIDs(c.ctx)
		return append([]int64{}, ids...), err
	})
	method("read", func(c *call, d *dataset, load timef.LoadPlan) (any, error) { return c.graphOf(d.Read(c.ctx, load)) })
	method("annotations", func(c *call, d *dataset, _ struct{}) (any, error) { return c.graphOf(d.Annotations(c.ctx)) })
	method("ids_of_keys", idsOfKeys)
	method("check_ids", checkIDs)
	method("manifest", func(_ *call, d *dataset, _ struct{}) (any, error) { return string(d.Manifest().Raw), nil })
	method("get", get)
	method("records", func(c *call, d *dataset, opts timeloom.RecordOptions) (any, error) {
		return nil, sendBatches(c, d.Records(c.ctx, &opts), opts.BatchSize)
	})
	method("tasks", tasks)
	method("task_ids", taskIDs)
	method("task_table", func(c *call, d *dataset, filter timeloom.TaskFilter) (any, error) {
		return c.attachTable(d.TaskTable(c.ctx, &filter))
	})
	method("target_table", func(c *call, d *dataset, filter timeloom.TaskFilter) (any, error) {
		return c.attachTable(d.TargetTable(c.ctx, &filter))
	})
	method("annotation_table", func(c *call, d *dataset, arguments struct{ Kind timef.Kind }) (any, error) {
		return c.attachTable(d.AnnotationTable(c.ctx, arguments.Kind))
	})
}

func open(c *call, arguments struct {
	Dataset string
	timeloom.OpenOptions
},
) (any, error) {
	d, err := timeloom.Open(c.ctx, arguments.Dataset, &arguments.OpenOptions)
	if err != nil {
		return nil, err
	}
	m := d.Manifest()
	described, err := c.encodeGraph([]any{m.Card, m.Schema})
	return map[string]any{
		"handle": c.objects.keep(d), "location": d.Location(), "checksum": fmt.Sprintf("%x", sha256.Sum256(m.Raw)),
		"card_and_schema": described, "backend": m.Backend, "counts": m.Counts,
	}, err
}

func (c *call) graphOf(root any, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return c.encodeGraph(root)
}

func idsOfKeys(c *call, d *dataset, arguments struct {
	Kind timef.Kind
	Keys []string
},
) (any, error) {
	return d.IDsOfKeys(c.ctx, arguments.Kind, arguments.Keys...)
}

func checkIDs(c *call, d *dataset, arguments struct {
	Kind timef.Kind
	IDs  []int64
},
) (any, error) {
	return nil, d.CheckIDs(c.ctx, arguments.Kind, arguments.IDs...)
}

// get reads objects by ID. Its graph's root is a list whose last member lists them.
func get(c *call, d *dataset, arguments struct {
	Kind timef.Kind
	IDs  []int64
	timeloom.GetOptions
},
) (any, error) {
	ids, opts := arguments.IDs, &arguments.GetOptions
	switch arguments.Kind {
	case timef.KindRecord:
		records, err := d.GetRecords(c.ctx, ids, opts)
		return c.graphOf([]any{records}, err)
	case timef.KindSignal:
		signals, records, err := d.GetSignals(c.ctx, ids, opts)
		return c.graphOf([]any{records, signals}, err)
	case timef.KindTask:
		tasks, err := d.GetTasks(c.ctx, ids, opts)
		return c.graphOf([]any{tasks}, err)
	}
	return nil, timef.Errorf(timef.ErrInvalid, "a Record, Signal or Task can be read by ID, but no %s", arguments.Kind)
}

// sendBatches sends each batch of a stream as an item that is one graph.
func sendBatches[T any](c *call, objects iter.Seq2[T, error], size int) error {
	var batch []T
	send := func() error {
		g, err := c.encodeGraph(batch)
		if batch = nil; err != nil {
			return err
		}
		return c.exchange(g, &struct{}{})
	}
	for object, err := range objects {
		if batch = append(batch, object); err == nil && len(batch) == size {
			err = send()
		}
		if err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return send()
}

// tasks streams tasks if there is a batch size, and else returns them as one graph.
func tasks(c *call, d *dataset, arguments struct {
	timeloom.TaskOptions
	// Reused lists the records that Python has, which a load plan must leave alone.
	Reused []int64
},
) (_ any, err error) {
	opts := &arguments.TaskOptions
	if len(arguments.Reused) > 0 && opts.Load != (timef.LoadPlan{}) {
		if opts.Inputs, err = d.GetRecords(c.ctx, arguments.Reused, nil); err != nil {
			return nil, err
		}
	}
	if opts.BatchSize > 0 {
		return nil, sendBatches(c, d.Tasks(c.ctx, opts), opts.BatchSize)
	}
	return c.graphOf(d.ReadTasks(c.ctx, opts))
}

func taskIDs(c *call, d *dataset, filter timeloom.TaskFilter) (any, error) {
	table, err := d.TaskTable(c.ctx, &filter)
	if err != nil {
		return nil, err
	}
	defer table.Release()
	ids := []int64{}
	for _, part := range table.Column(table.Schema().FieldIndices("task_id")[0]).Data().Chunks() {
		ids = append(ids, part.(*array.Int64).Int64Values()...)
	}
	return ids, nil
}

// attachTable returns the number of an attachment that holds the table as an Arrow IPC stream.
func (c *call) attachTable(table arrow.Table, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	defer table.Release()
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(table.Schema()))
	batches := array.NewTableReader(table, 0)
	defer batches.Release()
	for batches.Next() {
		if err := writer.Write(batches.RecordBatch()); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return c.out.add(stream.Bytes()), nil
}
