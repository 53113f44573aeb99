package numpy

import (
	"fmt"
	"slices"
	"strings"
)

// axes says what each axis of an array counts.
type axes []string

const (
	recordAxis  = "record"
	timeAxis    = "time"
	channelAxis = "channel"

	// likelyChannels is the most that the short axis of a matrix is taken for channels.
	likelyChannels = 64
	maxChannels    = 1 << 16
)

// CheckAxes returns an error unless text is empty or a value for --axes.
func CheckAxes(text string) error {
	_, err := parseAxes(text)
	return err
}

func parseAxes(text string) (parsed axes, err error) {
	if text == "" {
		return nil, nil
	}
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if name != recordAxis && name != timeAxis && name != channelAxis || slices.Contains(parsed, name) {
			parsed = nil
			break
		}
		parsed = append(parsed, name)
	}
	if !slices.Contains(parsed, timeAxis) {
		return nil, fmt.Errorf("--axes lists time, and perhaps record and channel, each once and in the array's order; found %q", text)
	}
	return parsed, nil
}

// likelyAxes reads a shape. Labelled says that another array has an element for each index of the first axis.
func likelyAxes(shape []int64, labelled bool) axes {
	switch {
	case len(shape) == 1:
		return axes{timeAxis}
	case len(shape) == 2 && (labelled || min(shape[0], shape[1]) > likelyChannels):
		return axes{recordAxis, timeAxis}
	case len(shape) == 2 && shape[0] >= shape[1]:
		return axes{timeAxis, channelAxis}
	case len(shape) == 2:
		return axes{channelAxis, timeAxis}
	case shape[1] >= shape[2]:
		return axes{recordAxis, timeAxis, channelAxis}
	}
	return axes{recordAxis, channelAxis, timeAxis}
}

// length returns the length of a named axis, which is 1 if the array lacks it.
func (x axes) length(a *array, name string) int64 {
	if i := slices.Index(x, name); i >= 0 {
		return a.shape[i]
	}
	return 1
}

func (x axes) without(name string) axes {
	return slices.DeleteFunc(slices.Clone(x), func(other string) bool { return other == name })
}

func (x axes) String() string { return strings.Join(x, ",") }
