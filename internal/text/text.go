// Package text turns bytes into text for every reader. A byte-order mark decides, then the encoding that the user or
// the format names, and otherwise the text is UTF-8. Nothing is guessed.
package text

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Encoding is a way to store text. Nil is UTF-8, whose bytes pass unchanged.
type Encoding = encoding.Encoding

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	utf32LE = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	utf32BE = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
)

// pythonNames are the names that the web's index lacks, or reads otherwise than Python does.
var pythonNames = map[string]Encoding{
	"": nil, "utf8": nil, "ascii": nil, "utf8sig": unicode.UTF8BOM,
	"utf16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "utf16le": utf16LE, "utf16be": utf16BE,
	"utf32": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "utf32le": utf32LE, "utf32be": utf32BE,
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "cp437": charmap.CodePage437, "cp850": charmap.CodePage850,
	"macroman": charmap.Macintosh, "cp932": japanese.ShiftJIS, "cp936": simplifiedchinese.GBK, "cp949": korean.EUCKR,
}

var withoutDashes = strings.NewReplacer("-", "", "_", "")

// Lookup finds an encoding by the name that Python or the web gives it.
func Lookup(name string) (Encoding, error) {
	if found, ok := pythonNames[withoutDashes.Replace(strings.ToLower(name))]; ok {
		return found, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %.40q; give a name such as windows-1252, shift_jis or utf-16-le", name)
	}
	return found, nil
}

// marks lists UTF-32 first, because its mark starts like that of UTF-16.
var marks = []struct {
	bytes    string
	encoding Encoding
}{{"\xff\xfe\x00\x00", utf32LE}, {"\x00\x00\xfe\xff", utf32BE}, {"\xff\xfe", utf16LE}, {"\xfe\xff", utf16BE}, {"\xef\xbb\xbf", nil}}

// byMark returns the encoding of a text that starts with head, and the size of its byte-order mark.
func byMark(head []byte, named Encoding) (Encoding, int) {
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark.bytes)) {
			return mark.encoding, len(mark.bytes)
		}
	}
	if named == unicode.UTF8BOM {
		return nil, 0
	}
	return named, 0
}

// NewReader returns r as UTF-8 without a byte-order mark. It does not check text that should be UTF-8 already: see [Check].
func NewReader(r io.Reader, named Encoding) io.Reader {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(4)
	if err != nil && err != io.EOF { //nolint:errorlint // Readers return io.EOF itself.
		return failingReader{err}
	}
	used, mark := byMark(head, named)
	_, _ = buffered.Discard(mark) // It cannot fail after Peek.
	if used == nil {
		return buffered
	}
	return used.NewDecoder().Reader(buffered)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// Decode is [NewReader] for bytes in memory. The result may share them.
func Decode(data []byte, named Encoding) []byte {
	used, mark := byMark(data, named)
	if used == nil {
		return data[mark:]
	}
	decoded, _ := used.NewDecoder().Bytes(data[mark:]) // A decoder replaces what it cannot read.
	return decoded
}

// Lenient is [Decode] for text that must not refuse its file. Bytes that are no text become U+FFFD.
func Lenient(data []byte, named Encoding) string {
	return strings.ToValidUTF8(string(Decode(data, named)), "\uFFFD")
}

// Escaped returns a name of no known encoding as UTF-8. Odd bytes are spelled as \xb5, so that names stay distinct.
func Escaped(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// Check returns an error for lines that are not UTF-8. The first of them has the number firstLine.
func Check(lines []byte, firstLine int64) error {
	if utf8.Valid(lines) {
		return nil
	}
	number := firstLine
	for line := range bytes.Lines(lines) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	return fmt.Errorf("line %d: the text is not UTF-8; name its encoding, such as --encoding windows-1252 or --encoding shift_jis", number)
}
