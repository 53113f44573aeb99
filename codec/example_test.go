package codec_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/timeloom/timeloom/codec"
)

func Example() {
	c, err := codec.ForFile("readings.parquet")
	if err != nil {
		log.Fatal(err)
	}
	data, err := c.Marshal([]map[string]any{{"t": 1}, {"t": 2.5, "site": "roof"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Unmarshal(data))
	// Output: [[{t 1} {site <nil>}] [{t 2.5} {site roof}]] <nil>
}

// One codec's rows can be another's input, so a file of any size converts in little memory.
func Example_streaming() {
	rows := codec.CSV{AsObjects: true}.ReadRows(strings.NewReader("id,site\n1,lab\n2,roof\n"))
	if err := (codec.JSONLines{LF: true}).WriteRows(os.Stdout, rows); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"id":"1","site":"lab"}
	// {"id":"2","site":"roof"}
}

func ExampleParquetSchema() {
	schema, err := codec.ParquetSchema(`[["n", "int8", false]]`)
	if err != nil {
		log.Fatal(err)
	}
	_, err = codec.Parquet{Schema: schema}.Marshal([]map[string]int{{"n": 300}})
	fmt.Println(err)
	// Output: row 1: "n": unsupported value: 300 does not fit the type int8
}

func ExampleAvroSchema() {
	fmt.Println(codec.AvroSchema(map[string]int64{"ms": 1767323045006}, "Row", "lab"))
	// Output: {"namespace": "lab", "name": "Row", "type": "record", "fields": [{"name": "ms", "type": "long"}]} <nil>
}
