package values

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// peerDataset is a dataset as testdata/peers.py takes and gives it.
type peerDataset struct {
	Path    string        `json:"path"`
	Backend timef.Backend `json:"backend"`
	Signals []peerSignal  `json:"signals"`
}

type peerSignal struct {
	Spec    *timef.Spec `json:"spec"`
	Placed  []Placed    `json:"placed"`
	Bytes   []byte      `json:"bytes"`
	Strings []string    `json:"strings"`
	Valid   []bool      `json:"valid"`
	Offsets []int64     `json:"offsets"`
}

func askPeers(t *testing.T, job string, request, answer any) {
	t.Helper()
	data, err := json.Marshal(request)
	check(t, err)
	path := filepath.Join(t.TempDir(), "request.json")
	check(t, os.WriteFile(path, data, 0o600))
	check(t, json.Unmarshal(testenv.Python(t, "testdata/peers.py", job, path), answer))
}

func (ds *dataset) forPeers() peerDataset {
	out := peerDataset{Path: ds.path, Backend: ds.backend}
	for _, s := range ds.signals {
		values := block.VectorOf(s.values)
		valid := slices.Repeat([]bool{true}, s.values.Len())
		copy(valid, s.values.Validity())
		out.Signals = append(out.Signals, peerSignal{Spec: s.spec, Placed: s.placed, Bytes: values.Bytes, Strings: values.Strings, Valid: valid})
	}
	return out
}

func (p *peerDataset) dataset(t *testing.T) *dataset {
	t.Helper()
	ds := &dataset{path: p.Path, backend: p.Backend, files: listFiles(t, p.Path)}
	for _, s := range p.Signals {
		values := tensor.Zeros(s.Spec.DType.Tensor(), slices.Concat([]int{len(s.Valid)}, s.Spec.Shape)...)
		vector := block.VectorOf(values)
		vector.Copy(block.Vector{Bytes: s.Bytes, Strings: s.Strings})
		ds.signals = append(ds.signals, &signal{spec: s.Spec, values: values.WithValidity(s.Valid), placed: s.Placed})
	}
	if len(ds.signals) == 0 {
		t.Fatalf("%s has no signals", p.Path)
	}
	return ds
}

// listFiles describes a directory's files as a manifest would.
func listFiles(t testing.TB, dir string) (files []store.Entry) {
	t.Helper()
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files = append(files, entryOf(path, data))
		return err
	}))
	return files
}

func entryOf(path string, data []byte) store.Entry {
	return store.Entry{Path: path, Size: int64(len(data)), Checksum: fmt.Sprintf("sha256:%x", sha256.Sum256(data))}
}

func TestPeersReadWhatWeWrite(t *testing.T) {
	t.Parallel()
	var written []*dataset
	var request, answer []peerDataset
	for i, compression := range Compressions() {
		for _, backend := range backends {
			signals := everyDType(seeded(i), backend, 700)
			opts := WriterOptions{Backend: backend, Compression: compression}
			if i == 0 {
				signals = append(signals, quantised(seeded(i), 12, 5000)...)
			} else {
				signals = signals[i*8-8:][:10]
				opts.PageValues, opts.GroupBytes, opts.ShardBytes = 800, 2000, 3000
			}
			written = append(written, write(t, signals, 5, opts))
			request = append(request, written[len(written)-1].forPeers())
		}
	}
	askPeers(t, "read", request, &answer)
	for i, ds := range written {
		for j, got := range answer[i].dataset(t).signals {
			if !got.values.Equal(ds.signals[j].values) {
				t.Errorf("%s, %s: the peer read other values of %s", ds.backend, Compressions()[i/2], got.spec.Type)
			}
		}
	}
}

func TestWeReadWhatPeersWrite(t *testing.T) {
	t.Parallel()
	signals := everyDType(seeded(7), timef.BackendZarr, 1000)
	request := &dataset{path: t.TempDir(), signals: signals[:len(signals)/2]}
	var answer []peerDataset
	askPeers(t, "write", request.forPeers(), &answer)
	for _, written := range answer {
		t.Run(strings.TrimPrefix(written.Path, request.path), func(t *testing.T) {
			ds := written.dataset(t)
			r := ds.open(t, nil)
			ds.checkAll(t, r)
			for _, s := range ds.signals {
				s.checkRange(t, r, s.values.Len()/3, s.values.Len()*4/5)
			}
		})
	}
}

func TestTimenetReleases(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(testenv.Shared(t, "data/timef/*/timeloom/*/?.?.?"))
	if err != nil || len(paths) != 4 {
		t.Fatalf("found the releases %v (%v)", paths, err)
	}
	var answer []peerDataset
	askPeers(t, "releases", paths, &answer)
	for _, release := range answer {
		ds := release.dataset(t)
		r := ds.open(t, nil)
		ds.checkAll(t, r)
		irregular := 0
		for i, s := range ds.signals {
			want := release.Signals[i].Offsets
			got, err := r.ChunkOffsets(t.Context(), s.chunks, 0, int64(s.values.Len()))
			if !slices.Equal(got, want) || (err != nil) != (want == nil) {
				t.Errorf("%s: signal %d has %d offsets, want %d (%v)", release.Path, i, len(got), len(want), err)
			}
			irregular += min(1, len(want))
		}
		if irregular == 0 {
			t.Errorf("%s: no offsets were compared", release.Path)
		}
		if strings.Contains(release.Path, "0.11.0") {
			ds.sweepTimenetsFiles(t)
		}
	}
}

type heldOffsets []int64

func (o heldOffsets) Len() int64 { return int64(len(o)) }

func (o heldOffsets) Read(_ context.Context, start, end int64) ([]int64, error) {
	return o[start:end], nil
}

type payloadRow struct {
	Text    *string  `json:"text"`
	Texts   []string `json:"texts"`
	Offsets []int64  `json:"time_offsets"`
}

func TestPayloadsRoundTrip(t *testing.T) {
	t.Parallel()
	rng := seeded(1)
	jittered := make([]int64, 1000)
	for i := range jittered {
		jittered[i] = int64(i)*1000 + rng.Int64N(900) - 1<<40
	}
	rows := []payloadRow{
		{Text: new("")}, {Texts: []string{}}, {Offsets: jittered}, {Texts: []string{"a", "", "né"}}, {Offsets: []int64{-1 << 63, 1<<63 - 1}},
		{Text: new(strings.Repeat("long ", 1<<20))}, {Offsets: []int64{5}}, {Text: new("last")},
	}
	stage, path := newStage(t)
	w := NewPayloadWriter(stage)
	var places []Placed
	for _, row := range rows {
		var place Placed
		var err error
		switch {
		case row.Text != nil:
			place.Path, place.Major, err = w.AddText(*row.Text)
		case row.Texts != nil:
			place.Path, place.Major, err = w.AddTexts(row.Texts)
		default:
			place.Path, place.Major, err = w.AddOffsets(t.Context(), heldOffsets(row.Offsets))
		}
		check(t, err)
		places = append(places, place)
	}
	files, err := w.Finish()
	check(t, err)
	check(t, stage.Commit())
	if len(files) != 2 || files[1].Path != "payloads/part-00000001.parquet" {
		t.Fatalf("the files are %v, want a second after the long text", files)
	}

	var byPeer []payloadRow
	askPeers(t, "payloads", []string{filepath.Join(path, files[0].Path), filepath.Join(path, files[1].Path)}, &byPeer)
	if !reflect.DeepEqual(byPeer, rows) {
		t.Error("PyArrow read other rows")
	}
	for i, want := range rows {
		checkPayload(t, path, places[i], want)
		checkPayload(t, path, Placed{Path: "payloads/rewritten.parquet", Major: int64(i)}, want)
	}
}

// checkPayload reads all three columns, of which two must be refused as null.
func checkPayload(t *testing.T, dir string, place Placed, want payloadRow) {
	t.Helper()
	ds := &dataset{path: dir, files: listFiles(t, dir), signals: []*signal{{placed: []Placed{place}}}}
	r := ds.open(t, nil)
	var got payloadRow
	if text, err := r.Text(t.Context(), 0, place.Major); err == nil {
		got.Text = &text
	}
	got.Texts, _ = r.Texts(t.Context(), 0, place.Major)
	got.Offsets, _ = r.Offsets(t.Context(), 0, place.Major)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("row %d of %s differs", place.Major, place.Path)
	}
	for _, row := range []int64{-1, 100} {
		_, err := r.Text(t.Context(), 0, row)
		checkBlames(t, err, place.Path)
	}
}
