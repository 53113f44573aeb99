package demo

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
)

const (
	subjects     = 4
	eegHertz     = 100
	epochSeconds = 30
	toneSeconds  = 2 // from one tone to the next
)

// electrodes gives each its share of the brain's signal.
var electrodes = []struct {
	name  string
	share float64
}{{"Fz", 0.6}, {"Cz", 1}, {"Pz", 1.3}}

// hypnogram is a night of half an hour. Each stage has a rhythm, whose height is in microvolts.
var hypnogram = []struct {
	stage         string
	epochs        int
	hertz, height float64
}{{"W", 12, 10, 15}, {"N1", 4, 6, 15}, {"N2", 12, 13, 20}, {"N3", 12, 1.5, 70}, {"REM", 10, 5, 10}, {"W", 8, 10, 15}, {"?", 2, 0, 0}}

// responses are the waves that follow a tone, in microvolts.
var responses = map[string][]wave{"common": {{0.1, 0.02, -8}}, "rare": {{0.1, 0.02, -8}, {0.3, 0.06, 25}}}

// nightFiles returns an EDF file for each subject, a table of their stages and one of the tones that they heard before
// they fell asleep, by path.
func nightFiles(random *rand.Rand) map[string][]byte {
	files := map[string][]byte{}
	stages, tones := []byte("subject,onset,duration,stage\n"), []byte("subject,onset,tone\n")
	for i := range subjects {
		name, second := fmt.Sprintf("s%d", i+1), 0
		var body []byte
		for part, p := range hypnogram {
			stages = fmt.Appendf(stages, "%s,%d,%d,%s\n", name, second, p.epochs*epochSeconds, p.stage)
			for range p.epochs * epochSeconds {
				var response []wave
				if part == 0 && second%toneSeconds == 1 {
					tone := "common"
					if random.IntN(5) == 0 {
						tone = "rare"
					}
					response, tones = responses[tone], fmt.Appendf(tones, "%s,%d,%s\n", name, second, tone)
				}
				body = appendSecond(body, random, response, p.hertz, p.height)
				second++
			}
		}
		files["raw/night/"+name+".edf"] = append(edfHeader(second), body...)
	}
	files["raw/stages.csv"], files["raw/tones.csv"] = stages, tones
	return files
}

// appendSecond adds a data record, in tenths of a microvolt.
func appendSecond(body []byte, random *rand.Rand, response []wave, hertz, height float64) []byte {
	var brain [eegHertz]float64
	phase := random.Float64()
	for step := range brain {
		seconds := float64(step) / eegHertz
		brain[step] = height*math.Sin(2*math.Pi*(hertz*seconds+phase)) + sumOf(response, seconds)
	}
	for _, electrode := range electrodes {
		for _, value := range brain {
			level := int16(math.Round(10 * (electrode.share*value + 4*random.NormFloat64())))
			body = binary.LittleEndian.AppendUint16(body, uint16(level))
		}
	}
	return body
}

func edfHeader(seconds int) []byte {
	header := fmt.Appendf(nil, "%-8d%-160s04.03.2423.00.00%-52d%-8d%-8d%-4d", 0, "", 256*(len(electrodes)+1), seconds, 1, len(electrodes))
	for _, electrode := range electrodes {
		header = fmt.Appendf(header, "%-16s", electrode.name)
	}
	// These are the transducer, the unit, the physical and the digital range, the filter, the rate and a reserve.
	for _, field := range []struct {
		width int
		value any
	}{{80, ""}, {8, "uV"}, {8, -3000}, {8, 3000}, {8, -30000}, {8, 30000}, {80, ""}, {8, eegHertz}, {32, ""}} {
		for range electrodes {
			header = fmt.Appendf(header, "%-*v", field.width, field.value)
		}
	}
	return header
}
