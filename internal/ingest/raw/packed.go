package raw

import (
	"bufio"
	"compress/bzip2"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// packing is a way to compress one file.
type packing struct {
	magic string
	open  func(io.Reader) (io.Reader, error)
}

var (
	gzipped = &packing{"\x1f\x8b", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }}
	bzipped = &packing{"BZh", func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }}
	// With one decoder there is no goroutine, and so nothing to close.
	zstandard = &packing{"", func(r io.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}}
)

var packings = map[string]*packing{
	".gz": gzipped, ".tgz": gzipped,
	".bz2": bzipped, ".tbz2": bzipped, ".tbz": bzipped,
	".zst": zstandard, ".tzst": zstandard,
	".lz4":  {"\x04\x22\x4d\x18", func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
	".zlib": {"", func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }},
}

func (f *File) packing() *packing { return packings[strings.ToLower(filepath.Ext(f.Path))] }

func (p *packing) unpack(file io.Reader, size int64) (io.Reader, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	// Browsers unpack some downloads and keep the name.
	if magic, _ := buffered.Peek(len(p.magic)); string(magic) != p.magic {
		return buffered, nil
	}
	content, err := p.open(buffered)
	if err != nil {
		return nil, fmt.Errorf("its compression is damaged: %w", err)
	}
	return NewAllowance(size).Reader(content), nil
}

// The bytes that a compressed file or an archive may unpack to. Gzip and zip cannot reach the factor by honest means.
const (
	unpackedFactor = 2000
	unpackedFloor  = 256 << 20
)

// ErrUnpacksTooFar says that an [Allowance] is used up.
var ErrUnpacksTooFar = fmt.Errorf("it unpacks to more than %d MiB and %d times its size; if that is right, unpack it yourself",
	unpackedFloor>>20, unpackedFactor)

// Allowance is how many more bytes may come out of one compressed file.
type Allowance struct{ left int64 }

// NewAllowance returns the allowance of a file of this size.
func NewAllowance(size int64) *Allowance { return &Allowance{unpackedFloor + unpackedFactor*size} }

// Spend takes n bytes from the allowance.
func (a *Allowance) Spend(n int64) error {
	if n < 0 || n > a.left {
		return ErrUnpacksTooFar
	}
	a.left -= n
	return nil
}

// Reader returns a reader that spends what it reads.
func (a *Allowance) Reader(r io.Reader) io.Reader { return &spender{r, a} }

type spender struct {
	io.Reader
	allowance *Allowance
}

func (s *spender) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if spent := s.allowance.Spend(int64(n)); spent != nil {
		return 0, spent
	}
	return n, err
}
