package wfdb

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

func extensions(list string) map[string]bool {
	set := map[string]bool{}
	for extension := range strings.FieldsSeq(list) {
		set["."+extension] = true
	}
	return set
}

// An annotation file may have any extension, so the others are told by their content.
var (
	usualAnnotators = extensions("atr qrs qrsc ann ari apn st ecg man gqrs wqrs sqrs wabp arousal seizures trigger")
	neverAnnotators = extensions("hea dat mat edf bdf rec wav npy npz csv tsv txt json parquet arrow xlsx xws png jpg pdf zip tar")
)

// namesakes returns the other files beside f that have its name, and an extension that annotations may have.
func (w *Format) namesakes(f *raw.File) []*raw.File {
	folder := filepath.Dir(f.Path)
	listing, _ := w.listings.LoadOrStore(folder, sync.OnceValue(func() map[string][]string { return listAnnotators(folder) }))
	var files []*raw.File
	for _, name := range listing.(func() map[string][]string)()[f.Stem()] {
		if file := f.Sibling(name); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// listAnnotators returns the sorted names in a folder that may be annotation files, by the name of their record. A folder
// that cannot be listed has none to offer.
func listAnnotators(folder string) map[string][]string {
	dir, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer dir.Close()
	byStem := map[string][]string{}
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(1024)
		for _, name := range names {
			if file := (&raw.File{Path: name}); file.Ext() != "" && !neverAnnotators[file.Ext()] {
				byStem[file.Stem()] = append(byStem[file.Stem()], name)
				slices.Sort(byStem[file.Stem()])
			}
		}
	}
	return byStem
}

func (w *Format) annotationCandidates(f *raw.File, h *header) []*raw.File {
	return slices.DeleteFunc(w.namesakes(f), func(file *raw.File) bool {
		return slices.ContainsFunc(h.signals, func(s signal) bool { return strings.HasSuffix(s.file, file.Base()) })
	})
}

// addAnnotations makes events of the annotation files beside the header, named by their extensions.
func (w *Format) addAnnotations(record *raw.Record, f *raw.File, h *header, length int64, opts *raw.Options) error {
	for _, candidate := range w.annotationCandidates(f, h) {
		file, err := readAnnotations(candidate)
		if err != nil {
			if usualAnnotators[candidate.Ext()] {
				f.Notef("the annotations in %s are left out: %v", candidate.Base(), err)
			}
			continue
		}
		file.decodeTexts(f, opts)
		name := candidate.Ext()[1:]
		events, err := file.events(name, h.rate)
		if err != nil {
			return fmt.Errorf("%s: %w", candidate.Base(), err)
		}
		end, _ := microseconds(length, h.rate)
		record.Events = slices.Concat(record.Events, events, file.rhythms(name+"_rhythm", events, end))
	}
	return nil
}

// Annotations reads an annotation file alone, as a record that only has events.
type Annotations struct{}

// Name returns "WFDB annotations".
func (Annotations) Name() string { return "WFDB annotations" }

// Detect matches the usual extensions, and other files that parse.
func (Annotations) Detect(f *raw.File, head []byte) raw.Match {
	if neverAnnotators[f.Ext()] || !slices.ContainsFunc(head, func(b byte) bool { return b < '\t' }) {
		return raw.NoMatch
	}
	if usualAnnotators[f.Ext()] {
		return raw.Likely
	}
	if _, err := readAnnotations(f); err == nil {
		return raw.Likely
	}
	return raw.NoMatch
}

// Read emits the events, which count from the start of the record that they are paired with.
func (Annotations) Read(_ context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	file, err := readAnnotations(f)
	if err != nil {
		return err
	}
	file.decodeTexts(f, opts)
	var frameRate *big.Rat
	if file.rate == nil {
		headerFile := f.Sibling(f.Stem() + ".hea")
		if headerFile == nil {
			return errors.New("its times count frames, and only the record's header gives their rate; put the .hea file beside it")
		}
		h, err := readHeader(headerFile, opts)
		if err != nil {
			return fmt.Errorf("%s: %w", headerFile.Base(), err)
		}
		frameRate = h.rate
	}
	events, err := file.events(strings.TrimPrefix(f.Ext(), "."), frameRate)
	if err != nil {
		return err
	}
	return emit(&raw.Record{Events: events})
}
