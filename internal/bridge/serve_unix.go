//go:build unix

package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	parentCheckInterval = 250 * time.Millisecond
	// cleanUpTime is how long cancelled work may take to remove its files.
	cleanUpTime = 10 * time.Second
	// heapFloorBytes are never touched, and put off the collector. Batches lie outside the heap, which is therefore so
	// small that collecting it would take a seventh of a stream's time.
	heapFloorBytes = 8 << 20
)

// Serve answers the process whose ID is parent, until that closes control or ends. Each byte on control, a Unix
// socket, comes with the three files of a new connection: its socket, its ring, and a pipe whose end cancels its work.
func Serve(ctx context.Context, control *os.File, parent int) error {
	conn, err := net.FileConn(control)
	socket, isUnix := conn.(*net.UnixConn)
	if err != nil || !isUnix {
		return errors.New("standard input is not a Unix socket; the Python package starts this command itself")
	}
	// A scheduler signals every process of a job. The parent may want to finish its step and save, and this ends with it.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM)
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { socket.Close() })
	// A fork that Python's hooks missed can hold control open after the parent has gone.
	go func() {
		for ctx.Err() == nil && os.Getppid() == parent {
			time.Sleep(parentCheckInterval)
		}
		cancel()
	}()

	floor := make([]byte, heapFloorBytes)
	defer runtime.KeepAlive(floor)
	s := newServer(ctx)
	var connections sync.WaitGroup
	for {
		files, err := receiveFiles(socket)
		if err != nil {
			break
		}
		connections.Go(func() {
			if err := s.connect(ctx, files); err != nil {
				fmt.Fprintln(os.Stderr, "cannot accept a connection:", err)
			}
		})
	}
	cancel()
	done := make(chan struct{})
	go func() {
		connections.Wait()
		s.objects.releaseAll()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(cleanUpTime):
	}
	return nil
}

const filesPerConnection = 3

// receiveFiles returns fewer files than were sent if this process may open no more.
func receiveFiles(socket *net.UnixConn) ([]*os.File, error) {
	rights := make([]byte, unix.CmsgSpace(4*filesPerConnection))
	n, size, _, _, err := socket.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	} else if n == 0 {
		return nil, io.EOF
	}
	var files []*os.File
	messages, _ := unix.ParseSocketControlMessage(rights[:size])
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			// Files that do not block can be closed under a goroutine that is waiting on them.
			_ = unix.SetNonblock(descriptor, true)
			files = append(files, os.NewFile(uintptr(descriptor), "connection"))
		}
	}
	return files, nil
}

func (s *server) connect(ctx context.Context, files []*os.File) error {
	for _, file := range files {
		defer file.Close()
	}
	if len(files) != filesPerConnection {
		return fmt.Errorf("got %d of its %d files; too many may be open", len(files), filesPerConnection)
	}
	socket, shared, lifeline := files[0], files[1], files[2]
	_, _ = lifeline.Write([]byte{0}) // the receipt, after which the sender closes its copies
	info, err := shared.Stat()
	if err != nil {
		return err
	}
	ring, err := unix.Mmap(int(shared.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	shared.Close()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })
	go func() {
		_, _ = lifeline.Read(make([]byte, 1))
		cancel()
	}()
	s.converse(ctx, newChannel(socket, ring))
	return unix.Munmap(ring)
}
