package ingest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
)

// choose detects the formats of the files found, and returns those that are imported on their own. Taken holds
// the absolute paths of files that flags name.
func choose(ctx context.Context, found []*input, taken map[string]bool, formats []raw.Format, notes *notes) ([]*input, error) {
	task := progress.Start(ctx, "finding files", int64(len(found)), progress.Items)
	defer task.Done()
	// Headers go first, so that their bodies need not be opened.
	var headers, others []*input
	for _, in := range found {
		if in.file.Ext() == ".hea" {
			headers = append(headers, in)
		} else {
			others = append(others, in)
		}
	}
	paths := newPathResolver()
	owners := map[string]*input{}
	for _, in := range append(headers, others...) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		task.Add(1)
		if path := paths.absolute(in.file.Path); in.err != nil || taken[path] || owners[path] != nil {
			continue
		}
		in.detect(formats)
		if header := in.file.Sibling(in.file.Stem() + ".hea"); in.named && in.match <= raw.Possible && header != nil {
			// The user named a record by its signal file.
			in.file, in.match, in.named = header, raw.NoMatch, false
			in.detect(formats)
		}
		for _, companion := range in.companions() {
			owners[paths.absolute(companion.Path)] = in
			if info, err := os.Stat(companion.Path); err == nil {
				in.size += info.Size()
			}
		}
	}
	var chosen []*input
	seen := map[string]bool{}
	for _, in := range found {
		switch path := paths.absolute(in.file.Path); {
		case taken[path] || owners[path] != nil:
		case seen[path] && in.named:
			notes.addFor(in.file.Name, "a file that is given twice is imported once")
		case !seen[path]:
			chosen, seen[path] = append(chosen, in), true
		}
	}
	return leaveOutStrays(chosen, notes), nil
}

func (in *input) companions() []*raw.File {
	if bundle, ok := in.format.(raw.Bundle); ok {
		return bundle.Companions(in.file)
	}
	return nil
}

// leaveOutStrays drops the files of a folder or archive that are not of the kind that it was named for.
func leaveOutStrays(inputs []*input, notes *notes) []*input {
	hasRecordings, hasLikely := map[int]bool{}, map[int]bool{}
	for _, in := range inputs {
		hasRecordings[in.argument] = hasRecordings[in.argument] || isRecording(in.format)
		hasLikely[in.argument] = hasLikely[in.argument] || in.match >= raw.Likely
	}
	return slices.DeleteFunc(inputs, func(in *input) bool {
		switch {
		case in.named || in.err != nil:
			return false
		case in.match == raw.NoMatch || isPaperwork(in.file):
			notes.addFor(in.file.Name, "files of no known format are left out")
		case in.match == raw.Possible && hasLikely[in.argument]:
			notes.addFor(in.file.Name, "text files of no known format are left out; name one to read it as a table")
		case isTable(in.format) && hasRecordings[in.argument]:
			notes.addFor(in.file.Name, "tables among recordings are left out; give one to --join, --events or --tasks")
		default:
			return false
		}
		return true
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
func commonFolder(inputs []*input, paths pathResolver) (folder string, flat bool) {
	flat = true
	for i, in := range inputs {
		own, _ := filepath.Split(paths.absolute(in.file.Name))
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
