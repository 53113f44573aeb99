package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
)

func (o *Options) parseEpoch() (int64, error) {
	if o.Epoch == "" {
		return 0, nil
	}
	if len(o.Events) == 0 {
		return 0, errors.New("--epoch says how long each stage of --events lasts, and --events is not given")
	}
	step, err := period.Parse(o.Epoch)
	if err != nil || step.Period.Den != 1 || step.Period.Num > stamp.Day {
		return 0, fmt.Errorf("--epoch takes a length such as 30s, but is %q", o.Epoch)
	}
	return step.Period.Num, nil
}

// stageHeading matches a first line that is no stage, such as "Sleep stage" or "[hypnogram]".
var stageHeading = regexp.MustCompile(`(?i)^(\[.*\]|(sleep[ _]?)?(stages?|hypnogram|labels?|annotations?|scores?))$`)

// stageName matches the usual names and codes of stages.
var stageName = regexp.MustCompile(`(?i)^((sleep[ _]?)?stage[ _]?)?(-?\d+|[ns](rem)?[ _]?\d|w|a?wake|n?r(em)?|m|mt|u|l|\?|n/?an?)$`)

// tableLine matches a line with several cells, or the heading of a column of times.
var tableLine = regexp.MustCompile(`(?i)[,;\t]|^[\d.:]+ +\S|^(start|onset|time)`)

// stageLine is a line of a file of stages.
type stageLine struct {
	text   string
	number int64
	// isBlank is false for "", which is how a table of one column writes a missing value.
	isBlank bool
}

// readStages reads a file with a stage on each line. It returns nil for any other table.
func (s *Sources) readStages(ctx context.Context, f *raw.File, name string) (stages []raw.Event, err error) {
	var lines []stageLine
	var comments int64
	for line, err := range delimited.Lines(ctx, f, s.Options.Options, false) {
		switch text := strings.Trim(norm.NFKC.String(string(line.Text)), `"`); {
		case err != nil:
			return nil, err
		case strings.HasPrefix(text, "#") || strings.HasPrefix(text, "%") || strings.HasPrefix(text, "```"):
			comments++
		case tableLine.MatchString(text):
			return nil, nil
		default:
			lines = append(lines, stageLine{text: cell.ByValue(text), number: line.Number})
			if n := len(lines); n > 1 && line.Number-comments > lines[n-2].number+1 {
				lines = slices.Insert(lines, n-1, stageLine{number: lines[n-2].number + 1, isBlank: true})
			}
			comments = 0
		}
	}
	if lines, err = cutHeading(lines, name); err != nil {
		return nil, err
	}
	for i, line := range lines {
		if line.text == "" {
			return nil, fmt.Errorf("line %d is empty; remove it, or write ? for an epoch that was not scored", line.number)
		}
		s.Use("--epoch")
		stages = append(stages, raw.Event{Name: name, Text: line.text, Onset: int64(i) * s.epoch, Duration: s.epoch})
	}
	return stages, nil
}

// cutHeading removes a heading and the titles above it. A title that passed for a stage would move all the others.
func cutHeading(lines []stageLine, name string) ([]stageLine, error) {
	counts, usual := map[string]int{}, 0
	for _, line := range lines {
		if counts[line.text]++; stageName.MatchString(line.text) {
			usual++
		}
	}
	mayBeTitle := func(text string) bool { return text == "" || counts[text] == 1 && !stageName.MatchString(text) }
	start := 0
	for i := 0; i < len(lines) && mayBeTitle(lines[i].text); i++ {
		if text := lines[i].text; lines[i].isBlank && i == start || strings.EqualFold(text, name) || stageHeading.MatchString(text) {
			start = i + 1
		}
	}
	if lines = lines[start:]; 2*usual > len(lines) && lines[0].text != "" && (mayBeTitle(lines[0].text) || stageHeading.MatchString(lines[0].text)) {
		return nil, fmt.Errorf("line %d: %s is unlike the other stages; start the line with # if it is a title, or write ? if the epoch was not scored",
			lines[0].number, cell.Quote([]byte(lines[0].text)))
	}
	return lines, nil
}

// hypnogram is the time that the stages of one file cover.
type hypnogram struct {
	name, origin string
	start, end   int64
}

// hypnogramOf reports false unless the events of a name are stages: intervals that mostly start where another ends.
func hypnogramOf(events []raw.Event, name, origin string) (hypnogram, bool) {
	events = slices.DeleteFunc(slices.Clone(events), func(event raw.Event) bool { return event.Name != name || event.Duration <= 1 })
	slices.SortFunc(events, func(a, b raw.Event) int { return cmp.Compare(a.Onset, b.Onset) })
	if len(events) == 0 {
		return hypnogram{}, false
	}
	h, touching := hypnogram{name: name, origin: origin, start: events[0].Onset, end: events[0].Onset + events[0].Duration}, 0
	for _, event := range events[1:] {
		if event.Onset == h.end {
			touching++
		}
		h.end = max(h.end, event.Onset+event.Duration)
	}
	return h, 2*touching >= len(events) || strings.Contains(strings.ToLower(events[0].Text), "stage")
}

// addHypnogram refuses stages for a time that has stages already, since each moment would have two labels.
func (p *Record) addHypnogram(events []raw.Event, name, origin string) error {
	h, ok := hypnogramOf(events, name, origin)
	if !ok {
		return nil
	}
	earlier := p.hypnograms
	if stored, ok := hypnogramOf(p.StoredEvents, name, "the dataset"); ok {
		earlier = append(slices.Clip(earlier), stored)
	}
	for _, other := range earlier {
		if other.name == name && other.start < h.end && h.start < other.end {
			return fmt.Errorf("its %s events in %s overlap those in %s; leave one out, give it a name of its own with --events, "+
				"or tell the records apart with --on", name, origin, other.origin)
		}
	}
	p.hypnograms = append(p.hypnograms, h)
	return nil
}
