package table

import (
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// turns looks for steps between neighbouring rows which show that the stamps lack a part. Sorting such rows would mix them up.
type turns struct {
	// noon and century hold the stamps around the first step between 12 and 1 o'clock, and around the first of nearly 100 years.
	noon, century []int64
	// allHours says that a stamp has an hour that a clock of twelve does not show.
	allHours bool
}

func (t *turns) add(last, next int64) {
	if !t.allHours {
		t.addHour(last, next)
	}
	const nearCentury = 90 * 365 * stamp.Day
	if (next-last > nearCentury || last-next > nearCentury) && last != math.MinInt64 && t.century == nil {
		t.century = []int64{last, next}
	}
}

func (t *turns) addHour(last, next int64) {
	hourOf := func(micros int64) int64 { return (micros%stamp.Day + stamp.Day) % stamp.Day / stamp.Hour }
	t.allHours = hourOf(next) < 1 || hourOf(next) > 12
	if t.noon == nil && next < last && last-next < 12*stamp.Hour && hourOf(last) == 12 && hourOf(next) == 1 {
		t.noon = []int64{last, next}
	}
}

// checkOrder returns an error if the stamps do not say enough to sort the rows by.
func (l *loader) checkOrder() error {
	if l.clock == nil {
		return nil
	}
	name, frame := l.columns[l.clock.columns[0]].Name, l.clock.frame
	for i := range l.sequences {
		if err := l.sequences[i].Disorder(); err != nil {
			return fmt.Errorf("column %s: %w%s", name, err, l.seriesHint())
		}
	}
	switch t := &l.turns; {
	case frame == stamp.Zoneless && !t.allHours && t.noon != nil:
		return fmt.Errorf("column %s: %s is followed by %s and every hour is from 1 to 12, as if AM and PM were lost; "+
			"export the times again, or keep the file's order with --time none%s", name, frame.Format(t.noon[0]), frame.Format(t.noon[1]), l.seriesHint())
	case t.century != nil && l.clock.layout != nil && l.clock.layout.HasShortYears():
		return fmt.Errorf("column %s: two-digit years are read as 1969 to 2068, so %s is followed by %s; write the years in full, "+
			"or keep the file's order with --time none", name, frame.Format(t.century[0]), frame.Format(t.century[1]))
	}
	return nil
}
