package ingest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"

	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// An import can be spread over machines. Each reads a run of the files into a volume, a release that has signals only.
// What can only be settled over all files (types of fields, classes, names of specs) is carried unsettled in the
// volume's asides, and [CollectVolumes] then takes the steps that one process takes after its last file.
const (
	reportAside = "import.report"
	factsAside  = "import.facts"
	asideBytes  = 48 << 10
)

// volumeReport is what the importer of a volume has learnt, apart from its records' facts.
type volumeReport struct {
	Index, Count int
	// Fingerprint is of the options and of all the inputs, not only this volume's.
	Fingerprint [sha256.Size]byte

	Formats map[string]int64
	Skipped []summary.Skipped
	Notes   []summary.Report
	Used    []string // of the flags
	Stats   map[[2]string]stats.Stats
	// Paired has an element for each of [facts.Sources.Paired].
	Paired  []bool
	Label   string
	Classes map[string][]string
}

// fingerprint is equal on machines that see the same files and have the same options.
func (im *importer) fingerprint(inputs *find.List) [sha256.Size]byte {
	sum, anyThreads := sha256.New(), *im.Options
	anyThreads.Threads = 0
	_ = json.NewEncoder(sum).Encode(anyThreads) // Options are plain data.
	for in := range inputs.All() {
		fmt.Fprintf(sum, "%q %d\n", in.File.Name, in.Size)
	}
	fmt.Fprintln(sum, len(im.sources.Paired()))
	return [sha256.Size]byte(sum.Sum(nil))
}

// RunVolume imports one of count runs of the files, which have about equally many bytes. The caller commits the writer.
func RunVolume(ctx context.Context, arguments []string, opts *Options, index, count int, writer *release.Writer) error {
	if index < 0 || index >= count {
		return timef.Errorf(timef.ErrInvalid, "there is no volume %d among %d; they count from 0", index, count)
	}
	im, inputs, err := start(ctx, arguments, opts, writer)
	if err != nil {
		return err
	}
	defer im.facts.Close()
	im.notes = summary.Notes{} // The collector finds the inputs too, and makes these notes itself.
	fingerprint := im.fingerprint(inputs)
	inputs.KeepShare(index, count)
	if err := im.readAll(ctx, inputs); err != nil {
		return err
	}
	report := im.report()
	report.Index, report.Count, report.Fingerprint = index, count, fingerprint
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(report); err != nil {
		return err
	}
	if err := addAsides(writer, reportAside, &encoded); err != nil {
		return err
	}
	entries, err := im.facts.Encoded()
	if err != nil {
		return err
	}
	return addAsides(writer, factsAside, entries)
}

func (im *importer) report() *volumeReport {
	r := &volumeReport{
		Formats: im.summary.Formats, Skipped: im.summary.Skipped, Label: im.facts.Label,
		Stats: im.channels.Measured(), Classes: im.facts.Declared(), Notes: im.notes.Reports(),
	}
	for _, flag := range im.flags {
		if im.Effects.Has(flag.name) {
			r.Used = append(r.Used, flag.name)
		}
	}
	for _, flag := range im.sources.Paired() {
		r.Paired = append(r.Paired, flag.Load())
	}
	return r
}

func addAsides(writer *release.Writer, kind string, data io.Reader) error {
	for id := int64(1); ; id++ {
		piece, err := io.ReadAll(io.LimitReader(data, asideBytes))
		if err != nil || len(piece) == 0 {
			return err
		}
		if err := writer.AddAside(release.Aside{Kind: kind, ID: id, Data: base64.StdEncoding.EncodeToString(piece)}); err != nil {
			return err
		}
	}
}

func readAsides(ctx context.Context, volume *release.Reader, kind string, w io.Writer) error {
	return volume.EachAside(ctx, kind, func(aside release.Aside) error {
		piece, err := base64.StdEncoding.DecodeString(aside.Data)
		if err == nil {
			_, err = w.Write(piece)
		}
		return err
	})
}
