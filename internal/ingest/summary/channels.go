package summary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/timef"
)

// maxRates bounds the distinct rates that are listed for a channel.
const maxRates = 8

// Channels follow each channel over all records, in the order first met.
type Channels struct {
	all   []*channelTally
	byKey map[[2]string]*channelTally
}

type channelTally struct {
	Channel
	stats stats.Stats
	steps int64
	// last spares naming the same rate again for every record.
	last timef.Period
}

// Has reports whether a record has a channel of this name.
func (t *Channels) Has(name string) bool {
	return slices.ContainsFunc(t.all, func(c *channelTally) bool { return c.Name == name })
}

// Add takes account of a signal and of what was measured of its values.
func (t *Channels) Add(signal *timef.Signal, measured stats.Stats) {
	key, steps := [2]string{signal.Name, signal.Spec.Unit}, signal.Values.Len()
	c := t.byKey[key]
	if c == nil {
		if t.byKey == nil {
			t.byKey = map[[2]string]*channelTally{}
		}
		c = &channelTally{Channel: Channel{Name: signal.Name, Unit: signal.Spec.Unit, MinSteps: steps}}
		t.byKey[key], t.all = c, append(t.all, c)
	}
	c.Records, c.steps, c.MinSteps, c.MaxSteps = c.Records+1, c.steps+steps, min(c.MinSteps, steps), max(c.MaxSteps, steps)
	c.stats.Merge(measured)
	c.DTypes = appendNew(c.DTypes, string(signal.Spec.DType))
	if axis := signal.Axis; (axis.Kind != timef.AxisRegular || axis.Period != c.last) && len(c.Rates) < maxRates {
		c.Rates, c.last = appendNew(c.Rates, rateText(axis)), axis.Period
	}
}

func appendNew(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// rateText names a period of whole seconds by its length, and any other by its rate.
func rateText(axis *timef.Axis) string {
	switch {
	case axis.CalendarStep != "":
		return axis.CalendarStep
	case axis.Kind != timef.AxisRegular:
		return string(axis.Kind)
	}
	for _, unit := range []struct {
		name   string
		micros int64
	}{{"d", 86400e6}, {"h", 3600e6}, {"min", 60e6}, {"s", 1e6}} {
		if axis.Period.Den == 1 && axis.Period.Num%unit.micros == 0 {
			return strconv.FormatInt(axis.Period.Num/unit.micros, 10) + unit.name
		}
	}
	return strconv.FormatFloat(axis.Period.Hertz(), 'g', 8, 64) + "Hz"
}

// Measured returns what is known of the values of each name and unit.
func (t *Channels) Measured() map[[2]string]stats.Stats {
	measured := map[[2]string]stats.Stats{}
	for key, channel := range t.byKey {
		measured[key] = channel.stats
	}
	return measured
}

// Merge adds what another process measured of signals that were added here.
func (t *Channels) Merge(measured map[[2]string]stats.Stats) {
	for key, other := range measured {
		t.byKey[key].stats.Merge(other)
	}
}

// Describe lists the channels in the summary, and notes what is odd about them.
func (t *Channels) Describe(s *Summary, notes *Notes) {
	var constant, empty, mixedRates, mixedUnits, mixedCase, infinite, huge Sample
	var rates []string
	spellings := map[string]string{}
	s.Channels = make([]Channel, 0, len(t.all))
	for _, c := range t.all {
		c.Missing = float64(c.stats.Missing) / float64(c.steps)
		if c.stats.Finite > 0 {
			c.Min, c.Mean, c.Max = finite(c.stats.Min), finite(c.stats.Sum/float64(c.stats.Finite)), finite(c.stats.Max)
		}
		s.Channels = append(s.Channels, c.Channel)
		if c.stats.Missing == c.steps {
			empty.Add(c.Name)
		} else if c.stats.Finite > 1 && c.stats.Min == c.stats.Max {
			constant.Add(c.Name)
		}
		if c.stats.Infinite > 0 {
			infinite.Add(c.Name)
		}
		for _, extreme := range []float64{c.stats.Min, c.stats.Max} {
			if c.stats.Finite > 0 && math.IsInf(float64(float32(extreme)), 0) {
				huge.Add(fmt.Sprintf("%s (--missing=%g)", c.Name, extreme))
				break
			}
		}
		for _, rate := range c.Rates {
			if !slices.Contains(rates, rate) {
				rates = append(rates, rate)
				mixedRates.Add(rate)
			}
		}
		switch other, met := spellings[strings.ToLower(c.Name)]; {
		case !met:
			spellings[strings.ToLower(c.Name)] = c.Name
		case other == c.Name:
			mixedUnits.Add(c.Name)
		default:
			mixedCase.Add(other + " beside " + c.Name)
		}
	}
	if mixedRates.Count > 1 {
		notes.Addf("channels have %d rates: %s; a recipe resamples them or puts them in groups", mixedRates.Count, &mixedRates)
	}
	for _, note := range []struct {
		format string
		names  *Sample
	}{
		{"channel names differ only in case: %s; a recipe matches either", &mixedCase},
		{"channels have different units in different records: %s", &mixedUnits},
		{"channels with infinite values, which are kept: %s; --missing CHANNEL=inf and --missing CHANNEL=-inf make them missing", &infinite},
		{"values beyond float32 are stored exactly, but are infinite in batches unless declared missing: %s", &huge},
		{"constant channels: %s", &constant},
		{"channels with every step missing: %s", &empty},
	} {
		if note.names.Count > 0 {
			notes.Addf(note.format, note.names)
		}
	}
}

// finite returns nil for what JSON cannot hold.
func finite(number float64) *float64 {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return &number
}
