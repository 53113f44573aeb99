package promises

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

const module = "github.com/timeloom/timeloom"

var update = flag.Bool("update", false, "add what is new to the listings")

// checkListing compares lines with a file. An update adds lines, and never takes one away.
func checkListing(t *testing.T, path string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	promised := slices.Collect(strings.Lines(string(text)))
	for i := range lines {
		lines[i] += "\n"
	}
	slices.Sort(lines)
	for _, line := range promised {
		if _, found := slices.BinarySearch(lines, line); !found {
			t.Errorf("%s promises this, and it is gone: %s", path, line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, lines))))
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(all, "")), 0o666))
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("%s lacks this; if it is meant to last, run the test with -update: %s", path, line)
		}
	}
}

type listedPackage struct {
	ImportPath, Name, Export string
	Imports, Deps, CgoFiles  []string
	Standard                 bool
}

// inModule returns the package's path within the module, which is "." for the facade.
func inModule(importPath string) (string, bool) {
	if importPath == module {
		return ".", true
	}
	return strings.CutPrefix(importPath, module+"/")
}

var listPackages = sync.OnceValues(func() (map[string]listedPackage, error) {
	list := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Name,Export,Imports,Deps,CgoFiles,Standard", "./...")
	list.Dir, list.Stderr = testenv.Root(), os.Stderr
	out, err := list.Output()
	found := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var listed listedPackage
		err = decoder.Decode(&listed)
		found[listed.ImportPath] = listed
	}
	return found, err
})

func packages(t *testing.T) map[string]listedPackage {
	t.Helper()
	found, err := listPackages()
	require.NoError(t, err)
	return found
}
