package parquet

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
)

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

func (f diskFile) ReadAt(_ context.Context, p []byte, off int64) error {
	_, err := f.File.ReadAt(p, off)
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// BenchmarkDecompressPages is the limit of a scan of the release that TIMELOOM_BENCH_RELEASE names: it reads and
// decompresses each page of values, with our decoder or the library's, and does nothing else.
func BenchmarkDecompressPages(b *testing.B) {
	paths := must(filepath.Glob(filepath.Join(os.Getenv("TIMELOOM_BENCH_RELEASE"), "time_series", "*.parquet")))
	if len(paths) == 0 {
		b.Skip("TIMELOOM_BENCH_RELEASE names no release with shards")
	}
	chunks := make(map[*Chunk]diskFile)
	for _, path := range paths {
		file := diskFile{must(os.Open(path)), must(os.Stat(path)).Size()}
		defer file.Close()
		footer := must(ReadFooter(b.Context(), file))
		for group := range footer.Groups() {
			chunks[must(footer.ReadChunk(b.Context(), file, group, "values"))] = file
		}
	}
	var d Decoder
	library := must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)))
	defer library.Close()
	for name, decompress := range map[string]func(*Chunk, []byte, int64){
		"ours":    func(c *Chunk, body []byte, size int64) { must(d.decompress(c, body, size)) },
		"library": func(_ *Chunk, body []byte, _ int64) { d.body = must(library.DecodeAll(body, d.body[:0])) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for chunk, file := range chunks {
					for _, page := range chunk.parts {
						d.stored = must(page.read(b.Context(), file, d.stored))
						header := must(readPageHeader(d.stored))
						decompress(chunk, d.stored[header.size:], header.decoded)
					}
				}
			}
		})
	}
}
