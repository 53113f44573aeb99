package extend

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Converted returns values in another dtype. Numbers can become text, and nulls anything.
func Converted(v timef.Values, from, to timef.DType) timef.Values {
	if from.Tensor() == to.Tensor() {
		return v
	}
	return &converted{v, to.Tensor()}
}

type converted struct {
	timef.Values
	dtype tensor.DType
}

func (c *converted) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	rows, err := c.Values.Read(ctx, start, end)
	switch {
	case err != nil:
		return nil, err
	case rows.NullCount() == rows.Len():
		return tensor.Zeros(c.dtype, rows.Len()).WithValidity(rows.Validity()), nil
	case c.dtype != tensor.String:
		return rows.Cast(c.dtype)
	}
	texts := make([]string, rows.Len())
	for i := range texts {
		if !rows.IsNull(i) {
			texts[i] = textOf(rows, i)
		}
	}
	return tensor.New(texts).WithValidity(rows.Validity()), nil
}

func textOf(rows *tensor.Tensor, i int) string {
	switch data := rows.Data().(type) {
	case []string:
		return data[i]
	case []bool:
		return strconv.FormatBool(data[i])
	}
	wide, _ := rows.Slice(i, i+1).Cast(tensor.Float64) // It holds every number that TimeF stores.
	return strconv.FormatFloat(tensor.Data[float64](wide)[0], 'f', -1, 64)
}

// Each passes on values a piece at a time, until visit returns false.
func Each(ctx context.Context, v timef.Values, visit func(*tensor.Tensor) bool) error {
	for start := int64(0); start < v.Len(); start += pieceSteps {
		rows, err := v.Read(ctx, start, min(start+pieceSteps, v.Len()))
		if err != nil || !visit(rows) {
			return err
		}
	}
	return ctx.Err()
}

// splice gives a channel its values. Where both sides have a step, they must agree unless one of them is missing.
func (m *merger) splice(ctx context.Context, c *Channel, t *track) error {
	var stored, added timef.Values
	if c.Stored != nil {
		stored, c.Values = c.Stored.Values, &release.Splice{DType: c.Stored.Spec.DType.Tensor()}
	}
	if c.Added != nil {
		added, c.Values = c.Added.Rows.Values, &release.Splice{DType: c.Added.DType.Tensor()}
	}
	for _, r := range t.alignment {
		hasStored, hasAdded := stored != nil && r.stored != absent, added != nil && r.added != absent
		switch {
		case hasStored && hasAdded:
			for done := int64(0); done < r.n; done += pieceSteps {
				if err := m.reconcile(ctx, c, t, run{r.stored + done, r.added + done, min(pieceSteps, r.n-done)}); err != nil {
					return err
				}
			}
		case hasStored:
			c.Values.Add(stored, r.stored, r.n)
		case hasAdded:
			c.Values.Add(added, r.added, r.n)
			m.Values += r.n
		default:
			c.Values.Add(nil, 0, r.n)
			c.HasGaps = true
		}
	}
	return nil
}

func (m *merger) reconcile(ctx context.Context, c *Channel, t *track, r run) error {
	old, err := c.Stored.Values.Read(ctx, r.stored, r.stored+r.n)
	if err != nil {
		return err
	}
	fresh, err := c.Added.Rows.Values.Read(ctx, r.added, r.added+r.n)
	if err != nil {
		return err
	}
	same := comparer(old, fresh)
	for i := range int(r.n) {
		switch {
		case old.IsNull(i) && !fresh.IsNull(i):
			c.Values.Add(c.Added.Rows.Values, r.added+int64(i), 1)
			m.Values++
		case fresh.IsNull(i) || same(i):
			c.Values.Add(c.Stored.Values, r.stored+int64(i), 1)
		default:
			time, err := stampAt(ctx, t.added, r.added+int64(i))
			if err != nil {
				return err
			}
			remedy := "correct the file, or leave such rows out with --where"
			if m.opts.Where != "" {
				remedy += fmt.Sprintf(", which replaces the present condition and so must start with (%s) AND", cell.Shorten(m.opts.Where, 200))
			}
			return fmt.Errorf("at %s, %s is %s, but the dataset has %s; %s",
				m.frame.Format(time), c.Stored.Name, cell.Shorten(textOf(fresh, i), 60), cell.Shorten(textOf(old, i), 60), remedy)
		}
	}
	return nil
}

// comparer returns what tells whether two tensors of one dtype agree in a row.
func comparer(a, b *tensor.Tensor) func(row int) bool {
	if a.DType() == tensor.String {
		x, y := tensor.Data[string](a), tensor.Data[string](b)
		return func(i int) bool { return x[i] == y[i] }
	}
	a, _ = a.Cast(tensor.Float64)
	b, _ = b.Cast(tensor.Float64)
	x, y := tensor.Data[float64](a), tensor.Data[float64](b)
	return func(i int) bool { return x[i] == y[i] || math.IsNaN(x[i]) && math.IsNaN(y[i]) }
}
