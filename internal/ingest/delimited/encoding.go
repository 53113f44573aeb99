package delimited

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// wideEncoding returns UTF-16 or UTF-32 if head has their byte-order mark, or has the zeros of ASCII in UTF-16.
func wideEncoding(head []byte) encoding.Encoding {
	var zeros [2]int
	head = head[:min(len(head), 512)]
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), 3*zeros[1] > len(head) && 10*zeros[0] < zeros[1]:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), 3*zeros[0] > len(head) && 10*zeros[1] < zeros[0]:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

const utf8Mark = "\xef\xbb\xbf"

// DecodeHead returns the first bytes of a file as UTF-8, for telling its format.
func DecodeHead(head []byte) []byte {
	if wide := wideEncoding(head); wide != nil {
		head, _ = wide.NewDecoder().Bytes(head)
	}
	return bytes.TrimPrefix(head, []byte(utf8Mark))
}

// Open returns the text of a file, decoded by its byte-order mark or else by --encoding. Without either, bytes
// that are not UTF-8 are passed on, for [Mend].
func Open(f *raw.File, opts *raw.Options) (io.ReadCloser, error) {
	var named encoding.Encoding
	if name := strings.ToLower(opts.Encoding); name != "" && name != "utf-8-sig" {
		var err error
		if named, err = htmlindex.Get(strings.NewReplacer("latin-1", "latin1", "cp932", "shift_jis", "cp936", "gbk", "cp949", "euc-kr").Replace(name)); err != nil {
			return nil, fmt.Errorf("--encoding %q is not known; give a name such as windows-1251, shift_jis or gbk", opts.Encoding)
		}
	}
	stream, err := f.Stream()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(stream)
	var text io.Reader = buffered
	head, _ := buffered.Peek(512)
	if wide := wideEncoding(head); wide != nil {
		text = wide.NewDecoder().Reader(buffered)
	} else if bytes.HasPrefix(head, []byte(utf8Mark)) {
		_, _ = buffered.Discard(len(utf8Mark))
	} else if named != nil {
		text = named.NewDecoder().Reader(buffered)
	}
	return struct {
		io.Reader
		io.Closer
	}{text, stream}, nil
}

// Mend returns text as UTF-8, reading the bytes that are not as Windows-1252, with a note.
func Mend(f *raw.File, text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	f.Notef("the text is not UTF-8, and is read as Windows-1252 (--encoding)")
	mended := make([]byte, 0, len(text)+len(text)/16)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(text[0])
		}
		mended, text = utf8.AppendRune(mended, r), text[size:]
	}
	return mended
}

// endsLinesWithReturn reports whether text has the line ends of old Macs.
func endsLinesWithReturn(text []byte) bool {
	lone := bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")) - bytes.Count(text, []byte("\r\r\n"))
	return lone > bytes.Count(text, []byte("\n"))
}

// replaceReturns turns each carriage return that no line feed follows into one, in place.
func replaceReturns(text []byte) {
	for i, c := range text {
		if c == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			text[i] = '\n'
		}
	}
}
