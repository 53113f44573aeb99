// Package nsrr reads the two kinds of XML in which the National Sleep Research Resource publishes scored nights:
// its own, and that of Compumedics Profusion.
package nsrr

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
)

const maxBytes = 64 << 20

// Format reads a file as a record that only has events. Sleep stages have no name, and take that of --events.
type Format struct{}

// Name returns "NSRR XML".
func (Format) Name() string { return "NSRR XML" }

// Detect goes by the outer element.
func (Format) Detect(_ *raw.File, head []byte) raw.Match {
	head = bytes.TrimSpace(text.Decode(head, nil))
	if bytes.HasPrefix(head, []byte("<")) && (bytes.Contains(head, []byte("<PSGAnnotation")) || bytes.Contains(head, []byte("<CMPStudyConfig"))) {
		return raw.Certain
	}
	return raw.NoMatch
}

type scoring struct {
	EpochLength float64
	Events      []scoredEvent `xml:"ScoredEvents>ScoredEvent"`
	Stages      []string      `xml:"SleepStages>SleepStage"`
}

type scoredEvent struct {
	// Profusion has only Name. The others are such as "Stages|Stages" and "Wake|0".
	Name, EventType, EventConcept string
	Start                         *float64
	Duration                      float64
}

// stageNames are NSRR's names for Profusion's codes.
var stageNames = map[string]string{
	"0": "Wake", "1": "Stage 1 sleep", "2": "Stage 2 sleep", "3": "Stage 3 sleep", "4": "Stage 4 sleep", "5": "REM sleep",
	"6": "Movement", "9": "Unscored",
}

// declaration finds the encoding that XML names. One that is legible as ASCII is not UTF-16, whatever it says.
var declaration = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([^uU][\w-]*)`)

// Read emits the events, which count from the start of the record that they are paired with.
func (Format) Read(_ context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	content, err := f.ReadAll(maxBytes)
	if err != nil {
		return err
	}
	encoding := opts.TextEncoding()
	if declared := declaration.FindSubmatch(content); opts.Encoding == "" && declared != nil {
		encoding, _ = text.Lookup(string(declared[1])) // An unknown one is read as UTF-8.
	}
	decoder := xml.NewDecoder(strings.NewReader(f.Text(content, encoding)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var night scoring
	if err := decoder.Decode(&night); err != nil {
		return err
	}
	for i, code := range night.Stages {
		if night.EpochLength <= 0 {
			return errors.New("it lists sleep stages, but no EpochLength")
		}
		code = strings.TrimSpace(code)
		night.Events = append(night.Events, scoredEvent{
			EventType: "Stages", EventConcept: cmp.Or(stageNames[code], code), Start: new(float64(i) * night.EpochLength), Duration: night.EpochLength,
		})
	}
	record := &raw.Record{}
	for i, scored := range night.Events {
		event := raw.Event{Name: cmp.Or(strings.ToLower(firstPart(scored.EventType)), "scored"), Text: firstPart(cmp.Or(scored.EventConcept, scored.Name))}
		switch {
		case event.Text == "Recording Start Time":
			continue
		case scored.Start == nil || !(math.Abs(*scored.Start) < 1e9 && scored.Duration >= 0 && scored.Duration < 1e9):
			return fmt.Errorf("scored event %d (%.40s) needs a Start and a Duration in seconds", i+1, event.Text)
		case event.Name == "stages":
			event.Name = ""
		}
		event.Onset = int64(math.Round(*scored.Start * 1e6))
		event.Duration = int64(math.Round((*scored.Start+scored.Duration)*1e6)) - event.Onset
		record.Events = append(record.Events, event)
	}
	return emit(record)
}

func firstPart(names string) string {
	first, _, _ := strings.Cut(names, "|")
	return strings.TrimSpace(first)
}
