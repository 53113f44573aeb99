package parquet

import (
	"context"
	"os"
	"path/filepath"
	"testing"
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
// decompresses each page of values, and does nothing else.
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
	for b.Loop() {
		for chunk, file := range chunks {
			for _, page := range chunk.parts {
				d.stored = must(page.read(b.Context(), file, d.stored))
				header := must(readPageHeader(d.stored))
				must(d.decompress(chunk.codec, d.stored[header.size:], header.decoded))
			}
		}
	}
}
