package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/release"
)

// storedRules is what an addition must know of the tables that a dataset was made from.
type storedRules struct {
	raw.Rules
	// Untimed has the files whose rows were joined without times, shortest first.
	Untimed []fileSum `json:"untimed,omitempty"`
}

// fileSum tells a file by its content.
type fileSum struct {
	Size     int64  `json:"size"`
	Checksum string `json:"checksum"`
}

// tables follows the series of an import.
type tables struct {
	// rules are those of the only table. With several, which did not continue each other, there are none.
	rules      *raw.Rules
	areSeveral bool
	// untimed has the paths of the files whose rows others could continue, and which have no times.
	untimed map[string]bool
}

func (im *importer) observeSeries(series *raw.Series) {
	if series == nil {
		return
	}
	t := &im.tables
	t.rules, t.areSeveral = series.Rules, t.areSeveral || t.rules != nil && t.rules != series.Rules
	for i := 0; series.Frame == 0 && im.joins(series) && i < len(series.Files); i++ {
		t.untimed[series.Files[i].Path] = true
	}
}

// storeRules keeps the rules of the tables with the dataset. Earlier ones, if there are any, prevail.
func (im *importer) storeRules(ctx context.Context, earlier *storedRules) error {
	if im.tables.rules == nil || im.tables.areSeveral {
		return nil
	}
	stored := storedRules{Rules: *im.tables.rules}
	for path := range im.tables.untimed {
		sum, _, err := sumOf(ctx, path, nil)
		if err != nil {
			return err
		}
		stored.Untimed = append(stored.Untimed, sum)
	}
	if earlier != nil {
		stored.Split, stored.Frame, stored.Stride = earlier.Split, earlier.Frame, earlier.Stride
		stored.DateOrder, stored.Decimal = cmp.Or(earlier.DateOrder, stored.DateOrder), cmp.Or(earlier.Decimal, stored.Decimal)
		stored.Changing, stored.Text = union(earlier.Changing, stored.Changing), union(earlier.Text, stored.Text)
		stored.Untimed, stored.Missing = append(stored.Untimed, earlier.Untimed...), maps.Clone(stored.Missing)
		stored.Ranges = maps.Clone(stored.Ranges)
		for name, values := range earlier.Ranges {
			if !hasKey(stored.Ranges, name) {
				stored.Ranges[name] = values
			}
		}
		for name, codes := range earlier.Missing {
			stored.Missing[name] = union(codes, stored.Missing[name])
		}
	}
	if im.adder != nil && len(im.adder.survey.splits) > 1 {
		stored.Split = ""
	}
	slices.SortFunc(stored.Untimed, func(a, b fileSum) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Checksum, b.Checksum))
	})
	encoded, err := json.Marshal(stored)
	im.writer.SetProperty(release.ImportRulesProperty, string(encoded))
	return err
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// sumOf also reports whether the file starts with all of a known one. Those must come shortest first.
func sumOf(ctx context.Context, path string, known []fileSum) (sum fileSum, startsWithKnown bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return sum, false, err
	}
	defer file.Close()
	hash := xxh3.New()
	for _, other := range append(slices.Clip(known), fileSum{Size: math.MaxInt64}) {
		n, err := frames.Copy(ctx, hash, io.LimitReader(file, other.Size-sum.Size))
		if err != nil {
			return sum, false, err
		}
		sum = fileSum{sum.Size + n, fmt.Sprintf("%x", hash.Sum128().Bytes())}
		startsWithKnown = startsWithKnown || sum == other
	}
	return sum, startsWithKnown, nil
}
