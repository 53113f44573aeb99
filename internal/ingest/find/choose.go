package find

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/ingest/edf"
	"github.com/timeloom/timeloom/internal/ingest/external"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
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
func (f *Finder) choose(ctx context.Context, found *List, taken pathSet) error {
	task := progress.Start(ctx, "finding files", int64(found.Len()), progress.Items)
	defer task.Done()
	// Headers go first, so that their bodies need not be opened.
	for _, headers := range []bool{true, false} {
		for i := range found.Len() {
			if err := ctx.Err(); err != nil {
				return err
			}
			in := found.at(i)
			if slices.Contains(headerExtensions, in.File.Ext()) != headers {
				continue
			}
			if task.Add(1); in.Err == nil && !taken.has(f.Paths.Absolute(in.File.Path)) {
				f.examine(in, taken)
				found.set(i, in)
			}
		}
	}
	found.Keep(func(in *Input) bool { return !taken.has(f.Paths.Absolute(in.File.Path)) })
	clear(taken)
	found.Keep(func(in *Input) bool {
		path := f.Paths.Absolute(in.File.Path)
		isRepeat := taken.has(path)
		if taken.add(path); isRepeat && in.named {
			f.notes.AddFor(in.File.Name, "a file that is given twice is imported once")
		}
		return !isRepeat
	})
	leaveOutStrays(found, f.notes)
	return nil
}

var headerExtensions = []string{".hea", ".vhdr", ".set"}

// examine finds an input's format, and takes its companions.
func (f *Finder) examine(in *Input, taken pathSet) {
	in.detect(f.formats)
	for _, extension := range headerExtensions {
		if !in.named || in.match > raw.Possible {
			break
		}
		if header := in.File.Sibling(in.File.Stem() + extension); header != nil { // The user named a record by its signal file.
			in.File, in.match, in.named = header, raw.NoMatch, false
			in.detect(f.formats)
		}
	}
	// An EDF file that is named itself needs no Python, wherever it lies.
	if _, isEDF := in.Format.(edf.Format); (!isEDF || !in.named) && external.IsInBIDS(f.Paths.Absolute(in.File.Path)) {
		in.Format, in.match = external.BIDS, raw.Certain
	}
	for _, companion := range in.companions(f.options) {
		taken.add(f.Paths.Absolute(companion.Path))
		if info, err := os.Stat(companion.Path); err == nil {
			in.Size += info.Size()
		}
	}
}

func (in *Input) companions(opts *raw.Options) []*raw.File {
	if bundle, ok := in.Format.(raw.Bundle); ok {
		return bundle.Companions(in.File, opts)
	}
	return nil
}

// leaveOutStrays drops the files of a folder or archive that are not of the kind that it was named for.
func leaveOutStrays(inputs *List, notes *summary.Notes) {
	hasRecordings, hasLikely, hasBIDS := map[int]bool{}, map[int]bool{}, map[int]bool{}
	// Containers hold the series in some folders and only describe them in others, which their share of the bytes tells.
	containerLead := map[int]int64{}
	for in := range inputs.All() {
		if HoldsArrays(in.Format) {
			containerLead[in.argument] += in.Size
		} else if in.match >= raw.Likely {
			containerLead[in.argument] -= in.Size
		}
		hasRecordings[in.argument] = hasRecordings[in.argument] || IsRecording(in.Format)
		hasBIDS[in.argument] = hasBIDS[in.argument] || in.Format == raw.Format(external.BIDS)
		hasLikely[in.argument] = hasLikely[in.argument] || in.match >= raw.Likely
	}
	inputs.Keep(func(in *Input) bool {
		switch {
		case in.named || in.Err != nil:
			return true
		case isHuggingFaceExtra(in.File):
			notes.AddFor(in.File.Name, "the descriptions and caches in a folder of save_to_disk are left out")
		case bidsSidecar.MatchString(in.File.Base()) && hasBIDS[in.argument]: // MNE-BIDS reads it.
		case in.match == raw.NoMatch || isPaperwork(in.File):
			notes.AddFor(in.File.Name, "files of no known format are left out")
		case in.match == raw.Possible && hasLikely[in.argument]:
			notes.AddFor(in.File.Name, "text files of no known format are left out; name one to read it as a table")
		case HoldsArrays(in.Format) && containerLead[in.argument] < 0:
			notes.AddFor(in.File.Name, "HDF5, MATLAB and NetCDF files among larger files of other formats are left out; name them to read them")
		case HoldsArrays(in.Format):
			return true
		case containerLead[in.argument] > 0:
			notes.AddFor(in.File.Name, "files among larger HDF5, MATLAB or NetCDF files are left out; name one to read it, or give it to --join")
		case IsTable(in.Format) && hasRecordings[in.argument]:
			notes.AddFor(in.File.Name, "tables among recordings are left out; give one to --join, --events or --tasks")
		default:
			return true
		}
		return false
	})
}

var bidsSidecar = regexp.MustCompile(`(^participants|_events|_channels|_electrodes|_scans)\.tsv$|\.json$`)

// isPaperwork reports whether a file has one of the names that describe a folder of data.
func isPaperwork(f *raw.File) bool {
	names := []string{"readme", "license", "licence", "changelog", "records", "annotators", "sha256sums", "md5sums"}
	return f.Ext() == ".md" || (f.Ext() == "" || f.Ext() == ".txt") && slices.Contains(names, strings.ToLower(f.Stem()))
}

// isHuggingFaceExtra reports whether a file lies in a folder of Hugging Face's save_to_disk, and holds none of its rows.
func isHuggingFaceExtra(f *raw.File) bool {
	name := f.Base()
	isExtra := name == "state.json" || name == "dataset_info.json" || strings.HasPrefix(name, "cache-") && f.Ext() == ".arrow"
	return name == "dataset_dict.json" || isExtra && f.Sibling("state.json") != nil && f.Sibling("dataset_info.json") != nil
}
