package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

func TestMain(m *testing.M) {
	readerGoneAfter = time.Hour // so that what is read ahead does not depend on the machine's load
	os.Exit(testenv.Main(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func entryOf(path string, data []byte) Entry {
	sum := newDigest()
	_, _ = sum.Write(data)
	return sum.entry(path)
}

func dirWith(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for path, data := range files {
		path = filepath.Join(dir, path)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)))
	}
	return dir
}

func TestLocalPathsAndLinksStayInside(t *testing.T) {
	root := dirWith(t, map[string][]byte{"secret": []byte("no"), "ds/real": []byte("yes"), "ds-twin/file": nil})
	for name, to := range map[string]string{"inside": "real", "out": "../secret", "up": "..", "twin": "../ds-twin/file"} {
		require.NoError(t, os.Symlink(to, filepath.Join(root, "ds", name)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(root, "ds/pipe"), 0o600))
	dir := must(OpenDir(t.Context(), "file://"+root+"/ds"))

	if got := must(dir.ReadFile(t.Context(), "inside", 10)); string(got) != "yes" {
		t.Errorf("a link inside gave %q", got)
	}
	for _, path := range []string{"../secret", root + "/secret", `..\secret`, "a/../../secret", "", "out", "up/secret", "twin"} {
		_, err := dir.Fetch(t.Context(), Entry{Path: path})
		testenv.WantError(t, err, ErrUnsafePath, "")
	}
	_, err := dir.ReadFile(t.Context(), "pipe", 10)
	testenv.WantError(t, err, ErrMismatch, "regular file")
}

func TestAFolderThatBecomesALinkIsRefused(t *testing.T) {
	root := dirWith(t, map[string][]byte{"ds/part/file": []byte("yes"), "outside/file": []byte("no")})
	dir, part := must(OpenDir(t.Context(), root+"/ds")), filepath.Join(root, "ds/part")
	for range 2 {
		if got := must(dir.ReadFile(t.Context(), "part/file", 10)); string(got) != "yes" {
			t.Errorf("got %q", got)
		}
	}
	require.NoError(t, errors.Join(os.RemoveAll(part), os.Symlink("../outside", part)))
	_, err := dir.ReadFile(t.Context(), "part/file", 10)
	testenv.WantError(t, err, ErrUnsafePath, "link")
}

// checkDir is what every kind of directory must do. location is the release org/name/1.0.0 of conformanceFiles.
func checkDir(t *testing.T, location string) {
	ctx, dir := t.Context(), must(OpenDir(t.Context(), location))
	for path, data := range conformanceFiles() {
		path, inside := strings.CutPrefix(path, "org/name/1.0.0/")
		if !inside {
			continue
		}
		e := entryOf(path, data)
		file := must(dir.Open(ctx, e))
		for _, r := range [][2]int{{len(data) / 3, len(data) / 2}, {0, len(data)}, {len(data), len(data)}} {
			got := make([]byte, r[1]-r[0])
			require.NoError(t, file.ReadAt(ctx, got, int64(r[0])))
			if string(got) != string(data[r[0]:r[1]]) {
				t.Errorf("%s: wrong bytes in %v", path, r)
			}
		}
		testenv.WantError(t, file.ReadAt(ctx, make([]byte, 2), e.Size-1), io.ErrUnexpectedEOF, path)
		require.NoError(t, errors.Join(file.Close(), CheckSize(ctx, dir, e), Copy(ctx, io.Discard, dir, e)))
		if entryOf(path, must(os.ReadFile(must(dir.Fetch(ctx, e))))) != e || entryOf(path, must(dir.ReadFile(ctx, path, e.Size))) != e {
			t.Errorf("%s: wrong whole file", path)
		}
	}

	_, err := dir.ReadFile(ctx, "absent", 10)
	testenv.WantError(t, err, fs.ErrNotExist, "1.0.0/absent")
	_, err = dir.ReadFile(ctx, "small", 2)
	testenv.WantError(t, err, ErrMismatch, "limit")
	_, err = dir.Open(ctx, entryOf("../x", nil))
	testenv.WantError(t, err, ErrUnsafePath, "../x")
	_, err = dir.Fetch(ctx, entryOf("small", []byte("longer than it is")))
	testenv.WantError(t, err, ErrMismatch, "17 are listed")
	testenv.WantError(t, CheckSize(ctx, dir, entryOf("long", noise(9))), ErrMismatch, "9 are listed")
	testenv.WantError(t, Copy(ctx, io.Discard, dir, entryOf("small", []byte("other"))), ErrMismatch, "checksum")
	if got := must(must(dir.Sibling("../../../org/base/2.0.0")).ReadFile(ctx, "file", 10)); string(got) != "base" {
		t.Errorf("the sibling has %q", got)
	}
}

func conformanceFiles() map[string][]byte {
	return map[string][]byte{
		"org/name/1.0.0/small":                []byte("small"),
		"org/name/1.0.0/empty":                {},
		"org/name/1.0.0/task=a b/50%é+#?.bin": noise(700_000),
		"org/name/1.0.0/long":                 noise(downloadPart + 12345),
		"org/base/2.0.0/file":                 []byte("base"),
	}
}

func TestLocalDir(t *testing.T) { checkDir(t, dirWith(t, conformanceFiles())+"/org/name/1.0.0") }
