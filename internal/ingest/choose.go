package ingest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
)

// pathSet holds absolute paths by their hashes.
type pathSet map[xxh3.Uint128]struct{}

func (s pathSet) add(path string) { s[xxh3.HashString128(path)] = struct{}{} }

func (s pathSet) has(path string) bool {
	_, found := s[xxh3.HashString128(path)]
	return found
}

// choose detects the formats of the files found, and keeps those that are imported on their own. Taken holds the files
// that flags name, and gains those that belong to another.
func (im *importer) choose(ctx context.Context, found *fileList, taken pathSet) error {
	task := progress.Start(ctx, "finding files", int64(found.len()), progress.Items)
	defer task.Done()
	// Headers go first, so that their bodies need not be opened.
	for _, headers := range []bool{true, false} {
		for i := range found.len() {
			if err := ctx.Err(); err != nil {
				return err
			}
			in := found.at(i)
			if (in.file.Ext() == ".hea") != headers {
				continue
			}
			if task.Add(1); in.err == nil && !taken.has(im.paths.absolute(in.file.Path)) {
				im.examine(in, taken)
				found.set(i, in)
			}
		}
	}
	found.keep(func(in *input) bool { return !taken.has(im.paths.absolute(in.file.Path)) })
	clear(taken)
	found.keep(func(in *input) bool {
		path := im.paths.absolute(in.file.Path)
		isRepeat := taken.has(path)
		if taken.add(path); isRepeat && in.named {
			im.notes.addFor(in.file.Name, "a file that is given twice is imported once")
		}
		return !isRepeat
	})
	leaveOutStrays(found, &im.notes)
	return nil
}

// examine finds an input's format, and takes its companions.
func (im *importer) examine(in *input, taken pathSet) {
	in.detect(im.formats)
	if in.named && in.match <= raw.Possible {
		if header := in.file.Sibling(in.file.Stem() + ".hea"); header != nil { // The user named a record by its signal file.
			in.file, in.match, in.named = header, raw.NoMatch, false
			in.detect(im.formats)
		}
	}
	for _, companion := range in.companions(im.forFormats()) {
		taken.add(im.paths.absolute(companion.Path))
		if info, err := os.Stat(companion.Path); err == nil {
			in.size += info.Size()
		}
	}
}

func (in *input) companions(opts *raw.Options) []*raw.File {
	if bundle, ok := in.format.(raw.Bundle); ok {
		return bundle.Companions(in.file, opts)
	}
	return nil
}

// leaveOutStrays drops the files of a folder or archive that are not of the kind that it was named for.
func leaveOutStrays(inputs *fileList, notes *notes) {
	hasRecordings, hasLikely := map[int]bool{}, map[int]bool{}
	for in := range inputs.all() {
		hasRecordings[in.argument] = hasRecordings[in.argument] || isRecording(in.format)
		hasLikely[in.argument] = hasLikely[in.argument] || in.match >= raw.Likely
	}
	inputs.keep(func(in *input) bool {
		switch {
		case in.named || in.err != nil:
			return true
		case in.match == raw.NoMatch || isPaperwork(in.file):
			notes.addFor(in.file.Name, "files of no known format are left out")
		case in.match == raw.Possible && hasLikely[in.argument]:
			notes.addFor(in.file.Name, "text files of no known format are left out; name one to read it as a table")
		case isTable(in.format) && hasRecordings[in.argument]:
			notes.addFor(in.file.Name, "tables among recordings are left out; give one to --join, --events or --tasks")
		default:
			return true
		}
		return false
	})
}

// isPaperwork reports whether a file has one of the names that describe a folder of data.
func isPaperwork(f *raw.File) bool {
	names := []string{"readme", "license", "licence", "changelog", "records", "annotators", "sha256sums", "md5sums"}
	return f.Ext() == ".md" || (f.Ext() == "" || f.Ext() == ".txt") && slices.Contains(names, strings.ToLower(f.Stem()))
}

// pathResolver makes paths absolute without asking for the working directory each time.
type pathResolver struct{ workingDir string }

func newPathResolver() pathResolver {
	workingDir, _ := os.Getwd() // Without one, relative paths are compared as they are.
	return pathResolver{workingDir}
}

func (r pathResolver) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.workingDir, path)
}

// commonFolder returns the deepest folder that holds all inputs, with a final slash, and whether they all lie in it.
func commonFolder(inputs *fileList, paths pathResolver) (folder string, flat bool) {
	flat = true
	for i := range inputs.len() {
		own, _ := filepath.Split(paths.absolute(inputs.at(i).file.Name))
		if i == 0 {
			folder = own
		}
		flat = flat && own == folder
		for !strings.HasPrefix(own, folder) {
			folder, _ = filepath.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	return folder, flat
}
