package endtoend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

// victim is a sound dataset whose files are changed and put back. Package values flips every bit of the value files
// without a catalog, which is much faster, so they are sampled here.
type victim struct {
	*testing.T
	dir   string
	files []timef.File
	want  *timef.Contents
	// What reads have made of the changes so far.
	changes, refused int
}

func eachVictim(t *testing.T, attack func(*victim)) {
	victims := map[string]func(t *testing.T, dir string){
		"0.11": func(t *testing.T, dir string) {
			writeVisits(t, dir, timeloom.StorageOptions{Values: timef.BackendZarr})
		},
		"schema3": func(t *testing.T, dir string) { writeVisits(t, dir, schema3) },
	}
	if testenv.Soak() {
		victims["by timenet 0.11.0"], victims["by timenet 0.1.0"] = copyOfShared("0.11.0/timeloom/tensors/0.1.0"), copyOfShared("0.1.0/timeloom/rich/1.2.3")
	}
	for name, write := range victims {
		t.Run(name, func(t *testing.T) {
			v := &victim{T: t, dir: t.TempDir()}
			write(t, v.dir)
			v.files, v.want = open(t, v.dir).Manifest().Files.All(), must(contents(t, v.dir))
			attack(v)
			t.Logf("%d changes: %d refused by a read, and the others read as before", v.changes, v.refused)
		})
	}
}

func copyOfShared(release string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		require.NoError(t, os.CopyFS(dir, os.DirFS(testenv.Shared(t, "data/timef/"+release))))
	}
}

func (v *victim) path(name string) string { return filepath.Join(v.dir, name) }

func (v *victim) write(name string, data []byte) {
	require.NoError(v, os.WriteFile(v.path(name), data, 0o666))
}

// expectCaught demands that verifying fails, and that a read fails or is right. Errors must name one of the files.
func (v *victim) expectCaught(change string, names ...string) {
	v.Helper()
	blames := func(err error) bool {
		for _, name := range names {
			if errors.Is(err, timef.ErrFormat) && strings.Contains(err.Error(), v.path(name)) {
				return true
			}
		}
		return false
	}
	var got *timef.Contents
	d, readErr := timeloom.Open(v.Context(), v.dir, nil)
	verifyErr := readErr
	if readErr == nil {
		defer d.Close()
		got, readErr = d.Read(v.Context(), timef.AllEager())
		_, verifyErr = d.Verify(v.Context(), nil)
	}
	if v.changes++; readErr != nil {
		v.refused++
	}
	if !blames(verifyErr) || !blames(readErr) && (readErr != nil || difference(got, v.want) != nil) {
		v.Fatalf("%s of %s: verifying gives %v, and reading %v", change, names, verifyErr, readErr)
	}
}

func TestChangesToListedFilesAreCaught(t *testing.T) {
	eachVictim(t, func(v *victim) {
		random := rand.New(rand.NewPCG(1, 2))
		for i, file := range v.files {
			if file.Size < 1<<10 && strings.HasSuffix(file.Path, ".json") && i%3 != 0 && !testenv.Soak() {
				continue
			}
			sound := must(os.ReadFile(v.path(file.Path)))
			for range testenv.Sized(1, 5) {
				flipped, at := bytes.Clone(sound), random.IntN(len(sound))
				flipped[at] ^= 1 << random.IntN(8)
				v.write(file.Path, flipped)
				v.expectCaught(fmt.Sprint("a flip in byte ", at), file.Path)
				v.write(file.Path, sound[:at])
				v.expectCaught(fmt.Sprint("a cut at byte ", at), file.Path)
			}
			require.NoError(v, os.Remove(v.path(file.Path)))
			v.expectCaught("the loss", file.Path)
			other := v.files[(i+1)%len(v.files)].Path
			if otherData := must(os.ReadFile(v.path(other))); !bytes.Equal(otherData, sound) {
				v.write(file.Path, otherData)
				v.write(other, sound)
				v.expectCaught("a swap", file.Path, other)
				v.write(other, otherData)
			}
			v.write(file.Path, sound)
		}
	})
}

// No checksum covers a manifest. Where a database holds the specs, a change can reach the card but never the data.
func TestChangesToTheManifestNeverChangeTheData(t *testing.T) {
	eachVictim(t, func(v *victim) {
		if v.files[0].Path != "control.duckdb" {
			v.Skip("its specs are in the manifest alone")
		}
		sound, stride := must(os.ReadFile(v.path(timef.ManifestName))), testenv.Sized(499, 1)
		// A reader sees only what the parser makes of the text, and many changes come to the same.
		parsed, repeats := map[string]bool{}, 0
		isRepeat := func(text []byte) bool {
			manifest, err := timef.ParseManifest(text)
			if err != nil {
				return false
			}
			manifest.Raw = nil
			key := string(must(json.Marshal(manifest)))
			defer func() { parsed[key] = true }()
			return parsed[key]
		}
		for at := 0; at < len(sound); at += stride {
			flipped := bytes.Clone(sound)
			flipped[at] ^= 1 << (at % 8)
			for _, changed := range [][]byte{flipped, sound[:at]} {
				if isRepeat(changed) {
					repeats++
					continue
				}
				v.write(timef.ManifestName, changed)
				got, err := read(v.T, v.dir)
				if v.changes++; err == nil {
					got.Card = v.want.Card
					require.NoError(v, difference(got, v.want))
				} else if v.refused++; !errors.Is(err, timef.ErrFormat) || !strings.Contains(err.Error(), v.dir) {
					v.Fatalf("byte %d: %v", at, err)
				}
			}
		}
		v.Logf("%d more changes were parsed as an earlier one was", repeats)
	})
}

func TestAStrangersLinksAndPipesAreNotFollowed(t *testing.T) {
	eachVictim(t, func(v *victim) {
		outside := filepath.Join(v.TempDir(), "outside")
		bulk := v.files[slices.IndexFunc(v.files, func(file timef.File) bool {
			return strings.HasPrefix(file.Path, "time_series") && !strings.HasSuffix(file.Path, ".json")
		})].Path
		for _, name := range []string{timef.ManifestName, v.files[0].Path, bulk, filepath.Dir(bulk)} {
			require.NoError(v, errors.Join(os.Rename(v.path(name), outside), os.Symlink(outside, v.path(name))))
			v.expectCaught("a link", name)
			assert.ErrorIs(v.T, errorOf(read(v.T, v.dir)), timef.ErrFormat)
			require.NoError(v, errors.Join(os.Remove(v.path(name)), syscall.Mkfifo(v.path(name), 0o666)))
			v.expectCaught("a pipe", name)
			require.NoError(v, errors.Join(os.Remove(v.path(name)), os.Rename(outside, v.path(name))))
		}
	})
}

func TestAnEditDoesNotLinkInWhatLiesOutside(t *testing.T) {
	dir := writeVisits(t, t.TempDir(), timeloom.StorageOptions{})
	shard, outside := dir+"/time_series/part-00000000.parquet", filepath.Join(t.TempDir(), "outside")
	d := open(t, dir)
	require.NoError(t, errors.Join(os.Rename(shard, outside), os.Symlink(outside, shard)))
	assert.ErrorIs(t, errorOf(d.Edit(t.Context(), t.TempDir(), nil)), timef.ErrFile)
}

func TestAStaleOrDamagedIndexIsRebuilt(t *testing.T) {
	emptyCache(t)
	dir := writeVisits(t, t.TempDir(), timeloom.StorageOptions{})
	want := must(epoch(t, dir))
	index := must(filepath.Glob(os.Getenv("TIMELOOM_CACHE") + "/index/*"))[0]
	sound := must(os.ReadFile(index))

	otherDir, _ := sensors(t)
	cache := os.Getenv("TIMELOOM_CACHE")
	emptyCache(t)
	must(open(t, otherDir).Examples(t.Context(), nil, nil))
	changes := [][]byte{nil, sound[:len(sound)-8], must(os.ReadFile(must(filepath.Glob(os.Getenv("TIMELOOM_CACHE") + "/index/*"))[0]))}
	t.Setenv("TIMELOOM_CACHE", cache)
	for at := 0; at < len(sound); at += testenv.Sized(len(sound)/3, 7) {
		changes = append(changes, bytes.Clone(sound))
		changes[len(changes)-1][at] ^= 1
	}
	for _, changed := range changes {
		require.NoError(t, os.WriteFile(index, changed, 0o666))
		checkEpoch(t, dir, want)
		assert.True(t, bytes.Equal(must(os.ReadFile(index)), sound), "the index is rebuilt")
	}
}
