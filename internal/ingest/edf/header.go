package edf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
)

// blockBytes is the size of the general header, and of each signal's share of the rest.
const blockBytes = 256

type header struct {
	// width is the bytes of a sample: 2 in EDF and 3 in BDF.
	width              int
	patient, recording string
	date, clock        string
	// size is what the header takes, and statedSize what it says of that.
	size, statedSize    int64
	plus, discontinuous bool
	// records is -1 if the recorder never filled it in.
	records  int64
	duration time.Duration
	signals  []signal
}

type signal struct {
	label, transducer, unit, filters string
	// limits are the physical minimum and maximum, then the digital ones.
	limits    [4]string
	perRecord int64
}

func (s *signal) isAnnotations() bool {
	return strings.EqualFold(s.label, "EDF Annotations") || strings.EqualFold(s.label, "BDF Annotations")
}

// cursor takes the fixed-width texts of a header in turn.
type cursor struct {
	data     []byte
	at       int
	encoding text.Encoding
}

func (c *cursor) text(width int) string {
	c.at += width
	return strings.Trim(text.Lenient(c.data[c.at-width:c.at], c.encoding), " \x00")
}

func (c *cursor) integer(width int, what string, lowest int64) (int64, error) {
	at := c.at
	text := c.text(width)
	value, ok := number(text)
	if !ok || value != math.Trunc(value) || value < float64(lowest) || value > 99_999_999 {
		return 0, fmt.Errorf("byte %d: the %s must be a whole number of at least %d, but is %q", at, what, lowest, text)
	}
	return int64(value), nil
}

// number also reads the decimal commas of European recorders.
func number(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func readHeader(source io.Reader, opts *raw.Options) (h *header, err error) {
	// The standard demands ASCII, and the recorders that go beyond it mostly write as Windows does.
	opts.Use("--encoding", "--keep-patient")
	encoding, _ := text.Lookup(cmp.Or(opts.Encoding, "windows-1252"))
	c := &cursor{data: make([]byte, blockBytes), encoding: encoding}
	if n, err := io.ReadFull(source, c.data); err != nil {
		return nil, cutShort(n, blockBytes, err)
	}
	h = &header{width: 2}
	if string(c.data[:8]) == bdfMark {
		h.width = 3
	} else if version := strings.Trim(string(c.data[:8]), " \x00"); version != "0" {
		return nil, fmt.Errorf(`byte 0: EDF starts with "0" and BDF with "\xffBIOSEMI", but this starts with %q`, version)
	}
	c.at = 8
	h.patient, h.recording, h.date, h.clock = c.text(80), c.text(80), c.text(8), c.text(8)
	h.statedSize, _ = strconv.ParseInt(c.text(8), 10, 64)
	kind := c.text(44)
	h.plus = strings.HasPrefix(kind, "EDF+") || strings.HasPrefix(kind, "BDF+")
	h.discontinuous = h.plus && strings.HasPrefix(kind[4:], "D")
	if h.records, err = c.integer(8, "number of data records", -1); err != nil {
		return nil, err
	}
	text := c.text(8)
	seconds, ok := number(text)
	if !ok || seconds < 0 || seconds > 1e8 {
		return nil, fmt.Errorf("byte 244: the duration of a data record must be a number of seconds, but is %q", text)
	}
	h.duration = time.Duration(math.Round(seconds*1e7)) * 100 // Eight characters give at most seven decimals.
	count, err := c.integer(4, "number of signals", 1)
	if err != nil {
		return nil, err
	}
	if count > 9999 {
		return nil, fmt.Errorf("byte 252: %d signals are more than EDF's 9999", count)
	}
	h.size = blockBytes * (count + 1)
	c.data = append(c.data, make([]byte, h.size-blockBytes)...)
	if n, err := io.ReadFull(source, c.data[blockBytes:]); err != nil {
		return nil, cutShort(blockBytes+n, h.size, err)
	}
	if h.signals, err = readSignals(c, int(count)); err != nil {
		return nil, err
	}
	return h, nil
}

func cutShort(found int, size int64, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file has %d bytes, but its header alone takes %d; fetch it again", found, size)
	}
	return err
}

// readSignals reads the second part of the header, which lists one property of all signals after another.
func readSignals(c *cursor, count int) (signals []signal, err error) {
	signals = make([]signal, count)
	each := func(width int, property func(*signal) *string) {
		for i := range signals {
			*property(&signals[i]) = c.text(width)
		}
	}
	each(16, func(s *signal) *string { return &s.label })
	each(80, func(s *signal) *string { return &s.transducer })
	each(8, func(s *signal) *string { return &s.unit })
	for limit := range 4 {
		each(8, func(s *signal) *string { return &s.limits[limit] })
	}
	each(80, func(s *signal) *string { return &s.filters })
	for i := range signals {
		what := fmt.Sprintf("number of samples per data record of signal %d (%q)", i+1, signals[i].label)
		if signals[i].perRecord, err = c.integer(8, what, 0); err != nil {
			return nil, err
		}
	}
	return signals, nil
}

// scale returns the signal's calibration, with the roundings of EDFlib.
func (s *signal) scale() (frames.Scale, error) {
	var limits [4]float64
	for i, text := range s.limits {
		var ok bool
		if limits[i], ok = number(text); !ok {
			return frames.Scale{}, fmt.Errorf("one of its limits is %q, which is no number", text)
		}
	}
	physicalMin, physicalMax, digitalMin, digitalMax := limits[0], limits[1], limits[2], limits[3]
	step := (physicalMax - physicalMin) / (digitalMax - digitalMin)
	offset := physicalMax/step - digitalMax
	switch {
	case digitalMin == digitalMax:
		return frames.Scale{}, errors.New("its digital minimum equals its maximum")
	case physicalMin == physicalMax:
		return frames.Scale{}, errors.New("its physical minimum equals its maximum")
	case step == 0 || math.IsInf(step, 0) || math.IsNaN(step) || math.IsInf(offset, 0):
		return frames.Scale{}, errors.New("its limits give no scale")
	}
	return frames.Scale{Offset: offset, Factor: step, Divisor: 1}, nil
}

// start returns the header's date and time, counted as if they were UTC.
func (h *header) start() (time.Time, bool) {
	dotted := strings.NewReplacer(":", ".", "/", ".", "-", ".", " ", "")
	clock, err := time.Parse("15.4.5", dotted.Replace(h.clock))
	if err != nil {
		return time.Time{}, false
	}
	sinceMidnight := clock.Sub(clock.Truncate(24 * time.Hour))
	date, err := time.Parse("2.1.06", dotted.Replace(h.date))
	if err == nil && date.Year() < 1985 {
		date = date.AddDate(100, 0, 0) // EDF's two digits run from 1985 to 2084.
	}
	// EDF+ repeats the date with its century.
	if words := strings.Fields(h.recording); len(words) > 1 && words[0] == "Startdate" {
		if full, fullErr := time.Parse("2-Jan-2006", words[1]); fullErr == nil && (err != nil || full.Format("020106") == date.Format("020106")) {
			date, err = full, nil
		}
	}
	return date.Add(sinceMidnight), err == nil
}

// hidesDate reports whether the date was taken out. The header's own is then a placeholder.
func (h *header) hidesDate() bool {
	words := strings.Fields(h.recording)
	return len(words) > 1 && strings.EqualFold(words[0], "Startdate") && strings.EqualFold(words[1], "X")
}

// patientParts matches EDF+'s patient text: a code, the sex, the birth date and a name.
var patientParts = regexp.MustCompile(`(?i)^(\S+) +([a-z?]|male|female|unknown) +(x|\d+[-./]\w+[-./]\d+) +\S`)

// fields returns what the header says of the patient and the recording. A dataset travels further than a recording,
// so text that may hold a name or a birth date is stored only on request.
func (h *header) fields(f *raw.File, opts *raw.Options) (fields []raw.Field) {
	add := func(name, text string) {
		if text != "" && text != "X" {
			fields = append(fields, raw.Field{Name: name, Value: text})
		}
	}
	switch parts := patientParts.FindStringSubmatch(h.patient); {
	case parts != nil:
		add("patient", parts[1])
		if sex := strings.ToUpper(parts[2][:1]); sex == "F" || sex == "M" {
			add("sex", sex)
		}
		if opts.KeepPatient {
			add("patient_text", h.patient)
		}
	case opts.KeepPatient:
		add("patient", h.patient)
	case strings.Trim(h.patient, "X ") != "":
		f.Notef("the header's patient text may hold a name, and is not stored (--keep-patient)")
	}
	if words := strings.Fields(h.recording); len(words) >= 5 && words[0] == "Startdate" {
		add("recording", words[2])
		add("equipment", words[4])
	} else {
		add("recording", h.recording)
	}
	return fields
}
