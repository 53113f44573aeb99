// Package demo makes the synthetic files that `timeloom demo` works on, and lists the commands that it runs.
package demo

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/timeloom/timeloom/internal/store"
)

const ecgRecipe = `channels: [I, II, V1]
resample: {freq: 100Hz, method: poly}
splits: {by: fold, train: [1, 2, 3], validation: [4], test: [5]}
label: {from: rhythm}
normalize: record
`

const sensorRecipe = `splits: {by: time, train: 0.6, validation: 0.2, test: 0.2}
window: {size: 1h, stride: 10min}
label: {from: occupied, classes: [0, 1]}
normalize: train
`

const (
	readmeName = "README.txt"
	readme     = "Made by `timeloom demo`. All values are synthetic, and have no clinical meaning.\n"
)

// Step is one command of the demo.
type Step struct {
	// Purpose is a sentence for the person who watches.
	Purpose string
	Args    []string
}

// Steps returns the commands that take the files in dir to training batches.
func Steps(dir string) []Step {
	in := func(path string) string { return filepath.Join(dir, path) }
	return []Step{
		{"Import 40 ECGs, and join a table of labels to them by the name of each file.", []string{
			"import", in("raw/ecg"), "--fields", `(?P<record>ecg\d+)`, "--join", in("raw/labels.csv"), "--on", "record",
			"--label", "rhythm", "--id", "demo/ecg", "--license", "CC0-1.0", "-o", in("ecg"),
		}},
		{"Import three days of a room's sensors.", []string{
			"import", in("raw/sensor.csv"), "--time", "date", "--id", "demo/sensor", "--license", "CC0-1.0", "-o", in("sensor"),
		}},
		{"Check every checksum, rule and value.", []string{"verify", in("ecg")}},
		{"Make shuffled batches of three leads at 100 Hz, labelled by rhythm.", []string{
			"batches", in("ecg"), "--recipe", in("ecg.yaml"), "--split", "train", "--batch-size", "8", "--shuffle",
		}},
		{"Make shuffled batches of one-hour windows, labelled by whether the room was occupied.", []string{
			"batches", in("sensor"), "--recipe", in("sensor.yaml"), "--split", "train", "--batch-size", "32", "--shuffle",
		}},
	}
}

// Write makes dir with the raw files and the recipes. With force it replaces the directory of an earlier demo,
// unless other files have been saved in it.
func Write(ctx context.Context, dir string, force bool) error {
	random := rand.New(rand.NewPCG(1, 1))
	files := ecgFiles(random)
	files["raw/sensor.csv"] = sensorLog(random)
	maps.Copy(files, nightFiles(random))
	files["ecg.yaml"], files["sensor.yaml"], files[readmeName] = []byte(ecgRecipe), []byte(sensorRecipe), []byte(readme)
	owned := func(string) []string { return append(slices.Collect(maps.Keys(files)), "ecg", "sensor") }
	stage, err := store.NewStage(dir, &store.StageOptions{Force: force, IsReplaceable: isDemo, Owned: owned})
	if err != nil {
		return err
	}
	defer stage.Abort()
	for name, content := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := stage.WriteFile(name, content); err != nil {
			return fmt.Errorf("writing the demo's %s: %w", name, err)
		}
	}
	return stage.Commit()
}

func isDemo(dir string) bool {
	content, err := os.ReadFile(filepath.Join(dir, readmeName))
	return err == nil && string(content) == readme
}
