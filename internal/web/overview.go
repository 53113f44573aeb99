package web

import (
	"context"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

type overview struct {
	*timeloom.Info
	Origin      string  `json:"origin,omitempty"`
	Annotations []field `json:"annotations"`
	// Durations is of the records with times, in microseconds, and Steps of each record's longest signal.
	Durations *histogram `json:"durations"`
	Steps     *histogram `json:"steps"`
}

// histogram counts records in bins of one width, from Min on.
type histogram struct {
	Min    int64   `json:"min"`
	Median int64   `json:"median"`
	Max    int64   `json:"max"`
	Width  int64   `json:"width"`
	Counts []int64 `json:"counts"`
}

const histogramBins = 32

func (s *server) overview(r *request) (any, error) {
	return s.overviews.get(r.Context(), struct{}{}, s.makeOverview)
}

func (s *server) makeOverview(ctx context.Context, _ struct{}) (_ *overview, err error) {
	o := &overview{}
	if o.Info, err = s.dataset.Info(ctx); err != nil {
		return nil, err
	}
	if o.Provenance != nil {
		o.Origin = o.Provenance.String()
	}
	if o.Card.LicenseURL == timef.LicenseNotGiven {
		o.Card.License, o.Card.LicenseURL = "not given", ""
	}
	annotations, err := s.dataset.Annotations(ctx)
	if err == nil {
		o.Annotations, err = fieldsOf(ctx, annotations)
	}
	if err == nil {
		o.Durations, err = s.histogram(ctx, "max(last_us + coalesce(period_numerator_us // period_denominator, 0)) - min(first_us)")
	}
	if err == nil {
		o.Steps, err = s.histogram(ctx, "max(n_values)")
	}
	return o, err
}

// histogram takes an aggregate over a record's signals. It is nil if no record has a value.
func (s *server) histogram(ctx context.Context, length string) (*histogram, error) {
	type class struct{ length, records int64 }
	var classes []class
	var records int64
	err := s.eachRow(ctx, `SELECT n::BIGINT, count(*) FROM (SELECT `+length+` AS n FROM signals GROUP BY record_id)
		WHERE n IS NOT NULL GROUP BY n ORDER BY n`, func(r row) {
		classes, records = append(classes, class{r.number(0), r.number(1)}), records+r.number(1)
	})
	if err != nil || classes == nil {
		return nil, err
	}
	h := &histogram{Min: classes[0].length, Max: classes[len(classes)-1].length}
	h.Width = (h.Max-h.Min)/histogramBins + 1
	h.Counts = make([]int64, (h.Max-h.Min)/h.Width+1)
	shorter := int64(0)
	for _, c := range classes {
		if h.Counts[(c.length-h.Min)/h.Width] += c.records; 2*shorter < records {
			h.Median = c.length
		}
		shorter += c.records
	}
	return h, nil
}
