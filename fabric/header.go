package fabric

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Kind says what a feature annotates.
type Kind string

// The kinds of feature.
const (
	KindNode   Kind = "node"
	KindEdge   Kind = "edge"
	KindConfig Kind = "config" // metadata only
)

// ValueType is the type of a feature's values.
type ValueType string

// The types of value.
const (
	ValueString ValueType = "str"
	ValueInt    ValueType = "int"
)

// Bare is the value in [Header.Meta] of a key that stands without "=". No real value can hold a line break.
const Bare = "\n"

// Header is what a .tf file says before its data.
type Header struct {
	Kind Kind
	// ValueType is ValueString unless it is ValueInt. Config features have none.
	ValueType ValueType
	// EdgeValues says that the edges of an edge feature have values.
	EdgeValues bool
	// Meta holds all other keys. Writing replaces writtenBy and dateWritten.
	Meta map[string]string
}

const (
	keyValueType   = "valueType"
	keyDescription = "description"
	keyWrittenBy   = "writtenBy"
	keyDateWritten = "dateWritten"
	keyVolume      = "volume"
	keyCollection  = "collection"

	writerName = "Timeloom"
)

func (h Header) clone() Header {
	meta := make(map[string]string, len(h.Meta)+1)
	maps.Copy(meta, h.Meta)
	h.Meta = meta
	return h
}

// derived returns the header of a node feature that we add, from that of otype.
func (h Header) derived(valueType ValueType, description string) Header {
	h = h.clone()
	h.ValueType = valueType
	h.Meta[keyDescription] = description
	return h
}

func (h Header) hasValues() bool { return h.Kind == KindNode || h.EdgeValues }

func (h Header) lacksValueType() bool {
	return h.Kind != KindConfig && h.ValueType != ValueString && h.ValueType != ValueInt
}

// readHeader reads no more of a file than it must.
func readHeader(path string) (Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer file.Close()
	var start bytes.Buffer
	for size := int64(4096); size < maxFileSize; size *= 2 {
		_, err := io.CopyN(&start, file, size)
		if err != nil && !errors.Is(err, io.EOF) {
			return Header{}, err
		}
		if text := plainText(start.Bytes()); err != nil || bytes.Contains(text, []byte("\n\n")) || text[0] != '@' {
			header, _, err := parseHeader(path, text)
			return header, err
		}
	}
	return Header{}, errTooLarge(path)
}

func errTooLarge(name string) error {
	return fmt.Errorf("%s: a feature may take at most %d MiB", name, maxFileSize>>20)
}

// plainText drops a byte order mark and makes every line end in LF.
func plainText(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// parseHeader also returns the offset of the data.
func parseHeader(path string, text []byte) (h Header, offset int, err error) {
	h.Meta = map[string]string{}
	for number := 1; number == 1 || offset < len(text); number++ {
		raw, _, _ := bytes.Cut(text[offset:], []byte("\n"))
		offset = min(offset+len(raw)+1, len(text))
		line := string(raw)
		switch {
		case !utf8.ValidString(line):
			return h, 0, errEncoding(path, number)
		case number == 1:
			kind, marked := strings.CutPrefix(strings.TrimRight(line, " \t"), "@")
			if h.Kind = Kind(kind); !marked || !h.Kind.isKnown() {
				return h, 0, fmt.Errorf("%s:1: the first line must be @node, @edge or @config", path)
			}
		case line == "":
			return h, offset, nil
		case line[0] != '@':
			return h, 0, fmt.Errorf("%s:%d: a blank line must stand between the header and the data", path, number)
		default:
			h.set(line[1:])
		}
	}
	return h, offset, nil
}

func errEncoding(path string, line int) error {
	return fmt.Errorf("%s:%d: the text is not UTF-8; save the file with that encoding", path, line)
}

func (k Kind) isKnown() bool { return k == KindNode || k == KindEdge || k == KindConfig }

func (h *Header) set(line string) {
	key, value, hasValue := strings.Cut(line, "=")
	switch {
	case strings.TrimRight(line, " \t") == "edgeValues":
		h.EdgeValues = h.Kind == KindEdge
	case key == keyValueType:
		if h.Kind != KindConfig {
			h.ValueType = ValueType(strings.TrimSpace(value))
		}
	case hasValue:
		h.Meta[key] = value
	default:
		h.Meta[key] = Bare
	}
}

// check refuses a header that would not read back as it is.
func (h Header) check() error {
	if !h.Kind.isKnown() {
		return fmt.Errorf("the kind %q is not node, edge or config", h.Kind)
	}
	for key, value := range h.Meta {
		if err := checkMeta(key, value); err != nil {
			return err
		}
	}
	return nil
}

func checkMeta(key, value string) error {
	if strings.ContainsAny(key, "=\r\n") || !utf8.ValidString(key) {
		return fmt.Errorf("the metadata key %q must be one line of UTF-8 without =", key)
	}
	if value != Bare && (strings.ContainsAny(value, "\r\n") || !utf8.ValidString(value)) {
		return fmt.Errorf("the metadata value of %q must be one line of UTF-8", key)
	}
	return nil
}

func (h Header) appendTo(out []byte) []byte {
	h = h.clone()
	delete(h.Meta, keyWrittenBy)
	delete(h.Meta, keyDateWritten)
	if h.Kind != KindConfig {
		h.Meta[keyValueType] = string(h.effectiveType())
	}
	out = fmt.Appendf(out, "@%s\n", h.Kind)
	if h.Kind == KindEdge && h.EdgeValues {
		out = append(out, "@edgeValues\n"...)
	}
	for _, key := range slices.Sorted(maps.Keys(h.Meta)) {
		if value := h.Meta[key]; value == Bare {
			out = fmt.Appendf(out, "@%s\n", key)
		} else {
			out = fmt.Appendf(out, "@%s=%s\n", key, value)
		}
	}
	now := time.Now().UTC().Format(time.RFC3339)
	return fmt.Appendf(out, "@%s=%s\n@%s=%s\n\n", keyWrittenBy, writerName, keyDateWritten, now)
}

func (h Header) effectiveType() ValueType {
	if h.ValueType == ValueInt {
		return ValueInt
	}
	return ValueString
}

// oneLine makes text that came from data fit for a header.
func oneLine(text string) string {
	return strings.ToValidUTF8(strings.NewReplacer("\n", " ", "\r", " ").Replace(text), "?")
}
