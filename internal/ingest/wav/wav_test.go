package wav

import (
	"encoding/binary"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

// stereo returns three frames of 16 bits after a chunk of odd size, with this format tag and declared size.
func stereo(tag uint16, declared uint32) string {
	file := []byte("RIFF\x00\x00\x00\x00WAVELIST\x03\x00\x00\x00abc\x00fmt \x10\x00\x00\x00")
	for _, part := range []any{[]uint16{tag, 2}, []uint32{44100, 4 * 44100}, []uint16{4, 16}, []byte("data"), declared, []int16{1, -1, 2, -2, 3, -3}} {
		file, _ = binary.Append(file, binary.LittleEndian, part)
	}
	return string(file)
}

func read(t testing.TB, file string, keepPartial bool) rawtest.Result {
	return rawtest.Read(t, Format{}, rawtest.Files{"a.wav": file}, "a.wav", raw.Options{KeepPartial: keepPartial})
}

func TestDeclaredLengths(t *testing.T) {
	const whole = "audio_0: 1 2 3; audio_1: -1 -2 -3"
	record := read(t, stereo(tagPCM, 12)+"LIST\x00\x00\x00\x00", false).Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), whole)
	rawtest.Equal(t, record.Channels[0].Axis.Period, "{10000 441}")

	streamed := read(t, stereo(tagPCM, unknownSize), false)
	rawtest.Equal(t, rawtest.Channels(t, streamed.Only(t)), whole)
	rawtest.Contains(t, streamed.Notes, "run to the end of the file")

	rawtest.Contains(t, read(t, stereo(tagPCM, 400), false).Err, "has 12 bytes", "calls for 400", "--keep-partial")
	rawtest.Equal(t, rawtest.Channels(t, read(t, stereo(tagPCM, 400), true).Only(t)), whole)
}

func TestWhatIsRefused(t *testing.T) {
	rawtest.Contains(t, read(t, stereo(0x55, 12), false).Err, "byte 24", "compressed")
	rawtest.Contains(t, read(t, stereo(tagFloat, 12), false).Err, "16 bits")
	rawtest.Contains(t, read(t, stereo(tagPCM, 12)[:50], false).Err, "without a data chunk")
	rawtest.Contains(t, read(t, "RIFF\x3c"+stereo(tagPCM, 0)[5:], false).Err, "no samples")
	rawtest.Contains(t, read(t, "ID3", false).Err, "byte 0")
}

func FuzzFile(f *testing.F) {
	f.Add(stereo(tagPCM, 12))
	f.Add("RF64\xff\xff\xff\xffWAVEds64\x10\x00\x00\x00________\x08\x00\x00\x00\x00\x00\x00\x00" + stereo(tagPCM, unknownSize)[12:])
	f.Fuzz(func(t *testing.T, file string) { read(t, file, true).CheckSound(t) })
}
