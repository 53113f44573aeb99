package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"sync"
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
	// An outage gets a note once it has lasted so long, and at most one in noteEvery.
	noteAfter = 5 * time.Second
	noteEvery = 30 * time.Second
	// longestRetryAfter is the longest wait that a server may ask for. Beyond it, the user should decide.
	longestRetryAfter = time.Minute
)

// Policy says how long a request may stall and how often it is tried.
type Policy struct {
	attempts int
	timeout  time.Duration
	outage   time.Duration
	trouble  *trouble
}

// trouble is what the requests to one server know of its failures. Sharing it keeps a caller that reads again after an
// error from waiting for one outage twice.
type trouble struct {
	mu                 sync.Mutex
	since, last, noted time.Time
}

// failed records an attempt that began at some time. It returns how long attempts have been failing, and whether to say so.
func (t *trouble) failed(began time.Time) (lasted time.Duration, isNoteDue bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if began.Sub(t.last) > longestRetryAfter+longestBackoff { // nobody has been trying meanwhile
		t.since = began
	}
	t.last = time.Now()
	lasted = t.last.Sub(t.since)
	if isNoteDue = lasted >= noteAfter && t.last.Sub(t.noted) > noteEvery; isNoteDue {
		t.noted = t.last
	}
	return lasted, isNoteDue
}

func (t *trouble) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = time.Time{}
}

func policyFromEnvironment() (Policy, error) {
	p := Policy{attempts: defaultAttempts, timeout: defaultTimeout, outage: longestOutage, trouble: &trouble{}}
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
		p.attempts, p.outage, p.trouble = min(p.attempts, 3), 0, &trouble{}
	}
	var firstAttempt time.Time
	for failures := 0; ; {
		began := time.Now()
		err := attempt(withStallLimit(ctx, p.stallLimit(op, failures)))
		if err == nil {
			p.trouble.end()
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
			p.trouble.end()
			continue
		}
		if failures++; failures == 1 {
			firstAttempt = began
		}
		if transient.after > longestRetryAfter {
			return fmt.Errorf("%w, and asks to try again in %s", transient, transient.after.Round(time.Second))
		}
		lasted, isNoteDue := p.trouble.failed(began)
		lasted = max(lasted, time.Since(firstAttempt)) // other requests may be getting through
		if waits := p.outage > 0 && !transient.unreached; waits && lasted >= p.outage {
			return fmt.Errorf("gave up after %s of failed attempts: %w", lasted.Round(time.Second), transient)
		} else if !waits && failures >= p.attempts {
			return fmt.Errorf("gave up after %d attempts: %w", failures, transient)
		}
		if isNoteDue && !transient.unreached {
			progress.Note(ctx, "%s cannot be reached (%v); trying again", from.Location(), transient)
		}
		select {
		case <-time.After(max(transient.after, backoff(failures, transient.throttled))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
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
