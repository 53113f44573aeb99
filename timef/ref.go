package timef

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a release's major.minor.patch.
type Version struct{ Major, Minor, Patch int }

// ParseVersion reads a version such as "1.2.3".
func ParseVersion(text string) (Version, error) {
	parts := strings.Split(text, ".")
	var numbers [3]int
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 63)
		if err != nil || len(parts) != len(numbers) {
			return Version{}, invalid("%q is not a version; write three numbers, as in 1.0.0", text)
		}
		numbers[i] = int(number)
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

// String is the inverse of [ParseVersion].
func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Compare orders versions by number.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// MarshalText writes the version's text.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads the version's text.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}

var datasetIDPattern = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]*/[A-Za-z0-9_-][A-Za-z0-9._-]*$`)

// CheckDatasetID returns an error unless id has the form org/name.
func CheckDatasetID(id string) error {
	if !datasetIDPattern.MatchString(id) {
		return invalid("%q is not a dataset ID; write org/name with letters, digits, '.', '_' and '-'", id)
	}
	return nil
}

// Ref names one exact release.
type Ref struct {
	DatasetID string  `json:"dataset_id"`
	Version   Version `json:"version"`
}

// ParseRef reads an exact release such as "org/name@1.2.3".
func ParseRef(text string) (Ref, error) {
	id, versionText, found := strings.Cut(text, "@")
	if !found {
		return Ref{}, invalid("%q is not an exact release; write org/name@1.2.3", text)
	}
	version, err := ParseVersion(versionText)
	return Ref{id, version}, cmp.Or(CheckDatasetID(id), err)
}

// String is the inverse of [ParseRef].
func (r Ref) String() string { return r.DatasetID + "@" + r.Version.String() }

// UnmarshalJSON reads the object form and the text form.
func (r *Ref) UnmarshalJSON(data []byte) (err error) {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*r, err = ParseRef(text)
		return err
	}
	type object Ref
	if err := json.Unmarshal(data, (*object)(r)); err != nil {
		return err
	}
	return CheckDatasetID(r.DatasetID)
}
