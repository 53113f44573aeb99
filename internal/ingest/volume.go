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
	"math"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/ingest/stats"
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
	Skipped []Skipped
	Notes   []reportedNote
	Stats   map[[2]string]stats.Stats
	// Paired has an element for each of pairedFlags.
	Paired  []bool
	Label   string
	Classes map[string][]string
}

type reportedNote struct {
	Kind, Text string
	FirstFiles []string
	Files      int
	Others     int
}

// fingerprint is equal on machines that see the same files and have the same options.
func (im *importer) fingerprint(inputs *fileList) [sha256.Size]byte {
	sum, anyThreads := sha256.New(), im.Options
	anyThreads.Threads = 0
	_ = json.NewEncoder(sum).Encode(anyThreads) // Options are plain data.
	for in := range inputs.all() {
		fmt.Fprintf(sum, "%q %d\n", in.file.Name, in.size)
	}
	fmt.Fprintln(sum, len(im.pairedFlags()))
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
	defer im.facts.file.Close()
	im.notes = notes{} // The collector finds the inputs too, and makes these notes itself.
	fingerprint := im.fingerprint(inputs)
	keepRun(inputs, index, count)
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
	if err := im.facts.buffer.Flush(); err != nil {
		return err
	}
	return addAsides(writer, factsAside, io.NewSectionReader(im.facts.file, 0, math.MaxInt64))
}

// keepRun keeps the files of one volume, which are those that start in its share of the bytes.
func keepRun(inputs *fileList, index, count int) {
	var total, before float64
	for _, f := range inputs.files {
		total += float64(f.Size + 1)
	}
	inputs.keep(func(in *input) bool {
		volume := min(int(before/total*float64(count)), count-1)
		before += float64(in.size + 1)
		return volume == index
	})
}

// pairedFlags returns, for each row and file of --join, --tasks and --events, whether a record has been paired with it.
func (im *importer) pairedFlags() (flags []*atomic.Bool) {
	addRows := func(table *sideTable) {
		for row := range table.used {
			flags = append(flags, &table.used[row])
		}
	}
	for _, table := range im.joins {
		addRows(table)
	}
	for _, table := range im.tasks {
		addRows(table.sideTable)
	}
	for _, source := range im.events {
		for _, table := range source.keyed {
			addRows(table.sideTable)
		}
		for _, file := range source.files {
			flags = append(flags, &file.used)
		}
	}
	return flags
}

func (im *importer) report() *volumeReport {
	r := &volumeReport{
		Formats: im.summary.Formats, Skipped: im.summary.Skipped, Label: im.facts.label,
		Stats: map[[2]string]stats.Stats{}, Classes: map[string][]string{},
	}
	for _, kind := range im.notes.kinds {
		for _, t := range kind.texts {
			r.Notes = append(r.Notes, reportedNote{Kind: kind.kind, Text: t.text, FirstFiles: t.files.first, Files: t.files.count})
		}
		r.Notes[len(r.Notes)-1].Others = kind.others
	}
	for key, channel := range im.channels.byKey {
		r.Stats[key] = channel.stats
	}
	for _, flag := range im.pairedFlags() {
		r.Paired = append(r.Paired, flag.Load())
	}
	for _, field := range im.facts.fields {
		r.Classes[field.name] = field.declared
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
