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

// A wave is a bump in a signal. Its place and width are in seconds.
type wave struct{ at, width, height float64 }

// sumOf returns the height of some waves at a time.
func sumOf(waves []wave, seconds float64) (sum float64) {
	for _, w := range waves {
		distance := (seconds - w.at) / w.width
		sum += w.height * math.Exp(-distance*distance/2)
	}
	return sum
}

// A beat has a code in WFDB's annotations, and waves in millivolts around its R peak.
type beat struct {
	code  uint16
	waves []wave
}

var (
	normalBeat      = beat{1, []wave{{-0.16, 0.025, 0.12}, {-0.03, 0.008, -0.1}, {0, 0.011, 1.1}, {0.03, 0.009, -0.22}, {0.22, 0.045, 0.28}}}
	ventricularBeat = beat{5, []wave{{0, 0.035, 1.3}, {0.16, 0.04, -0.5}}}
)

// ecgFiles returns WFDB records with their beats marked, a table of their labels and one of questions, by path.
func ecgFiles(random *rand.Rand) map[string][]byte {
	files := map[string][]byte{}
	labels, questions := []byte("record,patient,age,sex,rhythm,fold,findings\n"), []byte("record,prompt,answer\n")
	for i := range ecgRecords {
		name, patient, rhythm := fmt.Sprintf("ecg%03d", i), i/2, rhythms[i%len(rhythms)]
		perMinute := rhythm.perMinute * (0.93 + 0.14*random.Float64())
		header := fmt.Appendf(nil, "%s %d %d %d\n", name, len(leads), ecgHertz, ecgSteps)
		fourth, findings := normalBeat, rhythm.name
		if i%4 == 3 {
			fourth, findings = ventricularBeat, findings+";ectopic"
		}
		body, checksums, marks := heartbeats(random, perMinute, fourth)
		for j, lead := range leads {
			first := int16(binary.LittleEndian.Uint16(body[2*j:]))
			header = fmt.Appendf(header, "%s.dat 16 1000(0)/mV 16 0 %d %d 0 %s\n", name, first, checksums[j], lead.name)
		}
		files["raw/ecg/"+name+".hea"], files["raw/ecg/"+name+".dat"], files["raw/ecg/"+name+".atr"] = header, body, marks
		labels = fmt.Appendf(labels, "%s,p%02d,%d,%c,%s,%d,%s\n", name, patient, 25+patient*37%60, "FM"[patient%2], rhythm.name, patient%5+1, findings)
		questions = fmt.Appendf(questions, "%s,What is the heart rate?,About %.0f beats a minute.\n", name, perMinute)
	}
	files["raw/labels.csv"], files["raw/questions.csv"] = labels, questions
	return files
}

// heartbeats returns frames of 16-bit microvolts, each lead's checksum, and an annotation file.
func heartbeats(random *rand.Rand, perMinute float64, fourth beat) (body []byte, checksums []int16, marks []byte) {
	checksums = make([]int16, len(leads))
	period := 60 / perMinute
	phase, size := period*random.Float64(), 0.8+0.4*random.Float64()
	marked := 0
	for step := range ecgSteps {
		seconds := float64(step) / ecgHertz
		nearest, fromPeak := normalBeat, math.Remainder(seconds+phase, period)
		if math.Round((seconds+phase)/period) == 4 {
			nearest = fourth
		}
		if math.Round(fromPeak*ecgHertz) == 0 {
			marks, marked = binary.LittleEndian.AppendUint16(marks, nearest.code<<10|uint16(step-marked)), step
		}
		heart := size * sumOf(nearest.waves, fromPeak)
		breathing := 0.04 * math.Sin(1.6*(seconds+phase))
		for j, lead := range leads {
			level := int16(math.Round(1000 * (lead.share*heart + breathing + 0.008*random.NormFloat64())))
			body = binary.LittleEndian.AppendUint16(body, uint16(level))
			checksums[j] += level
		}
	}
	return body, checksums, append(marks, 0, 0)
}
