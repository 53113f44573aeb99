package web

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/web/trace"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// The overview measures gaps and NaN on a sample, so that it stays quick on any dataset.
const (
	gapSignalsPerChannel = 32
	gapSignals           = 1000
	gapSteps             = 1 << 23 // shared by the signals
)

// channelGaps says how much of the time of a channel's irregular signals lies in gaps, and how many of its
// steps are NaN or infinite.
type channelGaps struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	DType string  `json:"dtype"`
	Share float64 `json:"share"`
	NaN   float64 `json:"nan"`
	// Estimated says that not all of the channel was read.
	Estimated bool `json:"estimated"`

	unread            int64 // signals
	missing, covered  float64
	notFinite, values int
}

func (s *server) gaps(r *request) (any, error) {
	return s.gapShares.get(r.Context(), struct{}{}, s.measureGaps)
}

func (s *server) measureGaps(ctx context.Context, _ struct{}) ([]*channelGaps, error) {
	channels := []*channelGaps{}
	byName := map[[3]string]*channelGaps{}
	var ids []int64
	var owners []*channelGaps
	err := s.eachRow(ctx, fmt.Sprintf(`SELECT signal_id, name, unit, dtype, count(*) OVER channel,
			row_number() OVER (channel ORDER BY hash(signal_id)) AS turn
		FROM signals WHERE axis_type = 'irregular' OR dtype LIKE 'float%%' WINDOW channel AS (PARTITION BY name, unit, dtype)
		QUALIFY turn <= %d ORDER BY turn, signal_id LIMIT %d`, gapSignalsPerChannel, gapSignals), func(r row) {
		name := [3]string{r.text(1), r.text(2), r.text(3)}
		if byName[name] == nil {
			byName[name] = &channelGaps{Name: name[0], Unit: name[1], DType: name[2], unread: r.number(4)}
			channels = append(channels, byName[name])
		}
		ids = append(ids, r.number(0))
		owners = append(owners, byName[name])
	})
	if err != nil || ids == nil {
		return channels, err
	}
	signals, _, err := s.dataset.GetSignals(ctx, ids, nil)
	if err != nil {
		return nil, err
	}
	steps := int64(gapSteps / len(signals))
	for i, signal := range signals {
		c := owners[i]
		if err := cmp.Or(c.addGaps(ctx, signal, steps), c.addValues(ctx, signal, steps)); err != nil {
			return nil, err
		}
		if signal.Values.Len() <= steps {
			c.unread--
		}
	}
	for _, c := range channels {
		c.Share = c.missing / max(c.covered, 1)
		c.NaN = float64(c.notFinite) / float64(max(c.values, 1))
		c.Estimated = c.unread > 0
	}
	return channels, nil
}

func (c *channelGaps) addGaps(ctx context.Context, signal *timef.Signal, steps int64) error {
	if signal.Axis.Kind != timef.AxisIrregular {
		return nil
	}
	missing, covered, err := trace.New(signal, trace.Options{}).Gaps(ctx, steps)
	c.missing += float64(missing)
	c.covered += float64(covered)
	return err
}

// addValues looks at so many steps, in pieces that are spread over the signal.
func (c *channelGaps) addValues(ctx context.Context, signal *timef.Signal, steps int64) error {
	if !signal.Spec.DType.Tensor().IsFloat() || len(signal.Spec.Shape) > 0 {
		return nil
	}
	const longestPiece = 1 << 16
	n, piece := signal.Values.Len(), min(steps, longestPiece)
	for from := int64(0); from < n; from += max(piece, n/(steps/piece)) {
		values, err := signal.Values.Read(ctx, from, min(from+piece, n))
		if err != nil {
			return err
		}
		wide, _ := values.Cast(tensor.Float64) // Every float fits.
		for i, value := range tensor.Data[float64](wide) {
			if c.values++; !values.IsNull(i) && (math.IsNaN(value) || math.IsInf(value, 0)) {
				c.notFinite++
			}
		}
	}
	return nil
}
