package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/timeloom/timeloom/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"timeloom": func() { os.Exit(Main(os.Args[1:])) }})
}

// TestScripts runs testdata/script. Beside the usual commands, "status N COMMAND..." runs a command and checks its
// exit status, and "shared" sets $SHARED to the folder of real sample files, or skips the script without it.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			for name, value := range testenv.Variables(filepath.Join(env.WorkDir, ".cache")) {
				env.Setenv(name, value)
			}
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": checkStatus, "shared": needShared},
	})
}

func checkStatus(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func needShared(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("SHARED", testenv.Shared(ts.Value("t").(testing.TB), ""))
}
