// Package faulttest checks that a job which writes through the store leaves its old result or its new one, whatever
// fails: a file operation, the power, the process, or a race with a second writer.
package faulttest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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

const targetName = "parent/target"

// Sweep runs a job under every kind of fault. It starts the calling test again in child processes, in which Sweep
// does not return, so a test may call it once only.
func Sweep(t *testing.T, job Job) {
	t.Helper()
	if root := os.Getenv(killInVar); root != "" {
		dieDuring(job, root)
	}
	s := &sweep{t: t, job: job, whole: map[digest]bool{}, recovered: map[digest]bool{}}
	root := s.newRoot(nil)
	if job.Prepare != nil {
		require.NoError(t, job.Prepare(target(root)))
	}
	s.before = readTree(root)

	operations, needingSpace := s.cutPower()
	faults := []struct {
		name   string
		at     func(int) Fault
		places int
	}{{"failing once", Once, operations}, {"failing for good", ForGood, operations}, {"a full disk", FullDisk, needingSpace}}
	failures := 0
	for j, fault := range faults {
		for i, n := range s.sample(fault.places, job.Samples) {
			if s.exhaustive() || i%len(faults) == j {
				failures++
				s.fail(fmt.Sprintf("%s at operation %d of %d", fault.name, n, fault.places), fault.at(n))
			}
		}
	}
	kills := s.sample(operations, (job.Samples+1)/2)
	for _, n := range kills {
		s.kill(n)
	}
	s.race()
	t.Logf("%d operations: %d failures, %d kills and %d power cuts, which left %d states to retry from and %d distinct results",
		operations, failures, len(kills), operations+1+failures, len(s.recovered), len(s.whole))
}

type sweep struct {
	t      *testing.T
	job    Job
	before tree
	// Most faults leave the same bytes as an earlier one. These have the results that passed Check, and the states
	// from which a retry worked.
	whole, recovered map[digest]bool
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

// expectOldOrNew reports whether a state holds the new result. A job that has reported success must have left that.
func (s *sweep) expectOldOrNew(when string, state tree, succeeded bool) bool {
	result := state.below(targetName)
	if !succeeded && maps.Equal(result, s.before.below(targetName)) {
		return false
	}
	if digest := result.digest(); !s.whole[digest] {
		if err := s.job.Check(target(s.newRoot(state))); err != nil {
			s.t.Fatalf("%s: the job's success is %t, and the target is neither as before nor whole: %v", when, succeeded, err)
		}
		s.whole[digest] = true
	}
	return true
}

// expectRecovery checks what a job has left in root, and that a retry puts it right.
func (s *sweep) expectRecovery(when, root string, succeeded bool) {
	state := readTree(root)
	alreadyNew := s.expectOldOrNew(when, state, succeeded)
	if digest := state.digest(); !s.recovered[digest] {
		s.retry(when, root, alreadyNew)
		s.recovered[digest] = true
	}
}

// retry runs the job again, which must leave the new result and nothing else.
func (s *sweep) retry(when, root string, alreadyNew bool) {
	if err := s.job.Run(target(root)); err != nil && (!alreadyNew || !errors.Is(err, fs.ErrExist)) {
		s.t.Fatalf("%s: the retry failed: %v", when, err)
	}
	s.expectOldOrNew(when+", then a retry", readTree(root), true)
	s.expectNoLeftovers(when+", then a retry", root)
}

// expectNothingOpen also shows that no lock is held, so that the bytes in root are all that a retry depends on.
// It sees nothing where there is no /proc.
func (s *sweep) expectNothingOpen(when, root string) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, root+"/") {
			s.t.Fatalf("%s: %s is still open", when, path)
		}
	}
}

func (s *sweep) expectNoLeftovers(when, root string) {
	entries, err := os.ReadDir(filepath.Dir(target(root)))
	if err != nil || len(entries) != 1 {
		s.t.Fatalf("%s: left behind: %v (%v)", when, entries, err)
	}
}

// cutPower checks what a crash before each operation, and after the last, would leave. It counts the operations.
func (s *sweep) cutPower() (operations, needingSpace int) {
	root := s.newRoot(s.before)
	durable := newDurability(root)
	defer durable.close()
	var mu sync.Mutex
	crashes := map[digest]tree{}
	record := func(op Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.needsSpace() {
			needingSpace++
		}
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
	s.expectOldOrNew("power cut after the end", durable.afterCrash(false), true)
	for _, left := range crashes {
		s.retry("power cut", s.newRoot(left), s.expectOldOrNew("power cut", left, false))
	}
	return operations, needingSpace
}

func (s *sweep) fail(when string, fault Fault) {
	root := s.newRoot(s.before)
	durable := newDurability(root)
	_, err := inject(root, &faultFS{fault: fault, durable: durable}, func() error { return s.job.Run(target(root)) })
	crashed := durable.afterCrash(false)
	durable.close()
	if err != nil && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC) {
		s.t.Fatalf("%s: the error hides its cause: %v", when, err)
	}
	s.expectNothingOpen(when, root)
	s.expectOldOrNew(when+", then a power cut", crashed, err == nil)
	s.expectRecovery(when, root, err == nil)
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
	s.expectNothingOpen("two writers", root)
	s.expectOldOrNew("two writers", readTree(root), true)
	s.retry("two writers", root, true)
}
