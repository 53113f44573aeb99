package find

import (
	"errors"
	"io"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/edf"
	"github.com/timeloom/timeloom/internal/ingest/exported"
	"github.com/timeloom/timeloom/internal/ingest/external"
	"github.com/timeloom/timeloom/internal/ingest/nsrr"
	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/sktime"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
	"github.com/timeloom/timeloom/internal/ingest/tsf"
	"github.com/timeloom/timeloom/internal/ingest/wav"
	"github.com/timeloom/timeloom/internal/ingest/wfdb"
)

// tableFormats are the formats of tables and of the archives that hold a series on each line.
var tableFormats = append([]raw.Format{exported.Format{}, tsf.Format{}, sktime.Format{}}, plainTableFormats...)

var plainTableFormats = append([]raw.Format{external.NetCDF}, tablefile.Formats()...)

// allFormats returns the formats for one import. Of two that match a file equally well, the first wins.
func allFormats() []raw.Format {
	return slices.Concat([]raw.Format{
		&wfdb.Format{}, edf.Format{}, wav.Format{}, wav.FLAC{}, nsrr.Format{}, numpy.Format{},
		external.BrainVision, external.EEGLAB, external.FIF, external.GDF, external.BIDS, external.MATLAB, external.HDF5,
	}, tableFormats, []raw.Format{wfdb.Annotations{}})
}

// IsRecording reports whether a format holds signals with their own rate and unit. Tables that lie among such
// files describe them, and are no series themselves.
func IsRecording(format raw.Format) bool {
	switch format := format.(type) {
	case *external.Format:
		return format.IsRecording()
	case *wfdb.Format, edf.Format, wav.Format, wav.FLAC:
		return true
	}
	return false
}

// HoldsArrays reports whether a format is a container of named arrays.
func HoldsArrays(format raw.Format) bool {
	return indexOfFormat([]raw.Format{external.MATLAB, external.HDF5, external.NetCDF}, format) >= 0
}

// IsTable reports whether a format holds rows.
func IsTable(format raw.Format) bool { return indexOfFormat(tableFormats, format) >= 0 }

// IsText reports whether a format is delimited text.
func IsText(format raw.Format) bool { return format.Name() == "delimited text" }

// IsPlainTable reports whether a format holds columns that flags can name.
func IsPlainTable(format raw.Format) bool { return indexOfFormat(plainTableFormats, format) >= 0 }

func indexOfFormat(formats []raw.Format, format raw.Format) int {
	return slices.IndexFunc(formats, func(other raw.Format) bool { return format != nil && other.Name() == format.Name() })
}

// detect sets the input's format, or its error if the file cannot be opened.
func (in *Input) detect(formats []raw.Format) {
	// A WFDB header is known by its name, which spares opening thousands of them once more.
	if in.match = formats[0].Detect(in.File, nil); in.match == raw.Certain {
		in.Format = formats[0]
		return
	}
	stream, err := in.File.Stream()
	if err != nil {
		in.Err = err
		return
	}
	defer stream.Close()
	head := make([]byte, raw.HeadBytes)
	n, err := io.ReadFull(stream, head)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		in.Err = err
		return
	}
	for _, format := range formats {
		if match := format.Detect(in.File, head[:n]); match > in.match {
			in.Format, in.match = format, match
		}
		if in.match == raw.Certain {
			return
		}
	}
	if in.foreign = raw.Foreign(head[:n]); in.foreign != nil && !IsTable(in.Format) {
		in.Format, in.match = nil, raw.NoMatch
	}
}

var errUnknownFormat = errors.New("this is none of the formats that can be imported; `timeloom import --help` lists them")
