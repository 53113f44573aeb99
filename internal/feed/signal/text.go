package signal

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/tensor"
)

// maxSymbols is the most texts whose symbols float32 can tell apart.
const maxSymbols = 1 << 24

// dictionary gives each text of a channel a number, its symbol, so that text is read and cached as numbers are.
// Symbols go by the order in which texts were met, so they differ from run to run and must never reach a batch.
type dictionary struct {
	mu      sync.RWMutex
	symbols map[string]int
	texts   []string
}

// Text returns the text that a value of a text channel stands for.
func (s *Signals) Text(symbol float64) string {
	s.texts.mu.RLock()
	defer s.texts.mu.RUnlock()
	return s.texts.texts[int(symbol)]
}

// Symbol returns the value that stands for a text.
func (s *Signals) Symbol(text string) (float64, error) {
	d := &s.texts
	d.mu.Lock()
	defer d.mu.Unlock()
	symbol, found := d.symbols[text]
	if !found {
		if symbol = len(d.texts); symbol == maxSymbols {
			return 0, fmt.Errorf("channels of text hold more than %d different texts", maxSymbols)
		} else if symbol == 0 {
			d.symbols = map[string]int{}
		}
		text = strings.Clone(text)
		d.symbols[text], d.texts = symbol, append(d.texts, text)
	}
	return float64(symbol), nil
}

// toSymbols looks a text up only when it changes.
func toSymbols[T Float](s *Signals, dst []T, read *tensor.Tensor) (err error) {
	texts, symbol, last := tensor.Data[string](read), 0.0, -1
	for i, text := range texts {
		if read.IsNull(i) {
			dst[i] = T(math.NaN())
			continue
		}
		if last < 0 || text != texts[last] {
			if symbol, err = s.Symbol(text); err != nil {
				return err
			}
		}
		dst[i], last = T(symbol), i
	}
	return nil
}
