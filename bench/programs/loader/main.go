// Command loader runs one of the loader benchmark's workloads, and prints its time and a summary of its output.
// bench/suites/loader.py gives Grain the same records.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

type record = map[string]any

func main() {
	count := flag.Int("records", 100_000, "records in the source")
	overflow := flag.String("pack", "", "pack with this overflow, in place of shuffle, map and batch")
	bins := flag.Int("bins", 0, "open packs")
	flag.Parse()

	records, opts, summarise := smallRecords(*count)
	if *overflow != "" {
		records, opts, summarise = sequences(*count, loader.Overflow(*overflow), *bins)
	}
	runtime.GC() // as testing.B does, so that making the records is not timed
	began := time.Now()
	l, err := loader.New(loader.Slice(records), opts)
	if err != nil {
		log.Fatal(err)
	}
	var outputs, sum int64
	for output, err := range l.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		outputs++
		sum += summarise(outputs, output.(record))
	}
	result := record{"seconds": time.Since(began).Seconds(), "summary": []int64{outputs, sum}}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

type summariser func(number int64, output record) int64

// smallRecords has a summary that does not depend on the order, since the two shuffles differ.
func smallRecords(count int) ([]record, *loader.Options, summariser) {
	records := make([]record, count)
	for i := range records {
		records[i] = record{"x": tensor.New(slices.Repeat([]float32{float32(i % 100)}, 16)), "label": i % 10}
	}
	double := loader.Map(func(value any) (any, error) {
		x := slices.Clone(tensor.Data[float32](value.(record)["x"].(*tensor.Tensor)))
		for i := range x {
			x[i] *= 2
		}
		return record{"x": tensor.New(x), "label": value.(record)["label"]}, nil
	})
	opts := &loader.Options{Operations: []loader.Operation{double}, Shuffle: true, BatchSize: 32}
	return records, opts, func(_ int64, batch record) (sum int64) {
		x := tensor.Data[float32](batch["x"].(*tensor.Tensor))
		for row, label := range tensor.Data[int64](batch["label"].(*tensor.Tensor)) {
			sum += label * int64(x[row*16])
		}
		return sum
	}
}

// sequences has a summary that depends on which records end up in which pack.
func sequences(count int, overflow loader.Overflow, bins int) ([]record, *loader.Options, summariser) {
	const length = 512
	records := make([]record, count)
	for i := range records {
		records[i] = record{"x": tensor.New(slices.Repeat([]int32{int32(i % 1000)}, 1+i*7919%199))}
	}
	pack := loader.Pack(loader.PackOptions{
		Length: length, Keys: []string{"x"}, SegmentKey: "segments", PositionKey: "positions", Overflow: overflow, Bins: bins,
	})
	return records, &loader.Options{Operations: []loader.Operation{pack}}, func(number int64, pack record) int64 {
		x, segments := tensor.Data[int32](pack["x"].(*tensor.Tensor)), tensor.Data[int32](pack["segments"].(*tensor.Tensor))
		return number * int64(x[length/2]+segments[length-1])
	}
}
