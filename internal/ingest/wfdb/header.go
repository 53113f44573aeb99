package wfdb

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

const (
	maxHeaderBytes = 16 << 20
	// maxFrames also bounds gaps, which take no room in the files.
	maxFrames          = 1 << 34
	maxSamplesPerFrame = 1 << 20

	// What WFDB prescribes for fields that are left out.
	defaultRate = 250
	defaultGain = 200
	defaultUnit = "mV"
)

// header is a .hea file. It has either signals or segments.
type header struct {
	rate *big.Rat
	// frames is 0 if the header leaves the length open.
	frames int64
	// when holds the words after the length: a time of day, and a date.
	when     []string
	signals  []signal
	segments []segment
	comments []string
}

type signal struct {
	file     string
	format   int
	perFrame int64
	skew     int64
	offset   int64
	gain     float64
	baseline int64
	unit     string
	initial  int64
	checksum int64
	name     string
}

type segment struct {
	name   string
	frames int64
}

// absent stands for the file of a signal without samples, and for the name of a segment that is a gap.
const absent = "~"

func readHeader(f *raw.File, opts *raw.Options) (*header, error) {
	content, err := f.ReadAll(maxHeaderBytes)
	if err != nil {
		return nil, err
	}
	return parseHeader(f.Text(content, opts.TextEncoding()), f.Notef)
}

// usualSignals is as many as get room on the record line's word.
const usualSignals = 64

type notef func(format string, args ...any)

func parseHeader(text string, note notef) (*header, error) {
	h := &header{}
	var promised recordLine
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(strings.TrimRight(line, "\x00\x1a"))
		var err error
		switch {
		case line == "":
		case line[0] == '#':
			h.comments = append(h.comments, strings.Trim(line, "# \t"))
		case h.rate == nil:
			if promised, err = h.parseRecordLine(line, note); promised.of != "segments" {
				h.signals = make([]signal, 0, min(promised.lines, usualSignals))
			}
		case len(h.signals)+len(h.segments) == promised.lines:
			err = fmt.Errorf("the record line promises %d %s, but here is another; a comment starts with #", promised.lines, promised.of)
		case promised.of == "segments":
			err = h.parseSegmentLine(line)
		default:
			err = h.parseSignalLine(line, note)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if h.rate == nil {
		return nil, errors.New(`the header has no record line, such as "100 2 360 650000"`)
	}
	if found := len(h.signals) + len(h.segments); found < promised.lines {
		return nil, fmt.Errorf("the record line promises %d %s, but the header ends after %d", promised.lines, promised.of, found)
	}
	return h, nil
}

// recordLine says how many lines follow it, and of what.
type recordLine struct {
	lines int
	of    string
}

func (h *header) parseRecordLine(line string, note notef) (recordLine, error) {
	words := strings.Fields(line)
	if len(words) < 2 {
		return recordLine{}, fmt.Errorf("the record line needs a name and a number of signals, but is %.60q", line)
	}
	count, err := integer("number of signals", words[1], 0, math.MaxInt32)
	if err != nil {
		return recordLine{}, err
	}
	promised := recordLine{int(count), "signals"}
	name := words[0]
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		// A folder before the name is stale, and a number after it counts segments.
		if count, err := strconv.Atoi(name[slash+1:]); err == nil && count > 0 && slash == strings.IndexByte(name, '/') {
			promised = recordLine{count, "segments"}
		}
	}
	if strings.Contains(name, ".") {
		note("the record's name in the header has an extension, which was ignored")
	}
	h.rate = big.NewRat(defaultRate, 1)
	if len(words) == 2 {
		note("the header gives no rate, which in WFDB means %d Hz", defaultRate)
		return promised, nil
	}
	rate, _, _ := strings.Cut(words[2], "/")
	if h.rate, err = parseRate(rate); err != nil || len(words) == 3 {
		return promised, err
	}
	h.when = words[4:]
	h.frames, err = integer("number of samples", words[3], 0, maxFrames)
	return promised, err
}

func (h *header) parseSegmentLine(line string) error {
	name, rest := cutWord(line)
	length, _ := cutWord(rest)
	count, err := integer("segment's length", length, 0, maxFrames)
	h.segments = append(h.segments, segment{name: name, frames: count})
	return err
}

func (h *header) parseSignalLine(line string, note notef) error {
	s := signal{unit: defaultUnit}
	var format, gain string
	s.file, line = cutWord(line)
	format, line = cutWord(line)
	gain, line = cutWord(line)
	if err := s.parseFormat(format); err != nil {
		return err
	}
	// Resolution, zero, first value, checksum and block size. The name may follow any of them.
	numbers := make([]int64, 0, 5)
	for len(numbers) < cap(numbers) {
		word, rest := cutWord(line)
		number, ok := wholeNumber(word)
		if !ok {
			break
		}
		numbers, line = append(numbers, number), rest
	}
	if word, rest := cutWord(line); len(numbers) < 4 {
		if next, _ := cutWord(rest); isWholeNumber(next) && strings.ContainsAny(rest, " \t") {
			return fmt.Errorf("expected a whole number after the gain, found %.40q; a unit has no spaces", word)
		}
	}
	s.name = line
	if len(numbers) > 1 {
		s.baseline, s.initial = numbers[1], numbers[1]
	}
	if len(numbers) > 2 {
		s.initial = numbers[2]
	}
	if len(numbers) > 3 {
		s.checksum = numbers[3]
	}
	if err := s.parseGain(gain); err != nil {
		return err
	}
	if s.gain == 0 {
		s.gain = defaultGain
		if s.file != absent {
			note("a signal has no gain, so it is not calibrated; WFDB's default of %d per unit was used", defaultGain)
		}
	}
	h.signals = append(h.signals, s)
	return nil
}

func (s *signal) parseFormat(text string) error {
	rest, offset, _ := strings.Cut(text, "+")
	rest, skew, _ := strings.Cut(rest, ":")
	format, perFrame, _ := strings.Cut(rest, "x")
	var numbers [4]int64
	for i, digits := range [...]string{format, cmp.Or(perFrame, "1"), cmp.Or(skew, "0"), cmp.Or(offset, "0")} {
		number, err := strconv.ParseUint(digits, 10, 40)
		if err != nil {
			return fmt.Errorf(`expected a file name and a format such as "16" or "212x4", found the format %.40q`, text)
		}
		numbers[i] = int64(number)
	}
	s.format, s.perFrame, s.skew, s.offset = int(numbers[0]), numbers[1], numbers[2], numbers[3]
	s.perFrame = max(s.perFrame, 1)
	if s.format == 0 {
		s.file = absent
	} else if _, ok := encodings[s.format]; !ok {
		return fmt.Errorf("WFDB has no format %d; it has 8, 16, 24, 32, 61, 80, 160, 212, 310, 311, 508, 516 and 524", s.format)
	}
	if s.perFrame > maxSamplesPerFrame {
		return fmt.Errorf("%d samples per frame are more than the limit of %d", s.perFrame, maxSamplesPerFrame)
	}
	return nil
}

func (s *signal) parseGain(text string) (err error) {
	if text == "" {
		return nil
	}
	rest, unit, _ := strings.Cut(text, "/")
	gain, baseline, hasBaseline := strings.Cut(rest, "(")
	baseline, closed := strings.CutSuffix(baseline, ")")
	if s.gain, err = strconv.ParseFloat(gain, 64); err != nil || closed != hasBaseline || math.IsNaN(s.gain) || math.IsInf(s.gain, 0) {
		return fmt.Errorf(`the gain must look like "200", "200/mV" or "200.5(0)/mV", but is %.40q`, text)
	}
	s.unit = cmp.Or(unit, defaultUnit)
	if baseline != "" {
		s.baseline, err = integer("baseline", baseline, -1<<53, 1<<53)
	}
	return err
}

func cutWord(line string) (word, rest string) {
	end := 0
	for end < len(line) && line[end] != ' ' && line[end] != '\t' {
		end++
	}
	return line[:end], strings.TrimSpace(line[end:])
}

// wholeNumber also reads "5000.0", which scripts write.
func wholeNumber(text string) (int64, bool) {
	number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	return number, err == nil
}

func isWholeNumber(text string) bool {
	_, ok := wholeNumber(text)
	return ok
}

func integer(what, text string, low, high int64) (int64, error) {
	number, ok := wholeNumber(text)
	if !ok || number < low || number > high {
		return 0, fmt.Errorf("the %s must be a whole number from %d to %d, but is %.40q", what, low, high, text)
	}
	return number, nil
}
