// Package faulttest checks that a job which writes through the store leaves its old result or its new one, whatever
// fails: a file operation, the power, the process, or a race with a second writer.
package faulttest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/testenv"
)

// Job writes one file or directory.
type Job struct {
	// Prepare makes the old result at target. If it is nil, the target and its parent are absent at first.
	Prepare func(target string) error
	// Run writes the new result.
	Run func(target string) error
	// Check returns an error unless target holds the new result, whole.
	Check func(target string) error
	// LastWriterWins is set where two writers at once may both succeed, as with a single file.
	LastWriterWins bool
	// Samples, unless it is 0 or the run is a soak, bounds how many operations are failed and killed at.
	// Power is always cut at every operation.
	Samples int
}

const (
	targetName = "parent/target"
	killAtVar  = "FAULTTEST_KILL_AT"
	killInVar  = "FAULTTEST_KILL_IN"
)

// Sweep runs a job under every kind of fault. It starts the calling test again in child processes, in which Sweep
// does not return, so a test may call it once only.
func Sweep(t *testing.T, job Job) {
	t.Helper()
	if root := os.Getenv(killInVar); root != "" {
		dieDuring(job, root)
	}
	s := &sweep{t: t, job: job}
	root := s.newRoot(nil)
	if job.Prepare != nil {
		if err := job.Prepare(target(root)); err != nil {
			t.Fatalf("preparing: %v", err)
		}
	}
	s.before = readTree(root)

	operations := s.cutPower()
	faults := []struct {
		name string
		at   func(int) Fault
	}{{"failing once", Once}, {"failing for good", ForGood}, {"a full disk", FullDisk}}
	for i, n := range s.sample(operations, job.Samples) {
		for j, fault := range faults {
			if s.exhaustive() || i%len(faults) == j {
				s.fail(fmt.Sprintf("%s at operation %d of %d", fault.name, n, operations), fault.at(n))
			}
		}
	}
	for _, n := range s.sample(operations, (job.Samples+1)/2) {
		s.kill(n)
	}
	s.race()
}

type sweep struct {
	t      *testing.T
	job    Job
	before tree
}

func target(root string) string { return filepath.Join(root, targetName) }

func (s *sweep) exhaustive() bool { return s.job.Samples == 0 || testenv.Soak() }

// sample spreads its picks evenly, and counts from the end, where the job commits.
func (s *sweep) sample(operations, samples int) []int {
	stride := 1
	if !s.exhaustive() {
		stride = (operations + samples - 1) / samples
	}
	var picks []int
	for n := operations - min(stride, 2); n >= 0; n -= stride {
		picks = append(picks, n)
	}
	return picks
}

func (s *sweep) newRoot(content tree) string {
	root, err := filepath.EvalSymlinks(s.t.TempDir())
	if err = errors.Join(err, content.write(root)); err != nil {
		s.t.Fatal(err)
	}
	return root
}

// expectOldOrNew reports whether root holds the new result. A job that has reported success must have left that.
func (s *sweep) expectOldOrNew(when, root string, succeeded bool) bool {
	if !succeeded && maps.Equal(readTree(root).below(targetName), s.before.below(targetName)) {
		return false
	}
	if err := s.job.Check(target(root)); err != nil {
		s.t.Fatalf("%s: the job's success is %t, and the target is neither as before nor whole: %v", when, succeeded, err)
	}
	return true
}

// expectRecovery runs the job again, which must leave the new result and nothing else.
func (s *sweep) expectRecovery(when, root string, alreadyNew bool) {
	if err := s.job.Run(target(root)); err != nil && (!alreadyNew || !errors.Is(err, fs.ErrExist)) {
		s.t.Fatalf("%s: the retry failed: %v", when, err)
	}
	s.expectOldOrNew(when+", then a retry", root, true)
	s.expectNoLeftovers(when+", then a retry", root)
}

func (s *sweep) expectNoLeftovers(when, root string) {
	entries, err := os.ReadDir(filepath.Dir(target(root)))
	if err != nil || len(entries) != 1 {
		s.t.Fatalf("%s: left behind: %v (%v)", when, entries, err)
	}
}

// cutPower checks what a crash before each operation, and after the last, would leave. It returns their number.
func (s *sweep) cutPower() int {
	root := s.newRoot(s.before)
	durable := newDurability(root)
	defer durable.close()
	var mu sync.Mutex
	crashes := map[[32]byte]tree{}
	record := func(Op) error {
		mu.Lock()
		defer mu.Unlock()
		for _, keepNames := range []bool{false, true} {
			left := durable.afterCrash(keepNames)
			crashes[left.below(targetName).digest()] = left
		}
		return nil
	}
	operations, err := inject(root, &faultFS{fault: record, durable: durable}, func() error { return s.job.Run(target(root)) })
	if err != nil || operations == 0 {
		s.t.Fatalf("without faults: %d operations went through the store, and the error is %v", operations, err)
	}
	s.expectNoLeftovers("without faults", root)
	s.expectOldOrNew("power cut after the end", s.newRoot(durable.afterCrash(false)), true)
	for _, left := range crashes {
		root := s.newRoot(left)
		s.expectRecovery("power cut", root, s.expectOldOrNew("power cut", root, false))
	}
	return operations
}

func (s *sweep) fail(when string, fault Fault) {
	root := s.newRoot(s.before)
	durable := newDurability(root)
	defer durable.close()
	_, err := inject(root, &faultFS{fault: fault, durable: durable}, func() error { return s.job.Run(target(root)) })
	if err != nil && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC) {
		s.t.Fatalf("%s: the error hides its cause: %v", when, err)
	}
	s.expectOldOrNew(when+", then a power cut", s.newRoot(durable.afterCrash(false)), err == nil)
	s.expectRecovery(when, root, s.expectOldOrNew(when, root, err == nil))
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
	s.expectRecovery(when, root, s.expectOldOrNew(when, root, false))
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

// race holds each of two writers, once it has looked at the target, until the other has too.
func (s *sweep) race() {
	root := s.newRoot(s.before)
	meeting := make(chan struct{})
	meet := func(op Op) error {
		if strings.Contains(filepath.Base(filepath.Dir(op.Path)), ".target.") && filepath.Base(op.Path) == "new" &&
			(op.Kind == "mkdir" || op.Kind == "create") {
			select {
			case meeting <- struct{}{}:
			case <-meeting:
			case <-time.After(time.Minute):
				return errors.New("the other writer never started")
			}
		}
		return nil
	}
	var results [2]error
	_, _ = Inject(root, meet, func() error {
		var writers sync.WaitGroup
		for i := range results {
			writers.Go(func() { results[i] = s.job.Run(target(root)) })
		}
		writers.Wait()
		return nil
	})
	err := errors.Join(results[:]...)
	oneWon := (results[0] == nil) != (results[1] == nil) && errors.Is(err, fs.ErrExist)
	if !oneWon && (err != nil || !s.job.LastWriterWins) {
		s.t.Fatalf("two writers: got the errors %v", results)
	}
	s.expectOldOrNew("two writers", root, true)
	s.expectRecovery("two writers", root, true)
}
