package find

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
)

// maxArchiveDepth bounds archives within archives.
const maxArchiveDepth = 3

func isArchive(path string) bool {
	endings := []string{".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.zst", ".tzst"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(path), ending) })
}

// addArchive unpacks an archive to scratch space and takes it as a folder, so that records of several files work
// and the order does not depend on how it was packed.
func (w *walker) addArchive(ctx context.Context, f *raw.File, size int64) error {
	if w.depth == 0 {
		w.allowance = raw.NewAllowance(size)
	}
	if w.depth == maxArchiveDepth {
		return fmt.Errorf("archives are nested more than %d deep; unpack them first", maxArchiveDepth)
	}
	folder, err := os.MkdirTemp(w.scratch, "archive-")
	if err != nil {
		return err
	}
	task := progress.Start(ctx, "unpacking "+filepath.Base(f.Name), 0, progress.Bytes)
	u := unpacker{folder: folder, task: task, allowance: w.allowance}
	if f.Ext() == ".zip" {
		err = u.unzip(ctx, f)
	} else {
		err = u.untar(ctx, f)
	}
	task.Done()
	if err != nil {
		return fmt.Errorf("the archive cannot be unpacked: %w", err)
	}
	if u.links > 0 {
		w.notes.AddFor(f.Name, "links and devices in an archive are left out")
	}
	w.depth++
	defer func() { w.depth-- }()
	return w.add(ctx, f.Name, folder, false)
}

type unpacker struct {
	folder    string
	task      *progress.Task
	links     int
	allowance *raw.Allowance
}

// entryBytes is what a file or folder takes on disk even if it is empty.
const entryBytes = 4096

// reserve takes a member from the allowance by its stated size, which the readers of both formats enforce.
func (u *unpacker) reserve(name string, size int64) error {
	return cmp.Or(u.allowance.Spend(size), u.allowance.Spend(entryBytes*int64(1+strings.Count(name, "/")+strings.Count(name, `\`))))
}

func (u *unpacker) unzip(ctx context.Context, f *raw.File) error {
	archive, err := zip.OpenReader(f.Path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, member := range archive.File {
		if err := u.reserve(member.Name, int64(member.UncompressedSize64)); err != nil {
			return err
		}
	}
	for _, member := range archive.File {
		const encrypted = 1
		if member.Flags&encrypted != 0 {
			return fmt.Errorf("%s has a password, so unpack the archive yourself", member.Name)
		}
		content, err := member.Open()
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
		if err := errors.Join(u.write(ctx, nameOf(member), member.Mode(), content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// nameOf returns the name of a member. Older pandas named the table in data.zip data.zip too, which becomes data.csv.
func nameOf(member *zip.File) string {
	stem, isZip := strings.CutSuffix(member.Name, ".zip")
	if !isZip {
		return member.Name
	}
	content, err := member.Open()
	if err != nil {
		return member.Name
	}
	defer content.Close()
	if magic, _ := io.ReadAll(io.LimitReader(content, 2)); string(magic) == "PK" {
		return member.Name
	}
	if filepath.Ext(stem) == "" {
		return stem + ".csv"
	}
	return stem
}

func (u *unpacker) untar(ctx context.Context, f *raw.File) error {
	stream, err := f.Stream()
	if err != nil {
		return err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	for {
		member, err := archive.Next()
		if err == io.EOF {
			// Gzip's checksum comes after the end of the archive.
			_, err = frames.Copy(ctx, io.Discard, stream)
			return err
		}
		if err != nil {
			return err
		}
		if err := u.reserve(member.Name, member.Size); err != nil {
			return err
		}
		mode := member.FileInfo().Mode()
		switch member.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeLink:
			mode |= os.ModeSymlink
		}
		if err := u.write(ctx, member.Name, mode, archive); err != nil {
			return err
		}
	}
}

func (u *unpacker) write(ctx context.Context, name string, mode os.FileMode, content io.Reader) error {
	name = strings.TrimLeft(strings.ReplaceAll(name, `\`, "/"), "/")
	switch {
	case mode.IsDir() || name == "" || strings.HasSuffix(name, "/"):
		return nil
	case !mode.IsRegular():
		u.links++
		return nil
	case !filepath.IsLocal(name):
		return fmt.Errorf("the name %q leads out of the archive", name)
	}
	path := filepath.Join(u.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("%s: %w", name, raw.WithoutPath(err))
	}
	size, err := writeNew(ctx, path, content)
	if u.task.Add(size); err != nil {
		return fmt.Errorf("%s: %w", name, raw.WithoutPath(err))
	}
	return nil
}

func writeNew(ctx context.Context, path string, content io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := frames.Copy(ctx, file, content)
	return size, errors.Join(err, file.Close())
}
