package table

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
)

var zoneNames = wordSet(`tz tzcd tzname tzid timezone timezonename timezoneid zone zeitzone
	utcoffset gmtoffset tzoffset timezoneoffset timeoffset offset`)

var (
	// plainlyOffset matches +0530 and -0500, which no program writes for a number.
	plainlyOffset = regexp.MustCompile(`^(\+\d|-0)\d{3}$`)
	inHours       = regexp.MustCompile(`offset(h|hrs?|hours)$`)
)

// findZone sets what the table says of the zone of a clock's times.
func (t *schema) findZone(k *clock) {
	k.zone, k.zoneColumn = t.zone, -1
	for _, c := range k.columns {
		column := &t.columns[c]
		stated := stamp.ZoneIn(column.Name+" "+column.Unit, t.zone)
		if stated == nil || column.Frame == stamp.UTC {
			continue
		}
		k.zone = stated
		return
	}
	for c, column := range t.columns {
		name := inHours.ReplaceAllString(squash(column.Name), "offset")
		if !zoneNames[name] || t.dropped[c] || t.named[c] || t.asText[c] || t.hasSeriesInCells() {
			continue
		}
		// "zone" and "offset" mean much else, so their cells must be zones beyond doubt.
		text, saysTime := string(t.typical(c)), name != "zone" && name != "offset"
		isZone := stamp.StatedZone(text, t.zone) != nil
		switch isNumber := t.classOf(c) == classNumber && !plainlyOffset.MatchString(text); {
		case isNumber && saysTime && name != "timeoffset":
			isZone = strings.HasSuffix(name, "offset") || isZone && len(text) == len("-1000")
		case isNumber || !saysTime && (text == "WEST" || text == "WET"):
			isZone = false
		case saysTime && len(text) >= 3 && len(text) <= 4 && text == strings.ToUpper(text): // an abbreviation
			isZone = true
		}
		if isZone {
			k.zoneColumn = c
		}
	}
}

// settleZone keeps what the table says of the zone only for stamps that lack one, and checks it against --timezone.
func (t *schema) settleZone(k *clock, example []byte) error {
	name := t.columns[k.columns[0]].Name
	if s, ok := k.layout.In(nil).Parse(example); !ok || s.Frame != stamp.Zoneless {
		k.zone, k.zoneColumn = t.zone, -1
		k.layout = k.layout.In(t.zone)
		return nil
	}
	switch s, _ := k.layout.Parse(example); {
	case k.zoneColumn >= 0:
		k.frame = stamp.UTC
		k.notef("the zone of the times is taken from %s (--drop)", t.columns[k.zoneColumn].Name)
	case k.zone == t.zone:
	case t.zone != nil && !agreeAllYear(k.zone, t.zone, s.Micros):
		return fmt.Errorf("column %s: its name says that the times are in %s, but --timezone says %s; leave the flag out, or rename the column if it is wrong",
			name, k.zone, t.zone)
	default:
		k.notef("the times are in %s, as the name %s says", k.zone, name)
	}
	return nil
}

func agreeAllYear(a, b *time.Location, from int64) bool {
	later := from + 182*stamp.Day
	return period.Wall(from, a) == period.Wall(from, b) && period.Wall(later, a) == period.Wall(later, b)
}

// rowZones reads the times of a table that gives each row's zone in a column.
type rowZones struct {
	layouts map[string]*stamp.Layout
	// named are the zones that cells have named in full.
	named []*time.Location
}

// layoutOf returns the layout for a row, or an error if its zone is not known.
func (z *rowZones) layoutOf(p *plan, b *Block, row int) (*stamp.Layout, error) {
	text := b.Cell(row, p.clock.zoneColumn)
	if layout, known := z.layouts[string(text)]; known {
		return layout, nil
	}
	zone := stamp.StatedZone(string(text), p.zone)
	if len(text) == 0 || zone == nil && cell.MarksOf(text) != 0 {
		zone = p.zone
	}
	if zone == nil {
		return nil, p.cellError(b, row, p.clock.zoneColumn, "%s is no clear zone; name the zone with --timezone, such as America/Chicago, "+
			"or leave the column out with --drop", cell.Quote(text))
	}
	if z.layouts == nil {
		z.layouts = map[string]*stamp.Layout{}
	}
	if z.layouts[string(text)] = p.clock.layout.In(zone); bytes.Contains(text, []byte("/")) {
		z.named = append(z.named, zone)
	}
	return z.layouts[string(text)], nil
}

// offsets follows how far the clocks of a series are ahead of UTC.
type offsets struct {
	// marks has the first row and those around the first changes, and last the latest row.
	marks []stamp.Mark
	last  stamp.Mark
}

func (o *offsets) add(mark stamp.Mark) {
	const most = 64
	if o.marks == nil {
		o.marks = []stamp.Mark{mark}
	} else if mark.Offset != o.last.Offset && len(o.marks) < most {
		o.marks = append(o.marks, o.last, mark)
	}
	o.last = mark
}
