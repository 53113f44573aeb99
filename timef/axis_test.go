package timef

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
)

func TestRegularAxesAgreeWithExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(bits int) int64 { return random.Int64N(1 << (1 + random.IntN(bits))) }
	for range 20_000 {
		axis := Axis{Kind: AxisRegular, Period: Period{Den: 1 + upTo(40)}, StartIndex: upTo(40), Offset: upTo(60)}
		axis.Period.Num = axis.Period.Den + upTo(50)
		num, den, step, time := big.NewInt(axis.Period.Num), big.NewInt(axis.Period.Den), upTo(50), upTo(62)

		want := big.NewInt(axis.StartIndex + step)
		if want.Div(want.Mul(want, num), den).Add(want, big.NewInt(axis.Offset)); !want.IsInt64() {
			want.SetInt64(math.MaxInt64)
		}
		if got := axis.TimeOf(step); got != want.Int64() {
			t.Fatalf("%+v: step %d is at %d, want %s", axis, step, got, want)
		}
		want.SetInt64(axis.Offset - time)
		want.Div(want.Mul(want, den), num).Neg(want).Sub(want, big.NewInt(axis.StartIndex)) // ceil(x) is -floor(-x)
		if got := axis.StepAt(time); got != want.Int64() {
			t.Fatalf("%+v: the first step from %d is %d, want %s", axis, time, got, want)
		}
	}
}

func TestRates(t *testing.T) {
	for hertz, want := range map[string]string{"500": "500Hz", "44100": "44100Hz", "1/2": "2s", "1/60": "1min", "1/7200": "2h", "1/86400": "1d", "1000000": "1000000Hz"} {
		rate, _ := new(big.Rat).SetString(hertz)
		if period, err := PeriodOfRate(rate); err != nil || RegularAxis(period).Rate() != want {
			t.Errorf("%s Hz is %s, want %s (%v)", hertz, RegularAxis(period).Rate(), want, err)
		}
	}
	for _, hertz := range []string{"0", "-1", "1000001", "1e-20"} {
		rate, _ := new(big.Rat).SetString(hertz)
		_, err := PeriodOfRate(rate)
		testenv.WantError(t, err, ErrInvalid, "Hz")
	}
}

func TestStepsWithinAWindow(t *testing.T) {
	values := ValuesOf(tensor.Zeros(tensor.Int8, 5))
	for _, axis := range []*Axis{
		IrregularAxis([]int64{3, 7, 7, 8, 20}), {Kind: AxisRegular, Period: Period{10, 3}, StartIndex: 1, Offset: 2},
	} {
		times, _ := axis.Times(t.Context(), 0, 5)
		before := func(time int64) (n int64) {
			for n < 5 && times[n] < time {
				n++
			}
			return n
		}
		for from := int64(-2); from < 24; from++ {
			for to := from; to < 24; to++ {
				start, end, err := (&Signal{Axis: axis, Values: values}).Steps(t.Context(), Window{from, to})
				if start != before(from) || end != before(to) || err != nil {
					t.Fatalf("[%d, %d) of %v is steps [%d, %d): %v", from, to, times, start, end, err)
				}
			}
		}
	}
	_, _, err := (&Signal{Axis: OrdinalAxis(), Values: values}).Steps(t.Context(), Window{0, 1})
	testenv.WantError(t, err, ErrInvalid, "no times")
}
