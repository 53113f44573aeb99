package find

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/external"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/timef"
)

// walker turns arguments into files.
type walker struct {
	scratch  string
	notes    *summary.Notes
	argument int
	found    *List
	// ancestors are the folders being walked, which a link must not lead back to.
	ancestors []fs.FileInfo
	// depth is the number of archives being unpacked.
	depth int
	// allowance is that of the outermost of them.
	allowance *raw.Allowance
}

// expand lists the files of arguments, each of which is a file, a folder, an archive or a pattern.
func (f *Finder) expand(ctx context.Context, arguments []string) (*List, error) {
	w := &walker{scratch: f.scratch, notes: f.notes, found: &List{scratch: f.scratch, formats: f.formats}}
	for i, argument := range arguments {
		w.argument = i
		paths, err := resolve(argument)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if err := w.add(ctx, path, path, true); err != nil {
				return nil, err
			}
		}
	}
	return w.found, nil
}

// resolve returns the paths that an argument stands for.
func resolve(argument string) ([]string, error) {
	if argument == "-" {
		return []string{"/dev/stdin"}, nil
	}
	_, err := os.Stat(argument)
	if !errors.Is(err, fs.ErrNotExist) {
		return []string{argument}, nil
	}
	// WFDB's tools name a record by its header without the extension.
	if _, err := os.Stat(argument + ".hea"); err == nil {
		return []string{argument + ".hea"}, nil
	}
	if strings.Contains(argument, "://") {
		return nil, timef.Errorf(timef.ErrNotFound, "import reads local files, so download the URL first")
	}
	if !strings.ContainsAny(argument, "*?[") {
		return nil, timef.Errorf(timef.ErrNotFound, "%s: no such file or folder", argument)
	}
	paths, err := glob(argument)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", argument, err)
	}
	if len(paths) == 0 {
		return nil, timef.Errorf(timef.ErrNotFound, "%s: no file matches the pattern", argument)
	}
	return paths, nil
}

// glob matches as a shell does, with ** for any number of folders.
func glob(pattern string) (paths []string, err error) {
	before, after, deep := strings.Cut(pattern, "**/")
	if !deep {
		paths, err = filepath.Glob(pattern)
		return slices.DeleteFunc(paths, func(path string) bool {
			return isHidden(filepath.Base(path)) && !isHidden(filepath.Base(pattern))
		}), err
	}
	roots, err := filepath.Glob(filepath.Clean(before))
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for _, root := range roots {
		err = errors.Join(err, filepath.WalkDir(root+"/", func(folder string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || !entry.IsDir():
				return err
			case folder != root+"/" && isHidden(entry.Name()):
				return fs.SkipDir
			}
			matches, err := glob(filepath.Join(literal.Replace(folder), after))
			paths = append(paths, matches...)
			return err
		}))
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}

// add takes the file or folder at path, which messages call name. One that cannot be read becomes an input with
// an error, so that --skip-bad applies to it.
func (w *walker) add(ctx context.Context, name, path string, named bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	in := &Input{File: raw.NewFile(name, path, w.scratch), argument: w.argument, named: named}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		if err = w.addFolder(ctx, name, path, info, named); err == nil {
			return nil
		}
	case !info.Mode().IsRegular() && !named:
		return nil
	case !info.Mode().IsRegular():
		in.File.Path, in.Size, err = w.drain(ctx, path)
	case isArchive(path):
		if err = w.addArchive(ctx, in.File, info.Size()); err == nil {
			return nil
		}
	default:
		in.Size = info.Size()
	}
	in.Err = err
	w.found.add(in)
	return ctx.Err()
}

// besideBIDS are the folders in which a BIDS dataset keeps other forms of the same recordings, and what is no recording.
var besideBIDS = []string{"derivatives", "sourcedata", "stimuli", "code", "phenotype"}

func (w *walker) addFolder(ctx context.Context, name, path string, info fs.FileInfo, named bool) error {
	if slices.ContainsFunc(w.ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }) {
		return nil
	}
	if _, err := os.Stat(filepath.Join(path, "control.duckdb")); err == nil {
		if named {
			return errors.New("this is a dataset already; `timeloom convert` and `timeloom edit` make another from it")
		}
		w.notes.AddFor(name, "a folder that is a dataset already is left out")
		return nil
	}
	entries, err := namesIn(path)
	if err != nil {
		return err
	}
	w.ancestors = append(w.ancestors, info)
	defer func() { w.ancestors = w.ancestors[:len(w.ancestors)-1] }()
	w.found.files = slices.Grow(w.found.files, len(entries))
	for i, entry := range entries {
		if entries[i] = ""; isHidden(entry) {
			continue
		}
		if slices.Contains(besideBIDS, entry) && external.IsBIDSRoot(path) {
			w.notes.AddFor(filepath.Join(name, entry), "the folders beside the subjects of a BIDS dataset are left out; name one to read it")
			continue
		}
		if err := w.add(ctx, filepath.Join(name, entry), filepath.Join(path, entry), false); err != nil {
			return err
		}
	}
	return nil
}

// namesIn lists a folder in order, in less memory than [os.ReadDir].
func namesIn(path string) ([]string, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// drain copies a pipe to scratch space, because formats read their file more than once.
func (w *walker) drain(ctx context.Context, path string) (copied string, size int64, err error) {
	pipe, err := os.Open(path)
	if err != nil {
		return path, 0, err
	}
	defer pipe.Close()
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	folder, err := os.MkdirTemp(w.scratch, "pipe-")
	if err != nil {
		return path, 0, err
	}
	copied = filepath.Join(folder, filepath.Base(path))
	size, err = writeNew(ctx, copied, pipe)
	return copied, size, err
}
