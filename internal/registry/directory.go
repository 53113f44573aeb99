package registry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// directory is a registry on local disk: root/org/name/version.
type directory struct{ root string }

func (d directory) location() string { return d.root }

// subdirectories leaves out links, as TimeNet's listing does.
func (d directory) subdirectories(relative string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(d.root, relative))
	if errors.Is(err, fs.ErrNotExist) {
		if relative == "" {
			return nil, timef.Errorf(timef.ErrNotFound, "the registry %s does not exist", d.root)
		}
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (d directory) datasets(context.Context) ([]string, error) {
	return datasetsBelow(d.subdirectories)
}

// datasetsBelow walks the two levels of org and name.
func datasetsBelow(subdirectories func(relative string) ([]string, error)) ([]string, error) {
	orgs, err := subdirectories("")
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, org := range orgs {
		if timef.CheckDatasetID(org+"/name") != nil { // hidden, or lost+found
			continue
		}
		names, err := subdirectories(org)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if id := org + "/" + name; timef.CheckDatasetID(id) == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}

func (d directory) versions(_ context.Context, id string) ([]timef.Version, error) {
	names, err := d.subdirectories(id)
	return versionsNamed(names), err
}

func (d directory) path(ref timef.Ref) string { return filepath.Join(d.root, inventory.Path(ref)) }

func (d directory) open(ctx context.Context, ref timef.Ref) (*release, error) {
	dir, err := store.OpenDir(ctx, d.path(ref))
	if err != nil {
		return nil, err
	}
	return readRelease(ctx, dir)
}

func (d directory) publish(ctx context.Context, r *release, _ PushOptions) error {
	stage, err := store.NewStage(d.path(r.ref()), inventory.Replacing(false))
	if err != nil {
		return err
	}
	defer stage.Abort()
	if err := copyInto(ctx, stage, r, ""); err != nil {
		return err
	}
	return stage.Commit()
}
