package table

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// skippable is the fault of a row that --skip-bad-rows is a remedy for.
type skippable struct{ error }

func (s skippable) Unwrap() error { return s.error }

// withSkipHint names that remedy, unless it would leave out too many of the rows.
func (t *sheet) withSkipHint(err error, bad, good int) error {
	if fault, ok := errors.AsType[skippable](err); ok && !isUnskippable(err) && !t.source.Aside && !areTooMany(bad, good) {
		return fmt.Errorf("%w, or leave such rows out with --skip-bad-rows", fault.error)
	}
	return err
}

// areTooMany reports whether so many rows are bad that the file is more likely being misread: over a twentieth, and
// over three or a third.
func areTooMany(bad, good int) bool { return bad > max((bad+good)/20, min(3, (bad+good)/3)) }

// badRows counts the rows that cannot be read, and keeps the first one's fault.
type badRows struct {
	tally
	fault error
}

func (b *badRows) add(other badRows) {
	b.tally.add(other.tally)
	b.fault = cmp.Or(b.fault, other.fault)
}

// excuse notes the rows that --skip-bad-rows has left out, or returns an error if they are too many.
func (t *sheet) excuse(bad badRows, good int) error {
	if areTooMany(bad.n, good) {
		return fmt.Errorf("%d of %s cannot be read, which is more than --skip-bad-rows leaves out; the first is %w",
			bad.n, cell.Count(bad.n+good, t.source.Noun), bad.fault)
	}
	if bad.n > 0 {
		t.opts.Use("--skip-bad-rows")
	}
	t.noteTally(bad.tally, "%s that cannot be read left out, first %s (--skip-bad-rows)")
	return nil
}

// unskippable is a fault that a row only shows. Leaving the row out would not mend it.
type unskippable struct{ error }

func isUnskippable(err error) bool {
	_, is := errors.AsType[unskippable](err)
	return is
}
