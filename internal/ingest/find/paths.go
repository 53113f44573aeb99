package find

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Paths makes paths absolute without asking for the working directory each time.
type Paths struct{ workingDir string }

// NewPaths remembers the working directory.
func NewPaths() Paths {
	workingDir, _ := os.Getwd() // Without one, relative paths are compared as they are.
	return Paths{workingDir}
}

// Absolute returns a clean absolute path.
func (p Paths) Absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.workingDir, path)
}

// Root is the deepest folder that holds all inputs.
type Root struct {
	paths Paths
	// folder ends in a slash.
	folder string
}

// RootOf returns the root of a list.
func (p Paths) RootOf(inputs *List) Root {
	root := Root{paths: p}
	for i := range inputs.Len() {
		own, _ := filepath.Split(p.Absolute(inputs.at(i).File.Name))
		if i == 0 {
			root.folder = own
		}
		for !strings.HasPrefix(own, root.folder) {
			root.folder, _ = filepath.Split(strings.TrimSuffix(root.folder, "/"))
		}
	}
	return root
}

// Relative returns the name of a file from the root on.
func (r Root) Relative(f *raw.File) string {
	return strings.TrimPrefix(r.paths.Absolute(f.Name), r.folder)
}

// Below returns the folders between the root and a file, or "" if there are none.
func (r Root) Below(f *raw.File) string {
	folder, _ := filepath.Split(r.Relative(f))
	return strings.TrimSuffix(folder, "/")
}

// Like returns the root that gives the first input a folder like those of a dataset's records: one of them if it lies
// in such a folder, or else one that is as deep as the last.
func (r Root) Like(inputs *List, folders []string) Root {
	if inputs.Len() == 0 || len(folders) == 0 || folders[len(folders)-1] == "" {
		return r
	}
	first, depth := inputs.at(0).File, strings.Count(folders[len(folders)-1], "/")
	var asDeep *Root
	for above := r; ; above.folder, _ = filepath.Split(strings.TrimSuffix(above.folder, "/")) {
		below := above.Below(first)
		if below != "" && slices.Contains(folders, below) {
			return above
		}
		if asDeep == nil && below != "" && strings.Count(below, "/") >= depth {
			asDeep = new(above)
		}
		if len(above.folder) <= 1 {
			return *cmp.Or(asDeep, &r)
		}
	}
}
