// Command reader runs one workload of bench/suites/reader.py on a dataset, and prints its time and what it read.
// Its arguments are the workload, the dataset and, for some, a number.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	tasksPerRecord = 5
	stepsPerRecord = 16
	windowMicros   = 30_000_000
)

var (
	ctx   = context.Background()
	began = time.Now()
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	workloads := map[string]func(dir string, n int64) any{
		"write": write, "tasks": tasks, "table": table, "record": record, "stream": stream, "windows": windows,
	}
	result := workloads[os.Args[1]](os.Args[2], must(strconv.ParseInt(os.Args[3], 10, 64)))
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{"seconds": time.Since(began).Seconds(), "result": result}))
}

func write(dir string, records int64) any {
	writer := must(timeloom.Create(ctx, dir, nil))
	spec := &timef.Spec{Type: "level", Name: "Level", DType: timef.Float32}
	axis := timef.RegularAxis(timef.Period{Num: 1_000_000, Den: 1})
	for i := range records {
		values := make([]float32, stepsPerRecord)
		for step := range values {
			values[step] = float32(i + int64(step))
		}
		signal := &timef.Signal{Name: "level", Spec: spec, Axis: axis, Values: timef.ValuesOf(tensor.New(values))}
		record := &timef.Record{
			Sources:     []*timef.Source{{Name: "sensor", Signals: []*timef.Signal{signal}}},
			Annotations: []*timef.Annotation{{Name: "site", Value: timef.Integer(i % 100)}},
		}
		check(writer.AddRecord(ctx, record))
		for question := range int64(tasksPerRecord) {
			check(writer.AddTask(ctx, &timef.Task{
				Type: timef.TaskAnswer, Inputs: []*timef.Record{record},
				Prompt:  timef.Text(fmt.Sprintf("What is the level at step %d?", question)),
				Targets: []timef.Target{{Value: timef.Text(fmt.Sprint("It is ", i+question))}},
			}))
		}
	}
	return must(writer.Commit(ctx)).Counts.Records
}

func open(dir string) *timeloom.Dataset { return must(timeloom.Open(ctx, dir, nil)) }

// tasks returns the number of tasks, and the length of their prompts, answers and inputs' keys.
func tasks(dir string, _ int64) any {
	all, length := must(open(dir).ReadTasks(ctx, nil)), 0
	for _, task := range all {
		length += len(must(task.Prompt.ReadText(ctx))) + len(must(task.Targets[0].Value.ReadText(ctx))) + len(task.Inputs[0].Key)
	}
	return []int{len(all), length}
}

func table(dir string, _ int64) any { return must(open(dir).TaskTable(ctx, nil)).NumRows() }

func record(dir string, id int64) any {
	return tensor.Data[float32](must(must(open(dir).GetRecord(ctx, id, nil)).Signals()[0].Read(ctx)))
}

func stream(dir string, _ int64) any {
	dataset, count := open(dir), 0
	for _, err := range dataset.Records(ctx, nil) {
		check(err)
		count++
	}
	for _, err := range dataset.Tasks(ctx, nil) {
		check(err)
		count++
	}
	return count
}

// windows reads count windows spread over the first signal, and returns each one's first step and sum.
func windows(dir string, count int64) any {
	dataset := open(dir)
	signal := must(dataset.GetRecord(ctx, must(dataset.RecordIDs(ctx))[0], nil)).Signals()[0]
	began = time.Now()
	var found [][2]float64
	for i := range count {
		from := (signal.Axis.Last - windowMicros) / count * (i * 7919 % count)
		start, end, err := signal.Steps(ctx, timef.Window{Start: from, End: from + windowMicros})
		check(err)
		sum := 0.0
		for _, value := range tensor.Data[float32](must(signal.Values.Read(ctx, start, end))) {
			sum += float64(value)
		}
		found = append(found, [2]float64{float64(start), sum})
	}
	return found
}
