package units

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

var expressions = []string{
	"", " ", "1", "1.0", "2", "2*m", "2m", "m2", "m/s**2", "m s^-2", "1/min", "s*kg", "degC/s", "degC**2", "mdegC", "°C", "°/s",
	"%", "%/min", "‰", "µV", "m²", "m⁻¹", "m/s/s", "m**0.5", "m**(1/3)", "m**-1.5", "m**1e7", "m**2**2", "m**0", "m**s", "(m)", "(m",
	"m)", "m(s)", "m per s", " mV ", "m/m", "m/meter", "m,s", "m//s", "-m", "+m", "m+m", "m-s", "m*", "/s", "nan", "inf", "dB",
	"dB/m", "square meter", "m squared", "cubic feet", "m·s", "m×s", "m.s", "[m]", "dimensionless*m", "l/(min*m^2)", "kg/m s",
	"V/Hz**0.5", "beat/min", "bpm", "breath", "brpm", "mv", "NU", "years", "kkm", "1/0",
}

func TestLongFormAgreesWithPint(t *testing.T) {
	spellings := slices.Sorted(maps.Keys(names().units))
	texts := slices.Concat(expressions, spellings)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for _, spelling := range spellings {
		prefix := names().prefixes[random.IntN(len(names().prefixes))].spelling
		texts = append(texts, spelling+"s", prefix+spelling, pick("m", "k", "u", "c", "d", "p")+spelling+pick("", "s"),
			spelling+pick("*", "/", " / ", "**2/", "^-1*")+pick(spellings...))
	}
	path := filepath.Join(t.TempDir(), "texts.json")
	encoded, _ := json.Marshal(texts)
	require.NoError(t, os.WriteFile(path, encoded, 0o644))
	var want []string
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/pint_oracle.py", path), &want))
	for i, text := range texts {
		if got, _ := LongForm(text); got != want[i] {
			t.Errorf("LongForm(%q) = %q, Pint gives %q", text, got, want[i])
		}
	}
}

func TestInterpret(t *testing.T) {
	for text, want := range map[string]string{
		"mv": "millivolt", "uV": "microvolt", "UV": "microvolt", "Deg C": "degree_Celsius", "mm Hg": "millimeter_Hg",
		"NU": "dimensionless", "pm": "1 / minute", "m/s2": "meter / second ** 2", "W m-2": "watt / meter ** 2", "BPM": "bpm",
		"cmH2O": "centimeter_H2O", "%": "percent", "": "", "-": "", "C": "", "g": "", "N/A": "", "widgets": "",
		"RN": "", "GT": "", "PA": "", "PJ": "petajoule", "MW": "megawatt", "GPa": "gigapascal", "fT": "femtotesla",
	} {
		if got, ok := Interpret(text); got != want || ok != (want != "") {
			t.Errorf("Interpret(%q) = %q, %v, want %q", text, got, ok, want)
		}
	}
	for spelling := range habits {
		if _, ok := Interpret(spelling); !ok {
			t.Errorf("%q is listed but not understood", spelling)
		}
	}
}

func FuzzLongFormReadsBack(f *testing.F) {
	for _, text := range expressions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if long, ok := Interpret(text); ok && len(long) <= maxLength {
			if _, ok := LongForm(long); !ok {
				t.Errorf("%q gives %q, which does not parse", text, long)
			}
		}
	})
}

func TestConversion(t *testing.T) {
	for _, c := range []struct {
		from, to       string
		factor, offset float64
	}{
		{"mV", "uV", 1000, 0}, {"uV", "V", 1e-6, 0}, {"degC", "degF", 1.8, 32}, {"K", "degC", 1, -273.15}, {"m/s", "km/h", 3.6, 0},
		{"kWh", "MJ", 3.6, 0}, {"mmHg", "kPa", 0.133322387415, 0}, {"cm**2", "m**2", 1e-4, 0}, {"dB", "dB", 1, 0},
		{"mV", "degC", 0, 0}, {"dB", "percent", 0, 0}, {"m", "m**2", 0, 0},
	} {
		from, _ := LongForm(c.from)
		to, _ := LongForm(c.to)
		if factor, offset, ok := Conversion(from, to); factor != c.factor || offset != c.offset || ok != (c.factor != 0) {
			t.Errorf("%s to %s is × %v + %v (%v), want × %v + %v", c.from, c.to, factor, offset, ok, c.factor, c.offset)
		}
	}
}
