package inventory

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// usualNames stand in for the listing of a manifest that is damaged, so that its release can still be replaced.
var usualNames = []string{timef.ManifestName, "control.duckdb", "time_series", "time_series.zarr", "payloads"}

// Replacing returns the options of a stage for a release. With force it replaces another release, and nothing else.
func Replacing(force bool) *store.StageOptions {
	return &store.StageOptions{Force: force, IsReplaceable: IsRelease, Owned: owned}
}

// IsRelease reports whether a local directory has a TimeF manifest, sound or not. Many other tools also write a
// manifest.json.
func IsRelease(dir string) bool {
	return bytes.Contains(manifestText(dir), []byte(`"timef_format_version"`))
}

// Dependent returns the directory of a release in a local registry that reads its values from the one named by ref,
// or nothing. One whose pins are broken already does not count.
func Dependent(root string, ref timef.Ref) string {
	source, err := timef.ParseManifest(manifestText(filepath.Join(root, Path(ref))))
	if err != nil {
		return ""
	}
	manifests, _ := fs.Glob(os.DirFS(root), "*/*/*.*.*/"+timef.ManifestName)
	for _, name := range manifests {
		dir := filepath.Join(root, path.Dir(name))
		manifest, err := timef.ParseManifest(manifestText(dir))
		if err != nil {
			continue
		}
		for _, pinned := range manifest.PayloadSources {
			if _, replaced := ReplacedPin(source, pinned.Files); pinned.Release == ref && !replaced {
				return dir
			}
		}
	}
	return ""
}

// manifestText returns nothing for a manifest that cannot be read.
func manifestText(dir string) []byte {
	opened, err := store.OpenDir(context.Background(), dir)
	if err != nil {
		return nil
	}
	text, _ := opened.ReadFile(context.Background(), timef.ManifestName, store.MaxManifestBytes)
	return text
}

// owned returns the paths that make up a release and the payload sources that came with it.
func owned(dir string) []string {
	paths := listed(dir)
	manifests, _ := fs.Glob(os.DirFS(dir), BundledSources+"/*/*/*/"+timef.ManifestName)
	for _, manifest := range manifests {
		source := path.Dir(manifest)
		for _, file := range listed(filepath.Join(dir, source)) {
			paths = append(paths, path.Join(source, file))
		}
	}
	return paths
}

func listed(dir string) []string {
	manifest, err := timef.ParseManifest(manifestText(dir))
	if err != nil {
		return slices.Clone(usualNames)
	}
	paths := []string{timef.ManifestName}
	for _, file := range manifest.Files.All() {
		paths = append(paths, file.Path)
	}
	return paths
}
