package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// outbox gathers the batches that become ready while Python is busy, so that small ones share a message.
type outbox struct {
	isReady, isFilled, hasRoom chan struct{}
	// isDirect says that batches come straight from examples. They are encoded together, when they are sent.
	isDirect bool

	mu         sync.Mutex
	deliveries []delivery
	attached   attachments
	bytes      int
	sending    int   // bytes of a batch that is sent alone. A large one holds up the next, which would only take memory
	end        error // follows the deliveries
}

const (
	outboxBytes      = 8 << 20
	outboxDeliveries = 256
	lingerTime       = 2 * time.Millisecond
)

func newOutbox(isDirect bool) *outbox {
	flag := func() chan struct{} { return make(chan struct{}, 1) }
	return &outbox{isReady: flag(), isFilled: flag(), hasRoom: flag(), isDirect: isDirect}
}

func raise(flag chan struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}

func (o *outbox) fill(ctx context.Context, p *plan, l *loader.Loader) {
	for {
		err := o.add(p.next(ctx, l))
		if raise(o.isReady); err != nil {
			raise(o.isFilled)
			return
		}
		for o.isFull() && ctx.Err() == nil {
			raise(o.isFilled)
			select {
			case <-o.hasRoom:
			case <-ctx.Done():
			}
		}
	}
}

func (o *outbox) add(batch any, after place, err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		batch, err = o.prepare(batch)
	}
	if o.end = err; err == nil {
		o.deliveries = append(o.deliveries, delivery{batch, after})
	}
	return err
}

// prepare counts a batch's bytes, and encodes it unless that is left for later.
func (o *outbox) prepare(batch any) (any, error) {
	if o.isDirect {
		for _, value := range batch.(map[string]any) {
			if array, ok := value.(*tensor.Tensor); ok {
				o.bytes += len(array.Bytes())
			}
		}
		return batch, nil
	}
	if opaque, ok := batch.(*sealed); ok && len(opaque.parts) == 0 {
		o.bytes += int(opaque.size)
	}
	before := len(o.attached)
	encoded, err := encodeValue(batch, &o.attached)
	for _, data := range o.attached[before:] {
		o.bytes += len(data)
	}
	return encoded, err
}

func (o *outbox) isFull() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return max(o.bytes, o.sending) >= outboxBytes || len(o.deliveries) >= outboxDeliveries || o.end != nil
}

// linger gives small batches a moment to fill a message, which costs as much as several of them.
func (o *outbox) linger() {
	if !o.isDirect {
		return
	}
	for timeout := time.After(lingerTime); !o.isFull(); {
		select {
		case <-o.isFilled:
		case <-timeout:
			return
		}
	}
}

func (o *outbox) empty() (deliveries []delivery, attached attachments, end error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	deliveries, attached = o.deliveries, o.attached
	if o.isDirect && len(deliveries) == 1 {
		o.sending = o.bytes
	}
	o.deliveries, o.attached, o.bytes = nil, nil, 0
	raise(o.hasRoom)
	return deliveries, attached, o.end
}

func (o *outbox) sent() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sending = 0
	raise(o.hasRoom)
}
