package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/timeloom/timeloom/internal/progress"
)

const (
	redrawEvery = 100 * time.Millisecond
	barCells    = 24
)

// terminal shows notes and, on a terminal, one line of progress: that of the task that started last.
// All output passes through it, so that the line is gone before anything else is written.
type terminal struct {
	file  *os.File
	isTTY bool

	mutex   sync.Mutex
	running []*progress.Task
	drawn   bool
	// midLine is set while other output has left a line unfinished.
	midLine bool
}

func newTerminal(file *os.File) *terminal {
	return &terminal{file: file, isTTY: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (t *terminal) Note(text string) { fmt.Fprintln(t.before(t.file), "note:", printable(text)) }

func (t *terminal) Watch(task *progress.Task) {
	if !t.isTTY {
		return
	}
	t.mutex.Lock()
	t.running = append(t.running, task)
	t.mutex.Unlock()
	go func() {
		started, ticker := time.Now(), time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				t.draw(task, time.Since(started))
			case <-task.Finished():
				t.mutex.Lock()
				t.running = slices.DeleteFunc(t.running, func(other *progress.Task) bool { return other == task })
				t.erase()
				t.mutex.Unlock()
				return
			}
		}
	}()
}

func (t *terminal) draw(task *progress.Task, elapsed time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.midLine || len(t.running) == 0 || t.running[len(t.running)-1] != task {
		return
	}
	line := []rune(progressLine(task, elapsed))
	if width, _, err := term.GetSize(int(t.file.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprintf(t.file, "\r%s\x1b[K", string(line))
	t.drawn = true
}

func progressLine(task *progress.Task, elapsed time.Duration) string {
	amount, done := grouped[int64], task.Count()
	if task.Unit == progress.Bytes {
		amount = byteSize
	}
	name := printable(task.Name)
	switch {
	case done == 0:
		return fmt.Sprintf("%s  %s", name, elapsed.Round(time.Second))
	case task.Total <= 0:
		return fmt.Sprintf("%s  %s  %s", name, amount(done), elapsed.Round(time.Second))
	}
	share := min(1, float64(done)/float64(task.Total))
	filled, left := int(share*barCells), time.Duration(float64(elapsed)*(1-share)/share)
	return fmt.Sprintf("%s  [%s%s] %3.0f%%  %s of %s  %s left", name, strings.Repeat("=", filled), strings.Repeat(" ", barCells-filled),
		100*share, amount(done), amount(task.Total), left.Round(time.Second))
}

func (t *terminal) erase() {
	if t.drawn {
		fmt.Fprint(t.file, "\r\x1b[K")
		t.drawn = false
	}
}

// clear removes the line for good.
func (t *terminal) clear() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running = nil
	t.erase()
}

// before returns a writer to file that first removes the line of progress, if the two share a screen.
func (t *terminal) before(file *os.File) io.Writer {
	if !t.isTTY || !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return screenWriter{t, file}
}

type screenWriter struct {
	t    *terminal
	file *os.File
}

func (w screenWriter) Write(p []byte) (int, error) {
	w.t.mutex.Lock()
	defer w.t.mutex.Unlock()
	if w.t.erase(); len(p) > 0 {
		w.t.midLine = p[len(p)-1] != '\n'
	}
	return w.file.Write(p)
}
