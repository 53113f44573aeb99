package endtoend

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// spent returns the bytes that the process has allocated and the processor time that it has used, which other
// processes cannot stretch.
func spent() (uint64, time.Duration) {
	var memory runtime.MemStats
	var usage syscall.Rusage
	runtime.ReadMemStats(&memory)
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return memory.TotalAlloc, time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// vastFile starts with a text and goes on with zeros that take no room, up to 8 GiB.
func vastFile(t *testing.T, name, start string) string {
	path := filepath.Join(dirWith(t, map[string]string{name: start}), name)
	require.NoError(t, os.Truncate(path, 8<<30))
	return path
}

func TestInputPastALimitIsRefusedCheaply(t *testing.T) {
	const mostBytes, longest = 128 << 20, 5 * time.Second
	ctx := t.Context()
	_, dataset := sensors(t)
	examples := must(dataset.Examples(ctx, must(timeloom.ParseRecipe([]byte("channels: [level]"), "recipe")), nil))
	writer := must(timeloom.Create(ctx, t.TempDir(), nil))
	defer writer.Abort()

	openWith := func(manifest string) error { return errorOf(timeloom.Open(ctx, filepath.Dir(manifest), nil)) }
	add := func(change func(*timef.Record)) error {
		spec := &timef.Spec{Type: "level", Name: "Level", DType: timef.Float32}
		signal := &timef.Signal{Name: "x", Spec: spec, Axis: timef.OrdinalAxis(), Values: timef.ValuesOf(tensor.New([]float32{1}))}
		record := &timef.Record{Sources: []*timef.Source{{Name: "device", Signals: []*timef.Signal{signal}}}}
		change(record)
		return writer.AddRecord(ctx, record)
	}
	longState := dirWith(t, map[string]string{"state.json": `{"data": "` + strings.Repeat("x", 17<<20) + `"}`}) + "/state.json"
	for _, c := range []struct {
		name, words string
		try         func() error
	}{
		{"a long manifest", "limit of 268435456 bytes", func() error { return openWith(vastFile(t, timef.ManifestName, "{")) }},
		{"a deep manifest", "depth", func() error {
			return openWith(dirWith(t, map[string]string{timef.ManifestName: strings.Repeat("[", 1<<20)}) + "/")
		}},
		{"a long recipe", "4 MiB", func() error { return errorOf(timeloom.ReadRecipe(vastFile(t, "recipe.yaml", "channels: "))) }},
		{"a deep recipe", "depth", func() error {
			return errorOf(timeloom.ParseRecipe([]byte("channels: "+strings.Repeat("[", 1<<20)), "recipe"))
		}},
		{"a long checkpoint", "not a saved state", func() error {
			batches := must(examples.Batches(ctx, &timeloom.BatchOptions{BatchSize: 1}))
			return errorOf(drain.Run(ctx, examples, batches, drain.Options{State: longState}))
		}},
		{"a long condition", "1048576 bytes", func() error {
			return errorOf(dataset.Edit(ctx, t.TempDir(), &timeloom.EditOptions{RemoveWhere: strings.Repeat("true and ", 1<<18)}))
		}},
		{"a deep condition", "not valid SQL", func() error {
			return errorOf(dataset.Edit(ctx, t.TempDir(), &timeloom.EditOptions{RemoveWhere: strings.Repeat("not ", 1<<17) + "true"}))
		}},
		{"a long Text-Fabric feature", "1024 MiB", func() error {
			dir := filepath.Dir(vastFile(t, "otype.tf", "@node\n@valueType=str\n\n"))
			require.NoError(t, os.WriteFile(dir+"/oslots.tf", []byte("@edge\n@valueType=str\n\n2\t1\n"), 0o666))
			return errorOf(fabric.Open(ctx, dir, nil))
		}},
		{"too many Text-Fabric nodes", "100000000", func() error {
			return errorOf(fabric.Open(ctx, dirWith(t, map[string]string{
				"otype.tf": "@node\n@valueType=str\n\n1-2000000000\tword\n", "oslots.tf": "@edge\n@valueType=str\n\n",
			}), nil))
		}},
		{"sources within themselves", "itself", func() error {
			return add(func(record *timef.Record) { record.Sources[0].Sources = record.Sources })
		}},
		{"deep sources", "256", func() error {
			return add(func(record *timef.Record) {
				for range timef.MaxSourceDepth + 1 {
					record.Sources = []*timef.Source{{Name: "outer", Sources: record.Sources}}
				}
			})
		}},
		{"a vast timestep", "268435456", func() error {
			return add(func(record *timef.Record) { record.Signals()[0].Spec.Shape = []int{1 << 20, 1 << 20, 1 << 30} })
		}},
		{"metadata within itself", "200", func() error {
			metadata := map[string]any{}
			metadata["self"] = metadata
			return add(func(record *timef.Record) { record.Metadata = metadata })
		}},
	} {
		bytesBefore, timeBefore := spent()
		err := c.try()
		bytesAfter, timeAfter := spent()
		assert.ErrorContains(t, err, c.words, c.name)
		if bytesAfter-bytesBefore > mostBytes || timeAfter-timeBefore > longest {
			t.Errorf("refusing %s took %d bytes and %s", c.name, bytesAfter-bytesBefore, timeAfter-timeBefore)
		}
	}
}
