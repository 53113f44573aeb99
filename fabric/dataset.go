package fabric

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
)

// The features that have a meaning of their own.
const (
	otype      = "otype"
	oslots     = "oslots"
	otext      = "otext"
	owork      = "owork"
	oworks     = "oworks"
	ovolume    = "ovolume"
	ointerfrom = "ointerfrom"
	ointerto   = "ointerto"
)

// OpenOptions say what [Open] reads besides, or in place of, the directory itself.
type OpenOptions struct {
	// Modules are directories with more features for the same nodes. Of two features with one name, the later counts.
	Modules []string
	// Volume or Collection names one in the work's [LocalDir], which is then all that is opened. Collection wins.
	Volume     string
	Collection string
}

// A Dataset is a work, a volume or a collection. It holds no open files, and may be used by several goroutines.
type Dataset struct {
	dirs  []string // its own, then those of its modules
	files map[string]featureFile
	skeleton
}

type featureFile struct {
	path string
	Header
}

// IsDataset reports whether dir is a Text-Fabric dataset, by whether it has otype.tf.
func IsDataset(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, otype+".tf"))
	return err == nil && info.Mode().IsRegular()
}

// Open reads the headers, node types and slots of the dataset in dir. Nil options mean none.
func Open(ctx context.Context, dir string, opts *OpenOptions) (*Dataset, error) {
	if opts == nil {
		opts = &OpenOptions{}
	}
	if opts.Volume != "" || opts.Collection != "" {
		return openLocal(ctx, dir, opts)
	}
	d := &Dataset{dirs: append([]string{dir}, opts.Modules...), files: map[string]featureFile{}}
	for _, dir := range d.dirs {
		if err := d.readHeaders(dir); err != nil {
			return nil, err
		}
	}
	for _, required := range []struct {
		name string
		set  func(*Feature) error
	}{{otype, d.setTypes}, {oslots, d.setSlots}} {
		file, ok := d.files[required.name]
		if !ok {
			return nil, fmt.Errorf("%s is not a Text-Fabric dataset (a module is opened with its dataset): %s.tf: %w", dir, required.name, fs.ErrNotExist)
		}
		last := d.maxNode()
		if required.name == otype {
			last = nodeLimit
		}
		f, err := readFeature(ctx, file.path, last)
		if err != nil {
			return nil, err
		}
		if err := required.set(f); err != nil {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
	}
	return d, nil
}

func (d *Dataset) readHeaders(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isFeature := strings.CutSuffix(entry.Name(), ".tf")
		if !isFeature || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file := featureFile{path: filepath.Join(dir, entry.Name())}
		if file.Header, err = readHeader(file.path); err != nil {
			return err
		}
		d.files[name] = file
	}
	return nil
}

// Dir returns the directory of the dataset.
func (d *Dataset) Dir() string { return d.dirs[0] }

// Types returns the node types in order of their nodes. The first is that of the slots.
func (d *Dataset) Types() []NodeType { return slices.Clone(d.types) }

// Slots yields the slots of a node in ascending order. A slot has itself, and an unknown node none.
func (d *Dataset) Slots(node int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if node < 1 || node > int(d.maxNode()) {
			return
		}
		if node <= int(d.maxSlot()) {
			yield(node)
			return
		}
		for _, l := range d.slotsOf(int32(node)) {
			for slot := l.to.first; slot <= l.to.last; slot++ {
				if !yield(int(slot)) {
					return
				}
			}
		}
	}
}

// Features returns the names of all features, sorted.
func (d *Dataset) Features() []string { return slices.Sorted(maps.Keys(d.files)) }

// Header returns the header of a feature, if there is one of that name.
func (d *Dataset) Header(name string) (Header, bool) {
	file, ok := d.files[name]
	return file.clone(), ok
}

// Read reads a feature from its file. The error for an unknown name wraps fs.ErrNotExist.
func (d *Dataset) Read(ctx context.Context, name string) (*Feature, error) {
	file, ok := d.files[name]
	if !ok {
		return nil, d.errNoFeature(name)
	}
	last := d.maxNode()
	if name == ointerfrom || name == ointerto { // they go by the work's numbers
		last = nodeLimit
	}
	return readFeature(ctx, file.path, last)
}

func (d *Dataset) errNoFeature(name string) error {
	return fmt.Errorf("%s has no feature %q (it has %s): %w", d.Dir(), name, listed(d.Features()), fs.ErrNotExist)
}

// listed names the first of many items in a message.
func listed(items []string) string {
	const most = 30
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// isLineage reports whether a feature ties a volume or collection to its work, and so is made anew for each.
func isLineage(name string) bool {
	return name == owork || name == oworks || name == ovolume || name == ointerfrom || name == ointerto
}

// isVersionMap reports whether a feature links to the nodes of another version, which no renumbering can follow.
func isVersionMap(name string) bool { return strings.HasPrefix(name, "omap@") }

// contentFeatures returns the features that extract and collect pass on, other than otype and oslots.
func (d *Dataset) contentFeatures(ctx context.Context) []string {
	return slices.DeleteFunc(d.Features(), func(name string) bool {
		if isVersionMap(name) {
			progress.Note(ctx, "%s maps nodes to another version, and is left out", d.files[name].path)
		}
		return name == otype || name == oslots || isLineage(name) || isVersionMap(name)
	})
}
