package endtoend

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/internal/store/faulttest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

var sensorOptions = timeloom.ImportOptions{
	Card: timef.Card{DatasetID: "lab/sensors", Name: "Sensors"}, Time: "time", Fields: `(?P<site>[a-z]+)\.`, Label: "site",
}

func sensorFiles(t *testing.T) []string {
	const head = "time,level,state\n2024-01-01 00:00,1.5,on\n"
	return []string{dirWith(t, map[string]string{
		"north.csv": head + "2024-01-01 00:01,,off\n2024-01-01 00:07,2.5,on\n",
		"south.csv": head + "2024-01-01 00:01,3.5,on\n",
	})}
}

func sensors(t *testing.T) (string, *timeloom.Dataset) {
	dir := filepath.Join(t.TempDir(), "sensors")
	must(timeloom.Import(t.Context(), sensorFiles(t), dir, &sensorOptions))
	dataset := must(timeloom.Open(t.Context(), dir, nil))
	t.Cleanup(func() { require.NoError(t, dataset.Close()) })
	return dir, dataset
}

type writeDataset func(target string, force bool) error

// sweptWork returns a directory with the dataset "work", and with its volumes if they are wanted.
func sweptWork(t *testing.T, withVolumes bool) string {
	return faulttest.Input(t, func(dir string) {
		must(timeloom.Import(t.Context(), sensorFiles(t), dir+"/work", &sensorOptions))
		if withVolumes {
			must(timeloom.Extract(t.Context(), dir+"/work", dir, &timeloom.ExtractOptions{By: "site"}))
		}
	})
}

// jobs prepare their input, and return what is swept.
var jobs = map[string]func(t *testing.T) writeDataset{
	"import": func(t *testing.T) writeDataset {
		files := []string{faulttest.Input(t, func(dir string) { require.NoError(t, os.CopyFS(dir, os.DirFS(sensorFiles(t)[0]))) })}
		return func(target string, force bool) error {
			options := sensorOptions
			options.Force = force
			return errorOf(timeloom.Import(t.Context(), files, target, &options))
		}
	},
	"convert": func(t *testing.T) writeDataset {
		dataset := open(t, sweptWork(t, false)+"/work")
		return func(target string, force bool) error {
			options := &timeloom.StorageOptions{Format: timef.FormatSchema3, Values: timef.BackendZarr, Force: force}
			return errorOf(dataset.Convert(t.Context(), target, options))
		}
	},
	"edit": func(t *testing.T) writeDataset {
		dataset := open(t, sweptWork(t, false)+"/work")
		return func(target string, force bool) error {
			options := &timeloom.EditOptions{StorageOptions: timeloom.StorageOptions{Force: force}, Remove: []int64{2}, Cascade: true}
			return errorOf(dataset.Edit(t.Context(), target, options))
		}
	},
	"add": func(t *testing.T) writeDataset {
		const head = "site,time,level\n"
		dir := faulttest.Input(t, func(dir string) {
			require.NoError(t, os.CopyFS(dir, os.DirFS(dirWith(t, map[string]string{
				"1.csv": head + "north,2024-01-01,1.5\nnorth,2024-01-02,2.5\n", "2.csv": head + "north,2024-01-03,\nsouth,2024-01-03,4.5\n",
			}))))
			must(timeloom.Import(t.Context(), []string{dir + "/1.csv"}, dir+"/work", &timeloom.ImportOptions{Series: "site", Label: "site"}))
		})
		dataset := open(t, dir+"/work")
		return func(target string, force bool) error {
			options := &timeloom.EditOptions{StorageOptions: timeloom.StorageOptions{Force: force}, Add: []string{dir + "/2.csv"}}
			return errorOf(dataset.Edit(t.Context(), target, options))
		}
	},
	"extract": func(t *testing.T) writeDataset {
		work := sweptWork(t, false) + "/work"
		return func(target string, force bool) error {
			options := &timeloom.ExtractOptions{Volumes: []timeloom.VolumeSelection{{Name: filepath.Base(target), Items: []string{"1"}}}}
			if force {
				options.Overwrite = "replace"
			}
			return errorOf(timeloom.Extract(t.Context(), work, filepath.Dir(target), options))
		}
	},
	"collect": func(t *testing.T) writeDataset {
		dir := sweptWork(t, true)
		return func(target string, force bool) error {
			options := &timeloom.CollectOptions{}
			if force {
				options.Overwrite = "replace"
			}
			return errorOf(timeloom.Collect(t.Context(), []string{dir + "/north", dir + "/south"}, target, options))
		}
	},
}

// The store's own tests fail every operation of a stage, so a quick run samples here: one job replaces a dataset,
// and two write a new one of linked files. A soak fails every operation of every job, both ways.
func TestJobsSurviveFaults(t *testing.T) {
	quick := map[string]bool{"import,force=true": true, "collect,force=false": true, "add,force=false": true}
	for name, prepare := range jobs {
		for _, force := range []bool{false, true} {
			variant := fmt.Sprintf("%s,force=%t", name, force)
			if !quick[variant] && !testenv.Soak() {
				continue
			}
			t.Run(variant, func(t *testing.T) {
				write := prepare(t)
				want := sync.OnceValue(func() *timef.Contents {
					undisturbed := filepath.Join(t.TempDir(), "target")
					require.NoError(t, write(undisturbed, false))
					return must(contents(t, undisturbed))
				})
				job := faulttest.Job{
					Run:     func(target string) error { return write(target, force) },
					Check:   func(target string) error { return sameContents(t, target, want()) },
					Samples: 2,
				}
				if force {
					job.Prepare = func(target string) error {
						return errorOf(timeloom.Import(t.Context(), []string{dirWith(t, map[string]string{"old.csv": "x\n1\n2\n"})}, target, nil))
					}
				}
				faulttest.Sweep(t, job)
			})
		}
	}
}

func TestCheckpointSurvivesFaults(t *testing.T) {
	dataset := open(t, sweptWork(t, false)+"/work")
	examples := must(dataset.Examples(t.Context(), must(timeloom.ParseRecipe([]byte("channels: [level]"), "recipe")), nil))
	run := func(opts drain.Options) error {
		batches := must(examples.Batches(t.Context(), &timeloom.BatchOptions{BatchSize: 1, Epochs: 5}))
		return errorOf(drain.Run(t.Context(), examples, batches, opts))
	}
	faulttest.Sweep(t, faulttest.Job{
		Prepare: func(target string) error {
			return errors.Join(os.Mkdir(filepath.Dir(target), 0o777), run(drain.Options{State: target, Steps: new(int64(3))}))
		},
		Run: func(target string) error { return run(drain.Options{State: target}) },
		Check: func(target string) error {
			var state struct{ Rows int }
			text, err := os.ReadFile(target)
			if err = errors.Join(err, json.Unmarshal(text, &state)); err == nil && state.Rows != 10 {
				err = fmt.Errorf("the state is %s", text)
			}
			return err
		},
		LastWriterWins: true,
		Samples:        4,
	})
}
