package wfdb

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

const maxAnnotationBytes = 64 << 20

// The codes of an annotation file that have a meaning to its reader.
const (
	codeNone    = 0
	codeComment = 22
	codeRhythm  = 28
	codeSkip    = 59
	codeNumber  = 60
	codeSubtype = 61
	codeChannel = 62
	codeAux     = 63
)

// symbols holds the mnemonic of each standard code, and a space for codes without one.
const symbols = ` NLRaVFJASEj/Q~ | sT*D"=pB^t+u?![]en@xf()r`

type annotation struct {
	tick                           int64
	code, subtype, channel, number int
	aux                            string
}

// annotationFile is a file in the MIT annotation format.
type annotationFile struct {
	annotations []annotation
	// rate is nil if ticks are the record's frames.
	rate    *big.Rat
	symbols map[int]string
}

func readAnnotations(f *raw.File) (*annotationFile, error) {
	content, err := f.ReadAll(maxAnnotationBytes)
	if err != nil {
		return nil, err
	}
	return parseAnnotations(content)
}

// parseAnnotations reads 16-bit words of a 6-bit code and 10 bits of data, up to the word 0 that ends the file.
func parseAnnotations(content []byte) (*annotationFile, error) {
	var all []annotation
	var current annotation
	for at := 0; at+2 <= len(content); {
		word := le.Uint16(content[at:])
		code, data := int(word>>10), int(word&0x3ff)
		at += 2
		switch {
		case word == 0 && at == len(content):
			return define(all)
		case code == codeSkip && at+4 <= len(content):
			current.tick += int64(int32(uint32(le.Uint16(content[at:]))<<16 | uint32(le.Uint16(content[at+2:]))))
			at += 4
		case code < codeSkip:
			// The channel and the number carry over from the annotation before.
			current = annotation{tick: current.tick + int64(data), code: code, channel: current.channel, number: current.number}
			all = append(all, current)
		case code == codeSkip || len(all) == 0 || code == codeAux && at+data > len(content):
			return nil, fmt.Errorf("byte %d: code %d is out of place in an annotation file", at-2, code)
		default:
			at += current.amend(code, data, content[at:])
			all[len(all)-1] = current
		}
	}
	return nil, fmt.Errorf("byte %d: the file ends without the mark that ends an annotation file", len(content))
}

// amend applies a word that follows the annotation, and returns how many bytes of rest that took.
func (a *annotation) amend(code, data int, rest []byte) int {
	switch code {
	case codeNumber:
		a.number = int(int8(data))
	case codeSubtype:
		a.subtype = int(int8(data))
	case codeChannel:
		a.channel = data & 0xff
	case codeAux:
		a.aux = strings.TrimRight(string(rest[:data]), "\x00")
		return data + data%2
	}
	return 0
}

// define takes out the comments at tick 0 that describe the file itself.
func define(all []annotation) (_ *annotationFile, err error) {
	file := &annotationFile{symbols: map[int]string{}}
	defining := false
	for _, a := range all {
		atStart := a.tick == 0 && a.code == codeComment
		rate, isRate := strings.CutPrefix(a.aux, "## time resolution: ")
		switch {
		case a.code == codeNone:
		case atStart && isRate:
			if file.rate, err = parseRate(strings.TrimSpace(rate)); err != nil {
				return nil, err
			}
		case atStart && strings.HasPrefix(a.aux, "## "):
			defining = a.aux == "## annotation type definitions"
		case atStart && defining:
			number, rest := cutWord(a.aux)
			if code, err := strconv.Atoi(number); err == nil {
				file.symbols[code], _ = cutWord(rest)
			}
		case atStart: // how the file was made
		default:
			file.annotations = append(file.annotations, a)
		}
	}
	return file, nil
}

// decodeTexts turns the bytes that parsing has kept into text.
func (file *annotationFile) decodeTexts(f *raw.File, opts *raw.Options) {
	encoding := opts.TextEncoding()
	for i, a := range file.annotations {
		if a.aux != "" {
			file.annotations[i].aux = f.Text([]byte(a.aux), encoding)
		}
	}
	for code, symbol := range file.symbols {
		file.symbols[code] = f.Text([]byte(symbol), encoding)
	}
}

func (file *annotationFile) symbol(code int) string {
	if symbol := file.symbols[code]; symbol != "" {
		return symbol
	}
	if code < len(symbols) && symbols[code] != ' ' {
		return symbols[code : code+1]
	}
	return "[" + strconv.Itoa(code) + "]"
}

// events returns a point for each annotation, with its mnemonic as the text.
func (file *annotationFile) events(name string, frameRate *big.Rat) ([]raw.Event, error) {
	rate := file.rate
	if rate == nil {
		rate = frameRate
	}
	events := make([]raw.Event, len(file.annotations))
	for i, a := range file.annotations {
		onset, ok := microseconds(a.tick, rate)
		if !ok {
			return nil, errors.New("an annotation lies past the last time that 64 bits hold")
		}
		events[i] = raw.Event{Name: name, Text: file.symbol(a.code), Onset: onset, Metadata: a.metadata()}
	}
	return events, nil
}

// rhythms returns an interval for each change of rhythm among the file's events, up to the next change or the end.
func (file *annotationFile) rhythms(name string, events []raw.Event, end int64) (rhythms []raw.Event) {
	for i, a := range file.annotations {
		rhythm, opens := strings.CutPrefix(a.aux, "(")
		if a.code != codeRhythm || !opens {
			continue
		}
		onset := events[i].Onset
		if last := len(rhythms) - 1; last >= 0 {
			rhythms[last].Duration = max(0, onset-rhythms[last].Onset)
		}
		rhythms = append(rhythms, raw.Event{Name: name, Text: rhythm, Onset: onset, Duration: max(0, end-onset)})
	}
	return rhythms
}

// microseconds rounds down, as a regular axis does, so that an annotation has the time of its sample.
func microseconds(tick int64, rate *big.Rat) (int64, bool) {
	time := big.NewInt(tick)
	time.Mul(time, big.NewInt(1e6)).Mul(time, rate.Denom()).Div(time, rate.Num())
	return time.Int64(), time.BitLen() < 62
}

func (a *annotation) metadata() map[string]any {
	if a.aux == "" && a.subtype|a.channel|a.number == 0 {
		return nil
	}
	metadata := map[string]any{}
	if a.aux != "" {
		metadata["aux"] = a.aux
	}
	for key, value := range map[string]int{"subtype": a.subtype, "channel": a.channel, "number": a.number} {
		if value != 0 {
			metadata[key] = int64(value)
		}
	}
	return metadata
}
