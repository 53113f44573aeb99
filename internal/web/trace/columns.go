package trace

import "math"

// columns gathers blocks, in order, into the columns in which they start. Columns are multiples of their width, so
// that a pan does not make them flicker.
type columns struct {
	width, longest int64
	traces         []Trace
	open           []block // the last column of each lane; empty before the first
	end            int64   // of the open column
}

func newColumns(lanes int, width, longest int64) *columns {
	return &columns{width: width, longest: longest, traces: make([]Trace, lanes)}
}

func (c *columns) add(lanes []block) {
	first := lanes[0].first
	if len(c.open) > 0 && first < c.end {
		for lane := range lanes {
			c.open[lane].join(&lanes[lane], c.longest)
		}
		return
	}
	if len(c.open) > 0 {
		last := c.open[0].last
		isGap, isWide := first-last > c.longest, first-last > c.width
		for lane := range c.open {
			c.open[lane].missing = c.open[lane].missing || isGap && !isWide
			if c.emit(lane, c.open[lane]); isGap && isWide {
				c.emit(lane, emptyBlock(last+usualInterval(c.longest))) // where the next step was due
			}
		}
	}
	c.open, c.end = append(c.open[:0], lanes...), (first/c.width+1)*c.width
}

func (c *columns) emit(lane int, b block) {
	if b.min > b.max {
		b.min, b.max = math.NaN(), math.NaN()
	}
	missing := 0.0
	if !b.observed {
		missing = 1
	} else if b.missing {
		missing = 0.5
	}
	t := &c.traces[lane]
	t.X, t.Min, t.Max, t.Missing = append(t.X, b.first), append(t.Min, b.min), append(t.Max, b.max), append(t.Missing, missing)
}

func (c *columns) finish() []Trace {
	for lane, b := range c.open {
		c.emit(lane, b)
	}
	return c.traces
}
