package raw

import (
	"os"
	"strconv"
)

// UnusedName returns name, or else name_2, name_3 and so on.
func UnusedName(name string, isUsed func(string) bool) string {
	candidate := name
	for n := 2; isUsed(candidate); n++ {
		candidate = name + "_" + strconv.Itoa(n)
	}
	return candidate
}

// WithoutPath drops the path from an error of the file system, where the message already names the file.
func WithoutPath(err error) error {
	if pathErr, ok := err.(*os.PathError); ok { //nolint:errorlint // A wrapped one comes with words worth keeping.
		return pathErr.Err
	}
	return err
}
