package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/timeloom/timeloom/internal/arrowcheck"
)

// Arrow is Arrow's IPC format, with rows as for [Parquet]. It reads both files and streams.
type Arrow struct {
	// Schema is as for [Parquet]. Dictionary columns are written as their values.
	Schema *arrow.Schema
	// IgnoreExtra leaves out the keys that Schema lacks, where they would be an error.
	IgnoreExtra bool
	// Stream writes the streaming format. The default is the file format, which is also Feather's.
	Stream bool
	// MaxBytes is as for [Parquet].
	MaxBytes int64
}

// Marshal implements [Codec].
func (c Arrow) Marshal(value any) ([]byte, error) { return marshalTable(value, c.Schema, c.write) }

// WriteRows implements [Codec].
func (c Arrow) WriteRows(w io.Writer, rows Rows) error {
	return streamTable(w, rows, c.Schema, c.write)
}

func (c Arrow) write(w io.Writer, schema *arrow.Schema, rows Rows) error {
	stored := withLeaves(schema, withoutDictionary)
	return c.writeBatches(w, stored, batchesOf(stored, rows, c.IgnoreExtra))
}

func (c Arrow) writeBatches(w io.Writer, schema *arrow.Schema, batches Batches) (err error) {
	var writer interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	buffered := bufio.NewWriterSize(w, flushBytes)
	if c.Stream {
		writer = ipc.NewWriter(buffered, ipc.WithSchema(schema))
	} else if writer, err = ipc.NewFileWriter(buffered, ipc.WithSchema(schema)); err != nil {
		return err
	}
	for batch, err := range batches {
		if err == nil {
			err = writer.Write(batch)
		}
		if err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// Unmarshal implements [Codec].
func (c Arrow) Unmarshal(data []byte) (any, error) {
	return collect(c.read(bytes.NewReader(data), true))
}

// ReadRows implements [Codec].
func (c Arrow) ReadRows(r io.Reader) Rows { return c.read(r, false) }

// read takes a file as the stream that it holds between its magic number and its footer, so it needs no seeking.
func (c Arrow) read(r io.Reader, rowsAreKept bool) Rows {
	return produce(func(emit func(any) error) error {
		size := expansion{limit: byteLimit(c.MaxBytes)}
		input := bufio.NewReader(r)
		start, _ := input.Peek(len(ipc.Magic)) // a failure recurs at the next read
		isFile := bytes.Equal(start, ipc.Magic)
		if isFile {
			if _, err := input.Discard(8); err != nil {
				return asMalformed("Arrow", err)
			}
		}
		checked, err := arrowcheck.Stream(input)
		if err != nil {
			return schemaFault(err)
		}
		stream := &endWatcher{r: checked}
		var reader *ipc.Reader
		err = guarded("Arrow", func() (err error) {
			reader, err = ipc.NewReader(stream, ipc.WithAllocator(&boundedAllocator{limit: size.limit}),
				ipc.WithBodySizeLimit(0), ipc.WithMetadataSizeLimit(arrowcheck.MaxSchemaBytes))
			return err
		})
		if err != nil {
			return err
		}
		defer reader.Release()
		for {
			var more bool
			if err := guarded("Arrow", func() error { more = reader.Next(); return reader.Err() }); err != nil {
				return err
			}
			if !more {
				break
			}
			if err := size.emitBatch(reader.RecordBatch(), rowsAreKept, emit); err != nil {
				return err
			}
		}
		rest, err := readAll(input, size.limit)
		if err == nil && (stream.ended || isFile && !bytes.HasSuffix(rest, ipc.Magic)) {
			return malformed("Arrow: the input is cut short")
		}
		return err
	})
}

func schemaFault(err error) error {
	switch {
	case errors.Is(err, arrowcheck.ErrTooDeep):
		return errColumnsTooDeep
	case errors.Is(err, arrowcheck.ErrUnion):
		return unsupported("Arrow's %v", err)
	}
	return asMalformed("Arrow", err)
}

// endWatcher notes whether the input ran out. A whole stream ends with a marker before that.
type endWatcher struct {
	r     io.Reader
	ended bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.ended = w.ended || n < len(p) && errors.Is(err, io.EOF)
	return n, err
}
