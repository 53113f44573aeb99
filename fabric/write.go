package fabric

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/target"
)

// Overwrite says what happens to an output directory that is not empty.
type Overwrite string

// The choices of Overwrite.
const (
	OverwriteRefuse  Overwrite = ""        // the whole call fails, with an error that wraps fs.ErrExist
	OverwriteKeep    Overwrite = "keep"    // the directory stays as it is
	OverwriteReplace Overwrite = "replace" // the directory is swapped for the new one, once that is complete
)

// WriteOptions are the options of [Write].
type WriteOptions struct {
	Overwrite Overwrite
}

// Write makes dir a dataset, or a module if the features lack otype and oslots. A dataset is checked, and gets an
// empty otext if it has none. Nil options mean the defaults.
func Write(ctx context.Context, dir string, features []*Feature, opts *WriteOptions) error {
	if opts == nil {
		opts = &WriteOptions{}
	}
	features, err := completed(features)
	if err != nil {
		return err
	}
	if write, err := mayWrite(dir, opts.Overwrite); !write {
		return err
	}
	out, err := newOutput(dir, opts.Overwrite)
	if err != nil {
		return err
	}
	defer out.Abort()
	for _, f := range features {
		if err := out.write(ctx, f); err != nil {
			return err
		}
	}
	return out.Commit()
}

// Save adds the feature to the dataset or module in dir, in place of any of that name.
func (f *Feature) Save(dir string) error {
	if err := target.CheckName(f.Name); err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, f.Name+".tf"), f.encode)
}

// completed checks the features of a directory, and adds what Text-Fabric needs to load it.
func completed(features []*Feature) ([]*Feature, error) {
	byName := map[string]*Feature{}
	for _, f := range features {
		if err := target.CheckName(f.Name); err != nil {
			return nil, err
		}
		if byName[f.Name] != nil {
			return nil, fmt.Errorf("two features have the name %q", f.Name)
		}
		byName[f.Name] = f
	}
	if byName[otype] == nil && byName[oslots] == nil {
		return features, nil
	}
	if byName[otype] == nil || byName[oslots] == nil {
		return nil, fmt.Errorf("a dataset needs both %s and %s, and a module neither", otype, oslots)
	}
	var s skeleton
	if err := s.setTypes(byName[otype]); err != nil {
		return nil, fmt.Errorf("%s: %w", otype, err)
	}
	if err := s.setSlots(byName[oslots]); err != nil {
		return nil, fmt.Errorf("%s: %w", oslots, err)
	}
	for _, f := range features {
		if node := f.highestNode(); node > s.maxNode() && !isLineage(f.Name) && !isVersionMap(f.Name) {
			return nil, fmt.Errorf("%s: node %d has no type", f.Name, node)
		}
	}
	if byName[otext] == nil {
		features = append(slices.Clip(features), &Feature{Name: otext, Header: Header{Kind: KindConfig}})
	}
	return features, nil
}

func (f *Feature) highestNode() int32 {
	highest := int32(len(f.values) - 1)
	for _, l := range f.links {
		highest = max(highest, l.from, l.to.last)
	}
	return highest
}

func mayWrite(dir string, overwrite Overwrite, inputs ...*Dataset) (bool, error) {
	var dirs []string
	for _, d := range inputs {
		dirs = append(dirs, d.dirs...)
	}
	return target.MayWrite(dir, target.Overwrite(overwrite), replacing(overwrite), dirs)
}

func replacing(overwrite Overwrite) *store.StageOptions {
	return &store.StageOptions{Force: overwrite == OverwriteReplace, IsReplaceable: isReplaceable, Owned: func(dir string) []string {
		names, _ := fs.Glob(os.DirFS(dir), "*.tf") // The features, and their cache. The pattern is sound.
		return names
	}}
}

// isReplaceable accepts a dataset, and a module that holds nothing but features and their cache.
func isReplaceable(dir string) bool {
	if IsDataset(dir) {
		return true
	}
	entries, _ := os.ReadDir(dir) // what cannot be read is not replaceable
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == ".tf" })
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		_, err := readHeader(filepath.Join(dir, entry.Name()))
		return err != nil || !strings.HasSuffix(entry.Name(), ".tf")
	})
}

// An output is a directory of features that appears when it is committed.
type output struct{ *store.Stage }

func newOutput(dir string, overwrite Overwrite) (output, error) {
	stage, err := store.NewStage(dir, replacing(overwrite))
	return output{stage}, err
}

func (o output) write(ctx context.Context, features ...*Feature) error {
	for _, f := range features {
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := o.Create(f.Name + ".tf")
		if err != nil {
			return err
		}
		if err := f.encode(file); err != nil {
			return err
		}
		if _, err := file.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// defaultThreads is small because each thread holds a feature, and a few large ones take most of the time.
const defaultThreads = 4

// forEach runs work on the items, several at a time.
func forEach[T any](ctx context.Context, label string, items []T, threads int, work func(context.Context, T) error) error {
	if threads < 1 {
		threads = min(runtime.GOMAXPROCS(0), defaultThreads)
	}
	task := progress.Start(ctx, label, int64(len(items)), progress.Items)
	defer task.Done()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(threads)
	for _, item := range items {
		group.Go(func() error {
			defer task.Add(1)
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}
