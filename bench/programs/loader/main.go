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
	typed := flag.Bool("structs", false, "keep small records as structs, which the map makes into mappings")
	flag.Parse()

	var source loader.Source
	var opts *loader.Options
	summarise := labelsTimesValues
	switch {
	case *overflow != "":
		source, opts, summarise = sequences(*count, loader.Overflow(*overflow), *bins)
	case *typed:
		source, opts = smallStructs(*count)
	default:
		source, opts = smallRecords(*count)
	}
	runtime.GC() // as testing.B does, so that making the records is not timed
	began := time.Now()
	l, err := loader.New(source, opts)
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

func smallRecords(count int) (loader.Source, *loader.Options) {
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
	return loader.Slice(records), &loader.Options{Operations: []loader.Operation{double}, Shuffle: true, BatchSize: 32}
}

func smallStructs(count int) (loader.Source, *loader.Options) {
	type sample struct {
		x     [16]float32
		label int
	}
	samples := make([]sample, count)
	for i := range samples {
		samples[i] = sample{[16]float32(slices.Repeat([]float32{float32(i % 100)}, 16)), i % 10}
	}
	double := loader.Map(func(value any) (any, error) {
		s := value.(sample)
		for i := range s.x {
			s.x[i] *= 2
		}
		return record{"x": tensor.New(s.x[:]), "label": s.label}, nil
	})
	return loader.Slice(samples), &loader.Options{Operations: []loader.Operation{double}, Shuffle: true, BatchSize: 32}
}

// labelsTimesValues does not depend on the order, since the two shuffles differ.
func labelsTimesValues(_ int64, batch record) (sum int64) {
	x := tensor.Data[float32](batch["x"].(*tensor.Tensor))
	for row, label := range tensor.Data[int64](batch["label"].(*tensor.Tensor)) {
		sum += label * int64(x[row*16])
	}
	return sum
}

// sequences has a summary that depends on which records end up in which pack.
func sequences(count int, overflow loader.Overflow, bins int) (loader.Source, *loader.Options, summariser) {
	const length = 512
	records := make([]record, count)
	for i := range records {
		records[i] = record{"x": tensor.New(slices.Repeat([]int32{int32(i % 1000)}, 1+i*7919%199))}
	}
	pack := loader.Pack(loader.PackOptions{
		Length: length, Keys: []string{"x"}, SegmentKey: "segments", PositionKey: "positions", Overflow: overflow, Bins: bins,
	})
	return loader.Slice(records), &loader.Options{Operations: []loader.Operation{pack}}, func(number int64, pack record) int64 {
		x, segments := tensor.Data[int32](pack["x"].(*tensor.Tensor)), tensor.Data[int32](pack["segments"].(*tensor.Tensor))
		return number * int64(x[length/2]+segments[length-1])
	}
}
