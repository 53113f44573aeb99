package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/timeloom/timeloom/internal/progress"
)

const (
	defaultAttempts = 8
	defaultTimeout  = 30 * time.Second
	firstBackoff    = 50 * time.Millisecond
	longestBackoff  = 5 * time.Second
	// longestOutage is how long we wait for a server that has answered before, unless TIMELOOM_ATTEMPTS is set.
	longestOutage = 2 * time.Minute
	// An outage gets a note after so many failures of one request, and at most one in noteEvery.
	failuresBeforeNote = 6
	noteEvery          = 30 * time.Second
	// longestRetryAfter is the longest wait that a server may ask for. Beyond it, the user should decide.
	longestRetryAfter = time.Minute
)

// Policy says how long a request may stall and how often it is tried.
type Policy struct {
	attempts int
	timeout  time.Duration
	outage   time.Duration
	noted    *atomic.Int64 // the time of the last note
}

func policyFromEnvironment() (Policy, error) {
	p := Policy{attempts: defaultAttempts, timeout: defaultTimeout, outage: longestOutage, noted: &atomic.Int64{}}
	var err error
	if text := os.Getenv("TIMELOOM_ATTEMPTS"); text != "" {
		p.outage = 0
		if p.attempts, err = strconv.Atoi(text); err != nil || p.attempts < 1 {
			return p, fmt.Errorf("TIMELOOM_ATTEMPTS is %q; it must be a whole number from 1", text)
		}
	}
	if text := os.Getenv("TIMELOOM_TIMEOUT"); text != "" {
		if p.timeout, err = time.ParseDuration(text); err != nil || p.timeout <= 0 {
			return p, fmt.Errorf("TIMELOOM_TIMEOUT is %q; it must be a duration such as 30s", text)
		}
	}
	return p, nil
}

// transientError is a failure that another attempt may not meet.
type transientError struct {
	cause     error
	throttled bool
	unreached bool          // the host has never answered, so its address may simply be wrong
	after     time.Duration // what the server asked us to wait
	advanced  bool          // the attempt delivered bytes that the next one need not ask for
}

func (e *transientError) Error() string { return e.cause.Error() }

type operation int

const (
	reading operation = iota
	writing
)

type unattendedKey struct{}

// Unattended marks requests that nobody waits for, such as reading ahead. They leave an outage to those that are needed.
func Unattended(ctx context.Context) context.Context {
	return context.WithValue(ctx, unattendedKey{}, true)
}

// retry calls attempt until it ends without a transient error.
func (p Policy) retry(ctx context.Context, op operation, from Source, attempt func(context.Context) error) error {
	if ctx.Value(unattendedKey{}) != nil {
		p.attempts, p.outage = min(p.attempts, 3), 0
	}
	var firstFailure time.Time
	for failures := 0; ; {
		err := attempt(withStallLimit(ctx, p.stallLimit(op, failures)))
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		transient, ok := errors.AsType[*transientError](err)
		if !ok {
			return withoutURL(err)
		}
		if transient.advanced {
			failures = 0
			continue
		}
		if failures++; failures == 1 {
			firstFailure = time.Now()
		}
		if transient.after > longestRetryAfter {
			return fmt.Errorf("%w, and asks to try again in %s", transient, transient.after.Round(time.Second))
		}
		if failures >= p.attempts && (transient.unreached || time.Since(firstFailure) >= p.outage) {
			return fmt.Errorf("gave up after %d attempts: %w", failures, transient)
		}
		if failures >= failuresBeforeNote && !transient.unreached && p.noteIsDue() {
			progress.Note(ctx, "%s cannot be reached (%v); trying again", from.Location(), transient)
		}
		select {
		case <-time.After(max(transient.after, backoff(failures, transient.throttled))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p Policy) noteIsDue() bool {
	last, now := p.noted.Load(), time.Now().UnixNano()
	return now-last > int64(noteEvery) && p.noted.CompareAndSwap(last, now)
}

// stallLimit gives up early on the first reads, because a stalled request is seldom slow for the same reason twice.
// It doubles up to the time-out, which the last attempt always gets.
func (p Policy) stallLimit(op operation, failures int) time.Duration {
	const doublings = 3
	if op == writing || failures >= min(doublings, p.attempts-1) {
		return p.timeout
	}
	return p.timeout >> (doublings - failures)
}

// backoff doubles with each failure. Jitter keeps many ranks from returning at the same moment.
func backoff(failures int, throttled bool) time.Duration {
	base := firstBackoff
	if throttled {
		base *= 4
	}
	ceiling := min(base<<min(failures-1, 16), longestBackoff)
	return ceiling/2 + rand.N(ceiling/2)
}

// withoutURL drops the URL that net/http puts in its errors, since a query may hold a signature.
func withoutURL(err error) error {
	for {
		urlErr, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = urlErr.Err
	}
}
