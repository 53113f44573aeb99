package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/timeloom/timeloom/internal/store/disk"
)

// A Stage builds a directory out of sight, and publishes it whole or not at all. Files may be added from several
// goroutines. Every Stage needs a call of Commit or Abort.
type Stage struct {
	shown    string // the target, as the user wrote it
	opts     *StageOptions
	space    *workspace
	replaced *os.File // the directory that Force replaces, held open so that its identity lasts; or nil

	mu      sync.Mutex
	writing map[*StagedFile]struct{}
	synced  map[string]bool // by absolute path
	failure error           // a failed sync may have dropped data and would succeed if repeated, so it is final
	ended   bool

	downloadsLock *os.File // held once Download has been called
}

// NewStage starts a directory that Commit moves to target. If target cannot be replaced, the error wraps fs.ErrExist.
func NewStage(target string, opts *StageOptions) (*Stage, error) {
	if opts == nil {
		opts = &StageOptions{}
	}
	path, err := targetPath(target)
	if err != nil {
		return nil, err
	}
	sweep(path)
	s := &Stage{shown: filepath.Clean(target), opts: opts, writing: map[*StagedFile]struct{}{}, synced: map[string]bool{}}
	if s.replaced, err = inspectTarget(s.shown, path, opts); err != nil {
		// The target is taken, so these are the leftovers of the writer that took it.
		sweepDir(downloadsPath(path), path)
		return nil, err
	}
	if s.space, err = newWorkspace(path); err != nil {
		_ = s.replaced.Close()
		return nil, errWriting(s.shown, err)
	}
	for _, name := range []string{newName, scratchName} {
		if err := s.space.fsys.Mkdir(s.space.path(name)); err != nil {
			s.Abort()
			return nil, errWriting(s.shown, err)
		}
	}
	return s, nil
}

// Path returns where a file of the directory lies until Commit. Path("") is the directory itself.
func (s *Stage) Path(path string) string {
	return filepath.Join(s.space.path(newName), filepath.Clean("/"+path))
}

// Scratch returns a directory on the target's disk for temporary files. It is never published.
func (s *Stage) Scratch() string { return s.space.path(scratchName) }

// Create starts a new file, and makes its parent directories.
func (s *Stage) Create(path string) (*StagedFile, error) {
	if err := s.prepare(path); err != nil {
		return nil, err
	}
	file, err := s.space.fsys.Create(s.Path(path))
	if err != nil {
		return nil, errWriting(s.name(path), err)
	}
	f := &StagedFile{stage: s, path: path, file: file, sum: newDigest()}
	f.buffer = bufio.NewWriterSize(namedWriter{io.MultiWriter(file, f.sum), s.name(path)}, writeBufferSize)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing[f] = struct{}{}
	return f, nil
}

// WriteFile adds a file whose bytes are at hand.
func (s *Stage) WriteFile(path string, data []byte) error {
	file, err := s.Create(path)
	if err != nil {
		return err
	}
	_, _ = file.Write(data) // Finish reports a failure
	_, err = file.Finish()
	return err
}

// Adopt syncs and hashes a file that other code wrote at Path(path).
func (s *Stage) Adopt(path string) (Entry, error) {
	if err := s.sync(path); err != nil {
		return Entry{}, err
	}
	e, err := hashFile(context.Background(), s.Path(path))
	e.Path = path
	return e, err
}

// Link adds the file e of another directory under path: as a hard link, which keeps the listed checksum without
// reading the file, or else as a checked copy.
func (s *Stage) Link(ctx context.Context, from Dir, e Entry, path string) (Entry, error) {
	if _, local := from.Local(); local && e.Checksum != "" && e.sizeKnown() {
		source, err := from.Fetch(ctx, e)
		if err != nil {
			return Entry{}, err
		}
		if err := s.prepare(path); err != nil {
			return Entry{}, err
		}
		if s.space.fsys.Link(source, s.Path(path)) == nil {
			e.Path = path
			return e, s.sync(path)
		}
	}
	file, err := s.Create(path)
	if err != nil {
		return Entry{}, err
	}
	if err := copyRange(ctx, file, from, e, 0, e.Size); err != nil {
		return Entry{}, err
	}
	copied, err := file.Finish()
	if err != nil {
		return Entry{}, err
	}
	return copied, s.settle(path, checkEntry(from.Location()+"/"+e.Path, e, copied))
}

// Abort discards the directory. After Commit it does nothing.
func (s *Stage) Abort() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
}

func (s *Stage) end() {
	if s.ended {
		return
	}
	s.ended = true
	for f := range s.writing {
		_ = f.file.Close()
	}
	s.space.remove()
	_ = s.replaced.Close()
	_ = s.downloadsLock.Close()
}

func (s *Stage) name(path string) string { return filepath.Join(s.shown, path) }

// prepare checks a path and makes its parents.
func (s *Stage) prepare(path string) error {
	if err := CheckPath(path); err != nil {
		return fmt.Errorf("%s: %w", s.shown, err)
	}
	for i := range len(path) {
		if path[i] != '/' || exists(s.Path(path[:i])) {
			continue
		}
		if err := s.space.fsys.Mkdir(s.Path(path[:i])); err != nil && !errors.Is(err, fs.ErrExist) {
			return errWriting(s.name(path), err)
		}
	}
	return nil
}

func (s *Stage) sync(path string) error {
	return s.settle(path, errWriting(s.name(path), s.space.fsys.Sync(s.Path(path))))
}

// settle records that a file is durable, or that it never will be, and returns err.
func (s *Stage) settle(path string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.synced[s.Path(path)] = err == nil
	if s.failure == nil {
		s.failure = err
	}
	return err
}

// A StagedFile is a buffered file of a Stage, for use by one goroutine at a time.
type StagedFile struct {
	stage  *Stage
	path   string
	file   disk.File
	buffer *bufio.Writer
	sum    *digest
}

// Write implements io.Writer.
func (f *StagedFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }

// Finish syncs and closes the file. A Stage with a file that is unfinished, or that failed, cannot be committed.
func (f *StagedFile) Finish() (Entry, error) {
	s := f.stage
	err := f.buffer.Flush()
	if err == nil {
		err = errWriting(s.name(f.path), errors.Join(f.file.Sync(), f.file.Close()))
	}
	if s.settle(f.path, err) != nil {
		return Entry{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.writing, f)
	return f.sum.entry(f.path), nil
}
