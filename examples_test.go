package timeloom_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// importLog makes a dataset of a small table, and returns it with a function that removes it.
func importLog(ctx context.Context) (*timeloom.Dataset, func()) {
	dir, err := os.MkdirTemp("", "timeloom-example-")
	if err != nil {
		log.Fatal(err)
	}
	table := "time,level,pump\n"
	for minute := range 12 {
		table += fmt.Sprintf("2024-01-01 00:%02d,%d,%s\n", minute, minute*minute, []string{"off", "on"}[minute/4%2])
	}
	source, release := filepath.Join(dir, "tank.csv"), filepath.Join(dir, "tank")
	if err := os.WriteFile(source, []byte(table), 0o600); err != nil {
		log.Fatal(err)
	}
	if _, err := timeloom.Import(ctx, []string{source}, release, nil); err != nil {
		log.Fatal(err)
	}
	dataset, err := timeloom.Open(ctx, release, nil)
	if err != nil {
		log.Fatal(err)
	}
	return dataset, func() {
		dataset.Close()
		os.RemoveAll(dir)
	}
}

func ExampleDataset_Examples() {
	ctx := context.Background()
	dataset, remove := importLog(ctx)
	defer remove()

	recipe, err := timeloom.ParseRecipe([]byte(`
splits: {by: time, train: 0.5, test: 0.5}
window: {size: 2min}
label: {from: pump}
`), "")
	if err != nil {
		log.Fatal(err)
	}
	examples, err := dataset.Examples(ctx, recipe, &timeloom.ExamplesOptions{Split: "train"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(examples.Len(), examples.Classes())

	batches, err := examples.Batches(ctx, &timeloom.BatchOptions{BatchSize: 2})
	if err != nil {
		log.Fatal(err)
	}
	for next, err := range batches.All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		batch := next.(map[string]any)
		values, labels := batch["values"].(*tensor.Tensor), batch["label"].(*tensor.Tensor)
		fmt.Println(values, values.Data(), labels.Data())
	}
	// Output:
	// 3 [off on]
	// float32[2 1 2] [0 1 4 9] [0 0]
	// float32[1 1 2] [16 25] [1]
}

func ExampleExamples_Batches() {
	ctx := context.Background()
	dataset, remove := importLog(ctx)
	defer remove()

	recipe, err := timeloom.NewRecipe(map[string]any{"window": map[string]any{"size": 3, "horizon": 1, "stride": 1}})
	if err != nil {
		log.Fatal(err)
	}
	examples, err := dataset.Examples(ctx, recipe, nil)
	if err != nil {
		log.Fatal(err)
	}
	startsEven := loader.Filter(func(example any) (bool, error) {
		return example.(map[string]any)["start"].(int64)%2 == 0, nil
	})
	options := &timeloom.BatchOptions{BatchSize: 2, Operations: []loader.Operation{startsEven}}

	// Read one batch, and then go on in another loader.
	var state loader.State
	for run := range 2 {
		batches, err := examples.Batches(ctx, options)
		if err == nil && run > 0 {
			err = batches.Restore(ctx, state)
		}
		if err != nil {
			log.Fatal(err)
		}
		batch, err := batches.Next(ctx)
		if err == nil {
			state, err = batches.State(ctx)
		}
		if batches.Close(); err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.(map[string]any)["future_values"].(*tensor.Tensor).Data())
	}
	// Output:
	// [9 25]
	// [49 81]
}
