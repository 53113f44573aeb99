package export

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// Examples writes a row for each example, a map[string]any, and returns their number. Without keys it writes all that
// an example has, text first.
func Examples(ctx context.Context, source loader.Source, keys []string, out Output) (rows int64, err error) {
	format, err := out.codec()
	if err != nil {
		return 0, err
	}
	task := progress.Start(ctx, "exporting", source.Len(), progress.Items)
	defer task.Done()
	err = out.write(func(w io.Writer) error {
		return format.WriteRows(w, func(yield func(any, error) bool) {
			for ; rows < source.Len(); rows++ {
				var row codec.Object
				example, err := source.Read(ctx, loader.Key{Row: rows})
				if err = cmp.Or(err, ctx.Err()); err == nil {
					row, err = exampleRow(example.(map[string]any), keys)
				}
				if !yield(row, err) || err != nil {
					return
				}
				task.Add(1)
			}
		})
	})
	return rows, err
}

func exampleRow(example map[string]any, keys []string) (codec.Object, error) {
	if len(keys) == 0 {
		keys = keysInOrder(example)
	}
	row := make(codec.Object, len(keys))
	for i, key := range keys {
		value, ok := example[key]
		if !ok {
			return nil, timef.Errorf(timef.ErrInvalid, "an example has no key %q; it has: %s", key, strings.Join(keysInOrder(example), ", "))
		}
		row[i] = codec.Member{Key: key, Value: value}
	}
	return row, nil
}

// keysInOrder puts first what a person would read: the prompt, other text, and only then the numbers.
func keysInOrder(example map[string]any) []string {
	rank := func(key string) int {
		if _, isText := example[key].(string); !isText {
			return 2
		}
		if key != "prompt" {
			return 1
		}
		return 0
	}
	return slices.SortedFunc(maps.Keys(example), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}
