package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

var errArguments = errors.New("bad arguments")

// errorKinds names the kinds that Python has an exception for, the narrower ones first.
var errorKinds = []struct {
	name string
	kind error
}{
	{"type", errArguments},
	{"version", timef.ErrVersion},
	{"file", timef.ErrFile},
	{"format", timef.ErrFormat},
	{"not_found", timef.ErrNotFound},
	{"exists", timef.ErrExists},
	{"registry", timef.ErrRegistry},
	{"state", loader.ErrState},
	{"type", loader.ErrType},
	{"key", loader.ErrKey},
	{"invalid", timef.ErrInvalid},
	{"invalid", loader.ErrValue},
	{"exists", fs.ErrExist},
	{"file", fs.ErrNotExist},
}

type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Raised is the exception of a Python function, which Python raises again.
	Raised any `json:"raised,omitempty"`
}

func describeError(err error, out *attachments) *failure {
	described := &failure{Message: err.Error()}
	if raised := (*pythonError)(nil); errors.As(err, &raised) {
		described.Raised, _ = encodeValue(raised.exception, out)
	}
	for _, known := range errorKinds {
		if errors.Is(err, known.kind) {
			described.Kind = known.name
			break
		}
	}
	return described
}

// explainJSON words a decoding error for someone who passed keyword arguments.
func explainJSON(err error) string {
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		option := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return fmt.Sprintf("%s takes %s, not %s", option, mismatch.Type, mismatch.Value)
	}
	return strings.Replace(err.Error(), "json: unknown field", "there is no option", 1)
}

// reporter passes notes and progress on to Python.
type reporter struct{ call *call }

const progressInterval = 250 * time.Millisecond

func (r reporter) Note(text string) { r.tell(map[string]any{"note": text}) }

func (r reporter) Watch(task *progress.Task) {
	go func(ctx context.Context) {
		for {
			select {
			case <-time.After(progressInterval):
				r.tell(map[string]any{"progress": []any{task.Name, task.Count(), task.Total, task.Unit == progress.Bytes}})
			case <-task.Finished():
				return
			case <-ctx.Done():
				return
			}
		}
	}(r.call.ctx)
}

func (r reporter) tell(document any) {
	r.call.sending.Lock()
	defer r.call.sending.Unlock()
	if !r.call.isOver {
		_ = r.call.channel.send(document, nil) // the next send of the conversation fails too
	}
}
