package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// Avro is the Avro object container. It reads with the schema in the file, and blocks in any Compression.
type Avro struct {
	// Schema is the JSON of any Avro schema, such as [AvroSchema] makes. Without one, it is inferred from the rows as
	// for [Parquet], with every field nullable.
	Schema string
	// Compression is that of the blocks: "null", which is the default, "deflate", "snappy" or "zstandard".
	Compression string
	// IgnoreExtra leaves out the keys that the schema lacks, where they would be an error.
	IgnoreExtra bool
	// MaxBytes bounds what a block expands to, and what all blocks together expand to in Unmarshal.
	MaxBytes int64
}

// avroBlockBytes is where fastavro closes a block.
const avroBlockBytes = 16000

// Marshal implements [Codec].
func (c Avro) Marshal(value any) ([]byte, error) {
	list, err := listOfRows(value)
	if err != nil {
		return nil, err
	}
	if c.Schema == "" {
		schema, err := inferSchema(list)
		if err != nil {
			return nil, err
		}
		if c.Schema, err = avroSchemaOf(schema); err != nil {
			return nil, err
		}
	}
	return marshalRows(c, list)
}

// WriteRows implements [Codec].
func (c Avro) WriteRows(w io.Writer, rows Rows) error {
	if c.Schema == "" {
		return withInferredSchema(rows, func(schema *arrow.Schema, rows Rows) (err error) {
			if c.Schema, err = avroSchemaOf(schema); err != nil {
				return err
			}
			return c.WriteRows(w, rows)
		})
	}
	schema, err := avro.Parse(c.Schema)
	if err != nil {
		return fmt.Errorf("the Avro schema: %w", err)
	}
	root, err := compileAvro(schema, c.IgnoreExtra)
	if err != nil {
		return err
	}
	options := []ocf.WriterOpt{ocf.WithBlockBytes(avroBlockBytes)}
	compression, err := avroCompression(c.Compression)
	if err != nil {
		return err
	}
	if compression != nil {
		defer compression.Close()
		options = append(options, ocf.WithCodec(ocf.NopCloser(compression)))
	}
	buffered := bufio.NewWriterSize(w, flushBytes)
	container, err := ocf.NewWriter(buffered, schema, options...)
	if err != nil {
		return err
	}
	var datum []byte
	err = consume(rows, func(row any) (err error) {
		if datum, err = root.encode(datum[:0], row, 0); err == nil {
			_, err = container.Write(datum)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := container.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func avroCompression(name string) (ocf.Codec, error) {
	switch name {
	case "", "null":
		return nil, nil
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	}
	return nil, unsupported("the Avro compression %.40q is none of null, deflate, snappy and zstandard", name)
}

// Unmarshal implements [Codec].
func (c Avro) Unmarshal(data []byte) (any, error) {
	return collect(c.read(bytes.NewReader(data), true))
}

// ReadRows implements [Codec].
func (c Avro) ReadRows(r io.Reader) Rows { return c.read(r, false) }

func (c Avro) read(r io.Reader, rowsAreKept bool) Rows {
	return produce(func(emit func(any) error) error {
		file := avroFile{r: bufio.NewReader(r), limit: byteLimit(c.MaxBytes)}
		root, err := file.readHeader()
		if err != nil {
			return fmt.Errorf("the Avro header: %w", err)
		}
		if file.compression != nil {
			defer file.compression.Close()
		}
		d := avroDecoder{limit: file.limit}
		for block := 1; ; block++ {
			if _, err := file.r.Peek(1); errors.Is(err, io.EOF) {
				return nil
			}
			if !rowsAreKept {
				d.expanded = 0
			}
			if err := file.readBlock(&d, root, emit); err != nil {
				return fmt.Errorf("block %d of the Avro file: %w", block, err)
			}
		}
	})
}

// avroFile reads the container. The library's reader gives records only as Go maps, which lose the order of fields.
type avroFile struct {
	r           *bufio.Reader
	limit       int64
	sync        string
	compression ocf.Codec
}

var errAvroCutShort = malformed("the input is cut short")

func avroReadError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errAvroCutShort
	}
	return asMalformed("Avro", err)
}

func (f *avroFile) long() (int64, error) {
	n, err := binary.ReadVarint(f.r)
	return n, avroReadError(err)
}

// bytes grows its result with what arrives, so that a false length allocates nothing.
func (f *avroFile) bytes(n int64) ([]byte, error) {
	if n < 0 {
		return nil, malformed("a length is negative")
	}
	if n > f.limit {
		return nil, tooLarge("it claims", f.limit)
	}
	data := bytes.NewBuffer(make([]byte, 0, min(n, flushBytes)+bytes.MinRead))
	_, err := io.CopyN(data, f.r, n)
	return data.Bytes(), avroReadError(err)
}

func (f *avroFile) sized() ([]byte, error) {
	n, err := f.long()
	if err != nil {
		return nil, err
	}
	return f.bytes(n)
}

func (f *avroFile) readHeader() (*avroType, error) {
	if magic, err := f.bytes(4); err != nil {
		return nil, err
	} else if string(magic) != "Obj\x01" {
		return nil, malformed("the input does not start as an Avro container does")
	}
	schemaText, compression, err := f.readMetadata()
	if err != nil {
		return nil, err
	}
	sync, err := f.bytes(16)
	if err != nil {
		return nil, err
	}
	f.sync = string(sync)
	// fastavro writes names that Avro forbids, such as "a b".
	schema, err := avro.Parse(schemaText, avro.WithLaxNames(nil))
	if err != nil {
		return nil, asMalformed("its schema", err)
	}
	root, err := compileAvro(schema, false)
	if err != nil {
		return nil, err
	}
	f.compression, err = avroCompression(compression)
	return root, err
}

func (f *avroFile) readMetadata() (schema, compression string, err error) {
	for {
		count, err := f.long()
		if count < 0 && err == nil { // a size in bytes follows
			count = -count
			_, err = f.long()
		}
		if count <= 0 || err != nil {
			return schema, compression, err
		}
		for range count {
			key, err := f.sized()
			if err != nil {
				return "", "", err
			}
			value, err := f.sized()
			if err != nil {
				return "", "", err
			}
			switch string(key) {
			case "avro.schema":
				schema = string(value)
			case "avro.codec":
				compression = string(value)
			}
		}
	}
}

func (f *avroFile) readBlock(d *avroDecoder, root *avroType, emit func(any) error) error {
	count, err := f.long()
	if err != nil {
		return err
	}
	data, err := f.sized()
	if err != nil {
		return err
	}
	if sync, err := f.bytes(16); err != nil {
		return err
	} else if string(sync) != f.sync || count < 0 {
		return malformed("its count or its sync marker is damaged")
	}
	if f.compression != nil {
		stored := len(data)
		if data, err = f.decompress(data); err != nil {
			return err
		}
		d.expand(int64(len(data) - stored))
	}
	d.data = string(data)
	d.claim(count, root)
	for ; count > 0 && d.err == nil; count-- {
		if row := d.value(root, 0); d.err == nil {
			if err := emit(row); err != nil {
				return err
			}
		}
	}
	if d.err == nil && d.data != "" {
		return malformed("%d bytes follow its last row", len(d.data))
	}
	return d.err
}

func (f *avroFile) decompress(data []byte) (plain []byte, err error) {
	switch f.compression.Name() {
	case "deflate":
		plain, err = readAll(flate.NewReader(bytes.NewReader(data)), f.limit)
	case "zstandard":
		plain, err = Decompress(Zstd{}, data, f.limit)
	default: // Snappy starts with its size
		if size, _ := binary.Uvarint(data); size > uint64(f.limit) {
			return nil, tooLarge("it holds", f.limit)
		}
		plain, err = f.compression.Decompress(data)
	}
	return plain, avroReadError(err)
}
