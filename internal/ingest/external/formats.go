// Package external reads the formats whose libraries exist only for Python. It hands each file to the package
// timeloom._formats in a helper process, which writes the samples to scratch space and describes them.
package external

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Format is one such kind of file.
type Format struct {
	name string
	// reader names the Python function, and extra what pip must install for it.
	reader, extra string
	// A file is of the format if it has one of the extensions, or starts with one of the marks.
	extensions, marks []string
}

// The formats. BIDS is not detected: it takes the recordings of a BIDS folder.
var (
	BrainVision = &Format{"BrainVision", "eeg", "eeg", []string{".vhdr", ".ahdr"}, nil}
	EEGLAB      = &Format{"EEGLAB", "eeg", "eeg", []string{".set"}, nil}
	FIF         = &Format{"FIF", "eeg", "eeg", []string{".fif"}, nil}
	GDF         = &Format{"GDF", "eeg", "eeg", []string{".gdf"}, nil}
	BIDS        = &Format{"BIDS", "bids", "eeg", nil, nil}
	netCDF      = &Format{"NetCDF", "netcdf", "netcdf", []string{".nc", ".nc4"}, []string{"CDF\x01", "CDF\x02", "CDF\x05"}}
	MATLAB      = &Format{"MATLAB", "matlab", "hdf5", []string{".mat"}, []string{"MATLAB 5.0 MAT", "MATLAB 7.3 MAT"}}
	HDF5        = &Format{"HDF5", "hdf5", "hdf5", []string{".h5", ".hdf5"}, []string{"\x89HDF\r\n"}}
)

// Name is what the summary calls the format.
func (t *Format) Name() string { return t.name }

// IsRecording reports whether the format holds signals with their own rate.
func (t *Format) IsRecording() bool { return t.extra == "eeg" }

// Detect prefers the extension to the first bytes, since EEGLAB, MATLAB and NetCDF build on one another and on HDF5.
func (t *Format) Detect(f *raw.File, head []byte) raw.Match {
	isText := !slices.ContainsFunc(head, func(b byte) bool { return b < '\t' })
	switch {
	case isText && t != BrainVision, t == MATLAB && f.Sibling(f.Stem()+".hea") != nil:
		return raw.NoMatch
	case slices.Contains(t.extensions, f.Ext()):
		return raw.Certain
	case slices.ContainsFunc(t.marks, func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }):
		return raw.Likely
	}
	return raw.NoMatch
}

var bodyName = regexp.MustCompile(`(?m)^(?:DataFile|MarkerFile)=([^\r\n]+)`)

// Companions lists the samples and markers beside a header, and the later parts of a FIF file.
func (t *Format) Companions(f *raw.File, _ *raw.Options) (files []*raw.File) {
	add := func(name string) bool {
		file := f.Sibling(name)
		if file != nil && file.Path != f.Path {
			files = append(files, file)
		}
		return file != nil
	}
	switch f.Ext() {
	case ".vhdr", ".ahdr":
		header, _ := f.ReadAll(16 << 20) // Reading reports the fault.
		for _, match := range bodyName.FindAllSubmatch(header, -1) {
			add(strings.ReplaceAll(strings.TrimSpace(string(match[1])), "$b", f.Stem()))
		}
	case ".set":
		add(f.Stem() + ".fdt")
	case ".fif":
		for part := 1; add(f.Stem() + "-" + strconv.Itoa(part) + ".fif"); part++ {
		}
		for part := 2; strings.Contains(f.Base(), "_split-01") && add(strings.Replace(f.Base(), "_split-01", fmt.Sprintf("_split-%02d", part), 1)); part++ {
		}
	}
	return files
}

// IsBIDSRoot reports whether a folder is a BIDS dataset.
func IsBIDSRoot(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "dataset_description.json"))
	return err == nil
}

// bidsPath matches what lies below a subject, and gives the dataset's folder.
var bidsPath = regexp.MustCompile(`^(.*/)sub-[^/]+/(ses-[^/]+/)?(eeg|ieeg|meg|emg)/sub-[^/]+_(eeg|ieeg|meg|emg)\.(vhdr|set|fif|edf|bdf)$`)

// IsInBIDS reports whether an absolute path is that of a recording in a BIDS dataset.
func IsInBIDS(path string) bool {
	if !strings.Contains(path, "/sub-") {
		return false
	}
	match := bidsPath.FindStringSubmatch(path)
	return match != nil && IsBIDSRoot(match[1])
}
