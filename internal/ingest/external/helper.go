package external

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// script is what pip installs beside the command.
	script = "timeloom-formats"
	// program starts the same in TIMELOOM_PYTHON. It does not import from the working directory.
	program = `import os, sys; sys.path[:1] = filter(None, [os.environ.get("TIMELOOM_PACKAGE_FOLDER")])
from timeloom._formats import serve; serve()`
	// idleTime is how long a helper waits for the next file. Starting one takes seconds.
	idleTime = 5 * time.Second
)

// helper is a Python process that answers one request at a time. It ends when its input does.
type helper struct {
	command  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	output   tail
	expiry   *time.Timer
}

var idle struct {
	sync.Mutex
	helpers []*helper
}

// helperCommand returns nil if the Python package is not to be found.
func helperCommand() []string {
	if python := os.Getenv("TIMELOOM_PYTHON"); python != "" {
		return []string{python, "-c", program}
	}
	self, _ := os.Executable()
	self, err := filepath.EvalSymlinks(self)
	path := filepath.Join(filepath.Dir(self), script)
	if _, absent := os.Stat(path); err != nil || absent != nil {
		return nil
	}
	return []string{path}
}

// takeHelper returns an idle helper, or starts one.
func takeHelper(command []string) (*helper, error) {
	idle.Lock()
	defer idle.Unlock()
	if i := slices.IndexFunc(idle.helpers, func(h *helper) bool { return slices.Equal(h.command.Args, command) && h.expiry.Stop() }); i >= 0 {
		h := idle.helpers[i]
		idle.helpers = slices.Delete(idle.helpers, i, i+1)
		return h, nil
	}
	h := &helper{command: exec.Command(command[0], command[1:]...)} //nolint:noctx // It outlives one file.
	h.command.Stderr = &h.output
	replies, err := h.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if h.requests, err = h.command.StdinPipe(); err != nil {
		return nil, err
	}
	h.replies = json.NewDecoder(replies)
	h.replies.UseNumber()
	return h, h.command.Start()
}

// release keeps the helper for a while.
func (h *helper) release() {
	idle.Lock()
	defer idle.Unlock()
	idle.helpers = append(idle.helpers, h)
	h.expiry = time.AfterFunc(idleTime, func() {
		idle.Lock()
		idle.helpers = slices.DeleteFunc(idle.helpers, func(other *helper) bool { return other == h })
		idle.Unlock()
		_ = h.end()
	})
}

func (h *helper) end() error {
	_ = h.command.Process.Kill() // It may have ended by itself.
	return h.command.Wait()
}

// exchange sends a request, and then releases the helper or ends it.
func (h *helper) exchange(ctx context.Context, request, reply any) error {
	stop := context.AfterFunc(ctx, func() { _ = h.command.Process.Kill() })
	err := json.NewEncoder(h.requests).Encode(request)
	if err == nil {
		err = h.replies.Decode(reply)
	}
	if stop() && err == nil {
		h.release()
		return nil
	}
	status := h.end()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	lines := bytes.Split(bytes.TrimSpace(h.output.bytes), []byte("\n"))
	return fmt.Errorf("the Python process that reads it ended (%v): %s", status, lines[len(lines)-1]) //nolint:errorlint // It may be nil.
}

// tail keeps the end of what is written to it.
type tail struct{ bytes []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 1000
	t.bytes = append(t.bytes, p...)
	t.bytes = t.bytes[max(0, len(t.bytes)-kept):]
	return len(p), nil
}
