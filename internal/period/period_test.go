package period

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var steps = map[string]string{
	"24h": "24h", "1.5d": "36h", "1w2d": "9d", "1min": "1min", "10_minutes": "10min", "half_hourly": "30min", "4_seconds": "4s", "30T": "30min", "H": "1h", "1h30min": "90min", "0.5s": "500ms", "010s": "10s",
	"64Hz": "15625us", "360 Hz": "360Hz", "44.1kHz": "44100Hz", "1/3s": "3Hz", "W-SUN": "7d", "B": "1bd", "M": "1mo", "MS": "1mo", "ms": "1ms", "QS-JAN": "3mo", "A-DEC": "1y", "24 months": "2y",
}

func TestParse(t *testing.T) {
	for text, want := range steps {
		if step, err := Parse(text); err != nil || step.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, step, err, want)
		}
	}
	for _, text := range []string{"", "5", "1m", "0s", "Hz", "1.5mo", "1mo1d", "10ns", "BH", "sometimes", "-1h", "1/0s"} {
		if step, err := Parse(text); err == nil {
			t.Errorf("%q gives %v", text, step)
		}
	}
}

func TestLocalDays(t *testing.T) {
	berlin, _ := Zone("Europe/Berlin")
	origin := time.Date(2024, 3, 30, 0, 0, 0, 0, berlin).UnixMicro()
	for text, hours := range map[string]int64{"1d": 47, "24h": 48, "1w": 14*24 - 1, "1mo": 61*24 - 1} {
		step, _ := Parse(text)
		local := step.In(berlin)
		if got := local.At(origin, 2); got != origin+hours*Hour || local.Nearest(origin, got) != 2 || local.At(got, -2) != origin {
			t.Errorf("two steps of %s last %d hours, want %d", text, (got-origin)/Hour, hours)
		}
	}
	day, _ := Parse("1d")
	if day.IsCalendar() || day.At(origin, 2) != origin+2*Day {
		t.Error("a day without a zone is not 24 hours")
	}
	if axis, _ := day.In(berlin).Axis(&origin, 5); axis.CalendarStep != "1d" || axis.Last != 95*Hour {
		t.Errorf("local days have the axis %+v", axis)
	}
}

func TestZone(t *testing.T) {
	for name, want := range map[string]int64{"+02:00": 120, "UTC-0330": -210, "+5": 300, "utc": 0, "Asia/Tokyo": 540} {
		if zone, err := Zone(name); err != nil || Wall(0, zone) != want*Minute {
			t.Errorf("%s gives %v, %v", name, zone, err)
		}
	}
	for _, name := range []string{"Local", "+25:00", "Berlin"} {
		_, err := Zone(name)
		assert.Error(t, err, name)
	}
}
