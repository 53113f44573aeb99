package promises

import (
	"slices"
	"strings"
	"testing"
)

// floors is the table of docs/architecture.md. A package's folders share its floor, and may import each other.
var floors = [][]string{
	{"internal/pyrepr", "internal/progress"},
	{"internal/jsoncut", "internal/kind", "internal/version", "internal/units", "internal/text", "internal/arrowcheck", "internal/hugepage", "internal/memory", "internal/testenv"},
	{"tensor", "internal/store"},
	{"timef", "codec", "internal/pyformat", "internal/target"},
	{"internal/period", "loader", "fabric", "internal/catalog", "internal/values"},
	{"internal/release"},
	{"internal/registry"},
	{"internal/ingest", "internal/feed", "internal/volume"},
	{"internal/export", "internal/demo"},
	{"."},
	{"internal/bridge", "internal/web"},
	{"internal/cli"},
	{"cmd", "bench", "examples", "internal/endtoend", "internal/promises"},
}

func placeOf(t *testing.T, path string) (owner string, floor int) {
	for floor, owners := range floors {
		for _, owner := range owners {
			if path == owner || strings.HasPrefix(path, owner+"/") {
				return owner, floor
			}
		}
	}
	t.Fatalf("%s has no floor; give it one here and in docs/architecture.md", path)
	return "", 0
}

func TestImportsPointDown(t *testing.T) {
	for _, listed := range packages(t) {
		path, ok := inModule(listed.ImportPath)
		if !ok {
			continue
		}
		owner, floor := placeOf(t, path)
		for _, imported := range listed.Imports {
			if imported, ok := inModule(imported); ok {
				if otherOwner, otherFloor := placeOf(t, imported); otherOwner != owner && otherFloor >= floor {
					t.Errorf("%s, on floor %d, imports %s, on floor %d", path, floor, imported, otherFloor)
				}
			}
		}
	}
}

func TestOnlyTheFacadeNeedsCgo(t *testing.T) {
	all := packages(t)
	needsCgo := func(path string) bool {
		return slices.ContainsFunc(all[path].Deps, func(dep string) bool { return !all[dep].Standard && all[dep].CgoFiles != nil })
	}
	for _, path := range exported {
		if got, want := needsCgo(path), path == module; got != want {
			t.Errorf("%s needs cgo: %t", path, got)
		}
	}
}
