// Package bridge serves the Python package, which runs `timeloom bridge` as a child process. It translates and
// decides nothing: a request names an operation, whose options and result cross as JSON, with arrays in shared memory.
//
// A connection carries one conversation at a time. Python sends a request. Go answers with a result or an error, or
// first with items, to each of which Python replies. Notes and progress come in between and need no reply.
package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

var operations = map[string]func(c *call, arguments []byte) (any, error){}

// register adds an operation whose arguments are the fields of A.
func register[A any](name string, run func(c *call, arguments A) (any, error)) {
	operations[name] = func(c *call, text []byte) (any, error) {
		var arguments A
		if err := decodeOptions(text, &arguments); err != nil {
			return nil, err
		}
		return run(c, arguments)
	}
}

// decodeOptions is decode for what users wrote.
func decodeOptions(text []byte, into any) error {
	if err := decode(text, into); err != nil {
		return timef.Errorf(errArguments, "%s", explainJSON(err))
	}
	return nil
}

func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(into)
}

type request struct {
	Operation string          `json:"operation"`
	Arguments json.RawMessage `json:"arguments"`
	// Release lists objects that Python has dropped since its last request.
	Release []handle `json:"release"`
}

type server struct {
	objects objects
	arena   arena
}

func newServer(ctx context.Context) *server {
	return &server{objects: objects{byHandle: map[handle]any{}}, arena: arena{serving: ctx}}
}

// call is one conversation.
type call struct {
	ctx     context.Context
	objects *objects
	arena   *arena
	in      attachments // of the last message from Python
	out     attachments // of the next message to Python

	sending sync.Mutex // notes come from any goroutine
	channel *channel
	isOver  bool
	broken  error
}

func (s *server) converse(ctx context.Context, ch *channel) {
	for {
		text, attached, err := ch.receive()
		if err != nil {
			return
		}
		c := &call{objects: &s.objects, arena: &s.arena, in: attached, channel: ch}
		c.ctx = progress.With(ctx, reporter{c})
		result, err := c.run(text)
		if err == nil {
			err = c.finish(map[string]any{"result": result})
		}
		if err != nil && c.broken == nil {
			c.out = nil
			err = c.finish(map[string]any{"error": describeError(err, &c.out)})
		}
		if err != nil {
			return
		}
	}
}

func (c *call) run(text []byte) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	var r request
	if err := decode(text, &r); err != nil {
		return nil, err
	}
	for _, h := range r.Release {
		c.objects.release(h)
	}
	operation, ok := operations[r.Operation]
	if !ok {
		return nil, fmt.Errorf("this timeloom command has no operation %q; it does not match the Python package", r.Operation)
	}
	return operation(c, r.Arguments)
}

func (c *call) finish(document any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.isOver = true
	return c.send(document)
}

func (c *call) send(document any) error {
	err := c.channel.send(document, c.out)
	c.out = nil
	if unsendable := (*unsendableError)(nil); !errors.As(err, &unsendable) {
		c.broken = err
	}
	return err
}

// exchange sends an item and decodes Python's reply.
func (c *call) exchange(item, reply any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := c.send(map[string]any{"item": item}); err != nil {
		return err
	}
	var text []byte
	if text, c.in, c.broken = c.channel.receive(); c.broken != nil {
		return c.broken
	}
	return decode(text, reply)
}

// handle is how Python refers to an object that lives here.
type handle int64

type objects struct {
	mu       sync.Mutex
	byHandle map[handle]any
	last     handle
}

func (o *objects) keep(object any) handle {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last++
	o.byHandle[o.last] = object
	return o.last
}

// release forgets an object, and closes it if it can be closed.
func (o *objects) release(h handle) {
	o.mu.Lock()
	object := o.byHandle[h]
	delete(o.byHandle, h)
	o.mu.Unlock()
	if closer, ok := object.(io.Closer); ok {
		closer.Close()
	}
}

func (o *objects) releaseAll() {
	o.mu.Lock()
	handles := slices.Collect(maps.Keys(o.byHandle))
	o.mu.Unlock()
	for _, h := range handles {
		o.release(h)
	}
}

func find[T any](c *call, h handle) (T, error) {
	c.objects.mu.Lock()
	defer c.objects.mu.Unlock()
	object, ok := c.objects.byHandle[h].(T)
	if !ok {
		return object, fmt.Errorf("there is no %T with handle %d", object, h)
	}
	return object, nil
}

func init() {
	register("follow", follow)
	register("scratch", scratch)
}

// follow copies Python's working directory and environment, so that relative paths and settings mean the same here.
func follow(_ *call, arguments struct {
	Directory   string             `json:"directory"`
	Environment map[string]*string `json:"environment"` // what has changed; nil removes
},
) (any, error) {
	err := os.Chdir(arguments.Directory)
	for name, value := range arguments.Environment {
		if value == nil {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, *value))
		}
	}
	return nil, err
}

// scratch lends Python a directory, which goes when Python replies or dies.
func scratch(c *call, _ struct{}) (any, error) {
	dir, err := os.MkdirTemp("", "timeloom-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return nil, c.exchange(dir, &struct{}{})
}
