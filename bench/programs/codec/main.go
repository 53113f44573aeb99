// Command codec times one codec for bench/suites/codec.py: codec NAME ROWS.pkl THEIRS OURS [AVRO-SCHEMA].
// It writes the rows to OURS, and reads THEIRS.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/timeloom/timeloom/codec"
)

const repeats = 5

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func fastest[T any](work func() T) (T, float64) {
	kept, seconds := make([]T, 1), math.Inf(1)
	for range repeats {
		clear(kept) // so that the last result is garbage
		runtime.GC()
		start := processorTime()
		kept[0] = work()
		seconds = min(seconds, (processorTime() - start).Seconds())
	}
	return kept[0], seconds
}

func main() {
	c := must(codec.ByName(os.Args[1]))
	if _, isAvro := c.(codec.Avro); isAvro {
		c = codec.Avro{Schema: os.Args[5]}
	}
	rows := must(codec.Pickle{}.Unmarshal(must(os.ReadFile(os.Args[2]))))
	ours, write := fastest(func() []byte { return must(c.Marshal(rows)) })
	if err := os.WriteFile(os.Args[4], ours, 0o600); err != nil {
		log.Fatal(err)
	}
	theirs := must(os.ReadFile(os.Args[3]))
	value, read := fastest(func() any { return must(c.Unmarshal(theirs)) })
	digest := sha256.Sum256(must(codec.JSON{}.Marshal(value)))
	fmt.Println(string(must(json.Marshal(map[string]any{"write": write, "read": read, "digest": fmt.Sprintf("%x", digest)}))))
}
