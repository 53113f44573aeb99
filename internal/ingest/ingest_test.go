package ingest

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// memory is a Writer that keeps what it is given.
type memory struct {
	scratch string
	records []*timef.Record
	dataset []*timef.Annotation
	tasks   []*timef.Task
	// onRecord runs before a record is added.
	onRecord func() error
}

func (*memory) SetProperty(_, _ string) {}

func (m *memory) Scratch() string { return m.scratch }

func (m *memory) AddRecord(ctx context.Context, record *timef.Record) error {
	if m.onRecord != nil {
		if err := m.onRecord(); err != nil {
			return err
		}
	}
	for _, signal := range record.Signals() {
		if _, err := signal.Read(ctx); err != nil {
			return err
		}
	}
	m.records = append(m.records, record)
	record.ID = int64(len(m.records))
	return record.Validate()
}

func (m *memory) Annotate(_ context.Context, kind timef.Kind, id int64, annotations ...*timef.Annotation) error {
	if kind == timef.KindDataset {
		m.dataset = append(m.dataset, annotations...)
		return nil
	}
	m.records[id-1].Annotations = append(m.records[id-1].Annotations, annotations...)
	return m.records[id-1].Validate()
}

func (m *memory) AddTask(_ context.Context, task *timef.Task) error {
	m.tasks = append(m.tasks, task)
	return task.Validate()
}

// result is a finished import.
type result struct {
	*memory
	*summary.Summary
	err error
}

// run imports from a new working directory that holds the files.
func run(t *testing.T, files rawtest.Files, opts Options, arguments ...string) result {
	t.Helper()
	t.Chdir(files.Write(t))
	r := result{memory: &memory{scratch: t.TempDir()}}
	r.Summary, r.err = Run(t.Context(), arguments, &opts, r.memory)
	return r
}

// field returns each record's value of a field in Go's syntax, which shows the type.
func (r result) field(name string) string {
	if r.err != nil {
		return r.err.Error()
	}
	var values []string
	for _, record := range r.records {
		value, _ := record.Field(name).Loaded()
		if number, ok := value.(float64); ok {
			values = append(values, fmt.Sprintf("%.1f", number))
		} else {
			values = append(values, strings.TrimPrefix(fmt.Sprintf("%#v", value), "[]string"))
		}
	}
	return strings.Join(values, " ")
}

// recordings returns a WFDB record of four steps at 2 Hz for each name, which may be followed by "|" and comments.
func recordings(names ...string) rawtest.Files {
	files := rawtest.Files{}
	for _, name := range names {
		name, comments, _ := strings.Cut(name, "|")
		files[name+".hea"] = fmt.Sprintf("r 1 2 4 10:00:00 01/02/2020\n%s.dat 80 1 8 0 0 0 0 x\n%s", name[strings.LastIndex(name, "/")+1:], comments)
		files[name+".dat"] = "\x81\x82\x00\x86"
	}
	return files
}

func with(files rawtest.Files, more ...string) rawtest.Files {
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return files
}

func TestWhichFilesAreTakenAndInWhatOrder(t *testing.T) {
	files := with(recordings("d/b", "d/B", "d/a/z", "e/c"), "d/labels.csv", "a,b\n1,2\n", "d/README", "words", "d/.hidden.hea", "", "d/p.png", "\x89PNG\x00")
	folders := run(t, files, Options{}, "e", "d", "d/b.hea")
	rawtest.Equal(t, folders.field("file"), `"c.hea" "B.hea" "z.hea" "b.hea"`)
	rawtest.Equal(t, folders.field("folder"), `"e" "d" "d/a" "d"`)
	rawtest.Contains(t, folders.Notes, "given twice", "tables among recordings", "d/labels.csv", "d/README", "d/p.png")

	for arguments, want := range map[string]string{
		"e/c": `"c.hea"`, "e/c.dat": `"c.hea"`, "e/*": `"c.hea"`, "**/?.hea": `"B.hea" "z.hea" "b.hea" "c.hea"`,
		"d/q*": "d/q*: no file matches the pattern", "q": "q: no such file or folder", "d/p.png": "d/p.png: this is none of the formats that can be imported; `timeloom import --help` lists them",
	} {
		rawtest.Equal(t, run(t, files, Options{}, arguments).field("file"), want)
	}
}

func TestFlagsForTablesOnARecording(t *testing.T) {
	files := rawtest.Files{"r.hea": "r 2 2 2\nr.dat 80 1 8 0 0 0 0 x\nr.dat 80 1 8 0 0 0 0 Marker\n", "r.dat": "\x81\x82\x83\x84"}
	r := run(t, files, Options{Options: raw.Options{Drop: []string{"marker", "y"}, Time: "date", Axes: "time"}}, "r.hea")
	rawtest.Equal(t, fmt.Sprintf("%d %s %v", len(r.Channels), r.Channels[0].Name, *r.Channels[0].Mean), "1 x 2")
	rawtest.Contains(t, r.Notes, "--drop y has no effect", "--time does not apply to WFDB", "--axes has no effect")
	rawtest.Contains(t, run(t, files, Options{Options: raw.Options{Drop: []string{"x", "Marker"}}}, "r.hea").err, "every channel is dropped")
}

func TestLinksBackToAFolderAreNotFollowed(t *testing.T) {
	t.Chdir(recordings("d/a").Write(t))
	if err := os.Symlink("..", "d/up"); err != nil {
		t.Fatal(err)
	}
	summary, err := DryRun(t.Context(), []string{"."}, &Options{})
	if err != nil || summary.Records != 1 {
		t.Errorf("%+v, %v", summary, err)
	}
}

func gzipped(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return packed.String()
}

// archives returns the files as a .zip and as a .tar.gz, packed in reverse order.
func archives(files rawtest.Files) rawtest.Files {
	var zipped, tarred strings.Builder
	z, tw := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		member, _ := z.Create(name)
		_ = tw.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))})
		_, _ = io.WriteString(io.MultiWriter(member, tw), files[name])
	}
	_, _ = z.Close(), tw.Close()
	return rawtest.Files{"all.zip": zipped.String(), "all.tar.gz": gzipped(tarred.String())}
}

func TestArchivesReadLikeFolders(t *testing.T) {
	files := with(recordings("d/a", "d/b"), "__MACOSX/d/._a.hea", "junk")
	for _, name := range []string{"d/b.hea", "d/b.dat"} {
		files[name+".gz"] = gzipped(files[name])
		delete(files, name)
	}
	for name, content := range archives(files) {
		r := run(t, rawtest.Files{name: content}, Options{}, name)
		rawtest.Equal(t, r.field("file"), `"a.hea" "b.hea.gz"`)
		rawtest.Equal(t, *r.Channels[0].Mean, "3")
		rawtest.Contains(t, run(t, rawtest.Files{name: content[:len(content)-5]}, Options{}, name).err, name+": the archive cannot be unpacked")
	}
	for name, content := range archives(recordings("../a")) {
		rawtest.Contains(t, run(t, rawtest.Files{name: content}, Options{}, name).err, name, "leads out of the archive")
	}
}

func TestATableNamedLikeItsArchiveIsRead(t *testing.T) {
	for _, name := range []string{"t.zip", "t.csv.zip"} {
		packed := archives(rawtest.Files{name: "a,b\n1,5\n2,6\n"})["all.zip"]
		rawtest.Equal(t, run(t, rawtest.Files{name: packed}, Options{}, name).field("file"), `"t.csv"`)
	}
}

func TestCompressedFiles(t *testing.T) {
	for _, name := range []string{"t.csv.zst", "t.csv.lz4", "t.csv.zlib"} {
		format, _ := codec.ForFile(name)
		packed, err := format.Marshal([][]any{{"a", "b"}, {1, 5}, {2, 6}})
		if err != nil {
			t.Fatal(err)
		}
		r := run(t, rawtest.Files{name: string(packed)}, Options{}, name)
		rawtest.Equal(t, r.field("file"), fmt.Sprintf("%q", name))
		rawtest.Equal(t, *r.Channels[0].Mean, "1.5")
		rawtest.Contains(t, run(t, rawtest.Files{name: string(packed[:len(packed)-9])}, Options{}, name).err, name)
	}
	rawtest.Contains(t, run(t, rawtest.Files{"t.h5": "\x89HDF\r\n\x1a\n\x00\x00"}, Options{}, "t.h5").err, "t.h5: this is HDF5, which is read through Python; run pip install 'timeloom[hdf5]'")
}

func TestAnArchiveThatUnpacksTooFarIsRefusedUnread(t *testing.T) {
	var zipped, tarred strings.Builder
	z := zip.NewWriter(&zipped)
	_, _ = z.CreateRaw(&zip.FileHeader{Name: "a.csv", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	_, _ = z.Close(), tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "a.csv", Size: 1 << 32})
	for name, content := range map[string]string{"a.zip": zipped.String(), "a.tar": tarred.String()} {
		rawtest.Contains(t, run(t, rawtest.Files{name: content}, Options{}, name).err, name, "2000 times its size")
	}
	_, err := io.Copy(io.Discard, raw.NewAllowance(0).Reader(endless{}))
	rawtest.Contains(t, err, "256 MiB")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnArchiveReachesNothingOutsideItself(t *testing.T) {
	outside := recordings("secret").Write(t)
	var tarred strings.Builder
	w := tar.NewWriter(&tarred)
	header := "r 1\n" + outside + "/secret.dat 80\n"
	_ = w.WriteHeader(&tar.Header{Name: "secret.dat", Typeflag: tar.TypeSymlink, Linkname: outside + "/secret.dat"})
	_ = w.WriteHeader(&tar.Header{Name: "/r.hea", Size: int64(len(header))})
	_, _ = io.WriteString(w, header)
	_ = w.Close()
	rawtest.Contains(t, run(t, rawtest.Files{"a.tar": tarred.String()}, Options{}, "a.tar").err, "a.tar/r.hea", "not beside the header")
}

// FuzzImport runs the whole pipeline on archives, and on the table of exported values.
func FuzzImport(f *testing.F) {
	names := []string{"a.zip", "a.tar", "a.tar.gz", "a.csv", "a.jsonl"}
	packed := archives(with(recordings("d/a"), "t.csv", "date,a\n2020-01-01,1\n"))
	tarred, _ := gzip.NewReader(strings.NewReader(packed["all.tar.gz"]))
	plain, _ := io.ReadAll(tarred)
	for i, seed := range []string{packed["all.zip"], string(plain), packed["all.tar.gz"]} {
		f.Add([]byte(seed), uint8(i))
	}
	for i, name := range names[3:] {
		seed, err := os.ReadFile("testdata/values" + strings.TrimPrefix(name, "a"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed, uint8(3+i))
	}
	f.Fuzz(func(t *testing.T, content []byte, choice uint8) {
		name := names[int(choice)%len(names)]
		folder, scratch := rawtest.Files{name: string(content)}.Write(t), t.TempDir()
		_, _ = Run(t.Context(), []string{folder + "/" + name}, &Options{}, discard(scratch)) // most content is refused
		if beside, _ := os.ReadDir(scratch + "/.."); len(beside) != 2 {
			t.Errorf("something was written outside the scratch directory: %v", beside)
		}
	})
}

// manyCases returns a .ts file whose records do not all fit in the allowance of one file.
func manyCases(lastLine string) string {
	return "@problemName p\n@classLabel true b a\n@data\n" + strings.Repeat("1,2,3:a\n", aheadBytes/700) + lastLine
}

func TestSkipBadTakesAllOfAFileOrNothing(t *testing.T) {
	files := with(recordings("a", "b", "e"), "b.dat", "x", "c.ts", manyCases("1,x,3:a\n"), "d.ts", manyCases("1,2,3:b\n"))
	arguments := []string{"a.hea", "b.hea", "c.ts", "d.ts", "e.hea"}
	strict := run(t, files, Options{}, arguments...)
	if rawtest.Contains(t, strict.err, "b.hea: b.dat has 1 bytes"); !errors.Is(strict.err, timef.ErrInvalid) {
		t.Errorf("%v is not marked as invalid input", strict.err)
	}
	r := run(t, files, Options{SkipBad: true}, arguments...)
	if r.err != nil || len(r.records) != 2+aheadBytes/700+1 || len(r.Skipped) != 2 {
		t.Fatalf("%d records, error %v", len(r.records), r.err)
	}
	rawtest.Contains(t, r.Skipped, "{b.hea b.dat has 1 bytes", "{c.ts line")
	rawtest.Equal(t, r.dataset[0].Name+r.dataset[0].Value.String(), "classes:label[b a]")
	rawtest.Contains(t, run(t, files, Options{SkipBad: true}, "b.hea").err, "nothing to import: b.hea")
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	files := rawtest.Files{}
	for i := range 60 {
		name := fmt.Sprintf("r%02d", i)
		with(files, name+".hea", "r 1\n"+name+".dat 80", name+".dat", strings.Repeat(string(rune('!'+i)), 1+i%7*20_000))
	}
	one := run(t, files, Options{Options: raw.Options{Threads: 1}}, ".")
	many := run(t, files, Options{Options: raw.Options{Threads: 7}}, ".")
	rawtest.Equal(t, many.field("file"), one.field("file"))
	rawtest.Equal(t, fmt.Sprint(*many.Channels[0].Mean, many.Notes), fmt.Sprint(*one.Channels[0].Mean, one.Notes))
}

func TestFailureAndCancellationLeaveNothingBehind(t *testing.T) {
	t.Chdir(with(recordings("a", "b", "c"), "d.ts", manyCases("")).Write(t))
	full := errors.New("disk full")
	for _, want := range []error{full, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		writer := &memory{scratch: t.TempDir()}
		writer.onRecord = func() error {
			if len(writer.records) < 5 {
				return nil
			}
			if want == full { //nolint:errorlint // It is the value itself.
				return full
			}
			cancel()
			return nil
		}
		_, err := Run(ctx, []string{"a.hea", "d.ts", "b.hea", "c.hea"}, &Options{SkipBad: true}, writer)
		if cancel(); !errors.Is(err, want) || len(writer.records) > 7+aheadRecords {
			t.Errorf("%d records and the error %v, want %v", len(writer.records), err, want)
		}
	}
}

type watcher struct{ tasks []*progress.Task }

func (w *watcher) Watch(task *progress.Task) { w.tasks = append(w.tasks, task) }
func (w *watcher) Note(string)               {}

func TestALongRecordingIsMeasuredAsItIsWritten(t *testing.T) {
	const frames = 3 << 20
	t.Chdir(rawtest.Files{"r.hea": "r 2 100\nr.dat 80 1 8 0 0 0 0 a\nr.dat 80 2 8 0 0 0 0 b", "r.dat": strings.Repeat("\x81\x00\x83\x88", frames/2)}.Write(t))
	var w watcher
	writer := &memory{scratch: t.TempDir()}
	written, err := Run(progress.With(t.Context(), &w), []string{"r.hea"}, &Options{}, writer)
	if err != nil {
		t.Fatal(err)
	}
	rawtest.Equal(t, written, `1 record, 2 channels, 3,145,728 steps at 100Hz
a  millivolt  0% missing  min 1  mean 2  max 3
b  millivolt  50% missing  min 4  mean 4  max 4
fields: file`)
	rawtest.Equal(t, written.Notes, "[constant channels: b]")
	dry, _ := DryRun(t.Context(), []string{"r.hea"}, &Options{})
	rawtest.Equal(t, dry, written.String())
	for _, task := range w.tasks {
		rawtest.Equal(t, task.Count(), fmt.Sprint(task.Total))
	}
	if spills, _ := os.ReadDir(writer.scratch); len(spills) != 1 {
		t.Errorf("scratch space holds %v, and should only hold the facts", spills)
	}
}

func TestSpecsAreSharedByUnitAndType(t *testing.T) {
	header := "r 4\nr.dat 80 1/mv 8 0 0 0 0 a\nr.dat 80 1/mV 8 0 0 0 0 a\nr.dat 80 1/widgets\nr.dat 80 1(9999999999)/mV 8 0 0 0 0 a_2"
	r := run(t, rawtest.Files{"r.hea": header, "r.dat": "abcd"}, Options{}, "r.hea")
	var got []string
	for _, signal := range r.records[0].Signals() {
		got = append(got, fmt.Sprint(signal.Name, " ", signal.Spec.Type, " ", signal.Metadata[sourceUnitKey]))
	}
	rawtest.Equal(t, strings.Join(got, "; "),
		"a millivolt_float32 mv; a_3 millivolt_float32 mV; channel_2 value_float32 widgets; a_2 millivolt_float64 mV")
	rawtest.Contains(t, r.Notes, `"mv" was read as millivolt`, `"widgets" is unknown`, `stored as "a_3"`)
}

func TestOptionsThatCannotWork(t *testing.T) {
	for want, opts := range map[string]Options{
		"--fields: error parsing": {Fields: "("},
		"no named group":          {Fields: `(\d+)`},
		"--join needs --on":       {Join: []string{"a.csv"}},
		"none of them is given":   {On: "id"},
		"FIELD=COLUMN":            {On: "id=", Join: []string{"a.csv"}},
		"NAME=FILES":              {Events: []string{"a.edf"}},
		"--freq":                  {Options: raw.Options{Freq: "often"}},
		"--timezone":              {Options: raw.Options{Timezone: "Mars"}},
	} {
		rawtest.Contains(t, opts.Check(), want)
	}
}

func TestValuesThatNoBatchHoldsGetANote(t *testing.T) {
	t.Chdir(rawtest.Files{"v.csv": "a,b\n1.5,1\n1e99,2\n3,-inf\n"}.Write(t))
	opts := &Options{}
	opts.Time = "none"
	summary, err := DryRun(t.Context(), []string{"v.csv"}, opts)
	if err != nil {
		t.Fatal(err)
	}
	rawtest.Equal(t, strings.Join(summary.Notes, "\n"), `channels with infinite values, which are kept: b; --missing CHANNEL=inf and --missing CHANNEL=-inf make them missing
values beyond float32 are stored exactly, but are infinite in batches unless declared missing: a (--missing=1e+99)`)
	opts.Missing = []string{"1e+99", "b=-inf"}
	if summary, err = DryRun(t.Context(), []string{"v.csv"}, opts); err != nil || len(summary.Notes) > 0 {
		t.Errorf("with --missing: %v, %v", summary, err)
	}
}
