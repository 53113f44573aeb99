package timeloom

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

const optionsProperty = "import_options"

// reading returns the options that say how files are read, without those of the dataset that is written.
func (o ImportOptions) reading() ImportOptions {
	o.StorageOptions, o.Card, o.DryRun = StorageOptions{}, timef.Card{}, false
	return o
}

// withPaths returns the options with the paths of --join, --tasks and --events changed.
func (o ImportOptions) withPaths(change func(path string) string) ImportOptions {
	o.Join, o.Tasks = each(o.Join, change), each(o.Tasks, change)
	o.Events = each(o.Events, func(named string) string {
		name, path, _ := strings.Cut(named, "=")
		return name + "=" + change(path)
	})
	return o
}

// storeIn keeps the options with the dataset in dir. Their paths count from there, so that they say nothing about the machine.
func (o ImportOptions) storeIn(writer *release.Writer, dir string) {
	stored := o.withPaths(func(path string) string {
		relative, _ := filepath.Rel(resolved(dir), resolved(path)) // Both are absolute.
		return relative
	})
	members := stored.members()
	if delete(members, "card"); len(members) == 0 {
		return
	}
	encoded, _ := json.Marshal(members) // It was JSON.
	writer.SetProperty(optionsProperty, string(encoded))
}

// resolved returns an absolute path without links, though its end may not exist.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if plain, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return plain
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// members returns the options that are set, by their names in JSON.
func (o ImportOptions) members() (members map[string]json.RawMessage) {
	encoded, _ := json.Marshal(o.reading()) // Options are plain data.
	_ = json.Unmarshal(encoded, &members)
	return members
}

// overlaid returns the options with those that another has set in their place. Lists of columns and values add up.
func (o ImportOptions) overlaid(given ImportOptions) (both ImportOptions) {
	members := o.members()
	maps.Copy(members, given.members())
	encoded, _ := json.Marshal(members) // It was JSON.
	_ = json.Unmarshal(encoded, &both)
	join := func(a, b []string) []string {
		return append(slices.Clone(a), slices.DeleteFunc(slices.Clone(b), func(item string) bool { return slices.Contains(a, item) })...)
	}
	both.Missing, both.NotMissing = join(o.Missing, given.Missing), join(o.NotMissing, given.NotMissing)
	both.Text, both.Drop = join(o.Text, given.Text), join(o.Drop, given.Drop)
	return both
}

// storedOptions returns the options of the dataset's import. An older dataset has none.
func (d *Dataset) storedOptions(ctx context.Context) (options ImportOptions, err error) {
	properties, err := d.reader.Properties(ctx)
	if encoded := properties[optionsProperty]; err == nil && encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &options); err != nil {
			return options, timef.Errorf(timef.ErrFormat, "the dataset's property %s: %w", optionsProperty, err)
		}
	}
	dir, _ := d.reader.Dir().Local()
	return options.withPaths(func(path string) string { return filepath.Join(resolved(dir), path) }), err
}

// importOptions returns the stored options overlaid with others, if the tables that they name are still there.
func (d *Dataset) importOptions(ctx context.Context, given ImportOptions) (ImportOptions, error) {
	options, err := d.storedOptions(ctx)
	if err != nil {
		return options, err
	}
	for _, table := range []struct {
		flag          string
		stored, given []string
	}{{"--join", options.Join, given.Join}, {"--tasks", options.Tasks, given.Tasks}, {"--events", options.Events, given.Events}} {
		for _, path := range table.stored {
			if table.flag == "--events" {
				_, path, _ = strings.Cut(path, "=")
			}
			if _, absent := os.Stat(path); absent != nil && len(table.given) == 0 && !strings.ContainsAny(path, "*?[") {
				return options, timef.Errorf(timef.ErrInvalid, "the dataset was imported with %s %s, which is not there; give %[1]s again", table.flag, path)
			}
		}
	}
	return options.overlaid(given), nil
}
