package edf

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
)

// annotationList is EDF+'s time-stamped annotation list: an onset, perhaps a duration, and texts.
type annotationList struct {
	onset, duration time.Duration
	texts           []string
}

// keepsTime reports whether the list, if it is the first of a data record, gives that record's onset.
func (l *annotationList) keepsTime() bool { return len(l.texts) == 0 || l.texts[0] == "" }

// annotationParser reads the annotation signals of data records, and remembers what was odd about them.
type annotationParser struct {
	file      *raw.File
	encoding  text.Encoding
	malformed int
}

func (p *annotationParser) parse(data []byte) (lists []annotationList) {
	for item := range bytes.SplitSeq(bytes.TrimRight(data, "\x00"), []byte{0}) {
		if len(bytes.TrimSpace(item)) == 0 {
			continue
		}
		parts := strings.Split(strings.TrimSuffix(p.file.Text(item, p.encoding), "\x14"), "\x14")
		onset, duration, _ := strings.Cut(parts[0], "\x15")
		list := annotationList{texts: parts[1:]}
		var ok bool
		if list.onset, ok = parseSeconds(onset); ok && duration != "" {
			list.duration, ok = parseSeconds(duration)
		}
		if !ok || list.duration < 0 {
			p.malformed++
			continue
		}
		lists = append(lists, list)
	}
	return lists
}

var secondsPattern = regexp.MustCompile(`^([-+]?)0*(\d{0,9})(?:[.,](\d*))?$`)

// parseSeconds reads a decimal exactly, to the nanosecond.
func parseSeconds(text string) (time.Duration, bool) {
	parts := secondsPattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || !strings.ContainsAny(text, "0123456789") {
		return 0, false
	}
	nanoseconds, err := strconv.ParseInt(parts[1]+parts[2]+(parts[3] + "000000000")[:9], 10, 64)
	return time.Duration(nanoseconds), err == nil
}
