package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// Avro is the Avro object container. It reads with the schema in the file, and blocks in any Compression.
// The members of a map are read in the order of their keys.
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
	if c.Schema == "" {
		return marshalTable(value, nil, c.writeAs)
	}
	return marshalRows(c, value)
}

// writeAs writes rows with the translation of an Arrow schema.
func (c Avro) writeAs(w io.Writer, schema *arrow.Schema, rows Rows) (err error) {
	if c.Schema, err = avroSchemaOf(schema); err != nil {
		return err
	}
	return c.WriteRows(w, rows)
}

// WriteRows implements [Codec].
func (c Avro) WriteRows(w io.Writer, rows Rows) error {
	if c.Schema == "" {
		return streamTable(w, rows, nil, c.writeAs)
	}
	encoder := avroEncoder{c.IgnoreExtra, avroRecords{}, map[string]*columns{}}
	schema, err := avro.Parse(c.Schema, onEveryType(avro.CustomType{Encode: encoder.value})...)
	if err != nil {
		return fmt.Errorf("the Avro schema: %w", err)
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
	encoder.records.add(schema.Root())
	var datum []byte
	err = consume(rows, func(row any) (err error) {
		if row, err = avroInput(row); err != nil {
			return err
		}
		if datum, err = schema.AppendEncode(datum[:0], row); err != nil {
			return avroError(ErrUnsupported, err)
		}
		_, err = container.Write(datum)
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
		d := avroDecoder{records: avroRecords{}, input: countingReader{Reader: r}, limit: byteLimit(c.MaxBytes)}
		file, err := ocf.NewReader(&d.input, ocf.WithMaxBlockBytes(d.limit), ocf.WithMaxDecompressedBlockBytes(d.limit),
			// fastavro writes names that Avro forbids, such as "a b".
			ocf.WithSchemaOpts(append(onEveryType(avro.CustomType{Decode: d.value}), avro.WithLaxNames(nil))...))
		if err != nil {
			return fmt.Errorf("the header of the Avro container: %w", avroError(ErrMalformed, err))
		}
		defer file.Close()
		d.records.add(file.Schema().Root())
		for number := 0; ; number++ {
			var row any
			if err := file.Decode(&row); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return inRow(number, avroError(ErrMalformed, err))
			}
			if err := emit(row); err != nil {
				return err
			}
			if !rowsAreKept {
				d.used = 0
			}
		}
	})
}

// The library has no kinds for its limits.
var avroLimit = regexp.MustCompile(`raise WithMax|zero-byte|size exceeded`)

// avroError gives an error of the library a kind, unless it has one of ours.
func avroError(kind, err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "recursion limit exceeded"):
		return errTooDeep
	case errors.Is(err, kind) || errors.Is(err, ErrLimit):
		return err
	case strings.Contains(text, "unknown codec"):
		return unsupported("%v; the Avro compressions are null, deflate, snappy and zstandard", err)
	case avroLimit.MatchString(text):
		return fmt.Errorf("%w: %s", ErrLimit, strings.NewReplacer("WithMaxBlockBytes", "MaxBytes", "WithMaxDecompressedBlockBytes", "MaxBytes").Replace(text))
	default:
		return fmt.Errorf("%w: %w", kind, err)
	}
}
