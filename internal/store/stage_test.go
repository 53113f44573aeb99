package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/store/faulttest"
	"github.com/timeloom/timeloom/internal/testenv"
)

func manifestOf(edition string) string {
	return fmt.Sprintf(`{"timef_format_version": 2, "edition": %q}`, edition)
}

// editions lets a Stage replace what publish has made.
func editions(force bool) *StageOptions {
	return &StageOptions{
		Force: force, IsReplaceable: func(dir string) bool { return exists(dir + "/adopted") },
		Owned: func(string) []string { return []string{"adopted", "unadopted", "a", "manifest.json"} },
	}
}

// publish uses every way in which a file can get into a Stage.
func publish(target, edition string, source Dir, force bool) error {
	stage, err := NewStage(target, editions(force))
	if err != nil {
		return err
	}
	defer stage.Abort()
	for _, path := range []string{stage.Path("adopted"), stage.Path("unadopted"), filepath.Join(stage.Scratch(), "spill")} {
		if err := os.WriteFile(path, []byte(edition), 0o666); err != nil {
			return err
		}
	}
	if _, err := stage.Adopt("adopted"); err != nil {
		return err
	}
	if _, err := stage.Link(context.Background(), source, entryOf("shard", []byte("linked")), "a/linked"); err != nil {
		return err
	}
	for _, file := range [][2]string{{"a/b/long", strings.Repeat(edition, 30_000)}, {"manifest.json", manifestOf(edition)}} {
		f, err := stage.Create(file[0])
		if err != nil {
			return err
		}
		_, _ = io.WriteString(f, file[1]) // Finish must report it
		if _, err := f.Finish(); err != nil {
			return err
		}
	}
	return stage.Commit()
}

func checkPublished(target, edition string) error {
	want := map[string]string{
		"adopted": edition, "unadopted": edition, "a/linked": "linked",
		"a/b/long": strings.Repeat(edition, 30_000), "manifest.json": manifestOf(edition),
	}
	for path, content := range want {
		if got, err := os.ReadFile(filepath.Join(target, path)); err != nil || string(got) != content {
			return errors.Join(err, fmt.Errorf("%s has %d bytes, want %d", path, len(got), len(content)))
		}
	}
	if entries, _ := os.ReadDir(target); len(entries) != 4 {
		return fmt.Errorf("the directory holds %v", entries)
	}
	return nil
}

func linkSource(t *testing.T) Dir {
	return must(OpenDir(t.Context(), dirWith(t, map[string][]byte{"shard": []byte("linked")})))
}

func TestStageSurvivesFaults(t *testing.T) {
	for _, force := range []bool{false, true} {
		t.Run(fmt.Sprint("force=", force), func(t *testing.T) {
			source := linkSource(t)
			job := faulttest.Job{
				Run:   func(target string) error { return publish(target, "new", source, force) },
				Check: func(target string) error { return checkPublished(target, "new") },
			}
			if force {
				job.Prepare = func(target string) error { return publish(target, "old", source, false) }
			}
			faulttest.Sweep(t, job)
		})
	}
}

func writeText(path, text string) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func TestWriteFileSurvivesFaults(t *testing.T) {
	text := strings.Repeat("new", 50_000)
	faulttest.Sweep(t, faulttest.Job{
		Prepare: func(target string) error { return writeText(target, "old") },
		Run:     func(target string) error { return writeText(target, text) },
		Check: func(target string) error {
			if got, err := os.ReadFile(target); string(got) != text {
				return errors.Join(err, fmt.Errorf("it has %d bytes", len(got)))
			}
			return nil
		},
		LastWriterWins: true,
	})
}

// NFS has no exchange, so the old directory is moved aside first. Whoever comes next puts it back.
func TestForceWithoutExchangeNeverLosesTheOldDirectory(t *testing.T) {
	source := linkSource(t)
	for n, operations := 0, 1; n <= operations; n++ {
		root := must(filepath.EvalSymlinks(t.TempDir()))
		target := filepath.Join(root, "ds")
		require.NoError(t, publish(target, "old", source, false))
		fault := func(op faulttest.Op) error {
			if op.Kind == "exchange" {
				return syscall.ENOTSUP
			}
			return faulttest.ForGood(n)(op)
		}
		var err error
		operations, err = faulttest.Inject(root, fault, func() error { return publish(target, "new", source, true) })
		_, refusal := NewStage(target, editions(false))
		testenv.WantError(t, refusal, fs.ErrExist, "--force")
		if checkPublished(target, "new") != nil && (err == nil || checkPublished(target, "old") != nil) {
			t.Fatalf("failing from operation %d (%v): neither directory is there", n, err)
		}
	}
}

func TestOneOfManyWritersWins(t *testing.T) {
	for _, force := range []bool{false, true} {
		target := filepath.Join(t.TempDir(), "org/name/1.0.0")
		if force {
			require.NoError(t, publish(target, "old", linkSource(t), false))
		}
		stages := make([]*Stage, 8)
		for i := range stages {
			stages[i] = must(NewStage(target, editions(force)))
			require.NoError(t, os.WriteFile(stages[i].Path("who"), []byte{byte(i)}, 0o666))
		}
		var writers sync.WaitGroup
		results := make([]error, len(stages))
		for i, stage := range stages {
			writers.Go(func() { results[i] = stage.Commit() })
		}
		writers.Wait()
		winner := int(must(os.ReadFile(filepath.Join(target, "who")))[0])
		for i, err := range results {
			if (i == winner) != (err == nil) || err != nil && !errors.Is(err, fs.ErrExist) {
				t.Errorf("force %t: writer %d won, and writer %d got %v", force, winner, i, err)
			}
		}
		if left := must(os.ReadDir(filepath.Dir(target))); len(left) != 1 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestTargetsThatAreRefused(t *testing.T) {
	photos := dirWith(t, map[string][]byte{"cat.jpg": nil})
	current := t.TempDir()
	t.Chdir(current)
	for target, want := range map[string]string{
		photos: "does not delete", photos + "/cat.jpg": "not a directory", current: "current directory",
	} {
		_, err := NewStage(target, editions(true))
		testenv.WantError(t, err, fs.ErrExist, want)
	}
	if _, err := NewStage("s3://bucket/ds", nil); err == nil || !strings.Contains(err.Error(), "push") {
		t.Errorf("a URL as the target: %v", err)
	}
}

func TestForceNeverDeletesAUsersFiles(t *testing.T) {
	target := dirWith(t, map[string][]byte{"adopted": nil, "a/owned": nil, ".DS_Store": nil, "b/._c": nil})
	stage := must(NewStage(target, editions(true)))
	for _, name := range []string{"b/1", "b/2", "b/3", "notes.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(target, name), nil, 0o666))
	}
	_, refusal := NewStage(target, editions(true))
	for _, err := range []error{refusal, CheckTarget(target, editions(true)), stage.Commit()} {
		testenv.WantError(t, err, fs.ErrExist, "does not delete: b/1, b/2, b/3 and 1 more; move them")
	}
	if !exists(target + "/notes.txt") {
		t.Error("the file is gone")
	}
}

func TestEmptyAndLinkedTargets(t *testing.T) {
	empty, link := t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("é", 120))
	require.NoError(t, os.Symlink(empty, link))
	require.NoError(t, publish(link+"/", "new", linkSource(t), false))
	require.NoError(t, checkPublished(empty, "new"))
	require.NoError(t, publish(link+"x", "new", linkSource(t), false)) // a name that leaves little room for a suffix
}

func TestAbortLeavesNothing(t *testing.T) {
	root := t.TempDir()
	stage := must(NewStage(filepath.Join(root, "org/name/1.0.0"), nil))
	must(stage.Create("open"))
	_, err := stage.Create("../outside")
	testenv.WantError(t, err, ErrUnsafePath, "../outside")
	stage.Abort()
	testenv.WantError(t, stage.Commit(), fs.ErrClosed, "1.0.0")
	if left := must(os.ReadDir(root)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestUnfinishedFileStopsCommit(t *testing.T) {
	target := filepath.Join(t.TempDir(), "ds")
	stage := must(NewStage(target, nil))
	must(stage.Create("half"))
	if err := stage.Commit(); err == nil || exists(target) {
		t.Errorf("Commit gave %v", err)
	}
}

func TestEntriesDescribeTheBytes(t *testing.T) {
	stage := must(NewStage(filepath.Join(t.TempDir(), "ds"), nil))
	defer stage.Abort()
	file := must(stage.Create("a"))
	must(io.WriteString(file, "abc"))
	want := Entry{"a", 3, "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
	if finished, adopted := must(file.Finish()), must(stage.Adopt("a")); finished != want || adopted != want {
		t.Errorf("got %v and %v", finished, adopted)
	}
}

func TestWriteFileKeepsWhatUsersSetUp(t *testing.T) {
	dir := dirWith(t, map[string][]byte{"private": []byte("old")})
	private, link, pipe := filepath.Join(dir, "private"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	require.NoError(t, errors.Join(os.Chmod(private, 0o600), os.Symlink("private", link), syscall.Mkfifo(pipe, 0o600)))

	require.NoError(t, writeText(link, "new"))
	failure := errors.New("no more rows")
	testenv.WantError(t, WriteFile(private, func(io.Writer) error { return failure }), failure, "")
	if got := must(os.ReadFile(private)); string(got) != "new" || must(os.Stat(private)).Mode().Perm() != 0o600 {
		t.Errorf("through a link: got %q with mode %v", got, must(os.Stat(private)).Mode())
	}

	piped := make(chan []byte)
	go func() { piped <- must(os.ReadFile(pipe)) }()
	require.NoError(t, writeText(pipe, "streamed"))
	if got := <-piped; !bytes.Equal(got, []byte("streamed")) {
		t.Errorf("through a pipe: got %q", got)
	}
}
