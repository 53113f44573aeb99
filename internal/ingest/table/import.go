package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Part is one of the files of a table.
type Part struct {
	File *raw.File
	// Open may be called several times.
	Open func(context.Context) (*Source, error)
	// Identity is equal for the files that may continue each other.
	Identity string
	// Err is why the file was left out, if bad files may be.
	Err error

	// The rest is what an attempt to read the file has learnt for the next.

	// profiles is set once they cover every row, and series names the column that was found to tell series apart.
	profiles        []profile
	series          string
	midnightEndsDay bool
	// isDone says that the file has no rows for the stack.
	isDone bool
}

// PartError is the fault of one file.
type PartError struct {
	*Part
	err error
}

func (e *PartError) Error() string { return cell.Shorten(e.err.Error(), raw.LongestMessage) }
func (e *PartError) Unwrap() error { return e.err }

// Job is the import of one table, which may lie in several files.
type Job struct {
	Parts   []*Part
	Options *raw.Options
	// File takes the notes about all parts, and owns the scratch space that the records' values are read from.
	File *raw.File
	// SkipBad goes on past the parts that cannot be read, and sets their Err.
	SkipBad bool
	// Emit takes each record with the parts that it comes from, earliest first.
	Emit func(*raw.Record, []*Part) error

	// sole is the schema of the only part, which is opened once. keepsLines says that a message has needed them.
	sole       *schema
	keepsLines bool
}

// Run reads the parts. Those with a column per channel share their types, and their rows make one record for each key.
func (j *Job) Run(ctx context.Context) error {
	for {
		s, err := j.load(ctx)
		if err == nil && s != nil {
			if err = s.sort(ctx); err == nil {
				err = (&recorder{stack: s, file: j.File, codes: Codes{File: j.File, Options: j.Options}}).emit(ctx, j.Emit)
			}
		}
		if j.keepsLines = j.keepsLines || errors.Is(err, errNeedsLines); !errors.Is(err, errNeedsLines) && !errors.Is(err, errAmended) {
			return err
		}
		if s != nil {
			if err := s.rows.Discard(); err != nil {
				return err
			}
		}
	}
}

// load surveys all parts, and then stacks their rows. It returns no stack if none has any.
func (j *Job) load(ctx context.Context) (*stack, error) {
	all := newEvidence()
	var isTimed, isKeyed bool
	var sole *plan
	_, err := j.eachPart(ctx, nil, func(part *Part, t *schema) error {
		if read, err := t.otherShape(); err != nil || read != nil {
			if part.isDone = true; err != nil {
				return err
			}
			if len(j.Parts) > 1 || j.Options.Series != "" && j.Options.IsAddition {
				part.File.Notef("a table with a whole series in each row continues no other file; to join them, write a row for each time")
			}
			return j.emitOwn(ctx, part, read)
		}
		p, err := j.plan(part, t)
		if err != nil {
			return err
		}
		// What one file leaves open about its dates, another may settle.
		if err := p.settleClock(ctx, nil); err != nil && len(j.Parts) == 1 {
			return err
		}
		sole, isTimed, isKeyed = p, isTimed || p.timeColumns != nil, isKeyed || p.keys != nil || p.tag >= 0
		return all.add(p)
	})
	if err != nil || sole == nil {
		return nil, err
	}
	if err := all.followEarlier(&j.Options.Earlier); err != nil {
		return nil, &PartError{j.Parts[0], err}
	}
	if all.settle(); len(all.columns) == 0 {
		return nil, errNoChannels
	}
	at := slots{width: len(all.columns)}
	next := func(isNeeded bool) int {
		if !isNeeded {
			return -1
		}
		at.width++
		return at.width - 1
	}
	at.time, at.track, at.file = next(isTimed), next(isKeyed || len(j.Parts) > 1), next(len(j.Parts) > 1)
	at.line = next(j.keepsLines)
	s := newStack(j.Options, all.columns, at, j.File.Scratch)
	changed, err := j.eachPart(ctx, all, func(part *Part, t *schema) (err error) {
		p := sole
		if len(j.Parts) > 1 {
			maps.DeleteFunc(t.counters, func(c int, _ bool) bool { return all.column(t.columns[c].Name) != nil })
			if p, err = j.plan(part, t); err == nil {
				err = p.settleClock(ctx, all)
			}
		}
		if err == nil {
			err = p.settle(all)
		}
		if err == nil {
			err = p.findTextTags(ctx)
		}
		if err == nil {
			err = s.load(ctx, part, p)
		}
		if errors.Is(err, errSurprise) {
			err = cmp.Or(t.survey(ctx, func() bool { return false }), errAmended)
			part.profiles = t.profiles
		}
		return err
	})
	if err == nil && changed {
		err = errAmended
	} else if err == nil {
		s.rules = all.rules(s)
	}
	return s, err
}

// eachPart visits the parts that are still to be read. It goes on past those that need another attempt or are left
// out, and reports whether there was one.
func (j *Job) eachPart(ctx context.Context, beside *evidence, visit func(*Part, *schema) error) (changed bool, err error) {
	for _, part := range j.Parts {
		if part.isDone || part.Err != nil {
			continue
		}
		t, err := j.open(ctx, part, beside)
		if err == nil {
			err = visit(part, t)
		}
		// The records of very long rows are still to be read from their file's scratch space.
		if part.File != j.File && (t == nil || t.source.Rest == nil) {
			err = errors.Join(err, part.File.Close())
		}
		switch {
		case err == nil:
			continue
		case ctx.Err() != nil || errors.Is(err, syscall.ENOSPC):
			return changed, cmp.Or(ctx.Err(), err)
		case errors.Is(err, errNeedsLines):
			j.keepsLines = true
		case errors.Is(err, errAmended):
		case errors.Is(err, errNoRows) && (len(j.Parts) > 1 || j.Options.Where != "" || j.Options.IsAddition):
			part.isDone = true
			part.File.Notef("a file without rows, or with none that meets --where, is left out")
		case j.SkipBad:
			part.Err = &PartError{part, err}
		default:
			return changed, &PartError{part, err}
		}
		changed = true
	}
	return changed, nil
}

// open takes a part through the stages of rows and columns.
func (j *Job) open(ctx context.Context, part *Part, beside *evidence) (*schema, error) {
	if j.sole != nil {
		return j.sole, nil
	}
	source, err := part.Open(ctx)
	if err != nil {
		return nil, err
	}
	opts := j.Options
	opts.Use("--series", "--layout", "--where")
	if source.Time != "" {
		opts = new(*opts)
		opts.Time, opts.Series = source.Time, cmp.Or(opts.Series, source.Series)
	}
	rows, err := openSheet(ctx, part.File, source, opts, flagNames(opts))
	if err != nil {
		return nil, err
	}
	t, err := newSchema(rows)
	if err == nil && source.Where != nil && len(t.sample.Rows) > 0 {
		err = t.selectRows(ctx, beside)
	}
	if err != nil {
		return nil, err
	}
	if len(t.sample.Rows) == 0 && (t.isWhole || source.Where != nil) {
		return nil, errNoRows
	}
	if part.profiles != nil {
		t.profiles, t.surveyed = part.profiles, true
	}
	if len(j.Parts) == 1 {
		j.sole = t
	}
	if err := t.markNamed(); err != nil {
		return nil, err
	}
	return t, t.settleMarks(ctx, nil)
}

func (j *Job) plan(part *Part, t *schema) (*plan, error) {
	p, err := newPlan(t)
	if err != nil || part.series == "" {
		return p, err
	}
	p.keys = []int{slices.Index(t.names(), part.series)}
	p.channels = slices.DeleteFunc(p.channels, func(c channelPlan) bool { return c.column == p.keys[0] })
	p.notef("the same times are covered for each %s, so that names the series (--series; --pivot makes channels of them, and --sort one series)", part.series)
	return p, nil
}

// reader passes on the records of a table whose rows are series.
type reader func(context.Context, func(*raw.Record) error) error

// otherShape returns what reads a table with a series in each row or cell, and nil if it has a column per channel.
func (t *schema) otherShape() (reader, error) {
	layout := strings.ToLower(t.opts.Layout)
	switch {
	case layout != "" && layout != "wide" && layout != "rows":
		return nil, fmt.Errorf("--layout %q is not known; give wide or rows", t.opts.Layout)
	case t.opts.Pivot != "" && layout == "rows":
		return nil, errors.New("--pivot needs a row for each value, which --layout rows contradicts")
	case t.opts.Pivot != "" || layout == "wide":
	case t.hasSeriesInCells():
		return (&listReader{schema: t}).read, nil
	case layout == "rows" || t.opts.Time == "":
		shape, err := (&shapeSearch{t}).findRowShape(layout == "rows")
		if err != nil {
			return nil, err
		} else if shape != nil {
			return (&rowReader{schema: t, rowShape: shape}).read, nil
		}
	}
	if t.source.Rest != nil {
		return nil, errTooWide
	}
	return nil, nil
}

// MostColumns is how many a table may have, unless its rows are series without dates.
const MostColumns = 1 << 17

var errTooWide = fmt.Errorf("a row has more than %s; if each row is a series, give --layout rows, and no dates in the header", cell.Count(MostColumns, "cell"))

// emitOwn passes on the records of a part that joins no other.
func (j *Job) emitOwn(ctx context.Context, part *Part, read reader) error {
	if j.SkipBad { // A written record cannot be taken back.
		if err := read(ctx, func(*raw.Record) error { return nil }); err != nil {
			return err
		}
	}
	return read(ctx, func(record *raw.Record) error { return j.Emit(record, []*Part{part}) })
}

// Glance reports whether a table has a column per channel, and whether it then has one that tells series apart.
func Glance(ctx context.Context, part *Part, opts *raw.Options) (hasColumns, hasKey bool) {
	t, err := (&Job{Options: opts}).open(ctx, part, nil)
	if err != nil {
		return false, false
	}
	read, err := t.otherShape()
	hasColumns = err == nil && read == nil
	return hasColumns, hasColumns && t.keyColumns() != nil
}
