package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/timeloom/timeloom/internal/store/disk"
)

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
		return nil, existsError(shown + " exists and is not a directory; choose another output")
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, errWriting(shown, err)
	}
	_, err = dir.Readdirnames(1)
	isEmpty := errors.Is(err, io.EOF)
	isReplaceable := opts.IsReplaceable
	if isReplaceable == nil {
		isReplaceable = hasManifest
	}
	switch {
	case !isEmpty && !isReplaceable(path):
		err = existsError(shown + " already exists and holds other files than a dataset, which even --force does not delete; choose another output")
	case !isEmpty && !opts.Force:
		err = existsError(shown + " already exists; choose another output, or replace it with --force")
	case isPinned(path, info):
		err = existsError(shown + " is the current directory or a mount point, and cannot be swapped for a new one; name a directory inside it, or run from outside")
	case isEmpty:
		err = nil
	default:
		return dir, nil
	}
	_ = dir.Close()
	return nil, err
}

// hasManifest looks inside the file, because many other tools also write a manifest.json.
func hasManifest(path string) bool {
	const limit = 1 << 30
	dir := &localDir{shown: path, path: path}
	data, err := dir.ReadFile(context.Background(), "manifest.json", limit)
	return err == nil && bytes.Contains(data, []byte(`"timef_format_version"`))
}

// isPinned recognises the directories that a rename would refuse to move, or would pull from under the user's shell.
func isPinned(path string, info fs.FileInfo) bool {
	if current, err := os.Stat("."); err == nil && os.SameFile(current, info) {
		return true
	}
	parent, err := os.Stat(filepath.Dir(path))
	return err == nil && parent.Sys().(*syscall.Stat_t).Dev != info.Sys().(*syscall.Stat_t).Dev
}

// Commit syncs the directory and moves it into place. Of several Stages that were open on one target, one
// succeeds, and the others get an error that wraps fs.ErrExist. The Stage is ended in any case.
func (s *Stage) Commit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return fmt.Errorf("%s: %w", s.shown, fs.ErrClosed)
	}
	defer s.end()
	if s.failure != nil {
		return s.failure
	}
	for f := range s.writing {
		return fmt.Errorf("%s was not written to its end", s.name(f.path))
	}
	err := filepath.WalkDir(s.Path(""), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || s.synced[path] {
			return err
		}
		return s.space.fsys.Sync(path)
	})
	if err == nil {
		err = s.publish()
	}
	if errors.Is(err, fs.ErrExist) {
		return existsError(s.shown + " was written by another process in the meantime; its result is kept")
	}
	if err == nil {
		sweep(s.space.target)
		_ = s.downloadsLock.Close()
		sweepDir(downloadsPath(s.space.target), s.space.target)
	}
	return errWriting(s.shown, err)
}

// publish makes the move durable or takes it back, so that an error means that the old state stands.
func (s *Stage) publish() error {
	undo, err := s.move()
	if err != nil {
		return err
	}
	if err := s.space.fsys.Sync(filepath.Dir(s.space.target)); err != nil {
		if undo() != nil || s.space.fsys.Sync(filepath.Dir(s.space.target)) != nil {
			// Which directory a crash would leave at the target is unknown, so neither may be deleted yet.
			s.space.keep = true
		}
		return err
	}
	return nil
}

func (s *Stage) move() (undo func() error, err error) {
	fsys, staged, target := s.space.fsys, s.Path(""), s.space.target
	moveBack := func() error { return fsys.Rename(target, staged) }
	if s.replaced == nil {
		// The rename itself settles a race: it fails on a directory that is not empty.
		return moveBack, fsys.Rename(staged, target)
	}

	// The lock is held until the Stage ends. Without working locks, the check alone leaves a very short race.
	_ = disk.Lock(s.replaced)
	if !disk.StillAt(s.replaced, target) {
		return moveBack, fsys.Rename(staged, target)
	}
	exchange := func() error { return fsys.Exchange(staged, target) }
	if err := exchange(); !errors.Is(err, errors.ErrUnsupported) {
		return exchange, err
	}
	// Between these two renames the target is absent. If the second never happens, discard puts the old one back.
	if err := fsys.Rename(target, s.space.path(oldName)); err != nil {
		return nil, err
	}
	return moveBack, fsys.Rename(staged, target)
}
