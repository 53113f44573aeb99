package units

import (
	"regexp"
	"strings"
)

// habits are spellings found in recordings, in lower case and without spaces. They go before Pint's reading,
// which would take "pm" for picometres and "au" for the distance to the sun. Those with â, î or U+FFFD are what µ and °
// become when UTF-8 is read as Windows-1252, or the reverse.
var habits = func() map[string]string {
	spellings := map[string]string{
		"dimensionless": "nu au a.u. a.u arb arb.u. adu boolean bool unitless ratio ph",
		"V":             "v volts",
		"mV":            "mv millivolts mvolt mvolts",
		"uV":            "uv µv μv microvolts uvolt uvolts microv âµv î¼v \uFFFDv ƒêv",
		"nV":            "nv",
		"degC":          "degc deg.c °c ºc ℃ cel celsius degreec degree_c degrees_c deg_c degrees_celsius degreesc degreescelsius centigrade â°c âºc \uFFFDc",
		"degF":          "degf deg.f °f ºf ℉ fahrenheit degreef degree_f degrees_f degreesf degreesfahrenheit â°f \uFFFDf",
		"deg":           "º â°",
		"K":             "degk degree_k degrees_k",
		"deg/s":         "dps º/s â°/s \uFFFD/s",
		"mmHg":          "mmhg mm[hg]",
		"cmH2O":         "cmh2o cmh20 cm[h2o]",
		"bpm":           "bpm b/min",
		"1/min":         "pm /min brpm breaths/min breath/min",
		"L/min":         "lpm l/min",
		"percent":       "pct percent %rh",
		"Hz":            "hz",
		"kHz":           "khz",
		"ohm":           "ohm ohms",
		"kohm":          "kohm kohms",
		"uS":            "umho \uFFFDmho âµmho",
		"kPa":           "kpa",
		"hPa":           "hpa",
		"kW":            "kw",
		"kWh":           "kwh",
		"km/h":          "kph kmh kmph",
	}
	habits := map[string]string{}
	for unit, list := range spellings {
		for spelling := range strings.FieldsSeq(list) {
			habits[spelling] = unit
		}
	}
	return habits
}()

// doubtful spellings parse, but in a data file as often mean something else: C is Celsius as well as coulomb,
// g is gravity as well as gram, MV is millivolts in capitals, and NA is no unit at all.
var doubtful = map[string]bool{
	"MV": true, "C": true, "F": true, "g": true, "G": true, "mG": true, "u": true, "U": true, "NA": true, "N/A": true, "na": true,
}

// farfetched finds the readings that an abbreviation in capitals gets by accident: RN is no ronnanewton, PA no
// petaampere, and GT no gigatesla.
var farfetched = regexp.MustCompile(`\b(quetta|ronna|yotta|zetta|quecto|ronto|yocto|zepto|atto|(exa|peta)(?:[^bjw]|$)|` +
	`(tera|giga|mega)(tesla|ampere|henry|farad|siemens|coulomb|kelvin|gauss|molar|poise|angstrom))`)

// barePower finds exponents written without a sign, as in "m/s2" and "W m-2".
var barePower = regexp.MustCompile(`(\pL)(-?[1-4])\b`)

// Interpret returns the long form of a unit as people write it in files, such as "mv", "deg C" or "m/s2".
// It reports false for text that is empty, unknown or ambiguous.
func Interpret(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if text == "" || doubtful[text] {
		return "", false
	}
	if unit, ok := habits[strings.ToLower(strings.ReplaceAll(text, " ", ""))]; ok {
		return LongForm(unit)
	}
	long, ok := LongForm(text)
	if !ok {
		long, ok = LongForm(barePower.ReplaceAllString(text, "$1**$2"))
	}
	if !ok || long != text && farfetched.MatchString(long) {
		return "", false
	}
	return long, true
}
