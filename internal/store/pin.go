package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A stamp is the state of a local file. Every write changes it, but so do a new link and a new mode.
type stamp struct {
	inode                   uint64
	size, modified, changed int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// Pin notes the state of a local directory's file, and returns its size. From then on, the file is not opened or read
// through this Dir if it has been given other content.
func Pin(dir Dir, path string) (int64, error) {
	local, _ := dir.Local()
	var stat unix.Stat_t
	if err := unix.Stat(filepath.Join(local, filepath.FromSlash(path)), &stat); err != nil {
		return 0, fmt.Errorf("%s: %w", filepath.Join(dir.Location(), path), err)
	}
	if d, ok := dir.(*localDir); ok {
		d.pins.Store(path, stampOf(&stat))
	}
	return stat.Size, nil
}

// A pin watches one open file.
type pin struct {
	dir   *localDir
	entry Entry
	known atomic.Pointer[stamp] // a state in which the file had its listed content
}

func (d *localDir) pinOf(e Entry) *pin {
	known, ok := d.pins.Load(e.Path)
	if !ok {
		return nil
	}
	p := &pin{dir: d, entry: e}
	p.known.Store(new(known.(stamp)))
	return p
}

// check follows a read, since a write changes the stamp before the bytes. It reports whether the stamp was the known
// one. Under a new stamp the checksum decides, and the read must be repeated.
func (p *pin) check(ctx context.Context, file *os.File, name string) (same bool, err error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return false, renamed(name, err)
	}
	known, now := *p.known.Load(), stampOf(&stat)
	if now == known {
		return true, nil
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	sound := now.size == known.size
	if p.entry.Checksum == "" {
		sound = sound && now.inode == known.inode && now.modified == known.modified
	} else if sound {
		sum := newDigest()
		if _, err := io.Copy(sum, io.NewSectionReader(file, 0, now.size)); err != nil {
			return false, renamed(name, err)
		}
		sound = checkEntry(name, p.entry, sum.entry(p.entry.Path)) == nil
	}
	if !sound {
		return false, fmt.Errorf("%s: %w: it has changed since the dataset was opened; open the dataset again", name, ErrMismatch)
	}
	p.known.Store(&now)
	p.dir.pins.Store(p.entry.Path, now)
	return false, nil
}
