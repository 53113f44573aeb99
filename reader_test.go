package timeloom_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func ExampleDataset_Records() {
	ctx := context.Background()
	dataset, remove := importLog(ctx)
	defer remove()

	for record, err := range dataset.Records(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		level := record.Signal("level")
		const minute = 60_000_000
		start, end, err := level.Steps(ctx, timef.Window{Start: 2 * minute, End: 5 * minute})
		if err != nil {
			log.Fatal(err)
		}
		values, err := level.Values.Read(ctx, start, end)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Field("file"), level.Axis.Rate(), values.Data())
	}
	// Output: tank.csv 1min [4 9 16]
}

func ExampleCreate() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "timeloom-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	writer, err := timeloom.Create(ctx, filepath.Join(dir, "pulses"), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer writer.Abort()

	record := &timef.Record{
		Annotations: []*timef.Annotation{timef.Field("age", timef.Integer(61))},
		Sources: []*timef.Source{{Name: "watch", Signals: []*timef.Signal{{
			Name:   "pulse",
			Spec:   &timef.Spec{Type: "pulse", Name: "Pulse", DType: timef.Float32, Unit: "1 / minute"},
			Axis:   timef.RegularAxis(timef.Period{Num: 1_000_000, Den: 1}),
			Values: timef.ValuesOf(tensor.New([]float32{72, 75, 71})),
		}}}},
	}
	if err := writer.AddRecord(ctx, record); err != nil {
		log.Fatal(err)
	}
	err = writer.AddTask(ctx, &timef.Task{
		Type: timef.TaskAnswer, Inputs: []*timef.Record{record},
		Prompt: timef.Text("Is the pulse steady?"), Targets: []timef.Target{{Value: timef.Text("Yes")}},
	})
	if err != nil {
		log.Fatal(err)
	}
	manifest, err := writer.Commit(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(manifest.Card.Ref(), manifest.Counts.Records, manifest.Counts.Tasks)
	// Output: local/pulses@1.0.0 1 map[answer:1]
}
