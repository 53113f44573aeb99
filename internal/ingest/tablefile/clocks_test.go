package tablefile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

// Local times across the autumn's change must import as the same rows do with their offsets, in each order that logs have.
func TestLocalTimesEqualThoseWithOffsets(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	type row struct {
		time time.Time
		tag  int
	}
	for _, step := range []time.Duration{20 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, time.Hour} {
		for _, order := range []string{"by time", "by tag", "newest first"} {
			var rows []row
			start, tags := time.Date(2024, 10, 26, 22, 0, 0, 0, time.UTC), 1+random.IntN(3)
			for at := start; at.Sub(start) < 6*time.Hour; at = at.Add(step) {
				for tag := range tags {
					rows = append(rows, row{at.In(berlin), tag})
				}
			}
			options := raw.Options{Pivot: "tag=v", Timezone: berlin.String()}
			switch order {
			case "by tag":
				slices.SortStableFunc(rows, func(a, b row) int { return a.tag - b.tag })
			case "newest first":
				slices.Reverse(rows)
			}
			read := func(layout string) string {
				var table strings.Builder
				table.WriteString("time,tag,v\n")
				for i, r := range rows {
					fmt.Fprintf(&table, "%s,%c,%d.5\n", r.time.Format(layout), 'p'+r.tag, i)
				}
				described, err := tabletest.Describe(t, text, tabletest.File(t, "", []byte(table.String())), &options)
				require.NoError(t, err, "%s, %s", step, order)
				return described
			}
			for _, options.Where = range []string{"", "hash(v) % 2 = 0", "hash(v) % 2 = 1", "tag = 'p'"} {
				require.Equal(t, read(time.RFC3339), read(time.DateTime), "%s, %s, %d tags, where %s", step, order, tags, options.Where)
			}
		}
	}
}
