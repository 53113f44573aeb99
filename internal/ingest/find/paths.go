package find

import (
	"os"
	"path/filepath"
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
