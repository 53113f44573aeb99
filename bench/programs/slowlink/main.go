// Slowlink is both ends of the remote benchmark's link.
//
//	slowlink serve DIR LATENCY MBPS   serves DIR on loopback and prints its URL; MBPS 0 means no limit
//	slowlink download URL DIR         fetches a release's files with plain parallel range requests, checking nothing
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/timef"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 4 && args[0] == "serve":
		err = serve(args[1], args[2], args[3])
	case len(args) == 3 && args[0] == "download":
		err = download(args[1], args[2])
	default:
		err = errors.New("usage: slowlink serve DIR LATENCY MBPS | download URL DIR")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// link is shared by all connections.
type link struct {
	mu             sync.Mutex
	bytesPerSecond float64
	freeAt         time.Time
	counts         struct {
		Bytes         int64 `json:"bytes"`
		Requests      int64 `json:"requests"`
		ValueRequests int64 `json:"value_requests"`
	}
}

// carry waits until n more bytes have crossed the link.
func (l *link) carry(n int64) {
	const burst = 2 * time.Millisecond // what an idle link makes up for, so that oversleeping costs no bandwidth
	l.mu.Lock()
	l.counts.Bytes += n
	if l.bytesPerSecond > 0 {
		l.freeAt = time.Now().Add(max(time.Until(l.freeAt), -burst) + time.Duration(float64(n)/l.bytesPerSecond*1e9))
	}
	wait := time.Until(l.freeAt)
	l.mu.Unlock()
	time.Sleep(wait)
}

type linkWriter struct {
	http.ResponseWriter
	link *link
}

// ReadFrom keeps the use of sendfile, so that the server takes little of the cores that it shares with the client.
func (w linkWriter) ReadFrom(r io.Reader) (total int64, err error) {
	const piece = 256 << 10
	for file := r.(*io.LimitedReader); total < file.N && err == nil; {
		n := min(piece, file.N-total)
		w.link.carry(n)
		n, err = io.CopyN(w.ResponseWriter, file.R, n)
		total += n
	}
	return total, err
}

// serve runs until its input closes. GET /counts returns the counts and resets them.
func serve(dir, latencyText, rateText string) error {
	latency, latencyErr := time.ParseDuration(latencyText)
	rate, rateErr := strconv.ParseFloat(rateText, 64)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(latencyErr, rateErr, listenErr); err != nil {
		return err
	}
	l, files := &link{bytesPerSecond: rate * 1e6}, http.FileServer(http.Dir(dir))
	http.HandleFunc("/counts", func(w http.ResponseWriter, _ *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		_ = json.NewEncoder(w).Encode(l.counts)
		l.counts.Bytes, l.counts.Requests, l.counts.ValueRequests = 0, 0, 0
	})
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		if l.counts.Requests++; strings.Contains(r.URL.Path, "time_series") {
			l.counts.ValueRequests++
		}
		l.mu.Unlock()
		time.Sleep(latency)
		files.ServeHTTP(linkWriter{w, l}, r)
	})
	go func() { log.Fatal(http.Serve(listener, nil)) }()
	fmt.Printf("http://%s\n", listener.Addr())
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func download(url, dir string) error {
	const connections, part = 16, 8 << 20
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	get := func(path, byteRange string, w io.Writer) error {
		request, err := http.NewRequest(http.MethodGet, url+"/"+path, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Range", byteRange)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusPartialContent {
			return fmt.Errorf("%s: %s", path, response.Status)
		}
		_, err = io.CopyBuffer(w, response.Body, make([]byte, 256<<10))
		return err
	}
	var text strings.Builder
	if err := get(timef.ManifestName, "bytes=0-", &text); err != nil {
		return err
	}
	manifest, err := timef.ParseManifest([]byte(text.String()))
	if err = errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(connections)
	for i, listed := range manifest.Files.All() {
		file, err := os.Create(filepath.Join(dir, strconv.Itoa(i)))
		if err != nil {
			return err
		}
		defer file.Close()
		for off := int64(0); off < listed.Size; off += part {
			group.Go(func() error {
				return get(listed.Path, fmt.Sprintf("bytes=%d-%d", off, off+part-1), io.NewOffsetWriter(file, off))
			})
		}
	}
	return group.Wait()
}
