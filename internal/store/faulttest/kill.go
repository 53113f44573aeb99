package faulttest

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// What a child process is told.
const (
	killAtVar = "FAULTTEST_KILL_AT"
	killInVar = "FAULTTEST_KILL_IN"
	inputVar  = "FAULTTEST_INPUT"
)

// Input returns a directory that fill has filled. The child processes of the test's [Sweep] get the same one, and
// are spared the work.
func Input(t *testing.T, fill func(dir string)) string {
	if os.Getenv(killInVar) == "" {
		t.Setenv(inputVar, t.TempDir())
		fill(os.Getenv(inputVar))
	}
	return os.Getenv(inputVar)
}

func (s *sweep) kill(n int) {
	when, root := fmt.Sprintf("SIGKILL at operation %d", n), s.newRoot(s.before)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(s.t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(s.t.Context(), os.Args[0], "-test.run="+pattern)
	child.Env = append(os.Environ(), killInVar+"="+root, killAtVar+"="+strconv.Itoa(n), "TMPDIR="+s.t.TempDir())
	output, err := child.CombinedOutput()
	if child.ProcessState == nil || child.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		s.t.Fatalf("%s: the child was not killed: %v\n%s", when, err, output)
	}
	s.expectRecovery(when, root, false)
}

// dieDuring dies at the end if this run needs fewer operations than the one that was counted.
func dieDuring(job Job, root string) {
	die := func() {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Minute)
	}
	n, _ := strconv.Atoi(os.Getenv(killAtVar))
	fault := func(op Op) error {
		if op.N == n {
			die()
		}
		return nil
	}
	if _, err := Inject(root, fault, func() error { return job.Run(target(root)) }); err != nil {
		panic(err)
	}
	die()
}
