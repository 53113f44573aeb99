package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// StageOptions say what a Stage may replace.
type StageOptions struct {
	// Force allows a target that is not empty, if it is replaceable.
	Force bool
	// IsReplaceable reports whether a directory is of the kind that Force may delete. Without it, none is.
	IsReplaceable func(dir string) bool
	// Owned, if set, returns the files and whole folders that belong to a replaceable directory, relative to it and
	// with forward slashes. Any other file there is its user's, and Force is refused.
	Owned func(dir string) []string
}

// CheckTarget returns the error with which [NewStage] would refuse a target now. It changes nothing.
func CheckTarget(target string, opts *StageOptions) error {
	path, err := targetPath(target)
	if err != nil {
		return err
	}
	replaced, err := inspectTarget(filepath.Clean(target), path, opts)
	_ = replaced.Close()
	return err
}

// targetPath resolves the place of a directory that is to be published, and refuses those that cannot be renamed.
func targetPath(target string) (string, error) {
	if target == "" {
		return "", errors.New("the output directory has no name")
	}
	if strings.Contains(target, "://") {
		return "", errors.New("the output must be a local directory; write it there, then use timeloom push")
	}
	path, err := realPath(target)
	return path, errWriting(target, err)
}

// inspectTarget decides whether path may be written, and opens the directory that would be replaced, if any.
func inspectTarget(shown, path string, opts *StageOptions) (*os.File, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, errWriting(shown, err)
	case !info.IsDir():
		return nil, ExistsError(shown + " exists and is not a directory; choose another output")
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, errWriting(shown, err)
	}
	_, err = dir.Readdirnames(1)
	isEmpty := errors.Is(err, io.EOF)
	switch {
	case !isEmpty && (opts.IsReplaceable == nil || !opts.IsReplaceable(path)):
		err = ExistsError(shown + " already exists and holds other files than a dataset, which even --force does not delete; choose another output")
	case !isEmpty && !opts.Force:
		err = ExistsError(shown + " already exists; choose another output, or replace it with --force")
	case isPinned(path, info):
		err = ExistsError(shown + " is the current directory or a mount point, and cannot be swapped for a new one; name a directory inside it, or run from outside")
	case isEmpty:
		err = nil
	default:
		if err = opts.checkOwned(shown, path); err == nil {
			return dir, nil
		}
	}
	_ = dir.Close()
	return nil, err
}

// checkOwned refuses a directory that holds files of its user's. What cannot be listed counts as such.
func (o *StageOptions) checkOwned(shown, dir string) error {
	if o.Owned == nil {
		return nil
	}
	owned := slices.Sorted(slices.Values(o.Owned(dir)))
	var others []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		_, isOwned := slices.BinarySearch(owned, path)
		switch {
		case isOwned && entry.IsDir():
			return fs.SkipDir
		case err != nil || !isOwned && !entry.IsDir() && !isLitter(entry.Name()):
			others = append(others, path)
		}
		return nil
	})
	if len(others) == 0 {
		return nil
	}
	const mostNamed = 3
	names := strings.Join(others[:min(len(others), mostNamed)], ", ")
	if len(others) > mostNamed {
		names += fmt.Sprintf(" and %d more", len(others)-mostNamed)
	}
	return ExistsError(fmt.Sprintf("%s holds files that are not part of the dataset, which even --force does not delete: %s; "+
		"move them away, or choose another output", shown, names))
}

// isLitter recognises what file managers and NFS leave in any directory.
func isLitter(name string) bool {
	return slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini", ".directory"}, name) ||
		strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".nfs")
}

// isPinned recognises the directories that a rename would refuse to move, or would pull from under the user's shell.
func isPinned(path string, info fs.FileInfo) bool {
	if current, err := os.Stat("."); err == nil && os.SameFile(current, info) {
		return true
	}
	parent, err := os.Stat(filepath.Dir(path))
	return err == nil && parent.Sys().(*syscall.Stat_t).Dev != info.Sys().(*syscall.Stat_t).Dev
}
