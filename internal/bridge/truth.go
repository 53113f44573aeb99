package bridge

import (
	"iter"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/feed/truth"
	"github.com/timeloom/timeloom/tensor"
)

// These serve layouts, to_frame and score. python/timeloom/_predictions.py is the other end.
func init() {
	method("outline", func(_ *call, e *examples, _ struct{}) (any, error) { return feedOf(e).Outline(), nil })
	method("horizons", func(_ *call, e *examples, _ struct{}) (any, error) {
		longest, total := feedOf(e).Truth().Horizons()
		return []int64{longest, total}, nil
	})
	method("futures", func(c *call, e *examples, wanted truth.Wanted) (any, error) {
		return nil, c.sendPieces(feedOf(e).Truth().Futures(c.ctx, wanted))
	})
	method("labels", func(c *call, e *examples, wanted truth.Wanted) (any, error) {
		return nil, c.sendPieces(feedOf(e).Truth().Labelled(c.ctx, wanted.Clock))
	})
	method("records_of_examples", func(c *call, e *examples, _ struct{}) (any, error) {
		records, err := feedOf(e).Truth().Records(c.ctx)
		if err != nil {
			return nil, err
		}
		fields := map[string]any{}
		for name, values := range records.Fields {
			fields[name] = values
		}
		return encodeValue(map[string]any{
			"positions": tensor.New(records.Positions), "keys": records.Keys, "fields": fields, "clock": string(records.Clock), "zone": records.Zone,
		}, &c.out)
	})
}

func feedOf(e *examples) *feed.Examples { return e.Source().(*feed.Examples) }

func (c *call) sendPieces(pieces iter.Seq2[truth.Piece, error]) error {
	for piece, err := range pieces {
		var encoded any
		if err == nil {
			encoded, err = encodeValue(piece, &c.out)
		}
		if err == nil {
			err = c.exchange(encoded, &struct{}{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
