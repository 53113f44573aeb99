package numpy

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

func npy(dtype, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", dtype, shape)
	file, err := binary.Append([]byte(magic+"\x01\x00"+string([]byte{byte(len(header)), 0})+header), binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return string(file)
}

// npz takes names and contents in turn.
func npz(members ...string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for i := 0; i < len(members); i += 2 {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: members[i] + ".npy"})
		_, _ = member.Write([]byte(members[i+1]))
	}
	_ = archive.Close()
	return file.String()
}

var (
	six       = []int16{0, 1, 2, 3, 4, 5}
	matrix    = npy("<i2", "2, 3", six)
	twoLabels = npy("|S3", "2,", []byte("catox\x00"))
)

func describe(t *testing.T, result rawtest.Result) string {
	t.Helper()
	if result.Err != nil {
		return result.Err.Error()
	}
	var lines []string
	for _, record := range result.Records {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(rawtest.Channels(t, record), " ", record.Fields, " ", record.Split)))
	}
	return strings.Join(lines, " | ")
}

func TestWhatTheAxesMean(t *testing.T) {
	read := func(files rawtest.Files, axes string) string {
		return describe(t, rawtest.Read(t, Format{}, files, "X_test.npy", raw.Options{Axes: axes}))
	}
	alone, labelled := rawtest.Files{"X_test.npy": matrix}, rawtest.Files{"X_test.npy": matrix, "y_test.npy": twoLabels}
	rawtest.Equal(t, read(alone, ""), "dim_0: 0 1 2; dim_1: 3 4 5 [] test")
	rawtest.Equal(t, read(alone, "time,channel"), "dim_0: 0 3; dim_1: 1 4; dim_2: 2 5 [] test")
	rawtest.Equal(t, read(alone, "time,record"), "dim_0: 0 3 [] test | dim_0: 1 4 [] test | dim_0: 2 5 [] test")
	rawtest.Equal(t, read(labelled, ""), "dim_0: 0 1 2 [{label cat}] test | dim_0: 3 4 5 [{label ox}] test")
	rawtest.Equal(t, read(labelled, "time,channel"), "dim_0: 0 3; dim_1: 1 4; dim_2: 2 5; label: cat ox [] test")
	rawtest.Contains(t, read(labelled, "time,record"), "y_test of shape (2) fit neither")
	rawtest.Contains(t, read(alone, "time"), "--axes time does not fit")
	rawtest.Contains(t, CheckAxes("record,channel"), "--axes lists time")
}

func TestArchives(t *testing.T) {
	read := func(members ...string) string {
		return describe(t, rawtest.Read(t, Format{}, rawtest.Files{"a.npz": npz(members...)}, "a.npz", raw.Options{}))
	}
	oneHot, rate := npy("|u1", "2, 4", []byte{0, 1, 0, 0, 1, 0, 1, 0}), npy("<f8", "", 2.5)
	rawtest.Equal(t, read("x_val", matrix, "y_val", oneHot, "classes", twoLabels),
		"dim_0: 0 1 2 [{label [1]}] validation | dim_0: 3 4 5 [{label [0 2]}] validation")
	rawtest.Equal(t, read("data", matrix, "subject", twoLabels, "labels", npy("<i8", "2, 1", []int64{7, -1}), "fs", rate),
		"dim_0: 0 1 2 [{subject cat} {fs 2.5} {label 7}] | dim_0: 3 4 5 [{subject ox} {fs 2.5} {label -1}]")
	rawtest.Equal(t, read("x", npy("<i2", "3,", six[:3]), "y", npy("<i2", "3,", six[3:])), "x: 0 1 2; y: 3 4 5 []")
	rawtest.Contains(t, read("X", npy("|O", "2,", six)), "array X: it holds pickled Python objects")
	damaged := strings.Replace(npz("X", matrix), "\x04\x00\x05", "\x04\x00\x06", 1)
	rawtest.Contains(t, rawtest.Read(t, Format{}, rawtest.Files{"a.npz": damaged}, "a.npz", raw.Options{}).Err, "array X", "checksum")
}

func TestWideIntegers(t *testing.T) {
	read := func(value int64, round bool) rawtest.Result {
		return rawtest.Read(t, Format{}, rawtest.Files{"a.npy": npy("<i8", "2,", []int64{-1, value})}, "a.npy", raw.Options{RoundIntegers: round})
	}
	rawtest.Equal(t, read(1<<31-1, false).Only(t).Channels[0].DType, "int32")
	rawtest.Equal(t, rawtest.Channels(t, read(1<<60, false).Only(t)), "dim_0: -1 1.152921504606847e+18")
	rawtest.Contains(t, read(1<<53+1, false).Err, "9007199254740993", "--round-integers")
	rawtest.Contains(t, read(1<<53+1, true).Notes, "rounded")
}

func TestShortBody(t *testing.T) {
	files := rawtest.Files{"a.npy": matrix[:len(matrix)-1]}
	rawtest.Contains(t, rawtest.Read(t, Format{}, files, "a.npy", raw.Options{}).Err, "has 11 bytes", "calls for 12", "--keep-partial")
	rawtest.Equal(t, describe(t, rawtest.Read(t, Format{}, files, "a.npy", raw.Options{KeepPartial: true})), "dim_0: 0 1 2 []")
}

func FuzzArrays(f *testing.F) {
	f.Add(matrix, twoLabels)
	f.Add(strings.Replace(npy(">f2", "1, 3, 2", six), "False", "True ", 1), npy("<U1", "1, 1", []int32{'a'}))
	f.Add(npy("<u8", "1,", []int64{-1}), npy("|b1", "", true))
	f.Fuzz(func(t *testing.T, series, labels string) {
		files := rawtest.Files{"X.npy": series, "y.npy": labels, "a.npz": npz("X", series, "y", labels, "other", labels)}
		rawtest.Read(t, Format{}, files, "X.npy", raw.Options{KeepPartial: true}).CheckSound(t)
		rawtest.Read(t, Format{}, files, "a.npz", raw.Options{}).CheckSound(t)
	})
}
