package bridge

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// A message is a JSON document with attachments. The socket carries a header (the length of the document and the
// number of attachments, as uint32; their lengths, as uint64), the document, and then a byte for each piece of the
// attachments that is ready in the ring. The receiver answers with a byte for each slot that the sender will need
// again. The two ends take turns, so they can share one ring. python/timeloom/_channel.py is the other end.
const (
	ringSlots = 4

	largestDocument    = 1 << 31
	mostAttachments    = 1 << 24
	largestAttachments = 1 << 40
)

// attachments are the blocks of bytes that a document refers to by number.
type attachments [][]byte

// add attaches data without copying it.
func (a *attachments) add(data []byte) int {
	*a = append(*a, data)
	return len(*a) - 1
}

func (a attachments) get(i int) ([]byte, error) {
	if i < 0 || i >= len(a) {
		return nil, fmt.Errorf("the message has no attachment %d", i)
	}
	return a[i], nil
}

// channel is one connection. It is for one goroutine at a time.
type channel struct {
	reader *bufio.Reader
	writer io.Writer
	ring   []byte
}

func newChannel(socket io.ReadWriter, ring []byte) *channel {
	return &channel{reader: bufio.NewReaderSize(socket, 64<<10), writer: socket, ring: ring}
}

func (c *channel) slot(piece int) []byte {
	size := len(c.ring) / ringSlots
	return c.ring[piece%ringSlots*size:][:size]
}

func (c *channel) send(document any, attached attachments) error {
	frame := bytes.NewBuffer(make([]byte, 8, 1024))
	left := 0
	for _, data := range attached {
		frame.Write(binary.LittleEndian.AppendUint64(frame.AvailableBuffer(), uint64(len(data))))
		left += len(data)
	}
	start := frame.Len()
	if err := json.NewEncoder(frame).Encode(document); err != nil {
		return &unsendableError{err}
	}
	if frame.Len()-start > largestDocument {
		return &unsendableError{fmt.Errorf("it has %d bytes; ask for less at a time", frame.Len())}
	}
	binary.LittleEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-start))
	binary.LittleEndian.PutUint32(frame.Bytes()[4:], uint32(len(attached)))

	var data []byte
	for piece := 0; piece == 0 || left > 0; piece++ {
		if piece >= ringSlots {
			if _, err := c.reader.ReadByte(); err != nil {
				return err
			}
		}
		if left > 0 {
			frame.WriteByte(0)
		}
		for slot := c.slot(piece); len(slot) > 0 && left > 0; {
			if len(data) == 0 {
				data, attached = attached[0], attached[1:]
			}
			n := copy(slot, data)
			slot, data, left = slot[n:], data[n:], left-n
		}
		if _, err := frame.WriteTo(c.writer); err != nil {
			return err
		}
	}
	return nil
}

// unsendableError means that nothing was sent, so the channel is still in order.
type unsendableError struct{ cause error }

func (e *unsendableError) Error() string { return "cannot send the result: " + e.cause.Error() }

func (c *channel) receive() (document []byte, attached attachments, err error) {
	var header struct{ Document, Attachments uint32 }
	if err := binary.Read(c.reader, binary.LittleEndian, &header); err != nil {
		return nil, nil, err
	}
	if header.Document > largestDocument || header.Attachments > mostAttachments {
		return nil, nil, fmt.Errorf("a message of %d bytes and %d attachments is too large", header.Document, header.Attachments)
	}
	lengths := make([]uint64, header.Attachments)
	if err := binary.Read(c.reader, binary.LittleEndian, lengths); err != nil {
		return nil, nil, err
	}
	document = make([]byte, header.Document)
	if _, err := io.ReadFull(c.reader, document); err != nil {
		return nil, nil, err
	}
	total := uint64(0)
	for _, length := range lengths {
		if total += min(length, largestAttachments); total >= largestAttachments {
			return nil, nil, fmt.Errorf("a message's attachments must total less than %d bytes", uint64(largestAttachments))
		}
	}
	attached, err = c.receiveAttachments(lengths, int(total))
	return document, attached, err
}

func (c *channel) receiveAttachments(lengths []uint64, total int) (attachments, error) {
	attached := make(attachments, len(lengths))
	pieces := (total + len(c.slot(0)) - 1) / len(c.slot(0))
	var slot []byte
	piece := 0
	for i, length := range lengths {
		attached[i] = make([]byte, length)
		for data := attached[i]; len(data) > 0; {
			if len(slot) == 0 {
				if _, err := c.reader.ReadByte(); err != nil {
					return nil, err
				}
				slot, piece = c.slot(piece), piece+1
			}
			n := copy(data, slot)
			if slot, data = slot[n:], data[n:]; len(slot) == 0 && piece+ringSlots <= pieces {
				if _, err := c.writer.Write([]byte{0}); err != nil {
					return nil, err
				}
			}
		}
	}
	return attached, nil
}
