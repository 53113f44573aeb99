// Package target checks the names and places of volumes and collections before anything is written or deleted.
package target

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/store"
)

// Overwrite says what happens to an output directory that is not empty.
type Overwrite string

// The choices of Overwrite.
const (
	Refuse  Overwrite = ""        // the whole call fails
	Keep    Overwrite = "keep"    // the directory stays as it is
	Replace Overwrite = "replace" // the directory is swapped for the new one, once that is complete
)

const longestName = 240

// CheckName refuses a name that is not that of one visible file or directory.
func CheckName(name string) error {
	var fault string
	switch {
	case strings.TrimSpace(name) == "":
		fault = "is blank"
	case strings.ContainsAny(name, `/\`):
		fault = "contains a slash"
	case name[0] == '.':
		fault = "starts with a dot"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		fault = "contains a character that cannot be printed"
	case len(name) > longestName:
		fault = fmt.Sprintf("is longer than %d bytes", longestName)
	default:
		return nil
	}
	return fmt.Errorf("the name %q %s", name, fault)
}

// CheckNames is CheckName for the volumes of one directory, which must also differ from each other.
func CheckNames(names []string) error {
	seen := make(map[string]string, len(names))
	for _, name := range names {
		if err := CheckName(name); err != nil {
			return err
		}
		key := name
		if runtime.GOOS == "darwin" { // its usual file system ignores case
			key = strings.ToLower(name)
		}
		if other, taken := seen[key]; taken {
			return fmt.Errorf("two volumes have the name %q", other)
		}
		seen[key] = name
	}
	return nil
}

// CompareNames sorts whole numbers by value, and before other names.
func CompareNames(a, b string) int {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

// MayWrite reports whether dir is to be written. It makes the checks of a stage with these options too, so that nothing
// is refused late. Inputs are the directories being read, which are never deleted. Refusals wrap fs.ErrExist.
func MayWrite(dir string, o Overwrite, stage *store.StageOptions, inputs []string) (bool, error) {
	if o != Refuse && o != Keep && o != Replace {
		return false, fmt.Errorf("overwrite is %q, and must be %q, %q or empty", o, Keep, Replace)
	}
	store.Sweep(dir) // A writer that died after its commit left the replaced directory behind.
	// A directory that cannot be listed is reported by CheckTarget.
	switch entries, _ := os.ReadDir(dir); {
	case len(entries) == 0:
	case o == Keep:
		return false, nil
	case o == Refuse:
		return false, store.ExistsError(dir + " already exists; choose another output, replace it with --force, or keep it with --keep")
	case stage.IsReplaceable(dir):
		if err := CheckInputs(dir, inputs); err != nil {
			return false, err
		}
	}
	err := store.CheckTarget(dir, stage)
	return err == nil, err
}

// CheckInputs refuses to replace a directory that holds one of the inputs, which may be patterns.
func CheckInputs(dir string, inputs []string) error {
	for _, input := range inputs {
		matches, _ := filepath.Glob(input) // A name that is no pattern stands for itself.
		for _, path := range append(matches, input) {
			if Contains(dir, path) {
				return store.ExistsError(fmt.Sprintf("replacing %s would delete the input %s; choose another output", dir, path))
			}
		}
	}
	return nil
}

// Contains reports whether path is dir or lies in it, whatever links lead to either.
func Contains(dir, path string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	if path, err = filepath.Abs(path); err != nil {
		return false
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return false
	}
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// BaseName returns the last part of a location, also of one such as ".".
func BaseName(location string) string {
	if !strings.Contains(location, "://") {
		if path, err := filepath.Abs(location); err == nil {
			location = path
		}
	}
	return filepath.Base(location)
}
