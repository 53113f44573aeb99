package raw

import (
	"strings"

	"github.com/timeloom/timeloom/internal/text"
)

// TextEncoding returns the encoding that --encoding names, or nil for UTF-8. The pipeline has checked the name.
func (o *Options) TextEncoding() text.Encoding {
	if o.Encoding == "" {
		return nil
	}
	o.Use("--encoding")
	named, _ := text.Lookup(o.Encoding)
	return named
}

// Text decodes a piece of a recording's header or annotations. Odd bytes there never refuse the file.
func (f *File) Text(data []byte, named text.Encoding) string {
	decoded := text.Lenient(data, named)
	if strings.Contains(decoded, "\uFFFD") {
		f.Notef("bytes that are not text were replaced; name the encoding, such as --encoding windows-1252")
	}
	return decoded
}
