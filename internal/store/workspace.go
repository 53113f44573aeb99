package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/store/disk"
)

// The names inside a workspace.
const (
	lockName    = "lock"
	newName     = "new"
	oldName     = "old" // the replaced directory, where the file system cannot exchange two
	scratchName = "scratch"
)

// A workspace is the hidden directory beside a target in which its next content is built. Its writer holds a lock
// in it, so a workspace whose lock is free belongs to a dead writer and is swept.
type workspace struct {
	fsys    disk.FS
	target  string
	dir     string
	lock    *os.File
	parents []string // directories made for the target, outermost first
	keep    bool     // leave the directory for the next writer's sweep
}

func workspacePrefix(target string) string { return hiddenPrefix(target) + "tmp-" }

// hiddenPrefix starts the names of what writers keep beside a target.
func hiddenPrefix(target string) string {
	const longestKept = 180 // leaves room for the suffix in a name of 255 bytes
	base := filepath.Base(target)
	return "." + strings.ToValidUTF8(base[:min(len(base), longestKept)], "") + ".timeloom-"
}

func newWorkspace(target string) (*workspace, error) {
	w := &workspace{fsys: disk.For(target), target: target}
	// Another writer may sweep the directory before it is locked, or remove a parent that it made.
	for attempt := 1; ; attempt++ {
		err := w.claim()
		if err == nil {
			return w, nil
		}
		w.remove()
		if !errors.Is(err, fs.ErrNotExist) || attempt == 10 {
			return nil, err
		}
	}
}

func (w *workspace) claim() (err error) {
	parent := filepath.Dir(w.target)
	w.dir = filepath.Join(parent, workspacePrefix(w.target)+rand.Text())
	if err := w.makeParents(parent); err != nil {
		return err
	}
	if err := w.fsys.Mkdir(w.dir); err != nil {
		return err
	}
	if w.lock, err = openLock(w.dir); err != nil {
		return err
	}
	// Where locks do not work, no sweeper can take one either, so the workspace is safe without it.
	_ = disk.Lock(w.lock)
	if !disk.StillAt(w.lock, w.path(lockName)) {
		return fmt.Errorf("%s was swept: %w", w.dir, fs.ErrNotExist)
	}
	return nil
}

func openLock(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o666)
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) makeParents(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeParents(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := w.fsys.Mkdir(dir); err == nil {
		w.parents = append(w.parents, dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return w.fsys.Sync(filepath.Dir(dir))
}

// remove deletes the workspace, and the parents that it made if they are empty. What it cannot delete, the next
// writer of the target sweeps.
func (w *workspace) remove() {
	if !w.keep {
		discard(w.fsys, w.dir, w.target)
	}
	if w.lock != nil {
		_ = w.lock.Close()
	}
	for _, dir := range slices.Backward(w.parents) {
		_ = os.Remove(dir)
	}
	w.lock, w.parents = nil, nil
}

// discard deletes a workspace, after putting back a replaced directory whose successor never arrived.
func discard(fsys disk.FS, dir, target string) {
	if old := filepath.Join(dir, oldName); exists(old) && !exists(target) {
		if fsys.Rename(old, target) != nil || fsys.Sync(filepath.Dir(target)) != nil {
			return
		}
	}
	_ = fsys.RemoveAll(dir)
}

// Sweep clears up after the dead writers of a target. [NewStage] does so too.
func Sweep(target string) {
	if path, err := targetPath(target); err == nil {
		sweep(path)
	}
}

// sweep discards the workspaces of the target's dead writers.
func sweep(target string) {
	parent, prefix := filepath.Dir(target), workspacePrefix(target)
	entries, _ := os.ReadDir(parent) // an unreadable parent has nothing that we could sweep
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			sweepDir(filepath.Join(parent, entry.Name()), target)
		}
	}
}

func sweepDir(dir, target string) {
	if lock := lockIfFree(dir); lock != nil {
		discard(disk.For(target), dir, target)
		_ = lock.Close()
	}
}

// lockIfFree takes the lock in dir, or returns nil.
func lockIfFree(dir string) *os.File {
	lock, err := openLock(dir)
	if err != nil {
		return nil
	}
	if free, _ := disk.TryLock(lock); !free || !disk.StillAt(lock, lock.Name()) {
		_ = lock.Close()
		return nil
	}
	return lock
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
