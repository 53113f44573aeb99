package codec

import (
	"bytes"
	"errors"
	"io"
	"iter"
)

// errStopped unwinds a reader whose consumer has left its loop.
var errStopped = errors.New("the consumer stopped")

// produce makes a sequence of a function that emits its items, and that returns as soon as emit fails.
func produce[T any](read func(emit func(item T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := read(func(item T) error {
			if !yield(item, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			var none T
			yield(none, err)
		}
	}
}

// consume passes each row to write, and names the row in write's error.
func consume(rows Rows, write func(row any) error) error {
	n := 0
	for row, err := range rows {
		if err != nil {
			return err
		}
		if err := write(row); err != nil {
			return inRow(n, err)
		}
		n++
	}
	return nil
}

func rowsOf(list []any) Rows {
	return func(yield func(any, error) bool) {
		for _, row := range list {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func collect(rows Rows) (any, error) {
	list := []any{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		list = push(list, row)
	}
	return list, nil
}

func listOfRows(value any) ([]any, error) {
	list, ok, err := asList(value)
	if err == nil && !ok {
		err = unsupported("the format holds a list of rows, not %s", describe(value))
	}
	return list, err
}

// marshalRows is Marshal for a format of rows.
func marshalRows(c Codec, value any) ([]byte, error) {
	list, err := listOfRows(value)
	if err != nil {
		return nil, err
	}
	return gather(func(w io.Writer) error { return c.WriteRows(w, rowsOf(list)) })
}

// readWhole is ReadRows for a format that is decoded in one piece.
func readWhole(c Codec, r io.Reader, limit int64) Rows {
	return produce(func(emit func(any) error) error {
		data, err := readAll(r, limit)
		if err != nil {
			return err
		}
		value, err := c.Unmarshal(data)
		if err != nil {
			return err
		}
		list, ok := value.([]any)
		if !ok {
			return unsupported("the input holds %s, not a list of rows", describe(value))
		}
		for _, row := range list {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// unmarshalRows is Unmarshal for a format of rows.
func unmarshalRows(c Codec, data []byte) (any, error) {
	return collect(c.ReadRows(bytes.NewReader(data)))
}
