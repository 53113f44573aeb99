package tensor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timeloom/timeloom/tensor"
)

func Example() {
	steps := tensor.New([]float32{1, 2, 3, 4, 5, 6}, 3, 2).WithValidity([]bool{true, false, true})
	tail := steps.Slice(1, 3)
	fmt.Println(tail, tail.NullCount(), tensor.Data[float32](tail)[2:])
	// Output: float32[2 2] 1 [5 6]
}

func TestViewsShareMemoryAndClonesDoNot(t *testing.T) {
	data, valid := []int16{1, 2, 3, 4, 5, 6}, []bool{true, true, false}
	whole := tensor.New(data, 3, 2).WithValidity(valid)
	head, clone := whole.Slice(0, 2), whole.Clone()
	_ = append(tensor.Data[int16](head), 99)
	data[0], valid[0] = 7, false
	assert.Equal(t, "[7 2 3 4] [false true] [7 2 3 4 5 6]", fmt.Sprint(head.Data(), head.Validity(), whole.Reshape(3, 1, 2).Data()))
	assert.Equal(t, "[1 2 3 4 5 6] [true true false]", fmt.Sprint(clone.Data(), clone.Validity()))
}

func TestATensorKeepsItsShapeWhenTheCallerReusesIt(t *testing.T) {
	shape := []int{2, 3}
	made := []*tensor.Tensor{
		tensor.New(make([]int8, 6), shape...), tensor.Zeros(tensor.Int8, shape...), tensor.Zeros(tensor.Int8, 6).Reshape(shape...),
	}
	shape[0] = 5
	assert.Equal(t, "[int8[2 3] int8[2 3] int8[2 3]]", fmt.Sprint(made))
}

func ExampleTensor_Row() {
	steps := tensor.New([]int16{1, 2, 3, 4}, 2, 2).WithValidity([]bool{false, true})
	fmt.Println(steps.Row(0) == nil, steps.Row(1), steps.Row(1).Data())
	// Output: true int16[2] [3 4]
}

func TestEqualComparesBitsOutsideNulls(t *testing.T) {
	vector := func(values ...float64) *tensor.Tensor { return tensor.New(values) }
	gap := []bool{true, false}
	for name, c := range map[string]struct {
		a, b  *tensor.Tensor
		equal bool
	}{
		"NaN":             {vector(math.NaN()), vector(math.NaN()), true},
		"signed zeros":    {vector(0), vector(math.Copysign(0, -1)), false},
		"under a null":    {vector(1, 2).WithValidity(gap), vector(1, 3).WithValidity(gap), true},
		"beside a null":   {vector(1, 2).WithValidity(gap), vector(4, 2).WithValidity(gap), false},
		"other nulls":     {vector(1, 2).WithValidity(gap), vector(1, 2), false},
		"flags, no nulls": {vector(1).WithValidity([]bool{true}), vector(1), true},
		"shapes":          {vector(1), tensor.Scalar(1.0), false},
		"dtypes":          {tensor.New([]int8{1}), tensor.New([]uint8{1}), false},
		"strings":         {tensor.New([]string{"a", "b"}), tensor.New([]string{"a", "c"}), false},
		"nil":             {nil, vector(), false},
	} {
		if c.a.Equal(c.b) != c.equal || c.b.Equal(c.a) != c.equal {
			t.Errorf("%s: Equal is not %t", name, c.equal)
		}
	}
}

func TestEveryDTypeCastsToEveryOther(t *testing.T) {
	source := tensor.New([]uint8{0, 1, 100}).WithValidity([]bool{true, false, true})
	for from := tensor.Bool; from < tensor.String; from++ {
		if parsed, err := tensor.ParseDType(from.String()); parsed != from || len(tensor.Zeros(from, 3).Bytes()) != 3*from.Size() {
			t.Errorf("%s has another name or size: %v", from, err)
		}
		for to := tensor.Bool; to < tensor.String; to++ {
			first, _ := source.Cast(from)
			second, err := first.Cast(to)
			want := "[0 1 100]"
			if to == tensor.Bool {
				want = "[false true true]"
			} else if from == tensor.Bool {
				want = "[0 1 1]"
			}
			if err != nil || second.DType() != to || fmt.Sprint(second.Data()) != want || !second.IsNull(1) {
				t.Errorf("%s to %s gave %v, %v", from, to, second.Data(), err)
			}
		}
	}
	_, err := source.Cast(tensor.String)
	assert.Error(t, err, "numbers were cast to strings")
}

func TestStack(t *testing.T) {
	plain, null := tensor.New([]string{"a", "b"}, 1, 2), tensor.New([]string{"c", "d"}, 1, 2).WithValidity([]bool{false})
	stacked, err := tensor.Stack(tensor.Scalar(int64(1)), tensor.Scalar(int64(2)))
	if err != nil || !slices.Equal(tensor.Data[int64](stacked), []int64{1, 2}) || stacked.String() != "int64[2]" {
		t.Errorf("Stack gave %v, %v", stacked, err)
	}
	for _, parts := range [][]*tensor.Tensor{nil, {plain, plain.Reshape(2)}, {plain, tensor.Zeros(tensor.Bool, 1, 2)}} {
		if _, err := tensor.Stack(parts...); err == nil {
			t.Errorf("%v were stacked", parts)
		}
	}
	if _, err := tensor.Stack(plain, null); err == nil {
		t.Error("Stack dropped a null")
	}
}

func TestWhatDoesNotFitPanics(t *testing.T) {
	pair := tensor.New([]int32{1, 2})
	for name, misuse := range map[string]func(){
		"too few elements":     func() { tensor.New([]int32{1}, 2) },
		"a negative length":    func() { tensor.Zeros(tensor.Int32, -1, -1) },
		"a shape of 2^64":      func() { tensor.New([]int32{}, 1<<32, 1<<32) },
		"another type":         func() { tensor.Data[float32](pair) },
		"rows past the end":    func() { pair.Slice(1, 3) },
		"too few flags":        func() { pair.WithValidity([]bool{true}) },
		"other rows for nulls": func() { pair.WithValidity([]bool{true, false}).Reshape(1, 2) },
		"a copy past the end":  func() { tensor.Copy(pair, 1, pair, 0, 2) },
		"a copy of too many":   func() { tensor.Copy(pair, 0, tensor.New(make([]int32, 1, 2)), 0, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if message, _ := recover().(string); !strings.HasPrefix(message, "tensor: ") {
					t.Errorf("the panic is %q", message)
				}
			}()
			misuse()
		})
	}
}
