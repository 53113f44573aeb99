package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// sensorLog returns a CSV file of an office over three days, with a row a minute and an outage of one sensor.
func sensorLog(random *rand.Rand) []byte {
	const (
		minutes                = 3 * 24 * 60
		outageStart, outageEnd = 1500, 1520
	)
	start := time.Date(2024, time.March, 4, 0, 0, 0, 0, time.UTC)
	log := []byte("date,temperature,humidity,co2,occupied\n")
	warmth, co2 := 0.0, 420.0
	for minute := range minutes {
		now := start.Add(time.Duration(minute) * time.Minute)
		occupied := 0.0
		if hour := now.Hour(); hour >= 8 && hour < 18 && hour != 12 {
			occupied = 1
		}
		warmth += (2*occupied - warmth) / 60
		co2 += (420+600*occupied-co2)/45 + 2*random.NormFloat64()
		daylight := -math.Cos(2 * math.Pi * float64(minute) / (24 * 60))
		humidity := fmt.Sprintf("%.1f", 40-3*daylight+warmth+0.2*random.NormFloat64())
		if minute >= outageStart && minute < outageEnd {
			humidity = ""
		}
		temperature := 20 + 0.6*daylight + warmth + 0.03*random.NormFloat64()
		log = fmt.Appendf(log, "%s,%.2f,%s,%.0f,%.0f\n", now.Format(time.DateTime), temperature, humidity, co2, occupied)
	}
	return log
}
