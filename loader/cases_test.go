package loader_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// TestRecordedCases replays results that taktiny gave on Grain.
func TestRecordedCases(t *testing.T) {
	text, err := os.ReadFile(testenv.Shared(t, "data/transforms/cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, Error   string
		Input, Output []any
		Operations    []record
		Loader        struct {
			loader.Options
			NumEpochs int `json:"num_epochs"`
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	kinds := map[string]error{"ValueError": loader.ErrValue, "KeyError": loader.ErrKey, "TypeError": loader.ErrType}
	for _, c := range cases {
		if strings.HasPrefix(c.Name, "seeded-") {
			continue // these hold for Grain's own permutation and generator only
		}
		t.Run(c.Name, func(t *testing.T) {
			opts := c.Loader.Options
			opts.Epochs = c.Loader.NumEpochs
			for _, arguments := range c.Operations {
				opts.Operations = append(opts.Operations, recordedOperation(fromJSON(arguments).(record)))
			}
			got, err := run(t, loader.Slice(fromJSON(c.Input).([]any)), opts)
			if !errors.Is(err, kinds[c.Error]) {
				t.Fatalf("got error %v, want %q", err, c.Error)
			}
			if err == nil {
				checkSame(t, "output", got, fromJSON(c.Output).([]any))
			}
		})
	}
}

func fromJSON(value any) any {
	switch value := value.(type) {
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return int(n)
		}
		x, _ := value.Float64()
		return x
	case []any:
		for i := range value {
			value[i] = fromJSON(value[i])
		}
	case record:
		for key := range value {
			value[key] = fromJSON(value[key])
		}
		if name, ok := value["dtype"].(string); ok {
			stacked, _ := loader.Stack(value["data"].([]any))
			flat, ok := stacked.(*tensor.Tensor)
			if !ok {
				flat = tensor.New([]int64{})
			}
			wanted, _ := tensor.ParseDType(name)
			flat, _ = flat.Cast(wanted)
			return flat.Reshape(each[int](value["shape"])...)
		}
	}
	return value
}

// each returns the members of a list, or a single value as a list of one.
func each[T any](value any) (members []T) {
	list, ok := value.([]any)
	if !ok {
		return []T{value.(T)}
	}
	for _, member := range list {
		members = append(members, member.(T))
	}
	return members
}

var recordedMaps = map[any]func(any) (any, error){
	"add1":   func(n any) (any, error) { return n.(int) + 1, nil },
	"square": func(n any) (any, error) { return n.(int) * n.(int), nil },
	"join":   func(texts any) (any, error) { return strings.Join(each[string](texts), " "), nil },
	"items":  func(list any) (any, error) { return list, nil },
	"windows2": func(value any) (any, error) {
		var windows []any
		for list := value.([]any); len(list) > 1; list = list[1:] {
			windows = append(windows, list[:2])
		}
		return windows, nil
	},
}

var recordedRowFunctions = map[any]func([]any) (any, error){
	"list":  loader.List,
	"first": func(rows []any) (any, error) { return rows[:1], nil },
	"running_sum": func(rows []any) (any, error) {
		sums := each[int](rows)
		for i := 1; i < len(sums); i++ {
			sums[i] += sums[i-1]
		}
		return sums, nil
	},
	"offsets": func(rows []any) (any, error) {
		offsets := each[int](rows)
		for i := range offsets {
			offsets[i] -= rows[0].(int)
		}
		return record{"d": offsets}, nil
	},
}

func pair(index int64, value any) (any, error) { return []any{index, value}, nil }

func recordedOperation(args record) loader.Operation {
	text := func(key string) string { s, _ := args[key].(string); return s }
	size, _ := args["batch_size"].(int)
	drop := args["drop_remainder"] == true
	switch args["op"] {
	case "Map":
		return loader.Map(recordedMaps[args["function"]])
	case "Compose":
		var parts []loader.Operation
		for _, name := range each[string](args["functions"]) {
			parts = append(parts, loader.Map(recordedMaps[name]))
		}
		return loader.Compose(parts...)
	case "MapFields":
		functions := map[string]func(any) (any, error){}
		for key, name := range args["functions"].(record) {
			functions[key] = recordedMaps[name]
		}
		return loader.MapFields(functions)
	case "Filter":
		return keepInt(func(n int) bool { return n%2 == 1 })
	case "IndexMap":
		return loader.IndexMap(pair)
	case "FlatMap":
		return loader.FlatMap(func(value any) (iter.Seq[any], error) {
			list, err := recordedMaps[args["function"]](value)
			return slices.Values(list.([]any)), err
		}, args["max_fan_out"].(int))
	case "Batch":
		return loader.Batch(size, &loader.BatchOptions{DropRemainder: drop, Collate: recordedRowFunctions[args["collate_fn"]]})
	case "BatchMap":
		return loader.BatchMap(recordedRowFunctions[args["function"]], size, drop)
	case "ApplyTemplate":
		return loader.ApplyTemplate(args["template"],
			&loader.TemplateOptions{ReturnKey: text("return_key"), Format: recordedMaps[args["format_fn"]]})
	}
	opts := loader.PackOptions{
		Length: args["length"].(int), Keys: each[string](args["keys"]), DropRemainder: drop,
		PositionKey: text("position_key"), MaskKey: text("mask_key"), Overflow: loader.Overflow(text("overflow")),
	}
	opts.PaddingValues, _ = args["padding_values"].(record)
	opts.Axis, _ = args["axis"].(int)
	if axes, ok := args["axis"].(record); ok {
		opts.Axes = map[string]int{}
		for key, axis := range axes {
			opts.Axes[key] = axis.(int)
		}
	}
	return loader.Pack(opts)
}
