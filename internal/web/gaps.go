package web

import (
	"context"
	"fmt"

	"github.com/timeloom/timeloom/internal/web/trace"
)

// The overview measures gaps on a sample, so that it stays quick on any dataset.
const (
	gapSignalsPerChannel = 32
	gapSignals           = 1000
	gapSteps             = 1 << 23 // shared by the signals
)

// channelGaps says how much of the time of a channel's irregular signals lies in gaps.
type channelGaps struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	DType string  `json:"dtype"`
	Share float64 `json:"share"`
	// Estimated says that not all of the channel was read.
	Estimated bool `json:"estimated"`

	unread           int64 // signals
	missing, covered float64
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
		FROM signals WHERE axis_type = 'irregular' WINDOW channel AS (PARTITION BY name, unit, dtype)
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
		missing, covered, err := trace.New(signal, trace.Options{}).Gaps(ctx, steps)
		if err != nil {
			return nil, err
		}
		c := owners[i]
		c.missing += float64(missing)
		c.covered += float64(covered)
		if signal.Values.Len() <= steps {
			c.unread--
		}
	}
	for _, c := range channels {
		c.Share = c.missing / max(c.covered, 1)
		c.Estimated = c.unread > 0
	}
	return channels, nil
}
