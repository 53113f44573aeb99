// Package testenv finds what tests need outside the module: the shared sample files and the Python peers.
// A test that lacks one of them skips, except in CI, where it fails.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the directory of the checkout.
func Root() string { return root }

// root is found before any test changes its directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns the path of a file under ../shared, such as "data/csv/ETTh1.csv".
func Shared(t testing.TB, path string) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared")
	need(t, dir, "the real sample files are not part of the repository")
	return filepath.Join(dir, filepath.FromSlash(path))
}

// Soak reports whether randomised tests should run at length, as under `make soak`.
func Soak() bool { return os.Getenv("TIMELOOM_SOAK") != "" }

// Sized chooses between a quick run and a soak.
func Sized[T any](quick, soak T) T {
	if Soak() {
		return soak
	}
	return quick
}

// Main runs a package's tests with [Variables] and a cache directory of their own.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "timeloom-cache-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	for name, value := range Variables(dir) {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	return m.Run()
}

// Variables returns the environment of a test. It has dummy keys, since an S3 client without any looks elsewhere.
func Variables(cacheDir string) map[string]string {
	return map[string]string{
		"TIMELOOM_CACHE": cacheDir, "TIMELOOM_REGISTRY": "",
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_EC2_METADATA_DISABLED": "true",
	}
}

// Python runs the interpreter that has timenet 0.11.0 and the other peers, and returns its standard output.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	python := filepath.Join(Root(), ".tools", "venv", "bin", "python")
	need(t, python, "`make tools` installs the Python peers")
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return out
}

func need(t testing.TB, path, why string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is absent: %s", path, why)
	}
	t.Skipf("%s is absent: %s", path, why)
}
