package step

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/tensor"
)

const auto recipe.Choice = "auto"

// feature is a zero-based index of a local time, and the highest that it gets.
type feature struct {
	index func(time.Time) int
	most  float64
}

var features = map[recipe.Choice]feature{
	"second":      {time.Time.Second, 59},
	"minute":      {time.Time.Minute, 59},
	"hour":        {time.Time.Hour, 23},
	"weekday":     {func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }, 6},
	"day":         {func(t time.Time) int { return t.Day() - 1 }, 30},
	"day_of_year": {func(t time.Time) int { return t.YearDay() - 1 }, 365},
	"month":       {func(t time.Time) int { return int(t.Month()) - 1 }, 11},
	"week":        {func(t time.Time) int { _, week := t.ISOWeek(); return week - 1 }, 52},
}

// Calendar adds features of each step's local time.
var Calendar = &Step[[]recipe.Choice]{
	Key: recipe.Key[[]recipe.Choice]{
		Name: "calendar", Doc: "Features of each step's local time, or auto for the usual ones at its rate.",
		Syntax: recipe.Then(recipe.ListOf(recipe.OneOf(append([]recipe.Choice{auto}, slices.Sorted(maps.Keys(features))...)...)),
			func(e recipe.Entry, names []recipe.Choice) []recipe.Choice {
				if len(names) > 1 && slices.Contains(names, "") {
					e.Fail("give either auto or a list of features")
				}
				return names
			}),
	},
	Does: [phases]func(*Build, []recipe.Choice) error{Columns: addCalendar},
}

// usualFeatures returns GluonTS's choice for a group's steps.
func usualFeatures(g *signal.Group) []recipe.Choice {
	all := []recipe.Choice{"second", "minute", "hour", "weekday", "day", "day_of_year"}
	step := g.Period.Num / max(g.Period.Den, 1)
	switch months := g.Calendar.Months(); {
	case months > 0 && months%12 == 0:
		return nil
	case months > 0:
		return []recipe.Choice{"month"}
	case step > 0 && step%(7*period.Day) == 0:
		return []recipe.Choice{"day", "week"}
	case g.Calendar.BusinessDays() > 0 || step > 0 && step%period.Day == 0:
		return all[3:]
	case step > 0 && step%period.Hour == 0:
		return all[2:]
	case step > 0 && step%period.Minute == 0:
		return all[1:]
	}
	return all
}

func addCalendar(b *Build, names []recipe.Choice) error {
	c := &calendarColumn{errorf: b.Errorf}
	for i, r := range b.Signals.Records {
		clock := b.Signals.Data.Clock(r.Position)
		if c.clocks = append(c.clocks, clock); !clock.IsDated || r.Frames[0].IsOrdinal() {
			return b.Errorf("calendar", "%s has no dates; import it with --time, or leave calendar out", b.Signals.Describe(int32(i)))
		}
	}
	if !slices.ContainsFunc(c.clocks, func(clock source.Clock) bool { return clock != c.clocks[0] }) {
		c.clocks = slices.Clone(c.clocks[:1])
	}
	if g := &b.Signals.Groups[0]; names[0] == "" && g.Unsteady != "" {
		return b.Errorf("calendar", "auto goes by the rate, but %s; list the features, as in [hour, weekday]", g.Unsteady)
	} else if names[0] == "" {
		names = usualFeatures(g)
	}
	var spelled []string
	for _, name := range names {
		c.features, spelled = append(c.features, features[name]), append(spelled, string(name))
	}
	context, future := b.stepAxes(0)
	rows := batch.Axis{Name: batch.Feature, Size: len(names)}
	key := batch.Key{
		Name: "calendar", DType: tensor.Float32, Axes: []batch.Axis{rows, context}, Features: spelled,
		Meaning: fmt.Sprint(names), Remedy: "; list the features of calendar",
	}
	if c.keys = []batch.Key{key}; b.Windows.HasHorizon() {
		key.Name, key.Axes = "future_calendar", []batch.Axis{rows, future}
		c.keys = append(c.keys, key)
	}
	c.tables.Store(&map[tableKey]*table{})
	return b.add("calendar", batch.OfRecord, c)
}

const (
	tableSteps   = 2048 // a power of two
	maxTables    = 512
	recentTables = 16
)

// tableKey names tableSteps regular steps, by the instant of the first. Records on one grid share their tables.
type tableKey struct {
	zone          *time.Location
	period, first int64
}

type table struct {
	tableKey
	rows []float32 // one for each feature
}

type calendarColumn struct {
	keys     []batch.Key
	features []feature
	clocks   []source.Clock // by record, or one for all, which stays in the processor's cache
	errorf   recipe.Errorf

	tables atomic.Pointer[map[tableKey]*table] // replaced, and never changed
	recent [recentTables]atomic.Pointer[table] // quicker to search than the map
	adding sync.Mutex
}

func (c *calendarColumn) Keys() []batch.Key { return c.keys }

func (c *calendarColumn) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	at := &e.Places[0]
	if len(c.features) == 0 {
		return nil
	}
	c.write(w, batch.Cells[float32](row, 0)[at.Column:], row.Array(0), at.From+at.Skip, at.Kept)
	if len(c.keys) > 1 && !c.write(w, batch.Cells[float32](row, 1), row.Array(1), at.To, at.Horizon) {
		return noFutureTimes(w, c.errorf, "calendar")
	}
	return nil
}

// write fills the start of each row of dst with n steps from one on. It reports false if their times are unknown.
func (c *calendarColumn) write(w *batch.Worker, dst []float32, a *batch.Array, from, n int64) bool {
	t, clock := &w.Frames[0].Timeline, &c.clocks[min(int(w.Number), len(c.clocks)-1)]
	for n > 0 && clock.IsEven(t, from+n) && t.Period.Den == 1 && t.Period.Num < period.Farthest/tableSteps {
		zero := clock.Start + t.Offset
		step := zero/t.Period.Num + t.StartIndex + from // counted from about 1970
		skip, recent := step&(tableSteps-1), &c.recent[uint64(step)/tableSteps%recentTables]
		key := tableKey{clock.Zone, t.Period.Num, zero + (t.StartIndex+from-skip)*t.Period.Num}
		found := recent.Load()
		if found == nil || found.tableKey != key {
			if found = c.table(w, key); found == nil {
				break
			}
			recent.Store(found)
		}
		taken := min(n, tableSteps-skip)
		for f := range int64(len(c.features)) {
			if to, steps := dst[f*a.Width:][:taken], found.rows[f*tableSteps+skip:][:taken]; a.IsLent {
				kernel.Send(to, steps)
			} else {
				copy(to, steps)
			}
		}
		dst, from, n = dst[taken:], from+taken, n-taken
	}
	if n == 0 {
		return true
	}
	times := signal.Sized(&w.Int64, n)
	areKnown := clock.Times(times, t, from)
	c.compute(dst, a.Width, clock, times)
	return areKnown
}

func (c *calendarColumn) compute(dst []float32, width int64, clock *source.Clock, times []int64) {
	for i, micros := range times {
		local := time.UnixMicro(clock.Wall(micros)).UTC()
		for f, each := range c.features {
			dst[int64(f)*width+int64(i)] = float32(float64(each.index(local))/each.most - 0.5)
		}
	}
}

// table returns nil if there are too many.
func (c *calendarColumn) table(w *batch.Worker, key tableKey) *table {
	if tables := *c.tables.Load(); tables[key] != nil || len(tables) >= maxTables {
		return tables[key]
	}
	made, times := &table{key, make([]float32, len(c.features)*tableSteps)}, signal.Sized(&w.Int64, tableSteps)
	for i := range times {
		times[i] = int64(i) * key.period
	}
	c.compute(made.rows, tableSteps, &source.Clock{Start: key.first, Zone: key.zone}, times)
	c.adding.Lock()
	defer c.adding.Unlock()
	tables := maps.Clone(*c.tables.Load())
	tables[key] = made
	c.tables.Store(&tables)
	return made
}
