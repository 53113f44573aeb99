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

// start finds the inputs as [Run] does, and returns them with their fingerprint. The caller closes im.facts.file.
func start(ctx context.Context, arguments []string, opts *Options, writer Writer) (im *importer, inputs []*input, fingerprint [sha256.Size]byte, err error) {
	settings, err := opts.parse()
	if err != nil {
		return nil, nil, fingerprint, err
	}
	im = newImporter(settings, writer.Scratch())
	im.writer = writer
	if inputs, err = im.findInputs(ctx, arguments); err != nil {
		return nil, nil, fingerprint, err
	}
	sum, anyThreads := sha256.New(), *opts
	anyThreads.Threads = 0
	if err := json.NewEncoder(sum).Encode(anyThreads); err != nil {
		return nil, nil, fingerprint, err
	}
	for _, in := range inputs {
		fmt.Fprintf(sum, "%q %d\n", in.file.Name, in.size)
	}
	fmt.Fprintln(sum, len(im.pairedFlags()))
	im.facts, err = newFacts(im.scratch, opts.Label)
	return im, inputs, [sha256.Size]byte(sum.Sum(nil)), err
}

// RunVolume imports one of count runs of the files, which have about equally many bytes. The caller commits the writer.
func RunVolume(ctx context.Context, arguments []string, opts *Options, index, count int, writer *release.Writer) error {
	if index < 0 || index >= count {
		return timef.Errorf(timef.ErrInvalid, "there is no volume %d among %d; they count from 0", index, count)
	}
	im, inputs, fingerprint, err := start(ctx, arguments, opts, writer)
	if err != nil {
		return err
	}
	defer im.facts.file.Close()
	im.notes = notes{} // The collector finds the inputs too, and makes these notes itself.
	if err := im.readAll(ctx, runOf(inputs, index, count), func(r *reading) error { return im.writeFile(ctx, r) }); err != nil {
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

// runOf gives each file to the volume in whose share of the bytes it starts.
func runOf(inputs []*input, index, count int) (run []*input) {
	var total, before float64
	for _, in := range inputs {
		total += float64(in.size + 1)
	}
	for _, in := range inputs {
		if min(int(before/total*float64(count)), count-1) == index {
			run = append(run, in)
		}
		before += float64(in.size + 1)
	}
	return run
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
