package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/timeloom/timeloom/internal/store/disk"
)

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
	if refusal, ok := errors.AsType[ExistsError](err); ok {
		return refusal
	}
	if errors.Is(err, fs.ErrExist) {
		return ExistsError(s.shown + " was written by another process in the meantime; its result is kept")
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
	if err := s.opts.checkOwned(s.shown, target); err != nil { // a file may have been put there since NewStage
		return nil, err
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
