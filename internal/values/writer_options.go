package values

import (
	"cmp"
	"runtime"
	"strings"

	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/timef"
)

// WriterOptions tune a Writer. A zero field means the default.
type WriterOptions struct {
	Backend timef.Backend
	// Compression is one of Compressions.
	Compression string
	// Threads bounds the goroutines that encode. It never changes the files.
	Threads int
	// FirstPart numbers the first Parquet shard.
	FirstPart int

	// PageValues is the most values in a Parquet page, or in a Zarr chunk of more than one step.
	PageValues int
	// GroupBytes and ShardBytes are the sizes before compression at which a row group and a file end.
	GroupBytes, ShardBytes int
}

const (
	defaultPageValues = 64 << 10
	defaultGroupBytes = 8 << 20
	defaultShardBytes = 256 << 20

	// maxWorkers bounds memory, as each holds a row group. More than these would wait for the producer.
	maxWorkers = 12
	// bufferedGroups is how many row groups' worth of values may wait, over all specs.
	bufferedGroups = 8
)

var compressions = []struct {
	name   string
	method compress.Method
}{
	{"zstd", compress.Method{Codec: compress.Zstd, Effort: compress.Quick}},
	{"zstd-max", compress.Method{Codec: compress.Zstd, Effort: compress.Thorough}},
	{"lz4", compress.Method{Codec: compress.LZ4}},
	{"none", compress.Method{Codec: compress.None}},
}

// Compressions returns the names that WriterOptions.Compression takes, the default first.
func Compressions() []string {
	var names []string
	for _, c := range compressions {
		names = append(names, c.name)
	}
	return names
}

// settings are options with the defaults filled in.
type settings struct {
	WriterOptions
	method compress.Method
}

func (o *WriterOptions) settle() (s settings, err error) {
	if o != nil {
		s.WriterOptions = *o
	}
	s.Backend = cmp.Or(s.Backend, timef.BackendParquet)
	s.Compression = cmp.Or(s.Compression, compressions[0].name)
	s.Threads = min(cmp.Or(max(0, s.Threads), runtime.GOMAXPROCS(0)), maxWorkers)
	s.PageValues = cmp.Or(max(0, s.PageValues), defaultPageValues)
	s.GroupBytes = cmp.Or(max(0, s.GroupBytes), defaultGroupBytes)
	s.ShardBytes = cmp.Or(max(0, s.ShardBytes), defaultShardBytes)
	if s.Backend != timef.BackendParquet && s.Backend != timef.BackendZarr {
		return s, timef.Errorf(timef.ErrInvalid, "unknown values backend %q; use parquet or zarr", s.Backend)
	}
	for _, c := range compressions {
		if c.name == s.Compression {
			s.method = c.method
			return s, nil
		}
	}
	return s, timef.Errorf(timef.ErrInvalid, "unknown compression %q; use one of %s", s.Compression, strings.Join(Compressions(), ", "))
}
