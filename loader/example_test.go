package loader_test

import (
	"context"
	"fmt"
	"iter"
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

func ExampleOptions_ranks() {
	isOdd := loader.Filter(func(n any) (bool, error) { return n.(int)%2 == 1, nil })
	source := loader.Slice([]int{1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 15})
	for rank := range 2 {
		opts := &loader.Options{Operations: []loader.Operation{isOdd}, BatchSize: 2, Rank: rank, WorldSize: 2}
		batches, err := loader.New(source, opts)
		if err != nil {
			log.Fatal(err)
		}
		for batch, err := range batches.All(context.Background()) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println("rank", rank, batch.(*tensor.Tensor).Data())
		}
	}
	// Output:
	// rank 0 [1 5]
	// rank 0 [9 13]
	// rank 1 [3 7]
	// rank 1 [11 15]
}

// Two ranks compute a lane each. Their merged states resume on one.
func ExampleMergeStates() {
	ctx := context.Background()
	source := loader.Slice([]string{"a", "b", "c", "d"})
	twice := loader.FlatMap(func(s any) (iter.Seq[any], error) { return slices.Values([]any{s, s.(string) + "'"}), nil }, 2)
	open := func(rank, world int) *loader.Loader {
		l, err := loader.New(source, &loader.Options{
			Operations: []loader.Operation{twice}, BatchSize: 3, Epochs: loader.Endless, Lanes: 2, Rank: rank, WorldSize: world,
		})
		if err != nil {
			log.Fatal(err)
		}
		return l
	}
	var states []loader.State
	for rank := range 2 {
		l := open(rank, 2)
		batch, _ := l.Next(ctx)
		state, _ := l.State(ctx)
		fmt.Println(batch.(*tensor.Tensor).Data(), state.IsPartial())
		states = append(states, state)
		l.Close()
	}
	merged, err := loader.MergeStates(states...)
	if err != nil {
		log.Fatal(err)
	}
	alone := open(0, 1)
	defer alone.Close()
	if err := alone.Restore(ctx, merged); err != nil {
		log.Fatal(err)
	}
	batch, _ := alone.Next(ctx)
	fmt.Println(batch.(*tensor.Tensor).Data())
	// Output:
	// [a a' c] true
	// [b b' d] true
	// [c' d' a]
}

func ExamplePack_wholeRecords() {
	records := []any{map[string]any{"x": []int32{1, 1}}, map[string]any{"x": []int32{2, 2, 2}}, map[string]any{"x": []int32{3}}}
	for _, overflow := range []loader.Overflow{loader.OverflowFirstFit, loader.OverflowBestFit} {
		pack := loader.Pack(loader.PackOptions{Length: 4, Keys: []string{"x"}, Overflow: overflow, Bins: 2})
		for packed, err := range pack.Apply(context.Background(), slices.Values(records), 0) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(overflow, packed.(map[string]any)["x"].(*tensor.Tensor).Data())
		}
	}
	// Output:
	// first_fit [1 1 3 0]
	// first_fit [2 2 2 0]
	// best_fit [1 1 0 0]
	// best_fit [2 2 2 3]
}

func ExampleApplyTemplate() {
	describe := loader.ApplyTemplate("{name!r} peaks at {peaks[0]:.1f} mV", &loader.TemplateOptions{ReturnKey: "prompt"})
	record, err := describe.Call(map[string]any{"name": "II", "peaks": []any{1.25, 0.5}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.(map[string]any)["prompt"])
	// Output: 'II' peaks at 1.2 mV
}

func ExampleTrainValidationSplit() {
	source := loader.Slice([]string{"a", "b", "c", "d", "e"})
	train, validation, err := loader.TrainValidationSplit(source, loader.SplitOptions{Fraction: 0.4, InOrder: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(train.Len(), validation.Len(), train.Row(0))
	// Output: 3 2 2
}
