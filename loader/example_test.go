package loader_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

func Example() {
	ctx := context.Background()
	source := loader.Slice([]int{1, 2, 3, 4, 5})
	opts := &loader.Options{
		Operations: []loader.Operation{loader.Map(func(n any) (any, error) { return n.(int) * 10, nil })},
		BatchSize:  2,
	}
	first, err := loader.New(source, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer first.Close()
	batch, _ := first.Next(ctx)
	fmt.Println(batch.(*tensor.Tensor).Data())
	state, _ := first.State(ctx)

	second, _ := loader.New(source, opts)
	if err := second.Restore(ctx, state); err != nil {
		log.Fatal(err)
	}
	for batch, err := range second.All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.(*tensor.Tensor).Data())
	}
	// Output:
	// [10 20]
	// [30 40]
	// [50]
}

func ExamplePack() {
	records := []any{map[string]any{"x": []int32{1, 2, 3}}, map[string]any{"x": []int32{4, 5}}}
	pack := loader.Pack(loader.PackOptions{Length: 4, Keys: []string{"x"}, SegmentKey: "segment"})
	for packed, err := range pack.Apply(context.Background(), slices.Values(records), 0) {
		if err != nil {
			log.Fatal(err)
		}
		fields := packed.(map[string]any)
		fmt.Println(fields["x"].(*tensor.Tensor).Data(), fields["segment"].(*tensor.Tensor).Data())
	}
	// Output:
	// [1 2 3 4] [1 1 1 2]
	// [5 0 0 0] [1 0 0 0]
}

func ExampleMix() {
	a, b := loader.Slice([]string{"a1", "a2", "a3"}), loader.Slice([]string{"b1"})
	order, err := loader.Mix([]loader.Sampler{loader.InOrder(a.Len()), loader.InOrder(b.Len())}, []float64{2, 1})
	if err != nil {
		log.Fatal(err)
	}
	mixed, _ := loader.New(loader.Concat(a, b), &loader.Options{Sampler: order, Epochs: loader.Endless, BatchSize: 6})
	defer mixed.Close()
	batch, _ := mixed.Next(context.Background())
	fmt.Println(batch.(*tensor.Tensor).Data())
	// Output: [a1 a2 b1 a3 a1 b1]
}
