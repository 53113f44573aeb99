package filter

import "math"

// sinPi returns sin(πx). The last bit of [math.Sin] depends on whether the processor fuses products with sums.
func sinPi(x float64) float64 {
	turns := math.Round(x)
	angle := float64(math.Pi * (x - turns))
	square := float64(angle * angle)
	series := 1.0
	for k := 12; k > 0; k-- {
		series = 1 - float64(series*square)/float64(2*k*(2*k+1))
	}
	if math.Mod(turns, 2) != 0 {
		series = -series
	}
	return float64(angle * series)
}

func cosPi(x float64) float64 { return sinPi(0.5 - math.Abs(x)) }
