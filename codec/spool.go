package codec

import (
	"bytes"
	"io"
	"os"
)

// spool keeps what is written to it, in a temporary file once that is much.
type spool struct {
	dir      string
	inMemory bool
	memory   bytes.Buffer
	file     *os.File
}

func (s *spool) Write(p []byte) (int, error) {
	const spoolMemory = 4 << 20
	if s.file == nil && (s.inMemory || s.memory.Len()+len(p) <= spoolMemory) {
		return s.memory.Write(p)
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, ".zstd-*.tmp")
		if err != nil {
			return 0, err
		}
		s.file = file
		_ = os.Remove(file.Name()) // where open files can be removed, not even a crash leaves this one behind
	}
	return s.file.Write(p)
}

func (s *spool) reader() (io.Reader, error) {
	if s.file == nil {
		return &s.memory, nil
	}
	_, err := s.file.Seek(0, io.SeekStart)
	return io.MultiReader(&s.memory, s.file), err
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
