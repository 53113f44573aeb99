package demo

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
)

const (
	ecgRecords = 40
	ecgHertz   = 250
	ecgSteps   = 10 * ecgHertz
)

// leads gives each lead the share of the heart's signal that it sees.
var leads = []struct {
	name  string
	share float64
}{
	{"I", 0.6}, {"II", 1}, {"III", 0.4}, {"aVR", -0.8}, {"aVL", 0.1}, {"aVF", 0.7},
	{"V1", -0.5}, {"V2", -0.2}, {"V3", 0.5}, {"V4", 1.2}, {"V5", 1.1}, {"V6", 0.8},
}

var rhythms = []struct {
	name      string
	perMinute float64
}{{"normal", 72}, {"slow", 48}, {"fast", 115}}

// waves are the P, Q, R, S and T of a beat, in seconds from the R peak and in millivolts.
var waves = []struct{ at, width, height float64 }{
	{-0.16, 0.025, 0.12}, {-0.03, 0.008, -0.1}, {0, 0.011, 1.1}, {0.03, 0.009, -0.22}, {0.22, 0.045, 0.28},
}

// ecgFiles returns WFDB records, a table of their labels and one of questions, by path.
func ecgFiles(random *rand.Rand) map[string][]byte {
	files := map[string][]byte{}
	labels, questions := []byte("record,patient,age,sex,rhythm,fold\n"), []byte("record,prompt,answer\n")
	for i := range ecgRecords {
		name, patient, rhythm := fmt.Sprintf("ecg%03d", i), i/2, rhythms[i%len(rhythms)]
		perMinute := rhythm.perMinute * (0.93 + 0.14*random.Float64())
		header := fmt.Appendf(nil, "%s %d %d %d\n", name, len(leads), ecgHertz, ecgSteps)
		body, checksums := heartbeats(random, perMinute)
		for j, lead := range leads {
			first := int16(binary.LittleEndian.Uint16(body[2*j:]))
			header = fmt.Appendf(header, "%s.dat 16 1000(0)/mV 16 0 %d %d 0 %s\n", name, first, checksums[j], lead.name)
		}
		files["raw/ecg/"+name+".hea"], files["raw/ecg/"+name+".dat"] = header, body
		labels = fmt.Appendf(labels, "%s,p%02d,%d,%c,%s,%d\n", name, patient, 25+patient*37%60, "FM"[patient%2], rhythm.name, patient%5+1)
		questions = fmt.Appendf(questions, "%s,What is the heart rate?,About %.0f beats a minute.\n", name, perMinute)
	}
	files["raw/labels.csv"], files["raw/questions.csv"] = labels, questions
	return files
}

// heartbeats returns frames of 16-bit microvolts, and each lead's checksum.
func heartbeats(random *rand.Rand, perMinute float64) (body []byte, checksums []int16) {
	checksums = make([]int16, len(leads))
	period := 60 / perMinute
	phase, size := period*random.Float64(), 0.8+0.4*random.Float64()
	for step := range ecgSteps {
		seconds := float64(step) / ecgHertz
		heart := 0.0
		for _, wave := range waves {
			distance := math.Remainder(seconds+phase-wave.at, period) / wave.width
			heart += size * wave.height * math.Exp(-distance*distance/2)
		}
		breathing := 0.04 * math.Sin(1.6*(seconds+phase))
		for j, lead := range leads {
			level := int16(math.Round(1000 * (lead.share*heart + breathing + 0.008*random.NormFloat64())))
			body = binary.LittleEndian.AppendUint16(body, uint16(level))
			checksums[j] += level
		}
	}
	return body, checksums
}
