package columnar

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/tensor"
)

// matrix is the layout of a fixed-shape tensor with an axis for channels and one for time.
type matrix struct {
	count, steps int
	timeFirst    bool
}

// matrixOf returns nil for a column that holds no tensors, or only vectors.
func matrixOf(f *raw.File, opts *raw.Options, field arrow.Field) (*matrix, error) {
	name, _ := field.Metadata.GetValue("ARROW:extension:name")
	details, _ := field.Metadata.GetValue("ARROW:extension:metadata")
	storage := field.Type
	if extension, ok := storage.(arrow.ExtensionType); ok {
		name, details, storage = extension.ExtensionName(), extension.Serialize(), extension.StorageType()
	}
	if name != "arrow.fixed_shape_tensor" {
		return nil, nil
	}
	var stored struct {
		Shape, Permutation []int
		Names              []string `json:"dim_names"`
	}
	if err := json.Unmarshal([]byte(details), &stored); err != nil || len(stored.Shape) < 2 {
		return nil, err
	}
	shape := stored.Shape
	if len(shape) > 2 {
		return nil, fmt.Errorf("its tensors of shape %v have more axes than channel and time; reshape them, or give --drop %s", shape, field.Name)
	}
	if list, ok := storage.(*arrow.FixedSizeListType); min(shape[0], shape[1]) < 1 || ok && float64(list.Len()) != float64(shape[0])*float64(shape[1]) {
		return nil, fmt.Errorf("the shape %v does not fit its values", shape)
	}
	timeAxis := slices.IndexFunc(stored.Names, func(name string) bool { return strings.EqualFold(name, "time") })
	opts.Use("--axes")
	if given := strings.Split(strings.TrimPrefix(strings.ReplaceAll(opts.Axes, " ", ""), "record,"), ","); opts.Axes != "" {
		if len(given) != 2 || slices.Contains(given, "record") {
			return nil, fmt.Errorf("--axes %s does not fit its tensors; give channel,time or time,channel", opts.Axes)
		}
		if timeAxis = slices.Index(given, "time"); len(stored.Permutation) == 2 {
			timeAxis = stored.Permutation[timeAxis]
		}
	} else if timeAxis < 0 {
		timeAxis = slices.Index(shape, slices.Max(shape))
		f.Notef("the tensors of %s were read as %d channels of %d steps (--axes)", field.Name, shape[1-timeAxis], shape[timeAxis])
	}
	if timeAxis == 0 {
		return &matrix{count: shape[1], steps: shape[0], timeFirst: true}, nil
	}
	return &matrix{count: shape[0], steps: shape[1]}, nil
}

// channels cuts the values of one tensor apart.
func (m *matrix) channels(values *tensor.Tensor) ([]*tensor.Tensor, error) {
	if values.Len()%m.steps != 0 || values.Len()/m.steps != m.count {
		return nil, fmt.Errorf("%d values do not fit a tensor of %d channels and %d steps", values.Len(), m.count, m.steps)
	}
	channels := make([]*tensor.Tensor, m.count)
	for i := range channels {
		if !m.timeFirst {
			channels[i] = values.Slice(i*m.steps, (i+1)*m.steps)
			continue
		}
		channel, valid := tensor.Zeros(values.DType(), m.steps), make([]bool, m.steps)
		for step := range valid {
			tensor.Copy(channel, step, values, step*m.count+i, 1)
			valid[step] = !values.IsNull(step*m.count + i)
		}
		if channels[i] = channel; slices.Contains(valid, false) {
			channels[i] = channel.WithValidity(valid)
		}
	}
	return channels, nil
}
