package spill

import (
	"fmt"
	"os"
)

// Heap holds strings, each of which a cell refers to. Once all are added it is safe for concurrent reading.
type Heap struct {
	scratch Scratch
	file    *os.File
	written int64
	held    []byte
}

const (
	lengthBits = 23
	// MaxText is the length of the longest string.
	MaxText = 1<<lengthBits - 1
	// refBit is set in every reference, above the offset and the length.
	refBit = 1 << 63
)

// NewHeap returns an empty heap.
func NewHeap(scratch Scratch) *Heap { return &Heap{scratch: scratch} }

// IsRef reports whether a cell could have come from [Heap.Add], whose results all have the top bit set.
func IsRef(cell uint64) bool { return cell&refBit != 0 }

func place(ref uint64) (offset, length int64) {
	return int64(ref &^ refBit >> lengthBits), int64(ref & MaxText)
}

// Add stores a string of at most [MaxText] bytes and returns a reference to it.
func (h *Heap) Add(text string) (ref uint64, err error) {
	if len(h.held) >= 2*chunkCells {
		if h.file == nil {
			if h.file, err = h.scratch(); err != nil {
				return 0, err
			}
		}
		if _, err := h.file.Write(h.held); err != nil {
			return 0, fmt.Errorf("writing scratch space: %w", err)
		}
		h.written, h.held = h.written+int64(len(h.held)), h.held[:0]
	}
	ref = refBit | uint64(h.written+int64(len(h.held)))<<lengthBits | uint64(len(text))
	h.held = append(h.held, text...)
	return ref, nil
}

// Resolve sets dst[i] for each of the cells that is a reference. Strings that lie close together are read at once.
func (h *Heap) Resolve(cells []uint64, dst []string) error {
	const gap, most = 4 << 10, 1 << 20
	for i := 0; i < len(cells); {
		if !IsRef(cells[i]) {
			i++
			continue
		}
		start, length := place(cells[i])
		end, next := start+length, i+1
		for ; next < len(cells); next++ {
			if offset, length := place(cells[next]); IsRef(cells[next]) {
				if offset < start || offset > end+gap || offset > start+most {
					break
				}
				end = max(end, offset+length)
			}
		}
		span := make([]byte, end-start)
		onDisk := min(max(0, h.written-start), end-start)
		if onDisk > 0 {
			if _, err := h.file.ReadAt(span[:onDisk], start); err != nil {
				return fmt.Errorf("reading scratch space: %w", err)
			}
		}
		copy(span[onDisk:], h.held[max(0, start-h.written):])
		for ; i < next; i++ {
			if offset, length := place(cells[i]); IsRef(cells[i]) {
				dst[i] = string(span[offset-start:][:length])
			}
		}
	}
	return nil
}
